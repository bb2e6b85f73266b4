"""The members of an `IntEnum`, which compiled code holds as plain ints."""

import enum
from typing import Any

from numba import types

from pregel.compiler.numba_internals import cgutils
from pregel.compiler.semantics.rules import Emitter, Typed, is_integer, rule


def as_ints(constant: Any) -> Any:
    """The constant with an int for each member, in plain tuples too."""
    if type(constant) is tuple:
        return tuple(map(as_ints, constant))
    return int(constant) if isinstance(constant, enum.IntEnum) else constant


@rule(types.IntEnumClass)
def _member(callee: Any, kind: Any) -> Typed:
    """`Phase(2)` gives the number, once it is known to be a member's."""
    cls = callee.instance_class

    def emit(code: Emitter, _: Any, value: Any) -> Any:
        number, unknown = code.cast(value, kind, types.int64), cgutils.true_bit
        for member in cls:
            differs = code.builder.icmp_signed("!=", number, number.type(int(member)))
            unknown = code.builder.and_(unknown, differs)
        code.fail_if(unknown, f"the number is not a valid {cls.__name__}")
        return number

    return (types.int64, emit) if is_integer(kind) else None
