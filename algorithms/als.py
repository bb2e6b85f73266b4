"""Zhou and others, "Large-scale parallel collaborative filtering for the Netflix prize" (2008).

With its neighbours' factors held still, a vertex's own are a small least-squares problem. An asynchronous run
never updates two neighbours at once, so users and items alternate without being told apart.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import Array, Edge, GASProgram, Step, Sum, Vertex

from .draws import Seeded, uniform
from .weights import AlwaysWeighted

RIDGE = 1e-10  # keeps the equations solvable without regularisation


class Row(NamedTuple):
    factors: Array[float]


def solve(system: Array[float]) -> Array[float]:
    """Gauss-Jordan elimination, which needs no pivoting here. The last column is the right-hand side."""
    size = len(system)
    for pivot in range(size):
        for row in range(size):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(pivot, size + 1):
                system[row, column] -= factor * system[pivot, column]
    return np.array([system[row, size] / system[row, row] for row in range(size)])


@dataclass(frozen=True)
class ALS(Seeded, AlwaysWeighted, GASProgram[Array[float], Array[float]]):
    """Factors for users and items, whose dot product predicts the rating that an edge's weight gives.

    Answers: What can a model learn from?

    Cost: the square of `rank` for each edge, in each of `iterations`
    """

    rank: int = field(default=10, metadata={"ge": 1, "le": 1000, "description": "How many factors"})
    regularization: float = field(
        default=0.1, metadata={"ge": 0, "description": "For each of a vertex's ratings"}
    )
    iterations: int = field(default=10, metadata={"ge": 0})

    squared_error, ratings = Sum(float), Sum(float)
    asynchronous = True
    gather_from = "both"

    def initial(self, vertex: Vertex[Array[float], None]) -> Array[float]:
        return np.array([uniform(self.seed, vertex.id, k) / math.sqrt(self.rank) for k in range(self.rank)])

    def gather(self, edge: Edge, neighbor: Array[float]) -> Array[float] | None:
        """The outer product of the factors and the rating with themselves, and then a count of one."""
        if edge.source == edge.target:
            return None
        size = self.rank + 1
        products = np.empty(size * size + 1)
        for row in range(size):
            left = neighbor[row] if row < self.rank else edge.weight
            for column in range(self.rank):
                products[row * size + column] = left * neighbor[column]
            products[row * size + self.rank] = left * edge.weight
        products[-1] = 1
        return products

    def combine(self, a: Array[float], b: Array[float]) -> Array[float]:
        return a + b

    def apply(self, vertex: Vertex[Array[float], None], total: Array[float] | None) -> None:
        if total is None:
            vertex.value = np.zeros(self.rank)
            return
        products, count = total[:-1].copy().reshape(self.rank + 1, self.rank + 1), total[-1]
        if vertex.superstep < self.iterations:
            for k in range(self.rank):
                products[k, k] += self.regularization * count + RIDGE * (1 + products[k, k])
            vertex.value = solve(products[:-1])
            return
        # A last round measures the error, which is a quadratic form in the factors followed by -1.
        factors = np.append(vertex.value, -1.0)
        for row in range(len(factors)):
            for column in range(len(factors)):
                self.squared_error.add(factors[row] * products[row, column] * factors[column])
        self.ratings.add(count)

    def scatter(self, edge: Edge, old: Array[float], new: Array[float]) -> bool:
        return False

    def coordinate(self, step: Step) -> None:
        if step.superstep < self.iterations:
            step.wake_all()
        else:
            step.summary["rmse"] = math.sqrt(max(self.squared_error.value, 0) / (self.ratings.value or 1))
            step.halt(converged=None)

    def output(self, vertex: Vertex[Array[float], None]) -> Row:
        return Row(vertex.value)
