"""Logs in the place of y."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import blobs, every_estimator, make, uniform_log
from numpy.testing import assert_array_equal
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_val_predict,
    cross_validate,
    learning_curve,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbandit import Feedback, ShortlistFeedback
from skbandit.metrics import class_coverage, coverage_size_scorer

X, codes = blobs(3000)
y = np.array(["a", "b", "c"])[codes]
LOG = uniform_log(y)


@pytest.mark.parametrize("column", [list, tuple, np.array, pd.Series, pl.Series])
def test_columns_and_slices(column):
    log = Feedback(column(["b", "a", "b"]), column([1, 0, 1]), column([0.5, 0.25, 1.0]))
    assert (len(log), log.shape, log.classes.tolist()) == (3, (3, 3), ["a", "b"])
    assert np.asarray(log).tolist() == [[1, 1, 0.5], [0, 0, 0.25], [1, 1, 1]]
    for rows in (slice(0, 3, 2), [0, 2], (np.array([0, 2]), ...), np.array([True, False, True])):
        part = pickle.loads(pickle.dumps(log[rows]))
        assert (part.propensity.tolist(), part.classes.tolist()) == ([0.5, 1], ["a", "b"])
    assert log[1].arm.tolist() == ["a"]
    assert repr(log) == "Feedback(3 rounds, 2 arms, mean reward 0.667)"


def test_a_log_owns_its_columns():
    reward = np.ones(2)
    log = Feedback([0, 1], reward, [1, 1])
    reward[0] = 5
    assert log.reward.tolist() == [1, 1]


def test_splitting_keeps_pandas_rows_together():
    frame = pd.DataFrame(X, index=np.arange(3000)[::-1])
    log = Feedback(pd.Series(LOG.arm, frame.index), LOG.reward, LOG.propensity)
    train, test, early, late = train_test_split(frame, log, random_state=0)
    assert_array_equal(late.index, test.index)
    assert make("kernel").fit(train, early).score(test, late) > 0.9


@every_estimator
def test_cross_validation_scores_against_the_truth(name):
    pipe = make_pipeline(StandardScaler(), make(name))
    result = cross_validate(pipe, X, LOG, cv=3, return_estimator=True, error_score="raise")
    truth = [fitted.score(X, y) for fitted in result["estimator"]]
    assert result["test_score"] == pytest.approx(truth, abs=0.04)
    assert min(truth) > 0.8


@every_estimator
@pytest.mark.parametrize("scoring", [None, coverage_size_scorer])
def test_a_plain_search(name, scoring):
    pipe = make_pipeline(StandardScaler(), make(name))
    grid = {"standardscaler": [StandardScaler(), "passthrough"]}
    search = GridSearchCV(pipe, grid, scoring=scoring, error_score="raise")
    search.fit(pd.DataFrame(X), LOG)
    assert -2 < search.best_score_ < -1 if scoring else search.best_score_ > 0.85
    assert search.best_estimator_[-1].n_rounds_ == 3000


def test_a_metric_that_needs_labels_fails_loudly():
    with pytest.raises(ValueError, match=r"mix of|multioutput"):
        cross_validate(make("banditron"), X, LOG, scoring="accuracy", error_score="raise")


@every_estimator
def test_the_log_of_a_skewed_policy_gives_valid_sets(name):
    X, y = blobs(16_000, noise=0.5)
    rng, favourite = np.random.default_rng(1), X[:, :3].argmax(axis=1)
    arm = np.where(rng.random(len(y)) < 0.3, rng.integers(3, size=len(y)), favourite)
    clf = make(name, coverage="class")
    clf.fit(X, Feedback(arm, arm == y, 0.1 + 0.7 * (arm == favourite)))
    rows, labels = blobs(6000, noise=0.5, seed=9)
    coverage = class_coverage(labels, clf.predict_set(rows))
    assert coverage.min() > 0.92
    assert coverage.mean() < 0.99


def test_a_halving_search():
    search = HalvingGridSearchCV(make("banditron"), {"exploration": [0.1, 0.2, 0.3]}, cv=3)
    with pytest.raises(ValueError, match=r"a Feedback has none.*min_resources"):
        search.fit(X, LOG)
    assert search.set_params(min_resources=900, random_state=0).fit(X, LOG).best_score_ > 0.75


def test_cross_val_predict():
    assert np.mean(cross_val_predict(make("banditron"), X, LOG) == y) > 0.75
    with pytest.raises(ValueError, match=r"Feedback.*cross_val_predict"):
        cross_val_predict(make("banditron"), X, LOG, method="decision_function")


@pytest.mark.parametrize("incremental", [False, True])
def test_a_learning_curve(incremental):
    options = {"exploit_incremental_learning": incremental, "error_score": "raise"}
    scores = learning_curve(make("banditron"), X, LOG, train_sizes=[5, 2000], **options)[2]
    assert scores[1].mean() > max(scores[0].mean(), 0.75)


def test_numpy_functions_see_three_columns():
    assert np.shape(LOG) == (3000, 3)
    assert np.concatenate([LOG, LOG]).shape == (6000, 3)


@pytest.mark.parametrize("scoring", [None, coverage_size_scorer])
def test_a_search_on_a_mixed_log(scoring):
    shown = np.random.default_rng(2).random((3000, 3)) < 0.7
    picked = np.where(shown[np.arange(3000), codes], y, None)
    mixed = LOG[:1500] + ShortlistFeedback(shown, picked, np.full((3000, 3), 0.7))[1500:]
    grid = {"confidence_level": [0.8, 0.9]}
    search = GridSearchCV(make("kernel"), grid, scoring=scoring, cv=3, error_score="raise")
    search.fit(X, mixed)
    assert -2 < search.best_score_ <= -1 if scoring else search.best_score_ > 0.85
    assert search.best_estimator_.n_rounds_ == 3000


def test_an_empty_cell_of_a_csv_file_is_no_label():
    log = Feedback(["a", "b", "b"], [1, 0, 0], [0.5] * 3, label=["", "", "a"])
    assert (log.label.tolist(), log.classes.tolist()) == ([None, None, "a"], ["a", "b"])
