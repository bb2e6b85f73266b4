"""Harmonic centrality (Boldi and Vigna, "Axioms for centrality", 2014).

Distances are those *to* a vertex. An exact run by weight has each vertex search backwards for itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import AlgorithmJob, Totals, step

from .joint_searches import WIDTH, FromJointSources
from .searches import FromChosenSources, Source


class Row(NamedTuple):
    harmonic: float


@dataclass(frozen=True)
class Harmonic(FromChosenSources, FromJointSources):
    """The sum of one over the distance from every other vertex.

    Answers: Which vertices matter most?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    nearness = Totals(float)
    order_by = "-harmonic"

    @step
    def search_together(self, vertex: Source) -> None:
        arrivals = self.search_jointly(vertex, True)
        for other in arrivals.reached:
            self.nearness.add(vertex.id_of(other), arrivals.lengths[other])
        self.end_joint_search(vertex, arrivals)

    @step
    def search_backwards(self, vertex: Source) -> None:
        order, distances = searched = self.search(vertex, "in")
        self.nearness.add(vertex.id, sum(1 / distances[other] for other in order if distances[other] > 0))
        self.end_search(searched)

    @step
    def search_forwards(self, vertex: Source) -> None:
        order, distances = searched = self.search(vertex, "out")
        for other in order:
            if distances[other] > 0:
                self.nearness.add(vertex.id_of(other), 1 / distances[other])
        self.end_search(searched)

    def run(self, job: AlgorithmJob) -> None:
        if self.samples is not None or self.source is not None:
            self.search_from_sources(job, self.search_forwards)
        elif self.heeds_weights():
            self.search_from_sources(job, self.search_backwards)
        else:
            self.search_from_sources(job, self.search_together, WIDTH)

    def output(self, vertex: Source) -> Row:
        """A sample stands for all the other vertices. Chosen sources stand for themselves."""
        if self.samples is None:
            return Row(self.nearness[vertex.id])
        others = self.source_count.value - self.is_source[vertex]
        return Row(self.nearness[vertex.id] * (vertex.num_vertices - 1) / max(others, 1))
