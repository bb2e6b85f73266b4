"""What an algorithm's steps and properties declare."""

import collections
import inspect
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from pregel.errors import BadParameter
from pregel.program import combiners
from pregel.program.model import Messages
from pregel.program.steps import STEP, Property
from pregel.program.values import Layout


class DeclaredStep(NamedTuple):
    message: Layout | None  # None if the step runs once for each vertex
    arguments: dict[str, Layout | None]  # None where there is no annotation: the type is then inferred


def steps_of(cls: type) -> dict[str, DeclaredStep]:
    methods = _in_order(cls, lambda member: inspect.isfunction(member) and hasattr(member, STEP))
    return {name: _step(name, method) for name, method in methods.items()}


def hint_of(function: Any, name: str) -> Any:
    """One annotation, resolved. The others may name types that only a type checker has imported."""
    annotation = function.__annotations__.get(name)
    return eval(annotation, function.__globals__) if isinstance(annotation, str) else annotation


def _in_order(cls: type, is_wanted: Callable[[Any], bool]) -> dict[str, Any]:
    """The wanted members of a class and its bases, in the order in which they are written."""
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return {name: member for name, member in members.items() if is_wanted(member)}


def row_of_properties(cls: type) -> Layout:
    """A property whose name begins with an underscore gives no column."""
    properties = _in_order(cls, lambda member: isinstance(member, Property))
    listed = [
        pair for name, own in properties.items() if name[0] != "_" for pair in own.columns(name).items()
    ]
    if len(columns := dict(listed)) < len(listed):
        raise BadParameter("two of its properties give a column the same name: rename one")
    if not columns:
        raise BadParameter("it needs a Property or an output method, to give its result a column")
    return Layout(collections.namedtuple("Row", columns), tuple(columns.values()))


def _step(name: str, method: Any) -> DeclaredStep:
    parameters, options = list(inspect.signature(method).parameters.values()), getattr(method, STEP)
    if len(parameters) < 2 or any(own.kind in (own.VAR_POSITIONAL, own.VAR_KEYWORD) for own in parameters):
        raise BadParameter(f"the step {name} must take self, the vertex, any messages, and named arguments")
    hints = {own.name: hint_of(method, own.name) for own in parameters[2:]}
    message = None
    for first, hint in list(hints.items())[:1]:
        if typing.get_origin(hint) is Messages:
            message = Layout.of(typing.get_args(hints.pop(first))[0])
        elif first == "messages":
            raise BadParameter(
                f"the step {name} must give its type of message, as in messages: Messages[float]"
            )
    if taken := hints.keys() & {"where", "start", "supersteps"}:
        raise BadParameter(f"the step {name} cannot have a parameter {min(taken)}, since job.run has")
    for option, function in options.items():
        if function is not None and (message is None or not callable(function)):
            raise BadParameter(f"{option}= of the step {name} needs a function, and a step with messages")
    if options["priority"] and not options["combine"]:
        raise BadParameter(f"the step {name} has priority=, which needs combine= for the waiting messages")
    if message is not None:
        combiners.check(options["combine"], message)
    return DeclaredStep(message, {own: hint and Layout.of(hint) for own, hint in hints.items()})
