"""Brandes, "A faster algorithm for betweenness centrality" (2001), sampled as by Brandes and Pich (2007).

A search from each source counts the shortest paths to every vertex. A second pass, from the farthest vertex
back, adds up the source's dependency on each vertex: the share of its shortest paths that pass through there.
Path counts can grow exponentially, as on a grid. If they overflow a float, both passes use their logarithms.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import AlgorithmJob, Array, BadParameter, Scratch, Totals, step

from .searches import FromChosenSources, Search, Source

MAX_PATH_COUNT = 1e290  # Up to here, a count and its inverse are both floats of full precision.


class Row(NamedTuple):
    betweenness: float


def add(a: float, b: float, in_logarithms: bool) -> float:
    return float(np.logaddexp(a, b)) if in_logarithms else a + b


def sum_over_shortest_edges(
    vertex: Source,
    here: int,
    direction: Any,
    distances: Array[float],
    values: Array[float],
    in_logarithms: bool,
) -> float:
    """Sums `values` over the predecessors ("in") or successors ("out") of `here` on shortest paths."""
    id, own, inward, last = vertex.id_of(here), distances[here], direction == "in", -1
    neighbors, weights = vertex.edges_of(id, direction), vertex.weights_of(id, direction)
    total = -math.inf if in_logarithms else 0.0
    if len(weights):  # Parallel edges are adjacent, so `last` makes them count once.
        for place, there in enumerate(neighbors):
            near, far = (distances[there], own) if inward else (own, distances[there])
            if near + weights[place] == far and there != last:
                total, last = add(total, values[there], in_logarithms), there
        return total
    wanted = own - 1 if inward else own + 1
    for there in neighbors:
        if distances[there] == wanted and there != last:
            total, last = add(total, values[there], in_logarithms), there
    return total


@dataclass(frozen=True)
class Betweenness(FromChosenSources):
    """The share of shortest paths that pass through each vertex.

    Answers: Which vertices matter most?

    Cost: a search from each vertex, or from each of `samples`, of all that it reaches
    """

    normalized: bool = field(default=True, metadata={"description": "Divide by the number of pairs"})
    endpoints: bool = field(
        default=False, metadata={"description": "Count the two ends of a path as lying on it"}
    )

    paths = Scratch(float)  # how many shortest paths lead to each vertex
    per_path = Scratch(float)  # (1 + dependency) / paths, the term that a vertex gives its predecessors
    dependencies = Totals(float)
    order_by = "-betweenness"

    @step
    def check_weights(self, vertex: Source) -> None:
        for edge in vertex.edges:
            if not edge.weight > 0:
                raise BadParameter("an edge weighs zero, so shortest paths cannot be counted", "weight")

    @step
    def add_dependencies(self, vertex: Source) -> None:
        paths, per_path = self.paths.array(), self.per_path.array()
        searched, largest = self.count_paths(vertex), 0.0
        for here in searched.order:
            largest = max(largest, paths[here])
        if largest <= MAX_PATH_COUNT:
            self.accumulate(vertex, searched)
        else:
            self.accumulate_in_logarithms(vertex, searched)
        if self.endpoints:
            self.dependencies.add(vertex.id, len(searched.order) - 1.0)
        for here in searched.order:
            paths[here] = per_path[here] = 0.0
        self.end_search(searched)

    def run(self, job: AlgorithmJob) -> None:
        if self.uses_weights():
            job.run(self.check_weights)
        self.search_from_sources(job, self.add_dependencies)

    def count_paths(self, vertex: Source) -> Search:
        """Without weights, the breadth-first search counts the paths as it goes, which saves a pass."""
        paths = self.paths.array()
        paths[vertex.number] = 1.0
        if self.uses_weights():
            searched = self.search(vertex, "out")
            for here in searched.order[1:]:
                paths[here] = sum_over_shortest_edges(vertex, here, "in", searched.distances, paths, False)
            return searched
        (order, distances), done, found = self.start_search(vertex), 0, 1
        while done < found:
            distance, path_count, last = distances[order[done]] + 1, paths[order[done]], -1
            for there in vertex.edges_of(vertex.id_of(order[done])):
                if distances[there] >= distance and there != last:
                    if distances[there] > distance:
                        distances[there], order[found] = distance, there
                        found += 1
                    paths[there], last = paths[there] + path_count, there
            done += 1
        return Search(order[:found], distances)

    def accumulate(self, vertex: Source, searched: Search) -> None:
        paths, per_path = self.paths.array(), self.per_path.array()
        for here in searched.order[:0:-1]:
            beyond = sum_over_shortest_edges(vertex, here, "out", searched.distances, per_path, False)
            per_path[here] = beyond + 1 / paths[here]
            self.add_dependency(vertex.id_of(here), beyond * paths[here])

    def accumulate_in_logarithms(self, vertex: Source, searched: Search) -> None:
        (order, distances), paths, per_path = searched, self.paths.array(), self.per_path.array()
        for here in order:
            paths[here] = per_path[here] = -math.inf
        paths[vertex.number] = 0.0
        for here in order[1:]:
            paths[here] = sum_over_shortest_edges(vertex, here, "in", distances, paths, True)
        for here in order[:0:-1]:
            beyond = sum_over_shortest_edges(vertex, here, "out", distances, per_path, True)
            per_path[here] = add(beyond, -paths[here], True)
            self.add_dependency(vertex.id_of(here), math.exp(beyond + paths[here]))

    def add_dependency(self, id: int, dependency: float) -> None:
        if dependency or self.endpoints:
            self.dependencies.add(id, dependency + self.endpoints)

    def output(self, vertex: Source) -> Row:
        """Scales the mean over the sources. Without `endpoints`, that mean leaves out the vertex itself."""
        ends, sources = vertex.num_vertices - (not self.endpoints), self.source_count.value
        sources -= not self.endpoints and self.is_source[vertex]
        if ends < 2 or sources <= 0:
            return Row(0.0)
        per_source = self.dependencies[vertex.id] / sources
        return Row(per_source / (ends - 1) if self.normalized else per_source * ends / (2 - vertex.directed))
