"""One thread, and for each problem the best method that we know, with no vertex program in the way."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from benchmarks.graphs import Edges
from benchmarks.peers import DAMPING, ITERATIONS, Answer, matrix_of
from benchmarks.racing import timed

AHEAD = 160  # edges between a prefetch and the read that it serves, as in the engine

Indexes = NDArray[np.uint32]


class Floor:
    """Like the engine, it prefetches the values that PageRank's edges will read."""

    name = "one thread in numba"

    def __init__(self, edges: Edges) -> None:
        self.out, self.into = (
            (matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32))
            for matrix in (matrix_of(*edges), matrix_of(*edges[::-1]))
        )
        self.pagerank(0), self.components(), self.bfs(0)  # compiles them

    def pagerank(self, iterations: int = ITERATIONS) -> Answer:
        return timed(lambda: _pagerank(*self.into, np.diff(self.out[0]), iterations))

    def components(self) -> Answer:
        return timed(lambda: _union_find(*self.out))

    def bfs(self, source: int) -> Answer:
        return timed(lambda: _bfs(*self.out, *self.into, source))


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to fetch `array[index]` into the cache."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        element = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        read_into_every_level = map(cgutils.int32_t, (0, 3, 1))
        builder.call(hint, [builder.bitcast(element, cgutils.voidptr_t), *read_into_every_level])
        return context.get_dummy_value()

    return types.none(array, index), lower


@njit
def _pagerank(offsets: Indexes, sources: Indexes, degrees: Indexes, iterations: int) -> NDArray[np.float64]:
    size, last = len(degrees), np.uint64(len(sources) - 1)
    ranks, shares = np.full(size, 1 / size), np.empty(size)
    for _ in range(iterations):
        sunk = 0.0
        for vertex in range(size):
            shares[vertex] = ranks[vertex] / max(degrees[vertex], 1)
            sunk += ranks[vertex] * (degrees[vertex] == 0)
        for vertex in range(size):
            total = 0.0
            for edge in range(offsets[vertex], offsets[vertex + 1]):
                _prefetch(shares, sources[min(np.uint64(edge + AHEAD), last)])
                total += shares[sources[edge]]
            ranks[vertex] = DAMPING * total + (1 - DAMPING + DAMPING * sunk) / size
    return ranks


@njit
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


@njit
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
