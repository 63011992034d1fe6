"""Speed beside each peer in the same run, on one thread. Every time is the best of several.

Vowpal Wabbit runs as its users run it, with a second thread that reads its cache.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import vowpal
from mapie.classification import SplitConformalClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from streams import best_time, header, line, load, parser, read
from threadpoolctl import threadpool_limits
from vowpalwabbit import Workspace

from skbandit import (
    BanditConformalClassifier,
    BanditronClassifier,
    BanditSimulator,
    KernelBanditClassifier,
    compare,
)
from skbandit.pipeline import make_pipeline

LINEAR = {
    "Banditron": BanditronClassifier,
    "linear": lambda **o: BanditConformalClassifier("linear", **o),
}
DEFAULTS = {
    "default conformal": BanditConformalClassifier,
    "default kernel": KernelBanditClassifier,
}
FIRST_FIT = """
import numpy as np, skbandit
rows = np.random.default_rng(0).normal(size=(300, 4))
skbandit.BanditConformalClassifier().fit(rows, rows[:, 0] > 0)
"""


def report(work, peer, ours, theirs):
    """Print the microseconds per row of both sides, and how many times faster we are."""
    line(work, peer, f"{1e6 * ours:.3g}", f"{1e6 * theirs:.3g}", f"{theirs / ours:.2g}")


def repeated(X, y, n_rows):
    """Repeat the rows, each a little changed, since a learner does less for a replayed one."""
    index = np.arange(max(n_rows, len(y))) % len(y)
    X = X[index]
    values = X if isinstance(X, np.ndarray) else X.data
    values *= 1 + 1e-4 * np.random.default_rng(0).random(values.shape, values.dtype)
    return X, y[index]


def simulation(learner, X, y):
    return best_time(lambda: BanditSimulator(learner, random_state=0).fit(X, y)) / len(y)


def peer_simulation(X, y, n_rows, options=""):
    order = np.random.default_rng(0).permutation(max(n_rows, len(y))) % len(y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stream.txt"
        path.write_text("".join(vowpal.lines(X, y)[order]))
        play = functools.partial(vowpal.cbify, path, y.max() + 1, options)
        return best_time(play, 2) / len(order)  # its warm-up writes the cache


def bulk(folder):
    for name in ("pendigits", "letter", "fashion", "banking77"):
        X, y = load(folder, name)
        n_rows = 60_000 if name == "fashion" else 200_000  # until start-up no longer counts
        theirs = min(peer_simulation(X, y, n_rows, options) for options in ("", vowpal.FASTEST))
        for kind, make in LINEAR.items():
            ours = simulation(make(), *repeated(X, y, n_rows))
            report(f"Simulate {kind}, {name}", "VW at its fastest", ours, theirs)
    for name, crossed in (
        ("letter", " -q ff"),
        ("satellite", " -q ff"),
        ("banking77:embedded", ""),
    ):
        X, y = load(folder, name)  # not repeated for us: known rows would be cheaper
        theirs = peer_simulation(X, y, 60_000 if crossed else 0, vowpal.SQUARECB + crossed)
        for kind, make in DEFAULTS.items():
            report(
                f"Simulate {kind}, {name}",
                f"VW SquareCB{crossed}",
                simulation(make(), X, y),
                theirs,
            )


def network(folder):
    for name in ("pendigits", "fashion"):
        X, y = (values[:10_000] for values in load(folder, name))
        learner = BanditConformalClassifier("neural", random_state=0)
        ours = best_time(functools.partial(learner.fit, X, y)) / len(y)
        for batch, n in ((1, 1000), (32, len(y))):
            peer = MLPClassifier((128,), batch_size=batch, max_iter=1, random_state=0)
            theirs = best_time(functools.partial(peer.fit, X[:n], y[:n])) / n
            report(
                f"Train network (batch 1), {name}", f"MLPClassifier, batch {batch}", ours, theirs
            )


def serve(learner, rows, labels):
    """Pull and learn one row at a time, and return the seconds that each row took."""
    seconds = []
    for row, label in zip(rows, labels, strict=True):
        start = time.perf_counter()
        arm, propensity = learner.pull(row)
        learner.partial_fit(row, arm, arm.item() == label, propensity)
        seconds.append(time.perf_counter() - start)
    return seconds


def serving_time(learner, rows, labels):
    return min(np.mean(serve(clone(learner), rows, labels)) for _ in range(4))


def one_by_one(X):
    return [X[i : i + 1] for i in range(X.shape[0])]


def one_row(folder):
    X, y = (values[:5000] for values in load(folder, "pendigits"))
    rows, labels = one_by_one(X), y.tolist()
    workspace = Workspace("--cb_explore 10 --quiet")

    def as_text(row):
        return "|f " + " ".join([f"x{j}:{v:.6g}" for j, v in enumerate(row[0].tolist())])

    def theirs(texts):
        for text, label in zip(texts, labels, strict=True):
            chances = workspace.predict(text)
            arm = chances.index(max(chances))
            workspace.learn(f"{arm + 1}:{int(arm != label)}:{chances[arm]} {text}")

    texts = list(map(as_text, rows))
    peers = {
        "VW, from arrays": best_time(lambda: theirs(map(as_text, rows))) / len(y),
        "VW, from ready strings": best_time(lambda: theirs(texts)) / len(y),
    }
    for kind, make in (LINEAR | DEFAULTS).items():
        ours = serving_time(make(classes=range(10)), rows, labels)
        for peer, seconds in peers.items():
            report(f"One row's pull and partial_fit, {kind}", peer, ours, seconds)


def raw_table(folder):
    frame, y = read(folder, "adult")
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    learner, rows = KernelBanditClassifier(classes=[0, 1]), one_by_one(frame[:3000])
    encoded = make_pipeline(FrozenEstimator(columns.fit(frame)), learner)
    theirs = serving_time(encoded, rows[:300], y[:300])
    report(
        "One row of raw adult", "a ColumnTransformer", serving_time(learner, rows, y[:3000]), theirs
    )


def million_sets(folder):
    X, y = load(folder, "pendigits")
    many = repeated(X, y, 1_000_000)[0]
    model = LogisticRegression(max_iter=500).fit(X[::2], y[::2])
    peer = SplitConformalClassifier(model, confidence_level=0.95).conformalize(X[1::2], y[1::2])
    learner = BanditConformalClassifier("linear", random_state=0).warm_up(X, y)
    ours = best_time(lambda: (learner.predict(many), learner.predict_set(many))) / len(many)
    theirs = best_time(lambda: peer.predict_set(many)) / len(many)  # it returns both
    report("predict and predict_set, a million rows, linear", "MAPIE", ours, theirs)


def many_sets(folder):
    for name in ("fashion", "banking77:embedded"):
        X, y = load(folder, name)
        learner, rows = KernelBanditClassifier(random_state=0).fit(X, y), repeated(X, y, 60_000)[0]
        alone, paired = (
            best_time(functools.partial(learner.set_params(n_jobs=n).predict_set, rows)) / len(rows)
            for n in (1, 2)
        )
        report(f"predict_set with n_jobs=2, {name}", "the same with one thread", paired, alone)


def process_time(code, **environment):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)
    return time.perf_counter() - start


def start_up(folder):
    header("Work", "Measured")
    with tempfile.TemporaryDirectory() as cache:
        cold = process_time(FIRST_FIT, NUMBA_CACHE_DIR=cache)
        warm = min(process_time(FIRST_FIT, NUMBA_CACHE_DIR=cache) for _ in range(3))
    peer = min(process_time("import sklearn") for _ in range(3))
    line("Warm import and first fit, beyond importing scikit-learn", f"{warm - peer:.2f} s")
    line("Compiling for the very first default fit", f"{cold - warm:.1f} s")
    X, y = load(folder, "fashion")
    learner = KernelBanditClassifier(classes=range(10), random_state=0)
    # Each round's best of two runs leaves out compiling and the machine's own pauses.
    seconds = np.min([serve(clone(learner), one_by_one(X), y.tolist()) for _ in range(2)], axis=0)
    line(
        "The slowest round on fashion, over the median",
        f"{seconds.max() / np.median(seconds):.0f} times",
    )
    X, y = load(folder, "letter")
    for kind, make in (LINEAR | DEFAULTS).items():
        short, long = (simulation(make(), *repeated(X, y, n)) for n in (100_000, 1_000_000))
        line(f"A million rows over 100,000, {kind}", f"{10 * long / short:.1f} times")
    X, y = repeated(X, y, 200_000)
    learners = {kind: make() for kind, make in DEFAULTS.items()}
    alone, paired = (
        best_time(lambda n=n: compare(learners, X, y, seeds=4, n_jobs=n), 1) for n in (1, 2)
    )
    line("compare with two workers", f"{alone / paired:.2f} times")


def main():
    parts = {
        part.__name__: part
        for part in (bulk, network, one_row, raw_table, million_sets, many_sets, start_up)
    }
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    header("Work", "Peer", "Ours, µs a row", "Peer, µs a row", "Times faster")
    with threadpool_limits(1):
        for name in args.parts:
            parts[name](args.folder)


if __name__ == "__main__":
    main()
