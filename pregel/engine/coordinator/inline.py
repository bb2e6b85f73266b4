"""The inline engine: the same workers, as objects in this process.

Each call gets a thread, unless the job asks for direct calls, which a debugger can follow.
"""

import os
import socket
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from pregel.cluster import POLL_SECONDS, Host
from pregel.engine.worker.interface import Worker
from pregel.process import exiting, resources  # noqa: F401  (Importing `exiting` registers its handler.)
from pregel.process.listener import Listener

P = ParamSpec("P")
R = TypeVar("R")


class InlineWorkers:
    """Keeps the last job's workers warm for the next."""

    def __init__(self) -> None:
        self._warm: list[Worker] = []
        self._lock = threading.Lock()

    def lease(self, count: int, direct: bool = False) -> "InlineLease":
        with self._lock:
            workers, self._warm = self._warm[:count], []
        workers += [Worker() for _ in range(count - len(workers))]
        return InlineLease(list(map(DirectHandle if direct else InlineHandle, workers)), self._keep)

    def close(self) -> None:
        """Drops the warm workers, and so unmaps their graphs."""
        self._warm = []

    def _keep(self, workers: list[Worker]) -> None:
        self._warm = workers


class InlineLease:
    def __init__(self, handles: list["InlineHandle"], keep: Callable[[list[Worker]], None]) -> None:
        self.actors = handles
        host = Host(os.getpid(), socket.gethostname(), max(1, resources.local_cpus() // len(handles)))
        self.hosts, self.free_memory = [host] * len(handles), {host.node: resources.free_memory()}
        self._keep = keep

    def gather(self, pendings: Sequence["InlineCall[Any]"], listener: Listener) -> list[Any]:
        while futures.wait([call.future for call in pendings], POLL_SECONDS).not_done:
            listener.check()
        return [call.result() for call in pendings]

    def release(self, reset: Callable[[Worker], object]) -> None:
        """Compiled code cannot be interrupted, so workers that are still in a call are abandoned.

        Workers refer to each other until they are reset. So the abandoned ones are reset too, once their
        calls have ended, or their memory and their threads would last until a garbage collection.
        """

        def reset_when_idle() -> None:
            while calls := self._running():
                futures.wait([call.future for call in calls])
            for handle in self.actors:
                reset(handle.worker)

        if self._running():
            threading.Thread(target=reset_when_idle, name="pregel-reset", daemon=True).start()
        else:
            reset_when_idle()
            self._keep([handle.worker for handle in self.actors])

    def _running(self) -> list["InlineCall[Any]"]:
        return [call for handle in self.actors for call in handle.running.copy()]


class InlineHandle:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.running: set[InlineCall[Any]] = set()

    def call(
        self, method: Callable[Concatenate[Worker, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> "InlineCall[R]":
        call = InlineCall[R]()

        def serve() -> None:
            try:
                value = method(self.worker, *arguments, **keywords)
            except BaseException as error:
                _drop_locals(error)
                self.running.discard(call)
                call.future.set_exception(error)
            else:
                self.running.discard(call)
                call.future.set_result(value)

        self.running.add(call)
        threading.Thread(target=serve, name="pregel-worker", daemon=True).start()
        return call


class DirectHandle(InlineHandle):
    """Calls the worker at once, in the calling thread. What the worker raises, `call` raises."""

    def call(
        self, method: Callable[Concatenate[Worker, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> "InlineCall[R]":
        call = InlineCall[R]()
        call.future.set_result(method(self.worker, *arguments, **keywords))
        return call


def _drop_locals(error: BaseException | None) -> None:
    """An error outlives its job, and the frames that it passed through would keep all the job's memory."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


class InlineCall(Generic[R]):
    def __init__(self) -> None:
        self.future: futures.Future[R] = futures.Future()

    def done(self, timeout: float = 0.0) -> bool:
        return not futures.wait([self.future], timeout).not_done

    def result(self) -> R:
        return self.future.result()
