"""Starts actors, lends them to one job at a time, and keeps them warm between jobs."""

import contextlib
import functools
import itertools
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pregel.cluster.actor_process import CONCURRENT_CALLS, ActorProcess, Greeting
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

LINGER_SECONDS = 1.0  # for which idle CPUs stay held: Ray takes most of a second to reserve them again
WARM_SECONDS = 3  # for a warm actor to show that it is fit for another job
SPARE_ACTORS = 4  # kept warm on a node, beyond those of the latest job


class _Warm(NamedTuple):
    cls: type
    reset: Pending[Any]  # the last call of the actor's last lease


class Pool:
    """It lives as long as the connection to Ray."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._turn = threading.Lock()  # held from `lease` until the lease is released
        self._reservation = Reservation(gate)
        self._warm: dict[str, list[_Warm]] = {}  # by node, those of the latest job first
        self._leases = itertools.count(1)
        self._linger = threading.Timer(0, self._release_cpus_if_idle)

    def lease(self, cls: type[T], demand: Demand, settings: "Settings", watcher: Watcher) -> Lease[T]:
        while not self._turn.acquire(timeout=POLL_SECONDS):
            watcher.check()
        try:
            self._linger.cancel()
            nodes = live_nodes(self._gate)
            self._warm = {node.id: self._warm.get(node.id, []) for node in nodes}
            cpus = self._reservation.take(demand, nodes, settings.placement_seconds, watcher)
            shares = [
                (node, max(cpus[node] // count + (index < cpus[node] % count), 1))
                for node, count in demand.actors(cpus).items()
                for index in range(count)
            ]
            home = settings.home if settings.home.is_dir() else None
            started = self._start(cls, [node for node, _ in shares], home, watcher)
            hosts, free = [], {}
            for (actor, greeting), (id, share) in zip(started, shares, strict=True):
                node = next((node for node in nodes if node.id == id), Node(id, id, share))
                if not greeting.sees_folder:
                    raise ClusterError(
                        f"the node at {node.address} cannot see {home}: "
                        "the home folder must be mounted at the same path on every node"
                    )
                actor.name = f"worker {greeting.pid} at {node.address}"
                hosts.append(Host(greeting.pid, id, share))
                free[id] = min(greeting.free_memory, node.memory or greeting.free_memory)
        except BaseException:
            self._give_back(cls, [])  # Ray ends the actors along with their handles
            raise
        actors = [actor for actor, _ in started]
        return Lease(actors, hosts, free, settings.frozen_seconds, functools.partial(self._give_back, cls))

    def close(self) -> None:
        """Gives back all that it holds of a cluster that may live on."""
        self._linger.cancel()
        warm, self._warm = self._warm, {}
        self._reservation.release()
        for entry in itertools.chain.from_iterable(warm.values()):
            entry.reset._actor._kill()

    def _start(
        self, cls: type[T], nodes: list[str], home: Path | None, watcher: Watcher
    ) -> list[tuple[Actor[T], Greeting]]:
        """An actor on each of these nodes. A warm one that has died or is still busy is replaced."""
        lease, deadline = next(self._leases), time.monotonic() + START_SECONDS
        warm = [self._take_warm(cls, node, lease) for node in nodes]
        greetings = [actor._send("greet", lease, home) if actor else None for actor in warm]
        for index, (node, greeting) in enumerate(zip(nodes, greetings, strict=True)):
            if not (greeting and _succeeds(greeting) and greeting.result().idle):
                if greeting:
                    greeting._actor._kill()
                greetings[index] = self._new(cls, node, lease)._send("greet", lease, home)
        for greeting in filter(None, greetings):
            while not greeting.done(POLL_SECONDS):
                watcher.check()
                if time.monotonic() > deadline:
                    raise WorkerLost(f"a worker did not start within {START_SECONDS} s")
        return [(greeting._actor, greeting.result()) for greeting in filter(None, greetings)]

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

    def _give_back(self, cls: type, resets: list[Pending[Any]]) -> None:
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
            self._turn.release()

    def _release_cpus_if_idle(self) -> None:
        if self._turn.acquire(blocking=False):
            try:
                with contextlib.suppress(RayEnded):
                    self._reservation.release()
            finally:
                self._turn.release()


def _succeeds(call: Pending[Any]) -> bool:
    if not call.done(WARM_SECONDS):
        return False
    try:
        call.result()
    except Exception:
        return False
    return True
