"""Small numerical routines for compiled code."""

from typing import Any

import numpy as np
from numba import types

from .jit import Array, compiled, instruction

# Independent streams of random numbers drawn from one seed.
PULLS, SCORES, SAMPLE, GUESSES = 1, 2, 3, 4
# Up to so many values, one plain pass finds the largest sooner.
_FEW = 32


def _reinterpret(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    plain = instruction(lambda value: np.array(value, source.name).view(target.name)[()])
    return plain(lambda context, value: (target(source), generate))


bits_of = _reinterpret(types.float64, types.int64)
bits_of_single = _reinterpret(types.float32, types.uint32)
float_from = _reinterpret(types.int64, types.float64)


@compiled
def mix(key: Any, value: Any) -> int:
    """Return a hash of two non-negative integers, in 62 bits. This is SplitMix64."""
    z = (np.uint64(key) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(2)))


@compiled
def uniform(seed: int, stream: int, position: Any) -> float:
    """Return the number at ``position`` in a stream of uniforms on [0, 1).

    Since a draw depends on its position alone, results do not depend on how rows are
    split between calls, and there is no generator to save.
    """
    return (mix(position, (stream << 56) + seed) >> 9) * 2.0**-53


@compiled
def exp(x: float) -> float:
    """Return e**x for x <= 0, to 13 digits. Unlike libm's, this one vectorises."""
    x = x if x > -700.0 else -700.0
    n = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - n * 0.6931471805599453
    r2 = r * r  # Estrin's scheme, whose terms do not wait for one another
    low = 1 + r + r2 * (1 / 2 + r * (1 / 6))
    middle = 1 / 24 + r * (1 / 120) + r2 * (1 / 720 + r * (1 / 5040))
    high = 1 / 40320 + r * (1 / 362880) + r2 * (1 / 3628800)
    series = low + r2 * r2 * (middle + r2 * r2 * high)
    return series * float_from((np.int64(n) + 1023) << 52)


@compiled
def sigmoid(x: float) -> float:
    odds = exp(-abs(x))
    return (1.0 if x > 0 else odds) / (1 + odds)


@compiled
def argmax(values: Array) -> int:
    """Return the position of the first largest value."""
    if len(values) > _FEW:
        return _argmax_of_many(values)
    best, largest = 0, values[0]
    for k in range(1, len(values)):
        best = k if values[k] > largest else best
        largest = values[k] if values[k] > largest else largest
    return best


@compiled
def _argmax_of_many(values: Array) -> int:
    """Take two passes that vectorise, as a maximum of integers does and one of floats does not."""
    best, top = len(values) - 1, _in_order(bits_of(-np.inf))
    for k in range(len(values)):
        top = max(top, _in_order(bits_of(values[k])))
    for k in range(len(values)):
        best = min(best, k if values[k] == float_from(_in_order(top)) else len(values))
    return best


@compiled
def _in_order(bits: Any) -> Any:
    """Turn the bits of a float into an integer that sorts as it does, or back."""
    return bits ^ (bits >> 63 & 2**63 - 1)


@compiled
def is_flat(proba: Array) -> bool:
    """Say whether the probabilities favour no class."""
    return proba[argmax(proba)] * len(proba) < 1 + 1e-9


@compiled
def softmax(logits: Array, sharpness: float, out: Array) -> None:
    """Write the softmax of ``sharpness * logits`` to ``out``."""
    largest = logits[argmax(logits)]
    total = 0.0
    for k in range(len(logits)):
        out[k] = exp(sharpness * (logits[k] - largest))
        total += out[k]
    for k in range(len(logits)):
        out[k] /= total


@compiled
def fill(out: Array, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@compiled
def copy(values: Array, out: Array) -> None:
    for i in range(len(values)):
        out[i] = values[i]
