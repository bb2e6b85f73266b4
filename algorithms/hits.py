"""Kleinberg, "Authoritative sources in a hyperlinked environment" (1999).

An update has two halves. Each authority becomes the sum of the hubs that link to it, and then each hub the
sum of the authorities that it links to.
"""

import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import AlgorithmJob, Messages, Property, Shared, Sum, step

from .iteration import PLAIN_UPDATES, AcceleratedIteration, Scored, times_weight


class Row(NamedTuple):
    authority: float
    hub: float


@dataclass(frozen=True)
class HITS(AcceleratedIteration):
    """Good authorities are linked from good hubs, which link to good authorities. Each kind sums to 1.

    Answers: Which vertices matter most?

    Cost: two passes over the edges for each update, and tens of updates, or on a mesh hundreds
    """

    normalized: bool = field(
        default=True, metadata={"description": "If false, the authorities' squares sum to 1"}
    )

    authority = Property(float)  # not yet normalised. The hub scores are the base class's `score`.
    total = Sum(float)
    hub_total, authority_total, authority_norm = Shared(float), Shared(float), Shared(float)
    order_by = "-authority"

    @step(combine=operator.add, on_edge=times_weight)
    def reinforce(self, vertex: Scored, messages: Messages[float]) -> None:
        if vertex.superstep == 0:
            self.rate_as_hub(vertex, 1.0)
        elif vertex.superstep % 2:
            self.rate_as_authority(vertex, self.received(messages) / self.norm.value)
        else:
            self.rate_as_hub(vertex, self.received(messages) / self.authority_norm.value)

    def rate_as_authority(self, vertex: Scored, authority: float) -> None:
        self.authority[vertex] = authority
        self.total.add(authority)
        self.squares.add(authority * authority)
        self.send_score(vertex, authority, "in")

    def rate_as_hub(self, vertex: Scored, product: float) -> None:
        self.advance(vertex, self.next_score[vertex] / self.norm.value, product)
        self.total.add(self.next_score[vertex])
        self.send_score(vertex, self.next_score[vertex], "out")

    def run(self, job: AlgorithmJob) -> None:
        least_weight, streak = self.choose_unit(job), 0
        self.norm.value = 1.0
        for superstep in job.iterate(self.reinforce):
            updates, rated_authorities = divmod(superstep, 2)
            total, norm = self.total.value, math.sqrt(self.squares.value) or 1.0
            if rated_authorities:
                self.authority_total.value, self.authority_norm.value = total, norm
                continue
            self.hub_total.value, self.norm.value = total, norm
            if updates >= PLAIN_UPDATES and least_weight >= 0:
                streak = self.accelerate(streak)
            change = self.change.value / (abs(total) / norm or 1.0)  # as if the hubs summed to 1
            if self.is_done(job, updates, change < self.tolerance):
                return

    def output(self, vertex: Scored) -> Row:
        authority, hub = self.authority[vertex], self.next_score[vertex]
        if self.normalized:
            return Row(authority / (self.authority_total.value or 1.0), hub / (self.hub_total.value or 1.0))
        return Row(authority / (self.authority_norm.value or 1.0), self.product[vertex] * self.unit.value)
