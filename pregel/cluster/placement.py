"""Chooses the nodes of a job's actors, and reserves CPUs on them.

A placement group holds the CPUs, and only while jobs run. The actors sit on its nodes without being in it,
so that they can stay warm after it is gone and yet keep nobody else from the cluster.
"""

import collections
import os
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import startup
from pregel.cluster.gate import POLL_SECONDS, Gate
from pregel.errors import ClusterError
from pregel.watcher import Watcher

START_SECONDS = 60  # This is longer than Ray takes to notice that a node it chose is dead.
GROUP_SECONDS = 2  # Ray gets this long to place a group on CPUs that others seem to hold.
FREE_GROUP_SECONDS = 20  # It gets longer for CPUs that are free, or a busy head would cost a job its nodes.


class Node(NamedTuple):
    id: str
    address: str
    cpus: int
    memory: int | None = None  # Ray knows of a container's limit, and of what the cluster's owner allows.


@dataclass(frozen=True)
class Demand:
    """The arguments of `Connection.lease` that decide where actors go."""

    count: int | None
    most: int
    per_cpu: bool
    threads: int | None

    def actors(self, cpus: dict[str, int]) -> dict[str, int]:
        """The number of actors on each node that gets any, given the CPUs that the nodes can spare.

        Every node gets one before any gets a second, and the rest go where they have the most cores each.
        """
        count = self.count or min(sum(cpus.values()) if self.per_cpu else len(cpus), self.most)
        actors: collections.Counter[str] = collections.Counter()
        for _ in range(count):
            actors[min(cpus, key=lambda node: (actors[node] > 0, (actors[node] + 1) / cpus[node]))] += 1
        return dict(sorted(actors.items()))

    def cpus(self, spare: dict[str, int]) -> dict[str, int]:
        """The CPUs that the actors can use on each of their nodes."""
        each = 1 if self.per_cpu else self.threads
        return {
            node: min(spare[node], count * each) if each else spare[node]
            for node, count in self.actors(spare).items()
        }


def local_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def live_nodes(gate: Gate) -> list[Node]:
    import ray

    with gate:
        listed = ray.nodes()
    found = [
        Node(node["NodeID"], node["NodeManagerAddress"], int(has["CPU"]), int(has.get("memory", 0)) or None)
        for node in listed
        if node["Alive"] and (has := node["Resources"]).get("CPU", 0) >= 1
    ]
    if not found:
        raise ClusterError("the Ray cluster has no live node with a CPU")
    return sorted(found)


def on_node(node: str, soft: bool = False) -> Any:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(node, soft=soft)


class Reservation:
    """The CPUs that this process holds. A job that asks for the same as the one before reuses them."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._group: Any = None
        self._held: dict[str, int] = {}

    def take(self, demand: Demand, nodes: list[Node], patience: float, watcher: Watcher) -> dict[str, int]:
        """Returns the CPUs held on each node. If others hold some, the job makes do with the rest."""
        began, everything = time.monotonic(), {node.id: node.cpus for node in nodes}
        if self._held == demand.cpus(everything):
            return self._held
        self._release_and_wait()
        first = True
        while True:
            watcher.check()
            waited = time.monotonic() - began
            if free := self._free_cpus():
                # Ray's count of free CPUs lags, so the first try is for the whole cluster.
                cpus = demand.cpus(everything if first else free)
                all_free = all(free.get(node, 0) >= count for node, count in cpus.items())
                if self._place(cpus, FREE_GROUP_SECONDS if all_free else GROUP_SECONDS, watcher):
                    return self._held
                first = False
                if waited > patience + START_SECONDS:
                    raise ClusterError("Ray could not place the workers: stop other work on the cluster")
            elif waited > patience:
                raise ClusterError(
                    f"Ray had no free CPU for {patience:g} s: stop other work on the cluster, add a node, "
                    "or raise placement_seconds"
                )
            else:
                time.sleep(POLL_SECONDS)

    def release(self) -> None:
        from ray.util.placement_group import remove_placement_group

        group, self._group, self._held = self._group, None, {}
        if group is not None:
            with self._gate:
                remove_placement_group(group)

    def _release_and_wait(self) -> None:
        """Asking for freed CPUs too early is slower than waiting: Ray backs off before it tries again."""
        held, deadline = self._held, time.monotonic() + 0.3
        self.release()
        while held and time.monotonic() < deadline:
            free = self._free_cpus()
            if all(free.get(node, 0) >= cpus for node, cpus in held.items()):
                return
            time.sleep(0.01)

    def _place(self, cpus: dict[str, int], seconds: float, watcher: Watcher) -> bool:
        from ray.util.placement_group import placement_group

        with self._gate:
            self._group = placement_group(
                [{"CPU": count} for count in cpus.values()],
                bundle_label_selector=[{"ray.io/node-id": node} for node in cpus],
            )
        for _ in range(round(seconds / POLL_SECONDS)):
            with self._gate:
                if self._group.wait(POLL_SECONDS):
                    self._held = cpus
                    return True
            watcher.check()
        self.release()
        return False

    def _free_cpus(self) -> dict[str, int]:
        with self._gate:
            free = startup.free_resources_by_node()
        return {node: int(has["CPU"]) for node, has in sorted(free.items()) if has.get("CPU", 0) >= 1}
