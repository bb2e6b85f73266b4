"""Batagelj and Zaveršnik, "An O(m) algorithm for cores decomposition of networks" (2003).

The vertices with the fewest neighbours left are peeled off first. As in Julienne (Dhulipala and others,
2017), each waits in the bucket of its remaining degree, and its messages count the neighbours it has lost.
"""

import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Max, Messages, Vertex, VertexProgram, priority


class Row(NamedTuple):
    core: int


@dataclass(frozen=True)
class KCore(VertexProgram[int, int]):
    """The largest k for which a vertex is in a subgraph where all have k neighbours or more.

    Answers: How is the graph built?

    Cost: a pass over the edges, and a superstep for each wave of removals
    """

    undirected: bool = field(  # type: ignore[misc]
        default=True,
        kw_only=True,
        metadata={"description": "If false, a vertex's degree counts all its in-edges and out-edges"},
    )

    level = Max(int)
    order_by = "-core"
    combine = operator.add

    @priority
    def remaining_degree(self, vertex: Vertex[int, int], lost: int) -> int:
        degree = vertex.out_degree + vertex.in_degree if vertex.directed else vertex.out_degree
        return max(degree - lost, self.level.value)

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            vertex.send(vertex.id, 0)
            vertex.vote_to_halt()
        else:
            vertex.value = self.remaining_degree(vertex, sum(messages))
            self.level.add(vertex.value)
            vertex.send_to_neighbors(1, "both")
            vertex.finish()

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(vertex.value)
