"""Programs that add rows to tables."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pregel import Algorithm, Array, GASProgram, Messages, Property, Table, VertexId, VertexProgram, step


class Hop(NamedTuple):
    superstep: int
    source: VertexId
    target: VertexId


@dataclass(frozen=True)
class Hops(VertexProgram[int, VertexId]):
    """Lists every edge in each of the supersteps 1 to 3."""

    shift: int = 0
    hops = Table(Hop)

    def compute(self, vertex, messages):
        for sender in messages:
            self.hops.add(Hop(vertex.superstep, sender + self.shift, vertex.id))
        if vertex.superstep < 3:
            vertex.send_to_neighbors(vertex.id)
        else:
            vertex.vote_to_halt()


class Star(NamedTuple):
    center: VertexId
    leaves: Array[VertexId]
    mean: float | None
    whole: int | float
    half: int | float
    groups: Array[Array[VertexId]]


class Stars(Algorithm):
    hops = Table(Hop)
    stars = Table(Star)
    unused = Table(Star)
    degree = Property(int)

    @step
    def look(self, vertex, turn: int):
        self.degree[vertex] = len(vertex.edges)
        self.hops.add(Hop(turn, vertex.id, -1))

    @step
    def gather(self, vertex, messages: Messages[int]):
        if vertex.superstep == 1:
            leaves = np.array([edge.target for edge in vertex.edges], np.int64)
            mean = leaves.sum() / len(leaves) if len(leaves) else None
            half = 0.5 if vertex.id == 7 else 1.0
            groups = np.array([vertex.id, -1, -1])
            self.stars.add(Star(vertex.id, leaves, mean, len(leaves), half, groups))
            self.hops.add(Hop(1, vertex.id, -1))
            vertex.vote_to_halt()

    def run(self, job):
        job.run(self.look, turn=0)
        job.run(self.gather)
        job.run(self.look, turn=2)


@dataclass(frozen=True)
class Phases(GASProgram[int, int]):
    changes: int = 0
    hops = Table(Hop)

    def initial(self, vertex):
        self.hops.add(Hop(0, vertex.id, -1))
        return 0

    def gather(self, edge, neighbor):
        return 1

    def combine(self, a, b):
        return a + b

    def apply(self, vertex, total):
        vertex.value = min(vertex.value + 1, self.changes)
        self.hops.add(Hop(1, vertex.id, -1))

    def output(self, vertex) -> int:
        self.hops.add(Hop(2, vertex.id, -1))
        return 0
