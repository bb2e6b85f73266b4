"""Multistep (Slota, Rajamanickam and Madduri, 2014), with the colouring of Orzan (2004).

A forward and a backward search from a pivot of high degree find the giant component. Each further round has
three steps. `trim` removes vertices that lie on no cycle. `flood` gives each vertex the least colour that
reaches it. `collect` searches backwards from each colour's root, within that colour, and finds the root's
component. What remains of each colour is a subgraph that the next round treats separately.

A round finds the most components if those downstream have the lower colours, as in Kosaraju's method. So the
vertices that the last flood reached latest start with the lowest. If that makes the flood long, it starts
again with random colours.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import AlgorithmJob, Edge, Messages, Property, Sum, Vertex, VertexId, first, step

from .connected_components import Components, Hub

SHORT_FLOOD = 16  # supersteps


class Color(NamedTuple):
    rank: float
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

    unassigned, degrees, depth = Property(bool, initial=True), Property(Degrees), Property(int)
    color, subgraph = Property(Color, initial=Color(0.0, VertexId(-1))), Property(VertexId)
    untrimmed = Sum(int)

    @step
    def find_pivot(self, vertex: Vertex[None, None]) -> None:
        self.hub.add(Hub(vertex.in_degree * vertex.out_degree, vertex.id))

    @step(combine=first)
    def search(self, vertex: Vertex[None, bool], messages: Messages[bool], pivot: VertexId) -> None:
        self.color[vertex], self.depth[vertex] = Color(0.0, pivot), vertex.superstep
        vertex.send_to_neighbors(True)
        vertex.finish()

    @step
    def collect(self, vertex: Vertex[None, VertexId], messages: Messages[VertexId]) -> None:
        root = self.color[vertex].root
        if root == vertex.id or root in messages:
            self.unassigned[vertex] = False
            self.components.union(vertex.id, root)
            vertex.send_to_neighbors(root, "in")
            vertex.finish()
        vertex.vote_to_halt()

    @step(combine=added)
    def trim(self, vertex: Vertex[None, Degrees], messages: Messages[Degrees]) -> None:
        """A vertex with no in-edge or no out-edge among the unassigned vertices is a component by itself."""
        if vertex.superstep == 0:
            self.untrimmed.add(1)
            self.subgraph[vertex] = self.color[vertex].root
            self.degrees[vertex] = Degrees(
                sum(self.unassigned[edge.source] and edge.source != vertex.id for edge in vertex.in_edges),
                sum(self.unassigned[edge.target] and edge.target != vertex.id for edge in vertex.edges),
            )
        for change in messages:
            self.degrees[vertex] = added(self.degrees[vertex], change)
        if min(self.degrees[vertex]) == 0:
            self.untrimmed.add(-1)
            self.unassigned[vertex] = False
            vertex.send_to_neighbors(Degrees(-1, 0))
            vertex.send_to_neighbors(Degrees(0, -1), "in")
            vertex.finish()
        vertex.vote_to_halt()

    def within_subgraph(self, color: Color, edge: Edge) -> Color | None:
        return color if self.subgraph[edge.source] == self.subgraph[edge.target] else None

    @step(combine=min, on_edge=within_subgraph)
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
        pivot = self.hub.value.id
        job.run(self.search, start=[pivot], pivot=pivot)
        job.run(self.collect, start=[pivot])
        job.run(self.trim, where=self.unassigned)
        while self.untrimmed.value:
            short_flood = job.run(self.flood, where=self.unassigned, supersteps=SHORT_FLOOD, by_depth=True)
            if not short_flood.converged:
                job.run(self.flood, where=self.unassigned, by_depth=False)
            job.run(self.collect, where=self.unassigned)
            job.run(self.trim, where=self.unassigned)
