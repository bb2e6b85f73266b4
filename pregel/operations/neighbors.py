"""One vertex's edges, read from the stored graph."""

import bisect

import numpy as np
import pyarrow as pa

from pregel.graph.key_spelling import shown
from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, Side, StoredGraph
from pregel.program.model import Direction
from pregel.schema.records import Key, Neighbor, Page


def neighbors(
    graph: StoredGraph, vertex: Key, direction: Direction, offset: int, limit: int
) -> Page[Neighbor]:
    """Out-edges before in-edges, each by key. An undirected edge is listed once. Wide keys are spelled."""
    keys = Keys(graph)
    slot = int(graph.array(SLOT_OF_ID)[keys.find(vertex)])
    page = Page[Neighbor](items=[], total=0)
    for side in graph.sides if direction == "both" else [direction]:
        slots, weights = graph.edges_of(slot, side)
        ids = graph.array(ID_OF_SLOT)[slots]
        listed = np.argsort(ids)[max(offset - page.total, 0) :][: limit - len(page.items)]
        weights = weights[listed] if graph.weighted else np.ones(len(listed))
        page.items += [
            Neighbor(vertex=key, direction=side, weight=weight)
            for key, weight in zip(shown(keys.take(ids[listed])).to_pylist(), weights.tolist(), strict=True)
        ]
        page.total += len(ids)
    return page


def edges_at(graph: StoredGraph, vertex: Key, side: Side, offset: int, limit: int) -> tuple[pa.Table, int]:
    """Some of the edges on one side of a vertex, with their columns, and the number of them all."""
    keys = Keys(graph)
    own_id = keys.find(vertex)
    slot = int(graph.array(SLOT_OF_ID)[own_id])
    slots, weights = graph.edges_of(slot, side)
    ids = graph.array(ID_OF_SLOT)[slots]
    listed = np.argsort(ids, kind="stable")[offset:][:limit]
    here, there = keys.take(np.full(len(listed), own_id, ids.dtype)), keys.take(ids[listed])
    is_incoming = side == "in" and graph.directed
    cells = {"source": there if is_incoming else here, "target": here if is_incoming else there}
    if graph.weighted:
        cells["weight"] = pa.array(weights[listed])
    partition = bisect.bisect_right(graph.starts, slot) - 1
    first = graph.offsets(partition, side)[slot - graph.starts[partition]]
    for name in graph.edge_columns:
        cells[name] = graph.edge_column(name, partition, side).take(first + listed)
    return pa.table(cells), len(ids)
