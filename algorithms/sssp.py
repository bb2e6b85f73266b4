"""Bellman-Ford. An offer in superstep s has come s hops, so the first of equal offers has the fewest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pregel import Edge, EdgeColumn, Messages, Rows, Vertex, VertexId, VertexProgram

from .bfs import NOBODY, path_to


class Route(NamedTuple):
    distance: float
    parent: VertexId


class Best(NamedTuple):
    reached: bool
    distance: float
    parent: VertexId


@dataclass(frozen=True)
class SSSP(VertexProgram[Best, Route]):
    """The least total weight from a source along out-edges, and the vertex before each."""

    source: VertexId = field(metadata={"description": "Where to start"})
    target: VertexId | None = field(default=None, metadata={"description": "Also give the path to here"})
    weight: EdgeColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "An edge column to take the weights from"}
    )

    order_by = "distance"

    def combine(self, a: Route, b: Route) -> Route:
        return a if a <= b else b

    def compute(self, vertex: Vertex[Best, Route], messages: Messages[Route]) -> None:
        if vertex.superstep == 0:
            for edge in vertex.edges:
                if not self.weight_of(edge) >= 0:
                    raise ValueError("an edge has a negative weight, which sssp cannot take")
            if vertex.id == self.source:
                self.take(vertex, Route(0.0, NOBODY))
        for offer in messages:
            if not vertex.value.reached or offer.distance < vertex.value.distance:
                self.take(vertex, offer)
        vertex.vote_to_halt()

    def take(self, vertex: Vertex[Best, Route], route: Route) -> None:
        vertex.value = Best(True, route.distance, route.parent)
        for edge in vertex.edges:
            vertex.send(edge.target, Route(route.distance + self.weight_of(edge), vertex.id))

    def weight_of(self, edge: Edge) -> float:
        return edge.weight if self.weight is None else self.weight[edge]

    def output(self, vertex: Vertex[Best, Route]) -> Route | None:
        return Route(vertex.value.distance, vertex.value.parent) if vertex.value.reached else None

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return path_to(self.target, rows)
