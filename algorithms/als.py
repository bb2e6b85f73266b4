"""Zhou and others, "Large-scale parallel collaborative filtering for the Netflix prize" (2008).

With its neighbours' factors fixed, a vertex's best factors solve a small least-squares problem. An
asynchronous run never updates two neighbours at once, so users and items alternate without being told apart.
Ratings are divided by their mean absolute value, the `unit`, so that their scale does not affect the result.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import Array, BadParameter, Edge, GASProgram, Shared, Step, Sum, Vertex

from .draws import Seeded, uniform
from .weights import TOO_LARGE, AlwaysWeighted

DEFAULT_REGULARIZATION = 0.03  # of the mean rating, or about the customary 0.1 for one to five stars
MAX_PENALTY = 1e200  # This already leaves the factors at zero, and more would overflow.
RIDGE = 1e-10  # keeps the equations solvable without regularisation
NOT_BIPARTITE = (
    "a vertex both rates and is rated, so a user and an item may share an id. "
    "To keep them apart, ingest the ratings as a bipartite graph"
)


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

    rank: int = field(
        default=10, metadata={"ge": 1, "le": 1000, "description": "How many factors a vertex has"}
    )
    regularization: float | None = field(
        default=None,
        metadata={"ge": 0, "description": "The penalty for each rating; by default 3% of the mean rating"},
    )
    iterations: int = field(default=10, metadata={"ge": 0, "description": "Updates of each vertex"})

    squared_error, rating_count, rating_sum = Sum(float), Sum(float), Sum(float)
    unit, penalty = Shared(float), Shared(float)  # The penalty is `regularization` divided by the unit.
    asynchronous = True
    gather_from = "both"

    def initial(self, vertex: Vertex[Array[float], None]) -> Array[float]:
        key = vertex.hash_of(vertex.id)
        return np.array([uniform(self.seed, key, k) / math.sqrt(self.rank) for k in range(self.rank)])

    def gather(self, edge: Edge, neighbor: Array[float]) -> Array[float] | None:
        """The outer product of (factors, rating) with itself, flattened, and a 1 that counts the ratings."""
        if edge.source == edge.target or not self.unit.value:
            return None
        size, rating = self.rank + 1, edge.weight / self.unit.value
        products = np.empty(size * size + 1)
        for row in range(size):
            left = neighbor[row] if row < self.rank else rating
            for column in range(self.rank):
                products[row * size + column] = left * neighbor[column]
            products[row * size + self.rank] = left * rating
        products[-1] = 1
        return products

    def combine(self, a: Array[float], b: Array[float]) -> Array[float]:
        return a + b

    def apply(self, vertex: Vertex[Array[float], None], total: Array[float] | None) -> None:
        if vertex.superstep == 0:
            if vertex.directed and vertex.in_degree and vertex.out_degree:
                raise BadParameter(NOT_BIPARTITE)
            for edge in vertex.edges:
                if edge.source != edge.target:
                    self.rating_sum.add(abs(edge.weight))
                    self.rating_count.add(1.0)
            return
        if total is None:
            vertex.value = np.zeros(self.rank)
            return
        products, count = total[:-1].copy().reshape(self.rank + 1, self.rank + 1), total[-1]
        if vertex.superstep <= self.iterations:
            for k in range(self.rank):
                products[k, k] += self.penalty.value * count + RIDGE * (1 + products[k, k])
            vertex.value = solve(products[:-1])
            return
        # The last round measures the squared error, which is x^T products x for x = (factors, -1).
        factors = np.append(vertex.value, -1.0)
        for row in range(len(factors)):
            for column in range(len(factors)):
                self.squared_error.add(factors[row] * products[row, column] * factors[column])
        self.rating_count.add(count)

    def scatter(self, edge: Edge, old: Array[float], new: Array[float]) -> bool:
        return False

    def coordinate(self, step: Step) -> None:
        if step.superstep == 0:
            self.choose_unit(step)
        if step.superstep <= self.iterations:
            step.progress("fitting", step.superstep, self.iterations, "iterations")
            step.wake_all()
        else:
            mean_square = max(self.squared_error.value, 0) / (self.rating_count.value or 1)
            step.summary["rmse"] = math.sqrt(mean_square) * self.unit.value
            step.halt(converged=None)

    def choose_unit(self, step: Step) -> None:
        unit = self.unit.value = self.rating_sum.value / (self.rating_count.value or 1) or 1.0
        if unit == math.inf:
            raise BadParameter(TOO_LARGE, "weight")
        given = self.regularization
        self.penalty.value = DEFAULT_REGULARIZATION if given is None else min(given / unit, MAX_PENALTY)
        step.summary["regularization"] = DEFAULT_REGULARIZATION * unit if given is None else given

    def output(self, vertex: Vertex[Array[float], None]) -> Row:
        return Row(vertex.value * math.sqrt(self.unit.value or 1.0))
