"""A table that a library has read, written again as text so that it is read as any other table is."""

import datetime
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pregel.mapreduce.input_files import InputFile
from pregel.schema.options import Decimal

_CHUNK = 1 << 20


@dataclass(frozen=True)
class ConvertedFile(InputFile):
    """It has the path of the real file, and a line for each of that file's rows."""

    text: bytes = field(default=b"", repr=False)
    format: str = ""  # of the real file
    sheet: str | None = None

    @classmethod
    def of(
        cls, file: InputFile, lines: Iterable[str], format: str, sheet: str | None = None
    ) -> "ConvertedFile":
        """Like any file that has been given an encoding, it is one input split."""
        text = "".join(f"{line}\n" for line in lines).encode(errors="replace")
        return cls(file.path, len(text), None, "utf-8", None, file.partition, text, format, sheet)

    def head(self, size: int) -> bytes:
        return self.text[:size]

    def chunks(self, start: int = 0, end: int = 0) -> Iterator[tuple[int, bytes]]:
        return ((0, self.text[at : at + _CHUNK]) for at in range(0, len(self.text), _CHUNK))


def csv_line(cells: Sequence[object], decimal: Decimal | None) -> str:
    """All text is quoted, so that none is taken for a comment or a separator."""
    return ",".join(_csv_cell(cell, decimal) for cell in cells)


def _csv_cell(cell: object, decimal: Decimal | None) -> str:
    match cell:
        case None | "":
            return ""
        case str():
            return '"' + cell.strip().replace('"', '""') + '"'
        case float() if cell.is_integer() and abs(cell) <= 2**53:
            return str(int(cell))
        case float() if decimal == "comma":  # The option is meant for the numbers that were typed as text.
            return f'"{cell}"'.replace(".", ",")
        case bool() | int() | float():
            return str(cell).lower()
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case list() | dict():
            return _csv_cell(json.dumps(cell, ensure_ascii=False), decimal)
    return _csv_cell(str(cell), decimal)
