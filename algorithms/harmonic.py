"""Harmonic centrality (Boldi and Vigna, "Axioms for centrality", 2014).

Distances are those *to* a vertex. An exact run has each vertex search backwards for itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Totals, Vertex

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

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        exact = self.samples is None and self.source is None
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
