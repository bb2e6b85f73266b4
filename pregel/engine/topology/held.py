"""The edges that one job holds on a worker."""

import numpy as np

from pregel.engine.topology.edges import PartitionEdges
from pregel.engine.topology.partitions import Partitions
from pregel.graph.stored import Adjacency


def held_sides(partitions: Partitions, every: bool, weighted: bool) -> dict[int, tuple[PartitionEdges, ...]]:
    """By partition: the worker's own, or `every` one. Unless `weighted`, every edge weighs 1.

    An undirected partition's one side stands for both, so an edge removed from one leaves both.
    """

    def held(partition: int, side: Adjacency) -> PartitionEdges:
        seen = side if weighted else side._replace(weights=np.zeros(0))
        return PartitionEdges(partitions.graph.starts[partition], seen)

    listed = (
        enumerate(partitions.every_side) if every else zip(partitions.numbers, partitions.sides, strict=True)
    )
    return {
        partition: tuple(held(partition, side) for side in sides[: 1 + partitions.directed])
        for partition, sides in listed
    }
