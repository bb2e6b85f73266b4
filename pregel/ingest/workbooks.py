"""Reads a sheet of an Excel or OpenDocument workbook, through calamine."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from pregel.errors import BadInput, PregelError
from pregel.ingest.column_names import UNORDERED_RANK, named_pairs
from pregel.ingest.edgelist.converted import ConvertedFile, csv_line
from pregel.ingest.edgelist.dialect import MAX_TITLES
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option

_OPENING = rb"(?s)\xd0\xcf\x11\xe0|PK\x03\x04.*(\[Content_Types\]|_rels/|xl/|docProps/|opendocument)"
_EDGE_SHEET = r"(?i)\s*(edges?|links|relationships|connections)([ _]?list)?\s*"
_VERTEX_SHEET = r"(?i)\s*(vertices|vertex|nodes?|elements)([ _]?list)?\s*"
# calamine holds every cell of the rectangle that a sheet fills in memory, even the empty ones.
_MAX_CELLS = 100_000_000


def is_workbook(head: bytes) -> bool:
    return bool(re.match(_OPENING, head))


def open_sheet(file: InputFile, options: IngestOptions, of_vertices: bool) -> ConvertedFile:
    """A formula gives the value that was saved with it, and an error such as #DIV/0! an empty cell."""
    from python_calamine import CalamineWorkbook

    content = file.content()
    with _translating_errors(file):
        _check_size(file, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _chosen_sheet(file, book, options, of_vertices)
        rows = sheet.to_python()
    above = [""] * sheet.start[0] if rows else []  # With these, a line's number is that of its row.
    lines = (csv_line(row, options.decimal) for row in rows)
    return ConvertedFile.of(file, [*above, *lines], "workbook", sheet.name)


def _chosen_sheet(file: InputFile, book: Any, options: IngestOptions, of_vertices: bool) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    option_name, wanted = ("vertex_sheet", options.vertex_sheet) if of_vertices else ("sheet", options.sheet)
    listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted:
        for entry in listed:
            if entry.name.strip().casefold() == wanted.strip().casefold():
                return _sheet(book, entry.name)
        names = ", ".join(repr(sheet.name) for sheet in listed)
        raise BadInput(f"{file.path} has no sheet {wanted!r}: {option(option_name)} takes {names}")
    visible = (_sheet(book, info.name) for info in listed if info.visible == SheetVisibleEnum.Visible)
    sheets = [sheet for sheet in visible if sheet.height]
    if not sheets:
        raise BadInput(f"{file.path} has no visible sheet with anything on it")
    usual_name = _VERTEX_SHEET if of_vertices else _EDGE_SHEET
    named = [sheet for sheet in sheets if re.fullmatch(usual_name, sheet.name)]
    fitting = [sheet for sheet in sheets if _names_two_ends(sheet) != of_vertices]
    # A second sheet of edges, such as another month's, is never passed over unasked.
    has_other_edge_sheet = not of_vertices and any(sheet not in named for sheet in fitting)
    for candidates in (sheets, fitting, [] if has_other_edge_sheet else named):
        if len(candidates) == 1:
            return candidates[0]
    choices = " or ".join(option(option_name, sheet.name) for sheet in sheets[:20])
    raise BadInput(f"{file.path} has several sheets, and one is read at a time: choose with {choices}")


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _names_two_ends(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=MAX_TITLES + 1)
    return any(pair.rank < UNORDERED_RANK for row in rows for pair in named_pairs(list(map(str, row))))


def _check_size(file: InputFile, content: bytes) -> None:
    """Refuses what would not fit in memory, since calamine would end the process."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        file.check_unpacked(sum(member.file_size for member in archive.infolist()), file.size)
        for name in filter(re.compile(r"(?i).*worksheets/[^/]*\.xml").fullmatch, archive.namelist()):
            text = archive.read(name)
            letters = max(
                {b"A", *re.findall(rb""" r=["']([A-Z]+)\d""", text)}, key=lambda name: (len(name), name)
            )
            rows = max(map(int, re.findall(rb""" r=["'][A-Z]*(\d+)""", text)), default=0)
            columns = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1][:8]))
            if rows * columns > _MAX_CELLS:
                raise BadInput(
                    f"{file.path} has a sheet that reaches row {rows:,} and column {letters.decode():.8}. "
                    f"The limit is {_MAX_CELLS:,} cells: delete stray cells, or save the sheet as CSV"
                )


@contextlib.contextmanager
def _translating_errors(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (PregelError, MemoryError):
        raise
    except BaseException as error:
        # An error in Rust's own code arrives as a `PanicException`, which is no `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise BadInput(
            f"{file.path} cannot be read as a workbook: {str(error)[:200]}. Save the sheet as CSV"
        ) from None
