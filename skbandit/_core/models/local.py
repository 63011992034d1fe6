"""The kernel term of the default model: each arm's regression, and the space that it works in."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled, inline, records, subroutine
from ..numerics import copy
from ..parts import insert_classes, part
from ..round import AHEAD, Round, is_ruled_out
from ..simd import padded
from .kernels import even, is_on_sphere
from .layers import Layer
from .metric import MAX_DIMENSIONS, N_STEPS, embed
from .prototypes import Prototypes, estimate, remember

# The defaults of ``ridge`` and ``bandwidth``. A larger ridge slows the first rounds of every
# class, and wider kernels blur small classes.
RIDGE, BANDWIDTH = 0.1, 1.0
# An arm's bonus is _OPTIMISM / sqrt(1 + _FAMILIARITY * rounds seen nearby). On new ground it is
# most of a reward, and one pull close by takes away half of it or more.
_OPTIMISM, _FAMILIARITY = 0.7, 24.0
# A known label whose estimate led by more than this is not worth a prototype.
_MARGIN = 0.6
# Nor is a wrong pull of an arm that was not in the lead and expected less than this.
_HOPELESS = 0.15
# A known label also counts as a wrong pull of the runner-up, if that expected more than this.
_RIVAL = 0.4
# Adagrad's rate for the layer on the embedding, and its constant input, which learns base rates.
_OUTPUT_RATE, _OUTPUT_BIAS = 0.2, 0.7


@part("local", per_class=("prototypes", "output"))
class Local(NamedTuple):
    """The term reads as many of the first columns as ``projection`` has, which may be none."""

    prototypes: Prototypes
    projection: Array
    output: Layer
    draft: Array  # the next projection, while `refresh` works on it
    progress: Array  # its next step, and the round at which that is due
    bandwidth: float

    @classmethod
    def new(
        cls, K: int, width: int, capacity: int, kernel: int, ridge: float, bandwidth: float
    ) -> "Local":
        n_dims = even(min(width, MAX_DIMENSIONS) + is_on_sphere(kernel))
        progress = records(1, "step", "due")
        progress["due"] = np.inf
        return cls(
            Prototypes.new(K, capacity, width, n_dims, ridge, kernel),
            np.zeros((n_dims, width), np.float32),
            Layer.adaptive(K, n_dims, _OUTPUT_RATE, _OUTPUT_BIAS),
            np.zeros((n_dims, width), np.float32),
            progress,
            float(bandwidth),
        )

    def with_classes(self, places: Array) -> "Local":
        """New arms have no prototypes, but shift the others: embedding them again starts over."""
        grown, progress = insert_classes(self, places), self.progress.copy()
        progress["step"] = np.minimum(progress["step"], N_STEPS)
        return grown._replace(progress=progress)

    def with_width(self, width: int) -> "Local":
        """Return a term that knows nothing and reads ``width`` columns."""
        kept = self.prototypes
        return self.new(
            len(kept.size), width, kept.raw.shape[1], kept.kernel, kept.ridge, self.bandwidth
        )

    def scratch_size(self) -> int:
        n_dims, width = self.projection.shape
        found = AHEAD * (2 * len(self.prototypes.size) + n_dims) * is_on(self)
        return 2 * padded(width) + 2 * padded(n_dims) + self.prototypes.scratch_size() + found


@compiled
def is_on(local: Local) -> bool:
    return local.projection.shape[1] > 0


@inline
def findings(local: Local, single: Array) -> Array:
    """Return room at the end of ``single`` for what is found out about `AHEAD` rows.

    A row's line holds each arm's estimate, each arm's rounds nearby, and the embedding.
    """
    length = 2 * len(local.prototypes.size) + len(local.projection)
    return single[len(single) - AHEAD * length :].reshape(AHEAD, length)


@compiled
def locate(local: Local, columns: Array, x: Array, line: Array, spare: Array) -> None:
    """Write the embedding of ``x`` to its line of the findings."""
    z = line[2 * len(local.prototypes.size) :]
    embed(local.projection, columns, is_on_sphere(local.prototypes.kernel), x, z, spare)


@subroutine
def survey(kept: Prototypes, found: Array, spare: Array) -> None:
    """Complete the lines, arm by arm, so that the rows share one trip to the prototypes."""
    K = len(kept.size)
    for arm in range(K):
        for i in range(len(found)):
            found[i, arm], found[i, K + arm] = estimate(kept, arm, found[i][2 * K :], spare)


@compiled
def report(line: Array, z: Array, estimates: Array, bonus: Array) -> None:
    """Write a row's embedding, each arm's expected reward, and its bonus for unfamiliar ground."""
    K = len(estimates)
    copy(line[2 * K :], z)
    copy(line[:K], estimates)
    for k, nearby in enumerate(line[K : 2 * K]):
        bonus[k] = _OPTIMISM / np.sqrt(1 + _FAMILIARITY * nearby)


@compiled
def memorise(
    kept: Prototypes, x: Array, z: Array, estimates: Array, feedback: Round, led: bool, spare: Array
) -> None:
    """Keep a round as a prototype of each arm that it tells something new about.

    ``led`` says that the pulled arm was the most promising one.
    """
    label = feedback.label
    rival = 1 if label == 0 else 0
    for k in range(len(estimates)):
        rival = k if k != label and estimates[k] > estimates[rival] else rival
    if label >= 0 and estimates[label] - estimates[rival] > _MARGIN:
        return
    for k in range(len(estimates)):
        if k == feedback.arm or label < 0:
            is_news = estimates[k] >= _HOPELESS or (led and k == feedback.arm)
        else:
            is_news = k == rival and estimates[k] > _RIVAL
        if k == label or (is_news and is_ruled_out(feedback, k)):
            remember(kept, k, x, z, 1.0 if k == label else 0.0, spare)
