"""The arms that each row may get, from labels or from a mask."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from .._core.jit import Array
from .labels import Encoder
from .rows import as_array, check_aligned, is_frame, is_gap, row_labels, without_gradient


def check_allowed(allowed: Any, X: Any, n_rows: int, classes: Array, named: Any = None) -> Array:
    """Return the mask of allowed arms, with a row for each of X or one row for all.

    ``named`` holds the classes in the order in which the user listed them, if they did.
    """
    check_allowed_rows(X, allowed)
    mask = _read(without_gradient(allowed), n_rows, classes, named)
    if mask.ndim != 2 or len(mask) not in (1, n_rows):
        raise ValueError(
            f"allowed must describe all rows at once or each of the {n_rows} rows, but it has "
            f"the shape {mask.shape}."
        )
    if not mask.any(axis=1).all():
        raise ValueError(f"allowed leaves no arm for row {mask.any(axis=1).argmin()}.")
    return np.array(mask, dtype=bool, order="C")


def check_allowed_rows(X: Any, allowed: Any) -> None:
    """Refuse a pandas object with an entry for each row, if its index is not that of X."""
    if row_labels(allowed) is None or not len(allowed):
        return
    if is_frame(allowed) or _is_collection(allowed.iloc[0]):
        check_aligned(X=X, allowed=allowed)


def as_mask(values: Array, name: str) -> Array:
    """Return booleans, or zeros and ones, as a mask."""
    if not could_be_mask(values):
        raise ValueError(f"{name} must be a mask of True and False, with no gaps.")
    return values.astype(bool)


def _read(allowed: Any, n_rows: int, classes: Array, named: Any) -> Array:
    if is_frame(allowed):
        return _from_named_mask(list(allowed.columns), allowed.to_numpy(), classes)
    if isinstance(allowed, Mapping):
        return _from_named_mask(list(allowed), as_array(list(allowed.values())).T, classes)
    if isinstance(allowed, Set) or not _is_collection(allowed):
        return _from_labels([allowed], classes)
    if _is_series_by_class(allowed, classes):
        return _from_named_mask(list(allowed.index), allowed.to_numpy(), classes)

    if type(allowed) is np.ndarray and allowed.dtype != object:
        values = allowed
    else:
        entries = allowed.to_list() if hasattr(allowed, "to_list") else list(allowed)
        if any(map(_is_collection, entries)) and not _is_rectangle(entries):
            return _from_labels(entries, classes)
        values = as_array(entries)
    if not len(values):
        return np.zeros((min(n_rows, 1), len(classes)), bool)
    if _is_mask(values, classes):
        _check_order(classes, named)
        return np.atleast_2d(values).astype(bool)
    if values.ndim == 1 and len(values) == n_rows > len(classes):
        raise ValueError(
            "allowed has one label for each row, but a flat list names the arms of all rows. "
            "Pass one list per row, as in [[label] for label in allowed]."
        )
    return _from_labels(np.atleast_2d(values).tolist(), classes)


def _is_mask(values: Array, classes: Array) -> bool:
    """Tell a mask from labels, and refuse what could be either."""
    if not could_be_mask(values):
        return False
    fits = values.shape[-1] == len(classes)
    if values.dtype != bool:
        are_labels = Encoder(classes).find(np.unique(values.astype(int))).min(initial=0) >= 0
    else:
        are_labels = classes.dtype == bool and not (
            fits and (values.ndim > 1 or values[0] == values[1])
        )
    if fits and are_labels:
        raise ValueError(
            "allowed could be a mask or a list of labels. Pass labels as a set, such as "
            f"{set(classes[:2].tolist())}, and a mask with True and False, or as a DataFrame "
            "whose columns are the classes."
        )
    if not fits and values.dtype == bool and not are_labels:
        raise ValueError(
            f"A mask of allowed arms needs a column for each of the {len(classes)} classes, "
            f"got the shape {values.shape}."
        )
    return bool(fits)


def _check_order(classes: Array, named: Any) -> None:
    if named is None or isinstance(named, Set):
        return
    listed = as_array(named)
    if np.array_equal(listed, classes) or (np.diff(Encoder(classes).find(listed)) >= 0).all():
        return
    raise ValueError(
        "allowed is a bare mask, which could follow the order in which classes was given or "
        "that of classes_, which is sorted. Pass the labels of the allowed arms, or a "
        "DataFrame whose columns are the classes, or list classes in sorted order."
    )


def _from_named_mask(names: list[Any], values: Array, classes: Array) -> Array:
    order = Encoder(classes).order_of(names, "The columns of allowed")
    return np.atleast_2d(as_mask(values, "allowed"))[:, order]


def _from_labels(entries: list[Any], classes: Array) -> Array:
    lists = [list(entry) if _is_collection(entry) else [entry] for entry in entries]
    rows = np.repeat(np.arange(len(lists)), [len(labels) for labels in lists])
    labels = [label.item() if hasattr(label, "item") else label for row in lists for label in row]
    if any(_is_collection(label) for label in labels):
        raise ValueError("allowed must be one list of labels, or one list for each row.")
    if classes.dtype != bool and any(isinstance(label, bool) for label in labels):
        raise ValueError("As a mask, allowed needs True or False for every class in every row.")
    codes = Encoder(classes).encode(np.array(labels, dtype=object), "allowed arm", rows)
    mask = np.zeros((len(lists), len(classes)), bool)
    mask[rows, codes] = True
    return mask


def could_be_mask(values: Array) -> bool:
    if values.dtype == object:
        return all(not is_gap(value) and value in (0, 1) for value in values.flat)
    kind = values.dtype.kind
    return kind == "b" or (kind in "iuf" and bool(((values == 0) | (values == 1)).all()))


def _is_series_by_class(allowed: Any, classes: Array) -> bool:
    """Return whether this is a pandas Series that holds a flag under the name of each class."""
    index = row_labels(allowed)
    if index is None or len(index) != len(classes) or _is_collection(allowed.iloc[0]):
        return False
    values = as_array(allowed.to_list())
    if index.equals(allowed.reset_index(drop=True).index):  # these may be mere positions
        return values.dtype == bool and index.tolist() == classes.tolist()
    return could_be_mask(values) and (
        values.dtype == bool or Encoder(classes).find(as_array(index)).min() >= 0
    )


def _is_collection(value: Any) -> bool:
    scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not scalar


def _is_rectangle(entries: list[Any]) -> bool:
    ordered = all(_is_collection(entry) and not isinstance(entry, Set) for entry in entries)
    return ordered and len({len(entry) for entry in entries}) == 1
