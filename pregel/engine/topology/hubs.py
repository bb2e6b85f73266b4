"""Splits the edges of hubs into pieces, which any thread can gather.

A piece lies in one partition of the hub's neighbours, and is gathered by the worker that owns them. So a
hub's work is spread over the nodes as its neighbours are. This is the vertex cut of PowerGraph (Gonzalez and
others, 2012).
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.graph.stored import Adjacency

HUB, PARTITION, SIDE, FIRST, END = range(PIECE_WORDS := 5)


class Pieces(NamedTuple):
    """`table` has a row for each piece. Its edges lie from `FIRST` up to `END` in the other arrays."""

    table: NDArray[np.int64]
    neighbors: NDArray[np.uint32]  # the slot at each edge's far end from the hub
    positions: NDArray[np.int64]  # on that neighbour's `SIDE`


def cut_into_pieces(
    hubs: Sequence[int],
    starts: Sequence[int],
    partitions: Sequence[Sequence[Adjacency]],
    sides: Sequence[int],
    vertices: int,
    size: int,
) -> Pieces:
    """Finds the edges to hubs on these sides of a worker's partitions. A piece has `size` of them at most."""
    is_hub = np.zeros(vertices, bool)
    is_hub[list(hubs)] = True
    table: list[tuple[int, ...]] = []
    neighbors, positions, count = [], [], 0
    for partition, side in itertools.product(range(len(partitions)), sides):
        offsets, targets, _ = partitions[partition][side]
        found = np.flatnonzero(is_hub[targets])
        found = found[targets[found].argsort(kind="stable")]
        owners = np.arange(starts[partition], starts[partition + 1], dtype=np.uint32).repeat(np.diff(offsets))
        boundaries = [*(targets[found].searchsorted(hubs) + count).tolist(), count := count + len(found)]
        for hub, (first, end) in zip(hubs, itertools.pairwise(boundaries), strict=True):
            table += [(hub, partition, side, at, min(at + size, end)) for at in range(first, end, size)]
        neighbors.append(owners[found])
        positions.append(found)
    rows = np.array(table, np.int64).reshape(-1, PIECE_WORDS)
    return Pieces(rows, np.concatenate(neighbors), np.concatenate(positions))
