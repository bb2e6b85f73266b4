"""Guards the conversions that numba makes by itself, since a variable or a container has one type there."""

import operator
from collections.abc import Iterator
from typing import Any

from numba import types

from pregel.compiler.fallback import type_name
from pregel.compiler.numba_internals import cgutils
from pregel.compiler.semantics.comparisons import ROUNDED, rounding_error
from pregel.compiler.semantics.rules import Emitter, base_type, is_integer, refuse

_ONE_TYPE = "give it items of that type from the start"


def truncates(given: Any, wanted: Any) -> bool:
    """Whether the conversion would cut a float to an int, or any number to a bool."""
    given, wanted = base_type(given), base_type(wanted)
    if isinstance(given, types.BaseTuple) and isinstance(wanted, types.BaseTuple):
        return any(map(truncates, given, wanted))
    if isinstance(wanted, types.Boolean):
        return isinstance(given, types.Number)
    return is_integer(wanted) and isinstance(given, types.Float | types.Complex)


def check_widening(code: Emitter, value: Any, given: Any, wanted: Any) -> None:
    """Fails at run time if an int is about to become a float that is not equal to it."""
    if not _may_round(given, wanted):
        return
    builder = code.builder
    if isinstance(given, types.Optional):
        is_present, held = code.unwrap(value, given)
        with builder.if_then(is_present):
            check_widening(code, held, given.type, wanted)
    elif isinstance(given, types.BaseTuple):
        fields = cgutils.unpack_tuple(builder, value, len(given))
        for field in zip(fields, given, base_type(wanted), strict=True):
            check_widening(code, *field)
    else:
        code.fail_if(cgutils.is_not_null(builder, rounding_error(code, value, base_type(given))), ROUNDED)


def _may_round(given: Any, wanted: Any) -> bool:
    if given is wanted or (isinstance(given, types.IntegerLiteral) and abs(given.literal_value) <= 2**53):
        return False
    given, wanted = base_type(given), base_type(wanted)
    if isinstance(given, types.BaseTuple) and isinstance(wanted, types.BaseTuple):
        return len(given) == len(wanted) and any(map(_may_round, given, wanted))
    return isinstance(given, types.Integer) and isinstance(wanted, types.Float)


def check_item(code: Emitter, container: Any, value: Any, given: Any, wanted: Any) -> None:
    """Checks a value that is put into a container, or looked for in it."""
    if truncates(given, wanted):
        raise refuse(f"a compiled {type_name(container)} cannot take {type_name(given)}; {_ONE_TYPE}")
    if value is not None:
        check_widening(code, value, given, wanted)


def check_lists(given: Any, wanted: Any) -> None:
    """A list that later takes a float is typed as floats, which a list that is already made cannot become."""
    if isinstance(given, types.List) and isinstance(wanted, types.List) and given.dtype != wanted.dtype:
        raise refuse(f"a compiled {type_name(given)} cannot take {type_name(wanted.dtype)}; {_ONE_TYPE}")


def check_container_call(code: Emitter, operation: Any, kinds: list[Any], values: list[Any]) -> None:
    """`operation` is an operator or a method's name, and the first argument is what it acts on."""
    container = base_type(kinds[0])
    if isinstance(container, types.Array):
        if operation is operator.setitem and isinstance(container.dtype, types.Integer):
            check_numpy_int(code, container.dtype, kinds[2], values[2])
        return
    for position, wanted in _item_positions(container, operation, kinds):
        if position < len(kinds):
            given = base_type(kinds[position])
            if _is_bulk(operation, kinds):
                for item in _item_types(given):
                    check_item(code, container, None, item, wanted)
            else:
                check_item(code, container, values[position], kinds[position], wanted)


def _is_bulk(operation: Any, kinds: list[Any]) -> bool:
    """Whether the argument is many items, and not one."""
    if operation is operator.setitem:
        return isinstance(kinds[1], types.SliceType)
    return operation in ("extend", operator.iadd) or str(operation).endswith("update")


def _item_types(iterable: Any) -> list[Any]:
    if isinstance(iterable, types.BaseTuple):
        return list(iterable)
    return [iterable.iterator_type.yield_type] if isinstance(iterable, types.IterableType) else []


def _item_positions(container: Any, operation: Any, kinds: list[Any]) -> Iterator[tuple[int, Any]]:
    """Which arguments numba converts to the container's own types, and to which."""
    if isinstance(container, types.DictType):
        if operation == "update" and len(kinds) > 1 and isinstance(other := kinds[1], types.DictType):
            if truncates(other.keyvalue_type, container.keyvalue_type):
                raise refuse(f"a compiled {type_name(container)} cannot take {type_name(other)}")
        elif isinstance(operation, str) or operation in _BY_KEY:
            yield 1, container.key_type
            yield 2, container.value_type
    elif isinstance(container, types.List | types.ListType | types.Set):
        if operation in ("insert", operator.setitem):
            yield 2, container.dtype
        elif operation in _BY_ITEM or _is_bulk(operation, kinds):
            yield 1, container.dtype


_BY_KEY = operator.getitem, operator.setitem, operator.delitem, operator.contains
_BY_ITEM = "append", "count", "index", "remove", "add", "discard", operator.contains


def check_numpy_int(code: Emitter, dtype: Any, kind: Any, value: Any) -> None:
    """numpy cuts the fraction off a float, but refuses a number that its ints cannot hold."""
    builder, cause = code.builder, f"the number does not fit in numpy's {dtype}"
    if isinstance(kind, types.Float):
        truncated = code.intrinsic("trunc", code.cast(value, kind, types.float64))
        low = builder.fcmp_unordered("<", truncated, truncated.type(float(dtype.minval)))
        high = builder.fcmp_unordered(">=", truncated, truncated.type(float(dtype.maxval + 1)))
        code.fail_if(builder.or_(low, high), cause)
    elif types.unliteral(kind) == types.int64 and dtype.bitwidth < 64:
        stored = code.cast(code.cast(value, kind, dtype), dtype, types.int64)
        code.fail_if(builder.icmp_signed("!=", stored, value), cause)
