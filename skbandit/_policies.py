"""From the parameters that govern pulls and sets to the parts of a learner."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import policies
from ._core.calibrators.debt import Debt
from ._core.calibrators.descent import QuantileDescent
from ._core.jit import Array
from ._core.policies import Policy
from ._input.validation import check_number, check_option, is_auto

# The values of the conformal estimator's parameter `policy`.
NAMED = {
    "auto": policies.NEAR_THRESHOLDS,
    "uniform": policies.UNIFORM,
    "softmax": policies.SOFTMAX,
    "greedy": policies.GREEDY,
}
# How much each estimator explores for marginal sets. The kernel learner puts mistakes first.
EFFORT, KERNEL_EFFORT = 0.8, 0.025
# A user's model may learn from right pulls alone, and then needs uniform ones to find what it
# gets wrong. Their share is its error rate to this power. Precomputed probabilities may be fixed.
ERROR_POWERS = {"trained": 1.0, "precomputed": 3.0}
# One step of the Banditron upsets one or two of its K outputs, and can double their misses. So its
# marginal sets hold back this share of the misses, over K.
BANDITRON_RESERVE = 0.8
# Under a small budget a model neglects its hardest class, and too few pulls are left to notice.
# Sets per class then aim at this share of the misses plus the budget.
BUDGET_AIM = 0.7


def make_policy(
    rule: Any, coverage: str, eta_threshold: Any, exploration: Any, budget: Any, n_classes: int,
    alpha: float,
) -> Policy:  # fmt: skip
    """Return the policy for ``rule``: a function, one of `NAMED`, or an estimator's own.

    Those are ``"optimistic"`` for the kernel learner, ``"idpk"``, ``"banditron"``,
    ``"published loss"``, and those of `ERROR_POWERS`.
    """
    by_class, is_published = coverage == "class", not is_auto(eta_threshold)
    kind = policies.GIVEN if callable(rule) else NAMED.get(rule, policies.NEAR_THRESHOLDS)
    # Without a default rule, or for Algorithms 1 and 2, only uniform pulls find the misses.
    policy = Policy(kind, 0.02, 0.5, 0.09 * n_classes**2 / alpha)
    if rule == "banditron":
        scale = n_classes / alpha if by_class else n_classes
        aim = 1 - BANDITRON_RESERVE / n_classes
        policy = Policy(policies.GREEDY, 0.001, 0.5, float(scale), 1 / 3, aim=aim)
    elif rule == "published loss":
        policy = policy._replace(least=policy.most)  # a step goes with 1 / propensity, uncapped
    elif rule == "idpk":
        policy = policy._replace(kind=policies.SOFTMAX, least=0.05, most=0.5 if by_class else 0.05)
    elif kind == policies.NEAR_THRESHOLDS and not is_published:
        power = 0.0 if (rule, n_classes) == ("trained", 2) else ERROR_POWERS.get(rule, 0.0)
        policy = policy._replace(least=0.0, error_power=power) if power else Policy(kind)
        if not by_class:
            effort = KERNEL_EFFORT if rule == "optimistic" else EFFORT
            policy = policy._replace(kind=policies.INSIDE, effort=effort)

    policy = policy._replace(offers_outside=by_class or is_published)
    if budget is not None:
        policy = policy._replace(budget=check_number(budget, "exploration_budget", 0, 1, "both"))
    if by_class:
        policy = policy._replace(aim=min(BUDGET_AIM + policy.budget, 1.0))
    if is_auto(exploration):
        return policy
    if policy.kind == policies.UNIFORM:
        raise ValueError(f'exploration={exploration} would have no effect with policy="uniform".')
    share = check_number(exploration, "exploration", 0, 1, "both")
    return policy._replace(least=share, most=share)


def checked_policy(policy: Callable[[Array], Any]) -> Callable[[Array], Array]:
    """Return a user's policy, refusing any answer that is not a distribution for each row."""

    def checked(proba: Array) -> Array:
        answer = np.array(policy(proba), float, order="C")
        if answer.shape != proba.shape:
            raise ValueError(f"policy must return the shape {proba.shape}, got {answer.shape}.")
        if not (answer.min() >= 0 and np.abs(answer.sum(axis=1) - 1).max() < 1e-4):
            raise ValueError("policy must return probabilities: none negative, each row's sum 1.")
        return answer

    return checked


def make_calibrator(eta_threshold: Any, coverage: Any, alpha: float, n_classes: int) -> Any:
    by_class = check_option(coverage, "coverage", ("class", "marginal")) == "class"
    if is_auto(eta_threshold):
        return Debt.new(n_classes, alpha, by_class)
    given = list(eta_threshold) if np.ndim(eta_threshold) == 1 else [eta_threshold]
    if not given:
        raise ValueError('eta_threshold must be "auto", a rate or a non-empty list of rates.')
    rates = [check_number(rate, "eta_threshold", 0, np.inf, "neither") for rate in given]
    return QuantileDescent.new(n_classes, alpha, by_class, np.array(rates))


def alpha_of(confidence_level: Any) -> float:
    return 1 - check_number(confidence_level, "confidence_level", 0, 1, "neither")
