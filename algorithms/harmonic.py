"""Harmonic centrality (Boldi and Vigna, "Axioms for centrality", 2014).

Distances are those *to* a vertex. An exact run by weight has each vertex search backwards for itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Totals, Vertex

from .joint_searches import WIDTH, FromJointSources
from .searches import FromChosenSources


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

    def is_exact(self) -> bool:
        return self.samples is None and self.source is None

    def width(self) -> int:
        return WIDTH if self.is_exact() and not self.heeds_weights() else 1

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        if self.width() > 1:
            arrivals = self.search_jointly(vertex, True)
            for other in arrivals.reached:
                self.nearness.add(vertex.id_of(other), arrivals.lengths[other])
            self.end_joint_search(vertex, arrivals)
            return
        exact = self.is_exact()
        order, distances = searched = self.search(vertex, "in" if exact else "out", weighted)
        for other in order:
            if distances[other] > 0:
                if exact:
                    vertex.value += 1 / distances[other]
                else:
                    self.nearness.add(vertex.id_of(other), 1 / distances[other])
        self.end_search(searched)

    def output(self, vertex: Vertex[float, int]) -> Row:
        """A sample stands for all the other vertices. Chosen sources stand for themselves."""
        others = self.sample_count(vertex) - self.is_sampled(vertex)
        return Row(vertex.value + self.nearness[vertex.id] * (vertex.num_vertices - 1) / max(others, 1))
