"""Helpers that the tests share. Every new mix of model and calibrator has to be compiled."""

import gc
import pickle
from contextlib import contextmanager

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import settings
from sklearn.base import clone

from skbandit import (
    BanditConformalClassifier,
    BanditronClassifier,
    Feedback,
    KernelBanditClassifier,
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=10, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # compiling makes millions of objects, and collecting them slows it

LEARNERS = {
    "conformal": BanditConformalClassifier(),
    "banditron": BanditronClassifier(),
    "kernel": KernelBanditClassifier(),
    "linear": BanditConformalClassifier("linear"),
    "neural": BanditConformalClassifier("neural"),
    "idpk": KernelBanditClassifier("idpk"),
    "experts": BanditConformalClassifier("linear", eta_model=0.01, eta_threshold=[0.01, 0.001]),
}
every_estimator = pytest.mark.parametrize("name", ["conformal", "banditron", "kernel"])
every_model = pytest.mark.parametrize("name", LEARNERS)


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::skbandit.exceptions.CalibrationWarning")


def make(name, **params):
    return clone(LEARNERS[name]).set_params(**{"random_state": 0, **params})


def blobs(n, n_classes=3, noise=0.35, seed=0):
    """Return rows of five features, scattered around the unit vector of their class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    return np.eye(5)[y] + noise * rng.standard_normal((n, 5)), y


def words(n, width=2**20, seed=0):
    """Return hashed documents of three classes: four words of the class, four of any."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    ids = np.hstack(
        [10 * y[:, None] + rng.integers(10, size=(n, 4)), rng.integers(30, 300, (n, 4))]
    )
    where = np.repeat(np.arange(n), 8), ids.ravel() * 7919 % width
    return sp.csr_matrix((np.ones(8 * n), where), shape=(n, width)), y


def uniform_log(y, seed=1):
    classes = np.unique(y)
    arm = np.random.default_rng(seed).choice(classes, len(y))
    return Feedback(arm, arm == y, np.full(len(y), 1 / len(classes)))


def serve(clf, X, y, batch_size=1):
    """Pull and learn as a service would, and return the arms."""
    arms = []
    for start in range(0, len(y), batch_size):
        rows = slice(start, start + batch_size)
        arm, propensity = clf.pull(X[rows])
        clf.partial_fit(X[rows], arm, arm == y[rows], propensity)
        arms += arm.tolist()
    return arms


def assert_alike(a, b, X, tolerance=0.0):
    """Assert that two learners answer alike, by default to the last digit."""
    assert a.n_rounds_ == b.n_rounds_
    close = {"rtol": tolerance, "atol": tolerance}
    np.testing.assert_allclose(a.decision_function(X), b.decision_function(X), **close)
    np.testing.assert_allclose(a.arm_probabilities(X), b.arm_probabilities(X), **close)
    np.testing.assert_allclose(a.thresholds_, b.thresholds_, **close)
    np.testing.assert_array_equal(a.predict_set(X), b.predict_set(X))


@contextmanager
def unchanged(model):
    before = pickle.dumps(model)
    yield
    assert pickle.dumps(model) == before


@contextmanager
def refused(model, match, error=ValueError):
    """Expect an error that leaves ``model`` as it was."""
    with unchanged(model), pytest.raises(error, match=match):
        yield
