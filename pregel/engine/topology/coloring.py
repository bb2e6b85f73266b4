"""Colours a graph so that no two neighbours match. Vertices of one colour can then update at once.

This is the chromatic engine of Low and others, "Distributed GraphLab" (2012).
"""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.graph.stored import StoredGraph


def greedy_coloring(graph: StoredGraph) -> NDArray[np.uint32]:
    """A colour from 1 on for each slot. It depends on the graph alone, so every worker finds the same."""
    colors, taken_by = np.zeros(graph.vertices, np.uint32), np.zeros(graph.vertices + 2, np.uint32)
    for partition in range(graph.partitions):
        out, into = (graph.adjacency(partition, side)[:2] for side in ("out", "in"))
        _color(graph.starts[partition], (out, into), len(graph.sides), colors, taken_by)
    return colors


@kernel
def _color(
    start: int,
    sides: tuple[tuple[NDArray[np.int64], NDArray[np.uint32]], ...],
    side_count: int,
    colors: NDArray[np.uint32],
    taken_by: NDArray[np.uint32],
) -> None:
    """`taken_by[color]` is one more than the last slot that had a neighbour of that colour."""
    for local in range(len(sides[0][0]) - 1):
        for side in range(side_count):
            offsets, neighbors = sides[side]
            for edge in range(offsets[local], offsets[local + 1]):
                taken_by[colors[neighbors[edge]]] = start + local + 1
        color = 1
        while taken_by[color] == start + local + 1:
            color += 1
        colors[start + local] = color
