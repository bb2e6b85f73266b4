"""Zhou, Bousquet, Lal, Weston and Schölkopf, "Learning with local and global consistency" (2004).

The scores F solve F = alpha S F + (1 - alpha) Y, where Y marks the known labels and S is the adjacency scaled
by the roots of the degrees. Repeating that step takes thousands of supersteps for an alpha near 1. The
eigenvalues of S lie between -1 and 1, though, so Chebyshev's acceleration applies, and cuts k supersteps to
about sqrt(k).

A label whose known vertices are many, or well connected, would win nearly everywhere. So each label's scores
are divided by their sum: the class mass normalisation of Zhu, Ghahramani and Lafferty (2003). They are then
multiplied by the square root of the number of vertices known to have that label, which suits both random
samples and a few chosen examples.

Scores fall exponentially with the distance from the known vertices. Where they underflow, a last
breadth-first search copies the scores of the nearest vertices that have any.
"""

import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from pregel import (
    Aggregator,
    Array,
    BadParameter,
    Edge,
    Messages,
    Shared,
    Step,
    Sum,
    Vertex,
    VertexColumn,
    VertexId,
    VertexProgram,
    on_edge,
)

from .weights import TOO_LARGE, Weighted

TOLERANCE = 1e-8  # for the L1 change of each vertex's scores, as a share of their sum
UNDERFLOW = 1e-140  # Scores with a smaller sum may underflow along an edge.


class Scores(NamedTuple):
    now: Array[float]  # one for each label
    before: Array[float]


class Row(NamedTuple):
    label: VertexId
    confidence: float


def concatenated(a: Array[int], b: Array[int]) -> Array[int]:
    return np.concatenate((a, b))


@dataclass(frozen=True)
class LabelSpreading(Weighted, VertexProgram[Scores, Array[float]]):
    """Spreads the labels that some vertices have to the rest. The confidence is the winner's share.

    Answers: Which vertices belong together?

    Cost: a float for each label along every edge, some 35 times at the default `alpha`
    """

    labels: VertexColumn[VertexId | None] = field(
        metadata={"description": "A vertex column that is null where the label is unknown", "labels": "label"}
    )
    alpha: float = field(default=0.8, metadata={"ge": 0, "lt": 1, "description": "How far labels spread"})

    found = Aggregator(Array[int], np.zeros(0, np.int64), concatenated)
    unsettled, underflowing = Sum(int), Sum(int)  # Both count vertices.
    masses: ClassVar[Sum[Array[float]]] = Sum(Array[float])  # for each label
    known: ClassVar[Sum[Array[float]]] = Sum(Array[float])
    settled_at = Shared(int)  # the first superstep in which the scores are final, or zero until then
    has_underflow = Shared(bool)
    class_weights: ClassVar[Shared[Array[float]]] = Shared(Array[float])
    classes: ClassVar[Shared[Array[int]]] = Shared(Array[int])
    momentum = Shared(float)
    undirected = True
    merge_edges = "sum"
    negative_weights = False

    @on_edge
    def weigh(self, scores: Array[float], edge: Edge) -> Array[float]:
        return scores if edge.weight == 1 else scores * edge.weight

    def combine(self, a: Array[float], b: Array[float]) -> Array[float]:
        return a + b

    def compute(self, vertex: Vertex[Scores, Array[float]], messages: Messages[Array[float]]) -> None:
        if vertex.superstep == 0:
            if vertex.out_weight == math.inf:
                raise BadParameter(TOO_LARGE, "weight")
            if self.labels[vertex] == vertex.id:  # A label's number is the id of the first vertex with it.
                self.found.add(np.full(1, vertex.id))
        elif not self.settled_at.value:
            self.update(vertex, messages)
        elif vertex.superstep == self.settled_at.value:
            self.masses.add(vertex.value.now)
            label = self.labels[vertex]
            if label is not None:
                self.known.add(np.array([1.0 if own == label else 0.0 for own in self.classes.value]))
            self.finish_with(vertex, vertex.value.now, UNDERFLOW)
        else:
            for received in messages:
                self.finish_with(vertex, received, 0.0)

    def update(self, vertex: Vertex[Scores, Array[float]], messages: Messages[Array[float]]) -> None:
        label = self.labels[vertex]
        scale, scores = 1 / (math.sqrt(vertex.out_weight) or 1.0), np.zeros(len(self.classes.value))
        if vertex.superstep == 1:
            vertex.value = Scores(scores, scores)
        for received in messages:
            scores = received * (self.alpha * scale)
        now, before = vertex.value
        change = total = 0.0
        for place in range(len(scores)):
            plain = scores[place] + (1 - self.alpha) * (self.classes.value[place] == label)
            new = before[place] + self.momentum.value * (plain - before[place])
            change, total = change + abs(new - now[place]), total + abs(new)
            before[place], now[place] = now[place], new
        self.unsettled.add(total > UNDERFLOW and change > TOLERANCE * total)
        self.underflowing.add(0 < total <= UNDERFLOW)
        vertex.send_to_neighbors(now * scale)

    def finish_with(self, vertex: Vertex[Scores, Array[float]], scores: Array[float], least: float) -> None:
        """Finishes with these scores, scaled to sum to 1, unless their sum is `least` or less."""
        total = scores.sum()
        if total > least:
            vertex.value.now[:] = scores / total
            if self.has_underflow.value:
                vertex.send_to_neighbors(vertex.value.now / (math.sqrt(vertex.out_weight) or 1.0))
            vertex.finish()
        vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        if step.superstep == 0:
            if len(self.found.value) == 0:
                raise BadParameter("it is null for every vertex, so there is nothing to spread", "labels")
            self.classes.value, self.momentum.value = np.sort(self.found.value), 1.0
            self.class_weights.value = np.ones(len(self.found.value))
        elif self.settled_at.value:
            if step.superstep == self.settled_at.value:
                self.class_weights.value = np.sqrt(self.known.value) / self.masses.value
        elif not self.unsettled.value:
            self.settled_at.value, self.has_underflow.value = step.superstep + 1, self.underflowing.value > 0
        else:
            self.momentum.value = 1 / (
                1 - self.alpha**2 * (2 if step.superstep == 1 else self.momentum.value) / 4
            )

    def output(self, vertex: Vertex[Scores, Array[float]]) -> Row | None:
        """A known vertex keeps its label, whatever that label's share."""
        label, best, chosen, total = self.labels[vertex], -1, 0.0, 0.0
        for place, score in enumerate(vertex.value.now):
            weighted = max(score, 0.0) * self.class_weights.value[place]
            total += weighted
            if (label is None and weighted > chosen) or self.classes.value[place] == label:
                best, chosen = place, weighted
        return Row(VertexId(self.classes.value[best]), chosen / (total or 1.0)) if best >= 0 else None
