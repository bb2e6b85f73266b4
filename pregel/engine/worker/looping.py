"""Decides when a lone worker enters the compiled loop, and keeps the log of what it did there."""

import functools

import numpy as np
from numpy.typing import NDArray

from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.loop import CompiledLoop
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import SMALL_BATCH
from pregel.engine.protocol import LOOPED_WORDS, Looped, Order
from pregel.engine.worker.receiving import Receiving

RETRY_SUPERSTEPS = 4  # A loop that could not end a single superstep is left out for this many.


class Looping:
    def __init__(
        self,
        context: Context,
        execution: Execution,
        sequence: TaskSequence,
        receiving: Receiving,
        may_sweep: bool,
        most_combined: int,
    ) -> None:
        """The loop leaves to Python more than `most_combined` single messages."""
        self._context, self._execution, self._sequence, self._receiving = (
            context,
            execution,
            sequence,
            receiving,
        )
        # It also leaves the pulls that tiles may serve, and those for which buffers must swap.
        self._pulls = context.features.combines and not may_sweep
        self._most_waiting = most_combined if context.features.combines else SMALL_BATCH
        self._log: NDArray[np.int64] = np.zeros((0, LOOPED_WORDS), np.int64)
        self.earliest = 0  # the first superstep that the loop may end

    @property
    def seconds(self) -> float:
        return int(self._log[:, -1].sum()) / 1e9

    def run(self, order: Order) -> bool:
        """Computes this superstep and perhaps many more, or else does nothing and returns False."""
        if not self._is_possible(order) or (loop := self._loop) is None:
            return False
        lasting, receiving = self._context.state.lasting, self._receiving
        loop.superstep, loop.last = order.superstep - receiving.first, order.last - receiving.first
        loop.delivery, loop.count = lasting.delivery, 0
        try:
            self._execution.loop(loop)
        finally:
            receiving.superstep, lasting.delivery = order.superstep + loop.count, loop.delivery
            self._log = np.asarray(loop.log).reshape(-1, LOOPED_WORDS)[: loop.count]
        if not loop.count:
            self.earliest = order.superstep + RETRY_SUPERSTEPS
        return True

    def take_log(self) -> Looped:
        """Of the supersteps that compiled code has ended by itself since the last call."""
        log, self._log = self._log, self._log[:0]
        return Looped(log, self._context.binding.aggregates.logged(len(log)) if len(log) else {})

    def _is_possible(self, order: Order) -> bool:
        """The master must see a superstep in which it has woken everyone."""
        gathering, inbox = self._context.gathering, self._context.state.inbox
        if not self.earliest <= order.superstep < order.last or order.wake_all or inbox.size > SMALL_BATCH:
            return False
        if gathering and (gathering.is_swept or len(gathering.hubs)):
            return False
        return not any(sums.changes_at_the_barrier for sums in self._context.binding.sums.values())

    @functools.cached_property
    def _loop(self) -> CompiledLoop | None:
        if (team := self._execution.team) is None:
            return None
        declaration, features = self._context.declaration, self._context.features
        return CompiledLoop(declaration, features, self._sequence, team, self._pulls, self._most_waiting)
