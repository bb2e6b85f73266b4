"""One worker's part in one job. A superstep delivers what came, computes, and posts what was sent."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from pregel import storage
from pregel.engine.checkpoints import snapshot
from pregel.engine.compute.execution import NO_LIMIT, Execution
from pregel.engine.messaging.batches import Batch, sort_by_target
from pregel.engine.messaging.exchange import Exchange, Transfer
from pregel.engine.messaging.removals import without_needless
from pregel.engine.protocol import Assignment, MasterState, Order, Report
from pregel.engine.results.writing import write_result
from pregel.engine.states import AWAKE, HALTED
from pregel.engine.threads import PARALLEL_ITEMS, ThreadPool
from pregel.engine.topology.edges import SIDES
from pregel.engine.topology.partitions import PartitionCache
from pregel.engine.topology.removals import remove_edges

PARALLEL_SECONDS = 500e-6  # After a superstep with this much work, the next gets all threads.


class WorkerJob:
    def __init__(self, assignment: Assignment, views: PartitionCache) -> None:
        self.assignment, self.worker = assignment, assignment.worker
        self._combines = assignment.code.declaration.combines
        self._pool = ThreadPool(assignment.threads)
        self._partitions = views.open(assignment, self._pool)
        self._execution = Execution(assignment, self._partitions, self._pool)
        self.fallback_reason = self._execution.fallback_reason
        self.exchange = Exchange(self._partitions, self.worker, self._pool)
        self._awake: int | None = None  # unknown until a superstep has visited every vertex
        self._thread_seconds = 0.0  # of the last superstep

    def restore(self, checkpoint: Path, superstep: int) -> None:
        waiting = snapshot.restore(checkpoint, self._execution.state, self._partitions)
        self.exchange.receive(superstep, self.worker, waiting)

    def checkpoint(self, folder: Path, superstep: int) -> storage.Checksums:
        file = folder / f"{self.worker:04d}.npz"
        snapshot.save(file, self._execution.state, self._partitions, self.exchange.waiting(superstep))
        return storage.sync(file)

    def superstep(self, order: Order) -> tuple[Report, dict[int, Transfer]]:
        """Returns the report for the master, and what must be sent to each of the other workers."""
        began, state = time.perf_counter(), self._execution.state
        self._begin(order.superstep, order.values)
        self._deliver(order, self.exchange.take(order.superstep))
        self._compute()
        if removals := self._execution.take_removals():
            self.exchange.post_removals(removals)
        if self.exchange.workers > 1:
            for side, buffer in enumerate(state.buffers):
                if buffer.has_outgoing():
                    self.exchange.post_broadcasts(side, buffer)

        active = np.asarray(state.active)
        self._awake = int(np.add.reduce(state.awake))
        report = Report(
            int(np.add.reduce(active)),
            self._awake,
            sum([thread.vertex._sent for thread in self._execution.threads]),
            self._execution.binding.take_partials(active.nonzero()[0]),
            tuple([buffer.covers_every_edge() for buffer in state.buffers]),
            time.perf_counter() - began,
        )
        return report, self.exchange.dispatch(order.superstep + 1)

    def rows(self, master: MasterState) -> Any:
        """The result's rows in slot order. `output` sees the graph after the last barrier's removals."""
        self._begin(master.superstep, master.values)
        self._remove_edges(self.exchange.take(master.superstep).removals, master.superstep)
        rows = self._execution.rows()
        self._program = self._execution.binding.instance(self._execution.threads[0].cursor)
        del self._execution  # The result takes the memory that the vertices had.
        return rows

    def write_result(self, folder: Path, parts: list[Any]) -> dict[str, Any]:
        declaration = self.assignment.code.declaration
        return write_result(folder, self._partitions, declaration, self._program, parts, self._pool)

    def _begin(self, superstep: int, values: dict[str, bytes]) -> None:
        self._execution.binding.set_values(values)
        for thread in self._execution.threads:
            thread.cursor.superstep, thread.vertex._sent = superstep, 0

    def _deliver(self, order: Order, received: Transfer) -> None:
        """Sorts the inbox, swaps the broadcast buffers, and removes edges."""
        state = self._execution.state
        if received.messages:
            state.inbox.hold(sort_by_target(received.messages, self._pool))
        for thread in self._execution.threads:
            thread.messages._reserve()

        for buffer, broadcasts, complete in zip(
            state.buffers, received.broadcasts, order.complete, strict=True
        ):
            buffer.swap(broadcasts, complete)
        pulled = [side for side in SIDES if state.buffers[side].pending]
        state.first_pulled, state.end_pulled = (pulled[0], pulled[-1] + 1) if pulled else (0, 0)
        state.dense = int(bool(pulled) or order.wake_all or self._awake is None)
        state.drowsiest = HALTED if order.wake_all else AWAKE
        self._remove_edges(received.removals, order.superstep)

    def _remove_edges(self, removals: list[Batch], superstep: int) -> None:
        if not removals:
            return
        states, sides = np.asarray(self._execution.state.states), self._execution.state.sides
        batch = sort_by_target([without_needless(own, states) for own in removals], self._pool)
        slots, payloads = batch.targets(), batch.payloads().ravel()
        boundaries = slots.searchsorted(self._partitions.starts).tolist()

        def remove(partition: int) -> None:
            own = slice(boundaries[partition], boundaries[partition + 1])
            for side in SIDES[: 1 + self._partitions.directed]:
                remove_edges(sides[2 * partition + side], side, slots[own], payloads[own], superstep)

        touched = [p for p in range(len(boundaries) - 1) if boundaries[p] < boundaries[p + 1]]
        self._pool.map(remove, touched) if len(slots) >= PARALLEL_ITEMS // 16 else list(map(remove, touched))

    def _compute(self) -> None:
        """Computes every partition, and posts the messages that were sent to single vertices.

        With a combiner, the threads pause after a partition whenever many messages have piled up, and combine
        them. The outboxes then hold little more than one partition's messages at a time.
        """
        execution, tuning, state = self._execution, self.assignment.tuning, self._execution.state
        busy = state.dense or (self._awake or 0) + state.inbox.size >= tuning.parallel_vertices
        threads = len(execution.threads) if busy or self._thread_seconds >= PARALLEL_SECONDS else 1
        first, count, began = 0, len(self._partitions.numbers), time.perf_counter()
        while first < count:
            end = execution.compute(first, threads, tuning.combine_after if self._combines else NO_LIMIT)
            if batches := execution.take_messages(first, end):
                if self._combines:
                    batches = [execution.combine(sort_by_target(batches, self._pool), first, end)]
                if self.exchange.workers == 1 and end - first == count:
                    self.exchange.keep_messages(batches)
                else:
                    self.exchange.post_messages(batches)
            first = end
        state.inbox.clear()
        self._thread_seconds = (time.perf_counter() - began) * threads
