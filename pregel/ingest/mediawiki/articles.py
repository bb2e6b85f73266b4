"""Decides what each title of a wiki stands for: an article, another name for one, or nothing.

The stages alternate between blocks and partitions of titles, so none has all the titles in memory:

1. Each block sends its pages to the partitions of their titles, which keep the newest copy of each.
2. `redirects` follows those that are redirects.
3. Each block counts its links by the titles at which they end, and sends the counts to those.
4. Each partition chooses its vertices.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.graph.building.blocks import PRESENT, Scratch, SpilledBlock, arrays_of
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.building.numbering import write_by_key_range, write_joined
from pregel.graph.building.spec import Blocks, Splitters, VertexRule
from pregel.graph.keys import REDIRECTS, WIKI, key_order
from pregel.graph.stored import ID_OF_SLOT
from pregel.graph.wiki import Wiki
from pregel.ingest.mediawiki import redirects
from pregel.ingest.mediawiki.redirects import ARTICLE, ELIGIBLE, Numbers
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import delete_files, read_bucket, write_grouped
from pregel.storage import Checksums, Location

# A link is dropped if its article is missing, is in another namespace or wiki, or is a redirect in a loop.
_RED, _ELSEWHERE, _LOOP = 1, 2, 3


class BlockLinks(NamedTuple):
    """A block's links, as rows of `titles`. Those from a row that has -1 do not count."""

    titles: Numbers
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    other_links: int = 0  # how many more were left out, because they lead to other namespaces


class Articles(VertexRule):
    """Makes a vertex of each article, and an alias of each redirect.

    A block's metadata lists its pages. `row` is the title, which is the source of the page's links, and
    `redirect` the row of a redirect's target. `time` and `revision` identify the newest copy of a page.
    """

    drop_reasons = ("red_links", "other_links", "looping_links")
    empty_error = "the input has no articles to store, only redirects or pages of other namespaces"

    def __init__(self, wiki: Wiki, keep_red_links: bool) -> None:
        self._wiki, self._keep_red_links = wiki, keep_red_links
        self.needed_flags = PRESENT | ELIGIBLE if keep_red_links else PRESENT

    def resolve(
        self, runner: Runner, scratch: Scratch, blocks: Blocks, numbers: KeyNumbers, splitters: Splitters
    ) -> tuple[Blocks, dict[str, int]]:
        page_blocks, link_blocks = self.page_and_link_blocks(blocks)
        senders = [(scratch, block, at, numbers.only(at)) for at, block in enumerate(page_blocks)]
        runner.reduce("Listing pages", self._send_pages, senders)
        pages = scratch.buckets(runner, "copies", (block.name for block in page_blocks), scratch.partitions)
        tasks = [(scratch, *task, numbers.without_blocks(), len(page_blocks)) for task in enumerate(pages)]
        duplicates = runner.reduce("Listing pages", _keep_newest, tasks)
        delete_files(scratch.files("copies"))
        table = redirects.follow_redirects(runner, scratch)

        files = [scratch.file("outdated", partition) for partition, count in enumerate(duplicates) if count]
        counters = [
            (scratch, block, at, self.numbers_for(block, at, numbers), Bucket(files, at), table)
            for at, block in enumerate(link_blocks)
        ]
        metadata_files = [[scratch.file("metadata", block.name)] for block in link_blocks]
        other_links = runner.reduce("Counting links", self._count_links, counters, metadata_files)
        degrees = scratch.buckets(runner, "degrees", (link.name for link in link_blocks), scratch.partitions)
        choosers = [
            (scratch, at, bucket, numbers.firsts[at], table, splitters) for at, bucket in enumerate(degrees)
        ]
        chosen = runner.reduce("Choosing articles", self._choose, choosers)
        delete_files(scratch.files("degrees"))
        counts = {
            **sum(chosen, Counter()),
            "duplicate_pages": sum(duplicates),
            "other_links": sum(other_links),
        }
        return link_blocks, counts

    def page_and_link_blocks(self, blocks: Blocks) -> tuple[Blocks, Blocks]:
        """The blocks of pages must be the first of `blocks`. In an XML dump, every block has both."""
        return blocks, blocks

    def numbers_for(self, block: SpilledBlock, index: int, numbers: KeyNumbers) -> KeyNumbers:
        """The part of the keys' numbers that `links` needs for this block."""
        return numbers.only(index)

    def pages(self, scratch: Scratch, block: SpilledBlock, titles: Numbers) -> dict[str, NDArray[Any]]:
        """A block's metadata, with `target` for `redirect`: the number of a title, or else `ARTICLE`."""
        pages = scratch.read("metadata", block.name)
        rows = pages.pop("redirect")
        return pages | {"target": np.where(rows == ARTICLE, ARTICLE, titles[rows])}

    def links(
        self, scratch: Scratch, block: SpilledBlock, index: int, numbers: KeyNumbers, outdated: Bucket
    ) -> BlockLinks:
        """A block's links, without those of outdated pages. They must match the block's file of edges."""
        titles, edges = numbers.of_rows(index), scratch.read("edges", block.name)
        for batch in outdated.batches():
            titles[batch["row"].to_numpy()] = -1
        return BlockLinks(titles, edges["source"], edges["target"])

    def degrees(self, scratch: Scratch, partition: int) -> dict[str, NDArray[Any]]:
        return scratch.read("chosen", partition)

    def numbers_of_rows(
        self, scratch: Scratch, block: SpilledBlock, index: int, numbers: KeyNumbers
    ) -> Numbers:
        return scratch.read("numbers", block.name)["number"]

    def store_aliases(self, runner: Runner, scratch: Scratch, folder: Location, ranges: int) -> Checksums:
        buckets = scratch.buckets(runner, "aliases", range(scratch.partitions), ranges)
        tasks = [(scratch, folder, index, bucket) for index, bucket in enumerate(buckets)]
        runner.reduce("Sorting redirects", _sort_aliases, tasks)
        return runner.run("Storing redirects", self._store, [(scratch, folder, ranges)])[0]

    def _send_pages(self, scratch: Scratch, block: SpilledBlock, index: int, numbers: KeyNumbers) -> None:
        titles = numbers.of_rows(index)
        pages = self.pages(scratch, block, titles)
        pages |= {"title": titles[pages["row"]], "block": np.full(len(pages["row"]), index, np.int32)}
        partitions = numbers.partitions_of(pages["title"])
        write_grouped(scratch.file("copies", block.name), pages, partitions, scratch.partitions)

    def _count_links(
        self,
        scratch: Scratch,
        block: SpilledBlock,
        index: int,
        numbers: KeyNumbers,
        outdated: Bucket,
        table: int,
    ) -> int:
        """Writes the title at which each row ends, and the counts. Returns the count of other links."""
        titles, sources, targets, other_links = self.links(scratch, block, index, numbers, outdated)
        is_ignored = titles < 0
        ends = np.where(is_ignored, -1, redirects.ends_of(scratch, table, titles))
        scratch.write("numbers", block.name, number=ends)
        if is_ignored.any():
            counted = ~is_ignored[sources]
            sources, targets = sources[counted], targets[counted]
        outbound, inbound = (np.bincount(rows, minlength=len(ends)) for rows in (sources, targets))
        linked = np.flatnonzero(outbound + inbound)
        degrees: dict[str, NDArray[Any]] = {"title": ends[linked]}
        degrees["outbound"] = outbound[linked].astype(np.uint32)
        degrees["inbound"] = inbound[linked].astype(np.uint32)
        partitions = numbers.partitions_of(degrees["title"])
        write_grouped(scratch.file("degrees", block.name), degrees, partitions, scratch.partitions)
        return other_links

    def _choose(
        self, scratch: Scratch, partition: int, degrees: Bucket, first: int, table: int, splitters: Splitters
    ) -> Counter[str]:
        flags = scratch.read("counts", partition)["flags"]
        counts = {name: np.zeros(len(flags), np.int64) for name in ("outbound", "inbound")}
        for batch in degrees.batches():
            titles = batch["title"].to_numpy() - first
            for name, totals in counts.items():
                np.add.at(totals, titles, batch[name].to_numpy().astype(np.int64))

        ends = redirects.partition_targets(scratch, table, partition)
        is_redirect, is_eligible = ends != ARTICLE, flags & ELIGIBLE != 0
        is_article = (flags & PRESENT != 0) & ~is_redirect
        dropped = np.where(is_eligible, np.int8(_RED), np.int8(_ELSEWHERE))
        dropped[is_article | (self._keep_red_links & is_eligible & (counts["inbound"] > 0))] = 0
        dropped[is_redirect] = _LOOP  # A link that still ends at a redirect has run into a loop.
        scratch.write("chosen", partition, dropped=dropped, **counts)

        names = read_bucket(scratch.file("distinct", partition))["key"]
        aliases = pa.record_batch({"title": names, "end": ends}).filter(is_redirect)
        aliases = aliases.take(key_order(aliases["title"]))
        write_by_key_range(scratch.file("aliases", partition), aliases, splitters)
        return Counter(articles=int(is_article.sum()), redirects=len(aliases))

    def _store(self, scratch: Scratch, folder: Location, ranges: int) -> Checksums:
        parts = [scratch.file("sorted-aliases", at) for at in range(ranges)]
        write_joined(folder / REDIRECTS, parts, ["title", "id"])
        with storage.writing(folder / WIKI) as file:
            file.write(self._wiki.to_json().encode())
        return storage.sync(folder / REDIRECTS, folder / WIKI)


def _keep_newest(scratch: Scratch, partition: int, given: Bucket, numbers: KeyNumbers, blocks: int) -> int:
    """Writes where the partition's titles lead, and which copies of pages are outdated. Counts those."""
    pages: Mapping[str, NDArray[Any]] = arrays_of(given.read())
    first, end = numbers.firsts[partition : partition + 2]
    titles = pages["title"] - first
    copies = np.flatnonzero(np.bincount(titles)[titles] > 1)
    copies = copies[np.lexsort((pages["revision"][copies], pages["time"][copies], titles[copies]))]
    outdated = copies[:-1][titles[copies[:-1]] == titles[copies[1:]]]
    if len(outdated):
        rows = {"row": pages["row"][outdated]}
        write_grouped(scratch.file("outdated", partition), rows, pages["block"][outdated], blocks)
    targets = np.full(end - first, ARTICLE, np.int32)
    targets[np.delete(titles, outdated)] = np.delete(pages["target"], outdated)
    redirects.write_targets(scratch, partition, targets)
    return len(outdated)


def _sort_aliases(scratch: Scratch, folder: Location, index: int, bucket: Bucket) -> None:
    """Gives one range's redirects the ids that they lead to, and leaves out those that lead to no vertex."""
    rows = bucket.read()
    slots = scratch.read_shared("slots")["slot"].take(rows["end"].to_numpy())
    titles, slots = rows["title"].filter(slots >= 0), slots[slots >= 0]
    order, id_of_slot = key_order(titles), storage.map_array(storage.local_copy(folder / ID_OF_SLOT))
    scratch.write("sorted-aliases", index, title=titles.take(order), id=id_of_slot[slots[order]])
