"""A digest of all that decides what a program does: its code, and the helpers and constants that it uses.

A stored job holds its program's fingerprint, and resumes only if the program still has that fingerprint.
So pregel's own objects enter the digest only by their stable names, and any change to the way in which the
digest is computed needs a new stored format.
"""

import contextlib
import dis
import enum
import hashlib
import inspect
import sys
import types
import typing
from collections.abc import Container, Iterator
from typing import Any

from pregel.program.aggregators import Aggregator, Scratch, Shared, Sums
from pregel.program.declaration import Declaration
from pregel.program.model import MODELS, Program
from pregel.program.stable_names import stable_name
from pregel.program.steps import STEP, Property
from pregel.program.tables import Table
from pregel.program.values import Layout, is_named_tuple

_KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names}
_OPERATORS = ("__len__", "__bool__", "__contains__", "__getitem__", "__setitem__")


def is_helper(thing: object) -> bool:
    """Whether this is a Python function that must be compiled with its caller, or a module of such."""
    if isinstance(thing, types.ModuleType):
        return not _is_known(thing.__name__)
    return isinstance(thing, types.FunctionType) and not _is_known(thing.__module__)


def names_used(code: types.CodeType) -> list[str]:
    """The globals and attributes that a function names, in its comprehensions and lambdas too."""
    inner = [name for const in code.co_consts if inspect.iscode(const) for name in names_used(const)]
    return list(dict.fromkeys([*code.co_names, *inner]))


def globals_used(function: Any) -> dict[str, Any]:
    def loaded(code: types.CodeType) -> Iterator[str]:
        yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
        for const in filter(inspect.iscode, code.co_consts):
            yield from loaded(const)

    namespace = function.__globals__
    return {name: namespace[name] for name in loaded(function.__code__) if name in namespace}


def closure_values(function: Any) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]


def members(
    cls: type, without: Container[type] = (Program, *MODELS), operators: bool = False
) -> dict[str, Any]:
    """The methods and constants that a class and its bases define. Most special methods are left out."""
    return {
        name: member
        for base in reversed(cls.__mro__)
        if base not in without and not _is_known(base.__module__)
        for name, member in sorted(vars(base).items())
        if not name.startswith("__") or name == "__post_init__" or (operators and name in _OPERATORS)
    }


def fingerprint(declaration: Declaration) -> str:
    """The program's digest. Line numbers, comments, docstrings and parameters' values do not change it."""
    return Walk().digest(declaration)


def _is_known(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _KNOWN_TO_NUMBA


def _hint_parts(hint: Any) -> Any:
    if origin := typing.get_origin(hint):
        return [origin, *map(_hint_parts, typing.get_args(hint))]
    return hint.__forward_arg__ if isinstance(hint, typing.ForwardRef) else hint


class Walk:
    """Visits everything that a program can reach, and describes it as a stream of tokens.

    A walk `for_compiler` also covers what decides machine code but is missing from stored fingerprints:
    operator methods, property setters, and the options of `numba.njit`.
    """

    def __init__(self, for_compiler: bool = False) -> None:
        self._for_compiler = for_compiler
        self.names_used: set[str] = set()  # the globals and attributes that the visited code names
        self._seen: dict[object, int] = {}
        self._open: set[int] = set()  # the ids of the objects being visited, which would be cycles

    def digest(self, declaration: Declaration) -> str:
        parameters, defined = declaration.parameters, members(declaration.cls, operators=self._for_compiler)
        body = {name: member for name, member in defined.items() if name not in parameters}
        kinds = {
            name: (p.kind, p.many, p.optional, *(p.column, p.nullable) * bool(p.column))
            for name, p in parameters.items()
        }
        parts = body, kinds, declaration.value, declaration.message, declaration.row
        steps = {name: (step.message, step.arguments) for name, step in declaration.steps.items()}
        return self.digest_of((*parts, *filter(None, (declaration.roles, steps))))

    def digest_of(self, thing: Any) -> str:
        digest = hashlib.sha256(sys.implementation.cache_tag.encode())
        for token in self.tokens(thing, []):
            digest.update(token if isinstance(token, bytes) else token.encode(errors="backslashreplace"))
            digest.update(b"\0")
        return digest.hexdigest()[:32]

    @property
    def visited(self) -> list[Any]:
        """The user's classes and functions. Programs with one fingerprint list theirs in the same order."""
        return list(self._seen)

    def tokens(self, thing: Any, names: list[str]) -> Iterator[str | bytes]:
        """`names` are the attributes that may be read from a module."""
        if name := stable_name(thing):
            yield f"pregel.{name}"
        elif isinstance(thing, Layout):
            yield "pregel layout"
            yield from self.tokens(self._parts(thing, names), names)
        else:
            yield from self._contents(thing, names)

    def _contents(self, thing: Any, names: list[str]) -> Iterator[str | bytes]:
        if callable(thing) and "py_func" in getattr(thing, "__dict__", ()):  # a function under `numba.njit`
            if self._for_compiler:
                yield from self.tokens(vars(thing).get("targetoptions"), names)
            thing = thing.py_func
        yield type(thing).__name__
        if id(thing) in self._open:
            return
        self._open.add(id(thing))
        if isinstance(thing, type | types.FunctionType) and not _is_known(thing.__module__):
            if thing in self._seen:
                yield str(self._seen[thing])
            else:
                self._seen[thing] = len(self._seen)
                yield from self._function(thing) if is_helper(thing) else self._class(thing)
        else:
            for part in self._parts(thing, names):
                yield from [part] if isinstance(part, bytes) else self.tokens(part, names)
        self._open.remove(id(thing))

    def _function(self, function: Any) -> Iterator[str | bytes]:
        code = function.__code__
        if function.__doc__ is not None and code.co_consts[:1] == (function.__doc__,):
            code = code.replace(co_consts=(None, *code.co_consts[1:]))
        captured = closure_values(function), self._globals(function)
        parts = (code, function.__defaults__, function.__kwdefaults__, *captured)
        self.names_used.update(names := names_used(code))
        yield from self.tokens((*parts, vars(function)[STEP]) if STEP in vars(function) else parts, names)

    def _globals(self, function: Any) -> dict[str, Any]:
        return globals_used(function)

    def _class(self, cls: Any) -> Iterator[str | bytes]:
        if is_named_tuple(cls):
            yield from self._annotations(cls)
        yield from self.tokens(self._members(cls), [])

    def _members(self, cls: type) -> dict[str, Any]:
        return members(cls, [base for base in cls.__mro__ if stable_name(base)], self._for_compiler)

    def _annotations(self, cls: type) -> Iterator[str | bytes]:
        """Strings are resolved as pickling resolves them, so a program and its copy get one fingerprint."""
        hints = inspect.get_annotations(cls)
        with contextlib.suppress(NameError):
            hints = typing.get_type_hints(cls)
        yield from self.tokens({name: _hint_parts(hint) for name, hint in hints.items()}, [])

    def _parts(self, thing: Any, names: list[str]) -> list[Any]:
        match thing:
            case enum.Enum():
                return [thing.name, thing.value]
            case None | int() | float() | complex() | str() | bytes() | range() | slice():
                return [ascii(thing).encode()]
            case tuple() | list():
                return [len(thing), getattr(thing, "_fields", None), *thing]
            case dict():
                return list(thing.items())
            case set() | frozenset():
                return sorted(map(ascii, thing))
            case types.CodeType():
                arguments = thing.co_varnames[: thing.co_argcount + thing.co_kwonlyargcount]
                return [thing.co_code, thing.co_exceptiontable, thing.co_consts, thing.co_names, arguments]
            case types.ModuleType() if is_helper(thing):
                return [(name, vars(thing)[name]) for name in names if name in vars(thing)]
            case staticmethod() | classmethod() | types.MethodType():
                return [thing.__func__]
            case property():
                return [thing.fget, thing.fset] if self._for_compiler else [thing.fget]
            case Aggregator():
                return [thing.layout, thing.initial, thing.combine]
            case Shared() | Sums() | Table():
                return [thing.layout]
            case Property():
                return [thing.layout, thing.initial]
            case Scratch():
                return [thing.layout, thing.fill]
            case Layout():
                dimensions = ["array"] * (thing.is_array + thing.nested)
                return [thing.kind, thing.fields, thing.optional, thing.narrows, *dimensions]
        if hasattr(thing, "dtype") and hasattr(thing, "tobytes") and not isinstance(thing, type):
            return [str(thing.dtype), thing.shape, b"" if thing.dtype.hasobject else thing.tobytes()]
        if type(thing).__module__ == "numpy.dtypes":
            return [str(thing)]
        # numba compiles no other object in as a constant, so its name is enough.
        named = (getattr(thing, name, None) for name in ("__module__", "__name__"))
        return [name for name in named if isinstance(name, str)]
