"""Workers as Ray actors, watched in case they die or freeze while the coordinator waits."""

import contextlib
import time
from collections.abc import Sequence
from typing import Any

import psutil
import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from pregel import cluster
from pregel.engine.crew import Crew, WorkerLost
from pregel.engine.plan import Place
from pregel.engine.pool import POOL, START_SECONDS, on_node
from pregel.engine.protocol import Delivery, Report
from pregel.errors import JobFailed, PregelError
from pregel.settings import Settings
from pregel.watcher import Watcher

SETTLE_SECONDS = 0.3  # for which a job that ends early waits for its workers, so that they stay warm


class RayCrew(Crew):
    def __init__(self, wanted: int | None, most: int, settings: Settings, watcher: Watcher) -> None:
        self._settings, self._watcher = settings, watcher
        self._places: list[Place] = []
        self._calls: list[Any] = []  # the latest
        self._actors = POOL.take(wanted, most, settings.placement_seconds, watcher)
        self.size = len(self._actors)
        try:
            self._places = self.all("ping")
        except BaseException:
            self.dismiss()
            raise

    def each(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        pairs = zip(self._actors, arguments, strict=False)
        return self._barrier([actor.call.remote(method, given) for actor, given in pairs])

    def superstep(self, deliveries: Sequence[Delivery]) -> list[Report]:
        """As plain lists, which Ray packs far faster than it pickles tuples."""
        pairs = zip(self._actors, deliveries, strict=True)
        reports = self._barrier([actor.superstep.remote(list(delivery)) for actor, delivery in pairs])
        return [Report(*report) for report in reports]

    def dismiss(self) -> None:
        busy = self._calls
        try:
            if busy and ray.is_initialized():
                _, busy = ray.wait(busy, num_returns=len(busy), timeout=SETTLE_SECONDS, fetch_local=False)
        finally:
            POOL.give_back(
                [actor for actor, call in zip(self._actors, self._calls, strict=False) if call in busy]
            )

    def _barrier(self, calls: list[Any]) -> list[Any]:
        self._calls, asked = calls, time.monotonic()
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
                if waited > START_SECONDS:
                    raise WorkerLost("a worker did not start")
            elif waited > self._settings.frozen_seconds / 2:
                self._look_for_frozen(pings)
                asked, pings = time.monotonic(), [actor.call.remote("ping", ()) for actor in self._actors]

    def _look_for_frozen(self, pings: list[Any]) -> None:
        """A worker is frozen if it neither answers nor uses its CPU. A slow one does one or the other."""
        for ping, place in zip(pings, self._places, strict=False):
            if ray.wait([ping], timeout=0)[0]:
                continue
            probe = ray.remote(_kill_if_still).options(
                num_cpus=0, max_retries=0, scheduling_strategy=on_node(place.node)
            )
            verdict = probe.remote(place.pid)
            deadline = time.monotonic() + self._settings.frozen_seconds + 10
            while not ray.wait([verdict], timeout=cluster.POLL_SECONDS)[0] and time.monotonic() < deadline:
                self._watcher.check()
            with contextlib.suppress(RayError):
                if not ray.get(verdict, timeout=0):
                    continue
            raise WorkerLost(f"worker {place.pid} was frozen")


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
