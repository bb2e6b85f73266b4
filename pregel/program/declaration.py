"""What a program's class declares, checked once and with every annotation resolved."""

import copy
import dataclasses
import difflib
import inspect
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pregel.errors import BadParameter
from pregel.program.aggregators import Aggregator, Shared
from pregel.program.model import EdgeColumn, VertexColumn, VertexProgram
from pregel.program.values import SCALARS, Layout, VertexId, required


class Parameter(NamedTuple):
    kind: Any  # one of the scalars, or str
    choices: tuple[Any, ...]
    many: bool
    optional: bool
    default: Any  # Ellipsis if there is none
    metadata: dict[str, Any] | None  # None if the program sets this field itself
    column: Literal["vertex", "edge"] | None = (
        None  # If set, the value names a column, whose cells are `kind`.
    )
    nullable: bool = False  # whether a null cell is read as None


@dataclass(frozen=True)
class Declaration:
    cls: Any
    parameters: dict[str, Parameter]
    value: Layout
    message: Layout
    row: Layout | None  # None if `output` has no annotation: the rows themselves then decide
    order_by: tuple[str, ...]
    aggregators: dict[str, Aggregator[Any]]
    shared: dict[str, Shared[Any]]

    @property
    def combines(self) -> bool:
        return callable(getattr(self.cls, "combine", None))

    @property
    def reads_edge_columns(self) -> bool:
        return any(parameter.column == "edge" for parameter in self.parameters.values())

    def instance(self, arguments: Mapping[str, Any]) -> Any:
        """The program with these parameters, and with aggregators and shared values of its own."""
        program = self.cls(**arguments)
        for name, member in {**self.aggregators, **self.shared}.items():
            object.__setattr__(program, name, copy.copy(member))
        return program


def declare(cls: Any) -> Declaration:
    if not (isinstance(cls, type) and issubclass(cls, VertexProgram)):
        raise BadParameter(f"{getattr(cls, '__name__', cls)} is not a subclass of pregel.VertexProgram")
    try:
        return _declare(cls)
    except (BadParameter, NameError) as error:
        raise BadParameter(f"{cls.__name__}: {error}") from None


def _declare(cls: Any) -> Declaration:
    if cls.compute is VertexProgram.compute:
        near = [name for name in vars(cls) if near_miss(name, {"compute": ()})]
        raise BadParameter("it has no compute method" + (f": is {near[0]} a misspelling?" if near else ""))
    value, message = map(Layout.of, _type_arguments(cls))
    row: Layout | None = value
    if hasattr(cls, "output"):
        hint = _hint(cls.output.__annotations__.get("return"), cls.output.__globals__)
        row = Layout.of(hint, row=True) if hint else None
    order_by = (cls.order_by,) if isinstance(cls.order_by, str) else tuple(cls.order_by or ())
    if row is not None:
        check_columns(list(row.columns), order_by)
    members = dict(inspect.getmembers_static(cls))
    return Declaration(
        cls,
        _parameters(cls),
        value,
        message,
        row and dataclasses.replace(row, optional=True),
        order_by,
        {name: member for name, member in members.items() if isinstance(member, Aggregator)},
        {name: member for name, member in members.items() if isinstance(member, Shared)},
    )


def check_columns(columns: list[str], order_by: tuple[str, ...]) -> None:
    if "vertex" in columns:
        raise BadParameter("the column name 'vertex' is taken by the key: rename that field")
    for name in order_by:
        if name.removeprefix("-") not in ("vertex", *columns):
            raise BadParameter(f"order_by names {name!r}, but the columns are {', '.join(columns)}")


def near_miss(name: str, known: Mapping[str, Iterable[str]]) -> str | None:
    """The known name that this one resembles or is a synonym of, ignoring case and underscores."""

    def plain(text: str) -> str:
        return text.lower().replace("_", "")

    meant = {plain(word): right for right, synonyms in known.items() for word in (right, *synonyms)}
    close = difflib.get_close_matches(plain(name), map(plain, known), n=1, cutoff=0.75)
    return meant.get(close[0] if close else plain(name))


def _type_arguments(cls: Any) -> tuple[Any, ...]:
    """The value and message types, followed through any generic classes in between."""
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        origin, given = typing.get_origin(base) or base, typing.get_args(base)
        if origin is VertexProgram and given:
            return given
        if origin is not VertexProgram and issubclass(origin, VertexProgram):
            bound = dict(zip(origin.__parameters__, given, strict=False))
            return tuple(bound.get(argument, argument) for argument in _type_arguments(origin))
    raise BadParameter("give the types of the value and the messages, as in VertexProgram[float, float]")


def _hint(annotation: Any, namespace: dict[str, Any]) -> Any:
    return eval(annotation, namespace) if isinstance(annotation, str) else annotation


def _parameters(cls: Any) -> dict[str, Parameter]:
    hints = typing.get_type_hints(cls)
    fields = {field.name: field for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    unset = [name for name in hints if name not in fields and not hasattr(cls, name)]
    frozen = cls.__dataclass_params__.frozen if hasattr(cls, "__dataclass_params__") else None
    if unset or (not frozen and (fields or (frozen is None and cls.__init__ is not object.__init__))):
        raise BadParameter("a program with parameters needs @dataclass(frozen=True)")
    return {
        name: _parameter(field, hints[name])
        for name, field in fields.items()
        if not isinstance(getattr(cls, name, None), Aggregator | Shared)
    }


def _parameter(field: dataclasses.Field[Any], hint: Any) -> Parameter:
    kind = required(hint)
    optional = kind is not hint
    column: Any = {VertexColumn: "vertex", EdgeColumn: "edge"}.get(typing.get_origin(kind))
    cell = typing.get_args(kind)[0] if column else None
    if column:
        kind = required(cell)
        if kind not in (*SCALARS, str) or (column, kind) == ("edge", VertexId) or not field.init:
            raise BadParameter(
                f"the column {field.name} must be a parameter, with cells of int, float, bool or str"
            )
    many = typing.get_origin(kind) is tuple and typing.get_args(kind)[1:] == (...,)
    if many:
        kind = typing.get_args(kind)[0]
    choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
    if len(kinds := {type(choice) for choice in choices}) == 1:
        kind = kinds.pop()
    if kind not in (*SCALARS, str):
        raise BadParameter(
            f"the parameter {field.name} must be an int, float, bool, str, Literal or VertexId, "
            "a tuple[T, ...], VertexColumn[T] or EdgeColumn[T] of one of them, or optional"
        )
    # An unpickled class has its own copy of MISSING, so `is` would not find it.
    default = ... if isinstance(field.default, type(dataclasses.MISSING)) else field.default
    if callable(field.default_factory):
        default = field.default_factory()
    metadata = dict(field.metadata) if field.init else None
    return Parameter(
        kind, choices, many, optional, default, metadata, column, bool(column) and kind is not cell
    )
