"""Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities" (2019).

Each level moves nodes between communities, refines every community into connected parts, and makes a node of
each part. The graph is never contracted: a node is a set of vertices, and one of them, its leader, decides
for it. Both phases move nodes between groups, in rounds of five supersteps. A group is named after a vertex,
which adds up its volume. Only half the nodes may move in a round, or neighbours would swap places for ever.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import Edge, EdgeColumn, Messages, Rows, Shared, Step, Sum, Vertex, VertexId, VertexProgram

TELL, FORWARD, DECIDE, COUNT, SPREAD = range(5)  # the supersteps of a round
MOVING, REFINING, LABELLING = range(3)  # the phases
MOST_ROUNDS = 30  # in a phase
LEAST_GAIN = 1e-5  # in modularity, for which moving goes on


class State(NamedTuple):
    node: int  # its leader's id
    volume: float  # the node's sum of degrees, known to its leader
    group: int
    total: float  # the group's volume
    community: int  # While refining, groups stay inside this.
    alone: bool  # whether no other node is in the group that is named after this vertex


class Note(NamedTuple):
    """A weight of edges to a group, or else a node's volume, with what the sender knows."""

    weight: float
    group: int
    total: float
    node: int
    community: int


class Row(NamedTuple):
    community: VertexId


@dataclass(frozen=True)
class Leiden(VertexProgram[State, Note]):
    """Connected communities of high modularity, on the simple undirected graph."""

    resolution: float = field(default=1.0, metadata={"ge": 0, "description": "Higher gives smaller ones"})
    seed: int = field(default=0, metadata={"description": "Decides which nodes move when"})
    weighted: bool = field(default=False, metadata={"description": "Count edges by their weights"})
    weight: EdgeColumn[float] | None = field(
        default=None, metadata={"description": "An edge column to take the weights from"}
    )

    undirected = True
    volumes, inside, squares, gains, moves = Sum(float), Sum(float), Sum(float), Sum(float), Sum(int)
    phase, rounds, merges, whole = Shared(int), Shared(int), Shared(int), Shared(float)

    def compute(self, vertex: Vertex[State, Note], messages: Messages[Note]) -> None:
        step = vertex.superstep % 5
        if step == TELL:
            self.tell(vertex, messages)
        elif self.phase.value == LABELLING:
            self.label(vertex, messages, step)
        elif step == FORWARD:
            self.forward(vertex, messages)
        elif step == DECIDE and vertex.value.node == vertex.id:
            own = vertex.value._replace(group=self.choose(vertex, messages))
            vertex.send(own.group, Note(own.volume, 0, 0.0, vertex.id, 0))
            vertex.value = own
        elif step == COUNT:
            total = 0.0
            for note in messages:
                total += note.weight
            for note in messages:
                vertex.send(note.node, Note(0.0, vertex.id, total, -1, 0))
            vertex.value = vertex.value._replace(alone=len(messages) == 1)
            vertex.send(
                vertex.value.node, Note(0.0, 0, 0.0, vertex.id, 0)
            )  # It asks its leader for the news.
        elif step == SPREAD:
            for news in messages:
                if news.node < 0:
                    for member in messages:
                        if member.node >= 0:
                            vertex.send(member.node, news)

    def tell(self, vertex: Vertex[State, Note], messages: Messages[Note]) -> None:
        """The first round of a phase only names the new groups, and has their volumes added up."""
        own = vertex.value
        for news in messages:
            own = own._replace(group=news.group, total=news.total)
        if vertex.superstep == 0:
            degree = 0.0
            for edge in vertex.edges:
                degree += self.weight_of(edge)
            self.volumes.add(degree)
            own = State(vertex.id, degree, vertex.id, degree, 0, True)
        elif self.phase.value == LABELLING:
            vertex.send(own.node, Note(0.0, 0, 0.0, vertex.id, 0))
        elif self.rounds.value > 0:
            for edge in vertex.edges:
                vertex.send(
                    edge.target, Note(self.weight_of(edge), own.group, own.total, own.node, own.community)
                )
        elif self.phase.value == REFINING:
            own = own._replace(group=own.node, community=own.group)
        else:
            own = State(own.group, own.total, own.community, 0.0, 0, True)
        vertex.value = own

    def forward(self, vertex: Vertex[State, Note], messages: Messages[Note]) -> None:
        own = vertex.value
        self.squares.add(own.volume**2 if own.node == vertex.id else 0.0)
        for note in messages:
            if note.node == own.node:
                self.inside.add(note.weight)
            elif note.community == own.community and note.weight > 0:
                vertex.send(own.node, note)

    def choose(self, vertex: Vertex[State, Note], messages: Messages[Note]) -> int:
        """In refining, only a lone node moves, and only to a group that stays, so groups stay connected."""
        own, refining = vertex.value, self.phase.value == REFINING
        if not messages or (refining and not (own.alone and own.group == vertex.id)):
            return own.group
        share = self.resolution * own.volume / self.whole.value
        scores = {own.group: -share * (own.total - own.volume)}
        for note in messages:
            scores[note.group] = scores.get(note.group, -share * note.total) + note.weight
        best = own.group
        for group, score in scores.items():
            if score > scores[best]:
                best = group
        self.gains.add(2 * (scores[best] - scores[own.group]) / self.whole.value)
        stays = not self.heads(vertex.id, vertex.superstep) or (
            refining and self.heads(best, vertex.superstep)
        )
        self.moves.add(best != own.group and not stays)
        return own.group if stays else best

    def label(self, vertex: Vertex[State, Note], messages: Messages[Note], step: int) -> None:
        least = vertex.num_vertices
        for note in messages:
            least = min(least, note.node)
        if step == FORWARD:
            for note in messages:
                vertex.send(note.node, Note(0.0, 0, 0.0, least, 0))
        else:
            vertex.value = vertex.value._replace(community=least)
            vertex.finish()

    def heads(self, id: int, superstep: int) -> bool:
        prime, drawn = 2**31 - 1, self.seed
        for salt in (id, superstep, id, 1):
            drawn = ((drawn % prime + 48271) ** 2 + 40503 * salt) % prime
        return drawn & 64 > 0

    def weight_of(self, edge: Edge) -> float:
        weight = (edge.weight if self.weighted else 1.0) if self.weight is None else self.weight[edge]
        if not 0 <= weight < np.inf:
            raise ValueError("a weight is negative or not finite")
        return weight

    def coordinate(self, step: Step) -> None:
        self.whole.value += self.volumes.value
        whole, moment = self.whole.value or 1.0, step.superstep % 5
        if self.phase.value != LABELLING and moment == FORWARD:
            step.summary["modularity"] = (
                self.inside.value / whole - self.resolution * self.squares.value / whole**2
            )
        elif moment == DECIDE:
            self.merges.value += self.moves.value
            enough = LEAST_GAIN if self.phase.value == MOVING else 0
            over = self.rounds.value > 0 and (self.gains.value <= enough or self.rounds.value >= MOST_ROUNDS)
            self.rounds.value = -1 if over else self.rounds.value
        elif moment == SPREAD:
            self.rounds.value += 1
            if self.rounds.value == 0:
                after_refining = MOVING if self.merges.value else LABELLING
                self.phase.value = REFINING if self.phase.value == MOVING else after_refining
                self.merges.value = 0

    def output(self, vertex: Vertex[State, Note]) -> Row:
        return Row(VertexId(vertex.value.community))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        sizes = np.bincount(rows["community"].compressed())
        return {"communities": np.count_nonzero(sizes), "largest": sizes.max()}
