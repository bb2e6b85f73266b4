"""Workers as Ray actors: placed, watched, and kept warm between jobs."""

import contextlib
import math
import threading
import time
from collections.abc import Sequence
from typing import Any

import psutil
import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pregel import cluster
from pregel.engine.crew import Crew, WorkerLost
from pregel.engine.plan import Place
from pregel.errors import ClusterError, JobFailed, PregelError
from pregel.settings import Settings
from pregel.watcher import Watcher

_turn = threading.Lock()  # a process runs one job at a time
_warm: dict[tuple[str, str], list[Any]] = {}  # idle actors, by Ray's job and node


class _Actor:
    """Stands before the worker so that the coordinator never loads numba."""

    def __init__(self) -> None:
        from pregel.engine.worker import Worker

        self._worker = Worker(on_ray=True)

    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        return getattr(self._worker, method)(*arguments)


class RayCrew(Crew):
    """A placement group holds the CPUs, and only while the job runs. The actors sit on its nodes without
    being in it, so that they can stay warm afterwards and yet keep nobody else from the cluster.
    """

    def __init__(self, wanted: int | None, most: int, settings: Settings, watcher: Watcher) -> None:
        self._settings, self._watcher = settings, watcher
        self._job = ray.get_runtime_context().get_job_id()
        self._actors: list[Any] = []
        self._places: list[Place] = []
        self._nodes: list[str] = []
        self._group: Any = None
        while not _turn.acquire(timeout=cluster.POLL_SECONDS):
            watcher.check()
        try:
            self._nodes = self._reserve(wanted, most)
            self.size = len(self._nodes)
            self._actors = [self._hire(node) for node in self._nodes]
            self._places = self.all("ping")
        except BaseException:
            self.dismiss(idle=False)
            raise

    def each(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        calls = [
            actor.call.remote(method, given) for actor, given in zip(self._actors, arguments, strict=False)
        ]
        asked = time.monotonic()
        pings: list[Any] = []
        while True:
            try:
                return ray.get(calls, timeout=cluster.POLL_SECONDS)
            except GetTimeoutError:
                self._watcher.check()
            except RayError as error:
                raise _translated(error) from None
            waited = time.monotonic() - asked
            if not self._places:
                if waited > self._settings.placement_seconds + self._settings.frozen_seconds:
                    raise WorkerLost("a worker did not start")
            elif waited > self._settings.frozen_seconds / 2:
                self._look_for_frozen(pings)
                asked, pings = time.monotonic(), [actor.call.remote("ping", ()) for actor in self._actors]

    def dismiss(self, idle: bool) -> None:
        try:
            for actor, node in zip(self._actors, self._nodes, strict=False):
                if idle:
                    _warm.setdefault((self._job, node), []).append((actor, actor.call.remote("unload", ())))
                else:
                    ray.kill(actor)
            if self._group is not None:
                remove_placement_group(self._group)
        finally:
            _turn.release()

    def _reserve(self, wanted: int | None, most: int) -> list[str]:
        """The node of each worker. If others hold some of the CPUs, the job makes do with the rest."""
        deadline = time.monotonic() + self._settings.placement_seconds
        cpus = sum(node.cpus for node in cluster.nodes())
        while True:
            size = wanted or min(cpus, most)
            share = math.floor(1000 / math.ceil(size / cpus)) / 1000
            self._group = placement_group([{"CPU": share}] * size, strategy="SPREAD")
            if self._group.wait(1):
                placed = placement_group_table(self._group)["bundles_to_node_id"]
                return [placed[bundle] for bundle in range(size)]
            remove_placement_group(self._group)
            self._group = None
            self._watcher.check()
            cpus = max(int(ray.available_resources().get("CPU", 0)), 1)
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"Ray had no free CPU for {self._settings.placement_seconds:g} s: stop other work on the "
                    "cluster, add a node, or raise placement_seconds"
                )

    def _hire(self, node: str) -> Any:
        while _warm.get((self._job, node)):
            actor, unloaded = _warm[self._job, node].pop(0)
            try:
                ray.get(unloaded, timeout=2)
                ray.get(actor.call.remote("ping", ()), timeout=2)
            except RayError:
                ray.kill(actor)
            else:
                return actor
        # The second thread answers pings while the first computes.
        return (
            ray.remote(_Actor).options(num_cpus=0, max_concurrency=2, scheduling_strategy=_on(node)).remote()
        )

    def _look_for_frozen(self, pings: list[Any]) -> None:
        """A worker is frozen if it neither answers nor uses its CPU. A slow one does one or the other."""
        for ping, place in zip(pings, self._places, strict=False):
            if ray.wait([ping], timeout=0)[0]:
                continue
            probe = ray.remote(_kill_if_still).options(
                num_cpus=0, max_retries=0, scheduling_strategy=_on(place.node)
            )
            verdict = probe.remote(place.pid)
            deadline = time.monotonic() + self._settings.frozen_seconds + 10
            while not ray.wait([verdict], timeout=cluster.POLL_SECONDS)[0] and time.monotonic() < deadline:
                self._watcher.check()
            with contextlib.suppress(RayError):
                if not ray.get(verdict, timeout=0):
                    continue
            raise WorkerLost(f"worker {place.pid} was frozen")


def _on(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


def _kill_if_still(pid: int) -> bool:
    process = psutil.Process(pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(1)
    still = sum(process.cpu_times()[:2]) == before
    if still:
        process.kill()  # a stopped process would never act on Ray's request to exit
    return still


def _translated(error: RayError) -> Exception:
    cause = error.cause if isinstance(error, RayTaskError) else error
    if isinstance(cause, RayError):
        return WorkerLost(str(cause).strip().splitlines()[0])
    if isinstance(cause, PregelError | OSError | MemoryError):
        return cause
    return JobFailed(f"a worker raised {type(cause).__name__}: {cause}")
