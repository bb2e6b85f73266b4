"""Removes edges at a barrier, by giving them tombstones.

A removal travels like a message, to the vertex at one end of the edge. Its payload is `2 * other + side`,
where `other` is the slot at the far end or `EVERY_EDGE`, and `side` says which of its lists holds the edge.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.engine.topology.edges import PartitionEdges, compiled_bisect

EVERY_EDGE = -1


def remove_edges(
    edges: PartitionEdges, side: int, slots: NDArray[np.int64], payloads: NDArray[np.int64], delivery: int
) -> None:
    """Applies those of a partition's removals that are for this side, as of the given delivery."""
    if not edges.mutated:
        restore_tombstones(edges, np.zeros(0, np.uint8))
    arrays: tuple[Any, ...] = (
        read_only(edges.offsets),
        read_only(edges.neighbors),
        edges.tombstones,
        edges.removed,
    )
    _set_tombstones(slots - edges.start, payloads, side, delivery, *map(np.asarray, arrays))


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
    payloads: NDArray[np.int64],
    side: int,
    delivery: int,
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    tombstones: NDArray[np.int32],
    removed: NDArray[np.uint32],
) -> None:
    """`vertices` and `payloads` have an item for each removal. Vertices count from the partition's first."""
    for index in range(len(vertices)):
        if payloads[index] & 1 != side:
            continue
        vertex, other = vertices[index], payloads[index] >> 1
        first, end = offsets[vertex], offsets[vertex + 1]
        if other != EVERY_EDGE:
            first = compiled_bisect(neighbors, first, end, other)
            last, end = end, first
            while end < last and neighbors[end] == other:
                end += 1
        for edge in range(first, end):
            if tombstones[edge] == 0:
                tombstones[edge] = delivery
                removed[vertex] += 1
