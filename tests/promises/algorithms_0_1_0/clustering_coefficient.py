"""LDBC Graphalytics' definition, in which neighbours that link to each other count twice."""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Vertex

from .wedges import Note, Tally, Wedges


class Row(NamedTuple):
    coefficient: float


@dataclass(frozen=True)
class ClusteringCoefficient(Wedges):
    """The share of the possible edges among a vertex's neighbours that exist."""

    order_by = "-coefficient"

    def links(self, vertex: Vertex[Tally, Note], other: int) -> int:
        return int(vertex.has_edge(other)) + int(vertex.has_edge(other, "in"))

    def degree(self, vertex: Vertex[Tally, Note]) -> int:
        degree = vertex.out_degree - vertex.has_edge(vertex.id)
        for edge in vertex.in_edges:
            degree += not vertex.has_edge(edge.source)
        return degree

    def output(self, vertex: Vertex[Tally, Note]) -> Row:
        credit, k = vertex.value
        return Row(credit / (k * (k - 1)) if k >= 2 else 0.0)
