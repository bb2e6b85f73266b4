"""The base of every model of options, and the types that several of them share.

An option is a field of such a model. Its type, default and description stand only there. The client's
signatures, the command line's flags, the routes, the page's forms and the reference are all made from it.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetJsonSchemaHandler, ValidationError
from pydantic.fields import FieldInfo

from pregel.errors import BadParameter, did_you_mean
from pregel.schema import mentions
from pregel.schema.records import Model

MAX_THREADS = 1024
PART_JOINER = "\x1f"  # It joins the names of a tuple's columns. Unlike a plus, it is part of no real name.

Aggregate = Literal["sum", "min", "max", "mean"]
GroupAggregate = Literal[Aggregate, "count_distinct"]
Repeats = Literal["sum", "min", "max", "keep"]
Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Separator = Literal["comma", "semicolon", "tab", "bar", "spaces"]
Links = Literal["text", "tables"]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Shown:
    """Annotates an option with how the command line and the web page present it."""

    metavar: str | None = None  # what stands for its value in `--help`
    is_argument: bool = False  # whether the command line takes it by position, and not by a flag
    is_repeated: bool = False  # whether the command line and a query string take it several times
    section: str | None = None  # the part of the page's form that has its field

    @classmethod
    def of(cls, field: FieldInfo) -> "Shown":
        return next((note for note in field.metadata if isinstance(note, cls)), cls())

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | ({"x-section": self.section} if self.section else {})


def checked(model: type[Model], values: Mapping[str, Any], noun: str = "option") -> Model:
    """Builds a model from what a user gave, or says in one line what is wrong with it."""
    try:
        return model(**values)
    except ValidationError as error:
        fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        raise BadParameter(f"unknown {noun} {name!r}: {did_you_mean(name, model.model_fields)}")
    cause = fault["msg"].removeprefix("Value error, ")
    shown = mentions.field(name) if issubclass(model, Options) else name
    raise BadParameter(f"bad {noun} {shown}: {cause[0].lower()}{cause[1:]}")


def one_name(columns: object) -> object:
    """The columns of a tuple as the text that stands for them. Any other value stays as it is."""
    is_several = isinstance(columns, list | tuple) and all(isinstance(name, str) for name in columns)
    return PART_JOINER.join(columns) if is_several else columns  # type: ignore[arg-type]


def _fits_a_url(name: str) -> str:
    unprintable = any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
    if unprintable or not name.strip(". ") or len(name) > 200 or "/" in name or "\\" in name:
        raise ValueError(
            "a graph's name has 1 to 200 characters, not only dots, and no slash or control code"
        )
    return name


GraphName = Annotated[str, AfterValidator(_fits_a_url)]
Count = Annotated[int, Field(gt=0, lt=2**63, strict=True)]
Threads = Annotated[int, Field(gt=0, le=MAX_THREADS, strict=True)]
