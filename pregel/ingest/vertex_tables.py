"""Reads tables that have a row for each vertex, and finds their keys."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Block, Scratch, SpilledBlock
from pregel.graph.key_types import is_wide
from pregel.graph.spooling import spooled_arrays
from pregel.ingest import column_names
from pregel.ingest.cell_shapes import NUMERIC
from pregel.ingest.column_names import KEY_NAMES, NEO4J_ID
from pregel.ingest.edgelist.batches import as_key_type
from pregel.ingest.edgelist.cells import BadRow, as_keys
from pregel.ingest.edgelist.kinds import spill_ids, with_prefix
from pregel.ingest.edgelist.neo4j import neo4j_names
from pregel.ingest.folders import Files
from pregel.ingest.options import IngestOptions
from pregel.ingest.table_batches import ROW, ROW_BITS, NumberedFiles, gathered, in_tasks, numbered
from pregel.ingest.table_keys import stored_keys
from pregel.ingest.vertex_keys import KeyChoice, KnownEnds, choose_key, with_digits
from pregel.ingest.whole_tables import Pieces, TextTable, WholeTable, open_tables, read_whole
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import write_buckets
from pregel.storage import Location

KEY = "\0key"

_NO_ROWS = np.zeros(0, np.int32)


class StagedRows(NamedTuple):
    """A file with one batch, from one or more tables: `KEY`, the columns in their final types, and `ROW`."""

    file: Location
    size: int  # in bytes
    numbers: list[int]  # of those tables
    keys: SpilledBlock | None  # for a graph that is being built, in which each key is to be a vertex


class StagedTable(NamedTuple):
    """A table that has been read."""

    label: str
    number: int  # as `ROW` has it
    rows: int
    key: KeyChoice
    examples: dict[str, pa.Array]  # one cell of each column, which is null only if they all are
    ids: list[tuple[str, Location]]  # Neo4j's nodes list their ids in these files, under their id space.
    batches: Sequence[StagedRows] = ()  # Small tables share theirs.


class _Unmatched(NamedTuple):
    """A table of which no column matches. It may yet be a part of one that does."""

    label: str
    names: list[str]
    example: str


class _Reading(NamedTuple):
    name: str  # It sets the scratch files of this stage apart.
    options: IngestOptions
    ends: KnownEnds
    other_keys: list[KeyChoice]
    scratch: Scratch
    budget: int


def read_tables(
    files: Files,
    options: IngestOptions,
    ends: KnownEnds,
    runner: Runner,
    scratch: Scratch,
    name: str = "table",
) -> list[StagedTable]:
    """Each file finds its own key. One that matches nothing takes the key of another that has its columns."""

    def read(tables: NumberedFiles, keys: list[KeyChoice]) -> dict[int, StagedTable | _Unmatched]:
        reading = _Reading(f"{name}-{len(keys)}", options, ends, keys, scratch, runner.memory_budget)
        tasks = [(own, reading) for own in in_tasks(tables, runner)]
        answers = runner.run("Reading vertices", _read_files, tasks) if tasks else []
        return {at: table for answer in answers for at, table in answer.items()}

    opened = dict(enumerate(open_tables(files, options)))
    found = read(opened, [])
    if keys := [table.key for table in found.values() if isinstance(table, StagedTable)]:
        again = {
            at: opened[at] for at, table in found.items() if isinstance(table, _Unmatched) and table.names
        }
        found |= read(again, keys)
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


def key_blocks(tables: Sequence[StagedTable]) -> list[SpilledBlock]:
    """The tables' keys, for a graph that is being built."""
    return list({own.file: own.keys for table in tables for own in table.batches if own.keys}.values())


def repeated_key(label: str, key: object) -> BadInput:
    return BadInput(
        f"{label} has several rows with the key {key!r}: keep one, name another --key, "
        "or join the table with --repeats sum, min or max"
    )


def _read_files(files: NumberedFiles, reading: _Reading) -> dict[int, StagedTable | _Unmatched]:
    reading, found = reading._replace(ends=replace(reading.ends)), dict[int, StagedTable | _Unmatched]()

    def rows() -> Iterator[pa.RecordBatch]:
        for number, file in files.items():
            found[number], batches = _read_table(file, number, reading)
            yield from batches

    staged = [
        _stage(batch, f"{reading.name}-{min(files)}-{at}", reading)
        for at, batch in enumerate(gathered(rows(), reading.budget))
    ]
    return {
        number: table._replace(batches=[own for own in staged if number in own.numbers])
        if isinstance(table, StagedTable)
        else table
        for number, table in found.items()
    }


def _stage(batch: pa.RecordBatch, name: str, reading: _Reading) -> StagedRows:
    ends, scratch, spilled = reading.ends, reading.scratch, None
    write_buckets(file := scratch.file("vertices", name), [batch])
    if ends.blocks is not None:
        keys = ends.keys.canonical(batch[KEY]) if ends.graph else batch[KEY]
        keys = stored_keys(keys, ends.block_type, "the table of vertices")
        spilled = scratch.spill(name, Block(keys, _NO_ROWS, _NO_ROWS))
    return StagedRows(file, batch.nbytes, pc.shift_right(batch[ROW], ROW_BITS).unique().to_pylist(), spilled)


def _read_table(
    opened: TextTable | InputFile, number: int, reading: _Reading
) -> tuple[StagedTable | _Unmatched, Iterable[pa.RecordBatch]]:
    _, options, ends, _, scratch, budget = reading
    table = read_whole(opened, options, ends, scratch, budget)
    if not table.rows:  # A folder from Spark may have such files among others.
        return _Unmatched(table.label, [], ""), []
    if isinstance(key := _find_key(table, reading), _Unmatched):
        return key, []

    neo4j, keys, ids = re.fullmatch(NEO4J_ID, key.name), table.keys(key.name), []
    if key.digits:
        keys = spooled_arrays((as_keys(with_digits(own, key.digits))[0] for own in keys), scratch.folder)
    others = [own for own in table.names if own != key.name and own and not column_names.is_index(own)]
    cells = dict(zip(neo4j_names(others) if neo4j else others, map(table.column, others), strict=True))
    cells.pop("", None)
    known = {own.casefold(): own for own in options.inherited.vertex_columns if own not in cells}
    cells = {
        own if own in options.inherited.vertex_columns else known.pop(own.casefold(), own): column
        for own, column in cells.items()
    }
    if neo4j and not ends.with_id_spaces:
        files = (scratch.file("ids", f"{reading.name}-{number}-{at}") for at in range(len(keys)))
        ids = [(neo4j[2] or "", file) for file in map(spill_ids, files, keys)]
    if key.prefix:
        keys = spooled_arrays((with_prefix(own, key.prefix) for own in keys), scratch.folder)
    # A key that comes again in another piece is found when the rows have reached their vertices.
    for own in () if options.vertex_repeats else keys:
        counts = own.value_counts()
        if len(counts) < len(own):
            repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
            raise repeated_key(table.label, repeated[0].as_py())
    # Once rows share a batch with those of other files, an error could not name theirs.
    for own in keys if ends.blocks is not None and is_wide(ends.block_type) else ():
        stored_keys(ends.keys.canonical(own) if ends.graph else own, ends.block_type, table.label)
    for column in cells:
        columns.check_name(column, ["vertex"])
    examples = {name: _example(pieces) for name, pieces in cells.items()}
    batches = numbered({KEY: keys, **cells}, number)
    return StagedTable(table.label, number, table.rows, key, examples, ids), batches


def _find_key(table: WholeTable, reading: _Reading) -> KeyChoice | _Unmatched:
    _, options, ends, other_keys, scratch, _ = reading
    try:
        each = (_candidates(sample, table, options.key) for sample in table.samples())
        candidates = next(each)
        key = choose_key(candidates, table.rows, ends, scratch, options.inherited.key)
        if not key.matches:
            later = (choose_key(own, table.rows, ends, scratch, options.inherited.key) for own in each)
            key = next((own for own in later if own.matches and own.name in candidates), key)
        _check_header(key.name, candidates[key.name], ends, scratch)
        _check_units(candidates[key.name], table.pieces[0], ends, scratch)
    except BadInput as error:
        raise BadInput(f"{table.label}: {error}") from None
    # New vertices may be appended by themselves, and a kind of Neo4j's nodes may have no relationships.
    is_named = options.key or key.name.casefold() in (*KEY_NAMES, (options.inherited.key or "").casefold())
    if key.matches or re.fullmatch(NEO4J_ID, key.name) or (options.inherited.appending and is_named):
        return key
    unmatched = _Unmatched(table.label, list(candidates), candidates[key.name][0].as_py() or "")
    return next((own for own in other_keys if own.name in candidates), unmatched)


def _example(pieces: Pieces) -> pa.Array:
    cells = next((own for own in pieces if own.null_count < len(own)), pieces[0])
    return cells.take([int(np.argmax(cells.is_valid()))])


def _candidates(sample: dict[str, pa.Array], table: WholeTable, wanted: str | None) -> dict[str, pa.Array]:
    """The columns that may be the key, as text. No other column can be named `vertex`, so that one is."""
    names = table.names
    if wanted:
        names = [names[column_names.find_column(names, wanted, "--key")]]
    elif marked := [name for name in names if name == "vertex" or re.fullmatch(NEO4J_ID, name)]:
        names = marked[:1]
    candidates = {}
    for name in names:
        cells = columns.decoded(sample[name])
        with contextlib.suppress(BadRow, pa.ArrowException):
            if columns.stored_type(cells.type, False) in (pa.int64(), pa.float64(), columns.TEXT):
                cells = (
                    columns.as_column(name, cells)
                    if cells.type == columns.TEXT
                    else as_key_type(cells, "key")
                )
                candidates[name] = as_keys(cells)[0].cast(columns.TEXT)
    return candidates or {names[0]: table.keys(names[0])[0].cast(columns.TEXT)}


def _check_header(name: str, keys: pa.Array, ends: KnownEnds, scratch: Scratch) -> None:
    is_usual = name.casefold() in KEY_NAMES or pc.is_in(pa.scalar(name, keys.type), keys).as_py()
    if name and not is_usual and ends.of_first_block.count_in([pa.array([name], keys.type)], scratch)[0][0]:
        raise BadInput(f"its first row has the vertex {name!r}: give it a header, such as vertex,country")


def _check_units(keys: pa.Array, rows: pa.Table, ends: KnownEnds, scratch: Scratch) -> None:
    """A row of units below the header would be a vertex, and would turn the columns of numbers into text."""
    first = keys[0].as_py() or ""
    if len(keys) < 2 or not re.fullmatch(r"\W+", first) or ends.count_in([keys[:1]], scratch)[0][0]:
        return
    tops = (
        [own or "" for own in column[:2].to_pylist()]
        for column in rows.columns
        if column.type == columns.TEXT and len(column) > 1
    )
    if any(NUMERIC.fullmatch(below) and not NUMERIC.fullmatch(top) for top, below in tops):
        raise BadInput(
            f"its first row has the key {first!r}, and seems to hold units: delete it, or move it down "
            "if it is a vertex"
        )
