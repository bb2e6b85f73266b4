"""Katz, "A new status index derived from sociometric analysis" (1953).

Each update adds a term: the walks that are one edge longer. The sum is finite if `alpha` is below one over
the graph's largest eigenvalue. Without an `alpha`, a first step finds a bound on that eigenvalue. For
any positive vector, it is at most the greatest factor by which the graph multiplies an entry (Collatz and
Wielandt).

Terms may grow for a long time and still have a finite sum, as along a path of heavy edges. So growth is no
proof of divergence. To avoid overflow, terms and scores are divided by a power of two that grows with them.
"""

import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import AlgorithmJob, BadParameter, Max, Messages, Property, Shared, Sum, step

from .iteration import MIN_SUM_OF_SQUARES, WEIGHT_RANGE_TOO_WIDE, PowerIteration, Scored, times_weight

DEFAULT_ALPHA = 0.1  # for weights in units of the heaviest
SHARE_OF_LIMIT = 0.85  # A chosen alpha is at most this share of the greatest that would do.
BOUNDING_UPDATES = 20
MAX_EXPONENT = 300  # Terms are scaled to stay below about two to this power.
FIRST_CHECK = 16  # The terms are checked for divergence after this many updates, and at each doubling.
LONG_GROWTH = 1000  # On a graph with cycles, terms that still grow after this many updates will not stop.
ROUNDING = 1e-12


class Row(NamedTuple):
    katz: float


@dataclass(frozen=True)
class Katz(PowerIteration):
    """The walks that end at each vertex, where a walk of k edges counts `alpha` to the power of k.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and more updates as `alpha` nears its limit
    """

    alpha: float | None = field(
        default=None,
        metadata={"ge": 0, "description": "Below one over the largest eigenvalue; by default, chosen so"},
    )
    beta: float = field(default=1.0, metadata={"description": "The score that every vertex starts with"})
    normalized: bool = field(
        default=True, metadata={"description": "Scale the scores so that their squares sum to 1"}
    )

    entry = Property(float, initial=1.0)  # of the vector that bounds the eigenvalue
    term, previous_term = Property(float), Property(float)
    bound = Max(float)
    shrinking, ended = Sum(int), Sum(int)  # count the vertices whose term fell, and whose term became zero
    exponent = Shared(int)  # The true scores are the stored ones times two to this power.
    rescale = Shared(float)  # The next update multiplies the stored scores by this, as the exponent rises.
    order_by = "-katz"

    @step(combine=operator.add, on_edge=times_weight)
    def tighten_bound(self, vertex: Scored, messages: Messages[float]) -> None:
        """A power iteration that keeps half of each entry, so that the vector stays positive."""
        entry, last_bound = self.entry[vertex], self.bound.value
        self.bound.add(self.received(messages) / entry)
        if vertex.superstep > 1:
            self.entry[vertex] = (entry + self.received(messages) / last_bound) / 2
        self.send_score(vertex, self.entry[vertex], "out")

    @step(combine=operator.add, on_edge=times_weight)
    def add_term(self, vertex: Scored, messages: Messages[float], factor: float) -> None:
        """`factor` is alpha times the heaviest weight."""
        rescale = self.rescale.value
        term = factor * rescale * self.received(messages) if vertex.superstep else 1.0
        score, last_term = self.score[vertex] * rescale + term, self.term[vertex] * rescale
        self.change.add(abs(term))
        self.squares.add(score * score)
        if term < self.previous_term[vertex] * rescale:
            self.shrinking.add(1)
        if term == 0 and last_term != 0:
            self.ended.add(1)
        self.score[vertex], self.term[vertex], self.previous_term[vertex] = score, term, last_term
        self.send_score(vertex, term, "out")

    def run(self, job: AlgorithmJob) -> None:
        least_weight = self.choose_unit(job)
        factor = self.choose_factor(job, least_weight)
        job.summary["alpha"] = factor / self.unit.value if self.alpha is None else self.alpha

        checked_at, checked_size = 0, 0.0
        for superstep in job.iterate(self.add_term, factor=factor):
            updates, change = superstep + 1, self.change.value
            exponent = self.exponent.value
            settled = change < math.ldexp(self.tolerance, -exponent) or not change
            if not settled and (updates == self.max_iter or updates.bit_count() == 1):
                size = math.log2(change) + exponent
                self.refuse_divergence(updates, (size - checked_size) / (updates - checked_at), least_weight)
                checked_at, checked_size = updates, size
            self.refuse_overflow(settled)
            if self.is_done(job, updates, settled):
                return
            excess = max(math.frexp(change)[1] + math.frexp(factor)[1] - MAX_EXPONENT, 0)
            self.exponent.value, self.rescale.value = exponent + excess, math.ldexp(1.0, -excess)

    def choose_factor(self, job: AlgorithmJob, least_weight: float) -> float:
        if self.alpha is not None:
            if self.alpha * self.unit.value == math.inf:
                raise BadParameter("its product with the heaviest weight is too large for a float", "alpha")
            return self.alpha * self.unit.value
        if least_weight < 0:
            raise BadParameter("it must be given where a weight is negative", "alpha")
        for updates in job.iterate(self.tighten_bound):
            if updates and DEFAULT_ALPHA * self.bound.value <= SHARE_OF_LIMIT:
                break
            if updates == BOUNDING_UPDATES:
                return SHARE_OF_LIMIT / self.bound.value
        return DEFAULT_ALPHA

    def refuse_divergence(self, updates: int, growth: float, least_weight: float) -> None:
        """Since the last check, each update has multiplied the terms' sum by two to the power of `growth`.

        If no vertex's term is below that of two updates ago, the terms will never fall. Where the graph's
        period is longer, long growth counts as divergence, unless terms keep becoming zero, as in a DAG.
        """
        proven = updates >= FIRST_CHECK and not self.shrinking.value and least_weight >= 0
        lasting = updates >= LONG_GROWTH and not self.ended.value
        if self.alpha is not None and growth > -ROUNDING and (proven or lasting):
            limit = 2 ** (math.log2(self.alpha) - growth)
            raise BadParameter(
                f"the scores diverge unless it is below about {limit:.3g}: "
                f"try alpha={0.8 * limit:.2g} or leave it out",
                "alpha",
            )

    def refuse_overflow(self, settled: bool) -> None:
        magnitude = math.frexp(self.squares.value)[1] // 2 + self.exponent.value
        if settled and not self.normalized and magnitude > 1023:
            raise BadParameter("the scores are too large for a float: lower it, or normalize them", "alpha")
        if self.squares.value < MIN_SUM_OF_SQUARES:
            raise BadParameter(WEIGHT_RANGE_TOO_WIDE, "weight")

    def output(self, vertex: Scored) -> Row:
        """The scores were summed for a `beta` of 1, and are in proportion to it."""
        score, length = self.score[vertex], math.sqrt(self.squares.value) or 1.0
        if self.normalized:
            return Row(score / length * ((self.beta > 0) - (self.beta < 0)))
        return Row(math.ldexp(score * self.beta, self.exponent.value))
