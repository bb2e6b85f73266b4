"""Reads the tables whose columns go onto vertices or edges.

A column's type depends on all its cells. So a file is read in chunks, which wait in mapped files while the
types are settled. Only one chunk at a time takes memory.
"""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Block, Scratch
from pregel.graph.cell_shapes import NUMERIC
from pregel.graph.spooling import spooled, spooled_arrays
from pregel.graph.spreadsheets import unescaped
from pregel.ingest.checksums import is_checksum_list
from pregel.ingest.edgelist import cell_types, parquet, reconciling
from pregel.ingest.edgelist.batches import as_key_type
from pregel.ingest.edgelist.cell_types import Evidence, Locale
from pregel.ingest.edgelist.cells import as_keys, locating_bad_rows, prefixing_errors, refuse, whole_floats
from pregel.ingest.edgelist.header import sniff_header
from pregel.ingest.edgelist.lists import Reread
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.edgelist.totals import LastRow, has_no_keys, is_row_of_totals
from pregel.ingest.folders import Files
from pregel.ingest.foreign import refuse_json
from pregel.ingest.formats import as_table, head_of, is_parquet
from pregel.ingest.options import IngestOptions
from pregel.ingest.other_types import as_edge_column
from pregel.ingest.table_keys import with_wide_keys
from pregel.ingest.vertex_keys import KnownKeys
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit
from pregel.storage import Location

Chunks = Sequence[pa.Array]  # one column of a table, with an array for each chunk


@dataclass(frozen=True)
class TextTable(TextList):
    """Its blocks have a cell for each row, still as text. Once the keys are known, it refuses empty ones."""

    key: int | None = None

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        cells = self._columns(text, quoted)
        refuse(pc.equal(cells[0], "```"), "this is a fence of Markdown, and no row: remove it")
        if self.key is not None:
            refuse(pc.equal(pc.binary_length(cells[self.key]), 0), "the key is empty")
        named = {name: cells[at] for name, at in self.dialect.kept.items()}
        return Block(cells[0], columns=named)


class WholeTable(NamedTuple):
    """A whole table, before its key is known."""

    label: str
    chunks: Sequence[pa.Table]  # as they were read
    spelled: Callable[[str, pa.Array], pa.Array]  # It writes a sample of a column as its keys would be.
    keys: Callable[[str], Chunks]  # It converts a column to keys, or raises `BadInput`.
    column: Callable[[str], Chunks]  # It gives a column its final type.

    @property
    def names(self) -> list[str]:
        return list(self.chunks[0].column_names)

    @property
    def rows(self) -> int:
        return sum(map(len, self.chunks))

    def samples(self) -> Iterator[dict[str, pa.Array]]:
        """Each is about as long as a chunk, and has rows from all of them. Together they have every row."""
        lengths = [max(-(-len(chunk) // len(self.chunks)), 2) for chunk in self.chunks]
        for turn in range(len(self.chunks)):
            rows = pa.concat_tables(
                chunk.slice(turn * length, length) for chunk, length in zip(self.chunks, lengths, strict=True)
            )
            if len(rows):
                yield {name: self.spelled(name, rows[name]) for name in self.names}


def open_tables(files: Files, options: IngestOptions) -> list[TextTable | InputFile]:
    """Reads the start of each file. Parquet is returned as it is."""
    tables: list[TextTable | InputFile] = []
    separator = options.separator if options.link_by else None  # A table of vertices has its own.
    for path in (path for path in files if not is_checksum_list(path)):
        file = InputFile.open(path, options.encoding, options.max_unpack_ratio, files[path])
        file = as_table(file, options, of_vertices=True)
        if is_parquet(head := head_of(file)):
            tables.append(replace(file, encoding=None))
            continue
        refuse_json(file, head)
        if head.lstrip().startswith((b"<?xml", b"<graphml", b"<gexf")):
            raise BadInput(f"{path} is XML, and a {options.table_noun} is CSV, Parquet, JSON or a workbook")
        with locating_bad_rows(path):
            tables.append(TextTable(file, True, sniff_header(file, options, separator)))
    return tables


def read_whole(
    opened: TextTable | InputFile, options: IngestOptions, ends: KnownKeys, scratch: Scratch, budget: int
) -> WholeTable:
    if isinstance(opened, InputFile):
        table = _read_parquet(opened, options, budget, scratch.folder)
    else:
        table = _read_text(opened, options, ends, scratch, budget)
    return with_wide_keys(table, options, ends.key_type(), scratch.folder)


def _read_text(
    table: TextTable, options: IngestOptions, ends: KnownKeys, scratch: Scratch, budget: int
) -> WholeTable:
    chunks, locale, folder = _text_chunks(table, budget, scratch.folder), table.dialect.locale, scratch.folder
    text_columns = {name.casefold() for name in options.inherited.vertex_text_columns}
    if _ends_with_total(chunks, locale, ends):
        chunks = _without_last_row(chunks)

    def spelled(written: Chunks) -> Chunks:
        """Turns `2.0` into `2` and composes accents, unless the keys match more edges as they are."""
        given = spooled_arrays(map(unescaped, written), folder)
        if all(whole_floats(cells) is not None for cells in written):
            usual = spooled_arrays((cast(pa.Array, whole_floats(c)).cast(c.type) for c in written), folder)
        else:
            usual = spooled_arrays(map(_composed, given), folder)
        differing = [pair for pair in zip(given, usual, strict=True) if not pair[0].equals(pair[1])]
        counts = [ends.count_in(pair)[0] for pair in differing]
        return given if sum(as_given - as_usual for as_given, as_usual in counts) > 0 else usual

    def keys(name: str) -> Chunks:
        written = _cells(chunks, name)
        if any(pc.any(pc.equal(pc.binary_length(cells), 0)).as_py() for cells in written):
            # This finds the line, and raises.
            _text_chunks(replace(table, key=table.dialect.kept[name]), budget, folder)
        return spooled_arrays((as_keys(cells)[0] for cells in spelled(written)), folder)

    def column(name: str) -> Chunks:
        written = _cells(chunks, name)
        is_text = name.casefold() in text_columns
        typed = None if is_text else _typed(table.label, name, written, locale, folder)
        return typed or spooled_arrays(map(cell_types.as_text, written), folder)

    return WholeTable(
        table.label, chunks, lambda _, cells: spelled([columns.decoded(cells)])[0], keys, column
    )


def _typed(label: str, name: str, written: Chunks, locale: Locale, folder: Location) -> Chunks | None:
    """The column in the type and the notation that fit all its chunks, or None if it is text."""

    def read(notation: str | None) -> Iterator[pa.Array]:
        for cells in written:
            values, found = cell_types.read_cells(name, cells, locale, notation)
            evidence.append(found)
            yield values

    evidence: list[Evidence] = []
    typed = spooled_arrays(read(None), folder)
    if reconciling.have_conflict(evidence) or not reconciling.fitting_notations(evidence):
        return None
    if (kind := columns.common_type(cells.type for cells in typed)) is None:
        return None
    notation = reconciling.choose_notation(label, evidence, locale.decimal)
    if any(block.ambiguous_cell and block.used != notation for block in evidence):
        typed = spooled_arrays(read(notation), folder)
        kind = columns.common_type(cells.type for cells in typed)
    return spooled_arrays((columns.widen(name, cells, kind) for cells in typed), folder)


def _cells(chunks: Sequence[pa.Table], name: str) -> Chunks:
    return [columns.decoded(chunk[name]) for chunk in chunks]


def _composed(cells: pa.Array) -> pa.Array:
    """Writes a letter and its accent as one character. Older Arrow only takes them apart."""
    has_accent = pc.match_substring_regex(cells, r"[\x{300}-\x{36f}\x{3099}\x{309a}]")
    composed = [unicodedata.normalize("NFC", cell) for cell in cells.filter(has_accent).to_pylist()]
    return pc.replace_with_mask(cells, has_accent, pa.array(composed, cells.type)) if composed else cells


def _text_chunks(table: TextTable, budget: int, folder: Location) -> list[pa.Table]:
    schema = pa.schema(dict.fromkeys(table.dialect.kept, columns.TEXT))
    try:
        with locating_bad_rows(table.file.path):
            blocks = table.read(InputSplit(table.file, 0, table.file.size), budget, Counter())
            chunks = spooled((pa.table(dict(block.columns), schema=schema) for block in blocks), folder)
    except Reread as again:
        return _text_chunks(cast(TextTable, again.source), budget, folder)
    return [chunk for chunk in chunks if len(chunk)] or [schema.empty_table()]


def _without_last_row(chunks: Sequence[pa.Table]) -> list[pa.Table]:
    return [chunk for chunk in (*chunks[:-1], chunks[-1][:-1]) if len(chunk)]


def _ends_with_total(chunks: Sequence[pa.Table], locale: Locale, ends: KnownKeys) -> bool:
    """Whether the last row holds totals. Its only word must be one such as `Total`, in any column."""
    last = chunks[-1][-1:].to_pylist()[0] if sum(map(len, chunks)) > 2 else {}
    words = tuple(cell for cell in last.values() if cell and not NUMERIC.fullmatch(cell))
    if not last or not has_no_keys(words) or (not words and next(iter(last.values()))):
        return False
    sums, above = {}, _without_last_row(chunks)
    for name in last:
        evidence = [cell_types.read_cells(name, cells, locale)[1] for cells in _cells(above, name)]
        if totals := [block.total for block in evidence if block.total is not None]:
            sums[name] = sum(totals)
    if not is_row_of_totals(LastRow(words, tuple(last.items())), sums):
        return False
    return not words or not ends.count_in([pa.array(words, columns.TEXT)])[0][0]


def _read_parquet(file: InputFile, options: IngestOptions, budget: int, folder: Location) -> WholeTable:
    read, kind = parquet.read_chunks(file, budget)
    chunks = spooled(read, folder)
    label = f"the {options.table_noun}" if kind and kind.origin else file.path.name
    if repeated := [name for name, count in Counter(chunks[0].column_names).items() if count > 1]:
        raise BadInput(f"{label}: several columns are named {repeated[0]!r}: rename them")

    def keys(name: str) -> Chunks:
        firsts = itertools.accumulate(map(len, chunks), initial=0)
        return spooled_arrays(map(keys_in, itertools.repeat(name), chunks, firsts), folder)

    def keys_in(name: str, table: pa.Table, first_row: int) -> pa.Array:
        if columns.stored_type(table[name].type, False) not in (pa.int64(), pa.float64(), columns.TEXT):
            raise BadInput(
                f"{label}: the column {name!r} holds {table[name].type}, and keys are integers or text"
            )
        given = columns.decoded(table[name])
        given = converted(name, given) if given.type == columns.TEXT else given
        with locating_bad_rows(label, "row", first_row):
            refuse(given.is_null(), "the key is null")
            given = as_key_type(given, "key")
        return given if kind else as_keys(given)[0]

    def column(name: str) -> Chunks:
        parts = spooled_arrays((converted(name, chunk[name]) for chunk in chunks), folder)
        if all(part.type == parts[0].type for part in parts):
            return parts
        # Decimals are numbers only if none of them would change, so they are judged together.
        whole = converted(name, pa.concat_tables(chunks)[name])
        bounds = itertools.accumulate(map(len, chunks), initial=0)
        return [whole[first:end] for first, end in itertools.pairwise(bounds)]

    def converted(name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Array:
        with prefixing_errors(label):
            return (
                as_edge_column(name, cells) if options.edges else columns.as_column(name, cells, lists=True)
            )

    return WholeTable(label, chunks, lambda _, cells: cells, keys, column)
