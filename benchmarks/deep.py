"""Wang and Qiao's experiment with a small PyTorch network on Fashion-MNIST. Needs torch.

The network trains on their loss in batches of 256, and skbandit supplies the pulls and the
sets. As in the paper, the stream goes through the images many times.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import torch
from streams import header, line, load, parser

from skbandit import BanditConformalClassifier, label_estimate
from skbandit.scores import APS, RAPS

BATCH = 256
SCORES = {"softmax": "softmax", "APS": APS(u="random"), "RAPS": RAPS(u="random")}
RATES = {"Algorithm 1": 0.001, "Algorithm 2": [0.1, 0.01, 0.001, 0.0001]}
MEASURES = ["Least class coverage", "Greatest class coverage", "Mean set size"]


def learners_for(policy):
    """Return the learners that share a policy and a seed, and so pull the same arms."""
    shared = {"model": "precomputed", "classes": range(10), "random_state": 0}
    if policy == "default":
        return {("default", "softmax"): BanditConformalClassifier(**shared)}
    shared |= {"policy": policy, "allow_empty": True}
    shared |= {"exploration": 0.0} if policy == "softmax" else {}
    return {
        (rule, name): BanditConformalClassifier(
            eta_threshold=rate, conformity_score=score, **shared
        )
        for rule, rate in RATES.items()
        for name, score in SCORES.items()
    }


def train(X, y, learners, n_batches):
    """Return the share of wrong pulls, and each learner's measures over the rounds so far."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    )
    optimiser, rng = torch.optim.Adam(network.parameters(), lr=3e-4), np.random.default_rng(0)
    order = np.concatenate(
        [rng.permutation(len(y)) for _ in range(n_batches * BATCH // len(y) + 1)]
    )
    counts, wrong = np.zeros((n_batches, 10)), 0.0
    tallies = {key: np.zeros((n_batches, 11)) for key in learners}
    for t, rows in enumerate(order[: n_batches * BATCH].reshape(-1, BATCH)):
        logits, labels = network(torch.from_numpy(X[rows])), y[rows]
        proba, counts[t] = logits.softmax(dim=1), np.bincount(labels, minlength=10)
        for key, learner in learners.items():
            sets = learner.predict_set(proba)
            tallies[key][t] = *np.bincount(labels, sets[np.arange(BATCH), labels], 10), sets.sum()
            arm, propensity = learner.pull(proba)
            learner.partial_fit(proba, arm, arm == labels, propensity)
        delta = torch.from_numpy(label_estimate(arm, arm == labels, propensity, range(10)))
        optimiser.zero_grad()
        (-delta * logits.log_softmax(dim=1)).sum(dim=1).mean().backward()
        optimiser.step()
        wrong += np.mean(arm != labels) / n_batches
    curves, seen = {}, counts.cumsum(axis=0)
    for key, tally in tallies.items():
        coverage, size = (
            tally[:, :10].cumsum(axis=0) / seen,
            tally[:, 10].cumsum() / seen.sum(axis=1),
        )
        curves[key] = coverage.min(axis=1), coverage.max(axis=1), size
    return wrong, curves


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--batches", type=int, default=6000)
    arguments.add_argument("--figure", default="deep.png")
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    X, y = load(args.folder, "fashion")
    header("Policy", "Thresholds", "Score", *MEASURES, "Wrong pulls")
    figure, axes = plt.subplots(
        2, 3, figsize=(11, 6), sharex=True, sharey="col", layout="constrained"
    )
    for policy, panels in {"uniform": axes[:1], "softmax": axes[1:], "default": axes}.items():
        wrong, curves = train(X, y, learners_for(policy), args.batches)
        for (rule, score), measures in curves.items():
            line(policy, rule, score, *(curve[-1] for curve in measures), wrong)
            style = {"color": f"C{list(SCORES).index(score)}", "label": f"{rule}, {score}"}
            style |= {"linestyle": "--"} if rule == "Algorithm 1" else {}
            style |= {"color": "black", "label": "the default"} if rule == "default" else {}
            for row in panels:
                for ax, curve in zip(row, measures, strict=True):
                    ax.plot(curve, **style)
    for row, policy in zip(axes, ("Uniform", "Softmax"), strict=True):
        row[0].set(ylabel=f"{policy} policy", ylim=(0.9, 1.002))
        row[1].set(ylim=(0.9, 1.002))
        row[2].set(ylim=(1, 5))
        for ax in row[:2]:
            ax.axhline(0.95, color="0.5", linestyle=":")
    for top, bottom, title in zip(*axes, MEASURES, strict=True):
        top.set_title(title)
        bottom.set_xlabel(f"Batches of {BATCH}")
    axes[0, 1].legend(loc="lower right", fontsize="small")
    figure.savefig(args.figure, dpi=90)


if __name__ == "__main__":
    main()
