"""A network with one hidden layer of rectified units, trained row by row."""

from typing import NamedTuple

import numpy as np

from ..jit import implements
from ..numerics import copy, fill, softmax
from ..parts import part
from ..round import Round, Work
from ..rows import Row, add_to, dense
from . import forward, update
from .layers import Layer, apply, is_adaptive, step
from .losses import FLEXIBLE_CAP, feedback_likelihood, weighted_cross_entropy

N_HIDDEN = 128
# Adagrad's rates. Every output sums all the units, so its weights take smaller steps.
_HIDDEN_RATE, _OUTPUT_RATE = 1.0, 0.1
# For rows of length 1: the first weights' standard deviation, and the constant input.
_FIRST_SPREAD, _BIAS_INPUT = 0.5, 0.3


@part("neural", per_class=("output",), per_column=("hidden",))
class Neural(NamedTuple):
    """With a rate: the published loss and plain steps. Without: likelihood and Adagrad."""

    hidden: Layer
    output: Layer

    @classmethod
    def new(
        cls, n_classes: int, n_features: int, rate: float | None, seed: int, is_sparse: bool
    ) -> "Neural":
        if rate is None:
            hidden = Layer.adaptive(N_HIDDEN, n_features, _HIDDEN_RATE, _BIAS_INPUT)
            output = Layer.adaptive(n_classes, N_HIDDEN, _OUTPUT_RATE, 1.0)
            spread = _FIRST_SPREAD
        else:
            hidden = Layer.plain(N_HIDDEN, n_features, rate)
            output = Layer.plain(n_classes, N_HIDDEN, rate)
            spread = np.sqrt(2 / (n_features + N_HIDDEN))  # Glorot
        rng = np.random.default_rng(seed)
        for layer, deviation in (hidden, spread), (output, np.sqrt(2 / (N_HIDDEN + n_classes))):
            layer.weights.values[:] = rng.normal(0, deviation, layer.weights.values.shape)
        return cls(hidden.for_rows(is_sparse), output)

    def scratch_size(self) -> int:
        return 2 * N_HIDDEN


@implements(forward, Neural)
def _forward(model: Neural, row: Row, work: Work) -> None:
    units = work.hidden[:N_HIDDEN]
    apply(model.hidden, row, units)
    for h in range(N_HIDDEN):
        units[h] = max(units[h], 0.0)
    apply(model.output, dense(units), work.decision)
    softmax(work.decision, 1.0, work.proba)
    copy(work.decision, work.upper)


@implements(update, Neural)
def _update(model: Neural, row: Row, work: Work, feedback: Round) -> None:
    if is_adaptive(model.output):
        feedback_likelihood(work, feedback, FLEXIBLE_CAP)
    elif feedback.reward == 0:
        return
    else:
        weighted_cross_entropy(work, feedback)
    units, errors = work.hidden[:N_HIDDEN], work.hidden[N_HIDDEN:]
    fill(errors, 0.0)
    for k in range(len(work.error)):
        add_to(errors, work.error[k], dense(model.output.weights.stored[k][1:]))
    for h in range(N_HIDDEN):
        errors[h] = errors[h] if units[h] > 0 else 0.0
    step(model.output, dense(units), work.error)
    step(model.hidden, row, errors)
