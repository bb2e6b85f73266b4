"""Page, Brin, Motwani and Winograd, "The PageRank citation ranking" (1999), by power iteration."""

import math
import operator
from dataclasses import dataclass, field

from pregel import AlgorithmJob, BadParameter, Edge, Messages, Property, Sum, Vertex, VertexId, step

from .personalization import Personalized
from .weights import TOO_LARGE

# A rank divided by a sum of weights beyond this, or below its inverse, may not fit in a float.
SAFE_WEIGHT = 1e200
PATIENCE = 50  # Give up after this many updates in which the change has not fallen.


@dataclass(frozen=True)
class PageRank(Personalized):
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
        default=None, metadata={"ge": 0, "description": "Make exactly this many updates instead"}
    )
    source: tuple[VertexId, ...] | None = field(
        default=None, metadata={"description": "Jump only to these vertices", "min_length": 1}
    )
    weighted: bool = field(
        default=False, metadata={"description": "Follow edges in proportion to their weights"}
    )

    pagerank = Property(float)
    change, sink_rank = Sum(float), Sum(float)
    order_by = "-pagerank"
    negative_weights = False

    def __post_init__(self) -> None:
        if self.source is not None and self.personalization is not None:
            raise BadParameter("it cannot go with source, which also says where to jump", "personalization")

    def share(self, rank_per_weight: float, edge: Edge) -> float:
        return rank_per_weight * edge.weight

    @step(combine=operator.add, on_edge=share)
    def update(
        self, vertex: Vertex[None, float], messages: Messages[float], jump_total: float, start_total: float
    ) -> None:
        """Superstep s gives the ranks after s updates."""
        if vertex.superstep == 0:
            rank = self.start_weight(vertex) / start_total
        else:
            jump_weight = self.jump_weight(vertex) if self.source is None else float(vertex.id in self.source)
            jump = (1 - self.damping + self.damping * self.sink_rank.value) / jump_total
            rank = self.damping * sum(messages) + jump_weight * jump
        self.change.add(abs(rank - self.pagerank[vertex]))
        self.pagerank[vertex] = rank

        total = vertex.out_weight
        if total == 0:
            self.sink_rank.add(rank)
        elif 1 / SAFE_WEIGHT < total < SAFE_WEIGHT:
            vertex.send_to_neighbors(rank / total)
        elif total == math.inf:
            raise BadParameter(TOO_LARGE, "weight")
        else:
            for edge in vertex.edges:
                vertex.send(edge.target, rank * (edge.weight / total))

    def run(self, job: AlgorithmJob) -> None:
        jump_total, start_total = self.column_sums(job)
        if self.source is not None:
            jump_total = len(set(self.source))
        least_change, least_at = math.inf, 0
        for updates in job.iterate(self.update, jump_total=jump_total, start_total=start_total):
            change = self.change.value if updates else math.inf
            settled = change < self.tolerance
            if change < least_change:
                least_change, least_at = change, updates
            if self.iterations is not None:
                job.progress("updating", updates, self.iterations, "iterations")
            if updates == self.iterations:
                job.converged = settled or None
                return
            if self.iterations is None and (settled or updates - least_at >= PATIENCE):
                job.converged = settled
                return
