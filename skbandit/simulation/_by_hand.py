"""The simulator's loop for learners that are known only by their public methods."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from .._core.jit import Array
from .._core.loops import Simulation
from .._engine.buffers import feedback_of
from .._input.feedback import Feedback, ShortlistFeedback
from .._input.labels import Encoder
from .._input.rows import take_rows
from .._unwrap import classes_of
from ..exceptions import CalibrationWarning
from ._stream import Answers, encode_pulls


def play_by_hand(
    learner: Any, X: Any, answers: Answers, run: Simulation, progress: Callable[[int], Any]
) -> Simulation:
    """Call ``predict_set``, ``pull`` or ``offer``, and ``partial_fit``, and record the rounds."""
    n, heard, encoder = len(run.order), 0, Encoder(answers.classes)
    if (run.shown.size or len(run.corrected)) and not getattr(learner, "full_information", False):
        _check_takes_logs(learner)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CalibrationWarning)  # early sets are meant to be full
        for start in range(0, n, run.batch_size):
            batch = slice(start, min(start + run.batch_size, n))
            index = run.order[batch]
            contexts = take_rows(X, index)
            if len(run.sets):
                run.sets[batch] = _sets(learner, contexts)
            if len(run.thresholds):
                snapshots = slice(-(-start // run.period), -(-batch.stop // run.period))
                run.thresholds[snapshots] = getattr(learner, "thresholds_", np.nan)
                if run.expert_weights.size:
                    run.expert_weights[snapshots] = _expert_weights(learner, run)
            if run.shown.size:
                _offer(learner, contexts, run, batch)
            else:
                arm, run.propensity[batch] = learner.pull(contexts)
                run.arm[batch] = encode_pulls(encoder, arm, len(index))
                run.reward[batch] = answers.reward(index, run.arm[batch])
            if start == 0 and (len(run.sets) or run.shown.size):
                _check_sorted(classes_of(learner, 0))

            rounds = np.arange(heard, n if batch.stop == n else batch.stop - run.delay)
            heard += len(rounds)
            if len(rounds := rounds[~run.lost[rounds]] if len(run.lost) else rounds):
                _teach(learner, take_rows(X, run.order[rounds]), answers, run, rounds)
            progress(len(index))
    if not run.shown.size:
        Feedback(run.arm, run.reward, run.propensity)  # refuses impossible propensities
    if hasattr(learner, "thresholds_"):
        return run
    return run._replace(thresholds=run.thresholds[:0], expert_weights=run.expert_weights[:0])


def _check_takes_logs(learner: Any) -> None:
    try:
        inspect.signature(learner.partial_fit).bind("X", "feedback")
    except TypeError:
        raise TypeError(
            "With corrections or shortlists, the learner's partial_fit must take X and one "
            "Feedback or ShortlistFeedback."
        ) from None


def _check_sorted(classes: Array) -> None:
    if (classes[:-1] > classes[1:]).any():
        raise ValueError(
            "The columns of the learner's sets must follow its classes in sorted order, but "
            f"those are {classes.tolist()}. Sort them."
        )


def _sets(learner: Any, contexts: Any) -> Any:
    try:
        return learner.predict_set(contexts)
    except NotFittedError:
        return True


def _expert_weights(learner: Any, run: Simulation) -> Any:
    """Return a row of weights per class. They are even before the learner has started."""
    return np.transpose(getattr(learner, "expert_weights_", 1 / run.expert_weights.shape[2]))


def _offer(learner: Any, contexts: Any, run: Simulation, batch: slice) -> None:
    options = {"max_size": run.max_size} if run.max_size < run.shown.shape[1] else {}
    run.shown[batch], run.shown_propensity[batch] = learner.offer(contexts, **options)
    rounds, label = np.arange(batch.start, batch.stop), run.label[batch]
    run.reward[batch] = run.shown[rounds, label]
    run.arm[batch] = np.where(run.reward[batch], label, run.shown[batch].argmax(axis=1))
    run.propensity[batch] = run.shown_propensity[rounds, run.arm[batch]]


def _teach(learner: Any, rows: Any, answers: Answers, run: Simulation, rounds: Array) -> None:
    if getattr(learner, "full_information", False):  # the reference that bandits aim at
        learner.partial_fit(rows, answers.classes[run.label[rounds]])
        return
    pulls = answers.classes[run.arm[rounds]], run.reward[rounds], run.propensity[rounds]
    if not (run.shown.size or len(run.corrected)):
        learner.partial_fit(rows, *pulls)
        return
    told = feedback_of(run, rounds)[:, 3].astype(np.intp)
    labels = np.array([*answers.classes.tolist(), None], object)[told]
    if run.shown.size:
        shown, propensity = run.shown[rounds], run.shown_propensity[rounds]
        learner.partial_fit(rows, ShortlistFeedback(shown, labels, propensity))
    else:
        learner.partial_fit(rows, Feedback(*pulls, label=labels))
