"""Multinomial logistic regression, with the published loss and plain gradient steps."""

from typing import NamedTuple

from ..jit import Array, implements
from ..numerics import copy, softmax
from ..parts import part
from ..round import Round, Work
from ..rows import Row
from . import forward, update
from .layers import Layer, apply, step
from .losses import weighted_cross_entropy


@part("linear", per_class=("output",), per_column=("output",))
class Linear(NamedTuple):
    """``proba = softmax(W x)``, and ``W += rate * Delta * (e_arm - proba) x'``."""

    output: Layer

    def coefficients(self) -> Array:
        """Return a row of weights per class, the intercept first."""
        return self.output.weights.values


@implements(forward, Linear)
def _forward(model: Linear, row: Row, work: Work) -> None:
    apply(model.output, row, work.decision)
    softmax(work.decision, 1.0, work.proba)
    copy(work.decision, work.upper)


@implements(update, Linear)
def _update(model: Linear, row: Row, work: Work, feedback: Round) -> None:
    weighted_cross_entropy(work, feedback)
    step(model.output, row, work.error)
