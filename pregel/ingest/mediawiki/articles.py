"""Decides what each title of a wiki stands for: an article, another name for one, or nothing.

The stages take turns between blocks and partitions of titles, so none has all the titles in memory:

1. Each block sends its pages to the partitions of their titles, which keep the newest copy of each.
2. `redirects` follows those that are redirects.
3. Each block counts its links by the titles at which they end, and sends the counts to those.
4. Each partition chooses its vertices.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.graph.building.blocks import PRESENT, Scratch, SpilledBlock, arrays_of
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.building.numbering import write_by_key_range, write_joined
from pregel.graph.building.spec import VertexRule
from pregel.graph.keys import REDIRECTS, WIKI, key_order
from pregel.graph.stored import ID_OF_SLOT
from pregel.ingest.mediawiki import redirects
from pregel.ingest.mediawiki.redirects import ARTICLE, ELIGIBLE, Numbers
from pregel.mapreduce.merging import Bucket, buckets_of
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import delete_files, read_bucket, write_grouped
from pregel.storage import Checksums, Location
from pregel.wiki import Wiki

# A link is dropped if its article is missing, is in another namespace or wiki, or is a redirect in a loop.
_RED, _ELSEWHERE, _LOOP = 1, 2, 3


class Links(NamedTuple):
    """A block's links, as rows of `titles`. Those from a row that has -1 do not count."""

    titles: Numbers
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    strays: int = 0  # how many more were left out, because they lead to other namespaces


class Articles(VertexRule):
    """Makes a vertex of each article, and an alias of each redirect.

    A block's annex lists its pages: the `row` of the title, which is the source of the page's links, the row
    of the `redirect`'s target, and the `time` and `revision` by which the newest copy of a page is known.
    """

    drop_reasons = ("red_links", "other_links", "looping_links")
    lack = "no articles, only redirects or pages of other namespaces"

    def __init__(self, wiki: Wiki, keep_red_links: bool) -> None:
        self._wiki, self._keep_red_links = wiki, keep_red_links
        self.needed_flags = PRESENT | ELIGIBLE if keep_red_links else PRESENT

    def resolve(
        self,
        runner: Runner,
        scratch: Scratch,
        blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        cuts: Sequence[Any],
    ) -> tuple[Sequence[SpilledBlock], dict[str, int]]:
        return blocks, self.resolve_links(runner, scratch, blocks, blocks, key_numbers, cuts)

    def resolve_links(
        self,
        runner: Runner,
        scratch: Scratch,
        page_blocks: Sequence[SpilledBlock],
        link_blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        cuts: Sequence[Any],
    ) -> dict[str, int]:
        """The blocks of pages come first among those that have keys. Returns counts for the report."""
        senders = [(scratch, block, at, key_numbers.only(at)) for at, block in enumerate(page_blocks)]
        runner.reduce("Listing pages", self._send_pages, senders)
        pages = buckets_of(
            runner, [scratch.file("copies", own.name) for own in page_blocks], scratch.partitions
        )
        tasks = [(scratch, *own, key_numbers.without_blocks(), len(page_blocks)) for own in enumerate(pages)]
        duplicates = runner.reduce("Listing pages", _keep_newest, tasks)
        delete_files(scratch.files("copies"))
        table = redirects.follow_redirects(runner, scratch)

        files = [scratch.file("outdated", partition) for partition, count in enumerate(duplicates) if count]
        counters = [
            (scratch, block, at, self.numbers_for(block, at, key_numbers), Bucket(files, at), table)
            for at, block in enumerate(link_blocks)
        ]
        annexes = [[scratch.file("annex", block.name)] for block in link_blocks]
        strays = runner.reduce("Counting links", self._count_links, counters, annexes)
        degrees = buckets_of(
            runner, [scratch.file("degrees", own.name) for own in link_blocks], scratch.partitions
        )
        choosers = [(scratch, at, own, key_numbers.firsts[at], table, cuts) for at, own in enumerate(degrees)]
        chosen = runner.reduce("Choosing articles", self._choose, choosers)
        delete_files(scratch.files("degrees"))
        return {**sum(chosen, Counter()), "duplicate_pages": sum(duplicates), "other_links": sum(strays)}

    def numbers_for(self, block: SpilledBlock, index: int, key_numbers: KeyNumbers) -> KeyNumbers:
        """What `links` needs of the keys' numbers."""
        return key_numbers.only(index)

    def pages(self, scratch: Scratch, block: SpilledBlock, titles: Numbers) -> dict[str, NDArray[Any]]:
        """A block's pages, as its annex has them but with the number of each `target`, or else `ARTICLE`."""
        pages = scratch.read("annex", block.name)
        rows = pages.pop("redirect")
        return pages | {"target": np.where(rows == ARTICLE, ARTICLE, titles[rows])}

    def links(
        self, scratch: Scratch, block: SpilledBlock, index: int, key_numbers: KeyNumbers, outdated: Bucket
    ) -> Links:
        """The block's file of edges must have the same links afterwards."""
        titles, edges = key_numbers.of_rows(index), scratch.read("edges", block.name)
        for batch in outdated.batches():
            titles[batch["row"].to_numpy()] = -1
        return Links(titles, edges["source"], edges["target"])

    def choice(self, scratch: Scratch, partition: int) -> dict[str, NDArray[Any]]:
        return scratch.read("chosen", partition)

    def numbers_of_rows(
        self, scratch: Scratch, block: SpilledBlock, index: int, key_numbers: KeyNumbers
    ) -> Numbers:
        return scratch.read("numbers", block.name)["number"]

    def store_aliases(self, runner: Runner, scratch: Scratch, folder: Location, ranges: int) -> Checksums:
        buckets = buckets_of(runner, [scratch.file("aliases", p) for p in range(scratch.partitions)], ranges)
        runner.reduce(
            "Sorting redirects", _sort_aliases, [(scratch, folder, *own) for own in enumerate(buckets)]
        )
        return runner.run("Storing redirects", self._store, [(scratch, folder, ranges)])[0]

    def _send_pages(self, scratch: Scratch, block: SpilledBlock, index: int, key_numbers: KeyNumbers) -> None:
        titles = key_numbers.of_rows(index)
        pages = self.pages(scratch, block, titles)
        pages |= {"title": titles[pages["row"]], "block": np.full(len(pages["row"]), index, np.int32)}
        partitions = key_numbers.partitions_of(pages["title"])
        write_grouped(scratch.file("copies", block.name), pages, partitions, scratch.partitions)

    def _count_links(
        self,
        scratch: Scratch,
        block: SpilledBlock,
        index: int,
        key_numbers: KeyNumbers,
        outdated: Bucket,
        table: int,
    ) -> int:
        """Writes the title at which each row ends, and the counts. Returns how many links were strays."""
        titles, sources, targets, strays = self.links(scratch, block, index, key_numbers, outdated)
        is_void = titles < 0
        ends = np.where(is_void, -1, redirects.ends_of(scratch, table, titles))
        scratch.write("numbers", block.name, number=ends)
        if is_void.any():
            counted = ~is_void[sources]
            sources, targets = sources[counted], targets[counted]
        outbound, inbound = (np.bincount(rows, minlength=len(ends)) for rows in (sources, targets))
        linked = np.flatnonzero(outbound + inbound)
        degrees = {"title": ends[linked]}
        degrees |= {
            "outbound": outbound[linked].astype(np.uint32),
            "inbound": inbound[linked].astype(np.uint32),
        }
        partitions = key_numbers.partitions_of(degrees["title"])
        write_grouped(scratch.file("degrees", block.name), degrees, partitions, scratch.partitions)
        return strays

    def _choose(
        self, scratch: Scratch, partition: int, degrees: Bucket, first: int, table: int, cuts: Sequence[Any]
    ) -> Counter[str]:
        flags = scratch.read("counts", partition)["flags"]
        counts = {name: np.zeros(len(flags), np.int64) for name in ("outbound", "inbound")}
        for batch in degrees.batches():
            titles = batch["title"].to_numpy() - first
            for name, own in counts.items():
                np.add.at(own, titles, batch[name].to_numpy().astype(np.int64))

        ends = redirects.partition_targets(scratch, table, partition)
        is_redirect, is_eligible = ends != ARTICLE, flags & ELIGIBLE != 0
        is_article = (flags & PRESENT != 0) & ~is_redirect
        dropped = np.where(is_eligible, np.int8(_RED), np.int8(_ELSEWHERE))
        dropped[is_article | (self._keep_red_links & is_eligible & (counts["inbound"] > 0))] = 0
        dropped[is_redirect] = _LOOP  # A link that still ends at a redirect has run into a loop.
        scratch.write("chosen", partition, dropped=dropped, **counts)

        names = read_bucket(scratch.file("distinct", partition))["key"]
        aliases = pa.record_batch({"title": names, "end": ends}).filter(is_redirect)
        write_by_key_range(
            scratch.file("aliases", partition), aliases.take(key_order(aliases["title"])), cuts
        )
        return Counter(articles=int(is_article.sum()), redirects=len(aliases))

    def _store(self, scratch: Scratch, folder: Location, ranges: int) -> Checksums:
        write_joined(
            folder / REDIRECTS, [scratch.file("sorted-aliases", at) for at in range(ranges)], ["title", "id"]
        )
        with storage.writing(folder / WIKI) as file:
            file.write(self._wiki.to_json().encode())
        return storage.sync(folder / REDIRECTS, folder / WIKI)


def _keep_newest(
    scratch: Scratch, partition: int, given: Bucket, key_numbers: KeyNumbers, blocks: int
) -> int:
    """Writes where the partition's titles lead, and which copies of pages are outdated. Counts those."""
    pages: Mapping[str, NDArray[Any]] = arrays_of(pa.concat_batches(list(given.batches())))
    first, end = key_numbers.firsts[partition : partition + 2]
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
    rows = pa.concat_batches(list(bucket.batches()))
    slots = scratch.read_shared("slots")["slot"].take(rows["end"].to_numpy())
    titles, slots = rows["title"].filter(slots >= 0), slots[slots >= 0]
    order, id_of_slot = key_order(titles), storage.map_array(storage.local_copy(folder / ID_OF_SLOT))
    scratch.write("sorted-aliases", index, title=titles.take(order), id=id_of_slot[slots[order]])
