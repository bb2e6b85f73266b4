"""Hopcroft and Tarjan, "Efficient algorithms for graph manipulation" (1973).

A depth-first search numbers the vertices. A subtree's low point is the least number that an edge leads back
to from inside it. If that is not below the parent's number, the parent cuts the subtree off. If it is above,
so does the edge between them.

The smallest vertex of each connected component searches it alone, in its thread's arrays, so the number of
supersteps does not depend on the graph's diameter. It sends messages only to the articulation points, and
to the vertices beyond a bridge.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import AlgorithmJob, Array, Messages, Property, Rows, Scratch, Table, Vertex, VertexId, step

from .connected_components import ConnectedComponents

UNSEEN = 0  # The search numbers the vertices from 1.
NO_VERTEX = VertexId(-1)


class Bridge(NamedTuple):
    source: VertexId
    target: VertexId


class Row(NamedTuple):
    component: VertexId
    articulation: bool


def merged(a: Row, b: Row) -> Row:
    return Row(max(a.component, b.component), a.articulation or b.articulation)


@dataclass(frozen=True)
class Bridges(ConnectedComponents):
    """The edges and the vertices whose loss would split a component, and the parts that the bridges join.

    Answers: How is the graph built?

    Cost: at most four supersteps, and a pass over the edges on one thread for each connected component
    """

    bridges = Table(Bridge)
    found = Property(Row, initial=Row(NO_VERTEX, False))
    undirected = True

    discovered = Scratch(int)  # by `vertex.number`: when the search came to it
    path, next_edges, low_points = Scratch(int), Scratch(int), Scratch(int)  # by depth
    members = Scratch(int)  # what the search has reached, by `vertex.number`

    @step(combine=merged)
    def cut(self, vertex: Vertex[None, Row], messages: Messages[Row]) -> None:
        for found in messages:
            self.found[vertex] = found
        if vertex.superstep == 0 and self.components[vertex] == vertex.id:
            self.search(vertex)
        vertex.vote_to_halt()

    def search(self, vertex: Vertex[None, Row]) -> None:
        """The front of `members` is a stack of the vertices whose component is not complete.

        A complete component moves to the back, which at the end tells what to clear in `discovered`.
        """
        discovered, members = self.discovered.array(), self.members.array()
        path, next_edges, low_points = self.path.array(), self.next_edges.array(), self.low_points.array()
        path[0] = members[0] = vertex.number
        next_edges[0], low_points[0], discovered[vertex.number] = 0, 1, 1
        depth, count, waiting, complete = 0, 1, 1, len(members)
        while True:
            here, parent = path[depth], path[max(depth - 1, 0)]
            neighbors = vertex.edges_of(vertex.id_of(here))
            place, low = next_edges[depth], low_points[depth]
            while place < len(neighbors) and discovered[neighbors[place]] != UNSEEN:
                if neighbors[place] != parent:
                    low = min(low, discovered[neighbors[place]])
                place += 1
            if place < len(neighbors):
                next_edges[depth], low_points[depth] = place + 1, low
                depth, count = depth + 1, count + 1
                path[depth] = members[waiting] = neighbors[place]
                next_edges[depth], low_points[depth], discovered[neighbors[place]] = 0, count, count
                waiting += 1
                continue
            if depth == 0:
                break
            depth -= 1
            low_points[depth] = min(low_points[depth], low)
            # The root cuts off every subtree, so it is an articulation point only from its second on.
            if low >= discovered[parent] and discovered[here] > 2:
                vertex.send(vertex.id_of(parent), Row(NO_VERTEX, True))
            if low > discovered[parent]:
                ends = vertex.id_of(parent), vertex.id_of(here)
                self.bridges.add(Bridge(min(ends), max(ends)))
                end, moved = complete, -1
                while moved != here:
                    waiting, complete = waiting - 1, complete - 1
                    members[complete] = moved = members[waiting]
                self.name_component(vertex, members[complete:end])
        for member in members[:waiting]:
            discovered[member] = UNSEEN
        for member in members[complete:]:
            discovered[member] = UNSEEN

    def name_component(self, vertex: Vertex[None, Row], members: Array[int]) -> None:
        name = min(vertex.id_of(member) for member in members)
        for member in members:
            vertex.send(vertex.id_of(member), Row(name, False))

    def run(self, job: AlgorithmJob) -> None:
        super().run(job)
        job.run(self.cut)

    def output(self, vertex: Vertex[None, None]) -> Row:  # type: ignore[override]
        """A vertex that was sent no name is in the component of the vertex that searched."""
        name, is_articulation = self.found[vertex]
        return Row(self.components[vertex] if name == NO_VERTEX else name, is_articulation)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        points = np.count_nonzero(rows["articulation"].compressed())
        return {**super().summarize(rows), "articulation_points": points}
