"""A saved model resumes exactly."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from conftest import LEARNERS, assert_alike, blobs, every_estimator, make, serve, words
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression, SGDClassifier

from skbandit._engine import saving
from skbandit.scores import RAPS

CASES = {
    **{name: (make(name), blobs) for name in LEARNERS},
    **{f"hashed {name}": (make(name), words) for name in ("conformal", "banditron", "idpk")},
    "exact idpk": (make("idpk", n_components=None), blobs),
    "few prototypes": (make("kernel", n_components=8), blobs),
    "random scores": (make("banditron", conformity_score=RAPS(u="random")), blobs),
    "partial_fit": (make("conformal", model=SGDClassifier()), blobs),
    "fit": (make("conformal", model=LogisticRegression()), blobs),
}


@pytest.mark.parametrize("case", CASES)
def test_resuming(case, tmp_path):
    clf, data = CASES[case]
    clf, (X, y) = copy.deepcopy(clf).set_params(classes=[0, 1, 2]), data(1000)
    serve(clf, X[:500], y[:500], 25)
    joblib.dump(clf, tmp_path / "model")
    saved = pickle.dumps(clf)
    assert b"skbandit._core" not in saved
    assert b"skbandit._engine" not in saved
    assert b"numba" not in saved
    twins = [
        pickle.loads(saved),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        copy.deepcopy(clf),
    ]
    arms = serve(clf, X[500:], y[500:], 25)
    for twin in twins:
        assert serve(twin, X[500:], y[500:], 25) == arms
        assert_alike(twin, clf, X)
        np.testing.assert_equal(vars(twin.coverage_report()), vars(clf.coverage_report()))


@every_estimator
def test_pending_changes_and_added_classes_are_saved(name):
    X, y = blobs(400, 4)
    clf = make(name).fit(X[y < 3], y[y < 3]).add_classes([3]).set_params(exploration=0.7)
    twin = pickle.loads(pickle.dumps(clf))
    assert serve(twin, X, y) == serve(clf, X, y)
    assert_alike(twin, clf, X)


@every_estimator
def test_a_newer_format_is_refused(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saving, "FORMAT", saving.FORMAT + 1)
        saved = pickle.dumps(make(name).fit(*blobs(50)))
    with pytest.raises(ValueError, match="Upgrade skbandit"):
        pickle.loads(saved)


def test_unused_places_are_not_saved():
    frame = pd.DataFrame({"text": ["card stolen", "parcel late", "charged twice"] * 40})
    clf = make("kernel").fit(frame, np.arange(120) % 3)
    saved = pickle.dumps(clf)
    assert len(saved) < 1_500_000  # with every place it is several times that
    assert_array_equal(pickle.loads(saved).predict_proba(frame), clf.predict_proba(frame))
