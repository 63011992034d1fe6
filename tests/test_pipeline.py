"""Reaching a learner through pipelines, searches and frozen estimators."""

import copy
import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from conftest import assert_alike, blobs, every_estimator, make, refused, serve, uniform_log
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from skbandit import BanditSimulator, Feedback, ShortlistFeedback, predict_set
from skbandit.pipeline import make_pipeline

X, y = blobs(900)
TEXTS = [f"about {('bill', 'theft', 'hours')[k]} case{i % 7}" for i, k in enumerate(y)]
plain = sklearn.pipeline.make_pipeline


def test_predict_set_through_wrappers():
    rows = StandardScaler().fit_transform(X)
    clf = make("banditron")
    expected = clone(clf).fit(rows, y).predict_set(rows)
    assert_array_equal(predict_set(plain(clone(clf)).fit(rows, y), rows), expected)
    for wrapper in (
        plain(StandardScaler(), "passthrough", None, clf),
        plain(plain(StandardScaler()), plain(plain(clf))),
        plain(StandardScaler(), GridSearchCV(clf, {"shuffle": [True]}, cv=2)),
        GridSearchCV(make_pipeline(StandardScaler(), clf), {"verbose": [False]}, cv=2),
        plain(FrozenEstimator(StandardScaler().fit(X)), clf),
    ):
        fitted = clone(wrapper).fit(X, y)
        assert_array_equal(predict_set(fitted, X), expected)
        assert_array_equal(predict_set(FrozenEstimator(fitted), X), expected)
        assert not predict_set(fitted, X, allowed=[True, True, False])[:, 2].any()
    with pytest.raises(TypeError, match="LogisticRegression has no predict_set"):
        predict_set(plain(LogisticRegression()).fit(X, y), X)
    with pytest.raises(TypeError, match="refit=True"):
        predict_set(GridSearchCV(clf, {}), X)


@every_estimator
def test_serving_text(name):
    pipe = make_pipeline(HashingVectorizer(), make(name, classes=[0, 1, 2]))
    serve(pipe, TEXTS[:3], y[:3])
    serve(pipe, TEXTS, y, 30)
    assert pipe.score(TEXTS, y) > 0.9
    assert pipe.predict_labels(["about theft"])[0][0] == 1
    assert pipe.add_classes([3]).predict_set(TEXTS).shape == (900, 4)
    assert pipe.arm_probabilities(TEXTS[:1]).sum() == pytest.approx(1)
    assert pipe.coverage_report().always_included[3]


@every_estimator
def test_mixed_frames(name):
    frame = pd.DataFrame({"text": TEXTS, "amount": 1e4 * X[:, 3], "plan": np.arange(900) % 2})
    columns = make_column_transformer(
        (TfidfVectorizer(), "text"), (StandardScaler(), ["amount"]), (OneHotEncoder(), ["plan"])
    )
    pipe = make_pipeline(columns, make(name, classes=[0, 1, 2]))
    assert clone(pipe).fit(frame, uniform_log(y)).score(frame, y) > 0.9
    serve(pipe, frame, y, 100)
    assert pipe.score(frame, y) > 0.9


def test_features_do_not_shift_under_the_learner():
    pipe = make_pipeline(StandardScaler(), make("banditron", classes=[0, 1, 2]))
    with refused(pipe, "fit_transformers"):
        pipe.pull(X[:1])
    with refused(pipe, "Unknown label"):
        pipe.partial_fit(X, y + 5)
    with pytest.warns(UserWarning, match="only 5 row"):
        copy.deepcopy(pipe).pull(X[:5])
    pipe.fit_transformers(X[:200]).warm_up(X[:50], y[:50]).partial_fit(X + 3, y)
    scale = StandardScaler().fit(X[:200]).transform
    alone = make("banditron").warm_up(scale(X[:50]), y[:50]).partial_fit(scale(X + 3), y)
    assert_alike(pipe[-1], alone, X)
    with refused(pipe, "must not change"):
        pipe.fit_transformers(X)


def test_a_failed_fit_keeps_learner_and_features_together():
    frame = pd.DataFrame(X, columns=list("abcde"))
    columns = make_column_transformer((StandardScaler(), list("abc")))
    pipe = make_pipeline(columns, StandardScaler(), make("banditron")).fit(frame, y)
    before = pipe.decision_function(frame)
    with pytest.raises(ValueError, match="1 class"):
        pipe.fit(frame + 9, 0 * y)
    assert_array_equal(pipe.decision_function(frame), before)


def test_indexes_are_checked_before_the_transformers_drop_them():
    frame, log = pd.DataFrame(X), uniform_log(y)
    reward, labels = pd.Series(log.reward)[::-1], pd.Series(y)[::-1]
    turned, allowed = Feedback(log.arm, reward, log.propensity), frame[[0, 1, 2]][::-1] > -9
    pipe = make_pipeline(StandardScaler(), make("banditron")).fit(frame, y)
    with refused(pipe, "index"):
        pipe.partial_fit(frame, log.arm, reward, log.propensity)
    for method in (pipe.fit, pipe.partial_fit, pipe.score):
        for target in (turned, labels):
            with pytest.raises(ValueError, match="index"):
                method(frame, target)
    for method in (pipe.pull, pipe.predict_set, pipe.predict_labels, pipe.arm_probabilities):
        with refused(pipe, "index"):
            method(frame, allowed=allowed)


def test_a_frozen_learner_is_never_changed():
    clf = make("banditron").fit(X, y)
    pipe = make_pipeline(FrozenEstimator(clf))
    assert_array_equal(pipe.predict_set(X), clf.predict_set(X))
    for call in (
        lambda: pipe.partial_fit(X, y),
        lambda: pipe.warm_up(X, y),
        lambda: pipe.add_classes([7]),
        lambda: BanditSimulator(pipe).fit(X, y),
        lambda: BanditSimulator(FrozenEstimator(clf)).fit(X, y),
    ):
        with refused(clf, "frozen"):
            call()


class Spy(TransformerMixin, BaseEstimator):
    """Refuses labels, holds what cannot be copied, and learns in place."""

    def __init__(self):
        self.lock, self.sizes, self.total = threading.Lock(), [], np.zeros(1)

    def fit(self, X, y=None):
        assert y is None
        self.sizes.append(len(X))
        self.total += len(X)
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


def test_no_step_sees_the_labels():
    union = sklearn.pipeline.make_union(Spy(), plain(Spy()))
    pipe = make_pipeline(Spy(), union, plain(Spy(), plain(Spy(), make("banditron"))))
    for target in (y, uniform_log(y)):
        assert pipe.fit(X, target).score(X, y) > 0.7
    for supervised in (SelectKBest(k=3), TargetEncoder()):
        with pytest.raises(ValueError, match=r"needs true labels.*FrozenEstimator"):
            make_pipeline(supervised, make("banditron")).fit(X, y)
    frozen = FrozenEstimator(SelectKBest(k=3).fit(X, y))
    assert make_pipeline(frozen, make("banditron")).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize("routing", [False, True])
def test_fit_keeps_caching_and_parameters(routing, tmp_path):
    with sklearn.config_context(enable_metadata_routing=routing):
        scaler, name = StandardScaler(), "standardscaler__sample_weight"
        if routing:
            scaler, name = scaler.set_fit_request(sample_weight=True), "sample_weight"
        pipe = make_pipeline(scaler, make("banditron"), memory=str(tmp_path))
        pipe.fit(X, y, **{name: y == 0})
    np.testing.assert_allclose(pipe[0].mean_, X[y == 0].mean(axis=0))
    assert pipe[-1].n_rounds_ == 900


@pytest.mark.parametrize("started", [False, True])
def test_a_refused_call_changes_no_nested_step(started):
    inner = plain(StandardScaler(), sklearn.pipeline.make_union(StandardScaler(), StandardScaler()))
    union = sklearn.pipeline.make_union(inner, make_column_transformer((StandardScaler(), [0])))
    pipe = make_pipeline(union, plain(StandardScaler(), make("banditron")))
    pipe = pipe.fit(X, y) if started else pipe
    with refused(pipe, "1 class"):
        pipe.fit(X + 9, 0 * y)
    with refused(pipe, "1 class|Unknown label"):
        pipe.partial_fit(X + 9, 0 * y + 7)


def test_a_step_that_learns_in_place_is_put_back():
    spy = Spy()
    pipe = make_pipeline(spy, make("banditron")).fit(X, y)
    with pytest.raises(ValueError, match="1 class"):
        pipe.fit(X[:5], 0 * y[:5])
    assert (spy.sizes, spy.total) == ([900], [900])


def test_threads_that_start_a_pipeline_share_its_features():
    pipe = make_pipeline(TfidfVectorizer(), make("banditron", classes=[0, 1, 2]))
    batches = [[f"{text} batch{i}" for text in TEXTS] for i in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda texts: pipe.partial_fit(texts, y), batches))
    assert pipe[-1].n_rounds_ == 3600
    assert pipe.score(TEXTS, y) > 0.95


def test_an_empty_batch_passes_through():
    pipe = make_pipeline(StandardScaler(), make("banditron")).fit(X, y)
    assert pipe.partial_fit(X[:0], [], [], [])[-1].n_rounds_ == 900
    assert pipe.pull([]).arm.shape == pipe.predict(X[:0]).shape == (0,)
    assert pipe.predict_set(X[:0]).shape == (0, 3)


def test_shortlists_through_a_pipeline():
    pipe = make_pipeline(StandardScaler(), make("kernel", classes=[0, 1, 2]))
    for rows in np.split(np.arange(900), 9):
        shown, propensity, served = pipe.offer(X[rows], max_size=2, return_served=True)
        picked = np.where(shown[np.arange(100), y[rows]], y[rows], None)
        pipe.partial_fit(X[rows], ShortlistFeedback(shown, picked, propensity, served))
    assert shown.sum(axis=1).max() <= 2
    assert np.mean(pipe.predict_reward(X).argmax(axis=1) == y) > 0.85
    assert set(pipe.predict(X, allowed={0, 2})) == {0, 2}
    assert not hasattr(make_pipeline(make("banditron")), "offer")


def test_a_refit_waits_for_the_calls_of_other_threads():
    """Features of one fit never reach the learner of another."""
    pipe = make_pipeline(TfidfVectorizer(), make("banditron")).fit(TEXTS, y)

    def work(i):
        if i % 4:
            return np.mean(pipe.predict(TEXTS) == y)
        return pipe.fit([f"{text} a{i} b{i % 8 * 'b'}" for text in TEXTS], y).score(TEXTS, y)

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(work, range(40))) > 0.8


def test_a_refit_does_not_tear_a_pipeline_that_is_being_saved():
    pipe = make_pipeline(StandardScaler(), make("banditron")).fit(X, y)
    before = pipe.decision_function(X)

    class Interrupted(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, type(pipe[-1])):  # the scaler has been written by now
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(pipe.fit, 3 * X + 1, (y + 1) % 3).result()
            return NotImplemented

    Interrupted(file := io.BytesIO()).dump(pipe)
    assert_array_equal(pickle.loads(file.getvalue()).decision_function(X), before)
    assert (pipe.decision_function(X) != before).any()
    assert copy.copy(pipe)[0] is pipe[0]
