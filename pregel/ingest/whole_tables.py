"""Reads the tables whose columns go onto vertices or edges. A task holds the whole of one file."""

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
from pregel.graph.building.blocks import Block, Scratch
from pregel.ingest.cell_shapes import NUMERIC
from pregel.ingest.checksums import is_checksum_list
from pregel.ingest.edgelist import cell_types, parquet, verdicts
from pregel.ingest.edgelist.batches import as_key_type
from pregel.ingest.edgelist.cell_types import Locale
from pregel.ingest.edgelist.cells import BadRow, as_keys, naming_the_line, refuse, whole_floats
from pregel.ingest.edgelist.header import sniff_header
from pregel.ingest.edgelist.lists import Reread
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.edgelist.totals import LastRow, has_no_keys, totals_the_rest
from pregel.ingest.folders import Files
from pregel.ingest.foreign import refuse_json
from pregel.ingest.formats import as_table, head_of, is_parquet
from pregel.ingest.options import IngestOptions
from pregel.ingest.other_types import as_edge_column
from pregel.ingest.table_keys import with_wide_keys
from pregel.ingest.vertex_keys import KnownEnds
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit
from pregel.spreadsheets import unescaped

_NO_ROWS = np.zeros(0, np.int32)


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
        return Block(cells[0], _NO_ROWS, _NO_ROWS, columns=named)


class WholeTable(NamedTuple):
    """A whole table, before its key is known."""

    label: str
    cells: dict[str, pa.Array]
    keys: Callable[[str], pa.Array]  # It converts a column to keys, or raises `BadInput`.
    column: Callable[[str], pa.Array]  # It gives a column its final type.


def open_tables(files: Files, options: IngestOptions) -> list[TextTable | InputFile]:
    """Reads the start of each file. Parquet is returned as it is."""
    tables: list[TextTable | InputFile] = []
    for path in (path for path in files if not is_checksum_list(path)):
        file = InputFile.open(path, options.encoding, options.max_unpack_ratio, files[path])
        file = as_table(file, options, of_vertices=True)
        if is_parquet(head := head_of(file)):
            tables.append(replace(file, encoding=None))
            continue
        refuse_json(file, head)
        if head.lstrip().startswith((b"<?xml", b"<graphml", b"<gexf")):
            raise BadInput(f"{path} is XML, and a {options.table_noun} is CSV, Parquet, JSON or a workbook")
        with naming_the_line(path):
            tables.append(TextTable(file, True, sniff_header(file, options)))
    return tables


def read_whole(
    opened: TextTable | InputFile, options: IngestOptions, ends: KnownEnds, scratch: Scratch, budget: int
) -> WholeTable:
    if isinstance(opened, InputFile):
        return with_wide_keys(_read_parquet(opened, options), options, ends.key_type())
    return with_wide_keys(_read_text(opened, options, ends, scratch, budget), options, ends.key_type())


def _read_text(
    table: TextTable, options: IngestOptions, ends: KnownEnds, scratch: Scratch, budget: int
) -> WholeTable:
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
    return WholeTable(table.label, {name: spelled(cells) for name, cells in written.items()}, keys, column)


def _composed(cells: pa.Array) -> pa.Array:
    """Writes a letter and its accent as one character. Older Arrow only takes them apart."""
    has_accent = pc.match_substring_regex(cells, r"[\x{300}-\x{36f}\x{3099}\x{309a}]")
    composed = [unicodedata.normalize("NFC", cell) for cell in cells.filter(has_accent).to_pylist()]
    return pc.replace_with_mask(cells, has_accent, pa.array(composed, cells.type)) if composed else cells


def _text_cells(table: TextTable, budget: int) -> dict[str, pa.Array]:
    try:
        with naming_the_line(table.file.path):
            blocks = list(table.read(InputSplit(table.file, 0, table.file.size), budget, Counter()))
    except Reread as again:
        return _text_cells(cast(TextTable, again.source), budget)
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


def _read_parquet(file: InputFile, options: IngestOptions) -> WholeTable:
    table, kind = parquet.read_whole(file)
    label = f"the {options.table_noun}" if kind and kind.origin else file.path.name
    names = table.column_names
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
            if options.edges:
                return as_edge_column(name, table[name])
            return columns.as_column(name, table[name], lists=True)
        except BadInput as error:
            raise BadInput(f"{label}: {error}") from None

    return WholeTable(label, dict(zip(names, table.columns, strict=True)), keys, column)
