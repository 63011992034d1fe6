"""The direction of each class's mean row, which recognises it from its first known row on."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled
from ..parts import part
from ..rows import Row, add_to, column, dense, dot, multiply

# A class's n-th row weighs 1 + n / _RECENCY in its centroid, so that the centroid follows drift.
_RECENCY = 32.0


@part("centroids", per_class=("sums", "squares", "counts"), per_column=("sums",))
class Centroids(NamedTuple):
    """For each class, the weighted sum of its known rows, its squared length and their number."""

    sums: Array
    squares: Array
    counts: Array

    @classmethod
    def new(cls, K: int, width: int) -> "Centroids":
        return cls(np.zeros((K, width), np.float32), np.zeros(K), np.zeros(K))

    def directions(self) -> Array:
        return self.sums / np.sqrt(np.where(self.squares > 0, self.squares, np.inf))[:, None]


@compiled
def closeness(centroids: Centroids, row: Row, out: Array) -> None:
    """Write the length of ``row`` along each class's centroid, or 0 if the class has none."""
    multiply(centroids.sums, 0, row, out)
    for k in range(len(out)):
        squares = centroids.squares[k]
        out[k] = out[k] / np.sqrt(squares) if squares > 0 else 0.0


@compiled
def add_member(centroids: Centroids, k: int, row: Row) -> None:
    """Add a row to the sum. Of sparse rows' sums the signed roots are kept instead.

    Otherwise the few words that a class always uses would drown those that it sometimes does.
    """
    sums, weight, gain = centroids.sums[k], 1 + centroids.counts[k] / _RECENCY, 0.0
    if len(row.columns):
        for j in range(len(row.values)):
            c = column(row, j)
            total, gain = sums[c] * abs(sums[c]) + weight * row.values[j], gain - sums[c] ** 2
            sums[c] = np.copysign(np.sqrt(abs(total)), total)
            gain += sums[c] ** 2
    else:
        gain = weight * (2 * dot(sums, row) + weight * dot(row.values, dense(row.values)))
        add_to(sums, weight, row)
    centroids.squares[k] += gain
    centroids.counts[k] += 1
