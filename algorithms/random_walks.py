"""The walks of DeepWalk (Perozzi, Al-Rfou and Skiena, 2014). Each vertex walks alone, with no messages.

Each vertex first lists its targets in the order of their keys, since the stored order depends on the
partitions. It adds up any weights along that list, so that a step is a binary search even at a hub.

With `p` or `q`, they are the walks of node2vec (Grover and Leskovec, 2016), which `biased_steps.py` draws.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import Array, BadParameter, Messages, Vertex, VertexId, VertexProgram

from .biased_steps import Bias, biased_place
from .draws import Seeded, draw, uniform
from .weights import TOO_LARGE, Weighted

END = -1  # A vertex's walks share one array, and this ends each of them.


class Value(NamedTuple):
    targets: Array[int]
    cumulative_weights: Array[float]
    walks: Array[int]


class Row(NamedTuple):
    walks: Array[Array[VertexId]]


@dataclass(frozen=True)
class RandomWalks(Seeded, Weighted, VertexProgram[Value, int]):
    """Random walks from each vertex along out-edges, to feed a model. A sink ends a walk.

    Answers: What can a model learn from?

    Cost: `walks` times `length` steps and keys for each vertex, and memory for a copy of the edges
    """

    length: int = field(default=20, metadata={"ge": 1, "description": "The most vertices in a walk"})
    walks: int = field(default=1, metadata={"ge": 1, "description": "How many walks start at each vertex"})
    p: float = field(
        default=1.0, metadata={"gt": 0, "description": "Divides the chance of stepping straight back"}
    )
    q: float = field(
        default=1.0,
        metadata={"gt": 0, "description": "Divides the chance of stepping away from the previous vertex"},
    )

    negative_weights = False

    def compute(self, vertex: Vertex[Value, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            self.list_targets(vertex)
            return
        visited, count = np.empty(self.walks * (self.length + 1), np.int64), 0
        for walk in range(self.walks):
            here, seed = int(vertex.id), draw(self.seed, vertex.hash_of(vertex.id), walk)
            previous = END
            for step in range(self.length):
                visited[count] = here
                count += 1
                if previous == END or self.p == self.q == 1:
                    there = self.step_from(vertex, here, uniform(seed, step, 0))
                else:
                    there = self.biased_step(vertex, previous, here, draw(seed, step, 1))
                previous, here = here, there
                if here == END:
                    break
            visited[count] = END
            count += 1
        vertex.value = Value(vertex.value.targets, vertex.value.cumulative_weights, visited[:count])
        vertex.vote_to_halt()

    def list_targets(self, vertex: Vertex[Value, int]) -> None:
        if vertex.out_weight == math.inf:
            raise BadParameter(TOO_LARGE, "weight")
        neighbors, weights = vertex.edges_of(vertex.id), vertex.weights_of(vertex.id)
        targets = np.empty(len(neighbors), np.int64)
        for place in range(len(neighbors)):
            targets[place] = vertex.id_of(neighbors[place])
        order = np.argsort(targets, kind="mergesort")
        vertex.value = Value(targets[order], weights[order[: len(weights)]].cumsum(), vertex.value.walks)

    def step_from(self, vertex: Vertex[Value, int], here: int, chance: float) -> int:
        targets, weights, _ = vertex.value_of(here)
        place = int(chance * len(targets))
        if len(weights):
            place = int(np.searchsorted(weights, chance * weights[-1], side="right"))
        return int(targets[place]) if place < len(targets) else END

    def biased_step(self, vertex: Vertex[Value, int], previous: int, here: int, seed: int) -> int:
        targets, weights, _ = vertex.value_of(here)
        least = min(self.p, self.q, 1.0)  # No factor is then above 1, so no product overflows.
        bias = Bias(least / self.p, least, least / self.q)
        place = biased_place(targets, weights, previous, vertex.value_of(previous).targets, bias, seed)
        if place < len(targets):
            return int(targets[place])
        # This is a sink, or all its edges have a factor that is too small for a float.
        return self.step_from(vertex, here, uniform(seed, 0, 2))

    def output(self, vertex: Vertex[Value, int]) -> Row:
        return Row(vertex.value.walks)
