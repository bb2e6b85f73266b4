"""Multistep (Slota, Rajamanickam and Madduri, 2014), with the colouring of Orzan (2004).

A search forward and back from a busy pivot finds the giant component. Each further round trims the vertices
that lie on no cycle, floods colours forward, and gives each colour's root the vertices of that colour which
reach it. The rest of each colour is a piece, which the next round treats as a graph of its own.

Most is found when components downstream have the lower colours, as in Kosaraju's method. So the vertices that
the last flood reached latest draw lowest. If that flood does not end soon, all draw evenly instead.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import AlgorithmJob, Edge, Messages, Property, Vertex, VertexId, first, step

from .connected_components import Busiest, Components

SHORT_FLOOD = 16  # supersteps


class Color(NamedTuple):
    lot: float
    root: VertexId


class Degrees(NamedTuple):
    into: int
    out: int


def added(a: Degrees, b: Degrees) -> Degrees:
    return Degrees(a.into + b.into, a.out + b.out)


@dataclass(frozen=True)
class StronglyConnectedComponents(Components):
    """Labels each vertex with the smallest key that it both reaches and is reached from.

    Answers: Which vertices belong together?

    Cost: a few passes over the edges for each round, and a superstep for each hop of a flood
    """

    open, left, depth = Property(bool, initial=True), Property(Degrees), Property(int)
    color, piece = Property(Color, initial=Color(0.0, VertexId(-1))), Property(VertexId)

    @step
    def find_pivot(self, vertex: Vertex[None, None]) -> None:
        self.busiest.add(Busiest(vertex.in_degree * vertex.out_degree, vertex.id))

    @step(combine=first)
    def search(self, vertex: Vertex[None, bool], messages: Messages[bool], pivot: VertexId) -> None:
        self.color[vertex], self.depth[vertex] = Color(0.0, pivot), vertex.superstep
        vertex.send_to_neighbors(True)
        vertex.finish()

    @step
    def claim(self, vertex: Vertex[None, VertexId], messages: Messages[VertexId]) -> None:
        root = self.color[vertex].root
        if root == vertex.id or root in messages:
            self.open[vertex] = False
            self.components.union(vertex.id, root)
            vertex.send_to_neighbors(root, "in")
            vertex.finish()
        vertex.vote_to_halt()

    @step(combine=added)
    def trim(self, vertex: Vertex[None, Degrees], messages: Messages[Degrees]) -> None:
        """Closes each vertex that is left with no edge from another open one, or with no edge to one."""
        if vertex.superstep == 0:
            self.piece[vertex] = self.color[vertex].root
            self.left[vertex] = Degrees(
                sum(self.open[edge.source] and edge.source != vertex.id for edge in vertex.in_edges),
                sum(self.open[edge.target] and edge.target != vertex.id for edge in vertex.edges),
            )
        for change in messages:
            self.left[vertex] = added(self.left[vertex], change)
        if min(self.left[vertex]) == 0:
            self.open[vertex] = False
            vertex.send_to_neighbors(Degrees(-1, 0))
            vertex.send_to_neighbors(Degrees(0, -1), "in")
            vertex.finish()
        vertex.vote_to_halt()

    def within_piece(self, color: Color, edge: Edge) -> Color | None:
        return color if self.piece[edge.source] == self.piece[edge.target] else None

    @step(combine=min, on_edge=within_piece)
    def flood(self, vertex: Vertex[None, Color], messages: Messages[Color], by_depth: bool) -> None:
        """Each vertex takes the least colour that reaches it."""
        head_start = self.depth[vertex] if by_depth else 0
        color = Color(vertex.random() - head_start, vertex.id) if vertex.superstep == 0 else min(messages)
        if vertex.superstep == 0 or color < self.color[vertex]:
            self.color[vertex], self.depth[vertex] = color, vertex.superstep
            vertex.send_to_neighbors(color)
        vertex.vote_to_halt()

    def run(self, job: AlgorithmJob) -> None:
        job.run(self.find_pivot)
        pivot = self.busiest.value.id
        job.run(self.search, start=[pivot], pivot=pivot)
        job.run(self.claim, start=[pivot])
        while job.run(self.trim, where=self.open).vertices:
            if not job.run(self.flood, where=self.open, supersteps=SHORT_FLOOD, by_depth=True).converged:
                job.run(self.flood, where=self.open, by_depth=False)
            job.run(self.claim, where=self.open)
