"""Joins a wiki's tables. Titles are numbered as any keys are, and MediaWiki's ids are then matched to those.

The blocks of `page`, `redirect` and `linktarget` have titles for keys and no edges. Their annexes give each
row's `id` and the `row` of its title. A block of `pagelinks` is an annex of pages' ids and of `target` ids,
so no title is handled for a link. Only in the older layout does it have titles, and a `row` for each link.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.building.spec import VertexChoice
from pregel.ingest.mediawiki.redirects import Articles, Redirects, follow
from pregel.mapreduce.runner import Runner
from pregel.wiki import Wiki

_MAX_COUNTERS = 8  # Each task that matches links has two counts for every title.
_MAX_IDS_PER_ROW = 32  # Ids that are sparser than this are searched for, and denser ones index an array.
_UNKNOWN = -1


class LinkedArticles(Articles):
    def __init__(
        self,
        wiki: Wiki,
        keep_red_links: bool,
        blocks: Mapping[str, list[SpilledBlock]],
        links_have_titles: bool,
    ) -> None:
        super().__init__(wiki, keep_red_links)
        tables = ["page", "redirect", "pagelinks" if links_have_titles else "linktarget"]
        self.keyed_blocks = [block for table in tables for block in blocks[table]]
        self._places = {block.name: at for at, block in enumerate(self.keyed_blocks)}
        self._blocks, self._links_have_titles = blocks, links_have_titles
        self._counters = self._strays = 0

    def edge_blocks(
        self, runner: Runner, scratch: Scratch, blocks: Sequence[SpilledBlock], key_numbers: KeyNumbers
    ) -> Sequence[SpilledBlock]:
        indexed = ["page", *["linktarget"] * (not self._links_have_titles)]
        runner.run("Indexing pages", self._index, [(scratch, table, key_numbers) for table in indexed])
        links = self._blocks["pagelinks"]
        self._counters = min(runner.cpus, _MAX_COUNTERS, len(links))
        tasks = [(scratch, task, key_numbers) for task in range(self._counters)]
        self._strays = sum(runner.run("Matching links", self._match, tasks))
        return links or blocks[:1]  # A block of pages has no edges.

    def choose(
        self,
        scratch: Scratch,
        blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        flags: NDArray[np.uint8],
        mentions: NDArray[np.int64],
    ) -> VertexChoice:
        inbound = np.zeros(len(mentions), np.uint32)
        for task in range(self._counters):
            counted = scratch.read("degrees", task)
            inbound += counted["inbound"]
            mentions += counted["outbound"]
        mentions += inbound
        choice = super().choose(scratch, blocks, key_numbers, flags, mentions)
        return choice._replace(counts=choice.counts | {"other_links": self._strays}, inbound=inbound)

    def slots_of_rows(self, scratch: Scratch, block: int, key_numbers: KeyNumbers) -> NDArray[np.int32]:
        return scratch.read_shared("slots")["slot"]

    def void_sources(self, scratch: Scratch, block: int) -> NDArray[np.int32]:
        return np.zeros(0, np.int32)

    def _redirects(
        self, scratch: Scratch, blocks: Sequence[SpilledBlock], key_numbers: KeyNumbers, mentions: Any
    ) -> Redirects:
        """A redirect that the table `redirect` lacks leads to itself, and so nowhere."""
        pages, listed = (self._rows(scratch, table, key_numbers) for table in ("page", "redirect"))
        ids, titles = (pages[name][pages["is_redirect"] != 0] for name in ("id", "number"))
        targets = _look_up(_index_of(listed["id"], listed["number"]), ids)
        targets = np.where(targets == _UNKNOWN, titles, targets)
        return Redirects(titles, follow(titles, targets, len(mentions)), 0)

    def _rows(self, scratch: Scratch, table: str, key_numbers: KeyNumbers) -> dict[str, Any]:
        """A whole table's annexes, with the `number` of each row's title."""
        parts = [self._annex(scratch, block, key_numbers) for block in self._blocks[table]]
        parts = parts or [dict.fromkeys(("id", "number"), np.zeros(0, np.int32))]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _annex(self, scratch: Scratch, block: SpilledBlock, key_numbers: KeyNumbers) -> dict[str, Any]:
        annex = scratch.read("annex", block.name)
        if "row" in annex:
            annex["number"] = key_numbers.of_rows(self._places[block.name])[annex.pop("row")]
        return annex

    def _index(self, scratch: Scratch, table: str, key_numbers: KeyNumbers) -> None:
        """MediaWiki lists a redirect's target among its links, so redirects are left out as sources."""
        rows = self._rows(scratch, table, key_numbers)
        kept = rows["is_redirect"] == 0 if table == "page" else slice(None)
        scratch.write("by-id", table, **_index_of(rows["id"][kept], rows["number"][kept]))

    def _match(self, scratch: Scratch, task: int, key_numbers: KeyNumbers) -> int:
        """Writes each block's edges as numbers of titles. Returns how many led to other namespaces."""
        outbound, inbound = np.zeros((2, key_numbers.total), np.uint32)
        strays = 0
        for block in self._blocks["pagelinks"][task :: self._counters]:
            links = self._annex(scratch, block, key_numbers)
            sources = _look_up(scratch.read_shared("by-id", "page"), links["id"])
            if self._links_have_titles:
                targets = links["number"]
            else:
                targets = _look_up(scratch.read_shared("by-id", "linktarget"), links["target"])
            keep = (sources != _UNKNOWN) & (targets != _UNKNOWN)
            strays += int(np.count_nonzero(sources != _UNKNOWN) - np.count_nonzero(keep))
            sources, targets = sources[keep], targets[keep]
            np.add.at(outbound, sources, np.uint32(1))
            np.add.at(inbound, targets, np.uint32(1))
            scratch.write("edges", block.name, source=sources, target=targets)
        scratch.write("degrees", task, outbound=outbound, inbound=inbound)
        return strays


def _index_of(ids: NDArray[Any], numbers: NDArray[np.int32]) -> dict[str, NDArray[Any]]:
    """Either an array of numbers by id, whose last entry is unknown, or the sorted ids with their numbers."""
    highest = int(ids.max(initial=0))
    if highest <= _MAX_IDS_PER_ROW * len(ids) and ids.min(initial=0) >= 0:
        by_id = np.full(highest + 2, _UNKNOWN, np.int32)
        by_id[ids] = numbers
        return {"number": by_id}
    order = np.argsort(ids)
    return {"id": ids[order].astype(np.int64), "number": numbers[order]}


def _look_up(index: Mapping[str, NDArray[Any]], ids: NDArray[Any]) -> NDArray[np.int32]:
    if "id" not in index:
        return index["number"].take(ids, mode="clip")
    places = np.minimum(index["id"].searchsorted(ids), len(index["id"]) - 1)
    return np.where(index["id"][places] == ids, index["number"][places], np.int32(_UNKNOWN))
