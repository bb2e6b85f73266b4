"""The one task that sees every key: it picks the vertices, and gives them ids and slots."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel import storage
from pregel.graph.building.blocks import ELIGIBLE, PRESENT, GraphSpec, Scratch, SpilledBlock
from pregel.graph.building.redirects import Redirects, resolve_pages
from pregel.graph.keys import KEYS, REDIRECTS, WIKI
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID
from pregel.mapreduce.shuffle import read_bucket, write_buckets, writing

# A key that is no vertex gets one of these for a slot, which says why links to it are dropped: the article
# is missing, it is in another namespace or wiki, or it is a redirect that runs into a loop.
RED, ELSEWHERE, LOOP = -1, -2, -3


class Numbering(NamedTuple):
    starts: list[int]  # of the partitions, in slots
    ranges: list[int]  # finer boundaries: the edges of one range of slots fit in the memory budget
    checksums: storage.Checksums
    counts: dict[str, int]


def number_vertices(
    scratch: Scratch,
    folder: Path,
    blocks: Sequence[SpilledBlock],
    first_numbers: Sequence[int],
    spec: GraphSpec,
    edges_per_range: int,
) -> Numbering:
    """Stores the keys and the maps between ids and slots, and leaves each key's slot in `scratch`."""
    distinct = pa.Table.from_batches(
        read_bucket(scratch.file("distinct", partition)) for partition in range(scratch.partitions)
    )
    mentions, flags = distinct["mentions"].to_numpy().copy(), distinct["flags"].to_numpy()
    none = np.zeros(0, np.int32)
    redirects = (
        resolve_pages(scratch, blocks, first_numbers, mentions) if spec.wiki else Redirects(none, none, 0)
    )
    np.add.at(mentions, redirects.ends, mentions[redirects.titles])

    is_redirect = np.zeros(len(flags), bool)
    is_redirect[redirects.titles] = True
    present, eligible = (flags & PRESENT != 0) & ~is_redirect, (flags & ELIGIBLE != 0) & ~is_redirect
    is_vertex = present | (eligible & (mentions > 0)) if spec.keep_red_links else present
    keys, number_of_id = _sorted(distinct["key"], is_vertex)

    partition_of_number = np.repeat(np.arange(scratch.partitions, dtype=np.uint16), np.diff(first_numbers))
    partitions, mentions = partition_of_number[number_of_id], mentions[number_of_id]
    # Vertices of high degree come first, so that the values that most edges read share cache lines. Ties are
    # ordered by in-degree, so that consecutive loops over edges are equally long and their ends predictable.
    inbound = distinct["inbound"].to_numpy()[number_of_id]
    id_of_slot = np.lexsort((inbound, -mentions, partitions)).astype(np.uint32)
    slot_of_id = np.empty_like(id_of_slot)
    slot_of_id[id_of_slot] = np.arange(len(keys), dtype=np.uint32)
    starts = [0, *np.cumsum(np.bincount(partitions, minlength=scratch.partitions)).tolist()]

    slots = np.where(eligible, np.int32(RED), np.int32(ELSEWHERE))
    slots[number_of_id] = slot_of_id
    slots[redirects.titles] = np.where(is_redirect[redirects.ends], LOOP, slots[redirects.ends])
    scratch.write("slots", "all", slot=slots)

    names, counts = [KEYS, ID_OF_SLOT, SLOT_OF_ID], {}
    write_buckets(folder / KEYS, [pa.record_batch({"key": keys})])
    for name, array in ((ID_OF_SLOT, id_of_slot), (SLOT_OF_ID, slot_of_id)):
        with writing(folder / name) as file:
            np.save(file, array)
    if spec.wiki:
        titles, numbers = _sorted(distinct["key"], is_redirect & (slots >= 0))
        write_buckets(
            folder / REDIRECTS, [pa.record_batch({"title": titles, "id": id_of_slot[slots[numbers]]})]
        )
        with writing(folder / WIKI) as file:
            file.write(spec.wiki.to_json().encode())
        names += [REDIRECTS, WIKI]
        counts = {
            "articles": int(present.sum()),
            "redirects": len(redirects.titles),
            "duplicate_pages": redirects.duplicate_pages,
        }
    checksums = storage.sync(*(folder / name for name in names))
    return Numbering(starts, _ranges(starts, mentions[id_of_slot], edges_per_range), checksums, counts)


def _sorted(keys: pa.ChunkedArray, chosen: NDArray[np.bool_]) -> tuple[pa.Array, NDArray[np.intp]]:
    """The chosen keys in order, and their numbers. Arrow sorts UTF-8 by byte, which is by code point."""
    keys = keys.filter(chosen).combine_chunks()
    integers = pa.types.is_integer(keys.type)
    order = np.argsort(keys.to_numpy()) if integers else pc.sort_indices(keys).to_numpy()
    return keys.take(order), np.flatnonzero(chosen)[order]


def _ranges(starts: list[int], mentions: NDArray[np.int64], edges_per_range: int) -> list[int]:
    """Divides partitions into ranges of slots. Mentions stand in for degrees, which never exceed them."""
    boundaries = set(starts)
    for start, end in itertools.pairwise(starts):
        fill = np.cumsum(mentions[start:end]) // edges_per_range
        boundaries.update((start + 1 + np.flatnonzero(np.diff(fill))).tolist())
    return sorted(boundaries)
