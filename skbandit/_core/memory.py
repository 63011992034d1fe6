"""How fast the default calibrator and policy forget."""

from .jit import compiled

# Memory spans one part in this many of the stream so far, to follow a model that improves.
RECENCY = 2.0
# It stops growing once it holds this many misses of each class, to follow slow drift.
MISSES_KEPT = 200.0


@compiled
def memory(age: float, n_groups: int, alpha: float) -> float:
    """Return over how many rounds a weight fades by the factor e, after ``age`` rounds.

    That is age / RECENCY, kept between the rounds that allow each of ``n_groups`` one miss
    and those that allow it MISSES_KEPT.
    """
    one_miss = n_groups / alpha
    return min(max(age / RECENCY, one_miss), MISSES_KEPT * one_miss)
