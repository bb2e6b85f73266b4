"""Peeling (Wang and Cheng, 2012) in parallel waves, as in PKT (Kabir and Madduri, 2017).

An edge's support is the number of triangles that it is in. At each level, the edges whose support is at most
that level leave. Each takes its triangles with it, which lowers the support of their other edges.

Vertices are ranked by degree, and an edge belongs to its lower end. So a hub owns few edges, and the lowest
corner of a triangle owns two of its three. An edge that is in no triangle is never stored.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel import (
    Algorithm,
    AlgorithmJob,
    Array,
    Messages,
    Min,
    Property,
    Rows,
    Table,
    Vertex,
    VertexId,
    step,
)

from .sorted_arrays import first_at_least, shell_sort

# A link is one integer: the degree and the id of an edge's higher end, and then the edge's state.
STATE_BITS, ID_BITS = 2, 32
STATE_MASK, ID_MASK, MAX_DEGREE = (1 << STATE_BITS) - 1, (1 << ID_BITS) - 1, (1 << 29) - 1
STAYING, DUE, LEAVING, GONE = range(4)  # An edge that is due leaves at this level, but waits for its turn.

NO_LEVEL = 2**63 - 1
MIN_WAVE = 256  # A vertex breaks this many triangles in a superstep, or as many as its degree.


class Support(NamedTuple):
    link: int
    triangles: int


class TrussEdge(NamedTuple):
    source: VertexId
    target: VertexId
    truss: int


def link_to(id: int, degree: int) -> int:
    return (min(degree, MAX_DEGREE) << ID_BITS | int(id)) << STATE_BITS


def end_of(link: int) -> VertexId:
    return VertexId(link >> STATE_BITS & ID_MASK)


def find(links: Array[int], link: int) -> tuple[int, int]:
    """The place and the state of the link that has the same end. If there is none, the state is `GONE`."""
    place = first_at_least(links, link & ~STATE_MASK)
    if place < len(links) and links[place] | STATE_MASK == link | STATE_MASK:
        return place, links[place] & STATE_MASK
    return place, GONE


@dataclass(frozen=True)
class KTruss(Algorithm):
    """For each edge, the largest k for which it is in a subgraph whose edges are all in k - 2 triangles.

    Answers: How is the graph built?

    Cost: for each edge, the smaller degree of its ends, and two supersteps for each wave of removals
    """

    truss = Property(int)
    edges = Table(TrussEdge)
    undirected = True
    order_by = "-truss"

    _links = Property[Array[int]](Array[int])  # the vertex's own edges, sorted
    _supports = Property[Array[int]](Array[int])  # by link; once it is gone, its level
    _lower = Property[Array[int]](Array[int])  # the ids that own an edge to this vertex
    _lower_count = Property(int)  # Only this many of those edges may be left.
    _has_links = Property(bool)
    next_level = Min(int)

    @step
    def count_triangles(self, vertex: Vertex[None, Support], messages: Messages[Support]) -> None:
        """The higher end counts, because that is faster, and tells the owner."""
        if vertex.superstep == 0:
            self.truss[vertex] = 2 if vertex.out_degree else 0
            own, lower, count = (
                link_to(vertex.id, vertex.out_degree),
                np.empty(vertex.out_degree, np.int64),
                0,
            )
            for edge in vertex.edges:
                if link_to(edge.target, len(vertex.edges_of(edge.target))) < own:
                    if triangles := vertex.common_neighbors(edge.target):
                        vertex.send(edge.target, Support(own, triangles))
                        lower[count] = edge.target
                        count += 1
                    else:
                        self.add_row(vertex.id, edge.target, 2)
            self._lower[vertex], self._lower_count[vertex] = lower[:count], count
        else:
            links, supports = np.empty(len(messages), np.int64), np.empty(len(messages), np.int64)
            for place, message in enumerate(messages):
                links[place] = message.link
            shell_sort(links)
            for link, triangles in messages:
                supports[first_at_least(links, link)] = triangles
                self.next_level.add(triangles)
            self._links[vertex], self._supports[vertex], self._has_links[vertex] = links, supports, True
        vertex.vote_to_halt()

    @step
    def peel(self, vertex: Vertex[None, int], messages: Messages[int], level: int) -> None:
        """A message is the place of an edge that has lost a triangle.

        An edge is marked as leaving one superstep before it leaves, so that all corners see the same states.
        """
        links, supports = self._links[vertex], self._supports[vertex]
        for place in messages:
            supports[place] -= int(links[place] & STATE_MASK != GONE)
        for place in range(len(links)):
            if links[place] & STATE_MASK == LEAVING and supports[place] > 0:
                unfound = supports[place] - self.break_own_triangles(vertex, place)
                self.break_lower_triangles(vertex, links[place], unfound)

        # A wave is bounded, so that the messages in transit grow with the edges, and not with the triangles.
        room, is_leaving, least = max(vertex.out_degree, MIN_WAVE), False, NO_LEVEL
        for place in range(len(links)):
            state = links[place] & STATE_MASK
            if state == LEAVING:
                state, supports[place] = GONE, level
            elif state != GONE and supports[place] > level:
                least = min(least, supports[place])
            elif state != GONE:
                state, is_leaving = (LEAVING if room > 0 else DUE), True
                room -= supports[place]
            links[place] = links[place] & ~STATE_MASK | state
        self.next_level.add(least)
        if not is_leaving:
            self._has_links[vertex] = least != NO_LEVEL
            vertex.vote_to_halt()

    def break_own_triangles(self, vertex: Vertex[None, int], leaving: int) -> int:
        """Breaks the leaving edge's triangles whose lowest corner is this vertex, and counts them."""
        links, supports, count = self._links[vertex], self._supports[vertex], 0
        for other in range(len(links)):
            state = links[other] & STATE_MASK
            # If both of its own edges leave, the first breaks the triangle.
            if state != GONE and (state != LEAVING or other > leaving):
                middle, top = end_of(links[min(other, leaving)]), links[max(other, leaving)]
                place, far_state = find(self._links[middle], top)
                if far_state != GONE:
                    supports[other] -= 1
                    count += 1
                    if far_state == STAYING:
                        vertex.send(middle, place)
        return count

    def break_lower_triangles(self, vertex: Vertex[None, int], top: int, most: int) -> None:
        """Breaks a leaving edge's triangles with lower vertices, unless an edge of theirs leaves too."""
        lower, own = self._lower[vertex], link_to(vertex.id, vertex.out_degree)
        index, count = 0, self._lower_count[vertex]
        while index < count and most > 0:
            corner = VertexId(lower[index])
            first, first_state = find(self._links[corner], own)
            if first_state >= LEAVING:
                count -= 1
                lower[index] = lower[count]
                continue
            second, second_state = find(self._links[corner], top)
            if second_state < LEAVING:
                most -= 1
                if first_state == STAYING:
                    vertex.send(corner, first)
                if second_state == STAYING:
                    vertex.send(corner, second)
            index += 1
        self._lower_count[vertex] = count

    @step(combine=max)
    def list_edges(self, vertex: Vertex[None, int], messages: Messages[int]) -> None:
        greatest = max(self.truss[vertex], max(messages, default=0))
        if vertex.superstep == 0:
            for place, link in enumerate(self._links[vertex]):
                truss = self._supports[vertex][place] + 2
                self.add_row(vertex.id, end_of(link), truss)
                vertex.send(end_of(link), truss)
                greatest = max(greatest, truss)
        self.truss[vertex] = greatest
        vertex.vote_to_halt()

    def add_row(self, one: VertexId, other: VertexId, truss: int) -> None:
        self.edges.add(TrussEdge(min(one, other), max(one, other), truss))

    def run(self, job: AlgorithmJob) -> None:
        job.run(self.count_triangles)
        while self.next_level.value != NO_LEVEL:
            job.run(self.peel, where=self._has_links, level=self.next_level.value)
        job.run(self.list_edges)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"max_truss": rows["truss"].compressed().max(initial=0)}
