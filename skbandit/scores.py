"""Conformity scores with options, for the ``conformity_score`` parameter.

The names ``"aps"`` and ``"raps"`` stand for these classes with their defaults. The
parameter also takes any function from probabilities to scores, both of shape
(n_rows, n_classes), under which a larger score means a more plausible class.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ._core.jit import Array
from ._core.scores import ADAPTIVE, GIVEN, RANDOM_U, Score
from ._input.validation import check_count, check_number, check_option

__all__ = ["APS", "RAPS"]

_PROBES = 64  # the most classes on which a user's score is tried for its range
_LARGEST_SCORE = 1e30  # stands for infinity, as in the logarithm of a probability of 0


class APS(BaseEstimator):
    """The adaptive score, ``1 - (probability ranked above k) - U * p_k``.

    Parameters
    ----------
    u : float in [0, 1] or "random", default=0.5
        A fixed U gives a row the same set wherever it stands in a call. ``"random"``
        draws U for each round, as published, and that draw serves both the round's set
        and its update.

    Examples
    --------
    >>> from skbandit import BanditConformalClassifier
    >>> from skbandit.scores import APS
    >>> clf = BanditConformalClassifier(conformity_score=APS(u="random"))
    """

    def __init__(self, u: float | str = 0.5) -> None:
        self.u = u

    def _compile(self) -> Score:
        random = isinstance(self.u, str) and self.u == "random"
        return Score(ADAPTIVE, RANDOM_U if random else check_number(self.u, "u", 0, 1, "both"))


class RAPS(APS):
    """The regularised adaptive score, ``APS - penalty * max(0, rank - k_reg)``.

    Parameters
    ----------
    u : float in [0, 1] or "random", default=0.5
        As in :class:`APS`.
    penalty : float, default=0.01
        The paper's lambda.
    k_reg : int, default=1
        The number of top ranks that go unpenalised.
    """

    def __init__(self, u: float | str = 0.5, penalty: float = 0.01, k_reg: int = 1) -> None:
        self.u = u
        self.penalty = penalty
        self.k_reg = k_reg

    def _compile(self) -> Score:
        penalty = check_number(self.penalty, "penalty", 0, 1, "both")
        k_reg = check_count(self.k_reg, "k_reg", 0)
        return super()._compile()._replace(penalty=penalty, k_reg=k_reg)


def make_score(score: Any) -> tuple[Score, Callable[[Array], Array] | None]:
    """Return the part for ``conformity_score``, and the user's function if it is one."""
    if isinstance(score, APS):
        return score._compile(), None
    if callable(score) and not isinstance(score, type):
        return Score(GIVEN), lambda proba: _checked(score(proba), proba.shape)
    name = check_option(score, "conformity_score", ("softmax", "aps", "raps"))
    return (Score(), None) if name == "softmax" else make_score(APS() if name == "aps" else RAPS())


def with_range(score: Score, function: Callable[[Array], Array], n_classes: int) -> Score:
    """Return the part that maps a user's scores to [0, 1], where thresholds are finest.

    The range is that of sure beliefs and of a flat one. A score stays as it is if that range is
    unbounded, or so wide that it would squeeze the scores of ordinary beliefs together.
    """
    sure, flat = np.eye(min(n_classes, _PROBES), n_classes), np.full(n_classes, 1 / n_classes)
    with np.errstate(all="ignore"):
        try:
            scores = function(np.vstack([sure, flat, 0.99 * sure[0] + 0.01 * sure[1]]))
        except ValueError:  # it need not be defined where a probability is 0
            return score
    least, span = float(scores.min()), float(np.ptp(scores))
    if span < _LARGEST_SCORE / 2 and scores[-1, 1] - least < 0.99 * span:
        return score._replace(least=least, span=span)
    return score


def _checked(answer: Any, shape: tuple[int, ...]) -> Array:
    scores = np.array(answer, float, order="C")
    if scores.shape != shape:
        raise ValueError(f"conformity_score must return the shape {shape}, got {scores.shape}.")
    if np.isnan(scores).any():
        raise ValueError("conformity_score returned NaN.")
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
