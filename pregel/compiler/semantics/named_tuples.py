"""What numba's named tuples lack: fields of the declared types, defaults and `_replace`."""

from typing import Any

import numba
from numba import types
from numba.extending import lower_cast, register_model

from pregel.compiler import words
from pregel.compiler.numba_internals import cgutils, impl_ret_borrowed
from pregel.compiler.semantics.rules import Emitter, Typed, base_type, refuse, rule
from pregel.compiler.structs import BoundModel
from pregel.errors import BadParameter
from pregel.program.values import Layout


class ReplaceType(types.Type):  # type: ignore[misc]
    """The type of a named tuple's bound method `_replace`."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        super().__init__(f"{owner}._replace")

    @property
    def key(self) -> Any:
        return self.owner


register_model(ReplaceType)(BoundModel)


@rule(types.NamedTupleClass, takes_none=True, users_only=False)
def _construct(callee: Any, /, *positional: Any, **named: Any) -> Typed:
    cls = callee.instance_class
    if "_fields" not in vars(cls) and "__new__" in vars(cls):
        raise refuse(f"{cls.__name__} has its own __new__, which cannot be compiled")
    names = [*cls._fields[: len(positional)], *named]
    defaults = {name: value for name, value in cls._field_defaults.items() if name not in names}
    if len(positional) > len(cls._fields) or sorted([*names, *defaults]) != sorted(cls._fields):
        raise refuse(f"{cls.__name__} takes the fields {', '.join(cls._fields)}")
    kinds = dict(zip(names, [*positional, *named.values()], strict=True))
    kinds |= {name: numba.typeof(value) for name, value in defaults.items()}
    result = _record_type(cls, kinds)

    def emit(code: Emitter, _: Any, *given: Any) -> Any:
        values = dict(zip(names, given, strict=True))
        for name, default in defaults.items():
            values[name] = code.context.get_constant_generic(code.builder, kinds[name], default)
        return _record(code, result, kinds, values)

    return result, emit


@rule(ReplaceType, takes_none=True, users_only=False)
def _replace(callee: Any, /, **named: Any) -> Typed:
    old = callee.owner
    if not named.keys() <= set(old.fields):
        raise refuse(f"{old.instance_class.__name__} has only the fields {', '.join(old.fields)}")
    kinds = dict(zip(old.fields, old, strict=True)) | named
    result = _record_type(old.instance_class, kinds)

    def emit(code: Emitter, record: Any, *given: Any) -> Any:
        values = {name: code.builder.extract_value(record, index) for index, name in enumerate(old.fields)}
        return _record(code, result, kinds, values | dict(zip(named, given, strict=True)))

    return result, emit


def _record_type(cls: Any, kinds: dict[str, Any]) -> Any:
    """Fields take their declared types, or `Pair(0, 1)` and `Pair(0.5, 1)` could not share a variable.

    A value that would lose something keeps its own type, as in Python. Storing it is then refused.
    """
    given = [types.unliteral(kinds[name]) for name in cls._fields]
    try:
        declared = [words.type_of(field) for field in Layout.of(cls, row=True).fields]
    except (BadParameter, NameError):
        declared = given
    fields = [want if _widens(have, want) else have for have, want in zip(given, declared, strict=True)]
    return types.BaseTuple.from_types(fields, cls)


def _widens(given: Any, wanted: Any) -> bool:
    plain = wanted.type if isinstance(wanted, types.Optional) else wanted
    if isinstance(plain, types.Array):  # An array stays what it is, unless the field may also be None.
        return plain is not wanted and (
            given == types.none or base_type(given) in (plain, plain.copy(readonly=False))
        )
    return words.fits(given, wanted) and (plain != types.boolean or given in (types.boolean, types.none))


def unified(context: Any, first: Any, second: Any) -> Any:
    """One type for two named tuples of a class, whose arrays may differ in being read-only."""
    fields = list(map(context.unify_pairs, first, second))
    alike = all(
        a == b or isinstance(base_type(both), types.Array)
        for a, b, both in zip(first, second, fields, strict=True)
    )
    return types.BaseTuple.from_types(fields, first.instance_class) if alike else None


@lower_cast(types.BaseNamedTuple, types.BaseNamedTuple)  # type: ignore[untyped-decorator]
def _cast(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    fields = zip(cgutils.unpack_tuple(builder, value, len(given)), given, wanted, strict=True)
    return context.make_tuple(builder, wanted, [context.cast(builder, *field) for field in fields])


def _record(code: Emitter, result: Any, kinds: dict[str, Any], values: dict[str, Any]) -> Any:
    context, builder = code.context, code.builder
    for name, wanted in zip(result.fields, result, strict=True):
        if isinstance(kinds[name], types.Optional) and not isinstance(wanted, types.Optional):
            is_present, _ = code.unwrap(values[name], kinds[name])
            code.fail_if(
                builder.not_(is_present), f"the field {name} is not declared optional, and is given None"
            )
    fields = [
        words.convert(context, builder, values[name], kinds[name], wanted)
        for name, wanted in zip(result.fields, result, strict=True)
    ]
    return impl_ret_borrowed(context, builder, result, context.make_tuple(builder, result, fields))
