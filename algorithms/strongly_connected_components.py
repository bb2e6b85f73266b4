"""Removes components in rounds of three phases, each of which runs until no message is sent.

1. Trim: a vertex without in-edges or without out-edges is a component of its own.
2. Colour: the least colour floods forward. A vertex that keeps its own is a root.
3. Claim: what reaches a root within its colour is the root's component. Its least id floods with the claim.

Colours are scrambled ids. With the ids themselves, an ascending chain would lose one component a round.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Messages, Rows, Shared, Step, Vertex, VertexId, VertexProgram

from .connected_components import Row, component_sizes

TRIM, COLOUR, CLAIM = range(3)


class Mark(NamedTuple):
    colour: int
    label: int  # -1 until the vertex's component is known


def own_colour(id: int) -> int:
    return id * 2654435761 % 2**32  # the factor is odd, so no two ids share a colour


@dataclass(frozen=True)
class StronglyConnectedComponents(VertexProgram[Mark, Mark]):
    """Labels each vertex with the smallest key that it both reaches and is reached from.

    Answers: Which vertices belong together?

    Cost: a few passes over the edges for each link of the longest chain of components
    """

    phase = Shared(int)
    phase_began = Shared(int)

    def combine(self, a: Mark, b: Mark) -> Mark:
        """Claims carry their colour negated: a vertex hears of none greater than its own, which it wants."""
        return a if a <= b else b

    def compute(self, vertex: Vertex[Mark, Mark], messages: Messages[Mark]) -> None:
        if vertex.superstep == 0:
            vertex.value = Mark(0, -1)
        first = vertex.superstep == self.phase_began.value
        colour, label = vertex.value
        if self.phase.value == TRIM:
            self.trim(vertex)
        elif self.phase.value == COLOUR:
            least = own_colour(vertex.id) if first else colour
            for message in messages:
                least = min(least, message.colour)
            if first or least < colour:
                vertex.value = Mark(least, -1)
                vertex.send_to_neighbors(vertex.value)
        else:
            claim = vertex.id if first and colour == own_colour(vertex.id) else -1
            for message in messages:
                claim = min(message.label, vertex.id) if message.colour == -colour else -1
            if claim >= 0 and not 0 <= label <= claim:
                vertex.value = Mark(colour, claim)
                vertex.send_to_neighbors(Mark(-colour, claim), "in")
        vertex.vote_to_halt()

    def trim(self, vertex: Vertex[Mark, Mark]) -> None:
        if vertex.value.label < 0 and min(vertex.in_degree, vertex.out_degree) <= vertex.has_edge(vertex.id):
            vertex.value = Mark(0, vertex.id)
        if vertex.value.label >= 0:
            vertex.send_to_neighbors(vertex.value, "both")
            vertex.remove()

    def coordinate(self, step: Step) -> None:
        if not step.messages:
            self.phase.value = (self.phase.value + 1) % 3
            self.phase_began.value = step.superstep + 1
            step.wake_all()

    def output(self, vertex: Vertex[Mark, Mark]) -> Row:
        return Row(VertexId(vertex.value.label))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return component_sizes(rows)
