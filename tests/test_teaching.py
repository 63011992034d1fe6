import math
import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skbandit import BanditSimulator, Feedback, teaching
from skbandit.datasets import make_fuzzy_halfspace, make_separable
from skbandit.teaching import EXP4Classifier, HalvingClassifier, PerceptronClassifier

X, y, TRUTH = make_separable(300, 3, return_weights=True, random_state=0)
runs = settings(derandomize=True, deadline=None, max_examples=15)
seeds, class_counts = st.integers(0, 10_000), st.integers(2, 5)
finite = pytest.mark.parametrize("kind", [HalvingClassifier, EXP4Classifier])


@pytest.fixture(params=[HalvingClassifier, EXP4Classifier, PerceptronClassifier])
def new(request):
    small = {} if request.param is PerceptronClassifier else {"hypotheses": 256}
    return lambda **options: request.param(**{"random_state": 0, **small, **options})


def random_log(n_rounds, seed=0):
    arm = np.random.default_rng(seed).integers(3, size=n_rounds)
    return Feedback(arm, arm == y[:n_rounds], np.full(n_rounds, 1 / 3))


def assert_same_model(first, second):
    assert first.n_rounds_ == second.n_rounds_
    assert_allclose(first.arm_probabilities(X), second.arm_probabilities(X), atol=1e-12)
    assert_array_equal(first.pull(X).arm, second.pull(X).arm)


PAPERS = [
    teaching.Algorithm1Classifier(),
    teaching.Algorithm2Classifier(),
    teaching.PlainBanditronClassifier(),
]


@parametrize_with_checks(
    [HalvingClassifier(64), EXP4Classifier(64), PerceptronClassifier(), *PAPERS]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names(new):
    check_dataframe_column_names_consistency(type(new()).__name__, new())


@runs
@given(seeds, class_counts)
def test_halving_matches_a_loop_that_deletes_hypotheses(seed, K):
    X, y, truth = make_separable(40, 4, n_classes=K, return_weights=True, random_state=seed)
    survivors = [*np.random.default_rng(seed).normal(size=(60, K, 4)), truth]
    clf = HalvingClassifier(np.array(survivors), classes=range(K))
    for x, label in zip(X, y, strict=True):
        votes = [np.argmax(W @ x) for W in survivors]
        arm = max(range(K), key=votes.count)
        assert clf.pull([x]) == (arm, 1.0)
        clf.partial_fit([x], arm, arm == label, 1.0)
        if arm != label:
            survivors = [W for W, vote in zip(survivors, votes, strict=True) if vote != arm]
    assert_array_equal(clf.hypotheses_[clf.contradictions_ == 0, :, :-1], survivors)


@runs
@given(seeds, class_counts)
def test_halving_without_a_perfect_hypothesis_lets_the_least_contradicted_vote(seed, K):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(100, 6)), rng.integers(K, size=100)
    clf = HalvingClassifier(8, classes=range(K), shuffle=False, random_state=seed).fit(X, y)
    counts = [0] * 8
    for x, label in zip(X, y, strict=True):
        votes = [np.argmax(W @ [*(x @ clf.projection_), 1]) for W in clf.hypotheses_]
        heard = [vote for vote, n in zip(votes, counts, strict=True) if n == min(counts)]
        arm = max(range(K), key=heard.count)
        if arm != label:
            counts = [n + (vote == arm) for vote, n in zip(votes, counts, strict=True)]
    assert min(counts) > 0
    assert_array_equal(clf.contradictions_, counts)


@runs
@given(seeds, class_counts)
def test_exp4_matches_a_plain_loop(seed, K):
    rng = np.random.default_rng(seed)
    H, L = rng.normal(size=(20, K, 4)), np.zeros(20)
    clf = EXP4Classifier(H, classes=range(K), random_state=seed)
    for t in range(1, 41):
        x, reward = rng.normal(size=3), rng.random()
        advice = np.array([np.eye(K)[np.argmax(W @ [*x, 1])] for W in H])
        weights = np.exp(-math.sqrt(math.log(20) / (K * t)) * L)
        pi = weights @ advice / weights.sum()
        (arm,), (propensity,) = clf.pull([x])
        assert_allclose(clf.arm_probabilities([x])[0], pi)
        assert propensity == pytest.approx(pi[arm])
        clf.partial_fit([x], arm, reward, propensity)
        L += advice[:, arm] * (1 - reward) / pi[arm]
    assert_allclose(clf.losses_, L)


@runs
@given(seeds, class_counts, st.booleans())
def test_perceptron_matches_a_plain_loop(seed, K, intercept):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-3, 4, size=(80, 4)), rng.integers(K, size=80)  # integers make ties
    W, mistakes = np.zeros((K, 5)), 0
    for x, label in zip(np.c_[X, np.full(80, intercept)], y, strict=True):
        guess = np.argmax(W @ x)
        if guess != label:
            W[label] += x
            W[guess] -= x
            mistakes += 1
    clf = PerceptronClassifier(fit_intercept=intercept, classes=range(K), shuffle=False).fit(X, y)
    assert_array_equal(np.c_[clf.coef_, clf.intercept_], W)
    assert clf.n_mistakes_ == mistakes


def test_perceptron_learns_from_the_right_pulls_of_a_log():
    log = random_log(300)
    right = log.reward == 1
    told = PerceptronClassifier(shuffle=False).fit(X[right], y[right])
    assert_array_equal(PerceptronClassifier().fit(X, log).coef_, told.coef_)


def test_exp4_draws_with_the_propensities_that_it_reports():
    clf = EXP4Classifier(32, random_state=0).fit(X[:10], y[:10])
    chances = clf.arm_probabilities(X[:1])[0]
    arm, propensity = clf.pull(np.repeat(X[:1], 4000, axis=0))
    assert chances.max() < 0.9
    assert_array_equal(propensity, chances[arm])
    assert_allclose(np.bincount(arm) / 4000, chances, atol=0.03)


def test_exp4_stays_usable_after_extreme_propensities():
    clf = EXP4Classifier(256, random_state=0).fit(X, y)
    clf.partial_fit(X[:2], y[:2], [1, 0], [1e-12, 1e-320])
    assert clf.score(X, y) > 0.7
    clf.partial_fit(X[[0, 0, 0]], [0, 1, 2], [0, 0, 0], [1e-6] * 3)  # charges every hypothesis
    assert_allclose(clf.arm_probabilities(X).sum(axis=1), 1)


def test_the_simulator_plays_as_fit_does_and_they_learn(new):
    names = np.array(["billing", "fraud", "other"])[y]
    sim = BanditSimulator(new(), shuffle=False).fit(X, names)
    assert_same_model(sim.estimator_, new(shuffle=False).fit(X, names))
    assert sim.history_[150:].mistake_rate[-1] < 0.45  # guessing gives 0.67


def test_exp4_plays_a_table_of_rewards():
    X, rewards = make_fuzzy_halfspace(1000, 2, random_state=0)
    sim = BanditSimulator(EXP4Classifier(256), random_state=0).fit(X, rewards)
    assert sim.score(X, rewards) > rewards.max(axis=1).mean() - 0.03


def test_every_way_of_passing_a_log_agrees(new):
    log, by_row = random_log(60), new(classes=[0, 1, 2])
    for t in range(60):
        by_row.partial_fit(X[t : t + 1], log.arm[t], bool(log.reward[t]), 1 / 3)
    for other in (
        new().partial_fit(X[:60], log),
        new().partial_fit(X[:60], log.arm.astype(float), log.reward, log.propensity),
        new().partial_fit(X[:60], arm=log.arm, reward=log.reward, propensity=log.propensity),
        by_row,
    ):
        assert_same_model(other, new().fit(X[:60], log))


def test_a_log_is_scored_off_policy(new):
    clf, log = new().fit(X, y), random_log(300)
    agree = clf.predict(X) == log.arm
    assert clf.score(X, log) == pytest.approx(log.reward[agree].mean())


def test_sparse_rows_give_the_same_model(new):
    holes = X * (np.abs(X) > 0.3)
    assert not holes.any(axis=1).all()
    assert_same_model(new().fit(sp.csr_matrix(holes), y), new().fit(holes, y))


@finite
def test_given_hypotheses_read_sparse_rows(kind):
    H, holes = np.random.default_rng(0).normal(size=(50, 3, 4)), X * (np.abs(X) > 0.3)
    assert_same_model(*(kind(H, random_state=0).fit(A, y) for A in (holes, sp.csr_matrix(holes))))


def test_a_saved_model_carries_on(new, tmp_path):
    joblib.dump(new().partial_fit(X[:5], y[:5], classes=[0, 1, 2]), tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r").partial_fit(X[5:], y[5:])
    assert_same_model(loaded, new().partial_fit(X, y))


def test_before_learning(new):
    with pytest.raises(ValueError, match="classes="):
        new().pull(X)
    with pytest.raises(NotFittedError):
        new().arm_probabilities(X)
    clf = new(classes=["b", "a"])
    before, chances = pickle.dumps(clf), clf.arm_probabilities(X)
    assert pickle.dumps(clf) == before
    arm, propensity = clf.pull(X)
    assert_array_equal(propensity, chances[np.arange(300), (arm == "b").astype(int)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [0, 8]}, r"Unknown arm 8 in row 1.*\[0, 1, 2\]\. Name them all"),
        ({"y": [0, 8], "reward": None, "propensity": None}, "Unknown label 8"),
        ({"reward": [0, 5]}, r"\[0, 1\], but row 1"),
        ({"propensity": [0.5, 0]}, "row 1"),
        ({"propensity": None}, "propensity is missing"),
        ({"y": None, "arm": [0, 1], "reward": None}, "reward is missing"),
        ({"arm": [0, 1]}, "another name"),
        ({"classes": [0, 1]}, "not the same"),
        ({"X": X[:3]}, "3 rows"),
        ({"X": X[:2, :2]}, "features"),
        ({"X": [[0, 0, 0], [0, 0, np.nan]]}, "NaN"),
        ({"X": pd.DataFrame(X[:2]), "reward": pd.Series([0, 1], index=[1, 0])}, "index"),
    ],
)
def test_bad_rounds_change_nothing(new, changes, message):
    clf = new().fit(X[:20], y[:20])
    before = pickle.dumps(clf)
    good = {"X": X[:2], "y": [0, 1], "reward": [0, 1], "propensity": [0.5, 0.5]}
    with pytest.raises(ValueError, match=message):
        clf.partial_fit(**{**good, **changes})
    assert pickle.dumps(clf) == before


def test_a_failed_start_changes_nothing(new):
    fitted, blank = new(classes=[0, 1, 2]).fit(X, y), new(classes=[0, 1, 2])
    for clf, method in ((fitted, fitted.fit), (blank, blank.partial_fit)):
        before = pickle.dumps(clf)
        with pytest.raises(ValueError, match="Unknown label"):
            method(X[:, :2], y + 1)
        assert pickle.dumps(clf) == before


@pytest.mark.parametrize("kind", [HalvingClassifier, PerceptronClassifier])
def test_graded_rewards_are_refused_where_they_mean_nothing(kind):
    with pytest.raises(ValueError, match="right or wrong"):
        kind(classes=[0, 1]).partial_fit(X[:1], 0, 0.4, 1.0)


def test_the_grid_holds_every_matrix_once():
    clf = HalvingClassifier("grid", n_components=1, n_levels=4, random_state=0).fit(X, y)
    assert clf.n_hypotheses_ == len(np.unique(clf.hypotheses_, axis=0)) == 4 ** (2 * 2)
    assert_array_equal(clf.hypotheses_[:, 0], 0)
    assert_allclose(np.unique(clf.hypotheses_[:, 1:]), [-1, -1 / 3, 1 / 3, 1])


def test_the_default_is_a_sample_on_an_orthonormal_projection():
    clf = EXP4Classifier(random_state=0).fit(*make_separable(20, 7, random_state=0))
    assert clf.hypotheses_.shape == (4096, 3, 4)
    assert_allclose(clf.projection_.T @ clf.projection_, np.eye(3), atol=1e-12)


@finite
@pytest.mark.parametrize(
    ("hypotheses", "K", "message"),
    [
        ("grid", 10, r"3\^36 hypotheses"),
        ("grid", 1000, r"3\^3996 hypotheses"),
        (1_000_001, 3, "1,000,001 hypotheses"),
        (np.broadcast_to(TRUTH, (2_000_000, 3, 3)), 3, "2,000,000 hypotheses"),
        (1_000_000, 1000, "GiB"),
    ],
)
def test_a_huge_class_is_refused_before_allocating(kind, hypotheses, K, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            kind(hypotheses, classes=range(K)).pull(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hypotheses": "sample"}, "grid"),
        ({"hypotheses": 0}, "hypotheses"),
        ({"hypotheses": None}, "hypotheses must be"),
        ({"hypotheses": TRUTH}, r"shape \(n, 3, 3\)"),
        ({"hypotheses": np.full((2, 3, 3), np.nan)}, "NaN"),
        ({"hypotheses": [TRUTH], "n_components": 2}, "no effect"),
        ({"hypotheses": "grid", "n_levels": 1}, "n_levels"),
        ({"n_levels": 3}, "no effect"),
        ({"n_components": 0}, "n_components"),
    ],
)
def test_bad_hypotheses_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        HalvingClassifier(**options).fit(X, y)


def test_a_simulation_records_the_experts_of_algorithm_2():
    learner = teaching.Algorithm2Classifier([0.1, 0.01], random_state=0)
    history = BanditSimulator(learner, random_state=0).fit(X, y).history_
    assert history.expert_rates.tolist() == [0.1, 0.01]
    assert history.expert_weights.shape == (300, len(history.classes), 2)
    assert_allclose(history.expert_weights.sum(axis=2), 1)
    assert np.ptp(history.expert_weights[-1]) > 0
