"""Edges as the compiled superstep sees them: those of a partition, and those of the computing vertex."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Collection, Struct, Table
from pregel.compiler.primitives import prefetch_stream
from pregel.graph.stored import Adjacency

OUT_SIDE, IN_SIDE = SIDES = range(2)
VERTICES_AHEAD = 128  # between the prefetch of a vertex's item in an array and its use


class Edge(NamedTuple):
    source: int
    target: int
    weight: float


class ColumnEdge(NamedTuple):
    """An edge of a program that reads edge columns."""

    source: int
    target: int
    weight: float
    position: int  # twice its position on its side of the partition, plus that side


def bisect(array: Any, first: int, end: int, value: int) -> int:
    """The first position whose item is at least `value`, or else `end`. No branch depends on the items."""
    span = end - first
    while span > 0:
        half = span >> 1
        first += (span - half) * (array[first + half] < value)
        span = half
    return first


class PartitionEdges(Struct):
    """One side of one partition's edges, which all threads share.

    A removed edge keeps its position and gets a tombstone: the number of the first superstep without it.
    Until the first removal, the arrays for that are empty.
    """

    def __init__(self, start: int, adjacency: Adjacency) -> None:
        super().__init__()
        self.start = start  # the partition's first slot
        self.offsets, self.neighbors, self.weights = adjacency
        self.size = len(adjacency.neighbors)
        self.weighted = len(adjacency.weights) > 0
        self.mutated = False
        self.tombstones = np.zeros(0, np.int32)  # by edge
        self.removed = np.zeros(0, np.uint32)  # how many edges each vertex has lost

    def span(self, slot: int) -> tuple[int, int]:
        """The positions of a vertex's edges, the removed ones included."""
        local = slot - self.start
        prefetch_stream(self.offsets, local + VERTICES_AHEAD)
        return self.offsets[local], self.offsets[local + 1]

    def holds(self, position: int) -> bool:
        return not self.mutated or self.tombstones[position] == 0


class Cursor(Struct):
    """Where one thread stands: the vertex that it computes, and that vertex's chunk and partition.

    Chunks and partitions are counted from the worker's first. `sides` has the out side and then the in side
    of each partition.
    """

    def __init__(
        self, id_of_slot: NDArray[np.uint32], slot_of_id: NDArray[np.uint32], sides: Table[PartitionEdges]
    ) -> None:
        super().__init__()
        self.slot = self.chunk = self.partition = self.superstep = 0
        self.vertices = len(id_of_slot)
        self.id_of_slot: Sequence[int] = cast(Any, id_of_slot)
        self.slot_of_id: Sequence[int] = cast(Any, slot_of_id)
        self.sides = sides

    def edges(self, side: int) -> PartitionEdges:
        return self.sides[2 * self.partition + side]


class Edges(Collection):
    """What a program sees as `vertex.edges`."""

    _side = OUT_SIDE  # As an attribute of the class, this is a constant in compiled code.

    def __init__(self, cursor: Cursor) -> None:
        super().__init__()
        self._cursor = cursor

    def __len__(self) -> int:
        edges, slot = self._cursor.edges(self._side), self._cursor.slot
        first, end = edges.span(slot)
        if edges.mutated:
            end -= edges.removed[slot - edges.start]
        return end - first

    def __bool__(self) -> bool:
        return len(self) > 0

    def _span(self) -> tuple[int, int]:
        return self._cursor.edges(self._side).span(self._cursor.slot)

    def _holds(self, position: int) -> bool:
        return self._cursor.edges(self._side).holds(position)

    def _item(self, position: int) -> Any:
        return self._edge(position)

    def _edge(self, position: int) -> Edge:
        cursor, outward = self._cursor, self._side == OUT_SIDE
        edges = cursor.edges(self._side)
        here, there = cursor.id_of_slot[cursor.slot], cursor.id_of_slot[edges.neighbors[position]]
        weight = edges.weights[position] if edges.weighted else 1.0
        return Edge(here if outward else there, there if outward else here, weight)

    def _reaches(self, slot: int) -> bool:
        edges = self._cursor.edges(self._side)
        first, end = edges.span(self._cursor.slot)
        position = bisect(edges.neighbors, first, end, slot)
        return position < end and edges.neighbors[position] == slot and edges.holds(position)


class InEdges(Edges):
    _side = IN_SIDE


class ColumnEdges(Edges):
    def _item(self, position: int) -> Any:
        source, target, weight = self._edge(position)
        return ColumnEdge(source, target, weight, 2 * position + self._side)


class InColumnEdges(ColumnEdges):
    _side = IN_SIDE
