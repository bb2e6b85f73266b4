"""Claims the giant component cheaply, and then floods the smallest label through what is left.

As in Afforest (Sutton and others, 2018), most edges are never read. The busiest vertex claims its
neighbours, and every other vertex looks only until it finds a claimed one.

Flooding alone needs as many supersteps as the graph's diameter. A label is a vertex, though, so labels form
trees: a vertex passes a better label up to its old one, and takes its label's label (Shiloach and Vishkin,
1982). Distances then halve, and a path of a million vertices takes about 50 supersteps.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import Max, Messages, Min, Rows, Shared, Step, Sum, Vertex, VertexId, VertexProgram

CLAIMED = -1  # the label of the busiest vertex's component; any other vertex's begins as its id plus one
SURVEY, CALL, CLAIM, LOOK, FLOOD = range(5)  # the supersteps; vertices look once more as the flood begins
BUSY = 32  # Only vertices of this degree stay awake to learn which is the busiest, unless there are none.
IDS = 1 << 31  # more than any id


class Row(NamedTuple):
    component: VertexId


def component_sizes(rows: Rows) -> Mapping[str, Any]:
    sizes = np.bincount(rows["component"].compressed(), minlength=1)
    return {"components": np.count_nonzero(sizes), "largest": sizes.max()}


@dataclass(frozen=True)
class ConnectedComponents(VertexProgram[int, int]):
    """Labels each vertex with the smallest key that it is connected to, whatever the edges' direction.

    Answers: Which vertices belong together?

    Cost: a few passes over the vertices, and some tens over the edges of a wide graph
    """

    busiest = Max(int)  # by degree, then id
    changed = Sum(int)
    claimed = Min(int)
    least_claimed = Shared(int)
    combine = min

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        """A value of zero stands for the vertex's first label, which saves writing and publishing those."""
        superstep, old = vertex.superstep, vertex.value or vertex.id + 1
        if superstep < CLAIM:
            self.find_busiest(vertex)
            return
        label = CLAIMED if LOOK <= superstep <= FLOOD and self.sees_claim(vertex) else old
        for message in messages:
            label = min(label, message)
        if superstep > FLOOD and label != CLAIMED:
            label = min(label, vertex.value_of(label - 1) or label)
        vertex.value = label
        if superstep == FLOOD or (superstep > FLOOD and label < old):
            self.changed.add(1)
            vertex.send_to_neighbors(label, "both")
            if old - 1 != vertex.id:
                vertex.send(old - 1, label)
        if label == CLAIMED:
            self.claimed.add(vertex.id)
            vertex.finish()
        elif superstep > FLOOD and (label - 1 == vertex.id or not self.changed.value):
            vertex.vote_to_halt()

    def find_busiest(self, vertex: Vertex[int, int]) -> None:
        degree = vertex.out_degree + vertex.in_degree
        if vertex.superstep == SURVEY:
            self.busiest.add(degree * IDS + vertex.id)
        elif vertex.id == self.busiest.value % IDS:
            self.claim_neighbors(vertex)
        if vertex.superstep == CALL or degree < BUSY:
            vertex.vote_to_halt()

    def claim_neighbors(self, vertex: Vertex[int, int]) -> None:
        vertex.send(vertex.id, CLAIMED)
        vertex.send_to_neighbors(CLAIMED, "both")

    def sees_claim(self, vertex: Vertex[int, int]) -> bool:
        for edge in vertex.edges:
            if vertex.value_of(edge.target) == CLAIMED:
                return True
        for edge in vertex.in_edges:  # noqa: SIM110  (`any` is not compiled.)
            if vertex.value_of(edge.source) == CLAIMED:
                return True
        return False

    def coordinate(self, step: Step) -> None:
        if step.superstep == CLAIM or (step.superstep == SURVEY and self.busiest.value < BUSY * IDS):
            step.wake_all()
        if step.superstep == SURVEY or self.claimed.value < self.least_claimed.value:
            self.least_claimed.value = self.claimed.value

    def output(self, vertex: Vertex[int, int]) -> Row:
        label = vertex.value or vertex.id + 1
        return Row(VertexId(self.least_claimed.value if label == CLAIMED else label - 1))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return component_sizes(rows)
