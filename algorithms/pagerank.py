"""Page, Brin, Motwani and Winograd, "The PageRank citation ranking" (1999), by power iteration.

Superstep s holds the ranks after s updates, or one later if `start` must be added up.
"""

import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import (
    BadParameter,
    Edge,
    Messages,
    Shared,
    Step,
    Sum,
    Vertex,
    VertexColumn,
    VertexId,
    VertexProgram,
    on_edge,
)

from .weights import TOO_LARGE, AlwaysWeighted

# A rank divided by a sum of weights beyond this, or below its inverse, may not fit in a float.
ORDINARY = 1e200
PATIENCE = 50  # updates without a new smallest change, after which only rounding is left
NO_PROPORTION = "it takes numbers that are finite and not negative"


class Row(NamedTuple):
    pagerank: float


@dataclass(frozen=True)
class PageRank(AlwaysWeighted, VertexProgram[float, float]):
    """The share of time that a random surfer spends at each vertex.

    Ranks start at 1/n and sum to 1. A sink spreads its rank as the random jump does.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and tens of updates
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
        default=None, metadata={"description": "Jump only to these vertices", "min_length": 1}
    )
    weighted: bool = field(
        default=False, metadata={"description": "Follow edges in proportion to their weights"}
    )
    personalization: VertexColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "Jump in proportion to this vertex column"}
    )
    start: VertexColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "Start in proportion to this vertex column"}
    )

    change = Sum(float)
    sunk = Sum(float)
    landings = Sum(float)
    starts = Sum(float)
    least_change = Shared(float)
    least_at = Shared(int)
    order_by = "-pagerank"
    negative_weights = False
    combine = operator.add

    def __post_init__(self) -> None:
        if self.source is not None and self.personalization is not None:
            raise BadParameter("it cannot go with source, which also says where to jump", "personalization")

    @on_edge
    def share(self, rank_per_weight: float, edge: Edge) -> float:
        return rank_per_weight * edge.weight

    def compute(self, vertex: Vertex[float, float], messages: Messages[float]) -> None:
        landing = 1.0 if self.source is None or vertex.id in self.source else 0.0
        if self.personalization is not None:
            landing = self.personalization[vertex]
            if not 0 <= landing < math.inf:
                raise BadParameter(NO_PROPORTION, "personalization")
        if self.start is not None and vertex.superstep < 2:
            if vertex.superstep == 0:
                if not 0 <= self.start[vertex] < math.inf:
                    raise BadParameter(NO_PROPORTION, "start")
                self.starts.add(self.start[vertex])
                return
            rank = self.start[vertex] / self.starts.value
        elif vertex.superstep == 0:
            rank = 1 / vertex.num_vertices
        else:
            jump = (1 - self.damping + self.damping * self.sunk.value) / self.landings.value
            rank = self.damping * sum(messages) + landing * jump
        self.change.add(abs(rank - vertex.value))
        self.landings.add(landing)
        vertex.value = rank

        total = vertex.out_weight
        if total == 0:
            self.sunk.add(rank)
        elif 1 / ORDINARY < total < ORDINARY:
            vertex.send_to_neighbors(rank / total)
        elif total == math.inf:
            raise BadParameter(TOO_LARGE, "weight")
        else:
            for edge in vertex.edges:
                vertex.send(edge.target, rank * (edge.weight / total))

    def coordinate(self, step: Step) -> None:
        change, updates = self.change.value, step.superstep - (self.start is not None)
        total = self.starts.value if updates < 0 else self.landings.value
        name = "start" if updates < 0 else "personalization"
        if not total:
            raise BadParameter("it is zero or null for every vertex", name)
        if total == math.inf or 1 / total == math.inf:
            raise BadParameter("its sum is beyond the range of a float: scale it nearer to 1", name)
        settled = updates > 0 and change < self.tolerance
        if self.iterations is not None:
            if updates == self.iterations:
                step.halt(converged=settled or None)
        elif settled:
            step.halt()
        elif updates <= 1 or change < self.least_change.value:
            self.least_change.value, self.least_at.value = change, updates
        elif updates - self.least_at.value >= PATIENCE:
            step.halt(converged=False)

    def output(self, vertex: Vertex[float, float]) -> Row:
        return Row(vertex.value)
