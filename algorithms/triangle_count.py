"""Each edge closes a triangle with every neighbour that its ends share (Schank and Wagner, 2005).

The end with the higher degree counts them. It walks the shorter of the two lists, so a hub stays cheap.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Messages, Rows, Sums, Vertex, VertexProgram


class Row(NamedTuple):
    triangles: int


@dataclass(frozen=True)
class TriangleCount(VertexProgram[int, int]):
    """How many triangles each vertex is a corner of, whatever the edges' direction.

    Answers: How is the graph built?

    Cost: for each edge, the smaller degree of its ends
    """

    counted_by_others = Sums(int)
    undirected = True
    order_by = "-triangles"

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        for edge in vertex.edges:
            if (len(vertex.edges_of(edge.target)), edge.target) < (vertex.out_degree, vertex.id):
                shared = vertex.common_neighbors(edge.target)
                vertex.value += shared
                self.counted_by_others.add(edge.target, shared)
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[int, int]) -> Row:
        """Two edges of each triangle meet at this corner."""
        return Row((vertex.value + self.counted_by_others[vertex.id]) // 2)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"triangles": rows["triangles"].sum() // 3}
