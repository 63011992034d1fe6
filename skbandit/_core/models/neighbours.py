"""A memory of the latest rounds, for many classes that have only a few known rows each.

A centroid blurs the ways in which a class is phrased, and knows nothing of wrong pulls. So arm k
also gets the estimate

    (cosine to the nearest row of class k) - (cosine to the nearest row on which k was wrong)

The memory also shows which words matter: those that a row shares with its nearest neighbour.
That takes no labels, so it helps while most pulls are still wrong.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled, subroutine
from ..numerics import copy, fill
from ..parts import part
from ..rows import Row, add_to, column, dense
from ..simd import aligned_zeros, padded

# With fewer classes each soon has enough rows for the linear terms, and the memory gains nothing.
_MANY_CLASSES = 20
# The memory has so many rows for each class, up to the most, and forgets a block at a time.
_PER_CLASS, _MOST_ROWS, _BLOCK = 32, 4160, 64
# Columns are folded into at most so many, and a value of 1 is kept as the largest byte.
_MOST_COLUMNS, _ONE = 2048, 127
# To save time, a row with more entries than this is compared by those that reach their mean
# square, less a little for rounding.
_SHORT, _NEARLY_ONE = 64, 0.99
# Rows of different classes have cosines like this one, so a smaller one says no more.
_UNRELATED = 0.12
# A new word counts as shared once in four times. Most are too rare to tell a row's class.
_FIRST_SHARED, _FIRST_SEEN = 1.0, 4.0


@part("neighbours")
class Neighbours(NamedTuple):
    """The rows have the length 1 and are the columns of ``table``, which is used as a ring."""

    table: Array
    outcomes: Array  # of each row: 2 k for the class k, and 2 k + 1 for a wrong pull of arm k
    words: Array  # how often a neighbour shared each folded column, and how often it could have
    position: Array  # of the next row
    n_classes: int

    @classmethod
    def new(cls, K: int, n_features: int) -> "Neighbours":
        """Return an empty memory. With few classes or no features it has no room."""
        width = min(n_features, _MOST_COLUMNS)
        n_blocks = min(_PER_CLASS * K, _MOST_ROWS) // _BLOCK
        n_rows = n_blocks * _BLOCK if width and K >= _MANY_CLASSES else 0
        table = aligned_zeros((width, n_rows), np.int8)
        words = np.zeros((2, width * (n_rows > 0)))
        return cls(table, np.zeros(n_rows, np.uint32), words, np.zeros(1, np.int64), K)

    def with_classes(self, places: Array) -> "Neighbours":
        new, n_rows = self.new(self.n_classes + len(places), len(self.table)), len(self.outcomes)
        if n_rows:
            shifts = np.searchsorted(np.sort(places), self.outcomes // 2, side="right")
            new.table[:, :n_rows], new.outcomes[:n_rows] = self.table, self.outcomes + 2 * shifts
            new.words[:], new.position[:] = self.words, self.position
        return new

    def save(self) -> dict[str, Any]:
        """Text leaves nearly all of the table empty."""
        is_set = self.table != 0
        return self._asdict() | {"table": self.table[is_set], "is_set": np.packbits(is_set, axis=1)}

    @classmethod
    def load(cls, table: Array, is_set: Array, **others: Any) -> "Neighbours":
        is_set = np.unpackbits(is_set, axis=1).view(bool)
        whole = aligned_zeros(is_set.shape, np.int8)
        whole[is_set] = table
        return cls(whole, **others)

    def scratch_size(self) -> int:
        """Return what `compare` needs, besides one number for each entry of the row."""
        return padded(len(self.outcomes) // 2) + padded(2 * self.n_classes)


@compiled
def has_memory(neighbours: Neighbours) -> bool:
    return len(neighbours.outcomes) > 0


@compiled
def is_in_use(neighbours: Neighbours, width: int, has_kernel: bool) -> bool:
    """Say whether rows of ``width`` columns are compared. An empty one needs a first column."""
    return has_memory(neighbours) and width > 0 and not has_kernel


@compiled
def _folded(neighbours: Neighbours, row: Row, j: int) -> tuple[Any, Any]:
    """Return the line of the table for an entry, and its value there.

    Each fold turns the sign, so that columns which share a line tend to cancel.
    """
    fold, line = divmod(np.int64(column(row, j)), _MOST_COLUMNS)
    return line, int(np.rint(row.values[j] * _ONE)) * (1 - 2 * (fold % 2))


@subroutine
def emphasise(neighbours: Neighbours, row: Row, out: Array) -> Row:
    """Return the row with the length 1, and each word times the root of how often it is shared.

    An empty row counts as the first column alone, so that it is recognised like any other.
    """
    shared, seen = neighbours.words[0], neighbours.words[1]
    values, squares = out[: len(row.values)], 0.0
    copy(row.values, values)
    for j in range(len(row.columns)):
        line = _folded(neighbours, row, j)[0]
        values[j] *= np.sqrt((shared[line] + _FIRST_SHARED) / (seen[line] + _FIRST_SEEN))
    for j in range(len(values)):
        squares += values[j] * values[j]
    if squares == 0:
        out[0], out[1] = 1.0, 0.0
        return Row(out[:1], out.view(np.int32)[1:2])
    for j in range(len(values)):
        values[j] /= np.sqrt(squares)
    return Row(values, row.columns)


@subroutine
def compare(neighbours: Neighbours, row: Row, estimates: Array, spare: Array) -> None:
    """Write each arm's estimate for an emphasised row. ``spare`` keeps its products with all."""
    outcomes, n = neighbours.outcomes, len(row.values)
    n_rows = len(outcomes)
    products, rest = spare.view(np.int16)[:n_rows], spare.view(np.int16)[n_rows:]
    lines, factors, n_used, squares = rest[:n], rest[n:], 0, 0.0
    for j in range(n):
        square = row.values[j] * row.values[j]
        is_used = (n <= _SHORT) | (square * n > _NEARLY_ONE)
        lines[n_used], factors[n_used] = _folded(neighbours, row, j)
        n_used, squares = n_used + is_used, squares + is_used * square
    _combine(neighbours.table, lines[:n_used], factors[:n_used], products)
    nearest = spare.view(np.int32)[n_rows // 2 :][: 2 * len(estimates)]
    fill(nearest, 0)
    for i in range(n_rows):
        nearest[outcomes[i]] = max(nearest[outcomes[i]], products[i])
    unit = 1 / (_ONE**2 * squares) if squares > 0 else 0.0
    for k in range(len(estimates)):
        right, wrong = nearest[2 * k] * unit, nearest[2 * k + 1] * unit
        estimates[k] = max(right, _UNRELATED) - max(wrong, _UNRELATED)


@compiled
def _combine(table: Array, lines: Array, factors: Array, out: Array) -> None:
    """Write ``factors @ table[lines]`` to ``out``, four lines at a time."""
    fill(out, 0)
    for j in range(0, len(lines) - 3, 4):
        a, b, c, d = table[lines[j]], table[lines[j + 1]], table[lines[j + 2]], table[lines[j + 3]]
        fa, fb, fc, fd = factors[j], factors[j + 1], factors[j + 2], factors[j + 3]
        for i in range(len(out)):
            out[i] += fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]
    for j in range(len(lines) // 4 * 4, len(lines)):
        add_to(out, factors[j], dense(table[lines[j]]))


@compiled
def _nearest(products: Array) -> int:
    """Return the first of the largest. With its place in each one's low bits, this vectorises."""
    best = np.int32(0)
    for i in range(len(products)):
        best = max(best, np.int32(np.int32(products[i]) << 16 | _MOST_ROWS - i))
    return int(_MOST_ROWS - (best & 0xFFFF)) if best else 0


@subroutine
def keep(neighbours: Neighbours, row: Row, arm: int, is_right: bool, spare: Array) -> None:
    """Add an emphasised row and its outcome. ``spare`` is as `compare` left it."""
    table, i, n_rows = neighbours.table, neighbours.position[0], len(neighbours.outcomes)
    if len(row.columns):
        products = spare.view(np.int16)[:n_rows]
        nearest = _nearest(products)
        for j in range(len(row.columns) if products[nearest] > 0 else 0):
            line = _folded(neighbours, row, j)[0]
            neighbours.words[0, line] += table[line, nearest] != 0
            neighbours.words[1, line] += 1
    if i % _BLOCK == 0:
        for line in range(len(table)):
            fill(table[line, i : i + _BLOCK], 0)
    for j in range(len(row.values)):
        line, value = _folded(neighbours, row, j)
        table[line, i] = min(max(table[line, i] + value, -_ONE), _ONE)
    neighbours.outcomes[i], neighbours.position[0] = 2 * arm + (not is_right), (i + 1) % n_rows
