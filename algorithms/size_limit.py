"""Splits the components that are too large, as if each lost its edges of the lowest score until it fitted.

A maximum spanning tree falls apart at the same scores as its component does, and Borůvka's rounds find one.
Its edges go to the component's leader, which is its smallest vertex. The leader joins them in descending
order, as in Kruskal's method, and keeps those whose part still fits once all edges of their score are in.

Each vertex but the leader holds one edge of the tree: the one that it chose when it last led a smaller tree.
When trees merge, exactly two of them have chosen the same edge. The later of those two takes over the edge of
the vertex that leads the merged tree, which must choose again.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import AlgorithmJob, Array, Messages, Property, Scratch, Sum, Vertex, VertexId, step

from .scored_components import NO_VERTEX, Score, ScoredComponents


class Link(NamedTuple):
    """Links are ordered by score and then by their ends, so a round cannot close a cycle."""

    rounded: float
    remainder: int
    low: VertexId
    high: VertexId


NO_LINK = Link(-math.inf, 0, NO_VERTEX, NO_VERTEX)


def root_of(parents: Array[int], id: int) -> int:
    """A root's cell of `parents` holds minus the size of its part."""
    while parents[id] >= 0:
        if parents[parents[id]] >= 0:
            parents[id] = parents[parents[id]]
        id = parents[id]
    return id


def join(parents: Array[int], a: int, b: int) -> None:
    a, b = root_of(parents, a), root_of(parents, b)
    larger, smaller = (a, b) if parents[a] <= parents[b] else (b, a)
    parents[larger] += parents[smaller]
    parents[smaller] = larger


@dataclass(frozen=True)
class SizeLimit(ScoredComponents):
    max_size: int | None = field(
        default=None,
        metadata={
            "ge": 1,
            "description": "A larger cluster loses its lowest scores until each part fits",
            "needs": (
                "choose_links",
                "join_parts",
                "leader",
                "link",
                "too_large",
                "on_border",
                "takes_over",
                "parents",
            ),
        },
    )

    leader, link = Property(VertexId), Property(Link)
    too_large, on_border, takes_over = Property(bool), Property(bool), Property(bool)
    parents = Scratch(int)
    found = Sum(int)

    @step
    def mark_too_large(self, vertex: Vertex[None, None], max_size: int) -> None:
        self.leader[vertex] = self.clusters[vertex]
        self.too_large[vertex] = self.on_border[vertex] = self.clusters.size(vertex) > max_size
        self.found.add(self.too_large[vertex])

    def better_link(self, best: Link, score: Score, near: VertexId, far: VertexId, tree: VertexId) -> Link:
        link = Link(score.rounded, score.remainder, min(near, far), max(near, far))
        return link if link > best and self.clusters[far] != tree else best

    @step(combine=max)
    def choose_links(self, vertex: Vertex[None, Link], messages: Messages[Link], least: Score) -> None:
        """Each vertex offers its best edge out of its tree, whose smallest vertex keeps the best offer."""
        vertex.vote_to_halt()
        for offer in messages:
            self.link[vertex] = max(self.link[vertex], offer)
        if vertex.superstep > 0:
            return
        tree, best = self.clusters[vertex], NO_LINK
        if self.takes_over[vertex]:
            self.link[vertex], self.takes_over[vertex] = self.link[tree], False
        if self.on_border[vertex]:
            for edge in vertex.edges:
                if self.counts(edge, least):
                    best = self.better_link(best, self.score_of(edge), vertex.id, edge.target, tree)
            if vertex.directed:
                for edge in vertex.in_edges:
                    if self.counts(edge, least):
                        best = self.better_link(best, self.score_of(edge), vertex.id, edge.source, tree)
            self.on_border[vertex] = best.low != NO_VERTEX
            self.found.add(self.on_border[vertex])
        if tree == vertex.id:
            self.link[vertex] = best
        elif self.on_border[vertex]:
            vertex.send(tree, best)

    @step
    def join_trees(self, vertex: Vertex[None, None]) -> None:
        link = self.link[vertex]
        if self.clusters[vertex] == vertex.id and link.low != NO_VERTEX:
            self.clusters.union(link.low, link.high)
            first = min(self.clusters[link.low], self.clusters[link.high])
            self.takes_over[vertex] = first != vertex.id and self.link[first] == link

    @step
    def join_parts(self, vertex: Vertex[None, Link], messages: Messages[Link], max_size: int) -> None:
        """Restores the components that fit, and builds the parts of the others."""
        if vertex.superstep > 0:
            self.join_links_that_fit(list(messages), max_size)
        elif not self.too_large[vertex]:
            self.clusters.union(vertex.id, self.leader[vertex])
        elif self.leader[vertex] != vertex.id:
            vertex.send(self.leader[vertex], self.link[vertex])
        vertex.vote_to_halt()

    def join_links_that_fit(self, links: list[Link], max_size: int) -> None:
        links.sort()
        parents, end = self.parents.array(), len(links)
        for link in links:
            parents[link.low] = parents[link.high] = -1
        for start in range(len(links) - 1, -1, -1):
            link, below = links[start], links[start - 1]
            join(parents, link.low, link.high)
            if start == 0 or link.rounded != below.rounded or link.remainder != below.remainder:
                for tied in range(start, end):
                    if -parents[root_of(parents, links[tied].low)] <= max_size:
                        self.clusters.union(links[tied].low, links[tied].high)
                end = start

    def split_large_components(self, job: AlgorithmJob) -> None:
        job.run(self.mark_too_large, max_size=self.max_size)
        if not self.found.value:
            return
        job.separate(self.clusters)
        while True:
            job.run(self.choose_links, where=self.too_large, least=self.least_score())
            if not self.found.value:
                break
            job.run(self.join_trees, where=self.too_large)
        job.separate(self.clusters)
        job.run(self.join_parts, max_size=self.max_size)
