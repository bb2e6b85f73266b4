"""Chooses the nodes of a job's actors."""

import collections
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel.cluster.gate import Gate

START_SECONDS = 60  # This is longer than Ray takes to notice that a node it chose is dead.


class Node(NamedTuple):
    id: str
    address: str
    cpus: int


@dataclass(frozen=True)
class Demand:
    """The actors that a job wants."""

    count: int | None  # of actors; by default one for each node
    max_count: int  # the most actors that it gets if there is no `count`
    per_cpu: bool  # whether each takes one CPU, and the default is one for each CPU
    threads: int | None  # No more CPUs than this are reserved for an actor.

    @property
    def bundles(self) -> list[int]:
        """The CPUs that each actor is known to want, whatever the cluster has."""
        return [self.threads or 1] * (self.count or 1)

    def actors(self, cpus: dict[str, int]) -> dict[str, int]:
        """The number of actors on each node that gets any, given the CPUs that the nodes can spare.

        Every node gets one before any gets a second, and the rest go where they have the most cores each.
        """
        count = self.count or min(sum(cpus.values()) if self.per_cpu else len(cpus), self.max_count)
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


EVERY_CPU = Demand(None, 1 << 30, False, None)


def live_nodes(gate: Gate) -> list[Node]:
    import ray

    with gate:
        listed = ray.nodes()
    return sorted(
        Node(node["NodeID"], node["NodeManagerAddress"], int(node["Resources"]["CPU"]))
        for node in listed
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    )


def on_node(node: str, soft: bool = False) -> Any:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(node, soft=soft)
