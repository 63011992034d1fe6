"""A dense layer and its gradient step, shared by the models."""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled
from ..parts import part
from ..rows import Row, add_to, column, dense, dot
from .matrix import Matrix, are_dense, line, product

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

    weights: Matrix
    squares: Matrix
    rate: float
    bias_input: float

    @classmethod
    def of(cls, weights: Array, squares: Array, rate: float, bias_input: float) -> "Layer":
        return cls(Matrix.load(weights), Matrix.load(squares), float(rate), float(bias_input))

    @classmethod
    def plain(cls, n_outputs: int, n_inputs: int, rate: float, bias: bool = True) -> "Layer":
        return cls.of(np.zeros((n_outputs, 1 + n_inputs)), np.zeros((n_outputs, 0)), rate, bias)

    @classmethod
    def adaptive(cls, n_outputs: int, n_inputs: int, rate: float, bias_input: float) -> "Layer":
        shape = (n_outputs, 1 + n_inputs)
        return cls.of(np.zeros(shape, np.float32), np.zeros(shape, np.float32), rate, bias_input)

    def for_rows(self, are_sparse: bool) -> "Layer":
        weights, squares = (Matrix.load(matrix.values, are_sparse) for matrix in self[:2])
        return self._replace(weights=weights, squares=squares)

    def with_classes(self, places: Array) -> "Layer":
        """A new output starts as the mean of the others, so it is never above them all."""
        weights = self.weights.with_classes(places, self.weights.values.mean(axis=0))
        return self._replace(weights=weights, squares=self.squares.with_classes(places))

    def with_columns(self, n_added: int) -> "Layer":
        squares = self.squares.with_columns(n_added * is_adaptive(self))
        return self._replace(weights=self.weights.with_columns(n_added), squares=squares)


@compiled
def is_adaptive(layer: Layer) -> bool:
    return layer.squares.stored.size > 0


@compiled
def apply(layer: Layer, row: Row, out: Array) -> None:
    """Write the layer's outputs to ``out``."""
    product(layer.weights, True, row, out)


@compiled
def step_one(layer: Layer, k: int, row: Row, error: float) -> None:
    """Take a plain gradient step on output ``k``."""
    weights, move = line(layer.weights, k), layer.rate * error
    weights[0] += move * layer.bias_input
    if are_dense(layer.weights, row):
        add_to(layer.weights.stored[k][1:], move, dense(row.values))
    else:
        add_to(weights[1:], move, row)


@compiled
def step(layer: Layer, row: Row, errors: Array) -> None:
    """Move every output in the direction of its error."""
    weights, squares = layer.weights, layer.squares
    for k in range(len(errors)):
        if not is_adaptive(layer):
            if errors[k] != 0:
                step_one(layer, k, row, errors[k])
        elif abs(errors[k]) > _NEGLIGIBLE and are_dense(weights, row):
            _adagrad(layer, weights.stored[k], squares.stored[k], dense(row.values), errors[k])
        elif abs(errors[k]) > _NEGLIGIBLE:
            _adagrad(layer, line(weights, k), line(squares, k), row, errors[k])


@compiled
def _adagrad(layer: Layer, weights: Array, squares: Array, row: Row, error: float) -> None:
    """Move each weight by ``rate * g / sqrt(sum of its g ** 2 so far)``, g being its gradient."""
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
