"""How well the prediction sets cover, and how large they are, over rounds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core.jit import Array
from .._input.validation import check_count, check_option
from ..simulation import History
from . import _canvas
from ._curves import Curve, CurveDisplay, Curves, as_list, trace
from ._docs import documented
from ._runs import as_offered, read_runs


@documented
class CoverageDisplay(CurveDisplay):
    """The coverage so far of the least and the most covered class, against the target.

    Parameters
    ----------
    curves : Curve or list of Curve
        Each learner's least class coverage or, without ``greatest``, its marginal coverage.
    greatest : Curve or list of Curve, optional
        Each learner's greatest class coverage.
    confidence_level : float or list of float, optional
        The targets.

    Attributes
    ----------
    <artists>
    greatest_lines_ : list of matplotlib Line2D
        The mean of each curve in ``greatest``.
    target_lines_ : list of matplotlib Line2D
        One line per distinct target.

    Examples
    --------
    >>> from skbandit import BanditConformalClassifier, BanditSimulator
    >>> from skbandit.datasets import load_pendigits
    >>> from skbandit.plotting import CoverageDisplay
    >>> sim = BanditSimulator(BanditConformalClassifier("linear"), random_state=0)
    >>> display = CoverageDisplay.from_estimator(sim.fit(*load_pendigits(return_X_y=True)))
    >>> display.target_lines_[0].get_label()
    'target 0.95'
    """

    def __init__(
        self,
        curves: Curves,
        *,
        greatest: Curves | None = None,
        confidence_level: float | Sequence[float] | None = None,
    ) -> None:
        super().__init__(curves)
        self.greatest = [] if greatest is None else as_list(greatest)
        self.confidence_level = confidence_level
        if self.greatest and len(self.greatest) != len(self.curves):
            raise ValueError("greatest needs one curve for each of curves.")

    @classmethod
    @documented
    def from_history(
        cls,
        history: Any,
        *,
        coverage: str = "class",
        offered: bool = False,
        name: str | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> "CoverageDisplay":
        """Draw the coverage of simulated runs.

        Parameters
        ----------
        <history>
        coverage : {"class", "marginal"}, default="class"
            The extremes among the classes that have occurred, or the coverage of all rounds.
        offered : bool, default=False
            Whether to judge what was shown, instead of the sets: the shortlists, with their
            exploration and any ``max_size``, or else the single arms.
        <drawing>
        """
        check_option(coverage, "coverage", ("class", "marginal"))
        groups = as_offered(read_runs(history, name), offered)
        if coverage == "marginal":
            curves, greatest = trace(groups, lambda run, at: run.coverage[at - 1]), None
        else:
            curves = trace(groups, lambda run, at: run.min_class_coverage[at - 1])
            greatest = trace(groups, lambda run, at: run.max_class_coverage[at - 1])
        aims = (run.confidence_level for _, runs in groups for run in runs)
        levels = sorted({level for level in aims if level is not None})
        return cls(curves, greatest=greatest, confidence_level=levels).plot(ax, **line_kw)

    def _annotate(self, line_kw: dict[str, Any]) -> None:
        ax = self.ax_
        self.greatest_lines_ = [self._dashed(*pair, line_kw) for pair in enumerate(self.greatest)]
        if self.greatest:
            _canvas.key(ax, "most covered class", ax.plot, [], [], linestyle="--")
            _canvas.key(ax, "least covered class", ax.plot, [], [], linestyle="-")
        levels = np.ravel(np.array(self.confidence_level, dtype=object))
        self.target_lines_ = _canvas.targets(ax, ax.axhline, levels)
        ax.set_ylabel("Class coverage so far" if self.greatest else "Coverage so far")


@documented
class SetSizeDisplay(CurveDisplay):
    """The mean number of classes in the prediction sets, and in the shortlists if there were any.

    Parameters
    ----------
    curves : Curve or list of Curve
        Each learner's mean set size.
    offered : list of Curve or None, optional
        Each learner's mean number of entries shown, or None if it showed no shortlists.
    window : int, optional
        How many rounds each mean is over, for the axis label. By default, all so far.

    Attributes
    ----------
    <artists>
    offered_lines_ : list of matplotlib Line2D
        The mean of each curve in ``offered``, dashed.

    Examples
    --------
    >>> from skbandit import BanditConformalClassifier, compare
    >>> from skbandit.datasets import load_pendigits
    >>> from skbandit.plotting import SetSizeDisplay
    >>> learners = {"linear": BanditConformalClassifier("linear")}
    >>> runs = compare(learners, *load_pendigits(return_X_y=True), seeds=3)
    >>> len(SetSizeDisplay.from_history(runs, window=500).bands_)
    1
    """

    def __init__(
        self,
        curves: Curves,
        *,
        offered: Sequence[Curve | None] | None = None,
        window: int | None = None,
    ) -> None:
        super().__init__(curves)
        self.offered = [None] * len(self.curves) if offered is None else list(offered)
        self.window = window
        if len(self.offered) != len(self.curves):
            raise ValueError("offered needs a curve, or None, for each of curves.")

    @classmethod
    @documented
    def from_history(
        cls,
        history: Any,
        *,
        window: int | None = None,
        name: str | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> "SetSizeDisplay":
        """Draw the set sizes of simulated runs.

        Parameters
        ----------
        <history>
        window : int, optional
            Average over at most this many of the latest rounds, instead of all so far.
        <drawing>
        """
        if window is not None:
            check_count(window, "window")
        groups, size = read_runs(history, name), partial(_mean_size, window=window)
        offered = [
            trace(as_offered([(learner, runs)]), size)[0]
            if any(run.shown is not None for run in runs)
            else None
            for learner, runs in groups
        ]
        return cls(trace(groups, size), offered=offered, window=window).plot(ax, **line_kw)

    def _annotate(self, line_kw: dict[str, Any]) -> None:
        self.offered_lines_ = [
            self._dashed(i, curve, line_kw) for i, curve in enumerate(self.offered) if curve
        ]
        if self.offered_lines_:
            _canvas.key(self.ax_, "entries shown", self.ax_.plot, [], [], linestyle="--")
            _canvas.key(self.ax_, "prediction set", self.ax_.plot, [], [], linestyle="-")
        over = " so far" if self.window is None else f", last {self.window:,} rounds"
        self.ax_.set_ylabel("Set size" if self.window == 1 else f"Mean set size{over}")


def _mean_size(run: History, rounds: Array, window: int | None) -> Array:
    only_offers = run.prediction_set is None and run.shown is not None
    means = run.mean_shown if only_offers else run.mean_set_size
    if window is None:
        return means[rounds - 1]
    before = np.maximum(rounds - window, 0)
    total = np.rint(means[rounds - 1] * rounds - means[before - 1] * before)
    return total / (rounds - before)
