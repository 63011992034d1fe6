"""Calibration and reports use the sets that were served, once each."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import blobs, every_estimator, make, refused, uniform_log, words
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skbandit import BanditSimulator, Feedback, ShortlistFeedback
from skbandit._core import pending
from skbandit._core.pending import Pending, keep, take
from skbandit.metrics import coverage_score

X, y = blobs(4000, noise=0.5)


def n_waiting(clf):
    return len(clf._engine.pending.save()["keys"])


def same_reports(a, b, tolerance=0.0):
    assert_allclose(a.coverage_report().interval, b.coverage_report().interval, atol=tolerance)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 1, 16, 32, 1024])), max_size=200))
def test_the_table_is_a_stack_for_each_key(steps):
    table, stacks = Pending.new(2), {}
    for step, (adding, key) in enumerate(steps):
        if adding:
            table = table.with_room(1)
            keep(table, key, np.full((4, 2), float(step)), 0.0, step)
            stacks.setdefault(key, []).append(step)
        elif stacks.get(key):
            assert table.served[take(table, key), 0, 0] == stacks[key].pop()
        else:
            assert take(table, key) == -1


def visits(seed, n=1200):
    """Each visitor sends five alike rows, with a class that only memory can tell for sure."""
    rng = np.random.default_rng(seed)
    rows, labels = rng.normal(size=(n, 12)), rng.integers(2, size=n)
    rows[:, 0] += 2 * labels
    return rows.repeat(5, axis=0) + rng.normal(0, 0.01, (5 * n, 12)), labels.repeat(5)


@pytest.mark.parametrize("elsewhere", [False, True], ids=["in memory", "from the log"])
def test_late_feedback_on_related_rows(elsewhere):
    covered = []
    for seed in range(4):
        (rows, labels), clf = visits(seed), make("conformal", classes=[0, 1], random_state=seed)
        for part in np.split(np.arange(6000), 120):
            server = copy.copy(clf) if elsewhere else clf
            covered.append(coverage_score(labels[part], server.predict_set(rows[part]), [0, 1]))
            arm, propensity, served = server.pull(rows[part], return_served=True)
            log = Feedback(
                arm, arm == labels[part], propensity, served=served if elsewhere else None
            )
            clf.partial_fit(rows[part], log)
    assert np.mean(np.reshape(covered, (4, -1))[:, 60:]) > 0.94


@every_estimator
@pytest.mark.parametrize("data", [blobs, words])
def test_feedback_finds_its_record_as_users_hold_it(name, data):
    rows, labels = data(1500)
    clf = make(name).fit(rows[:1000], labels[:1000])
    arm, propensity = clf.pull(rows[1000:])
    assert n_waiting(clf) == 500
    clf = pickle.loads(pickle.dumps(clf.add_classes([-1])))
    late = np.random.default_rng(0).permutation(500)
    log = Feedback(arm, arm == labels[1000:], propensity.round(3).clip(0.001))[late]
    assert n_waiting(clf.partial_fit(rows[1000:][late].astype(np.float32), log)) == 0


@pytest.mark.parametrize("kind", ["pull", "offer"])
def test_a_logged_record_stands_in_for_the_memory(kind):
    learner = make("conformal", confidence_level=0.8).fit(X[:3000], y[:3000])
    server = copy.copy(learner)
    choice, propensity, served = getattr(server, kind)(X[3000:], return_served=True)
    assert max(map(len, served)) < 100
    served = pd.read_csv(io.StringIO(pd.Series(served).to_csv(index=False))).iloc[:, 0]

    def log(**options):
        if kind == "pull":
            return Feedback(choice, choice == y[3000:], propensity, **options)
        picked = np.where(choice[np.arange(1000), y[3000:]], y[3000:], None)
        return ShortlistFeedback(choice, picked, propensity, classes=[0, 1, 2], **options)

    server.add_classes([-1]).partial_fit(X[3000:], log())
    learner.add_classes([-1]).partial_fit(X[3000:], log(served=served))
    same_reports(learner, server, 1e-5)


def test_a_damaged_or_misplaced_record_is_refused():
    clf = make("banditron", exploration=0.5).fit(X, y)
    arm, propensity, served = clf.pull(X[:50], return_served=True)
    for records, message in [
        ([s[:20] for s in served], "damaged"),
        (served[::-1], "another round"),
    ]:
        with refused(clf, message):
            clf.partial_fit(X[:50], Feedback(arm, arm == y[:50], propensity, served=records))
    gaps = [None, np.nan, *served[2:]]
    assert (
        clf.partial_fit(X[:50], Feedback(arm, arm == 0, propensity, served=gaps)).n_rounds_ == 4050
    )


def test_rewards_that_never_come_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(pending, "MOST_RECORDS", 256)
    clf = make("banditron").fit(X[:100], y[:100])
    arm, propensity = clf.pull(X)
    waiting = n_waiting(clf)
    assert 128 <= waiting <= 256
    clf.partial_fit(X[-128:], arm[-128:], arm[-128:] == y[-128:], propensity[-128:])
    assert n_waiting(clf) == waiting - 128
    assert clf.partial_fit(X[:9], arm[:9], arm[:9] == y[:9], propensity[:9]).n_rounds_ == 237
    history = BanditSimulator(make("banditron"), delay=1000).fit(X, y).history_
    assert history.mistake_rate[-1] < 0.6


@every_estimator
@pytest.mark.parametrize("again", ["log", "shuffled log", "labels"])
def test_a_replay_is_no_evidence(name, again):
    target = y if again == "labels" else uniform_log(y)
    once = make(name).fit(X, target)
    order = np.random.default_rng(0).permutation(4000) if again == "shuffled log" else slice(None)
    thrice = (
        copy.copy(once).partial_fit(X[order], target[order]).partial_fit(X[order], target[order])
    )
    sizes = [clf.coverage_report().effective_sample_size.sum() for clf in (once, thrice)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.1)
    fresh, labels = blobs(4000, noise=0.5, seed=1)
    assert coverage_score(labels, thrice.predict_set(fresh)) > 0.92
    thrice.partial_fit(fresh, uniform_log(labels))
    assert thrice.coverage_report().effective_sample_size.sum() > 1.1 * sizes[1]


@pytest.mark.parametrize("n_contexts", [2, 50, 1000])
def test_contexts_that_repeat_by_nature_are_evidence(n_contexts):
    rng = np.random.default_rng(0)
    rows, other = X[rng.integers(n_contexts, size=(2, 4000))]
    log = uniform_log(y)
    clf, distinct = make("banditron").fit(rows, log), make("banditron").fit(X, log)
    assert_array_equal(*(c.coverage_report().effective_sample_size for c in (clf, distinct)))
    assert not clf._has_learnt(other)
    assert distinct._has_learnt(X[:30])
    assert not distinct._has_learnt(X + 1)
