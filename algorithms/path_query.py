"""A regular path query (Mendelzon and Wood, "Finding regular simple paths in graph databases", 1995).

It is a breadth-first search of the graph and the pattern's automaton together. A vertex sends the states
that may come next, and each edge passes on those that its label matches. A path may visit a vertex twice.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Edge, EdgeColumn, Messages, Vertex, VertexProgram, on_edge

from .bfs import Sourced
from .path_patterns import Automaton


class Visits(NamedTuple):
    states: int  # a bit for each state in which the search has reached this vertex
    distance: int


class Row(NamedTuple):
    distance: int


@dataclass(frozen=True)
class PathQuery(Sourced, VertexProgram[Visits, int]):
    """The fewest edges on a path from a source whose labels match a pattern, such as `knows+/works_at`.

    Answers: How do I get from here to there?

    Cost: at most a pass over the edges for each label in the pattern, and a superstep for each hop
    """

    pattern: str = field(metadata={"description": "Labels with / | * + ? ( ), and ^ for an edge backwards"})
    label: EdgeColumn[str | None] = field(
        metadata={
            "description": "The edge column with the labels",
            "must_hold": "named",
            "written_in": "pattern",
        }
    )
    named: tuple[str, ...] = field(init=False)  # the labels in the pattern
    labels: tuple[str, ...] = field(init=False)
    following: tuple[int, ...] = field(init=False)
    backward: int = field(init=False)
    accepting: int = field(init=False)

    order_by = "distance"

    def __post_init__(self) -> None:
        automaton = Automaton(self.pattern)
        for name in "labels", "following", "backward", "accepting":
            part = getattr(automaton, name)
            object.__setattr__(self, name, tuple(part) if isinstance(part, list) else part)
        object.__setattr__(self, "named", self.labels[1:])

    @on_edge
    def follow(self, next_states: int, edge: Edge) -> int | None:
        matching = 0
        for state in range(1, len(self.labels)):
            if next_states >> state & 1 and self.label[edge] == self.labels[state]:
                matching |= 1 << state
        return matching if matching else None

    def combine(self, a: int, b: int) -> int:
        return a | b

    def compute(self, vertex: Vertex[Visits, int], messages: Messages[int]) -> None:
        seen, distance = vertex.value
        new = int(self.is_source(vertex.id)) if vertex.superstep == 0 else sum(messages) & ~seen
        vertex.value = Visits(seen | new, distance if seen & self.accepting else vertex.superstep)
        next_states = 0
        for state in range(len(self.following)):
            next_states |= self.following[state] * (new >> state & 1)
        if next_states & ~self.backward:
            vertex.send_to_neighbors(next_states & ~self.backward)
        if next_states & self.backward:
            vertex.send_to_neighbors(next_states & self.backward, "in")
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[Visits, int]) -> Row | None:
        return Row(vertex.value.distance) if vertex.value.states & self.accepting else None
