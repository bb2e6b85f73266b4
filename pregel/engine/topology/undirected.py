"""The simple undirected view of a partition: no direction, no loops, and one edge between neighbours."""

import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.graph.stored import ID_OF_SLOT, Adjacency, StoredGraph
from pregel.storage import Location, temporary_folder

_Arrays = tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]]


def simple_undirected(graph: StoredGraph, partition: int, scratch: Location) -> Adjacency:
    """Builds the view in unnamed files, so that it can be larger than memory and leaves nothing behind."""
    most = sum(graph.entries[side][partition] for side in graph.sides) + 1
    neighbors = _scratch_array(scratch, most, np.uint32)
    weights = _scratch_array(scratch, most, np.float64) if graph.weighted else np.empty(0)
    offsets = _merge(graph, partition, neighbors, weights, np.empty(0, np.int64))
    offsets.flags.writeable = neighbors.flags.writeable = False
    return Adjacency(offsets, neighbors[: offsets[-1]], weights[: offsets[-1]])


def kept_edges(graph: StoredGraph, partition: int) -> NDArray[np.int64]:
    """Which stored edge each edge of the view is: its position on the out side, continued on the in side."""
    most = sum(graph.entries[side][partition] for side in graph.sides) + 1
    origins = np.empty(most, np.int64)
    offsets = _merge(graph, partition, np.empty(most, np.uint32), np.empty(most * graph.weighted), origins)
    return origins[: offsets[-1]]


def _merge(graph: StoredGraph, partition: int, *outputs: NDArray[Any]) -> NDArray[np.int64]:
    out, into = graph.adjacency(partition, "out"), graph.adjacency(partition, "in")
    offsets, ids = np.zeros_like(out.offsets), graph.array(ID_OF_SLOT)
    _merge_sides(graph.starts[partition], graph.directed, (*out,), (*into,), ids, offsets, *outputs)
    return offsets


def _scratch_array(folder: Location, size: int, dtype: Any) -> NDArray[Any]:
    with tempfile.TemporaryFile(dir=temporary_folder(folder)) as file:
        # Writing the file first makes a full disk an error here. Under a mapping it would be a crash.
        np.zeros(size, dtype).tofile(file)
        return np.asarray(np.memmap(file, dtype, "r+"))


@kernel
def _merge_sides(
    start: int,
    directed: bool,
    out: _Arrays,
    into: _Arrays,
    ids: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    weights: NDArray[np.float64],
    origins: NDArray[np.int64],
) -> None:
    """Merges each vertex's two sorted lists of neighbours. `weights` and `origins` are empty if not wanted.

    Of the edges between two vertices the lightest stays. Ties go to the one from the smaller id, and then to
    the first, so that both ends keep the same edge.
    """
    size = 0
    for local in range(len(offsets) - 1):
        here, last = start + local, -1
        a, a_end, b = out[0][local], out[0][local + 1], into[0][local]
        b_end = into[0][local + 1] if directed else b
        while a < a_end or b < b_end:
            left = np.int64(out[1][a]) if a < a_end else 1 << 32
            right = np.int64(into[1][b]) if b < b_end else 1 << 32
            outward = left < right
            if len(origins) and left == right:
                outward = ids[here] < ids[left]
            neighbor = int(left if outward else right)
            is_new = neighbor != last and neighbor != here
            neighbors[size] = neighbor
            if (len(weights) or len(origins)) and neighbor != here:
                weight, place = (
                    (out[2][a] if outward else into[2][b]) if len(weights) else 0.0,
                    size - 1 + is_new,
                )
                if is_new or (len(weights) and weight < weights[place]):
                    if len(weights):
                        weights[place] = weight
                    if len(origins):
                        origins[place] = a if outward else len(out[1]) + b
            size, last = size + is_new, neighbor
            a, b = a + outward, b + (not outward)
        offsets[local + 1] = size
