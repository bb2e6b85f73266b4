"""Objects whose fields lie in arrays of words, so that the same method can run as Python or compiled."""

import contextlib
import contextvars
import ctypes
import struct
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pregel.compiler import blocks
from pregel.compiler.words import CHECKS_BOUNDS
from pregel.program.fingerprint import members
from pregel.program.values import Layout

S = TypeVar("S", bound="Struct")

CACHE_LINE_WORDS = 16
"""Words that different threads write are kept this far apart, to avoid false sharing."""


def address_of(array: NDArray[Any]) -> int:
    """The same as `array.ctypes.data`, which takes three times as long as asking ctypes directly."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    except (TypeError, ValueError):  # The array is read-only, empty or not contiguous.
        return array.ctypes.data


class Cells:
    """An array of values of one `Layout`, each stored as a row of `words`. Indexes begin at `first`.

    `rows` is either a number of rows, which are filled with zeros, or an existing matrix that is not empty.

    A row holds only the addresses of a value's arrays, so those must first be copied into a `Heap`.
    They are read back as views, which are read-only unless the cells are `writable`.
    """

    def __init__(
        self, layout: Layout, rows: int | NDArray[np.int64], first: int = 0, writable: bool = False
    ) -> None:
        self.layout, self._first, self.writable = layout, first, writable
        self.words = (
            rows if isinstance(rows, np.ndarray) else np.zeros((max(rows, 1), layout.width), np.int64)
        )
        self.bytes = self.words.data.cast("B")
        self._stride = 8 * layout.width
        self._plain = struct.Struct(layout.plain_format) if layout.plain_types else None
        # This is the address that index 0 would have.
        self.origin: int = address_of(self.words) - first * self._stride

    @classmethod
    def private(cls, layout: Layout, rows: int = 1, writable: bool = False) -> "Cells":
        """Cells for one thread, which share their cache lines with nothing else."""
        return cls(layout, rows + 2 * CACHE_LINE_WORDS, -CACHE_LINE_WORDS, writable)

    def raw(self) -> "Cells":
        """The same memory as ints. Row i begins at the index `i * layout.width`."""
        return Cells(Layout.of(int), self.words.reshape(-1, 1), self._first * self.layout.width)

    def __getitem__(self, index: int) -> Any:
        layout, offset = self.layout, (index - self._first) * self._stride
        if self._plain:
            fields = self._plain.unpack_from(self.bytes, offset)
            return tuple.__new__(layout.kind, fields) if layout.fields else fields[0]
        words = list(struct.unpack_from(layout.format, self.bytes, offset))
        for at, code in layout.arrays.items():
            words[at] = blocks.view(words[at], words[at + 1], code, self.writable)
        return layout.from_words(iter(words))

    def __setitem__(self, index: int, value: Any) -> None:
        layout, offset = self.layout, (index - self._first) * self._stride
        if self._plain and layout.is_plain(value):
            try:
                return self._plain.pack_into(self.bytes, offset, *(value if layout.fields else (value,)))
            except struct.error:
                pass  # An int beyond 64 bits must wrap first.
        words = layout.to_words(value)
        for at in layout.arrays:
            words[at] = words[at + 1] and words[at].ctypes.data
        return struct.pack_into(layout.format, self.bytes, offset, *words)


class StructArray(Generic[S]):
    """A fixed list of structs of one type, which compiled code can index."""

    def __init__(self, structs: Sequence[S]) -> None:
        self._structs = tuple(structs)
        self.addresses = np.array([struct.__address__ for struct in structs], np.int64)

    def __getitem__(self, index: int) -> S:
        return self._structs[index]

    def __iter__(self) -> Iterator[S]:
        return iter(self._structs)


class StringArray:
    """Strings that compiled code can index. Each is four words, as a text field of a struct is.

    numba hashes a string's bytes, so each must lie in the narrowest of three widths, as it would in Python.
    """

    def __init__(self, strings: Any) -> None:
        """Takes an Arrow array of large strings, without nulls."""
        import pyarrow.compute as pc

        self._strings = strings
        lengths = pc.utf8_length(strings).to_numpy().astype(np.int64)
        codes = np.frombuffer(("".join(strings.to_pylist()) + "\0").encode("utf-32-le"), np.uint32)
        starts = lengths.cumsum() - lengths
        widest = np.where(lengths > 0, np.maximum.reduceat(codes, starts), 0)
        sizes = 1 + (widest >= 1 << 8) + 2 * (widest >= 1 << 16)
        self._codes = {size: codes.astype(f"u{size}") for size in np.unique(sizes).tolist()}
        addresses = starts * sizes
        for size, array in self._codes.items():
            addresses[sizes == size] += array.ctypes.data
        self.words = np.column_stack([addresses, lengths, sizes, widest < 128])

    def __getitem__(self, index: int) -> Any:
        return self._strings[index].as_py()


class Callback:
    """Lets compiled code call a Python method that has no arguments. It swallows `MemoryError`."""

    def __init__(self, method: Callable[[], None]) -> None:
        reference = weakref.WeakMethod(method)

        def call() -> None:
            with contextlib.suppress(MemoryError):
                reference()()  # type: ignore[misc]

        self.pointer = ctypes.CFUNCTYPE(None)(call)

    def __call__(self) -> None:
        self.pointer()


class OptionalField(NamedTuple):
    """An optional field. `value` gives the type even when it is absent."""

    value: Any
    present: bool


class Arena:
    """A context in which new structs are allocated side by side, in memory that one thread should own.

    Compiled code reaches one such struct from another by a constant distance, and not through a pointer. LLVM
    then sees that `vertex._cursor` and `messages._cursor` are one object, and keeps its fields in registers.
    """

    current: ClassVar[contextvars.ContextVar["Arena | None"]] = contextvars.ContextVar("arena", default=None)

    def __init__(self, words: int) -> None:
        free = np.zeros(words + 2 * CACHE_LINE_WORDS, np.int64)[CACHE_LINE_WORDS:-CACHE_LINE_WORDS]
        self._address, self._free = address_of(free), free.data

    def __enter__(self) -> None:
        self._token = Arena.current.set(self)

    def __exit__(self, *_: object) -> None:
        Arena.current.reset(self._token)

    def take(self, count: int) -> tuple[int, memoryview]:
        """The address of that many words, and the words."""
        address, words, self._free = self._address, self._free[:count], self._free[count:]
        self._address += words.nbytes
        return address, words


def distance(owner: "Struct", field: object) -> int | None:
    """How many words lie from a struct to the value of a field, if that is a struct in the same arena."""
    if isinstance(field, Struct) and vars(field)["__arena__"] is vars(owner)["__arena__"]:
        return (field.__address__ - owner.__address__) // 8
    return None


class WordReader:
    """Reads an int field from a struct's words, where compiled code may have changed it.

    A class gets one of these descriptors for each int field of its instances. That is several times quicker
    than `__getattr__`, which runs only after a failed search, and slows every other attribute.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, struct: Any, owner: type) -> Any:
        if struct is None:
            return self
        try:
            return struct.__words__[struct.__offsets__[self._name]]
        except KeyError:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}") from None


def compiled_members(cls: type) -> dict[str, Any]:
    """The methods, properties, operators and constants of a class that compiled code can use."""
    defined = members(cls, operators=True)
    return {name: member for name, member in defined.items() if not isinstance(member, WordReader)}


class Struct:
    """An object that compiled code holds as one pointer, and whose methods are compiled on demand.

    A field keeps the type of its first value. Compiled code may set int fields, and the elements of
    arrays; it checks no index. A function kept in a field is part of the type.
    """

    def __init__(self, capacity: int = 32) -> None:
        arena = Arena.current.get() or Arena(capacity)
        address, words = arena.take(capacity)
        vars(self).update(__address__=address, __offsets__={}, __words__=words, __used__=0)
        vars(self).update(__arena__=arena, __constants__={}, __texts__={})

    def _constants(self, **constants: int) -> None:
        """Sets attributes that are compile-time constants.

        In a function that takes the struct as an argument, branches that they rule out are not compiled.
        """
        vars(self)["__constants__"].update(constants)
        vars(self).update(constants)

    if TYPE_CHECKING:
        __address__: int
        __offsets__: dict[str, int]
    else:

        def __setattr__(self, name, value):
            if type(value) is int and name in self.__offsets__:
                self.__words__[self.__offsets__[name]] = value
            elif isinstance(getattr(type(self), name, None), property):
                object.__setattr__(self, name, value)
            else:
                self._store(name, value)

    def _store(self, name: str, value: Any) -> None:
        """A job sets over a thousand fields as it starts, so the commonest kinds of value come first."""
        state = self.__dict__
        if type(value) is int:
            words = [value]
        elif isinstance(value, Struct):
            words = [value.__address__]
        elif isinstance(value, np.ndarray):
            words = self._array(name, address_of(value), value.size)
            value = value.data  # indexing it gives Python's ints, which do not wrap at 32 bits
        else:
            words = self._encode(name, value)
        offset = state["__offsets__"].get(name)
        if offset is None:
            offset = state["__offsets__"][name] = state["__used__"]
            state["__used__"] += len(words)
        for word in words:
            state["__words__"][offset] = word
            offset += 1
        if type(value) is not int:
            state[name] = value
        elif not hasattr(type(self), name):
            setattr(type(self), name, WordReader(name))

    def _encode(self, name: str, value: Any) -> list[int]:
        match value:
            case OptionalField():
                return [*self._encode(name, value.value), int(value.present)]
            case int():
                return [int(value)]
            case float():
                return [int(np.float64(value).view(np.int64))]
            case Struct():
                return [value.__address__]
            case Cells():
                return self._array(name, value.origin, len(value.words), value._first)
            case StringArray():
                return self._array(name, value.words.ctypes.data, len(value.words))
            case StructArray():
                return self._array(name, address_of(value.addresses), len(value.addresses))
            case memoryview():
                return self._array(name, address_of(np.asarray(value)), value.nbytes // value.itemsize)
            case Callback():
                return [ctypes.cast(value.pointer, ctypes.c_void_p).value or 0]
            case str():
                widest = max(map(ord, value), default=0)
                size = 1 if widest < 1 << 8 else 2 if widest < 1 << 16 else 4
                text = vars(self)["__texts__"][name] = np.array([*map(ord, value), 0], f"u{size}")
                return [text.ctypes.data, len(value), size, int(widest < 128)]
            case types.FunctionType():
                return []
        raise TypeError(f"compiled code cannot hold {name}, of type {type(value).__name__}")

    def _array(self, name: str, origin: int, length: int, first: int = 0) -> list[int]:
        if not CHECKS_BOUNDS:
            return [origin]
        bounds = vars(self)[f"__bounds_{name}__"] = np.array([origin, first, first + length], np.int64)
        return [bounds.ctypes.data]


class IntField(Struct):
    """One int field of another struct. A kernel that uses it does not depend on the owner's type."""

    def __init__(self, owner: Struct, name: str) -> None:
        super().__init__(1)
        self.value, at = 0, owner.__offsets__[name]
        vars(self).update(__address__=owner.__address__ + 8 * at, __words__=vars(owner)["__words__"][at:])


class Collection(Struct):
    """A struct that can be looped over. Subclasses give a range of positions, and the item at each."""

    def _span(self) -> tuple[int, int]:
        raise NotImplementedError

    def _item(self, position: int) -> Any:
        raise NotImplementedError

    def _holds(self, position: int) -> bool:
        return True

    def _extend(self, end: int) -> int:
        """Called by a compiled loop that has reached the end. Returns a later end if more items have come."""
        return end

    def __iter__(self) -> Iterator[Any]:
        return (self._item(position) for position in range(*self._span()) if self._holds(position))
