"""Reads tables that have a row for each vertex, and finds their keys."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Block, Scratch, SpilledBlock
from pregel.graph.cell_shapes import NUMERIC
from pregel.graph.key_types import in_key_type, is_tuple, is_wide, key_type
from pregel.graph.spooling import spooled_arrays
from pregel.ingest import column_names
from pregel.ingest.column_names import KEY_NAMES, NEO4J_ID
from pregel.ingest.edgelist.batches import as_key_type
from pregel.ingest.edgelist.cells import BadRow, as_keys, prefixing_errors
from pregel.ingest.edgelist.kinds import spill_ids, with_prefix
from pregel.ingest.edgelist.neo4j import neo4j_names
from pregel.ingest.folders import Files
from pregel.ingest.options import IngestOptions
from pregel.ingest.respelled_keys import check_spelling
from pregel.ingest.table_batches import ROW, ROW_BITS, NumberedFiles, gathered, in_tasks, numbered
from pregel.ingest.table_keys import stored_keys
from pregel.ingest.vertex_keys import KeyChoice, KnownKeys, choose_key, has_no_repeats, with_digits
from pregel.ingest.whole_tables import Chunks, TextTable, WholeTable, open_tables, read_whole
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import write_buckets
from pregel.schema.mentions import option
from pregel.schema.options import PART_JOINER
from pregel.storage import Location

KEY = "\0key"


class NoMatches(BadInput):
    """No key of a table is the end of an edge."""


class StagedRows(NamedTuple):
    """A file with one batch, from one or more tables: `KEY`, the columns in their final types, and `ROW`."""

    file: Location
    size: int  # in bytes
    numbers: list[int]  # of those tables
    keys: SpilledBlock | None  # for a graph that is being built, in which each key is to be a vertex
    key_type: pa.DataType
    ids: Callable[[], NDArray[np.int64]] | None = None  # It gives each row's vertex, if those are known.


class StagedTable(NamedTuple):
    """A table that has been read."""

    label: str
    number: int  # the high bits of the column `ROW`
    rows: int
    key: KeyChoice
    examples: dict[str, pa.Array]  # one cell of each column, which is null only if they all are
    ids: list[tuple[str, Location]]  # Neo4j's nodes list their ids in these files, under their id space.
    batches: Sequence[StagedRows] = ()  # Several small tables may share a batch.


class _Unmatched(NamedTuple):
    """A table of which no column matches. It may yet be a part of one that does."""

    label: str
    names: list[str]
    example: str


class _Reading(NamedTuple):
    name: str  # It sets the scratch files of this stage apart.
    options: IngestOptions
    ends: KnownKeys
    other_keys: list[KeyChoice]
    scratch: Scratch
    budget: int


def read_tables(
    files: Files,
    options: IngestOptions,
    ends: KnownKeys,
    runner: Runner,
    scratch: Scratch,
    name: str = "table",
) -> list[StagedTable]:
    """Each file finds its own key. One that matches nothing takes the key of another that has its columns."""

    def read(tables: NumberedFiles, keys: list[KeyChoice]) -> dict[int, StagedTable | _Unmatched]:
        reading = _Reading(f"{name}-{len(keys)}", options, ends, keys, scratch, runner.memory_budget)
        tasks = [(group, reading) for group in in_tasks(tables, runner)]
        results = runner.run("Reading vertices", _read_files, tasks)
        return {at: table for result in results for at, table in result.items()}

    opened = dict(enumerate(open_tables(files, options)))
    found = read(opened, [])
    if keys := [table.key for table in found.values() if isinstance(table, StagedTable)]:
        again = {
            at: opened[at] for at, table in found.items() if isinstance(table, _Unmatched) and table.names
        }
        found |= read(again, keys)
    for table in found.values():
        if isinstance(table, _Unmatched) and table.names:
            raise NoMatches(
                f"{table.label} matches no vertex: none of the edges' ends is in its column "
                f"{' or '.join(map(repr, table.names[:20]))}. Its first key would be {table.example!r:.80}"
            )
    tables = [table for table in found.values() if isinstance(table, StagedTable)]
    if files and not tables and not options.inherited.appending:
        raise BadInput(f"the table of vertices, {next(iter(files)).name}, has no rows")
    return tables


def key_blocks(tables: Sequence[StagedTable]) -> list[SpilledBlock]:
    """The tables' keys, for a graph that is being built."""
    return list({part.file: part.keys for table in tables for part in table.batches if part.keys}.values())


def repeated_key(label: str, key: object) -> BadInput:
    return BadInput(
        f"{label} has several rows with the key {key!r}: keep one, name another {option('key')}, "
        f"or join the table with {option('repeats', 'sum')}, min or max"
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
        number: table._replace(batches=[part for part in staged if number in part.numbers])
        if isinstance(table, StagedTable)
        else table
        for number, table in found.items()
    }


def _stage(batch: pa.RecordBatch, name: str, reading: _Reading) -> StagedRows:
    ends, scratch, spilled = reading.ends, reading.scratch, None
    write_buckets(file := scratch.file("vertices", name), [batch])
    if ends.blocks is not None and not ends.of_records:
        keys = ends.keys.canonical(batch[KEY]) if ends.graph else batch[KEY]
        keys = stored_keys(keys, ends.block_type, "the table of vertices")
        spilled = scratch.spill(name, Block(keys))
    numbers = pc.shift_right(batch[ROW], ROW_BITS).unique().to_pylist()
    return StagedRows(file, batch.nbytes, numbers, spilled, batch[KEY].type)


def _read_table(
    opened: TextTable | InputFile, number: int, reading: _Reading
) -> tuple[StagedTable | _Unmatched, Iterable[pa.RecordBatch]]:
    options, ends, scratch = reading.options, reading.ends, reading.scratch
    table = read_whole(opened, options, ends, scratch, reading.budget)
    if not table.rows:  # A folder from Spark may have such files among others.
        return _Unmatched(table.label, [], ""), []
    plain = _key_like_the_records(table, options, ends)
    if isinstance(key := plain or _find_key(table, reading), _Unmatched):
        return key, []

    neo4j, ids = re.fullmatch(NEO4J_ID, key.name), []
    if plain and is_wide(ends.block_type):
        keys: Chunks = spooled_arrays(
            (in_key_type(chunk[key.name]) for chunk in table.chunks), scratch.folder
        )
    else:
        keys = table.keys(key.name)
    for part in keys:
        if part.type == columns.TEXT and ends.are_integers:
            check_spelling(table.label, part, ends)
    if key.digits:
        keys = spooled_arrays((as_keys(with_digits(chunk, key.digits))[0] for chunk in keys), scratch.folder)
    others = [name for name in table.names if name != key.name and name and not column_names.is_index(name)]
    cells = dict(zip(neo4j_names(others) if neo4j else others, map(table.column, others), strict=True))
    cells.pop("", None)
    known = {name.casefold(): name for name in options.inherited.vertex_columns if name not in cells}
    cells = {
        name if name in options.inherited.vertex_columns else known.pop(name.casefold(), name): column
        for name, column in cells.items()
    }
    if neo4j and not ends.with_id_spaces:
        files = (scratch.file("ids", f"{reading.name}-{number}-{at}") for at in range(len(keys)))
        ids = [(neo4j[2] or "", file) for file in map(spill_ids, files, keys)]
    if key.prefix:
        keys = spooled_arrays((with_prefix(chunk, key.prefix) for chunk in keys), scratch.folder)
    # A key that comes again in another chunk is found when the rows have reached their vertices.
    for part in () if options.vertex_repeats or plain else keys:
        if part.type == pa.int64() and has_no_repeats(part):
            continue
        counts = part.value_counts()
        if len(counts) < len(part):
            repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
            raise repeated_key(table.label, repeated[0].as_py())
    # Once rows share a batch with those of other files, an error could not name theirs.
    for part in keys if ends.blocks is not None and is_wide(ends.block_type) and not plain else ():
        stored_keys(ends.keys.canonical(part) if ends.graph else part, ends.block_type, table.label)
    for column in cells:
        columns.check_name(column, ["vertex"])
    examples = {name: _example(chunks) for name, chunks in cells.items()}
    batches = numbered({KEY: keys, **cells}, number)
    return StagedTable(table.label, number, table.rows, key, examples, ids), batches


def _key_like_the_records(table: WholeTable, options: IngestOptions, ends: KnownKeys) -> KeyChoice | None:
    """A column with the name and the type of the records' keys needs no comparing with those as text."""
    name = (options.inherited.key or "").replace(PART_JOINER, "+")
    if not ends.of_records or name not in table.names:
        return None
    cells = [chunk[name] for chunk in table.chunks]
    if any(key_type(part.type) != ends.block_type or part.null_count for part in cells):
        return None
    if is_tuple(ends.block_type) and any(in_key_type(part).null_count for part in cells):
        return None
    may_lack_zeros = ends.block_type == columns.TEXT and str(cells[0][0]).isdecimal()
    return None if may_lack_zeros else KeyChoice(name, "", None, table.rows)


def _find_key(table: WholeTable, reading: _Reading) -> KeyChoice | _Unmatched:
    options, ends, other_keys = reading.options, reading.ends, reading.other_keys
    with prefixing_errors(table.label):
        each = (_candidates(sample, table, options.key, ends) for sample in table.samples())
        candidates = next(each)
        key = choose_key(candidates, table.rows, ends, options.inherited.key)
        if not key.matches:
            later = (choose_key(rows, table.rows, ends, options.inherited.key) for rows in each)
            key = next((choice for choice in later if choice.matches and choice.name in candidates), key)
        _check_header(key.name, candidates[key.name], ends)
        _check_first_row(candidates[key.name], table.chunks[0], ends)
    # New vertices may be appended by themselves, and a kind of Neo4j's nodes may have no relationships.
    is_named = options.key or key.name.casefold() in (*KEY_NAMES, (options.inherited.key or "").casefold())
    if key.matches or re.fullmatch(NEO4J_ID, key.name) or (options.inherited.appending and is_named):
        return key
    unmatched = _Unmatched(table.label, list(candidates), _first_key(candidates[key.name]))
    return next((choice for choice in other_keys if choice.name in candidates), unmatched)


def _example(chunks: Chunks) -> pa.Array:
    cells = next((chunk for chunk in chunks if chunk.null_count < len(chunk)), chunks[0])
    return cells.take([int(np.argmax(cells.is_valid()))])


def _first_key(keys: pa.Array) -> str:
    return str(keys[0].cast(columns.TEXT).as_py() or "")


def _candidates(
    sample: dict[str, pa.Array], table: WholeTable, wanted: str | None, ends: KnownKeys
) -> dict[str, pa.Array]:
    """The columns that may be the key. No other column can be named `vertex`, so that one is."""
    names = table.names
    if wanted:
        names = [names[column_names.find_column(names, wanted, "key")]]
    elif marked := [name for name in names if name == "vertex" or re.fullmatch(NEO4J_ID, name)]:
        names = marked[:1]
    candidates = {}
    for name in names:
        cells = columns.decoded(sample[name])
        with contextlib.suppress(BadRow, pa.ArrowException):
            if columns.stored_type(cells.type, False) in (pa.int64(), pa.float64(), columns.TEXT):
                is_text = cells.type == columns.TEXT
                cells = columns.as_column(name, cells) if is_text else as_key_type(cells, "key")
                (keys,) = as_keys(cells)
                candidates[name] = keys if ends.are_integers else keys.cast(columns.TEXT)
    return candidates or {names[0]: table.keys(names[0])[0].cast(columns.TEXT)}


def _check_header(name: str, keys: pa.Array, ends: KnownKeys) -> None:
    if not name or name.casefold() in KEY_NAMES or (ends.are_integers and not re.search("[0-9]", name)):
        return
    is_in_column = pc.is_in(pa.scalar(name, columns.TEXT), keys.cast(columns.TEXT)).as_py()
    if not is_in_column and ends.of_first_block.count_in([pa.array([name], columns.TEXT)])[0][0]:
        raise BadInput(f"its first row has the vertex {name!r}: give it a header, such as vertex,country")


def _check_first_row(keys: pa.Array, rows: pa.Table, ends: KnownKeys) -> None:
    """A row of units or a second header would be a vertex, and would turn columns of numbers into text."""
    first = _first_key(keys)
    if len(keys) < 2 or NUMERIC.fullmatch(first):
        return
    tops = (
        [cell or "" for cell in column[:2].to_pylist()]
        for column in rows.columns
        if column.type == columns.TEXT and len(column) > 1
    )
    words_above_numbers = sum(
        bool(NUMERIC.fullmatch(below) and not NUMERIC.fullmatch(top)) for top, below in tops
    )
    has_units = words_above_numbers and re.fullmatch(r"\W+", first)
    is_header = words_above_numbers and (
        first.casefold() in KEY_NAMES or (ends.are_integers and words_above_numbers > 1)
    )
    if (has_units or is_header) and not ends.count_in([keys[:1]])[0][0]:
        fault = "hold units: delete it" if has_units else "be a second header: delete one of the two"
        raise BadInput(
            f"its first row has the key {first!r}, and seems to {fault}, or move it down if it is a vertex"
        )
