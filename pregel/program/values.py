"""The types that values, messages and aggregates may have: four scalars, and named tuples of them."""

import types
import typing
from typing import Any, NewType, TypeGuard

from pregel.errors import BadParameter

VertexId = NewType("VertexId", int)
"""A vertex's number, from 0 to n-1, in the order of the keys. As a parameter or a column it is a key."""

SCALARS = (int, float, bool, VertexId)


def is_record(kind: Any) -> TypeGuard[Any]:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def fields(kind: Any) -> dict[str, Any]:
    """The type of each field of a named tuple. A scalar has the one field `value`."""
    if not is_record(kind):
        return {"value": kind}
    hints = typing.get_type_hints(kind)
    return {name: hints.get(name) for name in kind._fields}


def required(kind: Any) -> Any:
    """`T`, given `T` or `T | None`."""
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        others = [option for option in typing.get_args(kind) if option is not types.NoneType]
        if len(others) == 1:
            return others[0]
    return kind


def checked(kind: Any) -> Any:
    parts = fields(kind).values()
    if not parts or any(part not in SCALARS for part in parts):
        raise BadParameter(
            f"{getattr(kind, '__name__', kind)} cannot be a value or a message: use int, float, bool, "
            "VertexId or a typing.NamedTuple of them"
        )
    return kind


def filled(kind: Any, integer: int, real: float, truth: bool) -> Any:
    """A value of this type, with each field set to the argument that fits it."""
    parts = [{float: real, bool: truth}.get(part, integer) for part in fields(kind).values()]
    return kind(*parts) if is_record(kind) else parts[0]
