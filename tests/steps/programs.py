"""Algorithms that use, between them, each part of the interface."""

import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pregel import Algorithm, Array, Max, Messages, Property, Sets, Shared, Sum, VertexId, first, step


@dataclass(frozen=True)
class StrongComponents(Algorithm):
    open = Property(bool, initial=True)
    color = Property(VertexId)

    @step(combine=min)
    def spread(self, vertex, messages: Messages[VertexId]):
        color = vertex.id if vertex.superstep == 0 else min(messages)
        if vertex.superstep == 0 or color < self.color[vertex]:
            self.color[vertex] = color
            vertex.send_to_neighbors(color)
        vertex.vote_to_halt()

    @step
    def claim(self, vertex, messages: Messages[VertexId]):
        color = self.color[vertex]
        if color == vertex.id or color in messages:
            self.open[vertex] = False
            vertex.send_to_neighbors(color, "in")
            vertex.finish()
        vertex.vote_to_halt()

    def run(self, job):
        while job.run(self.spread, where=self.open).vertices:
            job.run(self.claim, where=self.open)

    def output(self, vertex) -> VertexId:
        return self.color[vertex]


class Reach(NamedTuple):
    farthest: float
    offers: int


@dataclass(frozen=True)
class Distances(Algorithm):
    """Searches from one source after another, and gives each vertex's distance from the last."""

    distance = Property(float, initial=math.inf)
    trail = Property(Array[float])
    reach = Property(Reach)
    _before = Property(float)
    reached, farthest = Sum(int), Max(float)
    width = Shared(float)

    def extend(self, offer, edge):
        return offer + edge.weight

    def bucket(self, vertex, offer):
        return int(offer / self.width.value)

    @step(combine=min, on_edge=extend, priority=bucket)
    def search(self, vertex, messages: Messages[float], *, offset: float = 0.0):
        offer = min((own for own in messages), default=offset)
        if offer < self.distance[vertex]:
            self.reached.add(self.distance[vertex] == math.inf)
            self.distance[vertex] = offer
            vertex.send_to_neighbors(offer)
        vertex.vote_to_halt()

    @step
    def note(self, vertex, reach: Reach, scale):
        older = self.trail[vertex]
        self.trail[vertex] = np.append(older, self.distance[vertex] * scale)
        self._before[vertex] = older.sum()
        self.reach[vertex] = reach
        if self.distance[vertex] < math.inf:
            self.farthest.add(self.distance[vertex])
        self.distance[vertex] = math.inf

    def run(self, job):
        self.width.value = 4.0
        for source in 0, 7:
            job.progress("searching", source, 8, "sources")
            job.run(self.search, start=[source], offset=source / 2)
            job.summary.setdefault("reached", []).append(reached := self.reached.value)
            job.run(self.note, reach=Reach(1.5, reached), scale=2)
            job.summary["farthest"] = self.farthest.value
        job.warn("that was all")


@dataclass(frozen=True)
class Components(Algorithm):
    """Edges join their ends one superstep after another. Each vertex counts how often its set has changed."""

    sets = Sets()
    least, changes = Property(VertexId), Property(int)

    @step(combine=first)
    def join(self, vertex, messages: Messages[int]):
        self.changes[vertex] += self.sets[vertex] != self.least[vertex]
        self.least[vertex] = self.sets[vertex]
        for edge in vertex.edges:
            if (edge.source + edge.target) % 4 == vertex.superstep:
                self.sets.union(edge.source, edge.target)

    def run(self, job):
        job.summary["run"] = job.run(self.join, supersteps=4)

    def output(self, vertex) -> int:
        return 1000 * self.changes[self.sets[vertex.id]] + self.sets[vertex.id]


@dataclass(frozen=True)
class IndependentSet(Algorithm):
    """Luby's method, which reads the neighbours' draws by id."""

    seed: int = 0
    undirected = True
    free, chosen, lot = Property(bool, initial=True), Property(bool), Property(float)

    @step
    def draw(self, vertex):
        self.lot[vertex] = vertex.random()

    @step(combine=operator.add)
    def choose(self, vertex, messages: Messages[int]):
        if messages:
            self.free[vertex] = False
        elif not any(self.free[e.target] and self.lot[e.target] > self.lot[vertex] for e in vertex.edges):
            self.chosen[vertex], self.free[vertex] = True, False
            vertex.send_to_neighbors(1)
        vertex.vote_to_halt()

    def run(self, job):
        while job.run(self.draw, where=self.free).vertices:
            job.run(self.choose, where=self.free)
