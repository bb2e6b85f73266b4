"""One worker's part in a job over vertices. It takes in what came, computes, and posts what was sent."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel import storage
from pregel.engine.checkpoints.snapshot import Snapshots
from pregel.engine.compute.execution import NO_LIMIT, Execution, emptied
from pregel.engine.compute.sparse_loop import PARALLEL_NANOSECONDS
from pregel.engine.compute.state import INITIALIZE, PUBLISH, PULL
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import SMALL_BATCH, VertexRows, sort_by_target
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
from pregel.engine.protocol import (
    LOOPED_WORDS,
    Assignment,
    Looped,
    MasterState,
    Order,
    Phase,
    Report,
    Summary,
)
from pregel.engine.results.columns import vertex_columns
from pregel.engine.results.final_graph import write_final_graph
from pregel.engine.results.ordering import Sorters
from pregel.engine.results.writing import write_result
from pregel.engine.states import AWAKE, HALTED
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import PartitionCache
from pregel.engine.topology.weight_checks import check_weights
from pregel.engine.worker.mutations import Mutations
from pregel.engine.worker.sending import Sending
from pregel.engine.worker.sweeping import prepare_sweep
from pregel.program.features import features_of
from pregel.storage import Location


class WorkerJob:
    def __init__(self, assignment: Assignment, views: PartitionCache) -> None:
        self.assignment, self.worker = assignment, assignment.worker
        self._declaration = declaration = assignment.code.declaration
        self._features = features = features_of(assignment.code, assignment.arguments)
        self._pool, self._budget = ThreadPool(assignment.threads), MemoryBudget(assignment.spare_memory)
        self._partitions = partitions = views.open(assignment, self._pool)
        check_weights(assignment, partitions)
        if features.reads_edges:
            partitions.open_every_side(assignment.scratch, self._pool)
        self._execution = execution = Execution(assignment, features, partitions, self._pool, self._budget)
        self.fallback_reason, self._sums = execution.fallback_reason, execution.binding.sums
        layouts = dict.fromkeys([MESSAGES, *BROADCASTS], features.message)
        layouts |= {VALUES: declaration.value, GATHERED: declaration.message}
        self.exchange = Exchange(partitions, self.worker, self._pool, self._budget, layouts)
        self._mutations = Mutations(execution.state, self._pool, self._budget)
        self._sending = Sending(execution, self.exchange, partitions, assignment.tuning)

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
        waiting[MESSAGES] += self._execution.messages()
        for name, sums in self._sums.items():
            waiting[sums_channel(name)][:0] = sums.unsaved()
        self._snapshots().save(file, waiting)
        return storage.sync(file)

    def superstep(self, order: Order) -> tuple[Report, dict[int, Transfer]]:
        """Does one phase. Returns the report for the master, and what must be sent to each other worker."""
        began = time.perf_counter()
        if order.phase is not Phase.SEND:
            self._begin(order)
        match order.phase:
            case Phase.SEND:
                self._tick, report = order.tick, Report()
                self.exchange.carry_over(order.tick)
                self._sending.send_the_rest(order.covered)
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
        # A report's own seconds are those of the supersteps that the worker has logged, which count apart.
        return Report(time.perf_counter() - began - report.seconds, *report[1:]), transfers

    def take_looped(self) -> Looped:
        """The log of the supersteps that compiled code has ended by itself since the last call."""
        log = self._looped()
        if not len(log):
            return Looped(log, {})
        self._execution.threads[0].loop.count = 0
        return Looped(log, self._execution.binding.aggregates.logged(len(log)))

    def _looped(self) -> NDArray[np.int64]:
        if not self._features.can_loop:
            return np.zeros((0, LOOPED_WORDS), np.int64)
        loop = self._execution.threads[0].loop
        return np.asarray(loop.log)[: LOOPED_WORDS * loop.count].reshape(-1, LOOPED_WORDS)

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
        del (
            self._execution,
            self._mutations,
            self._sending,
        )  # The result takes the memory that the vertices had.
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
        """Sorts the inbox or gets messages ready for their mailboxes, and swaps the broadcast buffers."""
        state = self._execution.state
        if self._features.combines:
            if MESSAGES in received:
                self._execution.refill_outboxes(received[MESSAGES])
        else:
            if batches := received.get(MESSAGES) or self._execution.messages():
                state.inbox.hold(sort_by_target(batches, self._pool, self._budget))
                self._execution.empty_outboxes()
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
        self._execution.deliver()
        if state.end_pulled or order.wake_all:
            self._execution.on_every_chunk(PULL, self._pool.size)
            state.end_pulled = 0
        return Report(lowest=state.queue.lowest())

    def _compute(self, order: Order) -> Report:
        execution, state, features = self._execution, self._execution.state, self._features
        state.dense = int(state.end_pulled > 0 or order.wake_all or self._awake is None)
        if features.prioritized and order.wake_all:
            state.queue.clear()
        messages = execution.deliver() if features.combines else state.inbox.size
        threads = self._threads_for((self._awake or 0) + messages)
        if features.can_sweep:
            sweeps = not messages and prepare_sweep(self.assignment, execution, self._partitions, self._pool)
            state.tiling.is_used = int(sweeps)
        if threads == 1 and self._may_loop(order):
            most_work = min(
                self.assignment.tuning.parallel_vertices,
                self._sending.many if features.combines else SMALL_BATCH,
            )
            execution.threads[0].loop.begin(
                order.last, most_work, self._sending.most_pushed, features.coordinates
            )
        began = time.perf_counter()
        self._compute_partitions(threads)
        looped_seconds = self._catch_up()
        self._thread_seconds = (time.perf_counter() - began - looped_seconds) * threads
        state.inbox.clear()
        if features.gathers:
            execution.assembly.gathering.parts.clear()
        covered, must_send = self._sending.after_compute()
        complete = tuple([buffer.covers_every_edge() for buffer in state.buffers])
        if must_send and self.exchange.workers == 1:
            self._sending.send_the_rest(covered)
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
            seconds=looped_seconds,
            active=int(np.add.reduce(active)),
            awake=self._awake + (int(np.add.reduce(state.queue.sizes)) if features.prioritized else 0),
            sent=sent,
            aggregates=partials,
            complete=complete,
            covered=covered,
            must_send=must_send and self.exchange.workers > 1,
        )

    def _threads_for(self, work: int) -> int:
        is_busy = self._execution.state.dense or self._thread_seconds >= PARALLEL_NANOSECONDS / 1e9
        return self._execution.threads_for(NO_LIMIT if is_busy else work)

    def _may_loop(self, order: Order) -> bool:
        """The loop sees only the first thread, and the delivery may have aggregated on others."""
        state, others = self._execution.state, self._execution.threads[1:]
        if order.last <= order.superstep or state.dense or state.inbox.size > SMALL_BATCH:
            return False
        has_aggregated = any(thread.cursor.aggregated or thread.cursor.logged for thread in others)
        return not (has_aggregated or any(sums.changes_at_the_barrier for sums in self._sums.values()))

    def _catch_up(self) -> float:
        """Counts the supersteps that compiled code has ended by itself, and returns their seconds."""
        log = self._looped()
        self._superstep += len(log)
        self._delivery += len(log)
        for thread in self._execution.threads[1:] if len(log) else ():
            thread.cursor.superstep, thread.cursor.delivery = self._superstep, self._delivery
        return int(log[:, -1].sum()) / 1e9 if len(log) else 0.0

    def _compute_partitions(self, threads: int) -> None:
        """With a combiner or `Sums`, the threads pause after a partition whenever much has piled up."""
        execution = self._execution
        limit = self.assignment.tuning.combine_after if self._features.combines or self._sums else NO_LIMIT
        self._sending.begin_superstep()
        first = 0
        while first < len(self._partitions.numbers):
            end = execution.compute(first, threads, limit)
            self._sending.after_partitions(first, end)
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
