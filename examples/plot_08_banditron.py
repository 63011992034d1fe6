"""
The Banditron's gamma
=====================

**What does it cost never to be told the label?**

The Perceptron is told every label. The Banditron hears only right or wrong, and pulls a random
arm with probability gamma to make up for it. We use the two synthetic streams of `Kakade,
Shalev-Shwartz and Tewari (2008) <https://doi.org/10.1145/1390156.1390212>`_. One is separable, and
the other has some labels changed.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbandit import BanditronClassifier, BanditSimulator, compare
from skbandit.datasets import make_synnonsep, make_synsep
from skbandit.plotting import MistakeDisplay
from skbandit.teaching import PerceptronClassifier

gammas = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
streams = {"SynSep": make_synsep, "SynNonSep": make_synnonsep}

figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
for (left, right), (title, make) in zip(axes, streams.items(), strict=True):
    X, y = make(40_000, random_state=0)
    learners = {g: BanditronClassifier(exploration=g, fit_intercept=False) for g in gammas}
    runs = compare(learners, X, y, seeds=5)
    perceptron = BanditSimulator(PerceptronClassifier(), random_state=0).fit(X, y).history_
    rates = [np.mean([run.mistake_rate[-1] for run in runs[g]]) for g in gammas]
    best = gammas[np.argmin(rates)]

    left.loglog(gammas, rates, "o-", label="Banditron")
    left.axhline(perceptron.mistake_rate[-1], color="C1", label="Perceptron")
    left.set(title=f"{title}: the whole run", xlabel="gamma", ylabel="Mistakes per round")
    left.legend()
    left.set_ylim(1e-4 if title == "SynSep" else 0.05, 1)
    curves = {f"Banditron, gamma {best}": runs[best], "Perceptron": perceptron}
    MistakeDisplay.from_history(curves, rate=True, ax=right)
    right.set(title=f"{title}: the best gamma", xscale="log", yscale="log", xlim=(100, None))
plt.show()

# %%
# A large gamma wastes pulls on both streams. With noisy labels a small one fails too: the right
# arm is found too seldom, and each find has a huge weight. On the separable stream, pushing down
# the wrong guesses is nearly enough by itself, and a small gamma does best.
#
# Even at its best gamma, the Banditron makes many times the Perceptron's mistakes on separable
# data. With noisy labels neither can reach zero, and the ratio between them is much smaller.
