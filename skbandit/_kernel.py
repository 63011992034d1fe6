"""The kernel learners."""

from numbers import Integral
from typing import Any

from ._core.jit import Array
from ._core.models import kernels
from ._docs import documented
from ._engine import recipes
from ._engine.recipes import Recipe, Setting
from ._input.feedback import check_right_or_wrong
from ._input.validation import check_idle, check_option, is_auto
from .base import BaseBanditClassifier

MAX_SUPPORT_VECTORS = 20_000
MAX_COMPONENTS = 4096
_LANDMARKS = 256
_KERNELS = {
    "auto": kernels.CAUCHY,
    "cauchy": kernels.CAUCHY,
    "vovk": kernels.VOVK,
    "rbf": kernels.RBF,
    "poly": kernels.POLYNOMIAL,
    "polynomial": kernels.POLYNOMIAL,
    "linear": kernels.LINEAR,
}


@documented
class KernelBanditClassifier(BaseBanditClassifier):
    """The learner that makes the fewest mistakes, and IDPK.

    Both take any reward in [0, 1]. There are prediction sets as long as the rewards look like
    those of one right class in each round.

    Parameters
    ----------
    algorithm : {"auto", "idpk"}, default="auto"
        ``"auto"`` is the default model (see :doc:`/models`), and pulls the arm that looks
        best after a bonus for unfamiliar ground and classes. ``"idpk"`` is the
        algorithm of Shalev-Shwartz [1]_, in an offset tree [2]_ for more than two arms.
    kernel : {"auto", "cauchy", "vovk", "rbf", "poly", "linear"}, default="auto"
        ``"auto"`` is Vovk's for IDPK. Otherwise it is Cauchy's ``1 / (1 + distance ** 2)``,
        or none for text and for wide rows of more than 64 classes. ``"linear"`` is none
        too. Widths and scales come from the stream. The polynomial has degree 5.
    n_components : "auto", int or None, default="auto"
        The most prototypes per arm, or IDPK's landmarks: from 1 to 4,096. ``"auto"`` is
        about 8,192 / K, between 64 and 768, and 256 for IDPK. None gives IDPK's exact
        form, which keeps up to 20,000 support vectors and refuses more rounds than that.
    exploration : "auto" or float in [0, 1], default="auto"
        The share of uniform probability mixed into the policy. ``"auto"`` falls as rounds
        accumulate, and is 0.05 for IDPK. Under ``coverage="class"`` it is larger.
    coverage : {"marginal", "class"}, default="marginal"
        Whether the level holds on average, or for each class. The latter needs many more
        exploring pulls, so the learner then pulls as the conformal estimator does.
    rewards : {"auto", "label", "general"}, default="auto"
        ``"label"`` says that exactly one arm pays 1 in each round. ``"general"`` lets any
        number pay anything in [0, 1], as with clicks, and gives no sets. ``"auto"`` tells
        them apart from the stream.
    <routing parameters>
    <shared parameters>

    Attributes
    ----------
    <shared attributes>

    References
    ----------
    .. [1] Shalev-Shwartz, 2009, with the kernel of Shalev-Shwartz, Shamir and Sridharan,
       https://arxiv.org/abs/1005.3681
    .. [2] Beygelzimer and Langford, 2009, https://arxiv.org/abs/0812.4044

    Examples
    --------
    >>> from skbandit import BanditSimulator, KernelBanditClassifier
    >>> from skbandit.datasets import load_pendigits
    >>> X, y = load_pendigits(return_X_y=True)
    >>> sim = BanditSimulator(KernelBanditClassifier(), random_state=0).fit(X, y)
    >>> bool(sim.history_.mistake_rate[-1] < 0.04)
    True
    """

    def __init__(
        self,
        algorithm: str = "auto",
        *,
        kernel: str = "auto",
        n_components: int | str | None = "auto",
        exploration: float | str = "auto",
        coverage: str = "marginal",
        rewards: str = "auto",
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
        self.algorithm = algorithm
        self.kernel = kernel
        self.n_components = n_components
        self.exploration = exploration
        self.coverage = coverage
        self.rewards = rewards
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

    def _recipe(self, setting: Setting) -> Recipe:
        kernel, size = _KERNELS[check_option(self.kernel, "kernel", _KERNELS)], self._size()
        if self.algorithm == "idpk":
            check_idle(self, "algorithm", "ridge", "bandwidth")
            kernel = kernels.VOVK if self.kernel == "auto" else kernel
            exact = self.n_components is None
            return recipes.idpk(
                setting, kernel, MAX_SUPPORT_VECTORS if exact else size or _LANDMARKS, exact
            )
        if self.n_components is None:
            raise ValueError('n_components=None is the exact form of algorithm="idpk".')
        if self.kernel == "linear":
            check_idle(self, "kernel", "n_components", "ridge", "bandwidth")
        chosen, watch = None if self.kernel == "auto" else kernel, self.rewards == "auto"
        return recipes.default(setting, chosen, size, self.ridge, self.bandwidth, watch)

    def _size(self) -> int | None:
        size: Any = self.n_components
        if size is None or is_auto(size):
            return None
        if not isinstance(size, Integral) or not 1 <= int(size) <= MAX_COMPONENTS:
            raise ValueError(
                f'n_components must be "auto", None or an integer from 1 to {MAX_COMPONENTS}, '
                f"got {size!r}."
            )
        return int(size)

    def _policy(self) -> str:
        is_idpk = check_option(self.algorithm, "algorithm", ("auto", "idpk")) == "idpk"
        return "idpk" if is_idpk else "optimistic"

    def _check_rewards(self, reward: Array) -> None:
        if self.rewards == "label":
            check_right_or_wrong(reward, 'rewards="label" means')

    def _check_takes_shortlists(self) -> None:
        if self.algorithm == "idpk":
            raise ValueError('algorithm="idpk" learns from single pulls, not shortlists.')

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.algorithm == "idpk"
        return tags
