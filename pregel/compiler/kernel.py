"""Compiles a function of one struct: once for each revision of the user's code, or once for all programs."""

import threading
import traceback
import types
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from pregel.compiler import cache
from pregel.compiler.checks import CheckFailed
from pregel.compiler.fallback import fallback_reason, is_our_fault
from pregel.compiler.memory import Cells, Maybe, Struct, Table, distance
from pregel.compiler.semantics.pipeline import is_users
from pregel.compiler.translation import Translation
from pregel.errors import JobFailed

MAX_LOADED = 256
_OURS = ("pregel.engine.", "pregel.program.")  # The built-in algorithms count as users' code.


class Kernel(NamedTuple):
    run: Callable[[int], None] | None  # takes the struct's address
    fallback_reason: str | None = None  # why there is no `run`
    address: int = 0  # for `call_kernel`
    notes: frozenset[int] = frozenset()  # left by `primitives.note`


_kernels: OrderedDict[str | tuple[str, int], Kernel] = OrderedDict()  # the least recently used comes first
_kernels_lock = threading.Lock()


class Compiler:
    """Makes the kernels of one program. What several of them call is translated once."""

    def __init__(self, revision: str, edition: int, translation: Translation | None = None) -> None:
        """`revision` changes with any code or constant of the user's; `edition` also when a line moves."""
        self._revision, self._edition = revision, edition
        self._translation = translation or Translation()

    def kernel(self, function: Callable[[Any], None], example: Struct) -> Kernel:
        outlines = [_outline(part, self._revision, {}) for part in (function, example)]
        key = cache.key_of(cache.source_digest(function), outlines)
        with _kernels_lock:
            for name in (key, (key, self._edition)):
                if name in _kernels:
                    _kernels.move_to_end(name)
                    return _kernels[name]
        compiled = self._compile(function, example, key)
        with _kernels_lock:
            # A fallback reason names a line, so it holds for one edition only.
            _kernels[key if compiled.run else (key, self._edition)] = compiled
            while len(_kernels) > MAX_LOADED:
                _kernels.popitem(last=False)
        return compiled

    def _compile(self, function: Any, example: Struct, key: str) -> Kernel:
        translation = self._translation

        def translate() -> tuple[Any, tuple[Any, ...]]:
            struct, dispatcher = translation.type_of(example), translation.entry(function)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                dispatcher.compile((struct,))
            return dispatcher, (struct,)

        try:
            run, address, notes = cache.load_or_compile(key, translate)
        except MemoryError:
            raise
        except Exception as error:  # numba has no one class for what it cannot compile
            if is_our_fault(error):
                raise _own_fault(error) from error
            return Kernel(None, fallback_reason(error))
        return Kernel(run, None, address, notes)


def _own_fault(error: Exception) -> JobFailed:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return JobFailed(
        "the compiler failed, which is a fault of pregel's and not of the program: "
        f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
    )


def holds_users_code(struct: Struct) -> bool:
    """If it does not, its kernels serve every program, also one that cannot be compiled."""
    return _outline(struct, "one", {}) != _outline(struct, "another", {})


def located(failure: CheckFailed, function: Any, example: Struct) -> ArithmeticError:
    """The error of a check that failed in this kernel, with its file and line."""
    translation = Translation()
    translation.type_of(example)
    translation.entry(function)
    return failure.located(translation.codes)


def _outline(value: Any, revision: str, seen: dict[int, int]) -> object:
    """What tells apart the types that structs can have. It is far quicker than translating.

    The revision stands wherever the user's code or classes may be. `seen` numbers the structs met so far.
    """
    match value:
        case int():
            return type(value).__name__
        case Maybe():
            return "optional", _outline(value.value, revision, seen)
        case Struct() if id(value) in seen:
            return seen[id(value)]
        case Struct():
            seen[id(value)] = len(seen)
            members = {name: getattr(value, name) for name in value.__offsets__}
            fields = [
                (name, value.__offsets__[name], distance(value, member), _outline(member, revision, seen))
                for name, member in members.items()
            ]
            source = vars(value).get("__source__")
            name = (source.__qualname__, revision) if source else type(value).__qualname__
            return name, fields, vars(value)["__constants__"]
        case Cells():
            layouts = [own for own in (value.layout, *value.layout.fields) if own.fields]
            is_ours = all(own.kind.__module__.startswith(_OURS) for own in layouts)
            return value.layout, value.writable, revision * (not is_ours)
        case Table():
            return "table", _outline(value[0], revision, seen)
        case memoryview():
            return value.format
        case types.FunctionType():
            code = value.__code__
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
            numbers = [each for each in (*code.co_consts, *cells) if isinstance(each, int | float)]
            may_be_users = is_users(code) or any(map(callable, cells))
            return value.__qualname__, code.co_code, code.co_names, numbers, revision * may_be_users
    return type(value).__name__
