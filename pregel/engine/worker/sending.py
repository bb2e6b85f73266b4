"""Takes what a worker's vertices have sent to where the next superstep finds it."""

from collections.abc import Sequence

import numpy as np

from pregel.engine.compute.execution import NO_LIMIT, Execution
from pregel.engine.compute.state import PUSH
from pregel.engine.messaging.exchange import MESSAGES, Exchange
from pregel.engine.protocol import Tuning
from pregel.engine.topology.partitions import Partitions

STAGING_SHARE = 16  # A partition's messages are combined before they wait if they are this part of a pile.


class Sending:
    """On a lone worker, messages stay in the outboxes unless they pile up. Otherwise they are posted."""

    def __init__(
        self, execution: Execution, exchange: Exchange, partitions: Partitions, tuning: Tuning
    ) -> None:
        self._execution, self._exchange = execution, exchange
        self._first_chunks: list[int] = partitions.first_chunks.tolist()
        edges = sum(partitions.graph.entries["out"]) * (1 + (partitions.graph.directed > partitions.directed))
        self.most_pushed = int(tuning.push_share * edges)
        self._reuses_heaps = execution.has_mailboxes and bool(execution.state.inbox.rows.layout.arrays)
        self.many = tuning.combine_after // STAGING_SHARE if execution.has_mailboxes else NO_LIMIT
        self._has_posted = False  # in this superstep

    def begin_superstep(self) -> None:
        self._has_posted = self._exchange.workers > 1

    def after_partitions(self, first: int, end: int) -> None:
        """Empties the outboxes of these partitions' single messages, unless those can stay."""
        execution, chunks = self._execution, self._first_chunks
        is_pile = execution.waiting() > self.many
        self._has_posted |= is_pile or end - first < len(chunks) - 1
        if not self._has_posted:
            return
        if not is_pile:
            self._post(chunks[first], chunks[end])
        for partition in range(first, end) if is_pile else ():
            # Whether they are combined depends on the partition alone, and so not on the number of workers.
            own = chunks[partition], chunks[partition + 1]
            if execution.waiting(*own) > self.many:
                self._exchange.post(MESSAGES, [execution.staged(*own)])
            else:
                self._post(*own)
        execution.empty_outboxes()
        for thread in execution.threads if self._reuses_heaps else ():
            thread.outbox.heap.recycle()

    def after_compute(self) -> tuple[tuple[int, ...], bool]:
        """Returns how many edges each side's broadcasts cover, and whether any wait for others' counts."""
        buffers = list(self._execution.state.buffers)
        for buffer in buffers:
            buffer.covered = int(np.add.reduce(buffer.chunk_edges))
        covered = tuple([buffer.covered for buffer in buffers])
        for side, own in enumerate(covered):
            if own > self.most_pushed:
                self._leave_to_be_pulled(side)
        is_in_doubt = any(0 < own <= self.most_pushed for own in covered)
        return covered, is_in_doubt

    def send_the_rest(self, covered: Sequence[int]) -> None:
        """`covered` has each side's count for the whole graph."""
        execution, pushed = self._execution, 0
        for side, buffer in enumerate(execution.state.buffers):
            buffer.is_pushed = int(covered[side] <= self.most_pushed)
            if buffer.is_pushed:
                pushed, buffer.covered = pushed + buffer.covered, 0
            elif 0 < buffer.covered <= self.most_pushed:
                self._leave_to_be_pulled(side)
        if pushed:
            execution.on_every_chunk(PUSH, execution.threads_for(pushed))
            if self._has_posted:
                self._post(self._first_chunks[-1], 2 * self._first_chunks[-1])
                execution.empty_outboxes()

    def _leave_to_be_pulled(self, side: int) -> None:
        buffer = self._execution.state.buffers[side]
        buffer.leave_to_be_pulled()
        if self._exchange.workers > 1:
            self._exchange.post_broadcasts(side, buffer)

    def _post(self, first_segment: int, end_segment: int) -> None:
        if batches := self._execution.messages(first_segment, end_segment):
            self._exchange.post(
                MESSAGES, list(map(self._execution.detached, batches)) if self._reuses_heaps else batches
            )
