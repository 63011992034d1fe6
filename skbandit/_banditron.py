"""The Banditron."""

from typing import Any

from ._core.models.banditron import Banditron
from ._docs import documented
from ._engine import recipes
from ._engine.recipes import Recipe, Setting
from ._input.validation import check_flag
from .base import BaseBanditClassifier, absent


@documented
class BanditronClassifier(BaseBanditClassifier):
    """The Perceptron for bandit feedback, with prediction sets.

    As in [1]_, it predicts ``argmax(W @ x)`` and pulls that arm, or with probability gamma
    a uniform one. Every round it subtracts x from the predicted row of W, and after a right
    pull it adds ``x / propensity`` to the pulled row. Features are used as they are, so
    scale them first.

    Parameters
    ----------
    exploration : "auto" or float in [0, 1], default="auto"
        The paper's gamma. After t rounds ``"auto"`` is ``min(0.5, (K / t) ** (1 / 3))``,
        or more under ``coverage="class"``.
    fit_intercept : bool, default=True
        Whether to append a constant feature of 1. The paper has none.
    coverage : {"marginal", "class"}, default="marginal"
        Whether the level holds on average, or for each class.
    <shared parameters>

    Attributes
    ----------
    <shared attributes>

    References
    ----------
    .. [1] Kakade, Shalev-Shwartz and Tewari, 2008, https://doi.org/10.1145/1390156.1390212

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skbandit import BanditronClassifier
    >>> X, y = make_blobs(5000, centers=[[-4, 0], [4, 0], [0, 6]], random_state=0)
    >>> clf = BanditronClassifier(exploration=0.1, random_state=0).fit(X, y)
    >>> clf.score(X, y) > 0.95
    True
    """

    offer = absent()
    predict_proba = absent()
    predict_reward = absent()

    def __init__(
        self,
        *,
        exploration: float | str = "auto",
        fit_intercept: bool = True,
        coverage: str = "marginal",
        classes: Any = None,
        confidence_level: float = 0.95,
        eta_threshold: Any = "auto",
        conformity_score: Any = "softmax",
        allow_empty: bool = False,
        shuffle: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.exploration = exploration
        self.fit_intercept = fit_intercept
        self.coverage = coverage
        self.classes = classes
        self.confidence_level = confidence_level
        self.eta_threshold = eta_threshold
        self.conformity_score = conformity_score
        self.allow_empty = allow_empty
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _recipe(self, setting: Setting) -> Recipe:
        K, intercept = len(setting.classes), check_flag(self.fit_intercept, "fit_intercept")
        reader = recipes.column_reader(setting, K)
        return Recipe(reader, Banditron.new(K, reader.width, intercept, setting.is_sparse))

    def _policy(self) -> str:
        return "banditron"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # a few hundred rounds are too few for it
        return tags
