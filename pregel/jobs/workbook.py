"""A table as an Excel workbook of one sheet.

A spreadsheet guesses the types and the encoding of a CSV file, and so turns `007` into 7. In a workbook each
cell has its type, and text is never run as a formula. Arrow makes the cells' XML a column at a time.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadParameter
from pregel.graph.key_spelling import shown

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # The header takes one more row.

_TEXT = pa.large_string()
_CELLS_AT_ONCE = 1 << 18
_EXACT_BELOW = 1e15  # A spreadsheet keeps 15 digits of a number.
_DAY = 86_400_000_000  # in microseconds
_DAY_OF_1970 = 25_569  # as a spreadsheet counts days
_FIRST_DAY, _LAST_DAY = 61, 2_958_465  # 1 March 1900, before which spreadsheets disagree, and the end of 9999
_HEADER, _DATE, _TIMESTAMP, _INTEGER = range(1, 5)  # positions among the `cellXfs` below

# What XML cannot hold is written as `_x0001_`. So is the underscore of text that has this form already.
_UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_ESCAPE = "x[0-9A-Fa-f]{4}_"

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATIONS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_KIND = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_PARTS = {
    "[Content_Types].xml": f"""<Types xmlns="{_SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{_KIND}.sheet.main+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_KIND}.worksheet+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{_KIND}.styles+xml"/></Types>""",
    "_rels/.rels": f"""<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
<Relationship Id="rId1" Type="{_RELATIONS}/officeDocument" Target="xl/workbook.xml"/></Relationships>""",
    "xl/workbook.xml": f"""<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">
<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>""",
    "xl/_rels/workbook.xml.rels": f"""<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
<Relationship Id="rId1" Type="{_RELATIONS}/worksheet" Target="worksheets/sheet1.xml"/>
<Relationship Id="rId2" Type="{_RELATIONS}/styles" Target="styles.xml"/></Relationships>""",
    "xl/styles.xml": f"""<styleSheet xmlns="{_MAIN}">
<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>
<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="5"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="1" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>""",
}
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)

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
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in _PARTS.items():
            archive.writestr(name, _DECLARATION + part)
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            size = 0
            for text in _sheet(columns, rows):
                if (size := size + len(text)) > zipfile.ZIP64_LIMIT:
                    raise _too_large("the sheet would take over 2 GB once it is opened")
                sheet.write(text)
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
            return name, cells
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        if not pc.or_(pc.less(days := _days(cells), _FIRST_DAY), pc.greater(days, _LAST_DAY)).true_count:
            return name, cells
    elif pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return name, cells
    cells = cells.cast(_TEXT)
    if pc.greater(pc.utf8_length(cells), MAX_CHARACTERS).true_count:
        raise _too_large(f"a cell holds {MAX_CHARACTERS:,} characters, and {name!r} has a longer text")
    return name, cells


def _days(moments: pa.Array) -> pa.Array:
    """A spreadsheet has no time zones, so a time that has one is given in UTC."""
    microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return pc.add(pc.divide(microseconds.cast(pa.float64(), safe=False), float(_DAY)), _DAY_OF_1970)


def _sheet(columns: list[Column], rows: int) -> Iterator[bytes]:
    widths = "".join(
        f'<col min="{number}" max="{number}" width="{_width(*column)}" customWidth="1"/>'
        for number, column in enumerate(columns, 1)
    )
    letters = [_letters(position) for position in range(len(columns))]
    yield (
        f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><dimension ref="A1:{letters[-1]}{rows + 1}"/>'
        f"{_FROZEN_HEADER}<cols>{widths}</cols><sheetData>"
    ).encode()
    yield _rows(1, letters, [_text_cells(pa.array([name], _TEXT), _HEADER) for name, _ in columns])
    step = _CELLS_AT_ONCE // len(columns)
    for first in range(0, rows, step):
        yield _rows(first + 2, letters, [_cells(cells[first : first + step]) for _, cells in columns])
    yield b"</sheetData></worksheet>"


def _width(name: str, cells: pa.Array) -> int:
    """In characters. A date or a number in too narrow a column would be shown as `###`."""
    longest = pc.max(pc.utf8_length(cells[:1000].cast(_TEXT))).as_py() or 0
    return min(max(len(name), longest, 10), 50) + 2


def _letters(position: int) -> str:
    """Columns are named A to Z, then AA, and so on."""
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def _rows(first: int, letters: list[str], columns: list[pa.Array]) -> bytes:
    numbers = pa.array(np.arange(first, first + len(columns[0]))).cast(_TEXT)
    cells = [
        _joined(f'<c r="{letter}', numbers, '"', column, "</c>").fill_null("")
        for letter, column in zip(letters, columns, strict=True)
    ]
    lines = _joined('<row r="', numbers, '">', *cells, "</row>")
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("", _TEXT))
    return bytes(text[0].as_buffer())


def _cells(column: pa.Array) -> pa.Array:
    """What follows each cell's address in its XML. An empty cell is null."""
    kind = column.type
    if kind == _TEXT:
        return _text_cells(column)
    if pa.types.is_boolean(kind):
        return _joined(' t="b"><v>', column.cast(pa.int8()).cast(_TEXT), "</v>")
    if pa.types.is_floating(kind):
        text = column.cast(_TEXT)
        return pc.if_else(pc.is_finite(column), _joined("><v>", text, "</v>"), _text_cells(text))
    style = _INTEGER if pa.types.is_integer(kind) else _DATE if pa.types.is_date(kind) else _TIMESTAMP
    return _joined(f' s="{style}"><v>', (column if style == _INTEGER else _days(column)).cast(_TEXT), "</v>")


def _text_cells(text: pa.Array, style: int = 0) -> pa.Array:
    if pc.match_substring_regex(text, f"{_UNWRITABLE}|_{_ESCAPE}").true_count:
        text = pa.array([cell and _escaped(cell) for cell in text.to_pylist()], _TEXT)
    for character, entity in ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"):
        text = pc.replace_substring(text, character, entity)
    return _joined(f' s="{style}" t="inlineStr"><is><t xml:space="preserve">', text, "</t></is>")


def _escaped(text: str) -> str:
    return re.sub(f"{_UNWRITABLE}|_(?={_ESCAPE})", lambda found: f"_x{ord(found[0]):04X}_", text)


def _joined(*parts: pa.Array | str) -> pa.Array:
    texts = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*texts)
