"""A Bayesian softmax regression on narrow rows, which learns apart from the model's other terms.

Where classes are parted by planes, or differ in their spread, it needs far fewer rounds than a
kernel or gradient steps. It reads the row, a constant and the row's length. Each class's weights
have a normal belief with a full covariance matrix, which each round moves to the most probable
point (Laplace's method).
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled, subroutine
from ..numerics import copy, fill, softmax
from ..parts import part
from ..round import Round
from ..rows import Row, add_to, dense, dot, multiply
from ..simd import SIMD_WIDTH, load, padded_copy, store
from .losses import belief_after
from .regressions import most_probable_step

# The variance of a weight before any round. Rows have length 1, so a row moves a logit by about 4.
_VARIANCE = 16.0
# The constant input is small, so that a class's first wrong pulls do not bury it everywhere.
_CONSTANT = 0.3
# A class learns nothing from a round that changes its probability by less than this.
_NEGLIGIBLE = 0.02


@part("softmax regression", per_class=("weights", "explained"))
class SoftmaxRegression(NamedTuple):
    """The last axis of both arrays has the inputs, padded with zeros to whole vectors."""

    weights: Array
    explained: Array  # what the rounds have taken off each class's covariance

    @classmethod
    def new(cls, K: int, width: int) -> "SoftmaxRegression":
        """With a width of 0 it is absent."""
        n = width + 2 if width else 0
        return cls.load(np.zeros((K, n)), np.zeros((K, n, n)))

    def scratch_size(self) -> int:
        return 2 * sum(self.weights.shape)

    def save(self) -> dict[str, Any]:
        n = self.explained.shape[1]
        return {"weights": self.weights[:, :n], "explained": self.explained[:, :, :n]}

    @classmethod
    def load(cls, weights: Array, explained: Array) -> "SoftmaxRegression":
        return cls(padded_copy(weights), padded_copy(explained))


@compiled
def is_present(model: SoftmaxRegression) -> bool:
    return model.weights.shape[1] > 0


@compiled
def regression_logits(model: SoftmaxRegression, row: Row, out: Array, spare: Array) -> None:
    """Write each class's logit to ``out``, and leave the inputs at the start of ``spare``."""
    x, n = spare[: model.weights.shape[1]], len(row.values)
    copy(row.values, x)
    fill(x[n:], 0.0)
    x[n], x[n + 1] = _CONSTANT, np.sqrt(dot(x[:n], dense(x[:n]))) - 1
    multiply(model.weights, 0, dense(x), out)


@subroutine
def learn_round(model: SoftmaxRegression, logits: Array, feedback: Round, spare: Array) -> None:
    """Move each class's probability towards what the feedback makes of it.

    ``logits`` and ``spare`` are as `regression_logits` left them.
    """
    K, n = model.weights.shape
    x, gains, rest = spare[:n], spare[n : 2 * n], spare[2 * n :]
    before, after = rest[:K], rest[K : 2 * K]
    softmax(logits, 1.0, before)
    belief_after(before, feedback, after)
    for k in range(K):
        if abs(after[k] - before[k]) > _NEGLIGIBLE:
            _learn_class(model.weights[k], model.explained[k], x, before[k], after[k], gains)


@compiled
def _learn_class(
    weights: Array, explained: Array, x: Array, p: float, target: float, gains: Array
) -> None:
    find_gains(explained, x, gains)
    variance = dot(gains, dense(x))
    p = min(max(p, 1e-12), 1 - 1e-12)
    # The rival's logit moves too, which doubles the variance of their difference.
    g, h = most_probable_step(np.log(p / (1 - p)), 2 * variance, target, 1.0)
    h = min(h, abs(g))  # a wrong pull of another arm says little about this class
    add_to(weights, g, dense(gains))
    explain(explained, gains, h / (1 + h * variance))


@compiled
def find_gains(explained: Array, x: Array, gains: Array) -> None:
    """Write the covariance matrix times ``x`` to ``gains``."""
    for j in range(0, len(x), SIMD_WIDTH):
        gain = _VARIANCE * load(x, j)
        for i in range(len(explained)):
            gain = gain - x[i] * load(explained[i], j)
        store(gains, j, gain)


@compiled
def explain(explained: Array, gains: Array, factor: float) -> None:
    """Take ``factor`` times the outer product of ``gains`` off the covariance matrix."""
    for j in range(0, len(gains), SIMD_WIDTH):
        gain = factor * load(gains, j)
        for i in range(len(explained)):
            store(explained[i], j, load(explained[i], j) + gains[i] * gain)
