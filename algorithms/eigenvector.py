"""Bonacich, "Power and centrality" (1987), by power iteration.

Each vertex adds its own score to its in-neighbours'. That has the same eigenvectors, and cannot swing for
ever on a bipartite graph. The length by which to divide is known a superstep later.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Shared, Step, Sum, Vertex, VertexProgram

from .iteration import PowerIteration


class Scores(NamedTuple):
    scaled: float
    following: float  # the next score, not yet scaled


class Row(NamedTuple):
    eigenvector: float


@dataclass(frozen=True)
class Eigenvector(PowerIteration, VertexProgram[Scores, float]):
    """A score in proportion to the sum of the scores that link here. The squares sum to 1.

    Answers: Which vertices matter most?

    Cost: a pass over the edges for each update, and tens of updates
    """

    squares = Sum(float)
    length = Shared(float)
    order_by = "-eigenvector"

    def compute(self, vertex: Vertex[Scores, float], messages: Messages[float]) -> None:
        scaled, following = 0.0, 1 / vertex.num_vertices
        if vertex.superstep > 0:
            scaled = vertex.value.following / self.length.value
            following = scaled + sum(messages) / self.length.value
        self.change.add(abs(scaled - vertex.value.scaled))
        self.squares.add(following * following)
        vertex.value = Scores(scaled, following)
        vertex.send_to_neighbors(following)

    def coordinate(self, step: Step) -> None:
        self.length.value = (math.sqrt(self.squares.value) if step.superstep else 0) or 1.0
        self.halt_if_done(step, step.superstep - 1)

    def output(self, vertex: Vertex[Scores, float]) -> Row:
        return Row(vertex.value.scaled)
