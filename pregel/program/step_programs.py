"""Makes a vertex program of one step of an algorithm, so that one engine runs both kinds."""

import collections
import dataclasses
import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from pregel.program import combiners
from pregel.program.aggregators import Shared
from pregel.program.code import Code
from pregel.program.declaration import Declaration
from pregel.program.features import Features, features_by_names, features_of, names_reached
from pregel.program.model import on_edge, priority
from pregel.program.sources import remember_source, source_of
from pregel.program.steps import STEP
from pregel.program.values import Array, Layout

OUTPUT = ""  # the name of a last step, in which vertices only give their rows
ARGUMENTS = "_step_arguments"  # the shared value that holds them

Kinds = tuple[str, ...]
"""The types of a step's arguments that have no annotation, by their names in this table."""
_KINDS: dict[str, Any] = {
    "bool": bool,
    "int": int,
    "float": float,
    "ints": Array[int],
    "floats": Array[float],
}


def kinds_of(declaration: Declaration, name: str, arguments: Mapping[str, Any]) -> Kinds:
    def kind_of(parameter: str, value: Any) -> str:
        letter = getattr(getattr(value, "dtype", None), "kind", None)
        if letter and value.ndim:
            return "floats" if letter == "f" else "ints"
        if isinstance(value, bool) or letter == "b":
            return "bool"
        if isinstance(value, numbers.Real):
            return "int" if isinstance(value, numbers.Integral) else "float"
        raise TypeError(f"{parameter} of the step {name} is no number or array, and so needs an annotation")

    declared = declaration.steps[name].arguments
    return tuple(kind_of(own, arguments[own]) for own, layout in declared.items() if layout is None)


def step_program(code: Code, name: str, kinds: Kinds) -> tuple[Declaration, Features]:
    features, unnamed = _analysed(code, name, kinds)
    declaration = _derived(code.declaration, name, kinds, unnamed)
    return declaration, features._replace(message=declaration.message)


@functools.lru_cache(maxsize=256)
def _analysed(code: Code, name: str, kinds: Kinds) -> tuple[Features, frozenset[str]]:
    """The step's features, and the properties that it never names. All steps hold the edges in one way."""
    whole, declaration = features_of(code, {}), _derived(code.declaration, name, kinds, frozenset())
    methods = ["output"] if name == OUTPUT else ["compute", "combine", "_on_edge", "_priority"]
    names = names_reached(declaration, *methods)
    unnamed = frozenset(() if "getattr" in names else declaration.properties.keys() - names)
    declaration = _derived(code.declaration, name, kinds, unnamed)
    features = features_by_names(declaration, f"{whole.fingerprint} {name} {kinds}", names)
    return features._replace(
        mutates=whole.mutates, reads_edges=whole.reads_edges, adds_edges=whole.adds_edges
    ), unnamed


def _derived(whole: Declaration, name: str, kinds: Kinds, unnamed: frozenset[str]) -> Declaration:
    """A subclass with the members of a vertex program, and without the unnamed properties."""
    members: dict[str, Any] = dict.fromkeys([*unnamed, "combine"])
    shared, message = dict(whole.shared), whole.message
    if name == OUTPUT:
        members["compute"] = lambda self, vertex, messages: None
    else:
        declared, method = whole.steps[name], getattr(whole.cls, name)
        inferred = (Layout.of(_KINDS[kind]) for kind in kinds)
        layouts = tuple(layout or next(inferred) for layout in declared.arguments.values())
        if layouts:
            shared[ARGUMENTS] = Shared(int)
            shared[ARGUMENTS].layout = Layout(
                collections.namedtuple("Arguments", declared.arguments, rename=True), layouts
            )
        members |= _options(whole.cls, getattr(method, STEP))
        members["compute"] = _compute(_positional(method), declared.message is not None, bool(layouts))
        message = declared.message or message
    cls = type(f"{whole.cls.__name__}_{name}", (whole.cls,), members)
    row = whole.row if name == OUTPUT and hasattr(cls, "output") else None
    return dataclasses.replace(whole, cls=cls, message=message, row=row, shared=shared, step=name)


def _positional(method: Any) -> Any:
    """A copy of the method in which keyword-only parameters can be given by position."""
    code = method.__code__
    if not code.co_kwonlyargcount:
        return method
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    if source := source_of(method.__code__):
        remember_source(code, source)
    return type(method)(code, method.__globals__, method.__name__, None, method.__closure__)


def _compute(method: Any, takes_messages: bool, has_arguments: bool) -> Callable[[Any, Any, Any], None]:
    """The slice makes a plain tuple of the arguments, as numba needs after a star."""
    if takes_messages and has_arguments:
        return lambda self, vertex, messages: method(self, vertex, messages, *self._step_arguments.value[:])
    if takes_messages:
        return lambda self, vertex, messages: method(self, vertex, messages)
    if has_arguments:
        return lambda self, vertex, messages: method(self, vertex, *self._step_arguments.value[:])
    return lambda self, vertex, messages: method(self, vertex)


def _options(cls: type, options: Mapping[str, Any]) -> dict[str, Any]:
    members = {}
    if combine := options["combine"]:
        members["combine"] = combine if combiners.is_understood(combine) else _as_method(cls, combine)
    for name, mark in ("on_edge", on_edge), ("priority", priority):
        if options[name]:
            members[f"_{name}"] = mark(_calling(_as_method(cls, options[name])))
    return members


def _as_method(cls: type, function: Any) -> Any:
    """Each option takes two arguments, or else `self` and those. A subclass may have overridden a method."""
    name = getattr(function, "__name__", "")
    if any(vars(base).get(name) is function for base in cls.__mro__):
        function = getattr(cls, name)
    function = getattr(function, "__func__", function)
    if inspect.isfunction(function) and function.__code__.co_argcount == 3:
        return function
    return lambda self, a, b: function(a, b)


def _calling(method: Any) -> Any:
    """A new function, so that giving it a role leaves the user's own as it is."""
    return lambda self, a, b: method(self, a, b)
