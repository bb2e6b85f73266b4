"""A program that multiplies a dense matrix by the graph, a row of floats along every edge."""

from dataclasses import dataclass

import numpy as np

from pregel import Array, Messages, Vertex, VertexProgram

WIDTH, PRODUCTS = 64, 4  # of the arrays that are summed, and how often


@dataclass(frozen=True)
class SumArrays(VertexProgram[Array[float], Array[float]]):
    def combine(self, a: Array[float], b: Array[float]) -> Array[float]:
        return a + b

    def compute(self, vertex: Vertex[Array[float], Array[float]], messages: Messages[Array[float]]) -> None:
        if vertex.superstep == 0:
            vertex.value = np.full(WIDTH, float(vertex.id))
        for total in messages:
            vertex.value = total
        if vertex.superstep < PRODUCTS:
            vertex.send_to_neighbors(vertex.value)
        else:
            vertex.vote_to_halt()

    def output(self, vertex: Vertex[Array[float], Array[float]]) -> float:
        return float(vertex.value[-1])
