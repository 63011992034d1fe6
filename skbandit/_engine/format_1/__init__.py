"""Converts models saved in format 1, which named its parts and fields as the code then did."""

import sys
from typing import Any

from ..._core.parts import to_plain
from ..._core.pending import Pending
from ..._core.replays import LearntRows
from ..._input import feedback, labels
from .models import convert_model
from .sets import convert_sets

# Pickles of logs and of teaching learners name these modules.
sys.modules.update({"skbandit._feedback": feedback, "skbandit._labels": labels})

_READERS = {
    "Reader": "columns",
    "Vocabulary": "vocabulary",
    "Folding": "feature hashing",
    "External": "classifier",
}


def convert(state: dict[str, Any], is_seeded: bool) -> dict[str, Any]:
    """Return the state in format 2. Format 1 kept no memory of rounds, so those start empty."""
    old, reader = state["learner"], dict(state["reader"])
    reader["tag"] = _READERS[reader.pop("part")]
    if "pending" in reader:
        reader["held"] = reader.pop("pending")
    learner = {name: old[name] for name in ("allow_empty", "seed")}
    return {
        "learner": {
            "tag": "learner",
            **learner,
            "model": convert_model(old, reader),
            **convert_sets(old),
        },
        "reader": reader,
        "pending": to_plain(Pending.new(len(old["ledger"]["left_out"]))),
        "learnt": to_plain(LearntRows.new()),
        "draws": (old["seed"], int(old["counters"]["pulls"][0])) if is_seeded else None,
    }
