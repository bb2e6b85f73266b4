"""What the centralities of shortest paths share: each source searches the whole graph by itself.

The searches are independent, so every thread stays busy with no barrier inside a search. Sources run in
batches, so that the job can checkpoint between them. A search works in its thread's arrays and clears only
the cells that it used, so its cost depends on what it reaches, and not on the size of the graph.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel import (
    Aggregator,
    Algorithm,
    AlgorithmJob,
    Array,
    BadParameter,
    GraphSize,
    Property,
    Scratch,
    Shared,
    Sum,
    Vertex,
    VertexId,
    before_start,
    step,
)

from .draws import MASK, Seeded, draw
from .weights import Weighted

STEP_VISITS = 20_000_000  # The searches of one step should visit about this many vertices.
MIN_BATCH_SIZE = 64
MAX_GROWTH = 8  # A step runs at most this many times as many batches as the step before.
WARNING_WORK = 200_000_000  # An exact run warns if it may read this many edges.

Source = Vertex[None, None]


class Search(NamedTuple):
    """Both arrays use `vertex.number`, and not ids."""

    order: Array[int]  # the vertices that were reached, nearest first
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
                candidate = distance + (float(weights[place]) if len(weights) else 1.0)
                if candidate < distances[there]:
                    distances[there] = candidate
                    heapq.heappush(heap, (candidate, int(there)))
                elif candidate == math.inf:
                    raise BadParameter("the weights along a path are too large to add up", parameter="weight")
    return done


def concatenated(a: Array[int], b: Array[int]) -> Array[int]:
    return np.concatenate((a, b))


@dataclass(frozen=True)
class FromSources(Seeded, Weighted, Algorithm):
    samples: int | None = field(
        default=None, metadata={"ge": 1, "description": "Estimate from this many random sources"}
    )

    is_source, source_count = Property(bool), Shared(int)
    order, distances = Scratch(int), Scratch(float, math.inf)
    sample = Aggregator(Array[int], np.zeros(0, np.int64), concatenated)
    visits = Sum(int)
    negative_weights = False

    @step
    def draw_sample(self, vertex: Source, size: int) -> None:
        """Picks the ids with the smallest random draws. The draws are negated to make a max-heap."""
        least = [(-MASK, -1)] * size
        for id in range(vertex.num_vertices):
            entry = -draw(self.seed, vertex.hash_of(id), 0), id
            if entry > least[0]:
                heapq.heapreplace(least, entry)
        self.sample.add(np.array([id for _, id in least]))

    def searches_from_all(self) -> bool:
        return self.samples is None and getattr(self, "source", None) is None

    def sources(self, job: AlgorithmJob) -> NDArray[np.int64]:
        if self.samples is None or self.samples >= job.num_vertices:
            return np.arange(job.num_vertices)
        job.run(self.draw_sample, start=[0], size=self.samples)
        return np.sort(self.sample.value)

    def search_from_sources(self, job: AlgorithmJob, search: Callable[..., None], width: int = 1) -> None:
        """Runs the step `search` for every source. One search covers `width` sources.

        A batch is sized for searches that reach every vertex. If they reach fewer, a step runs several.
        """
        sources = self.sources(job)
        self.source_count.value = len(sources)
        batches = len(sources) // (max(STEP_VISITS // max(job.num_vertices, 1), MIN_BATCH_SIZE) * width) + 1
        batch_of, done, per_step = np.arange(len(sources)) % batches, 0, 1
        while done < batches:
            job.run(search, start=sources[(done <= batch_of) & (batch_of < done + per_step)])
            done += per_step
            per_step = max(min(per_step * STEP_VISITS // max(self.visits.value, 1), per_step * MAX_GROWTH), 1)
            job.progress("searching", len(sources) * min(done, batches) // batches, len(sources), "sources")

    def start_search(self, vertex: Source) -> Search:
        """Returns the thread's whole arrays, in which only the source has been reached."""
        order, distances = self.order.array(), self.distances.array()
        order[0], distances[vertex.number] = vertex.number, 0.0
        self.is_source[vertex] = True
        return Search(order, distances)

    def search(self, vertex: Source, direction: Any) -> Search:
        order, distances = self.start_search(vertex)
        if self.uses_weights():
            return Search(order[: dijkstra(vertex, direction, order, distances)], distances)
        return Search(order[: breadth_first(vertex, direction, order, distances)], distances)

    def end_search(self, searched: Search) -> None:
        """Leaves the distances as the thread's next search expects them."""
        order, distances = searched
        for here in order:
            distances[here] = math.inf
        self.visits.add(len(order))

    @before_start
    def warn_if_quadratic(self, graph: GraphSize) -> str | None:
        if not self.searches_from_all() or graph.vertices * graph.edges < WARNING_WORK:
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

    def sources(self, job: AlgorithmJob) -> NDArray[np.int64]:
        return super().sources(job) if self.source is None else np.array(self.source)
