"""Fingerprints of rows that are not numeric, so that a round can be recognised later."""

from collections.abc import Mapping, Set
from hashlib import blake2b
from numbers import Number
from typing import Any

import joblib
import numpy as np

from .._core.jit import Array
from .rows import as_array, is_frame, is_gap, without_gradient


def row_keys(X: Any) -> Array:
    """Return a 64-bit hash of each row's content, the same in every process and batch.

    A column's dtype depends on the rows around it, so 1, 1.0 and True count as one value,
    and so do all the ways to write a gap.
    """
    digests = b"".join(
        blake2b(repr(_content(row)).encode(), digest_size=8).digest() for row in _rows(X)
    )
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def _rows(X: Any) -> Any:
    if is_frame(X):
        return X.rows() if hasattr(X, "rows") else X.to_numpy(dtype=object).tolist()
    if hasattr(X, "to_list"):
        return X.to_list()
    return as_array(X) if hasattr(X, "__array__") else X


def _content(value: Any) -> Any:
    """Return nested lists of plain values, whose repr is the same wherever they are made."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Number | np.bool_):
        if value != value:
            return None
        number: Any = value
        return int(number) if abs(number) < np.inf and number % 1 == 0 else float(number)
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    if isinstance(value, Mapping):
        return _content(frozenset(repr(_content(item)) for item in value.items()))
    if isinstance(value, Set):
        return sorted(repr(_content(item)) for item in value)
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        array = np.asarray(without_gradient(value))
        if array.dtype.kind not in "biuf" or array.ndim < 2:
            return _content(array.tolist())
        return array.shape, blake2b((array.astype("<f8") + 0.0).tobytes()).hexdigest()
    if is_gap(value):
        return None
    return value.isoformat() if hasattr(value, "isoformat") else joblib.hash(value)
