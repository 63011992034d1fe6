"""The short way for a service that passes one row of numbers in each call.

Checking and packing a row in the general way takes several times as long as its round. Here it
is copied into a block that is built once. Any other input is declined, and goes the general way.
"""

from typing import Any

import numpy as np

from .._core import loops
from .._core.jit import Array
from .._core.round import STREAM
from .._core.rows import are_within
from .._input.validation import LARGEST_VALUE
from .blocks import Contexts
from .engine import Engine
from .intake import plain_log
from .readers import Reader


class SingleRounds:
    """For rows with no prior and no mask. The caller keeps all writers out."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.row = engine, np.zeros((1, engine.reader.width))
        self.block = engine.block(Contexts(self.row), None, True, True)
        self.log = plain_log(np.full((1, 4), -1.0))

    @classmethod
    def of(cls, engine: Engine) -> "SingleRounds | None":
        """Return None unless the engine takes rows as they are, and runs no code of a user's."""
        has_functions = engine.score_function or engine.policy_function
        return cls(engine) if type(engine.reader) is Reader and not has_functions else None

    def takes(self, X: Any) -> bool:
        """Copy X into the block if it is one row of valid numbers, and say whether it was."""
        if type(X) is not np.ndarray or X.shape != self.row.shape or X.dtype.kind not in "biuf":
            return False
        self.row[...] = X
        return are_within(self.row, LARGEST_VALUE)

    def pull(self) -> tuple[Array, Array]:
        engine, arm, propensity = self.engine, np.empty(1, np.int64), np.empty(1)
        with engine.deciding:
            engine.pending = pending = engine.pending.with_room(1)
            draws = engine.draws.state
            engine.call(
                loops.pull_rows, self.block, pending, draws, arm, propensity, engine.scratch
            )
        return arm, propensity

    def learn(self, arm: int, reward: float, propensity: float) -> None:
        engine, log, table = self.engine, self.log, self.log.table
        table[0, 0], table[0, 1], table[0, 2] = arm, reward, propensity
        engine.learner.model.check_room(1)
        if not engine.takes_calmly():
            return engine.learn(Contexts(self.row), log)
        pending, learnt = engine.pending, engine.learnt
        engine.call(loops.learn_rows, self.block, pending, learnt, log, STREAM, engine.scratch)
