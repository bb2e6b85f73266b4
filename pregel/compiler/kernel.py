"""Compiles a function of one struct, once for each revision of the code."""

import threading
import types
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from pregel.compiler import cache
from pregel.compiler.fallback import fallback_reason
from pregel.compiler.memory import Cells, Maybe, Struct, Table, distance
from pregel.compiler.translation import Translation, naming_lines

MAX_LOADED = 64


class Kernel(NamedTuple):
    run: Callable[[int], None] | None  # takes the struct's address
    fallback_reason: str | None = None  # why there is no `run`


_kernels: OrderedDict[str | tuple[str, int], Kernel] = OrderedDict()  # the least recently used comes first
_kernels_lock = threading.Lock()


def compile_kernel(function: Callable[[Any], None], example: Struct, revision: str, edition: int) -> Kernel:
    """`revision` changes with any code or constant of the user's; `edition` also when a line moves."""
    found = _find_or_compile(function, example, revision, edition)
    return Kernel(naming_lines(found.run, function, example)) if found.run else found


def _find_or_compile(function: Any, example: Struct, revision: str, edition: int) -> Kernel:
    key = cache.key_of(cache.source_digest(function), revision, _outline(function), _outline(example))
    with _kernels_lock:
        for name in (key, (key, edition)):
            if name in _kernels:
                _kernels.move_to_end(name)
                return _kernels[name]
    compiled = _compile(function, example, key)
    with _kernels_lock:
        # A fallback reason names a line, so it holds for one edition only.
        _kernels[key if compiled.run else (key, edition)] = compiled
        while len(_kernels) > MAX_LOADED:
            _kernels.popitem(last=False)
    return compiled


def _compile(function: Any, example: Struct, key: str) -> Kernel:
    translation = Translation(key[:24])

    def translate() -> tuple[Any, tuple[Any, ...]]:
        struct = translation.type_of(example)
        dispatcher = translation.function(function, nogil=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            dispatcher.compile((struct,))
        return dispatcher, (struct,)

    try:
        return Kernel(cache.load_or_compile(key, translate))
    except Exception as error:  # numba has no one class for what it cannot compile
        return Kernel(None, fallback_reason(error))


def _outline(value: Any) -> object:
    """What tells apart the types that one revision's structs can have. It is far quicker than translating."""
    match value:
        case Maybe():
            return "optional", _outline(value.value)
        case Struct():
            source = vars(value).get("__source__", type(value))
            fields = [(name, at, _outline(getattr(value, name))) for name, at in value.__offsets__.items()]
            distances = [distance(value, each) for each in vars(value).values()]
            return source.__qualname__, fields, distances, vars(value)["__constants__"]
        case Cells():
            return value.layout, value.writable
        case Table():
            return "table", _outline(value[0])
        case memoryview():
            return value.format
        case types.FunctionType():
            code = value.__code__
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
            numbers = [each for each in (*code.co_consts, *cells) if isinstance(each, int | float)]
            return value.__qualname__, code.co_code, code.co_names, numbers
    return type(value).__name__
