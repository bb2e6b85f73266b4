"""Gives each worker its partitions, and checks that they fit in the memory of its node."""

import collections
import contextlib
import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pregel.cluster import Host
from pregel.engine.memory import readable
from pregel.engine.plan import MemoryInUse
from pregel.errors import ClusterError
from pregel.graph.stored import StoredGraph
from pregel.program.declaration import Declaration
from pregel.program.features import Features

_BOOKKEEPING = 20  # bytes for each vertex that a worker owns: its state, and its places in lists
_MAILBOX = 5  # bytes for each vertex, beside its message
_QUEUE = 28  # bytes for each vertex, for its place in a bucket
_SUMS = 33  # bytes for each vertex in each `Sums`: its cell, and its part of a partition's sum
_SETS = 9  # bytes for each vertex in each `Sets`
_TALLY = 8  # bytes for each vertex, in the tallies of two threads
_SCRATCH = 16  # bytes for each vertex in each `Scratch`, for two threads
_COLORING = 8  # bytes for each vertex in an asynchronous run
_SORTING = 28  # bytes for each vertex, beside its row and its columns, while the result is sorted

_claimed = collections.Counter[str]()  # by this process's running jobs, on each node
_claiming = threading.Lock()


def balanced_boundaries(graph: StoredGraph, workers: int) -> list[int]:
    """Gives each worker consecutive partitions, with about the same number of edges and vertices."""
    entries = zip(graph.entries["out"], graph.entries["in"], itertools.pairwise(graph.starts), strict=True)
    loads = [0, *itertools.accumulate(out + into + 8 * (end - first) for out, into, (first, end) in entries)]
    boundaries = [0]
    for worker in range(1, workers):
        choices = range(boundaries[-1] + 1, graph.partitions - (workers - worker) + 1)
        goal = loads[boundaries[-1]] + (loads[-1] - loads[boundaries[-1]]) / (workers - worker + 1)
        boundaries.append(min(choices, key=lambda boundary: abs(loads[boundary] - goal)))
    return [*boundaries, graph.partitions]


def memory_needs(
    graph: StoredGraph,
    declaration: Declaration,
    features: Features,
    boundaries: Sequence[int],
    arguments: Mapping[str, Any],
) -> list[int]:
    """The bytes that each worker is sure to need. Stored edges are mapped files, and need none.

    A program that sends single messages is counted with one for each vertex. More of them, and the items of
    arrays, show only as it runs: each worker counts those against what this estimate leaves spare.
    """
    idle = declaration.idle_members(arguments)  # Their cells are never written, and so take no memory.
    steps = [step for name, step in declaration.steps.items() if name not in idle]
    has_messages = not declaration.steps or any(step.message for step in steps)
    row = 8 * (declaration.row or declaration.value).width
    value, message = 8 * declaration.value.width, 8 * features.message.width
    # Every worker holds `copied` bytes for each vertex of the graph.
    copied = 2 * message + value * features.reads_values + _SUMS * len(declaration.sums.keys() - idle)
    copied += _COLORING * features.asynchronous + _TALLY * bool(declaration.tally)
    copied += _SCRATCH * len(declaration.scratches.keys() - idle)
    copied += 8 * features.reads_hashes + sum(_SETS + 8 * sets.sized for sets in declaration.sets.values())
    value += sum(8 * own.layout.width for name, own in declaration.properties.items() if name not in idle)
    for step in steps:
        message = max(message, 16 * step.message.width if step.message else 0)
    copied += message * bool(declaration.steps)
    owned = value + row + _BOOKKEEPING + 2 * (8 + message) * (features.sends_singly and has_messages)
    owned += (message + _MAILBOX) * (features.combines and has_messages) + _QUEUE * features.prioritized
    slots = [graph.starts[partition] for partition in boundaries]
    needs = [graph.vertices * copied + (end - first) * owned for first, end in itertools.pairwise(slots)]
    needs[0] += graph.vertices * (row + _SORTING)
    if features.reads_edges and len(needs) > 1 and declaration.is_undirected(arguments):
        entries = sum(sum(graph.entries[side]) for side in graph.sides)
        needs = [need + entries * (12 if graph.weighted else 4) + 8 * graph.vertices for need in needs]
    return needs


@contextlib.contextmanager
def claimed_memory(
    needs: Sequence[int], hosts: Sequence[Host], free_memory: Mapping[str, int], limit: int | None
) -> Iterator[list[int]]:
    """Claims the memory, and yields what each worker may take beyond its need. Refuses a job that cannot fit.

    Other jobs may not have taken their memory yet, so their claims are subtracted from what is free.
    """
    by_node, workers = collections.Counter[str](), collections.Counter(host.node for host in hosts)
    for need, host in zip(needs, hosts, strict=True):
        by_node[host.node] += need
    spare = {}
    with _claiming:
        for node, need in by_node.items():
            free, others = free_memory[node], _claimed[node]
            allowed = min(free, limit or free)
            if others and need + others > allowed and need <= (limit or need):
                raise MemoryInUse(
                    f"memory: it needs {readable(need)}, and other jobs have {readable(others)}"
                )
            if need > allowed:
                has = (
                    f"{readable(free)} is free"
                    if allowed == free
                    else f"job_memory allows {readable(allowed)}"
                )
                raise ClusterError(
                    f"the job needs about {readable(need)} of memory on node {node}, and {has}: "
                    "use more nodes, fewer workers on each, or smaller messages"
                )
            spare[node] = (allowed - need) // workers[node]
        _claimed.update(by_node)
    try:
        yield [spare[host.node] for host in hosts]
    finally:
        with _claiming:
            _claimed.subtract(by_node)
