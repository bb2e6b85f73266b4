import json
import time
from dataclasses import dataclass
from typing import Literal

from pregel import Messages, Step, Vertex, VertexProgram


@dataclass(frozen=True)
class Dawdle(VertexProgram[int, int]):
    """Never halts and cannot be compiled. It has a parameter of every kind."""

    pace: Literal[1, 2] = 1
    limit: int | None = 7
    sizes: tuple[float, ...] = (0.5, 2.0)
    eager: bool | None = None

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        vertex.value = len(json.dumps(vertex.superstep))

    def coordinate(self, step: Step) -> None:
        time.sleep(0.02)
