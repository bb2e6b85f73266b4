"""Jones and Plassmann, "A parallel graph coloring heuristic" (1993), with high degrees first.

A vertex waits until all its neighbours of higher rank have colours, and takes the smallest that none of them
has.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Messages, Rows, Tally, Totals, Vertex, VertexProgram

from .draws import Seeded, draw


class Row(NamedTuple):
    color: int


@dataclass(frozen=True)
class Coloring(Seeded, VertexProgram[int, int]):
    """A colour for each vertex that no neighbour shares, out of at most the highest degree plus one.

    Answers: How is the graph built?

    Cost: three passes over the edges, and at least a superstep for each colour
    """

    rank, color = Totals(int), Totals(int)  # Colours count from 1 here, and 0 means uncoloured.
    taken = Tally()
    undirected = True
    combine = operator.add

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        """A vertex's value is the number of its neighbours of higher rank that have no colour yet.

        A rank has the bit length of the degree in its high bits, and random low bits. Ids break ties.
        """
        if vertex.superstep == 0:
            bits = 0
            while vertex.out_degree >> bits:
                bits += 1
            self.rank.add(vertex.id, bits << 57 | draw(self.seed, vertex.hash_of(vertex.id), 0) >> 6)
            return
        if vertex.superstep == 1:
            rank, higher = self.rank[vertex.id], 0
            for edge in vertex.edges:
                other = self.rank[edge.target]
                higher += other > rank or (other == rank and edge.target > vertex.id)
            vertex.value = higher
        vertex.value -= sum(messages)
        if vertex.value == 0:
            for edge in vertex.edges:
                if self.color[edge.target]:
                    self.taken.add(self.color[edge.target] - 1, 1.0)
            color = 0
            while self.taken[color]:
                color += 1
            self.color.add(vertex.id, color + 1)
            vertex.send_to_neighbors(1)
            vertex.finish()
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(self.color[vertex.id] - 1)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"colors": rows["color"].max() + 1}
