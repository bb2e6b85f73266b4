"""Finds which way the edges along a path point, since a search may have followed them backwards."""

import bisect
import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from pregel.graph.keys import Keys
from pregel.graph.stored import SLOT_OF_ID, StoredGraph
from pregel.graph.table import EdgeBatch, EdgeTable
from pregel.schema.records import HopDirection, Key


def hop_directions(
    graph: StoredGraph, path: Sequence[Key], edges: str | None, weight: str | None
) -> list[HopDirection]:
    """Only edges that pass the filter `edges` count. With a `weight` column, only the lightest do."""
    from pregel.graph.filtering import Filter  # This loads DuckDB.

    table = EdgeTable(graph)
    test = None if edges is None else Filter(edges, table)
    column = weight and graph.find_column(weight, "edge", ["weight"])
    out_side = functools.cache(lambda partition: table.side(partition, "out"))

    def least_weight(source: int, target: int) -> float:
        """Among the edges from one slot to another. It is infinite if there are none."""
        side = out_side(bisect.bisect_right(graph.starts, source) - 1)
        first, end = side.adjacency.offsets[source - side.start :][:2]
        positions = first + np.flatnonzero(side.adjacency.neighbors[first:end] == target)
        if not len(positions):
            return math.inf
        batch = EdgeBatch(side, slice(int(positions[0]), int(positions[-1]) + 1))
        counts = (batch.neighbors == target) & (test.passes(batch) if test else True)
        weights = batch.column(column).to_numpy(zero_copy_only=False) if column else np.ones(len(batch))
        return float(weights[counts].astype(float).min(initial=math.inf))

    def direction(here: int, there: int) -> HopDirection:
        forward, backward = least_weight(here, there), least_weight(there, here)
        if forward == backward:
            return "unknown" if forward == math.inf else "both"
        return "forward" if forward < backward else "backward"

    slots = graph.array(SLOT_OF_ID)[Keys(graph).find_each(path)].tolist()
    return list(itertools.starmap(direction, itertools.pairwise(slots)))
