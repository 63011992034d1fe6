"""A forecast of the misses at every threshold, from histograms of the true class's score.

A round whose class was found adds 1 at that class's score. A hidden round adds 1 too, shared
among the classes that remain by the model's probabilities q. So the total is exact, and only
its place is a guess. Exploring checks that guess: with h = pi (1 - pi) (1 - p), the sum of
q h over hidden rounds is what the sum of (1 / pi - 1) h over found ones is expected to be.
"""

from typing import Any, NamedTuple

import numpy as np

from ..errors import unforeseen
from ..evidence import Evidence, trust, was_tried
from ..jit import Array, compiled, inline, records, subroutine
from ..numerics import fill
from ..parts import part
from ..round import Round, Work
from ..rows import add_to, dense
from .bins import N_BINS, bin_of

# The model's guess counts as this many found rounds that bore it out, over all classes and for
# one, in which it is more often wrong.
PRIOR = 4.0
CLASS_PRIOR = 2.0
# The forecast adds so many standard errors, times the share of it that no exploring has checked.
CAUTION = 0.6
# This share of the best class's errors is spread evenly, since no model foresees them all. For
# marginal sets it is at least the row's noise. Single pulls among many classes leave whole
# regions of a few unexplored, so per class it is at least the second number for each class beyond
# two, up to the third.
STRAY, STRAY_PER_CLASS, MOST_STRAY = 0.12, 0.03, 0.75
# For speed, bins are passed over until they hold one in so many of the misses still allowed.
_STEPS = 32
_TINY = 1e-100

# What each bin sums. KNOWN has the found rounds, and the worst case of arms with no chance.
KNOWN, HIDDEN, OBSERVED, EXPECTED = range(4)


@part("forecast")
class Forecast(NamedTuple):
    """A histogram for each class, or one for all under marginal coverage."""

    bins: Array
    lowest: Array  # the lowest score that each bin has held
    pooled: Array  # scratch: the sum of the histograms
    # A new round weighs `unit`, which grows so that the others fade. `total` and `squares` sum
    # the rounds' weights, and the bins from `first` to before `end` are in use.
    scale: Array

    @classmethod
    def new(cls, n_groups: int) -> "Forecast":
        scale = records(1, "unit", "total", "squares", "first", "end", "bias", "noise")
        scale["unit"], scale["first"] = 1.0, N_BINS
        return cls.load(np.zeros((n_groups, 0, 4)), np.zeros(0), scale)

    def per_class(self) -> tuple[str, ...]:
        return ("bins",)

    def save(self) -> dict[str, Any]:
        used = slice(int(self.scale["first"][0]), int(self.scale["end"][0]))
        return {"bins": self.bins[:, used], "lowest": self.lowest[used], "scale": self.scale}

    @classmethod
    def load(cls, bins: Array, lowest: Array, scale: Array) -> "Forecast":
        used = slice(int(scale["first"][0]), int(scale["end"][0]))
        shape = (N_BINS, 4)
        whole = cls(np.zeros((len(bins), *shape)), np.full(N_BINS, np.inf), np.zeros(shape), scale)
        whole.bins[:, used], whole.lowest[used] = bins, lowest
        return whole


@compiled
def add_round(
    forecast: Forecast, feedback: Round, evidence: Evidence, rates: Any, memory: float, work: Work
) -> None:
    """Let the earlier rounds fade over ``memory`` rounds, and add this one."""
    scale, found = forecast.scale[0], evidence.found
    scale.unit *= 1 + 1 / memory
    scale.bias, scale.noise = rates.distrust, rates.noise
    scale.total += scale.unit
    scale.squares += scale.unit * scale.unit
    if found >= 0:
        chance, score = evidence.chances[found], feedback.served.scores[found]
        observed = (evidence.weight - 1) * _check_weight(chance, feedback.served.proba[found])
        sums = _sums(forecast, found, bin_of(score), score)
        sums[KNOWN] += scale.unit
        sums[OBSERVED] += scale.unit * observed
    else:
        _share_out(feedback, len(forecast.bins) > 1, rates, work.error)
        _add_hidden(forecast, feedback, evidence, work)
    if scale.unit > 1e50:
        rescale(forecast, 1e-50)


@compiled
def _share_out(feedback: Round, by_class: bool, rates: Any, shares: Array) -> None:
    """Write q, which is positive for just the allowed classes that were not tried.

    The barred classes' part is left out, or handed to the others as far as masks are telling.
    """
    proba, best, total, n_left = feedback.served.proba, feedback.best, 0.0, 0.0
    ignorance, stray = unforeseen(rates, 1 - proba[best])
    if by_class:
        bunched = STRAY_PER_CLASS * (len(shares) - 2) * (len(feedback.shown) == 0)
        ignorance, stray = 0.0, min(bunched, MOST_STRAY)
    for k in range(len(shares)):
        is_left = 0.0 if was_tried(feedback, k) else 1.0
        shares[k] = is_left * ((1 - ignorance) * proba[k] + ignorance / len(shares) + _TINY)
        total, n_left = total + shares[k], n_left + is_left
    total, stray = max(total, _TINY), max(stray, STRAY)
    of_best, by_model = shares[best] / total, (1 - stray) / total
    evenly = stray * (1 - of_best) / max(n_left - (of_best > 0), 1.0)
    for k in range(len(shares)):
        shares[k] = by_model * shares[k] + evenly if shares[k] else 0.0
    shares[best], total = of_best, _TINY
    for k in range(len(feedback.allowed)):
        shares[k] *= feedback.allowed[k]
        total += shares[k]
    for k in range(len(feedback.allowed)):
        shares[k] *= 1 - rates.telling + rates.telling / total


@compiled
def _add_hidden(forecast: Forecast, feedback: Round, evidence: Evidence, work: Work) -> None:
    """Add each class's share of a hidden round, which `_share_out` has left in ``work.error``."""
    (in_set, scores, proba, _), unit = feedback.served, forecast.scale[0].unit
    shares, places, by_class = work.error, work.spare.view(np.int64), len(forecast.bins) > 1
    n_untrusted = 0
    for k in range(len(shares)):  # apart from the sums below, this loop vectorises
        places[k] = bin_of(scores[k])
        n_untrusted += (trust(evidence, k) < 1) & (shares[k] > 0) & (by_class | (in_set[k] > 0))
    if n_untrusted:
        _add_worst_case(forecast, feedback, evidence, shares, places)
    for k in range(len(shares)):
        if shares[k]:
            sums, hidden = _sums(forecast, k, places[k], scores[k]), unit * shares[k]
            sums[HIDDEN] += hidden
            sums[EXPECTED] += hidden * _check_weight(evidence.chances[k], proba[k])


@compiled
def _add_worst_case(
    forecast: Forecast, feedback: Round, evidence: Evidence, shares: Array, places: Array
) -> None:
    """Cut each share to its arm's trust, and count the rest at its worst.

    Per class, an arm without trust gets the whole round. Under marginal coverage its share
    goes to the row's lowest score, or to that of the label if one was told. An arm outside
    the set is then trusted as much as it would be inside: as the least trusted member.
    """
    (in_set, scores, _, _), label = feedback.served, feedback.label
    by_class, unit = len(forecast.bins) > 1, forecast.scale[0].unit
    least_trust, lowest, untrusted = 1.0, np.inf, 0.0
    for k in range(0 if by_class else len(shares)):
        least_trust = min(least_trust, trust(evidence, k) + 1 - in_set[k] * (shares[k] > 0))
    for k in range(len(shares)):
        if shares[k]:
            trusted = trust(evidence, k) if by_class | (in_set[k] > 0) else least_trust
            if by_class and (label < 0 or label == k):
                _sums(forecast, k, places[k], scores[k])[KNOWN] += unit * (1 - trusted)
            lowest, untrusted = min(lowest, scores[k]), untrusted + shares[k] * (1 - trusted)
            shares[k] *= trusted
    if not by_class:
        score = scores[label] if label >= 0 else lowest
        _sums(forecast, 0, bin_of(score), score)[KNOWN] += unit * untrusted


@compiled
def _check_weight(chance: float, p: float) -> float:
    """Return h. That a sure class was right says nothing about where the model's errors lie."""
    return chance * (1 - chance) * (1 - p)


@inline
def _sums(forecast: Forecast, k: int, place: int, score: float) -> Array:
    """Return the sums of class ``k`` in the bin ``place``, which is to hold ``score``."""
    b, scale = np.uint64(place), forecast.scale[0]  # unsigned indices need no check
    if score <= forecast.lowest[b]:
        forecast.lowest[b] = score
        scale.first, scale.end = min(scale.first, b), max(scale.end, b + 1)
    return forecast.bins[np.uint64(min(k, len(forecast.bins) - 1)), b]


@subroutine
def rescale(forecast: Forecast, factor: float) -> None:
    """Multiply all weights by ``factor``. With 0, start afresh."""
    scale = forecast.scale[0]
    for group in range(len(forecast.bins)):
        rescale_group(forecast, group, factor)
    scale.unit = scale.unit * factor if factor else 1.0
    scale.total *= factor
    scale.squares *= factor * factor


@compiled
def rescale_group(forecast: Forecast, group: int, factor: float) -> None:
    for b in range(int(forecast.scale[0].first), int(forecast.scale[0].end)):
        for j in range(4):
            forecast.bins[group, b, j] *= factor


@subroutine
def pool(forecast: Forecast) -> None:
    """Leave in ``pooled`` the sums over all classes up to each bin, in effective rounds."""
    first, end = int(forecast.scale[0].first), int(forecast.scale[0].end)
    pooled, per_weight = forecast.pooled[first:end].reshape(-1), _per_weight(forecast)
    fill(pooled, 0.0)
    for group in range(len(forecast.bins)):
        add_to(pooled, per_weight, dense(forecast.bins[group, first:end].reshape(-1)))
    known, hidden, observed, expected = 0.0, 0.0, 0.0, 0.0
    for sums in forecast.pooled[first:end]:
        known = sums[KNOWN] = known + sums[KNOWN]
        hidden = sums[HIDDEN] = hidden + sums[HIDDEN]
        observed = sums[OBSERVED] = observed + sums[OBSERVED]
        expected = sums[EXPECTED] = expected + sums[EXPECTED]


@compiled
def _per_weight(forecast: Forecast) -> float:
    """Return the factor that makes the weights sum to their effective sample size."""
    return forecast.scale[0].total / max(forecast.scale[0].squares, _TINY)


@subroutine
def threshold_for(forecast: Forecast, group: int, level: float) -> tuple[float, float]:
    """Return the highest threshold that misses at most the share ``level`` of a group's rounds.

    As in split conformal prediction, the next round counts as one more miss. The second
    number is the share of the scores equal to the threshold that may be left out as well.
    `pool` must have run.
    """
    scale, bins, per_weight = forecast.scale[0], forecast.bins[group], _per_weight(forecast)
    first, end, size = int(scale.first), int(scale.end), 0.0
    for b in range(first, end):
        size += per_weight * (bins[b, KNOWN] + bins[b, HIDDEN])
    allowance = level * (size + 1) - 1
    if allowance <= 0:
        return -np.inf, 0.0
    whole = forecast.pooled[end - 1]
    n_rounds = whole[KNOWN] + whole[HIDDEN]
    unforeseen, hidden_share = scale.bias * n_rounds, whole[HIDDEN] / n_rounds
    worst_of_many = np.sqrt(max(np.log10(len(forecast.bins)), 1.0))  # is further off than of few
    known, hidden, observed, expected, before = 0.0, 0.0, 0.0, 0.0, 0.0
    next_mass = 0.0
    for b in range(first, end):
        known += per_weight * bins[b, KNOWN]
        hidden += per_weight * bins[b, HIDDEN]
        observed += per_weight * bins[b, OBSERVED]
        expected += per_weight * bins[b, EXPECTED]
        if known + hidden <= next_mass:
            continue
        estimate = doubt = 0.0
        if hidden > 0:
            estimate, doubt = _pooled_misses(forecast.pooled[b], whole, unforeseen, scale.noise)
        if hidden > 0 and len(forecast.bins) > 1 and known < allowance:
            guess = estimate * hidden / forecast.pooled[b, HIDDEN]
            at_stake = max(min(allowance + 1 - known, whole[HIDDEN]), 0.0)
            estimate, doubt = _class_misses(
                guess, at_stake, observed, expected / hidden, scale.bias * size
            )
            doubt *= worst_of_many
            doubt *= min(hidden_share * size / (at_stake + _TINY), 1.0)  # few rounds may be hidden
        misses = known + estimate + CAUTION * doubt
        if misses > allowance:
            return forecast.lowest[b], (allowance - before) / (misses - before)
        before, next_mass = misses, known + hidden + (allowance - misses) / _STEPS
    return -np.inf, 0.0


@compiled
def _pooled_misses(
    below: Array, whole: Array, unforeseen: float, noise: float
) -> tuple[float, float]:
    """Return how many hidden rounds score below a threshold, and the unchecked standard error.

    On either side of it the guess is corrected by (a + observed) / (a + expected), the mean of
    a gamma posterior. The two must add up to the known total, and each moves towards that in
    proportion to its variance. A biased model's guess below gets a weaker prior a. Exploring
    checks the likely classes, so the share that is ``noise`` stays unchecked.
    """
    guess_below, guess_above = below[HIDDEN], max(whole[HIDDEN] - below[HIDDEN], 0.0)
    prior_below = PRIOR * guess_below / (guess_below + unforeseen)
    low, low_variance = _corrected(guess_below, prior_below, below[OBSERVED], below[EXPECTED])
    high, high_variance = _corrected(
        guess_above, PRIOR, whole[OBSERVED] - below[OBSERVED], whole[EXPECTED] - below[EXPECTED]
    )
    share = low_variance / (low_variance + high_variance + _TINY)
    estimate = low + share * (whole[HIDDEN] - low - high)
    unchecked = max(PRIOR / (PRIOR + whole[EXPECTED]), noise)
    return max(estimate, 0.0), unchecked * np.sqrt(share * high_variance)


@compiled
def _corrected(guess: float, prior: float, observed: float, expected: float) -> tuple[float, float]:
    step = guess / (prior + expected + _TINY)
    return step * (prior + observed), step * step * (prior + observed)


@compiled
def _class_misses(
    guess: float, at_stake: float, observed: float, chance: float, unforeseen: float
) -> tuple[float, float]:
    """Return the same for one class, whose own evidence is shrunk to the pooled ``guess``.

    The evidence is weighed as if ``at_stake`` rounds were hidden below the threshold, the most
    that the level allows, since a guess of almost none could otherwise never be refuted. The
    classes of a biased model differ more: their prior is weaker, and the error larger.
    """
    spread = 1 + unforeseen / (at_stake + _TINY)
    prior = CLASS_PRIOR / spread
    evidence = prior + at_stake * chance
    error = at_stake * np.sqrt((1 + spread) / evidence)
    return (prior * guess + at_stake * observed) / evidence, prior / evidence * error
