"""Edges as the compiled superstep sees them: those of a partition, and those of the computing vertex."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.memory import Collection, Struct, StructArray
from pregel.compiler.primitives import assume, prefetch, prefetch_stream
from pregel.graph.stored import Adjacency

OUT_SIDE, IN_SIDE = SIDES = range(2)
ADDED = -1  # the origin of an edge that is not in the stored graph
VERTICES_AHEAD = 128  # between the prefetch of a vertex's item in an array and its use
FIRST_EDGES_AHEAD = 12  # between the prefetch of a vertex's first edges and their use
LINE = 16  # edges in a cache line

AdjacencyArrays = tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]]  # as a kernel takes them


class Edge(NamedTuple):
    source: int
    target: int
    weight: float


class ColumnEdge(NamedTuple):
    """An edge of a program that reads edge columns."""

    source: int
    target: int
    weight: float
    position: int  # twice its position on its side of the stored partition, plus that side


def bisect(array: Any, first: int, end: int, value: int) -> int:
    """The first position whose item is at least `value`, or else `end`. No branch depends on the items."""
    span = end - first
    while span > 0:
        half = span >> 1
        first += (span - half) * (array[first + half] < value)
        span = half
    return first


def shell_sort(array: Any, first: int, end: int) -> None:
    """Sorts `array[first:end]` in place. Kernels allocate nothing, and Shell's sort needs no memory."""
    gap = end - first
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for unsorted in range(first + gap, end):
            item, place = array[unsorted], unsorted
            while place - gap >= first and array[place - gap] > item:
                array[place] = array[place - gap]
                place -= gap
            array[place] = item


# A struct's methods call the plain functions, and a `@kernel` calls these.
compiled_bisect, compiled_shell_sort = kernel(bisect), kernel(shell_sort)


class PartitionEdges(Struct):
    """One side of one partition's edges, which all threads share.

    A removed edge keeps its position and gets a tombstone: the number of the delivery that removed it. Until
    the first removal, the arrays for that are empty. In a program that removes no edges, `mutated` is a
    compile-time constant.

    A side that gains edges is rebuilt in memory. `origins` then gives each edge's stored position.
    """

    def __init__(self, start: int, adjacency: Adjacency) -> None:
        super().__init__()
        self.start = start  # the partition's first slot
        self.rebuild(adjacency, np.zeros(0, np.int64))
        self._constants(mutated=False)
        self.tombstones = np.zeros(0, np.int32)  # by edge
        self.removed = np.zeros(0, np.uint32)  # how many edges each vertex has lost
        self.totals = np.zeros(len(adjacency.offsets) if self.weighted else 0)  # a cache for `total_weight`

    def allow_removals(self) -> None:
        vars(self)["__constants__"].pop("mutated", None)
        self.mutated = False

    def rebuild(self, adjacency: Adjacency, origins: NDArray[np.int64]) -> None:
        self.offsets, self.neighbors, self.weights = adjacency
        self.size, self.vertices = len(adjacency.neighbors), len(adjacency.offsets) - 1
        self.weighted = len(adjacency.weights) > 0
        self.origins, self.rebuilt = origins, len(origins) > 0

    def contents(self) -> dict[str, Any]:
        """Its fields, except those that are constants of its type."""
        return {name: getattr(self, name) for name in self.__offsets__}

    def refill(self, contents: Mapping[str, Any]) -> None:
        """Replaces these edges by the `contents` of the same partition in another graph."""
        for name in self.__offsets__:
            setattr(self, name, contents.get(name, False) if name == "mutated" else contents[name])

    def span(self, slot: int) -> tuple[int, int]:
        """The positions of a vertex's edges, the removed ones included."""
        prefetch_stream(self.offsets, slot - self.start + VERTICES_AHEAD)
        return self.random_span(slot)

    def random_span(self, slot: int) -> tuple[int, int]:
        """Like `span` without prefetching, for callers that do not go through the slots in order."""
        return self.offsets[slot - self.start], self.offsets[slot - self.start + 1]

    def degree(self, slot: int) -> int:
        first, end = self.random_span(slot)
        if self.mutated:
            end -= self.removed[slot - self.start]
        return end - first

    def first_edge(self, slot: int) -> int:
        """The position of a vertex's first edge. Past the partition's last vertex, it is the edges' end."""
        position: int = self.offsets[min(slot - self.start, self.vertices)]
        return position

    def holds(self, position: int) -> bool:
        return not self.mutated or self.tombstones[position] == 0

    def reaches(self, slot: int, neighbor: int) -> bool:
        first, end = self.span(slot)
        position = bisect(self.neighbors, first, end, neighbor)
        return position < end and self.neighbors[position] == neighbor and self.holds(position)

    def total_weight(self, slot: int) -> float:
        """The sum is cached until an edge is added or removed."""
        first, end = self.span(slot)
        is_unchanged = not (self.mutated or self.rebuilt)
        if is_unchanged and not self.weighted:
            return float(end - first)
        total = self.totals[slot - self.start] if is_unchanged else 0.0
        if total == 0:
            for position in range(first, end):
                if self.holds(position):
                    total += self.weights[position] if self.weighted else 1.0
            if is_unchanged:
                self.totals[slot - self.start] = total
        return total


def find_edges(
    edges: PartitionEdges, vertices: NDArray[np.int64], others: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The range of each vertex's edges to its slot in `others`. Vertices count from `edges.start`."""
    firsts, ends = np.empty((2, len(vertices)), np.int64)
    _find(read_only(edges.offsets), read_only(edges.neighbors), vertices, others, firsts, ends)
    return firsts, ends


@kernel
def _find(
    offsets: NDArray[np.int64],
    neighbors: NDArray[np.uint32],
    vertices: NDArray[np.int64],
    others: NDArray[np.int64],
    firsts: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> None:
    for index in range(len(vertices)):
        last = offsets[vertices[index] + 1]
        end = firsts[index] = compiled_bisect(neighbors, offsets[vertices[index]], last, others[index])
        while end < last and neighbors[end] == others[index]:
            end += 1
        ends[index] = end


class Cursor(Struct):
    """One thread's position: the vertex that it computes, and that vertex's chunk and partition.

    Chunks and partitions are counted from the worker's first. `sides` has the out side and then the in side
    of each partition.
    """

    edge_columns: bool
    adds_edges: bool
    reads_others: bool
    chunk_starts: Any
    partition_of_chunk: Any

    def __init__(
        self,
        id_of_slot: NDArray[np.uint32],
        slot_of_id: NDArray[np.uint32],
        sides: StructArray[PartitionEdges] | None,
        edge_columns: bool = False,
        adds_edges: bool = False,
        reads_others: bool = False,
    ) -> None:
        super().__init__()
        self._constants(edge_columns=edge_columns, adds_edges=adds_edges, reads_others=reads_others)
        self.slot = self.chunk = self.partition = self.superstep = 0
        self.delivery = 0  # how many times messages and mutations have been delivered
        self.aggregated = 0  # whether this thread has added to any aggregator in this superstep
        self.logged = 0  # how many additions to `Sums` this thread holds
        self.vertices = len(id_of_slot)
        self.id_of_slot: Sequence[int] = cast(Any, id_of_slot)
        self.slot_of_id: Sequence[int] = cast(Any, slot_of_id)
        if sides is not None:
            self.sides = sides

    def enter(self, chunk: int) -> tuple[int, int]:
        """Goes to a chunk, and returns its first slot and its end."""
        self.chunk, self.partition = chunk, self.partition_of_chunk[chunk]
        return self.chunk_starts[chunk], self.chunk_starts[chunk + 1]

    def edges(self, side: int) -> PartitionEdges:
        return self.sides[2 * self.partition + side]

    def id_at(self, slot: int) -> int:
        """A slot's id. LLVM is told that `slot_of_id` inverts this, so a later lookup of the id is free."""
        id = self.id_of_slot[slot]
        if self.reads_others:
            assume(id < self.vertices)
            assume(self.slot_of_id[id] == slot)
        return id

    def edge(self, side: int, position: int) -> Any:
        """One of the vertex's edges, as a program sees it. LLVM drops the fields that are not read."""
        edges = self.edges(side)
        here, there = self.id_at(self.slot), self.id_at(edges.neighbors[position])
        source, target = (here, there) if side == OUT_SIDE else (there, here)
        weight = edges.weights[position] if edges.weighted else 1.0
        if self.edge_columns:
            stored = edges.origins[position] if self.adds_edges and edges.rebuilt else position
            return ColumnEdge(source, target, weight, 2 * stored + side)
        return Edge(source, target, weight)


class FarEnds(Struct):
    """An array that the program is likely to read at its neighbours' slots.

    Until it is written, the system has given it no memory, and each prefetch would walk the page tables.
    """

    def __init__(self, cells: Any, is_written: bool = True) -> None:
        super().__init__(2)
        self.cells, self.is_written = cells, int(is_written)


class Edges(Collection):
    """What a program sees as `vertex.edges`."""

    _side = OUT_SIDE  # As an attribute of the class, this is a constant in compiled code.

    _reads_far_ends: bool

    def __init__(self, cursor: Cursor, far_ends: FarEnds | None) -> None:
        super().__init__()
        self._constants(_reads_far_ends=far_ends is not None)
        self._cursor = cursor
        if far_ends is not None:
            self._far_ends = far_ends

    def __len__(self) -> int:
        return self._cursor.edges(self._side).degree(self._cursor.slot)

    def __bool__(self) -> bool:
        return len(self) > 0

    def _span(self) -> tuple[int, int]:
        """A loop that breaks early jumps through the edges, which the processor cannot foresee.

        So this fetches a later vertex's first edge, and for a nearer one the value at that edge's far end.
        """
        edges, slot = self._cursor.edges(self._side), self._cursor.slot
        prefetch(edges.neighbors, edges.first_edge(slot + 2 * FIRST_EDGES_AHEAD))
        if self._reads_far_ends and self._far_ends.is_written:
            first = edges.first_edge(slot + FIRST_EDGES_AHEAD)
            for position in range(first, min(first + 2, edges.size)):
                prefetch(self._far_ends.cells, edges.neighbors[position])
        return edges.span(slot)

    def _holds(self, position: int) -> bool:
        return self._cursor.edges(self._side).holds(position)

    def _item(self, position: int) -> Any:
        return self._cursor.edge(self._side, position)


class InEdges(Edges):
    _side = IN_SIDE
