"""Places worker actors on the cluster, and keeps them warm between jobs.

A placement group holds the CPUs, and only while jobs run. The actors sit on its nodes without being in
it, so that they outlast it and yet keep nobody else from the cluster.
"""

import math
import threading
import time
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pregel import cluster
from pregel.engine.protocol import Delivery
from pregel.errors import ClusterError
from pregel.watcher import Watcher

LINGER_SECONDS = 1.0  # Ray takes most of a second to place a group on CPUs that were just freed
START_SECONDS = 60  # longer than Ray takes to notice that a node it chose is dead


class _Actor:
    """Stands before the worker so that the coordinator never loads numba."""

    def __init__(self) -> None:
        from pregel.engine.worker import Worker

        self._worker = Worker(on_ray=True)

    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        return getattr(self._worker, method)(*arguments)

    def superstep(self, delivery: list[Any]) -> list[Any]:
        return list(self._worker.superstep(Delivery(*delivery)))


class _Reservation(NamedTuple):
    group: Any
    nodes: list[str]  # of each worker
    request: tuple[int, list[cluster.Node]]


class Pool:
    """Serves one job at a time."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._session: object = None
        self._reservation: _Reservation | None = None
        self._busy: list[tuple[str, Any]] = []
        self._warm: dict[str, list[tuple[Any, Any]]] = {}  # by node: an actor, and its call to unload
        self._linger = threading.Timer(0, self._release_if_idle)
        cluster.before_leaving.append(self._clear)

    def take(self, wanted: int | None, most: int, patience: float, watcher: Watcher) -> list[Any]:
        """As many actors as are wanted, or else one for each CPU. The caller must give them back."""
        while not self._turn.acquire(timeout=cluster.POLL_SECONDS):
            watcher.check()
        try:
            self._linger.cancel()
            if (session := _session()) != self._session:
                self._session, self._reservation, self._warm = session, None, {}
            for node in self._reserve(wanted, most, patience, watcher):
                self._busy.append((node, self._hire(node)))
        except BaseException:
            self.give_back([])
            raise
        return [actor for _, actor in self._busy]

    def give_back(self, unfinished: list[Any]) -> None:
        """Actors that are still in a call are killed, whatever they are doing. The rest stay warm."""
        busy, self._busy = self._busy, []
        try:
            for node, actor in busy if ray.is_initialized() else ():
                if actor in unfinished:
                    ray.kill(actor)
                else:
                    self._warm.setdefault(node, []).append((actor, actor.call.remote("unload", ())))
            self._linger = threading.Timer(LINGER_SECONDS, self._release_if_idle)
            self._linger.daemon = True
            self._linger.start()
        finally:
            self._turn.release()

    def _reserve(self, wanted: int | None, most: int, patience: float, watcher: Watcher) -> list[str]:
        """The node of each worker. If others hold some of the CPUs, the job makes do with the rest."""
        began = time.monotonic()
        nodes = cluster.nodes()
        cpus = sum(node.cpus for node in nodes)
        request = wanted or min(cpus, most), nodes
        if self._reservation and self._reservation.request == request:
            return self._reservation.nodes
        if self._release():
            _wait_for_cpus(cpus)
        while True:
            watcher.check()
            waited = time.monotonic() - began
            if free := int(ray.available_resources().get("CPU", 0)):
                # Ray's count of free CPUs lags, so the first try is for the whole cluster.
                usable, cpus = cpus or free, 0
                size = wanted or min(usable, most)
                share = math.floor(1000 / math.ceil(size / usable)) / 1000
                if placed := _place(size, share):
                    self._reservation = _Reservation(*placed, request)
                    return self._reservation.nodes
                if waited > patience + START_SECONDS:
                    raise ClusterError(f"Ray could not place {size} workers: stop other work on the cluster")
            elif waited > patience:
                raise ClusterError(
                    f"Ray had no free CPU for {patience:g} s: stop other work on the cluster, add a node, "
                    "or raise placement_seconds"
                )
            else:
                time.sleep(cluster.POLL_SECONDS)

    def _hire(self, node: str) -> Any:
        while self._warm.get(node):
            actor, unloaded = self._warm[node].pop(0)
            try:
                ray.get([unloaded, actor.call.remote("ping", ())], timeout=3)
            except RayError:
                ray.kill(actor)
            else:
                return actor
        # The second thread answers pings while the first computes.
        return (
            ray.remote(_Actor)
            .options(num_cpus=0, max_concurrency=2, scheduling_strategy=on_node(node))
            .remote()
        )

    def _release(self) -> bool:
        reservation, self._reservation = self._reservation, None
        if reservation and ray.is_initialized() and _session() == self._session:
            remove_placement_group(reservation.group)
        return reservation is not None

    def _release_if_idle(self) -> None:
        if self._turn.acquire(blocking=False):
            try:
                self._release()
            finally:
                self._turn.release()

    def _clear(self) -> None:
        self._linger.cancel()
        if self._turn.acquire(timeout=1):  # a timer that has fired ends before Ray does
            self._release()
            self._warm = {}  # an actor ends with its last handle
            self._turn.release()


def on_node(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


def _place(size: int, share: float) -> tuple[Any, list[str]] | None:
    """A group that holds a share of a CPU for each worker, and their nodes, if Ray finds room soon."""
    group = placement_group([{"CPU": share}] * size, strategy="SPREAD")
    if group.wait(2):
        placed = placement_group_table(group)["bundles_to_node_id"]
        if all(placed.values()):  # a node may have died since
            return group, [placed[bundle] for bundle in range(size)]
    remove_placement_group(group)
    return None


def _session() -> object:
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


def _wait_for_cpus(cpus: int) -> None:
    """Asking too early is slower than waiting: Ray backs off before it tries again."""
    deadline = time.monotonic() + 0.3
    while ray.available_resources().get("CPU", 0) < cpus and time.monotonic() < deadline:
        time.sleep(0.01)


POOL = Pool()
