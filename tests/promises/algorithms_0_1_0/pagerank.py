"""Power iteration. Superstep s holds the ranks after s updates."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Messages, Shared, Step, Sum, Vertex, VertexId, VertexProgram

PATIENCE = 50  # updates without a new smallest change, after which only rounding is left


class Row(NamedTuple):
    pagerank: float


@dataclass(frozen=True)
class PageRank(VertexProgram[float, float]):
    """The share of time that a random surfer spends at each vertex.

    Ranks start at 1/n and sum to 1. A sink spreads its rank as the random jump does.
    """

    damping: float = field(
        default=0.85, metadata={"ge": 0, "le": 1, "description": "Chance of following an edge"}
    )
    tolerance: float = field(
        default=1e-6, metadata={"ge": 0, "description": "Stop when the L1 change is below this"}
    )
    iterations: int | None = field(
        default=None, metadata={"ge": 0, "description": "Or, after this many updates"}
    )
    source: tuple[VertexId, ...] | None = field(
        default=None, metadata={"description": "Jump only to these vertices"}
    )
    weighted: bool = field(
        default=False, metadata={"description": "Follow edges in proportion to their weights"}
    )

    change = Sum(float)
    sunk = Sum(float)
    landings = Sum(int)
    least_change = Shared(float)
    least_at = Shared(int)
    order_by = "-pagerank"

    def combine(self, a: float, b: float) -> float:
        return a + b

    def compute(self, vertex: Vertex[float, float], messages: Messages[float]) -> None:
        landing = self.source is None or len(self.source) == 0 or vertex.id in self.source
        rank = 1 / vertex.num_vertices
        if vertex.superstep > 0:
            jump = (1 - self.damping + self.damping * self.sunk.value) / self.landings.value
            rank = self.damping * sum(messages) + landing * jump
        self.change.add(abs(rank - vertex.value))
        self.landings.add(landing)
        vertex.value = rank

        total = self.out_weight(vertex)
        if total == 0:
            self.sunk.add(rank)
        elif self.weighted:
            for edge in vertex.edges:
                vertex.send(edge.target, rank * (edge.weight / total))
        else:
            vertex.send_to_neighbors(rank / total)

    def out_weight(self, vertex: Vertex[float, float]) -> float:
        if not self.weighted:
            return float(vertex.out_degree)
        total = 0.0
        for edge in vertex.edges:
            total += edge.weight
            if edge.weight < 0 or total == math.inf:
                raise ValueError("a weight is negative, or too large to add up")
        return total

    def coordinate(self, step: Step) -> None:
        change = self.change.value
        if self.iterations is not None:
            if step.superstep == self.iterations:
                step.halt()
        elif step.superstep > 0 and change < self.tolerance:
            step.halt()
        elif step.superstep <= 1 or change < self.least_change.value:
            self.least_change.value, self.least_at.value = change, step.superstep
        elif step.superstep - self.least_at.value >= PATIENCE:
            step.halt(converged=False)

    def output(self, vertex: Vertex[float, float]) -> Row:
        return Row(vertex.value)
