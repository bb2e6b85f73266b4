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

OUTPUT = ""  # the name of a last step, in which vertices only produce their rows
ARGUMENTS = "_step_arguments"  # the name of the shared value that holds a step's arguments

Kinds = tuple[str, ...]
"""The inferred types of a step's unannotated arguments, as keys of `_KINDS`."""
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
    """Jobs that share a copy of the program share its steps, and so the digests of their functions."""
    if (name, kinds) not in code.step_programs:
        features, unused = _analysed(code, name, kinds)
        declaration = _derived(code.declaration, name, kinds, unused)
        code.step_programs[name, kinds] = declaration, features._replace(message=declaration.message)
    declaration, features = code.step_programs[name, kinds]
    return declaration, features


@functools.lru_cache(maxsize=256)
def _analysed(code: Code, name: str, kinds: Kinds) -> tuple[Features, frozenset[str]]:
    """The step's features, and the properties that its code never mentions."""
    overall, declaration = features_of(code, {}), _derived(code.declaration, name, kinds, frozenset())
    methods = ["output"] if name == OUTPUT else ["compute", "combine", "_on_edge", "_priority"]
    names = names_reached(declaration, *methods)
    unused = frozenset(() if "getattr" in names else declaration.properties.keys() - names)
    declaration = _derived(code.declaration, name, kinds, unused)
    features = features_by_names(declaration, f"{overall.fingerprint} {name} {kinds}", names)
    # The steps share one copy of the edges, so they must agree on how it is read and changed.
    shared = {field: getattr(overall, field) for field in ("mutates", "reads_edges", "adds_edges")}
    return features._replace(**shared), unused


def _derived(algorithm: Declaration, name: str, kinds: Kinds, unused: frozenset[str]) -> Declaration:
    """A subclass with the members of a vertex program, and without the unused properties."""
    members: dict[str, Any] = dict.fromkeys([*unused, "combine"])
    shared, message = dict(algorithm.shared), algorithm.message
    if name == OUTPUT:
        members["compute"] = lambda self, vertex, messages: None
    else:
        declared, method = algorithm.steps[name], getattr(algorithm.cls, name)
        inferred = (Layout.of(_KINDS[kind]) for kind in kinds)
        layouts = tuple(layout or next(inferred) for layout in declared.arguments.values())
        if layouts:
            shared[ARGUMENTS] = Shared(int)
            shared[ARGUMENTS].layout = Layout(
                collections.namedtuple("Arguments", declared.arguments, rename=True), layouts
            )
        members |= _options(algorithm.cls, getattr(method, STEP))
        members["compute"] = _compute(_positional(method), declared.message is not None, bool(layouts))
        message = declared.message or message
    cls = type(f"{algorithm.cls.__name__}_{name}", (algorithm.cls,), members)
    row = algorithm.row if name == OUTPUT and hasattr(cls, "output") else None
    return dataclasses.replace(algorithm, cls=cls, message=message, row=row, shared=shared, step=name)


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
    """Wraps a step as `compute`. The slices turn the arguments into the plain tuple that numba needs."""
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
        members["combine"] = combine if combiners.is_known(combine) else _as_method(cls, combine)
    for name, mark in ("on_edge", on_edge), ("priority", priority):
        if options[name]:
            members[f"_{name}"] = mark(_wrapped(_as_method(cls, options[name])))
    return members


def _as_method(cls: type, function: Any) -> Any:
    """Turns an option of `@step` into a method `(self, a, b)`, using a subclass's override if any."""
    name = getattr(function, "__name__", "")
    if any(vars(base).get(name) is function for base in cls.__mro__):
        function = getattr(cls, name)
    function = getattr(function, "__func__", function)
    if inspect.isfunction(function) and function.__code__.co_argcount == 3:
        return function
    return lambda self, a, b: function(a, b)


def _wrapped(method: Any) -> Any:
    """Wraps a method, so that marking the wrapper with a role leaves the user's function unchanged."""
    return lambda self, a, b: method(self, a, b)
