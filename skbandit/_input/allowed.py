"""The arms that each row may get, from labels or from a mask."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.jit import Array
from .labels import Encoder
from .rows import as_array, check_aligned, is_frame, is_gap, row_labels, without_gradient


def check_allowed(allowed: Any, X: Any, n_rows: int, encoder: Encoder, named: Any = None) -> Array:
    """Return the mask of allowed arms, with a row for each of X or one row for all.

    ``named`` holds the classes in the order in which the user listed them, if they did.
    """
    check_allowed_rows(X, allowed)
    mask = _read(without_gradient(allowed), n_rows, encoder, named)
    if mask.ndim != 2 or len(mask) not in (1, n_rows):
        raise ValueError(
            f"allowed must describe all rows at once or each of the {n_rows} rows, but it has "
            f"the shape {mask.shape}."
        )
    if np.count_nonzero(mask.any(axis=1)) < len(mask):
        raise ValueError(f"allowed leaves no arm for row {mask.any(axis=1).argmin()}.")
    return np.array(mask, dtype=bool, order="C")


def check_allowed_rows(X: Any, allowed: Any) -> None:
    """Refuse a pandas object with an entry for each row, if its index is not that of X."""
    if row_labels(allowed) is None or not len(allowed):
        return
    if is_frame(allowed) or _is_collection(allowed.iloc[0]):
        check_aligned(X=X, allowed=allowed)


def check_choices_allowed(mask: Array, arms: Array, shown: Array) -> None:
    """Refuse a log that pulled or showed an arm outside the mask. A shortlist's arm is -1."""
    refused = (arms >= 0) & ~mask[np.arange(len(mask)), arms]
    if shown.size:
        refused |= (arms < 0) & (shown & ~mask).any(axis=1)
    if np.count_nonzero(refused):
        raise ValueError(f"An arm of row {refused.argmax()} is not among those allowed.")


def as_mask(values: Array, name: str) -> Array:
    """Return booleans, or zeros and ones, as a mask."""
    if not could_be_mask(values):
        raise ValueError(f"{name} must be a mask of True and False, with no gaps.")
    return values.astype(bool)


def _read(allowed: Any, n_rows: int, encoder: Encoder, named: Any) -> Array:
    classes = encoder.classes
    if sp.issparse(allowed):
        allowed = allowed.toarray()
    if is_frame(allowed):
        return _from_named_mask(list(allowed.columns), allowed.to_numpy(), encoder)
    if isinstance(allowed, Mapping):
        return _from_named_mask(list(allowed), as_array(list(allowed.values())).T, encoder)
    if isinstance(allowed, Set) or not _is_collection(allowed):
        return _from_labels([allowed], encoder)
    if _is_series_by_class(allowed, encoder):
        return _from_named_mask(list(allowed.index), allowed.to_numpy(), encoder)

    if type(allowed) is np.ndarray and allowed.dtype != object:
        values = allowed
    else:
        entries = allowed.to_list() if hasattr(allowed, "to_list") else list(allowed)
        if not _are_plain(entries) and _is_ragged(entries):
            return _from_labels(entries, encoder)
        values = as_array(entries)
    if not len(values):
        return np.zeros((min(n_rows, 1), len(classes)), bool)
    if _is_mask(values, encoder):
        _check_order(encoder, named)
        return np.atleast_2d(values).astype(bool)
    if values.ndim == 1 and len(values) == n_rows > len(classes):
        raise ValueError(
            "allowed has one label for each row, but a flat list names the arms of all rows. "
            "Pass one list per row, as in [[label] for label in allowed]."
        )
    return _from_labels(np.atleast_2d(values).tolist(), encoder)


def _is_mask(values: Array, encoder: Encoder) -> bool:
    """Tell a mask from labels, and refuse what could be either."""
    if not could_be_mask(values):
        return False
    classes = encoder.classes
    fits = values.shape[-1] == len(classes)
    if values.dtype != bool:
        are_labels = encoder.find(np.unique(values.astype(int))).min(initial=0) >= 0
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


def _check_order(encoder: Encoder, named: Any) -> None:
    if named is None or isinstance(named, Set):
        return
    listed = as_array(named)
    if np.array_equal(listed, encoder.classes) or (np.diff(encoder.find(listed)) >= 0).all():
        return
    raise ValueError(
        "allowed is a bare mask, which could follow the order in which classes was given or "
        "that of classes_, which is sorted. Pass the labels of the allowed arms, or a "
        "DataFrame whose columns are the classes, or list classes in sorted order."
    )


def _from_named_mask(names: list[Any], values: Array, encoder: Encoder) -> Array:
    order = encoder.order_of(names, "The columns of allowed")
    return np.atleast_2d(as_mask(values, "allowed"))[:, order]


def _from_labels(entries: list[Any], encoder: Encoder) -> Array:
    lists = [list(entry) if _is_collection(entry) else [entry] for entry in entries]
    rows = np.arange(len(lists)).repeat(list(map(len, lists)))
    labels = list(chain.from_iterable(lists))
    if not _are_plain(labels):
        if any(map(_is_collection, labels)):
            raise ValueError("allowed must be one list of labels, or one list for each row.")
        labels = [label.item() if hasattr(label, "item") else label for label in labels]
        if encoder.classes.dtype != bool and bool in map(type, labels):
            raise ValueError("As a mask, allowed needs True or False for every class in every row.")
    codes = encoder.encode(np.array(labels, dtype=object), "allowed arm", rows)
    mask = np.zeros((len(lists), len(encoder.classes)), bool)
    mask[rows, codes] = True
    return mask


def could_be_mask(values: Array) -> bool:
    if values.dtype == object:
        return all(not is_gap(value) and value in (0, 1) for value in values.flat)
    kind = values.dtype.kind
    return kind == "b" or (kind in "iuf" and bool(((values == 0) | (values == 1)).all()))


def _is_series_by_class(allowed: Any, encoder: Encoder) -> bool:
    """Return whether this is a pandas Series that holds a flag under the name of each class."""
    index, classes = row_labels(allowed), encoder.classes
    if index is None or len(index) != len(classes) or _is_collection(allowed.iloc[0]):
        return False
    values = as_array(allowed.to_list())
    if index.equals(allowed.reset_index(drop=True).index):  # these may be mere positions
        return values.dtype == bool and index.tolist() == classes.tolist()
    return could_be_mask(values) and (
        values.dtype == bool or encoder.find(as_array(index)).min() >= 0
    )


def _is_collection(value: Any) -> bool:
    scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not scalar


def _are_plain(labels: list[Any]) -> bool:
    """Say whether all are Python's own text or integers, which need no closer look."""
    return {str, int}.issuperset(map(type, labels))


def _is_ragged(entries: list[Any]) -> bool:
    """Say whether there are collections among the entries, and they make no rectangle."""
    ordered = all(_is_collection(entry) and not isinstance(entry, Set) for entry in entries)
    return len(set(map(len, entries))) > 1 if ordered else any(map(_is_collection, entries))
