"""What was served in the rounds whose feedback is still to come.

A model that has since learnt from related rows would score a round better than it did at
the time, so thresholds must learn from the scores and the set that were served. Feedback
finds its record by a hash of its row, its arm and its propensity, so users keep no ticket.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import Array, compiled, entry_point
from .numerics import copy, mix
from .parts import part
from .round import N_SERVED, Work, uniform_part

# The table stops growing at either size. It then forgets the older half of its records.
MOST_RECORDS, MOST_BYTES = 2**17, 2**27
_FIRST_RECORDS = 16
# Propensities are matched in steps of 1 / this, so a log may round them to three decimals.
_STEPS = 1000
# The columns of `Pending.links`. Its last line holds the counts `USED` and `WAITING`, the sum of
# UNIFORM and the latest ORDER. UNIFORM is a pull's `uniform_part`, in steps so that the sum stays
# exact, and ORDER numbers the rounds as they were decided.
KEY, NEXT, HEAD, UNIFORM, ORDER = range(5)
USED, WAITING = range(2)
_UNIFORM_STEPS = 2**30
# The column that a class gets in a record from before it was added.
NEW_CLASS = np.eye(N_SERVED, 1)


@part("pending")
class Pending(NamedTuple):
    """A hash table with chains, the latest record first. Links count from 1, and 0 is none.

    ``ids`` numbers the classes in the order in which they were added, so it outlasts their places.
    """

    served: Array
    links: Array
    ids: Array

    @classmethod
    def new(cls, n_classes: int) -> "Pending":
        served = np.zeros((0, N_SERVED, n_classes))
        return cls.load(np.zeros((0, 3), np.int64), served, np.arange(n_classes), 0)

    def largest(self) -> int:
        """Return the greatest number of records, which is a power of two."""
        return min(MOST_RECORDS, 1 << (MOST_BYTES // self.served.strides[0]).bit_length() - 1)

    def with_room(self, n: int) -> "Pending":
        """Return a table that takes ``n`` more records, at most half of `largest`."""
        if self.links.item(-1, USED) + n <= len(self.served):
            return self
        state, kept = self.save(), self.largest() // 2
        return self.load(
            state["keys"][-kept:], state["served"][-kept:], self.ids, state["latest"], n
        )

    def latest(self, n: int) -> Array:
        return self.served[self.links[-1, USED] - n : self.links[-1, USED]]

    def with_classes(self, places: Array) -> "Pending":
        """New classes count as in the set, so no earlier round is a miss of theirs."""
        state = self.save()
        ids = np.insert(self.ids, places, len(self.ids) + np.arange(len(places)))
        served = np.insert(state["served"], places, NEW_CLASS, axis=2)
        return self.load(state["keys"], served, ids, state["latest"])

    def save(self) -> dict[str, Any]:
        waiting = np.flatnonzero(self.links[: self.links[-1, USED], KEY] >= 0)
        keys = self.links[waiting[:, None], [KEY, UNIFORM, ORDER]]
        latest = self.links.item(-1, ORDER)
        return {"keys": keys, "served": self.served[waiting], "ids": self.ids, "latest": latest}

    @classmethod
    def load(
        cls, keys: Array, served: Array, ids: Array, latest: int, n_more: int = 0
    ) -> "Pending":
        size = 1 << (max(2 * len(keys), 2 * n_more, _FIRST_RECORDS) - 1).bit_length()
        table = cls(np.zeros((size, *served.shape[1:])), np.zeros((size + 1, 5), np.int64), ids)
        if len(keys):
            _keep_all(table, keys, served)
        table.links[-1, ORDER] = latest
        return table


@compiled
def _pull_key(pending: Pending, row_key: int, arm: int, propensity: float) -> int:
    return mix(row_key, pending.ids[arm] * (_STEPS + 2) + round(propensity * _STEPS) + 1)


@compiled
def _shortlist_key(pending: Pending, row_key: int, shown: Array) -> int:
    key = mix(row_key, 0)
    for k in range(len(shown)):
        key = mix(key, pending.ids[k]) if shown[k] else key
    return key


@compiled
def keep(pending: Pending, key: int, served: Array, uniform: float, order: int) -> None:
    """Add a record. There must be room for it."""
    links, bucket = pending.links, key & (len(pending.served) - 1)
    slot = links[-1, USED]
    links[slot, KEY], links[slot, NEXT], links[bucket, HEAD] = key, links[bucket, HEAD], slot + 1
    links[-1, USED] += 1
    links[-1, WAITING] += 1
    links[slot, ORDER] = links[-1, ORDER] = order
    links[slot, UNIFORM] = uniform * _UNIFORM_STEPS
    links[-1, UNIFORM] += links[slot, UNIFORM]
    copy(served.reshape(-1), pending.served[slot].reshape(-1))


@compiled
def keep_round(pending: Pending, work: Work, arm: int, shown: Array) -> None:
    """Add the record of the shortlist ``shown``, or if that is empty of a pull of ``arm``."""
    if len(shown):
        key, uniform = _shortlist_key(pending, work.key, shown), 0.0
    else:
        propensity = work.arm_probabilities[arm]
        key = _pull_key(pending, work.key, arm, propensity)
        uniform = uniform_part(work.arm_probabilities, propensity)
    keep(pending, key, work.served, uniform, pending.links[-1, ORDER] + 1)


@compiled
def awaited(pending: Pending) -> float:
    return pending.links[-1, UNIFORM] / _UNIFORM_STEPS


@compiled
def overtaken(pending: Pending, slot: int) -> int:
    """Return at least how many earlier rounds still wait, after that in ``slot`` was taken."""
    links = pending.links
    return max(links[-1, WAITING] - (links[-1, ORDER] - links[slot, ORDER]), 0)


@compiled
def take(pending: Pending, key: int) -> int:
    """Remove the latest record under ``key`` and return its slot, or else -1."""
    links, line, column = pending.links, key & (len(pending.served) - 1), HEAD
    while links[line, column]:
        slot = links[line, column] - 1
        if links[slot, KEY] == key:
            links[line, column], links[slot, KEY] = links[slot, NEXT], -1
            links[-1, WAITING] -= 1
            links[-1, UNIFORM] -= links[slot, UNIFORM]
            links[-1, USED] *= links[-1, WAITING] > 0  # an empty table starts over
            return slot
        line, column = slot, NEXT
    return -1


@compiled
def take_round(pending: Pending, row_key: int, arm: int, propensity: float, shown: Array) -> int:
    """Like `take`, for a round. A logged propensity may have been rounded a step away."""
    if len(shown):
        return take(pending, _shortlist_key(pending, row_key, shown))
    for step in (0, 1, -1):
        if pending.links[-1, WAITING]:
            rounded = max(propensity + step / _STEPS, 0.0)
            slot = take(pending, _pull_key(pending, row_key, arm, rounded))
            if slot >= 0:
                return slot
    return -1


@entry_point
def _keep_all(pending: Pending, keys: Array, served: Array) -> None:
    for i in range(len(keys)):
        keep(pending, keys[i, 0], served[i], keys[i, 1] / _UNIFORM_STEPS, keys[i, 2])
