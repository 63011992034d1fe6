"""Arithmetic on 16 numbers at once, for the loops that decide the speed.

LLVM vectorises a simple loop by itself, but keeps no vector in a register from one inner
loop to the next. With ``load(array, i)`` in place of ``array[i]``, code does just that, on
whatever vector instructions the processor has.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import Array, compiled, instruction

SIMD_WIDTH = 16
_CACHE_LINE = 64


@compiled
def padded(n: int) -> int:
    """Round ``n`` up to a whole number of vectors."""
    return (n + SIMD_WIDTH - 1) // SIMD_WIDTH * SIMD_WIDTH


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return zeros that start on a cache line, so that no load straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


def aligned_copy(array: Array) -> Array:
    result = aligned_zeros(array.shape, array.dtype)
    result[...] = array
    return result


def padded_copy(array: Array) -> Array:
    """Return an aligned copy whose last axis is filled up with zeros to whole vectors."""
    result = aligned_zeros((*array.shape[:-1], padded(array.shape[-1])), array.dtype)
    result[..., : array.shape[-1]] = array
    return result


class Vector(types.Type):
    """numba's type for `SIMD_WIDTH` floats."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, SIMD_WIDTH))


def _address(context: Any, builder: Any, kind: Any, array: Any, i: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [i]), context.get_value_type(Vector(kind.dtype)).as_pointer()
    )


def _spread(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Convert an operand to the type of the result, which is that of the first vector."""
    if source == target:
        return value
    empty = ir.Constant(context.get_value_type(target), None)
    first = builder.insert_element(
        empty, context.cast(builder, value, source, target.dtype), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(ir.IntType(32), SIMD_WIDTH), None)
    )


@instruction(lambda array, i: array.flat[i : i + SIMD_WIDTH])
def load(typing: Any, array: Any, i: Any) -> Any:
    """Return ``array.flat[i : i + SIMD_WIDTH]`` of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return Vector(array.dtype)(array, types.intp), generate


@instruction(lambda array, i, vector: array.put(range(i, i + SIMD_WIDTH), vector))
def store(typing: Any, array: Any, i: Any, vector: Any) -> Any:
    """Write ``array.flat[i : i + SIMD_WIDTH]`` of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, Vector(array.dtype)), generate


@instruction(lambda array, i: None)
def prefetch(typing: Any, array: Any, i: Any) -> Any:
    """Start to bring ``array[i]`` into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        operands = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read data, and keep it near
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, operands)

    return types.void(array, types.intp), generate


@instruction(lambda array: np.zeros(SIMD_WIDTH, array.dtype))
def zeros_like(typing: Any, array: Any) -> Any:
    """Return a vector of zeros, in the precision of ``array``."""
    kind = Vector(array.dtype)
    return kind(array), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


@instruction(np.sum)
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the vector's elements."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = args[0].type.element
        name = f"llvm.vector.reduce.fadd.v{SIMD_WIDTH}f{vector.dtype.bitwidth}"
        kind = ir.FunctionType(element, [element, args[0].type])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [element(-0.0), args[0]], fastmath=("reassoc",))

    return vector.dtype(vector), generate


def _define(operation: Any, instruction: str) -> None:
    """Let ``operation`` take two vectors, or a vector and a number."""

    @type_callable(operation)
    def result_type(typing: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else b if isinstance(b, Vector) else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        operands = [_spread(context, builder, *pair, signature.return_type) for pair in pairs]
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *kinds)(generate)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
