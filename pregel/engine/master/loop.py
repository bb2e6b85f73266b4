"""The superstep loop: compute, barrier, aggregate, and then halt, pause for a checkpoint, or go on."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from pregel.engine.master.compute import MasterCompute, jsonable
from pregel.engine.master.phases import Barrier, Phases
from pregel.engine.plan import Superstep
from pregel.engine.protocol import MasterState, Pause, Schedule
from pregel.program.code import Code
from pregel.program.features import features_of


class SuperstepLoop:
    def __init__(
        self, code: Code, arguments: Mapping[str, Any], schedule: Schedule, saved: MasterState | None
    ) -> None:
        self._features = features_of(code, arguments)
        self._master, self._phases = MasterCompute(code, arguments, saved), Phases(self._features)
        self._schedule = schedule
        self._superstep, self._wake_all = (saved.superstep, saved.wake_all) if saved else (0, False)

    def run(
        self, barrier: Barrier, report: Callable[[Superstep], None], pause_wanted: Callable[[], bool]
    ) -> Pause:
        """Runs supersteps until the job is over or a checkpoint is due. Call it again to go on."""
        master, schedule, began = self._master, self._schedule, time.monotonic()
        while True:
            superstep = self._superstep
            phases, unfinished = self._phases.run(barrier, superstep, master.values, self._wake_all)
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

    def _state(self) -> MasterState:
        summary = jsonable(self._master.summary, finite=False)
        return MasterState(self._superstep, self._master.values, self._wake_all, summary)

    def _checkpoint_is_due(self, seconds: float) -> bool:
        every = self._schedule.checkpoint_every
        return bool(every and self._superstep % every == 0) or seconds >= self._schedule.checkpoint_seconds
