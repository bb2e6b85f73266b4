"""Power iteration, which HITS, eigenvector centrality and Katz centrality share.

Weights are divided by the heaviest, the `unit`, so that no product overflows. Dividing on every edge would be
slow, so the sender and the receiver each divide by the square root of the unit instead.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from pregel import (
    Algorithm,
    AlgorithmJob,
    BadParameter,
    Edge,
    Max,
    Messages,
    Min,
    Property,
    Shared,
    Sum,
    Vertex,
    step,
)

from .weights import Weighted

MAX_UPDATES = 100_000  # unless `max_iter` is given
PLAIN_UPDATES = 40  # Most graphs settle within this many, and would gain nothing from momentum.
MIN_SUM_OF_SQUARES = 1e-280  # Below this, a sum of squares has lost too many of its terms.
WEIGHT_RANGE_TOO_WIDE = "the weights span too many orders of magnitude for a float to hold the scores"

Scored = Vertex[None, float]


def times_weight(score: float, edge: Edge) -> float:
    return score * edge.weight


@dataclass(frozen=True)
class PowerIteration(Weighted, Algorithm):
    tolerance: float = field(
        default=1e-9, kw_only=True, metadata={"ge": 0, "description": "Stop when the L1 change is below this"}
    )
    max_iter: int | None = field(
        default=None,
        kw_only=True,
        metadata={"ge": 0, "description": "Stop after this many updates, settled or not"},
    )

    score = Property(float)
    change, squares = Sum(float), Sum(float)
    heaviest, lightest, directed = Max(float), Min(float), Max(bool)
    unit, inverse_root = Shared(float), Shared(float)

    @step
    def measure_weights(self, vertex: Scored) -> None:
        self.directed.add(vertex.directed)
        heaviest, lightest = 0.0, math.inf
        if self.uses_weights():
            for edge in vertex.edges:
                if edge.weight != 0:
                    heaviest, lightest = max(heaviest, abs(edge.weight)), min(lightest, edge.weight)
        elif vertex.out_degree:
            heaviest = lightest = 1.0
        self.heaviest.add(heaviest)
        self.lightest.add(lightest)

    def choose_unit(self, job: AlgorithmJob) -> float:
        """Sets the unit, and returns the least nonzero weight in units, or infinity if there is none."""
        job.run(self.measure_weights)
        unit = self.unit.value = max(self.heaviest.value, 0.0) or 1.0
        self.inverse_root.value = 1 / math.sqrt(unit)
        return self.lightest.value / unit

    def send_score(self, vertex: Scored, score: float, direction: Any) -> None:
        vertex.send_to_neighbors(score * self.inverse_root.value, direction)

    def received(self, messages: Messages[float]) -> float:
        """The sum of the neighbours' scores, each times its edge's weight in units."""
        return sum(messages) * self.inverse_root.value

    def is_done(self, job: AlgorithmJob, updates: int, settled: bool) -> bool:
        """Scores that have not settled are no answer, unless the user asked for just so many updates."""
        job.converged = updates > 0 and settled
        if self.max_iter is not None:
            job.progress("updating", max(updates, 0), self.max_iter, "updates")
        if not job.converged and self.max_iter is None and updates >= MAX_UPDATES:
            raise BadParameter(
                f"the scores have not settled to within it after {updates:,} updates: raise it, "
                "set max_iter, or run pagerank, which settles on any graph",
                "tolerance",
            )
        return job.converged or (self.max_iter is not None and updates >= self.max_iter)


@dataclass(frozen=True)
class AcceleratedIteration(PowerIteration):
    """Nesterov's momentum, which restarts whenever it overshoots (O'Donoghue and Candès, 2015).

    On a mesh or a long path the two largest eigenvalues are close, and momentum cuts k updates to about
    sqrt(k). The matrix must be symmetric, with no eigenvalue below minus a third of the largest.
    """

    product = Property(float)  # the vertex's entry in the product of the matrix and the scores
    next_score = Property(float)  # not yet divided by the norm
    along_product, along_score = Sum(float), Sum(float)  # dot products with the last change of the scores
    norm = Shared(float)  # the Euclidean norm of the next scores
    momentum = Shared(float)

    def advance(self, vertex: Scored, score: float, product: float) -> None:
        moved, next_score = score - self.score[vertex], product
        if self.momentum.value:
            next_score = max(product + self.momentum.value * (product - self.product[vertex]), 0.0)
            self.along_product.add(moved * product)
            self.along_score.add(moved * score)
        self.change.add(abs(moved))
        self.squares.add(next_score * next_score)
        self.score[vertex], self.product[vertex], self.next_score[vertex] = score, product, next_score

    def accelerate(self, streak: int) -> int:
        """The momentum grows with the streak of updates that have not overshot. Returns the new streak."""
        overshot = self.along_product.value / self.norm.value < self.along_score.value
        streak = 0 if overshot else streak + 1
        self.momentum.value = streak / (streak + 3)
        return streak
