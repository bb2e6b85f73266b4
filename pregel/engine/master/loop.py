"""The superstep loop: compute, barrier, aggregate, and then halt, pause for a checkpoint, or go on."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from pregel.engine.master.compute import MasterCompute, jsonable
from pregel.engine.plan import Superstep
from pregel.engine.protocol import MasterState, Order, Pause, Report, Schedule
from pregel.program.code import Code


class SuperstepLoop:
    def __init__(
        self, code: Code, arguments: Mapping[str, Any], schedule: Schedule, saved: MasterState | None
    ) -> None:
        self._master = MasterCompute(code, arguments, saved)
        self._schedule = schedule
        superstep, wake_all = (saved.superstep, saved.wake_all) if saved else (0, False)
        self._order = Order(superstep, self._master.values, wake_all, complete=(False, False))

    def run(
        self,
        compute: Callable[[Order], list[Report]],
        report: Callable[[Superstep], None],
        pause_wanted: Callable[[], bool],
    ) -> Pause:
        """Runs supersteps until the job is over or a checkpoint is due. Call it again to go on.

        `compute` has every worker run one superstep, and returns when all have: it is the barrier.
        """
        master, schedule, began = self._master, self._schedule, time.monotonic()
        while True:
            order = self._order
            reports = compute(order)
            active, awake, sent, aggregates, complete, seconds = zip(*reports, strict=True)
            step = master.barrier(order.superstep, sum(sent), aggregates)

            # If waking everyone found nobody, then all have finished, and waking them again would never end.
            wake_all = step._waking and (any(active) or not order.wake_all)
            done = order.superstep + 1
            self._order = Order(done, master.values, wake_all, tuple(map(all, zip(*complete, strict=True))))

            quiet = not (wake_all or any(awake) or any(sent))
            over = step._halted or quiet or done == schedule.max_supersteps
            record = Superstep(
                order.superstep, sum(active), sum(sent), master.aggregates(), [*seconds], False
            )
            if pause_wanted() or over or self._checkpoint_is_due(done, time.monotonic() - began):
                state = MasterState(done, master.values, wake_all, jsonable(master.summary, finite=False))
                return Pause(record, state, over, step._converged if step._halted else quiet)
            report(record)

    def _checkpoint_is_due(self, supersteps: int, seconds: float) -> bool:
        every = self._schedule.checkpoint_every
        return bool(every and supersteps % every == 0) or seconds >= self._schedule.checkpoint_seconds
