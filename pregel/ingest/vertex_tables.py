"""Reads tables that have a row for each vertex, and finds their keys."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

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
from pregel.ingest.checksums import is_checksum_list
from pregel.ingest.column_names import KEY_NAMES, NEO4J_ID
from pregel.ingest.edgelist import cell_types, parquet, verdicts
from pregel.ingest.edgelist.batches import as_key_type
from pregel.ingest.edgelist.cell_types import Locale
from pregel.ingest.edgelist.cells import BadRow, as_keys, naming_the_line, refuse, whole_floats
from pregel.ingest.edgelist.header import sniff_header
from pregel.ingest.edgelist.kinds import spill_ids, with_prefix
from pregel.ingest.edgelist.lists import Reread
from pregel.ingest.edgelist.neo4j import neo4j_names
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.edgelist.totals import LastRow, has_no_keys, totals_the_rest
from pregel.ingest.folders import Files
from pregel.ingest.foreign import refuse_json
from pregel.ingest.formats import as_table, head_of, is_parquet
from pregel.ingest.options import IngestOptions
from pregel.ingest.vertex_keys import KeyChoice, KnownEnds, choose_key, with_digits
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import write_buckets
from pregel.mapreduce.splits import InputSplit
from pregel.spreadsheets import unescaped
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


@dataclass(frozen=True)
class _TextTable(TextList):
    """Its blocks have a cell for each row, still as text. Once the keys are known, it refuses empty ones."""

    key: int | None = None

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        cells = self._columns(text, quoted)
        refuse(pc.equal(cells[0], "```"), "this is a fence of Markdown, and no row: remove it")
        if self.key is not None:
            refuse(pc.equal(pc.binary_length(cells[self.key]), 0), "the key is empty")
        named = {name: cells[at] for name, at in self.dialect.kept.items()}
        return Block(cells[0], _NO_ROWS, _NO_ROWS, columns=named)


class _Contents(NamedTuple):
    """A whole table, before its key is known."""

    label: str
    cells: dict[str, pa.Array]
    keys: Callable[[str], pa.Array]  # It converts a column to keys, or raises `BadInput`.
    column: Callable[[str], pa.Array]  # It gives a column its final type.


def open_tables(files: Files, options: IngestOptions) -> list[_TextTable | InputFile]:
    """Reads the start of each file. Parquet is returned as it is."""
    tables: list[_TextTable | InputFile] = []
    for path in (path for path in files if not is_checksum_list(path)):
        file = InputFile.open(path, options.encoding, options.max_unpack_ratio, files[path])
        file = as_table(file, options, of_vertices=True)
        if is_parquet(head := head_of(file)):
            tables.append(replace(file, encoding=None))
            continue
        refuse_json(file, head)
        if head.lstrip().startswith((b"<?xml", b"<graphml", b"<gexf")):
            raise BadInput(f"{path} is XML, and a table of vertices is CSV, Parquet, JSON or a workbook")
        with naming_the_line(path):
            tables.append(_TextTable(file, True, sniff_header(file, options)))
    return tables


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
        tables: dict[int, _TextTable | InputFile], keys: list[KeyChoice]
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
    opened: _TextTable | InputFile,
    name: str,
    options: IngestOptions,
    ends: KnownEnds,
    other_keys: list[KeyChoice],
    scratch: Scratch,
    budget: int,
) -> StagedTable | _Unmatched:
    table = (
        _read_parquet(opened)
        if isinstance(opened, InputFile)
        else _read_text(opened, options, ends, scratch, budget)
    )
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
    spilled = scratch.spill(name, Block(keys, _NO_ROWS, _NO_ROWS))
    return StagedTable(label, scratch.file("vertices", name), spilled, key, ids)


def _candidates(table: _Contents, wanted: str | None) -> dict[str, pa.Array]:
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


def _read_text(
    table: _TextTable, options: IngestOptions, ends: KnownEnds, scratch: Scratch, budget: int
) -> _Contents:
    written, locale = _text_cells(table, budget), table.dialect.locale
    text_columns = {name.casefold() for name in options.inherited.vertex_text_columns}

    def spelled(cells: pa.Array) -> pa.Array:
        """Keys like `2.0` are integers, and accents are composed, unless the edges spell theirs as given."""
        whole, given = whole_floats(cells), unescaped(cells)
        usual = _composed(given) if whole is None else whole.cast(cells.type)
        if usual.equals(given):
            return given
        (as_given, as_usual), _ = ends.count_in([given, usual], scratch)
        return given if as_given > as_usual else usual

    def keys(name: str) -> pa.Array:
        if pc.any(pc.equal(pc.binary_length(written[name]), 0)).as_py():
            _text_cells(
                replace(table, key=table.dialect.kept[name]), budget
            )  # This finds the line, and raises.
        return as_keys(spelled(written[name]))[0]

    def column(name: str) -> pa.Array:
        cells, evidence = cell_types.read_cells(name, written[name], locale)
        if name.casefold() in text_columns or verdicts.have_clash([evidence]):
            return cell_types.as_text(written[name])
        verdicts.settle(table.label, [evidence], locale.decimal)
        return cells

    if _ends_with_total(written, locale, ends, scratch):
        written = {name: cells[:-1] for name, cells in written.items()}
    return _Contents(table.label, {name: spelled(cells) for name, cells in written.items()}, keys, column)


def _composed(cells: pa.Array) -> pa.Array:
    """Writes a letter and its accent as one character. Older Arrow only takes them apart."""
    has_accent = pc.match_substring_regex(cells, r"[\x{300}-\x{36f}\x{3099}\x{309a}]")
    composed = [unicodedata.normalize("NFC", cell) for cell in cells.filter(has_accent).to_pylist()]
    return pc.replace_with_mask(cells, has_accent, pa.array(composed, cells.type)) if composed else cells


def _text_cells(table: _TextTable, budget: int) -> dict[str, pa.Array]:
    try:
        with naming_the_line(table.file.path):
            blocks = list(table.read(InputSplit(table.file, 0, table.file.size), budget, Counter()))
    except Reread as again:
        return _text_cells(cast(_TextTable, again.source), budget)
    return {
        name: pa.chunked_array([block.columns[name] for block in blocks], columns.TEXT).combine_chunks()
        for name in table.dialect.kept
    }


def _ends_with_total(written: dict[str, pa.Array], locale: Locale, ends: KnownEnds, scratch: Scratch) -> bool:
    """The key is not yet known, so no cell of such a row may be a word other than `Total` and its like."""
    last = {name: cells[-1].as_py() for name, cells in written.items() if len(cells) > 2}
    words = tuple(cell for cell in last.values() if cell and not NUMERIC.fullmatch(cell))
    if not last or not has_no_keys(words) or (not words and next(iter(last.values()))):
        return False
    read = (cell_types.read_cells(name, cells[:-1], locale)[1] for name, cells in written.items())
    sums = {own.column: own.total for own in read if own.total is not None}
    if not totals_the_rest(LastRow(words, tuple(last.items())), sums):
        return False
    return not words or not ends.count_in([pa.array(words, columns.TEXT)], scratch)[0][0]


def _read_parquet(file: InputFile) -> _Contents:
    table, kind = parquet.read_whole(file)
    label, names = "the table of vertices" if kind and kind.origin else file.path.name, table.column_names
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(f"{label}: several columns are named {repeated[0]!r}: rename them")

    def keys(name: str) -> pa.Array:
        if columns.stored_type(table[name].type, False) not in (pa.int64(), pa.float64(), columns.TEXT):
            raise BadInput(
                f"{label}: the column {name!r} holds {table[name].type}, and keys are integers or text"
            )
        given = columns.decoded(table[name])
        given = column(name) if given.type == columns.TEXT else given
        try:
            refuse(given.is_null(), "the key is null")
            given = as_key_type(given, "key")
        except BadRow as fault:
            raise BadInput(f"{label}, row {fault.row + 1}: {fault.cause}") from None
        return given if kind else as_keys(given)[0]

    def column(name: str) -> pa.Array:
        try:
            return columns.as_column(name, table[name], lists=True)
        except BadInput as error:
            raise BadInput(f"{label}: {error}") from None

    return _Contents(label, dict(zip(names, table.columns, strict=True)), keys, column)
