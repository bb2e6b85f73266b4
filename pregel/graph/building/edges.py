"""Shuffles edges to the partitions of their ends, and stores them.

An edge travels as a pair: the slot that owns it in the high half of 64 bits, the neighbor's in the low.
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
from pregel.graph.building.blocks import Scratch, Shape, Spilled
from pregel.graph.building.distinct import numbers_of_rows
from pregel.graph.building.numbering import ELSEWHERE, LOOP, RED, Numbering
from pregel.graph.keys import KEYS
from pregel.graph.stored import ID_OF_SLOT, Side, adjacency_file
from pregel.mapreduce.shuffle import cut, read_bucket, write_buckets, writing

Pairs = NDArray[np.int64]
Weights = NDArray[np.float64] | None

DEGREE_BINS = 33

_LOW = 0xFFFFFFFF


@dataclass(frozen=True)
class EdgeShuffle:
    scratch: Scratch
    folder: Path
    shape: Shape
    blocks: Sequence[Spilled]
    firsts: Sequence[int]
    numbering: Numbering
    given_weights: bool
    range_edges: int

    @property
    def sides(self) -> tuple[Side, ...]:
        return ("out", "in") if self.shape.directed else ("out",)

    @property
    def weighted(self) -> bool:
        return self.given_weights or self.shape.repeats == "sum"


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
    slots = scratch.read("slots", "all")["slot"][numbers_of_rows(scratch, index, shuffle.firsts)]
    edges = scratch.read("edges", name)
    if shuffle.shape.wiki and len(outdated := scratch.read("outdated", "all", index)["row"]):
        current = ~np.isin(edges["source"], outdated)
        edges = {column: values[current] for column, values in edges.items()}
    sources, targets = slots[edges["source"]], slots[edges["target"]]
    weights = edges.get("weight", np.ones(len(sources))) if shuffle.given_weights else None

    keep = targets >= 0
    dropped = np.bincount(-targets[~keep], minlength=1 - LOOP).tolist()
    counts = {"red_links": dropped[-RED], "other_links": dropped[-ELSEWHERE], "looping_links": dropped[-LOOP]}
    if not shuffle.shape.self_loops:
        counts["self_links"] = int(np.count_nonzero(sources == targets))
        keep &= sources != targets
    if not keep.all():
        sources, targets, weights = sources[keep], targets[keep], None if weights is None else weights[keep]
    counts["kept"] = len(sources)

    if not shuffle.shape.directed:
        # Each edge is followed by its mirror image, so both ends add up repeats in the same order.
        once = np.column_stack([np.ones(len(sources), bool), sources != targets])
        sources, targets = (np.column_stack(ends)[once] for ends in ((sources, targets), (targets, sources)))
        weights = None if weights is None else np.column_stack([weights, weights])[once]
    for side in shuffle.sides:
        pairs = _pack(sources, targets) if side == "out" else _pack(targets, sources)
        pairs, carried = _sort(pairs, weights)
        batch = pa.record_batch({"pair": pairs} if carried is None else {"pair": pairs, "weight": carried})
        bounds = np.searchsorted(pairs, np.array(shuffle.numbering.ranges, np.int64) << 32)
        write_buckets(scratch.file(side, name), cut(batch, bounds))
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
                pairs, weights = _receive(shuffle, side, bucket)
                owners = np.arange(low, high + 1, dtype=np.int64) << 32
                degrees[low - start : high - start] = np.diff(np.searchsorted(pairs, owners))
                neighbors = pairs.astype(np.uint32)
                self_loops += int(np.count_nonzero(neighbors == pairs >> 32)) if side == "out" else 0
                add_neighbors(neighbors)
                if add_weights and weights is not None:
                    add_weights(weights)
                    least_weight = min(least_weight, float(weights.min(initial=np.inf)))
        appender("offsets", np.int64)(np.concatenate([[0], np.cumsum(degrees)]))
    histogram = np.bincount(np.frexp(degrees)[1], minlength=DEGREE_BINS).tolist()
    return StoredSide(int(degrees.sum()), self_loops, least_weight, histogram), degrees


def _receive(shuffle: EdgeShuffle, side: Side, bucket: int) -> tuple[Pairs, Weights]:
    """One vertex can overfill a range with repeats of its edges, so they are collapsed as they pile up."""
    parts: list[tuple[Pairs, Weights]] = []
    held, limit = 0, 2 * shuffle.range_edges
    for block in shuffle.blocks:
        if held > limit:
            parts = [_merge(shuffle, side, parts)]
            held = len(parts[0][0])
            limit = max(limit, 2 * held)
        # Copied, since a process may map only so many files at once.
        part = shuffle.scratch.read(side, block.name, bucket)
        parts.append((part["pair"].copy(), part["weight"].copy() if shuffle.given_weights else None))
        held += len(part["pair"])
    return _merge(shuffle, side, parts)


def _merge(shuffle: EdgeShuffle, side: Side, parts: list[tuple[Pairs, Weights]]) -> tuple[Pairs, Weights]:
    """Empties `parts`, to make room for the sort."""
    pairs, weights = np.concatenate([part[0] for part in parts]), None
    if parts[0][1] is not None:
        weights = np.concatenate([np.ones(len(own)) if given is None else given for own, given in parts])
    parts.clear()
    return _collapse(shuffle, side, *_sort(pairs, weights))


def _collapse(shuffle: EdgeShuffle, side: Side, pairs: Pairs, weights: Weights) -> tuple[Pairs, Weights]:
    """Makes one edge of each run of equal pairs."""
    is_first = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
    if not shuffle.weighted:
        return pairs[is_first], None
    firsts = np.flatnonzero(is_first)
    if weights is None:
        return pairs[firsts], np.diff(firsts, append=len(pairs)).astype(np.float64)
    if shuffle.shape.repeats is None:
        for at in np.flatnonzero(~is_first[1:] & (weights[1:] != weights[:-1]))[:1]:
            raise BadInput(
                f"{_describe(shuffle, side, pairs[at])} is given with the weights {weights[at]} and "
                f"{weights[at + 1]}: say which counts with --repeats sum, min or max"
            )
    if shuffle.shape.repeats == "sum":
        # It adds strictly in order, so the bits are the same wherever `_receive` stopped to collapse.
        folded = np.bincount(np.cumsum(is_first) - 1, weights).astype(np.float64, copy=False)
    else:
        folded = (np.maximum if shuffle.shape.repeats == "max" else np.minimum).reduceat(weights, firsts)
    pairs = pairs[firsts]
    for at in np.flatnonzero(~np.isfinite(folded))[:1]:
        raise BadInput(f"{_describe(shuffle, side, pairs[at])} has a weight that is not a finite number")
    return pairs, folded


def _describe(shuffle: EdgeShuffle, side: Side, pair: int) -> str:
    slots = [pair >> 32, pair & _LOW] if side == "out" else [pair & _LOW, pair >> 32]
    ids = storage.map_array(shuffle.folder / ID_OF_SLOT)[slots]
    source, target = read_bucket(shuffle.folder / KEYS)["key"].take(ids).to_pylist()
    return f"the edge from {source!r} to {target!r}"


def _pack(high: NDArray[Any], low: NDArray[Any]) -> Pairs:
    pairs = high.astype(np.int64)
    pairs <<= 32
    pairs |= low
    return pairs


def _sort(pairs: Pairs, weights: Weights) -> tuple[Pairs, Weights]:
    """Stable, so that a sum of repeats has the same bits however the input was cut. May reuse `pairs`."""
    if weights is None:
        pairs.sort()
        return pairs, None
    # Numpy sorts plain integers with vector instructions, several times faster than it finds a stable order.
    places = np.arange(len(pairs))
    order = np.sort(_pack(pairs & _LOW, places)) & _LOW
    order = order[np.sort(_pack(pairs[order] >> 32, places)) & _LOW]
    return pairs[order], weights[order]


@contextlib.contextmanager
def _appending(path: Path, dtype: DTypeLike) -> Iterator[Callable[[NDArray[Any]], object]]:
    """Writes a .npy file piece by piece. Numpy pads the header so that the length can grow in place."""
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
