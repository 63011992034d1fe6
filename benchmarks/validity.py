"""Coverage of the default thresholds: other levels, held-out rows, late feedback, drift and masks.

Each cell is the coverage, then that of the worst class, then the mean set size. Held out,
it also has the number of single runs with a class below 0.90.
"""

import warnings

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed
from sklearn.base import clone
from streams import SHORT, STREAMS, header, line, load, parser

from skbandit import (
    BanditConformalClassifier,
    BanditronClassifier,
    BanditSimulator,
    KernelBanditClassifier,
)
from skbandit.metrics import class_coverage, coverage_score, mean_set_size


def measures(y, sets):
    classes = np.arange(sets.shape[1])
    return coverage_score(y, sets, classes), mean_set_size(sets), *class_coverage(y, sets, classes)


def online(learner, last=0.5, **options):
    def run(X, y, seed):
        history = BanditSimulator(learner, random_state=seed, **options).fit(X, y).history_
        end = history[int(len(history) * (1 - last)) :]
        return measures(end.label, end.prediction_set)

    return run


def held_out(X, y, seed):
    test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
    learner = BanditConformalClassifier(classes=np.unique(y), random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return measures(y[test], learner.fit(X[train], y[train]).predict_set(X[test]))


def drifting(change):
    """Play a stream whose second half has been changed, and measure its last quarter."""

    def run(X, y, seed):
        rng = np.random.default_rng(seed)
        early, late = np.array_split(rng.permutation(len(y)), 2)
        X_late, y_late = change(X[late], y[late], rng)
        X = (sp.vstack if sp.issparse(X) else np.vstack)([X[early], X_late])
        y = np.concatenate([y[early], y_late])
        return online(BanditConformalClassifier(), last=0.25, shuffle=False)(X, y, seed)

    return run


def relabel(X, y, rng):
    return X, (y + 1) % (y.max() + 1)


def blur(X, y, rng):
    """Mix each row with a random other one, which makes the problem harder for good."""
    return 0.6 * X + 0.4 * X[rng.permutation(len(y))], y


def noisy(learner):
    """Play a stream in which 30% of the labels were replaced by those of random rows."""

    def run(X, y, seed):
        rng = np.random.default_rng(seed)
        y = np.where(rng.random(len(y)) < 0.3, rng.permutation(y), y)
        return online(learner)(X, y, seed)

    return run


def moved(learner):
    """Play a stream in whose second half a fifth of the classes become other ones."""

    def run(X, y, seed):
        order, K = np.random.default_rng(seed).permutation(len(y)), y.max() + 1
        X, y, is_late = X[order], y[order], np.arange(len(y)) >= len(y) // 2
        y = np.where(is_late & (y < max(K // 5, 1)), y + K // 2, y)
        return online(learner, shuffle=False)(X, y, seed)

    return run


def masked(learner, holds_the_class):
    """Bar each class of a row with the chance 1/2, and measure the rows whose own was allowed."""

    def run(X, y, seed):
        rng, rows = np.random.default_rng(seed), np.arange(len(y))
        allowed, sets = rng.random((len(y), y.max() + 1)) < 0.5, []
        allowed[rows, y] |= holds_the_class | ~allowed.any(axis=1)
        clf = clone(learner).set_params(classes=np.unique(y), random_state=seed)
        order = rng.permutation(rows)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for i in np.array_split(order, len(y) // 20):
                sets.append(clf.predict_set(X[i], allowed=allowed[i]))
                arm, propensity = clf.pull(X[i], allowed=allowed[i])
                clf.partial_fit(X[i], arm, arm == y[i], propensity, allowed=allowed[i])
        counted = allowed[order, y[order]] & (rows >= len(y) // 2)
        return measures(y[order][counted], np.vstack(sets)[counted])

    return run


PER_CLASS = {
    "Level 0.95": online(BanditConformalClassifier()),
    **{
        f"Level {level}": online(BanditConformalClassifier(confidence_level=level))
        for level in (0.8, 0.9, 0.99)
    },
    "Held out": held_out,
    "1,000 rounds late": online(BanditConformalClassifier(), delay=1000),
    "Labels shift": drifting(relabel),
    "Rows blur": drifting(blur),
}
OTHERS = {
    "Conformal, marginal": online(BanditConformalClassifier(coverage="marginal")),
    "Kernel, marginal": online(KernelBanditClassifier()),
    "Banditron, marginal": online(BanditronClassifier()),
    "Banditron, per class": online(BanditronClassifier(coverage="class")),
}
MARGINAL = {
    "Kernel, noisy labels": noisy(KernelBanditClassifier()),
    "Conformal, noisy labels": noisy(BanditConformalClassifier(coverage="marginal")),
    "Kernel, classes move": moved(KernelBanditClassifier()),
    "Kernel, masks that hold the class": masked(KernelBanditClassifier(), True),
    "Kernel, random masks": masked(KernelBanditClassifier(), False),
}


def main():
    args = parser(__doc__, 10, STREAMS + SHORT).parse_args()
    for table in (PER_CLASS, OTHERS, MARGINAL):
        header("Stream", *table)
        for name in args.streams:
            X, y = load(args.folder, name)
            cells = []
            for run in table.values():
                runs = Parallel(args.jobs)(delayed(run)(X, y, seed) for seed in range(args.seeds))
                coverage, size, *by_class = np.nanmean(runs, axis=0)
                cells.append(f"{coverage:.3f} / {np.nanmin(by_class):.3f} / {size:.2f}")
                if run is held_out:
                    cells[-1] += f" / {(np.nanmin(np.array(runs)[:, 2:], axis=1) < 0.9).sum()}"
            line(name, *cells)


if __name__ == "__main__":
    main()
