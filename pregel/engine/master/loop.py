"""The superstep loop: compute, barrier, aggregate, and then halt, write a checkpoint, or continue."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pregel.engine.master.compute import MasterCompute, jsonable
from pregel.engine.master.phases import Barrier, Phases
from pregel.engine.plan import Superstep, is_recorded
from pregel.engine.protocol import LoopLog, MasterState, Pause, Progress, Schedule
from pregel.program.features import Features

NEVER = 1 << 62


class Callbacks(NamedTuple):
    """The functions by which the master reaches the workers and the coordinator."""

    barrier: Barrier
    report: Callable[[Superstep | Progress], None]
    pause_wanted: Callable[[], bool]  # whether to write a checkpoint at the next barrier
    checkpoint: Callable[[Pause], None]  # It also reports the last superstep.
    loop_log: Callable[[], LoopLog] | None = None  # takes the log of a lone worker's compiled loop


class LoopResult(NamedTuple):
    record: Superstep | None  # of the last superstep, which has not been reported yet
    converged: bool | None


class SuperstepLoop:
    def __init__(
        self, master: MasterCompute, features: Features, schedule: Schedule, callbacks: Callbacks
    ) -> None:
        self.phases, self._master = Phases(features, callbacks.barrier), master
        self._schedule, self._callbacks = schedule, callbacks
        self.superstep, self.wake_all = 0, False  # of the superstep that runs next
        self._checkpointed = time.monotonic()

    def run(self, end: int, steps: Callable[[], dict[str, Any] | None] = lambda: None) -> LoopResult:
        """Runs until the job halts, or up to superstep `end`. `steps` gives an algorithm's replay log."""
        master, callbacks, features = self._master, self._callbacks, self.phases.features
        while True:
            last = self._next_stop(end) - 1 if callbacks.loop_log and features.can_loop else -1
            try:
                phases, unfinished = self.phases.run(self.superstep, master.values, self.wake_all, last)
            finally:
                if callbacks.loop_log and last >= 0:
                    self._catch_up(callbacks.loop_log())
            reports = [report for phase in phases for report in phase]
            active = sum([report.active for report in reports])
            sent = sum([report.sent for report in reports])
            if features.gathers and not active:
                # Only now has it turned out that `scatter` woke nobody, so the last round was the final one.
                return LoopResult(None, converged=True)
            step = master.barrier(self.superstep, sent, reports)
            if step._progress:
                callbacks.report(Progress(*step._progress))
            seconds = [sum([report.seconds for report in worker]) for worker in zip(*phases, strict=True)]
            record = Superstep(self.superstep, active, sent, master.aggregates(), seconds, False)

            # If waking everyone found nobody, then all have finished, and waking them again would never end.
            self.wake_all = step._waking and (active > 0 or not self.wake_all)
            self.superstep += 1

            quiet = not (self.wake_all or unfinished)
            if step._halted or quiet or self.superstep == end:
                return LoopResult(record, step._converged if step._halted else quiet)
            self.report(record, steps)

    def report(self, record: Superstep, steps: Callable[[], dict[str, Any] | None]) -> None:
        """Reports a superstep, and writes a checkpoint if one is due."""
        every, waited = self._schedule.checkpoint_every, time.monotonic() - self._checkpointed
        is_due = (every and self.superstep % every == 0) or waited >= self._schedule.checkpoint_seconds
        if self._callbacks.pause_wanted() or is_due:
            self._callbacks.checkpoint(Pause(record, self.state()._replace(steps=steps()), False, None))
            self._checkpointed = time.monotonic()
        else:
            self._callbacks.report(record)

    def state(self) -> MasterState:
        summary = jsonable(self._master.summary, finite=False)
        return MasterState(self.superstep, self._master.values, self.wake_all, summary)

    def _next_stop(self, end: int) -> int:
        """The superstep before which the compiled loop must return, for a checkpoint or the job's end."""
        every = self._schedule.checkpoint_every or NEVER
        return min((self.superstep // every + 1) * every, end)

    def _catch_up(self, loop_log: LoopLog) -> None:
        if count := len(loop_log.counts):
            self._master.add_to_totals(loop_log.aggregates)
            for row in np.flatnonzero(is_recorded(self.superstep + np.arange(count))).tolist():
                active, sent, nanoseconds = loop_log.counts[row].tolist()
                aggregates, seconds = (
                    self._master.logged_aggregates(loop_log.aggregates, row),
                    [nanoseconds / 1e9],
                )
                record = Superstep(self.superstep + row, active, sent, aggregates, seconds, False)
                self._callbacks.report(record)
            self.superstep += count
