"""Divides communities again: for finer levels, and until none is larger than a limit.

Each community is searched as if it were the whole graph, for modularity at resolution 1. That finds its own
parts whatever the first objective was, and leaves whole a community that has none, such as a clique or a
star. If such a one is too large, its vertices are packed along their edges into parts that fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pregel import AlgorithmJob, Messages, Property, Sum, Totals, Vertex, VertexId, step

from .draws import draw
from .local_moving import NO_VERTEX, Goal, LocalMoving

MAX_DIVISIONS = 16
MAX_PACKING_ROUNDS = 40  # A round merges a constant share of the parts that can merge.


class Guest(NamedTuple):
    """A part that asks to join another."""

    density: float  # the weight between the two, for each pair of their vertices
    id: VertexId
    size: int


@dataclass(frozen=True)
class Subdivision(LocalMoving):
    group_size, part_size = Property(int), Property(int)
    members = Totals(int)  # for each community
    opened, divided, could_merge = Sum(int), Sum(int), Sum(int)  # All count vertices.

    @step
    def count_members(self, vertex: Vertex[None, None]) -> None:
        self.members.add(self.best_community[vertex], 1)

    @step
    def regroup(self, vertex: Vertex[None, None], limit: int, only_new: bool) -> None:
        """Makes each community a group, and opens those with more than `limit` members."""
        size = self.members[self.best_community[vertex]]
        is_new = size != self.group_size[vertex]
        self.is_open[vertex] = self.revisit[vertex] = size > limit and (is_new or not only_new)
        self.opened.add(self.is_open[vertex])
        self.divided.add(is_new)
        self.group_size[vertex], self.part_size[vertex] = size, 1
        self.group.set(vertex.id, self.best_community[vertex])
        self.members.set(vertex.id, 0)

    @step
    def unpack(self, vertex: Vertex[None, None]) -> None:
        """The vertices of an open group are left as parts of their own, and any other group is one part."""
        if not self.is_open[vertex]:
            self.pieces.union(vertex.id, self.group[vertex.id])

    @step
    def pack(self, vertex: Vertex[None, Guest], messages: Messages[Guest], limit: int, turn: int) -> None:
        """Half the parts are hosts. Each other part asks a host, which takes the densest guests that fit."""
        size = self.part_size[vertex]
        if vertex.superstep == 0 and size < limit:
            self.ask_a_host(vertex, limit, turn)
        guests = [(-guest.density, int(guest.id), guest.size) for guest in messages]
        for _, guest, guest_size in sorted(guests):
            if size + guest_size <= limit:
                size += guest_size
                self.pieces.union(vertex.id, guest)
        vertex.vote_to_halt()

    def ask_a_host(self, vertex: Vertex[None, Guest], limit: int, turn: int) -> None:
        """Of equally dense hosts it picks one at random, or else all of a clique would ask the same."""
        size, own_hash = self.part_size[vertex], vertex.hash_of(vertex.id)
        host, best, can_merge = NO_VERTEX, (0.0, 0), False
        for edge in vertex.edges:
            other, other_size = edge.target, self.part_size[edge.target]
            is_partner = other != vertex.id and edge.weight > 0 and self.group[other] == self.group[vertex.id]
            if is_partner and size + other_size <= limit:
                can_merge, other_hash = True, vertex.hash_of(other)
                rank = edge.weight / (size * other_size), draw(turn, own_hash, other_hash)
                if rank > best and self.is_host(other_hash, turn):
                    host, best = other, rank
        self.could_merge.add(can_merge)
        if host != NO_VERTEX and not self.is_host(own_hash, turn):
            vertex.send(host, Guest(best[0], vertex.id, size))

    def is_host(self, key_hash: int, turn: int) -> bool:
        return draw(self.seed, key_hash, turn) & 1 == 1

    def divisions(self, job: AlgorithmJob, limit: int) -> Iterator[None]:
        """Divides the communities with more than `limit` members, then their parts, and so on.

        It yields after each round that has divided a community.
        """
        self.goal.value = Goal(has_groups=True)
        any_is_open = self.open_groups(job, limit, only_new=False)
        for _ in range(MAX_DIVISIONS):
            if not any_is_open:
                return
            job.run(self.forget, keeps_communities=False)
            self.search(job)
            any_is_open = self.open_groups(job, limit, only_new=True)
            if self.divided.value:
                yield

    def limit_sizes(self, job: AlgorithmJob, limit: int) -> None:
        for _ in self.divisions(job, limit):
            pass
        if not self.open_groups(job, limit, only_new=False):
            return
        job.separate(self.pieces)
        job.run(self.unpack)
        graph = job.contract(self.pieces, summed=[self.part_size])
        for turn in range(MAX_PACKING_ROUNDS):
            graph.run(self.pack, where=self.is_open, limit=limit, turn=turn)
            if not self.could_merge.value:
                break
            graph = graph.contract(self.pieces, summed=[self.part_size])
        graph.label_groups(self.best_community)

    def open_groups(self, job: AlgorithmJob, limit: int, only_new: bool) -> bool:
        """Returns whether any group is open."""
        job.run(self.count_members)
        job.run(self.regroup, limit=limit, only_new=only_new)
        return self.opened.value > 0
