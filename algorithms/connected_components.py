"""Afforest (Sutton, Ben-Nun and Barak, "Optimizing parallel graph connectivity computation", 2018).

Every vertex first joins only two of its neighbours. That is enough to gather most of a giant component, whose
vertices can then skip their other edges: one that leaves it is also seen from its far end.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import Algorithm, AlgorithmJob, Max, Rows, Sets, Vertex, VertexId, step

SAMPLED_EDGES = 2


class Busiest(NamedTuple):
    degree: int
    id: VertexId


class Row(NamedTuple):
    component: VertexId


class Components(Algorithm):
    """What weak and strong components share. A vertex's row is the smallest id in its set."""

    components = Sets()
    busiest = Max(Busiest)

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
        self.busiest.add(Busiest(vertex.out_degree, vertex.id))
        for place, edge in enumerate(vertex.edges):
            if place == SAMPLED_EDGES:
                break
            self.components.union(edge.source, edge.target)

    @step
    def join_the_rest(self, vertex: Vertex[None, None], in_giant: VertexId) -> None:
        giant = self.components[in_giant]
        if self.components[vertex] != giant:
            for place, edge in enumerate(vertex.edges):
                if place >= SAMPLED_EDGES:
                    self.components.union(edge.source, edge.target)
            if vertex.directed and any(self.components[edge.source] == giant for edge in vertex.in_edges):
                self.components.union(vertex.id, giant)

    def run(self, job: AlgorithmJob) -> None:
        job.run(self.sample)
        job.run(self.join_the_rest, in_giant=self.busiest.value.id)
