"""The combiners that the engine understands: `min`, `max`, `operator.add`, `first` and the running ones."""

import inspect
import operator
from typing import Any, Literal, TypeVar

from pregel.errors import BadParameter
from pregel.program.values import Layout

M = TypeVar("M")

Combiner = Literal["min", "max", "add", "first"]


def _first(a: M, b: M) -> M:
    """Any one message will do, so a pull stops at the first. Every run on a graph makes the same choice."""
    return a


first: Any = staticmethod(_first)  # As a class attribute, it is then called without `self`, as `min` is.


def _running_min(a: Any, b: Any) -> Any:
    """Like `min`, but a vertex hears only of a message that is less than all that it has had before."""
    return min(a, b)


def _running_max(a: Any, b: Any) -> Any:
    """Like `max`, but a vertex hears only of a message that is greater than all that it has had before."""
    return max(a, b)


running_min: Any = staticmethod(_running_min)
running_max: Any = staticmethod(_running_max)

_UNDERSTOOD: list[tuple[Any, Combiner]] = [
    (min, "min"),
    (max, "max"),
    (operator.add, "add"),
    (first, "first"),
    (running_min, "min"),
    (running_max, "max"),
]


def understood(cls: type) -> Combiner | None:
    """Which of them a program has. A method that only returns `a + b` counts as `operator.add`."""
    combine = inspect.getattr_static(cls, "combine", None)
    if inspect.isfunction(combine) and combine.__code__.co_code == _adding.__code__.co_code:
        return "add"
    return next((name for known, name in _UNDERSTOOD if combine is known), None)


def is_understood(function: Any) -> bool:
    return any(function is known for known, _ in _UNDERSTOOD)


def is_running(function: Any) -> bool:
    return function is running_min or function is running_max


def check(combine: Any, message: Layout) -> None:
    if combine is operator.add and (message.fields or message.kind is bool):
        raise BadParameter("operator.add combines only numbers and arrays: write a combine method")
    if (combine is min or combine is max or is_running(combine)) and message.arrays:
        raise BadParameter(f"{combine.__name__.lstrip('_')} cannot combine arrays: write a combine method")


def _adding(self: object, a: Any, b: Any) -> Any:
    return a + b
