"""Moore, "The shortest path through a maze" (1959).

A vertex is settled by the first messages that reach it, and finishes, so it never gathers again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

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
class Sourced:
    """Given several sources, `source` keeps the first."""

    source: VertexId = field(
        metadata={"description": "Where to start", "min_length": 1, "rest": "more_sources"}
    )
    more_sources: tuple[VertexId, ...] | None = field(default=None, kw_only=True)

    def is_source(self, id: int) -> bool:
        return id == self.source or (self.more_sources is not None and id in self.more_sources)


@dataclass(frozen=True)
class BFS(Sourced, VertexProgram[Visit, VertexId]):
    """The fewest hops from any of the sources, and the vertex before each.

    Answers: How do I get from here to there?

    Cost: a pass over the edges, and a superstep for each hop
    """

    target: VertexId | None = field(default=None, metadata={"description": "Stop here, and give the path"})
    direction: Literal["out", "in", "both"] = field(
        default="out", kw_only=True, metadata={"description": "Which way to follow edges"}
    )
    max_depth: int | None = field(
        default=None, kw_only=True, metadata={"ge": 0, "description": "Go no farther"}
    )

    found = Sum(int)
    order_by = "distance"
    combine = min
    coordinate_always = False

    def compute(self, vertex: Vertex[Visit, VertexId], messages: Messages[VertexId]) -> None:
        if not messages and (vertex.superstep > 0 or not self.is_source(vertex.id)):
            vertex.vote_to_halt()
            return
        parent = NOBODY
        for sender in messages:
            parent = sender
        vertex.value = Visit(True, vertex.superstep, parent)
        if vertex.id == self.target:
            self.found.add(1)
        if vertex.superstep != self.max_depth:
            vertex.send_to_neighbors(vertex.id, self.direction)
        vertex.finish()

    def coordinate(self, step: Step) -> None:
        if self.found.value:
            step.halt()

    def output(self, vertex: Vertex[Visit, VertexId]) -> Row | None:
        return Row(vertex.value.distance, vertex.value.parent) if vertex.value.reached else None

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return path_to(self.target, rows)
