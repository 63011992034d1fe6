"""The doubly robust estimate's guess of each reward."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from .._core.jit import Array
from .._engine.recipes import MAX_NARROW_WIDTH
from .._input.feedback import Feedback
from .._input.rows import is_frame
from .._input.tables import without_gaps
from .._input.validation import check_features
from .._input.weights import self_normalised
from .._kernel import KernelBanditClassifier

# A line is fitted from the reward model's outputs to the rewards once this many match.
_ENOUGH_MATCHES = 30


def read_features(X: Any) -> Any:
    """Return X as a matrix for the reward model."""
    try:
        rows = without_gaps(check_features(BaseEstimator(), X, reset=True))
    except (TypeError, ValueError) as error:
        raise ValueError(
            'method="dr" needs numeric features or a DataFrame for its reward model. Put the '
            f'transformers in a Pipeline before the estimator, or use method="snips". {error}'
        ) from error
    if not (is_frame(X) and sp.issparse(rows) and rows.nnz):
        return rows
    rows = rows[:, np.unique(rows.indices)]  # a table uses few of the places for its hashes
    return rows.toarray() if rows.shape[1] <= MAX_NARROW_WIDTH else rows


def cross_fit(
    X: Any, arms: Array, table: Array, n_arms: int, regressor: Any, cv: int, random_state: Any
) -> Array:
    """Return the expected reward of each of ``arms``, from models that did not see its row.

    ``table`` is that of `Rounds`, and ``arms`` that of `Policy`. Only pulls get a guess.
    """
    rng, guess = check_random_state(random_state), np.full(arms.shape, 0.5)
    pulls = np.flatnonzero(table[:, 0] >= 0)
    if n_arms < 2 or len(pulls) < 2 * cv:
        return guess
    folds = rng.permutation(len(pulls)) % cv
    for fold in range(cv):
        train, test = rng.permutation(pulls[folds != fold]), pulls[folds == fold]
        pulled, reward, propensity = table[train, :3].T
        if regressor is None:
            model = KernelBanditClassifier(classes=range(n_arms), random_state=rng)
            model.fit(X[train], Feedback(pulled.astype(int), reward, propensity))
            guess[test] = np.take_along_axis(model.predict_reward(X[test]), arms[test], axis=1)
        else:
            model = clone(regressor).fit(_with_arm(X[train], pulled, n_arms), reward)
            for column, arm in enumerate(arms[test].T):
                guess[test, column] = model.predict(_with_arm(X[test], arm, n_arms))
    return guess


def straighten(guess: Array, tried: Array, weights: Array, reward: Array) -> Array:
    """Map the guesses to rewards by a line, so that a poor reward model does no harm.

    The line is fitted to the pulls, whose guesses are ``tried``.
    """
    if np.count_nonzero(weights) < _ENOUGH_MATCHES:
        return np.full_like(guess, self_normalised(weights, reward))
    design, root = np.column_stack([np.ones_like(tried), tried]), np.sqrt(weights)
    level, slope = np.linalg.lstsq(design * root[:, None], reward * root, rcond=None)[0]
    return np.asarray(np.clip(level + slope * guess, 0, 1))


def _with_arm(X: Any, arms: Array, n_arms: int) -> Any:
    one_hot = arms[:, None] == np.arange(n_arms)
    return (
        sp.hstack([X, sp.csr_array(one_hot)], "csr") if sp.issparse(X) else np.hstack([X, one_hot])
    )
