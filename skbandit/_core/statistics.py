"""Running sums from which the coverage of past sets is estimated, without labels."""

from typing import NamedTuple

import numpy as np

from .evidence import Evidence, Miss, Overlap, estimate_miss, gather, note_overlap
from .jit import Array, compiled, entry_point, records
from .numerics import copy
from .parts import part
from .round import LEAST_PROPENSITY, N_SERVED, STREAM, Round, importance_weight, make_round


@part("coverage statistics", per_class=("left_out", "foreseen", "sums", "overlap"))
class CoverageStatistics(NamedTuple):
    """Sums over the rounds of the stream."""

    left_out: Array  # per class, the rounds whose set lacked it although it was allowed
    foreseen: Array  # the model's probabilities of the class in those rounds
    # Per class, the weights of its right pulls inside and outside the set, with their squares,
    # and the number, weight and variance of its probes: pulls in the rounds that left it out.
    sums: Array
    overall: Array  # the fields of `Miss`, and the squares of its value
    overlap: Overlap

    @classmethod
    def new(cls, n_classes: int) -> "CoverageStatistics":
        right = ("inside", "inside_squares", "outside", "outside_squares")
        sums = records(n_classes, *right, "probes", "probe_weight", "probe_variance")
        overall = records(1, "misses", "count", "variance", "unverified", "squares")
        return cls(np.zeros(n_classes), np.zeros(n_classes), sums, overall, Overlap.new(n_classes))

    @classmethod
    def of_log(
        cls, sets: Array, table: Array, shown: Array, propensity: Array
    ) -> "CoverageStatistics":
        """Return the sums for any ``sets``, from the arrays of a log's `Rounds`."""
        statistics, n_classes = cls.new(sets.shape[1]), sets.shape[1]
        if len(shown) == 0:
            shown, propensity = np.zeros((1, n_classes), bool), np.zeros((1, n_classes))
        _enter_all(statistics, sets, table, shown, propensity, np.zeros((N_SERVED, n_classes)))
        return statistics


@compiled
def enter(statistics: CoverageStatistics, feedback: Round, evidence: Evidence, miss: Miss) -> None:
    """Count a round. A set that ``max_size`` cut short counts as it was shown."""
    in_set, proba, allowed = feedback.served.in_set, feedback.served.proba, feedback.allowed
    for k in range(len(in_set)):
        statistics.left_out[k] += 1 - in_set[k]
        statistics.foreseen[k] += (1 - in_set[k]) * proba[k]
    for k in range(len(allowed)):
        if not allowed[k] and not in_set[k]:
            statistics.left_out[k] -= 1
            statistics.foreseen[k] -= proba[k]

    is_cut = False
    for k in range(len(feedback.shown) * (len(feedback.served.arm_probabilities) > 0)):
        if in_set[k] and not feedback.shown[k]:
            is_cut = True
            statistics.left_out[k] += 1
            statistics.foreseen[k] += proba[k]
    found = evidence.found
    is_inside = found >= 0 and in_set[found] > 0 and not (is_cut and not feedback.shown[found])
    if is_cut:
        miss = Miss(1.0 - is_inside, 1.0, 0.0, 0.0)

    overall = statistics.overall[0]
    overall.misses += miss.value
    overall.squares += miss.value * miss.value
    overall.count += miss.allowed
    overall.variance += miss.variance
    overall.unverified += miss.unverified

    weight = 1.0 if evidence.is_certain else feedback.weight
    if is_inside:
        statistics.sums[found].inside += weight
        statistics.sums[found].inside_squares += weight * weight
    elif found >= 0:
        statistics.sums[found].outside += weight
        statistics.sums[found].outside_squares += weight * weight

    if evidence.is_certain:
        for k in range(2):
            _probe(statistics, in_set, k, 1.0)
    elif len(feedback.shown) == 0:
        _probe(statistics, in_set, feedback.arm, weight)
    else:
        for k in range(len(in_set)):
            if feedback.shown[k]:
                _probe(statistics, in_set, k, importance_weight(evidence.chances[k], len(in_set)))
    note_overlap(statistics.overlap, feedback)


@compiled
def _probe(statistics: CoverageStatistics, in_set: Array, k: int, weight: float) -> None:
    if not in_set[k]:
        sums = statistics.sums[k]
        sums.probes += 1
        sums.probe_weight += weight
        sums.probe_variance += weight * (weight - 1)


@entry_point
def _enter_all(
    statistics: CoverageStatistics, sets: Array, table: Array, shown: Array, propensity: Array,
    served: Array,
) -> None:  # fmt: skip
    for i in range(len(table)):
        arm, reward, chance, told = int(table[i, 0]), table[i, 1], table[i, 2], int(table[i, 3])
        line, width = min(i, len(shown) - 1), sets.shape[1] * (arm < 0)
        copy(sets[i], served[0])
        feedback = make_round(
            arm, reward, chance, told, shown[line][:width], propensity[line][:width], shown[0][:0],
            served, False, STREAM, 0.0,
        )  # fmt: skip
        evidence = gather(feedback, statistics.overlap, LEAST_PROPENSITY)
        enter(statistics, feedback, evidence, estimate_miss(feedback, evidence))
