"""Watts and Strogatz, "Collective dynamics of small-world networks" (1998), as LDBC Graphalytics defines it.

Two neighbours that link to each other count as two edges. On each edge, the end with the higher degree
intersects the two neighbour lists for both ends. It walks the shorter list, so a hub stays cheap.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Sums, Vertex, VertexProgram


class Tally(NamedTuple):
    degree: int  # distinct neighbours either way
    loop: bool
    links: int  # the edges among those neighbours that this vertex counted itself


class Row(NamedTuple):
    coefficient: float


@dataclass(frozen=True)
class ClusteringCoefficient(VertexProgram[Tally, int]):
    """The share of the possible edges among a vertex's neighbours that exist.

    Answers: How is the graph built?

    Cost: for each edge, the smaller degree of its ends
    """

    counted_by_others = Sums(int)
    order_by = "-coefficient"

    def compute(self, vertex: Vertex[Tally, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            loop = vertex.has_edge(vertex.id)
            vertex.value = Tally(vertex.common_neighbors(vertex.id, "both", "both") - loop, loop, 0)
            return
        last = -1  # Parallel edges come one after another.
        for edge in vertex.edges:
            if edge.target != last:
                self.count(vertex, edge.target)
            last = edge.target
        for edge in vertex.in_edges:
            if edge.source != last and not vertex.has_edge(edge.source):
                self.count(vertex, edge.source)
            last = edge.source
        vertex.vote_to_halt()

    def count(self, vertex: Vertex[Tally, int], other: int) -> None:
        own, theirs = vertex.value, vertex.value_of(other)
        if (theirs.degree, other) < (own.degree, vertex.id):
            # A loop makes a vertex its own neighbour, and so puts one of this pair among the shared ones.
            ours = vertex.common_neighbors(other, "both", "out") - theirs.loop
            others = vertex.common_neighbors(other, "out", "both") - own.loop
            ours -= own.loop and vertex.has_edge(other, "in")
            others -= theirs.loop and vertex.has_edge(other)
            vertex.value = own._replace(links=own.links + ours)
            self.counted_by_others.add(other, others)

    def output(self, vertex: Vertex[Tally, int]) -> Row:
        k, links = vertex.value.degree, vertex.value.links + self.counted_by_others[vertex.id]
        return Row(links / (k * (k - 1)) if k >= 2 else 0.0)
