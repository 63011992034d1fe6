"""What the teaching learners share: drawing arms and looping over rows."""

import copy
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._core import loops
from .._core.jit import Array
from .._core.loops import Logged, Simulation
from .._core.numerics import PULLS, uniform
from .._core.parts import from_plain, to_plain
from .._core.policies import draw
from .._core.replays import ANY_FEEDBACK, LearntRows, is_replay
from .._core.round import importance_weight
from .._engine.blocks import Contexts, blocks
from .._engine.concurrency import Draws
from .._engine.readers import numeric_keys
from .._input.validation import seed_of
from ..base import BaseBanditClassifier, absent


class Row(NamedTuple):
    """A dense or sparse row: ``W[:, row.columns] @ row.values`` is W times the row."""

    columns: Any
    values: Array


class TeachingClassifier(BaseBanditClassifier):
    """An algorithm supplies `_reset`, `_arm_probabilities` and `_update`, on arms as positions."""

    n_rounds_ = absent()
    coef_ = absent()
    intercept_ = absent()
    thresholds_ = absent()
    add_classes = absent()
    coverage_report = absent()
    decision_function = absent()
    offer = absent()
    predict_labels = absent()
    predict_proba = absent()
    predict_reward = absent()
    predict_set = absent()
    warm_up = absent()
    _engine: Any
    _width: int
    _rng: np.random.Generator
    _recipe = _policy = None  # type: ignore[assignment]

    @abstractmethod
    def _reset(self) -> None:
        """Check the parameters, and create the state of a learner that knows nothing."""

    @abstractmethod
    def _arm_probabilities(self, seen: Any) -> Array:
        """Return the probability of pulling each arm."""

    @abstractmethod
    def _update(self, seen: Any, arm: int, reward: float, propensity: float) -> None:
        """Learn from one round."""

    def _see(self, row: Row) -> Any:
        """Return what the other hooks need to know about a row."""
        return row

    def _outputs(self, seen: Any) -> Array:
        """Return a number per class, whose largest marks the prediction."""
        return self._arm_probabilities(seen)

    def _set(self, seen: Any) -> Array:
        """Return the prediction set as a mask, if the algorithm makes one."""
        raise NotImplementedError

    def _play(self, seen: Any, label: int, arm: int, propensity: float) -> None:
        """Learn from a labelled row that has been pulled for. The label only decides the reward."""
        self._update(seen, arm, float(arm == label), propensity)

    def _start(self, rows: Any, seed: int) -> Any:
        self.__dict__.update(n_rounds_=0, _width=rows.shape[1], _rng=np.random.default_rng(seed))
        self._reset()
        return PlainEngine(self, Draws(seed, self.random_state is not None))

    def _retune(self) -> None:
        self._changed = False  # the hooks read the parameters as they are

    def _check_has_sets(self) -> None:
        pass

    def _advice(self) -> None:
        pass

    def _saved(self, state: dict[str, Any]) -> dict[str, Any]:
        learnt = {name: copy.copy(value) for name, value in state.items() if name.endswith("_")}
        with self._engine.deciding:
            saved = {"draws": self._engine.draws.save(), "learnt": to_plain(self._engine.learnt)}
        return state | learnt | {"_rng": copy.deepcopy(self._rng), "_engine": saved}

    def _loaded(self, state: dict[str, Any]) -> Any:
        for name, value in state.items():  # memory-mapped arrays are read-only
            if name.endswith("_") and isinstance(value, np.ndarray):
                self.__dict__[name] = np.array(value)
        if "_engine" not in state:  # format 1 drew from `_rng`
            return PlainEngine(
                self, Draws(seed_of(self.random_state), self.random_state is not None)
            )
        engine = PlainEngine(self, Draws.load(state["_engine"]["draws"]))
        engine.learnt = from_plain(state["_engine"]["learnt"])
        return engine

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # one pass over a few hundred rows is too little
        return tags


class PlainEngine:
    """Does the work of `skbandit._engine.engine.Engine` row by row, through a learner's hooks."""

    takes_gaps = False

    def __init__(self, learner: TeachingClassifier, draws: Draws) -> None:
        self.learner, self.draws, self.learnt = learner, draws, LearntRows.new()
        self.deciding = threading.Lock()

    @property
    def n_rounds(self) -> int:
        return self.learner.n_rounds_

    @property
    def seed(self) -> int:
        return int(self.draws.state[0])

    def predict(self, contexts: Contexts, what: int, with_sets: bool, n_threads: int) -> Any:
        learner, K = self.learner, len(self.learner.classes_)
        hook = learner._arm_probabilities if what == loops.ARM_PROBABILITIES else learner._outputs
        numbers = np.empty((contexts.features.shape[0], K))
        sets = np.empty(numbers.shape, bool)
        for i, (seen, _) in enumerate(self._rows(contexts)):
            numbers[i], sets[i] = hook(seen), with_sets and learner._set(seen)
        return numbers.argmax(axis=1)[:, None] if what == loops.BEST else numbers, sets

    def decide(self, contexts: Contexts, max_size: None, records: Any) -> tuple[Array, Array]:
        if records is not None:
            raise ValueError("A teaching learner keeps no record of what it served.")
        pulls = np.reshape([self._draw(*row) for row in self._rows(contexts)], (-1, 2))
        return pulls[:, 0].astype(np.intp), pulls[:, 1]

    def learn(self, contexts: Contexts, log: Logged) -> None:
        weights = importance_weight(log.table[:, 2], len(self.learner.classes_))
        for (seen, key), line, weight in zip(self._rows(contexts), log.table, weights, strict=True):
            self.learner._update(seen, int(line[0]), line[1], 1 / weight)
            self._count(key)

    def play(self, contexts: Contexts, run: Simulation, progress: Callable[[int], Any]) -> None:
        for (seen, key), label in zip(self._rows(contexts, run.order), run.label, strict=True):
            self.learner._play(seen, label, *self._draw(seen, key))
            self._count(key)

    def read_served(self, texts: Any, table: Array) -> None:
        pass

    def has_learnt(self, features: Any) -> bool:
        return self.learnt.holds_too_many(numeric_keys(features))

    def _draw(self, seen: Any, key: int) -> tuple[int, float]:
        probabilities = self.learner._arm_probabilities(seen)
        with self.deciding, np.errstate(over="ignore"):  # the hash wraps around on purpose
            self.draws.state[1] += 1
            u = uniform(self.seed, PULLS, key + self.draws.state[1])
        arm = draw(probabilities, u)
        return arm, float(probabilities[arm])

    def _count(self, key: int) -> None:
        is_replay(self.learnt, key, ANY_FEEDBACK, True)
        self.learner.__dict__["n_rounds_"] += 1

    def _rows(self, contexts: Contexts, order: Array | None = None) -> Iterator[tuple[Any, int]]:
        """Yield what the learner sees of each row, and the row's fingerprint."""
        X, see = contexts.features, self.learner._see
        if contexts.allowed.size:
            raise ValueError(f"{type(self.learner).__name__} takes no mask of allowed arms.")
        keys = [key for part in blocks(X, 0, X.shape[0]) for key in numeric_keys(X[part]).tolist()]
        for i in range(X.shape[0]) if order is None else order:
            if sp.issparse(X):
                stored = slice(X.indptr[i], X.indptr[i + 1])
                row = Row(X.indices[stored], X.data[stored].astype(float))
            else:
                row = Row(slice(None), X[i].astype(float))
            yield see(row), keys[i]
