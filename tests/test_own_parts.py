"""Users' own policies, scores and training loops."""

import pickle

import numpy as np
import pytest
from conftest import assert_alike, blobs, every_estimator, make, refused, serve, uniform_log
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import skbandit
from skbandit import BanditSimulator
from skbandit.metrics import coverage_score, mean_set_size

X, y = blobs(3000)
X_new, y_new = blobs(3000, seed=9)
CLASSES = [0, 1, 2]


def same(proba):
    return proba


def logarithm(proba):
    with np.errstate(divide="ignore"):
        return 100 * np.log(proba)


@pytest.mark.parametrize(("batch_size", "delay"), [(1, 0), (16, 0), (1, 30), (16, 5)])
def test_functions_that_restate_built_in_parts_give_the_same_run(batch_size, delay):
    built_in, own = (
        BanditSimulator(clf, batch_size=batch_size, delay=delay, random_state=0).fit(
            X[:400], y[:400]
        )
        for clf in (
            make("experts", policy="softmax", exploration=0.1),
            make("experts", policy=same, exploration=0.1, conformity_score=same),
        )
    )
    assert_array_equal(own.history_.arm, built_in.history_.arm)
    assert_array_equal(own.history_.prediction_set, built_in.history_.prediction_set)
    assert_allclose(own.estimator_.decision_function(X), built_in.estimator_.decision_function(X))


def test_a_score_gives_one_result_however_served_and_foreign_rounds_arrive():
    whole, singly = (make("conformal", conformity_score=logarithm).fit(X, y) for _ in range(2))
    arm, propensity = whole.pull(X_new[:40])
    singly.pull(X_new[:40])
    log = skbandit.Feedback(arm, arm == y_new[:40], propensity) + uniform_log(y_new[40:300])
    whole.partial_fit(X_new[:300], log)
    for i in range(300):
        singly.partial_fit(X_new[i : i + 1], log[i : i + 1])
    assert_alike(whole, singly, X_new)


def test_a_policy_is_masked_saved_and_changed_in_mid_stream():
    clf = make("conformal", exploration=0.0).fit(X, y).set_params(policy=same)
    proba = clf.predict_proba(X_new)
    assert_allclose(clf.arm_probabilities(X_new), proba, atol=1e-12)
    masked = clf.arm_probabilities(X_new, allowed=[True, True, False])
    assert_allclose(masked[:, 0], proba[:, 0] / proba[:, :2].sum(axis=1), atol=1e-12)
    twin = pickle.loads(pickle.dumps(clf))
    assert serve(twin, X_new[:99], y_new[:99]) == serve(clf, X_new[:99], y_new[:99])
    assert_alike(twin, clf, X)


@every_estimator
def test_a_score_on_any_scale_gets_valid_sets(name):
    fits = [make(name, conformity_score=logarithm, random_state=seed) for seed in range(3)]
    sets = np.vstack(
        [clf.fit(X, uniform_log(y, clf.random_state + 1)).predict_set(X_new) for clf in fits]
    )
    assert coverage_score(np.tile(y_new, 3), sets) > 0.93
    assert mean_set_size(sets) < 2
    assert fits[0].thresholds_.max() < 0


@pytest.mark.parametrize(("factor", "shift"), [(1, -1), (100, 100), (1e-6, 0)])
def test_the_units_of_a_score_do_not_matter(factor, shift):
    log = uniform_log(y[:1000])
    plain = make("conformal").fit(X[:1000], log)
    moved = make("conformal", conformity_score=lambda p: factor * p + shift).fit(X[:1000], log)
    assert_allclose((moved.thresholds_ - shift) / factor, plain.thresholds_, atol=1e-9)
    assert_array_equal(moved.predict_set(X_new), plain.predict_set(X_new))


@pytest.mark.parametrize(
    ("parameter", "function", "message"),
    [
        ("policy", lambda p: p[:, :2], "shape"),
        ("policy", lambda p: 2 * p, "probabilities"),
        ("policy", lambda p: p * np.nan, "probabilities"),
        ("conformity_score", lambda p: p.sum(axis=1), "shape"),
        ("conformity_score", lambda p: p * np.nan, "NaN"),
    ],
)
def test_a_bad_answer_is_refused(parameter, function, message):
    with pytest.raises(ValueError, match=f"{parameter}.*{message}"):
        make("conformal", **{parameter: function}).fit(X, y)


class Tiring:
    calls_left = np.inf

    def __call__(self, proba):
        Tiring.calls_left -= 1
        return proba if Tiring.calls_left > 0 else proba * np.nan


@pytest.mark.parametrize("target", [y, uniform_log(y)], ids=["labels", "log"])
def test_a_function_that_fails_half_way_loses_nothing(target, monkeypatch):
    clf = make("conformal", conformity_score=Tiring()).fit(X[:100], target[:100])
    monkeypatch.setattr(Tiring, "calls_left", 50)
    with refused(clf, "NaN"):
        clf.partial_fit(X[100:], target[100:])


def test_owning_the_training_loop():
    W, sets = np.zeros((5, 3)), make("conformal", model="precomputed", classes=range(3))
    for rows in np.split(np.arange(3000), 60):
        proba = softmax(X[rows] @ W, axis=1)
        arm, propensity = sets.pull(proba)
        sets.partial_fit(proba, arm, arm == y[rows], propensity)
        delta = skbandit.label_estimate(arm, arm == y[rows], propensity, sets.classes_)
        W += 0.02 * X[rows].T @ (delta - delta.sum(axis=1, keepdims=True) * proba)
    proba = softmax(X_new @ W, axis=1)
    assert_allclose(sets.predict_proba(proba), proba)
    assert coverage_score(y_new, sets.predict_set(proba)) > 0.93
    assert mean_set_size(sets.predict_set(proba)) < 1.6
    for wrong, message in [(X_new @ W, "logits"), (proba[:, :2], "each of the 3 classes")]:
        with refused(sets, message):
            sets.pull(wrong)
    assert sets.add_classes([3]).predict_set(np.c_[proba, 0 * y_new])[:, 3].all()
    with pytest.raises(ValueError, match="Sort classes"):
        make("conformal", model="precomputed", classes=[2, 1, 0]).pull(proba)


class Student:
    """Makes sets, and has none of the conveniences."""

    def pull(self, X):
        return X[:, :3].argmax(axis=1), np.ones(len(X))

    def partial_fit(self, X, arm, reward, propensity):
        pass

    def predict_set(self, X):
        return X[:, :3] > 0.5


def test_a_students_learner_is_told_what_corrections_need():
    with pytest.raises(TypeError, match="one Feedback"):
        BanditSimulator(Student(), corrected=0.2).fit(X, y)


def test_predict_labels_for_a_students_learner():
    rows = np.array([[1, 0, 1, 0, 0], [0, 0, 0, 0, 0]])
    assert skbandit.predict_labels(Student(), rows) == [[0, 2], []]
    assert BanditSimulator(Student()).fit(X, y).predict_labels(rows) == [[0, 2], []]
