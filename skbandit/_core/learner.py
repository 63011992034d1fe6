"""One round: look at a row, make its set, pull or offer, and learn from the feedback."""

from typing import Any, NamedTuple

from .calibrators import calibrate, ties_left_out
from .errors import ERROR_FIELDS, track_errors
from .evidence import estimate_miss, gather, is_allowed
from .jit import Array, compiled, records
from .memory import memory
from .models import exploration_wanted, has_seen_general_rewards, update
from .numerics import GUESSES, PULLS, mix, uniform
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


def new_counters(general: bool) -> Array:
    """Return the count of rounds, the model's errors, and what `set_rates` derives.

    Rewards are ``general`` while no single class is right. Once ``graded``, they stay so.
    """
    rates = ("floor", "epsilon", "blind", "waiting", "need", "aim")
    counters = records(1, "rounds", "general", "graded", "overtaken", *ERROR_FIELDS, *rates)
    counters["general"] = counters["graded"] = general
    return counters


@compiled
def make_set(learner: Learner, given_scores: Array, work: Work) -> None:
    """Score the classes, and put those that reach their thresholds in ``work.in_set``."""
    if len(given_scores):
        for k in range(len(given_scores)):
            work.scores[k] = (given_scores[k] - learner.score.least) / learner.score.span
    else:
        position = work.key + int(learner.counters[0].rounds)
        conformity(learner.score, work.proba, learner.seed, position, work.error, work.scores)
    thresholds, in_set = learner.calibrator.thresholds, work.in_set
    is_tied = has_member = False
    for k in range(len(in_set)):
        in_set[k] = work.scores[k] >= thresholds[k]
        is_tied |= work.scores[k] == thresholds[k]
        has_member |= work.scores[k] > thresholds[k]
    if is_tied or len(work.allowed):
        has_member = _thin_out(learner, work)
    if not (has_member or learner.allow_empty):
        in_set[best_allowed(work.decision, work.allowed)] = True


@compiled
def _thin_out(learner: Learner, work: Work) -> bool:
    """Leave out barred classes, and by the row's key some tied ones. Say whether any remain."""
    position, has_member = mix(work.key, int(learner.counters[0].rounds)), False
    for k in range(len(work.in_set)):
        if work.scores[k] == learner.calibrator.thresholds[k]:
            u = uniform(learner.seed, GUESSES, position + k)
            work.in_set[k] = u >= ties_left_out(learner.calibrator, k)
        work.in_set[k] *= is_allowed(work.allowed, k)
        has_member |= work.in_set[k] > 0
    return has_member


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
    counters, calibrator, n_classes = learner.counters[0], learner.calibrator, len(work.proba)
    if 0 < feedback.reward < 1:
        counters.graded = 1.0
    if not (work.general or counters.graded):
        evidence = gather(feedback, learner.statistics.overlap, counters.floor)
        miss = estimate_miss(feedback, evidence)
        calibrate(calibrator, feedback, evidence, miss, counters, work)
        if feedback.kind == STREAM:
            enter(learner.statistics, feedback, evidence, miss)
            track_errors(counters, feedback, memory(counters.rounds, n_classes, calibrator.alpha))
    update(learner.model, row, work, feedback)
    counters.general = counters.graded or has_seen_general_rewards(learner.model)
    counters.rounds += 1
    if int(counters.rounds) % _RATES_PERIOD == 0:
        set_rates(learner.policy, counters, n_classes, calibrator.alpha, calibrator.by_class)
        wanted = min(exploration_wanted(learner.model), learner.policy.most)
        counters.epsilon = max(counters.epsilon, wanted)
