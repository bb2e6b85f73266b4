"""Truth, equality and membership of values that may be None, such as an optional parameter."""

import operator
from typing import Any

from numba import types

from pregel.compiler.fallback import type_name
from pregel.compiler.numba_internals import cgutils
from pregel.compiler.semantics import comparisons
from pregel.compiler.semantics.rules import Emitter, Typed, base_type, is_number, refuse, rule
from pregel.compiler.structs import StructType


@rule(bool, operator.truth, operator.not_, takes_none=True, users_only=False)
def _truth(function: Any, kind: Any) -> Typed:
    inner = base_type(kind)

    def truth(code: Emitter, value: Any) -> Any:
        if inner == types.none:
            return cgutils.false_bit
        if isinstance(inner, types.BaseTuple):
            return cgutils.bool_t(len(inner) > 0)
        if isinstance(inner, StructType) and "__bool__" not in inner.shape.methods:
            sized = "__len__" in inner.shape.methods
            return code.call(len, [inner], [value], types.boolean) if sized else cgutils.true_bit
        if isinstance(inner, types.RangeType):
            return code.call(len, [inner], [value], types.boolean)
        if isinstance(inner, types.Float):
            return code.builder.fcmp_unordered("!=", value, value.type(0))
        return code.call(bool, [inner], [value], types.boolean)

    def emit(code: Emitter, value: Any) -> Any:
        is_present, held = code.unwrap(value, kind)
        if isinstance(kind, types.Optional):
            result = code.choose(is_present, lambda: truth(code, held), lambda: cgutils.false_bit)
        else:
            result = truth(code, held)
        return code.builder.not_(result) if function is operator.not_ else result

    return types.boolean, emit


@rule(operator.eq, operator.ne, takes_none=True, users_only=False)
def _equal(function: Any, left: Any, right: Any) -> Typed:
    """numba raises for `id == self.target` when the target is None."""
    kinds = base_type(left), base_type(right)
    if any(map(_holds_none, kinds)) and types.none not in kinds:
        raise refuse("a comparison of tuples or lists that may hold None cannot be compiled")
    if not (_may_be_none(left) or _may_be_none(right)):
        return comparisons.compare(function, left, right)
    exact = comparisons.compare(function, *kinds) if all(map(is_number, kinds)) else None

    def emit(code: Emitter, a: Any, b: Any) -> Any:
        (has_a, a), (has_b, b) = (
            (cgutils.false_bit, value) if kind == types.none else code.unwrap(value, kind)
            for value, kind in ((a, left), (b, right))
        )

        def by_presence() -> Any:
            return code.builder.icmp_unsigned("==" if function is operator.eq else "!=", has_a, has_b)

        def by_value() -> Any:
            return exact[1](code, a, b) if exact else code.call(function, kinds, [a, b], types.boolean)

        if types.none in kinds:
            return by_presence()
        return code.choose(code.builder.and_(has_a, has_b), by_value, by_presence)

    return types.boolean, emit


@rule(operator.contains, takes_none=True)
def _contains(function: Any, container: Any, item: Any) -> Typed:
    """None is in no container of numbers or strings."""
    if container == types.none:
        return types.boolean, _search_none
    plain = base_type(container)
    if _holds_none(plain) or _holds_none(base_type(item)):
        raise refuse("a search of a tuple or list that may hold None cannot be compiled")
    if not isinstance(item, types.Optional) or plain == types.unicode_type:
        return None
    if isinstance(plain, types.List | types.Set | types.DictType) and isinstance(item.type, types.Float):
        raise refuse(f"{type_name(item)} in {type_name(plain)} cannot be compiled")

    def emit(code: Emitter, items: Any, value: Any) -> Any:
        items, (is_present, held) = code.cast(items, container, plain), code.unwrap(value, item)
        return code.choose(
            is_present,
            lambda: code.call(function, [plain, item.type], [items, held], types.boolean),
            lambda: cgutils.false_bit,
        )

    return types.boolean, emit


def _search_none(code: Emitter, items: Any, value: Any) -> Any:
    """An attribute that is always None is usually tested first, so this fails only if it is reached."""
    code.fail_if(cgutils.true_bit, "argument of type 'NoneType' is not iterable")
    return cgutils.false_bit


def _may_be_none(kind: Any) -> bool:
    return isinstance(kind, types.Optional | types.NoneType)


def _holds_none(kind: Any) -> bool:
    """numba compares such items by its own rule, which raises for None."""
    if isinstance(kind, types.BaseTuple | types.List):
        items = kind if isinstance(kind, types.BaseTuple) else [kind.dtype]
        return any(_may_be_none(item) or _holds_none(item) for item in items)
    return False
