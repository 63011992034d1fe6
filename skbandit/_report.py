"""Coverage, per class and overall, estimated from feedback alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtri

from ._core.calibrators.debt import Debt
from ._core.jit import Array
from ._core.learner import Learner
from ._core.policies import first_paying_round
from ._core.round import unreached
from ._core.statistics import CoverageStatistics
from ._table import format_table


@dataclass(frozen=True, repr=False, eq=False)
class CoverageReport:
    """How often each class was in its rows' sets, estimated without labels.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The classes, in the order of the other arrays.
    coverage : ndarray of shape (n_classes,)
        The weighted share of the class's right pulls that were in the set. A class that
        was hardly ever tried outside the set gets the model's share of the overall misses.
        NaN for a class that was left out of some sets and never rewarded.
    interval : ndarray of shape (n_classes, 2)
        A confidence interval for each coverage.
    effective_sample_size : ndarray of shape (n_classes,)
        How many labelled rows of the class its right pulls are worth.
    always_included : ndarray of bool of shape (n_classes,)
        Whether the class is in every set, as it is until there is evidence.
    confidence_level : float
        The coverage that the sets aim at.
    interval_level : float
        The rate at which each interval holds the true coverage.
    overall_coverage : float
        The share of all rounds whose set held the true class.
    overall_interval : tuple of two floats
        A confidence interval for it. It is much narrower than those of the classes.
    debt_squares : ndarray or None
        For a learner with the default thresholds, the V of :func:`skbandit.bounds.excess_misses`:
        one entry per class, or one in all under marginal coverage.
    """

    classes: Array
    coverage: Array
    interval: Array
    effective_sample_size: Array
    always_included: Array
    confidence_level: float
    interval_level: float
    overall_coverage: float = np.nan
    overall_interval: tuple[float, float] = (0.0, 1.0)
    debt_squares: Array | None = None

    def _columns(self) -> dict[str, Array]:
        return {
            "class": self.classes,
            "coverage": self.coverage,
            "lower": self.interval[:, 0],
            "upper": self.interval[:, 1],
            "effective_sample_size": self.effective_sample_size,
            "always_included": self.always_included,
        }

    def to_frame(self) -> Any:
        """Return a pandas DataFrame indexed by class."""
        import pandas as pd

        return pd.DataFrame(self._columns()).set_index("class")

    def __repr__(self) -> str:
        columns = self._columns()
        columns["effective_sample_size"] = self.effective_sample_size.round().astype(int)
        title = (
            f"Estimated coverage (target {self.confidence_level:g}, "
            f"{100 * self.interval_level:g}% intervals)"
        )
        lines = [title, format_table(columns)]
        if not np.isnan(self.overall_coverage):
            lower, upper = self.overall_interval
            lines.append(f"Overall: {self.overall_coverage:.3f} ({lower:.3f} to {upper:.3f})")
        return "\n".join(lines)


def report_on(
    learner: Learner, classes: Array, level: float, interval_level: float
) -> CoverageReport:
    """Return the report on the sets that a learner has served."""
    calibrator = learner.calibrator
    always = calibrator.thresholds <= learner.score.lowest(len(classes))
    report = make_report(learner.statistics, classes, always, level, interval_level)
    if not isinstance(calibrator, Debt):
        return report
    squares = calibrator.queues["squares"].copy()
    return replace(report, always_included=always & (calibrator.ties == 0), debt_squares=squares)


def advice_on(learner: Learner, level: float) -> str | None:
    """Return the text of the `CalibrationWarning` that the learner's sets call for, if any."""
    calibrator, policy = learner.calibrator, learner.policy
    if calibrator.thresholds.max() > -np.inf:
        return None
    n_classes, rounds = len(calibrator.thresholds), learner.counters["rounds"].item(0)
    needed = first_paying_round(n_classes, calibrator.alpha)
    if policy.budget < learner.counters["floor"].item(0) * (n_classes - 1):
        remedy = (
            f"exploration_budget={policy.budget:g} leaves too few pulls to find the misses. Raise "
            "it, show shortlists with offer, or pass the true labels of wrong pulls."
        )
    elif calibrator.by_class and n_classes > 2 and rounds < 2 * needed:
        remedy = (
            f"From single pulls, sets for each of {n_classes} classes need over {needed:,.0f} "
            f"rounds, and there have been {rounds:,.0f}. More rounds would help, and "
            'coverage="marginal", shortlists from offer, a lower confidence_level or warm_up on '
            "labelled rows need far fewer."
        )
    else:
        remedy = (
            "More rounds, a log from a policy that tries every arm, a lower confidence_level or "
            "warm_up on labelled rows would help"
        ) + (', as would coverage="marginal".' if calibrator.by_class else ".")
    return f"Every set is full: there is too little feedback for the level {level}. {remedy}"


def make_report(
    statistics: CoverageStatistics,
    classes: Array,
    always_included: Array,
    level: float,
    interval_level: float,
) -> CoverageReport:
    """Turn the sums of `skbandit._core.statistics` into estimates and intervals."""
    sums, left_out, tail = statistics.sums, statistics.left_out, (1 - interval_level) / 2
    inside, outside = sums["inside"], sums["outside"]
    with np.errstate(divide="ignore", invalid="ignore"):
        # The weight of a miss that may have gone unseen. If the class was seldom pulled
        # when it was left out, that is large whatever the logged propensities say. Many cheap
        # probes in some rows must not hide how seldom the others were probed.
        unseen = np.maximum(left_out, sums["probe_weight"]) / np.maximum(sums["probes"], 1)
        unseen = np.fmax(unseen, sums["outside_squares"] / outside)
        unseen = np.fmax(unseen, sums["probe_variance"] / sums["probe_weight"])
        # Rounds that the pulls clearly never stood for could all be misses.
        untried = unreached(left_out, sums["probe_weight"], sums["probe_variance"])

        pooled = {name: sums[name].sum(keepdims=True) for name in sums.dtype.names}
        from_misses = _from_right_pulls(pooled, left_out.sum(), unseen.max(), untried.sum(), tail)
        estimates = np.ravel(from_misses), _from_estimated_misses(statistics.overall, tail)
        overall, lowest, highest = min(estimates, key=lambda e: np.nan_to_num(e[2] - e[1], nan=2))

        coverage, lower, upper = _from_right_pulls(sums, left_out, unseen, untried, tail)
        misses = (1 - overall) * statistics.overall["count"]
        foreseen = inside / (inside + misses * statistics.foreseen / statistics.foreseen.sum())
        is_blind = ((untried > 0) | (unseen > inside)) & (inside > 0) & np.isfinite(foreseen)
        coverage = np.where(is_blind, np.clip(foreseen, lower, upper), coverage)
        size = (inside + outside) ** 2 / (sums["inside_squares"] + sums["outside_squares"])
    return CoverageReport(
        classes, coverage, np.column_stack([lower, upper]), np.nan_to_num(size), always_included,
        level, interval_level, float(overall), (float(lowest), float(highest)),
    )  # fmt: skip


def _from_right_pulls(
    sums: Any, left_out: Any, unseen: Any, untried: Any, tail: float
) -> tuple[Array, Array, Array]:
    """Return the weighted share of right pulls inside the set, with a lower and upper bound."""
    inside, outside = sums["inside"], sums["outside"]
    coverage = np.where(left_out == 0, 1.0, inside / (inside + outside))
    typical = np.fmax(sums["inside_squares"] / inside, 1.0)
    inside_range = _gamma_interval(inside, sums["inside_squares"], typical, tail)
    outside_range = _gamma_interval(outside, sums["outside_squares"], unseen, tail)
    most_missed = np.minimum(outside_range[1] + untried, left_out)
    least_missed = np.minimum(outside_range[0], left_out)
    lower = np.where(left_out == 0, 1.0, inside_range[0] / (inside_range[0] + most_missed))
    upper = inside_range[1] / (inside_range[1] + least_missed)
    return coverage, np.fmin(lower, coverage), np.fmax(upper, coverage)


def _from_estimated_misses(overall: Array, tail: float) -> Array:
    """Return the same from `skbandit._core.evidence.Miss`, which needs no pull outside the set.

    The interval is the normal one, with the larger of the seen and the foreseen variance and
    a margin for small counts. It reaches up by the misses that are only a worst case.
    """
    sums, z = overall[0], -ndtri(tail)
    variance = max(sums["squares"] - sums["misses"] ** 2 / sums["count"], sums["variance"], 0.0)
    margin = z * np.sqrt(variance) + z**2 / 2
    misses = sums["misses"] + np.array([0.0, margin, -margin - sums["unverified"]])
    if not sums["count"] > 0 or misses[1] < 0:  # the weights contradict the model's variance
        return np.full(3, np.nan)
    return np.clip(1 - misses / sums["count"], 0, 1)


def _gamma_interval(
    total: Array, squares: Array, one_more: Array, tail: float
) -> tuple[Array, Array]:
    """Bound the mean of a weighted count of rare events (Fay and Feuer's method)."""

    def quantile(mean: Array, variance: Array, q: float) -> Array:
        return np.nan_to_num(gammaincinv(mean**2 / variance, q) * variance / mean)

    return quantile(total, squares, tail), quantile(
        total + one_more, squares + one_more**2, 1 - tail
    )
