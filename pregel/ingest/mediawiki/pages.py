"""Finds the pages in a block of a dump's XML, and checks on the way that its elements nest."""

from typing import NamedTuple

import numpy as np

from pregel.compiler.buffers import (
    Bytes,
    Ints,
    allocate,
    copy,
    find,
    inlined,
    kernel,
    nonliteral,
    subroutine,
    unsigned,
    word_at,
)
from pregel.ingest.mediawiki.scanning import Malformed, find_closer, put_utf8

# The columns of the table of pages. The first three are offsets in the block, each followed by its end.
TITLE, REDIRECT, TEXT = 0, 2, 4  # REDIRECT spans the `title` attribute; TEXT is the newest revision's
MARKED = 6  # 1 if the page has a <redirect> element
NAMESPACE = 7  # its number without any sign, or UNSTATED
TIME, REVISION = 8, 9
STUB = 10  # 1 if the dump leaves the text out
PAGE_ID = 11
_COLUMNS = 12

UNSTATED = -1

_MAX_DEPTH = 256
_SHORTEST_PAGE = len("<page><title>a</title></page>")
_CDATA_OPENER = len("<![CDATA[")
_NAME_MASK = (1 << 55) - 1


def _code(name: str) -> int:
    """Hashes an XML name as `_name` does, so that the scanner compares integers and not strings."""
    code = 0
    for byte in name.encode():
        code = (code * 131 + byte) & _NAME_MASK
    return code


_MEDIAWIKI, _PAGE, _TITLE, _NS, _REDIRECT = map(_code, ["mediawiki", "page", "title", "ns", "redirect"])
_REVISION, _ID, _TIMESTAMP, _TEXT, _BYTES = map(_code, ["revision", "id", "timestamp", "text", "bytes"])
_LT, _GT, _AMP, _QUOT, _APOS = map(_code, ["lt", "gt", "amp", "quot", "apos"])
_ESCAPED_LT, _ESCAPED_GT, _ESCAPED_QUOT = (
    int.from_bytes(entity, "little") for entity in (b"&lt;", b"&gt;", b"&quot;")
)
_IN_NAME = np.array([byte > ord(" ") and byte not in b"/;<=>" for byte in range(256)])


class Scanned(NamedTuple):
    pages: Ints
    openings: int  # of the root element
    closings: int


def scan_pages(data: Bytes) -> Scanned:
    pages = allocate((len(data) // _SHORTEST_PAGE + 1) * _COLUMNS, np.int64).reshape(-1, _COLUMNS)
    roots = np.zeros(2, np.int64)
    count = _scan(data, pages, np.empty((_MAX_DEPTH, 2), np.int64), roots)
    if count < 0:
        raise Malformed(~count)
    return Scanned(pages[:count], *roots.tolist())


def unescape(data: Bytes, pages: Ints, column: int) -> tuple[Bytes, Ints]:
    """The text that a column spans in each page, as a buffer and its offsets."""
    starts, ends = pages[:, column].copy(), pages[:, column + 1].copy()
    out, offsets = np.empty(int((ends - starts).sum()), np.uint8), np.zeros(len(pages) + 1, np.int64)
    if (fault := _unescape(data, starts, ends, out, offsets)) >= 0:
        raise Malformed(fault)
    return out, offsets


@inlined
def _name(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The code of the name that starts here, and the offset after it."""
    code = 0
    while at < end and _IN_NAME[data[unsigned(at)]]:
        code = (code * 131 + int(data[unsigned(at)])) & _NAME_MASK
        at += 1
    return code, at


@inlined
def _digits(data: Bytes, start: int, end: int) -> int:
    """Reads the digits of a span as one number, skipping all else. Timestamps thus become sortable."""
    number = 0
    for at in range(start, end):
        if ord("0") <= data[at] <= ord("9") and number < 10**17:
            number = number * 10 + int(data[at]) - ord("0")
    return number


@subroutine
def _attribute(data: Bytes, at: int, end: int, wanted: int) -> tuple[int, int]:
    """The span of an attribute's value; (0, 0) if the tag lacks it."""
    while at < end:
        while at < end and data[at] <= ord(" "):
            at += 1
        name, at = _name(data, at, end)
        while at < end and data[at] != ord('"') and data[at] != ord("'"):
            at += 1
        if at < end:
            close = find(data, data[at], at + 1, end)
            if name == wanted:
                return at + 1, close
            at = close + 1
    return 0, 0


@subroutine
def _skip_non_element(data: Bytes, at: int, end: int) -> int:
    """The offset of the `>` that ends the comment, CDATA section or instruction that starts here."""
    if at + 2 < end and data[at + 1] == ord("!") and (data[at + 2] == ord("-") or data[at + 2] == ord("[")):
        return min(
            find_closer(data, ord("-") if data[at + 2] == ord("-") else ord("]"), at + 4, end) + 2, end
        )
    return find(data, ord(">"), at, end)


@kernel
def _scan(data: Bytes, pages: Ints, stack: Ints, roots: Ints) -> int:
    """Fills `pages` and returns their count. For malformed XML it returns `~offset`, which is negative.

    A block starts and ends between pages, so the root element is only counted, in `roots`, and a page has
    depth 0. `stack` holds each open element's name and the offset where its content starts.
    """
    size = len(data)
    zero = find(data, 0, 0, size)
    if zero < size:
        return ~zero
    at = count = depth = time = revision = text_start = text_end = stub = nonliteral(0)
    page = pages[0]
    while True:
        start = find(data, ord("<"), at, size)
        if depth == 0:
            for between in range(at, start):
                if data[between] > ord(" "):
                    return ~between
        if start + 1 >= size:
            return count if depth == 0 and start == size else ~size
        non_element = data[start + 1] == ord("!") or data[start + 1] == ord("?")
        end = _skip_non_element(data, start, size) if non_element else find(data, ord(">"), start, size)
        if end == size:
            return ~size
        at = end + 1
        if non_element:
            continue
        closing, empty = data[start + 1] == ord("/"), data[end - 1] == ord("/")
        name, attributes = _name(data, start + 2 if closing else start + 1, end)
        if depth == 0 and name == _MEDIAWIKI:
            roots[1 if closing else 0] += 1
            continue

        if closing:
            depth -= 1
            if depth < 0 or stack[depth, 0] != name:
                return ~start
        elif depth == len(stack) or name == 0:
            return ~start
        else:
            stack[depth, 0], stack[depth, 1] = name, at
        content, content_end = stack[depth, 1], start if closing else at
        in_page = stack[0, 0] == _PAGE
        in_revision = in_page and depth == 2 and stack[1, 0] == _REVISION

        if not closing:
            if depth == 0 and in_page:
                page = pages[count]
                for column in range(_COLUMNS):
                    page[column] = 0
                page[NAMESPACE], page[STUB] = UNSTATED, 1
            elif in_page and depth == 1 and name == _REVISION:
                time = revision = text_start = text_end = 0
                stub = 1
            elif in_page and depth == 1 and name == _REDIRECT:
                page[MARKED] = 1
                page[REDIRECT], page[REDIRECT + 1] = _attribute(data, attributes, end, nonliteral(_TITLE))
            elif in_revision and name == _TEXT:
                # Without content, a length or the id of a text stored elsewhere shows that there was some.
                first, last = _attribute(data, attributes, end, nonliteral(_BYTES))
                stored = _attribute(data, attributes, end, nonliteral(_ID))[1]
                stub = int((_digits(data, first, last) if last else stored) > 0)
            if not empty:
                depth += 1
                continue

        if in_revision:
            if name == _TEXT and content < content_end:
                text_start, text_end, stub = content, content_end, 0
            elif name == _TIMESTAMP:
                time = _digits(data, content, content_end)
            elif name == _ID:
                revision = _digits(data, content, content_end)
        elif in_page and depth == 1:
            if name == _TITLE:
                page[TITLE], page[TITLE + 1] = content, content_end
            elif name == _NS:
                page[NAMESPACE] = _digits(data, content, content_end)
            elif name == _ID:
                page[PAGE_ID] = _digits(data, content, content_end)
            elif name == _REVISION and (
                time > page[TIME] or (time == page[TIME] and revision >= page[REVISION])
            ):
                page[TIME], page[REVISION], page[STUB] = time, revision, stub
                page[TEXT], page[TEXT + 1] = text_start, text_end
        elif in_page and depth == 0:
            if page[TITLE] == page[TITLE + 1]:
                return ~int(content)
            count += 1


@subroutine
def _reference(data: Bytes, start: int, end: int) -> int:
    """The code point that stands between `&` and `;`, or 0 if XML has none such."""
    if start < end and data[start] == ord("#"):
        base = 16 if start + 1 < end and data[start + 1] == ord("x") else 10
        point = 0
        for at in range(start + (2 if base == 16 else 1), end):
            byte = int(data[at])
            digit = byte - ord("0") if byte <= ord("9") else (byte | 32) - ord("a") + 10
            if not 0 <= digit < base or ord("9") < byte < ord("A") or point > 0x10FFFF:
                return 0
            point = point * base + digit
        return 0 if point > 0x10FFFF or 0xD800 <= point <= 0xDFFF else point
    name, after = _name(data, start, end)
    if after < end:
        return 0
    if name == _LT or name == _GT:  # noqa: SIM109
        return ord("<") if name == _LT else ord(">")
    return ord('"') if name == _QUOT else ord("&") if name == _AMP else ord("'") if name == _APOS else 0


@subroutine
def unescape_span(data: Bytes, at: int, end: int, out: Bytes, written: int) -> int:
    """Appends a span's text to `out`, and returns the offset after it, or `~offset` for malformed XML.

    The text is no longer than the span, as no reference is shorter than its character in UTF-8.
    """
    markup = find(data, ord("<"), at, end)
    while True:
        special = find(data, ord("&"), at, markup)
        written = copy(data, at, special, out, written)
        if special == end:
            return written
        if special == markup:
            at = _skip_non_element(data, markup, end) + 1
            if at > end or data[markup + 1] != ord("!"):
                return ~markup
            if data[markup + 2] == ord("["):
                written = copy(data, markup + _CDATA_OPENER, at - 3, out, written)
            markup = find(data, ord("<"), at, end)
            continue
        # Nearly all references are one of three. None can run over a span's end, which is `<` or a quote.
        ahead = np.int64(word_at(data, special))
        if ahead & 0xFFFFFFFF == _ESCAPED_LT:
            point, at = ord("<"), special + 4
        elif ahead & 0xFFFFFFFF == _ESCAPED_GT:
            point, at = ord(">"), special + 4
        elif ahead & 0xFFFFFFFFFFFF == _ESCAPED_QUOT:
            point, at = ord('"'), special + 6
        else:
            at = find(data, ord(";"), special, markup) + 1
            point = _reference(data, special + 1, at - 1) if at <= markup else 0
            if point == 0:
                return ~special
        written = put_utf8(point, out, written)


@kernel
def _unescape(data: Bytes, starts: Ints, ends: Ints, out: Bytes, offsets: Ints) -> int:
    """Decodes each span into `out`. Returns the offset of malformed XML, or -1 if there is none."""
    for row in range(len(starts)):
        offsets[row + 1] = unescape_span(data, starts[row], ends[row], out, offsets[row])
        if offsets[row + 1] < 0:
            return ~int(offsets[row + 1])
    return -1
