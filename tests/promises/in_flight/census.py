"""A user's program with removals in flight at its first barrier, and everything at its second."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pregel import Aggregator, Max, Messages, Shared, Step, Sum, Vertex, VertexId, VertexProgram

SINGLE, FORWARD, BACKWARD = range(3)
SCALE = np.array([1.0, 0.5, 0.25])


class Note(NamedTuple):
    kind: int
    amount: float


class Busiest(NamedTuple):
    degree: int
    id: VertexId


class Row(NamedTuple):
    weights: float
    forward: float
    backward: float
    degree: int
    hundreds: float
    busiest: VertexId


class Union(Aggregator[int]):
    def __init__(self) -> None:
        super().__init__(int, 0, lambda a, b: a | b)
        self.unit = "bits"


def scaled(kind: int, amount: float) -> Note:
    return Note(kind, SCALE[kind] * amount)


@dataclass(frozen=True)
class Census(VertexProgram[Row, Note]):
    limit: float

    edges = Sum(int)
    busiest = Max(Busiest)
    degrees = Union()
    hundreds = Shared(float)
    order_by = "-weights"

    def compute(self, vertex: Vertex[Row, Note], messages: Messages[Note]) -> None:
        if vertex.superstep == 0:
            vertex.value = Row(0.0, 0.0, 0.0, -1, 0.0, VertexId(0))
            for edge in vertex.edges:
                if edge.weight > self.limit:
                    vertex.remove_edge(edge.target)
            if vertex.in_degree == 0:
                vertex.remove()
        elif vertex.superstep == 1:
            for edge in vertex.edges:
                vertex.send(edge.target, scaled(SINGLE, edge.weight))
                if edge.weight == self.limit:
                    vertex.remove_edge(edge.target)
            vertex.send_to_neighbors(scaled(FORWARD, vertex.out_degree))
            vertex.send_to_neighbors(scaled(BACKWARD, vertex.in_degree), "in")
            self.edges.add(vertex.out_degree)
            self.busiest.add(Busiest(vertex.out_degree, vertex.id))
            self.degrees.add(1 << vertex.out_degree)
            if vertex.out_degree == 0:
                vertex.remove()
        else:
            sums = np.zeros(3)
            for note in messages:
                sums[note.kind] += note.amount
            degree = vertex.out_degree + vertex.in_degree
            vertex.value = Row(sums[0], sums[1], sums[2], degree, self.hundreds.value, self.busiest.value.id)
            self.edges.add(vertex.out_degree)
            vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        if step.superstep == 1:
            self.hundreds.value = self.edges.value / 100
            step.summary[self.degrees.unit] = self.degrees.value
        if step.superstep == 2:
            step.summary["edges"] = self.edges.value

    def output(self, vertex: Vertex[Row, Note]) -> Row | None:
        return vertex.value if vertex.value.degree >= 0 else None
