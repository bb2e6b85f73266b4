"""What numba's named tuples lack: fields of the declared types, defaults and `_replace`."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr

from pregel.compiler import words
from pregel.compiler.structs import MethodType
from pregel.errors import BadParameter
from pregel.program.values import Layout

REPLACERS: dict[type, Any] = {}


def constructor(cls: Any, jit: Callable[[Any], Any]) -> Any:
    """Stands in for the class. Without it, `Pair(0, 1)` and `Pair(0.5, 1)` would have different types."""
    try:
        declared = [words.type_of(field) for field in Layout.of(cls, row=True).fields]
    except (BadParameter, NameError):
        return cls

    def typed(*fields: Any) -> Any: ...

    @words.builtin(typed)
    def rule(*given: Any) -> words.Lowering:
        """A value that would lose something keeps its type, as in Python; storing it is then refused."""
        kept = [want if _widens(have, want) else have for have, want in zip(given, declared, strict=True)]
        result = types.BaseTuple.from_types(kept, cls)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            fields = [
                words.convert(context, builder, *field) for field in zip(args, given, kept, strict=True)
            ]
            return impl_ret_borrowed(context, builder, result, context.make_tuple(builder, result, fields))

        return result, lower

    names = cls._fields
    namespace = {"_typed": typed, "__name__": "numba"}
    exec(
        f"def {cls.__name__}({', '.join(names)}): return _typed({', '.join(names)})\n"
        f"def _replace(_old, {', '.join(f'{name}=None' for name in names)}):\n"
        f" return _typed({', '.join(f'_old.{name} if {name} is None else {name}' for name in names)})",
        namespace,
    )
    make: Any = namespace[cls.__name__]
    make.__defaults__ = tuple(cls._field_defaults.values())
    if not any(isinstance(field, types.Optional) for field in declared):  # where None is a value, it cannot
        REPLACERS[cls] = jit(namespace["_replace"])  # also mean "unchanged"
    return jit(make)


def _widens(given: Any, wanted: Any) -> bool:
    plain = wanted.type if isinstance(wanted, types.Optional) else wanted
    return words.fits(given, wanted) and (plain != types.boolean or given in (types.boolean, types.none))


@infer_getattr
class _Replace(AttributeTemplate):  # type: ignore[misc]
    key = types.BaseNamedTuple

    def resolve__replace(self, record: Any) -> Any:
        replacer = REPLACERS.get(record.instance_class)
        return replacer and MethodType(record, replacer)


@lower_getattr(types.BaseNamedTuple, "_replace")  # type: ignore[untyped-decorator]
def _bind(context: Any, builder: Any, record: Any, value: Any) -> Any:
    return impl_ret_borrowed(context, builder, record, value)
