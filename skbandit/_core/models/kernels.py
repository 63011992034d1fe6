"""Kernels, and the incremental solve that the kernel models share.

Every kernel is written as a function of the squared distance d2 and equals 1 at d2 = 0.
The dot-product kernels are used on unit vectors, where <x, x'> = 1 - d2 / 2.

Points are stored in blocks: ``points[b, j]`` holds coordinate j of `SIMD_WIDTH` points. Arrays
over the points are padded to whole blocks.
"""

from typing import Any

import numpy as np

from ..jit import Array, compiled, subroutine
from ..simd import SIMD_WIDTH, load, prefetch, store, total, zeros_like

CAUCHY, RBF, VOVK, POLYNOMIAL, LINEAR = range(5)
# The Gaussian kernel is exp(-_RBF_DECAY * d2), which is a half at d2 = 1, as Cauchy's is.
_RBF_DECAY = 0.7


def even(n_dims: int) -> int:
    """Return the number of coordinates that points are padded to."""
    return n_dims + n_dims % 2


@compiled
def is_on_sphere(kind: int) -> bool:
    return kind in (VOVK, POLYNOMIAL)


@compiled
def normalise(z: Array) -> None:
    """Give ``z`` the length 1, unless it is zero."""
    squares = 0.0
    for value in z:
        squares += float(value) ** 2
    for j in range(len(z) if squares > 0 else 0):
        z[j] /= np.sqrt(squares)


@compiled
def place(points: Array, i: int, z: Array) -> None:
    """Store ``z`` as point ``i``."""
    for j in range(len(z)):
        points[i // SIMD_WIDTH, j, i % SIMD_WIDTH] = z[j]


@compiled
def squared_distances(points: Array, i: int, z: Array) -> Any:
    """Return the squared distances from ``z``, of even length, to the block at point ``i``."""
    first = i * len(z)
    even, odd = zeros_like(points), zeros_like(points)
    for j in range(0, len(z), 2):
        a = load(points, first + j * SIMD_WIDTH) - z[np.uint64(j)]
        b = load(points, first + (j + 1) * SIMD_WIDTH) - z[np.uint64(j + 1)]
        even, odd = even + a * a, odd + b * b
    return even + odd


@compiled
def distances(points: Array, z: Array, out: Array) -> None:
    """Write the squared distances from ``z`` to the first ``len(out)`` points."""
    for i in range(0, len(out), SIMD_WIDTH):
        store(out, i, squared_distances(points, i, z))


@compiled
def distances_of_four(points: Array, rows: Any, n: int, out: Array) -> None:
    """Like `distances`, to the last digit, for four ``rows`` that share each load of a point.

    ``out`` gets ``n`` numbers for each row, end to end.
    """
    for i in range(0, n, SIMD_WIDTH):
        even, odd = _every_other(points, i, rows, 0), _every_other(points, i, rows, 1)
        for r in range(4):
            store(out, r * n + i, even[r] + odd[r])


@compiled
def _every_other(points: Array, i: int, rows: Any, first: int) -> Any:
    sum_a = sum_b = sum_c = sum_d = zeros_like(points)
    for signed in range(first, len(rows[0]), 2):
        p, j = load(points, i * len(rows[0]) + signed * SIMD_WIDTH), np.uint64(signed)
        a, b, c, d = p - rows[0][j], p - rows[1][j], p - rows[2][j], p - rows[3][j]
        sum_a, sum_b, sum_c, sum_d = sum_a + a * a, sum_b + b * b, sum_c + c * c, sum_d + d * d
    return sum_a, sum_b, sum_c, sum_d


@compiled
def kernel(kind: int, d2: Any) -> Any:
    if kind == CAUCHY:
        return 1.0 / (1.0 + d2)
    if kind == VOVK:  # half of 1 / (1 - <x, x'> / 2)
        return 2.0 / (2.0 + d2)
    if kind == RBF:  # the exponential to within 0.001, as (1 + x / n) ** -n with n = 512
        k = 1.0 + d2 * (_RBF_DECAY / 512)
        for _ in range(9):
            k = k * k
        return 1.0 / k
    k = 1.0 - 0.25 * d2  # (1 + <x, x'>) / 2
    return k if kind == LINEAR else k * k * k * k * k


@compiled
def similarities(kind: int, points: Array, z: Array, out: Array) -> None:
    """Write the kernel between ``z`` and the first ``len(out)`` points."""
    for i in range(0, len(out), SIMD_WIDTH):
        store(out, i, kernel(kind, squared_distances(points, i, z)))


@subroutine
def solve(factor: Array, n: int, k: Array, out: Array) -> float:
    """Write ``inv(G) @ k`` to ``out`` and return ``k @ inv(G) @ k``.

    ``factor[:n, :n]`` is the inverse of the Cholesky factor of the Gram matrix G. Its rows
    are taken four at a time, and the next four are fetched meanwhile.
    """
    for j in range(0, len(out), SIMD_WIDTH):
        store(out, j, zeros_like(out))
    explained, stride = 0.0, factor.shape[1]
    for i in range(0, n, 4):
        A, B, C, D = factor[i], factor[i + 1], factor[i + 2], factor[i + 3]
        a = b = c = d = zeros_like(k)
        for j in range(0, i + 1, SIMD_WIDTH):
            x = load(k, j)
            a, b = a + load(A, j) * x, b + load(B, j) * x
            c, d = c + load(C, j) * x, d + load(D, j) * x
            for line in range(4, 8):
                prefetch(A, line * stride + j)
        s, t = total(a), total(b) * (i + 1 < n)  # rows from n on may be left from before a merge
        u, v = total(c) * (i + 2 < n), total(d) * (i + 3 < n)
        for j in range(0, i + 1, SIMD_WIDTH):
            x = s * load(A, j) + t * load(B, j) + u * load(C, j) + v * load(D, j)
            store(out, j, load(out, j) + x)
        explained += s * s + t * t + u * u + v * v
    return explained


@compiled
def extend(factor: Array, n: int, solution: Array, unexplained: float) -> None:
    """Add point ``n`` to the factor, given `solve`'s result for that point."""
    pivot = 1 / np.sqrt(unexplained)
    for j in range(0, n, SIMD_WIDTH):
        store(factor[n], j, -pivot * load(solution, j))
    factor[n, n] = pivot
