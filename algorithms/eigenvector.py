"""Bonacich, "Power and centrality" (1987), by power iteration.

Each vertex adds a multiple of its own score to its in-neighbours'. That shift keeps the eigenvectors, and
stops the scores from swinging for ever on a periodic graph. It works only if it is of the size of the
eigenvalue, so it follows an estimate of that. The length by which to divide is known a superstep later.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import BadParameter, Max, Messages, Shared, Step, Sum, Vertex, VertexProgram

from .iteration import LEAST_SQUARES, PLAIN_UPDATES, TOO_SPREAD, AcceleratedIteration, Iterate

GREATEST_SHIFT = 2 / 3  # of the eigenvalue. A shift slows most graphs down, so it rises to this gradually.
FAR_LIGHTER = 1e-70  # Without such a weight, scores vanish only for want of a cycle.


class Row(NamedTuple):
    eigenvector: float


@dataclass(frozen=True)
class Eigenvector(AcceleratedIteration, VertexProgram[Iterate, float]):
    """A score in proportion to the sum of the scores that link here. The squares sum to 1.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and tens of updates, or on a mesh hundreds
    """

    shift: float | None = field(
        default=None,
        kw_only=True,
        metadata={"gt": 0, "description": "Add this multiple of a vertex's own score, as networkx adds 1"},
    )

    scores, inflow, directed = Sum(float), Sum(float), Max(bool)
    own_share, inflow_share = Shared(float), Shared(float)
    order_by = "-eigenvector"

    def compute(self, vertex: Vertex[Iterate, float], messages: Messages[float]) -> None:
        if vertex.superstep == 0:
            self.survey(vertex)
            return
        if vertex.superstep == 1:
            vertex.value = Iterate(0.0, 0.0, 1 / vertex.num_vertices)
        else:
            score = vertex.value.following / self.length.value
            inflow = self.received(messages) / self.length.value
            product = self.own_share.value * score + self.inflow_share.value * inflow
            vertex.value = self.advance(vertex.value, score, product)
            self.scores.add(abs(score))
            self.inflow.add(abs(inflow))
        if vertex.id == 0:
            self.directed.add(vertex.directed)
        self.spread(vertex, vertex.value.following, "out")

    def coordinate(self, step: Step) -> None:
        if step.superstep == 0:
            self.choose_unit()
            return
        updates, settled = step.superstep - 2, self.change.value < self.tolerance
        self.steer(updates, symmetric=self.shift is None and not self.directed.value)
        if self.shift is None:
            self.follow_eigenvalue(updates, settled)
        else:
            larger = max(self.shift, self.unit.value)
            self.own_share.value, self.inflow_share.value = self.shift / larger, self.unit.value / larger
        self.halt_if_done(step, updates, settled)

    def follow_eigenvalue(self, updates: int, settled: bool) -> None:
        self.inflow_share.value = 1.0
        if self.least_weight.value == math.inf:  # Without edges, all vertices are alike.
            self.own_share.value = 1.0
        elif updates >= 0:
            if self.squares.value < LEAST_SQUARES and abs(self.least_weight.value) < FAR_LIGHTER:
                raise BadParameter(TOO_SPREAD, "weight")
            eigenvalue = self.inflow.value / (self.scores.value or 1.0)
            self.own_share.value = eigenvalue * GREATEST_SHIFT * min((updates + 1) / PLAIN_UPDATES, 1)
            # With a cycle, the eigenvalue is at least the weight of the lightest edge.
            if (settled or not self.squares.value) and eigenvalue < self.least_weight.value / 2:
                raise BadParameter(
                    "the graph has no cycle, so all the score drains away and no vertex has an eigenvector "
                    "centrality: run katz or pagerank"
                )

    def output(self, vertex: Vertex[Iterate, float]) -> Row:
        return Row(vertex.value.score)
