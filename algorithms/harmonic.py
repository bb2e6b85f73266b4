"""Harmonic centrality (Boldi and Vigna, "Axioms for centrality", 2014)."""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Totals

from .distance_sums import DistanceSums
from .searches import FromChosenSources, Source


class Row(NamedTuple):
    harmonic: float


@dataclass(frozen=True)
class Harmonic(FromChosenSources, DistanceSums):
    """The sum of one over the distance from every other vertex.

    Answers: Which vertices matter most?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    inverse_distances = Totals(float)
    sums_inverses = True
    order_by = "-harmonic"

    def add_to(self, id: int, sources: int, total: float) -> None:
        self.inverse_distances.add(id, total)

    def output(self, vertex: Source) -> Row:
        """A sum over sampled sources is scaled up to all the vertices. One over named sources is not."""
        if self.samples is None:
            return Row(self.inverse_distances[vertex.id])
        others = self.source_count.value - self.is_source[vertex]
        return Row(self.inverse_distances[vertex.id] * (vertex.num_vertices - 1) / max(others, 1))
