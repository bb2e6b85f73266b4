"""The process's one connection to Ray, which all its users share."""

import atexit
import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from pregel import startup
from pregel.errors import ClusterError
from pregel.watcher import Watcher

POLL_SECONDS = 0.1

before_leaving: list[Callable[[], None]] = []
"""Called when the last connection closes, to give back what was kept on the cluster."""


class Node(NamedTuple):
    id: str
    address: str
    cpus: int


def nodes() -> list[Node]:
    """The live nodes that have CPUs."""
    import ray

    found = [
        Node(node["NodeID"], node["NodeManagerAddress"], int(node["Resources"].get("CPU", 0)))
        for node in ray.nodes()
        if node["Alive"]
    ]
    usable = sorted(node for node in found if node.cpus)
    if not usable:
        raise ClusterError("the Ray cluster has no live node with a CPU")
    return usable


def local_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Connection:
    """A claim on the process's Ray. It connects in the background; the last claim to close disconnects.

    A Ray that the caller had started is used as it is, and left running.
    """

    def __init__(self, address: str | None) -> None:
        with _Session.lock:
            if _Session.current is None:
                _Session.current = _Session(address)
            elif address not in (None, _Session.current.address):
                raise ClusterError(f"cannot join {address}: this process already uses another Ray")
            self._session = _Session.current
            self._session.claims.add(self)

    def wait(self, watcher: Watcher) -> None:
        """Returns once Ray can be used."""
        while True:
            with contextlib.suppress(TimeoutError):
                return self._session.ready.result(POLL_SECONDS)
            watcher.check()

    def close(self) -> None:
        with _Session.lock:
            self._session.claims.discard(self)
            if not self._session.claims:
                self._session.end()


class _Session:
    """Ray's processes die with the thread that started them, so they get a thread that outlives them."""

    lock = threading.RLock()
    current: "_Session | None" = None

    def __init__(self, address: str | None) -> None:
        self.address = address
        self.claims: set[Connection] = set()
        self.ready: Future[None] = Future()
        self._ending: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._hold, name="pregel-ray", daemon=True)
        self._thread.start()

    def end(self) -> None:
        atexit.unregister(self.end)
        self._ending.put(None)
        self._thread.join()
        if _Session.current is self:
            _Session.current = None

    def _hold(self) -> None:
        try:
            ray = startup.joined(self.address) if self.address else startup.private(local_cpus())
            with contextlib.nullcontext() if _already_running() else ray:
                atexit.register(self.end)  # after Ray's own handler was registered, so it runs first
                self.ready.set_result(None)
                self._ending.get()
                for give_back in before_leaving if _already_running() else ():
                    give_back()
        except Exception as error:
            if self.ready.done():
                raise
            what = f"join Ray at {self.address}" if self.address else "start Ray"
            self.ready.set_exception(ClusterError(f"cannot {what}: {error}".splitlines()[0]))
            _Session.current = None


def _already_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())
