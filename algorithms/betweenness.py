"""Brandes, "A faster algorithm for betweenness centrality" (2001), sampled as by Brandes and Pich (2007).

A source counts the shortest paths to every vertex, and then goes back from the farthest, adding up how much
it depends on each to reach those beyond. Counts of paths can grow exponentially with the distance, as on a
grid. A source whose counts outgrow a float does its sums again with their logarithms.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import AlgorithmJob, Array, BadParameter, Scratch, Totals, step

from .searches import FromChosenSources, Search, Source

MOST_PATHS = 1e290  # Up to here, a count and its inverse are both floats of full precision.


class Row(NamedTuple):
    betweenness: float


def plus(a: float, b: float, in_logarithms: bool) -> float:
    return float(np.logaddexp(a, b)) if in_logarithms else a + b


def along_shortest(
    vertex: Source,
    here: int,
    direction: Any,
    distances: Array[float],
    amounts: Array[float],
    in_logarithms: bool,
) -> float:
    """Adds up the neighbours just before or after `here` on shortest paths. Parallel edges count once."""
    id, own, inward, last = vertex.id_of(here), distances[here], direction == "in", -1
    neighbors, weights = vertex.edges_of(id, direction), vertex.weights_of(id, direction)
    total = -math.inf if in_logarithms else 0.0
    if len(weights):
        for place, there in enumerate(neighbors):
            near, far = (distances[there], own) if inward else (own, distances[there])
            if near + weights[place] == far and there != last:
                total, last = plus(total, amounts[there], in_logarithms), there
        return total
    wanted = own - 1 if inward else own + 1
    for there in neighbors:
        if distances[there] == wanted and there != last:
            total, last = plus(total, amounts[there], in_logarithms), there
    return total


@dataclass(frozen=True)
class Betweenness(FromChosenSources):
    """The share of shortest paths that pass through each vertex.

    Answers: Which vertices matter most?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    normalized: bool = field(default=True, metadata={"description": "Divide by the number of pairs"})
    endpoints: bool = field(default=False, metadata={"description": "Count a path's ends as on it"})

    paths = Scratch(float)  # how many shortest paths lead to each vertex
    shares = Scratch(float)  # For each path to a vertex, the paths' worth that end at or beyond it.
    dependencies = Totals(float)
    order_by = "-betweenness"

    @step
    def check_weights(self, vertex: Source) -> None:
        for edge in vertex.edges:
            if not edge.weight > 0:
                raise BadParameter("an edge weighs zero, so shortest paths cannot be counted", "weight")

    @step
    def add_dependencies(self, vertex: Source) -> None:
        paths, shares = self.paths.array(), self.shares.array()
        searched, most = self.count_paths(vertex), 0.0
        for here in searched.order:
            most = max(most, paths[here])
        if most <= MOST_PATHS:
            self.accumulate(vertex, searched)
        else:
            self.accumulate_in_logarithms(vertex, searched)
        if self.endpoints:
            self.dependencies.add(vertex.id, len(searched.order) - 1.0)
        for here in searched.order:
            paths[here] = shares[here] = 0.0
        self.end_search(searched)

    def run(self, job: AlgorithmJob) -> None:
        if self.heeds_weights():
            job.run(self.check_weights)
        self.search_from_sources(job, self.add_dependencies)

    def count_paths(self, vertex: Source) -> Search:
        """Without weights, the search itself can count."""
        paths = self.paths.array()
        paths[vertex.number] = 1.0
        if self.heeds_weights():
            searched = self.search(vertex, "out")
            for here in searched.order[1:]:
                paths[here] = along_shortest(vertex, here, "in", searched.distances, paths, False)
            return searched
        (order, distances), done, found = self.start_search(vertex), 0, 1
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

    def accumulate(self, vertex: Source, searched: Search) -> None:
        paths, shares = self.paths.array(), self.shares.array()
        for here in searched.order[:0:-1]:
            beyond = along_shortest(vertex, here, "out", searched.distances, shares, False)
            shares[here] = beyond + 1 / paths[here]
            self.depend_on(vertex.id_of(here), beyond * paths[here])

    def accumulate_in_logarithms(self, vertex: Source, searched: Search) -> None:
        (order, distances), paths, shares = searched, self.paths.array(), self.shares.array()
        for here in order:
            paths[here] = shares[here] = -math.inf
        paths[vertex.number] = 0.0
        for here in order[1:]:
            paths[here] = along_shortest(vertex, here, "in", distances, paths, True)
        for here in order[:0:-1]:
            beyond = along_shortest(vertex, here, "out", distances, shares, True)
            shares[here] = plus(beyond, -paths[here], True)
            self.depend_on(vertex.id_of(here), math.exp(beyond + paths[here]))

    def depend_on(self, id: int, dependency: float) -> None:
        if dependency or self.endpoints:
            self.dependencies.add(id, dependency + self.endpoints)

    def output(self, vertex: Source) -> Row:
        """Without endpoints, a vertex's own search can never count for it."""
        ends, sources = vertex.num_vertices - (not self.endpoints), self.source_count.value
        sources -= not self.endpoints and self.is_source[vertex]
        if ends < 2 or sources <= 0:
            return Row(0.0)
        per_source = self.dependencies[vertex.id] / sources
        return Row(per_source / (ends - 1) if self.normalized else per_source * ends / (2 - vertex.directed))
