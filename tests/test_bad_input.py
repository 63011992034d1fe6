"""Bad input gets an error that names the cause, and changes nothing."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import assert_alike, blobs, every_estimator, make, refused, uniform_log
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, SGDClassifier

from skbandit import Feedback
from skbandit.scores import APS, RAPS

X, codes = blobs(200)
y = np.array(["billing", "fraud", "other"])[codes]
LOG = uniform_log(y)


def rounds(n, **last):
    """Return n logged rounds as keyword arguments, with other values in the last."""
    columns = {key: getattr(LOG, key)[:n].tolist() for key in ("arm", "reward", "propensity")}
    return {key: [*values[:-1], last.get(key, values[-1])] for key, values in columns.items()}


@every_estimator
@pytest.mark.parametrize("n", [1, 200])
@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("propensity", [0, -0.1, 1.5, np.nan, np.inf, None, "x"], r"\(0, 1\], but row {row} "),
        ("reward", [5, -1, np.nan, None, pd.NA, "yes"], r"\[0, 1\], but row {row} "),
        ("arm", ["biling"], r"'biling' in row {row}\..*'billing', 'fraud', 'other'.*add_classes"),
        ("arm", [None, np.nan, pd.NA], "row {row}"),
    ],
)
def test_a_bad_last_round(name, n, started, column, values, message):
    clf = make(name, classes=LOG.classes)
    clf = clf.fit(X, y) if started else clf
    for value in values:
        given = rounds(n, **{column: value})
        with refused(clf, message.format(row=n - 1)):
            clf.partial_fit(X[:n], **given)
        with refused(clf, message.format(row=n - 1)):
            clf.fit(X[:n], Feedback(**given))
        if n == 1 and value is not None:  # a bare None is an argument left out
            with refused(clf, message.format(row=0)):
                clf.partial_fit(X[:1], **{key: item for key, [item] in given.items()})


@every_estimator
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("container", [list, pd.Series])
def test_a_missing_label_does_not_become_a_class(name, missing, container):
    labels, clf = container([*y[:-1].tolist(), missing]), make(name)
    with refused(clf, "row 199"):
        clf.fit(X, labels)
    with refused(clf, "row 199"):
        clf.fit(X, Feedback(labels, LOG.reward, LOG.propensity))


@every_estimator
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"propensity": None}, "Log the probability"),
        ({"reward": None}, "reward is missing"),
        ({"reward": None, "propensity": None}, "reward is missing"),
        ({"arm": None}, "arm is missing"),
        ({"y": y[:3]}, "another name for y"),
        ({"reward": [1, 0]}, "3 values but reward has 2"),
        ({"propensity": np.ones((3, 3)) / 3}, "one value per round"),
        ({"X": X[:4]}, "4 rows"),
        ({"X": X[:1]}, "1 rows"),
        ({"X": X[:3, :4]}, "4 features"),
        ({"X": X[0]}, "2D"),
        ({"X": X[:0]}, "0 rows"),
        ({"X": np.r_[X[:2], X[2:3] * np.nan]}, "nan in row 2, column 0"),
        ({"X": sp.csr_array(np.r_[X[:2], X[2:3] * np.inf])}, "inf in row 2, column 0"),
        ({"X": X[:3] * 1e200}, "limit"),
        ({"classes": ["billing", "fraud"]}, "not the same"),
        ({"allowed": [True, True]}, "shape"),
        ({"allowed": [0, 1, 2]}, "Unknown allowed arm 0"),
        ({"allowed": [False] * 3}, "no arm"),
        ({"allowed": LOG.classes != LOG.arm[2]}, "not among those allowed"),
    ],
)
def test_a_malformed_call(name, changes, message):
    clf = make(name).fit(X, y)
    with refused(clf, message):
        clf.partial_fit(**{"X": X[:3], **rounds(3), **changes})


@every_estimator
def test_a_bad_single_row(name):
    clf = make(name).fit(X, y)
    for row, message in [(X[:1, :4], "4 features"), (X[:1] * np.nan, "NaN"), (X[0], "2D")]:
        with refused(clf, message):
            clf.pull(row)
        with refused(clf, message):
            clf.partial_fit(row, "fraud", 1, 0.5)


@every_estimator
def test_rows_and_columns_are_never_paired_by_position(name):
    frame, log = pd.DataFrame(X, columns=list("abcde")), pd.DataFrame(rounds(200))
    clf, turned = make(name).fit(frame, y), log[::-1]
    with refused(clf, "same order"):
        clf.partial_fit(frame[list("bacde")], LOG)
    with refused(clf, "same order"):
        clf.pull(frame[list("bacde")][:1])
    with refused(clf, "index of reward"):
        clf.partial_fit(frame, log.arm, turned.reward, log.propensity)
    with refused(clf, "index"):
        clf.partial_fit(frame, LOG.arm, turned.reward, LOG.propensity)
    with refused(clf, "index"):
        clf.score(frame, Feedback(**turned))
    with refused(clf, "index of y"):
        clf.fit(frame, pd.Series(y)[::-1])


@every_estimator
@pytest.mark.parametrize("spelling", ["FRAUD", " fraud ", "fraud.", "\uff46raud"])
def test_one_arm_spelt_in_two_ways(name, spelling):
    clf, log = make(name), Feedback(**rounds(200, arm=spelling))
    with refused(clf, "look like the same"):
        clf.fit(X, log)
    assert len(clf.set_params(classes=log.classes).fit(X, log).classes_) == 4


@every_estimator
def test_a_new_label_points_to_add_classes(name):
    clf = make(name, classes=[5, 6]).partial_fit(X, 5 + codes % 2)
    with refused(clf, "label 8 in row 1.*add_classes"):
        clf.partial_fit(X[:2], [5, 8])
    assert clf.add_classes([8]).partial_fit(X[:2], [5, 8]).n_rounds_ == 202


@every_estimator
def test_a_graded_reward(name):
    clf = make(name).fit(X, y)
    if name != "kernel":
        with refused(clf, "row 0 is 0.4.*right or wrong"):
            clf.partial_fit(X[:1], "fraud", 0.4, 0.5)
        return
    assert clf.partial_fit(X[:1], "fraud", 0.4, 0.5).n_rounds_ == 201
    for call in (lambda: clf.predict_set(X), lambda: clf.predict_labels(X), clf.coverage_report):
        with refused(clf, "right or wrong"):
            call()


@every_estimator
def test_before_the_arms_are_known(name):
    clf = make(name)
    with refused(clf, r"classes=\[\.\.\.\]"):
        clf.pull(X)
    with refused(clf, "1 class"):
        clf.partial_fit(X[:1], "fraud", 1, 0.5)
    for method in (clf.predict, clf.predict_set, clf.arm_probabilities):
        with refused(clf, "not fitted", NotFittedError):
            method(X)


SHARED = {
    "confidence_level": [0, 1, 95, np.nan, "0.9", None],
    "coverage": ["classes", None],
    "eta_threshold": [0, -1, np.inf, [], [0.1, -1], "fast", None, True, [[0.1]]],
    "conformity_score": ["lac", None, APS],
    "exploration": [-0.1, 1.1, np.nan, "none", None],
    "allow_empty": ["no", None],
    "shuffle": ["no"],
    "classes": ["billing", 3, [], ["billing"]],
}


@every_estimator
@pytest.mark.parametrize("parameter", SHARED)
def test_bad_shared_parameters(name, parameter):
    for value in SHARED[parameter]:
        clf = make(name, **{parameter: value})
        with refused(clf, parameter, (ValueError, TypeError)):
            clf.fit(X, y)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("conformal", {"model": "forest"}, "model must be one of"),
        ("conformal", {"model": LinearRegression()}, "must be a classifier"),
        ("conformal", {"model": SGDClassifier}, "model must be"),
        ("conformal", {"policy": "ucb"}, "policy"),
        ("conformal", {"eta_model": 0}, "eta_model"),
        ("conformal", {"model": "kernel", "eta_model": 0.1}, "no effect"),
        ("conformal", {"model": SGDClassifier(), "eta_model": 0.1}, "no effect"),
        ("conformal", {"policy": "uniform", "exploration": 0.1}, "no effect"),
        ("conformal", {"conformity_score": APS(u=2)}, "u"),
        ("conformal", {"conformity_score": RAPS(k_reg=-1)}, "k_reg"),
        ("kernel", {"algorithm": "svm"}, "algorithm"),
        ("kernel", {"kernel": "sigmoid"}, "kernel"),
        ("kernel", {"n_components": 0}, "n_components"),
        ("kernel", {"n_components": 10**6}, "n_components"),
        ("kernel", {"n_components": None}, "exact form"),
        ("kernel", {"kernel": "linear", "n_components": 64}, "no effect"),
    ],
)
def test_bad_and_idle_settings(name, params, message):
    clf = make(name, **params)
    with refused(clf, message):
        clf.fit(X, y)


@pytest.mark.parametrize(
    ("name", "params", "width"),
    [
        ("banditron", {"classes": np.arange(10_001)}, 5),
        ("banditron", {}, 2**29),
        ("banditron", {"classes": np.arange(10_000)}, 30_000),
        ("kernel", {"classes": np.arange(1000), "n_components": 4096}, 5),
        ("idpk", {"n_components": None}, None),
    ],
)
def test_size_limits(name, params, width):
    clf, n = make(name, **params), 2 if width else 20_002
    with refused(clf, "limit|at most 20000"):
        clf.fit(sp.csr_array((n, width or 5)), np.arange(n) % 2)


def test_added_classes_meet_the_size_limit_too():
    clf = make("kernel", n_components=1024).fit(X, codes)
    with refused(clf, "limit"):
        clf.add_classes(np.arange(1100))


@every_estimator
def test_a_failed_fit_keeps_the_old_model_usable(name):
    clf = make(name).fit(X, y)
    with refused(clf, "Unknown label type"):
        clf.fit(X[:, :2], X[:, 0])
    assert_alike(clf.partial_fit(X, y), make(name).fit(X, y).partial_fit(X, y), X)


@pytest.mark.parametrize(("column", "end"), [(5, 2), (-1, 2), (1, 3), (1, 0)])
def test_a_damaged_sparse_matrix_is_refused(column, end):
    clf, rows = make("banditron").fit(X, y), sp.csr_array(np.eye(2, 5))
    rows.indices[1], rows.indptr[2] = column, end
    with refused(clf, "out of range|index pointer"):
        clf.partial_fit(rows, [0, 1])
