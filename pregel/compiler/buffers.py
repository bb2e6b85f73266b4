"""Building blocks for kernels that parse text: searching, copying and reading words from bytes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pregel.compiler import cache
from pregel.compiler.numba_internals import cgutils

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
F = TypeVar("F", bound=Callable[..., Any])
N = TypeVar("N", bound=np.generic)

# Numba compiles a function again for each literal that it is called with. Wrapping a literal in this makes
# it an ordinary int64, so that one compilation serves all calls.
nonliteral = cast(Callable[[int], int], np.int64)
# Numba checks whether a signed index is negative. Wrapping an index in this avoids the check.
unsigned = cast(Callable[[int], int], np.uint64)

WORD = 8  # bytes


def kernel(function: F) -> F:
    """Compiles a function without reference counting, which would halve its speed. It must not allocate."""
    return cache.kernel(function, _nrt=False)


def subroutine(function: F) -> F:
    """Like `kernel`, for a function that only kernels call. It is cached as part of them."""
    return cache.kernel(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """A `subroutine` that is too short to be worth a call."""
    return cache.kernel(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def allocate(count: int, kind: type[N]) -> NDArray[N]:
    """Like `numpy.empty`, from Arrow's pool, which reuses what was freed and so saves page faults."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(kind).itemsize), kind)


def _span(context: Any, builder: Any, kind: Any, value: Any, start: Any, end: Any) -> tuple[Any, Any]:
    """The address and the length of `value[start:end]`, which is kept inside the array."""
    array = context.make_array(kind)(context, builder, value)
    end = builder.select(builder.icmp_unsigned("<", end, array.nitems), end, array.nitems)
    start = builder.select(builder.icmp_unsigned("<", start, end), start, end)
    return builder.gep(array.data, [start]), builder.sub(end, start)


def _find(_: Any, data: Any, byte: Any, start: Any, end: Any) -> Any:
    """`find(data, byte, start, end)`: the first offset of a byte in `data[start:end]`, or else `end`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, wanted, first, last = arguments
        address, length = _span(context, builder, signature.args[0], array, first, last)
        prototype = ir.FunctionType(address.type, [address.type, ir.IntType(32), length.type])
        memchr = cgutils.get_or_insert_function(builder.module, prototype, "memchr")
        found = builder.call(memchr, [address, builder.trunc(wanted, ir.IntType(32)), length])
        distance = builder.sub(builder.ptrtoint(found, length.type), builder.ptrtoint(address, length.type))
        return builder.select(cgutils.is_null(builder, found), last, builder.add(first, distance))

    return types.int64(data, types.int64, types.int64, types.int64), generate


def _copy(_: Any, data: Any, start: Any, end: Any, out: Any, at: Any) -> Any:
    """`copy(data, start, end, out, at)`: puts `data[start:end]` in `out`, and gives the offset after it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, last, into, offset = arguments
        source, length = _span(context, builder, signature.args[0], array, first, last)
        after = builder.add(offset, length)
        target, capacity = _span(context, builder, signature.args[3], into, offset, after)
        cgutils.raw_memmove(builder, target, source, capacity, 1)
        return after

    return types.int64(data, types.int64, types.int64, out, types.int64), generate


find: Callable[[Bytes, int, int, int], int] = intrinsic(_find)
copy: Callable[[Bytes, int, int, Bytes, int], int] = intrinsic(_copy)


@inlined
def word_at(data: Bytes, at: int) -> np.uint64:
    """The next eight bytes, little-endian, with zeros beyond the array. LLVM makes one load of the loop."""
    word = np.uint64(0)
    if at + WORD <= len(data):
        for index in range(WORD):
            word |= np.uint64(data[unsigned(at + index)]) << np.uint64(8 * index)
        return word
    return _last_word(data, at)


@subroutine
def _last_word(data: Bytes, at: int) -> np.uint64:
    word, end = np.uint64(0), len(data)
    while end > at:
        end -= 1
        word = word << np.uint64(8) | np.uint64(data[end])
    return word
