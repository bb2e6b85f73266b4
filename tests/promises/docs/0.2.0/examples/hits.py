"""Hubs and authorities: pregel run examples/hits.py"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Shared, Step, Sum, Vertex, VertexProgram


class Scores(NamedTuple):
    hub: float
    authority: float


@dataclass(frozen=True)
class Hits(VertexProgram[Scores, float]):
    """A good hub links to good authorities, and a good authority is linked from good hubs."""

    tolerance: float = 1e-9

    total = Sum(float)
    change = Sum(float)
    hub_total = Shared(float)
    authority_total = Shared(float)
    order_by = "-authority"

    def combine(self, a: float, b: float) -> float:
        return a + b

    def compute(self, vertex: Vertex[Scores, float], messages: Messages[float]) -> None:
        if vertex.superstep % 2 == 0:
            hub = sum(messages) / self.authority_total.value if vertex.superstep else 1.0
            self.change.add(abs(hub - vertex.value.hub))
            self.total.add(hub)
            vertex.value = Scores(hub, vertex.value.authority)
            vertex.send_to_neighbors(hub)
        else:
            authority = sum(messages) / self.hub_total.value
            self.total.add(authority)
            vertex.value = Scores(vertex.value.hub, authority)
            vertex.send_to_neighbors(authority, "in")

    def coordinate(self, step: Step) -> None:
        if step.superstep % 2 == 1:
            self.authority_total.value = self.total.value or 1.0
        else:
            self.hub_total.value = self.total.value or 1.0
            if self.change.value <= self.tolerance * self.total.value:
                step.summary["rounds"] = step.superstep // 2
                step.halt()

    def output(self, vertex: Vertex[Scores, float]) -> Scores:
        hub, authority = vertex.value
        return Scores(hub / self.hub_total.value, authority / self.authority_total.value)
