"""A user's program of each model, as written against release 0.2.0. This file never changes."""

import os
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pregel import (
    Array,
    EdgeColumn,
    GASProgram,
    PartitionProgram,
    Sums,
    VertexColumn,
    VertexId,
    VertexProgram,
    on_edge,
    priority,
)

ROUNDS = 5


class Interruptible:
    def coordinate(self, step):
        time.sleep(float(os.environ.get("SECONDS_PER_SUPERSTEP", "0")))


@dataclass(frozen=True)
class Arrays(Interruptible, VertexProgram[Array[VertexId], Array[VertexId]]):
    """The vertices that reach each one within five hops."""

    def compute(self, vertex, messages):
        if vertex.superstep == 0:
            vertex.value = np.array([vertex.id])
        for ids in messages:
            vertex.value = np.unique(np.concatenate((vertex.value, ids)))
        if vertex.superstep < ROUNDS:
            vertex.send_to_neighbors(vertex.value)
        else:
            vertex.vote_to_halt()


@dataclass(frozen=True)
class Priorities(Interruptible, VertexProgram[int, int]):
    """One more than the least total amount on a path from the source, or else 0."""

    source: VertexId
    amount: EdgeColumn[int]

    @on_edge
    def extend(self, total, edge):
        return total + self.amount[edge]

    def combine(self, a, b):
        return min(a, b)

    @priority
    def bucket(self, vertex, total):
        return total // 10

    def compute(self, vertex, messages):
        if vertex.superstep == 0 and vertex.id == self.source:
            vertex.send(vertex.id, 1)
        for total in messages:
            if vertex.value == 0 or total < vertex.value:
                vertex.value = total
                vertex.send_to_neighbors(total)
        vertex.vote_to_halt()


class Seen(NamedTuple):
    degree: int
    first_degree: int
    exposure: float


@dataclass(frozen=True)
class Mutations(Interruptible, VertexProgram[Seen, int]):
    """Links each vertex to the next five ids, and adds up the risks of those that link to it."""

    risk: VertexColumn[float]
    incoming = Sums(float)

    def compute(self, vertex, messages):
        vertex.value = Seen(vertex.out_degree, vertex.value_of(0).degree, self.incoming[vertex.id])
        for edge in vertex.edges:
            self.incoming.add(edge.target, self.risk[vertex])
        if vertex.superstep < ROUNDS:
            vertex.add_edge((vertex.id + vertex.superstep + 1) % vertex.num_vertices)
        elif vertex.superstep > ROUNDS:
            vertex.vote_to_halt()


@dataclass(frozen=True)
class Gathering(Interruptible, GASProgram[VertexId, VertexId]):
    """The least vertex that reaches each one."""

    asynchronous: bool = False

    def initial(self, vertex):
        return vertex.id

    def gather(self, edge, neighbor):
        return neighbor

    def combine(self, a, b):
        return min(a, b)

    def apply(self, vertex, total):
        if total is not None:
            vertex.value = min(vertex.value, total)


@dataclass(frozen=True)
class Partitions(Interruptible, PartitionProgram):
    """How many walks of five edges end at each vertex."""

    def compute(self, part, messages):
        walks = sum(messages) if part.superstep else np.ones(part.num_vertices)
        part.state.setdefault("walks", []).append(walks[part.ids])
        for other in range(part.count if part.superstep < ROUNDS else 0):
            part.send(other, walks[part.ids] @ part.matrix())
        part.vote_to_halt()

    def output(self, part):
        return part.state["walks"][ROUNDS]
