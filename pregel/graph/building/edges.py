"""Shuffles edges to the partitions of their ends, and stores them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.building.spec import GraphSpec
from pregel.graph.packed import PackedEdges
from pregel.graph.partition_files import EdgeSchema, StoredPartition, write_partition
from pregel.graph.repeats import MIRRORED, describer, end_aggregates, merge_directions, merge_repeats
from pregel.graph.stored import Side
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.shuffle import slice_buckets, write_buckets
from pregel.storage import Location

_MAPPED_BLOCKS = 4096  # A process may map only so many files at once.


@dataclass(frozen=True)
class EdgeShuffle:
    scratch: Scratch
    folder: Location
    spec: GraphSpec
    schema: EdgeSchema
    given_weights: bool
    edges_per_range: int
    starts: list[int]  # the first slot of each partition


def send_edges(
    shuffle: EdgeShuffle, block: SpilledBlock, index: int, numbers: KeyNumbers, ranges: Sequence[int]
) -> dict[str, int]:
    """Buckets one block's edges by range of slots, for each side. Counts those it kept and dropped."""
    from pregel.graph.building.ends import pack_slots  # This loads numba, which the driver never needs.

    scratch, rule = shuffle.scratch, shuffle.spec.vertices
    rows = rule.numbers_of_rows(scratch, block, index, numbers)
    slots = np.where(rows < 0, -1, scratch.read_shared("slots")["slot"].take(rows))
    spilled = scratch.read("edges", block.name)
    ends = pack_slots(spilled["source"], spilled["target"], slots)
    weights = spilled.get("weight", np.ones(len(ends))) if shuffle.given_weights else None
    edges = PackedEdges(ends, weights, shuffle.schema.cells(scratch.read_cells(block), len(ends)))

    counts = dict.fromkeys(rule.drop_reasons, 0)
    if slots.min(initial=0) < 0 or not shuffle.spec.self_loops:
        edges, counts = _without_dropped(edges, shuffle.spec)
    counts["kept"] = len(edges)
    if not shuffle.spec.directed:
        edges = _with_mirror_images(edges, shuffle.spec.keeps_rows)
    for side in shuffle.schema.sides:
        bucketed, boundaries = edges.bucketed(ranges, reverse=side == "in")
        write_buckets(scratch.file(side, block.name), slice_buckets(bucketed.to_batch(), boundaries))
    return counts


def store_partition(
    shuffle: EdgeShuffle, partition: int, buckets: Mapping[Side, Sequence[Bucket]]
) -> StoredPartition:
    def edges_of(side: Side) -> Iterator[PackedEdges]:
        for bucket in buckets[side]:
            edges = _receive(shuffle, side, bucket)
            yield replace(edges, columns=end_aggregates(edges.columns))

    finished = end_aggregates(shuffle.schema.cells({}, 0))
    schema = shuffle.schema._replace(column_types={name: cells.type for name, cells in finished.items()})
    return write_partition(shuffle.folder, partition, shuffle.starts, schema, edges_of)


def _without_dropped(edges: PackedEdges, spec: GraphSpec) -> tuple[PackedEdges, dict[str, int]]:
    """Drops edges with a negative end. A target of `-1 - i` is counted under `drop_reasons[i]`."""
    sources, targets, reasons = edges.ends >> 32, edges.ends.astype(np.int32), spec.vertices.drop_reasons
    keep = sources >= 0
    dropped = np.bincount(-1 - targets[keep & (targets < 0)], minlength=len(reasons))
    counts = dict(zip(reasons, dropped.tolist(), strict=True))
    keep &= targets >= 0
    if not spec.self_loops:
        counts["self_links"] = int(np.count_nonzero(keep & (sources == targets)))
        keep &= sources != targets
    return edges if keep.all() else edges.take(np.flatnonzero(keep)), counts


def _with_mirror_images(edges: PackedEdges, is_marked: bool) -> PackedEdges:
    """Each edge but a loop is followed by its mirror image, so both ends see repeats in the same order."""
    ends = np.column_stack([edges.ends, edges.reversed().ends])
    once = np.column_stack([np.ones(len(edges), bool), ends[:, 0] != ends[:, 1]])
    if edges.weights is None and not edges.columns and not is_marked:
        return PackedEdges(ends[once])
    places = np.flatnonzero(once)
    both = replace(edges.take(places >> 1), ends=ends[once])
    return replace(both, columns={**both.columns, MIRRORED: pa.array(places & 1 == 1)}) if is_marked else both


def _receive(shuffle: EdgeShuffle, side: Side, bucket: Bucket) -> PackedEdges:
    """Reads one range's edges from every block, and returns them sorted and with their repeats merged.

    Repeats of one vertex's edges can exceed the memory budget, so they are merged whenever they pile up.
    """
    parts: list[PackedEdges] = []
    spec = shuffle.spec
    rule = "keep" if spec.keeps_rows else spec.repeats

    def merged() -> PackedEdges:
        edges = PackedEdges.joined(parts)
        parts.clear()
        edges = edges.sorted(may_overwrite=True)
        return merge_repeats(edges, rule, spec.aggregates, describer(shuffle.folder, side))

    buffered, limit = 0, 2 * shuffle.edges_per_range
    for batch in bucket.batches():
        if buffered > limit or len(parts) == _MAPPED_BLOCKS:
            parts.append(merged())
            buffered = len(parts[0])
            limit = max(limit, 2 * buffered)
        parts.append(PackedEdges.from_batch(batch))
        buffered += len(parts[-1])
    return merge_directions(merged()) if spec.keeps_rows and not spec.directed else merged()
