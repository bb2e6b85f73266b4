"""Starts actors, lends each to one job at a time, and keeps them warm between jobs."""

import contextlib
import functools
import itertools
import threading
import time
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pregel.cluster.actor_process import CONCURRENT_CALLS, ActorProcess, ActorStatus
from pregel.cluster.actors import Actor, Pending
from pregel.cluster.failures import WorkerLost
from pregel.cluster.gate import POLL_SECONDS, Gate, RayEnded
from pregel.cluster.lease import Host, Lease
from pregel.cluster.placement import START_SECONDS, Demand, live_nodes, on_node
from pregel.cluster.reservations import Reservations
from pregel.process.listener import Listener

if TYPE_CHECKING:
    from pregel.settings import Settings

T = TypeVar("T")

WARM_SECONDS = 3  # A warm actor gets this long to show that it is fit for another job.
SPARE_ACTORS = 4  # A node keeps this many actors warm, beyond those of the latest job.


class _Warm(NamedTuple):
    cls: type
    reset: Pending[Any]  # This is the last call of the actor's last lease.


class Pool:
    """It lives as long as the connection to Ray."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.reservations = Reservations(gate)
        self._warm: dict[str, list[_Warm]] = {}  # Each node's list begins with the actors of the latest job.
        self._lock = threading.Lock()  # It guards `_warm`.
        self._leases = itertools.count(1)

    def lease(self, cls: type[T], demand: Demand, settings: "Settings", listener: Listener) -> Lease[T]:
        with contextlib.ExitStack() as held:  # After an error, Ray ends the actors along with their handles.
            cpus = held.enter_context(self.reservations.holding(demand, settings, listener))
            addresses = {node.id: node.address for node in live_nodes(self._gate)}
            with self._lock:
                self._warm = {node: self._warm.get(node, []) for node in addresses}
            placements = [
                (node, max(cpus[node] // count + (index < cpus[node] % count), 1))
                for node, count in demand.actors(cpus).items()
                for index in range(count)
            ]
            started = self._start(cls, [node for node, _ in placements], listener)
            hosts, free = [], {}
            for (actor, status), (node, cores) in zip(started, placements, strict=True):
                actor.name = f"worker {status.pid} at {addresses.get(node, node)}"
                actor.error_log = status.error_log
                hosts.append(Host(status.pid, node, cores))
                free[node] = status.free_memory
            release = functools.partial(self._end_lease, cls, held.pop_all())
        return Lease([actor for actor, _ in started], hosts, free, settings.frozen_seconds, release)

    def close(self) -> None:
        """Ends the warm actors and frees the CPUs, since a cluster that was joined lives on."""
        with self._lock:
            warm, self._warm = self._warm, {}
        self.reservations.close()
        for entry in itertools.chain.from_iterable(warm.values()):
            entry.reset._actor._kill()

    def _start(
        self, cls: type[T], nodes: list[str], listener: Listener
    ) -> list[tuple[Actor[T], ActorStatus]]:
        """An actor on each of these nodes. A warm one that has died or is still busy is replaced."""
        lease, deadline = next(self._leases), time.monotonic() + START_SECONDS
        warm = [self._take_warm(cls, node, lease) for node in nodes]
        calls = [actor._send("begin", lease) if actor else None for actor in warm]
        for index, (node, call) in enumerate(zip(nodes, calls, strict=True)):
            if not (call and _succeeds(call) and call.result().idle):
                if call:
                    call._actor._kill()
                calls[index] = self._new(cls, node, lease)._send("begin", lease)
        for call in filter(None, calls):
            while not call.done(POLL_SECONDS):
                listener.check()
                if time.monotonic() > deadline:
                    raise WorkerLost(f"a worker did not start within {START_SECONDS} s")
        return [(call._actor, call.result()) for call in filter(None, calls)]

    def _take_warm(self, cls: type[T], node: str, lease: int) -> Actor[T] | None:
        while True:
            with self._lock:
                entry = next((entry for entry in self._warm.get(node, []) if entry.cls is cls), None)
                if entry is None:
                    return None
                self._warm[node].remove(entry)
            if _succeeds(entry.reset):
                return Actor(entry.reset._actor._handle, node, lease, self._gate)
            entry.reset._actor._kill()

    def _new(self, cls: type[T], node: str, lease: int) -> Actor[T]:
        import ray

        options = {"num_cpus": 0, "max_concurrency": CONCURRENT_CALLS, "scheduling_strategy": on_node(node)}
        with self._gate:
            handle = ray.remote(ActorProcess).options(**options).remote(cls)
        return Actor(handle, node, lease, self._gate)

    def _end_lease(self, cls: type, cpus: contextlib.ExitStack, resets: list[Pending[Any]]) -> None:
        """The next lease gets these actors in the same order, so each finds what it had cached."""
        with cpus, self._lock, contextlib.suppress(RayEnded):
            for node, on_this_node in itertools.groupby(resets, key=lambda reset: reset._actor.node):
                spare = self._warm.get(node, [])
                self._warm[node] = [_Warm(cls, reset) for reset in on_this_node] + spare[:SPARE_ACTORS]
                for entry in spare[SPARE_ACTORS:]:
                    entry.reset._actor._kill()


def _succeeds(call: Pending[Any]) -> bool:
    if not call.done(WARM_SECONDS):
        return False
    try:
        call.result()
    except Exception:
        return False
    return True
