"""What the defaults promise, measured on the data that ships with the package."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skbandit import (
    BanditConformalClassifier,
    BanditronClassifier,
    BanditSimulator,
    Feedback,
    KernelBanditClassifier,
    compare,
)
from skbandit.datasets import load_pendigits
from skbandit.metrics import class_coverage, coverage_score

pytestmark = pytest.mark.filterwarnings("ignore::skbandit.exceptions.CalibrationWarning")

RAW, Y = load_pendigits(return_X_y=True)
X = StandardScaler().fit_transform(RAW)
HARD = X[:, :6]  # three points of the pen's path: sets need several classes


def ends(learner, X, y=Y, seeds=10, last=0.5, **options):
    runs = compare({"": learner}, X, y, seeds=seeds, **options)[""]
    return [run[int(len(run) * (1 - last)) :] for run in runs]


def mean(histories, curve):
    return np.mean([getattr(history, curve)[-1] for history in histories], axis=0)


def assert_covers(histories, level=0.95):
    assert mean(histories, "coverage") >= level - 0.005
    assert mean(histories, "class_coverage").min() >= level - 0.015


def split(seed):
    rng = np.random.default_rng(seed)
    return rng, *np.split(rng.permutation(len(Y)), [len(Y) // 4])


@pytest.mark.parametrize("rows", [X, RAW * 1e4], ids=["scaled", "raw"])
def test_default_sets_are_small_and_cheap(rows):
    runs = ends(BanditConformalClassifier(), rows, seeds=20)
    assert_covers(runs)
    assert mean(runs, "mean_set_size") <= 1.1
    assert mean(runs, "mistake_rate") <= 0.15


@pytest.mark.parametrize(("level", "size"), [(0.8, 2), (0.9, 3), (0.95, 4), (0.99, 10)])
def test_each_class_is_covered_where_the_model_is_weak(level, size):
    runs = ends(BanditConformalClassifier(confidence_level=level), HARD)
    assert_covers(runs, level)
    assert mean(runs, "mean_set_size") <= size


def test_a_linear_model_does_not_give_up_part_of_a_class():
    assert_covers(ends(BanditConformalClassifier("linear"), X, seeds=20))


def test_late_feedback():
    assert_covers(ends(BanditConformalClassifier(), HARD, delay=1000))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_short_streams(load):
    assert_covers(ends(BanditConformalClassifier(), *load(return_X_y=True)))


def test_a_rare_class():
    kept = np.flatnonzero((Y != 5) | (np.arange(len(Y)) % 20 == 0))
    assert_covers(ends(BanditConformalClassifier(), HARD[kept], Y[kept]))


@pytest.mark.parametrize("drift", ["labels", "noise"])
def test_coverage_returns_after_abrupt_drift(drift):
    rng, runs = np.random.default_rng(0), []
    late = np.arange(len(Y)) >= len(Y) // 2
    for seed in range(10):
        order = rng.permutation(len(Y))
        rows = X[order] + (drift == "noise") * late[:, None] * rng.normal(size=X.shape)
        labels = (Y[order] + (drift == "labels") * late) % 10
        runs += ends(BanditConformalClassifier(), rows, labels, [seed], 0.25, shuffle=False)
    assert_covers(runs)


@pytest.mark.parametrize("model", [GaussianNB(), DecisionTreeClassifier(random_state=0)])
def test_an_overconfident_frozen_model_is_covered(model):
    frozen = FrozenEstimator(model.fit(X[:500], Y[:500]))
    assert_covers(ends(BanditConformalClassifier(frozen), X[500:], Y[500:]))


@pytest.mark.parametrize(
    "model", [GaussianNB(), SGDClassifier("log_loss", learning_rate="constant", eta0=0.02)]
)
def test_a_classifier_that_keeps_learning_is_covered(model):
    runs = ends(BanditConformalClassifier(model), X, seeds=20)
    assert_covers(runs)
    assert mean(runs, "mean_set_size") <= 7


@pytest.mark.parametrize("make", [BanditConformalClassifier, KernelBanditClassifier])
def test_irrelevant_columns_do_not_drown_the_distance(make):
    noisy = np.column_stack([X, np.random.default_rng(0).normal(size=(len(Y), 40))])
    assert make(random_state=0).fit(noisy[:9000], Y[:9000]).score(noisy[9000:], Y[9000:]) > 0.96


@pytest.mark.parametrize("n_passes", [1, 3])
def test_held_out_rows_are_covered(n_passes):
    coverage = []
    for seed in range(10):
        _, test, train = split(seed)
        simulator = BanditSimulator(n_passes=n_passes, random_state=seed).fit(HARD[train], Y[train])
        coverage.append(class_coverage(Y[test], simulator.predict_set(HARD[test])))
    assert np.mean(coverage) >= 0.945
    assert np.mean(coverage, axis=0).min() >= 0.935


@pytest.mark.parametrize("make", [BanditConformalClassifier, KernelBanditClassifier])
def test_a_file_sorted_by_class_leaves_every_class_covered(make):
    _, test, train = split(0)
    train = train[np.argsort(Y[train], kind="stable")]
    clf = make(random_state=0).partial_fit(X[train], Y[train])
    assert class_coverage(Y[test], clf.predict_set(X[test])).min() >= 0.85


def test_single_runs_of_the_banditron_are_covered():
    coverage, labels = [], Y < 5
    for seed in range(40):
        _, test, train = split(seed)
        clf = BanditronClassifier(random_state=seed).fit(X[train], labels[train])
        coverage.append(coverage_score(labels[test], clf.predict_set(X[test])))
    assert np.mean(coverage) >= 0.945
    assert np.quantile(coverage, 0.05) >= 0.9


def test_learning_from_a_weak_policys_log():
    favourite, coverage = LogisticRegression().fit(X[:200, :4], Y[:200]).predict(X[:, :4]), []
    for seed in range(10):
        rng, test, train = split(seed)
        arm = np.where(rng.random(len(Y)) < 0.3, rng.integers(10, size=len(Y)), favourite)
        log = Feedback(arm, arm == Y, 0.03 + 0.7 * (arm == favourite))
        model = BanditConformalClassifier(random_state=seed).fit(X[train], log[train])
        assert model.score(X[test], Y[test]) > np.mean(favourite == Y) + 0.3
        coverage.append(class_coverage(Y[test], model.predict_set(X[test])))
    assert np.mean(coverage, axis=0).min() >= 0.935


@pytest.mark.parametrize(
    "make", [BanditConformalClassifier, BanditronClassifier, KernelBanditClassifier]
)
def test_both_kinds_of_coverage_for_every_estimator(make):
    assert mean(ends(make(coverage="marginal"), HARD), "coverage") >= 0.945
    assert_covers(ends(make(coverage="class"), HARD))


@pytest.mark.parametrize("rows", [X, RAW * 1e4], ids=["scaled", "raw"])
def test_the_kernel_learner_makes_few_mistakes(rows):
    runs = ends(KernelBanditClassifier(), rows, seeds=5, last=1)
    assert mean(runs, "mistake_rate") <= 0.028
    assert mean([run[len(run) // 2 :] for run in runs], "mean_set_size") <= 1.1


def test_algorithm_1_reaches_its_reference_size():
    published = BanditConformalClassifier(
        "neural", eta_model=0.003, eta_threshold=0.003, policy="uniform", allow_empty=True
    )
    runs = ends(published, X)
    assert mean(runs, "class_coverage").min() >= 0.94
    assert mean(runs, "mean_set_size") <= 1.6


def test_feedback_that_is_later_than_most_of_the_stream():
    assert_covers(ends(BanditConformalClassifier(), *load_digits(return_X_y=True), delay=1000))


@pytest.mark.parametrize("budget", [0.05, 0.1])
def test_a_budget_costs_no_coverage_where_the_model_is_weak(budget):
    assert_covers(ends(BanditConformalClassifier(exploration_budget=budget), HARD))


def test_a_greedy_policy_costs_no_coverage():
    assert_covers(ends(BanditConformalClassifier("linear", policy="greedy", exploration=0.1), X))


def test_sets_cover_while_it_is_open_whether_rewards_are_labels():
    rng = np.random.default_rng(0)
    kind, proba = rng.integers(4, size=8000), rng.dirichlet(np.full(5, 0.4), 4)
    labels = (rng.random((8000, 1)) > proba[kind].cumsum(axis=1)).sum(axis=1)
    frame = pd.DataFrame({"kind": np.array(list("abcd"))[kind]})
    runs = [BanditSimulator(KernelBanditClassifier(), random_state=s) for s in range(6)]
    assert min(run.fit(frame, labels).history_[4000:].coverage[-1] for run in runs) > 0.92


@pytest.mark.parametrize("make", [KernelBanditClassifier, BanditConformalClassifier])
def test_marginal_sets_cover_labels_that_are_often_random(make):
    rng = np.random.default_rng(0)
    y = np.where(rng.random(len(Y)) < 0.3, rng.permutation(Y), Y)
    assert mean(ends(make(coverage="marginal"), RAW, y), "coverage") > 0.935


def test_marginal_sets_hold_a_class_that_a_frozen_model_never_saw():
    seen = np.flatnonzero(Y[:2000] != 1)
    old = FrozenEstimator(LogisticRegression().fit(X[seen], Y[seen]))
    learner = BanditConformalClassifier(old, coverage="marginal", classes=range(10))
    assert mean(ends(learner, X[2000:], Y[2000:]), "coverage") > 0.945


def test_the_published_loss_gets_the_exploring_that_it_needs():
    runs = [BanditConformalClassifier(eta_model=0.01, random_state=s) for s in range(5)]
    assert np.mean([clf.fit(RAW / 50 - 1, Y).score(RAW / 50 - 1, Y) for clf in runs]) > 0.85
