"""scikit-learn classifiers as the conformal estimator's model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from conftest import assert_alike, blobs, make, refused, serve, unchanged, uniform_log
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import skbandit.pipeline
from skbandit import BanditSimulator
from skbandit.metrics import class_coverage, mean_set_size

X, y = blobs(2500)
X_new, y_new = blobs(3000, seed=9)
MODELS = {
    "partial_fit": SGDClassifier(loss="log_loss", alpha=0.01),
    "naive Bayes": GaussianNB(),
    "fit": LogisticRegression(),
    "no probabilities": LinearSVC(),
    "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
    "already fitted": SGDClassifier(loss="log_loss", random_state=0).fit(*blobs(300, seed=3)),
    "frozen": FrozenEstimator(SGDClassifier(random_state=0).fit(*blobs(300, seed=3))),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_gets_valid_sets_and_is_never_mutated(kind):
    runs = []
    for seed in range(25):  # coverage is a mean over runs, and plain SGD ends each elsewhere
        clf = make("conformal", random_state=seed).set_params(model=MODELS[kind])
        with unchanged(MODELS[kind]):
            sets = clf.fit(X, y).predict_set(X_new)
        if kind == "already fitted":  # it answers in a blend with the model that it came as
            assert clf.score(X_new, y_new) > MODELS[kind].score(X_new, y_new) - 0.01
        else:
            assert clf.model_.score(X_new, y_new) == clf.score(X_new, y_new)
        runs.append([clf.score(X_new, y_new), mean_set_size(sets), *class_coverage(y_new, sets)])
    accuracy, size, *coverage = np.mean(runs, axis=0)
    assert accuracy > 0.9
    assert min(coverage) > 0.935
    assert size < 1.7


@pytest.mark.parametrize("kind", ["partial_fit", "fit", "frozen"])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_the_simulator_equals_a_loop(kind, container):
    clf, rows = make("conformal", model=MODELS[kind], classes=[0, 1, 2]), container(X[:200])
    sim = BanditSimulator(clf, shuffle=False).fit(rows, y[:200])
    assert serve(clf, rows, y[:200]) == sim.history_.arm.tolist()
    assert_alike(clf, sim.estimator_, container(X_new[:200]), 1e-9)


def test_a_model_whose_classes_are_fixed_refuses_more():
    clf = make("conformal", model=MODELS["naive Bayes"]).fit(X[:500], y[:500])
    with refused(clf, r"GaussianNB cannot learn the classes \[3\]"):
        clf.add_classes([3])
    with refused(clf.set_params(model=MODELS["already fitted"]), "cannot learn"):
        clf.fit(*blobs(100, 4))
    frozen = make("conformal", model=MODELS["frozen"]).fit(X, y).add_classes([3])
    assert frozen.partial_fit(*blobs(500, 4)).predict_set(X)[:, 3].all()


@pytest.mark.parametrize(("kind", "n_rounds"), [("naive Bayes", 20), ("fit", 500)])
def test_add_classes(kind, n_rounds):
    clf = make("conformal", model=MODELS[kind]).fit(X[:n_rounds], y[:n_rounds]).add_classes([3])
    assert clf.predict_set(X)[:, 3].all()
    clf.partial_fit(*blobs(3000, 4, seed=1))
    rows, labels = blobs(2000, 4, seed=2)
    assert clf.score(rows, labels) > 0.85
    assert class_coverage(labels, clf.predict_set(rows)).min() > 0.9


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_frozen_text_pipeline(container):
    texts = [f"about {('bill', 'theft', 'hours')[k]} number {i % 7}" for i, k in enumerate(y[:900])]
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[:100], y[:100])
    clf = make("conformal", model=FrozenEstimator(model))
    with unchanged(model[-1]):
        serve(clf, container(texts[:3]), y[:3])
        clf.partial_fit(container(texts), uniform_log(y[:900]))
        assert BanditSimulator(clone(clf)).fit(container(texts), y[:900]).score(texts, y[:900]) == 1
    assert clf.predict_labels(container(["about theft number 1"])) == [[1]]


def test_a_frozen_model_that_knows_some_classes():
    model = LogisticRegression().fit(X[y != 1], y[y != 1])
    clf = make("conformal", model=FrozenEstimator(model)).fit(X, y)
    assert_allclose(clf.predict_proba(X)[:, [0, 2]], model.predict_proba(X))
    assert clf.predict_set(X_new)[y_new == 1, 1].mean() > 0.95  # its scores all tie at 0
    with refused(clf.set_params(classes=[0, 1]), "class of the model 2"):
        clf.fit(X[y < 2], y[y < 2])


def test_a_frozen_model_must_be_fitted():
    with pytest.raises(NotFittedError):
        make("conformal", model=FrozenEstimator(LogisticRegression())).fit(X, y)


def test_a_model_that_refuses_a_late_row_loses_nothing():
    clf = make("conformal", model=MultinomialNB()).warm_up(np.abs(X[:100]), y[:100])
    with refused(clf, "Negative"):
        clf.partial_fit(np.r_[np.abs(X[:200]), X[:100]], y[:300])


class Recorder:
    """A plain object that notes what it is given, and how often it is copied."""

    copies = 0

    def __init__(self):
        self.batches = []

    def predict_proba(self, X):
        return np.full((len(X), 3), 1 / 3)

    def partial_fit(self, X, y, sample_weight):
        self.batches.append((X, y, sample_weight))

    def __deepcopy__(self, memo):
        Recorder.copies += 1
        twin = Recorder()
        twin.batches = list(self.batches)
        return twin


HOLDINGS = {
    "images": X[:1024, :4].reshape(-1, 2, 2).astype(np.float32),
    "gaps": np.where(X[:1024] > 1, np.nan, X[:1024]),
    "text": [f"ticket {i}" for i in range(1024)],
    "pandas": pd.DataFrame({"text": [f"t{i}" for i in range(1024)], "amount": X[:1024, 0]}),
    "polars": pl.DataFrame({"text": [f"t{i}" for i in range(1024)], "amount": X[:1024, 0]}),
}


@pytest.mark.parametrize("holding", HOLDINGS)
@pytest.mark.parametrize("simulated", [False, True])
def test_a_plain_model_gets_whole_batches_of_x_as_it_is(holding, simulated, monkeypatch):
    monkeypatch.setattr(Recorder, "copies", 0)
    rows, clf = HOLDINGS[holding], make("conformal", policy="uniform", classes=[0, 1, 2])
    clf.set_params(model=Recorder())
    if simulated:
        clf = BanditSimulator(clf, batch_size=256).fit(rows, y[:1024]).estimator_
    else:
        serve(clf, rows, y[:1024], 256)
    assert len(clf.model_.batches) == 4
    assert Recorder.copies <= 1 + 2 * simulated
    for given, labels, weights in clf.model_.batches:
        assert type(given) is type(rows)
        assert getattr(given, "dtype", None) == getattr(rows, "dtype", None)
        assert 50 < len(given) == len(labels) < 120
        assert_allclose(weights, 3)


def test_weights_reach_a_model_inside_a_pipeline():
    class Weighed(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            self.weights_ = sample_weight
            return super().fit(X, y, sample_weight)

    model = make_pipeline(StandardScaler(), make_pipeline(Weighed()))
    clf = make("conformal", model=model).fit(X[:300], uniform_log(y[:300]))
    assert_allclose(clf.model_[-1][-1].weights_, 3)


@pytest.mark.parametrize(("has", "lacks"), [("fit", "predict_proba"), ("predict", "partial_fit")])
def test_a_missing_method_is_named(has, lacks):
    with pytest.raises(ValueError, match=f"no method {lacks}"):
        make("conformal", model=type("Half", (), {has: print})()).fit(X, y)


def test_a_row_that_the_model_can_never_learn_does_not_block_the_stream():
    clf = make("conformal", model=LogisticRegression(), classes=[0, 1, 2])
    clf.warm_up(np.r_[X[:99], X[:1] * np.nan], y[:100])
    with pytest.raises(ValueError, match="NaN"), pytest.warns(UserWarning, match="skips"):
        clf.partial_fit(X, y)
    assert clf.n_rounds_ == 100
    assert clf.partial_fit(X, y).score(X_new, y_new) > 0.9


def test_a_fitted_model_survives_the_simulator():
    clf = make("conformal", model=LogisticRegression().fit(X_new, y_new), policy="greedy")
    sim = BanditSimulator(clf, random_state=0).fit(X[:50], y[:50])
    assert_allclose(sim.estimator_.model_.coef_, clf.model.coef_)


@pytest.mark.parametrize("container", [pl.Series, lambda cells: pl.DataFrame({"amount": cells})])
def test_polars_rows_whose_dtypes_differ_from_call_to_call(container):
    clf = make("conformal", classes=[0, 1, 2]).set_params(model=Recorder())
    for cell in [None, 1, 2.5, 3] * 8:
        clf.partial_fit(container([cell]), [0], [1], [1.0])
    assert np.ravel(clf.model_.batches[0][0].to_numpy())[1:4].tolist() == [1, 2.5, 3]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_a_prior_that_takes_a_list_of_texts(container):
    texts = [f"about {('bill', 'theft', 'hours')[k]} number {i % 7}" for i, k in enumerate(y[:600])]
    old = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[:99], y[:99] % 2)
    clf = make("kernel", classes=[0, 1, 2]).set_params(prior=old)
    serve(clf, container(texts), y[:600], 20)
    assert clf.score(container(texts), y[:600]) == 1
    assert clf.predict([]).shape == (0,)


def test_a_bandit_pipeline_as_the_model_gets_the_classes():
    model = skbandit.pipeline.make_pipeline(FunctionTransformer(), GaussianNB())
    assert make("conformal", model=model).fit(X, y).score(X_new, y_new) > 0.9


@pytest.mark.parametrize(("n_classes", "coverage"), [(2, "class"), (5, "marginal")])
def test_a_model_that_learns_from_right_pulls_alone_meets_every_class(n_classes, coverage):
    clf = make("conformal", model=LogisticRegression(), coverage=coverage)
    assert clf.fit(*blobs(1000, n_classes)).score(*blobs(1000, n_classes, seed=1)) > 0.85
