"""Setting up a simulated stream for the compiled loop."""

from typing import Any

import numpy as np

from .._core.jit import Array
from .._core.loops import Simulation

# Thresholds and expert weights are recorded at most this many times in a run.
_SNAPSHOTS = 512


def bytes_per_round(n_classes: int, shortlists: bool) -> int:
    """Return the size of what `new_simulation` records."""
    return 42 + n_classes * (1 + 9 * shortlists)


def new_simulation(
    index: Array,
    answers: Array,
    n_classes: int,
    *,
    has_sets: bool = False,
    shortlists: bool = False,
    n_experts: int | None = None,
    **settings: Any,
) -> Simulation:
    """Return the buffers for playing the rows ``index``. ``settings`` are their other fields.

    ``answers`` has each row's class as a position, or each row's reward for every arm.
    Thresholds are recorded, with the weights of any experts, unless ``n_experts`` is None.
    """
    n, is_table = len(index), answers.ndim == 2
    period = 1 << (max(n - 1, 0) // _SNAPSHOTS).bit_length()
    n_snapshots = 0 if n_experts is None else (n - 1) // period + 1
    shown = (n, n_classes) if shortlists else (1, 0)
    return Simulation(
        order=index,
        label=(answers.argmax(axis=1) if is_table else answers)[index],
        table=answers if is_table else np.zeros((0, 0)),
        corrected=np.zeros(0, bool),
        lost=np.zeros(0, bool),
        arm=np.zeros(n, np.int64),
        reward=np.zeros(n),
        propensity=np.zeros(n),
        sets=np.zeros((n if has_sets else 0, n_classes), bool),
        shown=np.zeros(shown, bool),
        shown_propensity=np.zeros(shown),
        thresholds=np.zeros((n_snapshots, n_classes)),
        expert_weights=np.zeros((n_snapshots, n_classes, n_experts or 0)),
        period=period,
        n_distinct=len(answers),
        is_traffic=False,
        batch_size=1,
        delay=0,
        max_size=n_classes,
    )._replace(**settings)


def feedback_of(run: Simulation, rounds: Any) -> Array:
    """Return the rounds as the table of a log. Lost feedback is a shortlist that told nothing."""
    reward, is_pull = run.reward[rounds], run.shown.size == 0
    is_heard = ~run.lost[rounds] if len(run.lost) else True
    is_told = (reward == 1) | (run.corrected[rounds] if len(run.corrected) else False)
    arm = np.where(is_heard & is_pull, run.arm[rounds], -1)
    label = np.where(is_heard & is_told, run.label[rounds], -1)
    return np.column_stack([arm, reward, run.propensity[rounds], label])


def labels_told(table: Array, n_classes: int) -> tuple[Array, Array]:
    """Return the class that each line of a log's table tells, or -1, and its chance of doing so."""
    arm, reward, propensity, label = table.T
    is_right = (arm >= 0) & (reward == 1)
    if n_classes == 2:  # any pull tells it
        return np.where(is_right, arm, np.where(arm >= 0, 1 - arm, label)), np.ones(len(arm))
    return np.where(is_right, arm, label), np.where(is_right, propensity, 1.0)
