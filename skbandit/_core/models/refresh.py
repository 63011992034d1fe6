"""The default model's upkeep: new scales, then a new metric, then each arm's regression.

On a large sample each step takes milliseconds, so there is only one in a round. Between the
steps the model works with what it has, which differs little from what is coming.
"""

from typing import Any

import numpy as np

from ..jit import Array, compiled, entry_point
from ..numerics import copy, fill
from ..round import N_SERVED, REPLAY, Scratch, make_round
from ..sample import early_row, n_held, wrong_pull
from ..scalers import CENTRE, Scaler, Scaling, install, scale, tabulate
from ..simd import padded
from .centroids import Centroids, add_member
from .kernels import is_on_sphere, place
from .local import Local
from .metric import N_STEPS, embed, improve, is_narrow
from .neighbours import Neighbours, emphasise, is_in_use
from .prototypes import refit
from .softmax_regression import SoftmaxRegression, is_present, learn_round, regression_logits

# A sample with more values than this is large.
_LARGE = 2**18
# After so many rounds the scales hardly move, and learning the rounds again gains nothing.
_MOST_RELEARNT = 256


@compiled
def _is_large(scaler: Scaler, width: int) -> bool:
    return n_held(scaler.sample) * width > _LARGE


def rescale(model: Any, scaling: Scaling, scratch: Scratch) -> None:
    """Install new scales, and start on the metric."""
    kept, local = model.local.prototypes, model.local
    parts = model.scaler, model.centroids, model.narrow, model.neighbours
    _rescale(*parts, kept.raw, kept.size, local.progress, scaling, scratch.double, scratch.single)


@entry_point
def _rescale(
    scaler: Scaler, centroids: Centroids, narrow: SoftmaxRegression, neighbours: Neighbours,
    raw: Array, size: Array, progress: Array, scaling: Scaling, double: Array, single: Array,
) -> None:  # fmt: skip
    # One compiled call, which no interrupt can split.
    for c in range(raw.shape[2]):
        single[c] = scaler.columns[CENTRE, c] - scaling.columns[CENTRE, c]
    for arm in range(len(size)):
        for i in range(size[arm]):
            for c in range(raw.shape[2]):
                raw[arm, i, c] += single[c]
    install(scaler, scaling)
    rounds = scaler.state[0].rounds
    if raw.shape[2]:
        progress[0].step, progress[0].due = 0, rounds + _is_large(scaler, raw.shape[2])
    # The first scales are rough. While the sample holds every round, these parts start afresh.
    if n_held(scaler.sample) < rounds:
        return
    if not is_narrow(scaler):
        _gather_centroids(scaler, centroids, neighbours, raw.shape[2] > 0, double, single)
    elif is_present(narrow) and rounds <= _MOST_RELEARNT:
        _regress_again(scaler, narrow, double, single)


@compiled
def _gather_centroids(
    scaler: Scaler, centroids: Centroids, neighbours: Neighbours, has_kernel: bool, double: Array,
    single: Array,
) -> None:  # fmt: skip
    fill(centroids.sums.stored.reshape(-1), 0.0)
    fill(centroids.squares, 0.0)
    fill(centroids.counts, 0.0)
    for i in range(int(scaler.state[0].rounds)):
        row, label = early_row(scaler.sample, i)
        if label >= 0:
            scaled = scale(scaler, row, double, single)
            if is_in_use(neighbours, len(scaler.centred), has_kernel):
                scaled = emphasise(neighbours, scaled, single[len(scaler.centred) + 1 :])
            add_member(centroids, label, scaled)


@compiled
def _regress_again(scaler: Scaler, narrow: SoftmaxRegression, double: Array, single: Array) -> None:
    fill(narrow.weights.reshape(-1), 0.0)
    fill(narrow.explained.reshape(-1), 0.0)
    K, width = len(narrow.weights), len(scaler.centred)
    logits, spare, none = double[width : width + K], double[width + K :], double[:0]
    no_mask = none.view(np.bool_)
    served = double[:N_SERVED].reshape(N_SERVED, 1)  # the regression does not read it
    for i in range(int(scaler.state[0].rounds)):
        row, outcome = early_row(scaler.sample, i)
        arm, label = max(wrong_pull(outcome), -1), max(outcome, -1)
        feedback = make_round(
            arm, 0.0, 1.0, label, no_mask, none, no_mask, served, False, REPLAY, 0.0
        )
        regression_logits(narrow, scale(scaler, row, double, single), logits, spare)
        learn_round(narrow, logits, feedback, spare)


def advance(local: Local, scaler: Scaler, scratch: Scratch) -> None:
    """Take the next step towards the new metric, or all of them if the sample is small."""
    (n_dims, width), progress = local.projection.shape, local.progress
    K = len(local.prototypes.size)
    step, rounds = int(progress["step"][0]), scaler.state["rounds"][0]
    is_large = _is_large(scaler, width)
    if step < N_STEPS:
        (table, labels), draft = tabulate(scaler, width), local.draft
        old = local.projection[: n_dims - is_on_sphere(local.prototypes.kernel)]
        stop = step + 1 if is_large else N_STEPS
        for i in range(step, stop):
            draft = improve(i, draft, old, table, labels, local.bandwidth)
        full = np.zeros_like(local.draft)
        full[: len(draft)] = draft
        _take_over(local, full, stop, rounds + is_large)
    else:
        stop = step + 1 if is_large else N_STEPS + K
        _embed_again(local, scaler.columns, step - N_STEPS, stop - N_STEPS, scratch.single)
        progress[0] = stop, rounds + 1 if stop < N_STEPS + K else np.inf


@entry_point
def _take_over(local: Local, draft: Array, step: int, due: float) -> None:
    copy(draft.reshape(-1), (local.draft if step < N_STEPS else local.projection).reshape(-1))
    local.progress[0].step, local.progress[0].due = step, due


@entry_point
def _embed_again(local: Local, columns: Array, first: int, stop: int, spare: Array) -> None:
    """Embed the prototypes of some arms under the present metric, and solve their regressions."""
    kept, n_dims = local.prototypes, len(local.projection)
    z, rest = spare[:n_dims], spare[padded(n_dims) :]
    for arm in range(first, stop):
        for i in range(kept.size[arm]):
            embed(local.projection, columns, is_on_sphere(kept.kernel), kept.raw[arm, i], z, rest)
            place(kept.points[arm], i, z)
        refit(kept, arm, spare)
