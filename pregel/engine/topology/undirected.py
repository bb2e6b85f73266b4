"""The simple undirected view of a partition: no direction, no loops, and one edge between neighbours."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.graph.stored import Adjacency, StoredGraph

_Arrays = tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]]


def simple_undirected(graph: StoredGraph, partition: int, scratch: Path) -> Adjacency:
    """Builds the view in unnamed files, so that it can be larger than memory and leaves nothing behind."""
    out, into = graph.adjacency(partition, "out"), graph.adjacency(partition, "in")
    most = len(out.neighbors) + len(into.neighbors) * graph.directed + 1
    offsets = np.zeros_like(out.offsets)
    neighbors = _scratch_array(scratch, most, np.uint32)
    weights = _scratch_array(scratch, most, np.float64) if graph.weighted else np.empty(0)
    _merge_sides(graph.starts[partition], (*out,), (*into,), offsets, neighbors, weights)
    offsets.flags.writeable = neighbors.flags.writeable = False
    return Adjacency(offsets, neighbors[: offsets[-1]], weights[: offsets[-1]])


def _scratch_array(folder: Path, size: int, dtype: Any) -> NDArray[Any]:
    with tempfile.TemporaryFile(dir=folder) as file:
        # Writing the file first makes a full disk an error here. Under a mapping it would be a crash.
        np.zeros(size, dtype).tofile(file)
        return np.asarray(np.memmap(file, dtype, "r+"))


@kernel
def _merge_sides(
    start: int,
    out: _Arrays,
    into: _Arrays,
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    weights: NDArray[np.float64],
) -> None:
    """Merges each vertex's two sorted lists of neighbours. Of two opposite edges, the lighter stays."""
    size = 0
    for local in range(len(offsets) - 1):
        a, a_end, b, b_end = out[0][local], out[0][local + 1], into[0][local], into[0][local + 1]
        while a < a_end or b < b_end:
            left = np.int64(out[1][a]) if a < a_end else 1 << 32
            right = np.int64(into[1][b]) if b < b_end else 1 << 32
            neighbor = left if left < right else right
            neighbors[size] = neighbor
            if len(weights):
                weights[size] = min(
                    out[2][a] if left <= right else np.inf, into[2][b] if right <= left else np.inf
                )
            size += neighbor != start + local
            a += left <= right
            b += right <= left
        offsets[local + 1] = size
