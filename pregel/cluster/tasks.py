"""Runs plain functions on the nodes of the cluster, as many at once as there are CPUs."""

import collections
import contextlib
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, TypeVar

from pregel.cluster import output
from pregel.cluster.connection import current_gate
from pregel.cluster.failures import Raised, WorkerLost, explain
from pregel.cluster.gate import POLL_SECONDS, Gate, RayEnded
from pregel.cluster.placement import live_nodes, on_node
from pregel.errors import ClusterError
from pregel.process.listener import Listener

T = TypeVar("T")

LESS_MEMORY = "To use less memory, lower the setting ingest_memory, or raise the setting partitions"


def run_tasks(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    cpus: Mapping[str, int],
    retries: int,
    listener: Listener,
) -> Generator[tuple[int, T], None, None]:
    """Yields the index and the value of each `function(*task)` as it ends. Closing this cancels the rest.

    `cpus` says how many CPUs the caller has reserved on each node. A node never runs more tasks than that at
    once. The first tasks go to the nodes in that order, one each.

    A task that loses its process is tried again here. If Ray were allowed any retries, it would also retry a
    task that runs out of memory, and without limit.
    """
    import ray

    gate = current_gate()
    attempt: Any = ray.remote(_attempt)
    waiting = collections.deque(enumerate(tasks))
    slots = _slots(cpus)
    running: dict[Any, tuple[int, str]] = {}
    losses: collections.Counter[int] = collections.Counter()
    try:
        while waiting or running:
            listener.check()
            with gate:
                while waiting and slots:
                    (index, task), node = waiting.popleft(), slots.popleft()
                    near = on_node(node, soft=True)
                    options = attempt.options(num_cpus=0, max_retries=0, scheduling_strategy=near)
                    running[options.remote(function, task)] = index, node
                ended, _ = ray.wait(list(running), timeout=POLL_SECONDS)
            for reference in ended:
                index, node = running.pop(reference)
                slots.append(node)
                try:
                    value = _value(reference, gate)
                except WorkerLost as loss:
                    losses[index] += 1
                    if losses[index] > retries:
                        raise ClusterError(f"Ray could not finish a task: {loss}. {LESS_MEMORY}") from loss
                    waiting.appendleft((index, tasks[index]))
                    alive = {live.id for live in live_nodes(gate)}
                    slots = collections.deque(slot for slot in slots if slot in alive) or slots
                else:
                    yield index, value
    finally:
        with contextlib.suppress(RayEnded), gate:
            for reference in running:
                ray.cancel(reference, force=True)
            if running:  # The caller is about to remove the folders that they write to.
                ray.wait(list(running), num_returns=len(running), timeout=4)


def _slots(cpus: Mapping[str, int]) -> collections.deque[str]:
    """A node's id for each of its CPUs, the nodes taking turns."""
    return collections.deque(node for turn in range(max(cpus.values())) for node in cpus if turn < cpus[node])


def _attempt(function: Callable[..., Any], task: tuple[Any, ...]) -> tuple[Any, output.Printed]:
    capture = output.Capture()
    try:
        with capture.installed():
            return function(*task), capture.take()
    except Exception as error:
        return Raised.of(error), capture.take()


def _value(reference: Any, gate: Gate) -> Any:
    import ray

    try:
        with gate:
            value, printed = ray.get(reference)
    except ray.exceptions.OutOfMemoryError as error:
        raise MemoryError from error
    except ray.exceptions.RayError as error:
        raise WorkerLost(explain(error, "its worker")) from error
    output.replay(printed)
    if isinstance(value, Raised):
        raise value.error
    return value
