"""The policy under evaluation, from an estimator or from a table of its decisions."""

from typing import Any, NamedTuple

import numpy as np

from .._core.jit import Array
from .._input.feedback import check_paired
from .._input.labels import Encoder, column_names, distinct, implied_classes
from .._input.logs import Log
from .._input.rows import as_array, check_aligned, count_rows
from .._input.weights import Trials, encoder_for, predicted_classes
from .._unwrap import final_step, learner_of, transform

# Probabilities that were rounded for a file sum to 1 within this.
_ROUNDING = 0.01


class Policy(NamedTuple):
    """The arms that a policy may play in each round, and the probability of each.

    Both have one column if it is deterministic, and otherwise a column per class.
    """

    arm: Array
    proba: Array

    def at(self, trials: Trials, values: Array) -> Array:
        """Return the entry of ``values`` for the arm of each trial, or 0 if it has none."""
        if self.arm.shape[1] > 1:
            return values[trials.row, trials.arm]
        return values[trials.row, 0] * (self.arm[trials.row, 0] == trials.arm)


def read_policy(given: Any, X: Any, log: Log, classes: Any) -> tuple[Policy, Encoder]:
    """Return the policy of an estimator or a table, and the encoder of its arms and the log's."""
    if hasattr(given, "predict"):
        if classes is not None:
            raise ValueError("classes would have no effect: an estimator knows its own.")
        table, classes = np.ravel(given.predict(X)), getattr(final_step(given), "classes_", None)
        check_paired(X, len(table), log)
        check_not_learnt(given, X, log)
    else:
        table = _check_table(given, X, log)
    if table.ndim == 2:
        return _from_probabilities(table, column_names(classes, given), log)
    known = predicted_classes(table, log) if classes is None else as_array(list(classes))
    encoder = encoder_for(log, known)
    return Policy(encoder.encode(table, "arm")[:, None], np.ones((len(table), 1))), encoder


def check_not_learnt(estimator: Any, X: Any, log: Log) -> None:
    """Refuse rounds that one of skbandit's learners has learnt from."""
    transformers, learner = learner_of(estimator)
    if hasattr(learner, "_has_learnt") and learner._has_learnt(transform(transformers, X), log):
        raise ValueError(
            "The estimator has learnt from these rounds, so they would flatter it and no interval "
            "would hold. Judge it on rounds that it has not learnt from, such as the last part "
            "of the log, held out from fit."
        )


def _check_table(given: Any, X: Any, log: Log) -> Array:
    table = as_array(given)
    if table.ndim not in (1, 2):
        raise TypeError(
            "Expected a fitted estimator, the arm for each round, or the probabilities of shape "
            f"(n_rounds, n_classes), got {type(given).__name__}."
        )
    check_paired(X, len(table) if X is None else count_rows(X), log)
    if len(table) != len(log):
        raise ValueError(f"The policy has {len(table)} rows but the feedback has {len(log)}.")
    check_aligned(X=X, feedback=log, policy=given)
    table = table.ravel() if table.shape[1:] == (1,) else table
    if table.ndim == 1 and table.dtype.kind == "f" and (odd := table != np.round(table)).any():
        raise ValueError(
            f"The policy's arm in row {odd.argmax()} is {table[odd.argmax()]}, which is no class. "
            "Give an arm for each round, or probabilities with a column for every class."
        )
    return table


def _from_probabilities(table: Array, names: Array | None, log: Log) -> tuple[Policy, Encoder]:
    n, K = table.shape
    names = implied_classes(log.classes, K, "The policy", "the log") if names is None else names
    if len(names) != K:
        raise ValueError(f"The policy has {K} columns, but there are {len(names)} classes.")
    given = table.astype(float)
    good = (given >= 0).all(axis=1) & (np.abs(given.sum(axis=1) - 1) <= _ROUNDING)
    if not good.all():
        raise ValueError(
            f"A policy's probabilities must be at least 0 and sum to 1, but row {good.argmin()} "
            f"has {given[good.argmin()].tolist()}."
        )
    encoder = encoder_for(log, distinct(names))
    proba = np.zeros((n, len(encoder.classes)))
    proba[:, encoder.find(names)] = given / given.sum(axis=1, keepdims=True)
    return Policy(np.broadcast_to(np.arange(proba.shape[1]), proba.shape), proba), encoder
