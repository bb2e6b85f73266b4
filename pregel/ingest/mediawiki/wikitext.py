"""Finds the targets of the links written in wikitext, as MediaWiki's parser would, in linear time."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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
)
from pregel.graph.string_buffers import strings
from pregel.ingest.mediawiki.pages import unescape_span
from pregel.ingest.mediawiki.scanning import Malformed, find_closer

_OPAQUE, _SCANNED, _OMITTED, _TRANSPARENT = range(4)
_TAGS = {
    _SCANNED: "ref references gallery poem imagemap indicator",  # the body is a text of its own
    _OPAQUE: "nowiki pre math chem ce syntaxhighlight source score timeline hiero graph templatedata "
    "templatestyles charinsert inputbox categorytree section mapframe maplink",
    _OMITTED: "includeonly",  # vanishes with its body
    _TRANSPARENT: "noinclude /noinclude onlyinclude /onlyinclude",  # vanishes, and its body stays
}
_LISTED = [(name, kind) for kind, names in _TAGS.items() for name in names.split()]
_NAMES = np.array([list(name.encode().ljust(16, b"\0")) for name, _ in _LISTED], np.uint8)
_LENGTHS = np.array([len(name) for name, _ in _LISTED])
_KINDS = np.array([kind for _, kind in _LISTED])
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8).copy()
_IS_SPACE = np.array([byte in b" \t\n\r\f\v" for byte in range(256)])
_IN_TARGET = np.array([byte >= 0x20 and byte not in b"<>[]{}|\x7f" for byte in range(256)])
_OPENS_REDIRECT = np.array([byte in "#＃".encode()[:2] + b"<" for byte in range(256)])  # `<` begins CDATA.

_MARKER = 0x7F  # stands for a tag; no title may hold it
# A body ends at the first closing tag of its name, so scanned tags nest only as deep as they have names.
_LEVELS = len(_TAGS[_SCANNED].split()) + 1
_SHORTEST_LINK = len("[[a]]")


class FoundTargets(NamedTuple):
    targets: pa.Array
    counts: Ints  # of targets, for each text
    lengths: Ints  # of the texts, in bytes


def find_targets(xml: Bytes, starts: Ints, ends: Ints, wanted: NDArray[np.bool_]) -> FoundTargets:
    """Unescapes these spans of XML, which holds no NUL, and finds the targets in the wanted ones.

    One text at a time goes through all the steps, and so stays in the processor's nearest cache.
    """
    work = allocate(_LEVELS * (int((ends - starts).max(initial=0)) + 1), np.uint8)
    out, offsets = allocate(len(xml), np.uint8), allocate(len(xml) // _SHORTEST_LINK + 1, np.int64)
    counts, lengths = np.zeros((2, len(wanted)), np.int64)
    total = _scan(xml, starts, ends, wanted, work, out, offsets, counts, lengths)
    if total < 0:
        raise Malformed(~total)
    return FoundTargets(pa.concat_arrays([strings(out, offsets[: total + 1])]), counts, lengths)


def may_redirect(xml: Bytes, starts: Ints, ends: Ints) -> NDArray[np.bool_]:
    """Whether each span of XML may open, after any white space, with `#` or its wide form."""
    found = np.zeros(len(starts), bool)
    _may_redirect(xml, starts, ends, found)
    return found


@kernel
def _may_redirect(xml: Bytes, starts: Ints, ends: Ints, found: NDArray[np.bool_]) -> None:
    for row in range(len(found)):
        for at in range(starts[row], ends[row]):
            if not _IS_SPACE[xml[at]]:
                is_number = xml[at] == ord("&") and at + 1 < ends[row] and xml[at + 1] == ord("#")
                found[row] = is_number or _OPENS_REDIRECT[xml[at]]
                break


@inlined
def _is_named(text: Bytes, at: int, end: int, tag: int) -> bool:
    """Whether the tag's name stands here, with at least one more byte after it."""
    if at + _LENGTHS[tag] >= end:
        return False
    index = 0
    while index < _LENGTHS[tag] and _LOWER[text[unsigned(at + index)]] == _NAMES[tag, unsigned(index)]:
        index += 1
    return bool(index == _LENGTHS[tag])


@inlined
def _tag(text: Bytes, at: int, end: int) -> int:
    """Which listed tag opens with the `<` here, or -1."""
    for tag in range(len(_LENGTHS)):
        if _is_named(text, at + 1, end, tag):
            after = at + 1 + _LENGTHS[tag]
            if _IS_SPACE[text[after]] or text[after] == ord(">"):
                return tag
            if text[after] == ord("/") and after + 1 < end and text[after + 1] == ord(">"):
                return tag
    return -1


@inlined
def _closing_tag(text: Bytes, at: int, end: int, tag: int) -> tuple[int, int]:
    """Where the first closing tag starts and where it ends; `end` for both if there is none."""
    at = find(text, ord("<"), at, end)
    while at + 1 < end:
        if text[at + 1] == ord("/") and _is_named(text, at + 2, end, tag):
            after = at + 2 + _LENGTHS[tag]
            while after < end and _IS_SPACE[text[after]]:
                after += 1
            if after < end and text[after] == ord(">"):
                return at, after + 1
        at = find(text, ord("<"), at + 1, end)
    return end, end


@subroutine
def _clean(work: Bytes, at: int, end: int, queued: int) -> tuple[int, int]:
    """Takes comments and tags out of `work[at:end]`, in place, and queues the bodies to be scanned.

    Returns the new ends of the text and of the queue. A search for a closing tag that fails is never made
    again, which keeps the time linear however many tags are left open.
    """
    written = at
    unclosed = 0  # a bit for each tag
    tags_can_end = True
    while True:
        start = find(work, ord("<"), at, end)
        written = copy(work, at, start, work, written)
        if start == end:
            return written, queued
        if start + 3 < end and work[start + 1] == ord("!") and work[start + 2] == work[start + 3] == ord("-"):
            at = min(find_closer(work, nonliteral(ord("-")), start + 4, end) + 3, end)
            continue
        tag = _tag(work, start, end) if tags_can_end else -1
        at = find(work, ord(">"), start, end) + 1 if tag >= 0 else start + 1
        if at > end:
            tags_can_end, tag, at = False, -1, start + 1
        if tag < 0:
            written = copy(work, start, at, work, written)
            continue

        kind = _KINDS[tag]
        if kind != _TRANSPARENT and work[at - 2] != ord("/"):
            body_end, after = (end, end) if unclosed >> tag & 1 else _closing_tag(work, at, end, tag)
            if body_end == end and kind != _OMITTED:
                unclosed |= 1 << tag
                written = copy(work, start, at, work, written)
                continue
            if kind == _SCANNED and find(work, ord("["), at, body_end) < body_end:
                queued = copy(work, at, body_end, work, queued) + 1
                work[queued - 1] = 0
            at = after
        if kind <= _SCANNED:
            work[written] = _MARKER
            written += 1


@inlined
def _find_pair(text: Bytes, byte: int, at: int, end: int) -> int:
    at = find(text, byte, at, end)
    while at + 1 < end:
        if text[at + 1] == byte:
            return at
        at = find(text, byte, at + 2, end)
    return end


@subroutine
def _links(text: Bytes, at: int, end: int, out: Bytes, ends: Ints, count: int) -> int:
    """Appends the targets to `out`, and returns their new count. Like MediaWiki, it splits at each `[[`."""
    opener, closer = nonliteral(ord("[")), nonliteral(ord("]"))
    start = _find_pair(text, opener, at, end) + 2
    while start < end:
        at, written = start, ends[unsigned(count)]
        while at < end and _IN_TARGET[text[unsigned(at)]]:
            out[unsigned(written)] = text[unsigned(at)]
            at, written = at + 1, written + 1
        part_end = _find_pair(text, opener, at, end)
        if start < at < part_end - 1:
            if text[at] == ord("|"):
                closed = _find_pair(text, closer, at + 2, part_end) < part_end
            else:
                closed = text[at] == closer and text[at + 1] == closer
            if closed:
                count += 1
                ends[unsigned(count)] = written
        start = part_end + 2
    return count


@inlined
def _windows_line_ends(xml: Bytes, at: int, end: int) -> int:
    """XML reads each as one byte. They change only a text's length, since no target spans lines."""
    count, at = 0, find(xml, ord("\r"), at, end)
    while at + 1 < end:
        count += xml[at + 1] == ord("\n")
        at = find(xml, ord("\r"), at + 1, end)
    return count


@kernel
def _scan(
    xml: Bytes,
    starts: Ints,
    ends: Ints,
    wanted: NDArray[np.bool_],
    work: Bytes,
    out: Bytes,
    offsets: Ints,
    counts: Ints,
    lengths: Ints,
) -> int:
    """Returns the number of targets, or `~offset` for malformed XML.

    `work` is a queue of texts, each ended by NUL: the page's, then the bodies found in those before.
    """
    total = offsets[0] = nonliteral(0)
    for row in range(len(wanted)):
        before, start = total, nonliteral(0)
        length = unescape_span(xml, starts[row], ends[row], work, start)
        if length < 0:
            return length
        lengths[row] = length - _windows_line_ends(xml, starts[row], ends[row])
        work[length], queued = 0, length + 1
        while wanted[row] and start < queued:
            end = find(work, 0, start, queued) if start else length
            cleaned, queued = _clean(work, start, end, queued)
            total = _links(work, start, cleaned, out, offsets, total)
            start = end + 1
        counts[row] = total - before
    return total
