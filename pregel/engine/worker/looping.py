"""Decides when a lone worker enters the compiled loop, and keeps the log of what it did there."""

import functools

import numpy as np
from numpy.typing import NDArray

from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.loop import CompiledLoop
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import SMALL_BATCH
from pregel.engine.protocol import LOOP_LOG_WORDS, Command, LoopLog
from pregel.engine.worker.receiving import Receiving

RETRY_SUPERSTEPS = 4  # A loop that could not complete one superstep is skipped for this many.


class Looping:
    def __init__(
        self,
        context: Context,
        execution: Execution,
        sequence: TaskSequence,
        receiving: Receiving,
        may_sweep: bool,
        max_combined: int,
    ) -> None:
        """With a combiner, a barrier with over `max_combined` single messages is left to Python."""
        self._context, self._execution = context, execution
        self._sequence, self._receiving = sequence, receiving
        # Python also does the pulls that tiles may serve, and those without a combiner, which swap buffers.
        self._pulls = context.features.combines and not may_sweep
        self._max_waiting = max_combined if context.features.combines else SMALL_BATCH
        self._log: NDArray[np.int64] = np.zeros((0, LOOP_LOG_WORDS), np.int64)
        self.earliest = 0  # the first superstep that the loop may complete

    @property
    def seconds(self) -> float:
        return int(self._log[:, -1].sum()) / 1e9

    def run(self, command: Command) -> bool:
        """Computes this superstep and perhaps many more, or else does nothing and returns False."""
        if not self._is_possible(command) or (loop := self._loop) is None:
            return False
        job, receiving = self._context.state.job, self._receiving
        loop.superstep, loop.last = command.superstep - receiving.first, command.last - receiving.first
        loop.delivery, loop.count = job.delivery, 0
        try:
            self._execution.loop(loop)
        finally:
            receiving.superstep, job.delivery = command.superstep + loop.count, loop.delivery
            self._log = np.asarray(loop.log).reshape(-1, LOOP_LOG_WORDS)[: loop.count]
        if not loop.count:
            self.earliest = command.superstep + RETRY_SUPERSTEPS
        return True

    def take_log(self) -> LoopLog:
        """The supersteps that the compiled loop has completed since the last call."""
        log, self._log = self._log, self._log[:0]
        return LoopLog(log, self._context.binding.aggregates.logged(len(log)) if len(log) else {})

    def _is_possible(self, command: Command) -> bool:
        """The master must see a superstep in which it has woken everyone."""
        gathering, inbox = self._context.gathering, self._context.state.inbox
        if command.wake_all or not self.earliest <= command.superstep < command.last:
            return False
        if inbox.size > SMALL_BATCH or (gathering and (gathering.is_swept or len(gathering.hubs))):
            return False
        return not any(sums.changes_at_the_barrier for sums in self._context.binding.sums.values())

    @functools.cached_property
    def _loop(self) -> CompiledLoop | None:
        if (threads := self._execution.loop_threads) is None:
            return None
        declaration, features = self._context.declaration, self._context.features
        return CompiledLoop(declaration, features, self._sequence, threads, self._pulls, self._max_waiting)
