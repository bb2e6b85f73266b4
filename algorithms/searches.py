"""What the centralities of shortest paths share: each source searches the whole graph by itself.

Sources need nothing from each other, so this keeps every thread busy with no barrier inside a search. They
take turns, which leaves room for checkpoints.
"""

import heapq
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import Array, GraphSize, Messages, Vertex, VertexId, VertexProgram, before_start

from .draws import Seeded, shuffled
from .weights import Weighted

VISITS = 20_000_000  # to vertices, by the searches of one superstep
FEWEST_SOURCES = 64  # in a superstep
MUCH_WORK = 200_000_000  # visits to edges


class Search(NamedTuple):
    """Vertices go by their numbers."""

    order: Array[int]  # those that were reached, nearest first
    distances: Array[float]
    paths: Array[float]  # how many shortest paths lead to each


def search(vertex: Vertex[Any, Any], direction: Any, weighted: bool, counts_paths: bool) -> Search:
    """Breadth first, or by Dijkstra's method if weighted. Parallel edges are one way to go."""
    size, source = vertex.num_vertices, vertex.number
    order, distances, paths = (
        np.empty(size, np.int32),
        np.full(size, math.inf),
        np.zeros(size * counts_paths + 1),
    )
    order[0], distances[source], paths[source * counts_paths] = source, 0.0, 1.0
    heap, done, found = [(0.0, source)], 0, 1
    while len(heap) if weighted else done < found:
        here = int(order[done]) if not weighted else heap[0][1]
        if weighted and heapq.heappop(heap)[0] > distances[here]:
            continue
        order[done], distance, counted = here, distances[here] + 1, -1
        done += 1
        weights = vertex.weights_of(vertex.id_of(here), direction)
        for place, there in enumerate(vertex.edges_of(vertex.id_of(here), direction)):
            if len(weights):
                distance = distances[here] + weights[place]
            if distance <= distances[there]:
                if distance < distances[there]:
                    distances[there], paths[there * counts_paths], counted = distance, 0.0, -1
                    if weighted:
                        heapq.heappush(heap, (distance, int(there)))
                    else:
                        order[found] = there
                        found += 1
                if counts_paths and there != counted:
                    paths[there], counted = paths[there] + paths[here], there
    return Search(order[:done], distances, paths)


@dataclass(frozen=True)
class FromSources(Seeded, Weighted, VertexProgram[float, int]):
    samples: int | None = field(
        default=None, metadata={"ge": 1, "description": "Estimate from this many random sources"}
    )

    def compute(self, vertex: Vertex[float, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            self.check_weights(vertex)
        elif self.is_source(vertex):
            sources = max(VISITS // vertex.num_vertices, FEWEST_SOURCES)
            if vertex.id % (self.source_count(vertex) // sources + 1) == vertex.superstep - 1:
                self.contribute(vertex, self.weighted or self.weight is not None)
                vertex.finish()
        else:
            vertex.finish()

    def check_weights(self, vertex: Vertex[float, int]) -> None:
        self.refuse_negative_weights(vertex)

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        raise NotImplementedError

    def is_source(self, vertex: Vertex[float, int]) -> bool:
        return self.is_sampled(vertex)

    def source_count(self, vertex: Vertex[float, int]) -> int:
        return self.sample_count(vertex)

    def is_sampled(self, vertex: Vertex[float, int]) -> bool:
        return self.samples is None or shuffled(self.seed, vertex.id, vertex.num_vertices) < self.samples

    def sample_count(self, vertex: Vertex[float, int]) -> int:
        return vertex.num_vertices if self.samples is None else min(self.samples, vertex.num_vertices)

    @before_start
    def warn_if_quadratic(self, graph: GraphSize) -> str | None:
        if self.samples or getattr(self, "source", None) or graph.vertices * graph.edges < MUCH_WORK:
            return None
        return (
            f"is exact, so its work is quadratic: {graph.vertices:,} searches of {graph.edges:,} edges. "
            "For an estimate, set samples, as in samples=100"
        )


@dataclass(frozen=True)
class FromChosenSources(FromSources):
    source: tuple[VertexId, ...] | None = field(
        default=None,
        kw_only=True,
        metadata={"description": "Search only from these vertices", "min_length": 1},
    )

    def __post_init__(self) -> None:
        if self.source is not None:
            if self.samples is not None:
                raise ValueError("source and samples both say where to search from: give one of them")
            object.__setattr__(self, "source", tuple(sorted(set(self.source))))

    def is_source(self, vertex: Vertex[float, int]) -> bool:
        return self.is_sampled(vertex) if self.source is None else vertex.id in self.source

    def source_count(self, vertex: Vertex[float, int]) -> int:
        return self.sample_count(vertex) if self.source is None else len(self.source)
