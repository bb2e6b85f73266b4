"""A table as an Excel workbook of one sheet.

A spreadsheet guesses the types and the encoding of a CSV file, and so turns `007` into 7. In a workbook each
cell has its type, and text is never run as a formula.
"""

import datetime
import io
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from pregel.errors import BadParameter
from pregel.graph.key_spelling import shown

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # The header takes one more row.

_TEXT, _MOMENT = pa.large_string(), pa.timestamp("us")
_ROWS_AT_ONCE = 1 << 12
_EXACT_BELOW = 1e15  # A spreadsheet keeps 15 digits of a number.
_FIRST_MOMENT = datetime.datetime(1900, 3, 1)  # Spreadsheets disagree about the days before it.
_NUMBER_FORMATS = {pa.int64(): "0", pa.date32(): "yyyy-mm-dd", _MOMENT: "yyyy-mm-dd hh:mm:ss"}

Column = tuple[str, pa.Array]


def encode(schema: pa.Schema, batches: Iterable[pa.RecordBatch], as_json: Callable[[object], str]) -> bytes:
    """The rows are held in memory, because the longest list decides how many columns there are."""
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        if (rows := rows + len(batch)) > MAX_ROWS:
            raise _too_large(f"a sheet holds {MAX_ROWS:,} rows below its header, and there are more")
    table = pa.Table.from_batches(held, schema)
    columns: list[Column] = []
    for name, cells in zip(schema.names, table.columns, strict=True):
        for column in _spread(name, shown(cells.combine_chunks()), MAX_COLUMNS - len(columns)):
            columns.append(_storable(*column, as_json))

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        _write_sheet(book, columns)
    return file.getvalue()


def _too_large(cause: str) -> BadParameter:
    return BadParameter(f"cannot write a workbook: {cause}. Write .csv or .parquet instead")


def _spread(name: str, cells: pa.Array, columns_left: int) -> Iterator[Column]:
    """A list gets a column for each position, so that a spreadsheet can sort and filter by it."""
    is_list = pa.types.is_large_list(cells.type) or pa.types.is_list(cells.type)
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0)) if is_list else np.empty(0, int)
    if (count := lengths.max(initial=1)) > columns_left:
        raise _too_large(f"a sheet holds {MAX_COLUMNS:,} columns, and {name!r} needs more")
    if not is_list:
        yield name, cells
        return
    starts = np.asarray(cells.offsets)[:-1]
    for position in range(count):
        yield (
            f"{name}_{position + 1}",
            cells.values.take(pa.array(starts + position, mask=lengths <= position)),
        )


def _storable(name: str, cells: pa.Array, as_json: Callable[[object], str]) -> Column:
    """A column becomes text if a spreadsheet would change any of its values."""
    kind = cells.type
    if pa.types.is_nested(kind):
        cells = pa.array([cell if cell is None else as_json(cell) for cell in cells.to_pylist()], _TEXT)
    elif pa.types.is_integer(kind):
        if not pc.greater_equal(pc.abs(cells.cast(pa.float64(), safe=False)), _EXACT_BELOW).true_count:
            return name, cells.cast(pa.int64())
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        moments = cells.cast(_MOMENT, safe=False)  # A spreadsheet has no time zones, so this gives UTC.
        if not pc.or_(pc.less(moments, _FIRST_MOMENT), pc.greater(moments, datetime.datetime.max)).true_count:
            return name, cells.cast(pa.date32()) if pa.types.is_date(kind) else moments
    elif pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return name, cells
    cells = cells.cast(_TEXT)
    if pc.greater(pc.utf8_length(cells), MAX_CHARACTERS).true_count:
        raise _too_large(f"a cell holds {MAX_CHARACTERS:,} characters, and {name!r} has a longer text")
    return name, cells


def _write_sheet(book: Any, columns: list[Column]) -> None:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    styles = {kind: book.add_format({"num_format": code}) for kind, code in _NUMBER_FORMATS.items()}
    sheet.freeze_panes(1, 0)
    for position, (name, cells) in enumerate(columns):
        sheet.set_column(position, position, _width(name, cells), styles.get(cells.type))
        sheet.write_string(0, position, name, bold)
    for first in range(0, len(columns[0][1]), _ROWS_AT_ONCE):
        parts = (cells[first : first + _ROWS_AT_ONCE].to_pylist() for _, cells in columns)
        for row, values in enumerate(zip(*parts, strict=True), first + 1):
            for position, value in enumerate(values):
                # `write` would take some texts for formulas or links.
                if isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
                    sheet.write_string(row, position, str(value))
                else:
                    sheet.write(row, position, value)


def _width(name: str, cells: pa.Array) -> int:
    """In characters. A date or a number in too narrow a column would be shown as `###`."""
    longest = pc.max(pc.utf8_length(cells[:1000].cast(_TEXT))).as_py() or 0
    return min(max(len(name), longest, 10), 50) + 2
