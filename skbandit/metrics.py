"""Coverage and size of prediction sets, and scorers for model selection.

Wherever true labels are expected, a :class:`~skbandit.Feedback` or a
:class:`~skbandit.ShortlistFeedback` works too. Its right pulls and its picks among the entries
shown then stand for the labelled rows, weighted by 1 / propensity. Corrections are not used, since
people may give them selectively. Labels that the log could not have reached count as missed,
unless the set is sure to hold them. A log that seldom tries a class outside the sets gives a noisy
figure, often too high: :func:`skbandit.off_policy.coverage_report` adds an interval.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ._core.jit import Array
from ._input.allowed import could_be_mask
from ._input.feedback import check_paired, check_right_or_wrong
from ._input.labels import (
    Encoder,
    check_labels,
    check_spellings,
    column_names,
    distinct,
    has_names,
    implied_classes,
)
from ._input.logs import Log
from ._input.rows import as_array, count_rows
from ._input.validation import check_option
from ._input.weights import Trials, check_overlap_of_arms, encoder_for, unseen_labels
from ._policies import alpha_of
from ._unwrap import classes_of, final_step, learner_of, predict_set
from .simulation import BanditSimulator

__all__ = [
    "class_coverage",
    "coverage_score",
    "coverage_size_score",
    "coverage_size_scorer",
    "make_set_scorer",
    "mean_set_size",
]


def mean_set_size(sets: Any) -> float:
    """Return the mean number of classes in a set.

    Parameters
    ----------
    sets : array-like of bool of shape (n_rows, n_classes)
        The output of ``predict_set``.

    Returns
    -------
    float
        The mean size.
    """
    sets = _check_sets(sets)
    return float(np.count_nonzero(sets) / len(sets))


def coverage_score(y_true: Any, sets: Any, classes: Any = None) -> float:
    """Return the share of rows whose set holds the true class.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,), Feedback or ShortlistFeedback
        The true labels. One that has no column counts as missed.
    sets : array-like of bool of shape (n_rows, n_classes)
        The output of ``predict_set``.
    classes : array-like of shape (n_classes,), optional
        The class of each column, that is ``classes_``. It may be left out if every class
        occurs in ``y_true``, or if the labels number the columns from 0.

    Returns
    -------
    float
        The coverage. NaN for a log with no right pull.

    Examples
    --------
    >>> from skbandit.metrics import coverage_score
    >>> coverage_score(["a", "b"], [[True, False], [True, False]])
    0.5
    """
    covered, total = _tally(y_true, sets, classes)
    return float(_ratio(covered.sum(), total.sum()))


def class_coverage(y_true: Any, sets: Any, classes: Any = None) -> Array:
    """Return the coverage of each class.

    Parameters
    ----------
    y_true, sets, classes
        As in :func:`coverage_score`.

    Returns
    -------
    ndarray of shape (n_classes,)
        NaN for a class that does not occur.
    """
    return _ratio(*_tally(y_true, sets, classes))[:-1]


def coverage_size_score(
    y_true: Any,
    sets: Any,
    classes: Any = None,
    *,
    confidence_level: float = 0.95,
    coverage: str = "class",
) -> float:
    """Return minus the mean size, with a penalty for coverage below the level.

    The score is ``-(mean size + sum_k max(0, 1 - alpha - coverage_k) / alpha)``. Under
    marginal coverage the one shortfall is weighed by the number of classes. Without that
    sum or weight, empty sets would win once there are more than 1 / alpha classes.

    Parameters
    ----------
    y_true, sets, classes
        As in :func:`coverage_score`.
    confidence_level : float, default=0.95
        One minus alpha.
    coverage : {"class", "marginal"}, default="class"
        Where the level must hold. Classes that do not occur add no penalty.

    Returns
    -------
    float
        Greater is better.
    """
    alpha = alpha_of(confidence_level)
    covered, total = _tally(y_true, sets, classes)
    if check_option(coverage, "coverage", ("class", "marginal")) == "class":
        reached = _ratio(covered, total)
    else:
        reached = np.full(len(total) - 1, _ratio(covered.sum(), total.sum()))
    shortfall = np.nansum(np.maximum(confidence_level - reached, 0))
    return -float(mean_set_size(sets) + shortfall / alpha)


class _SetScorer:
    """A picklable scorer, since ``make_scorer`` cannot call ``predict_set``."""

    def __init__(self, metric: Callable[..., Any], online: bool, sign: int) -> None:
        self.metric, self.online, self.sign = metric, online, sign

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        final, learner = final_step(estimator), learner_of(estimator)[1]
        if not self.online:
            sets = predict_set(estimator, X)
            if isinstance(y, Log):
                check_paired(X, count_rows(sets), y)
        elif not isinstance(final, BanditSimulator):
            raise TypeError(f"online=True reads the history of a BanditSimulator, got {final!r}.")
        else:
            y, sets = final.history_.label, final.history_._sets()

        if self.metric is mean_set_size:
            return self.sign * mean_set_size(sets)
        offered = {
            "classes": classes_of(estimator, np.shape(sets)[1]),
            "confidence_level": getattr(learner, "confidence_level", 0.95),
            "coverage": getattr(learner, "coverage", "class"),
        }
        wanted = offered.keys() & inspect.signature(self.metric).parameters
        values = self.sign * np.asarray(self.metric(y, sets, **{k: offered[k] for k in wanted}))
        return float(np.nanmin(values) if values.ndim else values)

    def __repr__(self) -> str:
        name = getattr(self.metric, "__name__", self.metric)
        return f"make_set_scorer({name}, online={self.online})"


def make_set_scorer(
    metric: Callable[..., Any], online: bool = False, *, greater_is_better: bool | None = None
) -> Callable[..., float]:
    """Make a scorer of prediction sets, for ``GridSearchCV`` or ``cross_validate``.

    Parameters
    ----------
    metric : callable
        :func:`mean_set_size`, or any ``metric(y_true, sets)``. If it has parameters named
        ``classes``, ``confidence_level`` or ``coverage``, it gets the estimator's. If it
        returns a value per class, the worst is the score.
    online : bool, default=False
        If True, score the sets that a :class:`~skbandit.BanditSimulator` showed while it
        was fitted, instead of those for the held-out rows.
    greater_is_better : bool, optional
        If False the metric is negated. By default only :func:`mean_set_size` is.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``, which works through pipelines.

    Examples
    --------
    >>> from skbandit.metrics import coverage_size_score, make_set_scorer
    >>> make_set_scorer(coverage_size_score, online=True)
    make_set_scorer(coverage_size_score, online=True)
    """
    if not callable(metric):
        raise TypeError(f"metric must be a function, such as coverage_score, got {metric!r}.")
    if greater_is_better is None:
        greater_is_better = metric is not mean_set_size
    return _SetScorer(metric, online, 1 if greater_is_better else -1)


#: Scores held-out rows by :func:`coverage_size_score`, at the estimator's own level.
coverage_size_scorer = make_set_scorer(coverage_size_score)


def _check_sets(sets: Any) -> Array:
    array = as_array(sets)
    if array.ndim != 2 or not array.size or not could_be_mask(array):
        raise ValueError("sets must be a boolean array of shape (n_rows, n_classes).")
    return array.astype(bool, copy=False)


def _tally(y_true: Any, sets: Any, classes: Any) -> tuple[Array, Array]:
    """Return the covered and the total weight of each column, then of all other labels."""
    given, sets = sets, _check_sets(sets)
    n, K = sets.shape
    if isinstance(y_true, Log):
        check_paired(sets, n, y_true)
        seen, y_true = y_true.classes, y_true._with_columns(classes)
    else:
        labels = check_labels(y_true, None, n)
        seen = distinct(labels)
    if classes is None and has_names(given) and _name_labels(given.columns, seen):
        classes = given.columns
    if classes is None:
        check_spellings(seen)
        classes = implied_classes(seen, K, "sets", "y_true")
    classes = column_names(classes)
    if len(classes) != K:
        raise ValueError(f"sets has {K} columns, but there are {len(classes)} classes.")
    if isinstance(y_true, Log):
        return _tally_log(y_true, sets, classes)
    order = np.argsort(classes)
    columns = np.append(order, K)[Encoder(classes[order]).match(labels)]
    return _count(sets, np.arange(n), columns, np.ones(n))


def _name_labels(names: Any, seen: Array) -> bool:
    return len(seen) > 0 and Encoder(seen).find(np.array(list(names), object)).max() >= 0


def _tally_log(log: Log, sets: Array, classes: Array) -> tuple[Array, Array]:
    encoder, K = encoder_for(log, classes), len(classes)
    rounds, places = log.encode(encoder), encoder.find(classes)
    check_right_or_wrong(rounds.table[:, 1], "coverage needs")
    overlap = check_overlap_of_arms(rounds)
    trials, columns = Trials.of(rounds), np.full(len(encoder.classes), K)
    columns[places] = np.arange(K)
    covered, total = _count(sets, trials.row, columns[trials.arm], trials.reward * trials.weight)

    # An unseen label is surely covered only if the set has every class that could not be tried.
    unseen, sure = unseen_labels(rounds, trials, overlap), sets.all(axis=1)
    if len(rounds.shown):
        sure = (sets | (rounds.propensity[:, places] > 0)).all(axis=1)
    inside, outside = max(unseen[sure].sum(), 0), max(unseen[~sure].sum(), 0)
    # Its class is unknown, so it is shared out as the seen labels are.
    shares = total / total.sum() if total.any() else np.arange(K + 1) == K
    return covered + inside * shares, total + (inside + outside) * shares


def _count(sets: Array, rows: Array, columns: Array, weights: Array) -> tuple[Array, Array]:
    K = sets.shape[1]
    covered = (columns < K) & sets[rows, columns % K]
    return np.bincount(columns, weights * covered, K + 1), np.bincount(columns, weights, K + 1)


def _ratio(covered: Any, total: Any) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(covered, total))
