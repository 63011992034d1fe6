"""The base class of the estimators: pulling, learning and predicting, written once.

Each public method takes the estimator's lock, checks all of its input, and only then hands
it to the engine. An algorithm supplies two hooks, `_recipe` and `_policy`.
"""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import metadata_routing
from sklearn.utils.validation import check_is_fitted

from ._core import loops
from ._core.jit import Array
from ._core.round import WARM_UP
from ._docs import documented
from ._engine import assembly, saving
from ._engine.blocks import Contexts, build
from ._engine.buffers import new_simulation
from ._engine.classifiers import is_frozen
from ._engine.concurrency import Draws, Lock
from ._engine.engine import Engine
from ._engine.intake import Intake, plain_log
from ._engine.recipes import Recipe, Setting
from ._engine.single import SingleRounds
from ._input import tables
from ._input.feedback import Feedback, check_paired, check_right_or_wrong, one_round
from ._input.labels import Encoder, check_classes, check_labels, distinct, union
from ._input.logs import Log
from ._input.rows import as_array, count_rows
from ._input.validation import check_count, check_features, check_flag, check_number, seed_of
from ._input.weights import log_score
from ._report import CoverageReport, advice_on, report_on
from ._sets import as_labels
from .exceptions import CalibrationWarning

__all__ = ["BanditEstimator", "BaseBanditClassifier", "Offer", "Pull"]

Self = TypeVar("Self", bound="BaseBanditClassifier")
_ADD_CLASSES = "For a new class call add_classes, which keeps what was learnt."


class Pull(NamedTuple):
    """The arm drawn for each row, and the exact probability with which it was drawn."""

    arm: Array
    propensity: Array


class Offer(NamedTuple):
    """The entries to show for each row, and each entry's exact chance of being shown."""

    shown: Array
    propensity: Array


class _Absent:
    """Takes the place of a method that an algorithm does not have."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        raise AttributeError(f"{owner.__name__} has no attribute {self.name!r}.")


def absent() -> Any:
    return _Absent()


class BaseBanditClassifier(ClassifierMixin, BaseEstimator, ABC):
    """The base of all the estimators. Any of its methods may be called from any thread."""

    __metadata_request__partial_fit: ClassVar = {"arm": metadata_routing.UNUSED}

    classes: Any
    confidence_level: float
    shuffle: bool
    random_state: Any
    n_jobs: int | None = None
    classes_: Array
    _lock: Lock
    _engine: Engine
    _intake: Intake
    _built_with: dict[str, Any]
    _prior: Any = None
    _named: Any = None  # the classes in the order in which the user named them
    _changed = False
    _single: SingleRounds | None = None

    @abstractmethod
    def _recipe(self, setting: Setting) -> Recipe:
        """Check the model's parameters, and return it with its reader."""

    @abstractmethod
    def _policy(self) -> Any:
        """Return the rule that `skbandit._policies.make_policy` builds the policy from."""

    @documented
    def fit(self: Self, X: Any, y: Any) -> Self:
        """Start afresh and learn from one pass.

        Parameters
        ----------
        <X>
        y : array-like of shape (n_rows,), Feedback or ShortlistFeedback
            True labels are played as a bandit stream, shuffled unless ``shuffle=False``:
            a label only decides the reward. Logged rounds are learnt in their order.

        Returns
        -------
        self
            The fitted estimator. If the call fails, it is as it was before.
        """
        with self._lock, self._starting():
            self._learn(X, y, shuffle=self.shuffle)
        return self

    @documented
    def partial_fit(
        self: Self,
        X: Any,
        y: Any = None,
        reward: Any = None,
        propensity: Any = None,
        *,
        arm: Any = None,
        classes: Any = None,
        allowed: Any = None,
    ) -> Self:
        """Learn from more rounds, in their order. Bad input changes nothing.

        Parameters
        ----------
        <X>
        y : array-like of shape (n_rows,), Feedback or ShortlistFeedback
            The arms that were pulled, if ``reward`` is given. Otherwise as in `fit`.
        reward : array-like of shape (n_rows,), optional
            1 where the pull was right, 0 where it was wrong.
        propensity : array-like of shape (n_rows,), optional
            The probability of each pull. Required with ``reward``.
        arm : array-like of shape (n_rows,), optional
            Another name for ``y`` when it holds arms.
        classes : array-like, optional
            All the arms, if the constructor did not name them and the first rows lack some.
        allowed : array-like, optional
            The classes that the rounds could choose from, as they were given to `pull`.

        Returns
        -------
        self
            The updated estimator.
        """
        with self._lock:
            started = "_engine" in self.__dict__
            if arm is not None or reward is not None or propensity is not None:
                if arm is not None and y is not None:
                    raise ValueError("arm is another name for y: pass one of them.")
                arm = y if arm is None else arm
                if started and classes is None and allowed is None:
                    pulled = one_round(X, self._intake.encoder.positions, arm, reward, propensity)
                    if pulled is not None:
                        self._learn_one(X, pulled)
                        return self
                y = Feedback(arm, reward, propensity)
            with nullcontext() if started else self._starting():
                self._learn(X, y, classes, allowed)
        return self

    @documented
    def warm_up(self: Self, X: Any, y: Any) -> Self:
        """Learn from rows whose true class is known, keeping what was learnt before.

        That teaches the model far more than playing the rows would. They need not be a
        sample of the stream: they set the thresholds only until the stream has spoken. Rows
        are shuffled unless ``shuffle=False``.

        Parameters
        ----------
        <X>
        y : array-like of shape (n_rows,)
            Their true classes.

        Returns
        -------
        self
            The updated estimator.
        """
        with self._lock, nullcontext() if "_engine" in self.__dict__ else self._starting():
            contexts, codes = self._read_labelled(X, y)
            order = self._order(len(codes), self.shuffle)
            table = np.column_stack([codes[order], np.ones((len(codes), 2)), codes[order]])
            self._running().learn(contexts, plain_log(table), WARM_UP, order)
        return self

    def add_classes(self: Self, labels: Any) -> Self:
        """Add arms in mid-stream, keeping what was learnt.

        ``classes_`` stays sorted, so the columns of later sets may shift. A scikit-learn
        model that learns by ``partial_fit`` cannot take new classes once it has begun.

        Parameters
        ----------
        labels : array-like
            The new classes. Known ones are ignored.

        Returns
        -------
        self
            The updated estimator.
        """
        with self._lock:
            engine = self._running()
            labels = np.atleast_1d(as_array(list(labels) if isinstance(labels, set) else labels))
            new = labels[self._intake.encoder.match(labels) < 0]
            if len(new):
                classes = check_classes(union(self.classes_, new), named=True)
                engine.add_classes(classes, np.searchsorted(self.classes_, distinct(new)))
                self._adopt(classes, engine)
                self._retune()
        return self

    @documented
    def pull(self, X: Any, *, allowed: Any = None, return_served: bool = False) -> Any:
        """Draw an arm for each row. Works before any learning if ``classes`` is set.

        Parameters
        ----------
        <X>
        <allowed>
        <return_served>

        Returns
        -------
        arm : ndarray of shape (n_rows,)
            The classes drawn.
        propensity : ndarray of shape (n_rows,)
            The probability of each draw. Log it: learning from the reward needs it.
        """
        if allowed is None and not return_served:
            with self._lock.reading.gate:  # too briefly to hold up readers
                if (single := self._single) and single.takes(X):
                    arm, propensity = single.pull()
                    return build(Pull, (self.classes_[arm], propensity))
        records: Any = [] if return_served else None
        answer = build(Pull, self._decide(X, allowed, None, records))
        return (*answer, np.array(records, object)) if return_served else answer

    @documented
    def offer(
        self, X: Any, *, max_size: int | None = None, allowed: Any = None,
        return_served: bool = False,
    ) -> Any:  # fmt: skip
        """Choose the classes to show a person: the prediction set, and any that need exploring.

        Report what they pick in a :class:`~skbandit.ShortlistFeedback`.

        Parameters
        ----------
        <X>
        max_size : int, optional
            The most entries to show for a row. The level may then be out of reach, and
            `coverage_report` says what is reached.
        <allowed>
        <return_served>

        Returns
        -------
        shown : ndarray of bool of shape (n_rows, n_classes)
            The entries to show, with columns in the order of ``classes_``.
        propensity : ndarray of shape (n_rows, n_classes)
            Each entry's chance of being shown. Log it: learning from the pick needs it.
        """
        self._check_takes_shortlists()
        size = 2**31 if max_size is None else check_count(max_size, "max_size")
        records: Any = [] if return_served else None
        answer = Offer(*self._decide(X, allowed, size, records))
        return (*answer, np.array(records, object)) if return_served else answer

    @documented
    def predict(self, X: Any, *, allowed: Any = None) -> Array:
        """Return the best class for each row, with no exploration.

        Parameters
        ----------
        <X>
        <allowed>

        Returns
        -------
        ndarray of shape (n_rows,)
            The classes.
        """
        classes, best, _ = self._answer(X, loops.BEST, allowed)
        return classes[best[:, 0].astype(np.intp)]

    @documented
    def predict_set(self, X: Any, *, allowed: Any = None) -> Array:
        """Return sets that hold the true class at the rate ``confidence_level``.

        Parameters
        ----------
        <X>
        <allowed>

        Returns
        -------
        ndarray of bool of shape (n_rows, n_classes)
            Columns are in the order of ``classes_``.
        """
        return self._answer(X, loops.NOTHING, allowed, with_sets=True)[2]

    @documented
    def predict_labels(self, X: Any, *, allowed: Any = None) -> list[list[Any]]:
        """Return the sets of `predict_set` as lists of labels, the most likely first.

        Parameters
        ----------
        <X>
        <allowed>

        Returns
        -------
        list of lists
            One list of classes per row.
        """
        return as_labels(*self._answer(X, loops.DECISION, allowed, with_sets=True))

    @documented
    def predict_proba(self, X: Any) -> Array:
        """Return the model's beliefs about the class of each row.

        Parameters
        ----------
        <X>

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Each row sums to 1. For the chances of a pull, see `arm_probabilities`.
        """
        return self._answer(X, loops.PROBA)[1]

    @documented
    def predict_reward(self, X: Any) -> Array:
        """Return the reward that each arm is expected to earn.

        Parameters
        ----------
        <X>

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Values in [0, 1]. Where exactly one class is right, they are `predict_proba`.
        """
        return self._answer(X, loops.REWARD)[1]

    @documented
    def decision_function(self, X: Any) -> Array:
        """Return the model's outputs, whose largest marks the predicted class.

        Parameters
        ----------
        <X>

        Returns
        -------
        ndarray of shape (n_rows, n_classes) or (n_rows,)
            With two classes, the second's output minus the first's.
        """
        outputs = self._answer(X, loops.DECISION)[1]
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs

    @documented
    def arm_probabilities(self, X: Any, *, allowed: Any = None) -> Array:
        """Return the distribution that `pull` would draw from.

        Parameters
        ----------
        <X>
        <allowed>

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Each row sums to 1.
        """
        return self._answer(X, loops.ARM_PROBABILITIES, allowed)[1]

    @documented
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`.

        Parameters
        ----------
        <X>
        y : array-like of shape (n_rows,), Feedback or ShortlistFeedback
            True labels, or a log from which the accuracy is estimated with
            self-normalised importance weights.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.

        Returns
        -------
        float
            The accuracy, or the mean reward if rewards are graded.
        """
        classes, best, _ = self._answer(X, loops.BEST)
        best = best[:, 0].astype(np.intp)
        if isinstance(y, Log):
            check_paired(X, len(best), y)
            return log_score(classes[best], y, sample_weight, classes)
        truth = Encoder(classes).match(check_labels(y, X, len(best)))
        return float(np.average(truth == best, weights=sample_weight))

    def coverage_report(self, interval_level: float = 0.95) -> CoverageReport:
        """Estimate, from feedback alone, how well the sets so far have covered.

        Every round of the stream counts, with the set that was served in it.

        Parameters
        ----------
        interval_level : float, default=0.95
            The confidence of each interval.

        Returns
        -------
        CoverageReport
            Prints as a table.
        """
        level = check_number(interval_level, "interval_level", 0, 1, "neither")
        with self._reading():
            self._check_has_sets()
            return report_on(self._engine.learner, self.classes_, self.confidence_level, level)

    @property
    def n_rounds_(self) -> int:
        """The number of rounds learnt from."""
        with self._reading():
            return self._fitted().n_rounds

    @property
    def thresholds_(self) -> Array:
        """The score that each class needs to enter a set."""
        with self._reading():
            return self._shown_thresholds(self._fitted().learner.calibrator.thresholds)

    @property
    def coef_(self) -> Array:
        """Linear models only: the weights, of shape (n_classes, n_features), in X's units."""
        with self._reading():
            return self._fitted().coefficients()[0]

    @property
    def intercept_(self) -> Array:
        """Linear models only: the constant term of each class."""
        with self._reading():
            return self._fitted().coefficients()[1]

    def set_params(self: Self, **params: Any) -> Self:
        """Set parameters, as in scikit-learn.

        Once learning has begun, ``allow_empty``, ``confidence_level``, ``exploration``,
        ``exploration_budget``, ``n_jobs`` and ``policy`` apply at once, and ``random_state``
        reseeds the pulls. A change to the model or the score needs a new `fit`.
        """
        with self._lock:
            nested = [name for name in params if "__" in name]
            if nested and "_engine" in self.__dict__:  # these never pass through __setattr__
                current = self.get_params()
                old = {name: current.get(name) for name in nested if name not in self._built_with}
                self._built_with = {**self._built_with, **old}
                self._changed, self._single = True, None
            super().set_params(**params)
        return self

    # Serving

    def _learn_one(self, X: Any, pulled: tuple[int, float, float]) -> None:
        if (single := self._single) and single.takes(X):
            return single.learn(*pulled)
        contexts = self._intake.contexts(X, self._check_X(X, False), is_log=True)
        self._running().learn(contexts, plain_log(np.array([[*pulled, -1.0]])))

    def _decide(self, X: Any, allowed: Any, max_size: int | None, records: Any) -> Any:
        """Pull, or with a ``max_size`` offer. A learner that has not started starts here."""
        with self._reading():
            if "_engine" in self.__dict__:
                if max_size is not None:
                    self._check_has_sets()
                contexts = self._intake.contexts(X, self._check_X(X, False), allowed)
                choice, propensity = self._engine.decide(contexts, max_size, records)
                self._intake.note_decision(contexts)
                return self.classes_[choice] if max_size is None else choice, propensity
        with self._lock, nullcontext() if "_engine" in self.__dict__ else self._starting():
            if "_engine" not in self.__dict__:
                self._begin(self._check_X(X, True))
            return self._decide(X, allowed, max_size, records)

    def _answer(
        self, X: Any, what: int, allowed: Any = None, with_sets: bool = False
    ) -> tuple[Array, Array, Array]:
        """Return the classes, and the numbers and the sets of `loops.predict_rows`."""
        with self._reading():
            # Sets and arm probabilities need no learning, and nor does anything from a prior.
            needs_nothing = with_sets or what == loops.ARM_PROBABILITIES
            owner = self._or_blank(X) if needs_nothing or self._starts_from() is not None else self
            engine = owner._fitted()
            contexts = owner._intake.contexts(X, owner._check_X(X, False), allowed)
            if with_sets:
                owner._check_has_sets()
                if advice := owner._advice():
                    warnings.warn(advice, CalibrationWarning, stacklevel=3)
            n_threads = 1 if self.n_jobs is None else effective_n_jobs(self.n_jobs)
            return owner.classes_, *engine.predict(contexts, what, with_sets, n_threads)

    def _or_blank(self: Self, X: Any) -> Self:
        """Return self, or before any learning a started copy, so that no state changes."""
        if "_engine" in self.__dict__ or (self.classes is None and self._starts_from() is None):
            return self
        blank = copy.copy(self)
        blank.random_state = copy.deepcopy(self.random_state)
        blank._begin(blank._check_X(X, True))
        return blank

    def _advice(self) -> str | None:
        return advice_on(self._engine.learner, self.confidence_level)

    def _check_has_sets(self) -> None:
        if self._fitted().learner.counters["general"][0]:
            raise ValueError(
                "Prediction sets need rewards that are right or wrong, with exactly one right "
                "class. This learner's lie between 0 and 1, or any number of arms may earn them, "
                "as with clicks. Use predict_reward."
            )

    def _check_takes_shortlists(self) -> None:
        if not hasattr(self, "offer"):
            raise ValueError(f"{type(self).__name__} learns from single pulls, not shortlists.")

    def _shown_thresholds(self, thresholds: Array) -> Array:
        score = self._engine.learner.score
        in_own_units = score.least + score.span * thresholds
        return np.where(thresholds == -np.inf, score.lowest(len(self.classes_)), in_own_units)

    def _has_learnt(self, X: Any, feedback: Any = None) -> bool:
        """Say whether these rows were learnt from, so that a log of them would flatter."""
        with self._reading():
            return "_engine" in self.__dict__ and self._engine.has_learnt(self._check_X(X, False))

    # Reading input

    def _check_X(self, X: Any, reset: bool) -> Any:
        return check_features(self, X, reset)

    def _learn(
        self, X: Any, y: Any, classes: Any = None, allowed: Any = None, shuffle: bool = False
    ) -> None:
        """Check all of the input, and only then learn from it."""
        if isinstance(y, Log):
            rows = self._check_X(X, "_engine" not in self.__dict__)
            check_paired(X, count_rows(rows), y)
            self._agree_on_classes(rows, classes, y.classes)
            contexts, log = self._intake.rounds(X, rows, y, allowed)
            self._check_rewards(log.table[:, 1])
            if log.shown.size:
                self._check_takes_shortlists()
            self._running().learn(contexts, log)
        elif allowed is None:
            contexts, codes = self._read_labelled(X, y, classes)
            run = new_simulation(self._order(len(codes), shuffle), codes, len(self.classes_))
            self._running().play(contexts, run, lambda n_rounds: None)
        else:
            raise ValueError("allowed describes logged pulls, so it needs reward and propensity.")

    def _read_labelled(self, X: Any, y: Any, classes: Any = None) -> tuple[Contexts, Array]:
        rows = self._check_X(X, "_engine" not in self.__dict__)
        labels = check_labels(y, X, count_rows(rows))
        self._agree_on_classes(rows, classes, labels)
        return self._intake.contexts(X, rows), self._intake.encoder.encode(labels, "label")

    def _check_rewards(self, reward: Array) -> None:
        check_right_or_wrong(reward, f"{type(self).__name__} needs")

    def _agree_on_classes(self, rows: Any, classes: Any, seen: Array) -> None:
        if "_engine" not in self.__dict__:
            self._begin(rows, classes, seen)
        if classes is not None:
            self._intake.check_same_classes(classes)

    def _order(self, n_rows: int, shuffle: bool) -> Array:
        if not shuffle:
            return np.arange(n_rows)
        return np.random.default_rng([self._engine.seed, self._engine.n_rounds]).permutation(n_rows)

    # Starting, retuning and saving

    @contextmanager
    def _starting(self) -> Iterator[None]:
        """Forget what was learnt, but bring it all back if the block fails."""
        before = dict(self.__dict__)
        self.__dict__.pop("_engine", None)
        self._single = None
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _begin(self, rows: Any, classes: Any = None, seen: Array | None = None) -> None:
        """Start with the classes named in the constructor or here, else those known or seen."""
        self._named = self.classes if self.classes is not None else classes
        found = self._default_classes(rows, seen) if self._named is None else self._named
        if found is None:
            raise ValueError(
                f"{type(self).__name__} does not know its arms yet. Construct it with "
                "classes=[...], or fit it first."
            )
        check_flag(self.shuffle, "shuffle")
        self.classes_ = check_classes(found, named=self._named is not None)
        self._adopt(self.classes_, self._start(rows, seed_of(self.random_state)))
        self._built_with = self.get_params(deep=False)
        self._retune()

    def _starts_from(self) -> Any:
        """Return the fitted classifier that the learner starts as, or None."""
        return getattr(self, "prior", None)

    def _default_classes(self, rows: Any, seen: Array | None) -> Any:
        return assembly.known_classes(self._starts_from(), seen)

    def _start(self, rows: Any, seed: int) -> Any:
        """Check the parameters, and return the engine of a learner that knows nothing."""
        prior = assembly.prior_of(self._starts_from(), self.classes_)
        n_features, n_leading = (*getattr(rows, "shape", ()), 0, 0)[1], tables.n_leading(self, rows)
        recipe = self._recipe(Setting(self.classes_, n_features, rows, seed, n_leading))
        self._prior = prior if recipe.uses_prior else None
        return assembly.new_engine(self, recipe, seed, self._prior is not None)

    def _adopt(self, classes: Array, engine: Engine) -> None:
        """Take the classes and the engine, in one statement that no interrupt can split."""
        can_grow = hasattr(self, "add_classes")
        advice = _ADD_CLASSES if can_grow else "Name them all at the start, with classes=[...]."
        intake = Intake(engine, Encoder(classes, advice), self._named, self._prior)
        self.__dict__.update(classes_=classes, _engine=engine, _intake=intake)

    def _retune(self) -> None:
        """Pass on the parameters that may change in mid-stream, and refuse other changes."""
        assembly.retune(self._engine, self, self._built_with)
        is_array = self._prior is None and not {"feature_names_in_", "_schema"} & vars(self).keys()
        self._single = SingleRounds.of(self._engine) if is_array else None
        self._changed = False

    def _fitted(self) -> Engine:
        if "_engine" not in self.__dict__:
            check_is_fitted(self)
        return self._engine

    def _running(self) -> Engine:
        """Return the engine, up to date with the parameters. The caller has the write lock."""
        engine = self._fitted()
        if self._changed:
            self._retune()
        return engine

    def _reading(self) -> Any:
        """Return the lock of a reader, with the engine up to date with the parameters."""
        if self._changed:
            with self._lock:
                if "_engine" in self.__dict__:
                    self._running()
        return self._lock.reading

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        estimator = super().__new__(cls)
        estimator.__dict__["_lock"] = Lock()
        return estimator

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.__dict__.get("_built_with", ()):
            return super().__setattr__(name, value)
        with self._lock:
            if name == "random_state" and "_engine" in self.__dict__:
                self._engine.draws = Draws(seed_of(value), value is not None)
            self.__dict__.update({name: value, "_changed": True, "_single": None})

    def __getstate__(self) -> dict[str, Any]:
        with self._lock.reading:
            passing = ("_lock", "_intake", "_changed", "_single")
            state = {name: value for name, value in self.__dict__.items() if name not in passing}
            return self._saved(state) if "_engine" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        defaults = saving.default_parameters(type(self))
        self.__dict__.update(defaults | state)
        if "classes_" in state:
            self.__dict__.setdefault("_named", self.classes)
            self._built_with = defaults | state.get("_built_with", self.get_params(deep=False))
            self._adopt(np.array(self.classes_), self._loaded(state))
            self._changed = True

    def _saved(self, state: dict[str, Any]) -> dict[str, Any]:
        return state | {"_engine": saving.save(self._engine)}

    def _loaded(self, state: dict[str, Any]) -> Any:
        return saving.restore(state["_engine"], self.random_state is not None)

    def __sklearn_clone__(self: Self) -> Self:
        """Keep a fitted classifier that the learner starts from, so that `fit` does the same."""
        twin, start = super().__sklearn_clone__(), self._starts_from()
        if start is not None and not is_frozen(start):
            for name, value in self.get_params(deep=False).items():
                if value is start:
                    setattr(twin, name, copy.deepcopy(start))
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        with self._lock.reading:
            return "_engine" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


BanditEstimator = BaseBanditClassifier
