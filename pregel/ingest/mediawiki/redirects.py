"""Resolves what each title of a wiki stands for: which copy of its page counts, and where that leads."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.building.blocks import PRESENT, Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.building.spec import VertexChoice, VertexRule
from pregel.graph.keys import WIKI
from pregel.mapreduce.shuffle import write_buckets
from pregel.wiki import Wiki

ELIGIBLE = 2  # This flag says that an article could have the title. If none does, a link to it is a red link.
ARTICLE = -1  # This stands for the target of a page that is not a redirect.

# A link is dropped if its article is missing, is in another namespace or wiki, or is a redirect in a loop.
_RED, _ELSEWHERE, _LOOP = range(3)


class Redirects(NamedTuple):
    titles: NDArray[np.int32]  # numbers of keys, like `ends`
    ends: NDArray[np.int32]  # where each chain stops; a redirect again, if it runs into a loop
    duplicate_pages: int


class Articles(VertexRule):
    """Makes a vertex of each article, and an alias of each redirect.

    A block's annex lists its pages: the `row` of the title, which is the source of the page's links, the row
    of the `redirect`'s target, and the `time` and `revision` by which the newest copy of a page is known.
    """

    drop_reasons = ("red_links", "other_links", "looping_links")
    has_aliases = True
    lack = "no articles, only redirects or pages of other namespaces"

    def __init__(self, wiki: Wiki, keep_red_links: bool) -> None:
        self._wiki, self._keep_red_links = wiki, keep_red_links
        self.needed_flags = PRESENT | ELIGIBLE if keep_red_links else PRESENT

    def choose(
        self,
        scratch: Scratch,
        blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        flags: NDArray[np.uint8],
        mentions: NDArray[np.int64],
    ) -> VertexChoice:
        redirects = self._redirects(scratch, blocks, key_numbers, mentions)
        np.add.at(mentions, redirects.ends, mentions[redirects.titles])
        present, eligible = flags & PRESENT != 0, flags & ELIGIBLE != 0
        present[redirects.titles] = eligible[redirects.titles] = False
        reasons = np.where(eligible, np.int8(_RED), np.int8(_ELSEWHERE))
        reasons[redirects.titles] = _LOOP
        counts = {
            "articles": int(present.sum()),
            "redirects": len(redirects.titles),
            "duplicate_pages": redirects.duplicate_pages,
        }
        is_vertex = present | (eligible & (mentions > 0)) if self._keep_red_links else present
        return VertexChoice(is_vertex, redirects.titles, redirects.ends, reasons, counts)

    def void_sources(self, scratch: Scratch, block: int) -> NDArray[np.int32]:
        return scratch.read("outdated", "all", block)["row"]

    def files(self) -> dict[str, bytes]:
        return {WIKI: self._wiki.to_json().encode()}

    def _redirects(
        self,
        scratch: Scratch,
        blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        mentions: NDArray[np.int64],
    ) -> Redirects:
        """Keeps the newest page of each title, and follows the redirects among those to their ends.

        It writes each block's outdated rows to `scratch`, and subtracts their links from `mentions`.
        """
        parts = []
        for index, block in enumerate(blocks):
            pages, numbers = scratch.read("annex", block.name), key_numbers.of_rows(index)
            targets = np.where(pages["redirect"] == ARTICLE, ARTICLE, numbers[pages["redirect"]])
            parts.append(
                (numbers[pages["row"]], targets, *(pages[n].copy() for n in ("row", "time", "revision")))
            )
        boundaries = [0, *itertools.accumulate(len(part[0]) for part in parts)]
        titles, targets, rows, times, revisions = map(np.concatenate, zip(*parts, strict=True))
        del parts

        copies = np.flatnonzero(np.bincount(titles)[titles] > 1)
        copies = copies[np.lexsort((revisions[copies], times[copies], titles[copies]))]
        outdated = np.zeros(len(titles), bool)
        outdated[copies[:-1][titles[copies[:-1]] == titles[copies[1:]]]] = True

        outdated_rows = [
            rows[start:end][outdated[start:end]] for start, end in itertools.pairwise(boundaries)
        ]
        write_buckets(scratch.file("outdated"), (pa.record_batch({"row": own}) for own in outdated_rows))
        for index, (block, own) in enumerate(zip(blocks, outdated_rows, strict=True)):
            if len(own):
                edges, numbers = scratch.read("edges", block.name), key_numbers.of_rows(index)
                is_outdated = np.isin(edges["source"], own)
                for end in ("source", "target"):
                    np.subtract.at(mentions, numbers[edges[end][is_outdated]], 1)

        redirecting = ~outdated & (targets != ARTICLE)
        titles = titles[redirecting]
        return Redirects(titles, follow(titles, targets[redirecting], len(mentions)), int(outdated.sum()))


def follow(titles: NDArray[np.int32], targets: NDArray[np.int32], keys: int) -> NDArray[np.int32]:
    """Pointer jumping: each round doubles the steps taken, and no chain is longer than there are titles."""
    leads_to = np.arange(keys, dtype=np.int32)
    leads_to[titles] = targets
    for _ in range(len(titles).bit_length()):
        further = leads_to[targets]
        if np.array_equal(further, targets):
            break
        leads_to[titles] = targets = further
    return targets
