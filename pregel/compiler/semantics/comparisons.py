"""Comparisons of numbers of different types, `min` and `max`, and sorting."""

import operator
from typing import Any

from llvmlite import ir
from numba import types

from pregel.compiler.numba_internals import cgutils
from pregel.compiler.semantics.rules import Emitter, Typed, is_integer, is_number, refuse, rule
from pregel.compiler.words import WORD

_SYMBOLS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}
_WIDE = ir.IntType(128)
ROUNDED = "an int that no float equals shares a variable or a container with floats; use float() or int()"


def rounding_error(code: Emitter, value: Any, kind: Any) -> Any:
    """The difference between an integer and the float that is nearest to it, as an int64."""
    builder, wide = code.builder, types.uint64 if kind == types.uint64 else types.int64
    value = code.cast(value, kind, wide)
    rounded = code.cast(value, wide, types.float64)
    too_large = builder.fcmp_ordered(">=", rounded, rounded.type(float(wide.maxval)))
    back = builder.select(too_large, value.type(wide.maxval + 1), code.cast(rounded, types.float64, wide))
    return builder.sub(value, back)


@rule(operator.lt, operator.le, operator.gt, operator.ge)
def compare(function: Any, left: Any, right: Any) -> Typed:
    """Python compares the numbers themselves, where numba would first round an int to a float."""
    kinds, symbol = (types.unliteral(left), types.unliteral(right)), _SYMBOLS[function]
    integers = sum(map(is_integer, kinds))

    def int_with_float(code: Emitter, *values: Any) -> Any:
        builder = code.builder
        values = tuple(map(code.cast, values, (left, right), kinds))
        floats = [code.cast(value, kind, types.float64) for value, kind in zip(values, kinds, strict=True)]
        errors = [
            rounding_error(code, value, kind) if is_integer(kind) else WORD(0)
            for value, kind in zip(values, kinds, strict=True)
        ]
        by_floats = (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, *floats)
        tied = builder.fcmp_ordered("==", *floats)
        return builder.select(tied, builder.icmp_signed(symbol, *errors), by_floats)

    def signed_with_unsigned(code: Emitter, *values: Any) -> Any:
        widened = [
            (code.builder.sext if getattr(kind, "signed", False) else code.builder.zext)(value, _WIDE)
            for value, kind in zip(values, kinds, strict=True)
        ]
        return code.builder.icmp_signed(symbol, *widened)

    if integers == 1 and all(map(is_number, kinds)):
        return types.boolean, int_with_float
    if integers == 2 and kinds.count(types.uint64) == 1:
        return types.boolean, signed_with_unsigned
    return None


@rule(min, max, users_only=False)
def _extreme(function: Any, *given: Any) -> Typed:
    """Keeps the first argument unless a later one is strictly better, as Python does, also with NaN."""
    kinds = [types.unliteral(kind) for kind in given]
    like_tuples = (
        len(set(kinds)) == 1 and isinstance(kinds[0], types.BaseTuple) and all(map(is_number, kinds[0]))
    )
    if len(kinds) < 2 or not (like_tuples or all(map(is_number, kinds))):
        return None
    if len(set(kinds)) == 1:
        result = kinds[0]
    elif not all(map(is_integer, kinds)):
        result = types.float64
    elif types.uint64 in kinds:
        raise refuse(f"{function.__name__}() of a signed and an unsigned 64-bit int cannot be compiled")
    else:
        result = types.int64
    beats = operator.lt if function is min else operator.gt

    def emit(code: Emitter, *values: Any) -> Any:
        builder = code.builder
        widened = [code.cast(value, kind, result) for value, kind in zip(values, given, strict=True)]
        best = widened[0]
        for value in widened[1:]:
            best = builder.select(code.call(beats, [result] * 2, [value, best], types.boolean), value, best)
        for value, kind, wide in zip(values, kinds, widened, strict=True):
            if isinstance(kind, types.Integer) and result == types.float64:
                inexact = cgutils.is_not_null(builder, rounding_error(code, value, kind))
                code.fail_if(builder.and_(inexact, builder.fcmp_ordered("==", wide, best)), ROUNDED)
        return best

    return result, emit


@rule(sorted, (types.List, "sort"))
def _sort(function: Any, *kinds: Any, **options: Any) -> Typed:
    if options.get("key", types.none) != types.none:
        # numba's sort would not keep ties in their order.
        raise refuse("a sort with key= cannot be compiled in a lambda, or without the function's source")
    return None
