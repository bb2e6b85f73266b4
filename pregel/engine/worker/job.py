"""One worker's part in a job over vertices. It takes in what came, computes, and posts what was sent."""

import time
from typing import Any

import numpy as np

from pregel import storage
from pregel.engine.checkpoints.snapshot import Snapshots
from pregel.engine.compute.execution import NO_LIMIT, Execution, emptied
from pregel.engine.compute.state import INITIALIZE, PUBLISH, PULL
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import VertexRows, sort_by_target
from pregel.engine.messaging.broadcasts import scatter
from pregel.engine.messaging.exchange import (
    ADDITIONS,
    BROADCASTS,
    GATHERED,
    MESSAGES,
    REMOVALS,
    VALUES,
    Exchange,
    Transfer,
    sums_channel,
)
from pregel.engine.protocol import Assignment, MasterState, Order, Phase, Report, Summary
from pregel.engine.results.columns import vertex_columns
from pregel.engine.results.final_graph import write_final_graph
from pregel.engine.results.ordering import Sorters
from pregel.engine.results.writing import write_result
from pregel.engine.states import AWAKE, HALTED
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import PartitionCache
from pregel.engine.worker.mutations import Mutations
from pregel.program.features import features_of
from pregel.storage import Location

PARALLEL_SECONDS = 400e-6  # After a superstep with this much work, the next gets all threads.


class WorkerJob:
    def __init__(self, assignment: Assignment, views: PartitionCache) -> None:
        self.assignment, self.worker = assignment, assignment.worker
        self._declaration = declaration = assignment.code.declaration
        self._features = features = features_of(assignment.code, assignment.arguments)
        self._pool, self._budget = ThreadPool(assignment.threads), MemoryBudget(assignment.spare_memory)
        self._partitions = partitions = views.open(assignment, self._pool)
        if features.reads_edges:
            partitions.open_every_side(assignment.scratch, self._pool)
        self._execution = execution = Execution(assignment, features, partitions, self._pool, self._budget)
        self.fallback_reason, self._sums = execution.fallback_reason, execution.binding.sums
        layouts = dict.fromkeys([MESSAGES, *BROADCASTS], features.message)
        layouts |= {VALUES: declaration.value, GATHERED: declaration.message}
        self.exchange = Exchange(partitions, self.worker, self._pool, self._budget, layouts)
        self._mutations = Mutations(execution.state, self._pool, self._budget)

        self._tick, self._superstep = 0, -1  # of the last order
        self._delivery, self._delivered = 0, False  # whether all that vertices have sent has been taken in
        self._received: list[Transfer] = []  # kept since the last delivery, because its arrays are being read
        self._awake: int | None = None  # unknown until a superstep has visited every vertex
        self._thread_seconds = 0.0  # of the last superstep
        self._master_sums: dict[str, list[VertexRows]] = {}

    @property
    def restored_partitions(self) -> range:
        return self._snapshots().needed_partitions

    def restore(self, checkpoint: Location) -> dict[int, Transfer]:
        self.exchange.post_restored(self._snapshots().restore(checkpoint))
        return self.exchange.dispatch(1)

    def checkpoint(self, folder: Location) -> storage.Checksums:
        file, waiting = folder / f"{self.worker:04d}.npz", self.exchange.waiting(self._tick + 1)
        waiting[MESSAGES] += self._execution.messages(0, len(self._partitions.numbers))  # bound for mailboxes
        for name, sums in self._sums.items():
            waiting[sums_channel(name)][:0] = sums.unsaved()
        self._snapshots().save(file, waiting)
        return storage.sync(file)

    def superstep(self, order: Order) -> tuple[Report, dict[int, Transfer]]:
        """Does one phase. Returns the report for the master, and what must be sent to each other worker."""
        began = time.perf_counter()
        self._begin(order)
        match order.phase:
            case Phase.COMPUTE:
                report = self._compute(order)
            case Phase.DELIVER:
                report = self._fill_mailboxes(order)
            case Phase.INITIALIZE:
                report = self._initialize()
            case Phase.FIND_HUBS:
                report = Report(hubs=self._execution.find_hubs())
            case Phase.GATHER:
                self.exchange.post(GATHERED, [self._execution.gather(order.hubs or {})])
                report = Report()
        if self._sums:
            self._post_sums()
            report, self._master_sums = report._replace(sums=self._master_sums), {}
        transfers = self.exchange.dispatch(order.tick + 1)
        return Report(time.perf_counter() - began, *report[1:]), transfers

    def rows(self, master: MasterState, final_graph: Location | None) -> Any:
        """The result's rows in slot order. `output` sees the graph after the last barrier's mutations."""
        self._begin(Order(master.superstep, master.values, False, (False, False), self._tick + 1), final=True)
        execution = self._execution
        rows = execution.rows()
        if final_graph:
            replaced = self._declaration.weight_column is not None
            write_final_graph(
                final_graph, self._partitions, execution.state.held, execution.state.states, replaced
            )
        self._program = execution.binding.instance(execution.threads[0].cursor)
        del self._execution, self._mutations  # The result takes the memory that the vertices had.
        return rows

    def write_result(self, folder: Location, parts: list[Any], others: Sorters) -> Summary:
        columns = vertex_columns(
            self._declaration, parts, self._partitions.slot_of_id, self._pool, self._budget
        )
        return write_result(
            folder, self._partitions.graph, self.assignment, self._program, columns, self._pool, others
        )

    def _snapshots(self) -> Snapshots:
        return Snapshots(
            self._execution.state, self._partitions, self._features, self._declaration, self._budget
        )

    def _begin(self, order: Order, final: bool = False) -> None:
        execution, state, received = self._execution, self._execution.state, self.exchange.take(order.tick)
        self._tick = order.tick
        for name, sums in self._sums.items():
            sums.pending += received[sums_channel(name)]
            if order.superstep != self._superstep:
                sums.begin_superstep()
        if order.superstep != self._superstep:
            self._superstep = order.superstep
            execution.binding.aggregates.set_values(order.values)
            for thread in execution.threads:
                thread.cursor.superstep = order.superstep
        if not self._delivered:
            self._take_changes(received)
            if not final:
                self._take_messages(received, order.complete)
        if GATHERED in received:
            execution.assembly.gathering.parts.hold(
                sort_by_target(received[GATHERED], self._pool, self._budget)
            )
        if self._declaration.uses_arrays:
            self._received.append(received)
        state.drowsiest = HALTED if order.wake_all else AWAKE
        if self._features.prioritized:
            state.queue.current = order.bucket

    def _take_changes(self, received: Transfer) -> None:
        """Takes in the last superstep's changes to the graph, and to other workers' values."""
        state = self._execution.state
        self._delivered, self._received = True, []
        self._delivery += 1
        for thread in self._execution.threads:
            thread.cursor.delivery = self._delivery
        for part in received.get(VALUES, ()):
            scatter(part, state.published.words)
            state.stores["published"].adopt(part.items)
        if REMOVALS in received:
            self._mutations.remove(received[REMOVALS], self._delivery)
        if ADDITIONS in received:
            self._mutations.add(received[ADDITIONS])
        if self._declaration.uses_arrays:
            for store in state.stores.values():
                store.collect_garbage()
            for thread in self._execution.threads:
                thread.heap.swap()
                thread.outbox.heap.swap()

    def _take_messages(self, received: Transfer, complete: tuple[bool, ...]) -> None:
        """Sorts the inbox, and swaps the broadcast buffers."""
        state = self._execution.state
        if MESSAGES in received and self._features.prioritized:
            self._execution.refill_outboxes(received[MESSAGES])
        elif MESSAGES in received:
            state.inbox.hold(sort_by_target(received[MESSAGES], self._pool, self._budget))
        if not self._features.combines:
            for thread in self._execution.threads:
                thread.messages._reserve()
        pulled = [
            side
            for side, buffer in enumerate(state.buffers)
            if buffer.swap(received.get(BROADCASTS[side], []), complete[side])
        ]
        state.first_pulled, state.end_pulled = (pulled[0], pulled[-1] + 1) if pulled else (0, 0)

    def _initialize(self) -> Report:
        self._execution.on_every_chunk(INITIALIZE, self._pool.size)
        self._post_changes(self._pool.size)
        return Report()

    def _fill_mailboxes(self, order: Order) -> Report:
        state = self._execution.state
        self._execution.deliver(self.assignment.tuning.parallel_vertices)
        if state.end_pulled or order.wake_all:
            self._execution.on_every_chunk(PULL, self._pool.size)
            state.end_pulled = 0
        return Report(lowest=state.queue.lowest())

    def _compute(self, order: Order) -> Report:
        execution, state, features = self._execution, self._execution.state, self._features
        state.dense = int(state.end_pulled > 0 or order.wake_all or self._awake is None)
        if features.prioritized and order.wake_all:
            state.queue.clear()
        threads = self._threads_for((self._awake or 0) + state.inbox.size)
        began = time.perf_counter()
        self._compute_partitions(threads)
        self._thread_seconds = (time.perf_counter() - began) * threads
        state.inbox.clear()
        if features.gathers:
            execution.assembly.gathering.parts.clear()
        if self.exchange.workers > 1:
            for side, buffer in enumerate(state.buffers):
                if buffer.has_outgoing():
                    self.exchange.post_broadcasts(side, buffer)
        self._post_changes(threads)

        active, sent, aggregated = np.asarray(state.active), 0, 0
        for thread in execution.threads:
            sent, thread.vertex._sent = sent + thread.vertex._sent, 0
            aggregated, thread.cursor.aggregated = aggregated | thread.cursor.aggregated, 0
        self._awake = int(np.add.reduce(state.awake))
        partials = None
        if aggregated:
            chunks = np.arange(len(active)) if features.adds_outside_compute else active.nonzero()[0]
            partials = execution.binding.aggregates.take_partials(chunks)
        return Report(
            active=int(np.add.reduce(active)),
            awake=self._awake + (int(np.add.reduce(state.queue.sizes)) if features.prioritized else 0),
            sent=sent,
            aggregates=partials,
            complete=tuple([buffer.covers_every_edge() for buffer in state.buffers]),
        )

    def _threads_for(self, vertices: int) -> int:
        busy = self._execution.state.dense or vertices >= self.assignment.tuning.parallel_vertices
        return len(self._execution.threads) if busy or self._thread_seconds >= PARALLEL_SECONDS else 1

    def _compute_partitions(self, threads: int) -> None:
        """Computes every partition, and posts the messages that were sent to single vertices.

        With a combiner or `Sums`, the threads pause after a partition whenever much has piled up, and it is
        combined. The outboxes then hold little more than one partition's messages at a time.
        """
        execution, combines = self._execution, self._features.combines_outboxes
        limit = self.assignment.tuning.combine_after if combines or self._sums else NO_LIMIT
        first, count = 0, len(self._partitions.numbers)
        while first < count:
            end = execution.compute(first, threads, limit)
            stay_here = self.exchange.workers == 1 and end - first == count
            if not (stay_here and self._features.prioritized) and (batches := execution.messages(first, end)):
                for thread in execution.threads:
                    thread.outbox.filled = 0
                if combines:
                    batches = [
                        execution.combine(sort_by_target(batches, self._pool, self._budget), first, end)
                    ]
                if stay_here:
                    self.exchange.post_to(self.worker, MESSAGES, batches)
                else:
                    self.exchange.post(MESSAGES, batches)
            if self._sums:
                self._post_sums()
            first = end

    def _post_sums(self) -> None:
        for name, sums in self._sums.items():
            parts = sums.drain(self._partitions.partition_of_chunk)
            self.exchange.post_to_all(sums_channel(name), parts)
            if name in self._features.master_sums:
                by_id = [part._replace(slots=self._partitions.id_of_slot[part.slots]) for part in parts]
                self._master_sums.setdefault(name, []).extend(by_id)
        for thread in self._execution.threads:
            thread.cursor.logged = 0

    def _post_changes(self, threads: int) -> None:
        """Posts what vertices did to the graph and, if others read them, to their values."""
        execution, features, exchange = self._execution, self._features, self.exchange
        self._delivered = False
        if removals := emptied([thread.vertex._removals for thread in execution.threads]):
            (exchange.post_everywhere if features.shares_removals else exchange.post)(REMOVALS, removals)
        if features.adds_edges and (
            added := emptied([thread.vertex._additions for thread in execution.threads])
        ):
            (exchange.post_everywhere if features.reads_edges else exchange.post)(ADDITIONS, added)
        if features.reads_values:
            execution.on_every_chunk(PUBLISH, threads)
            if exchange.workers > 1 and len(slots := execution.state.changed_slots()):
                changed = VertexRows(slots, execution.state.published.words.take(slots, axis=0))
                exchange.post_to_all(VALUES, [changed], here_too=False)
