"""The simulator."""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._conformal import BanditConformalClassifier
from .._core.jit import Array
from .._core.loops import Simulation
from .._engine import saving
from .._engine.buffers import bytes_per_round, new_simulation
from .._engine.classifiers import classes_of
from .._input.labels import Encoder
from .._input.logs import Log
from .._input.validation import (
    MAX_BYTES,
    check_count,
    check_flag,
    check_number,
    check_option,
    make_generator,
)
from .._sets import labels_from
from .._unwrap import call, check_not_frozen, final_step, fit_transformers, transform_or_fit, unwrap
from ..base import BaseBanditClassifier
from ._by_hand import play_by_hand
from ._history import History
from ._stream import Answers, Round, indexable

_NOT_FOR_STREAMS = {"feedback": "arm", "corrected": 0, "lost": 0, "delay": 0}


def _forwarded(name: str, takes_rows: bool = True) -> Any:
    """Return a method that goes to ``estimator_``, and exists if the learner has it."""

    def on_rows(self: "BanditSimulator", X: Any, **options: Any) -> Any:
        check_is_fitted(self)
        return call(self.estimator_, name, X, **options)

    def on_learner(self: "BanditSimulator", *args: Any, **options: Any) -> Any:
        check_is_fitted(self)
        return getattr(final_step(self.estimator_), name)(*args, **options)

    method: Any = on_rows if takes_rows else on_learner
    method.__name__, method.__doc__ = name, f"Call ``{name}`` of the fitted learner."
    return available_if(lambda self: hasattr(self._learner(), name))(method)


class BanditSimulator(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Play labelled data to a learner that hears only whether each pull was right.

    Parameters
    ----------
    estimator : object, optional
        The learner: by default :class:`BanditConformalClassifier`. It may be any object
        with ``pull(X)`` and ``partial_fit(X, arm, reward, propensity)``, or a Pipeline
        that ends in one. The transformers are fitted on all of X first, without labels.
        If its ``classes`` or ``random_state`` is None, the simulator sets it.
    feedback : {"arm", "shortlist"}, default="arm"
        Whether the learner pulls one arm and hears if it was right, or offers a shortlist
        and hears which entry, if any, is the true class.
    max_size : int, optional
        The most entries of a shortlist.
    corrected : float in [0, 1], default=0
        The share of wrong rounds whose true class the learner is then told.
    lost : float in [0, 1], default=0
        The share of rounds whose feedback never comes.
    resume : bool, default=False
        Whether to play a copy of the learner as it stands, with all that it has learnt and any
        fitted transformers. By default a fresh clone plays, and a learner that has started
        gives a warning.
    batch_size : int, default=1
        How many rows are decided at once, by the model as it stands.
    delay : int, default=0
        How many more rounds are decided before a round's feedback arrives. What is
        outstanding at the end is delivered then.
    n_passes : int, default=1
        How often each row is played. The default thresholds learn from the first pass
        only, because a model scores the rows that it has learnt too well.
    shuffle : bool, default=True
        Whether each pass is shuffled.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, RandomState instance or None, default=None
        Seeds the order, and the learner if that has no seed.

    Attributes
    ----------
    estimator_ : object
        The clone of ``estimator`` that played.
    history_ : History
        Every round, and the curves over them.
    classes_ : ndarray of shape (n_classes,)
        The arms.

    Examples
    --------
    >>> from skbandit import BanditSimulator
    >>> from skbandit.datasets import load_pendigits
    >>> X, y = load_pendigits(return_X_y=True)
    >>> history = BanditSimulator(random_state=0).fit(X, y).history_
    >>> bool(history.coverage[-1] > 0.95)
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        feedback: str = "arm",
        max_size: int | None = None,
        corrected: float = 0.0,
        lost: float = 0.0,
        resume: bool = False,
        batch_size: int = 1,
        delay: int = 0,
        n_passes: int = 1,
        shuffle: bool = True,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.feedback = feedback
        self.max_size = max_size
        self.corrected = corrected
        self.lost = lost
        self.resume = resume
        self.batch_size = batch_size
        self.delay = delay
        self.n_passes = n_passes
        self.shuffle = shuffle
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "BanditSimulator":
        """Play the data to a clone of the learner.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The contexts.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            The true labels, or each row's reward in [0, 1] for every arm. The arms of a
            table are the learner's ``classes`` or its prior's, or else 0 to n_classes - 1.

        Returns
        -------
        self
            The simulator, with ``history_`` and ``estimator_``.
        """
        rng = self._check_settings()
        estimator = self._player()
        learner = final_step(estimator)
        started, X = hasattr(learner, "classes_") and self.resume, indexable(X)
        prepare = transform_or_fit if self.resume else fit_transformers
        given = indexable(prepare(unwrap(estimator)[0], X))
        compiled = _runs_compiled(learner)
        rows = learner._check_X(given, not started) if compiled else given
        of_prior = classes_of(getattr(learner, "prior", None))
        is_table = of_prior is not None and np.shape(y)[1:] == of_prior.shape
        answers = Answers.read(X, y, _arms(learner, of_prior if is_table else None))
        index = self._order(answers, rng)
        if getattr(learner, "random_state", 0) is None:
            learner.random_state = int(rng.integers(2**31))
        if compiled and not started:
            learner._begin(rows, seen=answers.classes)
        elif not started and getattr(learner, "classes", 0) is None:
            learner.classes = answers.classes
        if compiled or started:
            answers = answers.among(np.asarray(learner.classes_))

        run = self._simulation(learner, compiled, index, answers, rng)
        with ExitStack() as stack:
            progress = self._progress(len(index), stack)
            if compiled:
                learner._running().play(learner._intake.contexts(given, rows), run, progress)
                run = run._replace(thresholds=learner._shown_thresholds(run.thresholds))
            else:
                run = play_by_hand(learner, given, answers, run, progress)
        self.history_ = _history(run, answers, learner)
        self.estimator_, self.classes_ = estimator, answers.classes
        return self

    def stream(self, X: Any, y: Any) -> Iterator[Round]:
        """Yield the batches of `fit`, in the same order, for a loop written by hand.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The contexts.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            As in `fit`.

        Returns
        -------
        iterator of Round
            Each has the contexts ``X`` and a ``reward(arm)`` method.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from skbandit import BanditSimulator, KernelBanditClassifier
        >>> clf = KernelBanditClassifier(classes=[0, 1, 2], random_state=0)
        >>> for batch in BanditSimulator(random_state=0).stream(*load_iris(return_X_y=True)):
        ...     arm, propensity = clf.pull(batch.X)
        ...     clf = clf.partial_fit(batch.X, arm, batch.reward(arm), propensity)
        >>> clf.n_rounds_
        150
        """
        rng, X = self._check_settings(), indexable(X)
        for name, default in _NOT_FOR_STREAMS.items():
            if getattr(self, name) != default:
                raise ValueError(f"{name} has no effect on stream: the loop decides what to learn.")
        answers = Answers.read(X, y, getattr(final_step(self._estimator()), "classes", None))
        index, encoder = self._order(answers, rng), Encoder(answers.classes)
        starts = range(0, len(index), self.batch_size)
        return (Round(X, index[i : i + self.batch_size], answers, encoder) for i in starts)

    predict = _forwarded("predict")
    predict_set = _forwarded("predict_set")
    predict_reward = _forwarded("predict_reward")
    predict_proba = _forwarded("predict_proba")
    decision_function = _forwarded("decision_function")
    arm_probabilities = _forwarded("arm_probabilities")
    coverage_report = _forwarded("coverage_report", takes_rows=False)

    @available_if(lambda self: hasattr(self._learner(), "predict_set"))
    def predict_labels(self, X: Any, **options: Any) -> list[list[Any]]:
        """Return the fitted learner's sets as lists of labels."""
        check_is_fitted(self)
        return labels_from(self.estimator_, X, self.classes_, **options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the fitted learner's accuracy, or its mean reward in a table of rewards.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The contexts.
        y : array-like or Feedback
            As in `fit`, or a log.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.

        Returns
        -------
        float
            The score of ``predict``.
        """
        check_is_fitted(self)
        if not isinstance(y, Log) and np.asarray(y).shape[1:] == (len(self.classes_),):
            table = Answers.read(X, y, _arms(self._learner(), self.classes_))
            arms = Encoder(self.classes_).encode(np.asarray(self.predict(X)), "arm")
            return float(
                np.average(table.reward(np.arange(len(arms)), arms), weights=sample_weight)
            )
        if hasattr(self._learner(), "score"):
            return float(call(self.estimator_, "score", X, y=y, sample_weight=sample_weight))
        return float(super().score(X, y, sample_weight))

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns of X, if it had any."""
        return np.asarray(self.estimator_.feature_names_in_)

    def _estimator(self) -> Any:
        return BanditConformalClassifier() if self.estimator is None else self.estimator

    def _learner(self) -> Any:
        return final_step(self.estimator_ if "estimator_" in self.__dict__ else self._estimator())

    def _check_settings(self) -> np.random.Generator:
        check_count(self.batch_size, "batch_size")
        check_count(self.delay, "delay", 0)
        check_count(self.n_passes, "n_passes")
        check_number(self.corrected, "corrected", 0, 1, "both")
        check_number(self.lost, "lost", 0, 1, "both")
        check_flag(self.shuffle, "shuffle")
        check_flag(self.resume, "resume")
        check_option(self.feedback, "feedback", ("arm", "shortlist"))
        if self.max_size is not None:
            check_count(self.max_size, "max_size")
            if self.feedback == "arm":
                raise ValueError('max_size would have no effect: it needs feedback="shortlist".')
        return make_generator(self.random_state)

    def _player(self) -> Any:
        """Return the copy of ``estimator`` that is to play."""
        check_not_frozen(self.estimator)
        learner = final_step(estimator := self._estimator())
        choose = "pull" if self.feedback == "arm" else "offer"
        if not (hasattr(learner, choose) and hasattr(learner, "partial_fit")):
            raise TypeError(f"The learner needs {choose} and partial_fit methods, got {learner!r}.")
        if self.resume:
            return copy.deepcopy(estimator)
        if isinstance(learner, BaseBanditClassifier) and getattr(learner, "n_rounds_", 0) > 0:
            warnings.warn(
                "The learner has already learnt, but a fresh clone of it will play. Pass "
                "resume=True to keep what it knows, or sklearn.clone(learner) to start afresh.",
                stacklevel=3,
            )
        return clone(estimator, safe=False)

    def _order(self, answers: Answers, rng: np.random.Generator) -> Array:
        n_rows, K = len(answers.values), len(answers.classes)
        size = int(self.n_passes) * n_rows * bytes_per_round(K, self.feedback == "shortlist")
        if size > MAX_BYTES:
            raise ValueError(
                f"The history of {int(self.n_passes) * n_rows:,} rounds over {K} classes would "
                f"need {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES / 2**30:.0f} GiB. Play "
                "fewer rounds, or call pull and partial_fit yourself, which keep no history."
            )
        passes = np.tile(np.arange(n_rows), (self.n_passes, 1))
        return (rng.permuted(passes, axis=1) if self.shuffle else passes).ravel()

    def _progress(self, n_rounds: int, stack: ExitStack) -> Callable[[int], Any]:
        if not self.verbose:
            return lambda n_done: None
        from tqdm.auto import tqdm

        return stack.enter_context(tqdm(total=n_rounds, unit=" rounds")).update

    def _simulation(
        self, learner: Any, compiled: bool, index: Array, answers: Answers, rng: np.random.Generator
    ) -> Simulation:
        n, K, shortlists = len(index), len(answers.classes), self.feedback == "shortlist"
        if (shortlists or self.corrected) and not answers.are_labels:
            raise ValueError("Shortlists and corrections need one true class in each row.")
        if compiled and answers.values.ndim == 2:
            learner._check_rewards(answers.values)
        if compiled and shortlists:
            learner._check_takes_shortlists()
            learner._check_has_sets()
        has_sets = hasattr(learner, "predict_set") and getattr(learner, "rewards", "") != "general"
        n_experts = 0 if has_sets else None
        if compiled:
            n_experts = learner._running().learner.calibrator.n_experts()
        elif has_sets and hasattr(type(learner), "expert_weights_"):
            n_experts = np.size(learner.eta_threshold)
        return new_simulation(
            index,
            answers.values,
            K,
            has_sets=has_sets and answers.are_labels,
            shortlists=shortlists,
            n_experts=n_experts,
            corrected=rng.random(n if self.corrected else 0) < self.corrected,
            lost=rng.random(n if self.lost else 0) < self.lost,
            is_traffic=True,
            batch_size=int(min(self.batch_size, n)),
            delay=int(min(self.delay, n)),
            max_size=int(min(self.max_size or K, K)),
        )

    def __sklearn_clone__(self) -> "BanditSimulator":
        twin = super().__sklearn_clone__()
        if self.resume:  # what the learner knows is part of the setting, as in a search
            twin.estimator = copy.deepcopy(self.estimator)
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(saving.default_parameters(type(self)) | state)

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags, estimator = super().__sklearn_tags__(), self._estimator()
        if isinstance(estimator, BaseEstimator):
            inner = get_tags(estimator)
            tags.input_tags = inner.input_tags
            tags.classifier_tags.poor_score = getattr(inner.classifier_tags, "poor_score", False)
        return tags


def _arms(learner: Any, default: Any = None) -> Any:
    """Return the learner's classes: in the order given to it, unless it has since gained more."""
    named, known = getattr(learner, "classes", None), getattr(learner, "classes_", default)
    return known if named is None or (known is not None and len(known) > len(named)) else named


def _runs_compiled(learner: Any) -> bool:
    """Whether the learner is built from compiled parts, with no method of a round overridden."""
    return callable(getattr(learner, "_recipe", None)) and all(
        getattr(type(learner), name, None) in (getattr(BaseBanditClassifier, name), None)
        for name in ("pull", "offer", "partial_fit", "predict_set")
    )


def _history(run: Simulation, answers: Answers, learner: Any) -> History:
    has_experts = run.expert_weights.shape[2] > 0
    return History(
        classes=answers.classes,
        index=run.order,
        label_code=run.label,
        arm_code=run.arm,
        reward=run.reward,
        propensity=run.propensity,
        prediction_set=run.sets if len(run.sets) else None,
        confidence_level=getattr(learner, "confidence_level", None),
        snapshot_rounds=run.period * np.arange(len(run.thresholds)),
        thresholds=run.thresholds,
        expert_weights=run.expert_weights,
        expert_rates=np.array(learner.eta_threshold if has_experts else [], dtype=float),
        reward_table=run.table if len(run.table) else None,
        n_rows=run.n_distinct,
        shown=run.shown if run.shown.size else None,
        shown_propensity=run.shown_propensity if run.shown.size else None,
        corrected=run.corrected & (run.reward == 0) if len(run.corrected) else None,
        lost=run.lost if len(run.lost) else None,
    )
