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
from pregel.engine.protocol import Order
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
        self._context, self._execution, self._sequence, self._exchange = (
            context,
            execution,
            sequence,
            exchange,
        )
        self._sending, self._sweeping, self._publishing = sending, sweeping, publishing
        self._features, self._state, self._sums = context.features, context.state, context.binding.sums
        self._mutations = Mutations(context.state, context.pool, context.budget)
        self._received: list[Transfer] = []  # kept since the last delivery, because its arrays are being read
        self.superstep = -1  # of the last order
        self.first = 0  # the job's superstep that is this step's superstep 0
        self.is_delivered = False  # whether all that vertices have sent has been taken in

    def take(self, order: Order, takes_messages: bool = True) -> None:
        """Takes in all that has come with the barrier before this order."""
        received, gathering = self._exchange.take(order.tick), self._context.gathering
        for name, sums in self._sums.items():
            sums.pending += received[sums_channel(name)]
        if order.superstep != self.superstep:
            self.superstep = order.superstep
            self._context.binding.begin_superstep(self._context.pool)
            self._context.binding.aggregates.set_values(order.values)
            self._sequence.number.set(order.superstep - self.first)
        if not self.is_delivered:
            self._take_changes(received)
            if takes_messages:
                self._take_messages(received, order.complete)
        if gathering and GATHERED in received:
            gathering.parts.hold(sort_by_target(received[GATHERED], self._context.pool, self._context.budget))
        if self._context.declaration.uses_arrays:
            self._received.append(received)

    def drop_messages(self) -> None:
        """Forgets what this step had sent when it last ended."""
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
        state.lasting.delivery += 1
        self._sequence.delivery.set(state.lasting.delivery)
        self._publishing.take(received)
        if REMOVALS in received:
            self._mutations.remove(received[REMOVALS], state.lasting.delivery)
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
            thread.messages._reserve(state.lasting.graphs.partitions.most_edges)
