"""Ready combinations of a reader and a model, for the estimators to pick from."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._core.models.default import Default
from .._core.models.idpk import IDPK
from .._core.models.kernels import CAUCHY, LINEAR
from .._core.models.layers import Layer
from .._core.models.linear import Linear
from .._core.models.local import BANDWIDTH, RIDGE, Local
from .._core.models.metric import MAX_DIMENSIONS
from .._core.models.neural import N_HIDDEN, Neural
from .._core.models.scaled import Scaled
from .._core.scalers import SPARSE, Scaler
from .._input.validation import check_number, check_size, is_auto
from .readers import FeatureHashing, Reader, Vocabulary

MAX_FEATURES = 2**28
# Up to the first width data is a table, whatever its zeros. No kernel reads more than the second.
MAX_NARROW_WIDTH, MAX_TABLE_WIDTH = 256, 4096
_HASHED_WIDTH = 1024
_VOCABULARY_FROM = 2**15
# The time of a round goes with the number of prototypes. There are about so many in all, and
# each arm has between the least and the most, since its own updates cost their square.
_PROTOTYPES, _LEAST_PER_ARM, _MOST_PER_ARM, _MOST_IF_WIDE = 8192, 64, 512, 768


class Setting(NamedTuple):
    """What is known when a learner is built. X decides only how weights are stored."""

    classes: Any
    n_features: int
    X: Any
    seed: int
    n_leading: int  # the columns of an encoded table before its words; else n_features

    @property
    def is_sparse(self) -> bool:
        return sp.issparse(self.X) and SPARSE * self.X.nnz < self.X.shape[0] * self.n_features

    @property
    def n_table_columns(self) -> int:
        """Return how many of the first columns are known to be a table's."""
        is_table = self.n_leading < self.n_features or self.n_features <= MAX_NARROW_WIDTH
        return self.n_leading if is_table else 0


class Recipe(NamedTuple):
    reader: Reader
    model: Any
    uses_prior: bool = True  # False where the reader gives the prior's own probabilities


def column_reader(setting: Setting, n_outputs: int) -> Reader:
    """Return the reader for a model that has ``n_outputs`` weights for each column."""
    d = setting.n_features
    if d > MAX_FEATURES:
        raise ValueError(f"X has {d} columns, and the limit is {MAX_FEATURES}.")
    reader = Vocabulary(d) if d >= _VOCABULARY_FROM and d == setting.n_leading else Reader(d)
    check_size(20 * n_outputs * reader.width, "Use fewer features or classes.")
    return reader


def linear(setting: Setting, rate: float) -> Recipe:
    K = len(setting.classes)
    reader = column_reader(setting, K)
    return Recipe(reader, Linear(Layer.plain(K, reader.width, rate).for_rows(setting.is_sparse)))


def neural(setting: Setting, rate: float | None) -> Recipe:
    reader = column_reader(setting, N_HIDDEN)
    model = Neural.new(len(setting.classes), reader.width, rate, setting.seed, setting.is_sparse)
    return Recipe(reader, model if rate else Scaled(_scaler(setting, reader), model))


def default(
    setting: Setting,
    kernel: int | None,
    capacity: int | None = None,
    ridge: Any = "auto",
    bandwidth: Any = "auto",
    watch_rewards: bool = False,
) -> Recipe:
    """Return the default model. Any choice about its kernel term gives it one from the start.

    Otherwise a table has one, and wide rows get one once they prove dense, unless there are so
    many classes that it would triple the time for hardly any gain. Text has none.
    """
    K, width = len(setting.classes), setting.n_table_columns
    is_chosen = kernel is not None or capacity or not (is_auto(ridge) and is_auto(bandwidth))
    reader = column_reader(setting, K)
    scaler = _scaler(setting, reader)
    if kernel == LINEAR or (width > MAX_TABLE_WIDTH and not is_chosen):
        width = 0
    elif is_chosen and not 0 < width <= MAX_TABLE_WIDTH:
        reader, width = _kernel_reader(setting)
        scaler = Scaler.new(reader.width, reader.width, width, setting.seed)
    per_arm = _PROTOTYPES // K // _LEAST_PER_ARM * _LEAST_PER_ARM
    reach = setting.n_leading if width or per_arm > _LEAST_PER_ARM else 0
    if is_chosen or scaler.is_table() or reach > MAX_TABLE_WIDTH:
        reach = 0
    if capacity is None:
        is_narrow = 0 < width <= 2 * MAX_DIMENSIONS or setting.n_leading < setting.n_features
        most = _MOST_PER_ARM if is_narrow else _MOST_IF_WIDE
        capacity = int(np.clip(per_arm, _LEAST_PER_ARM, most)) if width or reach else 0
    capacity = max(capacity, 2)  # the last place is free between rounds, and a merge needs two
    per_prototype = 4 * (width + MAX_DIMENSIONS + capacity)
    check_size(K * capacity * per_prototype, "Use a linear model, or fewer components.")
    ridge, bandwidth = _number(ridge, "ridge", RIDGE), _number(bandwidth, "bandwidth", BANDWIDTH)
    local = Local.new(K, width, capacity, kernel or CAUCHY, ridge, bandwidth)
    return Recipe(reader, Default.new(scaler, local, reach, watch_rewards, kernel == LINEAR))


def idpk(setting: Setting, kernel: int, capacity: int, exact: bool) -> Recipe:
    (reader, width), K = _kernel_reader(setting), len(setting.classes)
    check_size(8 * capacity * (K + width), "Use fewer components.")
    scaler = Scaler.new(width, width, width, setting.seed)
    return Recipe(reader, IDPK.new(K, scaler, capacity, exact, kernel))


def _scaler(setting: Setting, reader: Reader) -> Scaler:
    return Scaler.new(reader.width, setting.n_features, setting.n_table_columns, setting.seed)


def _kernel_reader(setting: Setting) -> tuple[Reader, int]:
    """Return the reader for a kernel, and how many of its first columns the kernel reads."""
    if setting.n_leading > MAX_TABLE_WIDTH:
        return FeatureHashing(_HASHED_WIDTH), _HASHED_WIDTH
    return Reader(setting.n_features), setting.n_leading


def _number(value: Any, name: str, default: float) -> float:
    """Below the least ridge, single precision could not solve the regressions."""
    return default if is_auto(value) else check_number(value, name, 1e-3, 1e3, "both")
