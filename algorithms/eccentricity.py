"""A breadth-first search from each source, or Dijkstra's search where there are weights."""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import AlgorithmJob, Property, step

from .searches import FromChosenSources, Source


class Row(NamedTuple):
    eccentricity: float | None
    reached: int | None


@dataclass(frozen=True)
class Eccentricity(FromChosenSources):
    """The distance from a vertex to the farthest one that it can reach.

    Answers: How do I get from here to there?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    farthest, reached = Property(float), Property(int)
    order_by = "-eccentricity"

    @step
    def measure(self, vertex: Source) -> None:
        order, distances = searched = self.search(vertex, "out")
        self.farthest[vertex], self.reached[vertex] = distances[order[-1]], len(order)
        self.end_search(searched)

    def run(self, job: AlgorithmJob) -> None:
        self.search_from_sources(job, self.measure)

    def output(self, vertex: Source) -> Row:
        if not self.is_source[vertex]:
            return Row(None, None)
        return Row(self.farthest[vertex], self.reached[vertex])
