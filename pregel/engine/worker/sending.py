"""Takes what a worker's vertices have sent to where the next superstep finds it."""

import itertools
from collections.abc import Sequence

import numpy as np

from pregel.engine.arrays import packed, unpacked
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import Batch
from pregel.engine.messaging.broadcasts import NOTHING, PULLED, PUSHED
from pregel.engine.messaging.exchange import BROADCASTS, MESSAGES, Exchange
from pregel.engine.protocol import Tuning
from pregel.engine.tasks import LIST_STAGED, NO_LIMIT, STAGE
from pregel.engine.topology.edges import SIDES

STAGING_SHARE = 16  # A partition's messages are combined before they wait if they are this part of a pile.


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
        self._outboxes = [own.outbox for own in execution.parts]
        self._segments = np.asarray(self._state.segments.words).reshape(-1, 3)
        self._reuses_heaps = self._combines and bool(context.features.message.arrays)
        self.many = tuning.combine_after // STAGING_SHARE if self._combines else NO_LIMIT
        self._has_posted = False  # in this superstep

    def after_partitions(self, boundaries: Sequence[int]) -> None:
        """Empties the outboxes unless the messages can stay. `boundaries` has each partition's first run."""
        first, end, is_pile = boundaries[0], boundaries[-1], self._sequence.waiting.total() > self.many
        self._has_posted = self._exchange.workers > 1 or is_pile or end - first < self._state.frontier.runs
        if not self._has_posted:
            return
        for own in itertools.pairwise(boundaries) if is_pile else [(first, end)]:
            # Whether they are combined depends on the partition alone, and so not on the number of workers.
            if is_pile and sum(len(batch.keys) for batch in self._messages(*own)) > self.many:
                self._exchange.post(MESSAGES, [self._staged(*own)])
            else:
                self._post(self._messages(*own))
        self.empty_outboxes()
        for outbox in self._outboxes if self._reuses_heaps else ():
            outbox.heap.recycle()

    def send_broadcasts(self) -> bool:
        """Returns whether any must wait, because only all workers' counts can tell how they should travel.

        A worker that sends along all its edges does not wait. It posts them to be pulled, as they nearly
        always are, and so spares a dense superstep the second barrier.
        """
        sequence, must_wait = self._sequence, False
        for side, senders in enumerate(sequence.senders):
            own = sequence.load(side)
            if self._exchange.workers == 1 or not 0 < own <= sequence.most_pushed:
                self._route(side, own)
            elif sequence.covered[side].total() == senders.edges:
                self._route(side, NO_LIMIT)
            else:
                senders.route, must_wait = NOTHING, True
        self._copy_pushed()
        return must_wait

    def send_the_rest(self, tick: int, covered: Sequence[int]) -> None:
        """`covered` has each side's load in the whole graph. What was posted too early is dropped."""
        pushed = [side for side in SIDES if covered[side] <= self._sequence.most_pushed]
        self._exchange.carry_over(tick, dropped=[BROADCASTS[side] for side in pushed])
        for side, senders in enumerate(self._sequence.senders):
            if side in pushed or senders.route != PULLED:
                self._route(side, covered[side])
        self._copy_pushed()

    def _route(self, side: int, covered: int) -> None:
        self._sequence.route(self._execution, side, covered)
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

    def unsaved(self) -> list[Batch]:
        """For a checkpoint: the same, and then what is yet to be pushed."""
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
        batch = self._detached(Batch.of(slots, staging.cells.words.take(slots, axis=0)))
        staging.store.clear(slots)
        return batch

    def _detached(self, batch: Batch) -> Batch:
        """The messages with arrays of their own, so that the next partitions can reuse the heaps."""
        layout = self._state.inbox.rows.layout
        return unpacked(packed(batch, layout, self._budget), layout)

    def _post(self, batches: list[Batch]) -> None:
        if batches:
            self._exchange.post(
                MESSAGES, list(map(self._detached, batches)) if self._reuses_heaps else batches
            )
