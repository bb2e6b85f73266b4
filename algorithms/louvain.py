"""Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks" (2008).

Nodes move to the neighbouring community that gains the most modularity, and then each community becomes one
node of the next level. A level's nodes are some of the vertices, which hold its edges in their values.

Nodes take turns to move, since neighbours that all moved at once would swap places for ever. Once no level
shrinks any more, a second pass lets the single vertices move again, unless they have next to nothing to gain.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from pregel import (
    Array,
    BadParameter,
    Messages,
    Rows,
    Shared,
    Step,
    Sum,
    Tally,
    Totals,
    Vertex,
    VertexId,
    VertexProgram,
)

from .draws import Seeded, draw
from .weights import TOO_LARGE, Weighted

START, MOVE, REFINE, MERGE, BUILD = range(5)
TURNS = 6  # supersteps in a sweep, in which each node has one turn
PASSES = 2
LEAST_GAIN = 3e-4  # in modularity, for which another sweep is made


class Node(NamedTuple):
    """A vertex's value, and what a node sends to the vertex that takes its place in the next level."""

    within: int  # the node of this level that the vertex is part of; in a message, the sender's community
    least: int  # the smallest id in the node, or -1 if the vertex is no node
    degree: float  # in which a loop counts twice
    volume: float  # its degree, or under the constant Potts model the number of its vertices
    neighbors: Array[int]  # above the first level
    weights: Array[float]


class Row(NamedTuple):
    community: VertexId


@dataclass(frozen=True)
class Louvain(Seeded, Weighted, VertexProgram[Node, Node]):
    """Communities of high modularity, each named after its smallest key.

    Answers: Which vertices belong together?

    Cost: some tens of passes over the edges, and memory for a copy of them
    """

    resolution: float = field(
        default=1.0, metadata={"ge": 0, "description": "More gives smaller communities"}
    )
    objective: Literal["modularity", "cpm"] = field(
        default="modularity",
        kw_only=True,
        metadata={"description": "What to maximise. The constant Potts model has no resolution limit"},
    )

    community, volume, name, answer = Totals(int), Totals(float), Totals(int), Totals(int)
    links = Tally()
    nodes, degrees, quality, gain = Sum(int), Sum(float), Sum(float), Sum(float)
    phase, turn, level, passes, node_count = Shared(int), Shared(int), Shared(int), Shared(int), Shared(int)
    total, sweep, last_sweep, sweep_gain = Shared(float), Shared(float), Shared(float), Shared(float)
    scale = Shared(float)  # by which the product of two volumes is divided
    undirected = True
    merge_edges = "sum"
    keep_loops = True
    negative_weights = False

    def compute(self, vertex: Vertex[Node, Node], messages: Messages[Node]) -> None:
        phase = self.phase.value
        if phase == MOVE:
            turn = self.turn.value % TURNS
            if draw(self.seed, vertex.superstep - turn, vertex.hash_of(vertex.id)) % TURNS == turn:
                self.move(vertex)
        elif phase == START:
            self.start(vertex)
        elif phase == REFINE:
            self.refine(vertex)
        elif phase == MERGE:
            self.merge(vertex)
        else:
            self.build(vertex, messages)

    def start(self, vertex: Vertex[Node, Node]) -> None:
        degree = vertex.out_weight
        if vertex.has_edge(vertex.id):
            for edge in vertex.edges:
                degree += edge.weight if edge.target == vertex.id else 0.0
        volume = 1.0 if self.objective == "cpm" else degree
        if self.passes.value == 0:
            self.volume.add(vertex.id, volume)
            self.name.set(vertex.id, vertex.id)
        else:
            self.answer.set(vertex.id, self.name[vertex.value.within])
        self.community.set(vertex.id, self.community[vertex.value.within] if self.passes.value else vertex.id)
        vertex.value = Node(vertex.id, vertex.id, degree, volume, np.empty(0, np.int64), np.empty(0))
        self.become_node(vertex)

    def move(self, vertex: Vertex[Node, Node]) -> None:
        own, volume = self.community[vertex.id], vertex.value.volume
        self.count_links(vertex, self.community, -1)
        price = self.price(volume)
        best, most = own, self.links[own] - price * (self.volume[own] - volume)
        self.quality.add(staying := most)
        for other, weight in self.links:
            if weight > most and other != own and weight - price * self.volume[other] > most:
                best, most = other, weight - price * self.volume[other]
        if best != own:
            self.gain.add(2 * (most - staying))
            self.community.set(vertex.id, best)
            self.volume.add(own, -volume)
            self.volume.add(best, volume)

    def merge(self, vertex: Vertex[Node, Node]) -> None:
        """Every node hands its edges to its heir, which is the vertex that its group is named after."""
        node, heirs = vertex.value, self.heirs()
        if self.passes.value == 0:
            self.answer.set(vertex.id, self.name[node.within])
        if node.least >= 0:
            self.count_links(vertex, heirs, -1)
            heir, part = heirs[vertex.id], node._replace(within=self.community[vertex.id])
            vertex.send(heir, self.with_links(part, heir))
        vertex.value = Node(heirs[node.within], -1, 0.0, 0.0, node.neighbors[:0], node.weights[:0])
        vertex.vote_to_halt()

    def build(self, vertex: Vertex[Node, Node], parts: Messages[Node]) -> None:
        community, least, degree, volume = 0, vertex.num_vertices, 0.0, 0.0
        for part in parts:
            community, least = part.within, min(least, part.least)
            degree, volume = degree + part.degree, volume + part.volume
            for place in range(len(part.neighbors)):
                self.links.add(part.neighbors[place], part.weights[place])
        node = vertex.value._replace(least=least, degree=degree, volume=volume)
        vertex.value = node = self.with_links(node, vertex.id)
        self.community.set(vertex.id, community)
        self.name.set(vertex.id, least)
        partners = volume - 1 if self.objective == "cpm" else volume  # CPM pairs no vertex with itself.
        self.quality.add(degree - node.weights.sum() - self.price(volume) * partners)
        self.become_node(vertex)

    def price(self, volume: float) -> float:
        """The penalty that a node of this volume pays for each unit of volume in its community."""
        return self.resolution * (volume / self.scale.value)

    def count_links(self, vertex: Vertex[Node, Node], labels: Totals[int], inside: int) -> None:
        """Tallies the node's edges by their far ends' labels: all, or those `inside` one community."""
        if self.level.value == 0:
            for edge in vertex.edges:
                if edge.target != vertex.id and (inside < 0 or self.community[edge.target] == inside):
                    self.links.add(labels[edge.target], edge.weight)
        neighbors, weights = vertex.value.neighbors, vertex.value.weights
        for place in range(len(neighbors)):
            if inside < 0 or self.community[neighbors[place]] == inside:
                self.links.add(labels[neighbors[place]], weights[place])

    def with_links(self, node: Node, itself: int) -> Node:
        neighbors, weights, count = np.empty(len(self.links), np.int64), np.empty(len(self.links)), 0
        for other, weight in self.links:
            neighbors[count], weights[count] = other, weight
            count += other != itself
        return node._replace(neighbors=neighbors[:count], weights=weights[:count])

    def become_node(self, vertex: Vertex[Node, Node]) -> None:
        self.nodes.add(1)
        self.degrees.add(vertex.value.degree)
        self.begin_level(vertex)

    def begin_level(self, vertex: Vertex[Node, Node]) -> None:
        pass

    def refine(self, vertex: Vertex[Node, Node]) -> None:
        pass

    def heirs(self) -> Totals[int]:
        return self.community

    def is_refined(self) -> bool:
        return True

    def coordinate(self, step: Step) -> None:
        phase, self.turn.value = self.phase.value, self.turn.value + 1
        if phase == START:
            if self.degrees.value == math.inf:
                raise BadParameter(TOO_LARGE, "weight")
            self.total.value = self.degrees.value or 1.0
            self.scale.value = 1.0 if self.objective == "cpm" else self.total.value
            self.level.value, self.node_count.value = 0, self.nodes.value
            self.enter(MOVE, step)
        elif phase == MOVE:
            self.sweep.value += self.quality.value / self.total.value
            self.sweep_gain.value += self.gain.value / self.total.value
            if self.turn.value % TURNS == 0:
                self.end_sweep(step)
        elif phase == REFINE:
            if self.is_refined():
                self.enter(MERGE, step)
        elif phase == MERGE:
            self.enter(BUILD, step)
        elif self.nodes.value < self.node_count.value:
            self.level.value, self.node_count.value = self.level.value + 1, self.nodes.value
            self.enter(MOVE, step)
        else:
            self.passes.value += 1
            step.summary[self.objective] = self.quality.value / (
                2 if self.objective == "cpm" else self.total.value
            )
            self.enter(START, step)
            if self.passes.value == PASSES:
                step.halt()

    def end_sweep(self, step: Step) -> None:
        """Nodes that move in one turn may undo each other's gain, so the modularity must have risen too."""
        first, little = self.turn.value == TURNS, self.sweep_gain.value < LEAST_GAIN
        if little and first and self.passes.value and self.level.value == 0:
            step.halt()
        elif little or (not first and self.sweep.value < self.last_sweep.value + LEAST_GAIN):
            self.enter(REFINE, step)
        self.last_sweep.value, self.sweep.value, self.sweep_gain.value = self.sweep.value, 0.0, 0.0

    def enter(self, phase: int, step: Step) -> None:
        self.phase.value, self.turn.value = phase, 0
        if phase in (START, MERGE):
            step.wake_all()

    def output(self, vertex: Vertex[Node, Node]) -> Row:
        """A first pass that is stopped gives its last whole level, and a second the answer of the first."""
        phase, passes = self.phase.value, self.passes.value
        is_whole = phase == START or (passes == 0 and phase != BUILD)
        return Row(VertexId(self.name[vertex.value.within] if is_whole else self.answer[vertex.id]))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        sizes = np.bincount(rows["community"].compressed())
        return {"communities": np.count_nonzero(sizes), "largest": sizes.max()}
