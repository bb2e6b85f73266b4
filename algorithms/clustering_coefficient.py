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
        """Counts distinct neighbours. Parallel edges come one after another."""
        degree, last = 0, -1
        for edge in vertex.edges:
            degree += edge.target != last and edge.target != vertex.id
            last = edge.target
        for edge in vertex.in_edges:
            degree += edge.source != last and not vertex.has_edge(edge.source)
            last = edge.source
        return degree

    def output(self, vertex: Vertex[Tally, Note]) -> Row:
        credit, k = vertex.value
        return Row(credit / (k * (k - 1)) if k >= 2 else 0.0)
