"""Makes a command's arguments and flags from the fields of an operation's model."""

import inspect
from collections.abc import Collection, Iterator
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Argument, Option

from pregel.schema.options import Options, Shown


def parameters_of(model: type[Options], optional: Collection[str] = ()) -> list[inspect.Parameter]:
    """The model's own fields come before those that it inherits, which are needed less often."""
    inherited = {name for name in model.model_fields if name not in inspect.get_annotations(model)}
    fields = sorted(
        model.model_fields.items(), key=lambda item: item[0] in inherited and not item[1].is_required()
    )
    return [_parameter(name, field, name in optional) for name, field in fields]


def given_options(model: type[Options], arguments: dict[str, Any]) -> dict[str, Any]:
    """Takes the model's values out of a command's arguments. Those that the user did not give are dropped."""
    given = {name: arguments.pop(name) for name in model.model_fields}
    return {name: value for name, value in given.items() if value is not None and value != []}


def _parameter(name: str, field: FieldInfo, is_optional: bool) -> inspect.Parameter:
    shown = Shown.of(field)
    types = list(_alternatives(field.annotation))
    choices = [choice for member in types if get_origin(member) is Literal for choice in get_args(member)]
    metavar, flag = shown.metavar or "|".join(choices) or None, name.replace("_", "-")
    kind: Any = list[str] if shown.is_repeated else types[0] if types[0] in (bool, int, float) else str
    help = str(field.description)
    if shown.is_argument:
        declared = Argument(metavar=metavar, help=help)
    elif kind is bool:
        declared = Option(f"--{flag}" if field.default is False else f"--{flag}/--no-{flag}", help=help)
    else:
        help += " It can be repeated." * shown.is_repeated
        help += f"  [default: {field.default}]" if field.default and not field.is_required() else ""
        declared = Option(f"--{flag}", metavar=metavar, help=help)
    default = inspect.Parameter.empty if field.is_required() and not is_optional else None
    annotation = Annotated[kind | None, declared]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union, without their annotations."""
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    else:
        yield annotation
