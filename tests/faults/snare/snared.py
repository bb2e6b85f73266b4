from dataclasses import dataclass
from pathlib import Path

from pregel import Messages, Shared, Step, Vertex, VertexProgram


@dataclass(frozen=True)
class Snared(VertexProgram[float, float]):
    """Nine rounds of x = 1 + (sum of the in-neighbours' x) / 7. Superstep 6 is endless if a file exists."""

    snare: str = ""
    caught = Shared(bool)

    def combine(self, a: float, b: float) -> float:
        return a + b

    def compute(self, vertex: Vertex[float, float], messages: Messages[float]) -> None:
        while self.caught.value:
            vertex.value = vertex.value / 2 + 1
        vertex.value = 1.0
        for message in messages:
            vertex.value += message / 7
        if vertex.superstep < 9:
            vertex.send_to_neighbors(vertex.value)
        else:
            vertex.vote_to_halt()

    def coordinate(self, step: Step) -> None:
        self.caught.value = step.superstep == 5 and Path(self.snare).is_file()
