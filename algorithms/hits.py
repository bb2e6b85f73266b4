"""Kleinberg, "Authoritative sources in a hyperlinked environment" (1999).

Hub scores go along the edges in even supersteps, and authorities go back in odd ones. The sum by which to
divide is known a superstep later.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Messages, Shared, Step, Sum, Vertex, VertexProgram

from .iteration import PowerIteration


class Scores(NamedTuple):
    authority: float
    hub: float
    sent: float  # the newer of the two, not yet scaled


class Row(NamedTuple):
    authority: float
    hub: float


@dataclass(frozen=True)
class HITS(PowerIteration, VertexProgram[Scores, float]):
    """Good authorities are linked from good hubs, which link to good authorities. Each kind sums to 1.

    Answers: Which vertices matter most?

    Cost: two passes over the edges for each update, and tens of updates
    """

    normalized: bool = field(
        default=True, metadata={"description": "If not, the authorities' squares sum to 1"}
    )

    total, squares = Sum(float), Sum(float)
    hub_total = Shared(float)
    order_by = "-authority"

    def compute(self, vertex: Vertex[Scores, float], messages: Messages[float]) -> None:
        authority, hub, sent = vertex.value
        total = self.total.value or 1.0
        if vertex.superstep % 2:
            self.change.add(abs(sent / total - hub))
            hub = sent / total
        else:
            authority = sent / total
        sent = sum(messages) / total if vertex.superstep else 1.0
        self.total.add(sent)
        self.squares.add(authority * authority)
        vertex.value = Scores(authority, hub, sent)
        vertex.send_to_neighbors(sent, "in" if vertex.superstep % 2 else "out")

    def coordinate(self, step: Step) -> None:
        if step.superstep % 2:
            self.halt_if_done(step, step.superstep // 2)
        else:
            self.hub_total.value = self.total.value

    def output(self, vertex: Vertex[Scores, float]) -> Row:
        authority, hub, _ = vertex.value
        length = math.sqrt(self.squares.value) or 1.0
        return (
            Row(authority, hub)
            if self.normalized
            else Row(authority / length, hub * self.hub_total.value / length)
        )
