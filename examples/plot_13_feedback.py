"""
Three kinds of feedback
=======================

**How much more does a pick or a correction teach than right or wrong?**

One learner pulls a single class and hears whether it was right. The second is also told the true
class after half of its wrong pulls. The third shows its set to a person, who picks the true class
from it or says "none of these". All three aim at 95% coverage over 40 classes.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from skbandit import KernelBanditClassifier, compare
from skbandit.plotting import SetSizeDisplay

X, y = make_blobs(6000, 20, centers=40, cluster_std=7, random_state=0)
kinds = {
    "single pulls": {},
    "pulls, half corrected": {"corrected": 0.5},
    "shortlists": {"feedback": "shortlist"},
}
runs = {
    name: compare({name: KernelBanditClassifier()}, X, y, seeds=3, **options)[name]
    for name, options in kinds.items()
}

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
SetSizeDisplay.from_history(runs, window=200, ax=left)
left.set(title="The sets shrink sooner", ylim=(0, 42))
left.legend(left.lines[:3], runs)  # marginal shortlists show just the set, so one line serves both
for histories in runs.values():
    right.plot(sum(history.coverage for history in histories) / len(histories))
right.axhline(0.95, color="0.3", linestyle="--")
right.set(
    title="and keep their coverage", xlabel="Round", ylabel="Coverage so far", ylim=(0.9, 1.005)
)
plt.show()

# %%
# A single pull must first find each class, and sees a miss of the set only indirectly. A shortlist
# tells the class of nearly every row and shows each miss, so its sets are small almost at once.
