"""The finite class of linear hypotheses that Halving and EXP4 search."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._core.jit import Array
from .._docs import filler
from .._input.validation import check_count, check_option, check_size
from ._base import Row, TeachingClassifier

MAX_HYPOTHESES = 1_000_000


class FiniteClassLearner(TeachingClassifier):
    """Sees each row as the arm that every hypothesis votes for."""

    def __init__(
        self,
        hypotheses: Any = 4096,
        *,
        n_components: int | None = None,
        n_levels: int | None = None,
        classes: Any = None,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.hypotheses = hypotheses
        self.n_components = n_components
        self.n_levels = n_levels
        self.classes = classes
        self.shuffle = shuffle
        self.random_state = random_state

    def _see(self, row: Row) -> Array:
        columns, x = row
        if self.projection_ is not None:
            columns, x = slice(None), x @ self.projection_[columns]
        W, b = self.hypotheses_[:, :, :-1], self.hypotheses_[:, :, -1]
        scores = W[:, :, columns].reshape(b.size, len(x)) @ x
        return (scores.reshape(b.shape) + b).argmax(axis=1)

    def _reset(self) -> None:
        K, d = len(self.classes_), self._width
        is_grid = isinstance(self.hypotheses, str)
        if self.n_levels is not None and not is_grid:
            raise ValueError('n_levels would have no effect: it needs hypotheses="grid".')

        self.projection_: Array | None = None
        if is_grid or np.isscalar(self.hypotheses):
            width = min(_count(self.n_components, "n_components", least=1, default=3), d)
            if is_grid:
                check_option(self.hypotheses, "hypotheses", ["grid"])
                weights = grid(_count(self.n_levels, "n_levels", least=2, default=3), K, width)
            else:
                weights = sample(check_count(self.hypotheses, "hypotheses"), K, width, self._rng)
            check_size(8 * d * width, "Lower n_components.")
            self.projection_ = np.linalg.qr(self._rng.standard_normal((d, width)))[0]
        elif self.n_components is not None:
            raise ValueError("n_components would have no effect: given hypotheses see X itself.")
        else:
            weights = given(self.hypotheses, K, d)
        self.hypotheses_, self.n_hypotheses_ = weights, len(weights)


def grid(n_levels: int, n_classes: int, width: int) -> Array:
    """Return every matrix whose weights take ``n_levels`` values from -1 to 1.

    Only differences between rows matter, so the first class's row stays 0.
    """
    n_free = (n_classes - 1) * (width + 1)
    size = n_levels ** min(n_free, 64)  # any larger power is refused all the same
    _check_room(size, f"{n_levels}^{n_free}", n_classes, width)
    digits = np.arange(size)[:, None] // n_levels ** np.arange(n_free) % n_levels
    weights = np.zeros((size, n_classes, width + 1))
    weights[:, 1:] = np.linspace(-1, 1, n_levels)[digits].reshape(size, n_classes - 1, -1)
    return weights


def sample(size: int, n_classes: int, width: int, rng: np.random.Generator) -> Array:
    """Return matrices of standard normal weights."""
    _check_room(size, f"{size:,}", n_classes, width)
    return rng.standard_normal((size, n_classes, width + 1))


def given(matrices: Any, n_classes: int, width: int) -> Array:
    """Return a copy of the user's matrices, with intercepts of 0 if they have none."""
    shape = np.shape(matrices)
    if shape[1:] not in ((n_classes, width), (n_classes, width + 1)):
        raise ValueError(
            f'hypotheses must be a number, "grid" or an array of shape (n, {n_classes}, {width}), '
            f"or (n, {n_classes}, {width + 1}) with intercepts last, got the shape {shape}."
        )
    _check_room(shape[0], f"{shape[0]:,}", n_classes, width)
    weights = np.zeros((shape[0], n_classes, width + 1))
    weights[:, :, : shape[2]] = check_array(matrices, allow_nd=True, input_name="hypotheses")
    return weights


def _check_room(size: int, shown: str, n_classes: int, width: int) -> None:
    if size > MAX_HYPOTHESES:
        raise ValueError(
            f"There would be {shown} hypotheses, and the limit is {MAX_HYPOTHESES:,}. Every "
            "round visits them all. Take a sample, as in hypotheses=4096, or use "
            "BanditronClassifier, which needs no list of hypotheses."
        )
    check_size(8 * size * n_classes * (width + 1), "Use fewer hypotheses or components.")


def _count(value: Any, name: str, least: int, default: int) -> int:
    return default if value is None else check_count(value, name, least)


_SHARED = {
    "<shared parameters>": """
hypotheses : int, "grid" or array-like, default=4096
    The class H. Each member is a weight matrix W, which votes for ``argmax(W @ z)``. A
    number draws that many at random, and ``"grid"`` takes all
    ``n_levels ** ((n_classes - 1) * (n_components + 1))`` on a grid. For both, z is a
    random projection of the row with a 1 appended, so scale the features first. An array
    of shape (n_hypotheses, n_classes, n_features) acts on the row itself, and may have a
    further column of intercepts. More than a million members are refused.
n_components : int, optional
    The dimension of the projection: 3 by default, and at most the number of features.
n_levels : int, optional
    How many values from -1 to 1 each weight of the grid takes: 3 by default.
classes : array-like, optional
    The arms. By default they come from ``fit`` or the first ``partial_fit``.
shuffle : bool, default=True
    Whether ``fit`` shuffles labelled rows. A log is never shuffled.
random_state : int, RandomState instance or None, default=None
    Seeds the hypotheses, the shuffle and the pulls.""",
    "<shared attributes>": """
n_hypotheses_ : int
    The size of H.
hypotheses_ : ndarray of shape (n_hypotheses, n_classes, n_components + 1)
    The weight matrices, with their intercepts in the last column.
projection_ : ndarray of shape (n_features, n_components), or None
    The projection, with orthonormal columns. None if the hypotheses were given.
classes_ : ndarray of shape (n_classes,)
    The arms, sorted.
n_rounds_ : int
    The number of rounds learnt from.""",
}


documented = filler(_SHARED)
