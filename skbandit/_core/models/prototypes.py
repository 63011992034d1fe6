"""Kernel ridge regression of each arm's reward, on a bounded set of prototypes.

A prototype is a row with the mean reward and the number of the rounds that it stands for.
With G the Gram matrix of an arm's prototypes, its estimate at z is
``k(z) @ inv(G + ridge * I) @ rewards``. When an arm has no room left, its most alike
prototypes are merged, so old rounds are summarised rather than dropped.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled, entry_point, subroutine
from ..numerics import copy, fill
from ..parts import part
from ..simd import SIMD_WIDTH, aligned_zeros, load, padded, store, total, zeros_like
from .kernels import (
    distances,
    extend,
    is_on_sphere,
    kernel,
    normalise,
    place,
    solve,
    squared_distances,
)

# How much a difference in reward counts against a merge, beside squared distance.
_REWARD_DISTANCE = 0.4
# Counts shrink by this factor at each merge, so that the past cannot outweigh drift.
_FADING = 0.97
COEF, REWARD, COUNT = range(3)


@part("prototypes")
class Prototypes(NamedTuple):
    """The first axis of every array is the arm."""

    raw: Array  # the rows less the scaler's centre, to embed again when the metric changes
    points: Array  # their embeddings
    values: Array  # lines COEF, REWARD and COUNT
    factor: Array  # the inverse Cholesky factor of G + ridge * I
    size: Array
    ridge: float
    kernel: int

    @classmethod
    def new(
        cls, K: int, capacity: int, width: int, n_dims: int, ridge: float, kernel: int
    ) -> "Prototypes":
        room = padded(capacity)  # the factor's rows are longer, to spread them over the cache
        return cls(
            np.zeros((K, capacity, width), np.float32),
            aligned_zeros((K, room // SIMD_WIDTH, n_dims, SIMD_WIDTH), np.float32),
            aligned_zeros((K, 3, room), np.float32),
            aligned_zeros((K, room, room + SIMD_WIDTH), np.float32),
            np.zeros(K, np.int64),
            float(ridge),
            kernel,
        )

    def scratch_size(self) -> int:
        return 4 * padded(self.raw.shape[1]) + 2 * padded(self.points.shape[2])

    def with_classes(self, places: Array) -> "Prototypes":
        state = self.save()
        state["size"] = np.insert(self.size, places, 0)
        return self.load(**state)

    def save(self) -> dict[str, Any]:
        """Return the prototypes of all arms in one list. The regressions are solved again."""
        arm, i = np.nonzero(np.arange(self.raw.shape[1]) < self.size[:, None])
        return {
            "raw": self.raw[arm, i],
            "points": self.points[arm, i // SIMD_WIDTH, :, i % SIMD_WIDTH],
            "reward": self.values[arm, REWARD, i],
            "count": self.values[arm, COUNT, i],
            "size": self.size,
            "ridge": self.ridge,
            "capacity": self.raw.shape[1],
            "kernel": self.kernel,
        }

    @classmethod
    def load(cls, raw: Array, points: Array, size: Array, capacity: int, **rest: Any) -> Any:
        new = cls.new(
            len(size), capacity, raw.shape[1], points.shape[1], rest["ridge"], rest["kernel"]
        )
        arm, i = np.nonzero(np.arange(capacity) < size[:, None])
        new.raw[arm, i], new.points[arm, i // SIMD_WIDTH, :, i % SIMD_WIDTH] = raw, points
        new.values[arm, REWARD, i], new.values[arm, COUNT, i] = rest["reward"], rest["count"]
        new.size[:] = size
        if len(raw):
            _refit_all(new, aligned_zeros((new.scratch_size(),), np.float32))
        return new


@compiled
def estimate(kept: Prototypes, arm: int, d2: Array) -> tuple[float, float]:
    """Return the arm's expected reward, and ``sum of count * k ** 4``: its rounds nearby.

    ``d2`` has a row's squared distances to the prototypes, and is left with the kernel values.
    """
    coef, count = kept.values[arm, COEF], kept.values[arm, COUNT]
    mean, nearby = zeros_like(coef), zeros_like(coef)
    for i in range(0, len(d2), SIMD_WIDTH):
        k = kernel(kept.kernel, load(d2, i))
        store(d2, i, k)
        mean += load(coef, i) * k
        nearby += load(count, i) * ((k * k) * (k * k))
    return float(total(mean)), float(total(nearby))


@subroutine
def remember(kept: Prototypes, arm: int, x: Array, z: Array, reward: float, spare: Array) -> None:
    """Make the row ``x``, whose embedding is ``z``, a prototype of ``arm``."""
    n = kept.size[arm]
    copy(x, kept.raw[arm, n])
    kept.values[arm, REWARD, n] = reward
    kept.values[arm, COUNT, n] = 1.0
    _append(kept, arm, z, spare)
    if n + 1 == kept.raw.shape[1]:
        _merge(kept, arm, spare)
        refit(kept, arm, spare)


@subroutine
def refit(kept: Prototypes, arm: int, spare: Array) -> None:
    """Solve the arm's regression afresh."""
    n, n_dims = kept.size[arm], kept.points.shape[2]
    z, rest = spare[:n_dims], spare[padded(n_dims) :]
    kept.size[arm] = 0
    fill(kept.values[arm, COEF], 0.0)
    for i in range(n):
        _fetch(kept.points[arm], i, z)
        _append(kept, arm, z, rest)


@entry_point
def _refit_all(kept: Prototypes, spare: Array) -> None:
    for arm in range(len(kept.size)):
        refit(kept, arm, spare)


@compiled
def _fetch(points: Array, i: int, z: Array) -> None:
    for j in range(len(z)):
        z[j] = points[i // SIMD_WIDTH, j, i % SIMD_WIDTH]


@subroutine
def _append(kept: Prototypes, arm: int, z: Array, spare: Array) -> None:
    """Extend the regression by one point, in time that goes with the square of its size."""
    n, coef = kept.size[arm], kept.values[arm, COEF]
    width = padded(n)
    k, solution = spare[:width], spare[width : 2 * width]
    distances(kept.points[arm], z, k)
    mean, _ = estimate(kept, arm, k)
    unexplained = max(1 - solve(kept.factor[arm], n, k, solution), 0.0) + kept.ridge
    extend(kept.factor[arm], n, solution, unexplained)
    surprise = (kept.values[arm, REWARD, n] - mean) / unexplained
    for i in range(0, n, SIMD_WIDTH):
        store(coef, i, load(coef, i) - surprise * load(solution, i))
    coef[n] = surprise
    place(kept.points[arm], n, z)
    kept.size[arm] = n + 1


@subroutine
def _merge(kept: Prototypes, arm: int, spare: Array) -> None:
    """Merge up to a quarter of the prototypes into a neighbour, cheapest first."""
    n, raw, points = kept.size[arm], kept.raw[arm], kept.points[arm]
    reward, count = kept.values[arm, REWARD], kept.values[arm, COUNT]
    cost, partner, rest = spare[:n], spare[n : 2 * n], spare[2 * n :]
    _find_partners(kept, arm, cost, partner, rest)
    z, other = rest[: points.shape[1]], rest[points.shape[1] : 2 * points.shape[1]]
    left = n
    while 4 * left > 3 * n:
        i = _cheapest(cost)
        if cost[i] == np.inf:
            break
        j = int(partner[i])
        cost[i] = np.inf
        if count[j] > 0:
            share = count[i] / (count[i] + count[j])
            _move(raw[j], raw[i], share)
            _fetch(points, j, z)
            _fetch(points, i, other)
            _move(z, other, share)
            if is_on_sphere(kept.kernel):
                normalise(z)
            place(points, j, z)
            reward[j] += share * (reward[i] - reward[j])
            count[j] += count[i]
            count[i], cost[j] = 0.0, np.inf
            left -= 1
    size = 0
    for i in range(n):
        if count[i] > 0:
            copy(raw[i], raw[size])
            _fetch(points, i, z)
            place(points, size, z)
            reward[size], count[size] = reward[i], max(_FADING * count[i], 1.0)
            size += 1
    fill(count[size:], 0.0)
    kept.size[arm] = size


@compiled
def _move(values: Array, towards: Array, share: float) -> None:
    for j in range(len(values)):
        values[j] += share * (towards[j] - values[j])


@compiled
def _find_partners(kept: Prototypes, arm: int, cost: Array, partner: Array, spare: Array) -> None:
    """For each prototype find the merge that adds least to the scatter (Ward's cost).

    A tie goes to the next prototype, so that copies of one row do not all pick the same one.
    """
    points, n = kept.points[arm], len(cost)
    reward, count = kept.values[arm, REWARD], kept.values[arm, COUNT]
    costs, z = spare[:n], spare[padded(n) : padded(n) + points.shape[1]]
    for i in range(n):
        _fetch(points, i, z)
        for j in range(0, n, SIMD_WIDTH):
            gap, others = load(reward, j) - reward[i], load(count, j)
            apart = squared_distances(points, j, z) + _REWARD_DISTANCE * gap * gap
            store(spare, j, apart * count[i] * others / (count[i] + others))
        costs[i] = np.inf
        j = _cheapest(costs[: i + 1])
        later = i + _cheapest(costs[i:])
        j = later if costs[later] <= costs[j] else j
        cost[i], partner[i] = costs[j], j


@compiled
def _cheapest(costs: Array) -> int:
    # Non-negative floats sort as their bits do, and an integer minimum vectorises.
    bits = costs.view(np.int32)
    least = np.int64(2**63 - 1)
    for i in range(len(bits)):
        least = min(least, np.int64(bits[i]) << 32 | i)
    return int(least & 0xFFFFFFFF)
