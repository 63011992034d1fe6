"""
The conformal paper's experiment
================================

**Does Algorithm 2 cover every class, whatever the score and the policy?**

`Wang and Qiao (2024) <https://arxiv.org/abs/2405.04393>`_ follow the least and the greatest class
coverage, and the mean set size, for three scores and two policies. This is that experiment on
handwritten digits, with a small network in the place of their ResNet.
"""

import matplotlib.pyplot as plt
from sklearn.preprocessing import scale

from skbandit import BanditConformalClassifier, compare
from skbandit.datasets import load_pendigits
from skbandit.plotting import CoverageDisplay, ExpertWeightDisplay, SetSizeDisplay
from skbandit.scores import APS, RAPS

X, y = load_pendigits(return_X_y=True)
X = scale(X)

scores = {"softmax": "softmax", "APS": APS(u="random"), "RAPS": RAPS(u="random")}
policies = {
    "uniform policy": {"policy": "uniform", "eta_model": 0.003},
    "softmax policy": {"policy": "softmax", "exploration": 0.0, "eta_model": 0.0003},
}

figure, axes = plt.subplots(
    2, 3, figsize=(11, 6.5), sharex=True, sharey="row", layout="constrained"
)
for (top, bottom), (title, score) in zip(axes.T, scores.items(), strict=True):
    learners = {
        name: BanditConformalClassifier(
            "neural",
            eta_threshold=[0.1, 0.01, 0.001, 0.0001],
            conformity_score=score,
            allow_empty=True,
            **policy,
        )
        for name, policy in policies.items()
    }
    runs = compare(learners, X, y, seeds=3, n_passes=5)
    legend = CoverageDisplay.from_history(runs, ax=top).legend_
    legend.set_visible(title == "RAPS")
    SetSizeDisplay.from_history(runs, ax=bottom).legend_.set_visible(False)
    top.set(title=f"{title} score", ylim=(0.8, 1.005))
    bottom.set_ylim(0, 10)
for ax in axes.flat:
    ax.label_outer()
plt.show()

# %%
# Coverage settles at or above the target while the sets shrink. Five passes over the rows stand
# in for the paper's long stream, so these curves say nothing about new rows.
#
# The softmax policy gets a tenth of the model's rate. Its propensities have no floor, so one
# lucky pull can take a huge step. Try the same rate for both, and watch it lose a class.
#
# Which expert is followed?
# -------------------------
# Algorithm 2 averages the thresholds of four rates, weighted by how well each has done.

display = ExpertWeightDisplay.from_history(runs["uniform policy"])
display.ax_.set(title="RAPS score, uniform policy", ylim=(0, 0.4))
plt.show()

# %%
# The weights stay spread over the experts. The set follows their average threshold, which no
# single expert steers to the target, and that is why coverage can stay above it.
