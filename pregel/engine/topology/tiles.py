"""Edges in the order that suits a superstep in which every edge carries a message.

A pull reads one sender's message for each edge, anywhere in memory, and each addition waits for the last. A
tile holds the edges from 65,536 senders to a block of at most as many receivers, as two 16-bit offsets,
sorted by sender. The receivers' totals then stay in the cache, and the senders are read in order. Each
receiver still meets its senders in ascending order, so any combiner gives the bits of a pull.
"""

import contextlib
import io
import itertools
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.memory import Struct, StructArray
from pregel.engine.memory import MemoryBudget
from pregel.graph.stored import Adjacency
from pregel.storage.cache import Cache

TILE_BITS = 16
TILE_MASK = (1 << TILE_BITS) - 1
SENDERS_AHEAD = 128  # A sweep looks this many edges ahead for a sender's message to fetch.
MAX_BLOCK_EDGES = 1 << 21  # Larger blocks would gain little, and take more memory to sort.
LAYOUT = 1  # Raise this with any change to the files.
MAX_GROUP_BLOCKS = 16

_MAX_GROUP_RECEIVERS = 4 << TILE_BITS  # A group's mailboxes should fit in the cache.
_GROUPS_PER_THREAD = 2  # The edges that are left must be enough for this many groups of the next one's size.


class Tiles(Struct):
    """One side of a partition's edges, block by block and within a block tile by tile.

    Their file is 64-bit words: the arrays below, where each of them ends, and a checksum.
    """

    def __init__(self, words: NDArray[np.int64]) -> None:
        super().__init__(8)
        ends = words[-7:-1] if len(words) > 1 else [0] * 6
        pairs, weights, starts, first_senders, block_starts, first_tiles, _ = np.split(words, ends)
        self.pairs = pairs.view(np.uint32)  # for each edge, the sender's offset above the receiver's
        self.weights, self.weighted = weights.view(np.float64), len(weights) > 0
        self.starts = starts  # each tile's first edge, and the end. Empty tiles are left out
        self.first_senders = first_senders  # each tile's first slot
        self.block_starts = block_starts  # each block's first slot, and the end
        self.first_tiles = first_tiles  # each block's first tile, and the end


class Tiling(Struct):
    """The tiles of a worker's partitions. The largest blocks come first, to balance the threads.

    In a large graph a block has far fewer edges than there are senders, and would fetch a cache line for
    every few edges. So a thread sweeps a group of blocks together, which share each line that is fetched.
    Blocks of hubs are grouped even if they have many edges, since their few mailboxes all stay in the cache.
    """

    def __init__(self, tiles: Sequence[Tiles], senders: int = 0, threads: int = 1) -> None:
        super().__init__(5)
        sizes = [np.diff(np.asarray(part.starts)[np.asarray(part.first_tiles)]) for part in tiles]
        edges = np.concatenate(sizes)
        order = np.argsort(-edges, kind="stable")
        self.tiles = StructArray(tiles)
        self.partitions = np.repeat(np.arange(len(tiles)), list(map(len, sizes)))[order]
        self.blocks = np.concatenate([np.arange(len(size)) for size in sizes])[order]
        receivers = np.concatenate([np.diff(np.asarray(part.block_starts)) for part in tiles], dtype=np.int64)
        # These are indexes of `blocks`.
        self.group_starts = _group_starts(edges[order], receivers[order], senders, threads)


def _group_starts(
    edges: NDArray[np.int64], receivers: NDArray[np.int64], senders: int, threads: int
) -> NDArray[np.int64]:
    """A group takes at most a fixed share of the edges that are left, so the threads finish together."""
    starts, edges_left = [0], edges[::-1].cumsum()[::-1]
    while (first := starts[-1]) < len(edges):
        blocks = slice(first, first + MAX_GROUP_BLOCKS)
        group_edges, group_receivers = edges[blocks].cumsum(), receivers[blocks].cumsum()
        is_sparse = (group_edges <= senders) & (group_receivers <= _MAX_GROUP_RECEIVERS)
        is_balanced = group_edges <= edges_left[first] // (_GROUPS_PER_THREAD * threads)
        fits = is_balanced & (is_sparse | (group_receivers <= 1 << TILE_BITS))
        starts.append(first + max(int(np.count_nonzero(fits)), 1))
    return np.array(starts)


def cached_tiles(cache: Cache, key: str) -> Tiles | None:
    """The tiles in the cache folder, or None if they are missing or damaged."""
    with contextlib.suppress(OSError, ValueError):
        if file := cache.find(key):
            words = _mapped(file)
            return Tiles(words) if words[-1] == _checksum(words) else None
    return None


def make_tiles(cache: Cache, key: str, first_slot: int, side: Adjacency, weighted: bool) -> Tiles:
    """Builds a partition's tiles and caches them. `side` lists each receiver's senders."""
    with cache.draft() as draft:
        with draft.open("wb") as file:
            _write_tiles(file, first_slot, side, weighted)
            file.seek(-8, 1)
            file.write(_checksum(words := _mapped(draft)).tobytes())
        cache.keep(draft, key)
    return Tiles(words)


def tiles_in_memory(first_slot: int, side: Adjacency, weighted: bool, budget: MemoryBudget) -> Tiles:
    """Like `make_tiles`, for edges that are not to be written to any disk."""
    budget.require(len(side.neighbors) * (12 if weighted else 4), "tiles")
    _write_tiles(file := io.BytesIO(), first_slot, side, weighted)
    return Tiles(budget.count(read_only(np.frombuffer(file.getbuffer(), np.int64))))


def _write_tiles(file: BinaryIO, first_slot: int, side: Adjacency, weighted: bool) -> None:
    """The last word is left for a checksum."""
    edges, blocks = len(side.neighbors), _block_starts(side.offsets)
    pair_words = (edges + SENDERS_AHEAD) // 2 + 1
    starts, senders = list[NDArray[np.int64]](), list[NDArray[np.int64]]()
    for low, high in itertools.pairwise(blocks):
        first, end = side.offsets[low], side.offsets[high]
        stored_weights = side.weights[first:end] if weighted else np.zeros(0)
        offsets = side.offsets[low : high + 1] - first
        tile_starts, pairs, weights = _sorted_block(offsets, side.neighbors[first:end], stored_weights)
        file.seek(4 * first)
        file.write(pairs.data)
        file.seek(8 * (pair_words + first))
        file.write(weights.data)
        filled = np.flatnonzero(np.diff(tile_starts))
        starts.append(first + tile_starts[filled])
        senders.append(filled << TILE_BITS)
    index = [
        np.concatenate([*starts, [edges]]),
        np.concatenate([np.zeros(0, np.int64), *senders]),
        first_slot + np.array(blocks),
        np.cumsum([0, *map(len, starts)]),
    ]
    ends = np.cumsum([pair_words, edges * weighted, *map(len, index)])
    file.seek(8 * ends[1])
    file.write(np.concatenate([*index, ends, [0]]).data)


def _block_starts(offsets: NDArray[np.int64]) -> list[int]:
    starts, vertices = [0], len(offsets) - 1
    while (first := starts[-1]) < vertices:
        filling = int(offsets.searchsorted(offsets[first] + MAX_BLOCK_EDGES))
        starts.append(min(filling, first + (1 << TILE_BITS), vertices))
    return starts


def _mapped(file: Path) -> NDArray[np.int64]:
    return np.asarray(np.memmap(file, np.int64, "r"))


def _checksum(words: NDArray[np.int64]) -> np.int64:
    return np.int64(xxhash.xxh3_64_intdigest(words[:-1].data) >> 1)


def _sorted_block(
    offsets: NDArray[np.int64], senders: NDArray[np.uint32], stored_weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]]:
    """Where each of a block's tiles begins, the block's pairs, and any weights."""
    starts = np.zeros((int(senders.max(initial=0)) >> TILE_BITS) + 3, np.int64)
    entries = _mapped_array(len(senders), np.uint64)
    _group_by_tile(offsets, read_only(senders), starts, entries)
    starts = starts[:-1]
    spare, places = _mapped_array(np.diff(starts).max(), np.uint64), np.empty((2, 256), np.int64)
    pairs, weights = _mapped_array(len(senders), np.uint32), _mapped_array(len(stored_weights), np.float64)
    _sort_tiles(starts, entries, spare, places, read_only(stored_weights), pairs, weights)
    return starts, pairs, weights


def _mapped_array(size: int, dtype: Any) -> NDArray[Any]:
    """An array in its own mapping. malloc would hold on to freed memory in each thread's arena."""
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
        unsorted = entries[starts[tile] : starts[tile + 1]]
        if len(unsorted) == 0:
            continue
        places[:] = 0
        for entry in unsorted:
            places[0, entry >> low & byte] += 1
            places[1, entry >> high & byte] += 1
        for digit in range(2):
            place = starts[tile] * digit
            for value in range(256):
                places[digit, value], place = place, place + places[digit, value]
        for entry in unsorted:
            spare[np.uint64(places[0, entry >> low & byte])] = entry
            places[0, entry >> low & byte] += 1
        for entry in spare[: len(unsorted)]:
            edge = np.uint64(places[1, entry >> high & byte])
            places[1, entry >> high & byte] += 1
            pairs[edge] = entry
            if len(weights):
                weights[edge] = stored_weights[entry >> np.uint64(32)]
