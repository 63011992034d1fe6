"""Histogram bins for conformity scores on any scale.

Scores from 0 to 1 get 16 bins per doubling of their odds, and the others 8 per doubling of
their distance from that range. The leading bits of a float give such a bin at no cost.
"""

import numpy as np

from ..jit import compiled
from ..numerics import bits_of

N_INNER = 1024  # odds from 2**-44 to 2**20
N_OUTER = 256  # distances from 2**-12 to 2**20
N_BINS = N_INNER + 2 * N_OUTER
BINS_PER_DOUBLING = 16
_LEAST_ODDS, _LEAST_DISTANCE, _MOST = 2.0**-44, 2.0**-12, 2.0**20 - 1


@compiled
def bin_of(score: float) -> int:
    """Return the bin of a score. There are no branches, so that loops over classes vectorise."""
    odds = max(score, 0.0) / max(1 - score, 1e-16)
    inner = _leading_bits(odds, _LEAST_ODDS, 48)
    outer = 1 + _leading_bits(max(-score, score - 1), _LEAST_DISTANCE, 49)
    return N_OUTER + inner + (outer if score > 1 else 0) - (outer if score < 0 else 0)


@compiled
def _leading_bits(value: float, least: float, n_dropped: int) -> int:
    above = bits_of(min(value, _MOST) if value > least else least) - bits_of(least)
    return int(np.int64(np.uint64(above) >> np.uint64(n_dropped)))
