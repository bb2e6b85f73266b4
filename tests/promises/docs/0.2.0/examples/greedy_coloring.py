"""Greedy colouring: each vertex takes the smallest colour that no neighbour has.

    pregel run examples/greedy_coloring.py

If all vertices updated at once, two neighbours would choose the same colour for ever. `asynchronous = True`
lets no two neighbours update together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pregel import Array, Edge, GASProgram, Vertex


class Row(NamedTuple):
    color: int


@dataclass(frozen=True)
class GreedyColoring(GASProgram[int, Array[int]]):
    """What is gathered is the set of the neighbours' colours, with a bit for each."""

    asynchronous = True
    undirected = True

    def gather(self, edge: Edge, neighbor: int) -> Array[int]:
        words = np.zeros(neighbor // 32 + 1, np.int64)
        words[-1] = 1 << neighbor % 32
        return words

    def combine(self, a: Array[int], b: Array[int]) -> Array[int]:
        union = np.zeros(max(len(a), len(b)), np.int64)
        union[: len(a)] |= a
        union[: len(b)] |= b
        return union

    def apply(self, vertex: Vertex[int, int], total: Array[int] | None) -> None:
        color = 0
        while total is not None and color < 32 * len(total) and total[color // 32] >> color % 32 & 1:
            color += 1
        vertex.value = color

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(vertex.value)
