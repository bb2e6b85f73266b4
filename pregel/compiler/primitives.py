"""Operations with a Python body, for uncompiled programs, and further down a body for compiled code."""

import functools
import operator
import struct
import time
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import overload

from pregel.compiler import words
from pregel.compiler.machine_code import TAG, Unlinked
from pregel.compiler.memory import Struct
from pregel.compiler.numba_internals import cgutils, code_point_reader
from pregel.compiler.prefetching import prefetch as prefetch
from pregel.compiler.prefetching import prefetch_stream as prefetch_stream
from pregel.compiler.structs import CollectionType, StructType

OUT, IN = 1, 2
_SIDES = {"out": OUT, "in": IN, "both": OUT | IN}

# By default numba would optimise each overload and generate its machine code, before `link` does so again.
_UNLINKED = {"pipeline_class": Unlinked}
_INLINED = _UNLINKED | {"forceinline": True}


def sides(direction: str) -> int:
    """The bits `OUT` and `IN` for a direction's name. Compiled, a literal name costs nothing."""
    if direction not in _SIDES:
        raise ValueError('direction must be "out", "in" or "both"')
    return _SIDES[direction]


def as_int(number: int) -> int:
    """Converts an integer of any type to an int, and refuses a float."""
    return operator.index(number)


def id_of(vertex: Any) -> int:
    """Takes a vertex or an id, and returns the id."""
    return operator.index(getattr(vertex, "id", vertex))


def cell_of(cells: Any, key: Any) -> Any:
    """Reads a property by vertex or by id. Only the branch that fits the key's type is compiled."""
    return cells._own() if isinstance(key, Struct) else cells._of_id(as_int(key))


def own_slot(vertex: Any) -> int:
    if not isinstance(vertex, Struct):
        raise TypeError("a vertex sets only its own cell, as in self.color[vertex]: send others a message")
    slot: int = vertex.number  # type: ignore[attr-defined]
    return slot


def tag_kernel(struct: Any) -> None:
    """Records the struct's constant `_tag` in each kernel that compiles this call. See `Kernel.tags`."""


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
    """Calls the kernel at one address with the struct at another. Its exceptions propagate."""
    raise NotImplementedError("only compiled code calls a kernel by its address")


def wrapped_product(a: int, b: int) -> int:
    """The low 64 bits of `a * b`. In the engine's code, LLVM assumes that a plain `*` never overflows."""
    return (a * b + 2**63) % 2**64 - 2**63


def lowest_bit(bits: int) -> int:
    """The position of the lowest bit that is set. There must be one."""
    return (bits & -bits).bit_length() - 1


def bit_count(bits: int) -> int:
    return bits.bit_count()


def assume(fact: bool) -> None:
    """Tells LLVM something that is always true. Compiled code never evaluates it."""


def same_bits(first: Any, second: Any) -> bool:
    """Whether two numbers, or tuples of them, have the same bits: NaN is itself, and -0.0 is not 0.0."""
    if isinstance(first, tuple):
        return all(map(same_bits, first, second))
    return (
        struct.pack("d", first) == struct.pack("d", second) if isinstance(first, float) else first == second
    )


@overload(sides, prefer_literal=True, jit_options=_INLINED)
def _sides(direction):  # type: ignore[no-untyped-def]
    if isinstance(direction, types.StringLiteral) and direction.literal_value in _SIDES:
        bits = _SIDES[direction.literal_value]
        return lambda direction: bits
    return lambda direction: _compiled_parse_sides(direction)


def _parse_sides(direction: str) -> int:
    """`sides` for a name that is no literal. numba's own `==` on strings is too slow for each vertex."""
    if _spells(direction, _OUT_LETTERS):
        return OUT
    if _spells(direction, _IN_LETTERS):
        return IN
    if _spells(direction, _BOTH_LETTERS):
        return OUT | IN
    raise ValueError('direction must be "out", "in" or "both"')


@njit(**_INLINED)  # type: ignore[untyped-decorator]
def _spells(text: str, letters: tuple[int, ...]) -> bool:
    """The number of letters is part of their type, so LLVM unrolls the loop."""
    if len(text) != len(letters):
        return False
    differences = 0
    for place in range(len(letters)):
        differences |= _code_point(text, place) ^ letters[place]
    return differences == 0


_code_point = code_point_reader()
_OUT_LETTERS, _IN_LETTERS, _BOTH_LETTERS = (tuple(name.encode()) for name in _SIDES)
_compiled_parse_sides = njit(_parse_sides, **_INLINED)


@overload(id_of, jit_options={"forceinline": True})
def _id_of(vertex):  # type: ignore[no-untyped-def]
    return (lambda vertex: vertex.id) if isinstance(vertex, StructType) else (lambda vertex: as_int(vertex))


@overload(cell_of, jit_options=_INLINED)
def _cell_of(cells, key):  # type: ignore[no-untyped-def]
    if isinstance(key, StructType):
        return (lambda cells, key: cells._own()) if "number" in key.shape.getters else None
    return lambda cells, key: cells._of_id(as_int(key))


@overload(own_slot, jit_options=_INLINED)
def _own_slot(vertex):  # type: ignore[no-untyped-def]
    return (lambda vertex: vertex.number) if isinstance(vertex, StructType) else None


@words.emits(tag_kernel)
def _tag(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    name = f"{TAG}{signature.args[0].shape.constants['_tag']}"
    if name not in builder.module.globals:
        variable = ir.GlobalVariable(builder.module, words.WORD, name)
        variable.linkage, variable.initializer = "weak_odr", words.WORD(0)


@words.emits(compare_and_swap, types.boolean)
def _compare_and_swap(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    stored = signature.args[0].stored
    expected, new = (context.cast(builder, args[at], signature.args[at], stored) for at in (2, 3))
    address = words.element(context, builder, signature, args)
    return builder.extract_value(builder.cmpxchg(address, expected, new, "acq_rel", "acquire"), 1)


@overload(no_such_vertex, jit_options=_UNLINKED)
def _no_such_vertex(action, id):  # type: ignore[no-untyped-def]
    def without_details(action, id):  # type: ignore[no-untyped-def]
        raise IndexError("an id was given that does not exist")

    return without_details


@words.builtin(as_int)
def _as_int(number: Any) -> words.TypedBody:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], number, types.int64)

    return (types.int64, lower) if words.fits(number, types.int64) else None


@words.emits(fetch_add, types.int64)
def _fetch_add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = words.element(context, builder, signature, args)
    added = context.cast(builder, args[2], signature.args[2], types.int64)
    return builder.atomic_rmw("add", address, added, "acq_rel")


@words.emits(nanoseconds, types.int64)
def _nanoseconds(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(cgutils.int32_t, [cgutils.int32_t, words.WORD.as_pointer()])
    read = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
    timespec = cgutils.alloca_once(builder, words.WORD, size=2)
    builder.call(read, [cgutils.int32_t(time.CLOCK_MONOTONIC), timespec])
    seconds, rest = (builder.load(builder.gep(timespec, [words.WORD(at)])) for at in range(2))
    return builder.add(builder.mul(seconds, words.WORD(10**9)), rest)


@words.emits(sleep)
def _sleep(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(cgutils.int32_t, [cgutils.int32_t])
    usleep = cgutils.get_or_insert_function(builder.module, kind, "usleep")
    builder.call(usleep, [builder.trunc(args[0], cgutils.int32_t)])


@words.emits(call_kernel)
def _call_kernel(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    convention, shape = context.call_conv, (types.none, [types.voidptr])
    function = builder.inttoptr(args[0], convention.get_function_type(*shape).as_pointer())
    argument = builder.inttoptr(args[1], cgutils.voidptr_t)
    status, _ = convention.call_function(builder, function, *shape, [argument])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)


words.emits(wrapped_product, types.int64)(lambda _, builder, signature, args: builder.mul(*args))
words.emits(lowest_bit, types.int64)(
    lambda _, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)
)
words.emits(bit_count, types.int64)(lambda _, builder, signature, args: builder.ctpop(args[0]))


@words.emits(assume)
def _assume(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.assume(args[0])


@words.builtin(same_bits)
def _same_bits(kind: Any, other: Any) -> words.TypedBody:
    def same(builder: Any, kind: Any, first: Any, second: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            fields = zip(kind, *(cgutils.unpack_tuple(builder, own) for own in (first, second)), strict=True)
            return functools.reduce(builder.and_, [same(builder, *field) for field in fields])
        if isinstance(kind, types.Float):
            first, second = builder.bitcast(first, words.WORD), builder.bitcast(second, words.WORD)
        return builder.icmp_signed("==", first, second)

    return types.boolean, lambda context, builder, signature, args: same(builder, kind, *args)


@overload(sum, jit_options=_INLINED)
def _sum(iterable, start=0):  # type: ignore[no-untyped-def]
    def add_up(iterable, start=0):  # type: ignore[no-untyped-def]
        for item in iterable:
            start += item
        return start

    return add_up if isinstance(iterable, CollectionType) else None
