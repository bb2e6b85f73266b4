"""Synchronous rounds, as LDBC Graphalytics defines them. Votes must be counted, so there is no combiner."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import Messages, Step, Sum, Vertex, VertexColumn, VertexId, VertexProgram

FIRST_ROUND = 2  # superstep 0 removes loops, and 1 sends the first votes


class Row(NamedTuple):
    label: VertexId


def commonest(messages: Messages[int]) -> int:
    votes = np.empty(len(messages), np.int64)
    for index, vote in enumerate(messages):
        votes[index] = vote
    votes.sort()
    winner = most = run = 0
    for index in range(len(votes)):
        run = run + 1 if index and votes[index] == votes[index - 1] else 1
        if run > most:
            winner, most = votes[index], run
    return winner


@dataclass(frozen=True)
class LabelPropagation(VertexProgram[int, int]):
    """Finds communities: in each round, a vertex takes the commonest label among its neighbours."""

    iterations: int = field(default=10, metadata={"ge": 0, "description": "How many rounds"})
    seed: VertexColumn[VertexId | None] | None = field(
        default=None,
        kw_only=True,
        metadata={"description": "A vertex column of labels to start with", "labels": True},
    )

    changed = Sum(int)

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            vertex.value = vertex.id
            if self.seed is not None:
                seed = self.seed[vertex]
                vertex.value = vertex.id if seed is None else seed
            vertex.remove_edge(vertex.id)
            return
        if messages:
            label = commonest(messages)
            self.changed.add(label != vertex.value)
            vertex.value = label
        vertex.send_to_neighbors(vertex.value, "both")

    def coordinate(self, step: Step) -> None:
        rounds = step.superstep - FIRST_ROUND + 1
        if rounds > 0 and not self.changed.value:
            step.halt()
        elif rounds == self.iterations:
            step.halt(converged=None)

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(VertexId(vertex.value))
