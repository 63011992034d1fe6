"""Feeds the compiled loops with blocks of rows.

Blocks end wherever a part needs work done in Python, and otherwise where `Pace` says. Where
they end has no effect on the results. The caller holds the estimator's lock: that of a
reader for `predict`, `pull` and `offer`, and that of the writer for all else.
"""

import copy
import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .._core import loops
from .._core.jit import Array, machine_code
from .._core.learner import Learner
from .._core.loops import Block, Logged, Simulation
from .._core.parts import n_bytes
from .._core.pending import Pending
from .._core.replays import LearntRows
from .._core.round import STREAM, Scratch, new_scratch
from .._core.rows import fingerprints
from .._input.rows import count_rows, take_rows
from .._input.validation import check_size
from . import served
from .blocks import NO_VALUES, Contexts, Pace, blocks, build, lines
from .buffers import feedback_of, labels_told
from .concurrency import Draws
from .readers import NO_KEYS, Reader

# A user's function, from the probabilities of a block to its scores or arm probabilities.
Function = Callable[[Array], Array] | None

_ROWS_PER_THREAD = 1024  # fewer do not pay for starting one
_NO_SETS = np.zeros((0, 0), bool)
_BLAS_LOCK = threading.Lock()
_thread_pools = functools.cache(ThreadpoolController)


class Engine:
    """A learner, the reader that feeds it, and its memories of rounds."""

    def __init__(
        self, learner: Learner, reader: Reader, draws: Draws, pending: Pending, learnt: LearntRows
    ) -> None:
        self.learner: Any = learner  # with the hooks that `part` adds
        self.reader, self.draws = reader, draws
        self.pending, self.learnt = pending, learnt
        self.use_functions(None, None)
        self.scratch = self._new_scratch()
        self._spare: list[Scratch] = []
        self._calm = 0.0  # so many rounds can be learnt before any upkeep may be due
        self.deciding = threading.Lock()  # guards the draws, the pending rounds and the scratch
        self._machine_code: dict[Any, Callable[..., Any]] = {}

    def use_functions(self, score: Function, policy: Function) -> None:
        self.score_function, self.policy_function = score, policy

    @property
    def n_rounds(self) -> int:
        return int(self.learner.counters["rounds"][0])

    @property
    def seed(self) -> int:
        return self.learner.seed

    @property
    def takes_gaps(self) -> bool:
        """Whether rows may hold NaN. A user's model gets them as they came."""
        return self.reader.may_fail or self.learner.model.takes_gaps()

    def predict(
        self, contexts: Contexts, what: int, with_sets: bool = False, n_threads: int = 1
    ) -> tuple[Array, Array]:
        """Return the numbers and the sets of `loops.predict_rows`. Changes no state."""
        n, K = count_rows(contexts.features), len(self.pending.ids)
        sets = np.empty((n if with_sets else 0, K), bool)
        numbers = np.empty((0 if what == loops.NOTHING else n, 1 if what == loops.BEST else K))
        weighs = what == loops.ARM_PROBABILITIES

        def run(start: int, stop: int) -> None:
            scratch = self._borrow_scratch()
            for part in blocks(contexts.features, start, stop):
                block = self.block(contexts, part, with_sets or weighs, weighs)
                self.call(loops.predict_rows, block, what, numbers[part], sets[part], scratch)
            self._spare.append(scratch)

        n_threads = min(n_threads, n // _ROWS_PER_THREAD)
        if n_threads <= 1:
            run(0, n)
        else:
            ends = [n * i // n_threads for i in range(n_threads + 1)]
            with ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(run, ends, ends[1:]))
        return numbers, sets

    def decide(
        self, contexts: Contexts, max_size: int | None, records: list[str] | None
    ) -> tuple[Array, Array]:
        """Pull for each row, or with a ``max_size`` offer. Add what was served to ``records``."""
        n = count_rows(contexts.features)
        shape = n if max_size is None else (n, len(self.pending.ids))
        choice, propensity = np.empty(shape, int if max_size is None else bool), np.empty(shape)
        if n == 1:  # as a service calls it, and then dividing the rows would take most of the time
            self._decide_block(contexts, None, max_size, choice, propensity, records, True)
            return choice, propensity
        kept = self.pending.largest() // 2
        for part in blocks(contexts.features, 0, n, kept):
            outputs = choice[part], propensity[part], records
            self._decide_block(contexts, part, max_size, *outputs, keeps=n - part.stop < kept)
        return choice, propensity

    def _decide_block(
        self, contexts: Contexts, index: Any, max_size: int | None, choice: Array,
        propensity: Array, records: list[str] | None, keeps: bool,
    ) -> None:  # fmt: skip
        """``keeps`` is False if the later rows of the call would push out what is served here."""
        block, n = self.block(contexts, index, True, True), len(choice)
        with self.deciding:
            if keeps:
                self.pending = pending = self.pending.with_room(n)
            else:
                pending = Pending.new(len(self.pending.ids)).with_room(n)
            others = pending, self.draws.state, choice, propensity, self.scratch
            if max_size is None:
                self.call(loops.pull_rows, block, *others)
            else:
                self.call(loops.offer_rows, block, *others, max_size)
            if records is not None:
                records += served.encode(pending.latest(n), self.pending.ids)

    def learn(
        self, contexts: Contexts, log: Logged, kind: int = STREAM, order: Array | None = None
    ) -> None:
        """Learn from logged rounds: row ``order[t]`` goes with line t of ``log``."""
        start, n = 0, len(log.table)
        self.learner.model.check_room(n)
        if n == 1 and not self.reader.may_fail and self.takes_calmly():
            self._learn_block(contexts, None, log, kind)
            return
        pace = Pace(contexts.features)
        at_once = 1 if self.score_function else pace.size
        with self._learning(n, in_one_step=n <= min(at_once, self._until_upkeep(n) - 1)):
            while start < n:
                size = int(min(pace.size, n - start, self._until_upkeep(n - start)))
                part = slice(start, start + size)
                rounds = Logged(log.table[part], *(lines(column, part) for column in log[1:]))
                index = part if order is None else order[part]
                n_learnt = self._learn_block(contexts, index, rounds, kind)
                if n_learnt < size:  # rounds that were not served here need fresh scores
                    pace.most = 1
                start += n_learnt
                self._upkeep(n - start)
                pace.done(n_learnt)
        self._calm = self.learner.model.until_upkeep()

    def takes_calmly(self) -> bool:
        """Count one more round, and say whether it can be learnt with no look at the upkeep."""
        self._calm -= 1
        return self._calm > 0

    def play(self, contexts: Contexts, run: Simulation, progress: Callable[[int], Any]) -> None:
        """Decide and learn every round of ``run``, and record them there."""
        heard, decided, n = 0, 0, len(run.arm)
        pace = Pace(contexts.features, self.pending.largest() // 2)
        # What a user's function answers holds only until the next feedback.
        is_stepwise = bool(self.score_function or self.policy_function)
        is_stepwise = is_stepwise or (self.reader.may_fail and run.batch_size > 1)
        self.learner.model.check_room(n)
        with self._learning(n, in_one_step=False):
            while heard < n:
                start, first = heard, decided
                due = loops.decided_before_feedback(start, run.batch_size, run.delay, n)
                delivered = n if due == n else due - run.delay  # the feedback that comes together
                end = delivered if run.is_traffic else n
                size = int(min(pace.size, self._until_upkeep(end - start)))
                stop = min(start + size, delivered if is_stepwise else n)
                needed = loops.decided_before_feedback(stop - 1, run.batch_size, run.delay, n)
                until = min(needed, first + pace.size)

                features = take_rows(contexts.features, run.order[start:stop])
                self.reader.admit(features, self._grow)
                ahead = behind = self.block(contexts, run.order[start:stop], True, True, features)
                if first < until and (first, until) != (start, stop):
                    ahead = self.block(contexts, run.order[first:until], True, True)
                if run.batch_size > 1 or run.delay:
                    self.pending = self.pending.with_room(until - first)
                heard, decided = self.call(
                    loops.play_rows, behind, ahead, self.pending, self.learnt, self.draws.state,
                    run, start, stop, first, until, self.scratch,
                )  # fmt: skip
                if self.reader.may_fail:
                    table = feedback_of(run, slice(start, heard))
                    self.reader.hold(features, *labels_told(table, len(self.pending.ids)))
                self._upkeep(max(end - heard, 0))
                pace.done(max(heard - start, decided - first))
                progress(heard - start)

    def add_classes(self, classes: Array, places: Array) -> None:
        """Grow to ``classes``, whose new ones come before the old ones at ``places``."""
        size = n_bytes(self.learner.model, "per_class") // len(self.pending.ids) * len(classes)
        check_size(size, "Add fewer classes.")
        reader = self.reader.with_classes(classes)
        learner = self.learner.with_classes(places)
        self.reader, self.pending = reader, self.pending.with_classes(places)
        self._replace(learner, reader.width)

    def coefficients(self) -> tuple[Array, Array]:
        """Return a linear model's weights and intercepts, in the units of X."""
        try:
            weights = self.learner.model.coefficients()
        except AttributeError:
            raise AttributeError("coef_ and intercept_ exist only for linear models.") from None
        return self.reader.spread(weights[:, 1:].copy()), weights[:, 0].copy()

    def read_served(self, texts: Any, table: Array) -> Array:
        return served.decode(texts, self.pending.ids, table)

    def has_learnt(self, features: Any) -> bool:
        """Say whether the learner has learnt from clearly more of these rows than chance."""
        keys = np.empty(count_rows(features), np.int64)
        for part in blocks(features, 0, len(keys)):
            block = take_rows(features, part)
            if len(given := self.reader.keys(block)):
                keys[part] = given
            else:
                fingerprints(self.reader.rows(block), keys[part])
        return len(keys) > 0 and self.learnt.holds_too_many(keys)

    def block(
        self, contexts: Contexts, index: Any, for_sets: bool, for_arms: bool, features: Any = None
    ) -> Block:
        """Return the rows at ``index``, or all if it is None, with what their decisions need."""
        reader, (whole, prior, allowed) = self.reader, contexts
        if index is not None:
            prior, allowed = lines(prior, index), lines(allowed, index)
        if features is None:
            features = whole if index is None else take_rows(whole, index)
        keys = reader.keys(features) if for_sets else NO_KEYS
        block = build(Block, (reader.rows(features), keys, prior, allowed, NO_VALUES, NO_VALUES))
        score, policy = for_sets and self.score_function, for_arms and self.policy_function
        if not (score or policy):
            return block
        proba = np.empty((count_rows(features), len(self.pending.ids)))
        scratch = self._borrow_scratch()
        self.call(loops.predict_rows, block, loops.PROBA, proba, _NO_SETS, scratch)
        self._spare.append(scratch)
        return block._replace(
            scores=score(proba.copy()) if score else NO_VALUES,
            policy=policy(proba) if policy else NO_VALUES,
        )

    def _learn_block(self, contexts: Contexts, index: Any, log: Logged, kind: int) -> int:
        reader = self.reader
        features = contexts.features if index is None else take_rows(contexts.features, index)
        reader.admit(features, self._grow)
        block = self.block(contexts, index, True, False, features)
        n = self.call(loops.learn_rows, block, self.pending, self.learnt, log, kind, self.scratch)
        if reader.may_fail:
            reader.hold(features, *labels_told(log.table[:n], len(self.pending.ids)))
        return n

    @contextmanager
    def _learning(self, n_rounds: int, in_one_step: bool) -> Iterator[None]:
        """Catch up on upkeep that an interrupt put off, and undo a call that a user's code ends.

        Compiled parts cannot fail, and an interrupt leaves them after a whole round.
        """
        self._calm = 0.0
        self._upkeep(0)
        if in_one_step or not (self.reader.may_fail or self.score_function or self.policy_function):
            yield
            return
        learner, learnt, draws = copy.deepcopy((self.learner, self.learnt, self.draws.state))
        pending = self.pending._replace(links=self.pending.links.copy())
        reader_before = self.reader.checkpoint(n_rounds)
        try:
            yield
        except BaseException:
            self.learnt, self.pending, self.draws.state = learnt, pending, draws
            self.reader = reader_before()
            self._replace(learner, self.reader.width)
            raise

    def call(self, loop: Any, block: Block, *others: Any) -> Any:
        # For one engine the types of a loop's arguments never change.
        if (code := self._machine_code.get(loop)) is None:
            code = self._machine_code[loop] = machine_code(loop, (self.learner, block, *others))
        return code(self.learner, block, *others)

    def _new_scratch(self) -> Scratch:
        n_hidden = self.learner.model.scratch_size()
        return new_scratch(len(self.pending.ids), self.reader.width, n_hidden)

    def _borrow_scratch(self) -> Scratch:
        """Return space that no other thread is using. Hand it back to ``_spare``."""
        try:
            return self._spare.pop()
        except IndexError:
            return self._new_scratch()

    def _grow(self, width: int) -> None:
        size = n_bytes(self.learner.model, "per_column") // (self.reader.width + 1) * width
        check_size(size, "Hash the features into fewer columns.")
        self._replace(self.learner.with_columns(width - self.reader.width), width)

    def _replace(self, learner: Learner, width: int) -> None:
        """Change the learner and all that depends on its sizes in one statement."""
        scratch = new_scratch(len(self.pending.ids), width, learner.model.scratch_size())
        self.learner, self.scratch, self._spare, self.reader.width = learner, scratch, [], width

    def _until_upkeep(self, n_left: int) -> float:
        """Return how many rounds may be learnt now, of ``n_left`` that were delivered together."""
        until = self.learner.model.until_upkeep()
        if self.reader.may_fail:
            return min(until, self.reader.until_upkeep(self.n_rounds, n_left))
        return until

    def _upkeep(self, n_left: int) -> None:
        if self.reader.until_upkeep(self.n_rounds, n_left) <= 0:
            self.reader.upkeep(self.n_rounds)
        while self.learner.model.until_upkeep() <= 0:
            # One thread gives the same digits in every process, and is no slower at this size.
            with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
                model = self.learner.model.upkeep(self.scratch)
            if model is not self.learner.model:
                self._replace(self.learner._replace(model=model), self.reader.width)
