"""The map task: from an input split of a dump to blocks of pages and links."""

import codecs
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.compiler.buffers import Bytes, Ints
from pregel.errors import BadInput
from pregel.graph.building.blocks import PRESENT, Block, BlockMetadata, Scratch, SpilledBlock
from pregel.graph.building.encoding import dictionary_encode
from pregel.graph.string_buffers import invalid_utf8_offset, strings
from pregel.ingest.mediawiki import page_columns
from pregel.ingest.mediawiki import pages as xml
from pregel.ingest.mediawiki.mapped_splits import blocks_of
from pregel.ingest.mediawiki.redirects import ARTICLE, ELIGIBLE
from pregel.ingest.mediawiki.scanning import Malformed
from pregel.ingest.mediawiki.site import Site
from pregel.ingest.mediawiki.targets import Mask, by_prefix, titles_of
from pregel.ingest.mediawiki.wikitext import find_targets, may_redirect
from pregel.mapreduce.splits import InputSplit
from pregel.schema.mentions import option
from pregel.storage import Location

# Several passes are made over the XML, this many bytes at a time, so that they stay in the processor's cache.
_MIN_SCAN_BYTES, _SCAN_BYTES = 1 << 16, 4 << 20
_INTERFACE_NAMESPACE = 8
_MEMORY_PER_FOUND_BYTE = 8  # Making a block takes this many times the memory of the titles and links found.


def map_split(
    split: InputSplit, name: str, site: Site, scratch: Scratch, memory_budget: int, with_columns: bool
) -> tuple[list[SpilledBlock], Counter[str]]:
    counts, spilled, batches = Counter[str](), list[SpilledBlock](), list[pa.RecordBatch]()

    def spill() -> None:
        block_name = f"{name}-{len(spilled)}"
        spilled.append(scratch.spill(block_name, block_of(batches, site)))
        if with_columns:
            scratch.write(page_columns.PAGES, block_name, **_page_columns(batches, site))
        batches.clear()

    held, most = 0, memory_budget // _MEMORY_PER_FOUND_BYTE
    for data in blocks_of(split, b"<page>", min(max(most, _MIN_SCAN_BYTES), _SCAN_BYTES)):
        has_mark = data[: len(codecs.BOM_UTF8)].tobytes() == codecs.BOM_UTF8
        pages, found = read_pages(data[len(codecs.BOM_UTF8) :] if has_mark else data, site, split.file.path)
        counts.update(found)
        batches.append(pages)
        if (held := held + pages.nbytes) >= most:
            spill()
            held = 0
    if batches:
        spill()
    return spilled, counts


def read_pages(data: Bytes, site: Site, path: Location) -> tuple[pa.RecordBatch, dict[str, int]]:
    """Parses XML that holds whole pages. Returns a row for each page in the main namespace, and counts."""
    try:
        pages, openings, closings = xml.scan_pages(data)
        _check_utf8(data, path)
        main = pages[_in_main_namespace(data, pages, site)]
        contents = _contents(data, main, site)
    except Malformed as error:
        if error.offset == len(data):
            cause = f"is cut short or corrupt: its XML breaks off after {_excerpt(data, len(data) - 20)}"
        else:
            cause = f"is corrupt: its XML is not well-formed near {_excerpt(data, error.offset)}"
        raise BadInput(f"{path} {cause}. Download or export it again") from None
    return contents, {
        "bytes": len(data),
        "pages": len(pages),
        "other_pages": len(pages) - len(main),
        "stubs": int(pages[:, xml.STUB].sum()),
        "texts": int(np.count_nonzero(pages[:, xml.TEXT + 1])),
        "interface_pages": int(np.count_nonzero(pages[:, xml.NAMESPACE] == _INTERFACE_NAMESPACE)),
        "openings": openings,
        "closings": closings,
    }


def _check_utf8(buffer: Bytes, path: Location) -> None:
    if (offset := invalid_utf8_offset(buffer)) is not None:
        near = _excerpt(buffer, offset)
        raise BadInput(f"{path} is not UTF-8 near {near}: it is corrupt, or it needs {option('encoding')}")


def _excerpt(data: Bytes, offset: int) -> str:
    return repr(data[max(offset - 30, 0) : offset + 30].tobytes().decode(errors="replace"))


def _in_main_namespace(buffer: Bytes, pages: Ints, site: Site) -> Mask:
    """Dumps older than schema 0.5 do not state a page's namespace, so it is read from the title's prefix."""
    main: Mask = pages[:, xml.NAMESPACE] == 0
    unstated = pages[:, xml.NAMESPACE] == xml.UNSTATED
    if unstated.any():
        titles = strings(*xml.unescape(buffer, pages[unstated], xml.TITLE))
        main[unstated] = by_prefix(titles, site.in_namespace) == 0
    return main


def _contents(buffer: Bytes, pages: Ints, site: Site) -> pa.RecordBatch:
    starts, ends = pages[:, xml.TEXT].copy(), pages[:, xml.TEXT + 1].copy()
    is_named = pages[:, xml.REDIRECT] < pages[:, xml.REDIRECT + 1]
    may_be_written = ~is_named & ((pages[:, xml.MARKED] == 1) | may_redirect(buffer, starts, ends))
    written = _written_redirects(buffer, pages, np.flatnonzero(may_be_written), site)
    targets, counts, lengths = find_targets(buffer, starts, ends, ~is_named & np.asarray(written.is_null()))
    return pa.record_batch(
        {
            "title": strings(*xml.unescape(buffer, pages, xml.TITLE)),
            "id": pa.array(pages[:, xml.PAGE_ID], mask=pages[:, xml.PAGE_ID] == 0),
            "length": lengths,
            "time": pages[:, xml.TIME],
            "revision": pages[:, xml.REVISION],
            "named_redirect": strings(*xml.unescape(buffer, pages, xml.REDIRECT)),  # else empty
            "written_redirect": written,
            "targets": pa.LargeListArray.from_arrays(np.append(0, counts.cumsum()), targets),
        }
    )


def _written_redirects(buffer: Bytes, pages: Ints, rows: Ints, site: Site) -> pa.Array:
    """The target in each of these rows' texts, or null. Old dumps do not name their redirects' targets."""
    if not len(rows):
        return pa.nulls(len(pages), pa.large_string())
    texts, found = strings(*xml.unescape(buffer, pages[rows], xml.TEXT)), np.full(len(pages), None)
    for row, text, marked in zip(rows, texts, pages[rows, xml.MARKED] == 1, strict=True):
        target = site.redirect_target(text.as_py(), marked) or ""
        if marked or site.rules.name(target):
            found[row] = target
    return pa.array(found, pa.large_string())


def block_of(page_batches: list[pa.RecordBatch], site: Site) -> Block:
    """Makes a block whose keys are the pages' titles, the redirects' targets, then the links' targets."""
    pages = pa.concat_batches([batch.drop_columns("targets") for batch in page_batches])
    is_named = np.asarray(pc.not_equal(pages["named_redirect"], ""))
    named, written = pages["named_redirect"].filter(is_named), pages["written_redirect"]
    written_titles, written_eligible = titles_of(written.drop_null(), site)
    redirecting = np.r_[np.flatnonzero(is_named), np.flatnonzero(written.is_valid())]
    distinct, targets = dictionary_encode([batch["targets"].flatten() for batch in page_batches])
    link_titles, link_eligible = titles_of(distinct, site)
    link_counts = np.concatenate([np.diff(batch["targets"].offsets) for batch in page_batches])

    rows = np.arange(len(pages), dtype=np.int32)
    redirects = np.full(len(pages), ARTICLE, np.int32)
    redirects[redirecting] = len(pages) + np.arange(len(redirecting))
    eligible = np.r_[by_prefix(named, site.seems_elsewhere) == 0, written_eligible, link_eligible]
    return Block(
        keys=pa.concat_arrays([pages["title"], named, written_titles, link_titles]),
        sources=np.repeat(rows, link_counts),
        targets=np.concatenate(targets) + np.int32(len(pages) + len(redirecting)),
        flags=np.r_[np.full(len(pages), PRESENT), eligible * ELIGIBLE].astype(np.uint8),
        metadata=BlockMetadata(
            {"row": rows, "redirect": redirects},
            {name: pages[name].to_numpy() for name in ("time", "revision")},
        ),
    )


def _page_columns(page_batches: list[pa.RecordBatch], site: Site) -> dict[str, pa.Array]:
    """A link to a category puts the page in it, unless a colon stands before the link's target."""
    pages = pa.concat_batches(page_batches)
    targets = pages["targets"].flatten()
    places = np.flatnonzero(by_prefix(targets, site.is_category))
    written = pc.replace_substring_regex(targets.take(places), "^[^:]*:", "").dictionary_encode()
    # A category's name may begin like a namespace or a language, so it is read as by a wiki that has neither.
    bare = Site(language=site.language, first_letter=site.first_letter, namespaces=frozenset({""}))
    names = titles_of(written.dictionary, bare)[0].take(written.indices)
    is_name = np.asarray(pc.not_equal(names, ""))
    offsets = np.searchsorted(places[is_name], pages["targets"].offsets.to_numpy())
    categories = pa.LargeListArray.from_arrays(offsets, names.filter(is_name))
    columns = {name: pages[name] for name in ("title", "id", "length", "time", "revision")}
    return columns | {"categories": categories}
