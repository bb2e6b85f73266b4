"""HyperBall (Boldi and Vigna, "In-core computation of geometric centralities with HyperBall", 2013).

Each vertex keeps a HyperLogLog counter of the vertices within t hops, and in superstep t takes the union of
its out-neighbours' counters, which is the greatest of each register. A register is a byte, and a word holds
eight.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from pregel import Array, Messages, Step, Sum, Vertex, VertexProgram

from .draws import Seeded, draw

INVERSE_POWERS_OF_TWO = 0.5 ** np.arange(64)
EFFECTIVE = 0.9  # the share of pairs that lie within the effective diameter


class Ball(NamedTuple):
    size: float
    registers: Array[int]


class Row(NamedTuple):
    reach: float


def estimate(registers: Array[int]) -> float:
    """Flajolet and others' estimate (2007), with linear counting for small counts."""
    count, total, empty = len(registers), 0.0, 0
    for register in registers:
        total, empty = total + INVERSE_POWERS_OF_TWO[register], empty + (register == 0)
    raw = 0.7213 / (1 + 1.079 / count) * count * count / total
    return count * math.log(count / empty) if raw <= 2.5 * count and empty else raw


def distances(pairs: list[float]) -> Mapping[str, Any]:
    """Both figures are over the pairs of different vertices. The diameter is interpolated."""
    within = np.array(pairs) - pairs[0]
    if within[-1] <= 0:
        return {"effective_diameter": 0.0, "mean_distance": 0.0}
    hops = np.arange(len(pairs))
    mean = np.diff(within) @ hops[1:] / within[-1]
    return {"effective_diameter": np.interp(EFFECTIVE * within[-1], within, hops), "mean_distance": mean}


@dataclass(frozen=True)
class NeighborhoodFunction(Seeded, VertexProgram[Ball, Array[int]]):
    """Estimates how many vertices each reaches, itself included, and the pairs within each distance.

    Answers: How do I get from here to there?

    Cost: `registers` bytes along the edges for each hop of the diameter, and four times that for each vertex
    """

    registers: Literal[64, 128, 256, 512, 1024, 2048, 4096] = field(
        default=512, metadata={"description": "Counter size; the relative error is about 1/sqrt(registers)"}
    )

    growth = Sum(float)
    order_by = "-reach"

    def combine(self, a: Array[int], b: Array[int]) -> Array[int]:
        union = np.empty(len(a), np.int64)
        first, second, greatest = a.view(np.uint8), b.view(np.uint8), union.view(np.uint8)
        for place in range(min(len(first), len(second), len(greatest))):
            greatest[place] = first[place] if first[place] > second[place] else second[place]
        return union

    def compute(self, vertex: Vertex[Ball, Array[int]], messages: Messages[Array[int]]) -> None:
        if vertex.superstep == 0:
            words = np.zeros(self.registers // 8, np.int64)
            bits, rank = draw(self.seed, vertex.hash_of(vertex.id), 0), 1
            while rank < 50 and not bits >> 63 - rank & 1:
                rank += 1
            words.view(np.uint8)[bits % self.registers] = rank
            self.grow(vertex, Ball(1.0, words))
        for received in messages:
            words = self.combine(vertex.value.registers, received)
            if not np.array_equal(words, vertex.value.registers):
                size = min(max(estimate(words.view(np.uint8)), vertex.value.size), vertex.num_vertices)
                self.grow(vertex, Ball(size, words))
        vertex.vote_to_halt()

    def grow(self, vertex: Vertex[Ball, Array[int]], ball: Ball) -> None:
        self.growth.add(ball.size - vertex.value.size)
        vertex.value = ball
        vertex.send_to_neighbors(ball.registers, "in")

    def coordinate(self, step: Step) -> None:
        pairs = step.summary.setdefault("pairs", [])
        if self.growth.value:
            pairs += pairs[-1:] * (step.superstep - len(pairs))
            pairs.append(sum(pairs[-1:]) + self.growth.value)
        if not step.messages:
            step.summary |= distances(pairs)

    def output(self, vertex: Vertex[Ball, Array[int]]) -> Row:
        return Row(vertex.value.size)
