"""The logs that users make: single pulls, and shortlists."""

from typing import Any

import numpy as np

from .._core.jit import Array
from .allowed import as_mask
from .labels import Encoder, column_names, distinct, has_names, union
from .logs import Log, Rounds
from .rows import as_array, check_aligned, is_gap

_SCALARS = (float, int, np.bool_, np.integer, np.floating)
_NO_PICK = 'For "none of these", pass None.'


class Feedback(Log):
    """Logged rounds, to pass wherever scikit-learn expects ``y``.

    Cross-validation and searches split it with the rows of X, and score it off-policy.
    ``a + b`` joins two logs, which may be of different kinds.

    Parameters
    ----------
    arm : array-like of shape (n_rounds,)
        The class that was pulled. Lists, arrays and pandas or polars columns all work.
    reward : array-like of shape (n_rounds,)
        1 if the pull was right and 0 if it was wrong. Some estimators also take the
        values between.
    propensity : array-like of shape (n_rounds,)
        The probability with which the logging policy pulled that arm, in (0, 1].
    label : array-like of shape (n_rounds,), optional
        The true class where it was told, as when a person corrects a wrong pull, and None or
        NaN elsewhere. Which rounds are corrected may depend on anything.
    served : array-like of str of shape (n_rounds,), optional
        The estimator's record of what it served in each round, or None where there is none.

    Attributes
    ----------
    arm, reward, propensity : ndarray of shape (n_rounds,)
        The checked columns.
    label, served : ndarray of shape (n_rounds,) or None
        The optional columns, with None in their gaps.
    classes : ndarray
        The arms and labels that occur in the log. A slice keeps those of the whole log.
    index : pandas.Index or None
        The index of pandas columns, which must match that of X.

    Examples
    --------
    >>> from skbandit import Feedback
    >>> log = Feedback(["billing", "fraud", "billing"], [1, 0, 1], [0.8, 0.1, 0.7])
    >>> log[:2]
    Feedback(2 rounds, 2 arms, mean reward 0.500)
    """

    _by_round = ("arm", "reward", "propensity", "label")
    label: Array | None = None

    def __init__(
        self, arm: Any, reward: Any, propensity: Any, label: Any = None, served: Any = None
    ) -> None:
        if reward is None:
            raise ValueError(
                "reward is missing. Feedback needs the arm, the reward and the propensity "
                "of each round. To play true labels instead, pass them alone as y."
            )
        if propensity is None:
            raise ValueError(
                "propensity is missing. Log the probability with which each arm was pulled, "
                "which pull returns beside the arm. It cannot be guessed afterwards."
            )
        if arm is None:
            raise ValueError("arm is missing: pass the class that was pulled in each round.")
        self.index = check_aligned(
            arm=arm, reward=reward, propensity=propensity, label=label, served=served
        )
        self.arm = _column(arm, "arm")
        n = len(self.arm)
        self.reward = _probabilities(_column(reward, "reward", n), "reward", zero_allowed=True)
        self.propensity = _probabilities(_column(propensity, "propensity", n), "propensity", False)
        if self.arm.dtype.kind == "f" and np.isnan(self.arm).any():
            raise ValueError(f"The arm of row {np.isnan(self.arm).argmax()} is missing (NaN).")
        self.classes = distinct(self.arm)
        self.served = _records(served, n, "arm")
        if label is not None:
            self.label = _with_gaps(_column(label, "label", n))
            self._check_labels(self.label)

    def _check_labels(self, label: Array) -> None:
        rows, told = _told(label)
        if not len(rows):
            return
        arms, self.classes = Encoder(self.classes), union(self.classes, told)
        agrees = self.reward[rows] == (arms.find(told) == arms.find(self.arm[rows]))
        if not agrees[at := agrees.argmin()]:
            raise ValueError(
                f"The label {told[at]!r} of row {rows[at]} contradicts the reward "
                f"{self.reward[rows[at]]:g} of the arm {self.arm.item(rows[at])!r}. The reward "
                "must be 1 if the arm is the label, and 0 if it is not."
            )

    def encode(self, encoder: Encoder) -> Rounds:
        """Return the rounds with positions for classes, and refuse what is not a class."""
        arms = encoder.encode(self.arm, "arm")
        labels = -1 if self.label is None else _encode_told(self.label, encoder, "label")
        table, none = _lines(arms, self.reward, self.propensity, labels), (0, len(encoder.classes))
        return Rounds(table, np.zeros(none, bool), np.zeros(none), self.served)

    def _summary(self) -> Array:
        codes = Encoder(self.classes).find(self.arm) if len(self) else self.reward
        return np.column_stack([codes, self.reward, self.propensity])

    def _joined(self, other: Log) -> Log:
        if not isinstance(other, Feedback):
            return super()._joined(other)
        whole = self._end_to_end(other)
        if self.arm.dtype.kind != other.arm.dtype.kind:  # NumPy turns numbers into text
            whole.arm = np.concatenate([self.arm, other.arm], dtype=object)
        return whole

    def __repr__(self) -> str:
        mean = self.reward.sum() / max(len(self), 1)
        return f"Feedback({len(self)} rounds, {len(self.classes)} arms, mean reward {mean:.3f})"


class ShortlistFeedback(Log):
    """Rounds in which a list of classes was shown, to pass wherever scikit-learn expects ``y``.

    Like a :class:`Feedback`, it is split with the rows of X, and ``a + b`` joins two logs.

    Parameters
    ----------
    shown : array-like of bool of shape (n_rounds, n_classes)
        The entries that were shown, as ``offer`` returned them.
    picked : array-like of shape (n_rounds,)
        The class that the person picked, or None or NaN for "none of these". It may lie
        outside ``shown``, if they searched further.
    propensity : array-like of shape (n_rounds, n_classes)
        Each entry's chance of being shown, as ``offer`` returned it.
    served : array-like of str of shape (n_rounds,), optional
        The estimator's record of what it served in each round, or None where there is none.
    classes : array-like of shape (n_classes,), optional
        The class of each column. A DataFrame's column names say the same. Without either, the
        columns are the ``classes_`` of the estimator that reads the log, so name them if it
        may have gained classes since the offer.

    Attributes
    ----------
    shown, propensity : ndarray of shape (n_rounds, n_classes)
        The checked tables.
    picked : ndarray of shape (n_rounds,)
        The picks, with None for "none of these".
    served : ndarray of shape (n_rounds,) or None
        The records, with None in their gaps.
    names : ndarray of shape (n_classes,) or None
        The class of each column, if that was given.
    classes : ndarray
        The named classes in sorted order, or else those that were picked.
    index : pandas.Index or None
        The index of pandas input, which must match that of X.

    Examples
    --------
    >>> from skbandit import ShortlistFeedback
    >>> shown = [[True, True, False], [False, True, False]]
    >>> ShortlistFeedback(shown, ["billing", None], [[1, 1, 0.1], [0.1, 1, 0.1]])
    ShortlistFeedback(2 rounds, 1.50 of 3 entries shown, 1 picked)
    """

    _by_round = ("picked", "shown", "propensity")

    def __init__(
        self, shown: Any, picked: Any, propensity: Any, served: Any = None, classes: Any = None
    ) -> None:
        if propensity is None:
            raise ValueError(
                "propensity is missing. Log each entry's chance of being shown, which offer "
                "returns beside the entries. It cannot be guessed afterwards."
            )
        self.index = check_aligned(shown=shown, picked=picked, propensity=propensity, served=served)
        self.names = column_names(classes, shown, propensity)
        self.shown = as_mask(_table(shown, "shown", self.names), "shown")
        self.propensity = _probabilities(
            _table(propensity, "propensity", self.names), "propensity", zero_allowed=True
        )
        self._check_propensities()
        self.picked = _with_gaps(_column(picked, "picked", len(self.shown), "shown"))
        self.served = _records(served, len(self.shown), "shown")
        if self.names is None:
            self.classes = distinct(_told(self.picked)[1])
        else:
            self.classes = distinct(self.names)
            _encode_told(self.picked, Encoder(self.classes), "pick", _NO_PICK)

    def _check_propensities(self) -> None:
        if self.propensity.shape != self.shown.shape:
            raise ValueError(
                f"shown has the shape {self.shown.shape} but propensity has "
                f"{self.propensity.shape}. Both need a row per round and a column per class."
            )
        impossible = self.shown & (self.propensity == 0)
        if np.count_nonzero(impossible):
            row, column = np.argwhere(impossible)[0]
            raise ValueError(
                f"Entry {column} of row {row} was shown, but its propensity is 0. Log the "
                "propensity that offer returned, or 1 for an entry that was sure to be shown."
            )

    def encode(self, encoder: Encoder) -> Rounds:
        """Return the rounds with positions for classes, and refuse what is not a class."""
        n, K = len(self), len(encoder.classes)
        shown, propensity = np.zeros((n, K), bool), np.zeros((n, K))
        if n:
            columns = self._columns(encoder)
            shown[:, columns], propensity[:, columns] = self.shown, self.propensity
            propensity[~shown & (propensity == 1)] = 0  # a fixed list, logged with ones throughout
        picks = _encode_told(self.picked, encoder, "pick", _NO_PICK)
        table = _lines(-1, (picks >= 0) & shown[np.arange(n), picks], 1, picks)
        return Rounds(table, shown, propensity, self.served)

    def _columns(self, encoder: Encoder) -> Array | slice:
        if self.names is not None:
            return encoder.encode(self.names, "column", np.zeros(len(self.names), int))
        if self.shown.shape[1] != len(encoder.classes):
            raise ValueError(
                f"shown has {self.shown.shape[1]} columns, but there are {len(encoder.classes)} "
                "classes. Say which class each column is, with ShortlistFeedback(..., "
                "classes=[...]): they are the estimator's classes_ at the time of the offer."
            )
        return slice(None)

    @property
    def _names_its_classes(self) -> bool:
        return self.names is not None

    def _with_columns(self, classes: Any) -> "ShortlistFeedback":
        if self.names is not None or classes is None or len(classes) != self.shown.shape[1]:
            return self
        named = self[:]
        named.names = column_names(classes)
        return named

    def _summary(self) -> Array:
        # The half keeps scikit-learn from taking whole numbers for labels.
        summary = np.tile([-0.5, 0.0, 1.0], (len(self), 1))
        summary[_told(self.picked)[0], 1] = 1
        return summary

    def _layout(self) -> int | list[Any]:
        return self.shown.shape[1] if self.names is None else self.names.tolist()

    def _joined(self, other: Log) -> Log:
        if not isinstance(other, ShortlistFeedback) or self._layout() != other._layout():
            return super()._joined(other)
        return self._end_to_end(other)

    def __repr__(self) -> str:
        size = self.shown.sum() / max(len(self), 1)
        return (
            f"ShortlistFeedback({len(self)} rounds, {size:.2f} of {self.shown.shape[1]} entries "
            f"shown, {len(_told(self.picked)[0])} picked)"
        )


def check_paired(X: Any, n_rows: int, feedback: Log) -> None:
    """Refuse feedback that does not belong to the rows of X."""
    if not isinstance(feedback, Log):
        raise TypeError(
            f"Expected a Feedback or a ShortlistFeedback, got {type(feedback).__name__}."
        )
    if len(feedback) != n_rows:
        raise ValueError(f"X has {n_rows} rows but the feedback has {len(feedback)}.")
    check_aligned(X=X, feedback=feedback)


def check_right_or_wrong(reward: Array, reason: str) -> None:
    graded = (reward > 0) & (reward < 1)
    if np.count_nonzero(graded):
        where = tuple(np.argwhere(graded)[0])
        raise ValueError(
            f"The reward of row {where[0]} is {reward[where]}, but {reason} right or wrong: "
            '1 or 0. KernelBanditClassifier(rewards="general") learns from any reward in [0, 1].'
        )


def _lines(arm: Any, reward: Array, propensity: Any, label: Any) -> Array:
    """Return the table of `Rounds`."""
    table = np.empty((len(reward), 4))
    table[:, 0], table[:, 1], table[:, 2], table[:, 3] = arm, reward, propensity, label
    return table


def _column(values: Any, name: str, n_rounds: int | None = None, first: str = "arm") -> Array:
    array = np.array(as_array(values), ndmin=1)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have one value per round, got the shape {array.shape}.")
    if n_rounds is not None and len(array) != n_rounds:
        unit = "values" if first == "arm" else "rows"
        raise ValueError(f"{first} has {n_rounds} {unit} but {name} has {len(array)}.")
    return array


def _table(values: Any, name: str, names: Array | None) -> Array:
    """Return a copy with a row per round, and the columns in the order of ``names``."""
    if hasattr(values, "to_list"):  # a column of lists
        values = values.to_list()
    try:
        table = as_array(values)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length: each needs every class.") from None
    if table.shape == (0,):
        return np.zeros((0, 0 if names is None else len(names)))
    table = np.array(table, ndmin=2, order="C")
    if table.ndim != 2 or (names is not None and table.shape[1] != len(names)):
        raise ValueError(
            f"{name} needs a row per round and a column per class, got the shape {table.shape}."
        )
    if names is not None and has_names(values):
        order = Encoder(distinct(names)).order_of(values.columns, f"The columns of {name}")
        return table[:, order[np.argsort(np.argsort(names))]]
    return table


def _with_gaps(column: Array) -> Array:
    """Return objects, with None in the gaps. Whole numbers that NaN made floats become ints."""
    if column.dtype.kind in "biu":
        return column.astype(object)
    return np.fromiter(map(_plain_label, column.tolist()), object, len(column))


def _plain_label(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if is_gap(value) or value == "":
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _told(labels: Array) -> tuple[Array, Array]:
    """Return the rows that have a label, and those labels."""
    rows = np.not_equal(labels, None).nonzero()[0]  # type: ignore[call-overload]
    return rows, labels[rows]


def _encode_told(labels: Array, encoder: Encoder, name: str, advice: str = "") -> Array:
    """Return each label's position, or -1 for None."""
    codes = encoder.find(labels)
    if codes.tolist().count(-1) > labels.tolist().count(None):
        rows, told = _told(labels)
        Encoder(encoder.classes, f"{encoder.advice} {advice}".strip()).encode(told, name, rows)
    return codes


def _records(served: Any, n_rounds: int, first: str) -> Array | None:
    if served is None:
        return None
    records = _with_gaps(_column(served, "served", n_rounds, first))
    for row, record in enumerate(records):
        if record is not None and not isinstance(record, str):
            raise ValueError(f"served must hold text or None, but row {row} has {record!r}.")
    return records


def _probabilities(given: Array, name: str, zero_allowed: bool) -> Array:
    if given.dtype.kind in "biuf":
        numbers = given.astype(np.float64, copy=False)
    else:
        numbers = np.array([_number(value) for value in given.ravel().tolist()], np.float64)
        numbers = numbers.reshape(given.shape)
    good = (numbers >= 0.0 if zero_allowed else numbers > 0.0) & (numbers <= 1.0)
    if np.count_nonzero(good) < good.size:
        where = tuple(np.argwhere(~good)[0])
        raise ValueError(
            f"{name} must be a number in {'[' if zero_allowed else '('}0, 1], but row {where[0]} "
            f"has {given.item(where)!r}."
        )
    return numbers


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def one_round(
    X: Any, positions: dict[Any, int], arm: Any, reward: Any, propensity: Any
) -> tuple[int, float, float] | None:
    """Return the arm's position, the reward and the propensity of a single, plainly valid round.

    A service learns one round per call, and `Feedback` would take longer than the round.
    """
    try:
        code = positions[arm.item() if type(arm) is np.ndarray else arm]
        r = reward.item() if type(reward) is np.ndarray else reward
        p = propensity.item() if type(propensity) is np.ndarray else propensity
        plain = isinstance(r, _SCALARS) and isinstance(p, _SCALARS) and X.shape[0] == 1
        return (code, r, p) if plain and r in (0, 1) and 0 < p <= 1 else None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        return None
