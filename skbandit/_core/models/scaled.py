"""A model on scaled rows. It must leave ``work.features`` and ``work.single`` alone."""

from typing import Any, NamedTuple

from ..jit import implements
from ..parts import part
from ..round import Round, Work
from ..rows import Row
from ..scalers import Scaler, observe, scale
from . import forward, update


@part("scaled", per_class=("model",), per_column=("scaler", "model"))
class Scaled(NamedTuple):
    scaler: Scaler
    model: Any

    def takes_gaps(self) -> bool:
        return True

    def scratch_size(self) -> int:
        return max(self.scaler.scratch_size(), self.model.scratch_size())

    def until_upkeep(self) -> float:
        return self.scaler.until_upkeep()

    def upkeep(self, scratch: Any) -> "Scaled":
        self.scaler.upkeep(scratch)
        return self


@implements(forward, Scaled)
def _forward(model: Scaled, row: Row, work: Work) -> None:
    forward(model.model, scale(model.scaler, row, work.features, work.single), work)


@implements(update, Scaled)
def _update(model: Scaled, row: Row, work: Work, feedback: Round) -> None:
    update(model.model, observe(model.scaler, row, feedback.label, work), work, feedback)
