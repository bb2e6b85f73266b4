"""Brandes, "A faster algorithm for betweenness centrality" (2001), sampled as by Brandes and Pich (2007).

A source counts the shortest paths to every vertex, and then goes back from the farthest, adding up how much
it depends on each to reach those beyond.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import Totals, Vertex

from .searches import FromChosenSources, search


class Row(NamedTuple):
    betweenness: float


@dataclass(frozen=True)
class Betweenness(FromChosenSources):
    """The share of shortest paths that pass through each vertex.

    Answers: Which vertices matter most?

    Cost: a search of the whole graph for each vertex, or for each of `samples`
    """

    normalized: bool = field(default=True, metadata={"description": "Divide by the number of pairs"})
    endpoints: bool = field(default=False, metadata={"description": "Count a path's ends as on it"})

    dependencies = Totals(float)
    order_by = "-betweenness"

    def check_weights(self, vertex: Vertex[float, int]) -> None:
        for edge in vertex.edges:
            if not edge.weight > 0:
                raise ValueError("an edge weighs zero or less, so shortest paths cannot be counted")

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        order, distances, paths = search(vertex, "out", weighted, True)
        shares = np.zeros(len(paths))  # For each path to a vertex, the paths' worth that end at or beyond it.
        for here in order[:0:-1]:
            id, beyond, counted, distance = vertex.id_of(here), 0.0, -1, distances[here] + 1
            weights = vertex.weights_of(id)
            for place, there in enumerate(vertex.edges_of(id)):
                if len(weights):
                    distance = distances[here] + weights[place]
                if distances[there] == distance and there != counted:
                    beyond, counted = beyond + shares[there], there
            shares[here] = beyond + 1 / paths[here]
            if beyond or self.endpoints:
                self.dependencies.add(id, beyond * paths[here] + self.endpoints)
        if self.endpoints:
            self.dependencies.add(vertex.id, len(order) - 1.0)

    def output(self, vertex: Vertex[float, int]) -> Row:
        """Without endpoints, a vertex's own search can never count for it."""
        ends, sources = vertex.num_vertices - (not self.endpoints), self.source_count(vertex)
        sources -= not self.endpoints and self.is_source(vertex)
        if ends < 2 or sources == 0:
            return Row(0.0)
        per_source = self.dependencies[vertex.id] / sources
        return Row(per_source / (ends - 1) if self.normalized else per_source * ends / (2 - vertex.directed))
