"""Whether exactly one arm pays in each round, judged from rewards that are all 0 or 1.

If one does, an arm drawn uniformly pays with probability 1 / K, however hard, noisy or changing
the labels are. Each pull counts by its `uniform_part`. With n the count of those that paid and m
that of the others, the log likelihood ratio of T paying arms to one is

    n log T + m log((K - T) / (K - 1)).

Its largest value over T is the evidence for general rewards. That does not depend on the order of
the feedback, which may follow the reward, and rounds that still wait count against it.

Uniform pulls are dear, so more are asked for only while the arms' own regressions forecast the
rewards better than the classifier does, and the sum T of their forecasts is far from 1.
"""

from typing import Any

import numpy as np

from ..jit import Array, compiled, records
from ..round import Round, uniform_part

# Rewards are GENERAL if the user or a graded one said so, and PROVED if the test did.
OPEN, LABEL, GENERAL, PROVED = range(4)
# The evidence that proves general rewards, and that below which the proof is withdrawn.
_PROOF, _WITHDRAWN = 7.0, 1.0
# Evidence beyond the proof fades with this power of the rounds.
_FADING = 0.5
# No more uniform pulls are asked for while the regressions' T has a log ratio below this.
_REFUTED = -2.0
# The regressions choose the arm while their forecasts lead by the first log likelihood ratio.
# Once they trail by the second, the rewards are taken for labels, which ends the test's work.
_AHEAD, _BEHIND = 10.0, -30.0
# T is far from 1 beyond the first factor. It is rough, and counts as at most the second.
_FAR, _BOLDEST = 1.3, 2.5
# T is a mean over about so many rounds.
_MEMORY = 200.0
# After n rounds of suspicion the uniform share is _PROBING / sqrt(n), and at most the second.
_PROBING, _MOST_PROBING = 4.0, 0.25
# No forecast counts as surer than this, so that one round decides little.
_LEAST_FORECAST = 0.005


def new_verdict(is_open: bool) -> Array:
    counts = "paid", "unpaid", "paid_run", "unpaid_run", "longest_paid", "longest_unpaid"
    verdict = records(1, "outcome", "lead", "total", *counts, "ratio", "suspicion", "rounds")
    verdict["outcome"], verdict["total"] = OPEN if is_open else LABEL, 1.0
    return verdict


@compiled
def regressions_choose(verdict: Any) -> bool:
    return verdict.outcome == OPEN and verdict.lead > _AHEAD


@compiled
def uniform_share(verdict: Any) -> float:
    """Return the share of uniform pulls that the test asks for."""
    is_far = not 1 / _FAR < verdict.total < _FAR
    is_suspect = regressions_choose(verdict) and is_far and verdict.ratio > _REFUTED
    if is_suspect or (verdict.outcome == PROVED and verdict.ratio < _PROOF):
        return min(_PROBING / np.sqrt(1 + verdict.suspicion), _MOST_PROBING)
    return 0.0


@compiled
def weigh(verdict: Any, feedback: Round, proba: Array, expected: Array) -> None:
    """Hear a pull. ``proba`` and ``expected`` are the two forecasts of each arm's reward."""
    arm, paid, K, total = feedback.arm, feedback.reward > 0, len(proba), 0.0
    _count(verdict, feedback)
    verdict.lead += np.log(_likelihood(expected[arm], paid) / _likelihood(proba[arm], paid))
    verdict.suspicion += uniform_share(verdict) > 0
    for reward in expected:
        total += reward
    verdict.total += (total - verdict.total) / _MEMORY
    if verdict.lead < _BEHIND:
        verdict.outcome = LABEL
    elif verdict.lead > _AHEAD:
        total = min(max(verdict.total, 1 / _BOLDEST), _BOLDEST, (K + 1) / 2)
        verdict.ratio = _log_ratio(verdict.paid, verdict.unpaid, total, K)
        if _evidence(verdict, feedback.awaited, K) > _PROOF:
            verdict.outcome = PROVED


@compiled
def review(verdict: Any, feedback: Round) -> None:
    """Hear a round after the proof. A log that was sorted by reward undoes its own by its end.

    A proof may also rest on a passing fault in the rewards. So its evidence fades with each of
    the learner's own pulls, and uniform ones must renew it.
    """
    if len(feedback.shown) == 0:
        _count(verdict, feedback)
    verdict.suspicion += uniform_share(verdict) > 0
    verdict.ratio = _evidence(verdict, 0.0, len(feedback.served.proba))
    if verdict.ratio < _WITHDRAWN:
        verdict.outcome, verdict.lead = OPEN, 0.0
    elif verdict.ratio > _PROOF and len(feedback.served.arm_probabilities):
        kept = 1 - _FADING / verdict.rounds
        verdict.paid, verdict.longest_paid = kept * verdict.paid, kept * verdict.longest_paid
        verdict.unpaid *= kept
        verdict.longest_unpaid *= kept


@compiled
def _count(verdict: Any, feedback: Round) -> None:
    """Of another policy only the propensity is known, which tells enough if it is uniform."""
    chances, K = feedback.served.arm_probabilities, len(feedback.served.proba)
    part = 1.0 if abs(feedback.weight / K - 1) < _LEAST_FORECAST else 0.0
    if len(chances):
        part = uniform_part(chances, 1 / feedback.weight)
    for is_allowed in feedback.allowed:
        part *= is_allowed
    verdict.paid += part * feedback.reward
    verdict.unpaid += part * (1 - feedback.reward)
    verdict.rounds += 1
    verdict.paid_run = (verdict.paid_run + part) * feedback.reward
    verdict.unpaid_run = (verdict.unpaid_run + part) * (1 - feedback.reward)
    verdict.longest_paid = max(verdict.longest_paid, verdict.paid_run)
    verdict.longest_unpaid = max(verdict.longest_unpaid, verdict.unpaid_run)


@compiled
def _evidence(verdict: Any, awaited: float, K: int) -> float:
    """It must also stand without the longest run of either reward, which may be an outage."""
    paid, unpaid = verdict.paid, verdict.unpaid
    return min(
        _largest_ratio(paid, unpaid, awaited, K),
        _largest_ratio(max(paid - verdict.longest_paid, 0.0), unpaid, awaited, K),
        _largest_ratio(paid, max(unpaid - verdict.longest_unpaid, 0.0), awaited, K),
    )


@compiled
def _largest_ratio(paid: float, unpaid: float, awaited: float, K: int) -> float:
    """Return the largest log ratio, if the awaited pulls turn out as suits labels best."""
    n = paid + unpaid + awaited
    paid = min(max(n / K, paid), paid + awaited)
    return _log_ratio(paid, n - paid, K * paid / n, K) if n else 0.0


@compiled
def _log_ratio(paid: float, unpaid: float, total: float, K: int) -> float:
    return paid * np.log(max(total, 1e-9)) + unpaid * np.log(max(K - total, 1e-9) / (K - 1))


@compiled
def _likelihood(forecast: float, paid: bool) -> float:
    return max(forecast if paid else 1 - forecast, _LEAST_FORECAST)
