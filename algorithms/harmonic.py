"""Harmonic centrality (Boldi and Vigna, "Axioms for centrality", 2014).

Distances are those *to* a vertex. An exact run by weight has each vertex search backwards for itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Totals, Vertex

from .joint_searches import WIDTH, search_jointly
from .searches import FromChosenSources, search


class Row(NamedTuple):
    harmonic: float


@dataclass(frozen=True)
class Harmonic(FromChosenSources):
    """The sum of one over the distance from every other vertex.

    Answers: Which vertices matter most?

    Cost: a search of the whole graph for each vertex, or for each of `samples`
    """

    nearness = Totals(float)
    order_by = "-harmonic"

    def is_exact(self) -> bool:
        return self.samples is None and self.source is None

    def width(self) -> int:
        return WIDTH if self.is_exact() and not self.heeds_weights() else 1

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        if self.width() > 1:
            for other, nearness in enumerate(search_jointly(vertex).nearness):
                if nearness:
                    self.nearness.add(vertex.id_of(other), nearness)
            return
        exact = self.is_exact()
        order, distances = search(vertex, "in" if exact else "out", weighted)
        for other in order:
            if distances[other] > 0:
                if exact:
                    vertex.value += 1 / distances[other]
                else:
                    self.nearness.add(vertex.id_of(other), 1 / distances[other])

    def output(self, vertex: Vertex[float, int]) -> Row:
        """A sample stands for all the other vertices. Chosen sources stand for themselves."""
        others = self.sample_count(vertex) - self.is_sampled(vertex)
        return Row(vertex.value + self.nearness[vertex.id] * (vertex.num_vertices - 1) / max(others, 1))
