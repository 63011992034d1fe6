"""Bandit class-specific conformal prediction."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ._core.jit import Array
from ._core.models.given import Given
from ._core.models.kernels import CAUCHY, LINEAR
from ._docs import documented
from ._engine import recipes
from ._engine.classifiers import check_methods, classes_of, is_frozen
from ._engine.external import External, Precomputed, check_probabilities
from ._engine.recipes import Recipe, Setting
from ._input.labels import Encoder
from ._input.rows import as_array, count_rows
from ._input.validation import check_idle, check_number, check_option, is_auto
from ._policies import NAMED
from .base import BaseBanditClassifier

_MODELS = ("auto", "linear", "neural", "kernel", "precomputed")
# Rows wider than this are mostly text, on which the published experiments use a linear model.
_WIDEST_FOR_NETWORK = 1024


@documented
class BanditConformalClassifier(BaseBanditClassifier):
    """Prediction sets that cover every class, learnt from right-or-wrong feedback.

    The defaults need no tuning or scaling. Giving the rates as numbers selects the
    algorithms of Wang and Qiao [1]_ instead: see the examples.

    Parameters
    ----------
    model : {"auto", "linear", "neural", "kernel", "precomputed"} or classifier, default="auto"
        ``"auto"`` is the default model (see :doc:`/models`), ``"kernel"`` is that with its
        kernel term even on text, and ``"linear"`` without. If ``eta_model`` is a number,
        ``"auto"`` is the network, or linear beyond 1,024 columns. With ``"precomputed"``, X
        holds the class probabilities. A classifier gets X as it was passed. It is copied and
        trained on the rounds that tell their class, and if it is fitted it also serves as its
        own prior. A :class:`~sklearn.frozen.FrozenEstimator` is only calibrated.
    eta_model : "auto" or float, default="auto"
        A float gives the published loss and plain gradient steps at that rate, on the
        features as they are. ``"auto"`` also learns from wrong pulls, and scales both
        features and steps by itself.
    policy : {"auto", "uniform", "softmax", "greedy"} or function, default="auto"
        ``"auto"`` pulls the most promising arm, or one that checks the sets: see :doc:`/theory`.
        A function maps the model's probabilities to the arms', both (n_rows, n_classes).
    exploration : "auto" or float in [0, 1], default="auto"
        The share of uniform probability mixed into the policy. ``"auto"`` lets it fall
        as rounds accumulate. The published softmax policy has 0.
    coverage : {"class", "marginal"}, default="class"
        Whether the level holds for each class, or only on average.
    <routing parameters>
    <shared parameters>

    Attributes
    ----------
    <shared attributes>

    References
    ----------
    .. [1] Wang and Qiao, ICML 2024, https://arxiv.org/abs/2405.04393

    Examples
    --------
    >>> from skbandit import BanditConformalClassifier
    >>> from skbandit.datasets import load_pendigits
    >>> X, y = load_pendigits(return_X_y=True)
    >>> clf = BanditConformalClassifier(random_state=0).fit(X[:-3], y[:-3])
    >>> clf.predict_set(X[-3:]).shape
    (3, 10)

    Algorithm 1 exactly as published. A list of threshold rates gives Algorithm 2.

    >>> published = BanditConformalClassifier(
    ...     model="neural", eta_model=0.003, policy="uniform", eta_threshold=0.003,
    ...     allow_empty=True,
    ... )
    """

    def __init__(
        self,
        model: Any = "auto",
        *,
        eta_model: float | str = "auto",
        policy: Any = "auto",
        exploration: float | str = "auto",
        coverage: str = "class",
        exploration_budget: float | None = None,
        prior: Any = None,
        ridge: float | str = "auto",
        bandwidth: float | str = "auto",
        classes: Any = None,
        confidence_level: float = 0.95,
        eta_threshold: Any = "auto",
        conformity_score: Any = "softmax",
        allow_empty: bool = False,
        shuffle: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.model = model
        self.eta_model = eta_model
        self.policy = policy
        self.exploration = exploration
        self.coverage = coverage
        self.exploration_budget = exploration_budget
        self.prior = prior
        self.ridge = ridge
        self.bandwidth = bandwidth
        self.classes = classes
        self.confidence_level = confidence_level
        self.eta_threshold = eta_threshold
        self.conformity_score = conformity_score
        self.allow_empty = allow_empty
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def model_(self) -> Any:
        """The classifier as trained so far, if ``model`` is one."""
        if isinstance(self.model, str):
            raise AttributeError("model_ exists only when model is a classifier.")
        with self._reading():
            return self._fitted().reader.classifier  # type: ignore[attr-defined]

    def _recipe(self, setting: Setting) -> Recipe:
        rate, name = None, self.model
        if not is_auto(self.eta_model):
            rate = check_number(self.eta_model, "eta_model", 0, np.inf, "neither")
        if self._is_external():
            check_idle(self, "model", "eta_model", "prior", "ridge", "bandwidth")
            return self._external_recipe(setting)
        if check_option(name, "model", _MODELS) == "auto" and rate is not None:
            name = "neural" if setting.n_leading <= _WIDEST_FOR_NETWORK else "linear"
        if name in ("auto", "kernel"):
            check_idle(self, "model", "eta_model")
            kernel = CAUCHY if name == "kernel" else None
            return recipes.default(setting, kernel, None, self.ridge, self.bandwidth)
        check_idle(self, "model", "ridge", "bandwidth")
        if name == "neural":
            return recipes.neural(setting, rate)
        return recipes.linear(setting, rate) if rate else recipes.default(setting, LINEAR)

    def _external_recipe(self, setting: Setting) -> Recipe:
        if isinstance(self.model, str):
            check_probabilities(setting.X, setting.classes, self._named)
            return Recipe(Precomputed(len(setting.classes)), Given())
        check_methods(self.model, "model", learns=not is_frozen(self.model))
        reader = External.new(self.model, setting.classes, setting.seed)
        return Recipe(reader, Given(), uses_prior=not is_frozen(self.model))

    def _policy(self) -> Any:
        if is_auto(self.policy) and not is_auto(self.eta_model):
            return "published loss"
        if is_auto(self.policy) and self._is_external() and self._starts_from() is None:
            return "precomputed" if isinstance(self.model, str) else "trained"
        return self.policy if callable(self.policy) else check_option(self.policy, "policy", NAMED)

    def _is_external(self) -> bool:
        return not isinstance(self.model, str) or self.model == "precomputed"

    def _starts_from(self) -> Any:
        if isinstance(self.model, str | type):
            return self.prior
        return self.model if is_frozen(self.model) or classes_of(self.model) is not None else None

    def _default_classes(self, rows: Any, seen: Array | None) -> Any:
        if isinstance(self.model, str) and self.model == "precomputed":
            columns = np.arange(rows.shape[1])
            return columns if seen is None or Encoder(columns).find(seen).min() >= 0 else seen
        return super()._default_classes(rows, seen)

    def _check_X(self, X: Any, reset: bool) -> Any:
        if not self._is_external():
            return super()._check_X(X, reset)
        if isinstance(self.model, str):
            rows = check_array(as_array(X), dtype=float, ensure_min_samples=int(reset))
            if not reset:
                check_probabilities(rows, self.classes_, self._named)
            self.__dict__["n_features_in_"] = rows.shape[1]
            return rows
        if isinstance(X, str) or (reset and count_rows(X) == 0):
            raise ValueError("X must hold at least one row.")
        if count_rows(X):  # the model may take text or images, and does its own checks
            validate_data(self, X, reset=reset, skip_check_array=True)
        return X.tocsr() if sp.issparse(X) else X
