"""Algorithms 1 and 2 of Wang and Qiao (2024)."""

from typing import Any

import numpy as np
from scipy.special import softmax

from .._core.jit import Array
from .._core.scores import ADAPTIVE, RANDOM_U
from .._docs import filler
from .._input.validation import check_count, check_number, check_option, check_size
from .._policies import alpha_of
from ..base import BaseBanditClassifier
from ..scores import make_score
from ._base import Row, TeachingClassifier
from ._network import adaptive_score, descend, forward, new_layers

documented = filler(
    {
        "<shared>": """
            eta_model : float, default=0.003
                The rate of the model's gradient steps, on the features as they are.
            n_hidden : int, default=0
                The width of the hidden layer. With 0 the model is linear.
            policy : {"uniform", "softmax"}, default="uniform"
                Whether arms are pulled evenly, or with the model's probabilities.
            conformity_score : {"softmax", "aps", "raps"}, object or function, default="softmax"
                How plausible a class looks. For options see :mod:`skbandit.scores`.
            confidence_level : float, default=0.95
                One minus the paper's alpha.
            classes : array-like, optional
                The arms. By default they come from ``fit`` or the first ``partial_fit``.
            shuffle : bool, default=True
                Whether ``fit`` shuffles labelled rows. A log is never shuffled.
            random_state : int, RandomState instance or None, default=None
                Seeds the shuffle, the pulls and the model.

            Attributes
            ----------
            thresholds_ : ndarray of shape (n_classes,)
                The paper's tau.
            layers_ : list of ndarray
                The model's weights, with each layer's intercepts in its first column.
            classes_ : ndarray of shape (n_classes,)
                The arms, sorted.
            n_rounds_ : int
                The number of rounds learnt from.
        """
    }
)


@documented
class Algorithm1Classifier(TeachingClassifier):
    """Wang and Qiao's Algorithm 1: gradient steps on a model and on a threshold per class.

    :class:`~skbandit.BanditConformalClassifier` runs the same rule compiled, given the same
    rates and ``allow_empty=True``.

    Parameters
    ----------
    eta_threshold : float, default=0.003
        The rate of the thresholds' steps.
    <shared>

    See Also
    --------
    skbandit.bounds.coverage_gap : The bound.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skbandit.teaching import Algorithm1Classifier
    >>> X, y = make_blobs(2000, centers=[[-4, 0], [4, 0], [0, 6]], random_state=0)
    >>> Algorithm1Classifier(random_state=0).fit(X, y).predict_labels([[4, 0]])
    [[1]]
    """

    layers_: list[Array]
    thresholds_: Array
    predict_labels = BaseBanditClassifier.predict_labels
    predict_proba = BaseBanditClassifier.predict_proba
    predict_set = BaseBanditClassifier.predict_set

    def __init__(
        self,
        eta_threshold: Any = 0.003,
        *,
        eta_model: float = 0.003,
        n_hidden: int = 0,
        policy: str = "uniform",
        conformity_score: Any = "softmax",
        confidence_level: float = 0.95,
        classes: Any = None,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.eta_threshold = eta_threshold
        self.eta_model = eta_model
        self.n_hidden = n_hidden
        self.policy = policy
        self.conformity_score = conformity_score
        self.confidence_level = confidence_level
        self.classes = classes
        self.shuffle = shuffle
        self.random_state = random_state

    # The algorithm

    def _outputs(self, x: Array) -> Array:
        return forward(self.layers_, x)[0]

    def _arm_probabilities(self, x: Array) -> Array:
        K = len(self.classes_)
        return np.full(K, 1 / K) if self.policy == "uniform" else self._outputs(x)

    def _set(self, x: Array) -> Array:
        return self._scores(x) >= self.thresholds_

    def _update(self, x: Array, arm: int, reward: float, propensity: float) -> None:
        delta = (np.arange(len(self.classes_)) == arm) * reward / propensity
        self._update_thresholds(self._scores(x), delta, alpha=1 - self.confidence_level)
        self.layers_ = descend(self.layers_, x, delta, self.eta_model)
        self.u_ = self._rng.random()

    def _update_thresholds(self, s: Array, delta: Array, alpha: float) -> None:
        tau = self.thresholds_
        self.thresholds_ = tau + self.eta_threshold * delta * (alpha - (s < tau))

    def _scores(self, x: Array) -> Array:
        p, (score, function) = self._outputs(x), make_score(self.conformity_score)
        if score.kind == ADAPTIVE:
            u = self.u_ if score.u == RANDOM_U else score.u
            return adaptive_score(p, u, score.penalty, score.k_reg)
        return function(p[None])[0] if function else p

    # Its input and its start

    def _see(self, row: Row) -> Array:
        x = np.zeros(self._width)
        x[row.columns] = row.values
        return x

    def _reset(self) -> None:
        K, hidden = len(self.classes_), check_count(self.n_hidden, "n_hidden", 0)
        check_size(8 * (self._width + 1) * max(K, hidden), "Use fewer features.")
        check_number(self.eta_model, "eta_model", 0, np.inf, "neither")
        check_option(self.policy, "policy", ("uniform", "softmax"))
        alpha_of(self.confidence_level), make_score(self.conformity_score)
        widths = [self._width, hidden, K] if hidden else [self._width, K]
        self.layers_ = new_layers(widths, self._rng)
        self.u_ = self._rng.random()
        self.thresholds_ = np.zeros(K)
        self._reset_rates()

    def _reset_rates(self) -> None:
        check_number(self.eta_threshold, "eta_threshold", 0, np.inf, "neither")


@documented
class Algorithm2Classifier(Algorithm1Classifier):
    """Wang and Qiao's Algorithm 2: a weighted mean of experts that each run Algorithm 1.

    Parameters
    ----------
    eta_threshold : sequence of floats, default=(0.1, 0.01, 0.001, 0.0001)
        The rate of each expert.
    <shared>
    """

    expert_thresholds_: Array
    losses_: Array

    def __init__(
        self,
        eta_threshold: Any = (0.1, 0.01, 0.001, 0.0001),
        *,
        eta_model: float = 0.003,
        n_hidden: int = 0,
        policy: str = "uniform",
        conformity_score: Any = "softmax",
        confidence_level: float = 0.95,
        classes: Any = None,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            eta_threshold, eta_model=eta_model, n_hidden=n_hidden, policy=policy,
            conformity_score=conformity_score, confidence_level=confidence_level,
            classes=classes, shuffle=shuffle, random_state=random_state,
        )  # fmt: skip

    def _update_thresholds(self, s: Array, delta: Array, alpha: float) -> None:
        t, eta = self.n_rounds_ + 1, np.array(self.eta_threshold)[:, None]
        tau = self.expert_thresholds_  # a row per expert, and a column per class
        slope = alpha - (s < tau)
        self.losses_ = self.losses_ + delta * (s - tau) * slope  # the check loss
        self.expert_thresholds_ = tau = tau + eta * delta * slope
        weights = softmax(-self.losses_ / np.sqrt(t + 1), axis=0)
        self.thresholds_ = (weights * tau).sum(axis=0)

    @property
    def expert_weights_(self) -> Array:
        """The weights in the present thresholds: a row per expert, and a column per class."""
        return softmax(-self.losses_ / np.sqrt(self.n_rounds_ + 1), axis=0)

    def _reset_rates(self) -> None:
        if np.ndim(self.eta_threshold) != 1 or not len(self.eta_threshold):
            raise ValueError(f"eta_threshold must list the rates, got {self.eta_threshold!r}.")
        for rate in self.eta_threshold:
            check_number(rate, "eta_threshold", 0, np.inf, "neither")
        shape = len(self.eta_threshold), len(self.classes_)
        self.expert_thresholds_ = np.zeros(shape)
        self.losses_ = np.zeros(shape)
