"""Which directions of a table matter, judged from a sample. Plain NumPy, seldom run.

Some rows of the sample have a known label. ``members`` marks those of each class.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..jit import Array

# A column gets half its weight when it separates the classes by this many standard errors.
_CLEARLY_RELEVANT = 7.0
# The directions between the class means get up to this many times the others' variance.
_EMPHASIS = 2.5
# A direction gets half of that when its share of the largest between-class variance is this.
_MINOR_DIRECTION = 0.1
# Whitening goes at most so far, and half as far with this many labelled rows per dimension.
_MOST_WHITENING, _ROWS_PER_DIMENSION = 0.5, 10
# A column without evidence keeps this share of its variance, since evidence may yet come.
# It keeps the second number over the labelled rows per class too, as few rows show little.
_LEAST_RELEVANCE, _BENEFIT_OF_DOUBT = 0.01, 3
# A statistic is taken for more than chance beyond so many standard errors, or times its mean.
_BEYOND_CHANCE = 2
# Classes are compared once there are two labelled rows for each, and so many more.
_SPARE_ROWS = 8
# The principal directions come from the latest rows that hold so many values, to bound the time.
_MOST_VALUES = 2**19


def column_weights(table: Array, labels: Array) -> Array:
    """Return how much each column should count in a distance. Unknown labels are negative."""
    members, varies = _members(labels), table.max(axis=0) > table.min(axis=0)
    if members is None:
        return varies.astype(np.float32)
    return _relevance(table[labels >= 0], members) * varies


def principal_directions(table: Array, used: Array, weights: Array, n_dims: int) -> Array:
    """Return a projection of the weighted columns ``used`` that keeps most of their variance."""
    if len(used) <= n_dims:
        return np.diag(weights)
    table = table[-max(_MOST_VALUES // len(used), 4 * n_dims) :].take(used, axis=1)
    table -= table.mean(axis=0)
    table *= weights
    # One power step is enough: a distance needs the subspace only roughly.
    options = {"n_iter": 1, "power_iteration_normalizer": "none", "flip_sign": False}
    return randomized_svd(table, n_dims, random_state=0, **options)[2] * weights


def separating(points: Array, labels: Array) -> Array:
    """Return a square matrix that makes the classes round, and stretches what parts them."""
    members, labelled = _members(labels), points[labels >= 0]
    if members is None:
        return np.eye(points.shape[1])
    whitening = _whitening(labelled, members)
    return _emphasis(labelled @ whitening.T, members) @ whitening


def _members(labels: Array) -> Array | None:
    """Return None if there are too few labelled rows to compare the classes."""
    known = labels[labels >= 0]
    members = (known == np.unique(known)[:, None]).astype(np.float32)
    return members if 2 <= len(members) <= (len(known) - _SPARE_ROWS) / 2 else None


def _class_means(points: Array, members: Array) -> Array:
    return members @ points / members.sum(axis=1, keepdims=True)


def _spread_of_means(points: Array, members: Array) -> Array:
    """Return S, a row per class, such that ``S.T @ S`` is the between-class covariance."""
    shares = members.mean(axis=1, keepdims=True)
    means = _class_means(points, members)
    return (means - shares.T @ means) * np.sqrt(shares)


def _relevance(rows: Array, members: Array) -> Array:
    """Weigh down the columns whose level and spread are the same in every class."""
    n_classes, n = members.shape

    def surprise(values: Array) -> Array:  # a chi-squared statistic, in standard errors
        explained = (_spread_of_means(values, members) ** 2).sum(axis=0)
        values -= values.mean(axis=0)  # in place, which is quicker than `var`
        statistic = n * explained / (np.einsum("ij,ij->j", values, values) / n + 1e-12)
        return (statistic - (n_classes - 1)) / np.sqrt(2 * (n_classes - 1))

    spread, level = surprise(np.abs(rows)), surprise(rows)
    evidence = np.maximum(np.maximum(level, spread), 0) ** 2
    # Many columns that each say little can say much together, and then none is dropped.
    weak = level[(level < _CLEARLY_RELEVANT) & (rows != rows[0]).any(axis=0)]
    together = max(weak.sum() / np.sqrt(max(len(weak), 1)) - _BEYOND_CHANCE, 0)
    together /= _CLEARLY_RELEVANT - _BEYOND_CHANCE
    least = _LEAST_RELEVANCE + _BENEFIT_OF_DOUBT * n_classes / n + together**2
    return np.sqrt(evidence / (evidence + _CLEARLY_RELEVANT**2) + least).astype(np.float32)


def _whitening(points: Array, members: Array) -> Array:
    """Return the inverse root of the within-class covariance, shrunk at least halfway."""
    n, n_dims = points.shape
    residuals = points - members.T @ _class_means(points, members)
    scatter = residuals.T @ residuals
    if scatter.trace() == 0:
        return np.eye(n_dims)
    trust = _MOST_WHITENING * n / (n + _ROWS_PER_DIMENSION * n_dims)
    values, vectors = np.linalg.eigh(scatter * n_dims / scatter.trace())
    return vectors / np.sqrt(trust * values + 1 - trust) @ vectors.T


def _emphasis(points: Array, members: Array) -> Array:
    """Stretch the directions between the class means, if the others would drown them."""
    (n_classes, n), identity = members.shape, np.eye(points.shape[1])
    _, sizes, directions = np.linalg.svd(_spread_of_means(points, members), full_matrices=False)
    between, total = sizes**2, points.var(axis=0).sum()
    by_chance = total * (n_classes - 1) / n
    if between.sum() <= _BEYOND_CHANCE * by_chance:
        return identity
    strength = between / (between + _MINOR_DIRECTION * between.max())
    inside = strength @ (points @ directions.T).var(axis=0)
    gain = (1 - _BEYOND_CHANCE * by_chance / between.sum()) * max(
        _EMPHASIS * (total / inside - 1) - 1, 0
    )
    return identity + directions.T * (np.sqrt(1 + gain * strength) - 1) @ directions
