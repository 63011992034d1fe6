"""The search for classes that have no known row yet.

With many classes, most mistakes are made while each is being found for the first time. An arm
that was wrong on one row is wrong on the rows like it, which the logits show. The arms are tried
in order: one that meets every kind of row in turn is found after half of them, and then no kind
has to try it. That costs about K^2 / 4 pulls, and a blind search K^2 / 2.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled
from ..parts import part

# An arm's claim to be tried is its bound, less this for each place in the order, and this for
# every K wrong pulls, so that a class that never occurs gives up its turn.
_PER_PLACE, _PER_SWEEP = 0.19, 0.6
# The bonus of U arms that are sought is _SEARCH + _POOLING * log U. Any of them may be the row's
# class, and finding one pays later too.
_SEARCH, _POOLING = 1.1, 0.75
# An arm that must not lead stays so far behind.
_SLIGHTLY = 0.01


@part("search")
class Search(NamedTuple):
    """How often each class was ruled out while it was sought, and whether it was added later."""

    n_wrong: Array
    is_added: Array

    @classmethod
    def new(cls, K: int) -> "Search":
        return cls(np.zeros(K), np.zeros(K, bool))

    def with_classes(self, places: Array) -> "Search":
        return Search(np.insert(self.n_wrong, places, 0), np.insert(self.is_added, places, True))


@compiled
def favour_next_arm(search: Search, sought: Array, allowed: Array, upper: Array) -> None:
    """Give the bonus of all sought arms to the one whose turn it is, and put the others behind."""
    K, best, lead, place = len(sought), -1, -np.inf, 0
    for k in range(K):
        if sought[k] and (len(allowed) == 0 or allowed[k]):
            claim = upper[k] - _PER_PLACE * place - _PER_SWEEP * search.n_wrong[k] / K
            if claim > lead:
                best, lead = k, claim
            place += 1
    if place:
        upper[best] += _SEARCH + _POOLING * np.log(place)
        for k in range(K):
            if sought[k] and k != best:
                upper[k] = min(upper[k], upper[best] - _SLIGHTLY)


@compiled
def hold_back_added(search: Search, sought: Array, logits: Array) -> None:
    """Keep an added class from being the best guess until a row of it is known."""
    best = -np.inf
    for k in range(len(logits)):
        if not (sought[k] and search.is_added[k]):
            best = max(best, logits[k])
    for k in range(len(logits)):
        if sought[k] and search.is_added[k]:
            logits[k] = min(logits[k], best - _SLIGHTLY)
