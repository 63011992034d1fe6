"""The policies, scores and calibrators of format 1."""

from typing import Any

import numpy as np

from ..._core.calibrators.bins import BINS_PER_DOUBLING, N_INNER, N_OUTER
from ..._core.calibrators.debt import Debt
from ..._core.calibrators.forecast import KNOWN
from ..._core.learner import new_counters
from ..._core.parts import to_plain
from ..._core.policies import Policy
from ..._core.statistics import CoverageStatistics
from .tags import retag

_OLD_NEGATIVE_BINS, _OLD_FIRST_NEGATIVE = 128, 16


def convert_sets(old: dict[str, Any]) -> dict[str, Any]:
    """Return the learner's policy, score, calibrator, statistics and counters by name."""
    counters = new_counters(old["counters"]["graded"][0])
    counters["rounds"], counters["confident"] = (
        old["counters"]["rounds"],
        old["counters"]["confident"],
    )
    counters["bias"] = old["counters"]["excess"]
    calibrator = old["calibrator"]
    if calibrator["part"] == "Steps":
        calibrator = retag(calibrator, {"Steps": "quantile descent"}, {})
    else:
        calibrator = to_plain(_debt(calibrator, counters["rounds"][0]))
    return {
        "policy": to_plain(Policy(-1)),  # the estimator's parameters replace it on loading
        "score": retag(old["score"], {}, {}),
        "calibrator": calibrator,
        "statistics": to_plain(_statistics(old["ledger"], counters["rounds"][0])),
        "counters": to_plain(counters),
    }


def _statistics(ledger: dict[str, Any], rounds: float) -> CoverageStatistics:
    """Keep the sums per class. The overall ones count each old miss that was not ruled out."""
    statistics = CoverageStatistics.new(len(ledger["left_out"]))
    statistics.left_out[:] = ledger["left_out"]
    for name in statistics.sums.dtype.names:
        statistics.sums[name] = ledger["sums"][name]
    covered, squares = statistics.sums["inside"].sum(), statistics.sums["inside_squares"].sum()
    overall = statistics.overall
    overall["count"], overall["misses"] = rounds, rounds - covered
    overall["squares"], overall["unverified"] = (
        rounds - 2 * covered + squares,
        max(rounds - covered, 0),
    )
    return statistics


def _debt(old: dict[str, Any], rounds: float) -> Debt:
    """Return a calibrator with the old thresholds, no debt, and histograms that bear them out.

    Above a threshold the histogram has the shape of the old right pulls. Below it lie the
    misses that the level allows, halving with every two halvings of the odds.
    """
    debt = Debt.new(len(old["thresholds"]), old["alpha"], old["by_class"])
    debt.thresholds[:] = old["thresholds"]
    debt.sightings["count"], debt.sightings["last"] = old["arms"]["ever_right"], rounds
    debt.clock["rounds"], debt.clock["age"] = rounds, old["clock"]["age"]
    debt.clock["due"] = old["clock"]["age"] + 1
    sizes = old["arms"]["count"] / old["clock"]["unit"]
    sizes = sizes if debt.by_class else sizes.sum(keepdims=True)
    thresholds = debt.thresholds if debt.by_class else [debt.thresholds.max()]

    forecast, edges = debt.forecast, _old_edges()
    places = N_OUTER - _OLD_NEGATIVE_BINS + np.arange(len(edges))
    places[:_OLD_NEGATIVE_BINS] -= _OLD_FIRST_NEGATIVE
    for group, (threshold, size) in enumerate(zip(thresholds, sizes, strict=True)):
        if size == 0 or threshold == -np.inf:
            continue
        weights, b = old["bins"][group, :, 0].copy(), int(np.abs(edges - threshold).argmin())
        weights[b] += weights.sum() / size
        misses = max(debt.alpha * (size + 1) - 1, 0.0)
        weights[b:] *= (size - misses) / weights[b:].sum()
        weights[:b] = 2.0 ** ((np.arange(b) - b) / (2 * BINS_PER_DOUBLING))
        weights[:b] *= misses / weights[:b].sum()
        forecast.bins[group, places, KNOWN] = weights
    forecast.lowest[places] = edges
    scale = forecast.scale
    scale["first"], scale["end"] = places[0], places[-1] + 1
    scale["total"] = scale["squares"] = sizes.sum()
    return debt


def _old_edges() -> Any:
    """Return the lower edge of each bin of format 1, whose bins are some of today's."""
    size = ((_OLD_NEGATIVE_BINS - np.arange(_OLD_NEGATIVE_BINS) + (1023 - 10) * 8) << 49).view(
        float
    )
    odds = ((np.arange(N_INNER) + (1023 - 44) * BINS_PER_DOUBLING) << 48).view(float)
    edges = np.concatenate([-size, odds / (1 + odds) * (1 - 1e-12)])
    edges[0], edges[_OLD_NEGATIVE_BINS] = -np.inf, 0.0
    return edges
