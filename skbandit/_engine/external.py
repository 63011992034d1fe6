"""A user's classifier as the model. Compiled code sees only its probabilities."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.jit import Array
from .._core.parts import part
from .._core.rows import Rows
from .._input.labels import Encoder, distinct
from .._input.rows import count_rows, take_rows
from . import classifiers
from .classifiers import classes_of, is_frozen, join_rows
from .readers import Reader, numeric_rows

# A classifier with partial_fit is trained on the batches of the conformal paper. The first
# ones are shorter, so that it soon has an opinion.
_BATCH, _FIRST_BATCH = 256, 32
# One without is fitted again on at most this many of the latest labelled rows, first after
# _FIRST_FIT rounds, then whenever the stream has grown by half or by _LONGEST_WAIT.
_KEPT, _FIRST_FIT, _LONGEST_WAIT = 10_000, 128, 20_000
_LEAST_PER_CLASS = 5  # as many as a classifier's own five-fold validation needs
_SUM_TOLERANCE = 0.02  # admits half precision, and probabilities rounded for a log
_LARGEST_WEIGHT = 30.0  # few optimisers survive a step that is larger by more than this


@part("precomputed")
class Precomputed(Reader):
    """X holds the class probabilities."""

    def with_classes(self, classes: Array) -> "Precomputed":
        return Precomputed(len(classes))


def check_probabilities(X: Array, classes: Array, named: Any) -> None:
    """Refuse a precomputed X that is not a distribution over ``classes`` in each row."""
    if named is not None and not isinstance(named, set) and list(named) != sorted(named):
        raise ValueError(
            f"The columns of a precomputed X are in the order of classes_, {classes.tolist()}, "
            "and classes is in another. Sort classes, and the columns with them."
        )
    if X.shape[1] != len(classes):
        raise ValueError(
            f'With model="precomputed", X needs a column for each of the {len(classes)} classes, '
            f"got {X.shape[1]}."
        )
    wrong = (X < 0).any(axis=1) | (np.abs(X.sum(axis=1) - 1) > _SUM_TOLERANCE)
    if wrong.any():
        raise ValueError(
            f'With model="precomputed", X holds probabilities, but row {wrong.argmax()} has a '
            "negative one or does not sum to 1. If they are logits, pass their softmax."
        )


@part("classifier")
class External(Reader):
    """Reads a block of X as the classifier's probabilities for it.

    The classifier learns from the rounds that told their class. They wait in ``held`` as
    (rows, labels, weights) until training is ``due``. One with ``partial_fit`` is trained in
    place, and any other is replaced by a newly fitted copy.
    """

    may_fail = True

    def __init__(
        self, classifier: Any, classes: Array, ready: bool, due: float, held: list[Any]
    ) -> None:
        self.classifier, self.classes, self.ready = classifier, classes, ready
        self.due, self.held = due, list(held)
        self.width, self._encoder = len(classes), Encoder(classes)
        self._is_online = hasattr(classifier, "partial_fit") and not is_frozen(classifier)

    @classmethod
    def new(cls, classifier: Any, classes: Array, seed: int) -> "External":
        if is_frozen(classifier):
            return cls(classifier, classes, True, np.inf, [])
        classifier = copy.deepcopy(classifier)
        if hasattr(classifier, "get_params"):
            params = classifier.get_params()
            seeds = [name for name in params if name.endswith("random_state")]
            classifier.set_params(**{name: seed for name in seeds if params[name] is None})
        due = _FIRST_BATCH if hasattr(classifier, "partial_fit") else _FIRST_FIT
        is_fitted = classes_of(classifier) is not None
        return cls(classifier, classes, is_fitted, due, []).with_classes(classes)

    def with_classes(self, classes: Array) -> "External":
        """Return the reader for ``classes``, unless the classifier could never learn some."""
        if self.ready and self._is_online:
            new = classes[Encoder(distinct(self._own_classes())).find(classes) < 0]
            if len(new):
                raise ValueError(
                    f"{type(self.classifier).__name__} cannot learn the classes {new.tolist()}, "
                    "because its own were fixed when it began to learn. Start with an unfitted "
                    "model and name them all with classes=[...], or pass it frozen as prior."
                )
        return External(self.classifier, classes, self.ready, self.due, self.held)

    def keys(self, block: Any) -> Array:
        return classifiers.keys_of(block)

    def rows(self, block: Any) -> Rows:
        if not self.ready:
            return numeric_rows(np.full((count_rows(block), self.width), 1 / self.width))
        proba = classifiers.probabilities(self.classifier, block, self._encoder)
        if not is_frozen(self.classifier):  # it may have seen too few rows to have an opinion
            proba[~np.isfinite(proba).all(axis=1)] = 1 / self.width
        return numeric_rows(classifiers.check_finite(proba, self.classifier))

    def hold(self, block: Any, label: Array, propensity: Array) -> None:
        told = np.flatnonzero(label >= 0)
        if len(told) and not is_frozen(self.classifier):
            weights = 1 / np.maximum(propensity[told], 1 / _LARGEST_WEIGHT)
            labels = self.classes[label[told].astype(np.intp)]
            self.held.append((take_rows(block, told), labels, weights))

    def until_upkeep(self, t: int, n_left: int) -> float:
        """Training waits for the last of the rounds at hand, if less than a batch would be left."""
        until = max(self.due - t, 0)
        return max(until, n_left) if n_left - until < _BATCH else until

    def upkeep(self, t: int) -> None:
        if self.held:
            parts, labels, weights = zip(*self.held, strict=True)
            self._train(join_rows(list(parts)), np.concatenate(labels), np.concatenate(weights))
        self.due = t + (min(t, _BATCH) if self._is_online else min(t // 2, _LONGEST_WAIT))

    def checkpoint(self, n_rounds: int) -> Callable[[], Reader]:
        """Up to a batch, training is the call's last step, and the classifier needs no copy."""
        before = External(**self._state(copied=n_rounds > _BATCH))

        def restore() -> Reader:
            before._drop_unlearnable()
            return before

        return restore

    def save(self) -> dict[str, Any]:
        return self._state(copied=True)

    @classmethod
    def load(cls, **state: Any) -> "External":
        """The classifier is copied, since it learns in place and its arrays may be read-only."""
        return cls(**cls(**state)._state(copied=True))

    def _state(self, copied: bool) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in ("classifier", "classes", "ready", "due")}
        if copied and self._is_online:
            state["classifier"] = copy.deepcopy(self.classifier)
        return state | {"held": list(self.held)}

    def _own_classes(self) -> Array:
        own = classes_of(self.classifier)
        return self.classes if own is None else own

    def _train(self, X: Any, y: Array, weights: Array) -> None:
        if self._is_online:
            classifiers.train(self.classifier, "partial_fit", X, y, weights, self._own_classes())
            self.ready, self.held = True, []
            return
        latest = np.arange(len(y))[-_KEPT:]
        X, y, weights = take_rows(X, latest), y[latest], weights[latest]
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        if np.count_nonzero(counts >= _LEAST_PER_CLASS) >= 2:
            usable = np.flatnonzero(counts[codes] >= _LEAST_PER_CLASS)
            rows, twin = take_rows(X, usable), copy.deepcopy(self.classifier)
            classifiers.train(twin, "fit", rows, y[usable], weights[usable], self.classes)
            self.classifier, self.ready = twin, True
        self.held = [(X, y, weights)]

    def _drop_unlearnable(self) -> None:
        """Give up held rows that the classifier refuses, which would fail every later call."""
        try:
            External(**self._state(copied=True)).upkeep(0)
        except Exception as error:
            self.held = []
            message = f"The model cannot learn the rows of earlier calls, so it skips them: {error}"
            warnings.warn(message, stacklevel=2)
