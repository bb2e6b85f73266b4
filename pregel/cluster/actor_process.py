"""The code that runs in an actor's own process, around the object that the actor serves."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from pregel.cluster import startup
from pregel.cluster.failures import Raised, WorkerLost
from pregel.cluster.output import Capture, Printed
from pregel.process import resources

CONCURRENT_CALLS = 8


class ActorStatus(NamedTuple):
    pid: int
    free_memory: int
    idle: bool  # It is false while a call of an earlier lease is still running.
    error_log: Path | None


class ActorProcess:
    """Each method but `take_output` answers with its value, and whether printed text is waiting.

    The answer is a plain list, which Ray packs far faster than it pickles a tuple.
    """

    def __init__(self, cls: type) -> None:
        self._served = cls()
        self._lease = 0
        self._running: set[object] = set()
        self._output = Capture()
        self._output.install()

    def begin(self, lease: int) -> list[Any]:
        """Begins a lease. Late calls from the workers of earlier leases are then refused."""
        self._lease = lease
        status = ActorStatus(os.getpid(), resources.free_memory(), not self._running, startup.error_log())
        return [status, False]

    def call(self, lease: int, method: str, keywords: dict[str, Any], *arguments: Any) -> list[Any]:
        self._running.add(call := object())
        try:
            if lease != self._lease:
                raise WorkerLost(f"worker {os.getpid()} has gone on to another job")
            value = getattr(self._served, method)(*arguments, **keywords)
        except BaseException as error:  # Users' code may call sys.exit.
            value = Raised.of(error)
        finally:
            self._running.remove(call)
        return [value, bool(self._output)]

    def ping(self) -> list[Any]:
        return [None, bool(self._output)]

    def take_output(self) -> Printed:
        return self._output.take()


def kill_if_frozen(pid: int) -> bool:
    """Runs as a task on the actor's node. Kills the process if it uses no CPU for a second."""
    import psutil

    process = psutil.Process(pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(1)
    frozen = sum(process.cpu_times()[:2]) == before
    if frozen:
        process.kill()  # A stopped process would never act on Ray's request to exit.
    return bool(frozen)
