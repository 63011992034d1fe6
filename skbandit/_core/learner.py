"""One round: look at a row, make its set, pull or offer, and learn from the feedback."""

from typing import Any, NamedTuple

from .calibrators import calibrate, ties_left_out
from .evidence import belief, estimate_miss, gather, was_tried
from .jit import Array, compiled, records
from .memory import memory
from .models import exploration_wanted, update
from .models.rewards import Rewards, is_general, observe_reward
from .numerics import GUESSES, PULLS, argmax, mix, uniform
from .parts import part
from .policies import Policy, arm_probabilities, draw, set_rates, shortlist
from .round import STREAM, Round, Work, best_allowed
from .rows import Row
from .scores import Score, conformity
from .statistics import CoverageStatistics, enter

# The rates of exploration are derived again after this many rounds, since a power is slow.
_RATES_PERIOD = 16


@part("learner", per_class=("model", "calibrator", "statistics"), per_column=("model",))
class Learner(NamedTuple):
    """All that a learner has learnt."""

    model: Any
    rewards: Rewards
    policy: Policy
    score: Score
    calibrator: Any
    statistics: CoverageStatistics
    counters: Array
    allow_empty: bool
    seed: int

    def retuned(self, policy: Policy, alpha: float, allow_empty: bool) -> "Learner":
        """Return the learner under other settings. With the same ones nothing changes."""
        calibrator = self.calibrator._replace(alpha=alpha)
        learner = self._replace(policy=policy, calibrator=calibrator, allow_empty=allow_empty)
        if alpha != self.calibrator.alpha:
            calibrator.refresh()
        if policy != self.policy or alpha != self.calibrator.alpha or not self.counters[0].rounds:
            n_classes = len(calibrator.thresholds)
            set_rates(policy, self.counters[0], n_classes, alpha, calibrator.by_class)
        return learner


def new_counters() -> Array:
    """Return the count of rounds, the means of `_track_errors`, and what `set_rates` derives."""
    rates = ("floor", "epsilon", "blind", "waiting", "distrust", "need")
    return records(1, "rounds", "checked", "accuracy", "confident", "bias", *rates)


@compiled
def make_set(learner: Learner, given_scores: Array, work: Work) -> None:
    """Score the classes, and put those that reach their thresholds in ``work.in_set``."""
    if len(given_scores):
        for k in range(len(given_scores)):
            work.scores[k] = (given_scores[k] - learner.score.least) / learner.score.span
    else:
        position = work.key + int(learner.counters[0].rounds)
        conformity(learner.score, work.proba, learner.seed, position, work.error, work.scores)
    thresholds, in_set, size = learner.calibrator.thresholds, work.in_set, 0.0
    is_tied = False
    for k in range(len(in_set)):
        in_set[k] = work.scores[k] >= thresholds[k]
        is_tied |= work.scores[k] == thresholds[k]
    if is_tied:
        _break_ties(learner, work)
    for k in range(len(work.allowed)):
        in_set[k] *= work.allowed[k]
    for k in range(len(in_set)):
        size += in_set[k]
    if size == 0 and not learner.allow_empty:
        in_set[best_allowed(work.decision, work.allowed)] = True


@compiled
def _break_ties(learner: Learner, work: Work) -> None:
    """Leave out some of the classes whose scores equal their thresholds, by the row's key."""
    position = mix(work.key, int(learner.counters[0].rounds))
    for k in range(len(work.in_set)):
        if work.scores[k] == learner.calibrator.thresholds[k]:
            u = uniform(learner.seed, GUESSES, position + k)
            work.in_set[k] = u >= ties_left_out(learner.calibrator, k)


@compiled
def weigh_arms(learner: Learner, work: Work) -> None:
    """Write the chance of pulling each arm to ``work.arm_probabilities``."""
    arm_probabilities(learner.policy, learner.counters[0], learner.calibrator, work)


@compiled
def pull(learner: Learner, work: Work, seed: int, position: int) -> int:
    """Draw an arm, with the random number at ``position`` of ``seed``."""
    weigh_arms(learner, work)
    return draw(work.arm_probabilities, uniform(seed, PULLS, position))


@compiled
def offer(
    learner: Learner, work: Work, max_size: int, seed: int, position: int, shown: Array
) -> None:
    """Choose the entries to show, and write each one's chance to ``work.arm_probabilities``."""
    u = uniform(seed, PULLS, position)
    shortlist(learner.policy, learner.counters[0], learner.calibrator, work, max_size, u, shown)


@compiled
def learn(learner: Learner, row: Row, work: Work, feedback: Round) -> None:
    """Learn from a round whose row `forward` has just been run on."""
    counters, calibrator = learner.counters[0], learner.calibrator
    observe_reward(learner.rewards, learner.model, feedback)
    if not is_general(learner.rewards):
        evidence = gather(feedback, learner.statistics.overlap, counters.floor)
        miss = estimate_miss(feedback, evidence)
        calibrate(calibrator, feedback, evidence, miss, counters.distrust)
        if feedback.kind == STREAM:
            enter(learner.statistics, feedback, evidence, miss)
            _track_errors(counters, feedback, len(work.proba), calibrator.alpha)
    update(learner.model, row, work, feedback)
    counters.rounds += 1
    if int(counters.rounds) % _RATES_PERIOD == 0:
        n_classes = len(work.proba)
        set_rates(learner.policy, counters, n_classes, calibrator.alpha, calibrator.by_class)
        wanted = min(exploration_wanted(learner.model), learner.policy.most)
        counters.epsilon = max(counters.epsilon, wanted)


@compiled
def _track_errors(counters: Any, feedback: Round, n_classes: int, alpha: float) -> None:
    """Track how often the model's best class is right, and the model's bias.

    That is its belief minus the reward, where it expects to be right. A bias of either sign
    shows that the true class often lies where the model does not foresee.
    """
    span = memory(counters.rounds, n_classes, alpha)
    best = argmax(feedback.served.proba)
    if was_tried(feedback, best):
        counters.checked += 1
        is_right = feedback.label == best
        counters.accuracy += (is_right - counters.accuracy) / min(counters.checked, span)
    expected = belief(feedback)
    if expected > 0.5:
        counters.confident += 1
        span = min(counters.confident, span)
        counters.bias += (expected - feedback.reward - counters.bias) / span
