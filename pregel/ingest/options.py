"""What a user can say about an input, and the checks that need no Ray."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pregel.errors import BadInput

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


def default_name(source: Sequence[str | Path]) -> str:
    """The first file's name without its extensions."""
    name = Path(source[0]).expanduser().absolute().name if source else ""
    return name.lstrip(".").partition(".")[0] or "graph"


def list_files(source: Sequence[str | Path]) -> list[Path]:
    """Absolute paths, each once. A folder stands for the files in it, except hidden ones and indexes."""
    if not source:
        raise BadInput("no file was given")
    files: dict[Path, Path] = {}
    for given in source:
        try:
            path = Path(given).expanduser().absolute()
            found = sorted(filter(_is_input, path.iterdir())) if path.is_dir() else [path]
            if not found:
                raise BadInput(f"the folder {given} has no files to read")
            for file in found:
                if not file.is_file():
                    fault = (
                        "is not a regular file: save it to one first" if file.exists() else "does not exist"
                    )
                    raise BadInput(f"{given} {fault}")
                if not file.stat().st_size:
                    raise BadInput(f"{file} is empty")
                files.setdefault(file.resolve(), file)
        except OSError as error:
            raise BadInput(f"cannot read {given}: {error.strerror}") from error
    return list(files.values())


def _is_input(path: Path) -> bool:
    beside_dumps = r"^\.|multistream-index|(md5|sha1)sums|^Thumbs\.db$|^desktop\.ini$"
    beside_lists = r"^README|^_(SUCCESS|metadata|common_metadata)$"
    return path.is_file() and not re.search(f"{beside_dumps}|{beside_lists}", path.name)
