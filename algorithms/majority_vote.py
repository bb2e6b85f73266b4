"""Raghavan, Albert and Kumara, "Near linear time algorithm to detect community structures" (2007).

It has that paper's rule for stopping: every vertex holds a label that is the commonest among its neighbours.
Neighbours that move at the same time could swap labels for ever, so a vertex moves only with some chance in
each round. It counts the votes again only while it wants to move, or after a neighbour has moved.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pregel import Messages, Tally, Vertex, VertexId, VertexProgram, first

from .draws import Seeded, draw
from .weights import Weighted

UNDAMPED_ROUNDS = 100  # After these, fewer and fewer vertices may move at once, which ends oscillation.


class Row(NamedTuple):
    label: VertexId


@dataclass(frozen=True)
class MajorityVote(Seeded, Weighted, VertexProgram[int, bool]):
    """Plain label propagation, until every vertex has a label that is the commonest among its neighbours.

    Answers: Which vertices belong together?

    Cost: tens of rounds, of which the first few are each a pass over the edges
    """

    undirected: bool = field(  # type: ignore[misc]
        default=True,
        kw_only=True,
        metadata={"description": "If false, each parallel and mutual edge has a vote of its own"},
    )

    votes = Tally()
    combine = first
    merge_edges, negative_weights = "sum", False

    def compute(self, vertex: Vertex[int, bool], messages: Messages[bool]) -> None:
        if vertex.superstep == 0:
            vertex.value = vertex.id
            return
        self.count_votes(vertex)
        winner = self.winning_label(vertex)
        if winner != vertex.value:
            if vertex.random() >= min(UNDAMPED_ROUNDS / vertex.superstep, 1.0) / 2:
                return
            vertex.value = winner
            vertex.send_to_neighbors(True, "both")
        vertex.vote_to_halt()

    def count_votes(self, vertex: Vertex[int, bool]) -> None:
        for edge in vertex.edges:
            self.votes.add(vertex.value_of(edge.target), edge.weight * (edge.target != vertex.id))
        if vertex.directed:
            for edge in vertex.in_edges:
                self.votes.add(vertex.value_of(edge.source), edge.weight * (edge.source != vertex.id))

    def winning_label(self, vertex: Vertex[int, bool]) -> int:
        """A vertex keeps its label against one that has as many votes. Other ties are broken at random."""
        own, key = vertex.value, vertex.hash_of(vertex.id)
        winner, best = own, (self.votes[own], 0)
        for label, count in self.votes:
            if count > self.votes[own] and count >= best[0]:
                rank = count, draw(self.seed, key, vertex.hash_of(label))
                if rank > best:
                    winner, best = label, rank
        return winner

    def output(self, vertex: Vertex[int, bool]) -> Row:
        return Row(VertexId(vertex.value))
