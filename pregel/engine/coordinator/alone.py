"""Follows a lone worker, which runs the superstep loop itself and so needs no barrier on Ray."""

import contextlib
from collections.abc import Callable

from pregel.cluster import WorkerLost
from pregel.engine.coordinator.group import WorkerGroup
from pregel.engine.plan import Superstep
from pregel.engine.protocol import MasterState, Pause, Progress, Schedule
from pregel.engine.worker.interface import Call, Worker
from pregel.errors import JobFailed
from pregel.process.listener import Listener


class LoneWorkerLoop(Listener):
    """It is the listener of the coordinator's wait for the worker, and polls for progress in `check`."""

    def __init__(
        self,
        group: WorkerGroup,
        vertices: int,
        schedule: Schedule,
        saved: MasterState | None,
        report: Callable[[Superstep | Progress], None],
        pause_wanted: Callable[[], bool],
    ) -> None:
        self._group, self._worker = group, group.handles[0]
        self._given = vertices, schedule, saved
        self._report, self._pause_wanted = report, pause_wanted
        self._poll: Call[list[Superstep | Progress]] | None = None
        self._pausing = False

    def run(self) -> Pause:
        """Returns when the job is over or a checkpoint is due, after reporting every earlier superstep."""
        running = self._worker.call(Worker.run_alone, *self._given)
        try:
            pause = self._group.gather([running], self)[0]
        except JobFailed:
            self._catch_up()
            raise
        except BaseException:
            # The job was cancelled. A worker that stops at its next barrier need not be killed.
            with contextlib.suppress(WorkerLost):
                self._worker.call(Worker.pause)
            raise
        self._catch_up()
        return pause

    def check(self) -> None:
        """This never waits for the worker, which may be frozen, or holding the GIL in a Python program."""
        if self._pause_wanted() and not self._pausing:
            self._pausing = True
            self._worker.call(Worker.pause)
        self._poll = self._poll or self._worker.call(Worker.poll)
        if self._poll.done(timeout=0.005):
            self._report_poll(self._poll)

    def _catch_up(self) -> None:
        if self._poll:
            self._report_poll(self._poll)
        self._report_poll(self._worker.call(Worker.poll))

    def _report_poll(self, poll: Call[list[Superstep | Progress]]) -> None:
        self._poll = None
        for record in self._group.gather([poll])[0]:
            self._report(record)
