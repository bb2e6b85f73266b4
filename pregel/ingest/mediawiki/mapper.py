"""The map task: from an input split of a dump to blocks of pages and links."""

import codecs
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph.building.blocks import PRESENT, Annex, Block, Scratch, SpilledBlock
from pregel.ingest.mediawiki import pages as xml
from pregel.ingest.mediawiki.buffers import Bytes, Ints, strings
from pregel.ingest.mediawiki.redirects import ARTICLE, ELIGIBLE
from pregel.ingest.mediawiki.site import Site
from pregel.ingest.mediawiki.targets import Mask, by_prefix, titles_of
from pregel.ingest.mediawiki.wikitext import find_targets, may_redirect
from pregel.mapreduce.splits import InputSplit

# Several passes are made over the XML, this many bytes at a time, so that they stay in the processor's cache.
_SCAN_BYTES = 4 << 20


def map_split(
    split: InputSplit, name: str, site: Site, scratch: Scratch, block_bytes: int
) -> tuple[list[SpilledBlock], Counter[str]]:
    counts: Counter[str] = Counter()

    def page_batches() -> Iterator[pa.RecordBatch]:
        for data in split.blocks(b"<page>", min(block_bytes, _SCAN_BYTES)):
            if data.startswith(codecs.BOM_UTF8):
                del data[: len(codecs.BOM_UTF8)]
            pages, found = read_pages(data, site, split.file.path)
            counts.update(found)
            yield pages

    groups = itertools.groupby(page_batches(), lambda _: counts["bytes"] // block_bytes)
    spilled = [scratch.spill(f"{name}-{index}", block_of(list(group), site)) for index, group in groups]
    return spilled, counts


def read_pages(data: bytearray, site: Site, path: Path) -> tuple[pa.RecordBatch, dict[str, int]]:
    """Parses XML that holds whole pages. Returns a row for each page in the main namespace, and counts."""
    buffer = np.frombuffer(data, np.uint8)
    try:
        if (zero := data.find(0)) >= 0:
            raise xml.Malformed(zero)
        pages, openings, closings = xml.scan_pages(buffer)
        _check_utf8(buffer, path)
        main = pages[_in_main_namespace(buffer, pages, site)]
        contents = _contents(buffer, main, site)
    except xml.Malformed as fault:
        if fault.offset == len(data):
            cause = f"is cut short or corrupt: its XML breaks off after {_excerpt(data, len(data) - 20)}"
        else:
            cause = f"is corrupt: its XML is not well-formed near {_excerpt(data, fault.offset)}"
        raise BadInput(f"{path} {cause}. Download or export it again") from None
    return contents, {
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


def _excerpt(data: bytes | bytearray, offset: int) -> str:
    return repr(data[max(offset - 30, 0) : offset + 30].decode(errors="replace"))


def _in_main_namespace(buffer: Bytes, pages: Ints, site: Site) -> Mask:
    """Dumps older than schema 0.5 do not state a page's namespace, so it is read from the title's prefix."""
    main: Mask = pages[:, xml.NAMESPACE] == 0
    unstated = pages[:, xml.NAMESPACE] == xml.UNSTATED
    if unstated.any():
        titles = strings(*xml.unescape(buffer, pages[unstated], xml.TITLE))
        main[unstated] = by_prefix(titles, site.in_namespace) == 0
    return main


def _contents(buffer: Bytes, pages: Ints, site: Site) -> pa.RecordBatch:
    texts = xml.unescape(buffer, pages, xml.TEXT)
    is_named = pages[:, xml.REDIRECT] < pages[:, xml.REDIRECT + 1]
    written = _written_redirects(*texts, ~is_named, pages[:, xml.MARKED] == 1, site)
    targets, counts = find_targets(*texts, ~is_named & np.asarray(written.is_null()))
    return pa.record_batch(
        {
            "title": strings(*xml.unescape(buffer, pages, xml.TITLE)),
            "time": pages[:, xml.TIME],
            "revision": pages[:, xml.REVISION],
            "named_redirect": strings(*xml.unescape(buffer, pages, xml.REDIRECT)),  # else empty
            "written_redirect": written,
            "targets": pa.LargeListArray.from_arrays(np.r_[0, counts.cumsum()], pa.concat_arrays([targets])),
        }
    )


def _written_redirects(data: Bytes, offsets: Ints, unnamed: Mask, marked: Mask, site: Site) -> pa.Array:
    """The target in each page's text, or null. Old dumps do not name the targets of their redirects."""
    texts, found = strings(data, offsets), np.full(len(marked), None)
    for row in np.flatnonzero(unnamed & (marked | may_redirect(data, offsets))).tolist():
        target = site.redirect_target(texts[row].as_py(), marked[row]) or ""
        if marked[row] or site.rules.name(target):
            found[row] = target
    return pa.array(found, pa.large_string())


def block_of(page_batches: list[pa.RecordBatch], site: Site) -> Block:
    """Makes a block whose keys are the pages' titles, the redirects' targets, then the links' targets."""
    pages = pa.concat_batches(page_batches)
    is_named = np.asarray(pc.not_equal(pages["named_redirect"], ""))
    named, written = pages["named_redirect"].filter(is_named), pages["written_redirect"]
    written_titles, written_eligible = titles_of(written.drop_null(), site)
    redirecting = np.r_[np.flatnonzero(is_named), np.flatnonzero(written.is_valid())]
    distinct = pages["targets"].flatten().dictionary_encode()
    link_titles, link_eligible = titles_of(distinct.dictionary, site)

    rows = np.arange(len(pages), dtype=np.int32)
    redirects = np.full(len(pages), ARTICLE, np.int32)
    redirects[redirecting] = len(pages) + np.arange(len(redirecting))
    eligible = np.r_[by_prefix(named, site.seems_elsewhere) == 0, written_eligible, link_eligible]
    return Block(
        keys=pa.concat_arrays([pages["title"], named, written_titles, link_titles]),
        sources=np.repeat(rows, np.diff(pages["targets"].offsets)),
        targets=distinct.indices.to_numpy() + (len(pages) + len(redirecting)),
        flags=np.r_[np.full(len(pages), PRESENT), eligible * ELIGIBLE].astype(np.uint8),
        annex=Annex(
            {"row": rows, "redirect": redirects},
            {name: pages[name].to_numpy() for name in ("time", "revision")},
        ),
    )
