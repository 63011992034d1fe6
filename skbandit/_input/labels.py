"""From labels as users hold them to positions in ``classes_``."""

import re
import unicodedata
from collections.abc import Set
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._core.jit import Array
from .rows import as_array, check_aligned, is_frame, row_labels

MAX_CLASSES = 10_000
# Up to this many labels, as in a service's calls, plain Python is quicker than NumPy.
_FEW = 16

_SPACES = re.compile(r"[\s\0\u200b\ufeff]")  # with those that have no width


def check_label_order(X: Any, y: Any) -> None:
    """Refuse pandas labels that belong to the rows of X, but come in another order."""
    ours, theirs = row_labels(y), row_labels(X)
    if ours is not None and theirs is not None and ours.isin(theirs).all():
        check_aligned(X=X, y=y)


def check_labels(y: Any, X: Any, n_rows: int) -> Array:
    """Return the true labels ``y`` as a vector."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    check_label_order(X, y)
    labels = np.atleast_1d(as_array(y))
    if labels.shape[1:] == (3,):
        raise ValueError(
            f"y should be a 1d array of labels, got the shape {labels.shape}. If it was a "
            "Feedback, it has been turned into an array, as cross_val_predict does for every "
            'method but "predict". Loop over the folds yourself, with feedback[train].'
        )
    labels = column_or_1d(labels, warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(labels)}: inconsistent lengths.")
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
    return labels


def distinct(labels: Array) -> Array:
    """Return the sorted distinct labels."""
    if len(labels) < 2 and labels.dtype != object:
        return labels.copy()
    if labels.dtype.kind == "i" and 0 <= labels.min() <= labels.max() < 2**16:
        return np.flatnonzero(np.bincount(labels)).astype(labels.dtype)  # far quicker
    if labels.dtype != object:
        return np.unique(labels)
    values = set(labels.tolist())
    if all(isinstance(value, str) for value in values):
        return np.array(sorted(values), dtype=object)
    numbers = np.array(list(values))
    if numbers.dtype.kind not in "biuf":
        odd = next(row for row, value in enumerate(labels) if not isinstance(value, str))
        raise ValueError(
            "Labels must be all text or all numbers, with none missing, but row "
            f"{odd} holds {labels[odd]!r}."
        )
    numbers.sort()
    return numbers


def union(known: Array, labels: Array) -> Array:
    """Return the sorted classes ``known``, with those of ``labels`` that are not among them."""
    if not len(known):
        return distinct(labels)
    new = labels[Encoder(known).find(labels) < 0].tolist()
    if not new:
        return known
    if isinstance(first := known.item(0), str) != isinstance(new[0], str):
        raise ValueError(
            f"Labels must be all text or all numbers, but there are both {first!r} and {new[0]!r}."
        )
    return distinct(np.array([*known.tolist(), *new], dtype=object))


def check_classes(classes: Any, named: bool = False) -> Array:
    """Return the sorted classes that occur in ``classes``.

    Labels that look alike are refused, unless the user ``named`` them as classes.
    """
    labels = as_array(list(classes) if isinstance(classes, Set) else classes)
    if labels.ndim != 1:
        raise ValueError(f"classes must be a list of labels, got {classes!r}.")
    found = distinct(labels)
    check_classification_targets(found[:1] if found.dtype.kind != "f" else np.tile(found, 3))
    if len(found) < 2:
        raise ValueError(
            f"There must be at least 2 classes to choose from, got {len(found)} class. "
            "If the first rows lack some, name them all with classes=[...]."
        )
    if len(found) > MAX_CLASSES:
        raise ValueError(f"There are {len(found)} classes, and the limit is {MAX_CLASSES}.")
    if not named:
        check_spellings(found)
    return found


def check_spellings(labels: Array, known: Any = ()) -> None:
    """Refuse labels that differ only in case, spaces or a full stop.

    They are compared with each other and with the ``known`` classes, which may look alike.
    """
    if labels.dtype.kind not in "OU" or not len(labels):
        return
    classes = dict.fromkeys(np.asarray(known).tolist())
    first = {_bare(label): label for label in classes}
    for label in dict.fromkeys(labels.tolist()):
        if label not in classes and isinstance(label, str):
            twin = first.setdefault(_bare(label), label)
            if twin != label:
                raise ValueError(
                    f"There are the labels {twin!a} and {label!a}, which look like the same. "
                    "Spell them alike, or if they differ, name all the classes with classes=[...]."
                )


def _bare(label: Any) -> str:
    return _SPACES.sub("", unicodedata.normalize("NFKC", str(label)).casefold()).rstrip(".")


def column_names(classes: Any, *tables: Any) -> Any:
    """Return the class of each column, from ``classes`` or a DataFrame's names, or None."""
    if classes is None:
        classes = next((table.columns for table in tables if has_names(table)), None)
    if classes is None:
        return None
    names = as_array(list(classes))
    if names.ndim != 1 or isinstance(classes, Set) or len(distinct(names)) != len(names):
        raise ValueError(f"classes must list each column's class once, in order, got {classes!r}.")
    return names


def has_names(table: Any) -> bool:
    """Return whether this is a DataFrame with other names than pandas and polars make up."""
    if not is_frame(table):
        return False
    names, places = list(table.columns), range(table.shape[1])
    return names not in (list(places), [f"column_{place}" for place in places])


def implied_classes(seen: Array, n_columns: int, table: str, labels: str) -> Array:
    """Return the classes of unnamed columns, if the distinct labels ``seen`` leave no doubt."""
    if len(seen) == n_columns:
        return seen
    if seen.dtype.kind in "iu" and len(seen) and seen[0] == 0 and seen[-1] < n_columns:
        return np.arange(n_columns)
    raise ValueError(
        f"{table} has {n_columns} columns and {labels} {len(seen)} distinct labels. Say which "
        "class each column is, with classes=estimator.classes_."
    )


class Encoder:
    """Finds labels among sorted classes. A CSV file's 1.0 and "1" both match the class 1."""

    def __init__(self, classes: Array, advice: str = "") -> None:
        self.classes, self.advice = classes, advice
        self.positions = {label: k for k, label in enumerate(classes.tolist())}
        self._textual = isinstance(classes.item(0), str)

    def find(self, labels: Array) -> Array:
        """Return each label's position, or -1 where it is not a class."""
        classes = self.classes
        if len(labels) <= _FEW:
            return np.array([self._position(label) for label in labels.tolist()], np.int64)
        if labels.dtype.kind in "biuf" and not self._textual:
            if labels.dtype.kind in "iu" and classes[0] == 0 and classes[-1] == len(classes) - 1:
                known = (labels >= 0) & (labels < len(classes))
                return np.where(known, labels.astype(np.int64, copy=False), -1)
            codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
            return np.where(classes[codes] == labels, codes, -1)
        values = labels.tolist()
        known_codes = {value: self._position(value) for value in set(values)}
        return np.fromiter(map(known_codes.__getitem__, values), np.int64, len(values))

    def match(self, labels: Array) -> Array:
        """Like `find`, but refuse a label that looks like a class spelt in another way."""
        codes = self.find(labels)
        check_spellings(labels[codes < 0], self.classes)
        return codes

    def encode(self, labels: Array, name: str, rows: Array | None = None) -> Array:
        """Return each label's position, and refuse any that is not a class.

        ``rows`` gives the row of each label, if there is not one label per row.
        """
        codes = self.find(labels)
        if len(codes) and codes[at := int(codes.argmin())] < 0:
            label, row = labels.item(at), at if rows is None else rows[at]
            twins = [known for known in self.positions if _bare(known) == _bare(label)]
            advice = f"If it is {twins[0]!r}, spell it so. " if twins else ""
            raise ValueError(
                f"Unknown {name} {label!r} in row {row}. The known classes are "
                f"{self._listed()}. {advice}{self.advice}".rstrip()
            )
        return codes

    def order_of(self, names: Any, what: str) -> Array:
        """Return where each class stands among ``names``, which must hold each of them once."""
        codes = self.find(np.array(list(names), dtype=object))
        if sorted(codes) != list(range(len(self.classes))):
            raise ValueError(f"{what} must be the classes {self._listed()}, got {list(names)}.")
        return np.argsort(codes)

    def _listed(self) -> str:
        known = self.classes.tolist()
        return str(known) if len(known) <= 100 else f"{str(known[:100])[:-1]}, ...]"

    def _position(self, label: Any) -> int:
        if label in self.positions:
            return self.positions[label]
        if label is None or (isinstance(label, str) and self._textual):  # "01" is not the class "1"
            return -1
        return self._by_number.get(_as_number(label), -1)

    @cached_property
    def _by_number(self) -> dict[Any, int]:
        numbers = {_as_number(label): k for label, k in self.positions.items()}
        return numbers if len(numbers) == len(self.positions) else {}


def _as_number(label: Any) -> Any:
    if isinstance(label, str):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(label)
    return label
