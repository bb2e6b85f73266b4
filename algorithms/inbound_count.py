"""Degree centrality (Freeman, "Centrality in social networks", 1978), by the edges that come in.

Each vertex knows its in-edges, so this takes one superstep and no message.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Messages, Vertex, VertexProgram

from .weights import Weighted


class Row(NamedTuple):
    inbound_count: int | float


@dataclass(frozen=True)
class InboundCount(Weighted, VertexProgram[float, float]):
    """How many vertices link to each one.

    Answers: Which vertices matter most?

    Cost: a pass over the vertices, or with weights over the edges
    """

    weighted: bool = field(
        default=False, metadata={"description": "Add up weights: on a wiki, every mention"}
    )

    order_by = "-inbound_count"

    def compute(self, vertex: Vertex[float, float], messages: Messages[float]) -> None:
        if self.uses_weights():
            for edge in vertex.in_edges:
                vertex.value += edge.weight
        else:
            vertex.value = vertex.in_degree
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[float, float]) -> Row:
        return Row(vertex.value)
