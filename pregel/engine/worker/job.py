"""One worker's part in a job over vertices: its start, its supersteps, its checkpoints and its rows."""

import time
from typing import Any

from pregel import storage
from pregel.engine.checkpoints.snapshot import Snapshots
from pregel.engine.compute.assembly import Shared
from pregel.engine.compute.binding import Binding
from pregel.engine.compute.gas import Gathering
from pregel.engine.compute.state import WorkerState
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.exchange import BROADCASTS, GATHERED, MESSAGES, VALUES, Exchange, Transfer
from pregel.engine.protocol import Assignment, Looped, MasterState, Order, Report, Summary
from pregel.engine.results.columns import vertex_columns
from pregel.engine.results.final_graph import write_final_graph
from pregel.engine.results.ordering import Sorters
from pregel.engine.results.writing import write_result
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import PartitionCache
from pregel.engine.topology.weight_checks import check_weights
from pregel.engine.worker.output import output_rows
from pregel.engine.worker.supersteps import Supersteps
from pregel.program.features import features_of
from pregel.storage import Location


class WorkerJob:
    def __init__(self, assignment: Assignment, views: PartitionCache) -> None:
        self.assignment, self.worker = assignment, assignment.worker
        declaration, features = (
            assignment.code.declaration,
            features_of(assignment.code, assignment.arguments),
        )
        self._pool, self._budget = ThreadPool(assignment.threads), MemoryBudget(assignment.spare_memory)
        self._partitions = partitions = views.open(assignment, self._pool)
        check_weights(assignment, partitions)
        if features.reads_edges:
            partitions.open_every_side(assignment.scratch, self._pool)
        state = WorkerState(assignment, features, partitions, self._budget)
        binding, gathering = Binding(assignment, partitions, self._budget), None
        if features.gathers:
            gathering = Gathering(
                declaration, features, partitions, assignment.tuning.chunk_work, self._budget
            )
        self._shared = Shared(declaration, features, partitions, self._budget, state, binding, gathering)

        layouts = dict.fromkeys([MESSAGES, *BROADCASTS], features.message)
        layouts |= {VALUES: declaration.value, GATHERED: declaration.message}
        self.exchange = Exchange(partitions, self.worker, self._pool, self._budget, layouts)
        self._supersteps = Supersteps(assignment, self._shared, self.exchange, self._pool)
        self.fallback_reason = self._supersteps.execution.fallback_reason
        self._tick = 0  # of the last order

    @property
    def restored_partitions(self) -> range:
        return self._snapshots().needed_partitions

    @property
    def compile_seconds(self) -> float:
        """The time that has gone into kernels since the job was loaded."""
        return self._supersteps.execution.compile_seconds

    def restore(self, checkpoint: Location) -> dict[int, Transfer]:
        self.exchange.post_restored(self._snapshots().restore(checkpoint))
        return self.exchange.dispatch(1)

    def checkpoint(self, folder: Location) -> storage.Checksums:
        file = folder / f"{self.worker:04d}.npz"
        self._snapshots().save(file, self._supersteps.unsaved(self._tick + 1))
        return storage.sync(file)

    def superstep(self, order: Order) -> tuple[Report, dict[int, Transfer]]:
        """Does one phase. Returns the report for the master, and what must be sent to each other worker."""
        began, self._tick = time.perf_counter(), order.tick
        report = self._supersteps.carry_out(order)
        transfers = self.exchange.dispatch(order.tick + 1)
        return report._replace(seconds=time.perf_counter() - began - report.seconds), transfers

    def take_looped(self) -> Looped:
        return self._supersteps.take_looped()

    def rows(self, master: MasterState, final_graph: Location | None) -> Any:
        """The result's rows in slot order. `output` sees the graph after the last barrier's mutations."""
        shared, execution = self._shared, self._supersteps.execution
        last = Order(master.superstep, master.values, False, (False, False), self._tick + 1)
        self._supersteps.begin(last, takes_messages=False)
        rows = output_rows(shared, execution)
        if final_graph:
            replaced = shared.declaration.weight_column is not None
            write_final_graph(final_graph, self._partitions, shared.state.held, shared.state.states, replaced)
        self._program = shared.binding.instance(execution.parts[0].cursor)
        del self._shared, self._supersteps  # The result takes the memory that the vertices had.
        return rows

    def write_result(self, folder: Location, parts: list[Any], others: Sorters) -> Summary:
        declaration, partitions = self.assignment.code.declaration, self._partitions
        columns = vertex_columns(declaration, parts, partitions.slot_of_id, self._pool, self._budget)
        return write_result(
            folder, partitions.graph, self.assignment, self._program, columns, self._pool, others
        )

    def _snapshots(self) -> Snapshots:
        shared = self._shared
        return Snapshots(shared.state, shared.partitions, shared.features, shared.declaration, shared.budget)
