"""Robust scaling of the columns, so that no default depends on the data's units.

A value x becomes ``gain * clip((x - centre) * factor, -cap, cap)``. The centre is the column's
median in a sample of the stream, so a column that is mostly zero stays so. The gain gives a
typical row the length 1. All are learnt again at growing intervals, and soon after a change.
"""

from typing import Any, NamedTuple

import numpy as np

from .gaps import fill_gaps, filled
from .jit import Array, compiled, entry_point, records, subroutine
from .numerics import copy
from .parts import part
from .round import Work
from .rows import Row, Rows, column, densify, get_row
from .sample import SAMPLE_SIZE, Sample, is_flood, offer

# The lines of `Scaler.columns`. PLACE is 1 + a column's place among the centred ones, or 0.
# FILL is the value that stands in for a gap, which is NaN in a row.
CENTRE, FACTOR, CAP, PLACE, FILL = range(5)
# Scaled values are capped here, so that one wild value decides little.
_CAP = 4.0
# Where a column's larger deviations jump by this factor, those beyond are missing-value codes.
_WILD = 10
# A spread is the size that one in so many deviations exceeds.
_TAIL = 10
# Beside words, a column that is set in this share of the rows is no word, however common.
_NEARLY_ALL = 0.9
# The scales come from the latest rows that hold so many values, to bound the time.
_ENOUGH_VALUES = 2**18
# The factor of a column that has never varied. Its cap is 1, so it shows only a sign.
_UNKNOWN = 1e30
# A deviation that is kept in single precision is held within this size.
_LARGEST_SINGLE = 1e30
# Rows are taken for text while fewer than one value in so many is set in the median row.
SPARSE = 25
# A table's sentence comes with the length 1. Scaled, one of rare words has this length, so that
# it holds its own beside many columns. A word is rare if it is in at most one row in so many.
_SENTENCE, _RARE = 5.0, 100
# A table is taken for text if its words' squares add up to this much for each other value.
_WORDY = 1.5
# The scales are learnt after 2, 4, 8 and 16 rounds, and then whenever the stream has grown by
# this factor. From twice the sample's size on it need only double, up to the longest wait.
_GROWTH = 4
_LONGEST_WAIT = 32768
# A column has changed if its variance, or its share of capped values, differs by this ratio
# from that of an earlier window of rounds. The floor, added to both, keeps rare values out of it.
_WINDOW = 256
_CHANGE, _FLOOR = 8.0, 0.015
# Scales that differ by less than this ratio leave those statistics comparable.
_SAME_SCALE = 1.25
# The scales are learnt so many rounds after a change, when the sample has enough new rows.
_AFTER_CHANGE = 2 * _WINDOW
# So close to the upkeep a flood counts too. Stopping there would leave the engine tiny blocks.
_NEARLY_DUE = 64


class Scaling(NamedTuple):
    """Scales that have been learnt and are ready for `install`."""

    columns: Array
    gain: float
    unit: float
    dense: bool
    is_text: bool
    n_outdated: int  # so many of the sample's oldest rows are in other units


@part("scaler", per_class=("sample",), per_column=("columns", "centred", "window"))
class Scaler(NamedTuple):
    """The scales, the sample that they come from, and the statistics that notice a change.

    In a table each column has a unit of its own, and so do the first ``n_own`` of any data. In
    text the columns that are mostly zero share one, because the relative sizes of TF-IDF values
    carry information. A table's words get their IDF here. Such columns have the cap 0 until they
    first occur.
    """

    columns: Array
    centred: Array  # begins with the columns whose centre is not 0
    window: Array  # three sums, then the largest variance and least capped share of any window
    sample: Sample
    state: Array
    n_features: int
    n_own: int

    @classmethod
    def new(cls, width: int, n_features: int, n_own: int, seed: int) -> "Scaler":
        """``width`` is that of the rows now, which may grow to ``n_features``."""
        state = records(1, "rounds", "changed", "due", "gain", "unit", "n_centred", "dense")
        state["due"], state["dense"] = 2, n_own == n_features
        columns, window = np.zeros((5, width)), np.zeros((5, width), np.float32)
        sample = Sample.new(n_features, seed)
        return cls(columns, np.zeros(width, np.int32), window, sample, state, n_features, n_own)

    def is_table(self) -> bool:
        return self.n_own == self.n_features

    def scratch_size(self) -> int:
        return self.columns.shape[1] + 1

    def until_upkeep(self) -> float:
        """A change that the next window shows can bring the upkeep forward."""
        rounds = self.state["rounds"].item(0)
        return min(self.state["due"].item(0) - rounds, _WINDOW - rounds % _WINDOW + _AFTER_CHANGE)

    def in_raw_units(self, weights: Array) -> Array:
        """Return linear weights, the intercept first, as they apply to rows within the caps."""
        centre, factor = self.columns[CENTRE], self.columns[FACTOR]
        slopes = weights[:, 1:] * np.where(factor < _UNKNOWN, factor * self.state["gain"], 0.0)
        return np.c_[weights[:, 0] - slopes @ centre, slopes]

    def upkeep(self, scratch: Any) -> None:
        install(self, self.learn())

    def learn(self) -> Scaling:
        """Return the scales that suit the sample, or its rows since a change of units."""
        changed, rounds = self.state["changed"][0], self.state["rounds"][0]
        if changed and rounds - changed <= _AFTER_CHANGE:
            recent = _scaling(self, *self.sample.read(changed, _ENOUGH_VALUES))
            if _in_other_units(self.columns, recent.columns):
                return recent._replace(n_outdated=int((self.sample.rounds() < changed).sum()))
        return _scaling(self, *self.sample.read(most=_ENOUGH_VALUES))


def _scaling(scaler: Scaler, rows: Rows, outcomes: Array) -> Scaling:
    (values, at, starts), width = rows, len(scaler.centred)
    n, columns = len(starts) - 1, np.zeros((5, width))
    if has_gaps := (is_gap := np.isnan(values)).any():
        values, at, starts = values[~is_gap], at[~is_gap], np.r_[0, np.cumsum(~is_gap)][starts]
    is_text = SPARSE * np.median(np.diff(starts)) < scaler.n_features
    dense = scaler.is_table() or not (is_text or scaler.n_own)
    own, unit, squares = np.ones(width, bool), 0.0, 0.0
    if not dense:
        counts, sizes = np.bincount(at, minlength=width), np.abs(values)
        own = (np.arange(width) < scaler.n_own) | (counts >= max(_NEARLY_ALL * n, _GROWTH))
        if scaler.n_own:
            rarity = np.log1p(n / np.maximum(counts, max(n / _RARE, 1))) / np.log1p(min(n, _RARE))
            unit, columns[FACTOR] = 1 / _SENTENCE, _SENTENCE * rarity
        else:
            if len(shared := sizes[~own[at]]):
                unit = np.sort(shared)[len(shared) - 1 - len(shared) // _TAIL]
                own |= np.bincount(at, sizes, width) > _CAP * unit * counts  # amounts beside words
            columns[FACTOR] = 1 / unit if unit else _UNKNOWN
        squares = (np.minimum(sizes * columns[FACTOR, at], _CAP)[~own[at]] ** 2).sum() / n
        if scaler.n_own:
            is_text = n * squares > _WORDY * np.count_nonzero(at < scaler.n_own)
        columns[CAP] = (_CAP if unit else 1.0) * (scaler.columns[CAP] > 0)
    if own.any():
        table = np.zeros((np.count_nonzero(own), n))
        _spread_out(rows, np.where(own, np.cumsum(own) - 1, -1), table)
        is_zero = has_gaps and fill_gaps(table, outcomes, 0 < scaler.n_own < scaler.n_features)
        centre, spread, sizes = _centre_and_spread(table)
        columns[FILL, own] = np.where(is_zero, 0.0, centre)
        factor = 1 / np.maximum(spread, 1 / _UNKNOWN)
        columns[:PLACE, own] = centre, factor, np.where(spread > 0, _CAP, 1.0)
        scaled = np.minimum(sizes * factor[:, None], _CAP)
        squares += np.vdot(scaled, scaled) / n
    centred = columns[CENTRE] != 0
    columns[PLACE] = centred * np.cumsum(centred)
    gain = float(1 / np.sqrt(squares or 1.0))
    return Scaling(columns, gain, float(unit), bool(dense), bool(is_text), 0)


@entry_point
def _spread_out(rows: Rows, lines: Array, table: Array) -> None:
    """Write column c of the rows to line ``lines[c]`` of the table, unless that is -1."""
    for i in range(table.shape[1]):
        for j in range(rows.starts[i], rows.starts[i + 1]):
            if lines[rows.columns[j]] >= 0:
                table[lines[rows.columns[j]], i] += rows.values[j]


def tabulate(scaler: Scaler, width: int) -> tuple[Array, Array]:
    """Return the sample's first ``width`` columns, scaled but without the gain, and outcomes."""
    rows, outcomes = scaler.sample.read()
    table = np.empty((len(outcomes), width), np.float32)
    _tabulate(rows, scaler.columns, np.empty(width), table)
    return table, outcomes


@entry_point
def _tabulate(rows: Rows, columns: Array, spare: Array, table: Array) -> None:
    factor, cap = columns[FACTOR], columns[CAP]
    for i in range(len(table)):
        line = table[i]
        deviations(columns, get_row(rows, i), spare, line)
        for c in range(len(line)):
            line[c] = standardise(line[c], factor[c], cap[c])


@compiled
def deviations(columns: Array, row: Row, spare: Array, out: Array) -> None:
    """Write the row's first ``len(spare)`` columns less their centres, in single precision."""
    centre, fill = columns[CENTRE], columns[FILL]
    densify(row, spare)
    for c in range(len(spare)):
        out[c] = standardise(filled(spare[c], fill[c]) - centre[c], 1.0, _LARGEST_SINGLE)


def _centre_and_spread(values: Array) -> tuple[Array, Array, Array]:
    """Return each line's median, its spread and its sorted deviations from the median.

    The spread is the 90th percentile of the deviations that are neither zero nor wild. Outliers
    do not inflate that, and a rarely set column is not blown up as by its standard deviation.
    """
    width, n = values.shape
    values.sort(axis=1)
    centre, every = values[:, n // 2].copy(), np.arange(width)
    sizes = np.abs(values - centre[:, None], out=values)
    sizes.sort(axis=1)
    n_zero = (sizes == 0).sum(axis=1)
    lower, upper = sizes[:, n // 2 : -1], sizes[:, n // 2 + 1 :]
    jumps = np.c_[(upper > _WILD * lower) & (lower > 0), np.ones(width, bool)]
    n_tame = n // 2 + 1 + jumps.argmax(axis=1)
    return centre, sizes[every, n_tame - 1 - (n_tame - n_zero) // _TAIL], sizes


def _in_other_units(old: Array, new: Array) -> bool:
    """Say whether a column that varies has moved or stretched beyond the cap."""
    varies = (old[FACTOR] < _UNKNOWN) & (new[FACTOR] < _UNKNOWN) & (old[CAP] > 0)
    is_far = _is_far(old[CENTRE], old[FACTOR], new[CENTRE], new[FACTOR], _CAP)
    return bool(is_far[varies].any())


@compiled
def _is_far(centre: Any, factor: Any, new_centre: Any, new_factor: Any, ratio: float) -> Any:
    """Say whether scales differ by more than ``ratio``, or centres by ``ratio - 1`` spreads."""
    has_moved = np.abs(new_centre - centre) * factor > ratio - 1
    return has_moved | (factor > ratio * new_factor) | (new_factor > ratio * factor)


@entry_point
def install(scaler: Scaler, scaling: Scaling) -> None:
    """Take over new scales, in one compiled call that no interrupt can split."""
    state = scaler.state[0]
    old, new = scaler.columns, scaling.columns
    for c in range(len(scaler.centred)):  # a column in other units starts its watch afresh
        if _is_far(old[CENTRE, c], old[FACTOR, c], new[CENTRE, c], new[FACTOR, c], _SAME_SCALE):
            scaler.window[3, c] = 0
    copy(scaling.columns.reshape(-1), scaler.columns.reshape(-1))
    state.gain, state.unit, state.dense = scaling.gain, scaling.unit, scaling.dense
    state.n_centred = 0
    for c in range(len(scaler.centred)):
        if scaler.columns[PLACE, c]:
            scaler.centred[int(state.n_centred)] = c
            state.n_centred += 1
    scaler.sample.state[0].first += scaling.n_outdated
    age = state.rounds - state.changed
    wait = (_GROWTH - 1) * age if _GROWTH**2 <= age < 2 * SAMPLE_SIZE else min(age, _LONGEST_WAIT)
    state.due = state.rounds + wait


@compiled
def standardise(deviation: float, factor: float, cap: float) -> float:
    return min(max(deviation * factor, -cap), cap)


@compiled
def _last_scaled(scaler: Scaler, double: Array, single: Array) -> Row:
    n = int(single[len(scaler.centred)])
    return Row(single[:n], double.view(np.int32)[: 0 if scaler.state[0].dense else n])


@compiled
def scale(scaler: Scaler, row: Row, double: Array, single: Array) -> Row:
    """Return the scaled row, which lives at the start of the two scratch arrays."""
    state, out, width = scaler.state[0], single, len(scaler.centred)
    centre, factor, cap = scaler.columns[CENTRE], scaler.columns[FACTOR], scaler.columns[CAP]
    gain, n, fill = state.gain, width, scaler.columns[FILL]
    if state.dense:
        densify(row, double[:width])
        for c in range(width):
            out[c] = gain * standardise(filled(double[c], fill[c]) - centre[c], factor[c], cap[c])
    else:
        columns, n = double.view(np.int32), int(state.n_centred)
        for i in range(n):  # a zero in a centred column is not zero after scaling
            c = columns[i] = scaler.centred[i]
            out[i] = gain * standardise(-centre[c], factor[c], cap[c])
        for j in range(len(row.values)):
            k = column(row, j)
            value = filled(row.values[j], fill[k])
            if value != 0 and cap[k] > 0:
                i = int(scaler.columns[PLACE, k]) - 1
                if i < 0:
                    i, n = n, n + 1
                columns[i] = k
                out[i] = gain * standardise(value - centre[k], factor[k], cap[k])
    out[width] = n
    return _last_scaled(scaler, double, single)


@compiled
def observe(scaler: Scaler, row: Row, outcome: int, work: Work) -> Row:
    """Learn from a row that `scale` has just been run on, and return it scaled."""
    state, double, single, is_new = scaler.state[0], work.features, work.single, False
    if not state.dense:
        for j in range(len(row.values)):
            c = column(row, j)
            if scaler.columns[CAP, c] == 0 and abs(row.values[j]) > 0:
                scaler.columns[FACTOR, c] = 1 / state.unit if state.unit else _UNKNOWN
                scaler.columns[CAP, c], is_new = _CAP if state.unit else 1.0, True
    if is_new:
        scale(scaler, row, double, single)
    scaled = _last_scaled(scaler, double, single)
    if not is_flood(scaler.sample, work.key, outcome) or state.due - state.rounds < _NEARLY_DUE:
        age = state.rounds - state.changed
        offer(scaler.sample, row, len(scaler.centred), outcome, int(state.rounds), age)
        state.rounds += 1
        _watch(scaler, scaled)
    return scaled


@subroutine
def _watch(scaler: Scaler, scaled: Row) -> None:
    """Add a row to the window. At its end, compare each column with the earlier windows."""
    state, window = scaler.state[0], scaler.window
    if state.rounds <= _WINDOW:
        return
    sums, squares, capped = window[0], window[1], window[2]
    one, inverse, edge = np.float32(1), np.float32(1 / state.gain), np.float32(0.99 * _CAP)
    for j in range(len(scaled.values)):
        c, value = column(scaled, j), scaled.values[j] * inverse
        bounded = min(max(value, -one), one)
        sums[c] += bounded
        squares[c] += bounded * bounded
        capped[c] += np.float32(abs(value) > edge)
    if int(state.rounds) % _WINDOW:
        return
    has_changed, most, least = False, window[3], window[4]
    for c in range(len(sums)):
        variance = _FLOOR + squares[c] / _WINDOW - (sums[c] / _WINDOW) ** 2
        share = _FLOOR + capped[c] / _WINDOW
        differs = _differ(variance, most[c]) | _differ(share, least[c])
        has_changed |= differs if most[c] else share > 0.5
        sums[c], squares[c] = variance, share
    is_news = has_changed and state.due > state.rounds + _AFTER_CHANGE
    if is_news:
        state.changed, state.due = state.rounds, state.rounds + _AFTER_CHANGE
    for c in range(len(sums)):
        afresh = is_news or most[c] == 0
        most[c] = sums[c] if afresh else max(most[c], sums[c])
        least[c] = squares[c] if afresh else min(least[c], squares[c])
        sums[c] = squares[c] = capped[c] = 0


@compiled
def _differ(a: float, b: float) -> bool:
    return max(a, b) > _CHANGE * min(a, b)
