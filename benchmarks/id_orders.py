"""The two orders of ids that every peer gets.

Ingest puts the busiest vertices first, before any clock starts. The values that most edges read then share
cache lines, which more than doubles PageRank's speed, so a peer must be offered the same.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.graphs import Edges
from benchmarks.measuring import cached, read_edges


class IdOrder(NamedTuple):
    name: str
    file: Path  # the edges, with the ids that pregel is given
    ids: NDArray[np.int64]  # the peer's id for each of those

    def edges(self) -> Edges:
        sources, targets = read_edges(self.file)
        return self.ids[sources], self.ids[targets]


def degrees_of(file: Path) -> NDArray[np.int64]:
    """Two rows: each vertex's out-degree, and its in-degree."""

    def write(path: Path) -> None:
        edges = read_edges(file)
        size = int(max(ends.max() for ends in edges)) + 1
        with path.open("wb") as output:
            np.save(output, [np.bincount(ends, minlength=size) for ends in edges])

    return np.load(cached(f"{file.stem}-degrees.npy", write, file.parent))


def id_orders(file: Path) -> list[IdOrder]:
    busiest_first = np.argsort(-degrees_of(file).sum(axis=0), kind="stable")
    return [
        IdOrder("sorted", file, np.argsort(busiest_first)),
        IdOrder("shuffled", file, np.arange(len(busiest_first))),
    ]
