"""Two tests for a stream that has changed abruptly, after which old evidence would mislead."""

import numpy as np

from ..jit import Array, compiled, records
from ..memory import RECENCY

# On a steady stream either test raises a false alarm about once in e**ALARM tries.
ALARM = 13.0
# A calm excuses so many times its own evidence, since some surprises still come at once.
_CREDIT = 4.0


def new_cusum() -> Array:
    return records(1, "rate", "drift", "evidence", "calm_drift", "calm")


@compiled
def is_surprised_more(cusum: Array, surprised: bool, pace: float) -> bool:
    """Count a round, and say whether the odds of a surprise have doubled: Page's CUSUM test.

    The usual rate of surprises is their running mean, which moves at ``pace``. Where the feedback
    of wrong pulls comes later, a calm precedes each burst of them. So while a second test finds
    that the odds have halved, the evidence may sink below 0, and the burst only makes up for that.
    """
    state, step = cusum[0], surprised * np.log(2.0)
    state.calm = max(state.calm - step + state.calm_drift, 0.0)
    least = min(-_CREDIT * state.calm, state.evidence)
    state.evidence = max(state.evidence + step - state.drift, least)
    state.rate += pace * (surprised - state.rate)
    return state.evidence > ALARM


@compiled
def settle(cusum: Array, alpha: float) -> None:
    """Make the running rate the one to test against. Below ``alpha`` it is no threat."""
    state = cusum[0]
    state.drift = np.log1p(max(state.rate, alpha))
    state.calm_drift = -np.log1p(-state.rate / 2) * (state.rate > alpha)


def new_sightings(n_classes: int) -> Array:
    return records(n_classes, "count", "last", "gap", "squared_gap")


@compiled
def sight(sightings: Array, k: int, now: float) -> None:
    """Note that class ``k`` was found in round ``now``."""
    seen = sightings[k]
    if seen.count:
        gap, pace = now - seen.last, min(RECENCY / seen.count, 1.0)
        seen.gap += pace * (gap - seen.gap)
        seen.squared_gap += pace * (gap * gap - seen.squared_gap)
    seen.count += 1
    seen.last = now


@compiled
def has_vanished(sightings: Array, k: int, now: float) -> bool:
    """Say whether class ``k`` has not been found for ALARM times its usual gap.

    Gaps are weighted by their length, so that a class that comes in bursts does not vanish.
    """
    seen = sightings[k]
    return seen.count > ALARM and (now - seen.last) * seen.gap > ALARM * seen.squared_gap
