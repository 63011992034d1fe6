"""The ways in which functions are handed to numba."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numpy as np
from numba import config, njit, typeof
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, overload, register_jitable

Array = np.ndarray[Any, Any]
F = TypeVar("F", bound=Callable[..., Any])

# Without numba's runtime (_nrt) no reference counts are kept, which would otherwise
# cost more than the arithmetic. The fastmath flags leave infinities meaningful.
_OPTIONS = {
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_SOURCES = b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.rglob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


class _Unoptimised(JITCodeLibrary):
    """Holds a callee as LLVM code only, for the entry point that links it to optimise.

    numba would optimise each function and emit its machine code, together with all of its
    callees, at every level of the calls. That takes several times as long, for the same result.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *environment: None)  # nothing is run from here


class _Optimised(JITCodeLibrary):
    """Holds an entry point, whose loops are vectorised but not unrolled.

    Most run over a few classes. Unrolling them would gain a few percent of speed, and take a third
    longer to compile.
    """

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.slp_vectorization = True, False
        options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _EntryCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        library = _Optimised(target.codegen(), "entry point")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class _CalleeCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "callee"), *others)


_CALLEE = {"no_cpython_wrapper": True, "pipeline_class": _CalleeCompiler, **_OPTIONS}
_ENTRY = {"nogil": True, "pipeline_class": _EntryCompiler, **_OPTIONS}


def compiled(function: F) -> F:
    """Let compiled code call ``function``, which is inlined there."""
    return register_jitable(forceinline=True, **_CALLEE)(function)


def subroutine(function: F) -> F:
    """Like `compiled`, for a long-running function that Python never calls."""
    return njit(**_CALLEE)(function)


def inline(function: F) -> F:
    """Like `compiled`, for a function that returns a view: numba pastes in its source."""
    return njit(inline="always", **_OPTIONS)(function)


def entry_point(function: F) -> F:
    """Compile ``function`` for calls from Python, cached on disk where possible."""
    if config.DISABLE_JIT:  # hashes wrap around on purpose, and NumPy would warn of it
        return np.errstate(all="ignore")(function)
    # numba names its cache files after the function and does not notice a change to
    # a callee in another file, so the name carries a hash of all compiled sources.
    function.__qualname__ += f"_{_VERSION}"
    try:
        return njit(cache=True, **_ENTRY)(function)
    except RuntimeError:  # no writable cache folder
        return njit(**_ENTRY)(function)


_MACHINE_CODE: dict[Any, Callable[..., Any]] = {}


def machine_code(loop: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """Return the entry point ``loop``, compiled for the types of ``arguments``.

    Calling it skips numba's look at the types, which takes longer than a round. The disk
    cache cannot see edits outside this package, so parts from elsewhere do without it.
    """
    if config.DISABLE_JIT:
        return loop
    key = loop, _kind(arguments)
    if key not in _MACHINE_CODE:
        signature = tuple(map(typeof, arguments))
        _MACHINE_CODE[key] = (loop if _is_ours(arguments) else _uncached(loop)).compile(signature)
    return _MACHINE_CODE[key]


def _kind(value: Any) -> Any:
    """Return all that numba's type for ``value`` depends on, in a hundredth of its time."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.carray
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


def _is_ours(value: Any) -> bool:
    is_known = type(value).__module__.partition(".")[0] in ("skbandit", "builtins", "numpy")
    return is_known and (not isinstance(value, tuple) or all(map(_is_ours, value)))


@functools.cache
def _uncached(loop: Any) -> Any:
    return njit(**_ENTRY)(loop.py_func)


def instruction(plain: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    """Decorate a numba intrinsic. Without the compiler, ``plain`` runs in its place."""
    return lambda generate: plain if config.DISABLE_JIT else intrinsic(generate)


_IMPLEMENTATIONS: dict[tuple[Callable[..., Any], type], Callable[..., Any]] = {}


def generic(stub: F) -> F:
    """Declare a compiled function whose first argument's type picks the code.

    ``stub`` has only a signature and a docstring; see `implements`. The choice is made
    while compiling and costs nothing afterwards.
    """

    def find(kind: type) -> Callable[..., Any]:
        return _IMPLEMENTATIONS.get((call, kind)) or _IMPLEMENTATIONS[call, object]

    @functools.wraps(stub)
    def call(part: Any, *others: Any) -> Any:
        return find(type(part))(part, *others)

    @functools.wraps(stub)
    def choose(part: Any, *others: Any) -> Callable[..., Any]:
        return find(part.instance_class)

    overload(call, jit_options={"forceinline": True, **_CALLEE}, strict=False)(choose)
    return cast(F, call)


def implements(stub: Callable[..., Any], kind: type) -> Callable[[F], F]:
    """Use the decorated function when ``stub`` is called on the named tuple ``kind``.

    The kind ``object`` stands for all that have no function of their own.
    """

    def register(function: F) -> F:
        _IMPLEMENTATIONS[stub, kind] = function
        return function

    return register


def records(n: int, *floats: str) -> Array:
    """Return ``n`` zeroed records of named floats: counters that compiled code updates."""
    return np.zeros(n, _record_type(floats))


@functools.cache
def _record_type(names: tuple[str, ...]) -> np.dtype[Any]:
    if hidden := [name for name in names if hasattr(np.record, name)]:
        raise ValueError(
            f"With the compiler off, NumPy's attributes would hide the fields {hidden}."
        )
    # numba recognises a record type quickly only if it is the very same object.
    return np.dtype((np.record, np.dtype([(name, np.float64) for name in names], align=True)))
