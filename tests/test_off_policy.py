"""Values and coverage estimated from logs."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import blobs, every_estimator, make, uniform_log
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from skbandit import BanditSimulator, Feedback, ShortlistFeedback
from skbandit.exceptions import OverlapWarning
from skbandit.metrics import class_coverage
from skbandit.off_policy import coverage_report, policy_value
from skbandit.pipeline import make_pipeline

lacking = pytest.mark.filterwarnings("ignore::skbandit.exceptions.OverlapWarning")
every_method = pytest.mark.parametrize("method", ["ips", "snips", "dr"])


class Largest:
    """Predicts the largest of the first three features."""

    classes_, confidence_level = np.arange(3), 0.9

    def predict(self, X):
        return X[:, :3].argmax(axis=1)

    def predict_set(self, X):
        return X[:, :3] > 0.5


def skewed_log(n, seed):
    """Return the log of a policy that follows an irrelevant feature 70% of the time."""
    X, y = blobs(n, seed=seed)
    rng, favourite = np.random.default_rng([seed, 1]), (X[:, 4] > 0).astype(int)
    arm = np.where(rng.random(n) < 0.3, rng.integers(3, size=n), favourite)
    return X, Feedback(arm, arm == y, 0.1 + 0.7 * (arm == favourite))


X_all, y_all = blobs(300_000)
TRUTH = np.mean(Largest().predict(X_all) == y_all)


def test_by_hand():
    log = Feedback([0, 1, 0, 0, 2], [1, 0, 1, 1, 0], [0.5, 0.25, 0.5, 0.8, 0.5])
    value = partial(policy_value, Largest(), np.eye(3)[[0, 1, 2, 0, 1]], log)
    assert value("ips").value == pytest.approx(3.25 / 5)
    assert value("self_normalised").value == pytest.approx(3.25 / 7.25)
    assert value("ips", clip=1.5).value == pytest.approx(2.75 / 5)
    assert value("ips").effective_sample_size == pytest.approx(7.25**2 / (4 + 16 + 1.25**2))


@every_estimator
def test_score_is_the_self_normalised_value(name):
    X, log = skewed_log(500, 0)
    clf = make(name).fit(*blobs(500, seed=1))
    assert clf.score(X, log) == pytest.approx(policy_value(clf, X, log, "snips").value)
    first = np.arange(500) < 250
    assert clf.score(X, log, first) == pytest.approx(clf.score(X[:250], log[:250]))


def test_intervals_hold_and_doubly_robust_errs_less():
    logs, errors = [skewed_log(600, seed) for seed in range(400)], {}
    for method in ("ips", "snips", "dr"):
        estimates = [policy_value(Largest(), *log, method) for log in logs]
        lower, upper = np.transpose([estimate.interval for estimate in estimates])
        assert np.mean((lower <= TRUTH) & (upper >= TRUTH)) >= 0.92
        assert np.mean(upper - lower) < 0.3
        assert all(estimate.overlap for estimate in estimates)
        errors[method] = np.mean([abs(estimate.value - TRUTH) for estimate in estimates])
    assert errors["dr"] < errors["ips"] / 2


def test_a_reward_model_is_cross_fitted():
    """A tree that had seen its rows would hand back their logged rewards."""
    X, log = skewed_log(3000, 0)
    tree = DecisionTreeRegressor(random_state=0)
    value = policy_value(Largest(), X, log, reward_model=tree).value
    assert value == pytest.approx(TRUTH, abs=0.03)
    assert not hasattr(tree, "tree_")


@every_method
def test_clipping_widens_the_interval_by_its_bias(method):
    X, log = skewed_log(3000, 0)
    whole, clipped = (policy_value(Largest(), X, log, method, clip=clip) for clip in (None, 2))
    assert clipped.effective_sample_size > whole.effective_sample_size
    assert clipped.interval[0] < min(TRUTH, whole.interval[0]) <= TRUTH < clipped.interval[1]


@every_method
def test_no_overlap(method):
    X, y = blobs(500)
    with pytest.warns(OverlapWarning):
        estimate = policy_value(Largest(), X, Feedback(0 * y, y == 0, np.ones(500)), method)
    assert not estimate.overlap
    assert estimate.interval[0] < 0.4 < TRUTH < estimate.interval[1]


@every_method
@pytest.mark.parametrize("reward", [[1, 1, 1], [0, 0, 0], [1, 0, 1]])
def test_three_rows(method, reward):
    log = Feedback([0, 1, 2], reward, [0.9, 0.5, 0.9])
    lower, upper = policy_value(Largest(), np.eye(3), log, method).interval
    assert 0 <= lower < upper - 0.5 < upper <= 1


@pytest.mark.parametrize(
    "options",
    [
        {"method": "direct"},
        {"clip": 0.5},
        {"interval_level": 95},
        {"cv": 1},
        {"reward_model": DecisionTreeRegressor(), "method": "ips"},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        policy_value(Largest(), *skewed_log(50, 0), **options)


def test_coverage_intervals_from_logs_hold():
    truth = class_coverage(y_all, Largest().predict_set(X_all))
    reports = [coverage_report(Largest(), *skewed_log(3000, seed)) for seed in range(100)]
    lower, upper = np.transpose([report.interval for report in reports], (2, 0, 1))
    assert np.mean((lower <= truth) & (truth <= upper), axis=0).min() >= 0.92
    assert np.mean(upper - lower) < 0.2
    assert_allclose(np.mean([report.coverage for report in reports], axis=0), truth, atol=0.01)


@every_estimator
@pytest.mark.filterwarnings("ignore::skbandit.exceptions.OverlapWarning")
def test_a_learner_reports_on_the_sets_that_it_showed(name):
    sim = BanditSimulator(make(name, classes=[0, 1, 2, 3]), random_state=0).fit(*blobs(4000))
    history, report = sim.history_, sim.coverage_report()
    from_history = class_coverage(history.feedback, history.prediction_set, sim.classes_)
    truth = history.class_coverage[-1, :3]
    if name == "kernel":  # it hardly pulls outside its sets, so weights alone see few misses
        assert report.overall_coverage == pytest.approx(history.coverage[-1], abs=0.02)
    else:
        assert_allclose(report.coverage[:3], from_history[:3])
    assert ((report.interval[:3, 0] <= truth) & (truth <= report.interval[:3, 1])).all()
    assert report.always_included.tolist() == [False, False, False, True]
    assert report.effective_sample_size[3] == 0
    assert report.to_frame().loc[1, "coverage"] == report.coverage[1]
    assert len(repr(report).splitlines()) == 7
    assert (
        np.diff(sim.coverage_report(interval_level=0.5).interval) <= np.diff(report.interval)
    ).all()
    X, y = blobs(500, seed=1)
    assert coverage_report(sim, X, uniform_log(y)).confidence_level == 0.95


def holds(estimates, truth):
    lower, upper = np.transpose([estimate.interval for estimate in estimates])
    return np.mean((lower <= truth) & (truth <= upper)), np.mean(upper - lower)


@lacking
@pytest.mark.parametrize("method", ["ips", "snips"])
def test_intervals_widen_gradually_as_overlap_is_lost(method):
    """In a share of the rounds the log cannot pull the policy's arm, which is wrong in them."""
    widths, n = [], 1000
    for share in (0, 0.03, 0.06, 0.1, 0.2, 0.4):
        estimates = []
        for rng in map(np.random.default_rng, range(100)):
            lost = rng.random(n) < share
            arm = rng.integers(lost, 2)
            log = Feedback(arm, (arm == 0) & (rng.random(n) < 0.8), np.where(lost, 1, 0.5))
            estimates.append(policy_value(np.zeros(n, int), None, log, method))
        held, width = holds(estimates, 0.8 * (1 - share))
        assert held >= 0.9
        widths.append(width)
    assert 0 < np.diff(widths).min() < np.diff(widths).max() < 0.25


@lacking
@every_method
def test_a_log_that_keeps_to_two_arms(method):
    estimates = []
    for seed in range(40):
        (X, y), rng = blobs(1000, seed=seed), np.random.default_rng([seed, 1])
        ranked = np.argsort(-X[:, :3] + 0.3 * rng.standard_normal((1000, 3)), axis=1)
        second = rng.random(1000) < 0.1
        arm = ranked[np.arange(1000), second.astype(int)]
        log = Feedback(arm, arm == y, np.where(second, 0.1, 0.9))
        estimates.append(policy_value(Largest(), X, log, method))
    assert holds(estimates, TRUTH)[0] >= 0.9


@pytest.mark.parametrize("evaluate", [partial(policy_value, method="snips"), coverage_report])
def test_rounds_that_were_learnt_are_refused(evaluate):
    X, y = blobs(1500)
    log = uniform_log(y)
    pipe = make_pipeline(StandardScaler(), make("banditron"))
    simulator = BanditSimulator(pipe, random_state=0).fit(X[:1000], y[:1000])
    for model in (simulator, pipe.fit(X[:1000], log[:1000])):
        with pytest.raises(ValueError, match="has learnt from these rounds"):
            evaluate(model, X, log)
        assert np.max(evaluate(model, X[1000:], log[1000:]).interval) > 0.7
        assert model.score(X[:1000], log[:1000]) > 0.7


@every_method
def test_a_table_of_arms_is_judged_as_its_estimator_is(method):
    X, log = skewed_log(300, 0)
    expected, arms = policy_value(Largest(), X, log, method), Largest().predict(X)
    for table in (arms, arms.tolist(), pd.Series(arms), pl.Series(arms), np.eye(3)[arms]):
        estimate = policy_value(table, X, log, method)
        assert_allclose([estimate.value, *estimate.interval], [expected.value, *expected.interval])


@every_method
def test_an_exploring_policy(method):
    estimates = []
    for X, log in (skewed_log(600, seed) for seed in range(40)):
        estimates.append(policy_value(0.1 + 0.7 * np.eye(3)[Largest().predict(X)], X, log, method))
    assert holds(estimates, 0.1 + 0.7 * TRUTH)[0] >= 0.9
    assert np.mean([each.value for each in estimates]) == pytest.approx(0.1 + 0.7 * TRUTH, abs=0.03)
    assert all(estimate.overlap for estimate in estimates)


def test_the_logging_policy_earns_its_own_mean_reward():
    X, log = skewed_log(600, 0)
    proba = 0.1 + 0.7 * np.eye(3)[(X[:, 4] > 0).astype(int)]
    turned = {"2": proba[:, 2], "0": proba[:, 0], "1": proba[:, 1]}
    for table, classes in [
        (proba, None),
        (pl.DataFrame(turned), None),
        (proba[:, ::-1], [2, 1, 0]),
    ]:
        estimate = policy_value(table, None, log, classes=classes)
        assert estimate.value == pytest.approx(log.reward.mean())
        assert (estimate.effective_sample_size, estimate.method) == (pytest.approx(600), "snips")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (["a"], "1 rows"),
        (["a", "B"], "look like the same"),
        (["a", None], "row 1"),
        ([0, 1], "all text or all numbers"),
        ([[0.5, 0.5], [0.5, 0.4]], "sum to 1, but row 1"),
        ([[0.5, 0.5], [np.nan, 1]], "sum to 1, but row 1"),
        (np.eye(3)[:2], "classes="),
        (pd.Series(["a", "b"])[::-1], "index"),
    ],
)
def test_a_bad_table(table, message):
    with pytest.raises(ValueError, match=message):
        policy_value(table, None, Feedback(pd.Series(["a", "b"]), [1, 0], [0.5, 0.5]))


def shortlists(n, seed, exploration):
    """Return shortlists, in which people search further only if `Largest` is right."""
    (X, y), rng = blobs(n, seed=seed), np.random.default_rng([seed, 1])
    chances = np.where(X[:, :3] > 0.6, 1, exploration)
    shown = rng.random((n, 3)) < chances
    told = shown[np.arange(n), y] | (Largest().predict(X) == y)
    return X, y, ShortlistFeedback(shown, np.where(told, y, None), chances)


@lacking
@pytest.mark.parametrize("exploration", [0, 0.002, 0.3])
def test_shortlists_and_mixed_logs(exploration):
    alone, mixed = [], []
    for seed in range(100):
        X, y, log = shortlists(1000, seed, exploration)
        alone.append(policy_value(Largest(), X, log))
        mixed.append(
            policy_value(Largest(), X, uniform_log(y, seed + 1)[:300] + log[300:], "snips")
        )
    for estimates in (alone, mixed):
        held, width = holds(estimates, TRUTH)
        assert held >= 0.92
        assert width < (0.12 if exploration == 0.3 else 0.4)
        assert all(estimate.overlap == (exploration > 0) for estimate in estimates)
    if exploration == 0.3:
        assert np.mean([estimate.value for estimate in alone]) == pytest.approx(TRUTH, abs=0.01)


@lacking
def test_a_shortlist_does_not_flatter_a_model_that_it_seldom_showed():
    X, _, log = shortlists(3000, 0, 0)
    always_the_first = make("banditron", classes=range(3)).partial_fit(0 * X[:1], 0, 1, 1)
    estimate = policy_value(always_the_first, X, log)
    assert always_the_first.score(X, log) == pytest.approx(estimate.value)
    assert estimate.value < 1 / 3 < estimate.interval[1] < 0.5


def test_coverage_from_shortlists():
    truth = class_coverage(y_all, Largest().predict_set(X_all))
    logs = (shortlists(2000, seed, 0.3) for seed in range(50))
    reports = [coverage_report(Largest(), X, log) for X, _, log in logs]
    lower, upper = np.transpose([report.interval for report in reports], (2, 0, 1))
    assert np.mean((lower <= truth) & (truth <= upper)) >= 0.92
    assert_allclose(np.mean([report.coverage for report in reports], axis=0), truth, atol=0.01)


def test_one_column_of_probabilities_is_not_taken_for_arms():
    _, log = skewed_log(100, 0)
    with pytest.raises(ValueError, match=r"row 0 is 0\.3.*a column for every class"):
        policy_value(np.full(100, 0.3), None, log)


def test_a_dense_reward_model_takes_a_table_with_categories():
    y = np.random.default_rng(0).integers(3, size=900)
    frame, model = pd.DataFrame({"plan": np.array(["x", "y", "z"])[y]}), GaussianProcessRegressor()
    estimate = policy_value(y % 2, frame, uniform_log(y), reward_model=model.set_params(alpha=0.1))
    assert estimate.value == pytest.approx(np.mean(y < 2), abs=0.01)


def test_unsorted_classes_name_the_columns_of_an_unnamed_shortlist():
    shown, propensity = np.tile([True, False], (50, 1)), np.tile([1, 0.1], (50, 1))
    log = ShortlistFeedback(shown, ["b"] * 50, propensity)
    assert policy_value(shown * 1.0, None, log, classes=["b", "a"]).value == 1
    assert class_coverage(log, shown, ["b", "a"])[0] == 1


def test_the_report_follows_a_learner_whose_classes_are_not_sorted():
    class Reversed(Largest):
        classes_ = np.arange(3)[::-1]

        def predict_set(self, X):
            return super().predict_set(X)[:, ::-1]

    X, y = blobs(1000)
    ours, theirs = (coverage_report(kind(), X, uniform_log(y)) for kind in (Largest, Reversed))
    assert_allclose(ours.coverage, theirs.coverage)
