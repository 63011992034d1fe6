"""A pipeline that can pull, learn online and return sets."""

import copy
from functools import wraps
from typing import Any

import sklearn.pipeline
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from ._input.rows import is_empty
from ._steps import changing, lock_of
from ._unwrap import (
    call,
    check_not_frozen,
    check_rows,
    final_step,
    fit_transformers,
    transform_or_fit,
    unwrap,
    without_labels,
)

__all__ = ["Pipeline", "make_pipeline"]


def _if_learner_has(method: Any) -> Any:
    return available_if(lambda self: hasattr(final_step(self), method.__name__))(method)


def _reading(method: Any) -> Any:
    """Keep the transformers from being fitted while the method runs."""

    @wraps(method)
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        with lock_of(self).reading:
            return method(self, *args, **options)

    return guarded


def _forwarded(name: str, answer: str) -> Any:
    """Return a method that transforms X and asks the learner, and exists if the learner has it."""

    def method(self: Any, X: Any, **options: Any) -> Any:
        check_rows(X, **options)
        # scikit-learn's own methods route metadata, but they refuse an empty batch.
        if hasattr(sklearn.pipeline.Pipeline, name) and not is_empty(X):
            return getattr(sklearn.pipeline.Pipeline, name)(self, X, **options)
        return call(self, name, X, **options)

    method.__name__, method.__doc__ = name, f"Transform X, and return {answer}."
    return _if_learner_has(_reading(method))


class Pipeline(sklearn.pipeline.Pipeline):
    """scikit-learn's Pipeline, with the methods of a bandit learner.

    The transformers never see ``y``, because a bandit learner has no true labels to give them.

    Features must not shift under a model that has learnt from them. So only ``fit`` refits
    the transformers. The online methods fit those that are still unfitted, once and
    without labels, on the first rows that they get. To use a better sample than that, call
    `fit_transformers` first. Any of the methods may be called from any thread. So that saving
    is safe too, it copies the steps first.

    Parameters
    ----------
    steps, transform_input, memory, verbose
        As in :class:`sklearn.pipeline.Pipeline`.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> "Pipeline":
        """Fit the transformers on X alone, then the learner from labels or a log."""
        check_rows(X, y)
        with changing(self), without_labels():
            _fit(self, X, y, **params)
        return self

    predict = _forwarded("predict", "the learner's best classes")
    predict_proba = _forwarded("predict_proba", "the learner's beliefs about the class")
    decision_function = _forwarded("decision_function", "the outputs of the learner's model")
    predict_set = _forwarded("predict_set", "the learner's sets")
    predict_labels = _forwarded("predict_labels", "the learner's sets as lists of labels")
    predict_reward = _forwarded("predict_reward", "the reward that each arm is expected to earn")
    arm_probabilities = _forwarded("arm_probabilities", "the distribution that `pull` draws from")

    @_reading
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Transform X, and return the learner's score for labels or a Feedback."""
        check_rows(X, y)
        return float(super().score(X, y, sample_weight, **params))

    def fit_transformers(self, X: Any) -> "Pipeline":
        """Fit the transformers on unlabelled rows, before the learner has started."""
        with changing(self):
            if hasattr(final_step(self), "classes_"):
                raise ValueError(
                    "The learner has started, so its features must not change. Call fit to "
                    "start the whole pipeline afresh."
                )
            fit_transformers(unwrap(self)[0], X)
        return self

    @_if_learner_has
    def pull(self, X: Any, **options: Any) -> Any:
        """Transform X, and draw an arm for each row."""
        return self._online("pull", X, **options)

    @_if_learner_has
    def offer(self, X: Any, **options: Any) -> Any:
        """Transform X, and choose the classes to show for each row."""
        return self._online("offer", X, **options)

    @_if_learner_has
    def partial_fit(
        self, X: Any, y: Any = None, reward: Any = None, propensity: Any = None, **options: Any
    ) -> "Pipeline":
        """Transform X, and let the learner alone learn from the rounds."""
        rounds = () if reward is None and propensity is None else (reward, propensity)
        check_not_frozen(self)
        check_rows(X, y, reward=reward, propensity=propensity, **options)
        self._online("partial_fit", X, y, *rounds, **options)
        return self

    @_if_learner_has
    def warm_up(self, X: Any, y: Any) -> "Pipeline":
        """Transform X, and let the learner learn from the true labels."""
        check_not_frozen(self)
        check_rows(X, y)
        self._online("warm_up", X, y)
        return self

    @_if_learner_has
    def coverage_report(self, *args: Any, **options: Any) -> Any:
        """Return the learner's report."""
        return final_step(self).coverage_report(*args, **options)

    @_if_learner_has
    def add_classes(self, labels: Any) -> "Pipeline":
        """Add arms to the learner."""
        check_not_frozen(self)
        final_step(self).add_classes(labels)
        return self

    @_reading
    def __getstate__(self) -> dict[str, Any]:
        """Copy the steps, since pickle reads them later, when another thread may be in `fit`."""
        frozen = {id(step): step for step in unwrap(self)[0] if isinstance(step, FrozenEstimator)}
        return dict(super().__getstate__(), steps=copy.deepcopy(self.steps, frozen))

    def __copy__(self) -> "Pipeline":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _online(self, method: str, X: Any, *args: Any, **options: Any) -> Any:
        check_rows(X, **options)
        transformers, learner = unwrap(self)
        if not is_empty(X) and not hasattr(learner, "classes_"):
            with changing(self):
                return getattr(learner, method)(transform_or_fit(transformers, X), *args, **options)
        with lock_of(self).reading:
            return call(self, method, X, *args, **options)


def make_pipeline(*steps: Any, **options: Any) -> Pipeline:
    """Build a :class:`Pipeline`, naming the steps as scikit-learn does.

    Parameters
    ----------
    *steps
        The transformers, then the learner.
    **options
        As in :func:`sklearn.pipeline.make_pipeline`.

    Returns
    -------
    Pipeline
        The pipeline.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import HashingVectorizer
    >>> from skbandit import KernelBanditClassifier
    >>> from skbandit.pipeline import make_pipeline
    >>> router = make_pipeline(
    ...     HashingVectorizer(), KernelBanditClassifier(classes=["billing", "fraud"])
    ... )
    >>> tickets = ["I was charged twice"]
    >>> arm, propensity = router.pull(tickets)
    >>> router = router.partial_fit(tickets, arm, arm == "billing", propensity)
    """
    return Pipeline(sklearn.pipeline.make_pipeline(*steps).steps, **options)


class _WithTarget:
    """Stands in for the last step, and fits it on a ``y`` that the other steps do not get."""

    def __init__(self, step: Any, y: Any) -> None:
        self.step, self.y = step, y

    def fit(self, X: Any, y: None = None, **params: Any) -> None:
        if isinstance(self.step, sklearn.pipeline.Pipeline):
            _fit(self.step, X, self.y, **params)
        else:
            self.step.fit(X, self.y, **params)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.step, name)


def _fit(pipeline: Any, X: Any, y: Any, **params: Any) -> None:
    """Fit as scikit-learn does, with its caching and routing, but keep ``y`` for the last step."""
    twin, (name, last) = copy.copy(pipeline), pipeline.steps[-1]
    twin.steps = [*pipeline.steps[:-1], (name, _WithTarget(last, y))]
    if last is None or isinstance(last, str):
        twin.steps[-1] = name, last
    sklearn.pipeline.Pipeline.fit(twin, X, None, **params)
    pipeline.steps = [*twin.steps[:-1], (name, last)]  # with memory, the steps are now clones
