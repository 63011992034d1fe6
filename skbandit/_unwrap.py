"""Reaching the learner inside pipelines, searches and frozen estimators."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

from ._core.jit import Array
from ._input.allowed import check_allowed_rows
from ._input.labels import check_label_order
from ._input.logs import Log
from ._input.rows import check_aligned, count_rows, is_empty

_FEW_ROWS = 100
_WANTS_LABELS = re.compile("requires y to be passed|argument: 'y'|Expected array-like.*got None")


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers that X passes through, and the estimator at the end."""
    transformers = []
    while True:
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif hasattr(estimator, "steps") and hasattr(estimator, "named_steps"):
            *steps, estimator = (step for _, step in estimator.steps)
            transformers += [step for step in steps if step not in (None, "passthrough")]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return transformers, estimator


def final_step(estimator: Any) -> Any:
    return unwrap(estimator)[1]


def learner_of(estimator: Any) -> tuple[list[Any], Any]:
    """Like `unwrap`, but go on through a fitted simulator to the learner that it played."""
    transformers, final = unwrap(estimator)
    if not (hasattr(final, "history_") and hasattr(final, "estimator_")):
        return transformers, final
    inner, learner = learner_of(final.estimator_)
    return transformers + inner, learner


def classes_of(estimator: Any, n_columns: int) -> Array:
    """Return the class of each column of a learner's sets, which need not have ``classes_``."""
    final = final_step(estimator)
    for name in ("classes_", "classes"):
        if getattr(final, name, None) is not None:
            return np.asarray(getattr(final, name))
    return np.arange(n_columns)


def check_not_frozen(estimator: Any) -> None:
    """Refuse to train a learner that was frozen, alone or with the pipeline around it."""
    if isinstance(estimator, FrozenEstimator):
        raise ValueError("The learner is frozen, so it cannot learn. Pass it unwrapped.")
    if hasattr(estimator, "named_steps"):
        check_not_frozen(estimator.steps[-1][1])


def check_rows(X: Any, y: Any = None, allowed: Any = None, **options: Any) -> None:
    """Compare pandas indexes as the learner would, before the transformers drop that of X."""
    rounds = {name: options.get(name) for name in ("arm", "reward", "propensity")}
    if isinstance(y, Log) or rounds["reward"] is not None:
        check_aligned(X=X, y=y, **rounds)
    else:
        check_label_order(X, y)
    check_allowed_rows(X, allowed)


def transform(transformers: list[Any], X: Any) -> Any:
    if transformers and is_empty(X):  # most transformers refuse an empty batch
        return []
    for transformer in transformers:
        X = transformer.transform(X)
    return X


def fit_transformers(transformers: list[Any], X: Any) -> Any:
    """Fit the transformers on X alone, and return what the final step would receive."""
    with without_labels():
        for transformer in transformers:
            both = getattr(transformer, "fit_transform", None)
            X = both(X) if both else transformer.fit(X).transform(X)
    return X


def transform_or_fit(transformers: list[Any], X: Any) -> Any:
    """Like `transform`, but first fit those that are not fitted yet."""
    for transformer in transformers:
        try:
            X = transformer.transform(X)
        except NotFittedError:
            message = (
                f"{type(transformer).__name__} is not fitted, and would be fitted for good on only "
                f"{count_rows(X)} row(s). Call fit_transformers on a fair sample of rows first."
            )
            if count_rows(X) == 1:
                raise ValueError(message) from None
            if count_rows(X) < _FEW_ROWS:
                warnings.warn(message, stacklevel=4)
            X = fit_transformers([transformer], X)
    return X


@contextmanager
def without_labels() -> Iterator[None]:
    """Explain the error of a transformer that wanted the labels."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if not _WANTS_LABELS.search(str(error)):
            raise
        raise ValueError(
            "A step of the pipeline needs true labels, which a bandit learner never has. Fit it "
            f"on other labelled rows, and wrap it in FrozenEstimator. It said: {error}"
        ) from error


def call(estimator: Any, method: str, X: Any, *args: Any, **options: Any) -> Any:
    """Transform X, and pass it to a method of the final step."""
    transformers, final = unwrap(estimator)
    if not hasattr(final, method):
        is_search = hasattr(final, "refit")
        advice = " A search must be fitted, with refit=True." if is_search else ""
        raise TypeError(f"{type(final).__name__} has no {method} method.{advice}")
    if options:
        check_rows(X, **options)
    return getattr(final, method)(transform(transformers, X), *args, **options)


def predict_set(estimator: Any, X: Any, **options: Any) -> Array:
    """Return prediction sets through pipelines, fitted searches and frozen estimators.

    Parameters
    ----------
    estimator : estimator
        Anything that ends in an estimator with ``predict_set``, nested to any depth.
    X : array-like of shape (n_rows, n_features)
        The rows, as the outermost estimator takes them.
    **options
        Passed to ``predict_set``, such as ``allowed``.

    Returns
    -------
    ndarray of bool of shape (n_rows, n_classes)
        Columns are in the order of ``estimator.classes_``.

    Examples
    --------
    >>> import skbandit
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> X, y = skbandit.datasets.load_pendigits(return_X_y=True)
    >>> pipe = make_pipeline(StandardScaler(), skbandit.KernelBanditClassifier()).fit(X, y)
    >>> skbandit.predict_set(pipe, X[:5]).shape
    (5, 10)
    """
    return call(estimator, "predict_set", X, **options)
