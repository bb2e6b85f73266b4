"""Afforest (Sutton, Ben-Nun and Barak, "Optimizing parallel graph connectivity computation", 2018).

It is a union-find in two steps. First, each vertex is joined to only two of its neighbours, which already
gathers most of the giant component. Then only the vertices outside that component read their other edges.
An edge that leaves the giant component is not missed, because its other end reads it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import Algorithm, AlgorithmJob, Max, Rows, Sets, Vertex, VertexId, step

SAMPLED_EDGES = 2


class Hub(NamedTuple):
    degree: int
    id: VertexId


class Row(NamedTuple):
    component: VertexId


class Components(Algorithm):
    """The base of weak and strong components. A component is a set, named after its smallest id."""

    components = Sets()
    hub = Max(Hub)  # The vertex of highest degree is very likely in the giant component.

    def output(self, vertex: Vertex[None, None]) -> Row:
        return Row(self.components[vertex])

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        sizes = np.bincount(rows["component"].compressed(), minlength=1)
        return {"components": np.count_nonzero(sizes), "largest": sizes.max()}


@dataclass(frozen=True)
class ConnectedComponents(Components):
    """Labels each vertex with the smallest key that it is connected to, whatever the edges' direction.

    Answers: Which vertices belong together?

    Cost: two supersteps, and at most a pass over the edges at each of their ends
    """

    @step
    def sample(self, vertex: Vertex[None, None]) -> None:
        self.hub.add(Hub(vertex.out_degree, vertex.id))
        for place, edge in enumerate(vertex.edges):
            if place == SAMPLED_EDGES:
                break
            self.components.union(edge.source, edge.target)

    @step
    def join_remaining_edges(self, vertex: Vertex[None, None], hub_id: VertexId) -> None:
        giant = self.components[hub_id]
        if self.components[vertex] != giant:
            for place, edge in enumerate(vertex.edges):
                if place >= SAMPLED_EDGES:
                    self.components.union(edge.source, edge.target)
            if vertex.directed and any(self.components[edge.source] == giant for edge in vertex.in_edges):
                self.components.union(vertex.id, giant)

    def run(self, job: AlgorithmJob) -> None:
        job.run(self.sample)
        job.run(self.join_remaining_edges, hub_id=self.hub.value.id)
