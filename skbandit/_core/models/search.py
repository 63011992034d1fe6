"""The search for classes that have no known row yet, or none for too long.

With many classes, most mistakes are made while each is being found for the first time. An arm
that was wrong on one row is wrong on the rows like it, which the logits show. The arms are tried
in order: one that meets every kind of row in turn is found after half of them, and then no kind
has to try it. That costs about K^2 / 4 pulls, and a blind search K^2 / 2.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled, records
from ..parts import insert_classes, part

# An arm's claim to be tried is its bound, less this for each place in the order, and this for
# every K wrong pulls, so that a class that never occurs gives up its turn.
_PER_PLACE, _PER_SWEEP = 0.19, 0.6
# Later places count alike, or rare classes that come early would hold up common ones for ages.
_PLACES = 16
# The bonus of U arms that are sought is _SEARCH + _POOLING * log U. Any of them may be the row's
# class, and finding one pays later too.
_SEARCH, _POOLING = 1.1, 0.75
# A class with n known rows is sought again after this many times K n**2 rounds without another,
# since a wrong pull that was accepted by mistake would otherwise lose it for good.
_PATIENCE = 24.0
# An arm that must not lead stays so far behind.
_SLIGHTLY = 0.01


@part("search", per_class=("n_wrong", "is_added", "due"))
class Search(NamedTuple):
    """How often each class was ruled out while it was sought, and whether it was added later."""

    n_wrong: Array
    is_added: Array
    due: Array  # the round from which each class is sought
    clock: Array
    bonus: float = _SEARCH

    @classmethod
    def new(cls, K: int) -> "Search":
        return cls(np.zeros(K), np.zeros(K, bool), np.zeros(K), records(1, "rounds"))

    def with_classes(self, places: Array) -> "Search":
        grown = insert_classes(self, places)
        grown.is_added[places + np.arange(len(places))] = True
        return grown


@compiled
def mark_sought(search: Search, sought: Array) -> bool:
    """Write 1 for the classes that are sought and 0 for the rest, and say whether there are any."""
    now, is_searching = search.clock[0].rounds, False
    for k in range(len(sought)):
        sought[k] = search.due[k] <= now
        is_searching |= search.due[k] <= now
    return is_searching


@compiled
def note_known(search: Search, k: int, n_known: float) -> None:
    """Stop seeking class ``k``, which now has so many known rows."""
    search.due[k] = search.clock[0].rounds + _PATIENCE * len(search.due) * n_known**2
    search.is_added[k] = False


@compiled
def favour_next_arm(
    search: Search, sought: Array, n_known: Array, b: float, allowed: Array, upper: Array
) -> None:
    """Give the bonus of all sought arms to the one whose turn it is, and put the others behind.

    ``b`` is what being sought adds to a logit. An arm with a known row keeps its bound without it.
    """
    K, best, lead, place = len(sought), -1, -np.inf, 0
    for k in range(K):
        if sought[k] and (len(allowed) == 0 or allowed[k]):
            claim = upper[k] - _PER_PLACE * min(place, _PLACES)
            claim -= _PER_SWEEP * search.n_wrong[k] / K
            if claim > lead:
                best, lead = k, claim
            place += 1
    if place:
        upper[best] += search.bonus + _POOLING * np.log(place)
        for k in range(K):
            if sought[k] and k != best:
                as_known = upper[k] - b if n_known[k] else -np.inf
                upper[k] = max(min(upper[k], upper[best] - _SLIGHTLY), as_known)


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
