"""Adds an edge between any two vertices that share enough neighbours, and saves the graph that results.

    pregel run examples/friends_of_friends.py -p shared=2 --save-graph closer

A new edge weighs as much as its ends have neighbours in common.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Vertex, VertexId, VertexProgram


class Row(NamedTuple):
    added: int


@dataclass(frozen=True)
class FriendsOfFriends(VertexProgram[int, VertexId]):
    shared: int = 2

    undirected = True
    order_by = "-added"

    def compute(self, vertex: Vertex[int, VertexId], messages: Messages[VertexId]) -> None:
        if vertex.superstep == 0:
            for edge in vertex.edges:
                vertex.send_to_neighbors(edge.target)
        for other in set(messages):
            common = vertex.common_neighbors(other)
            if other != vertex.id and common >= self.shared and not vertex.has_edge(other):
                vertex.add_edge(other, common)
                vertex.value += 1
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[int, VertexId]) -> Row:
        return Row(vertex.value)
