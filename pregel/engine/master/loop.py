"""The superstep loop: compute, barrier, aggregate, and then halt, write a checkpoint, or go on."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pregel.engine.master.compute import MasterCompute, jsonable
from pregel.engine.master.phases import Barrier, Phases
from pregel.engine.plan import Superstep, is_recorded
from pregel.engine.protocol import Looped, MasterState, Pause, Progress, Schedule
from pregel.program.features import Features

NEVER = 1 << 62


class Link(NamedTuple):
    """The master's way to the workers and to the coordinator."""

    barrier: Barrier
    report: Callable[[Superstep | Progress], None]
    pause_wanted: Callable[[], bool]  # whether to write a checkpoint at the next barrier
    checkpoint: Callable[[Pause], None]  # It also reports the last superstep.
    looped: Callable[[], Looped] | None = None  # takes the log of what a lone worker has ended by itself


class Ending(NamedTuple):
    record: Superstep | None  # of the last superstep, which has not been reported yet
    converged: bool | None


class SuperstepLoop:
    def __init__(self, master: MasterCompute, features: Features, schedule: Schedule, link: Link) -> None:
        self.phases, self._master, self._schedule, self._link = Phases(features), master, schedule, link
        self.superstep, self.wake_all = 0, False  # of the one that runs next
        self._checkpointed = time.monotonic()

    def run(self, end: int, steps: Callable[[], dict[str, Any] | None] = lambda: None) -> Ending:
        """Runs until all is quiet, or up to the superstep `end`. `steps` says how far an algorithm is."""
        master, link, features = self._master, self._link, self.phases.features
        while True:
            last = self._next_stop(end) - 1 if link.looped and features.can_loop else -1
            try:
                phases, unfinished = self.phases.run(
                    link.barrier, self.superstep, master.values, self.wake_all, last
                )
            finally:
                if link.looped and last >= 0:
                    self._catch_up(link.looped())
            reports = [own for phase in phases for own in phase]
            active, sent = sum([own.active for own in reports]), sum([own.sent for own in reports])
            if features.gathers and not active:
                # Only now has it turned out that `scatter` woke nobody, so the last round was the final one.
                return Ending(None, converged=True)
            step = master.barrier(self.superstep, sent, reports)
            seconds = [sum([own.seconds for own in worker]) for worker in zip(*phases, strict=True)]
            record = Superstep(self.superstep, active, sent, master.aggregates(), seconds, False)

            # If waking everyone found nobody, then all have finished, and waking them again would never end.
            self.wake_all = step._waking and (active > 0 or not self.wake_all)
            self.superstep += 1

            quiet = not (self.wake_all or unfinished)
            if step._halted or quiet or self.superstep == end:
                return Ending(record, step._converged if step._halted else quiet)
            self.report(record, steps)

    def report(self, record: Superstep, steps: Callable[[], dict[str, Any] | None]) -> None:
        """Writes a checkpoint too, if one is due."""
        every, waited = self._schedule.checkpoint_every, time.monotonic() - self._checkpointed
        is_due = (every and self.superstep % every == 0) or waited >= self._schedule.checkpoint_seconds
        if self._link.pause_wanted() or is_due:
            self._link.checkpoint(Pause(record, self.state()._replace(steps=steps()), False, None))
            self._checkpointed = time.monotonic()
        else:
            self._link.report(record)

    def state(self) -> MasterState:
        summary = jsonable(self._master.summary, finite=False)
        return MasterState(self.superstep, self._master.values, self.wake_all, summary)

    def _next_stop(self, end: int) -> int:
        """The first superstep before which the master must see the barrier, whatever the time."""
        every = self._schedule.checkpoint_every or NEVER
        return min((self.superstep // every + 1) * every, end)

    def _catch_up(self, looped: Looped) -> None:
        if count := len(looped.counts):
            self._master.add_to_totals(looped.aggregates)
            for row in np.flatnonzero(is_recorded(self.superstep + np.arange(count))).tolist():
                active, sent, nanoseconds = looped.counts[row].tolist()
                aggregates, seconds = (
                    self._master.logged_aggregates(looped.aggregates, row),
                    [nanoseconds / 1e9],
                )
                self._link.report(Superstep(self.superstep + row, active, sent, aggregates, seconds, False))
            self.superstep += count
