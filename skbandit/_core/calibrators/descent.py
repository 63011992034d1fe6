"""Algorithms 1 and 2 of Wang and Qiao (2024): gradient steps on the check loss."""

from typing import Any, NamedTuple

import numpy as np

from ..evidence import Evidence, Miss
from ..jit import Array, compiled, implements, records
from ..numerics import copy, softmax
from ..parts import part
from ..round import Round, Work, label_estimate
from . import calibrate, report_experts, ties_left_out

THRESHOLD, LOSS, WEIGHT = range(3)


@part("quantile descent")
class QuantileDescent(NamedTuple):
    """One expert per rate. With a single rate this is Algorithm 1, else Algorithm 2."""

    thresholds: Array
    experts: Array  # by class, then THRESHOLD, LOSS and WEIGHT, then by expert
    rates: Array
    clock: Array
    alpha: float
    by_class: bool

    @classmethod
    def new(cls, n_classes: int, alpha: float, by_class: bool, rates: Array) -> "QuantileDescent":
        experts = np.zeros((n_classes if by_class else 1, 3, len(rates)))
        experts[:, WEIGHT] = 1 / len(rates)
        return cls(np.zeros(n_classes), experts, rates, records(1, "rounds"), alpha, by_class)

    def per_class(self) -> tuple[str, ...]:
        return ("thresholds", "experts") if self.by_class else ("thresholds",)

    def n_experts(self) -> int:
        return len(self.rates) if len(self.rates) > 1 else 0

    def refresh(self) -> None:
        """Nothing is derived from ``alpha``: later steps move towards the new level."""


@implements(calibrate, QuantileDescent)
def _calibrate(
    steps: QuantileDescent, feedback: Round, evidence: Evidence, miss: Miss, rates: Any, work: Work
) -> None:
    arm = max(feedback.arm, 0)  # with no arm, Delta is 0 for all
    delta, score = label_estimate(feedback), feedback.served.scores[arm]
    experts = steps.experts[arm * steps.by_class]
    tau, loss = experts[THRESHOLD], experts[LOSS]
    for j in range(len(steps.rates)):
        slope = steps.alpha - (score < tau[j])
        loss[j] += delta * (score - tau[j]) * slope
        tau[j] += steps.rates[j] * delta * slope

    steps.clock[0].rounds += 1
    temperature = np.sqrt(steps.clock[0].rounds + 1)
    for k in range(len(steps.thresholds)):
        if steps.by_class or k == 0:
            steps.thresholds[k] = _average(steps.experts[k], temperature)
        else:
            steps.thresholds[k] = steps.thresholds[0]


@compiled
def _average(experts: Array, temperature: float) -> float:
    """Return the mean threshold under the weights exp(-loss / temperature)."""
    tau, weights = experts[THRESHOLD], experts[WEIGHT]
    if len(tau) == 1:
        return tau[0]
    for j in range(len(tau)):
        weights[j] = -experts[LOSS, j]
    softmax(weights, 1 / temperature, weights)
    mean = 0.0
    for j in range(len(tau)):
        mean += weights[j] * tau[j]
    return mean


@implements(ties_left_out, QuantileDescent)
def _ties_left_out(steps: QuantileDescent, k: int) -> float:
    return 0.0


@implements(report_experts, QuantileDescent)
def _report_experts(steps: QuantileDescent, out: Array) -> None:
    for k in range(len(out)):
        copy(steps.experts[k * steps.by_class, WEIGHT][: out.shape[1]], out[k])
