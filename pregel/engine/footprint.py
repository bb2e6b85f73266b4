"""Estimates a job's private memory before it starts. Edges are mapped files, and need none."""

import collections
from collections.abc import Sequence

from pydantic import ByteSize

from pregel.engine.protocol import Room
from pregel.errors import ClusterError
from pregel.graph.stored import StoredGraph
from pregel.program.declaration import Declaration

_BOOKKEEPING = 25  # bytes for each vertex that a worker owns: its state, and its places in lists
_SORTING = 24  # bytes for each vertex, beside its row, while the result is sorted and given its keys


def require_room(
    graph: StoredGraph,
    declaration: Declaration,
    cuts: Sequence[int],
    rooms: Sequence[Room],
    limit: int | None,
) -> None:
    """Messages sent one by one come on top: only running the program would tell how many there are."""
    row = 8 * (declaration.row or declaration.value).width
    value, message = 8 * declaration.value.width, 8 * declaration.message.width
    needs: collections.Counter[str] = collections.Counter()
    for worker, room in enumerate(rooms):
        owned = graph.starts[cuts[worker + 1]] - graph.starts[cuts[worker]]
        needs[room.node] += graph.vertices * message + owned * (value + message + row + _BOOKKEEPING)
    needs[rooms[0].node] += graph.vertices * (row + _SORTING)
    for node, free in dict(rooms).items():
        allowed = min(free, limit or free)
        if needs[node] > allowed:
            has = f"{_size(free)} is free" if allowed == free else f"job_memory allows {_size(allowed)}"
            raise ClusterError(
                f"the job needs about {_size(needs[node])} of memory on node {node} for {graph.vertices:,} "
                f"vertices, and {has}: use more nodes, fewer workers on each, or smaller messages"
            )


def _size(count: int) -> str:
    return ByteSize(count).human_readable(decimal=True, separator=" ")
