"""Borůvka's method (1926): every tree takes its lightest edge to another, so each round halves their number.

Edges are ordered by weight and then by their ends, so the only cycle that can form is two trees that take the
same edge. The smallest vertex of each tree is its leader, and chooses for it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Algorithm, AlgorithmJob, Messages, Property, Rows, Sets, Sum, Vertex, VertexId, first, step

from .weights import AlwaysWeighted

NO_VERTEX = VertexId(-1)


class Link(NamedTuple):
    weight: float
    low: VertexId
    high: VertexId


class Row(NamedTuple):
    parent: VertexId
    weight: float


NO_LINK, ROOT = Link(math.inf, NO_VERTEX, NO_VERTEX), Row(NO_VERTEX, 0.0)


@dataclass(frozen=True)
class SpanningForest(AlwaysWeighted, Algorithm):
    """The edges of least total weight that keep every component together. Each root is the smallest key.

    Answers: How is the graph built?

    Cost: a pass over the edges for each round, and at most log n rounds
    """

    trees = Sets()
    up, chosen = Property(Row, initial=ROOT), Property(Link, initial=NO_LINK)
    on_border = Property(bool, initial=True)
    joined = Sum(int)
    undirected = True

    @step(combine=min)
    def choose(self, vertex: Vertex[None, Link], messages: Messages[Link]) -> None:
        """Each vertex offers its lightest edge out of its tree, and the leader keeps the lightest offer."""
        self.chosen[vertex] = min(messages, default=NO_LINK)
        if vertex.superstep == 0 and self.on_border[vertex]:
            tree, lightest = self.trees[vertex], NO_LINK
            for edge in vertex.edges:
                if edge.weight <= lightest.weight and self.trees[edge.target] != tree:
                    low, high = min(vertex.id, edge.target), max(vertex.id, edge.target)
                    lightest = min(lightest, Link(edge.weight, low, high))
            self.on_border[vertex] = lightest != NO_LINK
            if self.on_border[vertex]:
                vertex.send(tree, lightest)
        vertex.vote_to_halt()

    @step(combine=first)
    def join(self, vertex: Vertex[None, Row], messages: Messages[Row]) -> None:
        """Attaches each tree by its chosen edge. Of two trees that chose the same, only the later does."""
        for up in messages:
            self.up[vertex] = up
        if vertex.superstep == 0 and self.trees[vertex] == vertex.id:
            weight, low, high = link = self.chosen[vertex]
            if link == NO_LINK:  # The tree is complete, so its leader becomes its root.
                self.attach(vertex, vertex.id, ROOT)
            else:
                near, far = (low, high) if self.trees[low] == vertex.id else (high, low)
                if self.trees[far] < vertex.id or self.chosen[self.trees[far]] != link:
                    self.attach(vertex, near, Row(far, weight))
                    self.trees.union(near, far)
                    self.joined.add(1)
        vertex.vote_to_halt()

    def attach(self, vertex: Vertex[None, Row], child: VertexId, up: Row) -> None:
        """Gives a vertex a new parent, and reverses the path from it to its tree's old root."""
        while child != NO_VERTEX and self.up[child] != up:
            vertex.send(child, up)
            child, up = self.up[child].parent, Row(child, self.up[child].weight)

    def run(self, job: AlgorithmJob) -> None:
        while True:
            job.run(self.choose)
            job.run(self.join)
            if not self.joined.value:
                return

    def output(self, vertex: Vertex[None, None]) -> Row | None:
        return None if self.up[vertex] == ROOT else self.up[vertex]

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"weight": math.fsum(rows["weight"].compressed()), "trees": rows["parent"].mask.sum()}
