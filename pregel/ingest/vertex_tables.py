"""Reads tables that have a row for each vertex, and finds their keys."""

import contextlib
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Block, Scratch, SpilledBlock
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest import column_names
from pregel.ingest.cell_shapes import NUMERIC
from pregel.ingest.column_names import KEY_NAMES, NEO4J_ID
from pregel.ingest.edgelist.batches import as_key_type
from pregel.ingest.edgelist.cells import BadRow, as_keys
from pregel.ingest.edgelist.kinds import spill_ids, with_prefix
from pregel.ingest.edgelist.neo4j import neo4j_names
from pregel.ingest.folders import Files
from pregel.ingest.options import IngestOptions
from pregel.ingest.table_keys import stored_keys
from pregel.ingest.vertex_keys import KeyChoice, KnownEnds, choose_key, with_digits
from pregel.ingest.whole_tables import TextTable, WholeTable, open_tables, read_whole
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import write_buckets
from pregel.storage import Location

_NO_ROWS = np.zeros(0, np.int32)


class StagedTable(NamedTuple):
    """A table that has been read. Its file has the keys, and then the columns in their final types."""

    label: str
    file: Location
    keys: SpilledBlock  # for a graph that is being built, in which each key is to be a vertex
    key: KeyChoice
    ids: dict[str, Location]  # Neo4j's nodes list their ids here, under their id space.


class _Unmatched(NamedTuple):
    """A table of which no column matches. It may yet be a part of one that does."""

    label: str
    names: list[str]
    example: str


def read_tables(
    files: Files,
    options: IngestOptions,
    ends: KnownEnds,
    runner: Runner,
    scratch: Scratch,
    name: str = "table",
) -> list[StagedTable]:
    """Each file finds its own key. One that matches nothing takes the key of another that has its columns."""

    def read(
        tables: dict[int, TextTable | InputFile], keys: list[KeyChoice]
    ) -> list[StagedTable | _Unmatched]:
        shared = options, ends, keys, scratch, runner.memory_budget
        tasks = [(table, f"{name}-{at}", *shared) for at, table in tables.items()]
        return runner.run("Reading vertices", _read_table, tasks) if tasks else []

    opened = dict(enumerate(open_tables(files, options)))
    found = dict(zip(opened, read(opened, []), strict=True))
    if keys := [table.key for table in found.values() if isinstance(table, StagedTable)]:
        again = {
            at: opened[at] for at, table in found.items() if isinstance(table, _Unmatched) and table.names
        }
        found |= dict(zip(again, read(again, keys), strict=True))
    for table in found.values():
        if isinstance(table, _Unmatched) and table.names:
            raise BadInput(
                f"{table.label} matches no vertex: none of the edges' ends is in its column "
                f"{' or '.join(map(repr, table.names[:20]))}. Its first key would be {table.example!r:.80}"
            )
    tables = [table for table in found.values() if isinstance(table, StagedTable)]
    if files and not tables and not options.inherited.appending:
        raise BadInput(f"the table of vertices, {next(iter(files)).name}, has no rows")
    return tables


def _read_table(
    opened: TextTable | InputFile,
    name: str,
    options: IngestOptions,
    ends: KnownEnds,
    other_keys: list[KeyChoice],
    scratch: Scratch,
    budget: int,
) -> StagedTable | _Unmatched:
    table = read_whole(opened, options, ends, scratch, budget)
    label, names = table.label, list(table.cells)
    if not names or not len(table.cells[names[0]]):  # A folder from Spark may have such files among others.
        return _Unmatched(label, [], "")
    try:
        candidates = _candidates(table, options.key)
        key = choose_key(candidates, ends, scratch, options.inherited.key)
        _check_header(key.name, candidates[key.name], ends, scratch)
        _check_units(candidates[key.name], table.cells, ends, scratch)
    except BadInput as error:
        raise BadInput(f"{label}: {error}") from None
    neo4j = re.fullmatch(NEO4J_ID, key.name)
    # New vertices may be appended by themselves, and a kind of Neo4j's nodes may have no relationships.
    is_named = options.key or key.name.casefold() in (*KEY_NAMES, (options.inherited.key or "").casefold())
    if not (key.matches or neo4j or (options.inherited.appending and is_named)):
        if not (alike := [own for own in other_keys if own.name in candidates]):
            return _Unmatched(label, list(candidates), candidates[key.name][0].as_py() or "")
        key = alike[0]

    keys, ids = table.keys(key.name), {}
    if key.digits:
        keys = as_keys(with_digits(keys, key.digits))[0]
    others = [own for own in names if own != key.name and own and not column_names.is_index(own)]
    cells = dict(zip(neo4j_names(others) if neo4j else others, map(table.column, others), strict=True))
    cells.pop("", None)
    known = {own.casefold(): own for own in options.inherited.vertex_columns if own not in cells}
    cells = {
        own if own in options.inherited.vertex_columns else known.pop(own.casefold(), own): column
        for own, column in cells.items()
    }
    if neo4j and not ends.with_id_spaces:
        ids[neo4j[2] or ""] = spill_ids(scratch.file("ids", name), keys)
    keys = with_prefix(keys, key.prefix)
    counts = keys.value_counts()
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(repeated) and not options.vertex_repeats:
        raise BadInput(
            f"{label} has several rows with the key {repeated[0].as_py()!r}: keep one, name another --key, "
            "or join the table with --repeats sum, min or max"
        )
    for column in cells:
        columns.check_name(column, ["vertex"])
    write_buckets(scratch.file("vertices", name), [pa.record_batch([keys, *cells.values()], ["", *cells])])
    keys = Keys(StoredGraph(ends.graph)).canonical(keys) if ends.graph else keys
    spilled = scratch.spill(name, Block(stored_keys(keys, ends.block_type, label), _NO_ROWS, _NO_ROWS))
    return StagedTable(label, scratch.file("vertices", name), spilled, key, ids)


def _candidates(table: WholeTable, wanted: str | None) -> dict[str, pa.Array]:
    """The columns that may be the key, as text. No other column can be named `vertex`, so that one is."""
    names = list(table.cells)
    if wanted:
        names = [names[column_names.find_column(names, wanted, "--key")]]
    elif marked := [name for name in names if name == "vertex" or re.fullmatch(NEO4J_ID, name)]:
        names = marked[:1]
    candidates = {}
    for name in names:
        cells = columns.decoded(table.cells[name])
        with contextlib.suppress(BadRow, pa.ArrowException):
            if columns.stored_type(cells.type, False) in (pa.int64(), pa.float64(), columns.TEXT):
                cells = (
                    columns.as_column(name, cells)
                    if cells.type == columns.TEXT
                    else as_key_type(cells, "key")
                )
                candidates[name] = as_keys(cells)[0].cast(columns.TEXT)
    return candidates or {names[0]: table.keys(names[0]).cast(columns.TEXT)}


def _check_header(name: str, keys: pa.Array, ends: KnownEnds, scratch: Scratch) -> None:
    is_usual = name.casefold() in KEY_NAMES or pc.is_in(pa.scalar(name, keys.type), keys).as_py()
    if (
        name
        and not is_usual
        and replace(ends, blocks=ends.blocks[:1]).count_in([pa.array([name], keys.type)], scratch)[0][0]
    ):
        raise BadInput(f"its first row has the vertex {name!r}: give it a header, such as vertex,country")


def _check_units(keys: pa.Array, cells: dict[str, pa.Array], ends: KnownEnds, scratch: Scratch) -> None:
    """A row of units below the header would be a vertex, and would turn the columns of numbers into text."""
    first = keys[0].as_py() or ""
    if len(keys) < 2 or not re.fullmatch(r"\W+", first) or ends.count_in([keys[:1]], scratch)[0][0]:
        return
    tops = (
        [own or "" for own in column[:2].to_pylist()]
        for column in cells.values()
        if column.type == columns.TEXT
    )
    if any(NUMERIC.fullmatch(below) and not NUMERIC.fullmatch(top) for top, below in tops):
        raise BadInput(
            f"its first row has the key {first!r}, and seems to hold units: delete it, or move it down "
            "if it is a vertex"
        )
