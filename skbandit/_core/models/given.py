"""A stand-in for a model that runs outside compiled code."""

from typing import NamedTuple

import numpy as np

from ..jit import implements
from ..numerics import copy
from ..parts import part
from ..round import Round, Work
from ..rows import Row
from . import forward, update

# A model in training may deny a class that it has not met. Beside a prior, it gives each class
# at least this share of the uniform probability.
_LEAST = 0.1


@part("given")
class Given(NamedTuple):
    """Its rows are class probabilities already, which it passes on."""

    placeholder: int = 0  # numba cannot take an empty named tuple


@implements(forward, Given)
def _forward(model: Given, row: Row, work: Work) -> None:
    copy(row.values, work.proba)
    copy(row.values, work.decision)
    for k in range(len(work.prior)):  # a blend adds logits
        work.decision[k] = np.log(max(row.values[k], _LEAST / len(work.prior)))
    copy(work.decision, work.upper)


@implements(update, Given)
def _update(model: Given, row: Row, work: Work, feedback: Round) -> None:
    pass
