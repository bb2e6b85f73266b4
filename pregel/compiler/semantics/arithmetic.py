"""Powers, shifts, division, rounding and `math`, as Python defines them.

Integers still wrap at 64 bits. A constant from 2**63 up, such as a mask of 64 ones, is unsigned.
"""

import math
import operator
from typing import Any

from numba import types

from pregel.compiler.numba_internals import cgutils
from pregel.compiler.semantics.interpreter import call_python
from pregel.compiler.semantics.rules import Emitter, Typed, is_integer, is_number, refuse, rule
from pregel.compiler.words import WORD, declare

INT, UNSIGNED, FLOAT = types.int64, types.uint64, types.float64
_LARGEST_EXACT_POWER_OF_TEN = 22


def negated_power(base: Any, exponent: Any) -> Any:
    """Stands for `**` where the exponent is written with a minus sign, and the result is thus a float."""
    return base**exponent


declare(negated_power)


def _wide_type(kind: Any) -> Any:
    return UNSIGNED if types.unliteral(kind) == UNSIGNED else INT


def _floats(code: Emitter, values: Any, kinds: Any) -> list[Any]:
    return [code.cast(value, kind, FLOAT) for value, kind in zip(values, kinds, strict=True)]


def _negative(code: Emitter, value: Any, kind: Any) -> Any:
    return cgutils.false_bit if kind == UNSIGNED else cgutils.is_neg_int(code.builder, value)


def _below(code: Emitter, value: Any, limit: float) -> Any:
    """Whether a float's magnitude is below the limit, which that of NaN is not."""
    return code.builder.fcmp_ordered("<", code.intrinsic("fabs", value), value.type(limit))


def _check_result(code: Emitter, result: Any, arguments: list[Any], cause: str) -> Any:
    """CPython's test for a domain or range error: NaN out of numbers, or infinity out of finite ones."""
    builder = code.builder
    with cgutils.if_unlikely(builder, builder.not_(_below(code, result, math.inf))):
        numbers = finite = cgutils.true_bit
        for argument in arguments:
            numbers = builder.and_(numbers, builder.fcmp_ordered("ord", argument, argument))
            finite = builder.and_(finite, _below(code, argument, math.inf))
        code.fail_if(builder.select(builder.fcmp_unordered("uno", result, result), numbers, finite), cause)
    return result


@rule(operator.add, operator.iadd, operator.sub, operator.isub, operator.mul, operator.imul)
def _wrapping(function: Any, *kinds: Any) -> Typed:
    """numba tells LLVM that signed ints never overflow, which then drops the mask from `a * b & MASK`."""
    if not all(map(is_integer, kinds)) or UNSIGNED in map(_wide_type, kinds):
        return None
    if not any(getattr(kind, "signed", True) for kind in kinds):
        return None

    def emit(code: Emitter, *values: Any) -> Any:
        words = [code.cast(value, kind, INT) for value, kind in zip(values, kinds, strict=True)]
        return getattr(code.builder, function.__name__.removeprefix("i"))(*words)

    return INT, emit


@rule(operator.pow, operator.ipow, pow, negated_power)
def _power(function: Any, base: Any, exponent: Any) -> Typed:
    if not (is_number(base) and is_number(exponent)):
        return None
    both_integers, result = is_integer(base) and is_integer(exponent), _wide_type(base)

    def of_floats(code: Emitter, *values: Any) -> Any:
        floats = _floats(code, values, (base, exponent))
        power = code.intrinsic("pow", *floats)
        if both_integers:
            code.fail_if(code.builder.not_(_below(code, power, 2.0**53)), "the power is too large")
        return _check_result(code, power, floats, "the power is complex or too large")

    def of_ints(code: Emitter, a: Any, b: Any) -> Any:
        """Exponentiation by squaring."""
        builder, count = code.builder, code.cast(b, exponent, _wide_type(exponent))
        cause = "an int to a negative power is a float; make the base a float, as in 2.0 ** k"
        code.fail_if(_negative(code, count, _wide_type(exponent)), cause)
        power = cgutils.alloca_once_value(builder, count.type(1))
        square = cgutils.alloca_once_value(builder, code.cast(a, base, result))
        bit_length = builder.sub(count.type(64), builder.ctlz(count, cgutils.false_bit))
        with cgutils.for_range(builder, bit_length) as bit:
            odd = builder.trunc(builder.lshr(count, bit.index), cgutils.bool_t)
            factor = builder.load(square)
            builder.store(builder.mul(builder.load(power), builder.select(odd, factor, count.type(1))), power)
            builder.store(builder.mul(factor, factor), square)
        return builder.load(power)

    fractional = function is negated_power or getattr(exponent, "literal_value", 0) < 0
    return (result, of_ints) if both_integers and not fractional else (FLOAT, of_floats)


@rule(operator.lshift, operator.ilshift, operator.rshift, operator.irshift)
def _shift(function: Any, number: Any, distance: Any) -> Typed:
    if not (is_integer(number) and is_integer(distance)):
        return None
    word, leftwards = _wide_type(number), function in (operator.lshift, operator.ilshift)

    def emit(code: Emitter, a: Any, b: Any) -> Any:
        builder, a, b = code.builder, code.cast(a, number, word), code.cast(b, distance, _wide_type(distance))
        code.fail_if(_negative(code, b, _wide_type(distance)), "negative shift count")
        within = builder.icmp_unsigned("<", b, b.type(64))
        if word == INT and not leftwards:
            return builder.ashr(a, builder.select(within, b, b.type(63)))
        return builder.select(within, (builder.shl if leftwards else builder.lshr)(a, b), a.type(0))

    return word, emit


@rule(operator.and_, operator.iand, operator.or_, operator.ior, operator.xor, operator.ixor)
def _bitwise(function: Any, *kinds: Any) -> Typed:
    """Keeps `x & 0xFFFFFFFFFFFFFFFF` positive, so that a hash may go on to shift or divide it."""
    if not all(map(is_integer, kinds)) or list(map(_wide_type, kinds)).count(UNSIGNED) != 1:
        return None
    name = function.__name__.removeprefix("i").rstrip("_")
    masked = name == "and" and any(
        _wide_type(k) == INT and getattr(k, "literal_value", -1) >= 0 for k in kinds
    )

    def emit(code: Emitter, *values: Any) -> Any:
        words = [code.cast(value, kind, _wide_type(kind)) for value, kind in zip(values, kinds, strict=True)]
        return getattr(code.builder, name if name == "xor" else f"{name}_")(*words)

    return INT if masked else UNSIGNED, emit


@rule(operator.floordiv, operator.ifloordiv, operator.mod, operator.imod, divmod)
def _divide(function: Any, *kinds: Any) -> Typed:
    """numba would take an unsigned number for a signed one, if the other is signed."""
    if not all(map(is_integer, kinds)) or list(map(_wide_type, kinds)).count(UNSIGNED) != 1:
        return None
    remainder = _wide_type(kinds[1])
    if function is divmod:
        result = types.BaseTuple.from_types([UNSIGNED, remainder])
    else:
        result = remainder if function in (operator.mod, operator.imod) else UNSIGNED

    def emit(code: Emitter, *values: Any) -> Any:
        words = [code.cast(value, kind, _wide_type(kind)) for value, kind in zip(values, kinds, strict=True)]
        for word, kind in zip(words, kinds, strict=True):
            cause = "a division has a negative operand beside an unsigned one of 64 bits"
            code.fail_if(_negative(code, word, _wide_type(kind)), cause)
        return code.call(function, [UNSIGNED, UNSIGNED], words, result)

    return result, emit


@rule(operator.invert)
def _invert(function: Any, kind: Any) -> Typed:
    if isinstance(kind, types.Boolean):
        raise refuse("~ of a bool is -1 or -2 in Python, but `not` in numpy; write `not`, or use int()")
    return None


@rule(operator.neg, operator.pos, abs)
def _sign(function: Any, kind: Any) -> Typed:
    if not isinstance(kind, types.Boolean):
        return None
    return INT, lambda code, value: code.call(function, [INT], [code.cast(value, kind, INT)], INT)


@rule(float)
def _to_float(function: Any, kind: Any) -> Typed:
    return (FLOAT, lambda code, value: code.cast(value, kind, FLOAT)) if is_number(kind) else None


_ROUNDINGS = {int: "trunc", math.trunc: "trunc", math.floor: "floor", math.ceil: "ceil", round: "rint"}


@rule(*_ROUNDINGS)
def _to_int(function: Any, number: Any, ndigits: Any = None) -> Typed:
    if not is_number(number):
        return None
    if ndigits is not None:
        return _round_to_digits(number, ndigits) if function is round and is_integer(ndigits) else None

    def emit(code: Emitter, value: Any) -> Any:
        if is_integer(number):
            return code.cast(value, number, _wide_type(number))
        builder, value = code.builder, code.cast(value, number, FLOAT)
        is_least = builder.fcmp_ordered("==", value, value.type(-(2.0**63)))
        fits = builder.or_(_below(code, value, 2.0**63), is_least)
        code.fail_if(builder.not_(fits), f"{function.__name__}() of this float is no int of 64 bits")
        return builder.fptosi(code.intrinsic(_ROUNDINGS[function], value), WORD)

    return _wide_type(number), emit


def _round_to_digits(number: Any, digits: Any) -> Typed:
    """Scaling by a power of ten is exact enough, unless it lands on a half. Python decides the rest."""
    result = _wide_type(number) if is_integer(number) else FLOAT

    def emit(code: Emitter, value: Any, count: Any) -> Any:
        builder, value, count = code.builder, code.cast(value, number, result), code.cast(count, digits, INT)

        def in_python() -> Any:
            return call_python(code, round, [result, INT], [value, count], result)

        if result != FLOAT:
            return in_python()
        scale = code.intrinsic("pow", value.type(10), code.cast(count, INT, FLOAT))
        scaled = builder.fmul(value, scale)
        rounded = code.intrinsic("rint", scaled)
        safe = builder.and_(
            builder.icmp_unsigned("<=", count, count.type(_LARGEST_EXACT_POWER_OF_TEN)),
            builder.and_(_below(code, scaled, 2.0**52), _below(code, builder.fsub(scaled, rounded), 0.5)),
        )
        return code.choose(safe, lambda: builder.fdiv(rounded, scale), in_python)

    return result, emit


@rule(math.sqrt, math.pow, math.exp, math.exp2, math.expm1, math.gamma, math.lgamma, math.ldexp)
@rule(math.log, math.log2, math.log10, math.log1p, math.sin, math.cos, math.tan, math.asin, math.acos)
@rule(math.sinh, math.cosh, math.acosh, math.atanh)
def _partial_function(function: Any, *kinds: Any) -> Typed:
    """These raise `ValueError` or `OverflowError` in Python, where C's return NaN or infinity."""
    arity = 2 if function in (math.pow, math.ldexp) else 1
    if len(kinds) != arity or not all(map(is_number, kinds)):
        return None

    def emit(code: Emitter, *values: Any) -> Any:
        floats = _floats(code, values, kinds)
        if function is math.ldexp:
            limited = code.intrinsic("minnum", floats[1], floats[1].type(10_000))
            limited = code.intrinsic("maxnum", limited, limited.type(-10_000))
            exponent = code.cast(limited, FLOAT, types.intc)
            result = code.call(function, [FLOAT, types.intc], [floats[0], exponent], FLOAT)
        else:
            result = code.call(function, [FLOAT] * arity, floats, FLOAT)
        return _check_result(code, result, floats, f"math.{function.__name__}() has no result here")

    return None if function is math.ldexp and not is_integer(kinds[1]) else (FLOAT, emit)
