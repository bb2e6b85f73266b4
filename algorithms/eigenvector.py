"""Bonacich, "Power and centrality" (1987), by power iteration.

Each vertex adds a multiple of its own score to its in-neighbours'. That shift keeps the eigenvectors, and
stops the scores from oscillating on a periodic graph. The shift must be about as large as the eigenvalue, so
it is set from a running estimate of the eigenvalue.
"""

import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import AlgorithmJob, BadParameter, Messages, Shared, Sum, step

from .iteration import (
    MIN_SUM_OF_SQUARES,
    PLAIN_UPDATES,
    WEIGHT_RANGE_TOO_WIDE,
    AcceleratedIteration,
    Scored,
    times_weight,
)

MAX_SHIFT = 2 / 3  # of the eigenvalue. A shift slows most graphs down, so it rises to this gradually.
TINY_WEIGHT = 1e-70  # Unless a weight is this small, scores underflow only if the graph has no cycle.


class Row(NamedTuple):
    eigenvector: float


@dataclass(frozen=True)
class Eigenvector(AcceleratedIteration):
    """A score in proportion to the sum of the scores that link here. The squares sum to 1.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and tens of updates, or on a mesh hundreds
    """

    shift: float | None = field(
        default=None,
        kw_only=True,
        metadata={"gt": 0, "description": "Add this multiple of a vertex's own score, as networkx adds 1"},
    )

    scores, inflow = Sum(float), Sum(float)
    own_share, inflow_share = Shared(float), Shared(float)
    order_by = "-eigenvector"

    @step(combine=operator.add, on_edge=times_weight)
    def multiply(self, vertex: Scored, messages: Messages[float]) -> None:
        if vertex.superstep == 0:
            self.next_score[vertex] = 1 / vertex.num_vertices
        else:
            score = self.next_score[vertex] / self.norm.value
            inflow = self.received(messages) / self.norm.value
            self.advance(vertex, score, self.own_share.value * score + self.inflow_share.value * inflow)
            self.scores.add(abs(score))
            self.inflow.add(abs(inflow))
        self.send_score(vertex, self.next_score[vertex], "out")

    def run(self, job: AlgorithmJob) -> None:
        least_weight, streak = self.choose_unit(job), 0
        may_accelerate = self.shift is None and least_weight >= 0 and not self.directed.value
        self.inflow_share.value = 1.0
        if self.shift is not None:
            larger = max(self.shift, self.unit.value)
            self.own_share.value, self.inflow_share.value = self.shift / larger, self.unit.value / larger
        elif least_weight == math.inf:  # Without edges, all vertices are alike.
            self.own_share.value = 1.0

        for superstep in job.iterate(self.multiply):
            updates = superstep - 1  # A score is scaled in the superstep after its update.
            settled = self.change.value < self.tolerance
            self.norm.value = math.sqrt(self.squares.value) or 1.0
            if may_accelerate and updates >= PLAIN_UPDATES:
                streak = self.accelerate(streak)
            if self.shift is None and least_weight < math.inf and updates >= 0:
                eigenvalue = self.estimate_eigenvalue(least_weight, settled)
                self.own_share.value = eigenvalue * MAX_SHIFT * min((updates + 1) / PLAIN_UPDATES, 1)
            if self.is_done(job, updates, settled):
                return

    def estimate_eigenvalue(self, least_weight: float, settled: bool) -> float:
        if self.squares.value < MIN_SUM_OF_SQUARES and abs(least_weight) < TINY_WEIGHT:
            raise BadParameter(WEIGHT_RANGE_TOO_WIDE, "weight")
        eigenvalue = self.inflow.value / (self.scores.value or 1.0)
        # With a cycle, the eigenvalue is at least the weight of the lightest edge.
        if (settled or not self.squares.value) and eigenvalue < least_weight / 2:
            raise BadParameter(
                "the graph has no cycle, so all the score drains away and no vertex has an eigenvector "
                "centrality: run katz or pagerank"
            )
        return eigenvalue

    def output(self, vertex: Scored) -> Row:
        return Row(self.score[vertex])
