"""The combiners that the engine understands: `min`, `max`, `operator.add` and `first`."""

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

_UNDERSTOOD: dict[Combiner, Any] = {"min": min, "max": max, "add": operator.add, "first": first}


def understood(cls: type) -> Combiner | None:
    """Which of them a program has. A method that only returns `a + b` counts as `operator.add`."""
    combine = inspect.getattr_static(cls, "combine", None)
    if inspect.isfunction(combine) and combine.__code__.co_code == _adding.__code__.co_code:
        return "add"
    return next((name for name, known in _UNDERSTOOD.items() if combine is known), None)


def is_understood(function: Any) -> bool:
    return any(function is known for known in _UNDERSTOOD.values())


def check(combine: Any, message: Layout) -> None:
    if combine is operator.add and (message.fields or message.kind is bool):
        raise BadParameter("operator.add combines only numbers and arrays: write a combine method")
    if (combine is min or combine is max) and message.arrays:
        raise BadParameter(f"{combine.__name__} cannot combine arrays: write a combine method")


def _adding(self: object, a: Any, b: Any) -> Any:
    return a + b
