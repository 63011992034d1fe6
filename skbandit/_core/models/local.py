"""The kernel term of the default model: each arm's regression, and the space that it works in."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled, records, subroutine
from ..numerics import argmax, copy
from ..parts import insert_classes, part
from ..round import AHEAD, Round, Work, is_ruled_out
from ..simd import padded
from .kernels import distances, distances_of_four, even, is_on_sphere
from .layers import Layer
from .metric import MAX_DIMENSIONS, N_STEPS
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
        found = AHEAD * (2 * len(self.prototypes.size) + n_dims + width) * is_on(self)
        return padded(width) + padded(n_dims) + self.prototypes.scratch_size() + found


class Finding(NamedTuple):
    """What `look_ahead` has found out about a row."""

    x: Array  # the columns that the kernel reads, less their centres
    z: Array  # their embedding
    estimates: Array
    nearby: Array  # how many of each arm's rounds lie near the row


@compiled
def is_on(local: Local) -> bool:
    return local.projection.shape[1] > 0


@compiled
def finding(local: Local, single: Array, ahead: int) -> Finding:
    """Return the room, near the end of ``single``, for the row that ``ahead`` others follow."""
    (n_dims, width), K = local.projection.shape, len(local.prototypes.size) * is_on(local)
    length = (width + n_dims + 2 * K) * is_on(local)
    line = single[len(single) - (ahead + 1) * length :][:length]
    sums = line[width + n_dims :]
    return Finding(line[:width], line[width : width + n_dims], sums[:K], sums[K:])


@subroutine
def survey(local: Local, arms: range, n_rows: int, single: Array, spare: Array) -> None:
    """Complete the findings of the last ``n_rows``, which share one trip to each arm's points."""
    kept = local.prototypes
    for arm in arms:
        points, n = kept.points[arm], padded(kept.size[arm])
        for i in range(0, n_rows, 4):
            a, b = finding(local, single, i).z, finding(local, single, i + 1).z
            c, d = finding(local, single, i + 2).z, finding(local, single, i + 3).z
            if i + 1 < n_rows:
                distances_of_four(points, (a, b, c, d), n, spare)
            else:
                distances(points, a, spare[:n])
            for r in range(min(4, n_rows - i)):
                found = finding(local, single, i + r)
                found.estimates[arm], found.nearby[arm] = estimate(kept, arm, spare[r * n :][:n])


@compiled
def report(found: Finding, estimates: Array, bonus: Array) -> None:
    """Write each arm's expected reward, and its bonus for unfamiliar ground."""
    copy(found.estimates, estimates)
    for k in range(len(bonus)):
        bonus[k] = _OPTIMISM / np.sqrt(1 + _FAMILIARITY * found.nearby[k])


@compiled
def add_prototype(local: Local, arm: int, reward: float, work: Work, spare: Array) -> None:
    """Keep the present row for ``arm``, and bring the findings of the rows ahead up to date."""
    found = finding(local, work.single, work.ahead)
    remember(local.prototypes, arm, found.x, found.z, reward, spare)
    survey(local, range(arm, arm + 1), work.ahead, work.single, spare)


@compiled
def memorise(local: Local, estimates: Array, feedback: Round, work: Work, spare: Array) -> None:
    """Keep a round as a prototype of each arm that it tells something new about."""
    label = feedback.label
    rival = 1 if label == 0 else 0
    for k in range(len(estimates)):
        rival = k if k != label and estimates[k] > estimates[rival] else rival
    if label >= 0 and estimates[label] - estimates[rival] > _MARGIN:
        return
    for k in range(len(estimates)):
        if k == feedback.arm or label < 0:
            is_news = estimates[k] >= _HOPELESS or (k == feedback.arm and _leads(work.upper, k))
        else:
            is_news = k == rival and estimates[k] > _RIVAL
        if k == label or (is_news and is_ruled_out(feedback, k)):
            add_prototype(local, k, 1.0 if k == label else 0.0, work, spare)


@compiled
def _leads(upper: Array, k: int) -> bool:
    return upper[k] >= upper[argmax(upper)]
