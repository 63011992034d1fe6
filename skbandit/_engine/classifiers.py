"""Calling a user's classifier: any object with the right methods, on X as the user holds it."""

import inspect
import sys
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn import config_context
from sklearn.frozen import FrozenEstimator

from .._core.jit import Array
from .._input.keys import row_keys
from .._input.labels import Encoder
from .._input.rows import as_array, count_rows, is_frame, take_rows
from .blocks import blocks
from .readers import numeric_keys

_OUTPUTS = ("predict_proba", "decision_function", "predict")
_LEAST_PROBABILITY = 1e-30  # keeps logarithms finite in single precision


def check_methods(classifier: Any, name: str, learns: bool) -> None:
    """Refuse an object that cannot serve as the parameter ``name``, and say what it lacks."""
    if isinstance(classifier, type):
        raise ValueError(f"{name} must be an instance: write {classifier.__name__}().")
    if hasattr(classifier, "__sklearn_tags__"):
        kind = classifier.__sklearn_tags__().estimator_type
        if kind not in ("classifier", None):
            raise ValueError(f"{name} must be a classifier, got the {kind} {classifier!r}.")
    for methods in (_OUTPUTS, ("partial_fit", "fit"))[: 1 + learns]:
        if not any(hasattr(classifier, method) for method in methods):
            raise ValueError(
                f"{name} must be a classifier, but {classifier!r} has no method "
                f"{' or '.join(methods)}."
            )


def classes_of(classifier: Any) -> Array | None:
    """Return the classes of a fitted classifier, else None."""
    classes = getattr(classifier, "classes_", None)
    return None if classes is None else as_array(classes)


def is_frozen(classifier: Any) -> bool:
    return isinstance(classifier, FrozenEstimator)


def join_rows(parts: list[Any]) -> Any:
    """Return the rows of all the parts, in their own kind of container if they share one."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sp.issparse, parts)):
        return sp.vstack(list(map(sp.csr_matrix, parts)), "csr")
    kinds = {type(part).__module__.partition(".")[0] for part in parts}
    if kinds == {"builtins"}:
        return [row for part in parts for row in part]
    if kinds == {"polars"}:  # the dtype of a column depends on the rows that came together
        polars = sys.modules["polars"]
        table = polars.concat(map(polars.DataFrame, parts), how="vertical_relaxed")
        return table if is_frame(parts[0]) else table.to_series()
    if len(kinds) == 1 and kinds <= {"pandas", "torch"}:
        return sys.modules[kinds.pop()].concat(parts)
    return np.concatenate(parts)


def keys_of(X: Any) -> Array:
    """Return a fingerprint of each row of any X."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return numeric_keys(X.reshape(len(X), -1))
    return numeric_keys(X) if sp.issparse(X) else (row_keys(X) >> np.uint64(2)).astype(np.int64)


def probabilities(classifier: Any, X: Any, encoder: Encoder, unknown: float = 0.0) -> Array:
    """Return the classifier's probabilities, with a column for each class of ``encoder``.

    Classes that it does not know get ``unknown``. One with no ``classes_`` knows them all.
    """
    model = classifier.estimator if is_frozen(classifier) else classifier  # spares its lookups
    known = classes_of(model)
    known = encoder.classes if known is None else known
    with np.errstate(all="ignore"):
        if method := getattr(model, "predict_proba", None):
            beliefs = as_array(method(X))
        elif method := getattr(model, "decision_function", None):
            outputs = as_array(method(X))
            beliefs = softmax(outputs if outputs.ndim == 2 else np.outer(outputs, [0, 1]), axis=1)
        else:
            beliefs = as_array(model.predict(X))[:, None] == known
    if beliefs.shape != (count_rows(X), len(known)):
        raise ValueError(
            f"{classifier!r} gave outputs of the shape {beliefs.shape}, for {count_rows(X)} rows "
            f"and {len(known)} classes."
        )
    if np.count_nonzero(beliefs < 0):
        raise ValueError(f"{classifier!r} gave negative probabilities. Are they logits?")
    if known.tolist() == list(encoder.positions):
        return beliefs.astype(float, order="C")
    proba = np.full((len(beliefs), len(encoder.classes)), unknown)
    proba[:, encoder.encode(known, "class of the model")] = beliefs
    return proba


def check_finite(proba: Array, classifier: Any) -> Array:
    if np.count_nonzero(np.isfinite(proba)) < proba.size:
        raise ValueError(f"The model {classifier!r} gave NaN probabilities.")
    return proba


def log_prior(prior: Any, X: Any, encoder: Encoder) -> Array:
    """Return the prior's log probabilities. A class that it never saw gets those of a guess."""
    n, K = count_rows(X), len(encoder.classes)
    logs = np.empty((n, K), np.float32)
    for part in blocks(X, 0, n):
        proba = check_finite(probabilities(prior, take_rows(X, part), encoder, 1 / K), prior)
        logs[part] = np.log(np.maximum(proba, _LEAST_PROBABILITY))
    return logs


def train(classifier: Any, method: str, X: Any, y: Array, weights: Array, classes: Array) -> None:
    """Call ``fit`` or ``partial_fit``, with the weights and the classes if it takes them."""
    prefix, final = "", classifier
    while hasattr(final, "named_steps"):
        name, final = final.steps[-1]
        prefix += f"{name}__" if method == "fit" else ""
    taken = inspect.signature(getattr(final, method)).parameters
    offered = {"sample_weight": weights, "classes": classes}
    options = {prefix + name: value for name, value in offered.items() if name in taken}
    with config_context(enable_metadata_routing=False):
        getattr(classifier, method)(X, y, **options)
