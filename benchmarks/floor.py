"""One thread, and for each problem the best method that we know, with no vertex program in the way."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.graphs import Edges
from benchmarks.peers import DAMPING, ITERATIONS, Answer, matrix_of
from benchmarks.racing import timed
from pregel.compiler.cache import kernel

Indexes = NDArray[np.uint32]


class Floor:
    """Like a stored graph, it has its vertices numbered by falling degree before the clock starts."""

    name = "one thread in numba"

    def __init__(self, edges: Edges) -> None:
        self.places = np.argsort(np.argsort(-np.bincount(np.concatenate(edges))))
        sources, targets = self.places[edges[0]], self.places[edges[1]]
        self.out, self.into = (
            (matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32))
            for matrix in (matrix_of(sources, targets), matrix_of(targets, sources))
        )
        self.pagerank(0), self.components(), self.bfs(0)  # compiles them

    def pagerank(self, iterations: int = ITERATIONS) -> Answer:
        seconds, ranks = timed(lambda: _pagerank(*self.into, np.diff(self.out[0]), iterations))
        return seconds, ranks[self.places]

    def components(self) -> Answer:
        seconds, roots = timed(lambda: _union_find(*self.out))
        return seconds, roots[self.places]

    def bfs(self, source: int) -> Answer:
        seconds, hops = timed(lambda: _bfs(*self.out, *self.into, self.places[source]))
        return seconds, hops[self.places]


@kernel
def _pagerank(offsets: Indexes, sources: Indexes, degrees: Indexes, iterations: int) -> NDArray[np.float64]:
    size = len(degrees)
    ranks, shares = np.full(size, 1 / size), np.empty(size)
    for _ in range(iterations):
        sunk = 0.0
        for vertex in range(size):
            shares[vertex] = ranks[vertex] / max(degrees[vertex], 1)
            sunk += ranks[vertex] * (degrees[vertex] == 0)
        for vertex in range(size):
            total = 0.0
            for edge in range(offsets[vertex], offsets[vertex + 1]):
                total += shares[sources[edge]]
            ranks[vertex] = DAMPING * total + (1 - DAMPING + DAMPING * sunk) / size
    return ranks


@kernel
def _union_find(offsets: Indexes, targets: Indexes) -> Indexes:
    parents = np.arange(len(offsets) - 1).astype(np.uint32)
    for vertex in range(len(parents)):
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            a, b = parents[vertex], parents[targets[edge]]
            if a != b:
                while parents[a] != a:
                    a = parents[a]
                while parents[b] != b:
                    b = parents[b]
                parents[a] = parents[b] = parents[vertex] = parents[targets[edge]] = min(a, b)
    for vertex in range(len(parents)):  # a parent is never the larger
        parents[vertex] = parents[parents[vertex]]
    return parents


@kernel
def _bfs(
    offsets: Indexes, targets: Indexes, in_offsets: Indexes, sources: Indexes, start: int
) -> NDArray[np.int32]:
    """A wide frontier is found from its far side, where a vertex can stop at its first parent."""
    hops, queue = np.full(len(offsets) - 1, -1, np.int32), np.empty(len(offsets), np.uint32)
    hops[start], queue[0], first, end = 0, start, 0, 1
    while first < end:
        frontier, first, level = queue[first:end], end, hops[queue[first]]
        if (offsets[frontier + 1] - offsets[frontier]).sum() < len(targets) // 20:
            for vertex in frontier:
                for edge in range(offsets[vertex], offsets[vertex + 1]):
                    if hops[targets[edge]] < 0:
                        hops[targets[edge]], queue[end], end = level + 1, targets[edge], end + 1
        else:
            for vertex in np.flatnonzero(hops < 0):
                for edge in range(in_offsets[vertex], in_offsets[vertex + 1]):
                    if hops[sources[edge]] == level:
                        hops[vertex], queue[end], end = level + 1, vertex, end + 1
                        break
    return hops
