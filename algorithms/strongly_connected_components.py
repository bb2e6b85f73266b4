"""Orzan's colouring method ("On distributed verification and verified distribution", 2004).

It finds components in rounds of three phases, each of which runs until no message is sent.

1. Trim: a vertex with no in-edge or no out-edge left is a component of its own.
2. Colour: the least colour floods forward. A vertex that keeps its own is a root.
3. Claim: what reaches a root within its colour is the root's component. Its least id floods with the claim.

Colours are scrambled ids. With the ids themselves, an ascending chain would lose one component a round.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Messages, Rows, Shared, Step, Vertex, VertexId, VertexProgram

from .connected_components import IDS, Row, component_sizes

TRIM, COLOUR, CLAIM = range(3)
IN_EDGE, OUT_EDGE = 1, 1 << 32  # One int counts the edges of both kinds.


class Mark(NamedTuple):
    colour: int
    label: int  # -1 until the vertex's component is known
    lost: int  # its edges to vertices that have finished


class News(NamedTuple):
    least: int  # a colour, or a claim
    lost: int


def own_colour(id: int) -> int:
    return id * 2654435761 % 2**32  # The factor is odd, so no two ids share a colour.


@dataclass(frozen=True)
class StronglyConnectedComponents(VertexProgram[Mark, News]):
    """Labels each vertex with the smallest key that it both reaches and is reached from.

    Answers: Which vertices belong together?

    Cost: a few passes over the edges for each link of the longest chain of components
    """

    phase = Shared(int)
    phase_began = Shared(int)

    def combine(self, a: News, b: News) -> News:
        return News(min(a.least, b.least), a.lost + b.lost)

    def compute(self, vertex: Vertex[Mark, News], messages: Messages[News]) -> None:
        colour, label, lost = Mark(0, -1, 0) if vertex.superstep == 0 else vertex.value
        first, heard = vertex.superstep == self.phase_began.value, 0
        for news in messages:
            heard, lost = news.least, lost + news.lost
        if self.phase.value == TRIM:
            left = min(vertex.in_degree - lost % OUT_EDGE, vertex.out_degree - lost // OUT_EDGE)
            if label < 0 and (left == 0 or (left == 1 and vertex.has_edge(vertex.id))):
                label = vertex.id
            if label >= 0:
                vertex.send_to_neighbors(News(0, IN_EDGE))
                vertex.send_to_neighbors(News(0, OUT_EDGE), "in")
                vertex.finish()
        elif self.phase.value == COLOUR:
            if first or heard < colour:
                colour = own_colour(vertex.id) if first else heard
                vertex.send_to_neighbors(News(colour, 0))
        # A claim holds its colour negated: a vertex hears of none greater than its own, which it wants.
        elif colour == (own_colour(vertex.id) if first else -(heard // IDS)):
            claim = vertex.id if first else min(heard % IDS, vertex.id)
            if not 0 <= label <= claim:
                label = claim
                vertex.send_to_neighbors(News(label - colour * IDS, 0), "in")
        vertex.value = Mark(colour, label, lost)
        vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        if not step.messages:
            self.phase.value = (self.phase.value + 1) % 3
            self.phase_began.value = step.superstep + 1
            step.wake_all()

    def output(self, vertex: Vertex[Mark, News]) -> Row:
        return Row(VertexId(vertex.value.label))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return component_sizes(rows)
