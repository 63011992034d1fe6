"""
What exploration buys
=====================

**How much exploring does a small set cost?**

A set misses when it leaves the true class out, and to check its sets a learner must sometimes
pull an arm that it does not favour. We give it a larger and larger budget for that, and ask for
coverage either of each class or on average. It sees only half of each digit's columns, so its
best guess alone is not good enough.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbandit import BanditConformalClassifier, compare
from skbandit.datasets import load_pendigits

X, y = load_pendigits(return_X_y=True)
X = X[:, :8]


def measure(**settings):
    """Return the set size and least class coverage of the second half."""
    runs = compare({"": BanditConformalClassifier(**settings)}, X, y, seeds=10)[""]
    late = [run[len(run) // 2 :] for run in runs]
    ends = [(h.mean_set_size[-1], *h.class_coverage[-1]) for h in late]
    size, *by_class = np.mean(ends, axis=0)  # coverage is a mean over runs
    return size, min(by_class)


budgets = [0.02, 0.05, 0.1, 0.2, None]
names = ["none" if budget is None else f"{budget:.0%}" for budget in budgets]
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), sharex=True, layout="constrained")
for coverage in ("class", "marginal"):
    points = [measure(exploration_budget=budget, coverage=coverage) for budget in budgets]
    size, least = np.transpose(points)
    left.plot(names, size, "o-", label=f'coverage="{coverage}"')
    right.plot(names, least, "o-")

right.axhline(0.95, color="0.3", linestyle="--", label="target")
left.set(xlabel="Limit on exploring pulls", ylabel="Mean set size", ylim=(0, None))
right.set(xlabel="Limit on exploring pulls", ylabel="Coverage of the least covered class")
left.legend()
right.legend()
figure.suptitle("Less budget gives wider sets")
plt.show()

# %%
# On a small budget the learner can vouch for little, so its sets are wide. Marginal sets are
# smaller, and the right-hand plot shows who pays: some class is covered less often than the
# average. Sets per class keep even the worst of ten classes about at the target or above it, on
# any budget.
