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
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.spec import VertexRule
from pregel.graph.keys import KEYS, REDIRECTS
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID
from pregel.mapreduce.shuffle import read_bucket, write_buckets, writing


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
    rule: VertexRule,
    edges_per_range: int,
) -> Numbering:
    """Stores the keys and the maps between ids and slots, and leaves each key's slot in `scratch`."""
    distinct = pa.Table.from_batches(
        read_bucket(scratch.file("distinct", partition)) for partition in range(scratch.partitions)
    )
    mentions, flags = distinct["mentions"].to_numpy().copy(), distinct["flags"].to_numpy()
    choice = rule.choose(scratch, blocks, first_numbers, flags, mentions)
    keys, number_of_id = _sorted(distinct["key"], choice.is_vertex)

    partition_of_number = np.repeat(np.arange(scratch.partitions, dtype=np.uint16), np.diff(first_numbers))
    partitions, mentions = partition_of_number[number_of_id], mentions[number_of_id]
    # Vertices of high degree come first, so that the values that most edges read share cache lines. Ties are
    # ordered by in-degree, so that consecutive loops over edges are equally long and their ends predictable.
    inbound = (distinct["inbound"].to_numpy() if choice.inbound is None else choice.inbound)[number_of_id]
    id_of_slot = np.lexsort((inbound, -mentions, partitions)).astype(np.uint32)
    checksums, slot_of_id = write_slots(folder, id_of_slot)
    starts = [0, *np.cumsum(np.bincount(partitions, minlength=scratch.partitions)).tolist()]

    slots = -1 - choice.drop_reasons.astype(np.int32)
    slots[number_of_id] = slot_of_id
    slots[choice.aliases] = slots[choice.meanings]
    scratch.write("slots", "all", slot=slots)

    names = [KEYS, *rule.files()]
    write_buckets(folder / KEYS, [pa.record_batch({"key": keys})])
    for name, content in rule.files().items():
        with writing(folder / name) as file:
            file.write(content)
    if rule.has_aliases:
        aliases, numbers = _sorted(distinct["key"], ~choice.is_vertex & (slots >= 0))
        write_buckets(
            folder / REDIRECTS, [pa.record_batch({"title": aliases, "id": id_of_slot[slots[numbers]]})]
        )
        names.append(REDIRECTS)
    checksums |= storage.sync(*(folder / name for name in names))
    return Numbering(starts, _ranges(starts, mentions[id_of_slot], edges_per_range), checksums, choice.counts)


def write_slots(folder: Path, id_of_slot: NDArray[np.uint32]) -> tuple[storage.Checksums, NDArray[np.uint32]]:
    """Writes the maps between ids and slots. Returns their checksums, and the slot of each id."""
    slot_of_id = np.empty_like(id_of_slot)
    slot_of_id[id_of_slot] = np.arange(len(id_of_slot), dtype=np.uint32)
    for name, array in ((ID_OF_SLOT, id_of_slot), (SLOT_OF_ID, slot_of_id)):
        with writing(folder / name) as file:
            np.save(file, array)
    return storage.sync(folder / ID_OF_SLOT, folder / SLOT_OF_ID), slot_of_id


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
