"""What the models promise: no row is special, nothing is lost, and every feedback teaches."""

import pickle
from itertools import combinations, pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import assert_alike, blobs, make, serve, uniform_log, words
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from skbandit import BanditSimulator, Feedback, KernelBanditClassifier, ShortlistFeedback
from skbandit.datasets import load_pendigits

scaling_models = pytest.mark.parametrize("name", ["kernel", "linear", "neural", "idpk"])


def model_of(clf):
    return clf._engine.learner.model


def mistakes(clf, X, y):
    return BanditSimulator(clf, shuffle=False, random_state=0).fit(X, y).history_.mistake_rate[-1]


def clusters(n, n_classes, width=300, noise=1.0, seed=0):
    """Return rows like embeddings: dense, wide and scattered around a point for each class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    return rng.normal(size=(n_classes, width))[y] + noise * rng.normal(size=(n, width)), y


def clicks(n, n_arms, offset, seed=0):
    """Return rows, each arm's logistic click rate, and the clicks."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    rate = expit(0.4 * X @ rng.normal(size=(5, n_arms)) + offset)
    return X, rate, (rng.random(rate.shape) < rate).astype(float)


@scaling_models
@pytest.mark.parametrize("rows", [[0], [0, 1, 2], slice(5, None, 50)])
def test_wild_rows_decide_nothing(name, rows):
    X, y = blobs(3000, noise=0.25)
    X[:2500][rows] = 99999999
    assert make(name, shuffle=False).fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]) > 0.93


def test_a_code_for_missing_values_does_not_flatten_its_column():
    rng = np.random.default_rng(0)
    year, missing = rng.normal(2000, 5, 3000), rng.random(3000) < 0.25
    X, y = np.c_[np.where(missing, 0, year), rng.normal(size=3000)], year > 2000
    assert make("kernel").fit(X, y).score(X[~missing], y[~missing]) > 0.9


def test_the_first_document_does_not_decide_the_kind_of_model():
    X, y = words(2000, 1000)
    X = X.toarray()
    X[0] = 0.1
    clf = make("kernel", shuffle=False).fit(X, y)
    assert clf.coef_.shape == (3, 1000)
    assert clf.score(X, y) > 0.97

    X, y = clusters(500, 3)
    X[0, 2:] = 0
    assert not hasattr(make("kernel", shuffle=False).fit(X, y), "coef_")


@scaling_models
@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1e-3, 0), (1, 50)])
def test_a_change_of_units_is_noticed(name, factor, shift):
    X, y = blobs(11_500, noise=0.25)
    X[9000:] = factor * (X[9000:] + 3) + shift
    clf = make(name).partial_fit(X[:10_500], y[:10_500])
    assert clf.score(X[10_500:], y[10_500:]) > 0.85


@pytest.mark.parametrize("name", ["kernel", "linear", "neural"])
@pytest.mark.parametrize("flood", ["one ticket", "two tickets", "small changes", "empty rows"])
def test_a_flood_is_not_taken_for_a_change_of_units(name, flood):
    X, y = blobs(6000, 5, noise=0.25)
    clf = make(name).fit(X[:2000], y[:2000])
    rows, labels = np.tile(X[0], (3000, 1)), np.full(3000, y[0])
    if flood == "two tickets":
        other = np.flatnonzero(y != y[0])[0]
        rows[::2], labels[::2] = X[other], y[other]
    elif flood == "small changes":
        rows += 1e-3 * X[3000:]
    elif flood == "empty rows":
        rows, labels = 0 * rows, y[3000:]
    serve(clf, rows, labels, 100)
    assert clf.score(X[2000:], y[2000:]) > 0.85


@pytest.mark.parametrize("name", ["kernel", "linear", "neural"])
def test_a_late_column_and_its_class_are_learnt(name):
    rng = np.random.default_rng(0)
    y = np.r_[rng.integers(3, size=9000), rng.integers(5, size=2000)]
    X = np.c_[np.eye(5)[y] * [1, 1, 1, 1e-4, 1e4], rng.normal(size=(len(y), 3))]
    clf = make(name).partial_fit(X[:9000], y[:9000]).add_classes([3, 4])
    assert clf.partial_fit(X[9000:10_500], y[9000:10_500]).score(X[10_500:], y[10_500:]) > 0.95


@pytest.mark.parametrize("name", ["kernel", "linear", "neural", "idpk", "banditron", "experts"])
def test_adding_classes_changes_no_prediction(name):
    X, y = blobs(1500)
    clf = make(name).fit(X + 1, 2 * y)
    before = clf.predict(X + 1)
    assert_array_equal(clf.add_classes([-1, 3, 9]).predict(X + 1), before)


def test_copies_of_a_row_merge_as_readily_as_distinct_rows():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=1500)
    X, y = np.eye(2)[group], group ^ (rng.random(1500) < 0.3)
    clf, sizes = make("kernel", n_components=64, classes=[0, 1]), []
    for i in range(0, 1500, 5):
        sizes.append(model_of(clf.partial_fit(X[i : i + 5], y[i : i + 5])).local.prototypes.size[0])
    assert np.mean(sizes[100:]) < 59  # each merge frees many places, so merges are rare
    assert_array_equal(clf.predict(np.eye(2)), [0, 1])


@pytest.mark.parametrize("data", ["text", "embeddings"])
def test_wide_rows_give_one_result_in_any_storage_calls_or_pickles(data):
    """The stream passes the round at which the kernel starts, and a refresh in several steps."""
    X, y = words(1100, 1000) if data == "text" else clusters(1100, 3, noise=4.0)
    X = X.toarray() if data == "text" else X
    log = uniform_log(y)
    whole, parts = make("kernel").partial_fit(X, log), make("kernel", classes=range(3))
    cuts = [0, 1, 63, 64, 65, 1024, 1025, 1026, 1028, 1100]
    for start, stop in pairwise(cuts):
        parts.partial_fit(sp.csr_array(X[start:stop]), log[start:stop])
        parts = pickle.loads(pickle.dumps(parts))
    assert_alike(parts, whole, X)


def test_saved_state_has_no_unused_room():
    X, y = blobs(200)
    for clf in make("kernel", n_components=4096), make("idpk", n_components=None):
        assert len(pickle.dumps(clf.fit(X, y))) < 300_000


def test_many_classes_are_found_sooner_than_by_a_blind_search():
    K, n = 80, 5000
    assert mistakes(make("kernel"), *clusters(n, K)) * n < 0.85 * K**2 / 2


def test_idle_classes_do_not_hold_up_the_search_for_the_others():
    X, y = clusters(4000, 5)
    assert mistakes(make("kernel", classes=range(100)), X, 95 + y) < 0.5


def test_empty_rows_are_recognised_among_many_classes_of_text():
    X, y = phrasings(3000, 30)
    empty = sp.csr_matrix((3, X.shape[1]))
    clf = make("kernel").warm_up(X, y).warm_up(empty, [7] * 3)
    assert (clf.predict(empty) == 7).all()


def test_hashed_text_may_begin_with_empty_rows():
    X, y = words(600)
    clf = make("kernel", classes=range(30)).warm_up(sp.csr_matrix((20, X.shape[1])), [7] * 20)
    assert clf.warm_up(X, y).score(X, y) > 0.95


def phrasings(n, n_classes, seed=0):
    """Return documents whose class is told by any of six pairs of words, but by no single one."""
    rng = np.random.default_rng(seed)
    pairs = np.array(list(combinations(range(24), 2)))
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))[: 6 * n_classes]]
    kind = rng.integers(len(pairs), size=n)
    ids = np.c_[pairs[kind], rng.integers(24, 3000, n)]
    where = np.repeat(np.arange(n), 3), ids.ravel()
    return sp.csr_array((np.ones(3 * n), where), shape=(n, 3000)), kind % n_classes


def test_many_classes_of_text_are_recognised_by_their_nearest_rows():
    (X, y), test = phrasings(1500, 40), phrasings(500, 40, seed=1)
    linear = make("kernel", kernel="linear").warm_up(X, y)
    assert make("kernel").warm_up(X, y).score(*test) > max(linear.score(*test) + 0.1, 0.9)
    assert_allclose(
        test[0] @ linear.coef_.T + linear.intercept_,
        linear.decision_function(test[0]),
        atol=1e-4,
    )


def test_the_nearest_rows_follow_a_change_of_classes():
    (X, y), (X_test, y_test) = phrasings(5000, 30), phrasings(500, 30, seed=1)
    clf = make("kernel").warm_up(X[:2500], y[:2500]).warm_up(X[2500:], (y[2500:] + 1) % 30)
    assert clf.score(X_test, (y_test + 1) % 30) > 0.85


@pytest.mark.parametrize("data", ["text", "embeddings"])
def test_the_nearest_rows_survive_calls_pickles_and_new_classes(data):
    """The stream is longer than the memory."""
    X, y = phrasings(2400, 30) if data == "text" else clusters(2400, 66, noise=2.0)
    log, classes = uniform_log(2 * y), np.unique(2 * y)
    arm = np.where(np.arange(2400) % 2, log.arm, 2 * y)
    log = Feedback(arm, arm == 2 * y, np.full(2400, 0.5))
    whole, parts = make("kernel", classes=classes), make("kernel", classes=classes)
    whole.partial_fit(X, log)
    for start, stop in pairwise([0, 1, 65, 961, 2113, 2400]):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(X[start:stop], log[start:stop])))
    assert_alike(parts, whole, X)
    before = whole.decision_function(X)
    after = whole.add_classes([-1, 3, 5, 999]).decision_function(X)
    assert_allclose(after[:, np.isin(whole.classes_, classes)], before, atol=1e-5)


def test_classes_are_found_without_a_budget_for_exploring():
    X, y = blobs(1500, 5, noise=0.2)
    assert mistakes(make("kernel", exploration_budget=0, classes=range(5)), X, y) < 0.2


def test_pulls_heed_the_one_row_given_for_each_of_many_narrow_classes():
    X, y = clusters(1000, 200, width=32, noise=0.1)
    first = np.unique(y, return_index=True)[1]
    assert (make("kernel").warm_up(X[first], y[first]).pull(X).arm == y).mean() > 0.9


def test_one_labelled_row_makes_a_class_recognisable():
    X, y = clusters(2000, 80)
    first = np.unique(y, return_index=True)[1]
    assert make("kernel").warm_up(X[first], y[first]).score(X, y) > 0.95


@pytest.mark.parametrize("name", ["kernel", "linear", "neural"])
def test_none_of_these_teaches(name):
    """Every shortlist holds the two wrong classes, so no round ever names the right one."""
    X, y = blobs(1000, noise=0.2)
    shown = np.arange(3) != y[:, None]
    log = ShortlistFeedback(shown, [None] * len(y), np.where(shown, 1.0, 0.0))
    assert make(name, classes=range(3)).partial_fit(X, log).score(X, y) > 0.9


@pytest.mark.parametrize("name", ["kernel", "linear", "neural"])
def test_a_correction_teaches(name):
    X, y = blobs(600, noise=0.2)
    log = Feedback((y + 1) % 3, np.zeros(600), np.ones(600), label=y)
    assert make(name, classes=range(3)).partial_fit(X, log).score(X, y) > 0.95


@pytest.mark.parametrize(("n_arms", "offset"), [(2, -2.0), (5, -2.5), (4, 0.0)])
@pytest.mark.parametrize("rewards", ["auto", "general"])
def test_clicks_are_recognised_and_earned(n_arms, offset, rewards):
    X, rate, table = clicks(10_000, n_arms, offset)
    sim = BanditSimulator(make("kernel", rewards=rewards), shuffle=False).fit(X, table)
    earned = rate[np.arange(len(X)), sim.history_.arm].mean()
    assert earned - rate.mean() > 0.75 * (rate.max(axis=1).mean() - rate.mean())
    best = np.arange(len(X)), sim.predict(X)
    assert np.abs(sim.estimator_.predict_reward(X)[best] - rate[best]).mean() < 0.05
    with pytest.raises(ValueError, match="right"):
        sim.estimator_.predict_set(X)


@pytest.mark.parametrize("trouble", ["no signal", "label noise", "labels shift", "sorted"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_hard_labels_are_not_taken_for_clicks(trouble, n_classes):
    X, y = blobs(8000, n_classes)
    rng = np.random.default_rng(1)
    if trouble == "labels shift":
        y = (y + np.arange(8000) // 500) % n_classes
    elif trouble == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    else:
        y = np.where(rng.random(8000) < (trouble == "label noise") * 0.5, y, rng.permutation(y))
    clf = make("kernel", shuffle=False).fit(X, y)
    assert_allclose(clf.predict_reward(X).sum(axis=1), 1)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("lag", [0, 6])
def test_feedback_that_comes_in_the_order_of_its_rewards_proves_no_clicks(first, lag):
    X, y = blobs(4000, 5, noise=0.25)
    clf, late = make("kernel", classes=range(5)), []
    for rows in np.split(np.arange(4000), range(600, 4000, 100)):
        arm, propensity = clf.pull(X[rows])
        log = Feedback(arm, arm == y[rows], propensity)
        early = log.reward == first
        late.append((X[rows[~early]], log[~early]))
        clf.partial_fit(X[rows[early]], log[early]).predict_set(X[:1])
        if len(late) > lag:
            clf.partial_fit(*late.pop(0))
    assert clf.predict_set(X)[np.arange(4000), y].mean() > 0.95
    assert clf.score(X, y) > 0.95


@pytest.mark.parametrize(("stuck", "n_rounds"), [(1, 20), (1, 200), (0, 200)])
def test_rewards_that_are_stuck_at_first_prove_no_clicks(stuck, n_rounds):
    X, y = blobs(3000, 5, noise=0.25)
    clf = make("kernel", classes=range(5))
    arm, propensity = clf.pull(X[:n_rounds])
    clf.partial_fit(X[:n_rounds], arm, np.full(n_rounds, stuck), propensity).predict_set(X[:1])
    serve(clf, X[n_rounds:], y[n_rounds:], 50)
    assert clf.predict_set(X)[np.arange(3000), y].mean() > 0.95


@pytest.mark.parametrize("stuck", [0, 1])
def test_an_outage_of_the_rewards_never_stops_the_sets(stuck):
    X, y = load_pendigits(return_X_y=True)
    clf = make("kernel", classes=range(10))
    for rows in np.arange(3000).reshape(-1, 50):
        arm, propensity = clf.pull(X[rows])
        reward = np.where((rows >= 50) & (rows < 1200), stuck, arm == y[rows])
        sets = clf.partial_fit(X[rows], arm, reward, propensity).predict_set(X[-500:])
    assert sets[np.arange(500), y[-500:]].mean() > 0.92


def test_a_proof_of_clicks_that_rests_on_a_passing_fault_is_withdrawn():
    X, y = blobs(12_000, 2, noise=0.25)
    table = np.eye(2)[y]
    table[:2000] *= np.random.default_rng(0).random((2000, 1)) < 0.3
    sim = BanditSimulator(make("kernel"), shuffle=False).fit(X[:2000], table[:2000])
    with pytest.raises(ValueError, match="clicks"):
        sim.predict_set(X)
    clf = sim.estimator_.partial_fit(X[2000:], y[2000:])
    assert clf.predict_set(X)[np.arange(12_000), y].mean() > 0.95


def test_a_wrong_pull_that_was_accepted_does_not_lose_its_class():
    X, y = clusters(9000, 70, noise=2.0)
    table = np.eye(70)[y]
    table[:30] = 1
    sim = BanditSimulator(make("kernel", rewards="label"), shuffle=False).fit(X, table)
    assert len(set(y[sim.predict(X) == y])) == 70


def test_a_log_sorted_by_reward_proves_no_clicks():
    X, y = blobs(4000, 5, noise=0.25)
    log = uniform_log(y[:1000])
    order = np.argsort(-log.reward, kind="stable")
    clf = make("kernel").fit(X[order], log[order]).partial_fit(X[1000:], y[1000:])
    assert clf.predict_set(X)[np.arange(4000), y].mean() > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_general_rewards_recover_from_a_sorted_start(seed):
    X, y = load_pendigits(return_X_y=True)
    log = uniform_log(y[:1000], seed)
    order = np.argsort(-log.reward, kind="stable")
    clf = make("kernel", rewards="general", random_state=seed).fit(X[order], log[order])
    assert clf.partial_fit(X[1000:5000], y[1000:5000]).score(X[5000:], y[5000:]) > 0.9


def test_graded_rewards_need_not_be_linear():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 2))
    table = 0.5 + 0.3 * np.sign(X[:, :1] * X[:, 1:]) * [1, -1]
    sim = BanditSimulator(make("kernel"), random_state=0).fit(X, table)
    assert (sim.predict(X) == table.argmax(axis=1)).mean() > 0.9


def frozen(X, y):
    return FrozenEstimator(LogisticRegression().fit(X, y))


def test_a_learner_starts_as_its_prior_and_improves_on_it():
    X, y = clusters(3000, 10, width=20, noise=1.7)
    prior, X, y = frozen(X[:30], y[:30]), X[30:], y[30:]
    clf = make("kernel", prior=prior, classes=range(10))
    clf.pull(X[:1])
    assert_array_equal(clf.predict(X), prior.predict(X))
    assert mistakes(clf, X[:200], y[:200]) < 1 - prior.score(X[:200], y[:200]) + 0.05
    assert clf.fit(X, y).score(X, y) > prior.score(X, y) + 0.05


@pytest.mark.parametrize("fault", ["wrong", "useless", "lacks classes"])
def test_a_poor_prior_costs_little(fault):
    X, y = clusters(3000, 10, width=20, noise=1.2)
    told = {"wrong": (y + 1) % 10, "useless": y[::-1], "lacks classes": np.minimum(y, 6)}[fault]
    clf = make("kernel", prior=frozen(X[:500], told[:500]), classes=range(10))
    assert mistakes(clf, X, y) < mistakes(make("kernel"), X, y) + 0.03


class Counting(LogisticRegression):
    n_calls = 0

    def predict_proba(self, X):
        self.n_calls += 1
        return super().predict_proba(X)


def test_a_prior_is_asked_once_for_a_single_round():
    X, y = blobs(60)
    prior = Counting().fit(X, y)
    clf = make("kernel", prior=FrozenEstimator(prior))
    pulls = [clf.pull(row[None]) for row in X]
    loaded = pickle.loads(pickle.dumps(clf))  # which has to ask again
    for learner in clf, loaded:
        for row, label, (arm, propensity) in zip(X, y, pulls, strict=True):
            learner.partial_fit(row[None], arm, arm == label, propensity)
    assert prior.n_calls == len(X)
    assert_alike(clf, loaded, X)


@pytest.mark.parametrize("has_prior", [False, True])
def test_rows_that_are_predicted_together_get_their_own_answers(has_prior):
    X, y = blobs(500)
    clf = make("kernel", prior=frozen(X, y) if has_prior else None).fit(X, y)
    singly = np.vstack([clf.decision_function(row[None]) for row in X[:37]])
    assert_allclose(clf.decision_function(X[:37]), singly, rtol=1e-6 * has_prior)


def test_early_rounds_are_learnt_again_under_their_own_classes():
    X, y = blobs(300)
    log = uniform_log(2 * y)
    clf = make("kernel").partial_fit(X[:200], log[:200]).add_classes([-1, 1])
    twin = make("kernel", classes=[-1, 0, 1, 2, 4]).partial_fit(X, log)
    clf.partial_fit(X[200:], log[200:])
    assert_array_equal(model_of(clf).narrow.weights, model_of(twin).narrow.weights)


def test_ridge_and_bandwidth_reach_the_kernel():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2500, 2))
    y = np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1]) > 0
    fine = mistakes(make("kernel", bandwidth=0.25), X, y)
    assert fine < mistakes(make("kernel", bandwidth=4.0), X, y) - 0.1
    assert fine < mistakes(make("kernel", bandwidth=0.25, ridge=100.0), X, y) - 0.05


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("kernel", {"ridge": 0}),
        ("kernel", {"bandwidth": "wide"}),
        ("kernel", {"kernel": "linear", "ridge": 1.0}),
        ("idpk", {"bandwidth": 1.0}),
    ],
)
def test_a_bad_or_idle_kernel_setting_is_refused(name, params):
    with pytest.raises(ValueError, match=r"ridge|bandwidth"):
        make(name, **params).fit(*blobs(20))


@pytest.mark.parametrize("kind", ["planes", "spread"])
def test_smooth_boundaries_are_learnt_from_few_rounds(kind):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(6000, 20)), rng.integers(2, size=6000)
    if kind == "planes":
        labels = (rows @ rng.normal(size=(20, 5))).argmax(axis=1)
    else:
        rows *= 1 + labels[:, None]
    clf = KernelBanditClassifier(random_state=0).fit(rows[:2000], labels[:2000])
    assert clf.score(rows[2000:], labels[2000:]) > (0.9 if kind == "planes" else 0.975)
