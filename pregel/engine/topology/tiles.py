"""Edges in the order that suits a superstep in which every edge carries a message.

A pull reads one sender's message for each edge, anywhere in memory, and each addition waits for the last. A
tile holds the edges from 65,536 senders to a block of at most as many receivers, as two 16-bit offsets,
sorted by sender. The receivers' totals then stay in the cache, and the senders are read in order. Each
receiver still meets its senders in rising order, so any combiner gives the bits of a pull.
"""

import contextlib
import itertools
import mmap
import tempfile
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.engine.threads import ThreadPool
from pregel.graph.stored import Adjacency
from pregel.storage import Location, temporary_folder

TILE_BITS = 16
TILE_MASK = (1 << TILE_BITS) - 1
SENDERS_AHEAD = 128  # A sweep looks this many edges ahead for a sender's message to fetch.
MOST_BLOCK_EDGES = 1 << 22  # Larger blocks would gain little, and take more memory to sort.
BLOCKS_PER_THREAD = 8  # at least, so that the threads end together


class Blocks(NamedTuple):
    """A worker's vertices in blocks. One thread computes a whole block, and so a whole run of chunks."""

    starts: NDArray[np.int64]  # each block's first slot, and the end
    first_blocks: NDArray[np.int64]  # by chunk: the block in which it begins
    run_ends: NDArray[np.int64]  # by chunk: the end of the run that begins with it, or else 0


class Tiles(NamedTuple):
    """The edges of one side, block by block and within a block tile by tile. Empty tiles are left out."""

    pairs: NDArray[np.uint32]  # for each edge, the sender's offset above the receiver's
    weights: NDArray[np.float64]  # empty if they were not asked for
    starts: NDArray[np.int64]  # each tile's first edge, and the end
    first_senders: NDArray[np.int64]  # each tile's first slot
    first_tiles: NDArray[np.int64]  # each block's, and the end


def cut_into_blocks(
    chunk_starts: Sequence[int], partitions: Sequence[int], chunk_edges: Sequence[int], threads: int
) -> Blocks:
    """Joins small chunks of one partition into a block, and cuts a large chunk into several."""
    most_edges = min(MOST_BLOCK_EDGES, sum(chunk_edges) // (BLOCKS_PER_THREAD * threads))
    starts, run_ends, first, edges = list[int](), np.zeros(len(partitions), np.int64), 0, 0
    for chunk, partition in enumerate(partitions):
        end, edges = chunk + 1, edges + chunk_edges[chunk]
        if (
            end == len(partitions)
            or partitions[end] != partition
            or edges + chunk_edges[end] > most_edges
            or chunk_starts[end + 1] - chunk_starts[first] > 1 << TILE_BITS
        ):
            starts += range(chunk_starts[first], chunk_starts[end], 1 << TILE_BITS)
            run_ends[first], first, edges = end, end, 0
    boundaries = np.array([*starts, chunk_starts[-1]])
    return Blocks(boundaries, boundaries.searchsorted(chunk_starts[:-1], "right") - 1, run_ends)


def make_tiles(
    blocks: Blocks,
    partition_starts: Sequence[int],
    sides: Sequence[Adjacency],
    weighted: bool,
    scratch: Location,
    pool: ThreadPool,
) -> Tiles:
    """`sides` has, for each of the worker's partitions, the side that lists each receiver's senders."""
    before = np.cumsum([0, *(len(side.neighbors) for side in sides)])

    def tiles_of(block: tuple[int, int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        partition = int(np.searchsorted(partition_starts, block[0], "right")) - 1
        side, first_slot = sides[partition], partition_starts[partition]
        offsets = side.offsets[block[0] - first_slot : block[1] - first_slot + 1]
        own, first = slice(offsets[0], offsets[-1]), before[partition] + offsets[0]
        stored_weights = side.weights[own] if weighted else np.zeros(0)
        starts, pairs, weights = _sorted_block(offsets - offsets[0], side.neighbors[own], stored_weights)
        with writing:
            pair_file.seek(first * pairs.itemsize)
            pair_file.write(pairs.data)
            weight_file.seek(first * weights.itemsize)
            weight_file.write(weights.data)
        filled = np.flatnonzero(np.diff(starts))
        return first + starts[filled], filled << TILE_BITS

    folder, writing = temporary_folder(scratch), threading.Lock()
    with tempfile.TemporaryFile(dir=folder) as pair_file, tempfile.TemporaryFile(dir=folder) as weight_file:
        starts, senders = zip(*pool.map(tiles_of, itertools.pairwise(blocks.starts.tolist())), strict=True)
        pair_file.truncate(4 * (before[-1] + SENDERS_AHEAD))
        weight_file.truncate(8 * (before[-1] + 1) * weighted)
        pairs = np.asarray(np.memmap(pair_file, np.uint32, "r"))
        weights = np.asarray(np.memmap(weight_file, np.float64, "r")) if weighted else np.zeros(0)
    first_tiles = np.cumsum([0, *map(len, starts)])
    return Tiles(pairs, weights, np.concatenate([*starts, before[-1:]]), np.concatenate(senders), first_tiles)


def _sorted_block(
    offsets: NDArray[np.int64], senders: NDArray[np.uint32], stored_weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]]:
    """Where each of a block's tiles begins, the block's pairs, and any weights."""
    starts = np.zeros((int(senders.max(initial=0)) >> TILE_BITS) + 3, np.int64)
    entries = _brief_array(len(senders), np.uint64)
    _group_by_tile(offsets, read_only(senders), starts, entries)
    starts = starts[:-1]
    spare, places = _brief_array(np.diff(starts).max(), np.uint64), np.empty((2, 256), np.int64)
    pairs, weights = _brief_array(len(senders), np.uint32), _brief_array(len(stored_weights), np.float64)
    _sort_tiles(starts, entries, spare, places, read_only(stored_weights), pairs, weights)
    return starts, pairs, weights


def _brief_array(size: int, dtype: Any) -> NDArray[Any]:
    """Its memory goes back to the system with it. malloc would keep that for each thread that had used it."""
    memory = mmap.mmap(-1, np.dtype(dtype).itemsize * (size + 1), mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):  # Not every system has huge pages.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype)[:size]


@kernel
def _group_by_tile(
    offsets: NDArray[np.int64],
    senders: NDArray[np.uint32],
    starts: NDArray[np.int64],
    entries: NDArray[np.uint64],
) -> None:
    """A counting sort of one block's edges, which leaves in the zeroed `starts` where each tile begins.

    An entry has the edge's place in the block, above its pair of offsets.
    """
    for sender in senders:
        starts[(sender >> TILE_BITS) + 2] += 1
    for tile in range(2, len(starts)):
        starts[tile] += starts[tile - 1]
    for receiver in range(len(offsets) - 1):
        for edge in range(offsets[receiver], offsets[receiver + 1]):
            sender = np.int64(senders[np.uint64(edge)])
            following = np.uint64((sender >> TILE_BITS) + 1)
            entries[np.uint64(starts[following])] = edge << 32 | (sender & TILE_MASK) << TILE_BITS | receiver
            starts[following] += 1


@kernel
def _sort_tiles(
    starts: NDArray[np.int64],
    entries: NDArray[np.uint64],
    spare: NDArray[np.uint64],
    places: NDArray[np.int64],
    stored_weights: NDArray[np.float64],
    pairs: NDArray[np.uint32],
    weights: NDArray[np.float64],
) -> None:
    """Sorts each tile by the two bytes of its senders' offsets. That is stable, as parallel edges need."""
    low, high, byte = np.uint64(TILE_BITS), np.uint64(TILE_BITS + 8), np.uint64(255)
    for tile in range(len(starts) - 1):
        own = entries[starts[tile] : starts[tile + 1]]
        if len(own) == 0:
            continue
        places[:] = 0
        for entry in own:
            places[0, entry >> low & byte] += 1
            places[1, entry >> high & byte] += 1
        for digit in range(2):
            place = starts[tile] * digit
            for value in range(256):
                places[digit, value], place = place, place + places[digit, value]
        for entry in own:
            spare[np.uint64(places[0, entry >> low & byte])] = entry
            places[0, entry >> low & byte] += 1
        for entry in spare[: len(own)]:
            edge = np.uint64(places[1, entry >> high & byte])
            places[1, entry >> high & byte] += 1
            pairs[edge] = entry
            if len(weights):
                weights[edge] = stored_weights[entry >> np.uint64(32)]
