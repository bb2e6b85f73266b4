"""The types that values, messages, aggregates and rows may have, and how they lie in 64-bit words."""

import enum
import operator
import struct
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NewType, TypeAlias, TypeGuard, TypeVar

from pregel.errors import BadParameter

VertexId = NewType("VertexId", int)
"""A vertex's id, from 0 to n-1, in the order of the keys. In parameters and results, users see the key."""

T = TypeVar("T")

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import TypeAliasType

    Array = TypeAliasType("Array", NDArray[Any], type_params=(T,))
    ArrayType: TypeAlias = TypeAliasType  # what mypy takes `Array[int]` for, where it is an argument
else:
    ArrayType = type

    class Array(Generic[T]):
        """The type of a one-dimensional numpy array of `int`, `float` or `VertexId`. It starts empty."""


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
    """How values of one type are stored in 64-bit words.

    A scalar takes one word, and a named tuple takes the words of its fields. An array takes two: the address
    of its items, and their number. An optional value has one more word, which is 0 for None.
    """

    kind: Any
    fields: tuple["Layout", ...] = ()
    optional: bool = False
    narrows: bool = False  # a column typed `int | float`: floats, written as ints if all of them are whole
    is_array: bool = False  # If so, `kind` is the type of its items.
    nested: bool = False  # an array of ids in a row, in which each negative item ends an inner list

    @classmethod
    def of(cls, hint: Any, row: bool = False) -> "Layout":
        """Only a result's row and its fields may be optional."""
        options = set(_options(hint)) if row else {hint}
        optional = types.NoneType in options
        options.discard(types.NoneType)
        if options == {int, float}:
            return cls(float, (), optional, narrows=True)
        kind = options.pop() if len(options) == 1 else None
        if isinstance(kind, type) and issubclass(kind, enum.IntEnum):
            return cls(int, (), optional)
        if kind in SCALARS:
            return cls(kind, (), optional)
        if typing.get_origin(kind) is Array and typing.get_args(kind)[0] in (int, float, VertexId):
            return cls(typing.get_args(kind)[0], (), optional, is_array=True)
        if kind == Array[Array[VertexId]]:
            return cls(VertexId, (), optional, is_array=True, nested=True)
        if is_named_tuple(kind):
            hints = typing.get_type_hints(kind)
            fields = tuple(cls.of(hints.get(name, f"the untyped field {name}"), row) for name in kind._fields)
            if fields and not any(field.fields for field in fields):
                return cls(kind, fields, optional)
        raise BadParameter(
            f"{getattr(hint, '__name__', hint)} cannot be stored: use int, float, bool, VertexId, "
            "Array[int], Array[float] or a typing.NamedTuple of them"
        )

    @cached_property
    def format(self) -> str:
        own = "qq" if self.is_array else "".join(field.format for field in self.fields) or _CODES[self.kind]
        return own + "q" * self.optional

    @cached_property
    def arrays(self) -> dict[int, str]:
        """For each array, the position of its first word, and the code of its items' type."""
        found, first = {0: _CODES[self.kind]} if self.is_array else {}, 0
        for field in self.fields:
            found |= {first + at: code for at, code in field.arrays.items()}
            first += field.width
        return found

    @cached_property
    def plain_types(self) -> tuple[type, ...]:
        """The Python type of each word. It is empty if any part is an array or is optional."""
        parts = self.fields or (self,)
        if self.optional or any(part.is_array or part.optional or part.fields for part in parts):
            return ()
        return tuple(int if part.kind is VertexId else part.kind for part in parts)

    @property
    def plain_format(self) -> str:
        """With this, `struct` reads the words as `plain_types`."""
        return "<" + "".join("?7x" if kind is bool else _CODES[kind] for kind in self.plain_types)

    @cached_property
    def width(self) -> int:
        return len(self.format)

    @property
    def columns(self) -> dict[str, "Layout"]:
        return dict(zip(self.kind._fields, self.fields, strict=True)) if self.fields else {"value": self}

    def filled(self, integer: int, real: float, boolean: bool) -> Any:
        """A value with each field set to the argument that fits its type. Arrays are empty."""
        if self.fields:
            return self.kind(*(field.filled(integer, real, boolean) for field in self.fields))
        if self.is_array:
            return _items(b"", self.arrays[0])
        return {float: real, bool: boolean}.get(self.kind, integer)

    def initial(self) -> Any:
        """What a value starts as: zero, except in the fields of a named tuple that have defaults."""
        zero = self.filled(0, 0.0, False)
        defaults = self.kind._field_defaults if self.fields else {}
        for name, default in defaults.items():
            field = self.columns[name]
            try:
                zero = zero._replace(**{name: field.unpack(field.pack(default))})
            except TypeError as error:
                raise BadParameter(
                    f"the default of {self.kind.__name__}.{name} does not fit its type: {error}"
                ) from None
        return zero

    def pack(self, value: Any) -> bytes:
        """The value's words with no addresses in them, and then the items of its arrays."""
        words, items = self.to_words(value), []
        for at in self.arrays:
            items.append(bytes(words[at]))
            words[at] = 0
        return b"".join([struct.pack(self.format, *words), *items])

    def unpack(self, packed: bytes) -> Any:
        return next(self.unpack_each(packed))

    def unpack_each(self, packed: bytes) -> Iterator[Any]:
        """The values that were packed one after another."""
        position = 0
        while position < len(packed):
            words = list(struct.unpack_from(self.format, packed, position))
            position += 8 * len(words)
            for at, code in self.arrays.items():
                words[at] = _items(packed[position : position + 8 * words[at + 1]], code)
                position += words[at].nbytes
            yield self.from_words(iter(words))

    def frozen_copy(self, value: Any) -> Any:
        """The value with read-only copies of its arrays."""
        if not self.arrays:
            return value
        words = self.to_words(value)
        for at in self.arrays:
            words[at] = words[at].copy()
            words[at].flags.writeable = False
        return self.from_words(iter(words))

    def is_plain(self, value: Any) -> bool:
        """Whether the value has exactly the declared types, as most values of an uncompiled program do."""
        if self.fields:
            return type(value) is self.kind and tuple(map(type, value)) == self.plain_types
        return (type(value),) == self.plain_types

    def to_words(self, value: Any) -> list[Any]:
        """The value's words, with each array standing in the place of its address."""
        if value is None and self.optional:
            return [0] * self.width
        if self.fields:
            if not isinstance(value, tuple) or len(value) != len(self.fields):
                raise TypeError(f"expected {self.kind.__name__}, not {value!r}")
            flat = [
                word for field, part in zip(self.fields, value, strict=True) for word in field.to_words(part)
            ]
        else:
            flat = [self._array(value), len(value)] if self.is_array else [self._word(value)]
        return flat + [1] * self.optional

    def from_words(self, words: Iterator[Any]) -> Any:
        """Builds a value from its words, in which each array stands in the place of its address."""
        if self.fields:
            value = self.kind(*[field.from_words(words) for field in self.fields])
        else:
            value = bool(next(words)) if self.kind is bool else next(words)
        if self.is_array:
            next(words)
        return None if self.optional and not next(words) else value

    def _array(self, value: Any) -> Any:
        wanted = f"Array[{self.kind.__name__}]"
        if not hasattr(value, "astype") or value.ndim == 0:
            raise TypeError(f"expected {wanted}, which is a numpy array, not {value!r:.80}")
        # numpy gives floats for `np.array([])`, so the type of an empty array says nothing.
        fits = len(value) == 0 or value.dtype.kind in ("biuf" if self.kind is float else "biu")
        if value.ndim > 1 or not fits:
            shape = f" with {value.ndim} dimensions" * (value.ndim > 1)
            raise TypeError(f"expected {wanted}, not an array of {value.dtype}{shape}")
        return value.astype(self.arrays[0], order="C", copy=False)

    def _word(self, value: Any) -> int | float:
        if type(value) is int and self.kind is int and -(2**63) <= value < 2**63:
            return value
        if not hasattr(value, "__float__"):
            raise TypeError(f"expected {self.kind.__name__}, not {value!r}")
        if self.kind is float:
            return float(value)
        if self.kind is bool:
            return bool(value)
        if getattr(value, "dtype", None) == "bool":
            value = bool(value)
        return (operator.index(value) + 2**63) % 2**64 - 2**63  # wraps, as compiled code does


def _items(packed: bytes, code: str) -> Any:
    import numpy as np  # The command line's help does without numpy.

    return np.frombuffer(packed, code).copy()
