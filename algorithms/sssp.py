"""Delta-stepping (Meyer and Sanders, 2003).

Offers wait in buckets of distance, and the nearest bucket goes first. Most vertices therefore take their best
offer at once, where Bellman-Ford's order would have them pass on many worse ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pregel import (
    Edge,
    Messages,
    Min,
    Rows,
    Shared,
    Step,
    Sum,
    Vertex,
    VertexId,
    VertexProgram,
    on_edge,
    priority,
)

from .bfs import NOBODY, Sourced, path_to
from .weights import AlwaysWeighted


class Route(NamedTuple):
    distance: float
    parent: VertexId


class Offer(NamedTuple):
    """The least of these is the best. A vertex's value is the one that it took, with no hops if none."""

    distance: float
    hops: int  # counted from 1 at the source
    parent: VertexId


@dataclass(frozen=True)
class SSSP(Sourced, AlwaysWeighted, VertexProgram[Offer, Offer]):
    """The least total weight from any of the sources, and the vertex before each.

    Answers: How do I get from here to there?

    Cost: a few passes over the edges, and a superstep for each hop and each bucket of distance
    """

    target: VertexId | None = field(default=None, metadata={"description": "Also give the path to here"})
    direction: Literal["out", "in", "both"] = field(
        default="out", kw_only=True, metadata={"description": "Which way to follow edges"}
    )
    max_distance: float | None = field(
        default=None, kw_only=True, metadata={"ge": 0, "description": "Go no farther"}
    )

    lightest, weights, edges, pairs = Min(float), Sum(float), Sum(float), Sum(float)
    least_weight, delta = Shared(float), Shared(float)
    order_by = "distance"
    negative_weights = False
    coordinate_always = False

    @on_edge
    def extend(self, offer: Offer, edge: Edge) -> Offer:
        return Offer(offer.distance + edge.weight, offer.hops, offer.parent)

    def combine(self, a: Offer, b: Offer) -> Offer:
        return a if a <= b else b

    @priority
    def bucket(self, vertex: Vertex[Offer, Offer], offer: Offer) -> int:
        return int(min(offer.distance / self.delta.value, 2.0**53))

    def compute(self, vertex: Vertex[Offer, Offer], messages: Messages[Offer]) -> None:
        if vertex.superstep == 0:
            self.survey(vertex)
            if self.is_source(vertex.id):
                self.take(vertex, Offer(0.0, 1, NOBODY))
        for offer in messages:
            if self.max_distance is not None and offer.distance > self.max_distance:
                break
            if not vertex.value.hops or offer < vertex.value:
                self.take(vertex, offer)
            # Every later offer comes from this bucket or beyond, along one more edge.
            if (
                vertex.value.distance
                < self.bucket(vertex, offer) * self.delta.value + self.least_weight.value
            ):
                vertex.finish()
        vertex.vote_to_halt()

    def take(self, vertex: Vertex[Offer, Offer], offer: Offer) -> None:
        vertex.value = offer
        vertex.send_to_neighbors(Offer(offer.distance, offer.hops + 1, vertex.id), self.direction)

    def survey(self, vertex: Vertex[Offer, Offer]) -> None:
        lightest, total = math.inf, 0.0
        for edge in vertex.edges:
            lightest, total = min(lightest, edge.weight), total + edge.weight
        self.lightest.add(lightest)
        self.weights.add(total)
        self.edges.add(vertex.out_degree)
        self.pairs.add(float(vertex.out_degree) ** 2)

    def coordinate(self, step: Step) -> None:
        """Buckets are narrow where edges lead to busy vertices. A power of two divides without rounding."""
        if step.superstep == 0 and (edges := self.edges.value):
            width = self.weights.value / edges * max(16 * edges / self.pairs.value, 1 / 64)
            self.delta.value, self.least_weight.value = (
                2.0 ** (math.frexp(width)[1] - 1) or 1.0,
                self.lightest.value,
            )

    def output(self, vertex: Vertex[Offer, Offer]) -> Route | None:
        return Route(vertex.value.distance, vertex.value.parent) if vertex.value.hops else None

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return path_to(self.target, rows)
