"""The default thresholds: a queue of debt sets the level, and a forecast meets it.

With g a round's estimate of (miss - alpha) on the set that was served, each class, or the
whole stream under marginal coverage, keeps

    debt <- max(0, debt + g),   squares <- squares + max(g**2, foreseen variance),
    level = alpha (1 - debt**2 / (DEBT_LIMIT**2 squares)).

While the level is not positive the class is in every set, so the debt cannot grow. That alone
proves the long-run coverage. The forecast makes the sets small, and right on short streams.
"""

from typing import Any, NamedTuple

import numpy as np

from ..evidence import Evidence, Miss, belief, is_full, trust, worst_case
from ..jit import Array, compiled, entry_point, implements, records, subroutine
from ..memory import RECENCY, memory
from ..numerics import is_flat
from ..parts import insert_classes, part
from ..round import REPLAY, STREAM, Round, Work
from . import calibrate, report_experts, ties_left_out
from .changes import has_vanished, is_surprised_more, new_cusum, new_sightings, settle, sight
from .forecast import Forecast, add_round, pool, rescale, rescale_group, threshold_for

# The debt, in standard errors, at which sets are full. Chance alone seldom takes it there.
DEBT_LIMIT = 4.0
# For speed, thresholds are derived this many times while the stream doubles in length.
_REFRESHES = 12


@part("debt")
class Debt(NamedTuple):
    """The default calibrator."""

    thresholds: Array
    ties: Array  # see `ties_left_out`
    queues: Array  # one per class, or one for all
    forecast: Forecast
    sightings: Array
    cusum: Array
    clock: Array  # the rounds of the stream, and the forecast's age, next refresh and aim
    alpha: float
    by_class: bool

    @classmethod
    def new(cls, n_classes: int, alpha: float, by_class: bool) -> "Debt":
        n_groups, clock = n_classes if by_class else 1, records(1, "rounds", "age", "due", "aim")
        clock["aim"] = 1.0
        return cls(
            np.full(n_classes, -np.inf),
            np.zeros(n_classes),
            records(n_groups, "debt", "squares"),
            Forecast.new(n_groups),
            new_sightings(n_classes),
            new_cusum(),
            clock,
            alpha,
            by_class,
        )

    def per_class(self) -> tuple[str, ...]:
        return ("thresholds", "ties", "sightings", *("queues", "forecast") * self.by_class)

    def with_classes(self, places: Array) -> "Debt":
        """A new class starts in every set."""
        grown = insert_classes(self, places)
        added = places + np.arange(len(places))
        grown.thresholds[added], grown.sightings["last"][added] = -np.inf, self.clock["rounds"]
        return grown

    def n_experts(self) -> int:
        return 0

    def refresh(self) -> None:
        """Derive the thresholds again, after ``alpha`` has changed."""
        _refresh(self)


@implements(calibrate, Debt)
def _calibrate(
    debt: Debt, feedback: Round, evidence: Evidence, miss: Miss, rates: Any, work: Work
) -> None:
    clock, is_stream = debt.clock[0], feedback.kind == STREAM
    if feedback.kind == REPLAY:
        return
    if is_stream and clock.rounds == 0:  # labelled rows need not be a sample: let them fade fast
        clock.age, clock.due = 0.0, 0.0
    clock.rounds += is_stream
    if evidence.found >= 0:
        _note_found(debt, evidence.found, feedback)
    if is_stream:
        _borrow(debt, feedback, evidence, miss)
    if (clock.rounds and not is_stream) or _is_idle(debt, feedback, evidence):
        return

    # Late feedback may begin with many rounds from before the model had learnt anything. Their
    # scores say nothing about its later ones.
    if clock.age == 1 and is_flat(feedback.served.proba):
        return
    clock.age += 1
    span = memory(clock.age, len(debt.queues), debt.alpha)
    # Shortlists that still wait may be misses, as far as fewer were heard than the model expected.
    unheard = min(rates.overtaken / min(clock.age, span), max(-rates.bias, 0.0))
    clock.aim = max(rates.aim - unheard / debt.alpha, 0.0)
    add_round(debt.forecast, feedback, evidence, rates, span, work)
    if is_stream:
        surprised = abs(feedback.reward - belief(feedback)) > 0.5
        if is_surprised_more(debt.cusum, surprised, 1 / min(clock.age, span)):
            rescale(debt.forecast, 0.0)
            clock.age, clock.due, debt.cusum[0].evidence = 0.0, 0.0, 0.0
    if clock.age >= clock.due:
        _set_thresholds(debt)
        clock.due = clock.age + max(min(clock.age, RECENCY * span) // _REFRESHES, 4)


@implements(ties_left_out, Debt)
def _ties_left_out(debt: Debt, k: int) -> float:
    return debt.ties[k]


@implements(report_experts, Debt)
def _no_experts(debt: Debt, out: Array) -> None:
    pass


@compiled
def _note_found(debt: Debt, k: int, feedback: Round) -> None:
    """One threshold for all cannot catch a class that the model has never ranked first."""
    is_new, now = debt.sightings[k].count == 0, debt.clock[0].rounds
    if feedback.kind == STREAM and is_new and not debt.by_class and k != feedback.best:
        debt.sightings[k].last = now
    elif feedback.kind == STREAM or is_new:
        sight(debt.sightings, k, now)


@compiled
def _borrow(debt: Debt, feedback: Round, evidence: Evidence, miss: Miss) -> None:
    """Add the round's g to the queues. Per class, g = y^_k (1{k is left out} - alpha)."""
    in_set, found = feedback.served.in_set, evidence.found
    if not debt.by_class:
        _enqueue(debt, 0, miss.value - debt.alpha * miss.allowed, miss.variance)
    elif found >= 0:
        _enqueue(debt, found, evidence.weight * (1 - in_set[found] - debt.alpha), 0.0)
    else:
        for k in range(len(in_set)):
            if trust(evidence, k) < 1 and (not in_set[k] or k == feedback.label):
                g = worst_case(feedback, evidence, k) * (1 - in_set[k] - debt.alpha)
                _enqueue(debt, k, g, 0.0)


@compiled
def _enqueue(debt: Debt, group: int, g: float, variance: float) -> None:
    """The foreseen ``variance`` stands in for the rare large steps that have not come yet."""
    queue = debt.queues[group]
    queue.debt = max(queue.debt + g, 0.0)
    queue.squares += max(g * g, variance)
    if queue.debt * queue.debt > DEBT_LIMIT**2 * queue.squares:
        _assign(debt, group, -np.inf, 0.0)


@compiled
def _assign(debt: Debt, group: int, threshold: float, ties: float) -> None:
    for k in range(group, group + 1 if debt.by_class else len(debt.thresholds)):
        debt.thresholds[k], debt.ties[k] = threshold, ties


@compiled
def _is_idle(debt: Debt, feedback: Round, evidence: Evidence) -> bool:
    """Say whether this was a pull that explored nothing, while sets per class were out of reach.

    Its set was full, and its worst case would only widen the sets long after exploring began.
    """
    n_classes, served = len(debt.thresholds), feedback.served
    if not debt.by_class or debt.alpha * debt.clock[0].rounds > n_classes**2:
        return False
    if evidence.is_certain or len(feedback.shown) or len(served.arm_probabilities) == 0:
        return False
    for k in range(n_classes):
        if served.in_set[k] and trust(evidence, k) < 1:
            return is_full(served.in_set, feedback.allowed)
    return False


@subroutine
def _set_thresholds(debt: Debt) -> None:
    forecast, now, n_classes = debt.forecast, debt.clock[0].rounds, len(debt.thresholds)
    settle(debt.cusum, debt.alpha)
    for k in range(n_classes * debt.by_class):
        if has_vanished(debt.sightings, k, now):
            rescale_group(forecast, k, 0.0)
    pool(forecast)
    for group in range(len(debt.queues)):
        queue = debt.queues[group]
        level = debt.alpha * (1 - queue.debt**2 / max(DEBT_LIMIT**2 * queue.squares, 1e-300))
        threshold, ties = threshold_for(forecast, group, debt.clock[0].aim * level)
        _assign(debt, group, threshold, ties)

    # A class that was never found, or has vanished, stays in every set. Under marginal coverage
    # it is taken for rare after as many rounds as the memory needs to reach its full length.
    patience = np.inf if debt.by_class else RECENCY * memory(np.inf, 1, debt.alpha)
    is_any_missing = False
    for k in range(n_classes):
        is_missing = debt.sightings[k].count == 0 or has_vanished(debt.sightings, k, now)
        if is_missing and now - debt.sightings[k].last < patience:
            debt.thresholds[k], debt.ties[k], is_any_missing = -np.inf, 0.0, True
    # No set is then empty, so a threshold near 1 would leave out even a likely class.
    for k in range(n_classes * (is_any_missing and not debt.by_class)):
        debt.thresholds[k] = min(debt.thresholds[k], 0.5)


@entry_point
def _refresh(debt: Debt) -> None:
    _set_thresholds(debt)
