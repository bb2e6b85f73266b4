"""Copies the edges that a filter keeps into lists without gaps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.graph.stored import Adjacency


def kept_edges(
    stored: Adjacency,
    start: int,
    kept: NDArray[np.bool_],
    new_slots: NDArray[np.int32] | None,
    allocate: Callable[[int, Any], NDArray[Any]],
) -> Adjacency:
    """`start` is the partition's first slot, and `kept` has a flag for each stored edge.

    If vertices are left out, `new_slots` has -1 for them, and this clears the flags of their edges.
    """
    stays, flags = np.ones(len(stored.offsets) - 1, bool), kept.view(np.uint8)
    if new_slots is not None:
        stays = new_slots[start : start + len(stays)] >= 0
        _require_both_ends(stored.offsets, stored.neighbors, stays, new_slots, flags)
    count, is_weighted = int(np.count_nonzero(kept)), len(stored.weights) > 0
    offsets = allocate(int(np.count_nonzero(stays)) + 1, np.int64)
    # The loop below writes each edge before it knows whether to keep it, so it needs one spare place.
    neighbors, weights = allocate(count + 1, np.uint32), allocate((count + 1) * is_weighted, np.float64)
    _compact(
        stored.offsets, stored.neighbors, read_only(stored.weights), stays, flags, offsets, neighbors, weights
    )
    if new_slots is not None:
        _renumber(neighbors[:count], new_slots)
    return Adjacency(read_only(offsets), read_only(neighbors[:count]), read_only(weights[:count]))


@kernel
def _require_both_ends(
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    stays: NDArray[np.bool_],
    new_slots: NDArray[np.int32],
    kept: NDArray[np.uint8],
) -> None:
    for vertex in range(len(stays)):
        first, end = np.uint64(offsets[vertex]), np.uint64(offsets[vertex + 1])
        if stays[vertex]:
            for edge in range(first, end):
                kept[edge] &= new_slots[neighbors[edge]] >= 0
        else:
            kept[first:end] = 0


@kernel
def _compact(
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    weights: NDArray[np.float64],
    stays: NDArray[np.bool_],
    kept: NDArray[np.uint8],
    new_offsets: NDArray[np.int64],
    new_neighbors: NDArray[np.uint32],
    new_weights: NDArray[np.float64],
) -> None:
    """No branch depends on `kept`, which the processor could not predict."""
    size, vertices, is_weighted = np.uint64(0), 0, len(weights) > 0
    new_offsets[0] = 0
    for vertex in range(len(stays)):
        if stays[vertex]:
            for edge in range(np.uint64(offsets[vertex]), np.uint64(offsets[vertex + 1])):
                new_neighbors[size] = neighbors[edge]
                if is_weighted:
                    new_weights[size] = weights[edge]
                size += np.uint64(kept[edge])
            vertices += 1
            new_offsets[vertices] = size


@kernel
def _renumber(slots: NDArray[np.uint32], new_slots: NDArray[np.int32]) -> None:
    for place in range(len(slots)):
        slots[place] = new_slots[slots[place]]
