"""Watts and Strogatz, "Collective dynamics of small-world networks" (1998), as LDBC Graphalytics defines it.

Two neighbours that link to each other count as two edges. On each edge, the end with the higher degree
intersects the two neighbour lists for both ends. It walks the shorter list, so a hub stays cheap.

With weights, a triangle counts as the geometric mean of its three (Onnela and others, 2005). Fagiolo (2007)
counts it once for each way to choose its three directed edges. Those forms must look at every shared
neighbour, where the plain form only counts them.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pregel import Max, Messages, Sums, Vertex, VertexProgram

from .neighborhoods import NO_EDGE, neighborhood_of
from .sorted_arrays import first_at_least
from .weights import Weighted


class Tally(NamedTuple):
    degree: int  # distinct neighbours either way
    loop: bool
    links: float  # the edges among those neighbours that this vertex counted itself


class Row(NamedTuple):
    coefficient: float


@dataclass(frozen=True)
class ClusteringCoefficient(Weighted, VertexProgram[Tally, int]):
    """The share of the possible edges among a vertex's neighbours that exist.

    Answers: How is the graph built?

    Cost: for each edge, the smaller degree of its ends
    """

    definition: Literal["ldbc", "fagiolo", "out"] = field(
        default="ldbc",
        kw_only=True,
        metadata={"description": "How a directed graph's neighbours count. networkx follows Fagiolo"},
    )

    counted_by_others = Sums(float)
    heaviest = Max(float)
    negative_weights = False
    order_by = "-coefficient"

    def compute(self, vertex: Vertex[Tally, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            loop = vertex.has_edge(vertex.id)
            vertex.value = Tally(vertex.common_neighbors(vertex.id, "both", "both") - loop, loop, 0.0)
            if self.uses_weights():
                for edge in vertex.edges:
                    self.heaviest.add(edge.weight)
            return
        if self.definition == "ldbc" and not self.uses_weights():
            self.count_triangles(vertex)
        else:
            self.weigh_triangles(vertex)
        vertex.vote_to_halt()

    def count_triangles(self, vertex: Vertex[Tally, int]) -> None:
        last = -1  # Parallel edges come one after another.
        for edge in vertex.edges:
            if edge.target != last:
                self.count(vertex, edge.target)
            last = edge.target
        for edge in vertex.in_edges:
            if edge.source != last and not vertex.has_edge(edge.source):
                self.count(vertex, edge.source)
            last = edge.source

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

    def weigh_triangles(self, vertex: Vertex[Tally, int]) -> None:
        own, links = neighborhood_of(vertex, vertex.id), 0.0
        for at in range(len(own.numbers)):
            other = vertex.id_of(own.numbers[at])
            if (vertex.value_of(other).degree, other) > (vertex.value.degree, vertex.id):
                continue
            theirs, for_us, for_them = neighborhood_of(vertex, other), 0.0, 0.0
            for their_place in range(len(theirs.numbers)):
                place = first_at_least(own.numbers, theirs.numbers[their_place])
                if place < len(own.numbers) and own.numbers[place] == theirs.numbers[their_place]:
                    our_out, our_in = self.root(own.outward[place]), self.root(own.inward[place])
                    their_out = self.root(theirs.outward[their_place])
                    their_in = self.root(theirs.inward[their_place])
                    for_us += self.tie(our_out, our_in) * their_out
                    for_them += self.tie(their_out, their_in) * our_out
            outward, inward = self.root(own.outward[at]), self.root(own.inward[at])
            links += self.tie(outward, inward) * for_us
            self.counted_by_others.add(other, self.tie(inward, outward) * for_them)
        vertex.value = vertex.value._replace(links=links)

    def root(self, weight: float) -> float:
        """An edge's factor in the geometric mean of a triangle."""
        if weight <= 0:
            return 0.0
        return float((weight / self.heaviest.value) ** (1 / 3)) if self.uses_weights() else 1.0

    def tie(self, outward: float, inward: float) -> float:
        """How much a neighbour counts, given how much the edges to it and from it do."""
        if self.definition == "fagiolo":
            return outward + inward
        return outward if self.definition == "out" else max(outward, inward)

    def possible_links(self, vertex: Vertex[Tally, int]) -> float:
        """What the links would add up to if all the neighbours were linked, and every weight were equal."""
        if self.definition == "ldbc":
            return float(vertex.value.degree * (vertex.value.degree - 1))
        own, total, squares = neighborhood_of(vertex, vertex.id), 0.0, 0.0
        for at in range(len(own.numbers)):
            tie = self.tie(1.0 * (own.outward[at] != NO_EDGE), 1.0 * (own.inward[at] != NO_EDGE))
            total, squares = total + tie, squares + tie * tie
        return total * total - squares

    def output(self, vertex: Vertex[Tally, int]) -> Row:
        links = vertex.value.links + self.counted_by_others[vertex.id]
        return Row(links / self.possible_links(vertex) if links else 0.0)
