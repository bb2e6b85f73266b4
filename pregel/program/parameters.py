"""A program's parameters: checked by their types, and turned from keys into ids."""

import contextlib
import dataclasses
import functools
import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Protocol

import pydantic

from pregel.errors import BadParameter, did_you_mean
from pregel.program.code import Code, refusal
from pregel.program.declaration import Declaration, Parameter
from pregel.program.values import Array, VertexId

METADATA = ("description", "ge", "gt", "le", "lt", "min_length")
REST = "rest"
"""With `metadata={"rest": "other"}`, a parameter keeps its first value, and `other` gets the rest."""

_READABLE_AS: dict[Any, tuple[str, ...]] = {
    int: ("integer", "boolean", "date", "timestamp"),
    float: ("integer", "float", "boolean", "date", "timestamp"),
    bool: ("boolean", "integer"),
    str: ("text",),
    Array[int]: ("list of integers",),
    Array[float]: ("list of integers", "list of floats"),
    VertexId: ("integer", "text", "boolean", "float", "date", "timestamp", "key"),
}


class KeyIndex(Protocol):
    def find_each(self, keys: Sequence[Any]) -> list[int]: ...
    def key(self, id: int) -> int | str: ...
    def is_one_key(self, value: object) -> bool: ...


class _TupleKey:
    """Wraps a key that is a tuple, so that validation does not take it for several keys."""

    def __init__(self, parts: object) -> None:
        self.parts = parts


def of(program: Any) -> dict[str, Any]:
    """The parameters that an instance was made with."""
    fields = dataclasses.fields(program) if dataclasses.is_dataclass(program) else ()
    given = {field.name: getattr(program, field.name) for field in fields if field.init}
    for field in fields:
        if (rest := field.metadata.get(REST)) and (others := given.pop(rest, None)):
            given[field.name] = [given[field.name], *others]
    return {name: value for name, value in given.items() if not hasattr(value, "layout")}


def check(code: Code, given: Mapping[str, Any], keys: KeyIndex) -> dict[str, Any]:
    """The parameters as a job records them: complete, fit for JSON, and with the graph's own keys."""
    declaration = code.declaration
    values = _validated(code, given, keys)
    try:
        declaration.instance(_split_rests(declaration, values))
    except BadParameter as error:
        raise refusal(code.name, error) from None
    except (ValueError, TypeError, AssertionError) as error:
        raise BadParameter(f"{code.name}: {error}") from None

    def recordable(kind: Any, value: Any) -> Any:
        if kind is VertexId:
            return keys.key(value)
        return str(value) if kind is float and math.isinf(value) else value

    recorded = _convert_each(declaration, values, recordable, list)
    return recorded | {
        name: recorded[name][0] for name in _rest_parameters(declaration) if len(recorded[name]) == 1
    }


def arguments(code: Code, given: Mapping[str, Any], keys: KeyIndex) -> dict[str, Any]:
    """The parameters as the program takes them."""
    return _split_rests(code.declaration, _validated(code, given, keys))


def _rest_parameters(declaration: Declaration) -> dict[str, str]:
    named = {name: (own.metadata or {}).get(REST, "") for name, own in declaration.parameters.items()}
    return {name: rest for name, rest in named.items() if rest in declaration.parameters}


def _split_rests(declaration: Declaration, values: dict[str, Any]) -> dict[str, Any]:
    for name, rest in _rest_parameters(declaration).items():
        values = values | {name: values[name][0], rest: values[name][1:] or None}
    return values


def _user_facing(declaration: Declaration) -> dict[str, Parameter]:
    """The parameters as users give them. Keyword-only ones come last, as in the class's signature."""
    rests, fields = _rest_parameters(declaration), getattr(declaration.cls, "__dataclass_fields__", {})
    ordered = sorted(declaration.parameters.items(), key=lambda pair: fields[pair[0]].kw_only is True)
    return {
        name: own._replace(many=own.many or name in rests)
        for name, own in ordered
        if name not in rests.values()
    }


def _validated(code: Code, given: Mapping[str, Any], keys: KeyIndex) -> dict[str, Any]:
    model = _model(code)
    known = [field.alias or "" for field in model.model_fields.values()]
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known, f"it takes {', '.join(known) or 'none'}")
            raise BadParameter(f"{code.name} has no parameter {name!r}: {hint}")
    given = {name: _wrap_tuple_keys(code.declaration, name, value, keys) for name, value in given.items()}
    try:
        checked = model.model_validate(given).model_dump(by_alias=True)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "missing":
            raise BadParameter(f"{code.name} needs the parameter {name}", name) from None
        cause = fault["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        raise BadParameter(f"{code.name}: {name} cannot be {fault['input']!r:.80}: {cause}", name) from None
    named: list[Any] = []  # All the keys are collected first, so that one search finds their ids.
    _convert_each(
        code.declaration, checked, lambda kind, value: named.append(value) if kind is VertexId else None, list
    )
    ids = iter(keys.find_each([key.parts if isinstance(key, _TupleKey) else key for key in named]))
    return _convert_each(
        code.declaration, checked, lambda kind, value: next(ids) if kind is VertexId else value, tuple
    )


def _wrap_tuple_keys(declaration: Declaration, name: str, value: Any, keys: KeyIndex) -> Any:
    parameter = declaration.parameters.get(name)
    if parameter is None or parameter.kind is not VertexId or parameter.column:
        return value
    if keys.is_one_key(value):
        return _TupleKey(value)
    if isinstance(value, list | tuple | set | frozenset):
        return [_TupleKey(item) if keys.is_one_key(item) else item for item in value]
    return value


def column_types(parameter: Parameter) -> tuple[str, ...]:
    """The types of the columns that a column parameter can read."""
    return _READABLE_AS[VertexId if (parameter.metadata or {}).get("ordered") else parameter.kind]


def _offered_types(parameter: Parameter) -> list[str]:
    """Those that a form offers. A date is seldom meant as a number, or a float as a label."""
    metadata, seldom_meant = parameter.metadata or {}, {float: ("date", "timestamp"), VertexId: ("float",)}
    left_out = () if metadata.get("times") else seldom_meant.get(parameter.kind, ())
    return [name for name in column_types(parameter) if name not in left_out]


def schema(declaration: Declaration) -> dict[str, Any]:
    found = _new_model(declaration).model_json_schema()
    for about in found["properties"].values():
        if about.get("default") in (math.inf, -math.inf):
            about["default"] = str(about["default"])
    return found


def _convert_each(
    declaration: Declaration, given: Mapping[str, Any], convert: Callable[[Any, Any], Any], several: type
) -> dict[str, Any]:
    def converted(parameter: Parameter, value: Any) -> Any:
        if value is None or parameter.column:
            return value
        if parameter.many:
            return several(convert(parameter.kind, item) for item in value)
        return convert(parameter.kind, value)

    parameters = _user_facing(declaration)
    return {name: converted(parameters[name], value) for name, value in given.items()}


@functools.lru_cache(maxsize=64)
def _model(code: Code) -> type[pydantic.BaseModel]:
    return _new_model(code.declaration)


def _new_model(declaration: Declaration) -> type[pydantic.BaseModel]:
    """Fields are numbered, since a parameter may have a name that pydantic keeps for itself."""
    fields: dict[str, Any] = {}
    for number, (name, parameter) in enumerate(_user_facing(declaration).items()):
        if parameter.metadata is None:
            continue
        about = {key: value for key, value in parameter.metadata.items() if key in METADATA}
        described = pydantic.Field(
            parameter.default, alias=name, title=name, description=about.pop("description", None)
        )
        fields[f"field_{number}"] = (_pydantic_type(parameter, about), described)
    config = pydantic.ConfigDict(extra="forbid", validate_default=True)
    return pydantic.create_model(declaration.cls.__name__, __config__=config, **fields)


def _pydantic_type(parameter: Parameter, bounds: dict[str, Any]) -> Any:
    hint: Any = parameter.kind
    min_length = bounds.pop("min_length", 0)
    if parameter.column:
        shown = {"format": f"{parameter.column}-column", "x-column-types": _offered_types(parameter)}
        hint = Annotated[str, pydantic.WithJsonSchema({"type": "string", **shown})]
        return hint | None if parameter.optional else hint
    if parameter.choices:
        hint = Literal[parameter.choices]
    elif hint is VertexId:
        hint = Annotated[Any, pydantic.WithJsonSchema({"type": ["string", "integer"], "format": "vertex"})]
    elif bounds:
        hint = Annotated[hint, pydantic.Field(**bounds)]
    hint = Annotated[
        hint,
        pydantic.BeforeValidator(functools.partial(_as_scalar, parameter.kind)),
        pydantic.AfterValidator(functools.partial(_storable, parameter.kind)),
    ]
    if parameter.kind is float and (parameter.metadata or {}).get("exact"):
        hint = Annotated[hint, pydantic.WrapValidator(_unrounded), pydantic.PlainSerializer(lambda own: own)]
    if parameter.many:
        hint = Annotated[
            tuple[hint, ...], pydantic.BeforeValidator(functools.partial(_as_sequence, min_length))
        ]
    return hint | None if parameter.optional else hint


def _as_sequence(min_length: int, value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    several = value if isinstance(value, list | tuple | set | frozenset | range) else [value]
    if len(several) < min_length:
        values = "value" if min_length == 1 else "values"
        raise ValueError(f"it takes at least {min_length} {values}, or else leave it out")
    return several


def _as_scalar(kind: Any, value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value  # numpy's scalars
    if isinstance(value, list | tuple):
        raise ValueError("it takes one value")
    if kind is VertexId and type(value) not in (int, str, bytes, uuid.UUID, _TupleKey):
        raise ValueError("it should be a vertex's key")
    if isinstance(value, bool) and kind is not bool:
        raise ValueError(f"it should be of type {kind.__name__}")
    return value


def _unrounded(value: Any, validate: Callable[[Any], float]) -> int | float:
    """Keeps a 64-bit integer that no float equals."""
    rounded = validate(value)
    with contextlib.suppress(ValueError, OverflowError):
        if 2**53 < abs(whole := int(value)) < 2**63 and whole != rounded:
            return whole
    return rounded


def _storable(kind: Any, value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        raise ValueError("it should be a number")
    if isinstance(value, int) and not -(2**63) <= value < (2**64 if kind is VertexId else 2**63):
        raise ValueError("it should fit in 64 bits")
    return value
