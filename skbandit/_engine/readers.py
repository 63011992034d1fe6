"""Readers turn blocks of the user's X into the rows that compiled code takes.

Only a block is ever converted, so X is never copied whole, and the compiled loops meet
just one type, whether the rows are dense or sparse.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.jit import Array
from .._core.parts import part
from .._core.rows import NO_COLUMNS, Rows, fingerprints

_DOUBLE = np.dtype(np.float64)
NO_KEYS = np.zeros(0, np.int64)


@part("columns")
class Reader:
    """Passes the columns on as they are.

    Attributes
    ----------
    width : int
        The number of columns of the rows that it makes.
    may_fail : bool
        Whether it runs a user's code, which can refuse a row half-way through a call.
    """

    may_fail = False

    def __init__(self, width: int) -> None:
        self.width = width

    def rows(self, block: Any) -> Rows:
        return numeric_rows(block)

    def keys(self, block: Any) -> Array:
        """Return the rows' fingerprints, or none if those of `rows` will do."""
        return NO_KEYS

    def admit(self, block: Any, grow: Callable[[int], None]) -> None:
        """Prepare to learn from ``block``. ``grow(width)`` widens the model."""

    def hold(self, block: Any, label: Array, propensity: Array) -> None:
        """Take the classes of the first rows of ``block`` (-1 if untold), and their chances."""

    def with_classes(self, classes: Array) -> "Reader":
        """Return the reader for more classes."""
        return self

    def until_upkeep(self, t: int, n_left: int) -> float:
        """Return in how many rounds `upkeep` is due, with ``t`` learnt and ``n_left`` at hand."""
        return np.inf

    def upkeep(self, t: int) -> None:
        """Do the work that is due after ``t`` rounds."""

    def checkpoint(self, n_rounds: int) -> Callable[[], "Reader"]:
        """Return a function that gives the reader as it is now, after a failed call."""
        before = copy.deepcopy(self)
        return lambda: before

    def spread(self, weights: Array) -> Array:
        """Return weights on the reader's columns as weights on those of X."""
        return weights

    def save(self) -> dict[str, Any]:
        """Return the arguments that rebuild this reader."""
        return {"width": self.width}


@part("vocabulary")
class Vocabulary(Reader):
    """Numbers the columns as they first occur, so that memory follows the non-zeros.

    Columns that were never learnt from have no weights, and are dropped.
    """

    def __init__(self, n_features: int, columns: Any = (), width: int = 0) -> None:
        self.width, self.size = width, len(columns)
        self.slots = np.zeros(n_features, np.int32)  # 1 + a column's number, or 0
        self.slots[np.asarray(columns, dtype=np.int64)] = np.arange(1, self.size + 1)

    def rows(self, block: Any) -> Rows:
        block = _as_csr(block)
        slots = self.slots[block.indices]
        kept = slots > 0
        starts = np.concatenate([[0], np.cumsum(kept)])[block.indptr]
        return _sparse_rows(block.data[kept], slots[kept] - 1, starts)

    def keys(self, block: Any) -> Array:
        return numeric_keys(block)  # the numbers of the columns change as more are learnt

    def admit(self, block: Any, grow: Callable[[int], None]) -> None:
        columns = _as_csr(block).indices
        new, first = np.unique(columns[self.slots[columns] == 0], return_index=True)
        new = new[np.argsort(first)]
        size = self.size + len(new)
        if size > self.width:
            grow(max(size, self.width * 3 // 2))
        # One statement, so that an interrupt cannot part the two.
        self.slots[new], self.size = np.arange(self.size, size) + 1, size

    def columns(self) -> Array:
        """Return the column of X behind each column of the model."""
        seen = np.flatnonzero(self.slots)
        return seen[np.argsort(self.slots[seen])]

    def spread(self, weights: Array) -> Array:
        full = np.zeros((len(weights), len(self.slots)))
        full[:, self.columns()] = weights[:, : self.size]
        return full

    def save(self) -> dict[str, Any]:
        return {"n_features": len(self.slots), "columns": self.columns(), "width": self.width}


@part("feature hashing")
class FeatureHashing(Reader):
    """Adds many columns into few, with hashed signs, which keeps dot products on average."""

    def rows(self, block: Any) -> Rows:
        block = _as_csr(block)
        hashed = (block.indices.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
        hashed >>= np.uint64(32)
        values = np.where(hashed >> np.uint64(31), -1.0, 1.0) * np.nan_to_num(block.data)
        # A column may now occur twice in a row, which the kernel models add up.
        return _sparse_rows(values, hashed % np.uint64(self.width), block.indptr)


def numeric_rows(block: Any) -> Rows:
    if isinstance(block, np.ndarray):
        starts = np.arange(len(block) + 1) * block.shape[1]
        return Rows(_plain(block, _DOUBLE).ravel(), NO_COLUMNS, starts)
    return _sparse_rows(block.data, block.indices, block.indptr)


def numeric_keys(block: Any) -> Array:
    keys = np.empty(block.shape[0], np.int64)
    fingerprints(numeric_rows(block), keys)
    return keys


def _plain(array: Array, dtype: np.dtype[Any]) -> Array:
    """Return a writable, contiguous array: any other kind would compile anew."""
    if array.dtype == dtype and array.flags.carray:
        return array
    return np.array(array, dtype=dtype, order="C")


def _sparse_rows(values: Array, columns: Array, starts: Array) -> Rows:
    return Rows(_plain(values, _DOUBLE), _plain(columns, NO_COLUMNS.dtype), starts.astype(np.int64))


def _as_csr(block: Any) -> Any:
    return block if sp.issparse(block) else sp.csr_array(np.asarray(block, dtype=float))
