"""Scans the rows of a table that mysqldump wrote, in compiled code.

mysqldump escapes the line ends in strings, so text that begins with a line begins between two rows. A line
holds a whole INSERT, or one row of it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pregel.compiler.buffers import (
    Bytes,
    Ints,
    allocate,
    find,
    inlined,
    kernel,
    nonliteral,
    subroutine,
    unsigned,
)
from pregel.graph.string_buffers import strings
from pregel.ingest.mediawiki.scanning import Malformed

_SKIPPED, _TITLE = -1, -2  # Any other role of a column is the place of its number in the output.
_ESCAPED = np.frombuffer(bytes.maketrans(b"0bnrtZ", b"\0\b\n\r\t\x1a"), np.uint8).copy()
_SPACED = np.frombuffer(bytes.maketrans(b"_", b" "), np.uint8).copy()
_VALUES, _CREATE = (np.frombuffer(word, np.uint8).copy() for word in (b"VALUES", b"CREATE TABLE"))


class ScannedRows(NamedTuple):
    numbers: Ints  # a row for each column that was asked for. Text gives its length, and NULL gives 0.
    titles: pa.Array  # with spaces for underscores; they may not be valid UTF-8
    creations: int  # CREATE TABLE statements
    is_open: bool | None  # whether the last statement has not ended; None if there was no statement


def scan_rows(data: Bytes, columns: Sequence[str], numbers: Sequence[str], title: str | None) -> ScannedRows:
    roles = [
        numbers.index(name) if name in numbers else _TITLE if name == title else _SKIPPED for name in columns
    ]
    most = len(data) // (2 * len(columns)) + 1
    out, state = allocate(len(numbers) * most, np.int64).reshape(-1, most), np.array([0, -1])
    text, ends = allocate(len(data) if title else 0, np.uint8), allocate(most + 1 if title else 1, np.int64)
    ends[0] = 0
    count = _scan(data, np.array(roles), out, text, ends, state)
    if count < 0:
        raise Malformed(~count)
    is_open = None if state[1] < 0 else bool(state[1])
    return ScannedRows(out[:, :count], strings(text, ends[: count + 1]), int(state[0]), is_open)


@subroutine
def _starts_with(data: Bytes, at: int, end: int, word: Bytes) -> bool:
    matched = 0
    while matched < len(word) and at + matched < end and data[at + matched] == word[matched]:
        matched += 1
    return matched == len(word)


@inlined
def _is_digit(byte: int) -> bool:
    return unsigned(byte - ord("0")) < unsigned(10)


@inlined
def _quoted(data: Bytes, at: int, end: int, text: Bytes, written: int, is_kept: bool) -> tuple[int, int]:
    """Reads text up to its closing quote, and puts it in `text` if it is kept.

    Returns the offset after that quote, and the text's length.
    """
    length = 0
    while at < end:
        byte = data[unsigned(at)]
        at += 1
        if byte == ord("'"):
            if at == end or data[unsigned(at)] != ord("'"):
                break
            at += 1
        elif byte == ord("\\") and at < end:
            byte = _ESCAPED[data[at]]
            at += 1
        if is_kept:
            text[unsigned(written + length)] = _SPACED[byte]
        length += 1
    return at, length


@inlined
def _cell(data: Bytes, at: int, end: int, text: Bytes, written: int, is_title: bool) -> tuple[int, int, bool]:
    """Returns the offset after any cell, its number or its text's length, and whether it is text."""
    number, sign, is_text = 0, 1, False
    while at < end and data[unsigned(at)] != ord(",") and data[unsigned(at)] != ord(")"):
        byte = data[unsigned(at)]
        at += 1
        if byte == ord("'"):
            if is_title:
                at, number = _quoted(data, at, end, text, written, True)
            else:
                at, number = _quoted(data, at, end, text, written, False)
            is_text = True
        elif not is_text and _is_digit(byte):
            number = number * 10 + (byte - ord("0"))
        elif not is_text and byte == ord("-"):
            sign = -1
    return at, number if is_text else sign * number, is_text


@inlined
def _row(
    data: Bytes, at: int, end: int, roles: Ints, numbers: Ints, text: Bytes, ends: Ints, row: int
) -> int:
    """Reads the cells after an opening bracket. Returns the offset after the row, or else `~offset`."""
    for column in range(len(roles)):
        role, number, start, byte = roles[column], 0, at, 0
        closer = ord(")") if column == len(roles) - 1 else ord(",")
        while at < end:
            byte = data[unsigned(at)]
            if not _is_digit(byte):
                break
            number = number * 10 + (byte - ord("0"))
            at += 1
        if byte != closer or at == start or role == _TITLE:  # Most cells are plain numbers.
            written = ends[row] if role == _TITLE else 0
            at, number, is_text = _cell(data, start, end, text, written, role == _TITLE)
            if role == _TITLE:
                if number and not is_text:
                    return ~start
                ends[row + 1] = written + number
            if not start < at < end or data[unsigned(at)] != closer:
                return ~at
        at += 1
        if role >= 0:
            numbers[unsigned(role), unsigned(row)] = number
    return at


@kernel
def _scan(data: Bytes, roles: Ints, numbers: Ints, text: Bytes, ends: Ints, state: Ints) -> int:
    """Returns the number of rows, or `~offset` for malformed text. `state` gets `creations`, `is_open`."""
    at = count = nonliteral(0)
    while at < len(data):
        end = find(data, ord("\n"), at, len(data))
        while at < end and data[at] <= ord(" "):
            at += 1
        if at < end and data[at] != ord("(") and data[at] != ord(",") and data[at] != ord(";"):
            # These letters begin INSERT, REPLACE and VALUES.
            if data[at] == ord("I") or data[at] == ord("R") or data[at] == ord("V"):
                while at < end and not _starts_with(data, at, end, _VALUES):
                    at += 1
                at, state[1] = min(at + len(_VALUES), end), 1
            elif state[1] == 1:
                return ~at
            else:
                state[0] += _starts_with(data, at, end, _CREATE)
                at = end
        while at < end:
            byte = data[unsigned(at)]
            at += 1
            if byte == ord("("):
                at, state[1] = _row(data, at, end, roles, numbers, text, ends, count), 1
                if at < 0:
                    return at
                count += 1
            elif byte == ord(";"):
                state[1] = 0
            elif byte != ord(",") and byte > ord(" "):
                return ~at
        at = end + 1
    return count
