"""A matrix with a line for each class, stored as suits the rows that it multiplies.

A sparse row needs a few of its columns. If each column lies in one piece, those are a few reads
of memory, and otherwise a few for every class.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled, inline
from ..parts import part
from ..rows import Row, add_to, column, dense, multiply


@part("matrix")
class Matrix(NamedTuple):
    stored: Array  # the transpose, if `by_column`
    by_column: bool

    @classmethod
    def load(cls, values: Array, by_column: bool = False) -> "Matrix":
        return cls(np.ascontiguousarray(values.T if by_column else values), by_column)

    def save(self) -> dict[str, Any]:
        return {"values": self.values, "by_column": self.by_column}

    @property
    def values(self) -> Array:
        """A view with a line for each class."""
        return self.stored.T if self.by_column else self.stored

    @property
    def nbytes(self) -> int:
        return self.stored.nbytes

    def with_classes(self, places: Array, line: Any = 0) -> "Matrix":
        return self.load(np.insert(self.values, places, line, axis=0), self.by_column)

    def with_columns(self, n_added: int) -> "Matrix":
        margins = [(0, n_added), (0, 0)] if self.by_column else [(0, 0), (0, n_added)]
        return self._replace(stored=np.pad(self.stored, margins))


@compiled
def product(matrix: Matrix, has_intercept: bool, row: Row, out: Array) -> None:
    """Write ``matrix @ row`` to ``out``. An intercept is one more column, the first."""
    stored, first = matrix.stored, int(has_intercept)
    if matrix.by_column:
        for k in range(len(out)):
            out[k] = stored[0, k] if has_intercept else 0.0
        for j in range(len(row.values)):
            add_to(out, row.values[j], dense(stored[first:][column(row, j)]))
    else:
        multiply(stored, first, row, out)
        for k in range(len(out) * first):
            out[k] += stored[k, 0]


@inline
def line(matrix: Matrix, k: int) -> Array:
    """Return a view of the line of class ``k``."""
    return matrix.stored[:, k] if matrix.by_column else matrix.stored[k]


@compiled
def are_dense(matrix: Matrix, row: Row) -> bool:
    """Say whether a loop over ``matrix.stored[k]`` and the row will do, which vectorises."""
    return not matrix.by_column and len(row.columns) == 0
