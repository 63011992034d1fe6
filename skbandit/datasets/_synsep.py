"""The synthetic documents of the Banditron paper."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.jit import Array
from .._input.validation import check_count, check_flag, check_number, make_generator

N_CLASSES, N_FEATURES = 9, 400
N_KEYWORDS = 120  # the columns that prototypes use; the others are common words
FEWEST_KEYWORDS, MOST_KEYWORDS = 20, 40
N_DROPPED, N_ADDED = 5, 20
_BLOCK = 8192  # rows made at once, which bounds the temporary memory


def make_synsep(
    n_samples: int = 10_000,
    *,
    sparse_output: bool = False,
    dtype: Any = np.int8,
    random_state: Any = None,
) -> tuple[Any, Array]:
    """Generate SynSep [1]_: 9 linearly separable topics in 400 binary features.

    A topic's prototype has 20 to 40 of the first 120 bits on. A row turns 5 of those off,
    and 20 of the other 280 on.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows. The paper has a million.
    sparse_output : bool, default=False
        Whether X is a CSR matrix.
    dtype : data type, default=numpy.int8
        The type of X. By default a million rows take 400 MB, or about 230 MB if sparse.
    random_state : int, RandomState instance or None, default=None
        Seeds the prototypes and the rows.

    Returns
    -------
    X : ndarray or sparse matrix of shape (n_samples, 400)
        The rows, of zeros and ones.
    y : ndarray of shape (n_samples,)
        Their topics, from 0 to 8.

    References
    ----------
    .. [1] Kakade, Shalev-Shwartz and Tewari, "Efficient Bandit Algorithms for Online
       Multiclass Prediction", ICML 2008, https://doi.org/10.1145/1390156.1390212

    Examples
    --------
    >>> from skbandit.datasets import make_synsep
    >>> X, y = make_synsep(3, random_state=0)
    >>> X[:, 120:].sum(axis=1).tolist()
    [20, 20, 20]
    """
    return make_synnonsep(
        n_samples, noise=0.0, sparse_output=sparse_output, dtype=dtype, random_state=random_state
    )


def make_synnonsep(
    n_samples: int = 10_000,
    *,
    noise: float = 0.05,
    sparse_output: bool = False,
    dtype: Any = np.int8,
    random_state: Any = None,
) -> tuple[Any, Array]:
    """Generate SynNonSep: the rows of `make_synsep`, with some labels changed.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows. The paper has a million.
    noise : float in [0, 1], default=0.05
        The chance that a label is replaced by one of the other eight.
    sparse_output : bool, default=False
        Whether X is a CSR matrix.
    dtype : data type, default=numpy.int8
        The type of X.
    random_state : int, RandomState instance or None, default=None
        Seeds the prototypes, the rows and the noise. The same seed gives the same X as in
        `make_synsep`.

    Returns
    -------
    X : ndarray or sparse matrix of shape (n_samples, 400)
        The rows, of zeros and ones.
    y : ndarray of shape (n_samples,)
        Their labels, from 0 to 8.

    Examples
    --------
    >>> from skbandit.datasets import make_synnonsep, make_synsep
    >>> changed = make_synnonsep(random_state=0)[1] != make_synsep(random_state=0)[1]
    >>> round(float(changed.mean()), 2)
    0.05
    """
    n, noise = check_count(n_samples, "n_samples"), check_number(noise, "noise", 0, 1, "both")
    sparse = check_flag(sparse_output, "sparse_output")
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(f"dtype must be a type of real numbers or bool, got {dtype!r}.")
    rng = make_generator(random_state)
    sizes = rng.integers(FEWEST_KEYWORDS, MOST_KEYWORDS + 1, N_CLASSES)
    # The first sizes[k] columns in keywords[k] make up prototype k.
    keywords = np.array([rng.permutation(N_KEYWORDS) for _ in range(N_CLASSES)])
    y = rng.integers(N_CLASSES, size=n)

    indptr = np.concatenate([[0], np.cumsum(sizes[y] - N_DROPPED + N_ADDED)])
    X = np.empty(indptr[-1], np.int32) if sparse else np.empty((n, N_FEATURES), dtype)
    for start in range(0, n, _BLOCK):
        stop = min(start + _BLOCK, n)
        bits = _documents(keywords, sizes, y[start:stop], rng)
        if sparse:
            X[indptr[start] : indptr[stop]] = np.flatnonzero(bits) % N_FEATURES
        else:
            X[start:stop] = bits
    if sparse:
        X = sp.csr_matrix((np.ones(len(X), dtype), X, indptr), shape=(n, N_FEATURES))

    shift = (rng.random(n) < noise) * rng.integers(1, N_CLASSES, n)
    return X, (y + shift) % N_CLASSES


def _documents(keywords: Array, sizes: Array, y: Array, rng: np.random.Generator) -> Array:
    bits = np.zeros((len(y), N_FEATURES), dtype=bool)
    for k, size in enumerate(sizes):
        rows = np.flatnonzero(y == k)
        bits[np.ix_(rows, keywords[k, :size])] = ~_subsets(len(rows), size, N_DROPPED, rng)
    bits[:, N_KEYWORDS:] = _subsets(len(y), N_FEATURES - N_KEYWORDS, N_ADDED, rng)
    return bits


def _subsets(n_rows: int, n_columns: int, n_chosen: int, rng: np.random.Generator) -> Array:
    """Return a mask with ``n_chosen`` uniformly chosen columns per row (Floyd's method)."""
    mask, rows = np.zeros((n_rows, n_columns), dtype=bool), np.arange(n_rows)
    for last in range(n_columns - n_chosen, n_columns):
        column = rng.integers(last + 1, size=n_rows)
        mask[rows, np.where(mask[rows, column], last, column)] = True
    return mask
