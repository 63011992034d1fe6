"""DataFrames with text, categories and gaps, passed as they are."""

import datetime
import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from conftest import assert_alike, blobs, every_model, make, refused, serve, uniform_log
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer

from skbandit import BanditSimulator
from skbandit._input import tables
from skbandit._input.validation import check_features
from skbandit.off_policy import policy_value

defaults = pytest.mark.parametrize("name", ["conformal", "kernel"])


def tickets(n, seed=0):
    """Return a table whose class follows from a category and a number, and has gaps in all."""
    rng = np.random.default_rng(seed)
    plan, amount = rng.choice(["free", "pro", "New York"], n), rng.normal(500, 100, n).round(2)
    frame = pd.DataFrame(
        {
            "plan": plan,
            "amount": amount,
            "zip": rng.choice(["01234", "90210"], n),
            "seats": pd.array(rng.integers(5, size=n), "Int64"),
            "paid": pd.array(rng.random(n) < 0.5, "boolean"),
            "id": [f"t{seed}-{i}" for i in range(n)],
        }
    )
    labels = np.where(plan == "free", "a", np.where(amount > 500, "b", "c"))
    return frame.mask(rng.random(frame.shape) < 0.03), labels


FRAME, LABELS = tickets(200)


def encoded(X, first=None):
    estimator = BaseEstimator()
    check_features(estimator, X if first is None else first, True)
    return sp.csr_array(check_features(estimator, X, False)).toarray()


def test_the_container_and_the_dtypes_do_not_matter():
    text = dict.fromkeys(["plan", "zip", "id"], "category")
    columns = {name: [None if pd.isna(v) else v for v in FRAME[name].tolist()] for name in FRAME}
    polars = pl.DataFrame(columns)
    for X in (
        FRAME.astype(object),
        FRAME.astype(text),
        FRAME.convert_dtypes(),
        FRAME.assign(amount=[None if a != a else Decimal(str(a)) for a in FRAME.amount]),
        polars,
        polars.cast({"plan": pl.Categorical}),
    ):
        assert_array_equal(encoded(X), encoded(FRAME))
        assert_array_equal(encoded(X[:1], FRAME), encoded(FRAME)[:1])
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(encoded(FRAME.to_numpy(), FRAME), encoded(FRAME))


@pytest.mark.parametrize("size", [1, 7, 50])
def test_a_table_read_back_from_csv_in_chunks(size):
    chunks = pd.read_csv(io.StringIO(FRAME.to_csv(index=False)), chunksize=size)
    assert_array_equal(np.vstack([encoded(chunk, FRAME) for chunk in chunks]), encoded(FRAME))


def test_long_tables_are_encoded_in_blocks(monkeypatch):
    whole = encoded(FRAME)
    monkeypatch.setattr(tables, "_BLOCK", 64)
    assert_array_equal(encoded(FRAME), whole)
    assert_array_equal(encoded(pl.DataFrame({"a": ["x"] * 99})), encoded(pd.DataFrame(["x"] * 99)))


def test_the_first_row_decides_nothing():
    frame = FRAME.drop(columns="zip")
    gaps = pd.read_csv(io.StringIO(",".join(frame) + "\n,,,,\n"))
    for first in (gaps, pl.DataFrame({name: [None] for name in frame}), frame[5:6]):
        assert_array_equal(encoded(frame, first), encoded(frame))


def test_different_cells_are_told_apart():
    cells = ["A+", "A-", "a+", "a b", "0", "1", "?", None]
    assert len(np.unique(encoded(pd.DataFrame({"c": cells})), axis=0)) == len(cells)
    gap, zero = encoded(pd.DataFrame({"c": ["x", "x"], "n": [np.nan, 0]}))
    assert (gap != zero).any()
    assert encoded(pd.DataFrame({"bin": pd.cut([1, 9], 2)})).any(axis=1).all()


@pytest.mark.parametrize("codes", [["250.1", "250.2"], [str(9 * 10**17 + i) for i in (1, 2)]])
def test_codes_that_look_like_numbers_are_categories(codes):
    first, second = encoded(pd.DataFrame({"c": codes}))[:, 1:]
    assert (first != second).any()
    read_back = pd.read_csv(io.StringIO("c\n" + "\n".join(codes)))
    assert_array_equal(encoded(read_back, pd.DataFrame({"c": codes}))[:, 1:], [first, second])


@pytest.mark.parametrize("others", [{}, {"plan": "pro"}])
@pytest.mark.parametrize("name", ["kernel", "linear", "neural"])
def test_a_gap_is_as_good_as_the_median(name, others):
    X, y = blobs(3000)
    frame = pd.DataFrame(X + 1000).add_prefix("x")
    frame = frame.mask(np.random.default_rng(0).random(X.shape) < 0.15)
    by_hand = frame.fillna(frame.median()).assign(**others)
    assert mistakes(frame.assign(**others), y, name) < mistakes(by_hand, y, name) + 0.03


@pytest.mark.parametrize("n_classes", [2, 5])
def test_gaps_that_tell_the_class_are_learnt_from(n_classes):
    y = np.random.default_rng(0).integers(n_classes, size=2000)
    frame = pd.DataFrame(np.where(np.eye(n_classes)[y], 3.0, np.nan)[:, 1:])
    assert mistakes(frame, y) < 0.05
    y = np.minimum(y, 1)
    frame = pd.DataFrame({"a": np.where(y, np.arange(2000) % 7 + 50, np.nan)})
    assert mistakes(frame, y) < 0.05


@every_model
def test_gaps_give_one_result_in_any_calls(name):
    X, y = blobs(300)
    frame = pd.DataFrame(X).mask(X[0].max() < X)  # a gap in the first row could be text
    whole, parts = (make(name, classes=range(3)) for _ in range(2))
    for rows in np.split(np.arange(300), [1, 2, 70]):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(frame.iloc[rows], y[rows])))
    assert np.isfinite(whole.partial_fit(frame, y).decision_function(frame)).all()
    assert_alike(whole, parts, frame)


@pytest.mark.parametrize("call", ["fit", "pull"])
def test_a_row_or_a_lazy_table_is_refused_with_its_remedy(call):
    clf = make("kernel", classes=["a", "b", "c"])
    for X, remedy in (FRAME.iloc[0, 1:], "iloc"), (pl.LazyFrame({"a": [1]}), "collect"):
        with pytest.raises(ValueError, match=remedy):
            BanditSimulator(clf).fit(X, LABELS) if call == "fit" else clf.pull(X)


def test_one_category_written_in_several_ways():
    cells = ["Café Noir", " café  noir\xa0", "Cafe\u0301 Noir", "\uff23afé Noir\0"]
    assert len(np.unique(encoded(pd.DataFrame({"c": cells})), axis=0)) == 1


def test_a_table_of_numbers_keeps_its_columns():
    frame = pd.DataFrame({"a": [1.5, np.nan], "b": pd.array([None, 2], "Int64"), "c": [True] * 2})
    for X in (frame, pd.concat([frame] * 20), pl.DataFrame(frame.astype(float))):
        assert_array_equal(encoded(X)[:2], [[1.5, np.nan, 1], [np.nan, 2, 1]])
    assert np.isnan(frame.a[1])
    with pytest.raises(ValueError, match=r"Column 'b'.*row 1, 'many' is text"):
        encoded(frame.assign(b=["1", "many"]), frame)
    with pytest.raises(ValueError, match=r"nan in row 1.*DataFrame"):
        encoded(frame[["a"]].to_numpy())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("others", [{"n": [1, 2]}, {"t": ["a", "b"]}])
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (datetime.datetime(2020, 1, 1), "weekday"),
        (datetime.timedelta(1), "weekday"),
        ([1, 2], "neither a number nor text"),
        ({"a": 1}, "neither a number nor text"),
        (np.inf, "infinity"),
    ],
)
def test_an_unusable_column_is_named(frame, others, cell, message):
    clf = make("banditron")
    with refused(clf, f"'odd'.*{message}"):
        clf.fit(frame({**others, "odd": [cell, cell]}), [0, 1])


def test_texts_and_records_need_a_frame():
    for X in (["a b", "c"], FRAME.plan, FRAME.iloc[0], FRAME.to_dict("records"), {"plan": "pro"}):
        with pytest.raises(ValueError, match="in a DataFrame"):
            encoded(X, FRAME)


def test_numbers_in_a_local_style_are_not_guessed():
    with pytest.raises(ValueError, match=r"'amount'.*'12,5' is not a plain number"):
        encoded(FRAME[:1].assign(amount="12,5"), FRAME)
    with pytest.warns(UserWarning, match="'amount'.*decimal="):
        encoded(FRAME.assign(amount="1,234.5"))


@defaults
def test_learning_does_not_depend_on_batches(name):
    log, single = uniform_log(LABELS), make(name, classes=list("abc"))
    for t in range(len(log)):
        single.partial_fit(FRAME[t : t + 1], log.arm[t], log.reward[t], log.propensity[t])
    frame = FRAME.astype({"zip": "category"})
    assert_alike(single, make(name).fit(frame, log), FRAME, 1e-9)


def test_free_text_counts_as_words():
    rng, topics = np.random.default_rng(0), ["refund", "Stolen!", "opening"]
    y = rng.integers(3, size=1500)
    texts = [" ".join([*(f"w{w}" for w in rng.integers(500, size=7)), topics[k]]) for k in y]
    clf = make("kernel", classes=range(3))
    serve(clf, pd.DataFrame({"text": texts, "age": rng.normal(40, 9, 1500)}), y, 10)
    new = pd.DataFrame({"text": ["Refund, please", "it was stolen"], "age": [30, None]})
    assert clf.predict(new).tolist() == [0, 1]


def test_vowel_signs_do_not_split_words():
    frame = pd.DataFrame({"text": ["मेरा कार्ड चोरी हो गया है", "कल से चोरी हुए पैसे"]})
    first, second = encoded(frame)[:, 1:] != 0
    assert (first.sum(), second.sum(), (first & second).sum()) == (6, 5, 1)


def mistakes(X, y, name="kernel"):
    runs = [BanditSimulator(make(name, random_state=s), random_state=s) for s in range(3)]
    return np.mean([run.fit(X, y).history_.mistake_rate[-1] for run in runs])


def test_free_text_does_as_well_as_tf_idf_even_beside_idle_columns():
    rng = np.random.default_rng(0)
    y, common = rng.integers(10, size=3000), 1 / np.arange(1, 201)
    fillers = rng.choice(200, (3000, 10), p=common / common.sum())
    keywords = 200 + 20 * y[:, None] + rng.integers(20, size=(3000, 2))
    frame = pd.DataFrame(
        {"text": [" ".join(map("word{}".format, r)) for r in np.c_[fillers, keywords]]}
    )
    by_hand = mistakes(TfidfVectorizer().fit_transform(frame.text), y)
    assert mistakes(frame, y) < by_hand + 0.02
    idle = frame.assign(age=rng.normal(40, 9, 3000), plan=rng.choice(["free", "pro"], 3000))
    assert mistakes(idle, y) < 1.6 * by_hand


def test_categories_of_several_words_still_interact():
    answers = np.array(["agree very much", "neither this way", "could not tell", "not at all"])
    codes = np.random.default_rng(0).integers(4, size=(2000, 3))
    assert mistakes(pd.DataFrame(answers[codes]), (codes[:, 0] + codes[:, 1]) % 2) < 0.15


@defaults
def test_learning_from_a_raw_table(name):
    (X, y), (X_new, y_new) = tickets(3000), tickets(1000, 1)
    clf = BanditSimulator(make(name), random_state=0).fit(X, y).estimator_
    assert clf.n_features_in_ == 6
    assert clf.score(X_new, y_new) > 0.88
    assert policy_value(clf, X_new, uniform_log(y_new)).value > 0.85
    assert_alike(pickle.loads(pickle.dumps(clf)), clf, X_new)
    assert clf.predict(X[:0]).shape == clf.predict([]).shape == (0,)
    with refused(clf, "same order"):
        clf.pull(X[X.columns[::-1]])

    X.loc[::4, "plan"], y[::4] = "trial", "c"
    clf.partial_fit(X, y)
    assert np.mean(clf.predict(X_new.assign(plan="trial")) == "c") > 0.9
    assert clf.fit(np.eye(3), [0, 1, 2]).predict(np.eye(3)).shape == (3,)


def test_an_unusable_cell_after_gaps_is_named_by_its_own_row():
    frame = pd.DataFrame({"tags": pd.Series([None, None, None, ["a"]], dtype=object)})
    with pytest.raises(ValueError, match="row 3"):
        make("kernel").fit(frame, [0, 1, 0, 1])
