"""The workers of one job, called together. `InlineCrew` keeps them in this process."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from pregel.cluster import POLL_SECONDS
from pregel.engine.protocol import Delivery, Report
from pregel.watcher import Watcher


class WorkerLost(Exception):
    """A worker, its node or one of its messages is gone. The job can roll back."""


class Crew:
    size: int

    def each(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Calls the first workers with their own arguments, and waits for them all: the barrier."""
        raise NotImplementedError

    def dismiss(self) -> None:
        """Ends the job, whatever the workers are doing."""
        raise NotImplementedError

    def all(self, method: str, *arguments: Any) -> list[Any]:
        return self.each(method, [arguments] * self.size)

    def superstep(self, deliveries: Sequence[Delivery]) -> list[Report]:
        return self.each("superstep", [(delivery,) for delivery in deliveries])

    def one(self, method: str, *arguments: Any) -> Any:
        return self.each(method, [arguments])[0]


class InlineCrew(Crew):
    """Workers take turns on one thread. Compiled code cannot be interrupted, so a stopped job abandons it."""

    def __init__(self, size: int, watcher: Watcher) -> None:
        from pregel.engine.worker import Worker

        self.size = size
        self._workers = [Worker(on_ray=False) for _ in range(size)]
        self._watcher = watcher
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="pregel-workers", daemon=True).start()

    def each(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        answer: Future[list[Any]] = Future()
        calls = list(zip(self._workers, arguments, strict=False))
        self._calls.put((lambda: [getattr(worker, method)(*given) for worker, given in calls], answer))
        while True:
            try:
                answer.exception(POLL_SECONDS)
            except TimeoutError:
                self._watcher.check()
            else:
                return answer.result()

    def dismiss(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        for call, answer in iter(self._calls.get, None):
            try:
                answer.set_result(call())
            except BaseException as error:
                answer.set_exception(error)
