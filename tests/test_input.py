"""Masks, labels, features and row keys, as the input checks read them."""

import datetime
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyClassifier
from test_logs import Tensor

from skbandit._input.allowed import check_allowed
from skbandit._input.keys import row_keys
from skbandit._input.labels import Encoder, check_classes, check_spellings
from skbandit._input.validation import check_features

ABC, DIGITS = np.array(["a", "b", "c"]), np.arange(3)
T, F = True, False


def mask(allowed, classes=ABC, named=None):
    return check_allowed(allowed, None, 2, Encoder(classes), named).tolist()


@pytest.mark.parametrize(
    ("allowed", "classes"),
    [
        *[(kind(["c", "b"]), ABC) for kind in (list, set, np.array, pd.Series, pl.Series)],
        *[(kind([2, 1]), DIGITS) for kind in (tuple, set, np.array, pd.Series, pl.Series)],
        (range(1, 3), DIGITS),
        ({"c": T, "a": F, "b": T}, ABC),
        (pd.Series({"c": 1, "a": 0, "b": 1}), ABC),
        (pd.Series({2: T, 0: F, 1: T}), DIGITS),
        (pd.DataFrame({2: [T], 0: [F], 1: [T]}, dtype="boolean"), DIGITS),
        (pl.DataFrame({"2": [T], "0": [F], "1": [T]}), DIGITS),
    ],
)
def test_arms_by_name_need_no_order(allowed, classes):
    assert mask(allowed, classes, named=classes[::-1]) == [[F, T, T]]


@pytest.mark.parametrize("kind", [list, pd.Series, pl.Series])
def test_one_list_per_row(kind):
    assert mask(kind([["a"], ["c", "b"]])) == [[T, F, F], [F, T, T]]
    assert mask(kind([[0, 1], [1, 2]]), DIGITS) == [[T, T, F], [F, T, T]]
    assert mask(kind([[T, F, F], [F, T, T]]), DIGITS) == [[T, F, F], [F, T, T]]


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series])
def test_a_bare_mask(kind):
    assert mask(kind([F, T, T]), named=ABC) == mask(kind([0, 1, 1])) == [[F, T, T]]
    with pytest.raises(ValueError, match=r"bare mask.*Pass the labels"):
        mask(kind([F, T, T]), named=["c", "a", "b"])
    with pytest.raises(ValueError, match="mask or a list of labels"):
        mask(kind([0, 1, 1]), DIGITS)


def test_two_classes():
    for classes in (np.array([0, 1]), np.array([F, T])):
        assert mask(set(classes), classes) == mask([T, T], classes) == [[T, T]]
        assert mask(classes[1:], classes) == mask(classes[1], classes) == [[F, T]]
        with pytest.raises(ValueError, match="mask or a list of labels"):
            mask(classes, classes)


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        ([["a"], ["b", "d"]], "Unknown allowed arm 'd' in row 1"),
        (["B "], "If it is 'b'"),
        ([["a"], []], "no arm for row 1"),
        ([], "no arm"),
        ([["a"]] * 3, "each of the 2 rows"),
        ([T, F], "shape"),
        ([T, None, F], "True or False for every class"),
        (pd.DataFrame([[T, F, T]]), "must be the classes"),
    ],
)
def test_bad_allowed_arms(allowed, message):
    with pytest.raises(ValueError, match=message):
        mask(allowed)


@pytest.mark.parametrize("twin", ["Lost card", "lost card ", "lost  card", "lost\xa0card"])
def test_labels_that_look_alike(twin):
    labels = np.array(["lost card", "other", twin])
    with pytest.raises(ValueError, match=r"look like the same.*classes="):
        check_classes(labels)
    with pytest.raises(ValueError, match="look like the same"):
        Encoder(labels[:2]).match(labels)
    check_spellings(np.append(labels, "new"), known=check_classes(labels, named=True))


def started(X):
    estimator = DummyClassifier()
    check_features(estimator, X, True)
    return estimator


def test_an_empty_batch():
    frame = pd.DataFrame(np.eye(2), columns=["a", "b"])
    for empty in ([], np.array([]), pd.DataFrame(), frame[:0], pl.DataFrame(frame[:0])):
        assert check_features(started(frame), empty, False).shape == (0, 2)
    assert check_features(started(np.eye(2)), sp.csr_array((0, 2)), False).shape == (0, 2)
    with pytest.raises(ValueError, match="3 features"):
        check_features(started(np.eye(2)), np.zeros((0, 3)), False)
    with pytest.raises(ValueError, match="0 sample"):
        started(frame[:0])


def test_a_sparse_frame_stays_sparse():
    dense = np.diag([1.0, 2, 3])
    frame = pd.DataFrame.sparse.from_spmatrix(sp.csr_array(dense), columns=list("abc"))
    frame = frame.fillna(0).astype(pd.SparseDtype(float, 0))
    for X in (frame, frame.assign(a=dense[:, 0])):
        for reset in (True, False):
            assert_array_equal(check_features(started(X), X, reset).toarray(), dense)
        assert_array_equal(sp.csr_array(check_features(started(X), X[:1], F)).toarray(), dense[:1])


def test_a_tensor_of_features():
    assert_array_equal(check_features(started(Tensor(np.eye(2))), Tensor([[1, 2]]), F), [[1, 2]])


def test_keys_follow_content_alone():
    rows = [
        {"n": 1, "text": "a", "flag": True, "day": datetime.datetime(2020, 1, 2)},
        {"n": None, "text": None, "flag": None, "day": None},
        {"n": 1, "text": "b", "flag": True, "day": datetime.datetime(2020, 1, 2)},
    ]
    keys = row_keys(pd.DataFrame(rows))
    assert (keys.dtype, len(set(keys))) == (np.uint64, 3)
    assert_array_equal(row_keys(pl.DataFrame(rows)), keys)
    assert_array_equal([row_keys(pd.DataFrame([row]))[0] for row in rows], keys)
    assert_array_equal(row_keys([dict(reversed(row.items())) for row in rows]), row_keys(rows))
    images = np.arange(24).reshape(2, 3, 4)
    assert_array_equal(row_keys(images), row_keys([image / 1 for image in images]))
    assert len(set(row_keys(images))) == 2
    assert_array_equal(row_keys(["a", "b"]), row_keys(pd.Series(["a", "b"])))


def test_keys_are_the_same_in_another_process():
    rows = [{"words": {"a", "b", "c", "d"}, "n": 1.5}]
    code = f"from skbandit._input.keys import row_keys; print(row_keys({rows})[0])"
    env = os.environ | {"PYTHONHASHSEED": "7"}
    seen = subprocess.check_output([sys.executable, "-c", code], env=env)
    assert int(seen) == row_keys(rows)[0]
