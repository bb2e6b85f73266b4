"""Finds the title that a row of one of MediaWiki's tables has, by the row's id."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch, SpilledBlock, arrays_of
from pregel.ingest.mediawiki.redirects import Numbers
from pregel.mapreduce.merging import Bucket, buckets_of
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import bucket_order, delete_files, write_grouped

UNKNOWN = -1

_BLOCKS_PER_PART = 4
_MAX_IDS_PER_ROW = 32  # Ids that are sparser than this are searched for, and denser ones index an array.


class IdIndex(NamedTuple):
    """An id's remainder, when divided by the number of parts, names its part. One task makes each part."""

    table: str
    parts: int

    @classmethod
    def of(cls, table: str, blocks: Sequence[SpilledBlock]) -> "IdIndex":
        return cls(table, -(-len(blocks) // _BLOCKS_PER_PART))

    def send(self, scratch: Scratch, block: SpilledBlock, ids: NDArray[Any], titles: Numbers) -> None:
        quotients, parts = np.divmod(ids.astype(np.int64), self.parts)
        write_grouped(
            scratch.file("by-id", block.name), {"id": quotients, "title": titles}, parts, self.parts
        )

    def build(self, runner: Runner, scratch: Scratch, blocks: Sequence[SpilledBlock]) -> None:
        """Every block has been sent."""
        files = [scratch.file("by-id", block.name) for block in blocks]
        tasks = [(scratch, *task) for task in enumerate(buckets_of(runner, files, self.parts))]
        runner.reduce("Indexing pages", self._build_part, tasks)
        delete_files(files)

    def look_up(self, scratch: Scratch, ids: NDArray[Any]) -> Numbers:
        titles = np.full(len(ids), UNKNOWN, np.int32)
        if not self.parts:
            return titles
        quotients, parts = np.divmod(ids.astype(np.int64), self.parts)
        order, boundaries = bucket_order(parts, self.parts)
        for part, rows in enumerate(np.split(order, boundaries[1:-1])):
            titles[rows] = _look_up(scratch.read_shared(f"{self.table}-index", part), quotients[rows])
        return titles

    def _build_part(self, scratch: Scratch, part: int, bucket: Bucket) -> None:
        """Writes the titles by id, with an unknown one last, or else the sorted ids with their titles."""
        ids, titles = arrays_of(bucket.read()).values()
        highest = int(ids.max(initial=0))
        if highest <= _MAX_IDS_PER_ROW * len(ids) and ids.min(initial=0) >= 0:
            by_id = np.full(highest + 2, UNKNOWN, np.int32)
            by_id[ids] = titles
            scratch.write(f"{self.table}-index", part, title=by_id)
        else:
            order = np.argsort(ids)
            scratch.write(f"{self.table}-index", part, id=ids[order], title=titles[order])


def _look_up(part: dict[str, NDArray[Any]], ids: NDArray[Any]) -> Numbers:
    if "id" not in part:
        return part["title"].take(ids.clip(-1, len(part["title"]) - 1))
    places = np.minimum(part["id"].searchsorted(ids), len(part["id"]) - 1)
    return np.where(part["id"][places] == ids, part["title"][places], np.int32(UNKNOWN))
