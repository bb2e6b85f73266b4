"""PageRank by gather, apply and scatter. A vertex runs again only when a rank that it reads has changed.

    pregel run examples/gas_pagerank.py -p tolerance=1e-9

As in GraphLab, a sink keeps its rank to itself. That scales all ranks alike, so dividing by their sum gives
those of the built-in `pagerank`.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Edge, GASProgram, Vertex


class Row(NamedTuple):
    rank: float


@dataclass(frozen=True)
class DynamicPageRank(GASProgram[float, float]):
    """A vertex's value is the share of its rank that goes along each of its edges."""

    damping: float = 0.85
    tolerance: float = 1e-6

    order_by = "-rank"

    def gather(self, edge: Edge, neighbor: float) -> float:
        return neighbor

    def combine(self, a: float, b: float) -> float:
        return a + b

    def apply(self, vertex: Vertex[float, float], total: float | None) -> None:
        vertex.value = (1 - self.damping + self.damping * (total or 0.0)) / max(vertex.out_degree, 1)

    def scatter(self, edge: Edge, old: float, new: float) -> bool:
        return abs(new - old) > self.tolerance * new

    def output(self, vertex: Vertex[float, float]) -> Row:
        return Row(vertex.value * max(vertex.out_degree, 1))
