"""From an estimator's parameters to its engine."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from .._core.jit import Array
from .._core.learner import Learner, new_counters
from .._core.models.blend import Blend
from .._core.pending import Pending
from .._core.policies import Policy
from .._core.replays import LearntRows
from .._core.statistics import CoverageStatistics
from .._input.labels import Encoder, check_classes, check_spellings, distinct, union
from .._input.validation import check_flag, check_option, is_auto
from .._policies import alpha_of, checked_policy, make_calibrator, make_policy
from ..scores import make_score, with_range
from .classifiers import check_methods, classes_of, is_frozen
from .concurrency import Draws
from .engine import Engine
from .recipes import Recipe

_REWARDS = ("auto", "label", "general")
# Parameters that may change in mid-stream, and those that the learner does not depend on.
_TUNABLE = ("allow_empty", "confidence_level", "exploration", "exploration_budget", "policy")
_PASSING = ("classes", "n_jobs", "random_state", "shuffle")


def new_engine(estimator: Any, recipe: Recipe, seed: int, has_prior: bool) -> Engine:
    """Return an engine that knows nothing."""
    K, alpha = len(estimator.classes_), alpha_of(estimator.confidence_level)
    rewards = getattr(estimator, "rewards", "label")
    score, function = make_score(estimator.conformity_score)
    if function and is_auto(estimator.eta_threshold):  # the published rates are in its own units
        score = with_range(score, function, K)
    learner = Learner(
        model=Blend.new(recipe.model, K) if has_prior else recipe.model,
        calibrator=make_calibrator(estimator.eta_threshold, estimator.coverage, alpha, K),
        policy=_policy(estimator, alpha),
        score=score,
        statistics=CoverageStatistics.new(K),
        counters=new_counters(check_option(rewards, "rewards", _REWARDS) == "general"),
        allow_empty=False,
        seed=seed,
    )
    draws = Draws(seed, estimator.random_state is not None)
    return Engine(learner, recipe.reader, draws, Pending.new(K), LearntRows.new())


def retune(engine: Engine, estimator: Any, built_with: dict[str, Any]) -> None:
    """Give the engine the estimator's present parameters, if it can take them."""
    _check_unchanged(estimator, built_with)
    n_jobs = estimator.n_jobs
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}.")
    alpha, rule = alpha_of(estimator.confidence_level), estimator._policy()
    allow_empty = check_flag(estimator.allow_empty, "allow_empty")
    engine.learner = engine.learner.retuned(_policy(estimator, alpha), alpha, allow_empty)
    function = checked_policy(rule) if callable(rule) else None
    engine.use_functions(make_score(estimator.conformity_score)[1], function)


def _check_unchanged(estimator: Any, built_with: dict[str, Any]) -> None:
    params = estimator.get_params(deep=any("__" in name for name in built_with))
    for name, old in built_with.items():
        new = params.get(name)
        if name not in _TUNABLE + _PASSING and not (new is old or np.array_equal(new, old)):
            raise ValueError(
                f"{name} changed from {old!r} to {new!r} after learning began. Call fit "
                f"to start afresh, or set it back. Only {', '.join(_TUNABLE)} can change."
            )


def _fitted_classes(classifier: Any) -> Array:
    check_methods(classifier, "prior", learns=False)
    classes = classes_of(classifier)
    if classes is None:
        raise NotFittedError(
            f"{classifier!r} has no classes_, so it is not fitted. Fit it first, or if it "
            "is no scikit-learn classifier, list its classes in that attribute."
        )
    return classes


def known_classes(classifier: Any, seen: Array | None) -> Any:
    """Return the classes ``seen`` in the first rows, with those of a classifier to start from."""
    if classifier is None:
        return seen
    known = check_classes(_fitted_classes(classifier), named=True)
    if seen is None:
        return known
    check_spellings(distinct(seen), known)
    return union(known, seen)


def prior_of(classifier: Any, classes: Array) -> Any:
    """Return the classifier that a learner starts from, safe from its owner's later fits."""
    if classifier is None:
        return None
    Encoder(classes).encode(_fitted_classes(classifier), "class of the model")
    return classifier if is_frozen(classifier) else copy.deepcopy(classifier)


def _policy(estimator: Any, alpha: float) -> Policy:
    budget, K = getattr(estimator, "exploration_budget", None), len(estimator.classes_)
    rule, exploration = estimator._policy(), estimator.exploration
    coverage, eta_threshold = estimator.coverage, estimator.eta_threshold
    return make_policy(rule, coverage, eta_threshold, exploration, budget, K, alpha)
