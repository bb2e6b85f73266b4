"""Gives ids to keys that blocks have written as sorted runs. A key's id is its rank among them all."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel import storage
from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.distinct import MAX_KEYS
from pregel.graph.building.runs import Run, Span, spans_of
from pregel.graph.key_encoding import encode
from pregel.graph.key_types import UUID, key_type
from pregel.graph.keys import KEYS
from pregel.graph.partition_files import appending
from pregel.graph.spooling import concatenated
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import delete_files, keeping_open, read_bucket, slice_buckets, write_buckets
from pregel.storage import Checksums, Location

FEW = 1 << 15  # Arrow and numpy handle fewer rows in less time than it takes to load compiled code.

_CACHED_KEYS = 3 << 18  # A range of so many is sorted within the processor's cache.
_USUAL_RANGES = 256  # Beyond this number, ranges grow until they fill the memory budget.
_COPIES_OF_A_KEY, _SORT_BYTES_PER_KEY = 4, 48
_IDS_AT_ONCE = 1 << 20
_IDS = "ids.npy"


class Slots(NamedTuple):
    """The ids are dealt to the partitions in turn, so a slot needs no table."""

    vertices: int
    partitions: int

    @property
    def starts(self) -> list[int]:
        sizes = (len(range(first, self.vertices, self.partitions)) for first in range(self.partitions))
        return [0, *itertools.accumulate(sizes)]

    def of(self, ids: NDArray[Any]) -> NDArray[np.uint32]:
        ids = ids.astype(np.uint32, copy=False)
        places = ids // np.uint32(self.partitions)
        partitions = ids - places * np.uint32(self.partitions)
        size, larger = map(np.uint32, divmod(self.vertices, self.partitions))
        slots: NDArray[np.uint32] = partitions * size + np.minimum(partitions, larger) + places
        return slots


def sortable(keys: pa.Array) -> pa.Array:
    """Keys as they are stored, except that UUIDs keep their fixed width and so need no offsets."""
    return keys.storage if keys.type == UUID else encode(keys)


def ranked(keys: pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """The distinct ones of some `sortable` keys, in order, and each row's rank among those."""
    if len(keys) < FEW:
        distinct = keys.unique().sort()
        return distinct, pc.index_in(keys, distinct).to_numpy()
    from pregel.graph.building.key_sorting import rank_keys  # This loads numba, which the driver never needs.

    rows, ranks = rank_keys(keys)
    return keys.take(rows), ranks


def task_size(items: int, cached: int, most: int) -> int:
    """How many of the items one task is to take, if `cached` are fastest and `most` fit in memory."""
    return max(min(max(cached, items // _USUAL_RANGES), most), 1024)


def number_runs(
    runner: Runner, scratch: Scratch, runs: Sequence[Run], partitions: int, folder: Location
) -> tuple[Slots, Checksums]:
    """Stores the keys and the maps between ids and slots.

    `shared_ids` then has the id of each key of the runs, run after run.
    """
    count = sum(run.items for run in runs)
    key_bytes = _COPIES_OF_A_KEY * sum(run.nbytes for run in runs) // count + _SORT_BYTES_PER_KEY
    spans = spans_of(runs, task_size(count, _CACHED_KEYS, runner.memory_budget // key_bytes))
    sizes = runner.reduce("Sorting keys", _sort_span, [(scratch, at, span) for at, span in enumerate(spans)])
    if sum(sizes) > MAX_KEYS:
        raise BadInput(f"the input names {sum(sizes):,} different keys, and the limit is {MAX_KEYS:,}")
    delete_files(run.file for run in runs)
    filled = [at for at, size in enumerate(sizes) if size]
    first_ids = [0, *itertools.accumulate(sizes[at] for at in filled)]
    ranks = scratch.buckets(runner, "ranks", filled, len(runs))
    slots, parts = Slots(first_ids[-1], partitions), [scratch.file("sorted", at) for at in filled]
    tasks = [
        (_store_keys, folder, parts, runner.memory_budget),
        (_share_ids, scratch, ranks, first_ids),
        (_store_slots, folder, slots),
    ]
    keys, _, maps = runner.run("Storing keys", _call, tasks)
    delete_files([*parts, *ranks[0].files])
    return slots, keys | maps


def shared_ids(scratch: Scratch) -> NDArray[np.uint32]:
    return storage.map_array(storage.local_copy(scratch.file(_IDS)))


def _call(function: Callable[..., Checksums], *arguments: Any) -> Checksums:
    return function(*arguments)


def _sort_span(scratch: Scratch, index: int, span: Span) -> int:
    """Writes the range's distinct keys, and for each run the ranks of its keys among those."""
    parts = span.parts()
    sizes = [sum(map(len, part)) for part in parts]
    if not any(sizes):
        return 0
    keys, ranks = ranked(pa.concat_arrays(list(itertools.chain(*parts))))
    scratch.write("sorted", index, key=keys)
    by_run = slice_buckets(pa.record_batch({"rank": ranks}), np.cumsum([0, *sizes]))
    write_buckets(scratch.file("ranks", index), by_run)
    return len(keys)


def _store_keys(folder: Location, parts: Sequence[Location], memory_budget: int) -> Checksums:
    pieces = [read_bucket(part)["key"] for part in parts]
    fits = 2 * sum(piece.nbytes for piece in pieces) < memory_budget
    keys = pa.concat_arrays(pieces) if fits else concatenated(pieces, parts[0].parent)
    del pieces  # Their mapped pages would stay resident beside the copy.
    write_buckets(folder / KEYS, [pa.record_batch({"key": keys.cast(key_type(keys.type))})])
    return storage.sync(folder / KEYS)


def _share_ids(scratch: Scratch, ranks: Sequence[Bucket], first_ids: Sequence[int]) -> Checksums:
    with keeping_open(), appending(scratch.file(_IDS), np.uint32) as add:
        for bucket in ranks:
            for part, first in zip(bucket.parts(), first_ids, strict=False):
                add(part.column(0).to_numpy().view(np.uint32) + np.uint32(first))
    return {}


def _store_slots(folder: Location, slots: Slots) -> Checksums:
    vertices, partitions = slots
    with appending(folder / SLOT_OF_ID, np.uint32) as add:
        for first in range(0, vertices, _IDS_AT_ONCE):
            add(slots.of(np.arange(first, min(first + _IDS_AT_ONCE, vertices), dtype=np.uint32)))
    with appending(folder / ID_OF_SLOT, np.uint32) as add:
        for partition in range(partitions):
            add(np.arange(partition, vertices, partitions, dtype=np.uint32))
    return storage.sync(folder / SLOT_OF_ID, folder / ID_OF_SLOT)
