"""The workers of one job, called together. On Ray they are a lease of actors."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from pregel.cluster import Lease
from pregel.engine.coordinator.inline import InlineLease
from pregel.engine.worker.interface import Call, Handle, Worker
from pregel.process.listener import Listener

P = ParamSpec("P")
R = TypeVar("R")


class WorkerGroup:
    def __init__(self, lease: Lease[Worker] | InlineLease, listener: Listener) -> None:
        self._lease, self._listener = lease, listener
        self.handles: Sequence[Handle] = lease.actors
        self.hosts, self.free_memory = lease.hosts, lease.free_memory

    def gather(self, calls: Sequence[Call[R]], listener: Listener | None = None) -> list[R]:
        """Waits for the calls: the barrier. It raises at once if a worker is lost or the listener raises."""
        return self._lease.gather(cast(Any, calls), listener or self._listener)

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
        self._lease.release(Worker.unload)
