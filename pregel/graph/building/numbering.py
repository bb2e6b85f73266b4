"""Gives the vertices ids and slots.

Each partition orders its own slots. Ids are ranks among all keys, which a sample sort finds: splitters from a
sample divide the keys into ranges, and a task sorts each range. The graph's files are then concatenated from
the ranges, one at a time.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch, narrowed
from pregel.graph.building.spec import Splitters, VertexRule
from pregel.graph.keys import KEYS, key_order, rank_among
from pregel.graph.partition_files import appending
from pregel.graph.spooling import concatenated, spooled_arrays
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import keeping_open, read_bucket, slice_buckets, write_buckets
from pregel.storage import Checksums, Location

KEYS_PER_RANGE = 1 << 17  # Fewer are not worth a task.


class Numbering(NamedTuple):
    starts: list[int]  # of the partitions, in slots
    ranges: list[int]  # finer boundaries: the edges of one range of slots fit in the memory budget
    checksums: Checksums


class _Placed(NamedTuple):
    range_ends: list[int]  # where each of a partition's ranges of slots ends, counted from its start
    sizes: NDArray[np.int64]  # how many of its vertices each range of keys has


def choose_splitters(sample: Sequence[Any], keys: int, most: int) -> list[Any]:
    """Divides the keys into at most `most` ranges of about equal size. `sample` is sorted."""
    ranges = min(keys // KEYS_PER_RANGE + 1, most) if sample else 1
    return [sample[len(sample) * at // ranges] for at in range(1, ranges)]


def write_by_key_range(path: Location, rows: pa.RecordBatch, splitters: Splitters) -> NDArray[np.int64]:
    """The rows are sorted by their first column. Returns how many fall in each range."""
    boundaries = np.array([0, *(rank_among(rows[0], splitter) for splitter in splitters), len(rows)])
    write_buckets(path, slice_buckets(rows, boundaries))
    return np.diff(boundaries)


def write_joined(path: Location, parts: Sequence[Location], names: Sequence[str]) -> None:
    """Writes one batch that has these columns of the parts, end to end."""
    batches = list(map(read_bucket, parts))
    columns = {name: concatenated([batch[name] for batch in batches], parts[0].parent) for name in names}
    write_buckets(path, [pa.record_batch(columns)])


def write_slots(folder: Location, id_of_slot: NDArray[np.uint32]) -> Checksums:
    """Writes the maps between ids and slots."""
    storage.save_array(folder / ID_OF_SLOT, id_of_slot)
    storage.save_array(folder / SLOT_OF_ID, _inverse(id_of_slot))
    return storage.sync(folder / ID_OF_SLOT, folder / SLOT_OF_ID)


def number_vertices(
    runner: Runner,
    scratch: Scratch,
    folder: Location,
    splitters: Splitters,
    rule: VertexRule,
    edges_per_range: int,
) -> Numbering:
    """Stores the keys and the maps between ids and slots, and leaves each key's slot in `scratch`."""
    partitions, key_ranges = range(scratch.partitions), range(len(splitters) + 1)
    tasks = [(scratch, partition, rule, splitters, edges_per_range) for partition in partitions]
    placed = runner.reduce("Numbering vertices", _place, tasks)
    starts = [0, *itertools.accumulate(part.range_ends[-1] for part in placed)]
    if not starts[-1]:
        raise BadInput(rule.empty_error)

    first_ids = [0, *np.cumsum(sum(part.sizes for part in placed)).tolist()]
    buckets = scratch.buckets(runner, "ranked", partitions, len(key_ranges))
    sorters = [(scratch, at, buckets[at], first_ids[at], starts) for at in key_ranges]
    runner.reduce("Sorting keys", _sort_range, sorters)
    ids = scratch.buckets(runner, "ranks", key_ranges, len(partitions))
    parts = [scratch.file("sorted", at) for at in key_ranges]
    (checksums,) = runner.run("Storing keys", _store, [(scratch, folder, parts, ids, starts)])
    ranges = {0} | {starts[at] + end for at in partitions for end in placed[at].range_ends}
    return Numbering(starts, sorted(ranges), checksums)


def _place(
    scratch: Scratch, partition: int, rule: VertexRule, splitters: Splitters, edges_per_range: int
) -> _Placed:
    """Gives each vertex its place, which is its slot within the partition. Other keys' are negative."""
    keys, degrees = read_bucket(scratch.file("distinct", partition))["key"], rule.degrees(scratch, partition)
    places = -degrees.get("dropped", np.zeros(len(keys))).astype(np.int32)
    vertices = np.flatnonzero(places == 0)
    vertices = vertices[key_order(keys.take(vertices))]

    # Vertices of high degree come first, so that the values that most edges read share cache lines. Ties are
    # ordered by in-degree, so that consecutive loops over edges are equally long and their ends predictable.
    inbound = degrees["inbound"][vertices]
    total = degrees["outbound"][vertices] + inbound
    order = np.lexsort((narrowed(inbound), narrowed(total.max(initial=0) - total)))
    places[vertices[order]] = np.arange(len(vertices))
    scratch.write("places", partition, place=places)
    ranked = pa.record_batch({"key": keys.take(vertices), "place": places[vertices]})
    sizes = write_by_key_range(scratch.file("ranked", partition), ranked, splitters)
    # Repeats are not merged yet, so `total` is an upper bound on each degree.
    fill = np.cumsum(total[order]) // edges_per_range
    return _Placed([*(1 + np.flatnonzero(np.diff(fill))).tolist(), len(vertices)], sizes)


def _sort_range(scratch: Scratch, index: int, bucket: Bucket, first_id: int, starts: list[int]) -> None:
    """Writes the range's keys with their slots, and tells each partition the ids of its vertices."""
    parts = list(bucket.parts())
    rows, sizes = pa.concat_batches(parts), [len(part) for part in parts]
    order = key_order(rows["key"])
    slots = rows["place"].to_numpy() + np.repeat(starts[:-1], sizes)
    scratch.write("sorted", index, key=rows["key"].take(order), slot=slots[order].astype(np.uint32))
    ranks = pa.record_batch({"place": rows["place"], "id": _inverse(order) + np.uint32(first_id)})
    write_buckets(scratch.file("ranks", index), slice_buckets(ranks, np.cumsum([0, *sizes])))


def _store(
    scratch: Scratch, folder: Location, parts: Sequence[Location], ids: Sequence[Bucket], starts: list[int]
) -> Checksums:
    write_joined(folder / KEYS, parts, ["key"])
    _save_parts(folder / SLOT_OF_ID, (read_bucket(part)["slot"].to_numpy() for part in parts))
    with keeping_open():
        _save_parts(folder / ID_OF_SLOT, map(_ids_by_place, ids))
    _share_slots(scratch, starts)
    return storage.sync(folder / KEYS, folder / SLOT_OF_ID, folder / ID_OF_SLOT)


def _ids_by_place(bucket: Bucket) -> NDArray[np.uint32]:
    rows = bucket.read()
    ids = np.empty(len(rows), np.uint32)
    ids[rows["place"].to_numpy()] = rows["id"].to_numpy()
    return ids


def _share_slots(scratch: Scratch, starts: list[int]) -> None:
    """Writes one table with the slot of every key, by its number."""

    def slots_of(partition: int) -> pa.Array:
        places = scratch.read("places", partition)["place"]
        return pa.array(np.where(places < 0, places, places + np.int32(starts[partition])))

    parts = spooled_arrays(map(slots_of, range(scratch.partitions)), scratch.folder)
    scratch.write("slots", "all", slot=concatenated(parts, scratch.folder))


def _save_parts(file: Location, parts: Iterable[NDArray[Any]]) -> None:
    with appending(file, np.uint32) as add:
        for part in parts:
            add(part)


def _inverse(permutation: NDArray[Any]) -> NDArray[np.uint32]:
    inverse = np.empty(len(permutation), np.uint32)
    inverse[permutation] = np.arange(len(permutation), dtype=np.uint32)
    return inverse
