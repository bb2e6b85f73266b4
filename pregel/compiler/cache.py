"""Loads kernels from the compile cache or compiles them, and provides the `kernel` decorator."""

import contextlib
import functools
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from pregel.compiler import cache_files, machine_code
from pregel.compiler.cache_keys import code_digest, key_of
from pregel.compiler.machine_code import Loaded
from pregel.compiler.numba_internals import CPUDispatcher, dumps, global_compiler_lock
from pregel.process import garbage_collection

F = TypeVar("F", bound=Callable[..., Any])
Types = tuple[Any, ...]


def kernel(function: F, **options: Any) -> F:
    """Compiles a function at its first call, and runs it without the GIL. Other kernels may call it.

    From Python it takes arrays, numbers and tuples of those, and returns None, a number or a tuple
    of numbers. Its caller allocates every array. `options` are those of `numba.njit`.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, _CachedDispatcher(function, {}, {"nogil": True, "no_cfunc_wrapper": True, **options}))


def read_only(array: Any) -> Any:
    """A read-only view. numba would compile a kernel once for writable arrays and again for read-only."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class _CachedDispatcher(CPUDispatcher):  # type: ignore[misc]
    """numba's C code picks the machine code for a call's types, and calls `compile` if there is none yet."""

    def __init__(self, function: Any, variables: dict[str, Any], options: dict[str, Any]) -> None:
        super().__init__(function, variables, options)
        self._loaded: dict[Types, Callable[..., Any]] = {}

    @functools.cached_property
    def _unlinked(self) -> Any:
        return numba.njit(pipeline_class=machine_code.Unlinked, **self.targetoptions)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """Compiled callers link the function's IR, and not its machine code."""
        return self._unlinked._numba_type_

    def _compilation_chain_init_hook(self) -> None:
        """Skips numba's slow search for installed extensions, which still runs if anything is compiled."""

    def compile(self, arguments: Types) -> Callable[..., Any]:
        with global_compiler_lock:
            if arguments not in self._loaded:
                key = key_of(code_digest(self.py_func), self.targetoptions, arguments)
                run = load_or_compile(key, lambda: (self._unlinked, arguments)).run
                self._insert([argument._code for argument in arguments], run, False)
                self._loaded[arguments] = run
            return self._loaded[arguments]


def load_or_compile(key: str, prepare: Callable[[], tuple[Any, Types]]) -> Loaded:
    """The function stored under `key`. On a miss, `prepare` gives its dispatcher and its arguments' types."""
    with global_compiler_lock:
        if loaded := _load(key):
            return loaded
        with cache_files.compiling(key):
            return _load(key) or _compile(key, prepare)


def _compile(key: str, prepare: Callable[[], tuple[Any, Types]]) -> Loaded:
    with garbage_collection.paused():
        code = machine_code.link(*prepare())
    if not code.portable:
        # The code holds the addresses of objects, such as large arrays, that its Python functions keep alive.
        return machine_code.load(code, keep=prepare)
    with contextlib.suppress(pickle.PicklingError, TypeError):  # A constant may refuse to be pickled.
        cache_files.write(key, dumps(code))
    return machine_code.load(code)


def _load(key: str) -> Loaded | None:
    content = cache_files.read(key)
    if content is not None:
        # The entry is intact, but may name a class or a symbol that this process lacks.
        with contextlib.suppress(Exception):
            return machine_code.load(pickle.loads(content))
    return None
