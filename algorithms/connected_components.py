"""Floods the smallest id, and takes shortcuts once the graph proves to be wide.

Flooding alone needs as many supersteps as the graph's diameter. A label is a vertex, though, so
labels form trees: a vertex can pass a better label up to its old one, and ask its label for that
one's label. Distances then halve, and a path of a million vertices takes about 50 supersteps.
A combiner would merge the questions away, so there is none.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import Messages, Rows, Sum, Vertex, VertexId, VertexProgram

FLOOD_ONLY = 8  # supersteps; most real graphs are done by then


class Row(NamedTuple):
    component: VertexId


def component_sizes(rows: Rows) -> Mapping[str, Any]:
    sizes = np.bincount(rows["component"].compressed(), minlength=1)
    return {"components": np.count_nonzero(sizes), "largest": sizes.max()}


@dataclass(frozen=True)
class ConnectedComponents(VertexProgram[int, int]):
    """Labels each vertex with the smallest key that it is connected to, whatever the edges' direction."""

    changed = Sum(int)

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        """A message is a label or, if negative, `~id` of a vertex that asks for ours."""
        old = label = vertex.value if vertex.superstep else vertex.id
        for message in messages:
            label = min(label, message if message >= 0 else old)
        vertex.value = label
        if label < old or vertex.superstep == 0:
            self.changed.add(1)
            vertex.send_to_neighbors(label, "both")
        if vertex.superstep >= FLOOD_ONLY:
            self.shortcut(vertex, messages, old)
        elif label == 0:
            vertex.finish()  # it can hear nothing smaller, and so need not listen
        if vertex.superstep < FLOOD_ONLY or self.changed.value == 0:
            vertex.vote_to_halt()

    def shortcut(self, vertex: Vertex[int, int], messages: Messages[int], old: int) -> None:
        label = vertex.value
        if label < old:
            vertex.send(old, label)
        if label < vertex.id:
            for message in messages:
                if message < 0:
                    vertex.send(~message, label)
            if self.changed.value:
                vertex.send(label, ~vertex.id)

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(VertexId(vertex.value))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return component_sizes(rows)
