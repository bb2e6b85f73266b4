"""Delta-stepping (Meyer and Sanders, 2003).

An offer is a tentative distance. Offers wait in buckets by distance, and the nearest bucket goes first. So
the first offer that a vertex takes is usually its best, where Bellman-Ford would pass on many worse ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pregel import (
    Algorithm,
    AlgorithmJob,
    Edge,
    Messages,
    Min,
    Property,
    Rows,
    Shared,
    Sum,
    Vertex,
    VertexId,
    running_min,
    step,
)

from .bfs import NO_VERTEX, Sourced, path_to
from .weights import AlwaysWeighted

LAST_BUCKET = 2.0**53
UNREACHED = -1.0


class Route(NamedTuple):
    distance: float
    parent: VertexId


class Offer(NamedTuple):
    """Offers compare field by field, and the least is the best."""

    distance: float
    hops: int
    parent: VertexId


@dataclass(frozen=True)
class SSSP(Sourced, AlwaysWeighted, Algorithm):
    """The least total weight from any of the sources, and the vertex before each.

    Answers: How do I get from here to there?

    Cost: a few passes over the edges, and a superstep for each hop and each bucket of distance
    """

    target: VertexId | None = field(default=None, metadata={"description": "Also give the path to here"})
    direction: Literal["out", "in", "both"] = field(
        default="out", metadata={"description": "Which way to follow edges"}
    )
    max_distance: float | None = field(
        default=None, metadata={"ge": 0, "description": "Stop at this distance"}
    )

    route = Property(Route, initial=Route(UNREACHED, NO_VERTEX))
    lightest, weights, edges, squared_degrees = Min(float), Sum(float), Sum(float), Sum(float)
    least_weight, delta = Shared(float), Shared(float)
    order_by = "distance"
    negative_weights = False

    @step
    def measure_edges(self, vertex: Vertex[None, None]) -> None:
        lightest, total = math.inf, 0.0
        for edge in vertex.edges:
            lightest, total = min(lightest, edge.weight), total + edge.weight
        self.lightest.add(lightest)
        self.weights.add(total)
        self.edges.add(vertex.out_degree)
        self.squared_degrees.add(float(vertex.out_degree) ** 2)

    def extend(self, offer: Offer, edge: Edge) -> Offer | None:
        distance = offer.distance + edge.weight
        if self.max_distance is not None and distance > self.max_distance:
            return None
        return Offer(distance, offer.hops, offer.parent)

    def bucket(self, vertex: Vertex[None, Offer], offer: Offer) -> int:
        return int(min(offer.distance / self.delta.value, LAST_BUCKET))

    @step(combine=running_min, on_edge=extend, priority=bucket)
    def relax(self, vertex: Vertex[None, Offer], messages: Messages[Offer]) -> None:
        """A vertex takes each offer that beats all before it, and passes it on."""
        if vertex.superstep == 0:
            vertex.send(vertex.id, Offer(0.0, 0, NO_VERTEX))
        for offer in messages:
            self.route[vertex] = Route(offer.distance, offer.parent)
            vertex.send_to_neighbors(Offer(offer.distance, offer.hops + 1, vertex.id), self.direction)
            # Every later offer comes from this bucket or beyond, along one more edge.
            if offer.distance < self.bucket(vertex, offer) * self.delta.value + self.least_weight.value:
                vertex.finish()
        vertex.vote_to_halt()

    def run(self, job: AlgorithmJob) -> None:
        job.run(self.measure_edges)
        self.delta.value, self.least_weight.value = self.bucket_width(), self.lightest.value
        job.run(self.relax, start=[self.source, *(self.more_sources or ())])

    def bucket_width(self) -> float:
        """Buckets are narrow where edges lead to high degrees. A power of two divides without rounding.

        In a bucket no wider than the lightest edge, every vertex finishes at once, and so costs later offers
        nothing. That is worth twice as many buckets.
        """
        if not (edges := self.edges.value):
            return 1.0
        width = self.weights.value / edges * max(4 * edges / self.squared_degrees.value, 1 / 64)
        width = 2.0 ** (math.frexp(width)[1] - 1) or 1.0
        return width / 2 if 0 < width / 2 <= self.lightest.value < width else width

    def output(self, vertex: Vertex[None, None]) -> Route | None:
        return None if self.route[vertex].distance == UNREACHED else self.route[vertex]

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return path_to(self.target, rows)
