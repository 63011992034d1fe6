"""Calibrators: parts that keep ``thresholds``, one per class, ``alpha`` and ``by_class``.

A class is in the set when its score reaches its threshold. Besides the hooks of every part,
a calibrator has ``refresh()``, to follow a new ``alpha``, and ``n_experts()``.
"""

from typing import Any

from ..evidence import Evidence, Miss
from ..jit import Array, generic
from ..round import Round, Work


@generic
def calibrate(
    calibrator: Any, feedback: Round, evidence: Evidence, miss: Miss, rates: Any, work: Work
) -> Any:
    """Learn from one round, and what was served in it. ``rates`` are from `set_rates`."""


@generic
def ties_left_out(calibrator: Any, k: int) -> Any:
    """Return the share of rows that leave out class ``k`` when its score equals its threshold."""


@generic
def report_experts(calibrator: Any, out: Array) -> Any:
    """Write each class's weights on the experts, if there are any, to ``out``."""
