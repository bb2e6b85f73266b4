"""One vertex's edges, read from the stored graph."""

import numpy as np

from pregel.graph.key_spelling import shown
from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph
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
