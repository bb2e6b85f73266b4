"""Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks" (2008).

Vertices move to the neighbouring community that gains the most modularity. Then each community is contracted
into one vertex, and those move in turn, until the graph shrinks no more. A second pass starts again from the
single vertices, in the communities of the first.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from pregel import (
    Algorithm,
    AlgorithmGraph,
    AlgorithmJob,
    BadParameter,
    Messages,
    Property,
    Rows,
    Shared,
    Sum,
    Tally,
    Totals,
    Vertex,
    VertexId,
    step,
)

from .draws import Seeded
from .weights import TOO_LARGE, Weighted

TURNS = 6  # in a sweep. Neighbours that all moved at once would swap places for ever.
LEAST_GAIN = 3e-4  # in modularity, for which another sweep is made
MOST_SWEEPS = 16  # on one graph
NONE = VertexId(-1)


class Row(NamedTuple):
    community: VertexId


def loop_weight(vertex: Vertex[None, None]) -> float:
    has_loop = vertex.has_edge(vertex.id)
    return sum(edge.weight for edge in vertex.edges if edge.target == vertex.id) if has_loop else 0.0


def is_clear_lead(vertex: Vertex[None, None], lead: float) -> bool:
    """A lead of a quarter of the vertex's edges, and four more, is unlikely to be lost in later sweeps."""
    return lead * vertex.out_degree > vertex.out_weight * (vertex.out_degree / 4 + 4)


@dataclass(frozen=True)
class Louvain(Seeded, Weighted, Algorithm):
    """Communities of high modularity, each named after its smallest key.

    Answers: Which vertices belong together?

    Cost: about ten passes over the edges, and memory for two copies of them
    """

    resolution: float = field(
        default=1.0, metadata={"ge": 0, "description": "More gives smaller communities"}
    )
    objective: Literal["modularity", "cpm"] = field(
        default="modularity",
        kw_only=True,
        metadata={"description": "What to maximise. The constant Potts model has no resolution limit"},
    )

    community, answer = Property(VertexId, initial=NONE), Property(VertexId)
    volume = Property(float)  # the degree or, under the constant Potts model, the number of vertices
    undecided = Property(bool)
    community_volume, links = Totals(float), Tally()
    degrees, quality, gain = Sum(float), Sum(float), Sum(float)
    total_degree = Shared(float)
    undirected, merge_edges, keep_loops, negative_weights = True, "sum", True, False

    @step
    def begin(self, vertex: Vertex[None, None]) -> None:
        self.degrees.add(degree := vertex.out_weight + loop_weight(vertex))
        self.volume[vertex] = 1.0 if self.objective == "cpm" else degree
        if self.community[vertex] == NONE:
            self.community[vertex] = self.answer[vertex] = vertex.id
            self.community_volume.add(vertex.id, self.volume[vertex])

    @step
    def sweep(self, vertex: Vertex[None, None], messages: Messages[bool]) -> None:
        """Each vertex draws one of the turns, in which it moves to its best community."""
        if vertex.random() * (TURNS - vertex.superstep) >= 1:
            return
        for edge in vertex.edges:
            self.links.add(self.community[edge.target], edge.weight)
        own, volume, price = self.community[vertex], self.volume[vertex], self.price(vertex)
        staying = self.links[own] - loop_weight(vertex) - price * (self.community_volume[own] - volume)
        best, most, second = own, staying, 0.0
        for other, weight in self.links:
            if weight > min(most, second) and other != own:
                score = weight - price * self.community_volume[other]
                second = max(second, min(score, most))
                if score > most:
                    best, most = VertexId(other), score
        self.undecided[vertex] = not is_clear_lead(vertex, most - second)
        if best != own and not self.gives_way(vertex, best):
            self.gain.add(2 * (most - staying))
            self.community[vertex] = best
            self.community_volume.add(own, -volume)
            self.community_volume.add(best, volume)
        vertex.finish()

    @step
    def measure(self, vertex: Vertex[None, None]) -> None:
        """Adds up the quality of the partition that has a community for each vertex."""
        partners = self.volume[vertex] - 1 if self.objective == "cpm" else self.volume[vertex]
        self.quality.add(2 * loop_weight(vertex) - self.price(vertex) * partners)

    def gives_way(self, vertex: Vertex[None, None], other: VertexId) -> bool:
        """Of two vertices that are each alone, only one may join the other (Lu and others, 2015)."""
        own = self.community[vertex]
        is_alone = self.community_volume[own] == self.volume[vertex]
        both_are = is_alone and self.community_volume[other] == self.volume[other]
        return both_are and vertex.hash_of(own) < vertex.hash_of(other)

    def price(self, vertex: Vertex[None, None]) -> float:
        """The penalty that the vertex pays for each unit of volume in its community."""
        scale = 1.0 if self.objective == "cpm" else self.total_degree.value
        return self.resolution * (self.volume[vertex] / scale)

    def run(self, job: AlgorithmJob) -> None:
        for is_first_pass in True, False:
            job.run(self.begin)
            if self.degrees.value == math.inf:
                raise BadParameter(TOO_LARGE, "weight")
            self.total_degree.value = self.degrees.value or 1.0
            if self.move_vertices(job) or is_first_pass:
                self.merge_levels(job)

    def merge_levels(self, job: AlgorithmJob) -> None:
        graph: AlgorithmGraph = job
        while True:
            size, graph = graph.num_vertices, self.aggregate(job, graph)
            graph.run(self.measure)
            quality = self.quality.value / (2 if self.objective == "cpm" else self.total_degree.value)
            if quality > job.summary.get(self.objective, -math.inf):
                job.summary[self.objective] = quality
                graph.label_groups(self.answer)
            if graph.num_vertices == size:
                break
            self.move_vertices(graph)
        graph.carry_down(self.community)

    def move_vertices(self, graph: AlgorithmGraph) -> bool:
        """Sweeps while that pays, and returns whether the first sweep did."""
        for sweep in range(MOST_SWEEPS):
            graph.run(self.sweep, where=self.undecided if sweep else None)
            if self.gain.value < LEAST_GAIN * self.total_degree.value:
                return sweep > 0
        return True

    def aggregate(self, job: AlgorithmJob, graph: AlgorithmGraph) -> AlgorithmGraph:
        return graph.contract(self.community, summed=[self.volume])

    def output(self, vertex: Vertex[None, None]) -> Row:
        return Row(self.answer[vertex])

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        sizes = np.bincount(rows["community"].compressed())
        return {"communities": np.count_nonzero(sizes), "largest": sizes.max()}
