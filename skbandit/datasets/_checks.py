"""Checks of the generators' parameters."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._engine.concurrency import seed_of


def check_count(value: Any, name: str, least: int = 1) -> int:
    return int(check_scalar(value, name, Integral, min_val=least))


def make_generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_of(random_state))
