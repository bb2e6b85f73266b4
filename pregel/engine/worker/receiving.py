"""Takes in what has crossed a barrier: sums, changes to edges and to properties, and messages."""

import numpy as np

from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import Batch, sort_by_target
from pregel.engine.messaging.broadcasts import NOTHING, PULLED
from pregel.engine.messaging.exchange import (
    ADDITIONS,
    BROADCASTS,
    GATHERED,
    MESSAGES,
    REMOVALS,
    Exchange,
    Transfer,
    sums_channel,
)
from pregel.engine.protocol import Command
from pregel.engine.states import FINISHED
from pregel.engine.tasks import LIST_FRONTIER
from pregel.engine.worker.mutations import Mutations
from pregel.engine.worker.publishing import Publishing
from pregel.engine.worker.sending import Sending
from pregel.engine.worker.sweeping import Sweeping


class Receiving:
    def __init__(
        self,
        context: Context,
        execution: Execution,
        sequence: TaskSequence,
        exchange: Exchange,
        sending: Sending,
        sweeping: Sweeping,
        publishing: Publishing,
    ) -> None:
        self._context, self._execution = context, execution
        self._sequence, self._exchange = sequence, exchange
        self._sending, self._sweeping, self._publishing = sending, sweeping, publishing
        self._features, self._state, self._sums = context.features, context.state, context.binding.sums
        self._mutations = Mutations(context.state, context.pool, context.budget)
        self._received: list[Transfer] = []  # These stay alive while vertices read their arrays.
        self.superstep = -1  # of the last command
        self.first = 0  # the job's superstep that is this step's superstep 0
        self.is_delivered = False  # whether everything that vertices sent has been delivered

    def take(self, command: Command, takes_messages: bool = True) -> None:
        """Delivers everything that was sent before the barrier that precedes this command."""
        received, gathering = self._exchange.take(command.tick), self._context.gathering
        for name, sums in self._sums.items():
            sums.pending += received[sums_channel(name)]
        if command.superstep != self.superstep:
            self.superstep = command.superstep
            self._context.binding.begin_superstep(self._context.pool)
            self._context.binding.aggregates.set_values(command.values)
            self._sequence.number.set(command.superstep - self.first)
        if not self.is_delivered:
            self._take_changes(received)
            if takes_messages:
                self._take_messages(received, command.complete)
        if gathering and GATHERED in received:
            gathering.parts.hold(sort_by_target(received[GATHERED], self._context.pool, self._context.budget))
        if self._context.declaration.uses_arrays:
            self._received.append(received)

    def drop_messages(self) -> None:
        """Drops the messages that were in flight when this step last ended."""
        state = self._state
        self._sending.empty_outboxes()
        state.segments.end = 0
        for senders in self._sequence.senders:
            senders.route = NOTHING
        if self._features.combines:
            np.asarray(state.mailboxes.full)[:] = np.asarray(state.staging.full)[:] = 0
        state.queue.clear()
        if np.asarray(state.frontier.blocks).any():
            self._execution.run(LIST_FRONTIER, 0, 1, 0)

    def _take_changes(self, received: Transfer) -> None:
        """Takes in the last superstep's changes to the graph, and to other workers' values."""
        state = self._state
        self.is_delivered, self._received = True, []
        state.job.delivery += 1
        self._sequence.delivery.set(state.job.delivery)
        self._publishing.take(received)
        if REMOVALS in received:
            self._mutations.remove(received[REMOVALS], state.job.delivery)
        if ADDITIONS in received:
            self._mutations.add(received[ADDITIONS])
        for store in state.stores if self._context.declaration.uses_arrays else ():
            store.collect_garbage()

    def _take_messages(self, received: Transfer, complete: tuple[bool, ...]) -> None:
        state, sequence, execution = self._state, self._sequence, self._execution
        for side, buffer in enumerate(state.buffers):
            buffer.accept(received.get(BROADCASTS[side], []), complete[side])
        if self._features.combines:
            if MESSAGES in received:
                self._sending.refill_outboxes(received[MESSAGES])
            sequence.deliver(execution)
            if self._sweeping.is_possible and self._sweeping.sweep_broadcasts():
                sequence.forget(PULLED)
            sequence.pull(execution)
        else:
            self._sort_inbox(received.get(MESSAGES) or self._sending.messages())
        for thread in execution.threads if self._context.declaration.uses_arrays else ():
            for heap in thread.heap, thread.outbox.heap:
                # Mailboxes have copies of the arrays, where other messages are read while new ones are sent.
                heap.recycle() if self._features.combines else heap.swap()

    def _sort_inbox(self, batches: list[Batch]) -> None:
        state = self._state
        if batches:
            held = state.inbox.hold(sort_by_target(batches, self._context.pool, self._context.budget))
            state.frontier.add_slots(held.targets())
            self._sending.empty_outboxes()
        if any(buffer.senders.route == PULLED for buffer in state.buffers):
            state.frontier.add_where(self._context.partitions.slots, self._context.own_states < FINISHED)
        for thread in self._execution.threads:
            thread.messages._reserve(state.job.graphs.partitions.max_degree)
