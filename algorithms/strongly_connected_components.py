"""Orzan's colouring method ("On distributed verification and verified distribution", 2004).

Each round trims the vertices that lie on no cycle, floods colours forward, and gives each colour's root the
vertices of that colour which reach it. Colours are drawn by lot, so that a chain of components is cut into
ever shorter pieces, where ids in rising order would settle only one in each round.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Algorithm, AlgorithmJob, Messages, Property, Rows, Sets, Vertex, step

from .connected_components import Row, component_sizes

IDS = 1 << 31  # more than any id


class Lost(NamedTuple):
    in_edges: int
    out_edges: int


def added(a: Lost, b: Lost) -> Lost:
    return Lost(a.in_edges + b.in_edges, a.out_edges + b.out_edges)


def drawn_color(vertex: Vertex[None, int]) -> int:
    """It ends in its root's id, so no two are equal. Busy vertices draw low, as they reach the most."""
    return int(IDS * vertex.random() / vertex.in_degree / vertex.out_degree) * IDS + vertex.id


@dataclass(frozen=True)
class StronglyConnectedComponents(Algorithm):
    """Labels each vertex with the smallest key that it both reaches and is reached from.

    Answers: Which vertices belong together?

    Cost: a few passes over the edges for each round, and about log n rounds on a chain of components
    """

    open, claimed = Property(bool, initial=True), Property(bool)
    lost, color = Property(Lost), Property(int)
    components = Sets()

    @step(combine=added)
    def trim(self, vertex: Vertex[None, Lost], messages: Messages[Lost]) -> None:
        """Closes the claimed vertices, and then any that is left without an in-edge or an out-edge."""
        for news in messages:
            self.lost[vertex] = added(self.lost[vertex], news)
        left = min(
            vertex.in_degree - self.lost[vertex].in_edges, vertex.out_degree - self.lost[vertex].out_edges
        )
        if self.claimed[vertex]:
            self.components.union(vertex.id, self.color[vertex] % IDS)
        if self.claimed[vertex] or left == 0 or (left == 1 and vertex.has_edge(vertex.id)):
            self.open[vertex] = False
            vertex.send_to_neighbors(Lost(1, 0))
            vertex.send_to_neighbors(Lost(0, 1), "in")
            vertex.finish()
        vertex.vote_to_halt()

    @step(combine=min)
    def spread(self, vertex: Vertex[None, int], messages: Messages[int]) -> None:
        """Each vertex takes the least colour that reaches it."""
        color = drawn_color(vertex) if vertex.superstep == 0 else min(messages)
        if vertex.superstep == 0 or color < self.color[vertex]:
            self.color[vertex] = color
            vertex.send_to_neighbors(color)
        vertex.vote_to_halt()

    @step(combine=max)
    def claim(self, vertex: Vertex[None, int], messages: Messages[int]) -> None:
        """No out-neighbour has a greater colour than the vertex, so `max` keeps its own if that was sent."""
        color = self.color[vertex]
        if color % IDS == vertex.id or color in messages:
            self.claimed[vertex] = True
            vertex.send_to_neighbors(color, "in")
            vertex.finish()
        vertex.vote_to_halt()

    def run(self, job: AlgorithmJob) -> None:
        while job.run(self.trim, where=self.open).vertices:
            job.run(self.spread, where=self.open)
            job.run(self.claim, where=self.open)

    def output(self, vertex: Vertex[None, None]) -> Row:
        return Row(self.components[vertex.id])

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return component_sizes(rows)
