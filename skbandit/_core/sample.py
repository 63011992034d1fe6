"""A sample of the stream's rows, from which scales and distances are learnt."""

from typing import Any, NamedTuple

import numpy as np

from .jit import Array, compiled, records
from .numerics import SAMPLE, uniform
from .parts import part
from .rows import Row, Rows, column

SAMPLE_SIZE = 2048
# Of a long stream, one row in so many enters, so the sample spans 16,384 rounds.
_THINNEST = 8
# Wide, dense rows fill this many non-zeros sooner, and then the sample has fewer rows.
_MOST_VALUES = 2**21
# With still more columns than this, rows are hashed text, and a sixteenth of that room is enough.
_HASHED_FROM = 2**15
# Repeats, or one class, may count in so many rounds for each other one, and in the second number
# more. A repeat is one of the third number of latest distinct rows.
_MOST_ODDS, _MOST_LEAD, _RECENT = 3, 32, 16


@compiled
def wrong_pull(arm: Any) -> Any:
    """Return the outcome that stands for a wrong pull of ``arm``. Given that, return the arm."""
    return -2 - arm


@part("sample")
class Sample(NamedTuple):
    """The non-zeros of the latest rows to enter, in a ring.

    Rows and values are counted as they enter, and number i lies at i modulo its array's length.
    A row's outcome is its label if that is known, else a `wrong_pull` or -1.
    """

    values: Array
    columns: Array
    rows: Array  # each row's first value, its outcome and its round
    state: Array
    recent: Array  # the keys of the latest distinct rows
    flood: Array
    seed: int

    @classmethod
    def new(cls, n_features: int, seed: int) -> "Sample":
        most = _MOST_VALUES if n_features < _HASHED_FROM else _MOST_VALUES // 16
        room = min(SAMPLE_SIZE * n_features, most)
        rows, state = np.zeros((SAMPLE_SIZE, 3), np.int64), records(1, "first", "end", "filled")
        watch = np.full(_RECENT, -1), records(1, "n_new", "repeats", "leader", "lead")
        return cls(np.zeros(room), np.zeros(room, np.int32), rows, state, *watch, seed)

    def _entries(self) -> Array:
        first, end, _ = map(int, self.state[0].tolist())
        return self.rows[np.arange(first, end) % SAMPLE_SIZE]

    def rounds(self) -> Array:
        """Return the round of each row, oldest first."""
        return self._entries()[:, 2]

    def read(self, since: float = 0, most: int = _MOST_VALUES) -> tuple[Rows, Array]:
        """Return the rows from round ``since`` on, oldest first, and their outcomes.

        They are the latest that hold about ``most`` values.
        """
        entries, filled = self._entries(), int(self.state["filled"][0])
        ends = np.append(entries[1:, 0], filled)[: len(entries)]
        entries = entries[(entries[:, 2] >= since) & (filled - ends <= most)]
        starts = np.append(entries[:, 0], filled)
        at = starts[0] % len(self.values)
        stop = at + filled - starts[0]
        values, columns = (
            np.concatenate([ring[at:stop], ring[: max(stop - len(ring), 0)]])
            for ring in (self.values, self.columns)
        )
        return Rows(values, columns, starts - starts[0]), entries[:, 1]

    def with_classes(self, places: Array) -> "Sample":
        rows = self.rows.copy()
        arms = np.maximum(rows[:, 1], wrong_pull(rows[:, 1]))
        shifts = np.searchsorted(np.sort(places), arms, side="right")
        rows[:, 1] += np.where(rows[:, 1] < 0, -shifts, shifts)
        flood = self.flood.copy()
        flood["lead"] = 0
        return self._replace(rows=rows, flood=flood)

    def save(self) -> dict[str, Any]:
        (values, columns, starts), outcomes = self.read()
        rows, room = np.c_[starts[:-1], outcomes, self.rounds()], len(self.values)
        values, columns, rows = (
            _compact(values, np.float32),
            _compact(columns, np.int16),
            _compact(rows, np.int32),
        )
        others = {"room": room, "recent": self.recent, "flood": self.flood, "seed": self.seed}
        return {"values": values, "columns": columns, "rows": rows, **others}

    @classmethod
    def load(cls, values: Array, columns: Array, rows: Array, room: int, **others: Any) -> "Sample":
        new = cls.new(-(-room // SAMPLE_SIZE), 0)._replace(**others)
        new.values[: len(values)], new.columns[: len(values)] = values, columns
        new.rows[: len(rows)], new.state[0] = rows, (0, len(rows), len(values))
        return new


def _compact(values: Array, dtype: Any) -> Array:
    """Return the values in the smaller type, if that loses nothing."""
    with np.errstate(over="ignore"):
        smaller = values.astype(dtype)
    return smaller if (smaller == values).all() else values


@compiled
def is_flood(sample: Sample, key: int, outcome: int) -> bool:
    """Say whether a few rows or one class have crowded out the rest, so a round must not count.

    A flood of some tickets, or of empty rows, would look like columns that have stopped varying.
    The leading class is found by a majority vote, after Boyer and Moore.
    """
    state, is_repeat = sample.flood[0], False
    for recent in sample.recent:
        is_repeat |= recent == key
    if not is_repeat:
        sample.recent[int(state.n_new) % _RECENT], state.n_new = key, state.n_new + 1
    state.repeats = _tally(state.repeats, is_repeat)
    if outcome >= 0 or wrong_pull(outcome) == state.leader:  # other wrong pulls tell nothing
        if state.lead == 0 and outcome >= 0:
            state.leader = outcome
        state.lead = _tally(state.lead, outcome == state.leader)
    return is_repeating(sample) or (state.lead > _MOST_LEAD and outcome != -1)


@compiled
def is_repeating(sample: Sample) -> bool:
    """Say whether the last row that `is_flood` saw was part of a flood of repeats."""
    return sample.flood[0].repeats > _MOST_LEAD


@compiled
def _tally(lead: float, is_more: bool) -> float:
    return max(min(lead, _MOST_LEAD) + (1 if is_more else -_MOST_ODDS), 0.0)


@compiled
def offer(sample: Sample, row: Row, width: int, outcome: int, t: int, age: float) -> None:
    """Let the row of round ``t`` enter with probability SAMPLE_SIZE / age, or at least 1 / 8.

    ``age`` counts the rounds since the start, or since the columns last changed. Only the first
    ``width`` columns are kept.
    """
    if uniform(sample.seed, SAMPLE, t) * min(age, _THINNEST * SAMPLE_SIZE) >= SAMPLE_SIZE:
        return
    state, room = sample.state[0], len(sample.values)
    start, n = int(state.filled), 0
    at = start % room
    for j in range(len(row.values)):
        if row.values[j] != 0 and column(row, j) < width and n < room:
            sample.values[at], sample.columns[at] = row.values[j], column(row, j)
            at, n = at + 1 if at + 1 < room else 0, n + 1
    entry = sample.rows[int(state.end) % SAMPLE_SIZE]
    entry[0], entry[1], entry[2] = start, outcome, t
    state.end += 1
    state.filled += n
    state.first = max(state.first, state.end - SAMPLE_SIZE)
    while state.filled - sample.rows[int(state.first) % SAMPLE_SIZE, 0] > room:
        state.first += 1


@compiled
def n_held(sample: Sample) -> int:
    return int(sample.state[0].end - sample.state[0].first)


@compiled
def early_row(sample: Sample, i: int) -> tuple[Row, int]:
    """Return row ``i`` and its outcome, from a sample that has lost no row yet."""
    is_last = i + 1 == sample.state[0].end
    at = slice(sample.rows[i, 0], int(sample.state[0].filled) if is_last else sample.rows[i + 1, 0])
    return Row(sample.values[at], sample.columns[at]), sample.rows[i, 1]
