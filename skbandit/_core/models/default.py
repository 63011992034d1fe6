"""The default model, for tables, embeddings and text alike.

With s the scaled row and z its embedding, class k has the logit

    W_k s + V_k z + a * closeness_k(s) + b * 1{k has no known row} + c * local estimate_k

The local estimate comes from kernel regressions on z (`local`). Text and wide rows of very many
classes have no z, and there it comes from the nearest rows (`neighbours`), if classes are many.
It and the centroids (`centroids`) learn from a few rows. The linear terms are slower, but say how
unlikely the other classes are, which is what decides a set. W, V, a, b and c follow the gradient
of the feedback's likelihood.

On a narrow table centroids only mislead. Beside a kernel, the logits of `softmax_regression` take
the place of the closeness there, and make W needless.

Where any number of arms may pay, `regressions` gives the logits instead.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, compiled, implements, inline, records, subroutine
from ..numerics import copy, fill, sigmoid, softmax
from ..parts import part
from ..round import REPLAY, STREAM, WARM_UP, Round, Scratch, Work, by_elimination, is_ruled_out
from ..rows import Row, Rows, dense, dot, get_row
from ..sample import is_repeating, wrong_pull
from ..scalers import Scaler, deviations, observe, scale
from ..simd import padded
from . import (
    expected_reward,
    exploration_wanted,
    forward,
    has_seen_general_rewards,
    look_ahead,
    refresh,
    update,
)
from .centroids import Centroids, add_member, closeness
from .kernels import is_on_sphere
from .layers import Layer, apply, step, tune
from .local import Local, add_prototype, finding, is_on, memorise, report, survey
from .losses import FLEXIBLE_CAP, RIGID_CAP, feedback_likelihood
from .metric import embed, is_narrow
from .neighbours import Neighbours, compare, emphasise, has_memory, is_in_use, keep
from .regressions import Regressions, advantage, regress, uncertainty
from .search import Search, favour_next_arm, hold_back_added, mark_sought, note_known
from .softmax_regression import SoftmaxRegression, is_present, learn_round, regression_logits
from .verdict import (
    GENERAL,
    LABEL,
    OPEN,
    PROVED,
    new_verdict,
    regressions_choose,
    review,
    uniform_share,
    weigh,
)

CLOSENESS, SOUGHT, KERNEL = range(3)
# a starts at this multiple of log K and b at log K, since a logit must outweigh K - 1 others.
# On tables both start at 0, unless those are wide and have no kernel. A softmax regression's logits
# count as they are at first.
_FIRST_CLOSENESS = 2.6
# c starts where a sure estimate gives odds of 150 to 1. The bonus is worth at least the second.
_FIRST_SHARPNESS, _LEAST_SHARPNESS = 5.0, 2.0
# Adagrad's rates for a, b and c, roughly in proportion to their sizes.
_TERM_RATES = (0.8, 0.2, 0.8)
# Its rate for W on text, where a row moves a few weights. It is divided by the second number for
# dense rows, which move them all, and again beside the kernel, which does most of the fitting.
# On a narrow table, where W works alone, it is divided by the root.
_LINEAR_RATE, _SLOWER = 2.2, 3.15
# W's constant input is small, so that a class's many wrong pulls do not bury it everywhere.
_BIAS_INPUT = 0.05
# Beside the kernel, the policy discounts the other terms by this share: they have no bonus.
_DISCOUNT = 0.4
# Without it, a class with n known rows has the bonus _NEW_CLASS / sqrt(n).
_NEW_CLASS = 3.8
# So many rows tell text, which gets no kernel, from other data. After the second number a kernel
# has learnt too much to be dropped.
_ROWS_TO_TELL, _ROWS_TO_DROP = 64, 256


@part(
    "default",
    per_class=(
        "scaler", "linear", "centroids", "narrow", "neighbours", "search", "local", "regressions"
    ),
    per_column=("scaler", "linear", "centroids", "regressions"),
)  # fmt: skip
class Default(NamedTuple):
    """Unless ``reach`` is 0, the stream decides if the kernel reads so many columns or none."""

    scaler: Scaler
    linear: Layer
    centroids: Centroids
    narrow: SoftmaxRegression
    neighbours: Neighbours
    search: Search
    local: Local
    regressions: Regressions
    terms: Array
    verdict: Array
    reach: int

    @classmethod
    def new(
        cls, scaler: Scaler, local: Local, reach: int, watch_rewards: bool, is_linear: bool
    ) -> "Default":
        K, width, is_table = len(local.prototypes.size), len(scaler.centred), scaler.is_table()
        narrow, terms = is_narrow(scaler), records(3, "weight", "squares")
        log_K = 0.0 if narrow or (is_table and is_on(local)) else np.log(K)
        has_regression = narrow and is_on(local)
        a = 1.0 if has_regression else _FIRST_CLOSENESS * log_K
        terms["weight"] = a, log_K, _FIRST_SHARPNESS
        return cls(
            scaler,
            Layer.adaptive(K, width, _LINEAR_RATE, _BIAS_INPUT),
            Centroids.new(K, width),
            SoftmaxRegression.new(K, width * has_regression),
            Neighbours.new(K, 0 if is_linear or is_on(local) else scaler.n_features),
            Search.new(K),
            local,
            Regressions.new(K, width, is_table),
            terms,
            new_verdict(watch_rewards),
            reach,
        )

    def takes_gaps(self) -> bool:
        return True

    def scratch_size(self) -> int:
        parts = self.scaler, self.local, self.narrow, self.neighbours, self.regressions
        emphasised = 2 * padded(len(self.scaler.centred)) * has_memory(self.neighbours)
        per_class = 5 * len(self.centroids.counts)
        return sum(padded(part.scratch_size()) for part in parts) + emphasised + per_class

    def coefficients(self) -> Array:
        """Return a row of weights per class, the intercept first, if the model is linear."""
        if is_on(self.local) or has_memory(self.neighbours):
            raise AttributeError("A model that compares rows has no coefficients.")
        if self.verdict["outcome"][0] >= GENERAL:
            weights = np.c_[self.regressions.intercepts, self.regressions.weights]
        else:
            a, b, _ = self.terms["weight"]
            sought = self.centroids.counts == 0
            weights = np.c_[b * sought, a * self.centroids.directions()]
            weights += self.linear.weights.values
        return self.scaler.in_raw_units(weights)

    def until_upkeep(self) -> float:
        until_step = self.local.progress["due"].item(0) - self.scaler.state["rounds"].item(0)
        return min(self.scaler.until_upkeep(), until_step)

    def upkeep(self, scratch: Scratch) -> "Default":
        """Learn the scales or the metric again from the sample."""
        scaler = self.scaler
        if scaler.until_upkeep() > 0:
            refresh.advance(self.local, scaler, scratch)
            return self
        scaling = scaler.learn()
        rounds, width = scaler.state["rounds"][0], 0 if scaling.is_text else self.reach
        is_time = _ROWS_TO_TELL <= rounds <= (np.inf if width else _ROWS_TO_DROP)
        if self.reach and is_time and width != self.local.projection.shape[1]:
            return self._replace(local=self.local.with_width(width))
        if (is_sparse := not scaling.dense) != self.linear.weights.by_column:
            linear, centroids = self.linear.for_rows(is_sparse), self.centroids.for_rows(is_sparse)
            return self._replace(linear=linear, centroids=centroids)
        refresh.rescale(self, scaling, scratch)
        return self


@inline
def _room(model: Default, work: Work) -> Array:
    """Return the spare room after the scaled row."""
    return work.single[padded(len(model.scaler.centred) + 1) :]


@compiled
def _terms(work: Work) -> tuple[Array, Array, Array, Array, Array]:
    """Return where the three terms, the kernel's bonus and the softmax regression's room lie."""
    K, a = len(work.proba), work.hidden
    return a[:K], a[K : 2 * K], a[2 * K : 3 * K], a[3 * K : 4 * K], a[5 * K :]


@compiled
def _aside(model: Default, work: Work) -> tuple[Array, Array]:
    """Return where the classifier's own logits are kept, and the regressions' room."""
    K, n_inputs = len(work.proba), model.narrow.weights.shape[1]
    return work.hidden[4 * K : 5 * K], work.hidden[5 * K + n_inputs :]


@implements(look_ahead, Default)
def _look_ahead(model: Default, rows: Rows, first: int, work: Work) -> None:
    local, columns, room = model.local, model.scaler.columns, _room(model, work)
    if is_on(local):
        for i in range(work.ahead + 1):
            x, z, _, _ = finding(local, work.single, work.ahead - i)
            deviations(columns, get_row(rows, first + i), work.features[: len(x)], x)
            embed(local.projection, columns, is_on_sphere(local.prototypes.kernel), x, z, room)
        survey(local, range(len(work.proba)), work.ahead + 1, work.single, room)


@implements(forward, Default)
def _forward(model: Default, row: Row, work: Work) -> None:
    _decide(model, scale(model.scaler, row, work.features, work.single), work)


@subroutine
def _decide(model: Default, row: Row, work: Work) -> None:
    (_, _, estimates, bonus, _), (logits, spare) = _terms(work), _aside(model, work)
    found, regressions = finding(model.local, work.single, work.ahead), model.regressions
    if is_on(model.local):
        report(found, estimates, bonus)
    else:
        fill(estimates, 0.0)
        fill(bonus, 0.0)
    if not work.general:
        _classify(model, row, found.z, work)
    if work.general or regressions_choose(model.verdict[0]):
        # Beliefs that no pull tests go astray, so the regressions also get half a say in them.
        copy(work.decision, logits)
        for k in range(len(bonus)):
            logit = advantage(regressions, k, row, estimates[k] * work.general)
            work.decision[k] = logit
            if not work.general:
                work.decision[k] = (logits[k] + np.log(sigmoid(regressions.state[0].b + logit))) / 2
            work.upper[k] = logit + uncertainty(regressions, k, row, spare)
            work.upper[k] += regressions.state[0].c * bonus[k]
    softmax(work.decision, 1.0, work.proba)


@compiled
def _classify(model: Default, row: Row, z: Array, work: Work) -> None:
    """Write the classes' logits and their upper bounds."""
    near, sought, estimates, bonus, room = _terms(work)
    decision, upper, has_kernel = work.decision, work.upper, is_on(model.local)
    a, b, c = model.terms[CLOSENESS].weight, model.terms[SOUGHT].weight, model.terms[KERNEL].weight
    n_known = model.centroids.counts
    is_searching = mark_sought(model.search, sought)
    if has_kernel:
        apply(model.local.output, dense(z), upper)
    else:
        for k in range(len(bonus)):
            upper[k], bonus[k] = 0.0, (n_known[k] > 0) / np.sqrt(max(n_known[k], 1.0))
    if is_present(model.narrow):
        fill(decision, 0.0)
        regression_logits(model.narrow, row, near, room)
    elif is_narrow(model.scaler):
        apply(model.linear, row, decision)
        fill(near, 0.0)
    else:
        apply(model.linear, row, decision)
        row, spare = _for_comparing(model, row, work)
        closeness(model.centroids, row, near)
        if _has_neighbours(model):
            compare(model.neighbours, row, estimates, spare)
    optimism = max(c, _LEAST_SHARPNESS) if has_kernel else _NEW_CLASS
    for k in range(len(decision)):
        others = decision[k] + upper[k] + a * near[k] + b * sought[k]
        decision[k] = others + c * estimates[k]
        upper[k] = decision[k] + optimism * bonus[k] - has_kernel * _DISCOUNT * others
    if is_searching:
        favour_next_arm(model.search, sought, n_known, b, work.allowed, upper)
        hold_back_added(model.search, sought, decision)
    if len(decision) == 2:  # either pull tells the class
        copy(decision, upper)


@compiled
def _has_neighbours(model: Default) -> bool:
    return is_in_use(model.neighbours, len(model.scaler.centred), is_on(model.local))


@compiled
def _for_comparing(model: Default, row: Row, work: Work) -> tuple[Row, Array]:
    """Return the row as centroids and neighbours read it, and the neighbours' room."""
    room = _room(model, work)
    if _has_neighbours(model):
        row = emphasise(model.neighbours, row, room)
    return row, room[padded(len(model.scaler.centred)) :]


@implements(update, Default)
def _update(model: Default, row: Row, work: Work, feedback: Round) -> None:
    label = by_elimination(feedback).label
    outcome = -1 if work.general else label if label >= 0 else wrong_pull(feedback.arm)
    _learn(model, observe(model.scaler, row, outcome, work), work, feedback)


@subroutine
def _learn(model: Default, row: Row, work: Work, feedback: Round) -> None:
    local, verdict = model.local, model.verdict[0]
    estimates, (logits, spare) = _terms(work)[KERNEL], _aside(model, work)
    arm, reward = feedback.arm, feedback.reward
    general = work.general or 0 < reward < 1
    if not general and regressions_choose(verdict):  # the classifier learns from its own errors
        softmax(logits, 1.0, work.proba)
    if verdict.outcome == PROVED:
        review(verdict, feedback)
    elif general:
        verdict.outcome = GENERAL
    elif verdict.outcome == OPEN:
        _judge(model, row, work, feedback)
    if verdict.outcome != LABEL and arm >= 0:
        regress(model.regressions, arm, row, estimates[arm] * general, reward, spare)
    if not general:
        _learn_classes(model, row, work, by_elimination(feedback))
    if is_on(local) and not general:
        memorise(local, estimates, feedback, work, _room(model, work))
    elif is_on(local) and arm >= 0:
        add_prototype(local, arm, reward, work, _room(model, work))


@compiled
def _judge(model: Default, row: Row, work: Work, feedback: Round) -> None:
    """Weigh what a round says about the kind of rewards.

    Until the verdict the regressions do without the kernel, whose prototypes assume labels.
    """
    verdict, arm = model.verdict[0], feedback.arm
    if len(feedback.shown) or (feedback.label >= 0 and feedback.label != arm):
        verdict.outcome = LABEL  # somebody has named the one right class
    elif feedback.kind == STREAM and arm >= 0:
        regressions, b = model.regressions, model.regressions.state[0].b
        for k in range(len(work.error)):
            work.error[k] = sigmoid(b + advantage(regressions, k, row, 0.0))
        weigh(verdict, feedback, work.proba, work.error)


@compiled
def _learn_classes(model: Default, row: Row, work: Work, feedback: Round) -> None:
    terms, error, label = _terms(work), work.error, feedback.label
    compares_rows = model.reach > 0 or is_on(model.local) or has_memory(model.neighbours)
    is_rigid = model.scaler.state[0].dense and not compares_rows
    feedback_likelihood(work, feedback, RIGID_CAP if is_rigid else FLEXIBLE_CAP)
    # A known row flatters the terms. The first row given for each class, which no kernel could
    # foresee, would take c to 0 and leave the pulls to the bonus.
    is_first = feedback.kind == WARM_UP and terms[SOUGHT][label] > 0 and is_on(model.local)
    is_known = feedback.kind == REPLAY or is_repeating(model.scaler.sample)
    for i in range(0 if is_known else len(model.terms) - is_first):
        tune(model.terms[i], _TERM_RATES[i], error, terms[i])
        if i != SOUGHT:
            model.terms[i].weight = max(model.terms[i].weight, 0.0)
    if is_on(model.local):
        step(model.local.output, dense(finding(model.local, work.single, work.ahead).z), error)

    sought = terms[SOUGHT]
    model.search.clock[0].rounds += feedback.kind == STREAM
    if label >= 0:  # a kernel's bonus for new ground finds a lost class by itself
        n_known = np.inf if is_on(model.local) else model.centroids.counts[label] + 1
        note_known(model.search, label, n_known)
    if dot(sought, dense(sought)):
        for k in range(len(error)):
            if sought[k]:
                model.search.n_wrong[k] += label < 0 and is_ruled_out(feedback, k)
            elif label < 0:  # the row may be of a class that is sought, so no other gains it
                error[k] = min(error[k], 0.0)
    if is_present(model.narrow):
        learn_round(model.narrow, terms[CLOSENESS], feedback, terms[4])
    else:
        step(_paced(model), row, error)
    if is_narrow(model.scaler):
        if label >= 0:
            model.centroids.counts[label] += 1
        return
    row, spare = _for_comparing(model, row, work)
    if label >= 0:
        add_member(model.centroids, label, row)
    arm = label if label >= 0 else _likeliest_ruled_out(work.proba, feedback)
    if _has_neighbours(model) and arm >= 0:
        keep(model.neighbours, row, arm, label >= 0, spare)


@compiled
def _paced(model: Default) -> Layer:
    """Return W with the rate that suits the rows."""
    weights, squares, rate, bias_input = model.linear
    rate /= _SLOWER if model.scaler.state[0].dense else 1.0
    rate /= _SLOWER if is_on(model.local) else 1.0
    rate *= np.sqrt(_SLOWER) if is_narrow(model.scaler) else 1.0
    return Layer(weights, squares, rate, bias_input)


@compiled
def _likeliest_ruled_out(proba: Array, feedback: Round) -> int:
    """Return the arm of a wrong pull, or the likeliest entry of a refused shortlist, or -1."""
    best = feedback.arm
    for k in range(len(feedback.shown)):
        if feedback.shown[k] and (best < 0 or proba[k] > proba[best]):
            best = k
    return best


@implements(expected_reward, Default)
def _expected_reward(model: Default, work: Work, out: Array) -> None:
    for k in range(len(out)):
        logit = model.regressions.state[0].b + work.decision[k]
        out[k] = sigmoid(logit) if work.general else work.proba[k]


@implements(exploration_wanted, Default)
def _exploration_wanted(model: Default) -> float:
    return uniform_share(model.verdict[0])


@implements(has_seen_general_rewards, Default)
def _has_seen_general_rewards(model: Default) -> bool:
    return model.verdict[0].outcome == PROVED
