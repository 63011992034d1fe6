"""Reading what comes with the rows of a call: classes, logs, masks and the prior's answers."""

from collections import OrderedDict
from typing import Any

import numpy as np

from .._core.jit import Array
from .._core.loops import Logged
from .._input import tables
from .._input.allowed import check_allowed, check_choices_allowed
from .._input.labels import Encoder, check_classes
from .._input.logs import Log
from .._input.rows import count_rows
from .blocks import NO_MASK, NO_PRIOR, NO_VALUES, Contexts, build
from .classifiers import keys_of, log_prior
from .served import NO_RECORDS

_ANSWERS_KEPT = 1024


class Intake:
    """Turns checked rows and the X behind them into what ``engine`` takes. It changes no learner.

    ``named`` holds the classes in the order in which the user named them, if they did.
    """

    def __init__(self, engine: Any, encoder: Encoder, named: Any, prior: Any) -> None:
        self.engine, self.encoder, self.named, self.prior = engine, encoder, named, prior
        self._answers: OrderedDict[int, Array] = OrderedDict()

    def contexts(self, X: Any, rows: Any, allowed: Any = None, is_log: bool = False) -> Contexts:
        if rows is not X and not self.engine.takes_gaps:  # only a table has gaps
            rows = tables.without_gaps(rows)
        if allowed is None and self.prior is None:
            return build(Contexts, (rows, NO_PRIOR, NO_MASK))
        n, mask, prior = count_rows(rows), NO_MASK, NO_PRIOR
        if allowed is not None and n:
            mask = check_allowed(allowed, X, n, self.encoder, self.named)
        if self.prior is not None and n:
            kept = self._answers.pop(keys_of(rows).item(), None) if is_log and n == 1 else None
            prior = log_prior(self.prior, X, self.encoder) if kept is None else kept
        return Contexts(rows, prior, mask)

    def note_decision(self, contexts: Contexts) -> None:
        """Keep the prior's answer for a single row until its feedback comes.

        For one row, a scikit-learn classifier takes many times as long as the rest of the round.
        """
        if self.prior is not None and count_rows(contexts.features) == 1:
            self._answers[keys_of(contexts.features).item()] = contexts.prior
            if len(self._answers) > _ANSWERS_KEPT:
                self._answers.popitem(last=False)

    def rounds(self, X: Any, rows: Any, log: Log, allowed: Any) -> tuple[Contexts, Logged]:
        table, shown, propensity, texts = log.encode(self.encoder)
        if not len(shown):
            shown, propensity = NO_MASK, NO_VALUES
        contexts = self.contexts(X, rows, allowed, is_log=True)
        if contexts.allowed.size:
            check_choices_allowed(contexts.allowed, table[:, 0].astype(np.intp), shown)
        records = NO_RECORDS if texts is None else self.engine.read_served(texts, table)
        return contexts, Logged(table, shown, propensity, records)

    def check_same_classes(self, classes: Any) -> None:
        known, codes = self.encoder.classes, self.encoder.find(check_classes(classes, named=True))
        if len(codes) != len(known) or codes.min() < 0:
            raise ValueError(
                f"classes={classes!r} is not the same as the known classes "
                f"{known.tolist()}. {self.encoder.advice}"
            )


def plain_log(table: Array) -> Logged:
    """Return the log of single pulls or labels that has nothing but its table."""
    return Logged(table, NO_MASK, NO_VALUES, NO_RECORDS)
