"""Chen and others, "Fast and accurate network embeddings via very sparse random projection" (2019).

Each vertex starts with a sparse random vector, and in each superstep takes the mean of its neighbours'. The
embedding is a weighted sum of those means, each scaled to length 1.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import Array, BadParameter, Edge, Messages, Vertex, VertexProgram, on_edge

from .draws import Seeded, draw
from .weights import TOO_LARGE, Weighted

Vector = Array[float]


class Row(NamedTuple):
    embedding: Array[float]


@dataclass(frozen=True)
class FastRP(Seeded, Weighted, VertexProgram[Vector, Vector]):
    """A vector for each vertex, to feed a model. Similar neighbourhoods give similar vectors.

    Answers: What can a model learn from?

    Cost: `dimensions` floats along every edge for each of `weights`, and four such vectors for each vertex
    """

    dimensions: int = field(
        default=128, metadata={"ge": 1, "le": 65536, "description": "The length of a vector"}
    )
    weights: tuple[float, ...] = field(
        default=(0.0, 1.0, 1.0),
        metadata={"description": "The weight of the vertices 1, 2, 3... hops away", "min_length": 1},
    )

    undirected = True
    merge_edges = "sum"
    negative_weights = False

    @on_edge
    def weigh(self, vector: Vector, edge: Edge) -> Vector:
        return vector if edge.weight == 1 else vector * edge.weight

    def combine(self, a: Vector, b: Vector) -> Vector:
        return a + b

    def compute(self, vertex: Vertex[Vector, Vector], messages: Messages[Vector]) -> None:
        vector = np.zeros(self.dimensions)
        if vertex.superstep == 0:
            if vertex.out_weight * 2 == math.inf:
                raise BadParameter(TOO_LARGE, "weight")
            vertex.value = vector
            for place in range(self.dimensions):
                roll = draw(self.seed, vertex.hash_of(vertex.id), place) % 6
                vector[place] = math.sqrt(3) * ((roll == 0) - (roll == 1))
        for total in messages:
            vector, squares = total / (vertex.out_weight or 1.0), 0.0
            for item in vector:
                squares += item * item
            vertex.value = vertex.value + vector * (
                self.weights[vertex.superstep - 1] / (math.sqrt(squares) or 1.0)
            )
        if vertex.superstep < len(self.weights):
            vertex.send_to_neighbors(vector)
        vertex.vote_to_halt()

    def output(self, vertex: Vertex[Vector, Vector]) -> Row:
        return Row(vertex.value)
