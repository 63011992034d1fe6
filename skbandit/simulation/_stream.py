"""What answers the pulls, and the rounds of a loop written by hand."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._core.jit import Array
from .._input.labels import Encoder, check_classes, check_labels, has_names
from .._input.logs import Log
from .._input.rows import as_array, check_aligned, count_rows, take_rows


class Answers(NamedTuple):
    """The truth about each row: its class as a position, or its reward for every arm."""

    classes: Array
    values: Array

    @classmethod
    def read(cls, X: Any, y: Any, classes: Any = None) -> "Answers":
        if isinstance(y, Log):
            raise ValueError(
                "A simulator needs true labels or a table of rewards. To learn from a "
                "Feedback, pass it to the estimator's own fit."
            )
        given = y if y is None or hasattr(y, "ndim") else as_array(y)
        if given is None or given.ndim != 2 or given.shape[1] == 1:
            labels = check_labels(given, X, count_rows(X))
            found = check_classes(labels if classes is None else classes, named=classes is not None)
            return cls(found, Encoder(found).encode(labels, "label"))

        check_aligned(X=X, y=y)
        table = np.array(given, dtype=float, order="C")
        found = check_classes(np.arange(table.shape[1]) if classes is None else classes, True)
        if table.shape != (count_rows(X), len(found)):
            raise ValueError(
                f"A table of rewards needs a row for each of the {count_rows(X)} rows of X and "
                f"a column for each of the {len(found)} arms, got the shape {table.shape}."
            )
        valid = ((table >= 0) & (table <= 1)).all(axis=1)
        if not valid.all():
            raise ValueError(
                f"Rewards must lie in [0, 1], and those of row {valid.argmin()} do not."
            )
        # The columns stand for the arms that they are named after, else for `classes`.
        encoder, names = Encoder(found), found if classes is None else classes
        columns = np.array(list(getattr(y, "columns", ())), object)
        is_class = encoder.find(columns) >= 0
        if is_class.any() and (has_names(y) or is_class.all()):
            names = columns
        order = encoder.order_of(names, "The columns of the table of rewards")
        return cls(found, np.ascontiguousarray(table[:, order]))

    @property
    def are_labels(self) -> bool:
        """Whether exactly one arm is right in each row, so that sets mean something."""
        table = self.values
        return table.ndim == 1 or bool(((table.sum(axis=1) == 1) & (table.max(axis=1) == 1)).all())

    def among(self, classes: Array) -> "Answers":
        """Return the answers for a learner that may know more classes than they hold."""
        if len(classes) == len(self.classes):
            return self
        if self.values.ndim == 2:
            raise ValueError(f"The table of rewards needs a column for each of {classes}.")
        return Answers(classes, Encoder(classes).encode(self.classes, "label")[self.values])

    def reward(self, index: Array, arms: Array) -> Array:
        if self.values.ndim == 2:
            return self.values[index, arms]
        return (self.values[index] == arms).astype(float)


class Round:
    """One batch of a stream: it shows its contexts and answers pulled arms.

    Attributes
    ----------
    X : array-like of shape (batch_size, n_features)
        The contexts.
    index : ndarray of shape (batch_size,)
        Their rows in the data.
    classes : ndarray of shape (n_classes,)
        The arms to choose from.
    """

    def __init__(self, X: Any, index: Array, answers: Answers, encoder: Encoder) -> None:
        self.X, self.index, self.classes = take_rows(X, index), index, answers.classes
        self._answers, self._encoder = answers, encoder
        self._pulled: Array | None = None

    def reward(self, arm: Any) -> Array:
        """Return the reward of each pulled arm. A round can be asked about one pull only.

        Parameters
        ----------
        arm : array-like of shape (batch_size,)
            The class pulled for each context.

        Returns
        -------
        ndarray of shape (batch_size,)
            1 where the arm was right and 0 where it was wrong, or the table's entries.
        """
        arms = encode_pulls(self._encoder, arm, len(self.index))
        if self._pulled is not None and not np.array_equal(arms, self._pulled):
            raise ValueError("This round has been answered. Bandit feedback allows one pull.")
        self._pulled = arms
        return self._answers.reward(self.index, arms)


def encode_pulls(encoder: Encoder, arm: Any, n_rows: int) -> Array:
    arms = np.atleast_1d(arm)
    if arms.shape != (n_rows,):
        raise ValueError(f"Expected one arm for each of {n_rows} rows, got the shape {arms.shape}.")
    return encoder.encode(arms, "arm")


def indexable(X: Any) -> Any:
    """Return X in a form whose rows can be picked. Lists of numbers become arrays."""
    if sp.issparse(X):
        return X.tocsr()
    if hasattr(X, "shape") or (isinstance(X, list | tuple) and X and isinstance(X[0], str | dict)):
        return X
    with suppress(ValueError):  # rows of several lengths, such as lists of words, stay as they are
        if (array := np.asarray(X)).dtype.kind != "U" and array.ndim:
            return array
    return X
