"""The compiled arithmetic, against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from skbandit._core import numerics
from skbandit._core.models import kernels
from skbandit._core.models.matrix import Matrix, product
from skbandit._core.models.softmax_regression import explain, find_gains
from skbandit._core.rows import Row, dense, multiply
from skbandit._core.simd import SIMD_WIDTH, padded_copy

argmax = njit(lambda values: numerics.argmax(values))


@settings(max_examples=50)
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=40), st.integers(1, 9))
def test_the_first_largest_value_is_found_among_few_and_many(values, n_copies):
    values = np.tile(values, n_copies)
    assert argmax(values) == values.argmax()


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("has_intercept", [False, True])
def test_a_matrix_grows_and_multiplies_alike_in_both_layouts(by_column, has_intercept):
    values, out = np.random.default_rng(0).normal(size=(5, 8)), np.empty(7)
    matrix = Matrix.load(values, by_column).with_classes(np.array([0, 3])).with_columns(2)
    values = np.pad(np.insert(values, [0, 3], 0, axis=0), [(0, 0), (0, 2)])
    assert_array_equal(matrix.save()["values"], values)
    product(matrix, has_intercept, Row(np.array([2.0, -3.0]), np.array([1, 6], np.int32)), out)
    slopes = values[:, int(has_intercept) :]
    assert_allclose(out, has_intercept * values[:, 0] + 2 * slopes[:, 1] - 3 * slopes[:, 6])


def test_the_series_equals_the_exponential():
    x = -np.geomspace(1e-9, 700, 2000)
    series = njit(lambda value: numerics.exp(value))
    assert_allclose([series(value) for value in x], np.exp(x), rtol=1e-12)
    assert series(0.0) == 1
    assert series(-1e300) < 1e-300


@pytest.mark.parametrize("n_lines", [1, 4, 7])
def test_products_of_four_lines_equal_numpys(n_lines):
    rng, out = np.random.default_rng(0), np.empty(n_lines)
    matrix, x = rng.normal(size=(n_lines, 10)), rng.normal(size=9)
    multiply(matrix, 1, dense(x), out)
    assert_allclose(out, matrix[:, 1:] @ x)


def test_vector_code_gives_the_kernels_and_solves_their_system():
    rng, n = np.random.default_rng(0), 2 * SIMD_WIDTH
    points = rng.normal(size=(n + 1, 6))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    z, points, out = points[0], points[1:], np.empty(n)
    blocks = np.ascontiguousarray(points.reshape(2, SIMD_WIDTH, 6).transpose(0, 2, 1))
    d2, cosine = ((points - z) ** 2).sum(axis=1), points @ z
    similarities = njit(lambda *arguments: kernels.similarities(*arguments))
    for kind, expected, tolerance in [
        (kernels.RBF, np.exp(-0.7 * d2), 1e-3),
        (kernels.VOVK, 0.5 / (1 - cosine / 2), 1e-12),
        (kernels.POLYNOMIAL, ((1 + cosine) / 2) ** 5, 1e-12),
        (kernels.LINEAR, (1 + cosine) / 2, 1e-12),
        (kernels.CAUCHY, 1 / (1 + d2), 1e-12),
    ]:
        similarities(kind, blocks, z, out)
        assert_allclose(out, expected, atol=tolerance, rtol=0)

    m, factor, solution = n - 3, np.zeros((n, n)), np.empty(n)
    gram = 1 / (1 + ((points[:m, None] - points[:m]) ** 2).sum(axis=2))
    factor[:m, :m] = np.tril(np.linalg.inv(np.linalg.cholesky(gram)))
    explained = njit(lambda *arguments: kernels.solve(*arguments))(factor, m, out, solution)
    assert_allclose(solution[:m], np.linalg.solve(gram, out[:m]), atol=1e-9)
    assert explained == pytest.approx(out[:m] @ solution[:m])


def test_four_rows_at_once_get_the_very_distances_of_one_at_a_time():
    rng, n = np.random.default_rng(0), 3 * SIMD_WIDTH
    points, rows = rng.random((n, 10), np.float32), rng.random((4, 10), np.float32)
    blocks = np.ascontiguousarray(points.reshape(3, SIMD_WIDTH, 10).transpose(0, 2, 1))
    together, alone = np.empty((2, 4, n), np.float32)
    njit(lambda *arguments: kernels.distances_of_four(*arguments))(blocks, tuple(rows), n, together)
    distances = njit(lambda *arguments: kernels.distances(*arguments))
    for row, out in zip(rows, alone, strict=True):
        distances(blocks, row, out)
    assert_array_equal(together, alone)
    assert_allclose(alone, ((rows[:, None] - points) ** 2).sum(axis=2), rtol=1e-5)


def test_vector_code_updates_a_covariance_matrix():
    rng = np.random.default_rng(0)
    explained, x = np.cov(rng.normal(size=(19, 40))), rng.normal(size=19)
    matrix, gains = padded_copy(explained), np.empty(32)
    njit(lambda *arguments: find_gains(*arguments))(matrix, padded_copy(x), gains)
    njit(lambda *arguments: explain(*arguments))(matrix, gains, 0.3)
    expected = 16 * x - explained @ x
    assert_allclose(gains, padded_copy(expected))
    assert_allclose(matrix, padded_copy(explained + 0.3 * np.outer(expected, expected)))
