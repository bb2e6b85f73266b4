import math
import time
from dataclasses import dataclass
from typing import NamedTuple

from pregel import Messages, Step, Vertex, VertexProgram


class Row(NamedTuple):
    heard: int
    ratio: float


@dataclass(frozen=True)
class Tally(VertexProgram[int, int]):
    """Hears from each in-neighbour once a round. It can be made slow, or made to fail."""

    rounds: int = 3
    pause: float = 0.0
    fail_at: int = -1

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        if vertex.superstep == self.fail_at:
            raise ValueError("asked to fail")
        vertex.value += len(messages)
        if vertex.superstep < self.rounds:
            vertex.send_to_neighbors(1)
        else:
            vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        time.sleep(self.pause)

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(vertex.value, vertex.in_degree / vertex.out_degree if vertex.out_degree else math.inf)
