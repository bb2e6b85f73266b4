"""Tells how far the workers are within a long superstep, such as the one in which random walks are made."""

import time

from pregel.engine.coordinator.group import WorkerGroup
from pregel.engine.protocol import Progress
from pregel.engine.worker.interface import Call, Worker
from pregel.process.listener import Listener

ASK_SECONDS = 1.0  # The workers are asked this long after a superstep began, and then at this interval.


class SuperstepWatch:
    def __init__(self, group: WorkerGroup, superstep: int) -> None:
        self._group = group
        self._calls: list[Call[tuple[int, int]]] = []
        self.begin(superstep)

    def begin(self, superstep: int) -> None:
        self._superstep, self._asked, self._calls = superstep, time.monotonic(), []

    def progress(self) -> Progress | None:
        """Any news. This never waits for a worker, which may be frozen or holding the GIL."""
        if not self._calls and time.monotonic() - self._asked >= ASK_SECONDS:
            self._calls = [handle.call(Worker.computed_chunks) for handle in self._group.handles]
        if not self._calls or not all(call.done() for call in self._calls):
            return None
        done, total = map(sum, zip(*self._group.gather(self._calls, Listener()), strict=True))
        self.begin(self._superstep)
        return Progress(f"superstep {self._superstep}", done, total, "chunks") if done < total else None
