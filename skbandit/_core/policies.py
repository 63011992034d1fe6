"""Policies: from a model's outputs and its set to the chance of pulling or showing each arm."""

from typing import Any, NamedTuple

import numpy as np

from .calibrators.bins import BINS_PER_DOUBLING, N_BINS, bin_of
from .errors import judge_errors
from .evidence import is_allowed, is_full
from .jit import Array, compiled, entry_point
from .numerics import argmax, copy, fill, is_flat
from .parts import part
from .round import Work, best_allowed
from .rows import dense, dot

# The weight of an arm at its threshold, beside the favourite's 1.
NEAR = 0.35
# Exploring for sets per class begins after this many times K**2 / alpha rounds.
START = 0.25
# Exploring costs little in a row whose allowed classes have less than this probability in all.
HOPELESS = 0.2
# The square root of the ratio between the odds of two scores, by how many bins they lie apart.
_ROOT_OF_RATIO = 0.5 ** (np.arange(N_BINS) / BINS_PER_DOUBLING / 2)

# The last two are the defaults, for marginal coverage and for coverage per class.
UNIFORM, SOFTMAX, GREEDY, GIVEN, INSIDE, NEAR_THRESHOLDS = range(6)


@part("policy")
class Policy(NamedTuple):
    """A rule, mixed with a share epsilon of uniform probability.

    After t rounds epsilon is ``(scale / t) ** power``, kept between ``least`` and ``most``.
    A constant one has ``least == most``. With ``scale == 0`` a default rule chooses it.
    """

    kind: int
    least: float = 0.0
    most: float = 1.0
    scale: float = 0.0
    power: float = 0.5
    error_power: float = 0.0  # epsilon is at most the model's error rate to this power
    effort: float = 0.0  # how much the rule INSIDE explores
    budget: float = 1.0  # the largest chance of pulling another arm than the predicted one
    aim: float = 1.0  # the share of the misses allowed that the default calibrator aims at
    offers_outside: bool = False  # whether shortlists explore beyond the set


@compiled
def first_paying_round(n_classes: int, alpha: float) -> float:
    """Return the round before which single pulls cannot pay for sets per class."""
    return START * n_classes**2 / alpha


@entry_point
def set_rates(policy: Policy, rates: Any, n_classes: int, alpha: float, by_class: bool) -> None:
    """Derive the rates of exploration from the rounds, and the model's errors.

    ``floor`` is the least chance that earns an arm full trust, and ``epsilon`` the uniform
    share. For sets per class, ``blind`` is the larger uniform share that finds the misses
    which the model does not foresee. ``need`` scales all exploring for marginal sets: from 0,
    while the best class alone would cover, to 1.
    """
    t, start = rates.rounds + 1, first_paying_round(n_classes, alpha)
    judge_errors(rates, alpha)
    share = min(alpha, 1 / np.sqrt(t))
    rates.floor = (min(max(share, alpha * start / t), 0.5) if by_class else share) / n_classes
    epsilon = (policy.scale / t) ** policy.power if policy.scale else alpha * share
    error = 1 - rates.accuracy
    rates.epsilon = min(policy.most, max(policy.least, min(epsilon, error**policy.error_power)))
    rates.need = min(max(error / alpha - 1, 0.0), 1.0)
    rates.blind = min(np.sqrt(1 / (alpha * t) + rates.distrust), 0.5)
    rates.aim = policy.aim
    rates.waiting = t < start and (policy.scale == 0 or policy.error_power > 0)


@compiled
def arm_probabilities(policy: Policy, rates: Any, calibrator: Any, work: Work) -> None:
    """Write the policy's distribution over the allowed arms to ``work.arm_probabilities``."""
    chances, allowed = work.arm_probabilities, work.allowed
    if policy.kind == GREEDY and len(allowed) == 0:  # the Banditron's short way
        fill(chances, rates.epsilon / len(chances))
        chances[best_allowed(work.decision, allowed)] += 1 - rates.epsilon
        least = rates.epsilon / len(chances)
    else:
        least = _mix(policy, rates, calibrator, work)
    if policy.budget < 1:
        _keep_to_budget(chances, best_allowed(work.decision, allowed), policy.budget, least)


@compiled
def _mix(policy: Policy, rates: Any, calibrator: Any, work: Work) -> float:
    """Give each arm its least chance, share the rest by the rule, and return that least."""
    chances, allowed = work.arm_probabilities, work.allowed
    n_allowed = _count_allowed(allowed, len(chances))
    outside = inside = rates.epsilon / n_allowed
    if policy.kind == UNIFORM or _knows_nothing(policy, rates, work):
        fill(chances, 1.0)
    elif policy.kind == SOFTMAX:
        copy(work.proba, chances)
    elif policy.kind == GIVEN:
        copy(work.given_policy, chances)
    else:
        fill(chances, 0.0)
        favourite = best_allowed(work.decision if policy.kind == GREEDY else work.upper, allowed)
        if policy.kind == GREEDY or work.general or len(chances) == n_allowed == 2:
            pass
        elif policy.kind == INSIDE:
            _weigh_inside(policy.effort * rates.need, rates, favourite, work)
            inside = max(inside, rates.floor * rates.need)
            if n_allowed < len(chances):
                outside = inside = max(inside, rates.floor)
        elif not (rates.waiting and is_full(work.in_set, allowed)):
            _weigh_near_thresholds(rates, calibrator, work)
            outside = inside = max(inside, rates.floor, min(rates.blind, policy.most) / n_allowed)
        chances[favourite] = 1.0
        if policy.kind != GREEDY and n_allowed < len(chances) and not work.general:
            least = min(_free_share(rates, work), policy.most) / n_allowed
            outside, inside = max(outside, least), max(inside, least)

    total, rest = 0.0, 1.0
    for k in range(len(chances)):
        chances[k] *= is_allowed(allowed, k)
        total += chances[k]
        rest -= is_allowed(allowed, k) * (inside if work.in_set[k] else outside)
    if n_allowed == 1 or total < 1e-280:
        outside = inside = 1 / n_allowed
        total, rest = 1.0, 0.0
    for k in range(len(chances)):
        chance = (inside if work.in_set[k] else outside) + chances[k] * max(rest, 0.0) / total
        chances[k] = is_allowed(allowed, k) * min(chance, 1.0)
    return inside


@compiled
def _free_share(rates: Any, work: Work) -> float:
    """Return the uniform share for a row whose likely classes are all barred.

    Its pull would be wrong anyway, unless a retired class's rows now belong to another.
    """
    belief = dot(work.proba, dense(work.allowed))
    return 1 - (belief + rates.telling * (1 - belief)) / HOPELESS


@compiled
def _knows_nothing(policy: Policy, rates: Any, work: Work) -> bool:
    """Say whether a default rule has no feedback yet, and a model that favours no class.

    Its pulls are then uniform, so that a first batch does not all go to one arm.
    """
    return rates.rounds == 0 and policy.kind >= INSIDE and is_flat(work.proba)


@compiled
def _count_allowed(allowed: Array, n_classes: int) -> int:
    for k in range(len(allowed)):
        n_classes -= not allowed[k]
    return n_classes


@compiled
def _weigh_inside(effort: float, rates: Any, favourite: int, work: Work) -> None:
    """Weigh each member of the set by sqrt(p / size). A full set cannot miss, and needs none.

    The variance of the estimated miss is the sum of p / chance over the set, which chances in
    proportion to sqrt(p) make least. The favourite's p scales them all, so that a model that is
    still flat, or is trying a new class, keeps its pulls.
    """
    if is_full(work.in_set, work.allowed):
        return
    proba, size = work.proba, 0.0
    for k in range(len(proba)):
        size += work.in_set[k]
    unforeseen = rates.distrust / len(proba)
    effort *= proba[favourite] / np.sqrt(max(size, 1.0))
    for k in range(len(proba)):
        work.arm_probabilities[k] = work.in_set[k] * effort * np.sqrt(proba[k] + unforeseen)


@compiled
def _weigh_near_thresholds(rates: Any, calibrator: Any, work: Work) -> None:
    """Weigh each arm by the square root of the ratio of its odds and its threshold's, at most 1.

    So every class has the same chance of seeing the misses that decide its threshold. A row
    whose best class is wrong less often than alpha hides little, and gets less.
    """
    error = max(1 - work.proba[argmax(work.proba)], 0.0) + rates.distrust
    thresholds = calibrator.thresholds
    effort = NEAR * np.sqrt(min(error / calibrator.alpha, 1.0))
    gaps = work.error.view(np.int64)
    for k in range(len(gaps)):  # apart from the look-up below, this loop vectorises
        gaps[k] = abs(bin_of(work.scores[k]) - bin_of(thresholds[k]))
    for k in range(len(gaps)):
        work.arm_probabilities[k] = effort * _ROOT_OF_RATIO[gaps[k]] * (thresholds[k] > -np.inf)


@compiled
def _keep_to_budget(chances: Array, predicted: int, budget: float, least: float) -> None:
    """Cut the other arms' chances to ``budget`` in all. What lies above ``least`` goes first."""
    chances[predicted], base, total = 0.0, 0.0, 0.0
    for k in range(len(chances)):
        base += min(chances[k], least)
        total += chances[k]
    if total > budget:
        of_base = min(budget / base, 1.0) if base else 0.0
        of_rest = (budget - base) / (total - base) if budget > base else 0.0
        for k in range(len(chances)):
            chances[k] = of_base * min(chances[k], least) + of_rest * max(chances[k] - least, 0.0)
    chances[predicted] = max(1 - min(total, budget), 0.0)


@compiled
def draw(chances: Array, u: float) -> int:
    """Turn the uniform number ``u`` into an arm."""
    arm = 0
    for k in range(len(chances)):
        arm = k if u >= 0 and chances[k] > 0 else arm
        u -= chances[k]
    return arm


@compiled
def shortlist(
    policy: Policy, rates: Any, calibrator: Any, work: Work, max_size: int, u: float, shown: Array
) -> None:
    """Choose the entries to show, and write each one's chance to ``work.arm_probabilities``.

    The set is shown, or its best ``max_size`` members. Marginal coverage needs no more, since
    "none of these" is a miss. Per class, and under a mask, other arms fill the places that are
    left by systematic sampling, which keeps their chances exact.
    """
    chances, allowed, spare = work.arm_probabilities, work.allowed, max_size
    for k in range(len(shown)):
        shown[k] = work.in_set[k] > 0
        spare -= shown[k]
    if spare < 0:
        _keep_best(work.decision, shown, max_size, chances)
    n_allowed = _count_allowed(allowed, len(shown))
    least = max(rates.floor, rates.blind / n_allowed)
    if policy.offers_outside and not len(shown) == n_allowed == 2:
        _weigh_near_thresholds(rates, calibrator, work)
    else:
        fill(chances, 0.0)
        least = rates.floor * (n_allowed < len(shown))

    total = 0.0
    for k in range(len(shown)):
        chances[k] = min(chances[k] + least, 1.0) * (is_allowed(allowed, k) and not shown[k])
        total += chances[k]
    factor = min(max(spare, 0) / total, 1.0) if total else 0.0
    for k in range(len(shown)):
        chances[k] *= factor
        u -= chances[k]
        if shown[k]:
            chances[k] = 1.0
        elif u < 0 and chances[k] > 0 and spare > 0:
            shown[k], u, spare = True, u + 1, spare - 1


@compiled
def _keep_best(values: Array, members: Array, n_kept: int, marks: Array) -> None:
    """Keep the ``n_kept`` members with the largest values. ``marks`` is scratch space."""
    fill(marks, 0.0)
    for _ in range(n_kept):
        best = best_allowed(values, members)
        marks[best], members[best] = 1.0, False
    for k in range(len(members)):
        members[k] = marks[k] > 0
