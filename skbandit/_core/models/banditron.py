"""The Banditron of Kakade, Shalev-Shwartz and Tewari (2008)."""

from typing import NamedTuple

from ..jit import Array, implements, records
from ..numerics import argmax, copy, softmax
from ..parts import part
from ..round import Round, Work, label_estimate
from ..rows import Row
from . import forward, update
from .layers import Layer, apply, step_one

# The outputs have no scale. For the sets, the typical lead counts as so many logits.
_LEAD_IN_LOGITS = 4.0
# The lead grows as the weights do, so its mean covers about the last 1 / _RECENCY of the rounds.
_RECENCY = 4.0


@part("banditron", per_class=("output",), per_column=("output",))
class Banditron(NamedTuple):
    """The weights, and a running scale of their outputs that only the sets use."""

    output: Layer
    lead: Array  # how far the best output typically lies above the mean output

    @classmethod
    def new(
        cls, n_classes: int, n_features: int, fit_intercept: bool, is_sparse: bool
    ) -> "Banditron":
        output = Layer.plain(n_classes, n_features, 1.0, fit_intercept).for_rows(is_sparse)
        return cls(output, records(1, "typical", "rounds"))

    def coefficients(self) -> Array:
        """Return a row of weights per class, the intercept first."""
        return self.output.weights.values


@implements(forward, Banditron)
def _forward(model: Banditron, row: Row, work: Work) -> None:
    apply(model.output, row, work.decision)
    copy(work.decision, work.upper)
    lead = model.lead[0].typical
    softmax(work.decision, _LEAD_IN_LOGITS / lead if lead > 0 else 0.0, work.proba)


@implements(update, Banditron)
def _update(model: Banditron, row: Row, work: Work, feedback: Round) -> None:
    best = argmax(work.decision)
    step_one(model.output, best, row, -1.0)
    if feedback.reward > 0:
        step_one(model.output, feedback.arm, row, label_estimate(feedback))

    lead, K, total = model.lead[0], len(work.decision), 0.0
    for k in range(K):
        total += work.decision[best] - work.decision[k]
    lead.rounds += 1
    lead.typical += (total / K - lead.typical) * _RECENCY / (lead.rounds + _RECENCY - 1)
