"""What makes a learner safe among threads, copies and forks."""

import os
import secrets
import threading
import weakref
from threading import get_ident
from typing import Any

import numpy as np

# A fork waits this many seconds for a call in another thread to finish with a learner.
_FORK_PATIENCE = 10.0


class Lock:
    """Many readers or one writer: ``with lock.reading`` and ``with lock``.

    A waiting writer holds the gate, so later readers cannot starve it. A thread that has
    the lock may take it again.
    """

    def __init__(self) -> None:
        self.reading = _Readers()
        _FORKS.watch(_FORKS.locks, self)

    def acquire(self, timeout: float = -1) -> bool:
        readers = self.reading
        if not readers.gate.acquire(True, timeout):
            return False
        is_alone = False
        try:
            is_alone = not readers.threads or readers.wait_for_others(timeout)
        finally:
            if not is_alone:
                readers.gate.release()
        return is_alone

    __enter__ = acquire

    def __exit__(self, kind: Any = None, error: Any = None, traceback: Any = None) -> None:
        self.reading.gate.release()


class _Readers:
    def __init__(self) -> None:
        self.gate: Any = threading.RLock()
        self.threads: list[int] = []
        self.left: threading.Event | None = None

    def __enter__(self) -> None:
        me = get_ident()
        if me in self.threads:  # a writer at the gate would be waiting for this very thread
            self.threads.append(me)
            return
        with self.gate:
            self.threads.append(me)

    def __exit__(self, *error: Any) -> None:
        self.threads.remove(get_ident())
        if (left := self.left) is not None:
            left.set()

    def wait_for_others(self, timeout: float) -> bool:
        try:
            while True:
                self.left = left = threading.Event()
                if set(self.threads) <= {get_ident()}:
                    return True
                if not left.wait(None if timeout < 0 else timeout):
                    return False
        finally:
            self.left = None


class _Torn:
    """Stands at the gate of a learner that a fork copied in the middle of a call."""

    def acquire(self, *options: Any) -> bool:
        raise RuntimeError(
            "This process was forked while another thread was busy with the learner, so its "
            "copy may be half updated. Load a saved model here, or fork between calls."
        )

    __enter__ = __exit__ = acquire


class Draws:
    """The random numbers of the pulls: ``state`` is a seed and the number of draws so far.

    A copy of an unseeded learner gets a new seed. That of a seeded one resumes exactly, and
    draws independently on other rows. Each fork of the process gets a seed of its own.
    """

    def __init__(self, seed: int, is_seeded: bool, count: int = 0) -> None:
        self.state, self.is_seeded = np.array([seed, count], np.int64), is_seeded
        _FORKS.watch(_FORKS.draws, self)

    def save(self) -> tuple[int, int] | None:
        return (int(self.state[0]), int(self.state[1])) if self.is_seeded else None

    @classmethod
    def load(cls, saved: tuple[int, int] | None) -> "Draws":
        return cls(secrets.randbits(48), False) if saved is None else cls(saved[0], True, saved[1])


class _Forks:
    """Holds every learner still during a fork, and then gives the child draws of its own."""

    def __init__(self) -> None:
        self.locks: weakref.WeakSet[Lock] = weakref.WeakSet()
        self.draws: weakref.WeakSet[Draws] = weakref.WeakSet()
        self.listing, self.count = threading.RLock(), 0
        self.held: dict[int, list[tuple[Lock, bool]]] = {}

    def watch(self, members: "weakref.WeakSet[Any]", member: Any) -> None:
        with self.listing:
            members.add(member)

    def before(self) -> None:
        with self.listing:
            locks, self.count = list(self.locks), self.count + 1
        usable = (lock for lock in locks if not isinstance(lock.reading.gate, _Torn))
        self.held[get_ident()] = [(lock, lock.acquire(_FORK_PATIENCE)) for lock in usable]

    def in_parent(self) -> None:
        for lock, is_held in self.held.pop(get_ident()):
            if is_held:
                lock.__exit__()

    def in_child(self) -> None:
        self.listing = threading.RLock()
        for lock, is_held in self.held[get_ident()]:
            if not is_held:
                lock.reading.gate = _Torn()
        self.in_parent()
        for draws in self.draws:
            draws.state[0] = np.random.default_rng([draws.state[0], self.count]).integers(2**48)


_FORKS = _Forks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_FORKS.before, after_in_parent=_FORKS.in_parent, after_in_child=_FORKS.in_child
    )
