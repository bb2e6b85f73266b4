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


class Contraction(NamedTuple):
    """One worker's part of a contracted graph."""

    leaders: NDArray[np.uint32]  # for each slot of the whole graph, that of its group's leader
    sides: Mapping[int, Sequence[Adjacency]]  # as in `HeldGraphs.held`


class HeldGraphs:
    """Compiled steps reach their edges through the structs in `held`, so turning to a graph refills those."""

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
        self._views[number] = stored.with_sides([(sides[own][0], sides[own][-1]) for own in stored.numbers])

    def keep_only(self, numbers: Collection[int]) -> None:
        for number in self.contractions.keys() - {self.current, *numbers}:
            del self.contractions[number], self._views[number]

    def turn_to(self, number: int) -> None:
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
        for edges, own in zip(every, contents, strict=True):
            edges.refill(own)
        self.current = number
