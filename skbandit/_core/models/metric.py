"""The distance between rows: a projection, learnt from the scaler's sample in three steps."""

import numpy as np

from ..jit import Array, compiled, subroutine
from ..rows import dense, multiply
from ..scalers import CAP, FACTOR, Scaler, standardise
from .directions import column_weights, principal_directions, separating
from .kernels import normalise

# Wider rows are projected on so many directions. Twice as many gain little even on images.
MAX_DIMENSIONS = 64
N_STEPS = 3
# The typical distance between two rows after embedding, at a bandwidth of 1.
_DISTANCE = 2.0


@compiled
def is_narrow(scaler: Scaler) -> bool:
    """Say whether this is a table of so few columns that centroids would only mislead."""
    return scaler.n_own == scaler.n_features <= MAX_DIMENSIONS


@subroutine
def embed(
    projection: Array, columns: Array, on_sphere: bool, x: Array, z: Array, spare: Array
) -> None:
    """Write ``projection @ clip(x * factor)`` to ``z``, for a row ``x`` less its centre."""
    factor, cap, scaled = columns[FACTOR], columns[CAP], spare[: len(x)]
    for j in range(len(x)):
        scaled[j] = standardise(x[j], factor[j], cap[j])
    multiply(projection, 0, dense(scaled), z)
    if on_sphere:  # the constant coordinate keeps the row's length recoverable
        z[len(z) - 1] = 1.0
        normalise(z)


def improve(
    step: int, draft: Array, old: Array, table: Array, labels: Array, bandwidth: float
) -> Array:
    """Return the draft of the projection after one more step on the scaled sample ``table``.

    The first step weighs the columns, the second finds the directions in which the weighted rows
    vary, and the third shapes and scales those. A draft has at most as many rows as ``old``.
    """
    if step == 0:
        return column_weights(table, labels)[None]
    used = np.flatnonzero(draft.any(axis=0))
    if len(used) == 0:
        return draft
    if step == 1:
        basis = principal_directions(table, used, draft[0, used], len(old))
        draft = np.zeros((len(basis), table.shape[1]), np.float32)
        draft[:, used] = basis
        return draft
    basis = draft[draft.any(axis=1)]
    points = table @ basis.T
    shape = separating(points, labels)
    spread = np.sqrt(2 * (points @ shape.T).var(axis=0).sum())
    basis = shape @ basis * (_DISTANCE / bandwidth / spread if spread > 0 else 0.0)
    # A rotation changes no distance. Take the one nearest to the old projection, so
    # that weights learnt on the old coordinates still apply.
    left, _, right = np.linalg.svd(old @ basis.T, full_matrices=False)
    return left @ right @ basis
