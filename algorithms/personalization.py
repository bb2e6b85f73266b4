"""The two vertex columns of PageRank, which say where the random jump lands and where the ranks start."""

import math
from dataclasses import dataclass, field

from pregel import Algorithm, AlgorithmJob, BadParameter, Sum, Vertex, VertexColumn, step

from .weights import AlwaysWeighted

NO_PROPORTION = "it takes numbers that are finite and not negative"


@dataclass(frozen=True)
class Personalized(AlwaysWeighted, Algorithm):
    """Only a column's proportions count. One that is not given is 1 for every vertex."""

    personalization: VertexColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "Jump in proportion to this vertex column"}
    )
    start: VertexColumn[float] | None = field(
        default=None, kw_only=True, metadata={"description": "Start in proportion to this vertex column"}
    )

    landings, starts = Sum(float), Sum(float)

    def landing(self, vertex: Vertex[None, float]) -> float:
        return 1.0 if self.personalization is None else self.personalization[vertex]

    def starting(self, vertex: Vertex[None, float]) -> float:
        return 1.0 if self.start is None else self.start[vertex]

    @step
    def add_up(self, vertex: Vertex[None, float]) -> None:
        if not 0 <= self.landing(vertex) < math.inf:
            raise BadParameter(NO_PROPORTION, "personalization")
        if not 0 <= self.starting(vertex) < math.inf:
            raise BadParameter(NO_PROPORTION, "start")
        self.landings.add(self.landing(vertex))
        self.starts.add(self.starting(vertex))

    def column_sums(self, job: AlgorithmJob) -> tuple[float, float]:
        """Those of `personalization` and of `start`."""
        if self.personalization is None and self.start is None:
            return job.num_vertices, job.num_vertices
        job.run(self.add_up)
        for column, total in ("start", self.starts.value), ("personalization", self.landings.value):
            if not total:
                raise BadParameter("it is zero or null for every vertex", column)
            if total == math.inf or 1 / total == math.inf:
                raise BadParameter("its sum is beyond the range of a float: scale it nearer to 1", column)
        return self.landings.value, self.starts.value
