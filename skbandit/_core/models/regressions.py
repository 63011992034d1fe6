"""Each arm's expected reward, for streams in which any number of arms may pay.

The logit of arm k's reward is ``b + c * kernel estimate_k + b_k + w_k @ row``. The weights have
a normal belief, which each pull moves to the most probable point (Laplace's method). For narrow
rows an arm's weights have a full covariance matrix. All other weights count as independent.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled, records, subroutine
from ..numerics import sigmoid
from ..parts import part
from ..rows import Row, column, dot

# The variances before any pull. Rows have length 1, so a row moves a logit by about 1.4. Arms
# differ less in their base rates, while the rate b that they share may be anything.
_WEIGHT_VARIANCE, _INTERCEPT_VARIANCE, _SHARED_VARIANCE = 2.0, 0.1, 4.0
# The upper bound lies so many standard deviations above the logit.
_CONFIDENCE = 1.5
# Rows up to this width have a full covariance, which costs its square for each arm.
_NARROW = 64
# Newton's method starts near its goal, and then needs few steps of at most so many logits. It
# stops after a short one.
_NEWTON_STEPS, _LONGEST_STEP, _SHORT_STEP = 3, 2.0, 0.1
# Graded rewards vary less than clicks, and count for more: up to 1 / this many clicks.
_LEAST_DISPERSION = 0.05


@part(
    "regressions",
    per_class=("weights", "precisions", "intercepts", "explained"),
    per_column=("weights", "precisions"),
)
class Regressions(NamedTuple):
    """The beliefs, as their changes since the start, so that a new arm or column is all zeros."""

    weights: Array
    precisions: Array  # what the pulls have added to 1 / variance, for independent weights
    intercepts: Array
    explained: Array  # what they have taken off the covariance of the intercept and the others
    state: Array

    @classmethod
    def new(cls, K: int, width: int, is_dense: bool) -> "Regressions":
        n = 1 + (width if is_dense and width <= _NARROW else 0)
        state = records(1, "b", "b_precision", "c", "c_precision", "scatter", "click_scatter")
        state["b"], state["scatter"], state["click_scatter"] = -np.log(max(K - 1, 1)), 1.0, 1.0
        weights, precisions = np.zeros((K, width), np.float32), np.zeros((K, width), np.float32)
        return cls(weights, precisions, np.zeros(K), np.zeros((K, n, n)), state)

    def scratch_size(self) -> int:
        return self.explained.shape[1]


@compiled
def advantage(model: Regressions, arm: int, row: Row, estimate: float) -> float:
    """Return the arm's logit less b."""
    return model.state[0].c * estimate + model.intercepts[arm] + dot(model.weights[arm], row)


@subroutine
def _variance(model: Regressions, arm: int, row: Row, gains: Array) -> float:
    """Return the variance of ``b_k + w_k @ row``.

    Its covariances with the weights that have a full matrix, b_k last, go to ``gains``.
    """
    explained, x = model.explained[arm], row.values
    n, total = len(explained) - 1, 0.0
    for i in range(n + 1):
        gain = (_WEIGHT_VARIANCE * x[i] if i < n else _INTERCEPT_VARIANCE) - explained[i, n]
        for j in range(n):
            gain -= explained[i, j] * x[j]
        gains[i] = gain
        total += gain * (x[i] if i < n else 1.0)
    first, rest = np.float32(1 / _WEIGHT_VARIANCE), np.float32(0)
    for j in range(0 if n else len(x)):
        rest += x[j] * x[j] / (first + model.precisions[arm, column(row, j)])
    return max(total + float(rest), 0.0)


@compiled
def uncertainty(model: Regressions, arm: int, row: Row, spare: Array) -> float:
    return _CONFIDENCE * np.sqrt(_variance(model, arm, row, spare))


@compiled
def most_probable_step(
    logit: float, variance: float, target: float, dispersion: float
) -> tuple[float, float]:
    """Return g and h for a normal belief about a logit, after its sigmoid was seen at ``target``.

    The logit moves by g * variance. With p the sigmoid there, g = (target - p) / dispersion and
    h = p (1 - p) / dispersion.
    """
    g = h = 0.0
    for _ in range(_NEWTON_STEPS):
        p = sigmoid(logit + g * variance)
        h = p * (1 - p) / dispersion
        move = ((target - p) / dispersion - g) / (1 + h * variance)
        g += min(max(move, -_LONGEST_STEP / variance), _LONGEST_STEP / variance)
        if abs(move) * variance < _SHORT_STEP:
            break
    return g, h


@subroutine
def regress(
    model: Regressions, arm: int, row: Row, estimate: float, reward: float, gains: Array
) -> None:
    """Learn from a pull.

    Each weight moves by g times its covariance with the logit, which gains the precision h.
    """
    state, x = model.state[0], row.values
    logit, own = state.b + advantage(model, arm, row, estimate), _variance(model, arm, row, gains)
    of_b = 1 / (1 / _SHARED_VARIANCE + state.b_precision)
    of_c = estimate / (1 / _WEIGHT_VARIANCE + state.c_precision)
    variance, p = own + of_b + of_c * estimate, sigmoid(logit)
    state.scatter += (reward - p) ** 2
    state.click_scatter += (reward - p) ** 2 + reward * (1 - reward)
    dispersion = max(state.scatter / state.click_scatter, _LEAST_DISPERSION)
    g, h = most_probable_step(logit, variance, reward, dispersion)

    h_own = h / (1 + h * own)
    state.b, state.b_precision = state.b + g * of_b, state.b_precision + h_own
    state.c = max(state.c + g * of_c, 0.0)  # a negative c would favour the arms that fail
    state.c_precision += h_own * estimate**2
    weights, explained = model.weights[arm], model.explained[arm]
    n = len(explained) - 1
    model.intercepts[arm] += g * gains[n]
    for i in range(n + 1):
        for j in range(n + 1):
            explained[i, j] += h_own * gains[i] * gains[j]
    for i in range(n):
        weights[i] += g * gains[i]
    for j in range(0 if n else len(x)):
        c = column(row, j)
        weights[c] += g * x[j] / (1 / _WEIGHT_VARIANCE + model.precisions[arm, c])
        model.precisions[arm, c] += h * x[j] * x[j]
