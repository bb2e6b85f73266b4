"""Newman and Girvan, "Finding and evaluating community structure in networks" (2004).

On a directed graph it is the form of Leicht and Newman (2008). An undirected edge is one edge each way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pregel import Messages, Rows, Step, Sum, Sums, Vertex, VertexColumn, VertexId, VertexProgram

from .weights import Weighted


class Strength(NamedTuple):
    outward: float
    inward: float
    inside: float  # the part of `outward` that stays in the vertex's community


class Row(NamedTuple):
    share: float


@dataclass(frozen=True)
class Modularity(Weighted, VertexProgram[Strength, int]):
    """How much more of the edges lies inside the given communities than would by chance.

    Answers: Which vertices belong together?

    Cost: a pass over the edges
    """

    community: VertexColumn[VertexId | None] = field(
        metadata={
            "description": "A vertex column of communities. A vertex with a null is alone",
            "labels": True,
        }
    )
    resolution: float = field(
        default=1.0, metadata={"description": "A higher value favours smaller communities"}
    )

    total = Sum(float)
    community_inward = Sums(float)
    order_by = "-share"

    def compute(self, vertex: Vertex[Strength, int], messages: Messages[int]) -> None:
        own, outward, inside = self.community[vertex], 0.0, 0.0
        for edge in vertex.edges:
            is_loop, other = edge.target == vertex.id, self.community[edge.target]
            # An undirected loop is listed once, but has both its ends here.
            weight = edge.weight * (2 if is_loop and not vertex.directed else 1)
            outward += weight
            if is_loop or (own is not None and other is not None and other == own):
                inside += weight
        inward = sum(edge.weight for edge in vertex.in_edges) if vertex.directed else outward
        vertex.value = Strength(outward, inward, inside)
        self.total.add(outward)
        if own is not None:
            self.community_inward.add(own, inward)
        vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        step.summary["total_degree"] = self.total.value

    def output(self, vertex: Vertex[Strength, int]) -> Row:
        own, strength, total = self.community[vertex], vertex.value, self.total.value or 1.0
        inward = strength.inward if own is None else self.community_inward[own]
        return Row((strength.inside - self.resolution * strength.outward * (inward / total)) / total)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"modularity": rows["share"].sum()}
