"""Shows how a file would be read, from its start alone."""

import codecs
import contextlib
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from pregel.errors import BadInput
from pregel.ingest import archives, checksums
from pregel.ingest.edgelist import json_lines
from pregel.ingest.edgelist.cells import locating_bad_rows
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.dialect import Dialect, sample
from pregel.ingest.edgelist.header import sniff_header
from pregel.ingest.edgelist.parquet import ParquetList, first_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.edgelist.triples import Triples
from pregel.ingest.formats import FORMATS, as_table, head_of, is_parquet, open_input
from pregel.ingest.json_rows import is_json_array
from pregel.ingest.mediawiki.tables import is_sql
from pregel.ingest.options import IngestOptions
from pregel.ingest.workbooks import is_workbook
from pregel.mapreduce.input_files import InputFile
from pregel.process.listener import Listener
from pregel.schema.mentions import is_mentioned
from pregel.schema.previews import Preview

ROWS, MOST_COLUMNS, CELL_CHARACTERS = 5, 100, 80

_HEAD_BYTES = 1 << 18

RowKind = Literal["edges", "records", "vertices"]


def preview(path: Path, is_whole: bool, options: IngestOptions, rows_are: RowKind = "edges") -> Preview:
    """Unless it `is_whole`, the file holds only the first bytes of the real one."""
    if not is_whole and (path.suffix.lower() == ".zip" or archives.kind_of(path)):
        return Preview(format="archive")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, archives.naming_members(Path(scratch)):
        path = members(path, options, Path(scratch))[0]
        file = InputFile.open(path, None, options.max_unpack_ratio)
        if format := _unreadable_format(file, is_whole):
            return Preview(format=format)
        if not is_whole:
            path = first_lines(file, _HEAD_BYTES, options, Path(scratch))
        return _edges(path, options) if rows_are == "edges" else _table(path, options, rows_are)


def members(path: Path, options: IngestOptions, scratch: Path) -> list[Path]:
    """The files in an archive, or else the file itself."""
    files = archives.unpacked({path: ()}, options.model_copy(update={"partial": True}), scratch, Listener())
    return [Path(str(file)) for file in files if not checksums.is_checksum_list(file)] or [path]


def first_lines(file: InputFile, size: int, options: IngestOptions, scratch: Path) -> Path:
    """Copies the whole lines among a file's first bytes to a file of the same name."""
    head = file.head(size)
    end = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 or len(head)
    if options.encoding:  # In UTF-16 and UTF-32, a line end has further bytes.
        end += -end % (len("ab".encode(options.encoding)) - len("a".encode(options.encoding)))
    copy = Path(str(archives.folder_for(file.path, scratch))) / file.path.name
    copy.parent.mkdir(exist_ok=True)
    copy.write_bytes(head[:end])
    return copy


def _unreadable_format(file: InputFile, is_whole: bool) -> str | None:
    """The format of a file that cannot be opened by itself, or from its start alone."""
    if is_workbook(file.first_chunk()[:_HEAD_BYTES]):
        return None if is_whole else "workbook"
    if is_sql(head := file.head(_HEAD_BYTES)):
        return "sql"
    if not is_whole and (is_parquet(head) or is_json_array(head.removeprefix(codecs.BOM_UTF8))):
        return "parquet" if is_parquet(head) else "json"
    return None


def _table(path: Path, options: IngestOptions, rows_are: RowKind) -> Preview:
    """Records and tables of vertices have a header, and no ends to be found."""
    file = InputFile.open(path, options.encoding, options.max_unpack_ratio)
    file = as_table(file, options, of_vertices=rows_are == "vertices")
    with locating_bad_rows(path):
        if is_parquet(head := head_of(file)):
            return _shown("parquet", *_cells(first_rows(replace(file, encoding=None), ROWS)))
        if re.match(FORMATS["jsonl"].opening, head):
            return _shown("jsonl", *_cells(json_lines.first_rows(file, ROWS)))
        dialect = sniff_header(file, options, options.separator if rows_are == "records" else None)
        format = file.format if isinstance(file, ConvertedFile) else "text"
        return _shown(format, list(dialect.names), _text_rows(file, dialect))


def _edges(path: Path, options: IngestOptions) -> Preview:
    try:
        return _read(path, options)
    except BadInput as refusal:
        # If only the ends are unclear, the user can choose them among the rows.
        with contextlib.suppress(BadInput):
            if is_mentioned("columns", str(refusal)) and not options.columns:
                shown = _read(path, options.model_copy(update={"columns": ("1", "2")}))
                return shown.model_copy(update={"chosen": [], "question": str(refusal).partition(": ")[2]})
        raise


def _read(path: Path, options: IngestOptions) -> Preview:
    opened = open_input({path: ()}, options)
    if not isinstance(opened, list):
        return Preview(format="mediawiki")
    (source,) = opened
    format = source.file.format if isinstance(source.file, ConvertedFile) else source.format
    if isinstance(source, ParquetList | json_lines.JsonLines):
        table = (first_rows if isinstance(source, ParquetList) else json_lines.first_rows)(source.file, ROWS)
        names, rows = _cells(table)
        chosen = list(map(names.index, filter(names.__contains__, source.names)))
    elif isinstance(source, TextList) and source.has_columns and not isinstance(source, Triples):
        names, rows = list(source.dialect.names), _text_rows(source.file, source.dialect)
        chosen = [at for at in source.dialect.columns if at is not None]
    else:
        return Preview(format=format, directed=source.directed)
    return _shown(format, names, rows).model_copy(update={"directed": source.directed, "chosen": chosen})


def _cells(table: pa.Table | pa.RecordBatch) -> tuple[list[str], list[list[Any]]]:
    return table.column_names, [list(row.values()) for row in table.to_pylist()]


def _text_rows(file: InputFile, dialect: Dialect) -> list[list[Any]]:
    start = sample(file)
    body = start._replace(records=[record for record in start.records if record.line >= dialect.skip])
    return body.rows(dialect.separator, ROWS)


def _shown(format: str, names: list[str], rows: list[list[Any]]) -> Preview:
    cells = [
        ["" if cell is None else str(cell)[:CELL_CHARACTERS] for cell in row[:MOST_COLUMNS]] for row in rows
    ]
    return Preview(format=format, names=names[:MOST_COLUMNS], rows=cells)
