"""The theorems' bounds, as functions that can be drawn over a run.

Pass ``np.arange(1, len(history) + 1)`` as ``n_rounds``, and cumulative sums for the other
quantities, to get a curve. Each point is a statement about that one round count, not about
all of them at once. Nobody can make more mistakes than there are rounds, so the bounds on
mistakes and on summed regret stop at ``n_rounds``: where they equal it they say nothing.

K is the number of classes, T the number of rounds and alpha ``1 - confidence_level``.
"""

import math
from typing import Any

import numpy as np

from ._core.calibrators.debt import DEBT_LIMIT
from ._core.jit import Array
from ._input.validation import check_count, check_number, check_option
from ._policies import alpha_of

__all__ = [
    "banditron_mistakes",
    "coverage_gap",
    "coverage_gap_from_feedback",
    "excess_misses",
    "exp4_regret",
    "halving_mistakes",
    "idpk_regret",
    "perceptron_mistakes",
    "threshold_rate",
    "threshold_regret",
]


def excess_misses(
    n_rounds: Any,
    squares: Any,
    *,
    n_classes: int,
    coverage: str = "class",
    delay: int = 0,
    largest_step: Any = None,
    confidence_level: float = 0.95,
    delta: float = 0.05,
) -> Array:
    """Bound how many more misses the default thresholds make than the level allows: Theorem 3.

    On any sequence and under any policy, with probability ``1 - delta``, and for every class at
    once or for the whole stream::

        misses - alpha * rounds <= 4 sqrt(V) + (delay + 1) G + 2.5 sqrt(L V) + 4 G L
        L = max(1, log(m J / delta)),   J = 1 + ceil(log2(T) / 2)

    Here m is K per class and 1 for marginal coverage. Divide by the rounds of the class, or by
    all rounds, to get the gap in coverage.

    Parameters
    ----------
    n_rounds : int or array-like
        T, the number of rounds that the learner has served or learnt from.
    squares : float or array-like
        V, the debt's sum of squared steps g, as ``coverage_report`` gives it in
        ``debt_squares``. It broadcasts against ``n_rounds``.
    n_classes : int
        K.
    coverage : {"class", "marginal"}, default="class"
        The learner's parameter.
    delay : int, default=0
        The most rounds that wait for their feedback while another's arrives.
    largest_step : float, optional
        G, a bound on ``|g|`` that is known beforehand. The default holds for every policy:
        ``1 + K max(sqrt(T), 1 / alpha)``. Uniform pulls have ``1 + K``, and marginal shortlists
        without masks have 1.
    confidence_level : float, default=0.95
        The level of the sets.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    ndarray
        The bound, which stops at ``n_rounds``.

    Examples
    --------
    After 100,000 marginal shortlists at 0.95, coverage is at most 0.007 short of the level.

    >>> from skbandit.bounds import excess_misses
    >>> bound = excess_misses(100_000, 4750, n_classes=77, coverage="marginal", largest_step=1)
    >>> float((bound / 100_000).round(3))
    0.007
    """
    T, V = _amounts(n_rounds, "n_rounds"), _amounts(squares, "squares")
    K, alpha = check_count(n_classes, "n_classes", least=2), alpha_of(confidence_level)
    n_queues = K if check_option(coverage, "coverage", ("class", "marginal")) == "class" else 1
    step = 1 + K * np.maximum(np.sqrt(T), 1 / alpha)
    if largest_step is not None:
        step = _positive(largest_step, "largest_step")
    n_rates = 1 + np.ceil(np.log2(np.maximum(T, 1)) / 2)
    log = np.maximum(np.log(n_queues * n_rates / _chance(delta)), 1)
    debt = DEBT_LIMIT * np.sqrt(V) + (check_count(delay, "delay", least=0) + 1) * step
    return np.minimum(debt + 2.5 * np.sqrt(log * V) + 4 * step * log, T)


def coverage_gap(
    thresholds: Any,
    class_rounds: Any,
    variance: Any,
    *,
    eta_threshold: float,
    least_propensity: Any,
    delta: float = 0.05,
) -> Array:
    """Bound how far each class's coverage is from the level: Wang and Qiao's Theorem 1.

    For Algorithm 1 with ``coverage="class"`` and ``allow_empty=True``, with probability
    ``1 - delta`` and for every class k at once::

        |alpha - miscoverage_k| <= (|tau_k| / eta + zeta_k(delta / K)) / T_k
        zeta_k(d) = 2 / (3 c_k) * log(2 / d) + sqrt(2 * log(2 / d) * B_k)

    Parameters
    ----------
    thresholds : array-like of shape (n_classes,) or (n_points, n_classes)
        tau_k, after the rounds in question.
    class_rounds : array-like of the same shape
        T_k, the number of those rounds whose true class was k.
    variance : array-like of the same shape
        B_k, the sum over those rounds of ``E[1{y = k} / pi(k|x)]``.
    eta_threshold : float
        The rate of Algorithm 1.
    least_propensity : float or array-like of shape (n_classes,)
        c_k, a floor on ``pi(k|x)``: 1 / K for the uniform policy, else ``exploration / K``.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    ndarray of the shape of ``thresholds``
        The bound, which is infinite for a class that has not occurred.

    See Also
    --------
    coverage_gap_from_feedback : The same without labels.

    Examples
    --------
    Two equally likely classes, after 100,000 uniform pulls.

    >>> from skbandit.bounds import coverage_gap
    >>> coverage_gap([0.6, 0.3], 50_000, 100_000, eta_threshold=0.01, least_propensity=0.5).round(4)
    array([0.02  , 0.0194])
    """
    tau, floor = _thresholds(thresholds), _floor(least_propensity)
    zeta = _zeta(_chance(delta) / tau.shape[-1], floor, _amounts(variance, "variance"))
    excess = np.abs(tau) / _positive(eta_threshold, "eta_threshold") + zeta
    return _per(excess, _amounts(class_rounds, "class_rounds"))


def coverage_gap_from_feedback(
    thresholds: Any,
    n_rounds: Any,
    right_pulls: Any,
    weighted_pulls: Any,
    *,
    eta_threshold: float,
    least_propensity: Any,
    delta: float = 0.05,
) -> Array:
    """Bound the same gap as `coverage_gap`, from what the learner heard.

    It uses ``B_k <= T / c_k`` and ``T_k >= max(right pulls, weighted pulls - zeta_k)``.
    Half of ``delta`` goes to the second of these, and half to the theorem.

    Parameters
    ----------
    thresholds : array-like of shape (n_classes,) or (n_points, n_classes)
        tau_k, after the rounds in question.
    n_rounds : int or array-like of shape (n_points,)
        T, the number of those rounds.
    right_pulls : array-like of the shape of ``thresholds``
        How many of them pulled class k and were right.
    weighted_pulls : array-like of the same shape
        The sum of ``1 / propensity`` over those right pulls.
    eta_threshold : float
        The rate of Algorithm 1.
    least_propensity : float or array-like of shape (n_classes,)
        c_k, a floor on ``pi(k|x)``.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    ndarray of the shape of ``thresholds``
        The bound, which is infinite for a class that was never rewarded.

    Examples
    --------
    >>> from skbandit.bounds import coverage_gap_from_feedback
    >>> coverage_gap_from_feedback(
    ...     [0.6, 0.3], 100_000, 25_000, 50_000, eta_threshold=0.01, least_propensity=0.5
    ... ).round(3)
    array([0.031, 0.03 ])
    """
    tau, floor, half = _thresholds(thresholds), _floor(least_propensity), _chance(delta) / 2
    variance = _amounts(n_rounds, "n_rounds")[..., None] / floor
    class_rounds = np.maximum(
        _amounts(right_pulls, "right_pulls"),
        _amounts(weighted_pulls, "weighted_pulls") - _zeta(half / tau.shape[-1], floor, variance),
    )
    return coverage_gap(
        tau, class_rounds, variance, eta_threshold=eta_threshold, least_propensity=floor, delta=half
    )


def threshold_regret(
    n_rounds: Any,
    variance: Any,
    best_threshold: Any,
    *,
    confidence_level: float = 0.95,
    eta_threshold: float | None = None,
) -> Array:
    """Bound a class's mean check-loss regret under Algorithm 1: Wang and Qiao's Theorem 2.

    With ``G = max(alpha, 1 - alpha)``, gradient steps at the rate eta have an expected
    regret per round of at most ``(tau*^2 / eta + eta G^2 V) / (2 T)``. At the rate of
    `threshold_rate` that is ``G |tau*| sqrt(V) / T``, which falls as ``1 / sqrt(T)``.

    Parameters
    ----------
    n_rounds : array-like
        T, counting the rounds of every class.
    variance : array-like
        V, the sum over those rounds of ``E[1{y = k} / pi(k|x)]``.
    best_threshold : array-like
        tau*, the fixed threshold to compete with.
    confidence_level : float, default=0.95
        The level of the sets.
    eta_threshold : float, optional
        The rate that was used. By default, each point has the rate that is best for it.

    Returns
    -------
    ndarray
        The bound, in the shape that the first three arguments broadcast to.

    Examples
    --------
    >>> from skbandit.bounds import threshold_regret
    >>> threshold_regret([100, 10_000], [100, 10_000], 0.4)
    array([0.038 , 0.0038])
    """
    distance, spread = _distance_and_spread(best_threshold, variance, confidence_level)
    if eta_threshold is None:
        total = distance * spread
    else:
        eta = _positive(eta_threshold, "eta_threshold")
        total = (distance**2 / eta + eta * spread**2) / 2
    return _per(total, _amounts(n_rounds, "n_rounds"))


def threshold_rate(variance: Any, best_threshold: Any, *, confidence_level: float = 0.95) -> Array:
    """Return the ``eta_threshold`` that minimises `threshold_regret`: ``|tau*| / (G sqrt(V))``.

    Parameters
    ----------
    variance : array-like
        V, the sum over the whole run of ``E[1{y = k} / pi(k|x)]``.
    best_threshold : array-like
        tau*, the fixed threshold to compete with.
    confidence_level : float, default=0.95
        The level of the sets.

    Returns
    -------
    ndarray
        The rate.

    Examples
    --------
    >>> from skbandit.bounds import threshold_rate
    >>> round(float(threshold_rate(10_000, 0.38)), 6)
    0.004
    """
    return _per(*_distance_and_spread(best_threshold, variance, confidence_level))


def perceptron_mistakes(
    n_rounds: Any, *, margin: float, radius: float = 1.0, hinge_loss: Any = 0.0
) -> Array:
    """Bound the multiclass Perceptron's mistakes by ``L + D + sqrt(L D)``.

    Here ``D = 2 (radius / margin)^2``. Take any weights U of Frobenius norm 1. After M
    updates ``<W, U> >= margin (M - L)``, while ``|W|^2 <= 2 radius^2 M``, and the bound
    follows. On separable data L is 0, so the mistakes stop at D.

    Parameters
    ----------
    n_rounds : array-like
        T.
    margin : float
        The lead that the true class should have over every other in ``U @ x``.
    radius : float, default=1.0
        The largest norm of a row, with the constant feature if there is an intercept.
    hinge_loss : array-like, default=0.0
        L, the sum over the rounds of ``max(0, 1 - lead / margin)``.

    Returns
    -------
    ndarray
        The bound at each round count.

    Examples
    --------
    >>> from skbandit.bounds import perceptron_mistakes
    >>> perceptron_mistakes([10, 1000], margin=0.1)
    array([ 10., 200.])
    """
    D, L = _complexity(margin, radius), _amounts(hinge_loss, "hinge_loss")
    return np.minimum(_amounts(n_rounds, "n_rounds"), L + D + np.sqrt(L * D))


def banditron_mistakes(
    n_rounds: Any,
    *,
    n_classes: int,
    exploration: float,
    margin: float,
    radius: float = 1.0,
    hinge_loss: Any = 0.0,
) -> Array:
    """Bound the Banditron's expected number of wrong pulls.

    With D and L as in `perceptron_mistakes`, and a constant exploration gamma::

        L + gamma T + 3 max(K D / gamma, sqrt(D gamma T)) + sqrt(K D L / gamma)

    On separable data a gamma near ``sqrt(K D / T)`` gives ``O(sqrt(K T) / margin)``.

    Parameters
    ----------
    n_rounds : array-like
        T.
    n_classes : int
        K.
    exploration : float in (0, 0.5]
        gamma.
    margin : float
        The lead that the true class should have under weights of Frobenius norm 1.
    radius : float, default=1.0
        The largest norm of a row, with the constant feature if there is an intercept.
    hinge_loss : array-like, default=0.0
        L, the sum over the rounds of ``max(0, 1 - lead / margin)``.

    Returns
    -------
    ndarray
        The bound at each round count.

    Notes
    -----
    On average the update is the Perceptron's. Its mean squared norm is at most
    ``2 radius^2 K / gamma`` when the prediction is wrong, and ``2 radius^2 gamma`` when it
    is right. So the expected number M of wrong predictions obeys
    ``M - L <= sqrt(D (K M / gamma + gamma T))``. Solving for M, and adding gamma T for the
    exploring pulls, gives the constants above.

    Examples
    --------
    >>> from skbandit.bounds import banditron_mistakes
    >>> banditron_mistakes([100_000], n_classes=3, exploration=0.05, margin=0.2)
    array([14000.])
    """
    T, L = _amounts(n_rounds, "n_rounds"), _amounts(hinge_loss, "hinge_loss")
    K, D = check_count(n_classes, "n_classes", least=2), _complexity(margin, radius)
    gamma = check_number(exploration, "exploration", 0, 0.5, "right")
    learning = 3 * np.maximum(K * D / gamma, np.sqrt(D * gamma * T)) + np.sqrt(K * D * L / gamma)
    return np.minimum(T, L + gamma * T + learning)


def halving_mistakes(n_rounds: Any, *, n_classes: int, n_hypotheses: int) -> Array:
    """Bound Halving's mistakes by ``K ln |H|``, provided that some hypothesis is perfect.

    Parameters
    ----------
    n_rounds : array-like
        T.
    n_classes : int
        K.
    n_hypotheses : int
        The size of H.

    Returns
    -------
    ndarray
        The bound at each round count.

    Examples
    --------
    >>> from skbandit.bounds import halving_mistakes
    >>> halving_mistakes([10, 1000], n_classes=3, n_hypotheses=4096).round(1)
    array([10., 25.])
    """
    return np.minimum(_amounts(n_rounds, "n_rounds"), _k_log_h(n_classes, n_hypotheses))


def exp4_regret(n_rounds: Any, *, n_classes: int, n_hypotheses: int) -> Array:
    """Bound EXP4's expected regret against the best hypothesis by ``2 sqrt(K T ln |H|)``.

    Parameters
    ----------
    n_rounds : array-like
        T.
    n_classes : int
        K.
    n_hypotheses : int
        The size of H.

    Returns
    -------
    ndarray
        The bound at each round count.

    Examples
    --------
    >>> from skbandit.bounds import exp4_regret
    >>> exp4_regret([10, 10_000], n_classes=3, n_hypotheses=4096).round()
    array([ 10., 999.])
    """
    T = _amounts(n_rounds, "n_rounds")
    return np.minimum(T, 2 * np.sqrt(T * _k_log_h(n_classes, n_hypotheses)))


def idpk_regret(
    n_rounds: Any, *, weight_norm: float = 10.0, exploration: float | None = None
) -> Array:
    """Bound two-armed IDPK's expected regret by ``gamma T / 2 + B sqrt(8 T) / gamma``.

    The best gamma, ``2.38 sqrt(B) T^(-1/4)``, makes this ``2.38 sqrt(B) T^(3/4)``. The
    regret is against the policies ``1/2 + <v, psi(x)>`` with ``|v| <= B`` that stay within
    [0, 1]. Against a sigmoid policy, add T times the error with which they approximate it.

    The proof is for the published tuning: no offset, and the rate ``B gamma / sqrt(8 T)``.
    ``KernelBanditClassifier(algorithm="idpk")`` adapts its offset and rate, so for it the
    curve is a yardstick and not a guarantee.

    Parameters
    ----------
    n_rounds : array-like
        T.
    weight_norm : float, default=10.0
        B.
    exploration : float in (0, 1], optional
        gamma. By default, each point has the gamma that is best for it.

    Returns
    -------
    ndarray
        The bound at each round count.

    Notes
    -----
    Exploring costs at most gamma / 2 a round. An arm's chance is at least gamma / 2 and
    ``k(x, x) <= 2``, so no gradient is longer than ``G = sqrt(8) / gamma``, and projected
    gradient descent from 0 loses at most ``B G sqrt(T)``. The 2.38 is ``32^(1/4)``.

    Examples
    --------
    >>> from skbandit.bounds import idpk_regret
    >>> idpk_regret([10_000], weight_norm=1).round()
    array([2378.])
    """
    T, B = _amounts(n_rounds, "n_rounds"), _positive(weight_norm, "weight_norm")
    if exploration is None:
        return np.minimum(T, 32**0.25 * np.sqrt(B) * T**0.75)
    gamma = check_number(exploration, "exploration", 0, 1, "right")
    return np.minimum(T, gamma * T / 2 + B * np.sqrt(8 * T) / gamma)


def _zeta(delta: float, floor: Array, variance: Array) -> Array:
    log = np.log(2 / delta)
    return 2 / (3 * floor) * log + np.sqrt(2 * log * variance)


def _distance_and_spread(best: Any, variance: Any, confidence_level: float) -> tuple[Array, Array]:
    """Return |tau*| and G sqrt(V)."""
    alpha = alpha_of(confidence_level)
    spread = max(alpha, 1 - alpha) * np.sqrt(_amounts(variance, "variance"))
    return np.abs(_finite(best, "best_threshold")), spread


def _complexity(margin: float, radius: float) -> float:
    return 2 * (_positive(radius, "radius") / _positive(margin, "margin")) ** 2


def _k_log_h(n_classes: int, n_hypotheses: int) -> float:
    K = check_count(n_classes, "n_classes", least=2)
    return K * math.log(check_count(n_hypotheses, "n_hypotheses"))  # any size of integer


def _per(total: Array, count: Array) -> Array:
    """Divide, with infinity where the count is 0."""
    out = np.full(np.broadcast(total, count).shape, np.inf)
    return np.divide(total, count, out=out, where=count > 0)


def _finite(values: Any, name: str) -> Array:
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, got {array[~np.isfinite(array)][0]}.")
    return array


def _amounts(values: Any, name: str) -> Array:
    array = _finite(values, name)
    if (array < 0).any():
        raise ValueError(f"{name} cannot be negative, got {array.min()}.")
    return array


def _thresholds(values: Any) -> Array:
    tau = _finite(values, "thresholds")
    if tau.ndim == 0 or tau.shape[-1] < 2:
        raise ValueError(f"thresholds needs a column for every class, got the shape {tau.shape}.")
    return tau


def _floor(values: Any) -> Array:
    floor = np.asarray(values, dtype=float)
    if not ((floor > 0) & (floor <= 1)).all():
        raise ValueError(f"least_propensity must lie in (0, 1], got {values!r}.")
    return floor


def _positive(value: Any, name: str) -> float:
    return check_number(value, name, 0, np.inf, "neither")


def _chance(delta: Any) -> float:
    return check_number(delta, "delta", 0, 1, "neither")
