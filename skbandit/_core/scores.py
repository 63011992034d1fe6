"""Conformity scores. A larger score means a more plausible class."""

from typing import NamedTuple

import numpy as np

from .jit import Array, compiled, subroutine
from .numerics import SCORES, copy, uniform
from .parts import part

SOFTMAX, ADAPTIVE, GIVEN = 0, 1, 2  # given scores come from a user's function
RANDOM_U = -1.0


@part("score")
class Score(NamedTuple):
    """A choice of score. APS is the adaptive score with no penalty, RAPS with one."""

    kind: int = SOFTMAX
    u: float = 0.5
    penalty: float = 0.0
    k_reg: int = 0
    least: float = 0.0  # a given score s counts as (s - least) / span
    span: float = 1.0

    def lowest(self, n_classes: int) -> float:
        """Return the threshold at or below which a class is in every set."""
        if self.kind == GIVEN:
            return -np.inf
        return 0.0 - self.penalty * max(n_classes - self.k_reg, 0)


@compiled
def conformity(score: Score, proba: Array, seed: int, t: int, order: Array, out: Array) -> None:
    """Write the scores to ``out``. ``t`` picks the random U, and ``order`` is scratch space."""
    if score.kind == SOFTMAX:
        copy(proba, out)
    else:
        u = uniform(seed, SCORES, t) if score.u == RANDOM_U else score.u
        _adaptive(proba, u, score.penalty, score.k_reg, order, out)


@subroutine
def _adaptive(proba: Array, u: float, penalty: float, k_reg: int, order: Array, out: Array) -> None:
    # 1 - (mass ranked above k) - u p_k, summed from below so that tiny scores survive.
    _rank(proba, order)
    below = 0.0
    for rank in range(len(proba), 0, -1):
        k = int(order[rank - 1])
        out[k] = below + (1 - u) * proba[k] - penalty * max(0, rank - k_reg)
        below += proba[k]


@compiled
def _rank(proba: Array, order: Array) -> None:
    """Shell-sort the classes by falling probability. Ties go to the first class."""
    for k in range(len(proba)):
        order[k] = k
    gap = len(proba)
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(gap, len(proba)):
            k, j = int(order[i]), i
            while j >= gap:
                other = int(order[j - gap])
                if proba[other] > proba[k] or (proba[other] == proba[k] and other < k):
                    break
                order[j] = other
                j -= gap
            order[j] = k
