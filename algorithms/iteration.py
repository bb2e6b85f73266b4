"""What the algorithms share that multiply a vector by the graph until it settles.

They measure weights in units of the heaviest, so that no product leaves the range of a float. An edge
function that reads a shared value is slow, so the sender and the receiver each divide by the root of that
unit.
"""

import math
import operator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pregel import BadParameter, Edge, Max, Messages, Min, Shared, Step, Sum, Vertex, on_edge

from .weights import Weighted

MOST_UPDATES = 100_000  # unless `max_iter` is given
PLAIN_UPDATES = 40  # Most graphs settle within this many, and would gain nothing from momentum.
LEAST_SQUARES = 1e-280  # Below this, a sum of squares has lost too many of its terms.
TOO_SPREAD = "the weights span too many orders of magnitude for a float to hold the scores"


@dataclass(frozen=True)
class PowerIteration(Weighted):
    tolerance: float = field(
        default=1e-9, kw_only=True, metadata={"ge": 0, "description": "Stop when the L1 change is below this"}
    )
    max_iter: int | None = field(
        default=None,
        kw_only=True,
        metadata={"ge": 0, "description": "Stop after this many updates, settled or not"},
    )

    change = Sum(float)
    heaviest, lightest = Max(float), Min(float)
    unit, inverse_root = Shared(float), Shared(float)
    least_weight = Shared(float)  # in units, and of those that are not zero
    combine = operator.add

    @on_edge
    def weigh(self, score: float, edge: Edge) -> float:
        return score * edge.weight

    def survey(self, vertex: Vertex[Any, float]) -> None:
        """This is for superstep 0, and `choose_unit` follows it."""
        if not self.heeds_weights():
            if vertex.out_degree:
                self.heaviest.add(1.0)
                self.lightest.add(1.0)
            return
        heaviest, lightest = 0.0, math.inf
        for edge in vertex.edges:
            if edge.weight != 0:
                heaviest, lightest = max(heaviest, abs(edge.weight)), min(lightest, edge.weight)
        self.heaviest.add(heaviest)
        self.lightest.add(lightest)

    def choose_unit(self) -> None:
        unit = self.unit.value = max(self.heaviest.value, 0.0) or 1.0
        self.inverse_root.value, self.least_weight.value = 1 / math.sqrt(unit), self.lightest.value / unit

    def spread(self, vertex: Vertex[Any, float], score: float, direction: Any) -> None:
        vertex.send_to_neighbors(score * self.inverse_root.value, direction)

    def received(self, messages: Messages[float]) -> float:
        """The sum of the neighbours' scores, each times its edge's weight in units."""
        return sum(messages) * self.inverse_root.value

    def halt_if_done(self, step: Step, updates: int, settled: bool) -> None:
        """Scores that have not settled are no answer, unless the user asked for just so many updates."""
        if updates > 0 and settled:
            step.halt()
        elif self.max_iter is None:
            if updates >= MOST_UPDATES:
                raise BadParameter(
                    f"the scores have not settled to within it after {updates:,} updates: raise it, "
                    "set max_iter, or run pagerank, which settles on any graph",
                    "tolerance",
                )
        elif updates >= self.max_iter:
            step.halt(converged=False)


class Iterate(NamedTuple):
    score: float  # The squares of these sum to 1.
    product: float  # the vertex's item of the matrix times the scores
    following: float  # the next score, not yet scaled


@dataclass(frozen=True)
class AcceleratedIteration(PowerIteration):
    """Nesterov's momentum, which starts afresh whenever it overshoots (O'Donoghue and Candès, 2015).

    On a mesh or a long path the two largest eigenvalues are close, and this takes about the root of the plain
    number of updates. The matrix must be symmetric, with no eigenvalue below minus a third of the largest.
    """

    squares = Sum(float)
    along_product, along_score = Sum(float), Sum(float)
    length = Shared(float)  # that of the following scores, by which the next update divides them
    momentum, streak = Shared(float), Shared(int)

    def advance(self, last: Iterate, score: float, product: float) -> Iterate:
        moved, following = score - last.score, product
        if self.momentum.value:
            following = max(product + self.momentum.value * (product - last.product), 0.0)
            self.along_product.add(moved * product)
            self.along_score.add(moved * score)
        self.change.add(abs(moved))
        self.squares.add(following * following)
        return Iterate(score, product, following)

    def steer(self, updates: int, symmetric: bool) -> None:
        """Follows each superstep in which the vertices `advance`."""
        self.length.value = math.sqrt(self.squares.value) or 1.0
        if symmetric and updates >= PLAIN_UPDATES and self.least_weight.value >= 0:
            overshot = self.along_product.value / self.length.value < self.along_score.value
            self.streak.value = 0 if overshot else self.streak.value + 1
            self.momentum.value = self.streak.value / (self.streak.value + 3)
