"""The few operations that have one body for Python and another for compiled code."""

import functools
import operator
import struct
import time
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unicode import _get_code_point
from numba.extending import overload

from pregel.compiler import words
from pregel.compiler.machine_code import NOTE, Unlinked
from pregel.compiler.memory import Struct
from pregel.compiler.structs import CollectionType, StructType

OUT, IN = 1, 2
_SIDES = {"out": OUT, "in": IN, "both": OUT | IN}

# By default numba would optimise each overload and generate its machine code, before `link` does so again.
_UNLINKED = {"pipeline_class": Unlinked}
_INLINED = _UNLINKED | {"forceinline": True}


def sides(direction: str) -> int:
    """The bits `OUT` and `IN` for a direction's name. Compiled, a literal name costs nothing."""
    if direction == "out":
        return OUT
    if direction == "in":
        return IN
    if direction == "both":
        return OUT | IN
    raise ValueError('direction must be "out", "in" or "both"')


def whole(number: int) -> int:
    """The number, which must be an integer."""
    return operator.index(number)


def id_of(vertex: Any) -> int:
    """The id of a vertex, which may be given as that id."""
    return operator.index(getattr(vertex, "id", vertex))


def cell_of(cells: Any, key: Any) -> Any:
    """A vertex's own cell, or that of an id. Only the method that is called is compiled."""
    return cells._own() if isinstance(key, Struct) else cells._of_id(whole(key))


def own_slot(vertex: Any) -> int:
    if not isinstance(vertex, Struct):
        raise TypeError("a vertex sets only its own cell, as in self.color[vertex]: send others a message")
    slot: int = vertex.number  # type: ignore[attr-defined]
    return slot


def note(struct: Any) -> None:
    """Leaves the struct's constant `_note` in each kernel into which this call is compiled."""


def no_such_vertex(action: str, id: int) -> None:
    raise IndexError(f"{action} id {id}, which does not exist")


def fetch_add(counters: Any, index: int, amount: int) -> int:
    """Adds to an int64 counter that threads share, and returns what it held before.

    Compiled, this is atomic, and a thread then sees all that others wrote before their additions. As Python
    it is not, so uncompiled programs run on one thread.
    """
    before: int = counters[index]
    counters[index] = before + amount
    return before


def compare_and_swap(array: Any, index: int, expected: int, new: int) -> bool:
    """Sets an item that threads share, if it still has the expected value. Returns whether it had."""
    if array[index] != expected:
        return False
    array[index] = new
    return True


def nanoseconds() -> int:
    """The time on a clock that never goes back."""
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


def sleep(microseconds: int) -> None:
    time.sleep(microseconds / 1e6)


def call_kernel(kernel: int, struct: int) -> None:
    """Takes the addresses of another kernel and of its argument. What that raises, the caller raises."""
    raise NotImplementedError("only compiled code calls a kernel by its address")


def wrapped_product(a: int, b: int) -> int:
    """The low 64 bits. In the engine's own code, LLVM takes it that `a * b` never overflows."""
    return (a * b + 2**63) % 2**64 - 2**63


def lowest_bit(bits: int) -> int:
    """The position of the lowest bit that is set. There must be one."""
    return (bits & -bits).bit_length() - 1


def bit_count(bits: int) -> int:
    return bits.bit_count()


def assume(fact: bool) -> None:
    """Tells LLVM something that is always true. Working it out costs nothing when compiled code runs."""


def same_bits(first: Any, second: Any) -> bool:
    """Whether two numbers, or tuples of them, have the same bits: NaN is itself, and -0.0 is not 0.0."""
    if isinstance(first, tuple):
        return all(map(same_bits, first, second))
    return (
        struct.pack("d", first) == struct.pack("d", second) if isinstance(first, float) else first == second
    )


def prefetch(array: Any, index: int) -> None:
    """Starts to fetch an element into the cache. The index may lie beyond the array."""


def prefetch_stream(array: Any, index: int) -> None:
    """The same, into the second level of the cache only, for an array that is read once and in order."""


@overload(sides, prefer_literal=True, jit_options=_INLINED)
def _sides(direction):  # type: ignore[no-untyped-def]
    if isinstance(direction, types.StringLiteral) and direction.literal_value in _SIDES:
        bits = _SIDES[direction.literal_value]
        return lambda direction: bits
    return lambda direction: _named_sides(direction)


def _spelled_sides(direction: str) -> int:
    """For a name that only the running program knows. numba compares strings far more slowly."""
    letters = 0
    for place in range(len(direction) if len(direction) <= 4 else 0):
        letter = _get_code_point(direction, place)
        letters = letters << 8 | (letter if 0 < letter < 256 else 255)
    if letters == _OUT_LETTERS or letters == _IN_LETTERS:  # noqa: SIM109
        return OUT if letters == _OUT_LETTERS else IN
    if letters != _BOTH_LETTERS:
        raise ValueError('direction must be "out", "in" or "both"')
    return OUT | IN


_OUT_LETTERS, _IN_LETTERS, _BOTH_LETTERS = (int.from_bytes(name.encode()) for name in _SIDES)
_named_sides = njit(_spelled_sides, **_INLINED)


@overload(id_of, jit_options={"forceinline": True})
def _id_of(vertex):  # type: ignore[no-untyped-def]
    return (lambda vertex: vertex.id) if isinstance(vertex, StructType) else (lambda vertex: whole(vertex))


@overload(cell_of, jit_options=_INLINED)
def _cell_of(cells, key):  # type: ignore[no-untyped-def]
    if isinstance(key, StructType):
        return (lambda cells, key: cells._own()) if "number" in key.shape.getters else None
    return lambda cells, key: cells._of_id(whole(key))


@overload(own_slot, jit_options=_INLINED)
def _own_slot(vertex):  # type: ignore[no-untyped-def]
    return (lambda vertex: vertex.number) if isinstance(vertex, StructType) else None


@words.builtin(note)
def _note(struct: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"{NOTE}{struct.shape.constants['_note']}"
        if name not in builder.module.globals:
            variable = ir.GlobalVariable(builder.module, words.WORD, name)
            variable.linkage, variable.initializer = "weak_odr", words.WORD(0)
        return context.get_dummy_value()

    return types.none, lower


@words.builtin(compare_and_swap)
def _compare_and_swap(array: Any, *_: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        expected, new = (context.cast(builder, args[at], signature.args[at], array.stored) for at in (2, 3))
        outcome = builder.cmpxchg(
            words.element(context, builder, signature, args), expected, new, "acq_rel", "acquire"
        )
        return builder.extract_value(outcome, 1)

    return types.boolean, lower


@overload(no_such_vertex, jit_options=_UNLINKED)
def _no_such_vertex(action, id):  # type: ignore[no-untyped-def]
    def plainly(action, id):  # type: ignore[no-untyped-def]
        raise IndexError("an id was given that does not exist")

    return plainly


@words.builtin(whole)
def _whole(number: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], number, types.int64)

    return (types.int64, lower) if words.fits(number, types.int64) else None


@words.builtin(fetch_add)
def _fetch_add(counters: Any, index: Any, amount: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = words.element(context, builder, signature, args)
        added = context.cast(builder, args[2], amount, types.int64)
        return builder.atomic_rmw("add", address, added, "acq_rel")

    return types.int64, lower


@words.builtin(nanoseconds)
def _nanoseconds() -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(cgutils.int32_t, [cgutils.int32_t, words.WORD.as_pointer()])
        read = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
        timespec = cgutils.alloca_once(builder, words.WORD, size=2)
        builder.call(read, [cgutils.int32_t(time.CLOCK_MONOTONIC), timespec])
        seconds, rest = (builder.load(builder.gep(timespec, [words.WORD(at)])) for at in range(2))
        return builder.add(builder.mul(seconds, words.WORD(10**9)), rest)

    return types.int64, lower


@words.builtin(sleep)
def _sleep(microseconds: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(cgutils.int32_t, [cgutils.int32_t])
        usleep = cgutils.get_or_insert_function(builder.module, kind, "usleep")
        builder.call(usleep, [builder.trunc(args[0], cgutils.int32_t)])
        return context.get_dummy_value()

    return types.none, lower


@words.builtin(call_kernel)
def _call_kernel(kernel: Any, struct: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, shape = context.call_conv, (types.none, [types.voidptr])
        function = builder.inttoptr(args[0], convention.get_function_type(*shape).as_pointer())
        argument = builder.inttoptr(args[1], cgutils.voidptr_t)
        status, _ = convention.call_function(builder, function, *shape, [argument])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none, lower


@words.builtin(wrapped_product)
def _wrapped_product(*_: Any) -> words.Lowering:
    return types.int64, lambda context, builder, signature, args: builder.mul(*args)


@words.builtin(lowest_bit)
def _lowest_bit(bits: Any) -> words.Lowering:
    return types.int64, lambda context, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)


@words.builtin(bit_count)
def _bit_count(bits: Any) -> words.Lowering:
    return types.int64, lambda context, builder, signature, args: builder.ctpop(args[0])


@words.builtin(assume)
def _assume(fact: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.assume(args[0])
        return context.get_dummy_value()

    return types.none, lower


@words.builtin(same_bits)
def _same_bits(kind: Any, other: Any) -> words.Lowering:
    def same(builder: Any, kind: Any, first: Any, second: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            fields = zip(kind, *(cgutils.unpack_tuple(builder, own) for own in (first, second)), strict=True)
            return functools.reduce(builder.and_, [same(builder, *field) for field in fields])
        if isinstance(kind, types.Float):
            first, second = builder.bitcast(first, words.WORD), builder.bitcast(second, words.WORD)
        return builder.icmp_signed("==", first, second)

    return types.boolean, lambda context, builder, signature, args: same(builder, kind, *args)


def _prefetch(locality: int, array: Any, index: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words.prefetch(builder, words.element(context, builder, signature, args), locality)
        return context.get_dummy_value()

    return types.none, lower


words.builtin(prefetch)(functools.partial(_prefetch, 3))
words.builtin(prefetch_stream)(functools.partial(_prefetch, 2))


@overload(sum, jit_options=_INLINED)
def _sum(iterable, start=0):  # type: ignore[no-untyped-def]
    def add_up(iterable, start=0):  # type: ignore[no-untyped-def]
        for item in iterable:
            start += item
        return start

    return add_up if isinstance(iterable, CollectionType) else None
