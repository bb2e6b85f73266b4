"""What the centralities of shortest paths share: each source searches the whole graph by itself.

Sources need nothing from each other, so this keeps every thread busy with no barrier inside a search. They
take turns, which leaves room for checkpoints. A search works in its thread's arrays and clears only the cells
that it used, so it costs what it reaches, however large the graph is.
"""

import heapq
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pregel import (
    Array,
    BadParameter,
    GraphSize,
    Max,
    Messages,
    Scratch,
    Shared,
    Step,
    Sum,
    Vertex,
    VertexId,
    VertexProgram,
    before_start,
)

from .draws import MASK, Seeded, draw
from .weights import Weighted

VISITS = 20_000_000  # to vertices, by the searches of one superstep
FEWEST_SOURCES = 64  # in a turn
SPEEDUP = 8  # A superstep takes at most this many times the turns of the one before.
MUCH_WORK = 200_000_000  # visits to edges


class Search(NamedTuple):
    """Vertices go by their numbers."""

    order: Array[int]  # those that were reached, nearest first
    distances: Array[float]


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
                elif offer == math.inf:
                    raise BadParameter("the weights along a path are too large to add up", parameter="weight")
    return done


@dataclass(frozen=True)
class FromSources(Seeded, Weighted, VertexProgram[float, int]):
    samples: int | None = field(
        default=None, metadata={"ge": 1, "description": "Estimate from this many random sources"}
    )

    order, distances = Scratch(int), Scratch(float, math.inf)
    visits = Sum(int)
    turns_begun, pace = Shared(int), Shared(int)
    found_cutoff, cutoff = Max(int), Shared(int)  # The sample is the vertices whose draws are at most this.
    negative_weights = False

    def compute(self, vertex: Vertex[float, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            self.check_weights(vertex)
            if self.samples is not None and vertex.id == 0:
                self.found_cutoff.add(self.greatest_sampled_draw(vertex))
        elif self.is_source(vertex) and vertex.number % self.width() == 0:
            sources = max(VISITS // vertex.num_vertices, FEWEST_SOURCES) * self.width()
            if vertex.id % (self.source_count(vertex) // sources + 1) < self.turns_begun.value:
                self.contribute(vertex, self.heeds_weights())
                vertex.finish()
        else:
            vertex.finish()

    def coordinate(self, step: Step) -> None:
        """A turn is sized for searches that reach everything. If they reach less, several go at once."""
        if step.superstep == 0:
            self.cutoff.value = self.found_cutoff.value
        pace = self.pace.value
        self.pace.value = max(min(pace * VISITS // max(self.visits.value, 1), pace * SPEEDUP), 1)
        self.turns_begun.value += self.pace.value

    def start_search(self, vertex: Vertex[float, int]) -> Search:
        """The vertex has reached itself, and the order has room for all the others."""
        order, distances = self.order.array(), self.distances.array()
        order[0], distances[vertex.number] = vertex.number, 0.0
        return Search(order, distances)

    def search(self, vertex: Vertex[float, int], direction: Any, weighted: bool) -> Search:
        order, distances = self.start_search(vertex)
        if weighted:
            return Search(order[: dijkstra(vertex, direction, order, distances)], distances)
        return Search(order[: breadth_first(vertex, direction, order, distances)], distances)

    def end_search(self, searched: Search) -> None:
        """Leaves the distances as the thread's next search expects them."""
        order, distances = searched
        for here in order:
            distances[here] = math.inf
        self.visits.add(len(order))

    def width(self) -> int:
        """How many sources one call of `contribute` answers for."""
        return 1

    def check_weights(self, vertex: Vertex[float, int]) -> None:
        pass

    def contribute(self, vertex: Vertex[float, int], weighted: bool) -> None:
        raise NotImplementedError

    def is_source(self, vertex: Vertex[float, int]) -> bool:
        return self.is_sampled(vertex)

    def source_count(self, vertex: Vertex[float, int]) -> int:
        return self.sample_count(vertex)

    def is_sampled(self, vertex: Vertex[float, int]) -> bool:
        return self.samples is None or draw(self.seed, vertex.hash_of(vertex.id), 0) <= self.cutoff.value

    def greatest_sampled_draw(self, vertex: Vertex[float, int]) -> int:
        # The heap has the least draws so far. They are negated, which puts the greatest on top.
        least = [-MASK] * self.sample_count(vertex)
        for id in range(vertex.num_vertices):
            negated = -draw(self.seed, vertex.hash_of(id), 0)
            if negated > least[0]:
                heapq.heapreplace(least, negated)
        return -least[0]

    def sample_count(self, vertex: Vertex[float, int]) -> int:
        return vertex.num_vertices if self.samples is None else min(self.samples, vertex.num_vertices)

    @before_start
    def warn_if_quadratic(self, graph: GraphSize) -> str | None:
        if self.samples or getattr(self, "source", None) or graph.vertices * graph.edges < MUCH_WORK:
            return None
        return (
            f"is exact, so its work can be quadratic: {graph.vertices:,} searches of up to "
            f"{graph.edges:,} edges. For an estimate, set samples, as in samples=100"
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
                raise BadParameter(
                    "it cannot go with source, which also says where to search from", "samples"
                )
            object.__setattr__(self, "source", tuple(sorted(set(self.source))))

    def is_source(self, vertex: Vertex[float, int]) -> bool:
        return self.is_sampled(vertex) if self.source is None else vertex.id in self.source

    def source_count(self, vertex: Vertex[float, int]) -> int:
        return self.sample_count(vertex) if self.source is None else len(self.source)
