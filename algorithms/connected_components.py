"""Floods the smallest label, and takes shortcuts once the graph proves to be wide.

The busiest vertex has the smallest label of all, and a head start. In most real graphs it claims nearly
everything in a few supersteps, and a vertex that it claims need not listen again.

Flooding alone needs as many supersteps as the graph's diameter. A label is a vertex, though, so
labels form trees: a vertex can pass a better label up to its old one, and ask its label for that
one's label. Distances then halve, and a path of a million vertices takes about 50 supersteps.
A combiner would merge the questions away, so there is none.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import Max, Messages, Min, Rows, Shared, Step, Sum, Vertex, VertexId, VertexProgram

HUB = 0  # the busiest vertex's label; any other vertex's is its id plus one
ALL_FLOOD, SHORTCUTS = 5, 12  # the supersteps at which they begin
BUSY = 32  # Only vertices of this degree stay awake to hear whether they are the busiest, if there are any.
IDS = 1 << 31  # more than any id


class Row(NamedTuple):
    component: VertexId


def component_sizes(rows: Rows) -> Mapping[str, Any]:
    sizes = np.bincount(rows["component"].compressed(), minlength=1)
    return {"components": np.count_nonzero(sizes), "largest": sizes.max()}


@dataclass(frozen=True)
class ConnectedComponents(VertexProgram[int, int]):
    """Labels each vertex with the smallest key that it is connected to, whatever the edges' direction."""

    busiest = Max(int)  # by degree, then id
    changed = Sum(int)
    claimed = Min(int)
    least_claimed = Shared(int)

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        """A message is a label or, if negative, `~id` of a vertex that asks for ours."""
        superstep = vertex.superstep
        if superstep == 0:
            degree = vertex.out_degree + vertex.in_degree
            vertex.value = vertex.id + 1
            self.busiest.add(degree * IDS + vertex.id)
            if degree < BUSY:
                vertex.vote_to_halt()
            return
        old = vertex.value
        label = HUB if superstep == 1 and vertex.id == self.busiest.value % IDS else old
        for message in messages:
            label = min(label, message if message >= 0 else old)
            if label == HUB:
                break  # No label is smaller, and messages that are not read are never fetched.
        vertex.value = label
        if label < old or superstep == ALL_FLOOD:
            self.changed.add(1)
            vertex.send_to_neighbors(label, "both")
        if label == HUB:
            self.claimed.add(vertex.id)

        if superstep >= SHORTCUTS:
            self.shortcut(vertex, messages, old)
        elif label == HUB:
            vertex.finish()
        else:
            vertex.vote_to_halt()

    def shortcut(self, vertex: Vertex[int, int], messages: Messages[int], old: int) -> None:
        label = vertex.value
        if label < old:
            vertex.send(old - 1, label)
        if label <= vertex.id:
            for message in messages:
                if message < 0:
                    vertex.send(~message, label)
            if self.changed.value and label != HUB:
                vertex.send(label - 1, ~vertex.id)
        if self.changed.value == 0:
            vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        if step.superstep == 0:
            if self.busiest.value < BUSY * IDS:
                step.wake_all()
        elif step.superstep == ALL_FLOOD - 1 or (step.superstep < ALL_FLOOD and not step.messages):
            step.wake_all()
        if step.superstep == 1 or self.claimed.value < self.least_claimed.value:
            self.least_claimed.value = self.claimed.value

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(VertexId(self.least_claimed.value if vertex.value == HUB else vertex.value - 1))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return component_sizes(rows)
