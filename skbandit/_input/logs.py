"""What all logs share: standing in for y, being joined, and being encoded for a learner."""

import sys
import traceback
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from sklearn.utils import column_or_1d

from .._core.jit import Array
from .labels import Encoder, union

Self = TypeVar("Self", bound="Log")


class Rounds(NamedTuple):
    """A log with its classes as positions.

    ``table`` has a line per round: the arm (-1 for a shortlist), the reward (for a shortlist, 1
    if the pick was shown), the propensity (1 for a shortlist), and the label that was told or
    picked (else -1). ``shown`` and ``propensity`` have a line per round and a column per class.
    They are blank for single pulls, and have no lines at all if there is no shortlist.
    """

    table: Array
    shown: Array
    propensity: Array
    served: Array | None


class Log(ABC):
    """Logged rounds of any kind, which scikit-learn can split as it does ``y``."""

    _by_round: ClassVar[tuple[str, ...]]  # the attributes that have an entry per round
    __array_ufunc__ = None  # so that NumPy leaves + to this class

    classes: Array
    index: Any
    served: Array | None = None

    @abstractmethod
    def encode(self, encoder: Encoder) -> Rounds:
        """Return the rounds with positions for classes, and refuse what is not a class."""

    @abstractmethod
    def _summary(self) -> Array:
        """Return the arm, the reward and the propensity of each round as three floats."""

    def _joined(self, other: "Log") -> "Log":
        return MixedLog(self, other)

    @property
    def _names_its_classes(self) -> bool:
        """False if the log has columns that stand for the classes of some estimator."""
        return True

    def _with_columns(self: Self, classes: Any) -> Self:
        """Return the log with any such columns named after ``classes``, in their order."""
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """``(n_rounds, 3)``."""
        return len(self), 3

    def __len__(self) -> int:
        return len(getattr(self, self._by_round[0]))

    def __getitem__(self: Self, rows: Any) -> Self:
        if isinstance(rows, tuple):  # scikit-learn asks for [rows, ...]
            rows = rows[0]
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows) if np.size(rows) else slice(0)
        part = object.__new__(type(self))
        part.__dict__.update(self.__dict__)
        for name in (*self._by_round, "index", "served"):
            column = getattr(self, name)
            setattr(part, name, None if column is None else column[rows])
        return part

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        # Three columns of floats: splitters then do not stratify, and metrics that need
        # true labels fail instead of scoring against the logged arms.
        # Where that is about to happen, scikit-learn's own error would not say why.
        callers = traceback.walk_stack(sys._getframe())
        if any(frame.f_code is column_or_1d.__code__ for frame, _ in callers):
            raise ValueError(
                "scikit-learn asked for a column of true labels, and a Feedback has none. A "
                "halving search wants them only to size its first round: give it a number, as in "
                "min_resources=500. Estimators and scorers that need labels cannot use a log."
            )
        return self._summary().astype(dtype or float)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.unique and len(args) == 1 and not options:
            return self.classes  # learning_curve finds the classes for partial_fit so
        return np.asarray(self).__array_function__(function, (np.ndarray,), args, options)

    def __add__(self, other: Any) -> "Log":
        return self._joined(other) if isinstance(other, Log) else NotImplemented

    def __radd__(self, other: Any) -> "Log":
        return self if isinstance(other, int) and other == 0 else NotImplemented  # for sum(logs)

    def _end_to_end(self: Self, other: Self) -> Self:
        """Return two logs of one kind as one."""
        whole = self[:0]
        whole._take_over(self, other)
        for name in self._by_round:
            setattr(whole, name, _concatenate(self, other, name))
        return whole

    def _take_over(self, first: "Log", other: "Log") -> None:
        """Take the classes, the index and the served column of two logs, end to end."""
        self.classes = union(first.classes, other.classes)
        self.served = _concatenate(first, other, "served")
        indexed = first.index is not None and other.index is not None
        self.index = first.index.append(other.index) if indexed else None


class MixedLog(Log):
    """Logs of different kinds, end to end. Round t is row ``row[t]`` of ``logs[source[t]]``."""

    _by_round = ("source", "row")

    def __init__(self, first: Log, second: Log) -> None:
        (logs, source, row), (more, their_source, their_row) = _parts(first), _parts(second)
        self.logs = [*logs, *more]
        self.source = np.concatenate([source, their_source + len(logs)])
        self.row = np.concatenate([row, their_row])
        self._take_over(first, second)

    def encode(self, encoder: Encoder) -> Rounds:
        """Return the rounds with positions for classes, and refuse what is not a class."""
        parts = []
        for at, log in self._pieces():
            try:
                parts.append((at, log.encode(encoder)))
            except ValueError as error:
                raise ValueError(f"In the log that was joined at row {at[0]}: {error}") from None
        shape = len(self) * any(len(part.shown) for _, part in parts), len(encoder.classes)
        whole = Rounds(
            np.empty((len(self), 4)), np.zeros(shape, bool), np.zeros(shape), self.served
        )
        for at, part in parts:
            whole.table[at] = part.table
            if len(part.shown):
                whole.shown[at], whole.propensity[at] = part.shown, part.propensity
        return whole

    @property
    def _names_its_classes(self) -> bool:
        return all(log._names_its_classes for log in self.logs)

    def _summary(self) -> Array:
        summary = np.empty(self.shape)
        for at, log in self._pieces():
            summary[at] = log._summary()
        return summary

    def _pieces(self) -> list[tuple[Array, Log]]:
        """Return the rounds that come from each log, with that part of the log."""
        order = np.argsort(self.source, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(self.source[order])) + 1)
        return [(at, self.logs[self.source[at[0]]][self.row[at]]) for at in groups if len(at)]

    def __repr__(self) -> str:
        return f"MixedLog({len(self)} rounds from {len(self.logs)} logs)"


def _parts(log: Log) -> tuple[list[Log], Array, Array]:
    if isinstance(log, MixedLog):
        return log.logs, log.source, log.row
    return [log], np.zeros(len(log), np.intp), np.arange(len(log))


def _concatenate(first: Log, second: Log, name: str) -> Array | None:
    """Return a column of two logs end to end, with None where one lacks it."""
    columns = [(getattr(log, name), len(log)) for log in (first, second)]
    if all(column is None for column, _ in columns):
        return None
    return np.concatenate([np.full(n, None) if column is None else column for column, n in columns])
