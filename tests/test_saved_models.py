"""Models saved by earlier versions must open whole. Never write a fixture again.

For a new format, run this file as a script, which adds the fixtures that its folder lacks.
"""

import copy
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from conftest import uniform_log, words
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.preprocessing import StandardScaler

import skbandit
from skbandit import BanditConformalClassifier as Conformal
from skbandit import BanditronClassifier, BanditSimulator, teaching
from skbandit import KernelBanditClassifier as Kernel
from skbandit._engine.saving import FORMAT
from skbandit._unwrap import final_step
from skbandit.datasets import load_pendigits
from skbandit.metrics import coverage_score
from skbandit.pipeline import make_pipeline
from skbandit.scores import RAPS

FOLDER = Path(__file__).parent / "saved_models"
NAMES = np.array(["billing", "fraud", "other"])


def digits():
    X, y = load_pendigits(return_X_y=True)
    return X[y < 3, :4] / 50 - 1, NAMES[y[y < 3]]


def text(width):
    X, y = words(3000, width)
    return X, NAMES[y]


def wide_digits():
    X, y = digits()
    return np.tanh(X @ np.random.default_rng(0).normal(size=(4, 130))).round(1), y


MODELS = {
    "conformal": Conformal(confidence_level=0.8),
    "conformal_linear": Conformal("linear", confidence_level=0.8),
    "conformal_experts": Conformal("neural", eta_model=0.003, eta_threshold=[0.01, 0.001]),
    "banditron": BanditronClassifier(confidence_level=0.8),
    "kernel": Kernel(n_components=32),
    "idpk": Kernel("idpk", n_components=16),
    "neural": Conformal("neural", conformity_score=RAPS(), policy="softmax", confidence_level=0.8),
    "polynomial": Kernel(kernel="poly", n_components=8),
    "wide": Kernel(n_components=8),
    "text": Kernel(),
    "hashed": Conformal(confidence_level=0.8),
    "hashed_idpk": Kernel("idpk", n_components=8),
    "graded": Kernel(n_components=8),
    "frozen": Conformal(FrozenEstimator(LogisticRegression().fit(*digits()))),
    "online": Conformal(SGDClassifier("log_loss", alpha=0.01), confidence_level=0.8),
    "refitted": Conformal(LogisticRegression(), confidence_level=0.8),
    "simulator": BanditSimulator(BanditronClassifier(confidence_level=0.8)),
    "pipeline": make_pipeline(StandardScaler(), Kernel(n_components=8)),
    "perceptron": teaching.PerceptronClassifier(),
    "halving": teaching.HalvingClassifier(256),
    "exp4": teaching.EXP4Classifier(256),
}
DATA = {
    "wide": wide_digits,
    "text": lambda: text(1000),
    "hashed": lambda: text(2**20),
    "hashed_idpk": lambda: text(2**20),
}


def learner_of(model):
    return final_step(getattr(model, "estimator_", model))


def behaviour(name, model):
    """Return what a model answers, in as far as it has each method."""
    rows = DATA.get(name, digits)()[0][-20:]
    calls = {"predictions": "predict", "outputs": "decision_function", "proba": "predict_proba"}
    seen = {key: getattr(model, call)(rows) for key, call in calls.items() if hasattr(model, call)}
    if hasattr(model, "predict_set") and name != "graded":
        seen |= {"sets": model.predict_set(rows), "thresholds": learner_of(model).thresholds_}
    return seen | {"rounds": learner_of(model).n_rounds_}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_saved_model_opens_and_carries_on(version, name):
    model, expected = joblib.load(FOLDER / f"format_{version}" / f"{name}.joblib.gz")
    assert model.classes_.tolist() == NAMES.tolist()
    seen = behaviour(name, model)
    assert "rounds" in expected
    for key in seen.keys() & expected.keys():
        if key == "predictions":
            np.testing.assert_array_equal(seen[key], expected[key])
        else:
            np.testing.assert_allclose(seen[key], expected[key], rtol=1e-3, atol=1e-3, err_msg=key)
    np.testing.assert_equal(behaviour(name, copy.deepcopy(model)), seen)

    X, y = DATA.get(name, digits)()
    if name == "simulator":
        assert len(model.history_[750:].mean_set_size) == 750
        model = model.estimator_
    before = model.score(X[2500:], y[2500:])
    runs = [copy.deepcopy(model) for _ in range(10)]  # plain SGD ends each run elsewhere
    for seed, run in enumerate(runs):
        learner_of(run).set_params(random_state=seed)
        assert learner_of(run.partial_fit(X[1500:2500], y[1500:2500])).n_rounds_ == 2500
    assert np.mean([run.score(X[2500:], y[2500:]) for run in runs]) > before - 0.1
    if "sets" in seen:
        assert np.mean([coverage_score(y[2500:], run.predict_set(X[2500:])) for run in runs]) > 0.77
        assert len(runs[0].coverage_report().coverage) == 3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_young_model_of_format_1_goes_on_to_find_its_classes():
    """It is a default KernelBanditClassifier that has played the first 1,000 of these rows."""
    rng, n, K = np.random.default_rng(0), 12_000, 77
    y = rng.integers(K, size=n)
    own = rng.integers(300, size=(K, 6))[y[:, None], rng.integers(6, size=(n, 4))]
    ids = np.hstack([own, rng.zipf(1.5, (n, 4)) % 300])
    X = sp.csr_matrix((np.ones(8 * n), (np.repeat(np.arange(n), 8), ids.ravel())), shape=(n, 300))
    model = joblib.load(FOLDER / "format_1" / "young.joblib.gz")
    assert model.score(X, y) == pytest.approx(0.126, abs=0.001)
    assert model.partial_fit(X[1000:], y[1000:]).score(X, y) > 0.95


def test_a_saved_log_and_report_open():
    log, report = joblib.load(FOLDER / "format_1" / "records.joblib.gz")
    assert BanditronClassifier().fit(digits()[0][:99], log).n_rounds_ == 99
    assert report.to_frame().index.tolist() == NAMES.tolist()
    assert "billing" in repr(report)


def write_fixtures(folder):
    folder.mkdir(exist_ok=True)
    for name, model in MODELS.items():
        X, y = (values[:1500] for values in DATA.get(name, digits)())
        if name == "graded":
            log = uniform_log(y)
            y = skbandit.Feedback(log.arm, 0.2 + 0.6 * log.reward, log.propensity)
        final_step(model).set_params(random_state=0)
        if not (path := folder / f"{name}.joblib.gz").exists():
            joblib.dump((model.fit(X, y), behaviour(name, model)), path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_fixtures(FOLDER / f"format_{FORMAT}")
