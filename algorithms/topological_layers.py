"""Kahn, "Topological sorting of large networks" (1962). A vertex is placed once all its in-neighbours are."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Messages, Rows, Vertex, VertexProgram


class Progress(NamedTuple):
    placed: int  # how many of its in-edges come from vertices that have a layer
    layer: int


class Row(NamedTuple):
    layer: int


@dataclass(frozen=True)
class TopologicalLayers(VertexProgram[Progress, int]):
    """The longest path to each vertex, so that every edge leads to a later layer. Null on and after a cycle.

    Answers: How is the graph built?

    Cost: a pass over the edges, and a superstep for each layer
    """

    order_by = "layer"
    combine = operator.add

    def compute(self, vertex: Vertex[Progress, int], messages: Messages[int]) -> None:
        vertex.value = Progress(vertex.value.placed + sum(messages), vertex.superstep)
        if vertex.value.placed == vertex.in_degree:
            vertex.send_to_neighbors(1)
            vertex.finish()
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[Progress, int]) -> Row | None:
        return Row(vertex.value.layer) if vertex.value.placed == vertex.in_degree else None

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"acyclic": not rows["layer"].mask.any()}
