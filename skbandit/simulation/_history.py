"""The record of a simulated run."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .._core.jit import Array
from .._input.feedback import Feedback, ShortlistFeedback
from .._input.labels import Encoder, has_names
from .._input.logs import Log
from .._table import format_table

_PER_ROUND = (
    *("index", "label_code", "arm_code", "reward", "propensity", "prediction_set"),
    *("shown", "shown_propensity", "corrected", "lost"),
)


@dataclass(frozen=True, repr=False, eq=False)
class History:
    """One entry per round, in the order played, and the curves over them.

    The curves are cumulative: entry t describes rounds 0 to t, each with the set that it
    was shown. Slicing gives the history of part of a run, so
    ``history[len(history) // 2:]`` is the second half.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The arms.
    index : ndarray of shape (n_rounds,)
        The row of X that each round played.
    reward, propensity : ndarray of shape (n_rounds,)
        What each pull earned, and its probability.
    prediction_set : ndarray of bool of shape (n_rounds, n_classes), or None
        Each round's set, made before its feedback. None if the learner makes no sets.
    confidence_level : float or None
        The coverage that the learner aimed at.
    snapshot_rounds : ndarray of shape (n_snapshots,)
        Up to 512 evenly spaced rounds at which the next two were recorded.
    thresholds : ndarray of shape (n_snapshots, n_classes)
        The thresholds in force at those rounds. Empty if the learner has none.
    expert_weights : ndarray of shape (n_snapshots, n_classes, n_experts)
        Algorithm 2's weights at those rounds. Other calibrators have no experts.
    expert_rates : ndarray of shape (n_experts,)
        The rate of each expert.
    reward_table : ndarray of shape (n_rows, n_classes), or None
        The table that was played, if it was not labels.
    label_code, arm_code : ndarray of shape (n_rounds,)
        `label` and `arm` as positions in ``classes``.
    n_rows : int
        The number of rows of X.
    shown, shown_propensity : ndarray of shape (n_rounds, n_classes), or None
        The shortlists that were offered, and each entry's chance of being shown. A shortlist
        earns 1 if it holds the true class. Its ``arm`` is that class, or else its best entry.
    corrected : ndarray of bool of shape (n_rounds,), or None
        The wrong rounds whose true class was told.
    lost : ndarray of bool of shape (n_rounds,), or None
        The rounds whose feedback never came.
    """

    classes: Array
    index: Array
    label_code: Array
    arm_code: Array
    reward: Array
    propensity: Array
    prediction_set: Array | None
    confidence_level: float | None
    snapshot_rounds: Array
    thresholds: Array
    expert_weights: Array
    expert_rates: Array
    reward_table: Array | None
    n_rows: int
    shown: Array | None = None
    shown_propensity: Array | None = None
    corrected: Array | None = None
    lost: Array | None = None

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rounds: slice) -> "History":
        if not isinstance(rounds, slice) or rounds.step not in (None, 1):
            raise TypeError("A history takes a slice of rounds. Its columns are attributes.")
        start, stop, _ = rounds.indices(len(self))
        kept = (start <= self.snapshot_rounds) & (self.snapshot_rounds < stop)
        columns = {name: getattr(self, name) for name in _PER_ROUND}
        parts = {name: column[rounds] for name, column in columns.items() if column is not None}
        return replace(
            self,
            **parts,
            snapshot_rounds=self.snapshot_rounds[kept] - start,
            thresholds=self.thresholds[kept],
            expert_weights=self.expert_weights[kept],
        )

    @property
    def label(self) -> Array:
        """Each round's true class. For a table of rewards, its best arm."""
        return self.classes[self.label_code]

    @property
    def arm(self) -> Array:
        """The class pulled in each round."""
        return self.classes[self.arm_code]

    @property
    def feedback(self) -> Log:
        """The log that the learner saw. Its rows are ``X[history.index]``, less any ``lost``."""
        label: Any = self.label.astype(object)
        log: Log
        told = np.zeros(len(self), bool) if self.corrected is None else self.corrected
        if self.shown is None:
            labels = np.where(told, label, None) if told.any() else None
            log = Feedback(self.arm, self.reward, self.propensity, labels)
        else:
            picked = np.where(told | (self.reward == 1), label, None)
            log = ShortlistFeedback(self.shown, picked, self.shown_propensity, classes=self.classes)
        return log if self.lost is None else log[np.flatnonzero(~self.lost)]

    @property
    def covered(self) -> Array:
        """Whether each round's set held its true class."""
        return self._sets()[np.arange(len(self)), self.label_code]

    @property
    def mistakes(self) -> Array:
        """The number of wrong pulls so far, or the summed cost ``1 - reward``."""
        return np.cumsum(1 - self.reward)

    @property
    def mistake_rate(self) -> Array:
        """`mistakes` per round."""
        return _running_mean(1 - self.reward)

    @property
    def coverage(self) -> Array:
        """The share of rounds so far whose set held the true class."""
        return _running_mean(self.covered)

    @property
    def class_coverage(self) -> Array:
        """`coverage` for each class, of shape (n_rounds, n_classes). NaN until it occurs."""
        return np.array([self._coverage_of(k) for k in range(len(self.classes))]).T

    @property
    def min_class_coverage(self) -> Array:
        """The least coverage among the classes that have occurred."""
        return reduce(np.fmin, map(self._coverage_of, range(len(self.classes))))

    @property
    def max_class_coverage(self) -> Array:
        """The greatest coverage among the classes that have occurred."""
        return reduce(np.fmax, map(self._coverage_of, range(len(self.classes))))

    @property
    def mean_set_size(self) -> Array:
        """The mean number of classes in the sets so far."""
        return _running_mean(np.count_nonzero(self._sets(), axis=1))

    @property
    def mean_shown(self) -> Array:
        """The mean number of entries in the shortlists so far. A single pull shows one."""
        if self.shown is None:
            return np.ones(len(self))
        return _running_mean(np.count_nonzero(self.shown, axis=1))

    def regret(self, reference: Any = None) -> Array:
        """Return the reward lost so far against a reference policy.

        Parameters
        ----------
        reference : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            For each row of X in its original order, the reference's arm, or its
            probability of each arm. By default, the best arm of each row.

        Returns
        -------
        ndarray of shape (n_rounds,)
            The reference's summed reward minus the learner's.
        """
        if reference is None:
            return np.cumsum(self._reward_of(self.label_code) - self.reward)
        if has_names(reference):
            order = Encoder(self.classes).order_of(reference.columns, "The reference's columns")
            reference = np.asarray(reference)[:, order]
        reference = np.asarray(reference)
        if reference.shape not in ((self.n_rows,), (self.n_rows, len(self.classes))):
            raise ValueError(
                f"reference needs an arm or {len(self.classes)} probabilities for each of the "
                f"{self.n_rows} rows of X, got the shape {reference.shape}."
            )
        if reference.ndim == 1:
            earned = self._reward_of(Encoder(self.classes).encode(reference, "arm")[self.index])
        elif self.reward_table is None:
            earned = reference[self.index, self.label_code]
        else:
            earned = (reference * self.reward_table).sum(axis=1)[self.index]
        return np.cumsum(earned - self.reward)

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row per round."""
        import pandas as pd

        names = ("index", "label", "arm", "reward", "propensity")
        frame = pd.DataFrame({name: getattr(self, name) for name in names})
        if self.prediction_set is not None:
            frame["covered"], frame["set_size"] = self.covered, self.prediction_set.sum(axis=1)
        if self.shown is not None:
            frame["n_shown"] = self.shown.sum(axis=1)
        for name in ("corrected", "lost"):
            if getattr(self, name) is not None:
                frame[name] = getattr(self, name)
        return frame.rename_axis("round")

    def __repr__(self) -> str:
        title = f"History of {len(self)} rounds over {len(self.classes)} classes"
        if len(self) < 2:
            return title
        parts = {"all rounds": self._summary(), "second half": self[len(self) // 2 :]._summary()}
        columns = {name: list(summary.values()) for name, summary in parts.items()}
        return f"{title}\n{format_table({'': list(parts['all rounds']), **columns})}"

    def _summary(self) -> dict[str, float]:
        summary = {"mistake rate": 1 - self.reward.mean()}
        if self.prediction_set is not None:
            covered, counts = self.covered, np.bincount(self.label_code)
            by_class = np.bincount(self.label_code, covered)[counts > 0] / counts[counts > 0]
            summary["coverage"] = covered.mean()
            summary["least class coverage"] = by_class.min()
            summary["mean set size"] = np.count_nonzero(self.prediction_set) / len(self)
        if self.shown is not None:
            summary["mean entries shown"] = np.count_nonzero(self.shown) / len(self)
        return summary

    def _sets(self) -> Array:
        if self.prediction_set is None:
            raise ValueError(
                "This run has no prediction sets: its learner makes none, or its rewards "
                "were not right or wrong."
            )
        return self.prediction_set

    def _coverage_of(self, k: int) -> Array:
        rounds = np.flatnonzero(self.label_code == k)
        steps = np.concatenate([[np.nan], _running_mean(self._sets()[rounds, k])])
        return np.repeat(steps, np.diff(rounds, prepend=0, append=len(self)))

    def _reward_of(self, arms: Array) -> Array:
        if self.reward_table is None:
            return (arms == self.label_code).astype(float)
        return self.reward_table[self.index, arms]


def _running_mean(values: Array) -> Array:
    return np.cumsum(values) / np.arange(1, len(values) + 1)
