"""Moore, "The shortest path through a maze" (1959).

A vertex is settled by the first message that reaches it. Any sender will do as its parent. So when the
frontier is large, a vertex reads its in-edges only until it finds one sender, as in Beamer and others (2012).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pregel import Algorithm, AlgorithmJob, Messages, Property, Rows, Sum, Vertex, VertexId, first, step

NO_VERTEX = VertexId(-1)
UNREACHED = -1


class Row(NamedTuple):
    distance: int
    parent: VertexId


def path_to(target: int | None, rows: Rows) -> Mapping[str, Any]:
    if target is None:
        return {}
    if rows["distance"].mask[target]:
        return {"path": None}
    parents, path = rows["parent"].filled(NO_VERTEX), [target]
    while parents[path[-1]] != NO_VERTEX:
        path.append(parents[path[-1]])
    return {"path": [rows.key(id) for id in reversed(path)]}


@dataclass(frozen=True)
class Sourced:
    """Users may give `source` several times. It then holds the first, and `more_sources` the others."""

    source: VertexId = field(
        metadata={"description": "The vertices to start from", "min_length": 1, "rest": "more_sources"}
    )
    more_sources: tuple[VertexId, ...] | None = field(default=None, kw_only=True)

    def is_source(self, id: int) -> bool:
        return id == self.source or (self.more_sources is not None and id in self.more_sources)


@dataclass(frozen=True)
class BFS(Sourced, Algorithm):
    """The fewest hops from any of the sources, and the vertex before each.

    Answers: How do I get from here to there?

    Cost: a pass over the edges, and a superstep for each hop
    """

    target: VertexId | None = field(default=None, metadata={"description": "Stop here, and give the path"})
    direction: Literal["out", "in", "both"] = field(
        default="out", metadata={"description": "Which way to follow edges"}
    )
    max_depth: int | None = field(
        default=None, metadata={"ge": 0, "description": "Stop after this many hops"}
    )

    distance, parent = Property(int, initial=UNREACHED), Property(VertexId, initial=NO_VERTEX)
    found = Sum(int)
    order_by = "distance"

    @step(combine=first)
    def search(self, vertex: Vertex[None, VertexId], messages: Messages[VertexId]) -> None:
        if not self.found.value:
            self.distance[vertex] = vertex.superstep
            for sender in messages:
                self.parent[vertex] = sender
            if vertex.id == self.target:
                self.found.add(1)
            if vertex.superstep != self.max_depth:
                vertex.send_to_neighbors(vertex.id, self.direction)
        vertex.finish()

    @step(combine=first)
    def trace(self, vertex: Vertex[None, VertexId], messages: Messages[VertexId]) -> None:
        """Goes back from the target, and gives each vertex on the way its smallest possible parent."""
        if (nearer := self.distance[vertex] - 1) >= 0:
            if self.direction != "in":
                for edge in vertex.in_edges:
                    if self.distance[edge.source] == nearer:
                        self.parent[vertex] = min(self.parent[vertex], edge.source)
            if self.direction != "out":
                for edge in vertex.edges:
                    if self.distance[edge.target] == nearer:
                        self.parent[vertex] = min(self.parent[vertex], edge.target)
            vertex.send(self.parent[vertex], vertex.id)
        vertex.finish()

    def run(self, job: AlgorithmJob) -> None:
        job.run(self.search, start=[self.source, *(self.more_sources or ())])
        if self.target is not None and self.found.value:
            job.run(self.trace, start=[self.target])

    def output(self, vertex: Vertex[None, None]) -> Row | None:
        return None if self.distance[vertex] == UNREACHED else Row(self.distance[vertex], self.parent[vertex])

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return path_to(self.target, rows)
