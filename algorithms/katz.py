"""Katz, "A new status index derived from sociometric analysis" (1953).

Each update adds a term: the walks that are one edge longer. The sum is finite if `alpha` is below one over
the graph's largest eigenvalue. Without an `alpha`, the first supersteps find a bound on that eigenvalue. For
any positive vector, it is at most the greatest factor by which the graph multiplies an item (Collatz and
Wielandt).

Terms may grow for a long time and still have a finite sum, as along a path of heavy edges. So growth is no
proof of divergence, and terms and scores are kept in units of a power of two, which rises with them.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import BadParameter, Max, Messages, Shared, Step, Sum, Vertex, VertexProgram

from .iteration import LEAST_SQUARES, TOO_SPREAD, PowerIteration

USUAL_ALPHA = 0.1  # for weights in units of the heaviest
SHARE_OF_LIMIT = 0.85  # A chosen alpha is at most this share of the greatest that would do.
BOUNDING_UPDATES = 20
GREATEST_EXPONENT = 300  # Terms are scaled to stay below about two to this power.
FIRST_CHECK = 16  # The terms are checked for divergence after this many updates, and at each doubling.
LONG_GROWTH = 1000  # On a graph with cycles, terms that still grow after this many updates will not stop.
ROUNDING = 1e-12


class Walks(NamedTuple):
    score: float
    term: float
    earlier_term: float


class Row(NamedTuple):
    katz: float


@dataclass(frozen=True)
class Katz(PowerIteration, VertexProgram[Walks, float]):
    """The walks that end at each vertex, where each edge multiplies a walk's worth by `alpha`.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and more updates as `alpha` nears its limit
    """

    alpha: float | None = field(
        default=None,
        metadata={"ge": 0, "description": "Below one over the largest eigenvalue; by default, chosen so"},
    )
    beta: float = field(default=1.0, metadata={"description": "What every vertex gets for nothing"})
    normalized: bool = field(default=True, metadata={"description": "Have the squares sum to 1"})

    bound = Max(float)
    squares = Sum(float)
    shrinking, ended = Sum(int), Sum(int)  # vertices whose term has fallen, and has just become zero
    last_bound = Shared(float)
    began = Shared(int)  # the superstep of the first term, or zero while alpha is being chosen
    factor = Shared(float)  # alpha, for weights in units
    exponent = Shared(int)  # The scores' unit is two to this power.
    rescale = Shared(float)  # what the next update multiplies them by, as that unit rises
    checked_at, checked_size = Shared(int), Shared(float)
    order_by = "-katz"

    def compute(self, vertex: Vertex[Walks, float], messages: Messages[float]) -> None:
        if vertex.superstep == 0:
            self.survey(vertex)
        elif not self.began.value:
            self.tighten_bound(vertex, messages)
        elif vertex.superstep == self.began.value:
            self.add_term(vertex, Walks(0.0, 0.0, 0.0), 1.0)
        else:
            rescale, (score, term, earlier_term) = self.rescale.value, vertex.value
            last = Walks(score * rescale, term * rescale, earlier_term * rescale)
            self.add_term(vertex, last, self.factor.value * rescale * self.received(messages))

    def tighten_bound(self, vertex: Vertex[Walks, float], messages: Messages[float]) -> None:
        """A power iteration that keeps half of each item, so that the vector stays positive."""
        item = vertex.value.term if vertex.superstep > 1 else 1.0
        self.bound.add(self.received(messages) / item)
        if vertex.superstep > 2:
            item = (item + self.received(messages) / self.last_bound.value) / 2
        vertex.value = Walks(0.0, item, 0.0)
        self.spread(vertex, item, "out")

    def add_term(self, vertex: Vertex[Walks, float], last: Walks, term: float) -> None:
        vertex.value = Walks(last.score + term, term, last.term)
        self.change.add(abs(term))
        self.squares.add(vertex.value.score * vertex.value.score)
        if term < last.earlier_term:
            self.shrinking.add(1)
        if term == 0 and last.term != 0:
            self.ended.add(1)
        self.spread(vertex, term, "out")

    def coordinate(self, step: Step) -> None:
        if step.superstep == 0:
            self.choose_unit()
            if self.alpha is not None:
                self.begin(step, self.alpha * self.unit.value)
            elif self.least_weight.value < 0:
                raise BadParameter("it must be given where a weight is negative", "alpha")
        elif self.began.value:
            self.follow_terms(step, step.superstep - self.began.value + 1)
        elif step.superstep > 1:
            bound = self.last_bound.value = self.bound.value
            if USUAL_ALPHA * bound <= SHARE_OF_LIMIT:
                self.begin(step, USUAL_ALPHA)
            elif step.superstep > BOUNDING_UPDATES:
                self.begin(step, SHARE_OF_LIMIT / bound)

    def begin(self, step: Step, factor: float) -> None:
        if factor == math.inf:
            raise BadParameter("its product with the heaviest weight is too large for a float", "alpha")
        self.began.value, self.factor.value = step.superstep + 1, factor
        step.summary["alpha"] = factor / self.unit.value if self.alpha is None else self.alpha

    def follow_terms(self, step: Step, updates: int) -> None:
        change, exponent = self.change.value, self.exponent.value
        settled = change < math.ldexp(self.tolerance, -exponent) or not change
        if not settled and (updates == self.max_iter or updates.bit_count() == 1):
            self.refuse_divergence(updates, math.log2(change) + exponent)
        if settled and not self.normalized and math.frexp(self.squares.value)[1] // 2 + exponent > 1023:
            raise BadParameter("the scores are too large for a float: lower it, or normalize them", "alpha")
        if self.squares.value < LEAST_SQUARES:
            raise BadParameter(TOO_SPREAD, "weight")
        self.halt_if_done(step, updates, settled)
        if not settled and (self.max_iter is None or updates < self.max_iter):
            excess = max(math.frexp(change)[1] + math.frexp(self.factor.value)[1] - GREATEST_EXPONENT, 0)
            self.exponent.value, self.rescale.value = exponent + excess, math.ldexp(1.0, -excess)

    def refuse_divergence(self, updates: int, size: float) -> None:
        """`size` is the logarithm of the last term's sum.

        If no vertex's term is below that of two updates ago, the terms will never fall. Where the graph's
        period is longer, only time tells. On an acyclic graph, every update ends the walks to some vertex.
        """
        growth = (size - self.checked_size.value) / (updates - self.checked_at.value)
        self.checked_at.value, self.checked_size.value = updates, size
        proven = updates >= FIRST_CHECK and not self.shrinking.value and self.least_weight.value >= 0
        lasting = updates >= LONG_GROWTH and not self.ended.value
        if self.alpha is not None and growth > -ROUNDING and (proven or lasting):
            limit = 2 ** (math.log2(self.alpha) - growth)
            raise BadParameter(
                f"the scores diverge unless it is below about {limit:.3g}: "
                f"try alpha={0.8 * limit:.2g} or leave it out",
                "alpha",
            )

    def output(self, vertex: Vertex[Walks, float]) -> Row:
        """The scores were summed for a `beta` of 1, and are in proportion to it."""
        score = vertex.value.score
        if self.normalized:
            return Row(score / math.sqrt(self.squares.value) * ((self.beta > 0) - (self.beta < 0)))
        return Row(math.ldexp(score * self.beta, self.exponent.value))
