"""Removes edges at a barrier, by giving them tombstones.

A removal travels like a message, to the vertex at one end of the edge. Its payload is `2 * other + side`,
where `other` is the slot at the far end or `EVERY_EDGE`, and `side` says which of its lists holds the edge.
"""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.engine.topology.edges import PartitionEdges, find_edges
from pregel.graph.stored import Adjacency

EVERY_EDGE = -1  # It sorts before every slot, so a search for it ends at the vertex's first edge.


def remove_edges(
    edges: PartitionEdges, side: int, slots: NDArray[np.int64], payloads: NDArray[np.int64], delivery: int
) -> None:
    """Applies those of a partition's removals that are for this side, as of the given delivery."""
    if not edges.mutated:
        restore_tombstones(edges, np.zeros(0, np.uint8))
    ours = payloads & 1 == side
    vertices, others = slots[ours] - edges.start, payloads[ours] >> 1
    firsts, ends = find_edges(edges, vertices, others)
    ends = np.where(others == EVERY_EDGE, np.asarray(edges.offsets)[vertices + 1], ends)
    _set_tombstones(vertices, firsts, ends, delivery, np.asarray(edges.tombstones), np.asarray(edges.removed))


def remaining_edges(edges: PartitionEdges) -> Adjacency:
    offsets, neighbors, weights = map(np.asarray, (edges.offsets, edges.neighbors, edges.weights))
    if not edges.mutated:
        return Adjacency(offsets, neighbors, weights)
    remaining = np.flatnonzero(np.asarray(edges.tombstones) == 0)
    weights = weights[remaining] if edges.weighted else weights
    return Adjacency(remaining.searchsorted(offsets), neighbors[remaining], weights)


def saved_tombstones(edges: PartitionEdges) -> NDArray[np.uint8]:
    """A bit for each edge, set if the edge has been removed."""
    return np.packbits(np.asarray(edges.tombstones) != 0)


def restore_tombstones(edges: PartitionEdges, bits: NDArray[np.uint8]) -> None:
    positions = np.flatnonzero(np.unpackbits(bits))
    tombstones = np.zeros(edges.size, np.int32)
    tombstones[positions] = -1  # No delivery has this number, so no message comes along these edges.
    edges.tombstones = tombstones
    edges.removed = np.diff(np.searchsorted(positions, np.asarray(edges.offsets))).astype(np.uint32)
    edges.mutated = True


@kernel
def _set_tombstones(
    vertices: NDArray[np.int64],
    firsts: NDArray[np.int64],
    ends: NDArray[np.int64],
    delivery: int,
    tombstones: NDArray[np.int32],
    removed: NDArray[np.uint32],
) -> None:
    """The first three have an item for each removal. Vertices count from the partition's first."""
    for index in range(len(vertices)):
        for edge in range(firsts[index], ends[index]):
            if tombstones[edge] == 0:
                tombstones[edge] = delivery
                removed[vertices[index]] += 1
