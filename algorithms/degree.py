"""Degree centrality (Freeman, "Centrality in social networks", 1978). It takes no message."""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Vertex, VertexProgram

from .weights import Weighted


class Degrees(NamedTuple):
    inward: float
    outward: float


class Row(NamedTuple):
    in_degree: int | float
    out_degree: int | float


@dataclass(frozen=True)
class Degree(Weighted, VertexProgram[Degrees, int]):
    """How many edges come to each vertex, and how many leave it; or their weights.

    Answers: Which vertices matter most?

    Cost: a pass over the vertices, or with weights over the edges
    """

    order_by = "-in_degree", "-out_degree"

    def compute(self, vertex: Vertex[Degrees, int], messages: Messages[int]) -> None:
        inward = float(vertex.in_degree)
        if self.uses_weights():
            inward = 0.0
            for edge in vertex.in_edges:
                inward += edge.weight
        vertex.value = Degrees(inward, vertex.out_weight)
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[Degrees, int]) -> Row:
        return Row(vertex.value.inward, vertex.value.outward)
