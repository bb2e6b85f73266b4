"""Finds the vertices near some keys, and those of the largest component, by running vertex programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.stored import StoredGraph
from pregel.program import Messages, Vertex, VertexId, VertexProgram, catalog
from pregel.program.code import Code
from pregel.program.model import Direction

RunProgram = Callable[[StoredGraph, Code, dict[str, Any]], pa.Array]
"""Runs a program on the engine, and returns the first column of its result by id. Vertices stay ids."""


@dataclass(frozen=True)
class Around(VertexProgram[bool, bool]):
    """Whether a vertex is within so many hops of any of the centres."""

    centres: tuple[VertexId, ...]
    hops: int
    direction: Direction

    def combine(self, a: bool, b: bool) -> bool:
        return True

    def compute(self, vertex: Vertex[bool, bool], messages: Messages[bool]) -> None:
        if not messages and vertex.id not in self.centres:
            vertex.vote_to_halt()
            return
        vertex.value = True
        if vertex.superstep < self.hops:
            vertex.send_to_neighbors(True, self.direction)
        vertex.finish()


def around(
    graph: StoredGraph, centres: Sequence[int | str], hops: int, direction: Direction, run: RunProgram
) -> NDArray[np.bool_]:
    params = {"centres": list(centres), "hops": hops, "direction": direction}
    return np.asarray(run(graph, catalog.from_class(Around), params))


def largest_component(graph: StoredGraph, run: RunProgram) -> NDArray[np.bool_]:
    """A mask by id. Of equally large components, the one with the smallest key is chosen."""
    labels = np.asarray(run(graph, catalog.Catalog().get("connected-components"), {}))
    chosen: NDArray[np.bool_] = labels == np.bincount(labels).argmax()
    return chosen
