"""What a user can say about an input."""

import csv
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pregel.records import Decimal, Links

ALL_COLUMNS = "*"


class Inherited(BaseModel):
    """How a graph was read. What is appended to it is read the same way, as far as its columns allow."""

    columns: tuple[str, ...] | None = None
    edge_columns: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()  # These stay text, whatever their cells look like.


class IngestOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    keep_red_links: bool = Field(False, description="Make a vertex of each linked article that a dump lacks.")
    undirected: bool = Field(False, description="Follow every edge both ways.")
    columns: tuple[str, ...] | None = Field(
        None, min_length=2, max_length=3, description="An edge list's source, target and weight columns."
    )
    repeats: Literal["sum", "min", "max", "keep"] | None = Field(
        None, description="The weight of an edge that an edge list gives more than once."
    )
    edge_columns: tuple[str, ...] | None = Field(None, description="Further columns to keep, or `*` for all.")
    key: str | None = Field(None, description="The column of keys in the table of vertices.")
    format: str | None = Field(
        None, description="The name of the files' format, if it is not to be detected."
    )
    decimal: Decimal | None = Field(None, description="The decimal mark of numbers in text.")
    page_columns: bool = Field(False, description="Give articles the columns page_id, length and categories.")
    links: Links | None = Field(None, description="Which of a wiki's files are read, if there are both.")
    inherited: Inherited = Inherited()
    encoding: str | None = Field(None, description="The text's encoding, if it is not UTF-8.")
    max_unpack_ratio: int | None = Field(None, description="A server's bound on how far a file may unpack.")

    @field_validator("columns", "edge_columns", mode="before")
    @classmethod
    def _split(cls, columns: object) -> object:
        """Text is a row of CSV, so a name that holds a comma stands in quotes."""
        if not isinstance(columns, str):
            return columns
        try:
            return [
                name.strip() for row in csv.reader([columns], skipinitialspace=True) for name in row if name
            ]
        except csv.Error as error:
            raise ValueError(str(error)) from None

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding; try utf-16 or cp1252") from None
        return encoding
