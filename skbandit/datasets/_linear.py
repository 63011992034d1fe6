"""Streams in the unit ball whose truth is a linear rule."""

from typing import Any

import numpy as np
from scipy.special import expit

from .._core.jit import Array
from .._input.validation import check_count, check_flag, check_number, make_generator


def make_separable(
    n_samples: int = 1000,
    n_features: int = 10,
    *,
    n_classes: int = 3,
    margin: float = 0.1,
    return_weights: bool = False,
    random_state: Any = None,
) -> tuple[Array, ...]:
    """Generate rows in the unit ball that a linear rule separates with a margin.

    The rule is a matrix W with Frobenius norm 1 and evenly spread rows. In ``W @ x`` the
    true class leads every other by at least ``margin``. Rows are drawn uniformly from the
    ball, and then moved towards their class's direction just far enough to ensure that.
    The classes are equally likely.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=10
        The number of columns.
    n_classes : int, default=3
        The number of classes, K.
    margin : float, default=0.1
        The least lead of the true class. It can be up to ``sqrt(K) / (K - 1)``, or less
        if there are fewer than K - 1 features. An unreachable margin is an error.
    return_weights : bool, default=False
        Whether to return W too.
    random_state : int, RandomState instance or None, default=None
        Seeds the rule and the rows.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows.
    y : ndarray of shape (n_samples,)
        Their classes, from 0 to K - 1.
    weights : ndarray of shape (n_classes, n_features)
        W, if ``return_weights``.

    Examples
    --------
    >>> import numpy as np
    >>> from skbandit.datasets import make_separable
    >>> X, y, W = make_separable(margin=0.2, return_weights=True, random_state=0)
    >>> scores = np.sort(X @ W.T)
    >>> round(float(np.min(scores[:, -1] - scores[:, -2])), 2)
    0.2
    """
    rng = make_generator(random_state)
    X, y, weights = _separable(n_samples, n_features, n_classes, margin, rng)
    return (X, y, weights) if check_flag(return_weights, "return_weights") else (X, y)


def make_drifting(
    n_samples: int = 10_000,
    n_features: int = 10,
    *,
    n_classes: int = 3,
    margin: float = 0.1,
    drift_start: float = 0.5,
    drift_width: float = 0.0,
    return_drifted: bool = False,
    random_state: Any = None,
) -> tuple[Array, ...]:
    """Generate a stream whose labels change meaning. Play it with ``shuffle=False``.

    The rows are those of `make_separable` throughout. After the drift, what was class k
    is class ``(k + 1) % n_classes``, so a model that does not adapt is always wrong.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    n_features : int, default=10
        The number of columns.
    n_classes : int, default=3
        The number of classes.
    margin : float, default=0.1
        The margin of the old rule and of the new, as in `make_separable`.
    drift_start : float in [0, 1], default=0.5
        The share of the stream that passes before the drift begins.
    drift_width : float in [0, 1 - drift_start], default=0.0
        The share of the stream over which a row's chance of following the new rule rises
        evenly from 0 to 1. With 0 the change is abrupt.
    return_drifted : bool, default=False
        Whether to return which rows follow the new rule.
    random_state : int, RandomState instance or None, default=None
        Seeds the rules and the rows.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows, in order of time.
    y : ndarray of shape (n_samples,)
        Their classes.
    drifted : ndarray of bool of shape (n_samples,)
        Whether each row follows the new rule, if ``return_drifted``.

    Examples
    --------
    >>> from skbandit.datasets import make_drifting
    >>> X, y, drifted = make_drifting(1000, drift_start=0.3, return_drifted=True)
    >>> int(drifted.argmax()), bool(drifted[300:].all())
    (300, True)
    """
    start = check_number(drift_start, "drift_start", 0, 1, "both")
    width = check_number(drift_width, "drift_width", 0, 1, "both")
    if start + width > 1 + 1e-12:
        raise ValueError(
            f"The drift must end within the stream, but drift_start + drift_width is "
            f"{start + width:g}, which is more than 1."
        )
    rng = make_generator(random_state)
    X, y, _ = _separable(n_samples, n_features, n_classes, margin, rng)
    drifted = np.arange(n_samples) / n_samples >= start + width * rng.random(n_samples)
    y = (y + drifted) % n_classes
    return (X, y, drifted) if check_flag(return_drifted, "return_drifted") else (X, y)


def make_fuzzy_halfspace(
    n_samples: int = 10_000,
    n_features: int = 5,
    *,
    mu: float = 0.1,
    graded: bool = True,
    return_policy: bool = False,
    random_state: Any = None,
) -> tuple[Array, ...]:
    """Generate two arms whose rewards trade places gradually across a hyperplane.

    Rows are uniform on the unit sphere. With a random unit vector w and
    ``p = sigmoid(<w, x> / mu)``, arm 1 earns p on average and arm 0 earns 1 - p. The
    generating policy, of the kind that IDPK competes with, pulls arm 1 with probability
    p. It is not the best policy: always pulling the better arm earns more.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    n_features : int, default=5
        The number of columns.
    mu : float, default=0.1
        The width of the fuzzy band around the hyperplane.
    graded : bool, default=True
        If True, the rewards are 1 - p and p themselves. If False, one arm earns 1 and the
        other 0, with those probabilities.
    return_policy : bool, default=False
        Whether to return the generating policy too.
    random_state : int, RandomState instance or None, default=None
        Seeds the hyperplane, the rows and the rewards.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows.
    rewards : ndarray of shape (n_samples, 2)
        Each arm's reward in [0, 1], which :class:`~skbandit.BanditSimulator` takes as y.
        The cost is 1 minus this.
    policy : ndarray of shape (n_samples, 2)
        The generating policy's probability of each arm, if ``return_policy``.
        :meth:`skbandit.History.regret` takes it as the reference.

    Examples
    --------
    >>> from skbandit.datasets import make_fuzzy_halfspace
    >>> X, rewards, policy = make_fuzzy_halfspace(return_policy=True, random_state=0)
    >>> mean_cost = (policy * (1 - rewards)).sum(axis=1).mean()
    >>> bool(0.14 < mean_cost < 0.15)
    True
    """
    n, d = check_count(n_samples, "n_samples"), check_count(n_features, "n_features")
    mu, rng = check_number(mu, "mu", 0, np.inf, "neither"), make_generator(random_state)
    normal, X = _on_sphere(1, d, rng)[0], _on_sphere(n, d, rng)
    p = expit(X @ normal / mu)
    earned = p if check_flag(graded, "graded") else (rng.random(n) < p).astype(float)
    rewards, policy = np.column_stack([1 - earned, earned]), np.column_stack([1 - p, p])
    return (X, rewards, policy) if check_flag(return_policy, "return_policy") else (X, rewards)


def _separable(
    n_samples: int, n_features: int, n_classes: int, margin: float, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    n, d = check_count(n_samples, "n_samples"), check_count(n_features, "n_features")
    K = check_count(n_classes, "n_classes", least=2)
    margin = check_number(margin, "margin", 0, np.inf, "left")
    if d == 1 and K > 2:
        raise ValueError(f"One feature can separate only 2 classes, got n_classes={K}.")
    directions = _spread_directions(K, d, rng)
    weights = directions / np.sqrt(K)
    # A row that points in its class's direction has this lead. By symmetry any class will do.
    widest = 1 / np.sqrt(K) - np.max(weights[1:] @ directions[0])
    if margin > widest * (1 + 1e-12):
        raise ValueError(
            f"margin={margin} is out of reach: with {K} classes and {d} features it can be "
            f"at most {widest:.4g}."
        )
    X = _on_sphere(n, d, rng) * rng.random((n, 1)) ** (1 / d)
    y = (X @ weights.T).argmax(axis=1)
    # Mixing a row that has a lead of at least 0 with that direction stays inside the ball.
    share = min(margin / widest, 1.0)
    return (1 - share) * X + share * directions[y], y, weights


def _spread_directions(n_classes: int, n_features: int, rng: np.random.Generator) -> Array:
    """Return a unit vector per class, turned at random.

    They are the lowest harmonics of evenly spaced angles: a regular polygon in two
    dimensions, and a regular simplex in ``n_classes - 1``.
    """
    angles = 2 * np.pi * np.arange(n_classes) / n_classes
    phases = np.outer(angles, np.arange(1, min(n_features, n_classes - 1) // 2 + 1))
    points = np.hstack([np.cos(phases), np.sin(phases)])
    if n_classes % 2 == 0 and n_features >= n_classes - 1:  # the highest harmonic has no sine
        points = np.column_stack([points, np.cos(angles * n_classes / 2) / np.sqrt(2)])
    basis, triangle = np.linalg.qr(rng.standard_normal((n_features, points.shape[1])))
    return points @ (basis * np.sign(triangle.diagonal())).T / np.linalg.norm(points[0])


def _on_sphere(n_rows: int, n_features: int, rng: np.random.Generator) -> Array:
    X = rng.standard_normal((n_rows, n_features))
    return X / np.linalg.norm(X, axis=1, keepdims=True)
