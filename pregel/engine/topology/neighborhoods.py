"""Any vertex's neighbours, for `edges_of` and `common_neighbors`.

The computing vertex's neighbours are marked in a bitmap once. Each other vertex's list is then looked up in
it, 32 neighbours at a time, which is several times faster than merging two sorted lists.
"""

from typing import Any

import numpy as np

from pregel.compiler.arrays import items_of
from pregel.compiler.gather import LANES, gather_bits
from pregel.compiler.memory import Struct, StructArray
from pregel.compiler.primitives import IN, OUT, bit_count, lowest_bit
from pregel.engine.topology.edges import Cursor, PartitionEdges, bisect

SEARCH_COST = 64  # A binary search takes about as long as looking this many neighbours up in a bitmap.


class Marks(Struct):
    """A bit for each slot, set for the neighbours of one vertex."""

    def __init__(self, vertices: int) -> None:
        super().__init__(4)
        self.bitmap = np.zeros(vertices // 32 + 1, np.uint32)
        self.slot, self.delivery = -1, 0  # the vertex whose neighbours are marked, and when


class Neighborhoods(Struct):
    """One thread's view of every partition. Directions are the bits `OUT` and `IN`."""

    mutates: bool

    def __init__(
        self,
        cursor: Cursor,
        sides: StructArray[PartitionEdges],
        starts: list[int],
        repeats: bool,
        mutates: bool,
    ) -> None:
        super().__init__()
        self._constants(mutates=mutates)
        self.cursor, self.sides, self.repeats = cursor, sides, repeats
        self.ends, self.partitions = np.array(starts[1:]), len(starts) - 1
        self.marks = StructArray([Marks(cursor.vertices) for _ in (OUT, IN, OUT | IN)])

    def of(self, slot: int, side: int) -> Any:
        edges = self.edges(slot, side)
        first, end = edges.span(slot)
        neighbors = items_of(edges.neighbors, first, end)
        if self.mutates and edges.mutated and edges.removed[slot - edges.start]:
            return neighbors[items_of(edges.tombstones, first, end) == 0]
        return neighbors

    def weights_of(self, slot: int, side: int) -> Any:
        edges = self.edges(slot, side)
        first, end = edges.span(slot)
        weights = items_of(edges.weights, first, end if edges.weighted else first)
        if self.mutates and edges.weighted and edges.mutated and edges.removed[slot - edges.start]:
            return weights[items_of(edges.tombstones, first, end) == 0]
        return weights

    def common(self, mine: int, other: int, theirs: int) -> int:
        """Goes through the other vertex's list, unless that is so long that searching it is quicker."""
        slot = self.cursor.slot
        if self.degree(other, theirs) > SEARCH_COST * self.degree(slot, mine):
            return self.search(slot, mine, other, theirs)
        marks, count = self.marked(mine), 0
        for side in range(2):
            if theirs >> side & 1:
                count += self.scan(marks, other, side, side == 1 and theirs & OUT > 0)
        return count

    def edges(self, slot: int, side: int) -> PartitionEdges:
        return self.sides[2 * bisect(self.ends, 0, self.partitions, slot + 1) + side]

    def degree(self, slot: int, directions: int) -> int:
        degree = 0
        for side in range(2):
            if directions >> side & 1:
                first, end = self.edges(slot, side).span(slot)
                degree += end - first
        return degree

    def is_first(self, edges: PartitionEdges, slot: int, position: int, after_out_side: bool) -> bool:
        """Whether the edge has not been removed, and is the vertex's first to that neighbour."""
        neighbor: int = edges.neighbors[position]
        if not edges.holds(position) or (after_out_side and self.edges(slot, 0).reaches(slot, neighbor)):
            return False
        return position == edges.span(slot)[0] or bool(edges.neighbors[position - 1] != neighbor)

    def scan(self, marks: Marks, slot: int, side: int, after_out_side: bool) -> int:
        edges, count = self.edges(slot, side), 0
        first, end = edges.span(slot)
        if not (self.repeats or edges.mutated or after_out_side):
            while first + LANES <= end:
                count += bit_count(gather_bits(marks.bitmap, edges.neighbors, first, LANES))
                first += LANES
            return count + bit_count(gather_bits(marks.bitmap, edges.neighbors, first, end - first))
        while first < end:
            bits = gather_bits(marks.bitmap, edges.neighbors, first, min(end - first, LANES))
            while bits:
                count += self.is_first(edges, slot, first + lowest_bit(bits), after_out_side)
                bits &= bits - 1
            first += LANES
        return count

    def search(self, slot: int, mine: int, other: int, theirs: int) -> int:
        count = 0
        for side in range(2):
            edges = self.edges(slot, side)
            first, end = edges.span(slot)
            for position in range(first, end if mine >> side & 1 else first):
                if self.is_first(edges, slot, position, side == 1 and mine & OUT > 0):
                    found = False
                    for far in range(2):
                        if theirs >> far & 1 and not found:
                            found = self.edges(other, far).reaches(other, edges.neighbors[position])
                    count += found
        return count

    def marked(self, directions: int) -> Marks:
        marks, cursor = self.marks[directions - 1], self.cursor
        if marks.slot != cursor.slot or marks.delivery != cursor.delivery:
            for marking in range(marks.slot < 0, 2):  # The first pass clears the last vertex's marks.
                self.mark(marks, cursor.slot if marking else marks.slot, directions, marking)
            marks.slot, marks.delivery = cursor.slot, cursor.delivery
        return marks

    def mark(self, marks: Marks, slot: int, directions: int, marking: int) -> None:
        for side in range(2):
            edges = self.edges(slot, side)
            first, end = edges.span(slot)
            for position in range(first, end if directions >> side & 1 else first):
                neighbor = edges.neighbors[position]
                word = marks.bitmap[neighbor >> 5] | edges.holds(position) << (neighbor & 31)
                marks.bitmap[neighbor >> 5] = word * marking
