"""Finds each triangle once, for the triangle count and the clustering coefficient.

The corner of least degree asks one of two neighbours whether it has an edge to the other. That order
keeps the questions to O(m^1.5), since a hub has few neighbours above it. They are still far more than
the edges, so vertices take turns, and each superstep carries a bounded number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pregel import Messages, Shared, Step, Sum, Vertex, VertexProgram

QUESTIONS = 2_000_000  # in a superstep; on large graphs, a quarter of the edges
FIRST_TURN = 2  # superstep 0 tells neighbours the degrees, and 1 counts the questions
RANK, CREDIT = -1, 0
ID_BITS = 32


class Note(NamedTuple):
    """One of three messages, which `kind` tells apart.

    With `RANK`, `number` is the sender's place in the order by degree. With `CREDIT`, it is an amount to add
    to the receiver's credit. A positive `kind` makes it a question: the vertex `number` asks whether the
    receiver has an edge to the vertex `about`. If so, the three form a triangle, and the receiver adds
    `kind` to its credit.
    """

    kind: int
    number: int
    about: int


class Tally(NamedTuple):
    credit: int
    degree: int  # distinct neighbours


@dataclass(frozen=True)
class Wedges(VertexProgram[Tally, Note]):
    """Credits each corner of a triangle with the `links` between the other two."""

    questions = Sum(int)
    degrees = Sum(int)
    turns = Shared(int)

    def links(self, vertex: Vertex[Tally, Note], other: int) -> int:
        return int(vertex.has_edge(other))

    def degree(self, vertex: Vertex[Tally, Note]) -> int:
        return vertex.out_degree

    def compute(self, vertex: Vertex[Tally, Note], messages: Messages[Note]) -> None:
        degree = vertex.value.degree if vertex.superstep else self.degree(vertex)
        vertex.value = Tally(vertex.value.credit + self.answer(vertex, messages), degree)
        rank, turn = degree << ID_BITS | vertex.id, vertex.superstep - FIRST_TURN
        if turn == -1 or (turn >= 0 and turn == (vertex.id * 2654435761 >> 16) % self.turns.value):
            above = np.empty(len(messages), np.int64)
            count = 0
            for note in messages:
                above[count] = note.number
                count += note.kind == RANK and note.number > rank
            self.questions.add(count * (count - 1) // 2)
            self.degrees.add(degree)
            if turn >= 0:
                self.ask(vertex, np.unique(above[:count]) % (1 << ID_BITS))
        if turn < self.turns.value - 1:
            vertex.send_to_neighbors(Note(RANK, rank, 0), "both")
        vertex.vote_to_halt()

    def ask(self, vertex: Vertex[Tally, Note], above: np.ndarray) -> None:
        for far in range(1, len(above)):
            question = Note(self.links(vertex, above[far]), vertex.id, above[far])
            for near in range(far):
                vertex.send(above[near], question)

    def answer(self, vertex: Vertex[Tally, Note], messages: Messages[Note]) -> int:
        """Returns this vertex's new credit. Questions in a row from one asker share a reply."""
        credit, asker, owed, shared = 0, -1, 0, 0
        for note in messages:
            closing = self.links(vertex, note.about) if note.kind > CREDIT else 0
            if note.kind == CREDIT:
                credit += note.number
            elif closing:
                if note.number != asker:
                    if owed:
                        vertex.send(asker, Note(CREDIT, owed, 0))
                    asker, owed, shared = note.number, 0, self.links(vertex, note.number)
                credit, owed = credit + note.kind, owed + closing
                vertex.send(note.about, Note(CREDIT, shared, 0))
        if owed:
            vertex.send(asker, Note(CREDIT, owed, 0))
        return credit

    def coordinate(self, step: Step) -> None:
        if step.superstep < FIRST_TURN:
            self.turns.value = self.questions.value // max(QUESTIONS, self.degrees.value // 8) + 1
