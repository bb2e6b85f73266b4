"""Reads the CSV of Neo4j's importer, whose header gives each column a role, and each id a space."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pregel.errors import BadInput
from pregel.ingest.column_names import NEO4J_ID
from pregel.ingest.edgelist.dialect import sample
from pregel.ingest.edgelist.guessing import with_columns
from pregel.ingest.edgelist.header import header_separator
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option


def open_neo4j(file: InputFile, options: IngestOptions) -> EdgeList | None:
    start = sample(file)
    separator = start.separator or header_separator(start)
    header, *body = start.rows(separator) or [[]]
    ids = {
        found[1].upper(): (at, found[2] or "")
        for at, name in enumerate(header)
        if (found := re.fullmatch(NEO4J_ID, name))
    }
    if ids.keys() == {""}:
        raise BadInput(
            f"{file.path} lists Neo4j's nodes: give it as {option('vertices')}, beside the relationships"
        )
    if not ids.keys() >= {"START_", "END_"}:
        return None
    if not body:
        raise BadInput(f"{file.path} is a header without rows: put it at the top of each file of rows")
    (source, source_space), (target, target_space) = ids["START_"], ids["END_"]
    names = neo4j_names(header)
    names[source], names[target] = "source", "target"
    if options.columns:  # They may be named as the file has them.
        spelled = dict(zip(header, names, strict=True))
        options = options.model_copy(
            update={"columns": tuple(spelled.get(name, name) for name in options.columns)}
        )
    dialect = with_columns(replace(start.dialect(separator, 1), header=header), names, body, file, options)
    if dialect.columns[:2] != (source, target):
        return TextList(file, True, dialect, format="neo4j")
    return TextList(file, True, dialect, id_spaces=(source_space, target_space), format="neo4j")


def neo4j_names(header: Sequence[str]) -> list[str]:
    """A header's names without their types: `since:int` is `since`, `:TYPE` is `type`, `:IGNORE` is none."""
    parts = (name.partition(":") for name in header)
    return ["" if kind.upper() == "IGNORE" else name or kind.lower() for name, _, kind in parts]


def with_id_spaces(sources: Sequence[EdgeList]) -> list[EdgeList]:
    """Ids are unique only within their id space. Where two spaces share one, keys are written `Person:7`."""
    return [
        replace(source, prefixes=(_prefix(spaces[0]), _prefix(spaces[1])), id_spaces=None)
        if (spaces := source.id_spaces)
        else source
        for source in sources
    ]


def _prefix(space: str) -> str:
    return f"{space}:" if space else ""
