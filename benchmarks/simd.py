"""The hand-written vector code and exponential, beside plain numba loops that do the same."""

import numpy as np
from numba import njit
from streams import best_time, header, line

from skbandit._core import numerics
from skbandit._core.models import kernels, softmax_regression
from skbandit._core.rows import add_to, dense, multiply
from skbandit._core.simd import SIMD_WIDTH, aligned_copy, padded_copy

REPEATS = 2000
# As in the package, no reference counts are kept.
plain = njit(_nrt=False, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")


@plain
def kernel_by_point(points, z, out):
    for _ in range(REPEATS):
        for i in range(len(out)):
            d2 = np.float32(0)
            for j in range(len(z)):
                d2 += (points[i, j] - z[j]) * (points[i, j] - z[j])
            out[i] = np.float32(1) / (np.float32(1) + d2)


@plain
def kernel_by_coordinate(points, z, out):
    for _ in range(REPEATS):
        out[:] = 1
        for j in range(len(z)):
            for i in range(len(out)):
                out[i] += (points[j, i] - z[j]) * (points[j, i] - z[j])
        for i in range(len(out)):
            out[i] = np.float32(1) / out[i]


@plain
def kernel_in_blocks(points, z, out):
    for _ in range(REPEATS):
        kernels.similarities(kernels.CAUCHY, points, z, out)


@plain
def four_by_point(points, z, out):
    for _ in range(REPEATS):
        for i in range(out.shape[1]):
            a = b = c = d = np.float32(0)
            for j in range(z.shape[1]):
                p = points[i, j]
                a, b = a + (p - z[0, j]) * (p - z[0, j]), b + (p - z[1, j]) * (p - z[1, j])
                c, d = c + (p - z[2, j]) * (p - z[2, j]), d + (p - z[3, j]) * (p - z[3, j])
            out[0, i], out[1, i], out[2, i], out[3, i] = a, b, c, d


@plain
def four_by_coordinate(points, z, out):
    for _ in range(REPEATS):
        out[:] = 0
        for j in range(z.shape[1]):
            for r in range(4):
                line, value = out[r], z[r, j]
                for i in range(len(line)):
                    line[i] += (points[j, i] - value) * (points[j, i] - value)


@plain
def four_in_blocks(points, z, out):
    for _ in range(REPEATS):
        kernels.distances_of_four(points, (z[0], z[1], z[2], z[3]), out.shape[1], out)


@plain
def plain_covariance(explained, x, gains):
    for _ in range(REPEATS):
        multiply(explained, 0, dense(x), gains)
        for i in range(len(x)):
            gains[i] = 16 * x[i] - gains[i]
        for i in range(len(x)):
            add_to(explained[i], 1e-12 * gains[i], dense(gains))


@plain
def vector_covariance(explained, x, gains):
    for _ in range(REPEATS):
        softmax_regression.find_gains(explained, x, gains)
        softmax_regression.explain(explained, gains, 1e-12)


@plain
def plain_solve(factor, k, out):
    for _ in range(REPEATS):
        out[:] = 0
        for i in range(len(k)):
            product = np.float32(0)
            for j in range(i + 1):
                product += factor[i, j] * k[j]
            for j in range(i + 1):
                out[j] += product * factor[i, j]


@plain
def vector_solve(factor, k, out):
    for _ in range(REPEATS):
        kernels.solve(factor, len(k), k, out)


@plain
def plain_softmax(logits, out):
    for _ in range(REPEATS):
        largest, total = logits[numerics.argmax(logits)], 0.0
        for k in range(len(logits)):
            out[k] = np.exp(logits[k] - largest)
            total += out[k]
        for k in range(len(logits)):
            out[k] /= total


@plain
def series_softmax(logits, out):
    for _ in range(REPEATS):
        numerics.softmax(logits, 1.0, out)


def nanoseconds(function, *arrays):
    arrays = [aligned_copy(array) for array in arrays]
    return best_time(lambda: function(*arrays), 15) / REPEATS * 1e9


def report(name, theirs, ours):
    line(name, round(theirs), round(ours), theirs / ours)


def main():
    rng = np.random.default_rng(0)
    header("Work", "Plain loops, ns", "skbandit, ns", "Ratio")
    for n, d in (64, 16), (320, 16), (512, 64):
        points, z, out = (rng.random(shape, np.float32) for shape in ((n, d), d, n))
        blocks = points.reshape(-1, SIMD_WIDTH, d).transpose(0, 2, 1)
        theirs = min(
            nanoseconds(kernel_by_point, points, z, out),
            nanoseconds(kernel_by_coordinate, points.T, z, out),
        )
        report(f"Kernel, {n} points of {d}", theirs, nanoseconds(kernel_in_blocks, blocks, z, out))
        z, out = rng.random((4, d), np.float32), np.empty((4, n), np.float32)
        theirs = min(
            nanoseconds(four_by_point, points, z, out),
            nanoseconds(four_by_coordinate, points.T, z, out),
        )
        report(f"Four rows, {n} points of {d}", theirs, nanoseconds(four_in_blocks, blocks, z, out))
    for n in 18, 38:
        arrays = np.zeros((n, n)), rng.random(n), np.empty(n)
        ours = nanoseconds(vector_covariance, *map(padded_copy, arrays))
        report(f"Covariance, {n} inputs", nanoseconds(plain_covariance, *arrays), ours)
    for n in 64, 320:
        arrays = np.tril(rng.random((n, n + SIMD_WIDTH), np.float32)), *np.ones((2, n), np.float32)
        theirs, ours = (nanoseconds(solve, *arrays) for solve in (plain_solve, vector_solve))
        report(f"Solve, {n} points", theirs, ours)
    for K in 10, 77:
        arrays = rng.normal(0, 3, K), np.empty(K)
        theirs, ours = (nanoseconds(f, *arrays) for f in (plain_softmax, series_softmax))
        report(f"Softmax, {K} classes", theirs, ours)


if __name__ == "__main__":
    main()
