"""Rows and columns as users hold them: lists, arrays, tensors, and pandas or polars objects."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from .._core.jit import Array


def without_gradient(values: Any) -> Any:
    """Return a torch tensor in a form that NumPy takes, and anything else as it is."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    return values.float() if "bfloat" in str(values.dtype) else values


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but a NaN or a number in a list of text does not become text."""
    is_list = isinstance(values, list | tuple)
    if is_list and len(values) and hasattr(values[0], "detach"):
        values = [np.asarray(without_gradient(value)) for value in values]
    array = np.asarray(without_gradient(values))
    if array.dtype.kind == "U" and is_list:
        objects = np.array(values, dtype=object)
        if not all(isinstance(value, str) for value in objects.flat):
            return objects
    return array


def is_gap(value: Any) -> bool:
    """Return whether a value is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or (not hasattr(value, "__len__") and bool(value != value))
    except TypeError:  # NA is neither true nor false
        return True


def is_frame(values: Any) -> bool:
    """Return whether this is a pandas or polars DataFrame."""
    return hasattr(values, "columns") and hasattr(values, "to_numpy")


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, index: Array | slice) -> Any:
    """Return the rows at ``index``, in the container of X."""
    if isinstance(index, slice):
        if index.stop - index.start == count_rows(X):
            return X
    elif isinstance(X, np.ndarray) and X.flags.c_contiguous:
        return X.take(index, axis=0)  # quicker, but it would copy other layouts whole
    return X[index] if isinstance(X, np.ndarray) or sp.issparse(X) else _safe_indexing(X, index)


def is_empty(X: Any) -> bool:
    """Return whether X is a batch of no rows."""
    return not X if isinstance(X, list | tuple) else tuple(getattr(X, "shape", ()))[:1] == (0,)


def row_labels(values: Any) -> Any:
    """Return the pandas index of ``values``, or None. A list's ``index`` is a method."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "equals") else None


def check_aligned(**inputs: Any) -> Any:
    """Refuse pandas inputs whose indexes differ, and return the index that they share."""
    first = shared = None
    for name, values in inputs.items():
        index = row_labels(values)
        if index is None:
            continue
        if shared is None:
            first, shared = name, index
        elif len(index) == len(shared) and not index.equals(shared):
            raise ValueError(
                f"The index of {name} differs from that of {first}, so their rows may not "
                f"belong together. Align them, as in {name}.loc[{first}.index], or pass "
                "NumPy arrays to pair them by position."
            )
    return shared
