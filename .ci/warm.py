"""Compile the loops of the "default" model, or of the "others", and leave them in the cache."""

import gc
import sys

import numpy as np
from sklearn.dummy import DummyClassifier

from skbandit import BanditConformalClassifier, BanditronClassifier, KernelBanditClassifier

gc.disable()  # compiling makes millions of objects, and collecting them slows it
X, y = np.eye(3).repeat(30, axis=0), np.arange(3).repeat(30)
LEARNERS = {
    "default": [KernelBanditClassifier()],
    "others": [BanditronClassifier(), BanditConformalClassifier(DummyClassifier())],
}
for clf in LEARNERS[sys.argv[1]]:
    arm, propensity = clf.fit(X, y).pull(X)
    clf.partial_fit(X, arm, arm == y, propensity).predict(X)
