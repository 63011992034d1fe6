"""The simulator, its history, and comparisons of many runs."""

import joblib
import numpy as np
import pandas as pd
import pytest
from conftest import assert_alike, blobs, make, refused, unchanged, uniform_log
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skbandit import BanditronClassifier, BanditSimulator, KernelBanditClassifier, compare
from skbandit.metrics import coverage_size_scorer

X, y = blobs(600)
TABLE = 0.2 + 0.6 * np.eye(3)[y]


def simulate(estimator=None, X=X, y=y, **params):
    estimator = make("banditron") if estimator is None else estimator
    return BanditSimulator(estimator, **{"random_state": 0, **params}).fit(X, y)


class Student:
    """Always pulls arm 1, and notes how many rounds it has heard of at each pull."""

    def __init__(self, arm=1, propensity=1.0):
        self.answer, self.heard, self.heard_at_pull = (arm, propensity), [], []

    def pull(self, X):
        self.heard_at_pull.append(len(self.heard))
        return [np.full(len(X), value) for value in self.answer]

    def partial_fit(self, X, arm, reward, propensity):
        self.heard += reward.tolist()


class Overriding(BanditronClassifier):
    def pull(self, X):
        return super().pull(X)


def test_seeding():
    clf = make("banditron", random_state=None)
    with unchanged(clf):
        a, b, c = (simulate(clf, random_state=seed).history_ for seed in (0, 0, 1))
    assert_array_equal(a.arm, b.arm)
    assert a.index.tolist() != c.index.tolist()
    assert simulate(make("banditron", random_state=7)).estimator_.random_state == 7


@pytest.mark.parametrize("batch_size", [1, 64])
def test_a_loop_over_the_stream_equals_fit(batch_size):
    sim, clf = simulate(batch_size=batch_size), make("banditron", classes=[0, 1, 2])
    for batch in sim.stream(X, y):
        arm, propensity = clf.pull(batch.X)
        clf.partial_fit(batch.X, arm, batch.reward(arm), propensity)
    assert_alike(clf, sim.estimator_, X)
    with pytest.raises(ValueError, match="one pull"):
        batch.reward((arm + 1) % 3)


def test_a_students_own_learner():
    sim = simulate(Student(), X[:10], y[:10], batch_size=3, delay=2, shuffle=False)
    assert sim.estimator_.heard_at_pull == [0, 1, 4, 7]
    assert sim.estimator_.heard == sim.history_.reward.tolist() == (y[:10] == 1).tolist()
    assert "coverage" not in repr(sim.history_)
    assert not hasattr(sim, "predict_set")
    with pytest.raises(ValueError, match="no prediction sets"):
        _ = sim.history_.coverage
    with pytest.raises(ValueError, match="Unknown arm 7"):
        simulate(Student(arm=7))
    with pytest.raises(ValueError, match="propensity"):
        simulate(Student(propensity=0.0))


def test_a_subclass_is_played_through_its_own_methods():
    by_hand, compiled = (
        simulate(kind(random_state=0), batch_size=5, delay=7).history_
        for kind in (Overriding, BanditronClassifier)
    )
    assert by_hand.to_frame().equals(compiled.to_frame())


def test_a_pipeline_as_the_learner():
    class Blind(FunctionTransformer):
        def fit(self, X, y=None):
            assert y is None
            return super().fit(X)

    sim = simulate(make_pipeline(Blind(), StandardScaler(), make("banditron")))
    rows = StandardScaler().fit_transform(X)
    assert_array_equal(sim.predict_set(X), simulate(X=rows).predict_set(rows))
    texts = [f"topic{k}" for k in y]
    sim = simulate(make_pipeline(HashingVectorizer(), make("banditron")), texts)
    assert sim.score(texts, y) == sim.score(texts, uniform_log(y)) == 1


def test_tables_of_rewards_and_regret():
    sim = simulate(make("kernel"), y=TABLE)
    history = sim.history_
    assert_array_equal(history.reward, TABLE[history.index, history.arm])
    assert history.prediction_set is None
    assert sim.score(X, TABLE) == pytest.approx(0.2 + 0.6 * sim.score(X, y))
    assert_allclose(history.regret(), np.cumsum(0.8 - history.reward), atol=1e-9)
    assert_allclose(history.regret(y), history.regret())
    against_uniform = history.regret(np.full((600, 3), 1 / 3))
    assert_allclose(against_uniform, np.cumsum(0.4 - history.reward), atol=1e-9)
    named = pd.DataFrame(TABLE, columns=["z", "y", "x"])
    assert simulate(make("kernel", classes=["x", "y", "z"]), y=named).score(X, named) > 0.7
    assert_array_equal(simulate(y=np.eye(3)[y]).history_.covered, simulate().history_.covered)


def test_passes_and_the_progress_bar(capsys):
    sim = simulate(n_passes=3, verbose=True)
    assert "1800/1800" in capsys.readouterr().err
    passes = sim.history_.index.reshape(3, 600)
    assert (np.sort(passes) == np.arange(600)).all()
    assert passes[0].tolist() != passes[1].tolist()
    assert_array_equal(sim.estimator_.thresholds_, simulate().estimator_.thresholds_)
    assert capsys.readouterr().err == ""


def test_history():
    whole = simulate(make("experts"), y=y + 10).history_
    assert_array_equal(whole.label, y[whole.index] + 10)
    assert_allclose(whole.expert_weights.sum(axis=2), 1)
    assert_array_equal(whole.regret(), whole.mistakes)
    assert_array_equal(whole[300:].thresholds, whole.thresholds[150:])
    for history in (whole, whole[300:], whole[-50:-10]):
        frame, sets = history.to_frame(), history.prediction_set
        covered = sets[np.arange(len(history)), history.label - 10]
        assert_array_equal(frame["covered"], covered)
        assert_array_equal(history.feedback.reward, frame["arm"] == frame["label"])
        assert_allclose(history.mistake_rate, 1 - frame["reward"].expanding().mean())
        assert_allclose(history.coverage, frame["covered"].expanding().mean())
        assert_allclose(history.mean_set_size, frame["set_size"].expanding().mean())
        by_class = pd.DataFrame(np.where(np.eye(3)[history.label - 10], sets, np.nan))
        by_class = by_class.expanding().mean()
        assert_allclose(history.class_coverage, by_class)
        assert_allclose(history.min_class_coverage, by_class.min(axis=1))
        assert_allclose(history.max_class_coverage, by_class.max(axis=1))
        assert f"{covered.mean():.3f}" in repr(history)
    assert repr(whole[:0]) == "History of 0 rounds over 3 classes"
    with pytest.raises(TypeError, match="slice"):
        whole["arm"]


@pytest.mark.parametrize(
    ("params", "target", "message"),
    [
        ({"batch_size": 0}, y, "batch_size"),
        ({"n_passes": 10**12}, y, "limit is 4 GiB"),
        ({"feedback": "shortlist"}, y, "offer and partial_fit"),
        ({"max_size": 2}, y, "no effect"),
        ({"lost": 2}, y, "lost"),
        ({"estimator": make("kernel"), "corrected": 0.5}, TABLE, "one true class"),
        ({"delay": -1}, y, "delay"),
        ({"n_passes": 1.5}, y, "n_passes"),
        ({"estimator": LogisticRegression()}, y, "pull and partial_fit"),
        ({}, uniform_log(y), "true labels"),
        ({}, y[1:], "600 rows"),
        ({}, TABLE, "right or wrong"),
        ({}, TABLE + 1, r"\[0, 1\]"),
        ({}, TABLE[1:], "shape"),
    ],
)
def test_bad_input(params, target, message):
    sim = simulate().set_params(**params)
    with refused(sim, message, (ValueError, TypeError)):
        sim.fit(X, target)


def compared(**options):
    learners = {name: make(name, random_state=None) for name in ("banditron", "kernel")}
    runs = compare(learners, X, y, seeds=[3, 4], delay=2, **options)
    return {name: [run.to_frame().to_dict("list") for run in runs[name]] for name in runs}


def test_compare_does_not_depend_on_n_jobs():
    runs = compared()
    single = simulate(make("kernel", random_state=None), delay=2, random_state=4)
    assert runs["kernel"][1] == single.history_.to_frame().to_dict("list")
    assert compared(n_jobs=2) == runs
    with joblib.parallel_config("threading"):
        assert compared(n_jobs=2) == runs


def test_on_a_dask_cluster():
    distributed = pytest.importorskip("dask.distributed")
    sim = BanditSimulator(make("banditron"), random_state=0)
    search = GridSearchCV(sim, {"delay": [0, 50]}, scoring=coverage_size_scorer, cv=2)
    runs, scores = compared(), search.fit(X, y).cv_results_["mean_test_score"]
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert compared(n_jobs=2) == runs
        search.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(search.cv_results_["mean_test_score"], scores)


class OverridingKernel(KernelBanditClassifier):
    def pull(self, X):
        return super().pull(X)


@pytest.mark.parametrize("feedback", ["arm", "shortlist"])
@pytest.mark.parametrize("timing", [{}, {"batch_size": 5, "delay": 7}])
def test_shortlists_corrections_and_losses(feedback, timing):
    options = {"feedback": feedback, "corrected": 0.5, "lost": 0.25, **timing}
    by_hand, compiled = (
        simulate(kind(confidence_level=0.8, random_state=0), **options)
        for kind in (OverridingKernel, KernelBanditClassifier)
    )
    history = compiled.history_
    assert_array_equal(by_hand.history_.reward, history.reward)
    assert_array_equal(by_hand.history_.shown, history.shown)
    assert_alike(by_hand.estimator_, compiled.estimator_, X, 1e-9)
    assert 100 < history.lost.sum() == 600 - compiled.estimator_.n_rounds_ < 200
    assert 0 < history.corrected.sum() < (history.reward == 0).sum()
    assert not history.reward[history.corrected].any()
    rows = X[history.index[~history.lost]]
    replayed = make("kernel", classes=[0, 1, 2]).fit(rows, history.feedback)
    assert_array_equal(replayed.predict(X), compiled.predict(X))
    assert ("entries shown" in repr(history)) == (feedback == "shortlist")
    assert history[300:].to_frame()["lost"].tolist() == history.lost[300:].tolist()


def test_resume():
    warm = make_pipeline(StandardScaler(), make("kernel")).fit(*blobs(900, seed=1))
    with unchanged(warm[0]), unchanged(warm[-1]):
        resumed = clone(BanditSimulator(warm, resume=True, random_state=0)).fit(X, y)
        with pytest.warns(UserWarning, match="resume=True"):
            fresh = simulate(warm)
    assert (resumed.estimator_[-1].n_rounds_, fresh.estimator_[-1].n_rounds_) == (1500, 600)
    assert_array_equal(resumed.estimator_[0].mean_, warm[0].mean_)
    assert resumed.history_.mistakes[99] < fresh.history_.mistakes[99]


def test_resume_after_add_classes():
    clf = make("banditron", classes=[1, 0]).warm_up(X[y < 2], y[y < 2]).add_classes([2])
    assert simulate(clf, resume=True).classes_.tolist() == [0, 1, 2]
    assert simulate(clf, y=TABLE.round(), resume=True).score(X, TABLE.round()) > 0.7


def test_resume_keeps_the_features_of_any_learner():
    scaler = StandardScaler().fit(X + 5)
    sim = simulate(make_pipeline(scaler, StandardScaler(), Student()), resume=True)
    assert_array_equal(sim.estimator_[0].mean_, scaler.mean_)
    assert_allclose(sim.estimator_[1].mean_, scaler.transform(X).mean(axis=0))


def test_a_misspelt_column_of_rewards_is_not_paired_by_position():
    table = pd.DataFrame(TABLE.round(), columns=["c", "a", "bb"])
    with pytest.raises(ValueError, match="columns of the table of rewards must be the classes"):
        simulate(make("banditron", classes=["a", "b", "c"]), y=table)


def test_the_arms_of_a_table_of_rewards_are_those_of_the_prior():
    prior = LogisticRegression().fit(X, np.array(["a", "b", "c"])[y])
    sim = simulate(make("kernel").set_params(prior=prior), y=TABLE)
    assert sim.classes_.tolist() == ["a", "b", "c"]
    assert sim.score(X, TABLE) > 0.7


def test_rows_of_several_lengths():
    rows = [["word"] * (1 + t % 3) for t in range(len(y))]
    assert simulate(Student(), X=rows).history_.reward.sum() == (y == 1).sum()


def test_sets_whose_classes_are_not_sorted_are_refused():
    student = Student()
    student.classes, student.predict_set = [2, 1, 0], lambda X: X[:, 2::-1] > 0.5
    with pytest.raises(ValueError, match="sorted order"):
        simulate(student)


def test_regret_reads_the_names_of_the_references_columns():
    history = simulate().history_
    best = pd.DataFrame(np.eye(3)[y], columns=[0, 1, 2])[[2, 0, 1]]
    assert_allclose(history.regret(best), history.regret())


def test_the_report_takes_its_level_by_position():
    sim = simulate()
    assert repr(sim.coverage_report(0.5)) == repr(sim.estimator_.coverage_report(0.5))
