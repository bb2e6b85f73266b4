"""Builds the graph of records that share values, in which each is linked to the smallest key with the value.

A mapper writes its block's keys as a sorted run, and buckets its values by their hashes, each with the rank
of its key in that run. Once the keys have ids, a reducer for each bucket finds the values that recur, and
writes their edges as sorted runs. Each partition then merges its range of those.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch
from pregel.graph.building.builder import edges_at_once
from pregel.graph.building.distinct import MAX_KEYS
from pregel.graph.building.encoding import dictionary_encode
from pregel.graph.building.ranking import FEW, Slots, number_runs, ranked, shared_ids, sortable, task_size
from pregel.graph.building.runs import Run, Span, sorted_once, spans_of, write_run
from pregel.graph.draft import Draft
from pregel.graph.key_encoding import encode
from pregel.graph.key_types import INTEGER, is_wide
from pregel.graph.keys import write_key_type
from pregel.graph.packed import PackedEdges
from pregel.graph.partition_files import EdgeSchema, StoredPartition, write_partition
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import bucket_order, delete_files, keeping_open, slice_buckets, write_buckets
from pregel.storage import Location

COMMONEST = 10

_CACHED_VALUES = 1 << 20  # The hash tables for a bucket of so many stay within the processor's cache.
_CACHED_EDGES = 1 << 20
_BYTES_PER_VALUE = 192  # what a reducer holds for each row
_MAX_BUCKETS = 1 << 15
_BUCKETS_PER_TASK = 6

Pairs = NDArray[np.int64]  # Each has the number of a value in its high half, and an id in its low half.


class Values(NamedTuple):
    """The values that a block has in one column."""

    cells: pa.Array  # in a type of key, without nulls
    rows: NDArray[Any] | None  # the row of each, unless each row has exactly one


class SpilledRecords(NamedTuple):
    name: str
    keys: Run
    columns: list[int]  # those in which it has values


class Sharing(NamedTuple):
    """What was found in one column, or in one bucket of it."""

    shared: int  # values that several records have
    passed_over: int  # those of them that too many have
    commonest: list[tuple[int, Any]]  # counts of records, each with its value as it is encoded

    @classmethod
    def total(cls, parts: Sequence["Sharing"]) -> "Sharing":
        commonest = sorted((pair for part in parts for pair in part.commonest), key=lambda p: (-p[0], p[1]))
        shared, passed_over = sum(part.shared for part in parts), sum(part.passed_over for part in parts)
        return cls(shared, passed_over, commonest[:COMMONEST])


class _Linking(NamedTuple):
    scratch: Scratch
    slots: Slots
    max_shared: int | None
    rows_at_once: int


def bucket_count(values: int, memory_budget: int) -> int:
    """Into how many buckets to divide a column with about so many values."""
    size = task_size(values, _CACHED_VALUES, memory_budget // _BYTES_PER_VALUE // 2)
    return min(values // size + 1, _MAX_BUCKETS)


def spill_records(
    scratch: Scratch, name: str, keys: pa.Array, columns: Mapping[int, Values], buckets: int
) -> SpilledRecords:
    """`keys` has a key for each row. `name` is the same each time a task is run."""
    distinct, ranks = ranked(sortable(keys))
    for column, (cells, rows) in columns.items():
        batches = _bucketed(encode(cells), ranks if rows is None else ranks.take(rows), buckets)
        write_buckets(scratch.file(f"values-{column}", name), batches)
    return SpilledRecords(name, write_run(scratch.file("run", name), distinct), list(columns))


def discard_records(scratch: Scratch, blocks: Sequence[SpilledRecords]) -> None:
    values = (scratch.file(f"values-{column}", block.name) for block in blocks for column in block.columns)
    delete_files([*values, *(block.keys.file for block in blocks)])


def link_records(
    runner: Runner,
    scratch: Scratch,
    blocks: Sequence[SpilledRecords],
    buckets: int,
    key_type: pa.DataType,
    max_shared: int | None,
    folder: Location,
) -> tuple[Draft, dict[int, Sharing]]:
    """Writes the graph's files. The caller adds its report to the draft, and seals it."""
    checksums = write_key_type(folder, key_type) if is_wide(key_type) else {}
    slots, stored_keys = number_runs(runner, scratch, [b.keys for b in blocks], scratch.partitions, folder)
    firsts = [0, *itertools.accumulate(block.keys.items for block in blocks)]
    rows_at_once = max(runner.memory_budget // _BYTES_PER_VALUE, 1024)
    work, tasks = _Linking(scratch, slots, max_shared, rows_at_once), []
    columns = sorted({column for block in blocks for column in block.columns})
    share = min(-(-buckets // (2 * runner.cpus)), _BUCKETS_PER_TASK)
    for column in columns:
        having = [at for at, block in enumerate(blocks) if column in block.columns]
        given = scratch.buckets(runner, f"values-{column}", (blocks[at].name for at in having), buckets)
        offsets = np.array([firsts[at] for at in having])
        tasks += [
            (work, f"{column}-{at}", given[at : at + share], offsets) for at in range(0, buckets, share)
        ]
    linked = runner.run("Linking records", _link_buckets, tasks)
    delete_files({file for _, _, given, _ in tasks for bucket in given for file in bucket.files})

    runs, starts = [run for found, _ in linked for run in found], slots.starts
    size = task_size(sum(run.items for run in runs), _CACHED_EDGES, edges_at_once(runner.memory_budget, 0))
    by_partition: list[list[Span]] = [[] for _ in range(slots.partitions)]
    for span in spans_of(runs, size, (start << 32 for start in starts[1:-1] if start < slots.vertices)):
        by_partition[bisect.bisect_right(starts, (span.low or 0) >> 32) - 1].append(span)
    storing = [(folder, partition, starts, spans) for partition, spans in enumerate(by_partition)]
    stored = runner.reduce("Storing partitions", _store_partition, storing)
    delete_files(run.file for run in runs)
    draft = Draft(folder, checksums | stored_keys)
    draft.set_edges(starts, stored, None, True)
    found, each = [sharing for _, sharing in linked], -(-buckets // share)
    return draft, {column: Sharing.total(found[at * each :][:each]) for at, column in enumerate(columns)}


def _bucketed(values: pa.Array, ranks: NDArray[np.int32], count: int) -> Iterator[pa.RecordBatch]:
    # These load numba, which the driver never needs.
    from pregel.graph.building.value_hashing import scattered
    from pregel.graph.hashing import partitions_of

    if count == 1:
        return iter([pa.record_batch({"value": values, "rank": ranks})])
    if values.type == INTEGER:
        moved, moved_ranks, boundaries = scattered(values.to_numpy(), ranks, count)
        return slice_buckets(pa.record_batch({"value": moved, "rank": moved_ranks}), boundaries)
    order, boundaries = bucket_order(partitions_of(values, count), count)
    return slice_buckets(pa.record_batch({"value": values, "rank": ranks}).take(order), boundaries)


def _link_buckets(
    work: _Linking, name: str, buckets: Sequence[Bucket], offsets: NDArray[np.int64]
) -> tuple[list[Run], Sharing]:
    """`offsets` says where each block's keys begin in the table of ids.

    A task takes several buckets, because it is costly to map that table and the blocks' files.
    """
    ids, runs, found = shared_ids(work.scratch), list[Run](), list[Sharing]()
    waiting = list[NDArray[np.int64]]()

    def write_edges() -> None:
        edges = np.concatenate(waiting)
        waiting.clear()
        runs.append(
            write_run(work.scratch.file("links", f"{name}-{len(runs)}"), pa.array(sorted_once(edges)))
        )

    with keeping_open():
        for bucket in buckets:
            for edges in filter(len, _edges(work, name, bucket, offsets, ids, found)):
                waiting.append(edges)
                if sum(map(len, waiting)) >= min(work.rows_at_once, _CACHED_EDGES):
                    write_edges()
    if waiting:
        write_edges()
    return runs, Sharing.total(found)


def _edges(
    work: _Linking,
    name: str,
    bucket: Bucket,
    offsets: NDArray[np.int64],
    ids: NDArray[np.uint32],
    found: list[Sharing],
) -> Iterator[NDArray[np.int64]]:
    """Yields a bucket's edges in both directions, and adds what it learns of its values to `found`."""
    from pregel.graph.building.pairing import edges_of, tally

    values, pairs, files = _distinct_pairs(work, name, bucket, offsets, ids)
    records, hubs = np.zeros(len(values), np.int32), np.full(len(values), MAX_KEYS, np.int32)
    for piece in pairs():
        tally(piece, records, hubs)
    passed_over = np.flatnonzero(records > min(work.max_shared or MAX_KEYS, MAX_KEYS))
    hubs[passed_over] = -1
    found.append(Sharing(int(np.count_nonzero(records > 1)), len(passed_over), _commonest(values, records)))
    yield from (edges_of(piece, hubs, *work.slots) for piece in pairs())
    delete_files(files)


def _distinct_pairs(
    work: _Linking, name: str, bucket: Bucket, offsets: NDArray[np.int64], ids: NDArray[np.uint32]
) -> tuple[pa.Array, Callable[[], Iterable[Pairs]], list[Location]]:
    """The bucket's values, and a function that gives their pairs in sorted pieces, each pair once.

    A value of very many records makes a bucket too large for memory. Its pairs then go through files, which
    are returned too.
    """
    from pregel.graph.building.pairing import paired

    values, runs, name = None, list[Run](), f"{name}-{bucket.files[0].name}-{bucket.index_in_file}"
    for parts, first, is_whole in _groups(bucket, work.rows_at_once):
        cells, places = _joined(parts, offsets[first:], only_repeats=is_whole)
        values, (*_, numbers) = dictionary_encode([cells] if values is None else [values, cells])
        pairs = sorted_once(paired(numbers, places, ids))
        if is_whole:
            return values, lambda: [pairs], []  # noqa: B023
        runs.append(write_run(work.scratch.file("pairs", f"{name}-{len(runs)}"), pa.array(pairs)))
    spans = spans_of(runs, min(work.rows_at_once, _CACHED_EDGES))
    return values, lambda: map(Span.numbers, spans), [run.file for run in runs]


def _groups(bucket: Bucket, most: int) -> Iterator[tuple[list[pa.RecordBatch], int, bool]]:
    """Yields the parts from consecutive blocks, the number of the first, and whether they are all."""
    first, parts, size = 0, list[pa.RecordBatch](), 0
    for part in bucket.parts():
        if size and len(part) and size + len(part) > most:
            yield parts, first, False
            first, parts, size = first + len(parts), [], 0
        parts.append(part)
        size += len(part)
    yield parts, first, not first


def _joined(
    parts: list[pa.RecordBatch], offsets: NDArray[np.int64], only_repeats: bool
) -> tuple[pa.Array, NDArray[np.int64]]:
    """The values, and the places of their keys in the table of ids. Those that occur once may be left out."""
    if only_repeats and parts[0]["value"].type == INTEGER and sum(map(len, parts)) >= FEW:
        from pregel.graph.building.value_hashing import possible_repeats

        values, places = possible_repeats(
            [(p["value"].to_numpy(), p["rank"].to_numpy()) for p in parts], offsets
        )
        return pa.array(values), places
    rows = pa.concat_batches(parts)
    return rows["value"], offsets[: len(parts)].repeat([*map(len, parts)]) + rows["rank"].to_numpy()


def _commonest(values: pa.Array, records: NDArray[np.int32]) -> list[tuple[int, Any]]:
    least = np.sort(records)[-COMMONEST] if len(records) > COMMONEST else 0
    if not len(rows := np.flatnonzero(records >= max(least, 2))):
        return []
    table = pa.table({"records": records[rows], "value": values.take(rows)})
    best = table.take(
        pc.select_k_unstable(table, COMMONEST, [("records", "descending"), ("value", "ascending")])
    )
    return list(zip(best["records"].to_pylist(), best["value"].to_pylist(), strict=True))


def _store_partition(
    folder: Location, partition: int, starts: list[int], spans: Sequence[Span]
) -> StoredPartition:
    """One vertex's edges may lie in several spans, so even those of a hub are never in memory at once."""
    schema = EdgeSchema(directed=False, weighted=False, column_types={})
    return write_partition(
        folder, partition, starts, schema, lambda _: map(PackedEdges, map(Span.numbers, spans))
    )
