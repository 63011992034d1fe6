"""The hooks through which the engine grows, maintains and saves any part of a learner.

A part is a named tuple of arrays, numbers and other parts, under the decorator `part`. It
defines the hooks that it needs, and gets those of `Defaults` for the rest.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .jit import Array, records
from .simd import aligned_copy, aligned_zeros

C = TypeVar("C", bound=type)
# An array is saved as its non-zeros if under one entry in so many is set, unless it is this small.
_SPARSE, _SMALL = 4, 1024
_BY_TAG: dict[str, Any] = {}


class Defaults:
    """The hooks of a part that has nothing special to do."""

    def scratch_size(self: Any) -> int:
        """Return how much of ``work.hidden`` and ``work.single`` a model needs."""
        return 0

    def with_classes(self: Any, places: Array) -> Any:
        """Return the part with a new class before each of the old ones at ``places``."""
        return insert_classes(self, places)

    def with_columns(self: Any, n_added: int) -> Any:
        """Return the part for rows that have ``n_added`` more columns at their end."""
        grown = {}
        for name in self.per_column():
            field = getattr(self, name)
            if isinstance(field, np.ndarray):
                grown[name] = np.pad(field, [(0, 0)] * (field.ndim - 1) + [(0, n_added)])
            else:
                grown[name] = field.with_columns(n_added)
        return self._replace(**grown)

    def takes_gaps(self: Any) -> bool:
        """Say whether a model reads NaN as a gap. Otherwise it gets 0 there."""
        return False

    def check_room(self: Any, n_rounds: int) -> None:
        """Raise a ValueError if a model cannot learn from so many more rounds."""

    def until_upkeep(self: Any) -> float:
        """Return how many rounds a model may learn before `upkeep` is due."""
        return np.inf

    def upkeep(self: Any, scratch: Any) -> Any:
        """Do the work that a model leaves to Python, and return it or a new one of its type."""
        return self

    def save(self: Any) -> dict[str, Any]:
        """Return the state by name. Override this and `load` to rename or trim a field."""
        return self._asdict()

    @classmethod
    def load(cls: Any, **state: Any) -> Any:
        """Return the part whose `save` gave ``state``."""
        return cls(**state)


def part(
    tag: str, *, per_class: tuple[str, ...] = (), per_column: tuple[str, ...] = ()
) -> Callable[[C], C]:
    """Make a class a part, which is saved under ``tag``.

    The fields in ``per_class`` grow by zeros along their first axis when classes are added,
    and those in ``per_column`` along their last when columns are.
    """

    def register(cls: Any) -> Any:
        hooks = {name: hook for name, hook in vars(Defaults).items() if name[0] != "_"}
        hooks |= {"per_class": lambda self: per_class, "per_column": lambda self: per_column}
        for name, hook in hooks.items():
            if not hasattr(cls, name):
                setattr(cls, name, hook)
        cls.tag, _BY_TAG[tag] = tag, cls
        return cls

    return register


def insert_classes(whole: Any, places: Array) -> Any:
    """Return a part with zeros for the new classes in each of its ``per_class()`` fields."""
    grown = {}
    for name in whole.per_class():
        field = getattr(whole, name)
        if isinstance(field, np.ndarray):
            grown[name] = aligned_copy(np.insert(field, places, np.zeros((), field.dtype), axis=0))
        else:
            grown[name] = field.with_classes(places)
    return whole._replace(**grown)


def n_bytes(value: Any, hook: str) -> int:
    """Return the size of the arrays in a part that ``per_class`` or ``per_column`` names."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    names = getattr(value, hook)()
    if not names:  # a nested part that grows by a hook of its own
        return sum(getattr(field, "nbytes", 0) for field in value)
    return sum(n_bytes(getattr(value, name), hook) for name in names)


def to_plain(value: Any) -> Any:
    """Return a copy of a part as dictionaries of arrays and numbers, which names no class."""
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return {"tag": "records", **{name: value[name].copy() for name in value.dtype.names}}
        if value.dtype.kind in "fiu" and _SPARSE * np.count_nonzero(value) < value.size - _SMALL:
            at = np.flatnonzero(value)
            return {"tag": "sparse", "shape": value.shape, "at": at, "values": value.flat[at]}
        return value.copy()
    if type(value) in _BY_TAG.values():
        return {"tag": value.tag, **{name: to_plain(v) for name, v in value.save().items()}}
    return value


def from_plain(value: Any) -> Any:
    """Undo `to_plain`. Arrays are copied, since a loaded one may be read-only or shared."""
    if isinstance(value, np.ndarray):
        return value.copy() if value.dtype == object else aligned_copy(value)
    if not isinstance(value, dict):
        return value
    state = {name: from_plain(field) for name, field in value.items() if name != "tag"}
    if value["tag"] == "sparse":
        array = aligned_zeros(state["shape"], state["values"].dtype)
        array.flat[state["at"]] = state["values"]
        return array
    if value["tag"] == "records":
        table = records(len(next(iter(state.values()))), *state)
        for name, column in state.items():
            table[name] = column
        return table
    if value["tag"] not in _BY_TAG:
        raise ValueError(
            f"The saved model has a part {value['tag']!r}. Import the module that defines it."
        )
    return _BY_TAG[value["tag"]].load(**state)
