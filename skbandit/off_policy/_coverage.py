"""The coverage of a model's sets, from a log."""

from typing import Any

import numpy as np

from .._core.statistics import CoverageStatistics
from .._input.feedback import check_paired, check_right_or_wrong
from .._input.labels import Encoder
from .._input.logs import Log
from .._input.validation import check_number
from .._input.weights import check_overlap_of_arms
from .._report import CoverageReport, make_report
from .._unwrap import classes_of, learner_of, predict_set
from ._policy import check_not_learnt


def coverage_report(
    estimator: Any, X: Any, feedback: Log, *, interval_level: float = 0.95
) -> CoverageReport:
    """Estimate how well the estimator's present sets cover each class, without labels.

    Parameters
    ----------
    estimator : estimator
        Anything that :func:`skbandit.predict_set` takes.
    X : array-like of shape (n_rounds, n_features)
        The logged contexts.
    feedback : Feedback or ShortlistFeedback
        The logged rounds, with rewards of 0 or 1, which the estimator has not learnt from.
    interval_level : float, default=0.95
        The confidence of each interval.

    Returns
    -------
    CoverageReport
        Here ``always_included`` marks the classes that were in the set of every row.
    """
    level = check_number(interval_level, "interval_level", 0, 1, "neither")
    sets = np.asarray(predict_set(estimator, X), bool)
    check_paired(X, len(sets), feedback)
    check_not_learnt(estimator, X, feedback)
    classes = classes_of(estimator, sets.shape[1])
    feedback, order = feedback._with_columns(classes), np.argsort(classes)
    classes, sets = classes[order], sets.take(order, axis=1)
    rounds = feedback.encode(Encoder(classes))
    check_right_or_wrong(rounds.table[:, 1], "coverage needs")
    check_overlap_of_arms(rounds)
    statistics = CoverageStatistics.of_log(sets, rounds.table, rounds.shown, rounds.propensity)
    aim = getattr(learner_of(estimator)[1], "confidence_level", np.nan)
    return make_report(statistics, classes, np.asarray(sets.all(axis=0)), aim, level)
