"""The undirected view of a partition: no direction, and one edge between neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.engine.topology.edges import AdjacencyArrays
from pregel.engine.topology.view import View, scratch_array, weighted_side
from pregel.graph.stored import ID_OF_SLOT, Adjacency, StoredGraph
from pregel.storage import Location

_PAST_THE_END = 1 << 32  # greater than any slot


def simple_undirected(graph: StoredGraph, partition: int, view: View, scratch: Location) -> Adjacency:
    return _merge(graph, partition, view, scratch, np.empty(0, np.int64))


def lightest_edges(graph: StoredGraph, partition: int, view: View, scratch: Location) -> NDArray[np.int64]:
    """For each edge of the view, the position of the lightest stored edge between its ends.

    Positions count the out side's edges first, and then the in side's.
    """
    origins = np.empty(_max_edges(graph, partition), np.int64)
    lightest = view._replace(adds_up=False, sorts_parallel_edges=False)
    return origins[: len(_merge(graph, partition, lightest, scratch, origins).neighbors)]


def _max_edges(graph: StoredGraph, partition: int) -> int:
    return sum(len(graph.adjacency(partition, side).neighbors) for side in graph.sides) + 1


def _merge(
    graph: StoredGraph, partition: int, view: View, scratch: Location, origins: NDArray[np.int64]
) -> Adjacency:
    sides = [weighted_side(graph, partition, side, view, scratch) for side in graph.sides]
    capacity, is_weighted = _max_edges(graph, partition), graph.weighted or view.column is not None
    offsets, neighbors = np.zeros_like(sides[0][0]), scratch_array(scratch, capacity, np.uint32)
    weights: NDArray[Any] = scratch_array(scratch, capacity, np.float64) if is_weighted else np.empty(0)
    rules = graph.directed, view.adds_up, view.keeps_loops
    start, ids = graph.starts[partition], graph.array(ID_OF_SLOT)
    _merge_sides(*rules, start, (*sides[0],), (*sides[-1],), ids, offsets, neighbors, weights, origins)
    offsets.flags.writeable = neighbors.flags.writeable = weights.flags.writeable = False
    return Adjacency(offsets, neighbors[: offsets[-1]], weights[: offsets[-1]])


@kernel
def _merge_sides(
    directed: bool,
    adds_up: bool,
    keeps_loops: bool,
    start: int,
    out: AdjacencyArrays,
    into: AdjacencyArrays,
    ids: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    weights: NDArray[np.float64],
    origins: NDArray[np.int64],
) -> None:
    """Merges each vertex's two sorted lists of neighbours. `weights` and `origins` are empty if not wanted.

    Where both lists lead to one neighbour, the lighter edge is taken first, and then the one from the smaller
    id. Both ends therefore meet their edges in one order, and get the same sum or keep the same edge.
    """
    size, has_weights, has_origins = 0, len(weights) > 0, len(origins) > 0
    for local in range(len(offsets) - 1):
        here, last = start + local, -1
        a, a_end, b = out[0][local], out[0][local + 1], into[0][local]
        b_end = into[0][local + 1] if directed else b
        while a < a_end or b < b_end:
            left = np.int64(out[1][a]) if a < a_end else _PAST_THE_END
            right = np.int64(into[1][b]) if b < b_end else _PAST_THE_END
            outward = left < right
            if (has_weights or has_origins) and left == right:
                differ = has_weights and out[2][a] != into[2][b]
                outward = out[2][a] < into[2][b] if differ else ids[here] < ids[left]
            neighbor = int(left if outward else right)
            # A directed loop is listed on both sides, and must count once.
            if neighbor != here or (keeps_loops and outward):
                is_new = neighbor != last
                neighbors[size] = last = neighbor
                size += is_new
                is_lightest = is_new
                if has_weights:
                    weight = out[2][a] if outward else into[2][b]
                    is_lightest = is_new or weight < weights[size - 1]
                    if adds_up and not is_new:
                        weights[size - 1] += weight
                    elif is_lightest:
                        weights[size - 1] = weight
                if has_origins and is_lightest:
                    origins[size - 1] = a if outward else len(out[1]) + b
            a, b = a + outward, b + (not outward)
        offsets[local + 1] = size
