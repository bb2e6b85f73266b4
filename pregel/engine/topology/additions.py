"""Adds edges at a barrier, by merging them into a private copy of the partition's side.

An addition travels like a removal, to the vertex at each end of the edge.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.engine.memory import MemoryBudget
from pregel.engine.topology.edges import ADDED, PartitionEdges, find_edges
from pregel.graph.stored import Adjacency

EDGE_BYTES = 24  # a neighbour, a weight, a tombstone and an origin


class Addition(NamedTuple):
    end: int  # twice the slot at the far end, plus the side that lists the edge
    weight: float
    adder: int  # If both ends add an undirected edge at once, the weight of the later slot stands.


def add_edges(
    edges: PartitionEdges, side: int, slots: NDArray[np.int64], rows: NDArray[np.int64], budget: MemoryBudget
) -> None:
    """Applies a partition's additions to one side. Those of one vertex must be in the order it made them."""
    ours = np.flatnonzero(rows[:, 0] & 1 == side)
    ours = ours[np.lexsort((rows[ours, 2], rows[ours, 0], slots[ours]))]
    vertices, others = slots[ours] - edges.start, rows[ours, 0] >> 1
    if len(ours) == 0:
        return
    last = np.r_[(np.diff(vertices) != 0) | (np.diff(others) != 0), True]
    vertices, others, weights = vertices[last], others[last], rows[ours[last], 1].view(np.float64)

    firsts, ends = find_edges(edges, vertices, others)
    new, gains_weights = firsts == ends, not edges.weighted and bool((weights != 1).any())
    if new.any() or gains_weights or not edges.rebuilt:
        budget.require(EDGE_BYTES * (edges.size + len(vertices)), "added edges")
        _insert(edges, vertices[new], others[new], firsts[new], edges.weighted or gains_weights, budget)
        firsts, ends = find_edges(edges, vertices, others)
    arrays = edges.weights, edges.tombstones, edges.removed, edges.origins
    _set_weights(vertices, firsts, ends, weights, *map(np.asarray, arrays))


def _insert(
    edges: PartitionEdges,
    vertices: NDArray[np.int64],
    others: NDArray[np.int64],
    positions: NDArray[np.int64],
    weighted: bool,
    budget: MemoryBudget,
) -> None:
    """Removed edges keep their places, so the lists only ever grow."""
    offsets = np.array(edges.offsets)
    offsets[1:] += np.bincount(vertices, minlength=len(offsets) - 1).cumsum()
    neighbors = np.insert(np.asarray(edges.neighbors), positions, others)
    weights = np.asarray(edges.weights) if edges.weighted else np.ones(edges.size * weighted)
    weights = np.insert(weights, positions, 1.0) if weighted else weights
    origins = np.insert(
        np.asarray(edges.origins) if edges.rebuilt else np.arange(edges.size), positions, ADDED
    )
    if edges.mutated:
        edges.tombstones = np.insert(np.asarray(edges.tombstones), positions, 0)
    edges.rebuild(Adjacency(offsets, budget.count(neighbors), budget.count(weights)), budget.count(origins))


@kernel
def _set_weights(
    vertices: NDArray[np.int64],
    firsts: NDArray[np.int64],
    ends: NDArray[np.int64],
    given: NDArray[np.float64],
    weights: NDArray[np.float64],
    tombstones: NDArray[np.int32],
    removed: NDArray[np.uint32],
    origins: NDArray[np.int64],
) -> None:
    """Gives each range of parallel edges its weight. If all were removed, the first is revived."""
    for index in range(len(vertices)):
        is_there = len(tombstones) == 0
        for edge in range(firsts[index], ends[index]):
            is_there = is_there or tombstones[edge] == 0
            if len(weights):
                weights[edge] = given[index]
        if not is_there:
            tombstones[firsts[index]], origins[firsts[index]] = 0, ADDED
            removed[vertices[index]] -= 1
