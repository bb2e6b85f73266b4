"""Finds k-cores by changing the graph: at level k, vertices with at most k neighbours left are removed.

A removal wakes only the neighbours, whose degrees have fallen. All wake when the level rises, and if
that removes nothing, the level jumps to the least degree.

    pregel run examples/peeling.py
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Min, Shared, Step, Sum, Vertex, VertexProgram


class Row(NamedTuple):
    core: int


@dataclass(frozen=True)
class Peeling(VertexProgram[int, bool]):
    """The largest k for which a vertex is in a subgraph where all have k neighbours or more."""

    removed = Sum(int)
    least_degree = Min(int)
    level = Shared(int)
    peeling = Shared(bool)
    undirected = True
    order_by = "-core"

    def combine(self, a: bool, b: bool) -> bool:
        return a

    def compute(self, vertex: Vertex[int, bool], messages: Messages[bool]) -> None:
        if vertex.out_degree <= self.level.value:
            vertex.value = self.level.value
            self.removed.add(1)
            vertex.send_to_neighbors(True)
            vertex.remove()
        else:
            self.least_degree.add(vertex.out_degree)
            vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        if not step.messages:
            fruitless = not (self.peeling.value or self.removed.value)
            self.level.value = self.least_degree.value if fruitless else self.level.value + 1
            step.wake_all()
        self.peeling.value = step.messages > 0

    def output(self, vertex: Vertex[int, bool]) -> Row:
        return Row(vertex.value)
