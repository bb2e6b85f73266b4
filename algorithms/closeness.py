"""Closeness as Wasserman and Faust (1994) scale it, sampled as by Eppstein and Wang (2004).

Distances are those *to* a vertex. An exact run by weight has each vertex search backwards for itself.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Totals, Vertex

from .joint_searches import WIDTH, FromJointSources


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

    def width(self) -> int:
        return WIDTH if self.samples is None and not self.heeds_weights() else 1

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        if self.width() > 1:
            arrivals = self.search_jointly(vertex, False)
            for other in arrivals.reached:
                self.reaching.add(vertex.id_of(other), arrivals.searches[other])
                self.distance.add(vertex.id_of(other), arrivals.lengths[other])
            self.end_joint_search(vertex, arrivals)
            return
        order, distances = searched = self.search(vertex, "in" if self.samples is None else "out", weighted)
        total = 0.0
        for other in order[1:]:
            total += distances[other]
            if self.samples is not None:
                self.reaching.add(vertex.id_of(other), 1)
                self.distance.add(vertex.id_of(other), distances[other])
        if self.samples is None:
            self.reaching.add(vertex.id, len(order) - 1)
            self.distance.add(vertex.id, total)
        self.end_search(searched)

    def output(self, vertex: Vertex[float, int]) -> Row:
        reaching, distance = self.reaching[vertex.id], self.distance[vertex.id]
        if distance == 0:
            return Row(0.0)
        others = self.source_count(vertex) - self.is_source(vertex)
        return Row(reaching / distance * (reaching / others if self.wf_improved else 1))
