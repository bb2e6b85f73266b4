"""Tables as the files that users take away. Each format is a stream of bytes, made batch by batch."""

import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pregel import storage
from pregel.errors import BadParameter, PregelError
from pregel.graph import spreadsheets
from pregel.graph.key_spelling import shown
from pregel.schema.mentions import option
from pregel.storage import Location, StorePath

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (*SEPARATORS, ".xlsx", ".jsonl", ".parquet")

_KEY_COLUMNS = "vertex", "source", "target"

Batches = Iterable[pa.RecordBatch]


def check_destination(path: Location) -> None:
    """Refuses a path that `save` could not write, so that no long job runs for nothing."""
    if path.suffix.lower() not in SUFFIXES:
        raise BadParameter(
            f"cannot tell the format of {path}: end its name in {', '.join(SUFFIXES)}, "
            "or in / for a folder of Parquet parts"
        )
    if isinstance(path, StorePath):
        path.exists()  # A store that cannot be reached is found out now.
    elif not path.parent.is_dir():
        raise BadParameter(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise BadParameter(f"cannot write {path}: it is a folder")


def save(schema: pa.Schema, batches: Batches, path: Location, raw: bool) -> str | None:
    """Writes the whole file or leaves the old one. Returns a warning if it changed any text."""
    check_destination(path)
    suffix = path.suffix.lower()
    formulas = count_formulas(pa.record_batch({"names": schema.names})) * (suffix in SEPARATORS and not raw)

    def counting() -> Iterator[pa.RecordBatch]:
        nonlocal formulas
        for batch in batches:
            if suffix in SEPARATORS and not raw:
                formulas += count_formulas(batch)
            yield batch

    try:
        with storage.writing(replace(path, is_scratch=True) if isinstance(path, StorePath) else path) as file:
            file.writelines(encode(schema, counting(), suffix, raw))
    except OSError as error:
        raise PregelError(f"cannot write {path}: {error.strerror or error}") from error
    return formula_warning(formulas)


def encode(schema: pa.Schema, batches: Batches, suffix: str, raw: bool = False) -> Iterator[bytes]:
    if suffix in SEPARATORS:
        return _delimited(schema, batches, SEPARATORS[suffix], raw)
    if suffix == ".jsonl":
        return ("".join(f"{as_json(row)}\n" for row in json_rows(batch)).encode() for batch in batches)
    if suffix == ".xlsx":
        from pregel.jobs import workbook

        return iter([workbook.encode(schema, batches, as_json)])
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        return _binary(schema, batches, pq.ParquetWriter)
    return _binary(schema, batches, pa.ipc.new_stream)


def json_rows(table: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """JSON has no NaN or infinity, so those become null. Keys of types that it lacks are spelled."""
    return list(
        pa.table([_finite(shown(column)) for column in table.columns], names=table.column_names).to_pylist()
    )


def _finite(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_large_list(column.type):
        lists = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        offsets = pc.subtract(lists.offsets, lists.offsets[0])
        items = lists.values.slice(lists.offsets[0].as_py(), offsets[-1].as_py())
        return pa.LargeListArray.from_arrays(offsets, _finite(items), mask=lists.is_null())
    is_float = pa.types.is_floating(column.type)
    return pc.if_else(pc.less(pc.abs(column), math.inf), column, None) if is_float else column


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda moment: moment.isoformat())


def count_formulas(batch: pa.RecordBatch) -> int:
    return sum(
        spreadsheets.is_formula(column).true_count for column in map(shown, batch.columns) if _is_text(column)
    )


def formula_warning(count: int) -> str | None:
    if not count:
        return None
    return (
        f"{count:,} of the cells would run as formulas in a spreadsheet, and got a leading ': "
        f"{option('raw', True)} leaves them as they are"
    )


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _delimited(schema: pa.Schema, batches: Batches, separator: str, raw: bool) -> Iterator[bytes]:
    """Arrow's own writer quotes all text or none, and `cut` and `awk` want quotes only where needed."""
    header = _cells(pa.array(schema.names, pa.string()), separator, raw)
    yield f"{separator.join(header.to_pylist())}\n".encode()
    for batch in filter(len, batches):
        cells = [
            _cells(shown(column), separator, raw, name in _KEY_COLUMNS)
            for name, column in zip(schema.names, batch.columns, strict=True)
        ]
        lines = _joined(pc.binary_join_element_wise(*cells, separator), "\n")
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        yield text[0].as_buffer().to_pybytes()


def _cells(column: pa.Array, separator: str, raw: bool, are_keys: bool = False) -> pa.StringArray:
    if pa.types.is_nested(column.type):
        column = pa.array(
            [cell if cell is None else as_json(cell) for cell in column.to_pylist()], pa.string()
        )
    text = column.cast(pa.string())
    if _is_text(column):
        if not raw:
            text = spreadsheets.escaped(text, are_keys)
        # Where spreadsheets split at semicolons, an unquoted one would start a cell that could be a formula.
        needs_quotes = pc.match_substring_regex(text, f'^$|^[#% \t]|[ \t]$|[{separator};"\r\n]')
        text = pc.if_else(needs_quotes, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text)
    return text.fill_null("")


def _joined(*parts: pa.Array | str) -> pa.StringArray:
    return pc.binary_join_element_wise(*parts, "")


def _binary(schema: pa.Schema, batches: Batches, open_writer: Callable[..., Any]) -> Iterator[bytes]:
    """Arrow's writers count their own position, so the buffer can be emptied under them."""
    buffer = io.BytesIO()
    with open_writer(buffer, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
