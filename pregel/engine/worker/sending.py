"""Routes the messages that a worker's vertices have sent, for the next superstep to read."""

import itertools
from collections.abc import Sequence

import numpy as np

from pregel.engine.arrays import detached
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import Batch
from pregel.engine.messaging.broadcasts import NOTHING, PULLED, PUSHED
from pregel.engine.messaging.exchange import BROADCASTS, MESSAGES, Exchange
from pregel.engine.protocol import Tuning
from pregel.engine.tasks import LIST_STAGED, NO_LIMIT, STAGE
from pregel.engine.topology.edges import SIDES

STAGING_DIVISOR = 16  # A partition that sends over `combine_after` divided by this has them combined early.


class Sending:
    """On a lone worker, messages stay in the outboxes unless they pile up. Otherwise they are posted."""

    def __init__(
        self,
        context: Context,
        execution: Execution,
        sequence: TaskSequence,
        exchange: Exchange,
        tuning: Tuning,
    ) -> None:
        self._state, self._budget, self._combines = context.state, context.budget, context.features.combines
        self._execution, self._sequence, self._exchange = execution, sequence, exchange
        self._outboxes = [parts.outbox for parts in execution.parts]
        self._segments = np.asarray(self._state.segments.words).reshape(-1, 3)
        self._layout = context.features.message
        self._reuses_heaps = self._combines and bool(self._layout.arrays)
        self.max_unstaged = tuning.combine_after // STAGING_DIVISOR if self._combines else NO_LIMIT
        self._has_posted = False  # in this superstep

    def after_partitions(self, boundaries: Sequence[int]) -> None:
        """Empties the outboxes unless the messages can stay. `boundaries` has each partition's first run."""
        first, end = boundaries[0], boundaries[-1]
        is_large = self._sequence.waiting.total() > self.max_unstaged
        self._has_posted = self._exchange.workers > 1 or is_large or end - first < self._state.frontier.runs
        if not self._has_posted:
            return
        for span in itertools.pairwise(boundaries) if is_large else [(first, end)]:
            # Early combining depends on the partition alone, and so not on the number of workers.
            if is_large and sum(len(batch.keys) for batch in self._messages(*span)) > self.max_unstaged:
                self._exchange.post(MESSAGES, [self._staged(*span)])
            else:
                self._post(self._messages(*span))
        self.empty_outboxes()
        for outbox in self._outboxes if self._reuses_heaps else ():
            outbox.heap.recycle()

    def send_broadcasts(self) -> bool:
        """Routes the broadcasts. Returns whether any must wait for all workers' load to decide the route.

        A worker that sends along all its edges does not wait. It posts them to be pulled, as they nearly
        always are, and so spares a dense superstep the second barrier.
        """
        sequence, must_wait = self._sequence, False
        for side, senders in enumerate(sequence.senders):
            load = sequence.load(side)
            if self._exchange.workers == 1 or not 0 < load <= sequence.max_pushed:
                self._route(side, load)
            elif sequence.covered[side].total() == senders.edges:
                self._route(side, NO_LIMIT)
            else:
                senders.route, must_wait = NOTHING, True
        self._copy_pushed()
        return must_wait

    def send_waiting(self, tick: int, load: Sequence[int]) -> None:
        """Routes the waiting broadcasts by all workers' load, and drops those posted for a pull in vain."""
        pushed = [side for side in SIDES if load[side] <= self._sequence.max_pushed]
        self._exchange.defer(tick, dropped=[BROADCASTS[side] for side in pushed])
        for side, senders in enumerate(self._sequence.senders):
            if side in pushed or senders.route != PULLED:
                self._route(side, load[side])
        self._copy_pushed()

    def _route(self, side: int, load: int) -> None:
        self._sequence.route(self._execution, side, load)
        buffer = self._state.buffers[side]
        if buffer.senders.route == PULLED and self._exchange.workers > 1:
            self._exchange.post_broadcasts(side, buffer)

    def _copy_pushed(self) -> None:
        sequence = self._sequence
        # A push along an edge that is about to be removed cannot wait for the next superstep either.
        if self._exchange.workers > 1 or not self._combines or sequence.removals.total():
            sequence.copy_pushed(self._execution)
            sequence.forget(PUSHED)
            if self._has_posted:
                self._post(self.messages())
                self.empty_outboxes()

    def messages(self) -> list[Batch]:
        """Views of what the outboxes hold, in the order of sending."""
        return self._messages(0, self._state.segments.end)

    def in_flight(self) -> list[Batch]:
        """For a checkpoint: the outboxes' messages, and then the broadcasts that are yet to be pushed."""
        filled, end = [outbox.filled for outbox in self._outboxes], self._state.segments.end
        self._sequence.copy_pushed(self._execution)
        batches, self._state.segments.end = self.messages(), end
        for outbox, count in zip(self._outboxes, filled, strict=True):
            outbox.filled = count
        return batches

    def refill_outboxes(self, batches: list[Batch]) -> None:
        """Puts messages that have left the outboxes back into the first, from where they are delivered."""
        self._outboxes[0].extend(batches)
        self._segments[0], self._state.segments.end = (0, 0, self._outboxes[0].filled), 1

    def empty_outboxes(self) -> None:
        self._segments[: self._state.segments.end] = 0
        self._sequence.waiting.set(0)

    def _messages(self, first_segment: int, end_segment: int) -> list[Batch]:
        if not self._sequence.waiting.total():
            return []
        segments, runs = self._segments[first_segment:end_segment], list[list[int]]()
        for number, first, end in segments[segments[:, 1] < segments[:, 2]].tolist():
            if runs and runs[-1][0] == number and runs[-1][2] == first:
                runs[-1][2] = end
            else:
                runs.append([number, first, end])
        return [self._outboxes[number].batch(first, end) for number, first, end in runs]

    def _staged(self, first_segment: int, end_segment: int) -> Batch:
        """The messages of these segments, with those to one vertex combined."""
        staging, segments, all_end = self._state.staging, self._state.segments, self._state.segments.end
        segments.first, segments.end = first_segment, end_segment
        self._execution.run(STAGE, 0, len(self._outboxes), NO_LIMIT)
        segments.first, segments.end = 0, all_end
        self._execution.run(LIST_STAGED, 0, 1, 0)
        slots = staging.arrivals.slots(staging.arrivals.bits)
        np.asarray(staging.full)[slots] = 0
        batch = detached(Batch.of(slots, staging.cells.words.take(slots, axis=0)), self._layout, self._budget)
        staging.store.clear(slots)
        return batch

    def _post(self, batches: list[Batch]) -> None:
        if self._reuses_heaps:
            batches = [detached(batch, self._layout, self._budget) for batch in batches]
        if batches:
            self._exchange.post(MESSAGES, batches)
