"""Writes the SQL dumps of `generated_wiki`, in today's layout, on every core and in bounded memory."""

import collections
import os
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from benchmarks import generated_wiki as wiki
from benchmarks.generated_wiki import compiled

LINK_TABLES = ("page", "redirect", "linktarget", "pagelinks")
ALL_TABLES = (*LINK_TABLES, "categorylinks")

_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\x03"
_LAST_DEFLATE_BLOCK = b"\x03\x00"
_WIKIMEDIAS_LEVEL = 6
_INSERTS_PER_TASK = 4
_MOST_TASK_BYTES = 16 << 20  # An INSERT has about 1 MB, as one of mysqldump has.
_PAIRS = np.array([list(b"%02d" % number) for number in range(100)], np.uint8)
_POWERS = 10 ** np.arange(19)


def _constant(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8).copy()


_PAGE_ENDING, _REDIRECT_ENDING = _constant("'wikitext',NULL,"), _constant("'','',")
_CATEGORY_MIDDLE = _constant("'2025-02-17 13:31:43','','page',1,")


@compiled
def _number(value, out, at):
    """This and the other writers of cells add a comma, and give the offset after it."""
    digits = 1
    while value >= _POWERS[digits]:
        digits += 1
    rest, place = np.uint64(value), at + digits
    while place - at >= 2:
        pair, rest, place = rest % np.uint64(100), rest // np.uint64(100), place - 2
        out[place], out[place + 1] = _PAIRS[pair, 0], _PAIRS[pair, 1]
    if place > at:
        out[at] = _PAIRS[rest, 1]
    out[at + digits] = ord(",")
    return at + digits + 1


@compiled
def _text(text, out, at):
    for index in range(len(text)):
        out[at + index] = text[index]
    return at + len(text)


@compiled
def _title(title, out, at):
    """The title is spelled further on in `out`, and escaped from there."""
    start = at + 128
    out[at] = ord("'")
    for index in range(start, wiki.spell(title, out, start)):
        if out[index] == ord("'"):
            at += 1
            out[at] = ord("\\")
        at += 1
        out[at] = ord("_") if out[index] == ord(" ") else out[index]
    out[at + 1], out[at + 2] = ord("'"), ord(",")
    return at + 3


@compiled
def _time(bits, out, at):
    out[at] = ord("'")
    at = _number(20250101000000 + bits % 10**6, out, at + 1)
    out[at - 1], out[at] = ord("'"), ord(",")
    return at + 1


@compiled
def _next_row(out, at):
    out[at - 1], out[at], out[at + 1] = ord(")"), ord(","), ord("(")
    return at + 2


@compiled
def _pages(first, end, groups, inverse, out, at):
    for page in range(first, end):
        bits = wiki.chance(page, 3 * wiki.MOST_ROWS)
        at = _title(page, out, _number(wiki.namespace(page), out, _number(wiki.page_id(page), out, at)))
        at = _number(0, out, _number(0, out, _number(int(wiki.is_redirect(page)), out, at)))
        out[at - 1] = ord(".")
        at = _time(bits >> 40, out, _time(bits >> 40, out, _number(bits % 10**12, out, at)))
        at = _number(wiki.length(page), out, _number((bits >> 20) % 10**9, out, at))
        at = _next_row(out, _text(_PAGE_ENDING, out, at))
    return at


@compiled
def _redirects(first, end, groups, inverse, out, at):
    for page in range(first, end):
        if wiki.is_redirect(page):
            target = wiki.redirect_target(page)
            at = _title(
                target, out, _number(wiki.namespace(target), out, _number(wiki.page_id(page), out, at))
            )
            at = _next_row(out, _text(_REDIRECT_ENDING, out, at))
    return at


@compiled
def _link_targets(first, end, groups, inverse, out, at):
    for index in range(first * wiki.TITLES_PER_PAGE, end * wiki.TITLES_PER_PAGE):
        title = index * inverse % (groups * wiki.GROUP * wiki.TITLES_PER_PAGE)
        at = _number(wiki.namespace(title), out, _number(index + 1, out, at))
        at = _next_row(out, _title(title, out, at))
    return at


@compiled
def _links(first, end, groups, inverse, out, at):
    titles, octaves, opening = (
        np.empty(wiki.MOST_ROWS, np.int64),
        wiki.octaves_of(groups),
        np.empty(16, np.uint8),
    )
    for page in range(first, end):
        size = _number(wiki.namespace(page), opening, _number(wiki.page_id(page), opening, 0))
        for link in range(wiki.links(page, groups, octaves, titles)):
            for index in range(16):
                out[np.uint64(at + index)] = opening[index]
            at = _next_row(out, _number(wiki.target_id(titles[link], groups), out, at + size))
    return at


@compiled
def _categories(first, end, groups, inverse, out, at):
    titles, octaves, opening = (
        np.empty(wiki.MOST_ROWS, np.int64),
        wiki.octaves_of(groups),
        np.empty(256, np.uint8),
    )
    for page in range(first, end):
        size = _text(
            _CATEGORY_MIDDLE, opening, _title(page, opening, _number(wiki.page_id(page), opening, 0))
        )
        for row in range(wiki.categories(page, groups, octaves, titles)):
            at = _text(opening[:size], out, at)
            at = _next_row(out, _number(wiki.target_id(titles[row], groups), out, at))
    return at


class _Table(NamedTuple):
    prefix: str
    columns: str
    write_rows: Callable[..., int]
    pages_per_insert: int


_TABLES = {
    "page": _Table(
        "page",
        "id namespace title is_redirect is_new random touched links_updated latest len content_model lang",
        _pages,
        8000,
    ),
    "redirect": _Table("rd", "from namespace title interwiki fragment", _redirects, 120_000),
    "linktarget": _Table("lt", "id namespace title", _link_targets, 14_000),
    "pagelinks": _Table("pl", "from from_namespace target_id", _links, 2000),
    "categorylinks": _Table(
        "cl", "from sortkey timestamp sortkey_prefix type collation_id target_id", _categories, 4000
    ),
}


def write_tables(
    folder: Path, groups: int, tables: Sequence[str] = LINK_TABLES, quickly: bool = False
) -> None:
    """Each file is one gzip member, as Wikimedia's are. `quickly` packs it with ISA-L, and less tightly."""
    folder.mkdir()
    for name in tables:
        checksum = size = 0
        with (folder / f"benchwiki-20260101-{name}.sql.gz").open("wb") as file:
            file.write(_GZIP_HEADER)
            for text, packed in _pieces(name, groups, quickly):
                checksum, size = isal_zlib.crc32(text, checksum), size + len(text)
                file.write(packed)
            file.write(_LAST_DEFLATE_BLOCK + struct.pack("<II", checksum, size % 2**32))


def _pieces(name: str, groups: int, quickly: bool) -> Iterator[tuple[bytes, bytes]]:
    """Pieces of text, each with its deflate blocks. Those end on a byte, so threads can pack them apart."""
    table, pages, inverse = _TABLES[name], groups * wiki.GROUP, wiki.inverse_of_target_ids(groups)
    opening = _constant(f"INSERT INTO `{name}` VALUES (")

    def packed(text: bytes) -> tuple[bytes, bytes]:
        library, level = (isal_zlib, 1) if quickly else (zlib, _WIKIMEDIAS_LEVEL)
        packer = library.compressobj(level, wbits=-zlib.MAX_WBITS)
        return text, packer.compress(text) + packer.flush(library.Z_SYNC_FLUSH)

    def inserts(firsts: range) -> tuple[bytes, bytes]:
        out, at = np.empty(_MOST_TASK_BYTES, np.uint8), 0
        for first in firsts:
            start = _text(opening, out, at)
            end = table.write_rows(
                first, min(first + table.pages_per_insert, pages), groups, inverse, out, start
            )
            if end > start:
                out[end - 2 : end], at = list(b";\n"), end
        return packed(out[:at].data)

    definitions = ",\n".join(f"  `{table.prefix}_{column}` blob NOT NULL" for column in table.columns.split())
    yield packed(f"-- MariaDB dump\nCREATE TABLE `{name}` (\n{definitions}\n) ENGINE=InnoDB;\n".encode())
    firsts, cores, coming = range(0, pages, table.pages_per_insert), os.cpu_count(), collections.deque()
    with ThreadPoolExecutor(cores) as threads:
        for at in range(0, len(firsts), _INSERTS_PER_TASK):
            coming.append(threads.submit(inserts, firsts[at : at + _INSERTS_PER_TASK]))
            if len(coming) > 2 * cores:
                yield coming.popleft().result()
        yield from (piece.result() for piece in coming)
    yield packed(b"-- Dump completed\n")
