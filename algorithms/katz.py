"""Katz, "A new status index derived from sociometric analysis" (1953).

Each update adds the walks that are one edge longer. That term grows by `alpha` times the graph's largest
eigenvalue, so a run that diverges has measured which `alpha` would do.
"""

import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from pregel import Array, Messages, Shared, Step, Sum, Vertex, VertexProgram

from .iteration import PowerIteration

HOPELESS = 1e60  # A term this many times the first is taken for divergence.


class Row(NamedTuple):
    katz: float


@dataclass(frozen=True)
class Katz(PowerIteration, VertexProgram[float, float]):
    """The walks that end at each vertex, where each edge multiplies a walk's worth by `alpha`.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and more updates as `alpha` nears its limit
    """

    alpha: float = field(
        default=0.1, metadata={"ge": 0, "description": "Below one over the largest eigenvalue"}
    )
    beta: float = field(default=1.0, metadata={"description": "What every vertex gets for nothing"})
    normalized: bool = field(default=True, metadata={"description": "Have the squares sum to 1"})

    squares = Sum(float)
    changes: ClassVar[Shared[Array[float]]] = Shared(Array[float])
    order_by = "-katz"

    def compute(self, vertex: Vertex[float, float], messages: Messages[float]) -> None:
        score = self.alpha * sum(messages) + self.beta
        self.change.add(abs(score - vertex.value))
        self.squares.add(score * score)
        vertex.value = score
        vertex.send_to_neighbors(score)

    def coordinate(self, step: Step) -> None:
        changes = self.changes.value = np.append(self.changes.value, self.change.value)
        updates, middle = len(changes), (len(changes) - 1) // 2
        if not changes[-1] <= HOPELESS * changes[0] or (
            updates >= self.max_iter > 1 and changes[-1] >= changes[middle] > 0
        ):
            growth = (changes[-1] / changes[middle]) ** (1 / (updates - 1 - middle))
            limit = self.alpha / growth
            raise ValueError(
                f"it diverges, since alpha must be below about {limit:.3g}: try alpha={0.8 * limit:.2g}"
            )
        self.halt_if_done(step, updates)

    def output(self, vertex: Vertex[float, float]) -> Row:
        return Row(vertex.value / (math.sqrt(self.squares.value) or 1.0) if self.normalized else vertex.value)
