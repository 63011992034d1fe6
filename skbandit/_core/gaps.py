"""What stands in for a gap in a column of numbers.

A gap counts as the column's median, where it misleads least. But then nothing shows that it is a
gap, unless the table has a category for that. So it counts as 0 if gaps are the rule, as in a
table of counts, or if they tell the class.
"""

import numpy as np

from .jit import Array, compiled

# Gaps tell the class if their chi-squared statistic exceeds its mean by so many standard errors.
_TELLING = 5.0


@compiled
def filled(value: float, fill: float) -> float:
    return fill if np.isnan(value) else value


def fill_gaps(table: Array, labels: Array, has_category: bool) -> Array:
    """Fill the gaps of a sample that has a line per column, and return which lines got zeros."""
    lines, is_zero = np.flatnonzero(np.isnan(table).any(axis=1)), np.zeros(len(table), bool)
    values = table[lines]
    gaps = np.isnan(values)
    n_set = table.shape[1] - gaps.sum(axis=1)
    is_zero[lines] = n_set == 0
    if not has_category:
        is_zero[lines] |= (2 * n_set < table.shape[1]) | _tell_the_class(gaps, labels)
    medians = np.sort(values, axis=1)[np.arange(len(lines)), n_set // 2]  # NaN sorts last
    table[lines] = np.where(gaps, np.where(is_zero[lines], 0.0, medians)[:, None], values)
    return is_zero


def _tell_the_class(gaps: Array, labels: Array) -> Array:
    known, gaps = labels[labels >= 0], gaps[:, labels >= 0]
    members = (known[:, None] == np.unique(known)).astype(np.float32)
    freedom = max(members.shape[1] - 1, 1)
    rate = gaps.sum(axis=1, keepdims=True) / max(len(known), 1)
    sizes = members.sum(axis=0)
    statistic = ((gaps @ members - rate * sizes) ** 2 / (rate * (1 - rate) * sizes + 1e-12)).sum(1)
    return statistic > freedom + _TELLING * np.sqrt(2 * freedom)
