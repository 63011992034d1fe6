"""The rows of a call, and their division into blocks."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.jit import Array
from .._input.rows import count_rows

# Stand-ins for tables with a line per row, when there is nothing to give.
NO_MASK, NO_PRIOR, NO_VALUES = (np.zeros((1, 0), kind) for kind in (bool, np.float32, float))
# `build(Kind, fields)` makes a named tuple in a third of the time, which counts for one row.
build: Any = tuple.__new__
_FIRST_BLOCK = 256
# A block is short enough for Ctrl-C to be heard at once, and fits in the processor's cache.
_BLOCK_SECONDS = 0.05
_BLOCK_VALUES = 2**17


class Contexts(NamedTuple):
    """The checked X, the prior's log probabilities for it, and the mask of allowed arms."""

    features: Any
    prior: Array = NO_PRIOR
    allowed: Array = NO_MASK


def lines(table: Array, index: Array | slice) -> Array:
    """Return the lines of a table that has one per row, or the one that serves all rows."""
    return table if len(table) == 1 else table[index]


class Pace:
    """Picks the size of each block from the time that the last one took."""

    def __init__(self, X: Any, most: float = np.inf) -> None:
        size = getattr(X, "size", None)  # counts only the non-zeros of a sparse matrix
        values = size / max(count_rows(X), 1) if isinstance(size, int) else 1
        self.most = int(min(_BLOCK_VALUES / max(values, 8) + 1, most))
        self.size, self.last = min(_FIRST_BLOCK, self.most), time.perf_counter()

    def done(self, n_rows: int) -> None:
        now = time.perf_counter()
        affordable = n_rows * _BLOCK_SECONDS / max(now - self.last, 1e-6)
        self.size, self.last = int(min(affordable + 1, 8 * self.size, self.most)), now


def blocks(X: Any, start: int, stop: int, most: float = np.inf) -> Iterator[slice]:
    """Yield the rows from ``start`` to ``stop`` of X, at most ``most`` at a time."""
    if stop - start == 1:
        yield slice(start, stop)
        return
    pace = Pace(X, most)
    while start < stop:
        part = slice(start, min(start + pace.size, stop))
        yield part
        pace.done(part.stop - start)
        start = part.stop
