"""The record of a round, and the space in which the parts of a learner work on it."""

from typing import Any, NamedTuple

import numpy as np

from .jit import Array, compiled
from .numerics import argmax
from .simd import aligned_zeros

# A logged propensity below this is taken for a fault in the log, not for a pull with
# odds of a million to one.
LEAST_PROPENSITY = 1e-6
# Chance alone all but never leaves a sum of weights this many standard errors short.
OVERLAP_ERRORS = 6.0

# The kinds of round: one of the stream, a labelled row that need not be a sample of the
# stream, and a round whose row the model has learnt before, and so scores too well.
STREAM, WARM_UP, REPLAY = range(3)
# The lines of the array that holds what was served, each with an entry per class.
N_SERVED = 4
# A model may look at so many rows at once. It is a multiple of four.
AHEAD = 16


class Served(NamedTuple):
    """What the learner answered when it decided a round, before any feedback."""

    in_set: Array  # 1 for the members of the prediction set, else 0
    scores: Array
    proba: Array
    arm_probabilities: Array  # of being pulled or shown; empty for another policy's round


class Round(NamedTuple):
    """All that models and calibrators know of a round: a pull, a shortlist or a label.

    ``reward * weight`` is the label estimate Delta of the class ``arm``. A shortlist counts
    as a right pull of the entry picked, and has no arm if none of its entries was. ``label``
    is for models only, because the labels that people tell may be selected in any way.
    """

    arm: int  # or -1
    reward: float
    weight: float  # 1 / the arm's propensity
    label: int  # the true class, if a right pull, a pick or a correction told it, else -1
    shown: Array  # the shortlist, as a mask; empty for a single pull
    propensity: Array  # each entry's chance of being shown; empty for a single pull
    allowed: Array  # a mask; empty if every arm was allowed
    served: Served
    best: int  # the class that the model then thought likeliest
    kind: int
    awaited: float  # the sum of `uniform_part` over the pulls whose feedback is still to come


class Work(NamedTuple):
    """What is known about one row, and space to work on it."""

    key: int  # the row's fingerprint
    ahead: int  # how many more of the rows of the model's `look_ahead` follow it
    prior: Array  # the prior's log probabilities; empty if there is no prior
    allowed: Array  # a mask; empty if every arm is allowed
    given_policy: Array  # the arm probabilities of a user's policy; else empty
    general: bool  # whether any number of arms may pay, so that no single class is right
    served: Array  # the next four as one array
    in_set: Array
    scores: Array  # conformity scores
    proba: Array  # the model's beliefs about the class
    arm_probabilities: Array
    decision: Array  # the model's raw outputs
    upper: Array  # an upper confidence bound on each
    error: Array  # minus the gradient of the loss in the outputs
    spare: Array  # for the calibrator's own use, as `error` is until the model learns
    features: Array  # the row after scaling
    hidden: Array  # for the model's own use
    single: Array  # likewise, in single precision


class Scratch(NamedTuple):
    """The memory behind `Work`, in few pieces because each costs time to pass in."""

    per_class: Array
    double: Array
    single: Array
    n_features: int


def new_scratch(n_classes: int, n_features: int, n_hidden: int) -> Scratch:
    per_class, double = np.zeros((N_SERVED + 4, n_classes)), np.zeros(n_features + n_hidden)
    return Scratch(per_class, double, aligned_zeros((n_hidden,), np.float32), n_features)


@compiled
def carve(
    scratch: Scratch, key: int, ahead: int, prior: Array, allowed: Array, given_policy: Array,
    general: bool,
) -> Work:  # fmt: skip
    a, d = scratch.per_class, scratch.n_features
    return Work(
        key, ahead, prior, allowed, given_policy, general,
        a[:N_SERVED], a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
        scratch.double[:d], scratch.double[d:], scratch.single,
    )  # fmt: skip


@compiled
def importance_weight(propensity: Any, n_classes: int) -> Any:
    """Return 1 / propensity, of a number or an array. A faulty one weighs as a uniform pull."""
    faulty = propensity < LEAST_PROPENSITY
    return (1 - faulty) / (propensity + faulty) + faulty * n_classes


@compiled
def uniform_part(chances: Array, propensity: float) -> float:
    """Return the chance that a pull came from the share of ``chances`` that all arms have."""
    least = propensity
    for chance in chances:
        least = chance if chance < least else least
    return least / propensity


@compiled
def make_round(
    arm: int, reward: float, propensity: float, told: int, shown: Array, propensities: Array,
    allowed: Array, served: Array, is_own: bool, kind: int, awaited: float,
) -> Round:  # fmt: skip
    """Return the record of a round. ``is_own`` says that ``served`` is from its decision."""
    if len(shown):
        arm = told if reward > 0 else -1
        propensity = propensities[arm] if reward > 0 else 1.0
    n_classes, label = served.shape[1], arm if reward == 1 else told
    record = Served(served[0], served[1], served[2], served[3][: n_classes * is_own])
    weight = importance_weight(propensity, n_classes)
    best = argmax(record.proba)
    return Round(
        arm, reward, weight, label, shown, propensities, allowed, record, best, kind, awaited
    )


@compiled
def unreached(n: Any, total: Any, variance: Any) -> Any:
    """Return in how many of ``n`` rounds an arm clearly had no chance of being pulled.

    If it always had one, the weights w of its pulls sum to n on average. ``total`` is their
    sum, and ``variance`` that of w (w - 1).
    """
    return np.maximum(n - total - OVERLAP_ERRORS * np.sqrt(variance), 0.0)


@compiled
def label_estimate(feedback: Round) -> float:
    """Return Delta for the round's arm. It is 0 for the others, and 1{y = k} on average."""
    return feedback.reward * feedback.weight


@compiled
def is_ruled_out(feedback: Round, k: int) -> bool:
    """Say whether the round shows that class ``k`` is not the true one."""
    if feedback.label >= 0:
        return k != feedback.label
    return feedback.shown[k] if len(feedback.shown) else k == feedback.arm


@compiled
def by_elimination(feedback: Round) -> Round:
    """Return the round with the label that a wrong pull between two classes implies."""
    arm, label = feedback.arm, feedback.label
    if len(feedback.served.proba) == 2 and label < 0 <= arm:
        label = 1 - arm
    return Round(arm, feedback.reward, feedback.weight, label, *feedback[4:])


@compiled
def best_allowed(values: Array, allowed: Array) -> int:
    """Return the first of the allowed arms with the largest value. An empty mask allows all."""
    if len(allowed) == 0:
        return argmax(values)
    best = 0
    for k in range(len(values)):
        if allowed[k] and (not allowed[best] or values[k] > values[best]):
            best = k
    return best
