"""
Drift and late feedback
=======================

**What happens to the sets when the world changes, and the news comes late?**

Halfway through this stream every class takes on the meaning of another, so all that the model
has learnt turns wrong. One learner hears each reward at once, and one 2,000 rounds later.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbandit import BanditConformalClassifier, BanditSimulator
from skbandit.datasets import make_drifting
from skbandit.plotting import SetSizeDisplay

WINDOW = 500
X, y = make_drifting(30_000, 5, margin=0.02, random_state=0)

runs = {}
for name, delay in {"feedback at once": 0, "2,000 rounds late": 2000}.items():
    simulator = BanditSimulator(
        BanditConformalClassifier(), delay=delay, shuffle=False, random_state=0
    )
    runs[name] = simulator.fit(X, y).history_

figure, axes = plt.subplots(3, figsize=(9, 7), sharex=True, layout="constrained")
rounds = np.arange(WINDOW, len(y) + 1)
for history in runs.values():
    for ax, values in zip(axes, [1 - history.reward, history.covered], strict=False):
        ax.plot(rounds, np.convolve(values, np.ones(WINDOW) / WINDOW, "valid"))
SetSizeDisplay.from_history(runs, window=WINDOW, ax=axes[2])
axes[0].set(title=f"Means over the last {WINDOW} rounds", ylabel="Wrong pulls")
axes[1].set_ylabel("Coverage")
axes[1].axhline(0.95, color="0.3", linestyle="--")
axes[2].set(ylabel="Set size", ylim=(0, 3.2))
for ax in axes:
    ax.axvline(len(y) // 2, color="0.6", linestyle=":")
plt.show()

# %%
# The dotted line marks the change. Once the rewards contradict the model, the thresholds drop
# their evidence and the sets widen. That restores coverage before the model has recovered, and
# the sets shrink again as it does. Nothing can protect the rounds between the change and the
# first news of it: with late feedback, coverage collapses for the length of the delay, and the
# recovery is far slower too.
