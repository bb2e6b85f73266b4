"""The components of the edges that score high enough, found as in connected_components.py."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Algorithm, AlgorithmJob, Edge, EdgeColumn, Max, Sets, Sum, Vertex, VertexId, step

from .connected_components import SAMPLED_EDGES, Hub

NO_VERTEX = VertexId(-1)
GIANT_SHARE = 0.2  # Skipping the edges of a smaller component saves less than it costs.


class Score(NamedTuple):
    """A float, and what it lacks of an integer beyond 2**53. Scores compare exactly."""

    rounded: float
    remainder: int


@dataclass(frozen=True)
class ScoredComponents(Algorithm):
    score: EdgeColumn[float | None] | None = field(
        default=None, metadata={"description": "The edge column of scores, by default the weight"}
    )
    threshold: float | None = field(
        default=None, metadata={"description": "Only edges with at least this score count", "exact": True}
    )

    clusters = Sets(sized=True)
    hub = Max(Hub)
    weighted = Sum(int)  # the vertices with an edge that does not weigh 1

    def least_score(self) -> Score:
        if isinstance(self.threshold, int):
            return Score(float(self.threshold), self.threshold - int(float(self.threshold)))
        return Score(-math.inf if self.threshold is None else self.threshold, 0)

    def score_of(self, edge: Edge) -> Score:
        """A null is read as NaN, which is neither above nor equal to any score."""
        if self.score is None:
            return Score(edge.weight, 0)
        cell = self.score[edge]
        return Score(math.nan, 0) if cell is None else Score(cell, self.score.remainder(edge))

    def counts(self, edge: Edge, least: Score) -> bool:
        if self.score is None and self.threshold is None:
            return True
        rounded, remainder = self.score_of(edge)
        return rounded > least.rounded or (rounded == least.rounded and remainder >= least.remainder)

    @step
    def sample(self, vertex: Vertex[None, None], least: Score, needs_weights: bool) -> None:
        if needs_weights:
            self.weighted.add(any(edge.weight != 1 for edge in vertex.edges))
        self.hub.add(Hub(vertex.out_degree, vertex.id))
        for place, edge in enumerate(vertex.edges):
            if place == SAMPLED_EDGES:
                break
            if self.counts(edge, least):
                self.clusters.union(edge.source, edge.target)

    @step
    def join_remaining_edges(self, vertex: Vertex[None, None], least: Score, hub_id: VertexId) -> None:
        is_giant = self.clusters.size(hub_id) >= GIANT_SHARE * vertex.num_vertices
        giant = self.clusters[hub_id] if is_giant else NO_VERTEX
        if is_giant and self.clusters[vertex] == giant:
            return
        for place, edge in enumerate(vertex.edges):
            if place >= SAMPLED_EDGES and self.counts(edge, least):
                self.clusters.union(edge.source, edge.target)
        if is_giant and vertex.directed:
            for edge in vertex.in_edges:
                if self.counts(edge, least) and self.clusters[edge.source] == giant:
                    self.clusters.union(vertex.id, giant)
                    break

    def find_components(self, job: AlgorithmJob, needs_scores: bool) -> None:
        needs_weights = needs_scores and self.score is None
        job.run(self.sample, least=self.least_score(), needs_weights=needs_weights)
        if needs_weights and self.hub.value.degree > 0 and not self.weighted.value:
            job.warn(
                "every edge weighs 1, and so has the score 1: name an edge column in the parameter score"
            )
        job.run(self.join_remaining_edges, least=self.least_score(), hub_id=self.hub.value.id)
