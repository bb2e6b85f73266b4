"""A vertex is settled by the first messages that reach it, and finishes, so it never gathers again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pregel import Messages, Rows, Step, Sum, Vertex, VertexId, VertexProgram

NOBODY = VertexId(-1)


class Visit(NamedTuple):
    reached: bool
    distance: int
    parent: VertexId


class Row(NamedTuple):
    distance: int
    parent: VertexId


def path_to(target: int | None, rows: Rows) -> Mapping[str, Any]:
    if target is None:
        return {}
    if rows["distance"].mask[target]:
        return {"path": None}
    parents, path = rows["parent"].filled(NOBODY), [target]
    while parents[path[-1]] != NOBODY:
        path.append(parents[path[-1]])
    return {"path": [rows.key(id) for id in reversed(path)]}


@dataclass(frozen=True)
class BFS(VertexProgram[Visit, VertexId]):
    """The fewest hops from a source along out-edges, and the vertex before each."""

    source: VertexId = field(metadata={"description": "Where to start"})
    target: VertexId | None = field(default=None, metadata={"description": "Stop here, and give the path"})

    found = Sum(int)
    order_by = "distance"

    def combine(self, a: VertexId, b: VertexId) -> VertexId:
        return min(a, b)

    def compute(self, vertex: Vertex[Visit, VertexId], messages: Messages[VertexId]) -> None:
        if not messages and vertex.id != self.source:
            vertex.vote_to_halt()
            return
        parent = NOBODY
        for sender in messages:
            parent = sender
        vertex.value = Visit(True, vertex.superstep, parent)
        self.found.add(vertex.id == self.target)
        vertex.send_to_neighbors(vertex.id)
        vertex.finish()

    def coordinate(self, step: Step) -> None:
        if self.found.value:
            step.halt()

    def output(self, vertex: Vertex[Visit, VertexId]) -> Row | None:
        return Row(vertex.value.distance, vertex.value.parent) if vertex.value.reached else None

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return path_to(self.target, rows)
