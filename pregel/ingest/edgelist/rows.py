"""Splits a block of text into lines and fields, keeping each row's line number.

This is for what Arrow's CSV reader cannot do: comments, padding, ragged rows, and naming a faulty line.
"""

import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.string_buffers import content_of, invalid_utf8_offset, strings
from pregel.ingest.edgelist.cells import BadRow, matches
from pregel.schema.mentions import option

MAX_ROW_BYTES = 1 << 20
COMMENT = r"[ \t]*[#%](?:[ \t\r\n#%]|$)"
NOT_UTF8 = f"is not UTF-8: name its encoding, as in {option('encoding', 'cp1252')}"
ZERO_BYTE = (
    f"this is not UTF-8 text, as it has a zero byte. If it is UTF-16, use {option('encoding', 'utf-16-le')}"
)

_QUOTED = r'"(?:[^"]|"")*"'


class Misquoted(BadRow):
    """A quote stands where no writer that quotes fields would leave one."""


class Unclosed(BadRow):
    """A quoted field goes on past the end of its line."""

    def __init__(self, row: int, cause: str = "a quote opens a field, and none closes it") -> None:
        super().__init__(row, cause)


class Lines(NamedTuple):
    text: pa.Array  # each with its line end
    numbers: NDArray[np.intp]

    @classmethod
    def of(cls, data: bytes | bytearray) -> "Lines":
        """`data` ends with a line end."""
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        if (invalid := invalid_utf8_offset(data)) is not None:
            raise BadRow(data.count(b"\n", 0, invalid), f"the text {NOT_UTF8}")
        if (zero := data.find(0)) >= 0:
            raise BadRow(data.count(b"\n", 0, zero), ZERO_BYTE)
        return cls(strings(data, np.concatenate([[0], ends + 1])), np.arange(len(ends)))

    def after(self, count: int) -> "Lines":
        return Lines(self.text[count:], self.numbers[count:])


class Fields(NamedTuple):
    """Row i has `cells[offsets[i]:offsets[i + 1]]`, without quotes or the spaces around them."""

    cells: pa.Array
    offsets: NDArray[np.int32]

    def column(self, at: int) -> pa.Array:
        """Rows that are too short have an empty cell."""
        places = self.offsets[:-1] + at
        return self.cells.take(pa.array(places, mask=places >= self.offsets[1:])).fill_null("")

    def places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each cell's row, and its place in that row."""
        rows = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
        return rows, np.arange(len(rows)) - self.offsets[rows]

    def is_filled(self) -> NDArray[np.bool_]:
        return np.asarray(pc.binary_length(self.cells)) > 0

    def rows(self) -> list[list[str]]:
        cells = self.cells.to_numpy(zero_copy_only=False).tolist()
        return [cells[start:end] for start, end in itertools.pairwise(self.offsets.tolist())]


def join_quoted(lines: Lines, separator: str, may_join: bool) -> tuple[Lines, bytes]:
    """Joins the lines that a quoted field spans into one row.

    If the block ends inside such a field, that last row is returned apart, to be put before the next block.
    """
    pad = _pad(separator)
    # Between tabs a bare field has no quote at all. Elsewhere it may have one inside, as in 5" disk.
    inner = '"' if separator == "\t" else ""
    stops = " \t" if separator == " " else separator
    between = "[ \t]+" if separator == " " else f"{pad}[{separator}]{pad}"
    field = rf'(?:{_QUOTED}|[^" \t\r\n{stops}][^{inner}\r\n{stops}]*|)'
    opening = rf"{pad}(?:{field}{between})*"
    row = rf"{opening}{field}{pad}\r*\n"
    irregular = np.flatnonzero(~matches(lines.text, f"^(?:{COMMENT}|{row}$)"))
    if not len(irregular):
        return lines, b""
    unclosed = rf'^{opening}"(?:[^"]|"")*$'
    if may_join:
        lines = _joined(lines, irregular[matches(lines.text.take(irregular), unclosed)], f"[{stops}]{pad}")
        irregular = np.flatnonzero(~matches(lines.text, f"^(?:{COMMENT}|{row}$)"))
    if not len(irregular):
        return lines, b""
    first, number = lines.text[irregular[0] : irregular[0] + 1], int(lines.numbers[irregular[0]])
    if not matches(first, unclosed)[0]:
        if matches(first, r'^[^"]*\r[^\n]')[0]:
            raise BadRow(
                number, "a carriage return stands inside the line: save it with one kind of line end"
            )
        raise Misquoted(
            number, 'a field goes on after its closing quote: quote all of it, and write "" for each " inside'
        )
    rest = first[0].as_py().encode()
    if not may_join or len(rest) > MAX_ROW_BYTES:
        raise Unclosed(number)
    return Lines(lines.text[:-1], lines.numbers[:-1]), rest


def _joined(lines: Lines, opening: NDArray[np.intp], before_field: str) -> Lines:
    """Joins to each of the `opening` lines those up to the end of its row, or else of the block."""
    data, offsets = content_of(lines.text)
    content, is_start = data.tobytes(), np.ones(len(offsets), bool)
    inside = r'(?:[^"]|"")*+(?:"|\Z)'
    closing = re.compile(rf'{inside}(?:{before_field}"{inside}|.)*+\n?'.encode())
    for line in opening.tolist():
        if is_start[line] and (match := closing.match(content, offsets[line + 1])):
            is_start[line + 1 : np.searchsorted(offsets, match.end())] = False
    starts = np.flatnonzero(is_start)
    return Lines(strings(content, offsets[starts]), lines.numbers[starts[:-1]])


def drop_empty(lines: Lines, separator: str, quoted: bool, counts: Counter[str]) -> Lines:
    """Drops comments, which it counts, and rows with nothing in their fields."""
    if not len(lines.text):
        return lines
    data, offsets = content_of(lines.text)
    may_start_empty = np.zeros(256, bool)
    may_start_empty[list(f'#%" \t\r\n{separator}'.encode())] = True
    suspects = np.flatnonzero(may_start_empty[data[offsets[:-1]]])
    if not len(suspects):
        return lines
    text, gap = lines.text.take(suspects), rf"[ \t\r\n{separator}]"
    comments = matches(text, f"^{COMMENT}")
    blanks = matches(text, rf'^(?:(?:"")?{gap})*$' if quoted else f"^{gap}*$")
    counts["comments"] += int(comments.sum())
    keep = np.ones(len(lines.text), bool)
    keep[suspects[comments | blanks]] = False
    return lines if keep.all() else Lines(lines.text.filter(keep), lines.numbers[keep])


def split_rows(text: pa.Array, separator: str, quoted: bool) -> Fields:
    """Splits rows of any lengths. A space stands for any run of spaces and tabs."""
    blanks, pad = " " if separator == "\t" else " \t", _pad(separator)
    text = pc.ascii_trim(text, f"{blanks}\r\n")
    if quoted:
        # A zero byte, which no text holds, takes the place of each separator that is outside quotes.
        field = (
            rf"({_QUOTED}|[^ \t]+)[ \t]+"
            if separator == " "
            else rf"{pad}({_QUOTED}|[^{separator}]*?){pad}[{separator}]"
        )
        ended = pc.binary_join_element_wise(text, *(pa.scalar(mark, text.type) for mark in (separator, "")))
        rows = pc.split_pattern(
            pc.utf8_slice_codeunits(pc.replace_substring_regex(ended, field, "\\1\0"), 0, -1), "\0"
        )
        inner = pc.replace_substring(pc.utf8_slice_codeunits(rows.values, 1, -1), '""', '"')
        cells = pc.if_else(matches(rows.values, f"^{_QUOTED}$"), inner, rows.values)
    else:
        rows = pc.ascii_split_whitespace(text) if separator == " " else pc.split_pattern(text, separator)
        is_padded = separator != " " and any((content_of(text)[0] == ord(blank)).any() for blank in blanks)
        cells = pc.ascii_trim(rows.values, blanks) if is_padded else rows.values
    return Fields(cells, rows.offsets.to_numpy())


def _pad(separator: str) -> str:
    return "[ ]*" if separator == "\t" else "[ \t]*"
