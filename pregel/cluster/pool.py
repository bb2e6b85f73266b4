"""Starts actors, lends them to one job at a time, and keeps them warm between jobs."""

import contextlib
import functools
import itertools
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pregel.cluster.actor_process import CONCURRENT_CALLS, ActorProcess, ActorStatus
from pregel.cluster.actors import Actor, Pending
from pregel.cluster.failures import WorkerLost
from pregel.cluster.gate import POLL_SECONDS, Gate, RayEnded
from pregel.cluster.lease import Host, Lease
from pregel.cluster.placement import START_SECONDS, Demand, Node, Reservation, live_nodes, on_node
from pregel.errors import ClusterError
from pregel.watcher import Watcher

if TYPE_CHECKING:
    from pregel.settings import Settings

T = TypeVar("T")

# Idle CPUs stay held this long, because Ray takes most of a second to reserve them again.
LINGER_SECONDS = 1.0
WARM_SECONDS = 3  # A warm actor gets this long to show that it is fit for another job.
SPARE_ACTORS = 4  # A node keeps this many actors warm, beyond those of the latest job.


class _Warm(NamedTuple):
    cls: type
    reset: Pending[Any]  # This is the last call of the actor's last lease.


class Pool:
    """It lives as long as the connection to Ray."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._lease_lock = threading.Lock()  # It is held from `lease` until the lease is released.
        self._reservation = Reservation(gate)
        self._warm: dict[str, list[_Warm]] = {}  # Each node's list begins with the actors of the latest job.
        self._leases = itertools.count(1)
        self._linger = threading.Timer(0, self._release_cpus_if_idle)

    def lease(self, cls: type[T], demand: Demand, settings: "Settings", watcher: Watcher) -> Lease[T]:
        while not self._lease_lock.acquire(timeout=POLL_SECONDS):
            watcher.check()
        try:
            self._linger.cancel()
            nodes = live_nodes(self._gate)
            self._warm = {node.id: self._warm.get(node.id, []) for node in nodes}
            cpus = self._reservation.take(demand, nodes, settings.placement_seconds, watcher)
            placements = [
                (node, max(cpus[node] // count + (index < cpus[node] % count), 1))
                for node, count in demand.actors(cpus).items()
                for index in range(count)
            ]
            home = settings.home if settings.home.is_dir() else None
            started = self._start(cls, [node for node, _ in placements], home, watcher)
            hosts, free = [], {}
            for (actor, status), (id, cores) in zip(started, placements, strict=True):
                node = next((node for node in nodes if node.id == id), Node(id, id, cores))
                if not status.sees_folder:
                    raise ClusterError(
                        f"the node at {node.address} cannot see {home}: "
                        "the home folder must be mounted at the same path on every node"
                    )
                actor.name = f"worker {status.pid} at {node.address}"
                actor.error_log = status.error_log
                hosts.append(Host(status.pid, id, cores))
                free[id] = min(status.free_memory, node.memory or status.free_memory)
        except BaseException:
            self._end_lease(cls, [])  # Ray ends the actors along with their handles.
            raise
        actors = [actor for actor, _ in started]
        return Lease(actors, hosts, free, settings.frozen_seconds, functools.partial(self._end_lease, cls))

    def close(self) -> None:
        """Gives back all that it holds of a cluster that may live on."""
        self._linger.cancel()
        warm, self._warm = self._warm, {}
        self._reservation.release()
        for entry in itertools.chain.from_iterable(warm.values()):
            entry.reset._actor._kill()

    def _start(
        self, cls: type[T], nodes: list[str], home: Path | None, watcher: Watcher
    ) -> list[tuple[Actor[T], ActorStatus]]:
        """An actor on each of these nodes. A warm one that has died or is still busy is replaced."""
        lease, deadline = next(self._leases), time.monotonic() + START_SECONDS
        warm = [self._take_warm(cls, node, lease) for node in nodes]
        calls = [actor._send("begin", lease, home) if actor else None for actor in warm]
        for index, (node, call) in enumerate(zip(nodes, calls, strict=True)):
            if not (call and _succeeds(call) and call.result().idle):
                if call:
                    call._actor._kill()
                calls[index] = self._new(cls, node, lease)._send("begin", lease, home)
        for call in filter(None, calls):
            while not call.done(POLL_SECONDS):
                watcher.check()
                if time.monotonic() > deadline:
                    raise WorkerLost(f"a worker did not start within {START_SECONDS} s")
        return [(call._actor, call.result()) for call in filter(None, calls)]

    def _take_warm(self, cls: type[T], node: str, lease: int) -> Actor[T] | None:
        for entry in [entry for entry in self._warm.get(node, []) if entry.cls is cls]:
            self._warm[node].remove(entry)
            if _succeeds(entry.reset):
                return Actor(entry.reset._actor._handle, node, lease, self._gate)
            entry.reset._actor._kill()
        return None

    def _new(self, cls: type[T], node: str, lease: int) -> Actor[T]:
        import ray

        options = {"num_cpus": 0, "max_concurrency": CONCURRENT_CALLS, "scheduling_strategy": on_node(node)}
        with self._gate:
            handle = ray.remote(ActorProcess).options(**options).remote(cls)
        return Actor(handle, node, lease, self._gate)

    def _end_lease(self, cls: type, resets: list[Pending[Any]]) -> None:
        """The next lease gets these actors in the same order, so each finds what it had cached."""
        try:
            with contextlib.suppress(RayEnded):
                for node, own in itertools.groupby(resets, key=lambda reset: reset._actor.node):
                    spare = self._warm.get(node, [])
                    self._warm[node] = [_Warm(cls, reset) for reset in own] + spare[:SPARE_ACTORS]
                    for entry in spare[SPARE_ACTORS:]:
                        entry.reset._actor._kill()
            self._linger = threading.Timer(LINGER_SECONDS, self._release_cpus_if_idle)
            self._linger.daemon = True
            self._linger.start()
        finally:
            self._lease_lock.release()

    def _release_cpus_if_idle(self) -> None:
        if self._lease_lock.acquire(blocking=False):
            try:
                with contextlib.suppress(RayEnded):
                    self._reservation.release()
            finally:
                self._lease_lock.release()


def _succeeds(call: Pending[Any]) -> bool:
    if not call.done(WARM_SECONDS):
        return False
    try:
        call.result()
    except Exception:
        return False
    return True
