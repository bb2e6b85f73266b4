"""The map task: from a piece of a dump to blocks of pages and links."""

import codecs
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph.building.blocks import ARTICLE, ELIGIBLE, PRESENT, Block, Pages, Scratch, Spilled
from pregel.ingest.mediawiki import pages as xml
from pregel.ingest.mediawiki.buffers import Bytes, Ints, strings
from pregel.ingest.mediawiki.site import Site
from pregel.ingest.mediawiki.targets import Mask, by_prefix, title_of, titles_of
from pregel.ingest.mediawiki.wikitext import find_targets
from pregel.mapreduce.pieces import Piece


def map_piece(
    piece: Piece, name: str, site: Site, scratch: Scratch, block_bytes: int
) -> tuple[list[Spilled], Counter[str]]:
    spilled: list[Spilled] = []
    counts: Counter[str] = Counter()
    for data in piece.blocks(b"<page>", block_bytes):
        if data.startswith(codecs.BOM_UTF8):
            del data[: len(codecs.BOM_UTF8)]
        block, found = read_block(data, site, piece.file.path)
        spilled.append(scratch.spill(f"{name}-{len(spilled)}", block))
        counts.update(found)
    return spilled, counts


def read_block(data: bytearray, site: Site, path: Path) -> tuple[Block, dict[str, int]]:
    """Reads XML that starts and ends between pages."""
    buffer = np.frombuffer(data, np.uint8)
    try:
        if (zero := data.find(0)) >= 0:
            raise xml.Malformed(zero)
        pages, openings, closings = xml.scan_pages(buffer)
        _check_utf8(buffer, path)
        main = pages[_in_main_namespace(buffer, pages, site)]
        block = _block(buffer, main, site)
    except xml.Malformed as fault:
        if fault.place == len(data):
            cause = f"is cut short or corrupt: its XML breaks off after {_excerpt(data, len(data) - 20)}"
        else:
            cause = f"is corrupt: its XML is not well-formed near {_excerpt(data, fault.place)}"
        raise BadInput(f"{path} {cause}. Download or export it again") from None
    return block, {
        "bytes": len(data),
        "pages": len(pages),
        "other_pages": len(pages) - len(main),
        "stubs": int(pages[:, xml.STUB].sum()),
        "texts": int(np.count_nonzero(pages[:, xml.TEXT + 1])),
        "openings": openings,
        "closings": closings,
    }


def _check_utf8(buffer: Bytes, path: Path) -> None:
    try:
        strings(buffer, np.array([0, len(buffer)])).validate(full=True)
    except pa.ArrowInvalid:
        try:
            buffer.tobytes().decode()
        except UnicodeDecodeError as error:
            raise BadInput(
                f"{path} is not UTF-8 near {_excerpt(error.object, error.start)}: it is corrupt, "
                "or it needs --encoding"
            ) from None
        raise


def _excerpt(data: bytes | bytearray, place: int) -> str:
    return repr(data[max(place - 30, 0) : place + 30].decode(errors="replace"))


def _in_main_namespace(buffer: Bytes, pages: Ints, site: Site) -> Mask:
    """Before schema 0.5, only a page's title tells."""
    main: Mask = pages[:, xml.NAMESPACE] == 0
    unstated = pages[:, xml.NAMESPACE] == xml.UNSTATED
    main[unstated] = (
        by_prefix(strings(*xml.unescape(buffer, pages[unstated], xml.TITLE)), site.in_namespace) == 0
    )
    return main


def _block(buffer: Bytes, pages: Ints, site: Site) -> Block:
    """Its keys are each page's title, then each redirect's target, then the distinct targets of links."""
    texts = xml.unescape(buffer, pages, xml.TEXT)
    redirecting, redirect_titles, redirect_eligible = _redirects(buffer, pages, strings(*texts), site)
    is_article = np.ones(len(pages), bool)
    is_article[redirecting] = False
    targets, counts = find_targets(*texts, is_article)
    distinct = targets.dictionary_encode()
    link_titles, link_eligible = titles_of(distinct.dictionary, site)

    rows = np.arange(len(pages), dtype=np.int32)
    redirects = np.full(len(pages), ARTICLE, np.int32)
    redirects[redirecting] = len(pages) + np.arange(len(redirecting))
    flags = [np.full(len(pages), PRESENT), redirect_eligible * ELIGIBLE, link_eligible * ELIGIBLE]
    return Block(
        keys=pa.concat_arrays(
            [strings(*xml.unescape(buffer, pages, xml.TITLE)), redirect_titles, link_titles]
        ),
        sources=np.repeat(rows, counts),
        targets=distinct.indices.to_numpy() + (len(pages) + len(redirecting)),
        flags=np.concatenate(flags).astype(np.uint8),
        pages=Pages(rows, redirects, pages[:, xml.TIME], pages[:, xml.REVISION]),
    )


def _redirects(buffer: Bytes, pages: Ints, texts: pa.Array, site: Site) -> tuple[Ints, pa.Array, Mask]:
    """Which pages are redirects, and their targets as `titles_of` gives them. Old dumps do not name these."""
    is_named = pages[:, xml.REDIRECT] < pages[:, xml.REDIRECT + 1]
    named = strings(*xml.unescape(buffer, pages[is_named], xml.REDIRECT))
    named_eligible = by_prefix(named, site.seems_elsewhere) == 0

    marked = pages[:, xml.MARKED] == 1
    may_be = pc.match_substring_regex(texts, r"^[\s\v]*[#＃]").to_numpy(zero_copy_only=False)
    rows, titles, eligible = [], [], []
    for row in np.flatnonzero(~is_named & (marked | may_be)).tolist():
        target = site.redirect_target(texts[row].as_py(), marked[row]) or ""
        if marked[row] or site.rules.name(target):
            title, is_eligible = title_of(target, site)
            rows.append(row)
            titles.append(title)
            eligible.append(is_eligible)
    return (
        np.concatenate([np.flatnonzero(is_named), np.array(rows, np.int64)]),
        pa.concat_arrays([named, pa.array(titles, pa.large_string())]),
        np.concatenate([named_eligible, np.array(eligible, bool)]),
    )
