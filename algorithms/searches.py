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


def start_search(vertex: Vertex[Any, Any]) -> Search:
    """The vertex has reached itself, and the order has room for all the others."""
    order, distances = np.empty(vertex.num_vertices, np.int32), np.full(vertex.num_vertices, math.inf)
    order[0], distances[vertex.number] = vertex.number, 0.0
    return Search(order, distances)


def search(vertex: Vertex[Any, Any], direction: Any, weighted: bool) -> Search:
    order, distances = start_search(vertex)
    if weighted:
        return Search(order[: dijkstra(vertex, direction, order, distances)], distances)
    return Search(order[: breadth_first(vertex, direction, order, distances)], distances)


def breadth_first(
    vertex: Vertex[Any, Any], direction: Any, order: Array[int], distances: Array[float]
) -> int:
    """This and `dijkstra` fill in the two arrays, and return how many vertices they reached."""
    done, found = 0, 1
    while done < found < vertex.num_vertices:
        distance = distances[order[done]] + 1
        for there in vertex.edges_of(vertex.id_of(order[done]), direction):
            if distances[there] > distance:
                distances[there], order[found] = distance, there
                found += 1
        done += 1
    return found


def dijkstra(vertex: Vertex[Any, Any], direction: Any, order: Array[int], distances: Array[float]) -> int:
    heap, done = [(0.0, int(order[0]))], 0
    while len(heap):
        distance, here = heapq.heappop(heap)
        if distance == distances[here]:
            order[done], weights = here, vertex.weights_of(vertex.id_of(here), direction)
            done += 1
            for place, there in enumerate(vertex.edges_of(vertex.id_of(here), direction)):
                offer = distance + (weights[place] if len(weights) else 1.0)
                if offer < distances[there]:
                    distances[there] = offer
                    heapq.heappush(heap, (offer, int(there)))
    return done


@dataclass(frozen=True)
class FromSources(Seeded, Weighted, VertexProgram[float, int]):
    samples: int | None = field(
        default=None, metadata={"ge": 1, "description": "Estimate from this many random sources"}
    )

    def compute(self, vertex: Vertex[float, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            self.check_weights(vertex)
        elif self.is_source(vertex) and vertex.number % self.width() == 0:
            sources = max(VISITS // vertex.num_vertices, FEWEST_SOURCES) * self.width()
            if vertex.id % (self.source_count(vertex) // sources + 1) == vertex.superstep - 1:
                self.contribute(vertex, self.heeds_weights())
                vertex.finish()
        else:
            vertex.finish()

    def width(self) -> int:
        """How many sources one call of `contribute` answers for."""
        return 1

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
