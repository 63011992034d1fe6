"""A policy's mean reward, from a log."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.logs import Log
from .._input.validation import check_count, check_number, check_option
from .._input.weights import Trials, check_overlap, self_normalised
from .._unwrap import learner_of, transform
from ._policy import read_policy
from ._rewards import cross_fit, read_features, straighten
from ._terms import bounds, pull_terms, shortlist_terms

_SHORT_NAMES = {"doubly_robust": "dr", "self_normalised": "snips", "inverse_propensity": "ips"}


@dataclass(frozen=True)
class PolicyValue:
    """An estimate of a policy's mean reward.

    Attributes
    ----------
    value : float
        The estimate, kept inside [0, 1].
    interval : tuple of float
        A confidence interval inside [0, 1]. It widens with the evidence that overlap is lacking.
    effective_sample_size : float
        How many rounds of the policy itself the log is worth.
    overlap : bool
        False if the log clearly had no chance of pulling the policy's arm in some rounds.
        The interval then allows any reward in those, and ``value`` is not to be trusted.
    method : str
        ``"dr"``, ``"snips"`` or ``"ips"``.
    """

    value: float
    interval: tuple[float, float]
    effective_sample_size: float
    overlap: bool
    method: str


def policy_value(
    estimator: Any,
    X: Any,
    feedback: Log,
    method: str = "dr",
    *,
    classes: Any = None,
    interval_level: float = 0.95,
    clip: float | None = None,
    reward_model: Any = None,
    cv: int = 3,
    random_state: Any = 0,
) -> PolicyValue:
    """Estimate the mean reward of playing ``estimator.predict``, or any other policy.

    Parameters
    ----------
    estimator : estimator, or array-like of shape (n_rounds,) or (n_rounds, n_classes)
        Any fitted classifier, pipeline or search. Or the arm that a policy would play in each
        round, or its probability of each arm, as ``arm_probabilities`` returns them. It must
        not have learnt from these rounds, which is checked for skbandit's own estimators.
    X : array-like of shape (n_rounds, n_features), or None
        The logged contexts, as the estimator takes them. Beside a table they serve only the
        reward model, and with None the doubly robust estimate is the self-normalised one.
    feedback : Feedback or ShortlistFeedback
        The logged rounds, or a sum of such logs. Corrections and picks outside a shortlist are
        not used, since people may give them selectively.
    method : {"dr", "snips", "ips"}, default="dr"
        Doubly robust, self-normalised, or plain inverse propensity. The first has the
        least error, and the last is exactly unbiased. Shortlists count by inverse propensity
        under all three, because a guess would only add to their noise.
    classes : array-like of shape (n_classes,), optional
        For a table: the class of each column of the probabilities, and of an unnamed
        ``shown``. By default, a DataFrame's column names, or else the log's classes, sorted.
    interval_level : float, default=0.95
        The confidence of the interval.
    clip : float, optional
        The largest weight that a round may have. Clipping trades variance for bias, and
        the interval widens by the most that the bias can be.
    reward_model : regressor, optional
        For ``"dr"``: predicts the reward from the transformed row followed by the arm,
        one-hot. By default a :class:`~skbandit.KernelBanditClassifier` learns the log.
    cv : int, default=3
        For ``"dr"``: the number of folds. Each row's reward is predicted by a model that
        was fitted on the other folds.
    random_state : int, RandomState instance or None, default=0
        Seeds the folds and the default reward model.

    Returns
    -------
    PolicyValue
        The estimate and its uncertainty.

    Examples
    --------
    >>> from skbandit import BanditronClassifier, BanditSimulator
    >>> from skbandit import KernelBanditClassifier
    >>> from skbandit.datasets import load_pendigits
    >>> from skbandit.off_policy import policy_value
    >>> X, y = load_pendigits(return_X_y=True)
    >>> old = BanditSimulator(BanditronClassifier(exploration=0.5), random_state=0)
    >>> history = old.fit(X, y).history_
    >>> rows, log = X[history.index], history.feedback
    >>> new = KernelBanditClassifier(random_state=0).fit(rows[:8000], log[:8000])
    >>> policy_value(new, rows[8000:], log[8000:]).value > 0.9
    True
    """
    check_option(method, "method", [*_SHORT_NAMES.values(), *_SHORT_NAMES])
    method = _SHORT_NAMES.get(method, method)
    tail = (1 - check_number(interval_level, "interval_level", 0, 1, "neither")) / 2
    cap = np.inf if clip is None else check_number(clip, "clip", 1, np.inf, "both")
    check_count(cv, "cv", 2)
    if reward_model is not None and (method != "dr" or X is None):
        raise ValueError('reward_model would have no effect: it needs X and method="dr".')
    method = "snips" if method == "dr" and X is None else method
    if isinstance(feedback, Log) and not len(feedback):
        raise ValueError("The log has no rounds.")

    policy, encoder = read_policy(estimator, X, feedback, classes)
    rounds = feedback._with_columns(classes).encode(encoder)
    trials = Trials.of(rounds)
    unclipped = trials.weight * policy.at(trials, policy.proba)
    overlap = check_overlap(rounds, trials, unclipped, policy.arm, policy.proba)
    weights, is_pull = np.minimum(unclipped, cap), rounds.table[trials.row, 0] >= 0
    pulls, parts = trials.where(is_pull), []

    if is_pull.any():
        if method == "dr":
            features = read_features(transform(learner_of(estimator)[0], X))
            K = len(encoder.classes)
            guess = cross_fit(features, policy.arm, rounds.table, K, reward_model, cv, random_state)
            guess = straighten(guess, policy.at(pulls, guess), weights[is_pull], pulls.reward)
        else:
            mean = self_normalised(weights[is_pull], pulls.reward)
            guess = np.full(policy.arm.shape, mean if method == "snips" else 0.0)
        parts.append(pull_terms(policy, pulls, guess, cap))
    ways = [parts]
    if len(rounds.shown):
        shown = trials.where(~is_pull)
        ways = [[*parts, terms] for terms in shortlist_terms(policy, rounds, shown, cap)]

    lowers, uppers = zip(*(bounds(way, tail) for way in ways), strict=True)
    mean = sum(part.value.sum() for part in ways[0]) / len(feedback)
    value, lower, upper = np.clip([mean, max(lowers), min(uppers)], 0, 1).tolist()
    weights = np.bincount(trials.row, weights)
    size = float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0
    return PolicyValue(value, (min(lower, value), max(upper, value)), size, overlap, method)
