"""Compile the default model's loops for "dense" or "sparse" rows, and leave them in the cache."""

import gc
import sys

import numpy as np
import scipy.sparse as sp

from skbandit import KernelBanditClassifier

gc.disable()  # compiling makes millions of objects, and collecting them slows it
X, y = np.eye(3).repeat(30, axis=0), np.arange(3).repeat(30)
X = sp.csr_array(X) if sys.argv[1] == "sparse" else X
clf = KernelBanditClassifier().fit(X, y)
arm, propensity = clf.pull(X)
clf.partial_fit(X, arm, arm == y, propensity).predict(X)
