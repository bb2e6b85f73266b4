"""A graph on disk: hash partitions of flat arrays, mapped into memory on demand.

A vertex has a key (the user's), an id (the key's rank) and a slot (its place in the arrays).
Partition p holds the slots from `starts[p]` up to `starts[p + 1]`, busiest vertex first.
"""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.storage import Format, Sealed

GRAPH_FORMAT = Format("graph", 1)

Side = Literal["out", "in"]

ID_OF_SLOT = "id-of-slot.npy"  # uint32
SLOT_OF_ID = "slot-of-id.npy"  # uint32


class Adjacency(NamedTuple):
    """One side of a partition's edges. The partition's i-th vertex has `offsets[i]:offsets[i + 1]`."""

    offsets: NDArray[np.int64]
    neighbors: NDArray[np.uint32]  # slots, rising and distinct for each vertex
    weights: NDArray[np.float64]  # empty in an unweighted graph


def adjacency_file(partition: int, side: Side, array: str) -> str:
    return f"{partition:04d}.{side}.{array}.npy"


class StoredGraph(Sealed):
    """An undirected graph stores only the out side, with each edge at both ends and a loop once."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, GRAPH_FORMAT)
        self.starts: list[int] = self.facts["starts"]
        self.entries: dict[Side, list[int]] = self.facts["entries"]  # length of each `neighbors`
        self.edges: int = self.facts["edges"]
        self.directed: bool = self.facts["directed"]
        self.weighted: bool = self.facts["weighted"]
        self.report: dict[str, Any] = self.facts["report"]
        self.vertices = self.starts[-1]
        self.partitions = len(self.starts) - 1

    def adjacency(self, partition: int, side: Side) -> Adjacency:
        def part(array: str) -> NDArray[Any]:
            return self.array(adjacency_file(partition, side if self.directed else "out", array))

        return Adjacency(
            part("offsets"), part("neighbors"), part("weights") if self.weighted else np.empty(0)
        )
