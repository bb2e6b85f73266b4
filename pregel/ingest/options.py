"""What a user can say about an input, and the checks that need no Ray."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pregel.errors import BadInput

# Names the schema metadata, JSON {"directed": bool}, of a Parquet file that holds a whole graph: its keys
# keep their type, and a row with a null target is a vertex without an edge.
MARK = b"pregel"

_NOUN = r"(node|vertex|page|user)?(id|key|name|title)?"
_SOURCE = re.compile(rf"{_NOUN}(source|src|from|origin){_NOUN}|start(node|vertex|id)")
_TARGET = re.compile(rf"{_NOUN}(target|tgt|dst|dest|destination|to){_NOUN}|end(node|vertex|id)")
_WEIGHT = re.compile(r"(edge)?weights?|w|cost|distance")


class IngestOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    keep_red_links: bool = Field(False, description="Make a vertex of each linked article that a dump lacks.")
    undirected: bool = Field(False, description="Follow every edge both ways.")
    columns: tuple[str, ...] | None = Field(
        None, min_length=2, max_length=3, description="An edge list's source, target and weight columns."
    )
    repeats: Literal["sum", "min", "max"] | None = Field(
        None, description="The weight of an edge that an edge list gives more than once."
    )
    encoding: str | None = Field(None, description="The text's encoding, if it is not UTF-8.")

    @field_validator("columns", mode="before")
    @classmethod
    def _split(cls, columns: object) -> object:
        return [name.strip() for name in columns.split(",")] if isinstance(columns, str) else columns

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


def check(source: Sequence[str | Path], options: IngestOptions) -> None:
    """Raises what can be told from the first bytes of each file."""
    from pregel.ingest.formats import open_input

    open_input(list_files(source), options)


def choose_columns(names: Sequence[str], wanted: Sequence[str] | None) -> tuple[int, int, int | None]:
    """The places of the source, the target and the weight among a table's columns.

    `wanted` has names, in any letter case, or numbers from 1. Without it, well-known names count wherever
    they stand, and the ends are otherwise the first two columns. Only its name makes a column the weight.
    """
    if wanted:
        places = [_find_column(names, name) for name in wanted]
        if len(set(places)) < len(places):
            raise BadInput(f"--columns {','.join(wanted)} names a column twice")
        return places[0], places[1], places[2] if len(places) > 2 else None
    if len(names) < 2:
        raise BadInput(f"an edge needs two columns, a source and a target, and there is only {list(names)}")
    sources, targets, weights = known_columns(names)
    others = [at for at, name in enumerate(names) if name and at not in weights]
    first, second = others[:2] if len(others) > 1 else (0, 1)
    if len(sources) == len(targets) == 1:
        first, second = sources[0], targets[0]
    elif sources not in ([], [first]) or targets not in ([], [second]):
        raise BadInput(
            f"it is not clear which of the columns {list(names)} are an edge's ends: "
            "say so with --columns SRC,DST[,WEIGHT]"
        )
    weights = [at for at in weights if at not in (first, second)]
    return first, second, min(weights, key=lambda at: "weight" not in names[at].lower(), default=None)


def known_columns(names: Sequence[str]) -> tuple[list[int], list[int], list[int]]:
    """The places of the names that say source, of those that say target, and of those that say weight."""
    words = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    sources, targets, weights = (
        [at for at, word in enumerate(words) if role.fullmatch(word)] for role in (_SOURCE, _TARGET, _WEIGHT)
    )
    plain = [[at for at, word in enumerate(words) if word == end] for end in ("source", "target")]
    return (plain[0], plain[1], weights) if all(plain) else (sources, targets, weights)


def _find_column(names: Sequence[str], wanted: str) -> int:
    alike = [at for at, name in enumerate(names) if name.strip().casefold() == wanted.casefold()]
    found = [at for at in alike if names[at] == wanted] or alike
    if len(found) > 1:
        raise BadInput(f"several columns are named {wanted!r}: give --columns a number, counting from 1")
    if found:
        return found[0]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise BadInput(
        f"there is no column {wanted!r}: --columns takes names from {list(names)}, or numbers counting from 1"
    )


def list_files(source: Sequence[str | Path]) -> list[Path]:
    """Absolute paths, each once. A folder stands for the files in it, but for hidden ones and indexes."""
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
