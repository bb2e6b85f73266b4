"""The two vertex columns of PageRank, which say where the random jump lands and where the ranks start."""

import math
from dataclasses import dataclass, field

from pregel import Algorithm, AlgorithmJob, BadParameter, Sum, Vertex, VertexColumn, step

from .weights import AlwaysWeighted

BAD_VALUE = "it takes numbers that are finite and not negative"


@dataclass(frozen=True)
class Personalized(AlwaysWeighted, Algorithm):
    """Only a column's proportions count. One that is not given is 1 for every vertex."""

    personalization: VertexColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "Jump in proportion to this vertex column"}
    )
    start: VertexColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "Start in proportion to this vertex column"}
    )

    jump_total, start_total = Sum(float), Sum(float)

    def jump_weight(self, vertex: Vertex[None, float]) -> float:
        return 1.0 if self.personalization is None else self.personalization[vertex]

    def start_weight(self, vertex: Vertex[None, float]) -> float:
        return 1.0 if self.start is None else self.start[vertex]

    @step
    def sum_columns(self, vertex: Vertex[None, float]) -> None:
        if not 0 <= self.jump_weight(vertex) < math.inf:
            raise BadParameter(BAD_VALUE, "personalization")
        if not 0 <= self.start_weight(vertex) < math.inf:
            raise BadParameter(BAD_VALUE, "start")
        self.jump_total.add(self.jump_weight(vertex))
        self.start_total.add(self.start_weight(vertex))

    def column_sums(self, job: AlgorithmJob) -> tuple[float, float]:
        """Returns the sums of `personalization` and of `start`."""
        if self.personalization is None and self.start is None:
            return job.num_vertices, job.num_vertices
        job.run(self.sum_columns)
        for column, total in ("start", self.start_total.value), ("personalization", self.jump_total.value):
            if not total:
                raise BadParameter("it is zero or null for every vertex", column)
            if total == math.inf or 1 / total == math.inf:
                raise BadParameter("its sum is beyond the range of a float: scale it nearer to 1", column)
        return self.jump_total.value, self.start_total.value
