"""Raghavan, Albert and Kumara, "Near linear time algorithm to detect community structures" (2007).

With `iterations`, rounds are synchronous, as LDBC Graphalytics defines them. That lets one label flood a
graph with hubs, and makes the two sides of a bipartite graph swap labels for ever. So by default, the votes
that a label would get by chance are subtracted (Barber and Clark, "Detecting network communities by
propagating labels under constraints", 2009), and only a random half of the vertices may move in each round.

Votes must be counted, so there is no combiner.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import (
    Messages,
    Rows,
    Shared,
    Step,
    Sum,
    Tally,
    Totals,
    Vertex,
    VertexColumn,
    VertexId,
    VertexProgram,
)

from .draws import draw, uniform

FLOODED = 0.9  # One group with this share of the vertices tells the user nothing.
FIRST_ROUND = 2  # superstep 0 removes loops, and 1 sends the first votes
UNDAMPED_ROUNDS = 100  # After these, fewer and fewer vertices may move at once, which ends oscillation.


class Row(NamedTuple):
    label: VertexId


@dataclass(frozen=True)
class LabelPropagation(VertexProgram[int, int]):
    """Finds communities: in each round, a vertex takes the commonest label among its neighbours.

    Answers: Which vertices belong together?

    Cost: a pass over the edges for each round, and tens of rounds
    """

    iterations: int | None = field(
        default=None,
        metadata={
            "ge": 0,
            "description": "Run this many plain synchronous rounds, as LDBC Graphalytics does",
        },
    )
    seed: VertexColumn[VertexId | None] | None = field(
        default=None,
        kw_only=True,
        metadata={"description": "A vertex column of labels to start with", "labels": True},
    )

    unsettled, degrees = Sum(int), Sum(int)
    total_volume = Shared(float)
    volume = Totals(int)  # for each label, the sum of the degrees of its vertices
    votes = Tally()

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            vertex.value = vertex.id
            if self.seed is not None:
                seed = self.seed[vertex]
                vertex.value = vertex.id if seed is None else seed
            vertex.remove_edge(vertex.id)
            return
        if messages:
            for vote in messages:
                self.votes.add(vote, 1.0)
            if self.iterations is None:
                self.move_to_best_label(vertex, len(messages))
            else:
                label = self.most_common_label()
                self.unsettled.add(label != vertex.value)
                vertex.value = label
        elif vertex.superstep == 1 and self.iterations is None:
            degree = vertex.out_degree + vertex.in_degree * vertex.directed
            self.volume.add(vertex.value, degree)
            self.degrees.add(degree)
        vertex.send_to_neighbors(vertex.value, "both")

    def most_common_label(self) -> int:
        winner, most = 0, 0.0
        for label, count in self.votes:
            if count > most or (count == most and label < winner):
                winner, most = label, count
        return winner

    def move_to_best_label(self, vertex: Vertex[int, int], degree: int) -> None:
        """A vertex keeps its label against one that is as good. Other ties are broken at random."""
        own, total, key = vertex.value, self.total_volume.value, vertex.hash_of(vertex.id)
        winner, best = own, self.votes[own] * total - float(degree) * (self.volume[own] - degree)
        for label, count in self.votes:
            if label == own or count * total < best:
                continue
            surplus = count * total - float(degree) * self.volume[label]
            if surplus > best or (
                surplus == best
                and winner != own
                and draw(0, key, vertex.hash_of(label)) < draw(0, key, vertex.hash_of(winner))
            ):
                winner, best = label, surplus
        if winner != own:
            self.unsettled.add(1)
            if uniform(0, key, vertex.superstep) < min(UNDAMPED_ROUNDS / vertex.superstep, 1.0) / 2:
                self.volume.add(own, -degree)
                self.volume.add(winner, degree)
                vertex.value = winner

    def coordinate(self, step: Step) -> None:
        rounds = step.superstep - FIRST_ROUND + 1
        if rounds == 0:
            self.total_volume.value = float(self.degrees.value)
        if self.iterations is not None:
            step.progress("propagating", max(rounds, 0), self.iterations, "iterations")
        if rounds > 0 and not self.unsettled.value:
            step.halt()
        elif rounds == self.iterations:
            step.halt(converged=None)

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(VertexId(vertex.value))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        sizes = np.bincount(rows["label"].compressed())
        if self.iterations is not None and sizes.max() >= FLOODED * sizes.sum() and sizes.sum() > 1:
            rows.warn(
                f"label propagation put {sizes.max():,} of {sizes.sum():,} vertices in one group, "
                "as plain rounds often do on a graph with hubs: leave out iterations, or run leiden"
            )
        return {}
