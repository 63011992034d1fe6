"""The direction of each class's mean row, which recognises it from its first known row on."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled
from ..parts import part
from ..rows import Row, add_to, column, dense, dot
from .matrix import Matrix, are_dense, line, product

# A class's n-th row weighs 1 + n / _RECENCY in its centroid, so that the centroid follows drift.
_RECENCY = 32.0


@part("centroids", per_class=("sums", "squares", "counts"), per_column=("sums",))
class Centroids(NamedTuple):
    """For each class, the weighted sum of its known rows, its squared length and their number."""

    sums: Matrix
    squares: Array
    counts: Array

    @classmethod
    def new(cls, K: int, width: int) -> "Centroids":
        return cls(Matrix.load(np.zeros((K, width), np.float32)), np.zeros(K), np.zeros(K))

    def directions(self) -> Array:
        lengths = np.sqrt(np.where(self.squares > 0, self.squares, np.inf))
        return self.sums.values / lengths[:, None]

    def for_rows(self, are_sparse: bool) -> "Centroids":
        return self._replace(sums=Matrix.load(self.sums.values, are_sparse))


@compiled
def closeness(centroids: Centroids, row: Row, out: Array) -> None:
    """Write the length of ``row`` along each class's centroid, or 0 if the class has none."""
    product(centroids.sums, False, row, out)
    for k in range(len(out)):
        squares = centroids.squares[k]
        out[k] = out[k] / np.sqrt(squares) if squares > 0 else 0.0


@compiled
def add_member(centroids: Centroids, k: int, row: Row) -> None:
    """Add a row to the sum. Of sparse rows' sums the signed roots are kept instead.

    Otherwise the few words that a class always uses would drown those that it sometimes does.
    """
    weight, gain = 1 + centroids.counts[k] / _RECENCY, 0.0
    if are_dense(centroids.sums, row):
        whole, row = centroids.sums.stored[k], dense(row.values)
        gain = weight * (2 * dot(whole, row) + weight * dot(row.values, row))
        add_to(whole, weight, row)
    else:
        sums = line(centroids.sums, k)
        for j in range(len(row.values)):
            c = column(row, j)
            total, gain = sums[c] * abs(sums[c]) + weight * row.values[j], gain - sums[c] ** 2
            sums[c] = np.copysign(np.sqrt(abs(total)), total)
            gain += sums[c] ** 2
    centroids.squares[k] += gain
    centroids.counts[k] += 1
