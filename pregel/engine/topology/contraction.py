"""Contracts groups of vertices: finds each group's leader, and merges the edges between groups.

A group's leader is its member with the smallest id. It stands for the group, in its own slot, so a contracted
graph has the slots, partitions and chunks of the stored one. Only here are groups numbered from 0, in the
order of their leaders' slots.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.primitives import lowest_bit
from pregel.engine.memory import MemoryBudget
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.edges import AdjacencyArrays, compiled_shell_sort
from pregel.engine.topology.partitions import Partitions
from pregel.graph.stored import Adjacency

WHAT = "contracted graphs"
WORDS_PER_NEIGHBOR = 16  # Scanning this many words of a bitmap takes as long as sorting one more neighbour.


class Groups(NamedTuple):
    leaders: NDArray[np.uint32]  # by group, as ascending slots
    of_slot: NDArray[np.uint32]  # the group of each member, and 0 for other slots


class GroupEdges(NamedTuple):
    """The edges of a run of groups, not yet merged. Their far ends are groups too."""

    first: int
    edges: Adjacency


def find_groups(members: NDArray[np.intp], labels: NDArray[np.int64], partitions: Partitions) -> Groups:
    """Members with equal labels form a group. `members` are ascending slots."""
    vertices = partitions.graph.vertices
    if len(labels) and not 0 <= labels.min() <= labels.max() < vertices:
        labels = np.unique(labels, return_inverse=True)[1]
    least_id = np.full(vertices, vertices, np.uint32)
    np.minimum.at(least_id, labels, partitions.id_of_slot[members])
    leader_of_member = partitions.slot_of_id[least_id[labels]]
    leaders = leader_of_member[leader_of_member == members]
    of_slot = np.zeros(vertices, np.uint32)
    of_slot[leaders] = np.arange(len(leaders))
    of_slot[members] = of_slot[leader_of_member]
    return Groups(leaders, of_slot)


def edges_by_group(
    sides: Sequence[tuple[int, Adjacency]],
    groups: Groups,
    directed: bool,
    pool: ThreadPool,
    budget: MemoryBudget,
) -> Adjacency:
    """Takes one side of some partitions, each with its first slot. Gives a row for every group."""
    sources = [(first, groups.of_slot[first:][: len(side.offsets) - 1], side) for first, side in sides]
    return _regrouped(sources, len(groups.leaders), groups.of_slot, not directed, pool, budget)


def joined(parts: Sequence[GroupEdges], groups: int, pool: ThreadPool, budget: MemoryBudget) -> GroupEdges:
    """Joins what several workers have for the same run of groups, in the order of the workers."""
    if len(parts) == 1:
        return parts[0]
    rows, unchanged = len(parts[0].edges.offsets) - 1, np.arange(groups + 1, dtype=np.uint32)
    sources = [(0, unchanged[:rows], part.edges) for part in parts]
    return GroupEdges(parts[0].first, _regrouped(sources, rows, unchanged, False, pool, budget))


def rows_of(edges: Adjacency, first: int, end: int) -> Adjacency:
    offsets = edges.offsets[first : end + 1]
    within = slice(offsets[0], offsets[-1])
    return Adjacency(offsets - offsets[0], edges.neighbors[within], edges.weights[within])


def merged_side(unmerged: GroupEdges, groups: Groups, slots: range, budget: MemoryBudget) -> Adjacency:
    """One side of the contracted graph's partition with these slots."""
    first, end = groups.leaders.searchsorted([slots.start, slots.stop]).tolist()
    rows, count = rows_of(unmerged.edges, first - unmerged.first, end - unmerged.first), len(groups.leaders)
    capacity = min(len(rows.neighbors), (end - first) * count)
    budget.require(12 * capacity, WHAT)
    # The system gives these arrays memory only as far as they are written.
    neighbors, weights = np.empty(capacity, np.uint32), np.empty(capacity)
    degrees = np.zeros(end - first, np.int64)
    scratch = np.zeros(2 * count + 2), np.zeros(count // 64 + 1, np.int64), np.empty(count + 2, np.uint32)
    _merge_rows(_arrays(rows), groups.leaders, *scratch, degrees, neighbors, weights)
    offsets = np.zeros(len(slots) + 1, np.int64)
    offsets[groups.leaders[first:end] + 1 - slots.start] = degrees
    np.cumsum(offsets, out=offsets)
    for array in neighbors, weights:
        array.resize(offsets[-1], refcheck=False)
    return Adjacency(*(read_only(budget.count(array)) for array in (offsets, neighbors, weights)))


def _arrays(edges: Adjacency) -> AdjacencyArrays:
    return read_only(edges.offsets), read_only(edges.neighbors), read_only(edges.weights)


def _regrouped(
    sources: Sequence[tuple[int, NDArray[np.uint32], Adjacency]],
    rows: int,
    new_neighbors: NDArray[np.uint32],
    is_undirected: bool,
    pool: ThreadPool,
    budget: MemoryBudget,
) -> Adjacency:
    """A counting sort. Each source has its first slot, the new row of each of its rows, and its edges."""
    counts = np.zeros(max(rows, 1), np.int64)
    places = [np.empty(len(new_rows), np.int64) for _, new_rows, _ in sources]
    for (_, new_rows, edges), source_places in zip(sources, places, strict=True):
        _count_rows(read_only(edges.offsets), new_rows, counts, source_places)
    offsets = np.concatenate([[0], counts.cumsum()])
    size, is_weighted = int(offsets[-1]), any(len(edges.weights) for *_, edges in sources)
    budget.require(size * (12 if is_weighted else 4), WHAT)
    neighbors, weights = np.empty(size, np.uint32), np.empty(size * is_weighted)

    def copy(index: int) -> None:
        first_slot, new_rows, edges = sources[index]
        given = _arrays(edges), new_rows, places[index], new_neighbors
        _copy_rows(*given, first_slot if is_undirected else -1, (offsets, neighbors, weights))

    pool.map(copy, range(len(sources)))
    return Adjacency(offsets[: rows + 1], neighbors, weights)


@kernel
def _count_rows(
    offsets: NDArray[np.int64],
    new_rows: NDArray[np.uint32],
    counts: NDArray[np.int64],
    places: NDArray[np.int64],
) -> None:
    """Counts the edges of each new row, and gives each old row its offset within its new row."""
    for row in range(len(new_rows)):
        places[row] = counts[new_rows[row]]
        counts[new_rows[row]] += offsets[row + 1] - offsets[row]


@kernel
def _copy_rows(
    source: AdjacencyArrays,
    new_rows: NDArray[np.uint32],
    places: NDArray[np.int64],
    new_neighbors: NDArray[np.uint32],
    first_slot: int,
    target: AdjacencyArrays,
) -> None:
    """An undirected edge inside a group is listed at both its ends, and must count once.

    So one of its two entries is redirected to a dummy group, after the last. A `first_slot` of -1 keeps both.
    """
    (offsets, neighbors, weights), (new_offsets, copied, copied_weights) = source, target
    spare = len(new_offsets) - 1
    for row in range(len(new_rows)):
        group, slot = new_rows[row], first_slot + row if first_slot >= 0 else 0
        shift = new_offsets[group] + places[row] - offsets[row]
        for edge in range(offsets[row], offsets[row + 1]):
            other = new_neighbors[neighbors[edge]]
            copied[edge + shift] = spare if (other == group) & (neighbors[edge] < slot) else other
        if len(copied_weights):
            for edge in range(offsets[row], offsets[row + 1]):
                copied_weights[edge + shift] = weights[edge] if len(weights) else 1.0


@kernel
def _merge_rows(
    rows: AdjacencyArrays,
    leaders: NDArray[np.uint32],
    sums: NDArray[np.float64],
    bitmap: NDArray[np.int64],
    found: NDArray[np.uint32],
    degrees: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    weights: NDArray[np.float64],
) -> None:
    """Adds up each row's edges by their far ends, and writes those in ascending order.

    The two ends of an edge add up its parts in different orders. So each sum keeps its rounding error beside
    it (Knuth's TwoSum), and both get the same weight.
    """
    (offsets, targets, parts), size = rows, 0
    for row in range(len(degrees)):
        count = 0
        for edge in range(offsets[row], offsets[row + 1]):
            other = found[count] = np.int64(targets[edge])
            count += 1 - (bitmap[other >> 6] >> (other & 63) & 1)
            bitmap[other >> 6] |= 1 << (other & 63)
            before, part = sums[2 * other], parts[edge] if len(parts) else 1.0
            total = sums[2 * other] = before + part
            if len(parts):
                added = total - before
                sums[2 * other + 1] += (before - (total - added)) + (part - added)
        _sort_found(found, count, bitmap)
        for place in range(count):
            other = np.int64(found[place])
            total, error = sums[2 * other], sums[2 * other + 1]
            sums[2 * other] = sums[2 * other + 1] = bitmap[other >> 6] = 0
            if other < len(leaders):
                neighbors[size] = leaders[other]
                weights[size] = total + error if abs(total) < math.inf else total
                size, degrees[row] = size + 1, degrees[row] + 1


@kernel
def _sort_found(found: NDArray[np.uint32], count: int, bitmap: NDArray[np.int64]) -> None:
    """Sorts the first `count` groups in `found`. If they are many, scanning their bitmap is quicker."""
    if count * WORDS_PER_NEIGHBOR > len(bitmap):
        place = 0
        for word in range(len(bitmap)):
            bits = bitmap[word]
            while bits:
                found[place] = 64 * word + lowest_bit(bits)
                place, bits = place + 1, bits & (bits - 1)
    else:
        compiled_shell_sort(found, 0, count)
