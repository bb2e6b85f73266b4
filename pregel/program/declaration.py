"""What a program's class declares, checked once and with every annotation resolved."""

import copy
import dataclasses
import difflib
import functools
import inspect
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pregel.errors import BadParameter
from pregel.program import combiners
from pregel.program.aggregators import Aggregator, Scratch, Shared, Sums, Tally
from pregel.program.declared_steps import DeclaredStep, hint_of, row_of_properties, steps_of
from pregel.program.model import (
    MODELS,
    ROLE,
    Algorithm,
    EdgeColumn,
    GASProgram,
    PartitionProgram,
    Program,
    VertexColumn,
    VertexProgram,
)
from pregel.program.steps import Property, Sets
from pregel.program.tables import Table
from pregel.program.values import SCALARS, Array, Layout, required

_REQUIRED: dict[type, list[str]] = {
    VertexProgram: ["compute"],
    GASProgram: ["gather", "combine", "apply"],
    PartitionProgram: ["compute"],
    Algorithm: ["run"],
}
_NOT_FOR_PARTITIONS: dict[type, str] = {
    Sums: "Sums: send the sums to their owners",
    Scratch: "a Scratch: keep an array in part.state",
    Sets: "Sets: keep them in part.state",
    Table: "a Table: give a column of lists in output, or write a VertexProgram",
}
_NOT_PARAMETERS = (Aggregator, Scratch, Shared, Sums, Tally, Property, Sets, Table)
_ARRAYS = (Array[int], Array[float])


class Parameter(NamedTuple):
    kind: Any  # one of the scalars, or str, or an array in a vertex column
    choices: tuple[Any, ...]
    many: bool  # whether it is a tuple of `kind`
    optional: bool
    default: Any  # Ellipsis if there is none
    metadata: dict[str, Any] | None  # None if the program sets this field itself
    column: Literal["vertex", "edge"] | None = None  # If set, the value names a column of `kind`.
    nullable: bool = False  # whether a null cell is read as None


@dataclass(frozen=True)
class Declaration:
    cls: Any
    parameters: dict[str, Parameter]
    value: Layout
    message: Layout  # in a GASProgram, the type that is gathered
    row: Layout | None  # None if `output` has no annotation, so that the type is inferred from the rows
    order_by: tuple[str, ...]
    aggregators: dict[str, Aggregator[Any]]
    shared: dict[str, Shared[Any]]
    steps: dict[str, DeclaredStep] = dataclasses.field(default_factory=dict)  # those of an `Algorithm`
    step: str | None = None  # the step's name, if `step_program` has derived this from an `Algorithm`

    @property
    def model(self) -> type:
        return _model(self.cls)

    @functools.cached_property
    def uses_arrays(self) -> bool:
        layouts = [member.layout for member in self.aggregators.values()]
        layouts += [member.layout for member in self.properties.values()]
        return any(layout.arrays for layout in (self.value, self.message, self.row or self.value, *layouts))

    @functools.cached_property
    def sums(self) -> dict[str, Sums[Any]]:
        return _attributes(self.cls, Sums)

    @functools.cached_property
    def sets(self) -> dict[str, Sets]:
        return _attributes(self.cls, Sets)

    @functools.cached_property
    def tables(self) -> dict[str, Table[Any]]:
        return _attributes(self.cls, Table)

    @functools.cached_property
    def properties(self) -> dict[str, Property[Any]]:
        return _attributes(self.cls, Property)

    @property
    def takes_messages(self) -> bool:
        return self.step is None or (self.step in self.steps and self.steps[self.step].message is not None)

    @functools.cached_property
    def scratches(self) -> dict[str, Scratch[Any]]:
        return _attributes(self.cls, Scratch)

    @functools.cached_property
    def tally(self) -> str | None:
        """The name of the program's `Tally`."""
        return next(iter(_attributes(self.cls, Tally)), None)

    @property
    def weight_column(self) -> str | None:
        """The parameter that names a column to take the place of the edges' weights."""
        marked = (name for name, own in self.parameters.items() if (own.metadata or {}).get("weights"))
        return next((name for name in marked if self.parameters[name].column == "edge"), None)

    @functools.cached_property
    def roles(self) -> dict[str, str]:
        """The names of the methods with `@on_edge`, `@priority` and `@before_start`."""
        return _roles(self.cls)

    @property
    def reads_edge_columns(self) -> bool:
        return any(
            own.column == "edge" and name != self.weight_column for name, own in self.parameters.items()
        )

    def columns_left_out(self, arguments: Mapping[str, Any]) -> set[str]:
        """The result's columns that a parameter would add, and that these arguments do not ask for."""
        return {
            column
            for name, own in self.parameters.items()
            if (column := (own.metadata or {}).get("adds_column")) and not arguments.get(name, own.default)
        }

    def is_undirected(self, arguments: Mapping[str, Any]) -> bool:
        """`undirected` is a class attribute or a parameter."""
        return bool(arguments["undirected"] if "undirected" in self.parameters else self.cls.undirected)

    def idle_members(self, arguments: Mapping[str, Any]) -> set[str]:
        """The steps and class attributes that only some parameters need, all of which are None here."""
        idle: set[str] = set()
        needed: set[str] = set()
        for name, own in self.parameters.items():
            members = idle if arguments.get(name, own.default) is None else needed
            members.update((own.metadata or {}).get("needs", ()))
        return idle - needed

    def instance(self, arguments: Mapping[str, Any]) -> Any:
        """The program with these parameters, and with aggregators and shared values of its own."""
        program = self.cls(**arguments)
        for name, member in {**self.aggregators, **self.shared}.items():
            object.__setattr__(program, name, copy.copy(member))
        return program


ANY_MODEL = "pregel.VertexProgram, Algorithm, GASProgram or PartitionProgram"


def is_program(thing: object) -> bool:
    return isinstance(thing, type) and issubclass(thing, MODELS) and thing not in MODELS


def declare(cls: Any) -> Declaration:
    if not is_program(cls):
        raise BadParameter(f"{getattr(cls, '__name__', cls)} is not a subclass of {ANY_MODEL}")
    try:
        return _declare(cls)
    except (BadParameter, NameError) as error:
        raise BadParameter(f"{cls.__name__}: {error}") from None


def _declare(cls: Any) -> Declaration:
    model = _model(cls)
    _check_methods(cls, model)
    if cls.merge_edges not in ("lightest", "sum"):
        raise BadParameter(f'merge_edges must be "lightest" or "sum", not {cls.merge_edges!r}')
    is_generic = model in (VertexProgram, GASProgram)
    value, message = map(Layout.of, _type_arguments(cls, model) if is_generic else (int, int))
    combiners.check(inspect.getattr_static(cls, "combine", None), message)
    row: Layout | None = value
    if model is PartitionProgram:
        row = None
    elif hasattr(cls, "output"):
        hint = hint_of(cls.output, "return")
        row = Layout.of(hint, row=True) if hint else None
    elif model is Algorithm:
        row = row_of_properties(cls)
    order_by = (cls.order_by,) if isinstance(cls.order_by, str) else tuple(cls.order_by or ())
    if row is not None:
        check_columns(list(row.columns), order_by, [name for name, own in row.columns.items() if own.nested])
    if len(_attributes(cls, Tally)) > (model is not PartitionProgram):
        raise BadParameter("a program over vertices can have one Tally, which it may clear and use again")
    if any(layout.nested for layout in (value, message, *value.fields, *message.fields)):
        raise BadParameter("only output can give an array of arrays")
    for kind, refusal in _NOT_FOR_PARTITIONS.items() if model is PartitionProgram else ():
        if _attributes(cls, kind):
            raise BadParameter(f"a PartitionProgram cannot have {refusal}")
    steps = steps_of(cls)
    if model is not Algorithm and (steps or _attributes(cls, Property)):
        raise BadParameter("only a subclass of pregel.Algorithm can have steps and properties")
    return Declaration(
        cls,
        _parameters(cls),
        value,
        message,
        row and dataclasses.replace(row, optional=True),
        order_by,
        _attributes(cls, Aggregator),
        _attributes(cls, Shared),
        steps,
    )


def _attributes(cls: type, kind: type) -> dict[str, Any]:
    """The class attributes that are instances of `kind`, by name."""
    return dict(inspect.getmembers_static(cls, lambda member: isinstance(member, kind)))


def _model(cls: type) -> type:
    return next(model for model in MODELS if issubclass(cls, model))


def _check_methods(cls: Any, model: type) -> None:
    for method in _REQUIRED[model]:
        if getattr(cls, method) is getattr(model, method):
            near = [name for name in vars(cls) if near_miss(name, {method: ()})]
            hint = f": is {near[0]} a misspelling?" if near else ""
            raise BadParameter(f"it has no {method} method{hint}")
    if model is Algorithm and cls.coordinate is not Program.coordinate:
        raise BadParameter("an Algorithm has no coordinate: do that in run")
    for role, name in _roles(cls).items():
        if model is not VertexProgram and role != "before_start":
            raise BadParameter(f"{name} has @{role}, which only a VertexProgram can have")
        if role == "priority" and not callable(getattr(cls, "combine", None)):
            raise BadParameter(f"{name} has @priority, which needs a combine method for the waiting messages")
    for name in ("gather_from", "scatter_to") if model is GASProgram else ():
        check_direction(name, getattr(cls, name))


def check_direction(name: str, direction: object) -> None:
    if direction not in ("in", "out", "both"):
        raise BadParameter(f'{name} must be "in", "out" or "both", not {direction!r}')


def _roles(cls: Any) -> dict[str, str]:
    """A subclass's method keeps the role of the one that it overrides. The nearest class with a role wins."""
    roles: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        for name, member in vars(base).items():
            if inspect.isfunction(member) and (role := getattr(member, ROLE, None)):
                if roles.get(role, name) != name and roles[role] in vars(base):
                    raise BadParameter(f"{roles[role]} and {name} both have @{role}: keep one")
                roles[role] = name
    return dict(sorted(roles.items()))


def check_columns(columns: list[str], order_by: tuple[str, ...], nested: list[str]) -> None:
    if "vertex" in columns:
        raise BadParameter("the column name 'vertex' is taken by the key: rename that field")
    for name in order_by:
        if name.removeprefix("-") not in ("vertex", *columns):
            raise BadParameter(f"order_by names {name!r}, but the columns are {', '.join(columns)}")
        if name.removeprefix("-") in nested:
            raise BadParameter(f"order_by names {name!r}, but arrays of arrays have no order")


def near_miss(name: str, known: Mapping[str, Iterable[str]]) -> str | None:
    """The known name that this one resembles or is a synonym of, ignoring case and underscores."""

    def plain(text: str) -> str:
        return text.lower().replace("_", "")

    meant = {plain(word): right for right, synonyms in known.items() for word in (right, *synonyms)}
    return meant.get(closest(plain(name), *map(plain, known)) or plain(name))


@functools.lru_cache(maxsize=1024)
def closest(word: str, *known: str) -> str | None:
    """The known word that is spelled most like this one, if any is close."""
    return next(iter(difflib.get_close_matches(word, known, n=1, cutoff=0.75)), None)


def _type_arguments(cls: Any, model: type) -> tuple[Any, ...]:
    """The value and message types, followed through any generic classes in between."""
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        origin, given = typing.get_origin(base) or base, typing.get_args(base)
        if origin is model and given:
            return given
        if origin is not model and issubclass(origin, model):
            bound = dict(zip(origin.__parameters__, given, strict=False))
            return tuple(bound.get(argument, argument) for argument in _type_arguments(origin, model))
    second = "the messages" if model is VertexProgram else "what is gathered"
    raise BadParameter(f"give the types of the value and {second}, as in {model.__name__}[float, float]")


def _parameters(cls: Any) -> dict[str, Parameter]:
    hints = typing.get_type_hints(cls)
    fields = {field.name: field for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    unset = [name for name in hints if name not in fields and not hasattr(cls, name)]
    frozen = cls.__dataclass_params__.frozen if hasattr(cls, "__dataclass_params__") else None
    if unset or (not frozen and (fields or (frozen is None and cls.__init__ is not object.__init__))):
        raise BadParameter("a program with parameters needs @dataclass(frozen=True)")
    names = [name for name in fields if not isinstance(getattr(cls, name, None), _NOT_PARAMETERS)]
    return {name: _parameter(fields[name], hints[name]) for name in names}


def _parameter(field: dataclasses.Field[Any], hint: Any) -> Parameter:
    kind = required(hint)
    optional = kind is not hint
    column: Any = {VertexColumn: "vertex", EdgeColumn: "edge"}.get(typing.get_origin(kind))
    cell = typing.get_args(kind)[0] if column else None
    if column:
        kind = required(cell)
        allowed = (*SCALARS, str, *_ARRAYS) if column == "vertex" else (int, float, bool, str)
        if kind not in allowed or not field.init:
            raise BadParameter(
                f"the column {field.name} must be a parameter, with cells of int, float, bool or str, "
                "or for vertices also Array[int] or Array[float]"
            )
    many = typing.get_origin(kind) is tuple and typing.get_args(kind)[1:] == (...,)
    if many:
        kind = typing.get_args(kind)[0]
    choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
    if len(kinds := {type(choice) for choice in choices}) == 1:
        kind = kinds.pop()
    if kind not in (*SCALARS, str) and not column:
        raise BadParameter(
            f"the parameter {field.name} must be an int, float, bool, str, Literal or VertexId, "
            "a tuple[T, ...], VertexColumn[T] or EdgeColumn[T] of one of them, or optional"
        )
    # An unpickled class has its own copy of MISSING, so `is` would not find it.
    default = ... if isinstance(field.default, type(dataclasses.MISSING)) else field.default
    if callable(field.default_factory):
        default = field.default_factory()
    metadata = dict(field.metadata) if field.init else None
    nullable = bool(column) and kind is not cell
    return Parameter(kind, choices, many, optional, default, metadata, column, nullable)
