"""A dense layer and its gradient step, shared by the models."""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled
from ..parts import part
from ..rows import Row, add_to, column, dense, dot, multiply

# Adagrad's sum of squared gradients starts here, for rows of length about 1.
_FIRST_SQUARES = 0.03
# An adaptive step is skipped when it would move an output by about this little.
_NEGLIGIBLE = 2e-3


@part("layer")
class Layer(NamedTuple):
    """Outputs ``weights[:, 0] + weights[:, 1:] @ row``.

    The steps are plain gradient steps if ``squares`` has no columns, else Adagrad's.
    ``bias_input`` is the constant feature that the first column is learnt from.
    """

    weights: Array
    squares: Array
    rate: float
    bias_input: float

    @classmethod
    def plain(cls, n_outputs: int, n_inputs: int, rate: float, bias: bool = True) -> "Layer":
        weights = np.zeros((n_outputs, 1 + n_inputs))
        return cls(weights, np.zeros((n_outputs, 0)), float(rate), float(bias))

    @classmethod
    def adaptive(cls, n_outputs: int, n_inputs: int, rate: float, bias_input: float) -> "Layer":
        shape = (n_outputs, 1 + n_inputs)
        return cls(np.zeros(shape, np.float32), np.zeros(shape, np.float32), rate, bias_input)

    def with_classes(self, places: Array) -> "Layer":
        """A new output starts as the mean of the others, so it is never above them all."""
        return self._replace(
            weights=np.insert(self.weights, places, self.weights.mean(axis=0), axis=0),
            squares=np.insert(self.squares, places, 0, axis=0),
        )

    def with_columns(self, n_added: int) -> "Layer":
        return self._replace(
            weights=np.pad(self.weights, ((0, 0), (0, n_added))),
            squares=np.pad(self.squares, ((0, 0), (0, n_added * is_adaptive(self)))),
        )


@compiled
def is_adaptive(layer: Layer) -> bool:
    return layer.squares.shape[1] > 0


@compiled
def apply(layer: Layer, row: Row, out: Array) -> None:
    """Write the layer's outputs to ``out``."""
    multiply(layer.weights, 1, row, out)
    for k in range(len(out)):
        out[k] += layer.weights[k, 0]


@compiled
def step_one(layer: Layer, k: int, row: Row, error: float) -> None:
    """Take a plain gradient step on output ``k``."""
    layer.weights[k, 0] += layer.rate * error * layer.bias_input
    add_to(layer.weights[k][1:], layer.rate * error, row)


@compiled
def step(layer: Layer, row: Row, errors: Array) -> None:
    """Move every output in the direction of its error."""
    for k in range(len(errors)):
        if not is_adaptive(layer):
            if errors[k] != 0:
                step_one(layer, k, row, errors[k])
        elif abs(errors[k]) > _NEGLIGIBLE and len(row.columns):
            _adagrad(layer, k, row, errors[k])
        elif abs(errors[k]) > _NEGLIGIBLE:
            _adagrad(layer, k, dense(row.values), errors[k])


@compiled
def _adagrad(layer: Layer, k: int, row: Row, error: float) -> None:
    """Move each weight by ``rate * g / sqrt(sum of its g ** 2 so far)``, g being its gradient."""
    weights, squares = layer.weights[k], layer.squares[k]
    rate, first, single = np.float32(layer.rate), np.float32(_FIRST_SQUARES), np.float32(error)
    gradient = error * layer.bias_input
    squares[0] += gradient * gradient
    weights[0] += layer.bias_input * rate * gradient / np.sqrt(first + squares[0])
    weights, squares = weights[1:], squares[1:]
    for j in range(len(row.values)):
        c, g = column(row, j), single * np.float32(row.values[j])
        squares[c] += g * g
        weights[c] += rate * g / np.sqrt(first + squares[c])


@compiled
def tune(term: Any, rate: float, errors: Array, values: Array) -> None:
    """Take Adagrad's step on ``term.weight``, which multiplies ``values`` in the outputs."""
    gradient = dot(errors, dense(values))
    if gradient:
        term.squares += gradient * gradient
        term.weight += rate * gradient / np.sqrt(1 + term.squares)
