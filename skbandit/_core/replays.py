"""Recognising rounds that the learner has learnt from before.

A model scores such rounds too well, so they are no evidence about its sets. One repeated
row proves nothing, since contexts may repeat by nature. Let rho be the stream's usual rate
of repeats. A CUSUM weighs each round by the likelihood ratio of "half of the rounds are
replays" to "none are",

    (1 + rho) / (2 rho)  for a repeat,    1 / 2  for a new round,

and the rounds count as replayed while the evidence exceeds `_ALARM`.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import Array, compiled, records
from .parts import part
from .simd import prefetch

# A fingerprint has one slot, which later rows take over. Half a megabyte is enough to
# recognise the replay of a log about twice as long as the table.
_SLOT_BITS = 17
# A slot holds this many bits about the feedback, below those about the row.
_FEEDBACK_BITS = 8
_FEEDBACK = (1 << _FEEDBACK_BITS) - 1
ANY_FEEDBACK = -1
_ALARM = 14.0  # odds of a million to one
_LEAST_RATE = 1e-3  # so that it takes at least three repeats to raise the alarm
# A log may hold this share of learnt rows beyond chance, which moves an estimate but little.
_TOLERATED = 0.02


@part("learnt rows")
class LearntRows(NamedTuple):
    """Fingerprints of the latest rows, and the state of the test."""

    slots: Array
    state: Array

    @classmethod
    def new(cls) -> "LearntRows":
        return cls(np.zeros(1 << _SLOT_BITS, np.int32), records(1, "rounds", "rate", "evidence"))

    def holds_too_many(self, keys: Array) -> bool:
        """Say whether clearly more of these rows were learnt than repeat by nature."""
        found = np.mean(self.slots[keys & (len(self.slots) - 1)] >> _FEEDBACK_BITS == _tag(keys))
        natural = 1 - (1 - self.state["rate"][0]) ** 2  # doubled, as the rate lags while it rises
        error = np.sqrt(max(natural * (1 - natural), _LEAST_RATE) / len(keys))
        return bool(found > natural + _TOLERATED + 4 * error)

    def save(self) -> dict[str, Any]:
        used = self.slots > 0
        return {"used": np.packbits(used), "tags": self.slots[used], "state": self.state}

    @classmethod
    def load(cls, used: Array, tags: Array, state: Array) -> "LearntRows":
        slots = np.zeros(8 * len(used), np.int32)
        slots[np.unpackbits(used).view(bool)] = tags
        return cls(slots, state)


@compiled
def _tag(key: Any) -> Any:
    return key >> 39 | 1


@compiled
def expect(learnt: LearntRows, row_key: int) -> None:
    """Fetch the row's slot early. Waiting for it would take a tenth of a Banditron's round."""
    prefetch(learnt.slots, row_key & (len(learnt.slots) - 1))


@compiled
def is_replay(learnt: LearntRows, row_key: int, feedback_key: int, genuine: bool) -> bool:
    """Note a round, and say whether it is part of a replay.

    A repeat has the same row and the same feedback, unless that is `ANY_FEEDBACK`. A round
    that is known to be ``genuine`` is only noted.
    """
    state, slot = learnt.state[0], row_key & (len(learnt.slots) - 1)
    same_row = learnt.slots[slot] >> _FEEDBACK_BITS == _tag(row_key)
    if not genuine:
        same_feedback = learnt.slots[slot] & _FEEDBACK == feedback_key & _FEEDBACK
        if same_row and (same_feedback or feedback_key == ANY_FEEDBACK):
            rate = max(state.rate, _LEAST_RATE, 1 / (state.rounds + 2))
            state.evidence = min(state.evidence + np.log((1 + rate) / (2 * rate)), 2 * _ALARM)
        else:
            state.evidence = max(state.evidence - np.log(2.0), 0.0)
        if state.evidence > _ALARM:
            return True
    learnt.slots[slot] = _tag(row_key) << _FEEDBACK_BITS | feedback_key & _FEEDBACK
    state.rounds += 1
    state.rate += (same_row - state.rate) * 4 / (state.rounds + 3)  # recent rounds weigh most
    return False
