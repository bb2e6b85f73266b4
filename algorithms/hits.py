"""Kleinberg, "Authoritative sources in a hyperlinked environment" (1999).

Hub scores go along the edges in odd supersteps, and authorities go back in even ones. The length by which to
divide is known a superstep later.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Messages, Shared, Step, Sum, Vertex, VertexProgram

from .iteration import AcceleratedIteration, Iterate


class Scores(NamedTuple):
    authority: float  # not scaled
    hub: float  # This and the rest are an `Iterate`.
    product: float
    following: float


class Row(NamedTuple):
    authority: float
    hub: float


@dataclass(frozen=True)
class HITS(AcceleratedIteration, VertexProgram[Scores, float]):
    """Good authorities are linked from good hubs, which link to good authorities. Each kind sums to 1.

    Answers: Which vertices matter most?

    Cost: two passes over the edges for each update, and tens of updates, or on a mesh hundreds
    """

    normalized: bool = field(
        default=True, metadata={"description": "If not, the authorities' squares sum to 1"}
    )

    hubs, authorities, authority_squares = Sum(float), Sum(float), Sum(float)
    hub_total, authority_total, authority_length = Shared(float), Shared(float), Shared(float)
    order_by = "-authority"

    def compute(self, vertex: Vertex[Scores, float], messages: Messages[float]) -> None:
        authority, score, product, following = vertex.value
        hub = Iterate(score, product, following)
        if vertex.superstep == 0:
            self.survey(vertex)
        elif vertex.superstep % 2 == 0:
            authority = self.received(messages) / self.length.value
            self.authorities.add(authority)
            self.authority_squares.add(authority * authority)
            self.spread(vertex, authority, "in")
        else:
            product = self.received(messages) / self.authority_length.value if vertex.superstep > 1 else 1.0
            hub = self.advance(hub, hub.following / self.length.value, product)
            self.hubs.add(hub.following)
            self.spread(vertex, hub.following, "out")
        vertex.value = Scores(authority, hub.score, hub.product, hub.following)

    def coordinate(self, step: Step) -> None:
        updates = step.superstep // 2
        if step.superstep == 0:
            self.choose_unit()
            self.length.value = 1.0
        elif step.superstep % 2 == 0:
            self.authority_total.value = self.authorities.value
            self.authority_length.value = math.sqrt(self.authority_squares.value) or 1.0
        else:
            self.steer(updates, symmetric=True)
            self.hub_total.value = self.hubs.value
            scores_total = abs(self.hubs.value) / self.length.value or 1.0
            self.halt_if_done(step, updates, self.change.value / scores_total < self.tolerance)

    def output(self, vertex: Vertex[Scores, float]) -> Row:
        authority, _, product, hub = vertex.value
        if self.normalized:
            return Row(authority / (self.authority_total.value or 1.0), hub / (self.hub_total.value or 1.0))
        return Row(authority / (self.authority_length.value or 1.0), product * self.unit.value)
