"""One accessor for dense and sparse rows, so that every rule is written once."""

from typing import Any, NamedTuple

import numpy as np

from .jit import Array, compiled, entry_point
from .numerics import bits_of_single, copy, fill, mix

NO_COLUMNS = np.zeros(0, np.int32)


class Rows(NamedTuple):
    """Rows end to end, as in a CSR matrix. Dense ones list no columns."""

    values: Array
    columns: Array
    starts: Array


class Row(NamedTuple):
    """The values of one row, and their columns unless it is dense."""

    values: Array
    columns: Array


@compiled
def get_row(rows: Rows, i: int) -> Row:
    """Return row ``i``, without copying."""
    start, stop = rows.starts[i], rows.starts[i + 1]
    return Row(rows.values[start:stop], rows.columns[start:stop])


@compiled
def dense(values: Array) -> Row:
    """Return a row that is known to be dense while compiling, so that loops over it vectorise.

    The compiler often finds that out by itself, but it cannot be relied on.
    """
    return Row(values, NO_COLUMNS)


@compiled
def column(row: Row, j: int) -> Any:
    """Return the column of ``row.values[j]``, unsigned, which spares a test for negative ones."""
    return np.uint64(np.uint32(row.columns[j])) if len(row.columns) else np.uint64(j)


@compiled
def densify(row: Row, out: Array) -> None:
    """Write the first ``len(out)`` columns of ``row`` to ``out``."""
    if len(row.columns) < len(row.values):
        copy(row.values[: len(out)], out)
        return
    fill(out, 0.0)
    for j in range(len(row.values)):
        if row.columns[j] < len(out):
            out[row.columns[j]] += row.values[j]


@compiled
def dot(weights: Array, row: Row) -> float:
    """Return ``weights @ row``, in the precision of the weights."""
    total = weights.dtype.type(0)
    for j in range(len(row.values)):
        total += weights[column(row, j)] * row.values[j]
    return total


@compiled
def multiply(matrix: Array, first: int, row: Row, out: Array) -> None:
    """Write ``matrix[:, first:] @ row`` to ``out``. Four lines share each pass over the row."""
    last = len(out) - 1
    for k in range(0, len(out), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        w0, w1 = matrix[k][first:], matrix[k1][first:]
        w2, w3 = matrix[k2][first:], matrix[k3][first:]
        a = b = c = d = matrix.dtype.type(0)
        for j in range(len(row.values)):
            i, x = column(row, j), row.values[j]
            a, b, c, d = a + w0[i] * x, b + w1[i] * x, c + w2[i] * x, d + w3[i] * x
        out[k], out[k1], out[k2], out[k3] = a, b, c, d


@compiled
def add_to(weights: Array, factor: float, row: Row) -> None:
    """``weights += factor * row``."""
    for j in range(len(row.values)):
        weights[column(row, j)] += factor * row.values[j]


@compiled
def fingerprint(row: Row) -> int:
    """Return a key for the row's content, the same for dense and sparse storage.

    Values count in single precision, so a row is still recognised after a trip through
    float32 or a text file. Each value but a zero or a gap adds a product of two hashes of
    itself and its column.
    """
    total = np.uint64(0)
    for j in range(len(row.values)):
        value, place = np.float32(row.values[j]), np.uint64(column(row, j) + 1)
        bits = np.uint64(bits_of_single(value))
        left = np.uint32(bits + place * np.uint64(0x9E3779B1))
        right = np.uint32(bits ^ place * np.uint64(0x85EBCA6B))
        total += np.uint64(left) * np.uint64(right) if abs(value) > 0 else np.uint64(0)
    return mix(total, 0)


@entry_point
def fingerprints(rows: Rows, out: Array) -> None:
    for i in range(len(out)):
        out[i] = fingerprint(get_row(rows, i))


@entry_point
def is_canonical(columns: Array, starts: Array, n_columns: int) -> bool:
    """Say whether CSR indices fit together, and each row's columns are in range and ascend."""
    is_valid = starts[0] == 0 and starts[-1] == len(columns)
    for i in range(len(starts) - 1):
        if not (is_valid and starts[i] <= starts[i + 1] <= len(columns)):
            return False
        before = -1
        for c in columns[starts[i] : starts[i + 1]]:
            is_valid, before = is_valid & (before < c < n_columns), c
    return is_valid


@entry_point
def are_within(values: Array, limit: float) -> bool:
    """Say whether no value is NaN or larger than ``limit``. NumPy takes longer than a round."""
    n_within = 0
    for value in values.flat:
        n_within += abs(value) <= limit
    return n_within == values.size
