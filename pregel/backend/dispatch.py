"""Declares the dispatched functions: which calls each must decline, and which are worth a job.

A condition sees only the arguments, so that asking costs no pass over the edges. What depends on weights
or loops is declined by the function itself with `Declined`, which networkx treats alike.
"""

import functools
import inspect
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import networkx as nx

from pregel.backend.declining import Declined, for_the_user
from pregel.errors import BadParameter

Arguments = Mapping[str, Any]  # by name, with defaults; the graph is `G`
Condition = Callable[[Arguments], Declined | None]
Cost = Callable[[Arguments], float]  # networkx's microseconds for each entry of the adjacency lists
F = TypeVar("F", bound=Callable[..., Any])

# A call on a view arrives without networkx's defaults, so ours must be those of the installed version.
NETWORKX_VERSION = tuple(map(int, re.findall(r"\d+", nx.__version__)[:2]))

BREAK_EVEN_SECONDS = 1.0  # Below this, networkx is done before the engine has been loaded.
CONVERSION_MICROSECONDS = 0.5  # for each entry of the adjacency lists

# A subclass that redefines one of these may show edges that its dictionaries do not hold.
_ACCESSORS = {"__getitem__", "__iter__", "adj", "adjacency", "degree", "edges", "neighbors", "pred", "succ"}


class Dispatched:
    def __init__(self, function: Callable[..., Any], conditions: Sequence[Condition], cost: Cost) -> None:
        functools.update_wrapper(self, function)
        self._function, self._signature = function, inspect.signature(function)
        self._conditions, self._cost = (_plain_class, _named_weights, *conditions), cost

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = self._bind(args, kwargs)
        arguments["G"].refresh()
        # When every other backend has declined, networkx may call without asking first.
        if not (declined := self._declined(arguments)):
            try:
                return self._function(**arguments)
            except Declined as error:
                declined = _in_terms_of(arguments, error.argument, error.reason)
            except BadParameter as refusal:  # networkx may well answer what a built-in algorithm refuses.
                declined = _in_terms_of(arguments, refusal.parameter, str(refusal))
        raise for_the_user(declined, is_stored(arguments["G"]))

    def can_run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
        try:
            arguments = self._bind(args, kwargs)
        except TypeError as error:
            return str(error)
        if not (declined := self._declined(arguments)):
            return True
        if nx.utils.backends._dispatchable._is_testing:  # networkx's own tests catch nothing from here.
            return str(declined)
        raise for_the_user(declined, is_stored(arguments["G"]))

    def should_run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
        arguments = self._bind(args, kwargs)
        if (gain := self._cost(arguments) - CONVERSION_MICROSECONDS) <= 0:
            return "networkx answers in less time than it takes to convert the graph"
        entries = sum(map(len, arguments["G"]._adj.values()))
        return gain * entries >= BREAK_EVEN_SECONDS * 1e6 or "networkx is faster on a graph this small"

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def _declined(self, arguments: Arguments) -> Declined | None:
        return next(filter(None, (condition(arguments) for condition in self._conditions)), None)


def _in_terms_of(arguments: Arguments, cause: str | None, reason: str) -> Declined:
    """Some functions call their weights `distance`. A cause that is no argument's name lies in the graph."""
    if cause == "weight" and "distance" in arguments:
        cause = "distance"
    return Declined(cause if cause and cause in arguments else "G", reason)


def is_stored(graph: Any) -> bool:
    return hasattr(graph, "record") and hasattr(graph, "client")


FUNCTIONS: dict[str, Dispatched] = {}


def dispatched(*conditions: Condition, cost: Cost | float = 0, alias: str | None = None) -> Callable[[F], F]:
    """Registers a function under its name and any alias. Without a `cost`, priority never chooses it."""

    def register(function: F) -> F:
        entry = Dispatched(function, conditions, cost if callable(cost) else lambda _: cost)
        FUNCTIONS[function.__name__] = FUNCTIONS[alias or function.__name__] = entry
        return function

    return register


def unless_given(name: str, microseconds: float) -> Cost:
    """A cost that drops to zero if this argument is given, since networkx then reads only a few nodes."""
    return lambda arguments: microseconds if arguments[name] is None else 0


def undirected(arguments: Arguments) -> Declined | None:
    return Declined("G", "it is directed") if arguments["G"].is_directed() else None


def in_memory(arguments: Arguments) -> Declined | None:
    return (
        Declined("G", "it is a view, whose edges would all be loaded") if is_stored(arguments["G"]) else None
    )


def only(**supported: Any) -> Condition:
    """Each of these arguments must have this value."""

    def check(arguments: Arguments) -> Declined | None:
        for name, value in supported.items():
            if type(arguments[name]) is not type(value) or arguments[name] != value:
                return Declined(name, f"it must be {value!r}")
        return None

    return check


def one_of(name: str, *supported: str) -> Condition:
    """This argument must be one of these words."""

    def check(arguments: Arguments) -> Declined | None:
        return (
            None if arguments[name] in supported else Declined(name, f"it must be {' or '.join(supported)}")
        )

    return check


def within(
    name: str, least: float, most: float = math.inf, kind: type = numbers.Real, optional: bool = False
) -> Condition:
    """This argument must be a finite number in a closed range."""

    def check(arguments: Arguments) -> Declined | None:
        value: Any = arguments[name]
        if value is None and optional:
            return None
        fits = (
            isinstance(value, kind) and least <= arguments[name] <= most and abs(arguments[name]) < math.inf
        )
        noun = "an integer" if kind is numbers.Integral else "a finite number"
        return None if fits else Declined(name, f"it must be {noun} from {least} to {most}")

    return check


def iterations(least: int = 1) -> Condition:
    return within("max_iter", least, 2**40, numbers.Integral)


def _named_weights(arguments: Arguments) -> Declined | None:
    for name in "weight", "distance":
        if callable(arguments.get(name)):
            return Declined(name, "it must be an attribute's name, not a function")
    return None


def _plain_class(arguments: Arguments) -> Declined | None:
    for cls in type(arguments["G"]).__mro__:
        ours = cls.__module__.startswith(("networkx.classes.", "pregel.backend."))
        if not ours and not _ACCESSORS.isdisjoint(vars(cls)):
            return Declined("G", f"{cls.__name__} has its own way to list nodes or edges")
    return None
