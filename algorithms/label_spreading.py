"""Zhou, Bousquet, Lal, Weston and Schölkopf, "Learning with local and global consistency" (2004).

The scores F solve F = alpha S F + (1 - alpha) Y, where Y marks the known labels and S is the adjacency scaled
by the roots of the degrees. Repeating that step takes thousands of supersteps for an alpha near 1. The
eigenvalues of S lie between -1 and 1, though, so Chebyshev's acceleration applies, and takes about the root
of that.
"""

import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from pregel import (
    Aggregator,
    Array,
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

from .weights import Weighted

TOLERANCE = 1e-9  # for the L1 change, as a share of all the scores


class Scores(NamedTuple):
    now: Array[float]  # one for each label
    before: Array[float]


class Row(NamedTuple):
    label: VertexId
    confidence: float


def joined(a: Array[int], b: Array[int]) -> Array[int]:
    return np.concatenate((a, b))


@dataclass(frozen=True)
class LabelSpreading(Weighted, VertexProgram[Scores, Array[float]]):
    """Spreads the labels that some vertices have to the rest. The confidence is the winner's share.

    Answers: Which vertices belong together?

    Cost: a float for each label along every edge, some 150 times at the default `alpha`
    """

    labels: VertexColumn[VertexId | None] = field(
        metadata={"description": "A vertex column that is null where the label is unknown", "labels": "label"}
    )
    alpha: float = field(default=0.99, metadata={"ge": 0, "lt": 1, "description": "How far labels spread"})

    found = Aggregator(Array[int], np.zeros(0, np.int64), joined)
    change, total, newly_reached = Sum(float), Sum(float), Sum(int)
    classes: ClassVar[Shared[Array[int]]] = Shared(Array[int])
    momentum = Shared(float)
    undirected = True

    @on_edge
    def weigh(self, scores: Array[float], edge: Edge) -> Array[float]:
        return scores if edge.weight == 1 else scores * edge.weight

    def combine(self, a: Array[float], b: Array[float]) -> Array[float]:
        return a + b

    def compute(self, vertex: Vertex[Scores, Array[float]], messages: Messages[Array[float]]) -> None:
        label = self.labels[vertex]
        if vertex.superstep == 0:
            self.refuse_negative_weights(vertex)
            if label == vertex.id:  # A label is known by the first vertex that has it.
                self.found.add(np.full(1, vertex.id))
            return
        scale, scores = 1 / (math.sqrt(vertex.out_weight) or 1.0), np.zeros(len(self.classes.value))
        if vertex.superstep == 1:
            vertex.value = Scores(scores, scores)
        for received in messages:
            scores = received * (self.alpha * scale)
        now, before = vertex.value
        change = old_total = total = 0.0
        for place in range(len(scores)):
            plain = scores[place] + (1 - self.alpha) * (self.classes.value[place] == label)
            new = before[place] + self.momentum.value * (plain - before[place])
            change, old_total, total = change + abs(new - now[place]), old_total + now[place], total + new
            before[place], now[place] = now[place], new
        self.change.add(change)
        self.total.add(total)
        self.newly_reached.add(old_total == 0 and total > 0)
        vertex.send_to_neighbors(now * scale)

    def coordinate(self, step: Step) -> None:
        if step.superstep == 0:
            if len(self.found.value) == 0:
                raise ValueError("labels is null for every vertex, so there is nothing to spread")
            self.classes.value, self.momentum.value = np.sort(self.found.value), 1.0
        elif self.change.value <= TOLERANCE * self.total.value and not self.newly_reached.value:
            step.halt()
        else:
            self.momentum.value = 1 / (
                1 - self.alpha**2 * (2 if step.superstep == 1 else self.momentum.value) / 4
            )

    def output(self, vertex: Vertex[Scores, Array[float]]) -> Row | None:
        best, most, total = -1, 0.0, 0.0
        for place, score in enumerate(vertex.value.now):
            total += max(score, 0.0)
            if score > most:
                best, most = place, score
        return Row(VertexId(self.classes.value[best]), most / total) if best >= 0 else None
