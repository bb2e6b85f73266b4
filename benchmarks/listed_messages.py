"""A program that adds a row to a table for each message, so that rows are written between all checkpoints."""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Table, Vertex, VertexId, VertexProgram

ROUNDS = 16


class Delivery(NamedTuple):
    superstep: int
    source: VertexId
    target: VertexId


@dataclass(frozen=True)
class ListMessages(VertexProgram[int, VertexId]):
    deliveries = Table(Delivery)

    def compute(self, vertex: Vertex[int, VertexId], messages: Messages[VertexId]) -> None:
        for sender in messages:
            self.deliveries.add(Delivery(vertex.superstep, sender, vertex.id))
        if vertex.superstep < ROUNDS:
            vertex.send_to_neighbors(vertex.id)
        else:
            vertex.vote_to_halt()
