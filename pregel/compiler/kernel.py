"""Compiles a function that takes one struct. A kernel without any of the user's code serves all programs."""

import threading
import traceback
import types
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import numba

from pregel.compiler import cache
from pregel.compiler.cache_keys import code_digest, key_of
from pregel.compiler.checks import CheckFailed
from pregel.compiler.fallback import fallback_reason, is_our_fault
from pregel.compiler.memory import Cells, OptionalField, Struct, StructArray, distance
from pregel.compiler.semantics.pipeline import is_users
from pregel.compiler.translation import Translation
from pregel.errors import JobFailed
from pregel.program.fingerprint import closure_values

MAX_LOADED = 256
_ENGINE_MODULES = ("pregel.engine.", "pregel.program.")  # The built-in algorithms count as users' code.


class Kernel(NamedTuple):
    run: Callable[[int], None] | None  # takes the struct's address
    fallback_reason: str | None = None  # why there is no `run`
    address: int = 0  # for `call_kernel`
    tags: frozenset[int] = frozenset()  # the numbers that `tag_kernel` left in the code


_kernels: OrderedDict[str | tuple[str, int], Kernel] = OrderedDict()  # the least recently used comes first
_kernels_lock = threading.Lock()


class Compiler:
    """Makes the kernels of one program. What several of them call is translated once."""

    def __init__(self, revision: str, source_id: int, translation: Translation | None = None) -> None:
        """`revision` changes with the user's code and constants. `source_id` also does if a line moves."""
        self._revision, self._source_id = revision, source_id
        self._translation = translation or Translation()

    def kernel(self, function: Callable[[Any], None], example: Struct) -> Kernel:
        key = key_of(*(_describe(part, self._revision, {}) for part in (function, example)))
        with _kernels_lock:
            for name in (key, (key, self._source_id)):
                if name in _kernels:
                    _kernels.move_to_end(name)
                    return _kernels[name]
        compiled = self._compile(function, example, key)
        with _kernels_lock:
            # A fallback reason names a line, so it holds for one `source_id` only.
            _kernels[key if compiled.run else (key, self._source_id)] = compiled
            while len(_kernels) > MAX_LOADED:
                _kernels.popitem(last=False)
        return compiled

    def _compile(self, function: Any, example: Struct, key: str) -> Kernel:
        translation = self._translation

        def translate() -> tuple[Any, tuple[Any, ...]]:
            struct, dispatcher = translation.type_of(example), translation.entry(function)
            # All threads share the filters, so a wider one would hide the warnings of other jobs.
            with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
                dispatcher.compile((struct,))
            return dispatcher, (struct,)

        try:
            run, address, tags = cache.load_or_compile(key, translate)
        except MemoryError:
            raise
        except Exception as error:  # numba has no one class for what it cannot compile
            if is_our_fault(error):
                raise _own_fault(error) from error
            return Kernel(None, fallback_reason(error))
        return Kernel(run, None, address, tags)


def _own_fault(error: Exception) -> JobFailed:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return JobFailed(
        "the compiler failed, which is a fault of pregel's and not of the program: "
        f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
    )


def holds_users_code(struct: Struct) -> bool:
    """Whether the struct's type depends on the program. If not, even uncompiled programs use its kernels."""
    return _describe(struct, "one", {}) != _describe(struct, "another", {})


def located(failure: CheckFailed, function: Any, example: Struct) -> ArithmeticError:
    """The error of a check that failed in this kernel, with its file and line."""
    translation = Translation()
    translation.type_of(example)
    translation.entry(function)
    return failure.located(translation.codes)


def _describe(value: Any, revision: str, seen: dict[int, int]) -> object:
    """Describes a value's compiled type for the cache key, far more quickly than translating it would.

    `revision` is included wherever the user's code or classes may occur. `seen` numbers the structs so far.
    """
    match value:
        case Struct():
            if id(value) in seen:
                return seen[id(value)]
            seen[id(value)], state = len(seen), vars(value)
            fields = [
                (name, offset, distance(value, state[name]), _describe(state[name], revision, seen))
                if name in state
                else (name, offset, None, "int")  # An int is kept only in the struct's words.
                for name, offset in value.__offsets__.items()
            ]
            source = state.get("__source__")
            name = (source.__qualname__, revision) if source else code_digest(type(value))
            return name, fields, state["__constants__"]
        case memoryview():
            return value.format
        case OptionalField():
            return "optional", _describe(value.value, revision, seen)
        case Cells():
            tuples = [own.kind for own in (value.layout, *value.layout.fields) if own.fields]
            digests = [
                code_digest(kind) if kind.__module__.startswith(_ENGINE_MODULES) else revision
                for kind in tuples
            ]
            return value.layout, value.writable, digests
        case StructArray():
            return "table", _describe(value[0], revision, seen)
        case types.FunctionType():
            may_be_users = is_users(value.__code__) or any(map(callable, closure_values(value)))
            return code_digest(value), revision if may_be_users else None
    return type(value).__name__
