"""Opens tables of records. They are split and read as edge lists are, but yield `Rows` in place of blocks."""

import codecs
import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph.key_types import TEXT
from pregel.graph.spreadsheets import unescaped
from pregel.graph.string_buffers import content_of
from pregel.ingest import checksums
from pregel.ingest.column_names import parts_of
from pregel.ingest.columns import EdgeColumns
from pregel.ingest.edgelist import cell_types, json_lines, parquet
from pregel.ingest.edgelist.batches import constant
from pregel.ingest.edgelist.cells import (
    BadRow,
    locating_bad_rows,
    matches,
    prefixing_errors,
    refuse,
    renumbering_bad_rows,
)
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.dialect import sample
from pregel.ingest.edgelist.header import sniff_header
from pregel.ingest.edgelist.json_lines import parsed_lines
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.rows import Lines
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.edgelist.totals import has_no_keys
from pregel.ingest.folders import Files
from pregel.ingest.foreign import refuse_json
from pregel.ingest.formats import as_table, head_of, is_parquet, misplaced_option
from pregel.ingest.mediawiki.tables import is_sql
from pregel.ingest.options import IngestOptions
from pregel.ingest.record_layout import Layout, Rows
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit
from pregel.schema.mentions import option

_COPIES_OF_A_ROW = 4
_JSON_SAMPLE_BYTES = 1 << 20
_JSON_CELLS = [pa.int64(), pa.uint64(), TEXT, pa.float64(), pa.bool_()]
_JSON_TYPES = [*_JSON_CELLS, *map(pa.list_, _JSON_CELLS)]
_ROUNDED = r"^-?[0-9](\.[0-9]+)?(E\+[1-9][0-9]|e\+(1[6-9]|[2-9][0-9]))$"  # by a spreadsheet, or by a float
_WRITTEN_LIST = r"""^\[(\s*(-?[0-9]+|"[^"]*"|'[^']*')\s*,?)*\]$"""


@dataclass(frozen=True, kw_only=True)
class ParquetRecords(parquet.ParquetList):
    layout: Layout
    cells: int  # in the longest of the columns that link

    def estimated_edges(self) -> int:
        return self.cells

    def _block(self, batch: pa.RecordBatch) -> Any:
        with prefixing_errors(self._where):
            return self.layout.rows(lambda name: _column(batch, name, self.file), self.has_typed_keys)


@dataclass(frozen=True, kw_only=True)
class TextRecords(TextList):
    layout: Layout

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        missing = counts["missing"]
        return [f"{missing:,} values such as NA and null were taken as missing, and link nothing"] * bool(
            missing
        )

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Any:
        dialect, found = self.dialect, self._columns(text, quoted)
        written = {name: found[at] for name, at in dialect.kept.items()}
        own = (name for name, at in dialect.kept.items() if at < dialect.width)
        is_header = np.all([pc.equal(written[name], name) for name in own], axis=0)
        if is_header.any():  # Files that were joined end to end have one each.
            counts["repeated_headers"] += int(is_header.sum())
            if is_header.all():
                return Rows(pa.nulls(0), {})
            return self._numbered_block(
                Lines(text.filter(~is_header), np.flatnonzero(~is_header)), quoted, counts
            )
        refuse(pc.equal(found[0], "```"), "this is a fence of Markdown, and no row: remove it")
        keys = written[self.layout.key[0]]
        if (
            (last := keys[-1].as_py())
            and has_no_keys([last])
            and pc.all(pc.ascii_is_decimal(keys[:-1])).as_py()
        ):
            raise BadRow(len(keys) - 1, f"the key {last!r} seems to begin a row of totals: remove it")

        def column(name: str) -> pa.Array:
            if name in self.layout.key:
                return pc.if_else(pc.equal(written[name], ""), None, unescaped(written[name]))
            return _written_values(name, written[name], counts)

        with prefixing_errors(self.file.path):
            return self.layout.rows(column)


@dataclass(frozen=True, kw_only=True)
class JsonRecords(EdgeList):
    layout: Layout
    cells_per_row: int  # in the longest of the columns that link

    def estimated_edges(self) -> int:
        return (super().estimated_edges() + 1) * self.cells_per_row

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Any]:
        return parsed_lines(split, memory_budget, counts, self._rows)

    def _rows(self, content: bytes) -> Iterator[Rows]:
        def column(name: str) -> pa.Array:
            cells = _json_column(content, name)
            is_constant = name in dict(self.file.partition) and cells.null_count == len(cells)
            return constant(dict(self.file.partition)[name], len(cells)) if is_constant else cells

        if len(lines := np.flatnonzero(matches(Lines.of(content).text, r"\S"))):
            with (
                renumbering_bad_rows(lambda row: lines[min(row, len(lines) - 1)]),
                prefixing_errors(self.file.path),
            ):
                yield self.layout.rows(column)


RecordList = ParquetRecords | TextRecords | JsonRecords


def open_records(paths: Files, options: IngestOptions, most: int | None = None) -> list[RecordList]:
    """Opens up to `most` of the files. It reads only the start of each."""
    checksums.refuse_missing(checksums.listed(paths), options.partial)
    chosen = [path for path in paths if not checksums.is_checksum_list(path)][:most]
    files = [InputFile.open(path, options.encoding, options.max_unpack_ratio, paths[path]) for path in chosen]
    files = [as_table(file, options) for file in files]
    if options.sheet and files and not any(isinstance(file, ConvertedFile) and file.sheet for file in files):
        raise misplaced_option("sheet", "workbooks", f"{files[0].path} is none")
    heads = {file: head_of(file) for file in files}
    # A folder from Spark may have empty files among others.
    opened = [_open(file, head, options) for file, head in heads.items() if head.strip()]
    if not opened and len(paths) <= (most or len(paths)):
        raise BadInput(f"{next(iter(paths))} has no records, so there is no graph to store")
    return opened


def _open(file: InputFile, head: bytes, options: IngestOptions) -> RecordList:
    if is_parquet(head):
        return _open_parquet(replace(file, encoding=None), options)
    if re.match(rb'\s*\{\s*["}]', head):
        return _open_json(file, options)
    refuse_json(file, head)
    if is_sql(head) or re.match(rb"\s*<[?!a-zA-Z]", head):
        raise BadInput(f"{file.path} is no table, and records are CSV, Parquet, JSON or a workbook")
    with locating_bad_rows(file.path):
        dialect = sniff_header(file, options, options.separator)
    with prefixing_errors(file.path):
        layout = Layout.among(dialect.names, options)
        asked = {
            part.casefold()
            for given in (options.key or "", *(options.link_by or ()))
            for part in parts_of(given, dialect.names)
        }
        if any(name.strip().casefold() not in asked for name in layout.names):
            raise BadInput(
                "a column of a text file is not chosen by its number, since the first row may be a record: "
                f"give {option('key')} and {option('link_by')} names from a header"
            )
    choice = EdgeColumns((0,), {name: dialect.names.index(name) for name in layout.names})
    dialect = replace(dialect, choice=choice, long_preamble=sample(file).is_long)
    return TextRecords(file, False, dialect, layout=layout)


def _open_parquet(file: InputFile, options: IngestOptions) -> ParquetRecords:
    contents = parquet.inspect(file)
    origin = contents.kind and contents.kind.origin
    with prefixing_errors("the table" if origin else file.path):
        layout = Layout.among(_with_constants(contents.schema.names, file), options)
    sizes = [contents.column_sizes.get(name, parquet.ColumnSize(0, 0)) for name in layout.names]
    rows = sum(contents.group_rows)
    held = sum(size.bytes + parquet.CELL_BYTES * max(size.cells, rows) for size in sizes)
    return ParquetRecords(
        file,
        False,
        layout.names,
        {},
        EdgeColumns(),
        contents.kind,
        format=origin or "parquet",
        group_rows=contents.group_rows,
        row_bytes=_COPIES_OF_A_ROW * held // max(rows, 1) + 1,
        dictionaries=[name for name in contents.dictionaries if name in layout.names],
        layout=layout,
        cells=max(rows, *(size.cells for size in sizes)),
    )


def _open_json(file: InputFile, options: IngestOptions) -> JsonRecords:
    lines, rows = file.head(_JSON_SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8).split(b"\n"), []
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError):  # The reader says where a line is wrong.
            rows += [row] if isinstance(row := json.loads(line), dict) else []
    if not rows:
        raise BadInput(f"{file.path} is JSON, but not a table: write an object on each line")
    with prefixing_errors(file.path):
        layout = Layout.among(_with_constants([*{name: None for row in rows for name in row}], file), options)
    items = (sum(len(row[name]) for row in rows if isinstance(row.get(name), list)) for name in layout.names)
    return JsonRecords(
        file, False, format="json lines", layout=layout, cells_per_row=max(items) // len(rows) + 1
    )


def _written_values(name: str, written: pa.Array, counts: Counter[str]) -> pa.Array:
    """The cells of a text file stay text, but what other programs have done to them is undone or refused."""
    cells = cell_types.as_text(written)
    if (is_missing := pc.is_in(cells, cell_types.MISSING)).true_count:
        counts["missing"] += is_missing.true_count
        cells = pc.if_else(is_missing, None, cells)
    if pc.starts_with(cells, "[").true_count:
        refuse(
            pc.match_substring_regex(cells, _WRITTEN_LIST),
            f"{name!r} has a list that is written as text: give each item a row of its own, or save the "
            "table as Parquet or JSON lines",
        )
    if (content_of(cells)[0] == ord("+")).any():
        refuse(
            pc.match_substring_regex(cells, _ROUNDED),
            lambda row: (
                f"{name!r} has {cells[row]}, a long number that has lost its last digits: export "
                "the column again, as text"
            ),
        )
    if pc.ends_with(cells, ".0").true_count:  # pandas writes integers so once their column has had a null.
        cells = pc.replace_substring_regex(cells, r"^(-?(?:0|[1-9][0-9]*))\.0$", r"\1")
    return cells


def _with_constants(names: Sequence[str], file: InputFile) -> list[str]:
    return [*names, *(name for name, _ in file.partition if name not in names)]


def _column(batch: pa.RecordBatch, name: str, file: InputFile) -> pa.Array:
    return batch[name] if name in batch.schema.names else constant(dict(file.partition)[name], len(batch))


def _json_column(content: bytes, name: str) -> pa.Array:
    """Left alone, Arrow would make floats of integers from 2**63 on, and timestamps of some text."""
    faults = []
    for kind in _JSON_TYPES:
        try:
            return json_lines.parse(content, pa.schema({name: kind}), False).column(0).combine_chunks()
        except BadRow as fault:
            faults.append(fault)
    raise max(faults, key=lambda fault: fault.row)
