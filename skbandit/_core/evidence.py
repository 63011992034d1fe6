"""What a round shows about its true class, with no trust in the model or in who told a label.

An arm that had the chance pi of being pulled or shown has the trust T = min(1, pi / floor).
The share T of each estimate is weighted by 1 / pi, and is unbiased. The rest takes the worst
case that the feedback leaves open. So under any policy no weight exceeds 1 + 1 / floor, and
misses are never underestimated on average.
"""

from typing import NamedTuple

import numpy as np

from .jit import Array, compiled, records, subroutine
from .memory import RECENCY
from .parts import part
from .round import Round, is_ruled_out, unreached
from .rows import dense, dot


class Evidence(NamedTuple):
    """What the random draw of a round revealed."""

    found: int  # the true class if the draw revealed it, else -1: the round is then hidden
    weight: float  # how many rounds of its class a found one stands for: 1 + T (1 / pi - 1)
    chances: Array  # each arm's pi
    largest_weight: float  # 1 / floor
    is_certain: bool  # whether any draw would have revealed the class
    is_masked: bool  # whether some arm was not allowed


class Miss(NamedTuple):
    """An estimate of whether a round's set missed its true class."""

    value: float
    allowed: float  # an estimate of whether the true class was allowed
    variance: float  # of `value`, as the model foresees it
    unverified: float  # how much of `value` is a worst case


@part("overlap", per_class=("chances", "sums"))
class Overlap(NamedTuple):
    """Stands in for the arm probabilities of another policy, whose log has only the pulled arm's.

    With w = 1 / propensity, an arm's chance is taken to be sum(w) / sum(w**2) over its recent
    pulls. It is 0 if sum(w) falls clearly short of the number of rounds.
    """

    chances: Array
    sums: Array
    clock: Array

    @classmethod
    def new(cls, n_classes: int) -> "Overlap":
        sums = records(n_classes, "rounds", "weight", "variance")
        return cls(np.full(n_classes, 1 / n_classes), sums, records(1, "rounds"))


@subroutine
def _observe_overlap(overlap: Overlap, arm: int, weight: float, allowed: Array) -> None:
    overlap.clock[0].rounds += 1
    kept = 1 - RECENCY / (overlap.clock[0].rounds + RECENCY * len(overlap.sums))
    for k in range(len(overlap.sums)):
        sums, w = overlap.sums[k], weight * (k == arm)
        sums.rounds = kept * sums.rounds + (len(allowed) == 0 or allowed[k])
        sums.weight = kept * sums.weight + w
        sums.variance = kept * kept * sums.variance + w * (w - 1)
        overlap.chances[k] = sums.weight / (sums.weight + 2 * sums.variance + 1e-300)
        if unreached(sums.rounds, sums.weight, sums.variance) > 1e-9 * sums.rounds:
            overlap.chances[k] = 0.0


@compiled
def gather(feedback: Round, overlap: Overlap, floor: float) -> Evidence:
    """Return the evidence of a round. Between two classes, trying either reveals the true one."""
    chances, is_masked = feedback.served.arm_probabilities, False
    if len(feedback.shown):
        chances = feedback.propensity
    elif len(chances) == 0:
        chances = overlap.chances
    for k in range(len(feedback.allowed)):
        is_masked |= not feedback.allowed[k]
    is_sure = len(feedback.shown) == 0 or max(chances[0], chances[1]) == 1  # that an arm is tried
    is_told = feedback.reward == 1 or not (was_tried(feedback, 0) and was_tried(feedback, 1))
    if len(chances) == 2 and not is_masked and is_sure and is_told:
        found = feedback.arm if feedback.reward == 1 else int(was_tried(feedback, 0))
        return Evidence(found, 1.0, chances, 1 / floor, True, False)
    found = feedback.arm if feedback.reward == 1 else -1
    excess = min(chances[max(found, 0)] / floor, 1.0) * (feedback.weight - 1)
    return Evidence(found, 1 + min(excess, 1 / floor), chances, 1 / floor, False, is_masked)


@compiled
def note_overlap(overlap: Overlap, feedback: Round) -> None:
    """Learn from a pull of another policy. A sure pull that was right hides nothing."""
    is_foreign = len(feedback.served.arm_probabilities) == 0 and len(feedback.shown) == 0
    if is_foreign and not (feedback.reward == 1 and feedback.weight == 1):
        _observe_overlap(overlap, feedback.arm, feedback.weight, feedback.allowed)


@compiled
def was_tried(feedback: Round, k: int) -> bool:
    """Say whether arm ``k`` was pulled or shown."""
    return feedback.shown[k] if len(feedback.shown) else k == feedback.arm


@compiled
def is_allowed(allowed: Array, k: int) -> bool:
    return len(allowed) == 0 or allowed[k]


@compiled
def is_full(in_set: Array, allowed: Array) -> bool:
    """Say whether a set holds every allowed class."""
    left_out = float(len(in_set))
    for k in range(len(in_set)):
        left_out -= in_set[k]
    for k in range(len(allowed)):
        left_out -= not allowed[k] and not in_set[k]
    return left_out == 0


@compiled
def trust(evidence: Evidence, k: int) -> float:
    # The margin lets a chance that was rounded to just under the floor count in full.
    return min(evidence.chances[k] * evidence.largest_weight * (1 + 1e-6), 1.0)


@compiled
def worst_case(feedback: Round, evidence: Evidence, k: int) -> float:
    """Return 1 - T if class ``k`` may be the true one of a hidden round, else 0."""
    may_be = is_allowed(feedback.allowed, k) and not is_ruled_out(feedback, k)
    return may_be * (1 - trust(evidence, k))


@compiled
def estimate_miss(feedback: Round, evidence: Evidence) -> Miss:
    """Estimate whether the served set missed the true class."""
    in_set = feedback.served.in_set
    if evidence.is_certain:
        return Miss(1.0 - in_set[evidence.found], 1.0, 0.0, 0.0)
    if evidence.is_masked:
        return _miss_from_outside(feedback, evidence)
    if is_full(in_set, feedback.allowed):
        return Miss(0.0, 1.0, 0.0, 0.0)
    return _miss_from_inside(feedback, evidence)


@compiled
def _miss_from_inside(feedback: Round, evidence: Evidence) -> Miss:
    """Return 1 minus the sum of y^ over the set, which needs no pull outside it.

    y^_k = T (p_k + 1{k was tried} (1{y = k} - p_k) / pi_k) + (1 - T) 1{y is known to be k}.
    """
    in_set, proba, label = feedback.served.in_set, feedback.served.proba, feedback.label
    covered, variance, doubt = 0.0, 0.0, 0.0
    for k in range(len(in_set)):
        weight = 1 / max(evidence.chances[k], 1 / evidence.largest_weight)
        trusted = in_set[k] * trust(evidence, k)
        covered += trusted * proba[k]
        variance += trusted * proba[k] * (1 - proba[k]) * (weight - 1)
        doubt += in_set[k] - trusted
    for k in range(len(feedback.shown)):
        if feedback.shown[k] and in_set[k]:
            weight = min(1 / evidence.chances[k], evidence.largest_weight)
            covered += weight * ((k == evidence.found) - proba[k])
    if len(feedback.shown) == 0 and in_set[feedback.arm]:
        weight = min(trust(evidence, feedback.arm) * feedback.weight, evidence.largest_weight)
        covered += weight * (feedback.reward - proba[feedback.arm])
    if label >= 0:
        covered += in_set[label] * (1 - trust(evidence, label))
    return Miss(1 - covered, 1.0, variance, min(doubt, 1.0) * (label < 0))


@compiled
def _miss_from_outside(feedback: Round, evidence: Evidence) -> Miss:
    """Count only the classes that were found, since under a mask none may be the true one."""
    in_set, proba, found = feedback.served.in_set, feedback.served.proba, evidence.found
    variance, worst = 0.0, 0.0
    for k in range(len(in_set)):
        if feedback.allowed[k] and not in_set[k]:
            variance += proba[k] / max(evidence.chances[k], 1 / evidence.largest_weight)
            worst = max(worst, worst_case(feedback, evidence, k))
    if found < 0:
        return Miss(worst, worst, variance, worst)
    return Miss(evidence.weight * (1 - in_set[found]), evidence.weight, variance, 0.0)


@compiled
def belief(feedback: Round) -> float:
    """Return the probability that the model gave to the arm pulled, or to all the entries shown."""
    if len(feedback.shown) == 0:
        return feedback.served.proba[feedback.arm]
    return dot(feedback.served.proba, dense(feedback.shown))
