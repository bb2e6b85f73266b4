"""The combiners for which the engine has fast paths."""

import inspect
import operator
from typing import Any, Literal, TypeVar

from pregel.errors import BadParameter
from pregel.program.values import Layout

M = TypeVar("M")

Combiner = Literal["min", "max", "add", "first"]


def _first(a: M, b: M) -> M:
    return a


def _running_min(a: Any, b: Any) -> Any:
    return min(a, b)


def _running_max(a: Any, b: Any) -> Any:
    return max(a, b)


# These are static methods so that, as class attributes, they are called without `self`, as `min` is.
first: Any = staticmethod(_first)
"""A combiner for when any one message will do. Every run on a graph picks the same message."""
running_min: Any = staticmethod(_running_min)
"""Like `min`, but delivers a message only if it is less than all that the vertex has had."""
running_max: Any = staticmethod(_running_max)
"""Like `max`, but delivers a message only if it is greater than all that the vertex has had."""

_KNOWN: list[tuple[Any, Combiner]] = [
    (min, "min"),
    (max, "max"),
    (operator.add, "add"),
    (first, "first"),
    (running_min, "min"),
    (running_max, "max"),
]


def known_combiner(cls: type) -> Combiner | None:
    """A program's known combiner, if any. A method that only returns `a + b` counts as `operator.add`."""
    combine = inspect.getattr_static(cls, "combine", None)
    if inspect.isfunction(combine) and combine.__code__.co_code == _adding.__code__.co_code:
        return "add"
    return next((name for known, name in _KNOWN if combine is known), None)


def is_known(function: Any) -> bool:
    return any(function is known for known, _ in _KNOWN)


def is_running(function: Any) -> bool:
    return function is running_min or function is running_max


def check(combine: Any, message: Layout) -> None:
    if combine is sum:
        raise BadParameter("a combiner takes two messages, which sum does not: use operator.add")
    if combine is operator.add and (message.fields or message.kind is bool):
        raise BadParameter("operator.add combines only numbers and arrays: write a combine method")
    if (combine is min or combine is max or is_running(combine)) and message.arrays:
        raise BadParameter(f"{combine.__name__.lstrip('_')} cannot combine arrays: write a combine method")


def _adding(self: object, a: Any, b: Any) -> Any:
    return a + b
