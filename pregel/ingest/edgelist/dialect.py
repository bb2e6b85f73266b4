"""How a text file is laid out, and the sample of its first lines from which that is learnt."""

import codecs
import functools
import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from pregel.ingest.columns import SAMPLE_ROWS, EdgeColumns
from pregel.ingest.edgelist.cell_types import Locale
from pregel.ingest.edgelist.cells import BadRow
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.rows import COMMENT, ZERO_BYTE, split_rows
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option
from pregel.schema.options import DateOrder, Decimal, Separator

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "spaces"}  # the likelier first

_STATED_SEPARATOR = re.compile(r'(?i)"?sep=([\t;,| ])"?[;,]*')  # a first line that Excel reads and writes

_SAMPLE_BYTES = 1 << 17  # No input split is smaller.
_MAX_PREAMBLE_BYTES = 1 << 24
MAX_TITLES, _MAX_FIELDS = 10, 1 << 14
_COMMENT = re.compile(COMMENT)
_QUOTED_FIELD = r'(?<![^,;|\t \n])"(?:[^"]++|"")*+"(?=[,;|\t \n])'
_RECORD = re.compile(rf'{COMMENT}(?:(?<!\n).*\n)?|(?:[^"\n]++|{_QUOTED_FIELD}|.)*+\n')


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    newline: bytes
    skip: int  # lines before the first edge
    long_preamble: bool  # whether those lines may reach past the file's first input split
    titles: Sequence[str] = ()  # lines of prose above the table, as spreadsheets have
    header: list[str] | None = None
    names: Sequence[str] = ("1", "2")  # of the file's own columns, and then of those of its partition
    width: int = 2  # how many of them are the file's own
    choice: EdgeColumns = field(default_factory=EdgeColumns)
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    open_ended: bool = False  # whether a row may have more fields than there are names
    header_is_edge: bool | None = False  # whether a later copy of the header is an edge; None if ambiguous

    @property
    def columns(self) -> tuple[int | None, ...]:
        """The positions of the keys, and then of the weight."""
        return self.choice.chosen

    @property
    def locale(self) -> Locale:
        return Locale(self.separator, self.decimal, self.date_order)

    @property
    def kept(self) -> Mapping[str, int]:
        return self.choice.kept


class Record(NamedTuple):
    line: int
    text: str


class Sample(NamedTuple):
    """The start of a file."""

    records: list[Record]  # without comments and blank lines
    comments: list[Record]
    newline: bytes
    is_long: bool  # whether it took so much text that it may reach past the file's first input split
    separator: str | None  # if a first line such as sep=; states it

    def rows(self, separator: str, most: int | None = None) -> list[list[str]]:
        return split_records([record.text for record in self.records[:most]], separator)

    def separators(self) -> list[str]:
        """The separators that occur in the sample, the likelier first."""
        text = "".join([record.text for record in self.records])
        return [separator for separator in SEPARATORS if any(mark in text for mark in _marks(separator))]

    def dialect(self, separator: str, first: int = 0) -> Dialect:
        """A dialect with no header and the default columns, whose rows begin with the record `first`."""
        above = self.records[first - 1] if first else Record(-1 + bool(self.separator), "")
        return Dialect(separator, self.newline, above.line + 1 + above.text.count("\n"), self.is_long)


def sample(file: InputFile) -> Sample:
    for size in (_SAMPLE_BYTES, 16 * _SAMPLE_BYTES, _MAX_PREAMBLE_BYTES):
        head = file.head(size + 1)
        whole, head = len(head) <= size, head[:size].removeprefix(codecs.BOM_UTF8)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise BadRow(0, f"the text is UTF-16, not UTF-8: use {option('encoding', 'utf-16')}")
        if (zero := head.find(0)) >= 0:
            raise BadRow(head.count(b"\n", 0, zero), ZERO_BYTE)
        newline = b"\r" if head.count(b"\r") > 2 * head.count(b"\n") else b"\n"
        text = re.sub("\r\n?", "\n", head.decode(errors="replace")).replace("\n\ufeff", "\n")
        text = text + "\n" if whole else text[: text.rfind("\n") + 1]
        records, comments, line = [], [], 0
        for row in _rows_of(text):
            if ("#" in row or "%" in row) and _COMMENT.match(row):
                comments.append(Record(line, row))
            elif len(row) >= _MAX_FIELDS and max(map(row.count, SEPARATORS)) >= _MAX_FIELDS:
                raise BadRow(line, f"the row has over {_MAX_FIELDS:,} fields, which is the limit")
            elif row.strip():
                records.append(Record(line, row))
            line += 1 + row.count("\n")
            if len(records) == SAMPLE_ROWS:
                break
        if whole or len(records) > 2 * MAX_TITLES:
            break
    if not records and not whole:
        raise BadRow(
            line, f"there is no edge in the first {_MAX_PREAMBLE_BYTES >> 20} MiB, which is the limit"
        )
    stated = _STATED_SEPARATOR.fullmatch(records[0].text) if records else None
    return Sample(records[bool(stated) :], comments, newline, len(head) > _SAMPLE_BYTES, stated and stated[1])


def given_separator(file: InputFile, name: Separator | None) -> str | None:
    """The separator that the user has named. A workbook has none, although it is read as text."""
    marks = {own_name: mark for mark, own_name in SEPARATORS.items()}
    return marks[name] if name and not isinstance(file, ConvertedFile) else None


def _rows_of(text: str) -> Iterator[str]:
    """The lines without their ends. Lines that one quoted field spans are one row."""
    start, last_quote = 0, text.rfind('"')
    while start <= last_quote and (match := _RECORD.match(text, start)):
        yield match[0].removesuffix("\n")
        start = match.end()
    yield from text[start:].split("\n")[:-1]


def split_records(texts: Sequence[str], separator: str) -> list[list[str]]:
    """Python splits a plain sample in less time than Arrow takes to compile the patterns for any other."""
    text = "\n".join([*texts, ""])
    if text.count("\n") == len(texts) and _plain_rows(separator).fullmatch(text):
        return [row.split(separator) for row in text.replace('"', "").split("\n")[:-1]]
    return split_rows(pa.array(texts, pa.large_string()), separator, '"' in text).rows()


@functools.cache
def _plain_rows(separator: str) -> re.Pattern[str]:
    """Rows whose fields have no padding, and hold no quote, separator or line end."""
    word, quoted = rf'[^"\t-\r {separator}]++', rf'"[^"\t-\r{separator}]*+"'
    field = f"(?:{word}|{quoted})" if separator == " " else f"(?:{word}(?: ++{word})*+|{quoted}|)"
    return re.compile(rf"(?:{field}(?:[{separator}]{field})*+\n)*+")


def _marks(separator: str) -> str:
    return string.whitespace if separator == " " else separator
