"""Shuffles edges to the partitions of their ends, and stores them.

An edge is packed into one int64, with the slot that owns it in the high half and the neighbor's slot in the
low half. Sorting those integers then puts the edges in the order in which they are stored.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from pregel import storage
from pregel.errors import BadInput
from pregel.graph.building.blocks import GraphSpec, Scratch, SpilledBlock
from pregel.graph.building.distinct import numbers_of_rows
from pregel.graph.building.numbering import ELSEWHERE, LOOP, RED, Numbering
from pregel.graph.keys import KEYS
from pregel.graph.stored import ID_OF_SLOT, Side, adjacency_file
from pregel.mapreduce.shuffle import read_bucket, slice_buckets, write_buckets, writing

PackedEdges = NDArray[np.int64]
Weights = NDArray[np.float64] | None

DEGREE_BINS = 33

_LOW = 0xFFFFFFFF


@dataclass(frozen=True)
class EdgeShuffle:
    scratch: Scratch
    folder: Path
    spec: GraphSpec
    blocks: Sequence[SpilledBlock]
    first_numbers: Sequence[int]
    numbering: Numbering
    given_weights: bool
    edges_per_range: int

    @property
    def sides(self) -> tuple[Side, ...]:
        return ("out", "in") if self.spec.directed else ("out",)

    @property
    def weighted(self) -> bool:
        return self.given_weights or self.spec.repeats == "sum"


class StoredSide(NamedTuple):
    entries: int
    self_loops: int
    least_weight: float
    degrees: list[int]  # vertices by the bit length of their degree


class StoredPartition(NamedTuple):
    sides: dict[Side, StoredSide]
    isolated: int
    checksums: storage.Checksums


def send_edges(shuffle: EdgeShuffle, index: int) -> dict[str, int]:
    """Buckets one block's edges by range of slots, for each side. Counts those it kept and dropped."""
    scratch, name = shuffle.scratch, shuffle.blocks[index].name
    slots = scratch.read("slots", "all")["slot"][numbers_of_rows(scratch, index, shuffle.first_numbers)]
    edges = scratch.read("edges", name)
    if shuffle.spec.wiki and len(outdated := scratch.read("outdated", "all", index)["row"]):
        current = ~np.isin(edges["source"], outdated)
        edges = {column: values[current] for column, values in edges.items()}
    sources, targets = slots[edges["source"]], slots[edges["target"]]
    weights = edges.get("weight", np.ones(len(sources))) if shuffle.given_weights else None

    keep = targets >= 0
    dropped = np.bincount(-targets[~keep], minlength=1 - LOOP).tolist()
    counts = {"red_links": dropped[-RED], "other_links": dropped[-ELSEWHERE], "looping_links": dropped[-LOOP]}
    if not shuffle.spec.self_loops:
        counts["self_links"] = int(np.count_nonzero(sources == targets))
        keep &= sources != targets
    if not keep.all():
        sources, targets, weights = sources[keep], targets[keep], None if weights is None else weights[keep]
    counts["kept"] = len(sources)

    if not shuffle.spec.directed:
        # Each edge is followed by its mirror image, so both ends add up repeats in the same order.
        once = np.column_stack([np.ones(len(sources), bool), sources != targets])
        sources, targets = (np.column_stack(ends)[once] for ends in ((sources, targets), (targets, sources)))
        weights = None if weights is None else np.column_stack([weights, weights])[once]
    for side in shuffle.sides:
        packed = _pack(sources, targets) if side == "out" else _pack(targets, sources)
        packed, carried = _sort(packed, weights)
        batch = pa.record_batch({"edge": packed} if carried is None else {"edge": packed, "weight": carried})
        boundaries = np.searchsorted(packed, np.array(shuffle.numbering.ranges, np.int64) << 32)
        write_buckets(scratch.file(side, name), slice_buckets(batch, boundaries))
    return counts


def store_partition(shuffle: EdgeShuffle, partition: int) -> StoredPartition:
    start, end = shuffle.numbering.starts[partition : partition + 2]
    sides, connected = {}, np.zeros(end - start, bool)
    for side in shuffle.sides:
        sides[side], degrees = _store_side(shuffle, partition, side)
        connected |= degrees > 0
    arrays = ["offsets", "neighbors", *["weights"] * shuffle.weighted]
    files = [shuffle.folder / adjacency_file(partition, side, array) for side in sides for array in arrays]
    return StoredPartition(sides, int(np.count_nonzero(~connected)), storage.sync(*files))


def _store_side(shuffle: EdgeShuffle, partition: int, side: Side) -> tuple[StoredSide, NDArray[np.int64]]:
    start, end = shuffle.numbering.starts[partition : partition + 2]
    degrees = np.zeros(end - start, np.int64)
    self_loops, least_weight = 0, np.inf
    with contextlib.ExitStack() as files:

        def appender(array: str, dtype: DTypeLike) -> Callable[[NDArray[Any]], object]:
            return files.enter_context(
                _appending(shuffle.folder / adjacency_file(partition, side, array), dtype)
            )

        add_neighbors = appender("neighbors", np.uint32)
        add_weights = appender("weights", np.float64) if shuffle.weighted else None
        for bucket, (low, high) in enumerate(itertools.pairwise(shuffle.numbering.ranges)):
            if start <= low < end:
                packed, weights = _receive(shuffle, side, bucket)
                owners = np.arange(low, high + 1, dtype=np.int64) << 32
                degrees[low - start : high - start] = np.diff(np.searchsorted(packed, owners))
                neighbors = packed.astype(np.uint32)
                self_loops += int(np.count_nonzero(neighbors == packed >> 32)) if side == "out" else 0
                add_neighbors(neighbors)
                if add_weights and weights is not None:
                    add_weights(weights)
                    least_weight = min(least_weight, float(weights.min(initial=np.inf)))
        appender("offsets", np.int64)(np.concatenate([[0], np.cumsum(degrees)]))
    histogram = np.bincount(np.frexp(degrees)[1], minlength=DEGREE_BINS).tolist()
    return StoredSide(int(degrees.sum()), self_loops, least_weight, histogram), degrees


def _receive(shuffle: EdgeShuffle, side: Side, bucket: int) -> tuple[PackedEdges, Weights]:
    """Reads one range's edges from every block, and returns them sorted and without repeats.

    Repeats of one vertex's edges can exceed the memory budget, so they are merged whenever they pile up.
    """
    parts: list[tuple[PackedEdges, Weights]] = []
    buffered, limit = 0, 2 * shuffle.edges_per_range
    for block in shuffle.blocks:
        if buffered > limit:
            parts = [_merge(shuffle, side, parts)]
            buffered = len(parts[0][0])
            limit = max(limit, 2 * buffered)
        # The arrays are copied, since a process may map only so many files at once.
        part = shuffle.scratch.read(side, block.name, bucket)
        parts.append((part["edge"].copy(), part["weight"].copy() if shuffle.given_weights else None))
        buffered += len(part["edge"])
    return _merge(shuffle, side, parts)


def _merge(
    shuffle: EdgeShuffle, side: Side, parts: list[tuple[PackedEdges, Weights]]
) -> tuple[PackedEdges, Weights]:
    """Sorts the parts into one and collapses repeats. It empties `parts` first, to free their memory."""
    packed, weights = np.concatenate([part[0] for part in parts]), None
    if parts[0][1] is not None:
        weights = np.concatenate([np.ones(len(own)) if given is None else given for own, given in parts])
    parts.clear()
    return _collapse(shuffle, side, *_sort(packed, weights))


def _collapse(
    shuffle: EdgeShuffle, side: Side, packed: PackedEdges, weights: Weights
) -> tuple[PackedEdges, Weights]:
    """Makes one edge of each run of repeats."""
    is_first = np.ones(len(packed), bool)
    np.not_equal(packed[1:], packed[:-1], out=is_first[1:])
    if not shuffle.weighted:
        return packed[is_first], None
    run_starts = np.flatnonzero(is_first)
    if weights is None:
        return packed[run_starts], np.diff(run_starts, append=len(packed)).astype(np.float64)
    if shuffle.spec.repeats is None:
        for at in np.flatnonzero(~is_first[1:] & (weights[1:] != weights[:-1]))[:1]:
            raise BadInput(
                f"{_describe(shuffle, side, packed[at])} is given with the weights {weights[at]} and "
                f"{weights[at + 1]}: say which counts with --repeats sum, min or max"
            )
    if shuffle.spec.repeats == "sum":
        # `bincount` adds from left to right, so a sum has the same bits however often it was merged.
        folded = np.bincount(np.cumsum(is_first) - 1, weights).astype(np.float64, copy=False)
    else:
        folded = (np.maximum if shuffle.spec.repeats == "max" else np.minimum).reduceat(weights, run_starts)
    packed = packed[run_starts]
    for at in np.flatnonzero(~np.isfinite(folded))[:1]:
        raise BadInput(f"{_describe(shuffle, side, packed[at])} has a weight that is not a finite number")
    return packed, folded


def _describe(shuffle: EdgeShuffle, side: Side, edge: int) -> str:
    slots = [edge >> 32, edge & _LOW] if side == "out" else [edge & _LOW, edge >> 32]
    ids = storage.map_array(shuffle.folder / ID_OF_SLOT)[slots]
    source, target = read_bucket(shuffle.folder / KEYS)["key"].take(ids).to_pylist()
    return f"the edge from {source!r} to {target!r}"


def _pack(high: NDArray[Any], low: NDArray[Any]) -> PackedEdges:
    packed = high.astype(np.int64)
    packed <<= 32
    packed |= low
    return packed


def _sort(packed: PackedEdges, weights: Weights) -> tuple[PackedEdges, Weights]:
    """Sorts stably, so sums of repeats do not depend on the input splits. It may overwrite `packed`."""
    if weights is None:
        packed.sort()
        return packed, None
    # Numpy sorts plain integers with vector instructions, several times faster than it finds a stable order.
    # So this is a radix sort in two passes, by neighbor and then by owner, with the position as a tie-break.
    positions = np.arange(len(packed))
    order = np.sort(_pack(packed & _LOW, positions)) & _LOW
    order = order[np.sort(_pack(packed[order] >> 32, positions)) & _LOW]
    return packed[order], weights[order]


@contextlib.contextmanager
def _appending(path: Path, dtype: DTypeLike) -> Iterator[Callable[[NDArray[Any]], object]]:
    """Writes a .npy file by appending. Numpy pads the header so that the length can grow in place."""
    element = np.dtype(dtype)
    with writing(path) as file:

        def write_header(length: int) -> None:
            header = {"descr": element.str, "fortran_order": False, "shape": (length,)}
            np.lib.format.write_array_header_1_0(file, header)

        write_header(0)
        start = file.tell()
        yield lambda array: file.write(array.astype(element, copy=False).data)
        length = (file.tell() - start) // element.itemsize
        file.seek(0)
        write_header(length)
