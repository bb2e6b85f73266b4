"""Kleinberg, "Authoritative sources in a hyperlinked environment" (1999).

An update has two halves. Each authority becomes the sum of the hubs that link to it, and then each hub the
sum of the authorities that it links to. The scores that iteration.py advances are the hubs'.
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
        default=True, metadata={"description": "If not, the authorities' squares sum to 1"}
    )

    authority = Property(float)  # not scaled
    total = Sum(float)
    hub_total, authority_total, authority_length = Shared(float), Shared(float), Shared(float)
    order_by = "-authority"

    @step(combine=operator.add, on_edge=times_weight)
    def reinforce(self, vertex: Scored, messages: Messages[float]) -> None:
        if vertex.superstep == 0:
            self.rate_as_hub(vertex, 1.0)
        elif vertex.superstep % 2:
            self.rate_as_authority(vertex, self.received(messages) / self.length.value)
        else:
            self.rate_as_hub(vertex, self.received(messages) / self.authority_length.value)

    def rate_as_authority(self, vertex: Scored, authority: float) -> None:
        self.authority[vertex] = authority
        self.total.add(authority)
        self.squares.add(authority * authority)
        self.spread(vertex, authority, "in")

    def rate_as_hub(self, vertex: Scored, product: float) -> None:
        self.advance(vertex, self.following[vertex] / self.length.value, product)
        self.total.add(self.following[vertex])
        self.spread(vertex, self.following[vertex], "out")

    def run(self, job: AlgorithmJob) -> None:
        least_weight, streak = self.choose_unit(job), 0
        self.length.value = 1.0
        for superstep in job.iterate(self.reinforce):
            updates, rated_authorities = divmod(superstep, 2)
            total, length = self.total.value, math.sqrt(self.squares.value) or 1.0
            if rated_authorities:
                self.authority_total.value, self.authority_length.value = total, length
                continue
            self.hub_total.value, self.length.value = total, length
            if updates >= PLAIN_UPDATES and least_weight >= 0:
                streak = self.accelerate(streak)
            change = self.change.value / (abs(total) / length or 1.0)  # as if the hubs summed to 1
            if self.is_done(job, updates, change < self.tolerance):
                return

    def output(self, vertex: Scored) -> Row:
        authority, hub = self.authority[vertex], self.following[vertex]
        if self.normalized:
            return Row(authority / (self.authority_total.value or 1.0), hub / (self.hub_total.value or 1.0))
        return Row(authority / (self.authority_length.value or 1.0), self.product[vertex] * self.unit.value)
