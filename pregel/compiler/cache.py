"""The compile cache, which serves programs and plain loops alike, and the decorator for those loops."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target

from pregel import collector
from pregel.compiler import cache_files, machine_code
from pregel.compiler.machine_code import Loaded

F = TypeVar("F", bound=Callable[..., Any])
Types = tuple[Any, ...]

_PACKAGE = Path(__file__).parents[1]
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE", "USING_SVML")


def kernel(function: F, **options: Any) -> F:
    """Compiles a function at its first call, and runs it without the GIL. Other kernels may call it.

    From Python it takes arrays, numbers and tuples of those, and returns None, a number or a tuple
    of numbers. Its caller allocates every array. `options` are those of `numba.njit`.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, _CachedDispatcher(function, {}, {"nogil": True, "no_cfunc_wrapper": True, **options}))


def read_only(array: Any) -> Any:
    """numba takes a read-only array for another type, so a kernel that may get either always gets one."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class _CachedDispatcher(CPUDispatcher):  # type: ignore[misc]
    """numba's C code picks the machine code for a call's types, and calls `compile` if there is none yet."""

    def __init__(self, function: Any, variables: dict[str, Any], options: dict[str, Any]) -> None:
        super().__init__(function, variables, options)
        self._loaded: dict[Types, Callable[..., Any]] = {}
        self._source = source_digest(function)

    @functools.cached_property
    def _unlinked(self) -> Any:
        return numba.njit(pipeline_class=machine_code.Unlinked, **self.targetoptions)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """Compiled callers link the function's IR, and not its machine code."""
        return self._unlinked._numba_type_

    def _compilation_chain_init_hook(self) -> None:
        """numba would search all installed packages for extensions here. It does so again if it compiles."""

    def compile(self, arguments: Types) -> Callable[..., Any]:
        with global_compiler_lock:
            if arguments not in self._loaded:
                function = self.py_func
                name = function.__module__, function.__qualname__, function.__code__.co_firstlineno
                key = key_of(self._source, name, self.targetoptions, arguments)
                closed = function.__closure__  # The key says nothing of the values that a closure holds.
                run = load_or_compile(None if closed else key, lambda: (self._unlinked, arguments)).run
                self._insert([argument._code for argument in arguments], run, False)
                self._loaded[arguments] = run
            return self._loaded[arguments]


def load_or_compile(key: str | None, prepare: Callable[[], tuple[Any, Types]]) -> Loaded:
    """The function stored under `key`. On a miss, `prepare` gives its dispatcher and its arguments' types."""
    with global_compiler_lock:
        if key is None:
            return _compile(key, prepare)
        if loaded := _load(key):
            return loaded
        with cache_files.compiling(key):
            return _load(key) or _compile(key, prepare)


def _compile(key: str | None, prepare: Callable[[], tuple[Any, Types]]) -> Loaded:
    with collector.paused():
        code = machine_code.link(*prepare())
    if not code.portable:
        # The code holds the addresses of objects, such as large arrays, that its Python functions keep alive.
        return machine_code.load(code, keep=prepare)
    if key is not None:
        with contextlib.suppress(pickle.PicklingError, TypeError):  # A constant may refuse to be pickled.
            cache_files.write(key, serialize.dumps(code))
    return machine_code.load(code)


def _load(key: str) -> Loaded | None:
    content = cache_files.read(key)
    if content is not None:
        # The entry is whole, but may name a class or a symbol that this process lacks.
        with contextlib.suppress(Exception):
            return machine_code.load(pickle.loads(content))
    return None


def key_of(*facts: object) -> str:
    """A digest of the facts, as they print, and of all else that decides what machine code is generated."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = [getattr(numba.config, name) for name in _SETTINGS]
    return hashlib.sha256(ascii((facts, versions, processor, settings)).encode()).hexdigest()[:32]


def source_digest(function: Any) -> str:
    """Covers every file of ours that the function could import, and so compile in.

    The engine and the readers of input do not import each other. A function from outside the package, such
    as a benchmark's, also depends on the files beside its own.
    """
    file = Path(function.__code__.co_filename)
    apart = "engine" if file.is_relative_to(_PACKAGE / "ingest") else "ingest"
    beside = "" if file.is_relative_to(_PACKAGE) else _digest(file.parent.glob("*.py"))
    return "".join(digest for part, digest in _SOURCE.items() if part != apart) + beside


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        with contextlib.suppress(OSError):  # An editor's lock file may be a link to nowhere.
            digest.update(os.fsencode(file.name) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:32]


# This is read at import, so that a process which outlives an upgrade cannot store old code under a new key.
# Nothing that is compiled may import the three folders that are left out.
_SOURCE = {"": _digest(_PACKAGE.glob("*.py"))} | {
    folder.name: _digest(folder.rglob("*.py"))
    for folder in sorted(_PACKAGE.iterdir())
    if folder.is_dir() and folder.name not in ("cli", "client", "jobs", "__pycache__")
}
