"""From a pandas or polars table, with text and gaps, to a matrix of fixed width.

All that is kept of the first rows is the schema: a list with the kind of each column. A table of
numbers alone has none, and keeps its width. `cells` describes the encoding of the others.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.jit import Array
from .cells import (
    N_VALUES,
    N_WORDS,
    NUMBER,
    OPEN,
    TEXT,
    UnusableCell,
    features,
    is_styled_number,
    plain,
)
from .rows import is_frame, is_gap

# Up to this many rows, taking a frame apart by columns costs more than reading it cell by cell.
_FEW_ROWS = 16
# pandas is slow to join columns of several dtypes, so up to this many cells are fetched singly.
_FEW_COLUMNS = 64
# Longer frames are encoded this many rows at a time, which bounds the memory on the way.
_BLOCK = 2**14


def read_schema(X: Any) -> list[str] | None:
    """Return the kind of each column of a frame, or None if they all hold numbers."""
    kinds = [_kind(X, j, column) for j, column in enumerate(_series(X))]
    return None if set(kinds) == {NUMBER} else kinds


def n_leading(estimator: Any, rows: Any) -> int:
    """Return how many columns of the checked ``rows`` come before a table's words."""
    width = int((*getattr(rows, "shape", ()), 0, 0)[1])
    return width - N_WORDS * ("_schema" in vars(estimator))


def encode(X: Any, schema: list[str]) -> Any:
    """Return the table as a CSR matrix."""
    n = X.shape[0]
    if n <= _BLOCK:
        return _encode_block(X, schema, 0)
    rows = getattr(X, "iloc", X)
    blocks = [_encode_block(rows[i : i + _BLOCK], schema, i) for i in range(0, n, _BLOCK)]
    return sp.vstack(blocks, format="csr")


def as_numbers(X: Any) -> Any:
    """Return a frame of numbers as a matrix, with NaN in its gaps. A sparse frame stays sparse."""
    if X.shape[0] > 1 and any(map(_is_sparse, X.dtypes)):
        return _from_sparse(X)
    values = X.to_numpy() if X.shape[0] <= _FEW_ROWS or len(set(X.dtypes)) == 1 else None
    if values is None or values.dtype.kind not in "biuf":
        values = np.column_stack([_numbers(X, j, cells) for j, cells in enumerate(_columns(X))])
    return values


def without_gaps(rows: Any) -> Any:
    """Return a matrix or an array with 0 for NaN, copied only if it has any."""
    values = rows.data if sp.issparse(rows) else rows
    if values.dtype.kind != "f" or not np.isnan(values.min(initial=0)):
        return rows
    values = np.where(np.isnan(values), 0, values)
    if sp.issparse(rows):
        return type(rows)((values, rows.indices, rows.indptr), rows.shape)
    return values


def _encode_block(X: Any, schema: list[str], first_row: int) -> Any:
    n, d = X.shape
    width = d + N_VALUES + N_WORDS
    # An entry's key is its position in the dense matrix, row by row.
    entries: dict[int, float] = {}
    numeric = []
    for j, (kind, cells) in enumerate(zip(schema, _columns(X), strict=True)):
        rows: Any = enumerate(cells)
        if kind != TEXT and type(cells) is np.ndarray:  # only the gaps need reading one by one
            filled = np.flatnonzero(np.abs(cells) > 0)
            numeric.append((filled * width + j, cells[filled]))
            rows = ((i, None) for i in np.flatnonzero(np.isnan(cells)).tolist())
        for i, cell in rows:
            try:
                for place, value in features(cell, j, kind, d):
                    key = i * width + place
                    entries[key] = entries.get(key, 0.0) + value
            except UnusableCell as error:
                raise _unusable(X, j, first_row + i, error) from None
    keys, values = np.fromiter(entries, np.int64), np.fromiter(entries.values(), float)
    if numeric:
        keys, values = map(np.concatenate, zip((keys, values), *numeric, strict=True))
    order = keys.argsort()
    order = order[values[order] != 0]
    keys = keys[order]
    starts = keys.searchsorted(np.arange(0, (n + 1) * width, width)).astype(np.int32)
    return sp.csr_array((values[order], (keys % width).astype(np.int32), starts), (n, width))


def _columns(X: Any) -> Iterator[Any]:
    """Yield each column as an array of floats if its dtype is numeric, else as its cells."""
    if not is_frame(X):
        yield from X.T.tolist()
    elif X.shape[0] == 1 and not _is_polars(X) and X.shape[1] <= _FEW_COLUMNS:
        cell = X.iat
        yield from ((cell[0, j],) for j in range(X.shape[1]))
    elif 0 < X.shape[0] <= _FEW_ROWS:
        rows = X.rows() if _is_polars(X) else X.to_numpy(dtype=object).tolist()
        yield from zip(*rows, strict=True)
    else:
        for column in _series(X):
            yield _floats(column) if _is_numeric(column) else column.to_list()


def _kind(X: Any, j: int, column: Any) -> str:
    if _is_numeric(column):
        # Whatever a column is meant to hold, pandas reads it as floats if it has only gaps.
        untyped = str(column.dtype) == "float64" and np.isnan(column.to_numpy()).all()
        return OPEN if untyped else NUMBER
    head = column.head(_BLOCK).to_list()
    cells = [cell for cell in head if not is_gap(cell)]
    if str(column.dtype) in ("object", "Object", "Null") and not any(
        isinstance(cell, str) for cell in cells
    ):
        values = _plain(X, j, head)
        if not any(isinstance(value, str) for value in values):
            return NUMBER if cells else OPEN
    styled = [cell for cell in cells if is_styled_number(cell) and is_styled_number(plain(cell))]
    if 2 * len(styled) > len(cells):
        warnings.warn(
            f"Column {X.columns[j]!r} holds text such as {styled[0]!r}, which is taken for a "
            "category. If it is a number, convert it, as read_csv does with decimal= and "
            "thousands=.",
            stacklevel=2,
        )
    return TEXT


def _numbers(X: Any, j: int, cells: Any) -> Array:
    if isinstance(cells, np.ndarray):
        return cells
    values = _plain(X, j, cells)
    for i, value in enumerate(values):
        if isinstance(value, str):
            raise _unusable(
                X, j, i,
                f"{value!r} is text, and the first rows held only numbers in all their columns. "
                "Make it a number or a gap, or start afresh with the column's dtype set to str.",
            )  # fmt: skip
    return np.array(values, float)


def _plain(X: Any, j: int, cells: Any) -> list[float | str]:
    values: list[float | str] = []
    try:
        values.extend(map(plain, cells))
    except UnusableCell as error:
        raise _unusable(X, j, len(values), error) from None
    return values


def _unusable(X: Any, j: int, row: int, reason: Any) -> ValueError:
    return ValueError(f"Column {name_of(X, j)!r} of X cannot be used. In row {row}, {reason}")


def name_of(X: Any, j: int) -> Any:
    return list(X.columns)[j] if is_frame(X) else int(j)


def _is_polars(values: Any) -> bool:
    return not hasattr(values, "iloc")


def _series(X: Any) -> Any:
    return X.get_columns() if _is_polars(X) else (column for _, column in X.items())


def _is_numeric(column: Any) -> bool:
    if _is_polars(column):
        return bool(column.dtype.is_numeric() or str(column.dtype) == "Boolean")
    return column.dtype.kind in "biuf"


def _floats(column: Any) -> Array:
    if _is_polars(column):
        return np.asarray(column.cast(float).to_numpy())
    return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))


def _is_sparse(dtype: Any) -> bool:
    """Return whether this is the dtype of a pandas sparse column that leaves out zeros."""
    fill = getattr(dtype, "fill_value", None)
    return not is_gap(fill) and fill == 0


def _from_sparse(X: Any) -> Any:
    sparse = np.array([_is_sparse(dtype) for dtype in X.dtypes])
    blocks = [X.loc[:, sparse].sparse.to_coo()]
    if not sparse.all():
        blocks.append(sp.coo_array(as_numbers(X.loc[:, ~sparse])))
    matrix = sp.csr_array(sp.hstack(blocks, dtype=float))
    return matrix[:, np.argsort(np.argsort(~sparse, kind="stable"))]
