"""Closeness as Wasserman and Faust (1994) scale it, sampled as by Eppstein and Wang (2004)."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Totals

from .distance_sums import DistanceSums
from .searches import Source


class Row(NamedTuple):
    closeness: float


@dataclass(frozen=True)
class Closeness(DistanceSums):
    """How near a vertex is to those that can reach it: one over their mean distance.

    Answers: Which vertices matter most?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    wf_improved: bool = field(
        default=True, metadata={"description": "Scale by the share of the vertices that reach it"}
    )

    reaching, distance = Totals(int), Totals(float)
    order_by = "-closeness"

    def add_to(self, id: int, sources: int, total: float) -> None:
        self.reaching.add(id, sources)
        self.distance.add(id, total)

    def output(self, vertex: Source) -> Row:
        reaching, distance = self.reaching[vertex.id], self.distance[vertex.id]
        if distance == 0:
            return Row(0.0)
        others = self.source_count.value - self.is_source[vertex]
        return Row(reaching / distance * (reaching / others if self.wf_improved else 1))
