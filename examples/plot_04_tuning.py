"""
Tuning the two rates
====================

**How much do the published algorithm's learning rates matter?**

Algorithm 1 has a rate for the model and one for the thresholds. The simulator is an ordinary
estimator, so ``GridSearchCV`` can search both. We add Algorithm 2, whose experts replace the
second rate, and the default learner, which has neither.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import StandardScaler

from skbandit import BanditConformalClassifier, BanditSimulator
from skbandit.datasets import load_pendigits
from skbandit.metrics import coverage_size_scorer
from skbandit.pipeline import make_pipeline

X, y = load_pendigits(return_X_y=True)
model_rates = [0.0003, 0.001, 0.003, 0.01, 0.03]
threshold_rates = [0.0001, 0.001, 0.01, 0.1]

published = BanditConformalClassifier("neural", policy="uniform", allow_empty=True)
simulator = BanditSimulator(make_pipeline(StandardScaler(), published), random_state=0)
grid = {
    "estimator__banditconformalclassifier__eta_model": model_rates,
    "estimator__banditconformalclassifier__eta_threshold": [*threshold_rates, threshold_rates],
}
search = GridSearchCV(simulator, grid, scoring=coverage_size_scorer, cv=3).fit(X, y)
print({name.split("__")[-1]: rate for name, rate in search.best_params_.items()})

default = BanditSimulator(random_state=0)
default_loss = -cross_val_score(default, X, y, scoring=coverage_size_scorer, cv=3).mean()

# %%
# The scorer is minus the mean set size on held-out rows, with a penalty for each class that is
# covered too seldom. We draw it as a loss, so that 1 stands for single, right labels.

loss = -search.cv_results_["mean_test_score"].reshape(len(model_rates), -1)
panels = {
    "Algorithm 1": loss[:, :-1],
    "Algorithm 2": loss[:, -1:],
    "Default": np.array([[default_loss]]),
}
norm = LogNorm(1, loss.max())
figure, axes = plt.subplots(1, 3, figsize=(9, 4.5), width_ratios=[4, 1, 1], layout="constrained")
for ax, (title, values) in zip(axes, panels.items(), strict=True):
    ax.imshow(values, norm=norm, cmap="Blues", aspect="auto")
    ax.set(title=title, xticks=[], yticks=[])
    for (i, j), value in np.ndenumerate(values):
        colour = "white" if norm(value) > 0.55 else "black"
        ax.text(j, i, f"{value:.2f}", ha="center", va="center", color=colour)
axes[0].set_xticks(range(len(threshold_rates)), threshold_rates)
axes[0].set_yticks(range(len(model_rates)), model_rates)
axes[0].set(xlabel="eta_threshold", ylabel="eta_model")
axes[1].set_xticks([0], ["all four"])
axes[2].set_xticks([0], ["no rates"])
figure.suptitle("Set size plus coverage penalty on held-out rows (lower is better)")
plt.show()

# %%
# Algorithm 1 does well in a small part of the grid only. The experts avoid its worst cells,
# and still need a good rate for the model. The default beats every cell with no search.
