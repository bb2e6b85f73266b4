"""Joins a wiki's tables. Titles are numbered as any keys are, and MediaWiki's ids are then matched to those.

The blocks of `page`, `redirect` and `linktarget` have titles for keys and no edges. Their metadata gives each
row's `id` and the `row` of its title. A block of `pagelinks` is only metadata: pages' ids and `target` ids,
so no title is handled for a link. Only in the older layout does it have titles, and a `row` for each link.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.building.encoding import dictionary_encode
from pregel.graph.building.spec import Blocks, Splitters
from pregel.graph.wiki import Wiki
from pregel.ingest.mediawiki.articles import Articles, BlockLinks
from pregel.ingest.mediawiki.id_index import UNKNOWN, IdIndex
from pregel.ingest.mediawiki.redirects import Numbers
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.runner import Runner


class LinkedArticles(Articles):
    def __init__(
        self, wiki: Wiki, keep_red_links: bool, blocks: Mapping[str, Blocks], links_have_titles: bool
    ) -> None:
        super().__init__(wiki, keep_red_links)
        tables = ["page", "redirect", "pagelinks" if links_have_titles else "linktarget"]
        self.keyed_blocks = [block for table in tables for block in blocks[table]]
        self._places = {block.name: at for at, block in enumerate(self.keyed_blocks)}
        self._blocks, self._links_have_titles = blocks, links_have_titles
        self._indexes = {table: IdIndex.of(table, blocks[table]) for table in tables if table != "pagelinks"}

    def resolve(
        self, runner: Runner, scratch: Scratch, blocks: Blocks, numbers: KeyNumbers, splitters: Splitters
    ) -> tuple[Blocks, dict[str, int]]:
        tasks = [
            (scratch, index, block, numbers.only(self._places[block.name]))
            for table, index in self._indexes.items()
            for block in self._blocks[table]
        ]
        runner.reduce("Indexing pages", self._send_ids, tasks)
        for table, index in self._indexes.items():
            index.build(runner, scratch, self._blocks[table])
        return super().resolve(runner, scratch, blocks, numbers, splitters)

    def page_and_link_blocks(self, blocks: Blocks) -> tuple[Blocks, Blocks]:
        """The builder needs a block, so in a wiki without links one of pages, which has no edges, serves."""
        return self._blocks["page"], self._blocks["pagelinks"] or self._blocks["page"][:1]

    def numbers_for(self, block: SpilledBlock, index: int, numbers: KeyNumbers) -> KeyNumbers:
        return numbers.only(self._places.get(block.name, -1))

    def pages(self, scratch: Scratch, block: SpilledBlock, titles: Numbers) -> dict[str, NDArray[Any]]:
        """Only the redirects. One that the table `redirect` lacks leads to itself, and so nowhere."""
        metadata = scratch.read("metadata", block.name)
        ids, rows = (metadata[name][metadata["is_redirect"] != 0] for name in ("id", "row"))
        targets, no_age = self._indexes["redirect"].look_up(scratch, ids), np.zeros(len(rows), np.uint8)
        targets = np.where(targets == UNKNOWN, titles[rows], targets)
        return {"row": rows, "target": targets, "time": no_age, "revision": no_age}

    def links(
        self, scratch: Scratch, block: SpilledBlock, index: int, numbers: KeyNumbers, outdated: Bucket
    ) -> BlockLinks:
        """Each id is looked up once for the block, however many of its links have it."""
        if not self._blocks["pagelinks"]:
            return BlockLinks(*np.zeros((3, 0), np.int32))
        metadata = scratch.read("metadata", block.name)
        source_titles, sources = self._titles_of(scratch, "page", metadata["id"])
        if self._links_have_titles:
            target_titles, targets = numbers.of_rows(self._places[block.name]), metadata["row"]
        else:
            target_titles, targets = self._titles_of(scratch, "linktarget", metadata["target"])
        from_article = (source_titles != UNKNOWN)[sources]
        keep = from_article & (target_titles != UNKNOWN)[targets]
        sources, targets = sources[keep], targets[keep] + np.int32(len(source_titles))
        scratch.write("edges", block.name, source=sources, target=targets)
        other_links = int(np.count_nonzero(from_article)) - len(sources)
        return BlockLinks(np.concatenate([source_titles, target_titles]), sources, targets, other_links)

    def _titles_of(
        self, scratch: Scratch, table: str, ids: NDArray[Any]
    ) -> tuple[Numbers, NDArray[np.int32]]:
        """The titles of the distinct ids, and each id's row among those."""
        distinct, (rows,) = dictionary_encode([pa.array(ids)])
        return self._indexes[table].look_up(scratch, distinct.to_numpy()), rows

    def _send_ids(self, scratch: Scratch, index: IdIndex, block: SpilledBlock, numbers: KeyNumbers) -> None:
        """MediaWiki lists a redirect's target among its links, so redirects are left out as sources."""
        metadata = scratch.read("metadata", block.name)
        titles = numbers.of_rows(self._places[block.name])[metadata["row"]]
        kept = metadata["is_redirect"] == 0 if index.table == "page" else slice(None)
        index.send(scratch, block, metadata["id"][kept], titles[kept])
