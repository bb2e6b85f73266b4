"""Splits a block of text into columns of text, keeping each row's line number.

Arrow's CSV reader does the splitting. It does not handle comments, padding or ragged rows, and it silently
accepts a misplaced quote. So the lines are first checked and tidied, in steps that clean text skips.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from pregel.ingest.edgelist.cells import BadRow, matches, refuse
from pregel.ingest.edgelist.dialect import COMMENT, SEPARATORS, ZERO_BYTE, Dialect

MAX_ROW_BYTES = 1 << 20

_QUOTED = r'"(?:[^"]|"")*"'
_NEWLINE, _SPACE, _TAB = b"\n \t"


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
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
        text = _strings(data, np.concatenate([[0], ends + 1]))
        try:
            text.validate(full=True)
        except pa.ArrowInvalid:
            try:
                data.decode()
            except UnicodeDecodeError as error:
                cause = "the text is not UTF-8: name its encoding, as in --encoding cp1252"
                raise BadRow(data.count(b"\n", 0, error.start), cause) from None
        if (zero := data.find(0)) >= 0:
            raise BadRow(data.count(b"\n", 0, zero), ZERO_BYTE)
        return cls(text, np.arange(len(ends)))

    def after(self, count: int) -> "Lines":
        return Lines(self.text[count:], self.numbers[count:])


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
    data, offsets = _content(lines.text)
    content, is_start = data.tobytes(), np.ones(len(offsets), bool)
    inside = r'(?:[^"]|"")*+(?:"|\Z)'
    closing = re.compile(rf'{inside}(?:{before_field}"{inside}|.)*+\n?'.encode())
    for line in opening.tolist():
        if is_start[line] and (match := closing.match(content, offsets[line + 1])):
            is_start[line + 1 : np.searchsorted(offsets, match.end())] = False
    starts = np.flatnonzero(is_start)
    return Lines(_strings(content, offsets[starts]), lines.numbers[starts[:-1]])


def drop_empty(lines: Lines, separator: str, quoted: bool, counts: Counter[str]) -> Lines:
    """Drops comments, which it counts, and rows with nothing in their fields."""
    if not len(lines.text):
        return lines
    data, offsets = _content(lines.text)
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


def split_fields(text: pa.Array, dialect: Dialect, quoted: bool) -> list[pa.Array]:
    """The keys, any weight, and the kept columns, without quotes or the spaces around them."""
    separator = dialect.separator
    text = _unpadded(text, separator, quoted)
    wanted = [at for at in dialect.columns if at is not None]
    try:
        return _parse(text, separator, quoted, len(dialect.names), [*wanted, *dialect.kept.values()])
    except pa.ArrowInvalid:
        return _parse_ragged(text, dialect, quoted, wanted)


def _parse_ragged(text: pa.Array, dialect: Dialect, quoted: bool, wanted: list[int]) -> list[pa.Array]:
    """Parses rows of each length separately, as Arrow needs. Empty fields at a row's end do not count."""
    separator, most = dialect.separator, len(dialect.names)
    text = pc.utf8_rtrim(text, f"{separator}\r\n")
    bare = pc.replace_substring_regex(text, f"(^|[{separator}]){_QUOTED}", r"\1") if quoted else text
    widths = pc.count_substring(bare, separator).to_numpy() + 1

    def cause(row: int) -> str:
        if widths[row] == 1 and len(wanted) > 1:
            return f"the row has one field, and an edge needs two (the separator is {SEPARATORS[separator]})"
        if widths[row] <= max(wanted):
            roles = zip(("source", "target", "weight") if wanted[1:] else ("key",), wanted, strict=False)
            return f"the {next(role for role, at in roles if at >= widths[row])} is missing"
        if dialect.header:
            return f"the row has {widths[row]} fields and the header {most}: quote keys that hold a separator"
        return (
            f"the row has {widths[row]} fields and the first has {most}: quote keys that hold a separator, "
            "give every row a weight or none, or choose fields with --columns 1,2"
        )

    refuse((widths <= max(wanted)) | (widths > most) & (not dialect.open_ended), cause)
    newline, nothing = (pa.scalar(own, pa.large_string()) for own in ("\n", ""))
    text = pc.binary_join_element_wise(text, newline, nothing)
    groups = {width: np.flatnonzero(widths == width) for width in np.unique(widths).tolist()}
    wanted = [*wanted, *dialect.kept.values()]
    parts = [_parse(text.take(rows), separator, quoted, width, wanted) for width, rows in groups.items()]
    order = np.argsort(np.concatenate(list(groups.values())), kind="stable")
    return [pa.concat_arrays(column).take(order) for column in zip(*parts, strict=True)]


def _parse(text: pa.Array, separator: str, quoted: bool, width: int, wanted: list[int]) -> list[pa.Array]:
    data, _ = _content(text)
    names = list(map(str, wanted))
    table = csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(data)),
        csv.ParseOptions(delimiter=separator, quote_char='"' if quoted else False, newlines_in_values=quoted),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.large_string()),
            include_columns=list(dict.fromkeys(names)),
            include_missing_columns=True,
        ),
    )
    return [table[name].combine_chunks().fill_null("") for name in names]


def _unpadded(text: pa.Array, separator: str, quoted: bool) -> pa.Array:
    """Removes the blanks around fields. Where blanks are the separator, each run of them becomes one."""
    data, offsets = _content(text)
    blank = data == _SPACE
    if separator != "\t":
        blank |= data == _TAB
    if not blank.any():
        return text
    if separator == " " and quoted:
        text = pc.replace_substring_regex(text, rf"[ \t]*({_QUOTED}|[^ \t\r\n]+)[ \t]*", r"\1 ")
        return pc.replace_substring_regex(text, r" \r*\n$", "\n")
    ends_field = (data == _NEWLINE) | (data == ord("\r"))
    if separator != " ":
        ends_field |= data == ord(separator)
    # A run of blanks never ends the data, since a line end does.
    changes = np.flatnonzero(np.diff(blank, prepend=False))
    starts, ends = changes[::2], changes[1::2]
    outer = ends_field[starts - 1] | ends_field[ends]
    if separator == " ":
        data, starts = np.where(blank, np.uint8(_SPACE), data), starts + ~outer
    elif quoted and outer.any():
        pad, bare = _pad(separator), rf"(?:[^{separator}\r\n]*[^{separator} \t\r\n])?"
        return pc.replace_substring_regex(
            text, rf"{pad}({_QUOTED}|{bare}){pad}([{separator}]|\r*\n)", r"\1\2"
        )
    else:
        starts, ends = starts[outer], ends[outer]
    starts, ends = starts[starts < ends], ends[starts < ends]
    if not len(starts):
        return _strings(data, offsets)
    steps = np.zeros(len(data), np.int8)
    steps[starts], steps[ends] = 1, -1
    data = data[np.cumsum(steps, dtype=np.int8) == 0]
    return _strings(data, np.concatenate([[0], np.flatnonzero(data == _NEWLINE) + 1]))


def _pad(separator: str) -> str:
    return "[ ]*" if separator == "\t" else "[ \t]*"


def _strings(data: bytes | bytearray | NDArray[np.uint8], offsets: NDArray[np.int64]) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def _content(text: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The bytes of all the strings, and where each starts in them."""
    _, offsets, data = text.buffers()
    own_offsets = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(data, np.uint8)[own_offsets[0] : own_offsets[-1]], own_offsets - own_offsets[0]
