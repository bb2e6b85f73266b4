"""An algorithm's contracted graphs, as arrays in a worker's file of a checkpoint."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pregel.compiler.cache import read_only
from pregel.engine.topology.graphs import Contraction, JobGraphs
from pregel.graph.stored import Adjacency

NUMBERS = "contractions"


def saved_contractions(graphs: JobGraphs) -> Iterator[tuple[str, Any]]:
    """Yields the names and arrays that describe the worker's own partitions of each contracted graph."""
    partitions = graphs.partitions
    if graphs.contractions:
        yield NUMBERS, list(graphs.contractions)
    for number, (leaders, sides) in graphs.contractions.items():
        yield f"contraction.{number}.leaders", leaders[partitions.slots.start : partitions.slots.stop]
        for partition in partitions.numbers:
            for side, edges in enumerate(sides[partition]):
                for name, array in edges._asdict().items():
                    yield f"contraction.{number}.{partition}.{side}.{name}", array


class RestoredContractions:
    """Gathers the graphs from the files of all workers."""

    def __init__(self, graphs: JobGraphs) -> None:
        self._graphs = graphs
        self._leaders: dict[int, Any] = {}
        self._sides: dict[int, dict[int, list[Adjacency]]] = {}

    def read(self, arrays: Mapping[str, Any]) -> None:
        vertices, (first, end) = self._graphs.partitions.graph.vertices, arrays["slots"]
        for number in map(int, arrays.get(NUMBERS, ())):
            leaders = self._leaders.setdefault(number, np.zeros(vertices, np.uint32))
            leaders[first:end] = arrays[f"contraction.{number}.leaders"]
            for partition, held in self._graphs.held.items():
                prefix = f"contraction.{number}.{partition}"
                if f"{prefix}.0.offsets" in arrays:
                    self._sides.setdefault(number, {})[partition] = [
                        Adjacency(
                            *(read_only(arrays[f"{prefix}.{side}.{name}"]) for name in Adjacency._fields)
                        )
                        for side in range(len(held))
                    ]

    def install(self) -> None:
        for number, leaders in self._leaders.items():
            self._graphs.add(number, Contraction(leaders, self._sides[number]))
