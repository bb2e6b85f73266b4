"""The types that values, messages, aggregates and rows may have, and how they lie in 64-bit words."""

import operator
import struct
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NewType, TypeGuard

from pregel.errors import BadParameter

VertexId = NewType("VertexId", int)
"""A vertex's number, from 0 to n-1, in the order of the keys. As a parameter or a column it is a key."""

SCALARS = (int, float, bool, VertexId)
_CODES = {int: "q", VertexId: "q", float: "d", bool: "q"}


def is_named_tuple(kind: Any) -> TypeGuard[Any]:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def required(hint: Any) -> Any:
    """`T`, given `T` or `T | None`."""
    others = [option for option in _options(hint) if option is not types.NoneType]
    return others[0] if len(others) == 1 else hint


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, types.UnionType) else (hint,)


@dataclass(frozen=True)
class Layout:
    """A scalar takes one word, a named tuple its fields' words. If optional, a last word says it is there."""

    kind: Any
    fields: tuple["Layout", ...] = ()
    optional: bool = False
    narrows: bool = False  # a column typed `int | float`: floats, written as ints if all of them are whole

    @classmethod
    def of(cls, hint: Any, row: bool = False) -> "Layout":
        """Only a result's row and its fields may be optional."""
        options = set(_options(hint)) if row else {hint}
        optional = types.NoneType in options
        options.discard(types.NoneType)
        if options == {int, float}:
            return cls(float, (), optional, narrows=True)
        kind = options.pop() if len(options) == 1 else None
        if kind in SCALARS:
            return cls(kind, (), optional)
        if is_named_tuple(kind):
            hints = typing.get_type_hints(kind)
            fields = tuple(cls.of(hints.get(name, f"the untyped field {name}"), row) for name in kind._fields)
            if fields and not any(field.fields for field in fields):
                return cls(kind, fields, optional)
        raise BadParameter(
            f"{getattr(hint, '__name__', hint)} cannot be stored: use int, float, bool, VertexId "
            "or a typing.NamedTuple of them"
        )

    @cached_property
    def format(self) -> str:
        return ("".join(field.format for field in self.fields) or _CODES[self.kind]) + "q" * self.optional

    @property
    def width(self) -> int:
        return len(self.format)

    @property
    def columns(self) -> dict[str, "Layout"]:
        return dict(zip(self.kind._fields, self.fields, strict=True)) if self.fields else {"value": self}

    def filled(self, integer: int, real: float, truth: bool) -> Any:
        """A value with each field set to the argument that fits its type."""
        if self.fields:
            return self.kind(*(field.filled(integer, real, truth) for field in self.fields))
        return {float: real, bool: truth}.get(self.kind, integer)

    def pack(self, value: Any) -> bytes:
        return struct.pack(self.format, *self._flat(value))

    def unpack(self, buffer: Any, index: int = 0) -> Any:
        return self._built(iter(struct.unpack_from(self.format, buffer, 8 * self.width * index)))

    def _flat(self, value: Any) -> list[Any]:
        if value is None and self.optional:
            return [0] * self.width
        if self.fields:
            if not isinstance(value, tuple) or len(value) != len(self.fields):
                raise TypeError(f"expected {self.kind.__name__}, not {value!r}")
            flat = [
                word for field, part in zip(self.fields, value, strict=True) for word in field._flat(part)
            ]
        else:
            flat = [self._word(value)]
        return flat + [1] * self.optional

    def _word(self, value: Any) -> int | float:
        if not hasattr(value, "__float__"):
            raise TypeError(f"expected {self.kind.__name__}, not {value!r}")
        if self.kind is float:
            return float(value)
        if self.kind is bool:
            return bool(value)
        if getattr(value, "dtype", None) == "bool":
            value = bool(value)
        return (operator.index(value) + 2**63) % 2**64 - 2**63  # wraps, as compiled code does

    def _built(self, words: Iterator[Any]) -> Any:
        if self.fields:
            value = self.kind(*[field._built(words) for field in self.fields])
        else:
            value = bool(next(words)) if self.kind is bool else next(words)
        return None if self.optional and not next(words) else value
