"""Looks up many bits of a bitmap at once, with the processor's vector instructions where it has them."""

from typing import Any

from llvmlite import ir
from numba import types

from pregel.compiler import words
from pregel.compiler.numba_internals import cgutils

LANES = 32

_INT, _POINTER = cgutils.int32_t, cgutils.int32_t.as_pointer()
_INTS, _BITS, _POINTERS = (ir.VectorType(kind, LANES) for kind in (_INT, ir.IntType(1), _POINTER))


def gather_bits(bitmap: Any, indexes: Any, first: int, count: int) -> int:
    """Bit i of the answer is the bitmap's bit `indexes[first + i]`, for each i below `count`.

    Both arrays hold uint32, and `count` is at most `LANES`.
    """
    block = indexes[first : first + count]
    return sum((bitmap[index >> 5] >> (index & 31) & 1) << place for place, index in enumerate(block))


@words.emits(gather_bits, types.int64)
def _gather_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    def each(number: int) -> Any:
        return _INTS([number] * LANES)

    def read(intrinsic: str, address: Any) -> Any:
        """Lanes that are not in use read no memory, and give zero."""
        shape = ir.FunctionType(_INTS, [address.type, _INT, _BITS, _INTS])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.masked.{intrinsic}")
        return builder.call(function, [address, _INT(4), in_use, each(0)])

    bitmap = builder.bitcast(words.origin(context, builder, args[0], args[2], words.WORD(0)), _POINTER)
    indexes = builder.bitcast(words.origin(context, builder, *args[1:]), _POINTER)
    low_bits = builder.sub(builder.shl(words.WORD(1), args[3]), words.WORD(1))
    in_use = builder.bitcast(builder.trunc(low_bits, ir.IntType(LANES)), _BITS)
    block = read(f"load.v{LANES}i32.p0", builder.gep(indexes, [args[2]]))
    addresses = builder.gep(bitmap, [builder.lshr(block, each(5))], source_etype=_INT)
    addresses.type = _POINTERS  # llvmlite does not know that vector indexes give a vector of addresses.
    found = read(f"gather.v{LANES}i32.v{LANES}p0", addresses)
    bits = builder.trunc(builder.lshr(found, builder.and_(block, each(31))), _BITS)
    return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), words.WORD)
