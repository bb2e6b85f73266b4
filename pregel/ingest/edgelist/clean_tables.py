"""Reads a block of text with Arrow's CSV reader, if that gives just what `rows` would.

That reader knows nothing of comments or padding, accepts a misplaced quote, and reads `007` and `0x7` as 7.
A few comparisons over the bytes rule these out, in a fraction of the time that parsing takes.
"""

import codecs
import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from pregel.graph.string_buffers import invalid_utf8_offset
from pregel.ingest.edgelist.cells import matches
from pregel.ingest.edgelist.rows import COMMENT

Bytes = NDArray[np.uint8]
Columns = dict[int, pa.Array]

_WINDOW = 1 << 17  # Bytes are compared in windows that stay in the processor's cache.
_PROBE_BYTES = 1 << 12
_FEW_BYTES = 1 << 18  # Arrow reads fewer in less time than it takes to load compiled code.
_LF, _CR, _SPACE, _QUOTE, _MINUS, _POINT, _ZERO = b'\n\r "-.0'


class TableShape(NamedTuple):
    separator: str
    width: int
    wanted: Collection[int]  # the positions of the columns to read
    integers: Collection[int] = ()  # These become int64 if that changes no cell of theirs. The rest are text.


def read_clean(data: bytearray, shape: TableShape, quoted: bool) -> Columns | None:
    """The columns, if every line of `data` is one full row. It ends with a line end."""
    if shape.width == len(shape.integers) == 2 and len(data) >= _FEW_BYTES:
        from pregel.ingest.edgelist.integer_pairs import read_pairs  # The driver never needs numba.

        if (pairs := read_pairs(data, shape.separator)) is not None:
            return dict(enumerate(map(pa.array, pairs)))
    is_text = data.isascii() or (invalid_utf8_offset(data) is None and codecs.BOM_UTF8 not in data)
    if 0 in data or not is_text:
        return None
    if quoted and not all(_has_plain_quotes(lines, ord(shape.separator)) for lines in _windows(data)):
        return None
    columns = read_rows(data, shape._replace(wanted={0, *shape.wanted}), quoted)
    if columns is None or _has_blank_row(columns):
        return None
    if columns[0].type != pa.int64() and (b"#" in data or b"%" in data) and _has_comment(columns[0]):
        return None
    return columns


def read_rows(data: bytes | bytearray, shape: TableShape, quoted: bool) -> Columns | None:
    """The columns, if all rows have the full width and no padding. The quotes are known to be in order."""
    separator = ord(shape.separator)
    if _is_padded(data, separator):
        return None
    probe = data[: data.find(b"\n", _PROBE_BYTES) + 1 or None]
    is_typed = shape.integers and _parse(probe, shape, quoted) and not _may_have_odd_integer(data, separator)
    typed = _parse(data, shape, quoted) if is_typed else None
    return typed or _parse(data, shape._replace(integers=()), quoted)


def _parse(data: bytes | bytearray, shape: TableShape, quoted: bool) -> Columns | None:
    types = {str(at): pa.int64() if at in shape.integers else pa.large_string() for at in shape.wanted}
    names, quote = list(map(str, range(shape.width))), '"' if quoted else False
    with contextlib.suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(
                delimiter=shape.separator,
                quote_char=quote,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                check_utf8=False, column_types=types, null_values=[], include_columns=list(types)
            ),
        )
        return {int(name): table[name].combine_chunks() for name in types}
    return None


def _windows(data: bytes | bytearray) -> Iterator[Bytes]:
    """A few lines at a time, with a line end before the first as well as after the last."""
    content, start = np.frombuffer(data, np.uint8), 0
    while start < len(data):
        end = data.find(b"\n", start + _WINDOW) + 1 or len(data)
        yield content[start - 1 : end] if start else np.frombuffer(b"\n" + data[:end], np.uint8)
        start = end


def _anywhere(data: bytes | bytearray, test: Callable[[Bytes], NDArray[np.bool_]]) -> bool:
    return any(test(window).any() for window in _windows(data))


def _is_padded(data: bytes | bytearray, separator: int) -> bool:
    """Whether a space or a tab stands at the edge of a field, and so is no part of it."""
    if separator == _SPACE and b"\t" in data:
        return True
    if not any(blank in data for blank in ({*b" \t"} - {separator}) | {_SPACE}):
        return False

    def test(window: Bytes) -> NDArray[np.bool_]:
        blank = window == _SPACE if separator in b" \t" else (window == _SPACE) | (window == ord("\t"))
        edge = (window == separator) | (window == _LF) | (window == _CR)
        found: NDArray[np.bool_] = (blank[1:] & edge[:-1]) | (blank[:-1] & edge[1:])
        return found

    return _anywhere(data, test)


def _may_have_odd_integer(data: bytes | bytearray, separator: int) -> bool:
    """Whether any field may be an integer that is not spelled as Python prints it."""
    has_minus, has_plus, has_quotes = (mark in data for mark in b'-+"')

    def test(window: Bytes) -> NDArray[np.bool_]:
        edge, zero = (window <= _QUOTE) | (window == separator), window == _ZERO
        found: NDArray[np.bool_] = edge[:-2] & zero[1:-1] & ~edge[2:] & (window[2:] != _POINT)
        if has_minus:
            found[:-1] |= edge[:-3] & (window[1:-2] == _MINUS) & zero[2:-1] & (window[3:] != _POINT)
        if has_plus:
            found |= edge[:-2] & (window[1:-1] == ord("+"))
        return found

    def has_quoted_blank(window: Bytes) -> NDArray[np.bool_]:
        quote, blank = window == _QUOTE, (window == _SPACE) | (window == ord("\t"))
        found: NDArray[np.bool_] = (quote[1:] & blank[:-1]) | (quote[:-1] & blank[1:])
        return found

    return _anywhere(data, test) or (has_quotes and _anywhere(data, has_quoted_blank))


def _has_plain_quotes(lines: Bytes, separator: int) -> bool:
    """Whether quotes only enclose whole fields, or are doubled inside them, and no field spans lines."""
    is_quote, is_lf, is_cr = lines == _QUOTE, lines == _LF, lines == _CR
    marks = np.flatnonzero(is_quote | is_lf)
    # An odd number of quotes before a line end leaves it inside a field.
    ends = np.flatnonzero(is_lf.take(marks))
    if ((ends - np.arange(len(ends))) & 1).any() or (is_cr[:-1] & ~is_lf[1:]).any():
        return False
    quotes, may_adjoin = np.flatnonzero(is_quote), is_quote | is_lf | is_cr | (lines == separator)
    return bool(may_adjoin.take(quotes[::2] - 1).all() and may_adjoin.take(quotes[1::2] + 1).all())


def _has_blank_row(columns: Columns) -> bool:
    blank = np.True_
    for cells in columns.values():
        if (
            cells.type == pa.int64()
            or not (blank := blank & (np.asarray(pc.binary_length(cells)) == 0)).any()
        ):
            return False
    return True


def _has_comment(first: pa.Array) -> bool:
    suspects = first.filter(pc.or_(pc.starts_with(first, "#"), pc.starts_with(first, "%")))
    return bool(matches(suspects, f"^{COMMENT}").any())
