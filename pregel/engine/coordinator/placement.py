"""Gives each worker its partitions, and checks that they fit in the memory of its node."""

import collections
import itertools
from collections.abc import Mapping, Sequence

from pydantic import ByteSize

from pregel.cluster import Host
from pregel.errors import ClusterError
from pregel.graph.stored import StoredGraph
from pregel.program.declaration import Declaration

_BOOKKEEPING = 20  # bytes for each vertex that a worker owns: its state, and its places in lists
_SORTING = 28  # bytes for each vertex, beside its row and its columns, while the result is sorted


def balanced_boundaries(graph: StoredGraph, workers: int) -> list[int]:
    """Gives each worker a run of partitions, with as even a share of edges and vertices as runs allow."""
    entries = zip(graph.entries["out"], graph.entries["in"], itertools.pairwise(graph.starts), strict=True)
    loads = [0, *itertools.accumulate(out + into + 8 * (end - first) for out, into, (first, end) in entries)]
    boundaries = [0]
    for worker in range(1, workers):
        choices = range(boundaries[-1] + 1, graph.partitions - (workers - worker) + 1)
        goal = loads[boundaries[-1]] + (loads[-1] - loads[boundaries[-1]]) / (workers - worker + 1)
        boundaries.append(min(choices, key=lambda boundary: abs(loads[boundary] - goal)))
    return [*boundaries, graph.partitions]


def require_memory(
    graph: StoredGraph,
    declaration: Declaration,
    boundaries: Sequence[int],
    hosts: Sequence[Host],
    free_memory: Mapping[str, int],
    limit: int | None,
) -> None:
    """Refuses a job whose private memory cannot fit. Edges are mapped files, and need none.

    Messages sent one by one come on top: only running the program would tell how many there are.
    """
    row = 8 * (declaration.row or declaration.value).width
    value, message = 8 * declaration.value.width, 8 * declaration.message.width
    needs: collections.Counter[str] = collections.Counter()
    for worker, host in enumerate(hosts):
        owned = graph.starts[boundaries[worker + 1]] - graph.starts[boundaries[worker]]
        needs[host.node] += graph.vertices * 2 * message + owned * (value + row + _BOOKKEEPING)
    needs[hosts[0].node] += graph.vertices * (row + _SORTING)
    for node, need in needs.items():
        free = free_memory[node]
        allowed = min(free, limit or free)
        if need > allowed:
            has = f"{_size(free)} is free" if allowed == free else f"job_memory allows {_size(allowed)}"
            raise ClusterError(
                f"the job needs about {_size(need)} of memory on node {node} for {graph.vertices:,} "
                f"vertices, and {has}: use more nodes, fewer workers on each, or smaller messages"
            )


def _size(count: int) -> str:
    return ByteSize(count).human_readable(decimal=True, separator=" ")
