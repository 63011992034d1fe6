"""Models: parts (see `skbandit._core.parts`) that implement `forward` and `update`."""

from typing import Any

from ..jit import Array, generic, implements
from ..numerics import copy
from ..round import Round, Work
from ..rows import Row, Rows


@generic
def forward(model: Any, row: Row, work: Work) -> Any:
    """Fill ``work.decision``, ``work.proba`` and ``work.upper``. Change no state."""


@generic
def look_ahead(model: Any, rows: Rows, first: int, work: Work) -> Any:
    """Do any work that is quicker for row ``first`` and the next ``work.ahead`` rows at once.

    Their rounds follow in order, with ``work.ahead`` counting down to 0. `update` must keep
    what this has left in ``work`` up to date.
    """


@generic
def update(model: Any, row: Row, work: Work, feedback: Round) -> Any:
    """Learn from one round. ``work`` holds what `forward` left there for this row."""


@generic
def expected_reward(model: Any, work: Work, out: Array) -> Any:
    """Write each arm's expected reward to ``out``, after `forward`.

    A model that does not implement this pays 1 for the true class only, and gives ``proba``.
    """


@generic
def has_seen_general_rewards(model: Any) -> Any:
    """Say whether the stream has shown the model that no single class is right."""


@generic
def exploration_wanted(model: Any) -> Any:
    """Return the share of uniform pulls that the model needs to tell that."""


@implements(look_ahead, object)
def _row_by_row(model: Any, rows: Rows, first: int, work: Work) -> None:
    pass


@implements(exploration_wanted, object)
def _needs_none(model: Any) -> float:
    return 0.0


@implements(has_seen_general_rewards, object)
def _cannot_tell(model: Any) -> bool:
    return False


@implements(expected_reward, object)
def _probability_of_being_right(model: Any, work: Work, out: Array) -> None:
    copy(work.proba, out)
