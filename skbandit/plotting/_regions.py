"""The prediction sets of an estimator over a plane of two features."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from .._core.jit import Array
from .._input.labels import Encoder, check_labels
from .._input.validation import check_count, check_flag, check_number
from .._unwrap import classes_of, final_step, predict_set
from ..base import BaseBanditClassifier
from ..simulation import BanditSimulator
from . import _canvas
from ._palette import class_colours, legend_entries, set_colours

# The picture has at least this many pixels a side, and a stripe is this many wide.
_PIXELS, _STRIPE = 800, 11


class SetRegionDisplay:
    """Which prediction set each point of the plane gets.

    A single class is a pale shade of its colour, and a pair is striped in the colours of
    both. Larger sets are grey, the darker the larger. Empty sets are white.

    Parameters
    ----------
    x0 : array-like of shape (n_columns,)
        Evenly spaced values of the first feature.
    x1 : array-like of shape (n_lines,)
        Evenly spaced values of the second.
    sets : array-like of bool of shape (n_lines, n_columns, n_classes)
        The set at each point of that grid.
    classes : array-like of shape (n_classes,)
        The classes.
    feature_names : pair of str, optional
        The labels of the axes.
    X : array-like of shape (n_rows, 2), optional
        Rows to draw as points.
    y : array-like of shape (n_rows,), optional
        Their classes, which colour them.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    legend_ : matplotlib Legend
        Names the sets. Of many classes or pairs, it names those that take the most room.
    image_ : matplotlib AxesImage
        The regions.
    scatter_ : matplotlib PathCollection or None
        The points.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skbandit import BanditConformalClassifier
    >>> from skbandit.plotting import SetRegionDisplay
    >>> X, y = make_blobs(5000, random_state=0)
    >>> clf = BanditConformalClassifier("linear", random_state=0).fit(X, y)
    >>> SetRegionDisplay.from_estimator(clf, X[:300], y[:300]).sets.shape
    (200, 200, 3)
    """

    def __init__(
        self,
        x0: Any,
        x1: Any,
        sets: Any,
        *,
        classes: Any,
        feature_names: Any = None,
        X: Any = None,
        y: Any = None,
    ) -> None:
        self.x0, self.x1 = _check_grid(x0, "x0"), _check_grid(x1, "x1")
        self.sets, self.classes = np.asarray(sets, dtype=bool), np.asarray(classes)
        self.feature_names, self.X, self.y = feature_names, X, y
        shape = len(self.x1), len(self.x0), len(self.classes)
        if self.sets.shape != shape:
            raise ValueError(f"sets must have the shape {shape}, got {self.sets.shape}.")

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        scatter: bool = True,
        grid_resolution: int = 200,
        margin: float = 0.05,
        ax: Any = None,
        **scatter_kw: Any,
    ) -> "SetRegionDisplay":
        """Draw the sets of a fitted estimator around some data.

        Parameters
        ----------
        estimator : estimator
            Anything that :func:`skbandit.predict_set` takes, fitted on two features. Without
            ``classes_`` or ``classes``, its classes are the numbers of the columns.
        X : array-like of shape (n_rows, 2)
            The data whose range is shown. A DataFrame's column names label the axes.
        y : array-like of shape (n_rows,), optional
            The true classes, which colour the points.
        scatter : bool, default=True
            Whether to draw the rows of X as points.
        grid_resolution : int, default=200
            The number of values of each feature at which sets are predicted.
        margin : float, default=0.05
            The room on each side of the data, as a share of its range.
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.
        **scatter_kw
            Passed to ``ax.scatter``, such as ``s``.

        Returns
        -------
        SetRegionDisplay
            The display, already drawn.
        """
        check_count(grid_resolution, "grid_resolution", 2)
        check_number(margin, "margin", 0, np.inf, "left")
        points, final = _check_points(X), final_step(estimator)
        if isinstance(final, BaseBanditClassifier | BanditSimulator):
            check_is_fitted(final)
        low, high = points.min(axis=0), points.max(axis=0)
        room = np.where(high > low, margin * (high - low), 0.5)
        x0, x1 = np.linspace(low - room, high + room, grid_resolution).T
        grid = np.column_stack([values.ravel() for values in np.meshgrid(x0, x1)])
        names = list(X.columns) if hasattr(X, "columns") else None
        rows = grid if names is None else type(X)(dict(zip(names, grid.T, strict=True)))
        sets = np.reshape(predict_set(estimator, rows), (len(x1), len(x0), -1))
        data = {"X": points, "y": y} if check_flag(scatter, "scatter") else {}
        classes = classes_of(estimator, sets.shape[2])
        display = cls(x0, x1, sets, classes=classes, feature_names=names, **data)
        return display.plot(ax, **scatter_kw)

    def plot(self, ax: Any = None, **scatter_kw: Any) -> "SetRegionDisplay":
        """Draw the regions, and the points if there are any.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.
        **scatter_kw
            Passed to ``ax.scatter``, such as ``s``.

        Returns
        -------
        self
            The display, with its artists as attributes.
        """
        width, height = _canvas.pyplot().rcParams["figure.figsize"]
        from matplotlib.legend_handler import HandlerTuple

        colours = class_colours(len(self.classes))
        point_colours = self._point_colours(colours)
        self.ax_ = ax = _canvas.axes(ax, figsize=(1.15 * width, height))
        self.figure_ = ax.figure

        sets, region, areas = _distinct(self.sets)
        shades = set_colours(sets, colours)
        self.image_ = ax.imshow(
            _paint(region, shades),
            extent=(*_edges(self.x0), *_edges(self.x1)),
            origin="lower",
            aspect="auto",
        )
        self.scatter_ = None if self.X is None else self._scatter(point_colours, scatter_kw)
        if self.feature_names is not None:
            ax.set_xlabel(_canvas.literal(self.feature_names[0]))
            ax.set_ylabel(_canvas.literal(self.feature_names[1]))
        entries = legend_entries(sets, areas, shades, self.classes)
        self.legend_ = ax.legend(
            [handle for handle, _ in entries],
            [_canvas.literal(label) for _, label in entries],
            title="Prediction set",
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            ncols=1 + (len(entries) > 16),
            fontsize="small" if len(entries) > 12 else None,
            handler_map={tuple: HandlerTuple(ndivide=None, pad=0)},
        )
        return self

    def _point_colours(self, colours: Array) -> Any:
        if self.X is None or self.y is None:
            return _canvas.INK
        labels = check_labels(self.y, self.X, len(self.X))
        order = np.argsort(self.classes)
        return colours[order[Encoder(self.classes[order]).encode(labels, "label")]]

    def _scatter(self, colours: Any, scatter_kw: dict[str, Any]) -> Any:
        from matplotlib.cbook import normalize_kwargs
        from matplotlib.collections import PathCollection

        points = _check_points(self.X)
        size = np.clip(8000 / len(points), 2, 18)
        style = {"s": size, "edgecolor": "white", "linewidth": size / 36}
        style |= normalize_kwargs(scatter_kw, PathCollection)
        if not {"c", "color", "facecolor"} & style.keys():
            style["facecolor"] = colours
        return self.ax_.scatter(*points.T, **style)


def _check_points(X: Any) -> Array:
    shape = np.shape(X)
    if len(shape) != 2 or shape[1] != 2:
        raise ValueError(f"Regions need exactly two features, but X has the shape {shape}.")
    return check_array(X, dtype=float, input_name="X")


def _check_grid(values: Any, name: str) -> Array:
    grid = np.asarray(values, dtype=float)
    steps = np.diff(grid) if grid.ndim == 1 else np.zeros(0)
    if len(steps) == 0 or steps[0] == 0 or not np.allclose(steps, steps[0], rtol=1e-2, atol=0):
        raise ValueError(f"{name} must be at least two evenly spaced values.")
    return grid


def _edges(grid: Array) -> tuple[float, float]:
    half_step = (grid[1] - grid[0]) / 2
    return grid[0] - half_step, grid[-1] + half_step


def _distinct(sets: Array) -> tuple[Array, Array, Array]:
    """Return the distinct sets, which of them each cell has, and how many cells each has."""
    flat = sets.reshape(-1, sets.shape[2])
    packed = np.ascontiguousarray(np.packbits(flat, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, region, areas = np.unique(keys, True, True, True)
    return flat[first], region.reshape(sets.shape[:2]), areas


def _paint(region: Array, shades: Array) -> Array:
    """Return an image in which each region alternates its two shades in diagonal stripes."""
    for axis in (0, 1):
        region = np.repeat(region, -(-_PIXELS // region.shape[axis]), axis)
    diagonal = np.add.outer(np.arange(region.shape[0]), np.arange(region.shape[1]))
    return np.rint(255 * shades).astype(np.uint8)[region, diagonal // _STRIPE % 2]
