"""Shows how a file would be read, from its start alone."""

import codecs
import contextlib
import tempfile
from pathlib import Path

from pregel.errors import BadInput
from pregel.ingest import archives, checksums
from pregel.ingest.edgelist import json_lines
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.dialect import sample
from pregel.ingest.edgelist.parquet import ParquetList, first_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.edgelist.triples import Triples
from pregel.ingest.formats import is_parquet, open_input
from pregel.ingest.json_rows import is_json_array
from pregel.ingest.mediawiki.tables import is_sql
from pregel.ingest.options import IngestOptions
from pregel.ingest.workbooks import is_workbook
from pregel.mapreduce.input_files import InputFile
from pregel.process.listener import Listener
from pregel.schema.mentions import is_mentioned
from pregel.schema.records import Preview

ROWS, MOST_COLUMNS, CELL_CHARACTERS = 5, 100, 80

_HEAD_BYTES = 1 << 18


def preview(path: Path, is_whole: bool, options: IngestOptions) -> Preview:
    """Unless it `is_whole`, the file holds only the first bytes of the real one."""
    if not is_whole and (path.suffix.lower() == ".zip" or archives.kind_of(path)):
        return Preview(format="archive")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, archives.naming_members(Path(scratch)):
        files = archives.unpacked(
            {path: ()}, options.model_copy(update={"partial": True}), Path(scratch), Listener()
        )
        first = next((file for file in files if not checksums.is_checksum_list(file)), path)
        return _preview(Path(str(first)), is_whole, options, Path(scratch))


def _preview(path: Path, is_whole: bool, options: IngestOptions, scratch: Path) -> Preview:
    file = InputFile.open(path, None, options.max_unpack_ratio)
    if is_workbook(file.first_chunk()[:_HEAD_BYTES]):
        if not is_whole:
            return Preview(format="workbook")
    elif is_sql(head := file.head(_HEAD_BYTES)):  # These cannot be opened by themselves.
        return Preview(format="sql")
    elif not is_whole and (is_parquet(head) or is_json_array(head.removeprefix(codecs.BOM_UTF8))):
        return Preview(format="parquet" if is_parquet(head) else "json")
    if not is_whole:
        (path := archives.folder_for(path, scratch) / path.name).parent.mkdir()
        path.write_bytes(head)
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
        names, rows = table.column_names, [list(row.values()) for row in table.to_pylist()]
        chosen = list(map(names.index, filter(names.__contains__, source.names)))
    elif isinstance(source, TextList) and source.has_columns and not isinstance(source, Triples):
        dialect, start = source.dialect, sample(source.file)
        body = start._replace(records=[record for record in start.records if record.line >= dialect.skip])
        names, rows = list(dialect.names), body.rows(dialect.separator, ROWS)
        chosen = [at for at in dialect.columns if at is not None]
    else:
        return Preview(format=format, directed=source.directed)
    cells = [
        ["" if cell is None else str(cell)[:CELL_CHARACTERS] for cell in row[:MOST_COLUMNS]] for row in rows
    ]
    return Preview(
        format=format, directed=source.directed, names=names[:MOST_COLUMNS], rows=cells, chosen=chosen
    )
