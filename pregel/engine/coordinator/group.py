"""The workers of one job, called together. On Ray they are a lease of actors."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from pregel.cluster import Host
from pregel.engine.worker.interface import Call, Handle, Worker
from pregel.watcher import Watcher

P = ParamSpec("P")
R = TypeVar("R")


class Workers(Protocol):
    """What the cluster's leases and the inline engine's have in common."""

    @property
    def actors(self) -> Sequence[Handle]: ...
    @property
    def hosts(self) -> Sequence[Host]: ...
    @property
    def free_memory(self) -> dict[str, int]: ...
    def gather(self, pendings: Sequence[Any], watcher: Watcher) -> list[Any]: ...
    def release(self, reset: Callable[[Worker], object]) -> None: ...


class WorkerGroup:
    def __init__(self, workers: Workers, watcher: Watcher) -> None:
        self._workers, self._watcher = workers, watcher
        self.handles, self.hosts, self.free_memory = workers.actors, workers.hosts, workers.free_memory

    def gather(self, calls: Sequence[Call[R]], watcher: Watcher | None = None) -> list[R]:
        """Waits for the calls: the barrier. It raises at once if a worker is lost or the watcher raises."""
        return self._workers.gather(calls, watcher or self._watcher)

    def all(
        self, method: Callable[Concatenate[Worker, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> list[R]:
        return self.gather([handle.call(method, *arguments, **keywords) for handle in self.handles])

    def first(
        self, method: Callable[Concatenate[Worker, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        return self.gather([self.handles[0].call(method, *arguments, **keywords)])[0]

    def release(self) -> None:
        """Ends the job, whatever the workers are doing. Those that are idle stay warm."""
        self._workers.release(Worker.unload)
