"""One worker's part in each superstep: it takes in what came, computes, and posts what was sent."""

import bisect
import functools
import time

import numpy as np
import xxhash
from numpy.typing import NDArray

from pregel.compiler.translation import Translation
from pregel.engine.compute.assembly import Shared
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.loop import CompiledLoop
from pregel.engine.compute.superstep import Superstep
from pregel.engine.messaging.batches import SMALL_BATCH, Batch, VertexRows, sort_by_target
from pregel.engine.messaging.broadcasts import NOTHING, PULLED
from pregel.engine.messaging.buckets import ROOT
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
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.protocol import LOOPED_WORDS, Assignment, Looped, Order, Phase, Report, StepCall
from pregel.engine.states import AWAKE, FINISHED, HALTED
from pregel.engine.tasks import ADD_UP, COMPUTE, INITIALIZE, LIST_FRONTIER, NO_LIMIT
from pregel.engine.threads import ThreadPool
from pregel.engine.worker.hubs import find_hubs, gather_pieces
from pregel.engine.worker.mutations import Mutations
from pregel.engine.worker.publishing import Publishing
from pregel.engine.worker.sending import Sending
from pregel.engine.worker.sweeping import Sweeping
from pregel.engine.worker.waking import wake_for_step

RETRY_SUPERSTEPS = 4  # A compiled loop that could not end a single superstep is left out for this many.
LONG_SECONDS = 0.0003  # After vertices have computed for this long, the next ones get all threads.


class Supersteps:
    def __init__(
        self,
        assignment: Assignment,
        shared: Shared,
        exchange: Exchange,
        pool: ThreadPool,
        translation: Translation,
    ) -> None:
        self._shared, self._exchange, self._pool, tuning = shared, exchange, pool, assignment.tuning
        self._features, self._state, self._sums = shared.features, shared.state, shared.binding.sums
        self.execution = execution = Execution(assignment, shared, pool, translation)
        graph, owned = shared.partitions.graph, shared.partitions.slots
        edges = sum(graph.entries["out"]) * (1 + (graph.directed > shared.partitions.directed))
        most_pushed = int(tuning.push_share * edges / (1 if self._features.combines else 2))
        self._step = Superstep(self._features, self._state, execution.threads, most_pushed)
        self._sending = Sending(shared, execution, self._step, exchange, tuning)
        self._sweeping = Sweeping(assignment, shared, execution, pool)
        self._publishing = Publishing(shared, execution, self._step, exchange)
        self._mutations = Mutations(self._state, pool, shared.budget)
        self._states = np.asarray(self._state.states)[owned.start : owned.stop]
        can_pile_up = self._features.combines or self._sums
        self._outbox_limit = tuning.combine_after // len(execution.threads) + 1 if can_pile_up else NO_LIMIT

        self._superstep = -1  # of the last order
        self._first = 0  # the job's superstep that is this step's superstep 0
        self._delivered = False  # whether all that vertices have sent has been taken in
        self._received: list[Transfer] = []  # kept since the last delivery, because its arrays are being read
        self._has_frontier = False  # The first is made from the vertices' states, which may be restored ones.
        self._took_long = True
        self._loops_from = (
            0  # the first superstep that the compiled loop may end; `coordinate` sees superstep 0
        )
        self._looped: NDArray[np.int64] = np.zeros((0, LOOPED_WORDS), np.int64)
        self._master_sums: dict[str, list[VertexRows]] = {}

    def enter(self, call: StepCall) -> list[str]:
        """Makes this the step that runs. Returns the channels of the properties that it first reads by id."""
        state, features = self._state, self._features
        layouts = {channel: own.layout for channel, own in state.lasting.properties.items()}
        layouts |= dict.fromkeys([MESSAGES, *BROADCASTS], features.message)
        self._exchange.expect(layouts | {GATHERED: self._shared.declaration.message})
        self._first, self._loops_from = call.first, call.first + (call.name is None)
        stream = xxhash.xxh3_64_intdigest(repr((self._shared.binding.seed, call.name, call.repeat)).encode())
        for thread in self.execution.threads:
            thread.vertex._stream = stream >> 1
        return self._publishing.enter_step()

    def begin_step(self, order: Order, call: StepCall) -> Report:
        """Takes in the last step's changes, drops this step's old messages, and wakes vertices."""
        state, partitions = self._state, self._shared.partitions
        new, self._superstep, self._delivered = self.enter(call), -1, False
        self.begin(order, takes_messages=False)
        self._delivered = False
        for channel in new:
            self._publishing.post_whole(channel)
        self._drop_messages()
        self._has_frontier, self._took_long = True, call.start is None
        vertices, awake = wake_for_step(call, state, partitions, self._features.mutates)
        return Report(active=vertices, awake=awake)

    def _drop_messages(self) -> None:
        state = self._state
        self._sending.empty_outboxes()
        state.segments.end = 0
        for senders in self._step.senders:
            senders.route = NOTHING
        if self._features.combines:
            np.asarray(state.mailboxes.full)[:] = np.asarray(state.staging.full)[:] = 0
        state.queue.clear()
        if np.asarray(state.frontier.blocks).any():
            self.execution.run(LIST_FRONTIER, 0, 1, 0)

    def carry_out(self, order: Order) -> Report:
        """The report's seconds are those of the supersteps that the compiled loop has logged."""
        gathering, report = self._shared.gathering, Report()
        if order.phase is Phase.SEND:
            self._exchange.carry_over(order.tick)
            self._sending.send_broadcasts(order.covered)
            return report
        self.begin(order)
        if order.phase is Phase.COMPUTE:
            report = self._compute(order)
        elif order.phase is Phase.DELIVER:
            report = self._prioritize(order)
        elif order.phase is Phase.INITIALIZE:
            self._initialize()
        elif gathering and order.phase is Phase.FIND_HUBS:
            self._wake(order)
            report = Report(hubs=find_hubs(gathering, self._state.frontier))
        elif gathering:
            totals = gather_pieces(gathering, self._shared.partitions, self.execution, order.hubs or {})
            self._exchange.post(GATHERED, [totals])
        if self._sums:
            self._post_sums()
            report, self._master_sums = report._replace(sums=self._master_sums), {}
        return report

    def begin(self, order: Order, takes_messages: bool = True) -> None:
        """Takes in all that has come with the barrier before this order."""
        received, gathering = self._exchange.take(order.tick), self._shared.gathering
        for name, sums in self._sums.items():
            sums.pending += received[sums_channel(name)]
            if order.superstep != self._superstep:
                sums.begin_superstep()
        if order.superstep != self._superstep:
            self._superstep = order.superstep
            self._shared.binding.aggregates.set_values(order.values)
            self._step.number.set(order.superstep - self._first)
        if not self._delivered:
            self._take_changes(received)
            if takes_messages:
                self._take_messages(received, order.complete)
        if gathering and GATHERED in received:
            gathering.parts.hold(sort_by_target(received[GATHERED], self._pool, self._shared.budget))
        if self._shared.declaration.uses_arrays:
            self._received.append(received)

    def unsaved(self, tick: int) -> Transfer:
        """All that is on its way to the order with that tick, for a checkpoint."""
        waiting = self._exchange.waiting(tick)
        waiting[MESSAGES] += self._sending.unsaved()
        for name, sums in self._sums.items():
            waiting[sums_channel(name)][:0] = sums.unsaved()
        return waiting

    def take_looped(self) -> Looped:
        """The log of the supersteps that compiled code has ended by itself since the last call."""
        log, self._looped = self._looped, self._looped[:0]
        return Looped(log, self._shared.binding.aggregates.logged(len(log)) if len(log) else {})

    def _take_changes(self, received: Transfer) -> None:
        """Takes in the last superstep's changes to the graph, and to other workers' values."""
        state = self._state
        self._delivered, self._received = True, []
        state.lasting.delivery += 1
        self._step.delivery.set(state.lasting.delivery)
        self._publishing.take(received)
        if REMOVALS in received:
            self._mutations.remove(received[REMOVALS], state.lasting.delivery)
        if ADDITIONS in received:
            self._mutations.add(received[ADDITIONS])
        for store in state.stores if self._shared.declaration.uses_arrays else ():
            store.collect_garbage()

    def _take_messages(self, received: Transfer, complete: tuple[bool, ...]) -> None:
        state, step, execution = self._state, self._step, self.execution
        for side, buffer in enumerate(state.buffers):
            buffer.accept(received.get(BROADCASTS[side], []), complete[side])
        if self._features.combines:
            if MESSAGES in received:
                self._sending.refill_outboxes(received[MESSAGES])
            step.deliver(execution)
            if self._sweeping.is_possible and self._sweeping.sweep_broadcasts():
                step.forget(PULLED)
            step.pull(execution)
        else:
            self._sort_inbox(received.get(MESSAGES) or self._sending.messages())
        for thread in execution.threads if self._shared.declaration.uses_arrays else ():
            for heap in thread.heap, thread.outbox.heap:
                # Mailboxes have copies of the arrays, where other messages are read while new ones are sent.
                heap.recycle() if self._features.combines else heap.swap()

    def _sort_inbox(self, batches: list[Batch]) -> None:
        state = self._state
        if batches:
            held = state.inbox.hold(sort_by_target(batches, self._pool, self._shared.budget))
            state.frontier.add_slots(held.targets())
            self._sending.empty_outboxes()
        if any(buffer.senders.route == PULLED for buffer in state.buffers):
            state.frontier.add_where(self._shared.partitions.slots, self._states < FINISHED)
        for thread in self.execution.threads:
            thread.messages._reserve()

    def _initialize(self) -> None:
        frontier = self._state.frontier
        self.execution.run(INITIALIZE, 0, frontier.chunk_count, NO_LIMIT)
        frontier.add_where(self._shared.partitions.slots, np.ones(len(self._states), bool))
        self.execution.run(LIST_FRONTIER, 0, 1, 0)
        self._post_changes()

    def _prioritize(self, order: Order) -> Report:
        queue = self._state.queue
        queue.current = order.bucket
        if order.wake_all:
            queue.changed.add_where(self._shared.partitions.slots, self._states < FINISHED)
        self._step.prioritize(self.execution)
        return Report(lowest=None if queue.is_empty() else queue.buckets[ROOT])

    def _wake(self, order: Order) -> None:
        """Adds to the frontier those that wake for another reason than a message that has just come."""
        if order.wake_all:
            self._state.queue.clear()
            self._states[self._states == HALTED] = AWAKE
        if order.wake_all or not self._has_frontier:
            self._state.frontier.add_where(self._shared.partitions.slots, self._states == AWAKE)
            self._has_frontier = self._took_long = True
        if self._features.prioritized:
            self._step.wake_bucket(self.execution, order.bucket)

    def _compute(self, order: Order) -> Report:
        state, step, gathering = self._state, self._step, self._shared.gathering
        self._wake(order)
        if gathering:
            gathering.is_swept = int(self._sweeping.sweep_values())
        began, state.tasks.outbox_limit = time.perf_counter(), self._outbox_limit
        if self._may_loop(order) and self._loop:
            self._run_loop(self._loop, order.last)
        else:
            step.compute(self.execution, NO_LIMIT * self._took_long)
        self._finish_partitions()
        looped_seconds = int(self._looped[:, -1].sum()) / 1e9
        self._took_long = time.perf_counter() - began - looped_seconds > LONG_SECONDS
        state.inbox.clear()
        if gathering:
            gathering.parts.clear()

        covered = tuple([own.total() for own in step.covered])
        must_send = self._sending.send_broadcasts(covered if self._exchange.workers == 1 else None)
        partials = None
        if step.aggregated.total():
            step.aggregated.set(0)
            every = self._features.adds_outside_compute
            chunks = np.arange(state.frontier.chunk_count) if every else state.frontier.listed_chunks()
            partials = self._shared.binding.aggregates.take_partials(chunks)
        self._post_changes()
        return Report(
            seconds=looped_seconds,
            active=step.active.total(),
            awake=step.awake.total() + (not state.queue.is_empty()),
            sent=step.sent.total(),
            aggregates=partials,
            complete=tuple([count == own.edges for count, own in zip(covered, step.senders, strict=True)]),
            covered=covered,
            must_send=must_send,
        )

    def _may_loop(self, order: Order) -> bool:
        """The master must see a superstep in which it has woken everyone."""
        gathering, inbox = self._shared.gathering, self._state.inbox
        if not self._loops_from <= order.superstep < order.last or order.wake_all or inbox.size > SMALL_BATCH:
            return False
        if gathering and (gathering.is_swept or len(gathering.hubs)):
            return False
        return not any(sums.changes_at_the_barrier for sums in self._sums.values())

    @functools.cached_property
    def _loop(self) -> CompiledLoop | None:
        """It leaves to Python the pulls that tiles may serve, and those for which buffers must swap."""
        features, team = self._features, self.execution.team
        if team is None:
            return None
        pulls = features.combines and not self._sweeping.is_possible
        most_waiting = self._sending.many if features.combines else SMALL_BATCH
        return CompiledLoop(self._shared.declaration, features, self._step, team, pulls, most_waiting)

    def _run_loop(self, loop: CompiledLoop, last: int) -> None:
        lasting, first = self._state.lasting, self._first
        loop.superstep, loop.last = self._superstep - first, last - first
        loop.delivery, loop.count = lasting.delivery, 0
        try:
            self.execution.loop(loop)
        finally:
            self._superstep, lasting.delivery = first + loop.superstep, loop.delivery
            self._looped = np.asarray(loop.log).reshape(-1, LOOPED_WORDS)[: loop.count]
        if not loop.count:
            self._loops_from = self._superstep + RETRY_SUPERSTEPS

    def _finish_partitions(self) -> None:
        """Threads stop whenever much has piled up. That is sent once their partition is done."""
        tasks, frontier = self._state.tasks, self._state.frontier
        boundaries = frontier.listed_chunks().searchsorted(self._shared.partitions.first_chunks).tolist()
        first = 0
        while True:
            end = (
                bisect.bisect_right(boundaries, boundaries[bisect.bisect_left(boundaries, tasks.reached())])
                - 1
            )
            if tasks.reached() < boundaries[end]:
                tasks.outbox_limit = NO_LIMIT
                self.execution.run(COMPUTE, tasks.reached(), boundaries[end], NO_LIMIT)
            self._sending.after_partitions(boundaries[first : end + 1])
            self._post_sums()
            if boundaries[end] == frontier.runs:
                return
            first, tasks.outbox_limit = end, self._outbox_limit
            self.execution.run(COMPUTE, boundaries[end], frontier.runs, NO_LIMIT)

    def _post_sums(self) -> None:
        if not self._step.logged.total():
            return
        partitions = self._shared.partitions
        if self._shared.declaration.sums:
            self.execution.run(ADD_UP, 0, 1, 0)
        for name, sums in self._sums.items():
            parts = sums.take_added()
            self._exchange.post_to_all(sums_channel(name), parts)
            if name in self._features.master_sums:
                by_id = [part._replace(slots=partitions.id_of_slot[part.slots]) for part in parts]
                self._master_sums.setdefault(name, []).extend(by_id)
        self._step.logged.set(0)

    def _post_changes(self) -> None:
        """Posts what vertices did to the graph and, if others read them, to their values."""
        features, exchange = self._features, self._exchange
        vertices, self._delivered = [thread.vertex for thread in self.execution.threads], False
        if removals := _emptied([vertex._removals for vertex in vertices]):
            (exchange.post_everywhere if features.shares_removals else exchange.post)(REMOVALS, removals)
        if features.adds_edges and (added := _emptied([vertex._additions for vertex in vertices])):
            (exchange.post_everywhere if features.reads_edges else exchange.post)(ADDITIONS, added)
        self._publishing.post_changes()


def _emptied(outboxes: list[Outbox]) -> list[Batch]:
    """What the outboxes held, as views that last until they are filled again."""
    batches = [outbox.batch(0, outbox.filled) for outbox in outboxes if outbox.filled]
    for outbox in outboxes:
        outbox.filled = 0
    return batches
