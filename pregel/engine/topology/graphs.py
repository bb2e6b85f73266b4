"""The graphs on which a job's steps can run: its own, which has the number 0, and contractions of that."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.engine.topology.edges import PartitionEdges
from pregel.engine.topology.partitions import Partitions
from pregel.graph.stored import Adjacency

OWN_GRAPH = 0


def partition_sides(
    partitions: Partitions, every: bool, weighted: bool
) -> dict[int, tuple[PartitionEdges, ...]]:
    """The sides of the worker's own partitions, or of `every` one. Unless `weighted`, every edge weighs 1.

    An undirected partition has only one side, so an edge that is removed leaves both directions.
    """

    def edges_of(partition: int, side: Adjacency) -> PartitionEdges:
        seen = side if weighted else side._replace(weights=np.zeros(0))
        return PartitionEdges(partitions.graph.starts[partition], seen)

    listed = (
        enumerate(partitions.every_side) if every else zip(partitions.numbers, partitions.sides, strict=True)
    )
    return {
        partition: tuple(edges_of(partition, side) for side in sides[: 1 + partitions.directed])
        for partition, sides in listed
    }


class Contraction(NamedTuple):
    """One worker's part of a contracted graph."""

    leaders: NDArray[np.uint32]  # for each slot of the whole graph, that of its group's leader
    sides: Mapping[int, Sequence[Adjacency]]  # as in `JobGraphs.held`


class JobGraphs:
    """Compiled steps reach their edges through the structs in `held`, so switching graphs refills those."""

    def __init__(self, held: Mapping[int, Sequence[PartitionEdges]], partitions: Partitions) -> None:
        self.held, self.current = held, OWN_GRAPH
        self.contractions: dict[int, Contraction] = {}
        self._views = {OWN_GRAPH: partitions}
        self._own_edges: list[dict[str, Any]] = []  # set aside while another graph is current

    @property
    def partitions(self) -> Partitions:
        """Those of the current graph."""
        return self._views[self.current]

    @property
    def leaders(self) -> NDArray[np.uint32] | None:
        """Those of the current graph, if it is a contraction."""
        return self.contractions[self.current].leaders if self.current != OWN_GRAPH else None

    def add(self, number: int, contraction: Contraction) -> None:
        stored, sides = self._views[OWN_GRAPH], contraction.sides
        self.contractions[number] = contraction
        self._views[number] = stored.with_sides([(sides[p][0], sides[p][-1]) for p in stored.numbers])

    def keep_only(self, numbers: Collection[int]) -> None:
        for number in self.contractions.keys() - {self.current, *numbers}:
            del self.contractions[number], self._views[number]

    def switch_to(self, number: int) -> None:
        if number == self.current:
            return
        every = list(itertools.chain(*self.held.values()))
        if self.current == OWN_GRAPH:
            self._own_edges = [edges.contents() for edges in every]
        if number == OWN_GRAPH:
            contents = self._own_edges
        else:
            sides = self.contractions[number].sides
            contents = [
                PartitionEdges(edges.start, side).contents()
                for partition, held in self.held.items()
                for edges, side in zip(held, sides[partition], strict=True)
            ]
        for edges, fields in zip(every, contents, strict=True):
            edges.refill(fields)
        self.current = number
