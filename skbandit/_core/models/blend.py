"""A learner that starts as a prior, and learns how far to trust it.

The logits are ``trust * log prior + weight * the model's own logits``, from a trust of 1 and a
weight of 0. Both follow the gradient of the feedback's likelihood. The model learns from the
errors of the blend, so it learns a correction. If the trust falls to 0, it learns as if alone.
"""

from typing import Any, NamedTuple

from ..jit import Array, compiled, implements, records
from ..numerics import copy, softmax
from ..parts import part
from ..round import Round, Work
from ..rows import Row, Rows
from . import (
    expected_reward,
    exploration_wanted,
    forward,
    has_seen_general_rewards,
    look_ahead,
    update,
)
from .given import Given
from .layers import tune
from .losses import FLEXIBLE_CAP, feedback_likelihood

TRUST, OWN = range(2)
# Adagrad's rate for both. A flat or a wrong prior gets its trust within some tens of rounds.
_RATE = 1.0
# The weight starts with this sum of squared gradients, so it takes hundreds: a model that has
# seen only the prior's favourites looks better on them than it is.
_CAUTION = 30_000.0
# No log probability counts as less than this, so that evidence can outweigh it.
_LEAST_LOG = -14.0
# Some trust always remains, so that the prior still decides while the weight is 0.
_LEAST_TRUST = 0.001
# With general rewards the trust falls by this share a round: the regressions need some hundreds.
_FADING = 0.002


@part("blend", per_class=("model",), per_column=("model",))
class Blend(NamedTuple):
    model: Any
    terms: Array
    n_classes: int
    takes_over: bool  # whether the model gets the weight that the prior loses

    @classmethod
    def new(cls, model: Any, n_classes: int) -> "Blend":
        terms = records(2, "weight", "squares")
        terms["weight"][TRUST], terms["squares"][OWN] = 1.0, _CAUTION
        # A user's model is not trained on the blend's errors, so it must earn all of its weight.
        return cls(model, terms, n_classes, not isinstance(model, Given))

    def with_classes(self, places: Array) -> "Blend":
        n_classes = self.n_classes + len(places)
        return self._replace(model=self.model.with_classes(places), n_classes=n_classes)

    def takes_gaps(self) -> bool:
        return self.model.takes_gaps()

    def scratch_size(self) -> int:
        return self.model.scratch_size() + 2 * self.n_classes

    def check_room(self, n_rounds: int) -> None:
        self.model.check_room(n_rounds)

    def until_upkeep(self) -> float:
        return self.model.until_upkeep()

    def upkeep(self, scratch: Any) -> "Blend":
        model = self.model.upkeep(scratch)
        return self if model is self.model else self._replace(model=model)


@compiled
def _places(work: Work) -> tuple[Array, Array]:
    """Return where the two terms lie."""
    K, end = len(work.proba), len(work.hidden)
    return work.hidden[end - 2 * K : end - K], work.hidden[end - K :]


@implements(look_ahead, Blend)
def _look_ahead(model: Blend, rows: Rows, first: int, work: Work) -> None:
    look_ahead(model.model, rows, first, work)


@implements(forward, Blend)
def _forward(model: Blend, row: Row, work: Work) -> None:
    forward(model.model, row, work)
    logs, own = _places(work)
    trust, weight = model.terms[TRUST].weight, model.terms[OWN].weight
    for k in range(len(own)):
        logs[k], own[k] = max(work.prior[k], _LEAST_LOG), work.decision[k]
        work.decision[k] = trust * logs[k] + weight * own[k]
        work.upper[k] = trust * logs[k] + weight * work.upper[k]
    softmax(work.decision, 1.0, work.proba)


@implements(update, Blend)
def _update(model: Blend, row: Row, work: Work, feedback: Round) -> None:
    (logs, own), trust, weight = _places(work), model.terms[TRUST], model.terms[OWN]
    if work.general:  # the likelihood of a label means nothing, and experience takes over
        trust.weight *= 1 - _FADING
    else:
        feedback_likelihood(work, feedback, FLEXIBLE_CAP)
        tune(trust, _RATE, work.error, logs)
        tune(weight, _RATE, work.error, own)
    trust.weight = max(trust.weight, _LEAST_TRUST)
    weight.weight = max(weight.weight, (1 - trust.weight) * model.takes_over, 0.0)
    update(model.model, row, work, feedback)


@implements(expected_reward, Blend)
def _expected_reward(model: Blend, work: Work, out: Array) -> None:
    if work.general:
        copy(_places(work)[OWN], work.decision)
        expected_reward(model.model, work, out)
    else:
        copy(work.proba, out)


@implements(exploration_wanted, Blend)
def _exploration_wanted(model: Blend) -> float:
    return exploration_wanted(model.model)


@implements(has_seen_general_rewards, Blend)
def _has_seen_general_rewards(model: Blend) -> bool:
    return has_seen_general_rewards(model.model)
