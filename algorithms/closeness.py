"""Closeness as Wasserman and Faust (1994) scale it, sampled as by Eppstein and Wang (2004).

Distances are those *to* a vertex. An exact run by weight has each vertex search backwards for itself.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import AlgorithmJob, Totals, step

from .joint_searches import WIDTH, FromJointSources
from .searches import Source


class Row(NamedTuple):
    closeness: float


@dataclass(frozen=True)
class Closeness(FromJointSources):
    """How near a vertex is to those that can reach it: one over their mean distance.

    Answers: Which vertices matter most?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    wf_improved: bool = field(default=True, metadata={"description": "Scale by the share that can reach it"})

    reaching, distance = Totals(int), Totals(float)
    order_by = "-closeness"

    @step
    def search_together(self, vertex: Source) -> None:
        arrivals = self.search_jointly(vertex, False)
        for other in arrivals.reached:
            self.reaching.add(vertex.id_of(other), arrivals.searches[other])
            self.distance.add(vertex.id_of(other), arrivals.lengths[other])
        self.end_joint_search(vertex, arrivals)

    @step
    def search_backwards(self, vertex: Source) -> None:
        order, distances = searched = self.search(vertex, "in")
        self.reaching.add(vertex.id, len(order) - 1)
        self.distance.add(vertex.id, sum(distances[other] for other in order))
        self.end_search(searched)

    @step
    def search_forwards(self, vertex: Source) -> None:
        order, distances = searched = self.search(vertex, "out")
        for other in order[1:]:
            self.reaching.add(vertex.id_of(other), 1)
            self.distance.add(vertex.id_of(other), distances[other])
        self.end_search(searched)

    def run(self, job: AlgorithmJob) -> None:
        if self.samples is not None:
            self.search_from_sources(job, self.search_forwards)
        elif self.heeds_weights():
            self.search_from_sources(job, self.search_backwards)
        else:
            self.search_from_sources(job, self.search_together, WIDTH)

    def output(self, vertex: Source) -> Row:
        reaching, distance = self.reaching[vertex.id], self.distance[vertex.id]
        if distance == 0:
            return Row(0.0)
        others = self.source_count.value - self.is_source[vertex]
        return Row(reaching / distance * (reaching / others if self.wf_improved else 1))
