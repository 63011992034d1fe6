"""Checks of parameters and of features."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import validate_data

from .._core.jit import Array
from .._core.rows import are_within, is_canonical
from . import tables
from .cells import TEXT
from .rows import as_array, is_empty, is_frame, row_labels

LARGEST_VALUE = 1e30
_NATIVE = (np.dtype(np.float64), np.dtype(np.float32))
MAX_BYTES = 4 * 2**30


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_option(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, got {value!r}.")
    return value


def check_number(value: Any, name: str, low: float, high: float, closed: str) -> float:
    """Like `check_scalar`, but NaN, bool and text are refused with a ValueError."""
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise ValueError(f"{name} must be a number between {low} and {high}, got {value!r}.")
    check_scalar(value, name, Real, min_val=low, max_val=high, include_boundaries=closed)
    return float(value)


def check_count(value: Any, name: str, least: int = 1) -> int:
    return int(check_scalar(value, name, Integral, min_val=least))


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def make_generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_of(random_state))


def check_flag(value: Any, name: str) -> bool:
    return bool(check_scalar(value, name, (bool, np.bool_)))


def check_idle(estimator: Any, choice: str, *names: str) -> None:
    """Refuse a value for any of the parameters ``names``, which that of ``choice`` makes idle."""
    for name in names:
        if not (is_auto(value := getattr(estimator, name)) or (name == "prior" and value is None)):
            raise ValueError(
                f"{name}={value!r} would have no effect with {choice}="
                f"{getattr(estimator, choice)!r}. Leave it out, or choose another {choice}."
            )


def check_size(n_bytes: int, advice: str) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"The model would need {n_bytes / 2**30:.1f} GiB, and the limit is "
            f"{MAX_BYTES / 2**30:.0f} GiB. {advice}"
        )


def check_features(estimator: Any, X: Any, reset: bool) -> Any:
    """Return X as a numeric array or a canonical CSR matrix, copying only if it must.

    A table with text is encoded, and comes back wider. Its schema is kept in the estimator.
    Only a table may have gaps, which come back as NaN.
    """
    is_expected = not reset and _is_as_expected(estimator.__dict__, X)
    checked = X if is_expected else _read(estimator, X, reset)
    is_encoded, is_dense = "_schema" in estimator.__dict__, type(checked) is np.ndarray
    is_dense = is_dense or not sp.issparse(checked)
    if not (is_dense or is_encoded):
        checked = _canonical(checked)
    values = checked if is_dense else checked.data
    if not (values.dtype in _NATIVE and values.flags.carray and are_within(values, LARGEST_VALUE)):
        is_table = is_encoded or is_frame(X)
        _check_values(tables.without_gaps(values) if is_table else values, checked, X)
    return checked


def _canonical(checked: Any) -> Any:
    (n, d), columns, starts = checked.shape, checked.indices, checked.indptr
    fits = checked.data.shape == columns.shape and starts.shape == (n + 1,)
    if fits and columns.dtype == starts.dtype == np.int32 and is_canonical(columns, starts, d):
        return checked  # in a tenth of the time that SciPy takes for one row
    checked.check_format(full_check=False)
    if checked.nnz and not 0 <= checked.indices.min() <= checked.indices.max() < d:
        raise ValueError("X is a malformed sparse matrix: a column index is out of range.")
    if (np.diff(starts) < 0).any():
        raise ValueError("X is a malformed sparse matrix: its index pointer decreases.")
    if not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    return checked


def _read(estimator: Any, X: Any, reset: bool) -> Any:
    fitted = estimator.__dict__
    if reset:
        fitted.pop("_schema", None)
    elif is_empty(X) and not any(getattr(X, "shape", ())):  # it has no columns to check
        X = np.empty((0, fitted["n_features_in_"]))
        return tables.encode(X, fitted["_schema"]) if "_schema" in fitted else X
    if _is_text_for_prior(estimator, X, reset):
        if reset:
            fitted.pop("feature_names_in_", None)
            fitted.update(n_features_in_=1, _schema=[TEXT])
        return tables.encode(np.fromiter(X, object)[:, None], [TEXT])
    _check_not_loose(X)
    if not is_frame(X) and "_schema" in fitted:
        X = validate_data(
            estimator, np.asarray(X, object), reset=False, dtype=None, ensure_all_finite=False,
            ensure_min_samples=0,
        )  # fmt: skip
    elif not is_frame(X) or (reset and 0 in X.shape):
        return _read_matrix(estimator, as_array(X) if hasattr(X, "detach") else X, reset)
    elif reset or not _has_the_same_names(fitted, X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    if reset and (schema := tables.read_schema(X)):
        fitted["_schema"] = schema
    return tables.encode(X, fitted["_schema"]) if "_schema" in fitted else tables.as_numbers(X)


def _is_flat(X: Any) -> bool:
    return isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1


def _is_text_for_prior(estimator: Any, X: Any, reset: bool) -> bool:
    """Say whether X is a text per row, as a prior may need. It would refuse one row of a table."""
    if getattr(estimator, "prior", None) is None or not _is_flat(X):
        return False
    fitted = estimator.__dict__
    is_expected = reset or (fitted.get("_schema") == [TEXT] and "feature_names_in_" not in fitted)
    return is_expected and isinstance(next(iter(X), None), str)


def _check_not_loose(X: Any) -> None:
    """Refuse texts or records outside a table, for which reshaping would be the wrong advice."""
    if hasattr(type(X), "collect"):
        raise ValueError("X is a lazy table. Pass X.collect().")
    is_row = row_labels(X) is not None and _is_flat(X) and X.dtype == object
    if is_row or type(X) is dict or (_is_flat(X) and isinstance(next(iter(X), None), str | dict)):
        raise ValueError(
            "X must be 2D. Put texts or records in a DataFrame, as in pandas.DataFrame(records) "
            'or pandas.DataFrame({"text": texts}), and take one row of a table with X.iloc[[i]].'
        )


def _read_matrix(estimator: Any, X: Any, reset: bool) -> Any:
    checked = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        ensure_all_finite=False,
        ensure_min_samples=int(reset),
    )
    if checked.dtype.kind in "biuf":
        return checked
    return checked.astype(np.float64, casting="unsafe" if checked.dtype == object else "safe")


def _is_as_expected(fitted: dict[str, Any], X: Any) -> bool:
    """Return whether X is plainly a matrix like those seen before.

    scikit-learn's own validation takes many times as long as one round does.
    """
    if type(X) is not np.ndarray and not (sp.issparse(X) and X.format == "csr"):
        return False
    if "feature_names_in_" in fitted or "_schema" in fitted:
        return False
    return X.ndim == 2 and X.shape[1] == fitted["n_features_in_"] and X.dtype.kind in "biuf"


def _has_the_same_names(fitted: dict[str, Any], X: Any) -> bool:
    names = X.columns if isinstance(X.columns, list) else X.columns.tolist()
    if "feature_names_in_" in fitted:
        return bool(names == fitted["feature_names_in_"].tolist())
    return names == list(range(fitted["n_features_in_"]))


def _check_values(values: Array, X: Any, given: Any) -> None:
    if values.dtype.kind != "f" or values.size == 0:
        return
    if max(-float(values.min()), float(values.max())) <= LARGEST_VALUE:
        return
    at = int(np.argmin(np.abs(values) <= np.float64(LARGEST_VALUE)))
    if sp.issparse(X):
        row, column = np.searchsorted(X.indptr, at, side="right") - 1, X.indices[at]
    else:
        row, column = divmod(at, X.shape[1])
    raise ValueError(
        f"X holds {values.flat[at]} in row {row}, column {tables.name_of(given, column)!r}. NaN "
        f"and infinity cannot be learnt from, and the limit on size is {LARGEST_VALUE}."
        + " A DataFrame may have gaps."
        * bool(np.isnan(values.flat[at]))
    )
