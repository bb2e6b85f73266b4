"""The superstep loop: compute, barrier, aggregate, and then halt, pause for a checkpoint, or go on."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pregel.engine.master.compute import MasterCompute, jsonable
from pregel.engine.master.phases import Barrier, Phases
from pregel.engine.plan import Superstep, is_recorded
from pregel.engine.protocol import Looped, MasterState, Pause, Schedule
from pregel.program.code import Code
from pregel.program.features import features_of

NEVER = 1 << 62


class SuperstepLoop:
    def __init__(
        self, code: Code, arguments: Mapping[str, Any], schedule: Schedule, saved: MasterState | None
    ) -> None:
        self._features = features_of(code, arguments)
        self._master, self._phases = MasterCompute(code, arguments, saved), Phases(self._features)
        self._schedule = schedule
        self._superstep, self._wake_all = (saved.superstep, saved.wake_all) if saved else (0, False)

    def run(
        self,
        barrier: Barrier,
        report: Callable[[Superstep], None],
        pause_wanted: Callable[[], bool],
        looped: Callable[[], Looped] | None = None,
    ) -> Pause:
        """Runs supersteps until the job is over or a checkpoint is due. Call it again to go on.

        A lone worker may end small supersteps by itself. `looped` then takes its log of those.
        """
        master, schedule, began = self._master, self._schedule, time.monotonic()
        while True:
            last = self._next_stop() - 1 if looped and self._features.can_loop else -1
            try:
                phases, unfinished = self._phases.run(
                    barrier, self._superstep, master.values, self._wake_all, last
                )
            finally:
                if looped and last >= 0:
                    self._catch_up(looped(), report)
            superstep = self._superstep
            reports = [own for phase in phases for own in phase]
            active, sent = sum([own.active for own in reports]), sum([own.sent for own in reports])
            if self._features.gathers and not active:
                # Only now has it turned out that `scatter` woke nobody, so the last round was the final one.
                return Pause(None, self._state(), over=True, converged=True)
            step = master.barrier(superstep, sent, reports)

            # If waking everyone found nobody, then all have finished, and waking them again would never end.
            self._wake_all = step._waking and (active > 0 or not self._wake_all)
            self._superstep += 1

            quiet = not (self._wake_all or unfinished)
            over = step._halted or quiet or self._superstep == schedule.max_supersteps
            seconds = [sum([own.seconds for own in worker]) for worker in zip(*phases, strict=True)]
            record = Superstep(superstep, active, sent, master.aggregates(), seconds, False)
            if pause_wanted() or over or self._checkpoint_is_due(time.monotonic() - began):
                return Pause(record, self._state(), over, step._converged if step._halted else quiet)
            report(record)

    def _next_stop(self) -> int:
        """The first superstep before which the loop must pause, whatever the time."""
        every, most = self._schedule.checkpoint_every or NEVER, self._schedule.max_supersteps or NEVER
        return min((self._superstep // every + 1) * every, most)

    def _catch_up(self, looped: Looped, report: Callable[[Superstep], None]) -> None:
        if count := len(looped.counts):
            for row in np.flatnonzero(is_recorded(self._superstep + np.arange(count))).tolist():
                active, sent, nanoseconds = looped.counts[row].tolist()
                aggregates = self._master.logged_aggregates(looped.aggregates, row)
                report(Superstep(self._superstep + row, active, sent, aggregates, [nanoseconds / 1e9], False))
            self._superstep += count

    def _state(self) -> MasterState:
        summary = jsonable(self._master.summary, finite=False)
        return MasterState(self._superstep, self._master.values, self._wake_all, summary)

    def _checkpoint_is_due(self, seconds: float) -> bool:
        every = self._schedule.checkpoint_every
        return bool(every and self._superstep % every == 0) or seconds >= self._schedule.checkpoint_seconds
