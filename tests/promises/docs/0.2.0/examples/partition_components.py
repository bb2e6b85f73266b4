"""Connected components as a partition program, in which scipy does the work.

    pregel run examples/partition_components.py

Each partition finds the components of the edges that it holds. That shrinks them to one edge for each vertex,
from the vertex to the smallest of its component. The partitions then merge these in pairs, as in a
tournament, until the first holds the answer.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pregel import Partition, PartitionProgram


def smallest_connected(sources: Any, targets: Any, size: int) -> Any:
    """For each id, the smallest that these edges connect it to."""
    _, components = connected_components(
        coo_array((np.ones(len(sources)), (sources, targets)), (size, size)), False
    )
    return np.unique(components, return_index=True)[1][components]


@dataclass(frozen=True)
class PartitionComponents(PartitionProgram):
    def compute(self, part: Partition, messages: list[Any]) -> None:
        size, distance = part.num_vertices, 1 << part.superstep
        if part.superstep == 0:
            edges = part.matrix().tocoo()
            part.state["labels"] = smallest_connected(part.ids[edges.row], edges.col, size)
        if distance >= 2 * part.count:
            part.state["labels"] = messages[0]
            part.vote_to_halt()
            return
        for labels in messages:
            both = np.concatenate([part.state["labels"], labels])
            part.state["labels"] = smallest_connected(np.tile(np.arange(size), 2), both, size)
        if distance >= part.count:
            for other in range(part.count):
                part.send(other, part.state["labels"][part.owner(np.arange(size)) == other])
        elif part.index & distance:
            part.send(part.index - distance, part.state.pop("labels"))
            part.vote_to_halt()

    def output(self, part: Partition) -> dict[str, Any]:
        """A component is named by the id of its smallest key."""
        return {"component": part.state["labels"]}
