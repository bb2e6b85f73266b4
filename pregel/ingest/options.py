"""What a user can say about an input."""

import csv
from typing import Any, Self

from pydantic import BaseModel, Field, field_validator

from pregel.schema.options import Aggregate, Options, checked, one_name
from pregel.schema.reading import NewGraphOptions

ALL_COLUMNS = "*"


class EarlierEnds(BaseModel):
    """Where the ends were found in a table, and why."""

    names: tuple[str, str] | None  # if it had a header
    positions: tuple[int, int]
    width: int
    evidence: str


class Inherited(BaseModel):
    """How a graph, or an earlier file of its input, was read. The rest is read alike, where it can be."""

    appending: bool = False
    ends: EarlierEnds | None = None
    key: str | None = None  # of the table of vertices
    keeps_every_column: bool | None = None
    columns: tuple[str, ...] | None = None
    edge_columns: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()  # These stay text, whatever their cells look like.
    notations: dict[str, str] = {}  # of the edges' columns of local numbers and dates
    vertex_columns: tuple[str, ...] = ()
    vertex_text_columns: tuple[str, ...] = ()


class IngestOptions(NewGraphOptions):
    """The user's options in the form that readers use, and what the job adds to them."""

    columns: tuple[str, ...] | None = Field(default=None, min_length=2, max_length=3)  # type: ignore[assignment]
    edge_columns: tuple[str, ...] | None = None  # type: ignore[assignment]
    link_by: tuple[str, ...] | None = Field(default=None, min_length=1)  # type: ignore[assignment]
    key: str | None = None
    vertex_repeats: Aggregate | None = None  # This is what `repeats` means in a join.
    edges: bool = False  # In a join, it says that the table's rows are edges.
    inherited: Inherited = Inherited()
    max_unpack_ratio: int | None = None

    @classmethod
    def of(cls, request: Options, **more: Any) -> Self:
        """Takes those of a request's options that say how to read."""
        return checked(cls, {name: value for name, value in request if name in cls.model_fields} | more)

    @property
    def table_noun(self) -> str:
        if self.link_by:
            return "table of records"
        return "table of edges" if self.edges else "table of vertices"

    @property
    def keeps_every_column(self) -> bool:
        """Nothing is dropped unless the user has said which columns or rows count."""
        is_unsaid = self.columns is None and self.edge_columns is None and self.repeats is None
        if self.inherited.keeps_every_column is None:
            return is_unsaid
        return self.inherited.keeps_every_column and self.edge_columns is None

    @field_validator("columns", "edge_columns", "link_by", mode="before")
    @classmethod
    def _split(cls, columns: object) -> object:
        """Text is a row of CSV, so a name that holds a comma stands in quotes."""
        if not isinstance(columns, str):
            return list(map(one_name, columns)) if isinstance(columns, list | tuple) else columns
        try:
            return [
                name.strip() for row in csv.reader([columns], skipinitialspace=True) for name in row if name
            ]
        except csv.Error as error:
            raise ValueError(str(error)) from None

    @field_validator("key", mode="before")
    @classmethod
    def _joined(cls, key: object) -> object:
        return one_name(key)

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError(f"{encoding!r} is not a text encoding; try utf-16 or cp1252") from None
        return encoding
