"""The loops over rows that Python calls. Each call is atomic, and releases the GIL."""

from typing import Any, NamedTuple

from .calibrators import report_experts
from .jit import Array, compiled, entry_point, inline
from .learner import Learner, learn, make_set, offer, pull, weigh_arms
from .models import expected_reward, forward, look_ahead
from .numerics import copy, mix
from .pending import Pending, awaited, keep_round, overtaken, take_round
from .replays import ANY_FEEDBACK, LearntRows, expect, is_replay
from .round import (
    AHEAD,
    REPLAY,
    STREAM,
    Scratch,
    Work,
    best_allowed,
    carve,
    make_round,
)
from .rows import Rows, fingerprint, get_row

# What `predict_rows` can write. The last two need the set.
DECISION, PROBA, REWARD, BEST, ARM_PROBABILITIES, NOTHING = range(6)


class Block(NamedTuple):
    """Rows, and what Python has worked out about them.

    The last four have a line per row or one for all, which is empty if there is nothing to give.
    """

    rows: Rows
    keys: Array  # the rows' fingerprints, or empty if they can be taken from `rows`
    prior: Array
    allowed: Array
    scores: Array  # from a user's conformity score
    policy: Array  # from a user's policy


class Logged(NamedTuple):
    """The feedback for a block. The last three have lines as in `Block`."""

    table: Array  # arm (-1 for a shortlist), reward, propensity and label (or -1)
    shown: Array
    propensity: Array
    served: Array  # records from the log; one that is absent starts with -1


class Simulation(NamedTuple):
    """The buffers of a simulated stream: what answers the learner, and what is recorded.

    Arrays have one entry per round, or none if they are not wanted. A pull earns
    ``table[order[t], arm]`` if there is a table, else 1 for ``label[t]``. The learner's
    parts see nothing of either but the feedback.
    """

    order: Array
    label: Array
    table: Array
    corrected: Array  # whether the label is told if the round goes wrong
    lost: Array  # whether the feedback never comes
    arm: Array
    reward: Array
    propensity: Array
    sets: Array
    shown: Array  # the shortlists; empty for single pulls
    shown_propensity: Array
    thresholds: Array  # one snapshot every `period` rounds
    expert_weights: Array
    period: int
    n_distinct: int  # later rounds repeat rows
    is_traffic: bool  # False for training data, which may have been given before
    batch_size: int
    delay: int
    max_size: int


@inline
def _line(lines: Array, i: int) -> Array:
    return lines[min(i, len(lines) - 1)]


@compiled
def _open(
    learner: Learner, block: Block, i: int, run: range, keyed: bool, scratch: Scratch
) -> tuple[Any, Any]:
    """Return row ``i`` and its workspace. The rows of ``run`` are opened one after another."""
    row, general = get_row(block.rows, i), learner.counters[0].general > 0
    key = block.keys[i] if len(block.keys) else fingerprint(row) if keyed else 0
    prior, allowed, policy = _line(block.prior, i), _line(block.allowed, i), _line(block.policy, i)
    work = carve(scratch, key, (run.stop - 1 - i) % AHEAD, prior, allowed, policy, general)
    if i == run.start or work.ahead == AHEAD - 1:
        look_ahead(learner.model, block.rows, i, work)
    return row, work


@compiled
def _next_draw(draws: Array, work: Work) -> int:
    """Return the position of the next random number. ``draws`` is a seed and a count.

    The row goes into it, so that copies of one learner draw independently on their own rows.
    """
    draws[1] += 1
    return work.key + draws[1]


@entry_point
def predict_rows(
    learner: Learner, block: Block, what: int, numbers: Array, sets: Array, scratch: Scratch
) -> None:
    """Write the output ``what`` to ``numbers`` and the sets to ``sets``, unless empty."""
    needs_set = len(sets) > 0 or what == ARM_PROBABILITIES
    n = max(len(numbers), len(sets))
    for i in range(n):
        row, work = _open(learner, block, i, range(n), needs_set, scratch)
        forward(learner.model, row, work)
        if needs_set:
            make_set(learner, _line(block.scores, i), work)
        if len(sets):
            copy(work.in_set, sets[i])
        if what == BEST:
            numbers[i, 0] = best_allowed(work.decision, work.allowed)
        elif what == ARM_PROBABILITIES:
            weigh_arms(learner, work)
            copy(work.arm_probabilities, numbers[i])
        elif what == REWARD:
            expected_reward(learner.model, work, numbers[i])
        elif what != NOTHING:
            copy(work.proba if what == PROBA else work.decision, numbers[i])


@entry_point
def pull_rows(
    learner: Learner, block: Block, pending: Pending, draws: Array, arm: Array,
    propensity: Array, scratch: Scratch,
) -> None:  # fmt: skip
    """Draw an arm for each row, and keep what was served."""
    for i in range(len(arm)):
        row, work = _open(learner, block, i, range(len(arm)), True, scratch)
        forward(learner.model, row, work)
        make_set(learner, _line(block.scores, i), work)
        arm[i] = pull(learner, work, draws[0], _next_draw(draws, work))
        propensity[i] = work.arm_probabilities[arm[i]]
        keep_round(pending, work, arm[i], work.allowed[:0])


@entry_point
def offer_rows(
    learner: Learner, block: Block, pending: Pending, draws: Array, shown: Array, propensity: Array,
    scratch: Scratch, max_size: int,
) -> None:  # fmt: skip
    """Draw a shortlist for each row, and keep what was served."""
    for i in range(len(shown)):
        row, work = _open(learner, block, i, range(len(shown)), True, scratch)
        forward(learner.model, row, work)
        make_set(learner, _line(block.scores, i), work)
        offer(learner, work, max_size, draws[0], _next_draw(draws, work), shown[i])
        copy(work.arm_probabilities, propensity[i])
        keep_round(pending, work, -1, shown[i])


@entry_point
def learn_rows(
    learner: Learner, block: Block, pending: Pending, learnt: LearntRows, log: Logged, kind: int,
    scratch: Scratch,
) -> int:  # fmt: skip
    """Learn from logged rounds, each with what was served in it if that is known.

    A user's scores are out of date after the first round, so the loop stops at a later one that
    would need them. It returns how many rounds it has learnt.
    """
    for i in range(len(log.table)):
        row, work = _open(learner, block, i, range(len(log.table)), True, scratch)
        expect(learnt, work.key)
        forward(learner.model, row, work)
        arm, reward, propensity = int(log.table[i, 0]), log.table[i, 1], log.table[i, 2]
        told, n_shown = int(log.table[i, 3]), len(work.proba) * (arm < 0)
        shown, propensities = _line(log.shown, i)[:n_shown], _line(log.propensity, i)[:n_shown]

        slot = take_round(pending, work.key, arm, propensity, shown) if kind == STREAM else -1
        served, is_own = pending.served[slot] if slot >= 0 else _line(log.served, i), True
        if served.size == 0 or served[0, 0] < 0:
            if i > 0 and block.scores.size:
                return i
            make_set(learner, _line(block.scores, i), work)
            served, is_own = work.served, False
        learner.counters[0].overtaken = overtaken(pending, slot) if slot >= 0 and n_shown else 0
        replayed = is_replay(learnt, work.key, _feedback_key(pending, arm, reward), slot >= 0)
        feedback = make_round(
            arm, reward, propensity, told, shown, propensities, work.allowed, served, is_own,
            REPLAY if replayed else kind, awaited(pending),
        )  # fmt: skip
        learn(learner, row, work, feedback)
    return len(log.table)


@compiled
def _feedback_key(pending: Pending, arm: int, reward: float) -> int:
    return mix(pending.ids[arm] + 1 if arm >= 0 else 0, int(reward > 0))


@compiled
def decided_before_feedback(t: int, batch_size: int, delay: int, n_rounds: int) -> int:
    """Return how many rounds have been decided when the feedback of round ``t`` arrives."""
    return min(((t + delay) // batch_size + 1) * batch_size, n_rounds)


@entry_point
def play_rows(
    learner: Learner, behind: Block, ahead: Block, pending: Pending, learnt: LearntRows,
    draws: Array, run: Simulation, heard: int, hear_until: int, decided: int, decide_until: int,
    scratch: Scratch,
) -> tuple[int, int]:  # fmt: skip
    """Play on until either block of rows runs out, and return both positions.

    ``ahead`` holds the rows from round ``decided`` on, which are still to be decided, and
    ``behind`` those from round ``heard`` on, whose feedback is still to come.
    """
    first_behind, first_ahead, n = heard, decided, len(run.arm)
    instant = run.batch_size == 1 and run.delay == 0
    while heard < hear_until:
        deciding = instant or decided < decided_before_feedback(heard, run.batch_size, run.delay, n)
        if deciding and decided == decide_until:
            break
        t = decided if deciding else heard
        block, i = (ahead, t - first_ahead) if deciding else (behind, t - first_behind)
        together = range(0, decide_until - first_ahead) if instant else range(i, i + 1)
        row, work = _open(learner, block, i, together, True, scratch)
        expect(learnt, work.key)
        forward(learner.model, row, work)
        make_set(learner, _line(block.scores, i), work)
        shown, propensities = _line(run.shown, t), _line(run.shown_propensity, t)
        if deciding:
            _decide(learner, work, draws, run, t)
            decided += 1
        arm, reward, propensity = run.arm[t], run.reward[t], run.propensity[t]
        lost = len(run.lost) > 0 and run.lost[t]
        if deciding and not instant:
            if not lost:
                keep_round(pending, work, arm, shown)
            continue
        heard += 1
        if lost:
            continue

        slot = -1 if instant else take_round(pending, work.key, arm, propensity, shown)
        served, is_own = pending.served[slot] if slot >= 0 else work.served, instant or slot >= 0
        key = _feedback_key(pending, -1 if len(shown) else arm, reward)
        key = key if run.is_traffic else ANY_FEEDBACK
        replayed = t >= run.n_distinct or is_replay(learnt, work.key, key, run.is_traffic)
        is_told = (len(run.corrected) > 0 and run.corrected[t]) or (len(shown) > 0 and reward > 0)
        feedback = make_round(
            arm, reward, propensity, run.label[t] if is_told else -1, shown, propensities,
            work.allowed, served, is_own, REPLAY if replayed else STREAM, awaited(pending),
        )  # fmt: skip
        learn(learner, row, work, feedback)
    return heard, decided


@compiled
def _decide(learner: Learner, work: Work, draws: Array, run: Simulation, t: int) -> None:
    """Pull or offer in round ``t``, and record it. A shortlist's arm is the pick, or the best."""
    label, shown, position = run.label[t], _line(run.shown, t), _next_draw(draws, work)
    if len(shown):
        offer(learner, work, run.max_size, draws[0], position, shown)
        copy(work.arm_probabilities, run.shown_propensity[t])
        arm = label if shown[label] else best_allowed(work.decision, shown)
        run.reward[t] = shown[label]
    else:
        arm = pull(learner, work, draws[0], position)
        run.reward[t] = run.table[run.order[t], arm] if len(run.table) else arm == label
    run.arm[t], run.propensity[t] = arm, work.arm_probabilities[arm]
    if len(run.sets):
        copy(work.in_set, run.sets[t])
    if len(run.thresholds) and t & (run.period - 1) == 0:  # the period is a power of two
        copy(learner.calibrator.thresholds, run.thresholds[t // run.period])
        report_experts(learner.calibrator, run.expert_weights[t // run.period])
