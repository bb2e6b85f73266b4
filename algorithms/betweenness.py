"""Brandes, "A faster algorithm for betweenness centrality" (2001), sampled as by Brandes and Pich (2007).

A source counts the shortest paths to every vertex, and then goes back from the farthest, adding up how much
it depends on each to reach those beyond.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import Array, Totals, Vertex

from .searches import FromChosenSources, Search, search, start_search


class Row(NamedTuple):
    betweenness: float


def along_shortest(
    vertex: Vertex[float, int], here: int, direction: Any, distances: Array[float], amounts: Array[float]
) -> float:
    """Adds up the neighbours just before or after `here` on shortest paths. Parallel edges count once."""
    id, own, inward, total, last = vertex.id_of(here), distances[here], direction == "in", 0.0, -1
    neighbors, weights = vertex.edges_of(id, direction), vertex.weights_of(id, direction)
    if len(weights):
        for place, there in enumerate(neighbors):
            near, far = (distances[there], own) if inward else (own, distances[there])
            if near + weights[place] == far and there != last:
                total, last = total + amounts[there], there
        return total
    wanted = own - 1 if inward else own + 1
    for there in neighbors:
        if distances[there] == wanted and there != last:
            total, last = total + amounts[there], there
    return total


def count_paths(vertex: Vertex[float, int], weighted: bool, paths: Array[float]) -> Search:
    """Fills in how many shortest paths lead to each vertex. Without weights, the search itself can count."""
    paths[vertex.number] = 1.0
    if weighted:
        searched = search(vertex, "out", True)
        for here in searched.order[1:]:
            paths[here] = along_shortest(vertex, here, "in", searched.distances, paths)
        return searched
    (order, distances), done, found = start_search(vertex), 0, 1
    while done < found:
        distance, ways, last = distances[order[done]] + 1, paths[order[done]], -1
        for there in vertex.edges_of(vertex.id_of(order[done])):
            if distances[there] >= distance and there != last:
                if distances[there] > distance:
                    distances[there], order[found] = distance, there
                    found += 1
                paths[there], last = paths[there] + ways, there
        done += 1
    return Search(order[:found], distances)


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
        paths = np.zeros(vertex.num_vertices)
        shares = np.zeros(len(paths))  # For each path to a vertex, the paths' worth that end at or beyond it.
        order, distances = count_paths(vertex, weighted, paths)
        for here in order[:0:-1]:
            id, beyond = vertex.id_of(here), along_shortest(vertex, here, "out", distances, shares)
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
