"""Prediction sets as lists of labels."""

from typing import Any

import numpy as np

from ._core.jit import Array
from ._unwrap import call, classes_of, final_step


def as_labels(classes: Array, outputs: Array, sets: Array) -> list[list[Any]]:
    """Return the members of each set, the one with the largest output first."""
    sizes = np.count_nonzero(sets, axis=1)
    order = np.argsort(np.where(sets, -outputs, np.inf), axis=1, kind="stable")
    members = order[np.arange(sets.shape[1]) < sizes[:, None]]
    labels, ends = classes.astype(object)[members].tolist(), np.cumsum(sizes).tolist()
    return [labels[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def labels_from(estimator: Any, X: Any, classes: Any, **options: Any) -> list[list[Any]]:
    """Return the sets of any learner with ``predict_set``, in the order of its probabilities."""
    learner = final_step(estimator)
    if hasattr(learner, "predict_labels"):
        return call(estimator, "predict_labels", X, **options)
    sets = np.asarray(call(estimator, "predict_set", X, **options), bool)
    has_order = hasattr(learner, "predict_proba")
    outputs = call(estimator, "predict_proba", X) if has_order else np.zeros(sets.shape)
    classes = classes_of(estimator, sets.shape[1]) if classes is None else np.asarray(classes)
    return as_labels(classes, np.asarray(outputs), sets)


def predict_labels(estimator: Any, X: Any, **options: Any) -> list[list[Any]]:
    """Return prediction sets as lists of labels, from any learner that has ``predict_set``.

    Parameters
    ----------
    estimator : object
        The learner, or a pipeline or fitted search that ends in one. If it has no
        ``classes_`` or ``classes``, the labels are the numbers of the columns.
    X : array-like of shape (n_rows, n_features)
        The rows, as the outermost estimator takes them.
    **options
        Passed to ``predict_set``, such as ``allowed``.

    Returns
    -------
    list of lists
        One list of classes per row, the most likely first if the learner can tell.
    """
    return labels_from(estimator, X, None, **options)
