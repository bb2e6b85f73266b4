"""One worker's part in a job over vertices: its start, its supersteps, its checkpoints and its rows."""

import functools
import time
from collections.abc import Sequence
from typing import Any

from pregel import storage
from pregel.compiler.translation import Translation
from pregel.engine.checkpoints.folders import master_state
from pregel.engine.checkpoints.snapshot import Snapshots
from pregel.engine.compute.binding import Binding
from pregel.engine.compute.context import Context
from pregel.engine.compute.gas import Gathering
from pregel.engine.compute.state import JobState, WorkerState
from pregel.engine.compute.tables import WorkerTables
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.exchange import Exchange, Transfer
from pregel.engine.protocol import Assignment, Command, LoopLog, MasterState, Phase, Report, StepCall
from pregel.engine.results.columns import Column, vertex_columns
from pregel.engine.results.final_graph import write_final_graph
from pregel.engine.results.ranges import row_positions, selections
from pregel.engine.results.tables import write_run_file
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import PartitionCache
from pregel.engine.topology.weight_checks import check_weights
from pregel.engine.worker.operations import Operations
from pregel.engine.worker.output import output_rows
from pregel.engine.worker.supersteps import Supersteps
from pregel.program import Algorithm
from pregel.program.features import features_of
from pregel.program.step_programs import OUTPUT, Kinds, step_program
from pregel.storage import Location


class WorkerJob:
    def __init__(self, assignment: Assignment, views: PartitionCache) -> None:
        """Compiles a vertex program, or those steps of an algorithm whose arguments' types are known."""
        self.assignment, self.worker = assignment, assignment.worker
        declaration = assignment.code.declaration
        features = features_of(assignment.code, assignment.arguments)
        self.pool, self._budget = ThreadPool(assignment.threads), MemoryBudget(assignment.spare_memory)
        self._partitions = partitions = views.open(assignment, self.pool, self._budget)
        self.graph = partitions.graph
        check_weights(assignment, partitions)
        if features.reads_edges:
            partitions.open_every_side(assignment.scratch, self.pool)
        self._job_state = JobState(assignment, features, partitions, self._budget)
        write = functools.partial(write_run_file, assignment, partitions.graph.vertices, self._budget)
        self.tables = WorkerTables(assignment, self._budget, write)
        tables = self.tables if declaration.tables else None  # Their logs keep the threads' cursors alive.
        self._binding = Binding(assignment, partitions, self._budget, self._job_state.properties, tables)
        self.exchange = Exchange(partitions, self.worker, self.pool, self._budget)
        self._translation = Translation()
        self._opened: dict[tuple[str | None, Kinds], tuple[Context, Supersteps]] = {}
        self._opening_seconds, self._tick = 0.0, 0  # `_tick` is that of the last command
        if declaration.model is Algorithm:
            known = [name for name, step in declaration.steps.items() if all(step.arguments.values())]
            # A user is told at once what does not compile. A built-in compiles only the steps that run.
            for name in *(() if assignment.code.built_in else known), OUTPUT:
                self._open(name, ())
            self._operations = Operations(self._context, self.exchange)
        else:
            self._open(None, ())
            self._supersteps.enter(StepCall())
        self._opening_seconds = 0.0  # The job's start-up has counted the time so far.

    @property
    def fallback_reason(self) -> str | None:
        reasons = (supersteps.execution.fallback_reason for _, supersteps in self._opened.values())
        return next((reason for reason in reasons if reason is not None), None)

    @property
    def compile_seconds(self) -> float:
        """The time that has gone into kernels since the job was loaded."""
        compiling = sum(step.execution.compile_seconds for _, step in self._opened.values())
        return self._opening_seconds + compiling

    @property
    def supersteps(self) -> Supersteps:
        """Those of the current step."""
        return self._supersteps

    @property
    def restored_partitions(self) -> range:
        return self._snapshots().needed_partitions

    def restore(self, checkpoint: Location) -> dict[int, Transfer]:
        call = StepCall()
        if steps := master_state(checkpoint).steps:
            call = StepCall(*steps["call"])
            self._open(call.name, tuple(call.kinds))
            self._supersteps.enter(call)
        waiting = self._snapshots().restore(checkpoint)
        self._supersteps.switch_to(call.graph)
        self.exchange.post_restored(waiting)
        return self.exchange.dispatch(1)

    def checkpoint(self, folder: Location) -> storage.Checksums:
        file = folder / f"{self.worker:04d}.npz"
        self._snapshots().save(file, self._supersteps.in_flight(self._tick + 1))
        return storage.sync(file)

    def superstep(self, command: Command) -> tuple[Report, dict[int, Transfer]]:
        """Does one phase. Returns the report for the master, and what must be sent to each other worker."""
        began, self._tick = time.perf_counter(), command.tick
        if isinstance(command.work, StepCall):
            self._open(command.work.name, command.work.kinds)
            report = self._supersteps.begin_step(command, command.work)
        elif command.work:
            if not self._supersteps.receiving.is_delivered:
                self._supersteps.receiving.take(command, takes_messages=False)
            report = self._operations.execute(command, command.work)
        else:
            with self.tables.adding(self._supersteps.receiving.first, command.phase is Phase.INITIALIZE):
                report = self._supersteps.execute(command)
        transfers = self.exchange.dispatch(command.tick + 1)
        return report._replace(seconds=time.perf_counter() - began - report.seconds), transfers

    def take_loop_log(self) -> LoopLog:
        return self._supersteps.looping.take_log()

    def rows(
        self, master: MasterState, final_graph: Location | None, ranges: Sequence[range]
    ) -> Sequence[Any]:
        """The rows for each range of ids. `output` sees the graph after the last barrier's mutations."""
        context, execution = self._context, self._supersteps.execution
        last = Command(master.superstep, master.values, False, (False, False), self._tick + 1)
        self._supersteps.receiving.take(last, takes_messages=False)
        owned = self._partitions.slots
        selected = selections(self._partitions.id_of_slot[owned.start : owned.stop], ranges)
        with self.tables.adding(self._supersteps.receiving.first):
            rows = output_rows(self.assignment.code.declaration, context, execution, selected)
        if final_graph:
            replaced = context.declaration.weight_column is not None
            write_final_graph(
                final_graph, self._partitions, self._job_state.held, self._job_state.states, replaced
            )
        self.program = context.binding.instance(execution.parts[0].cursor, execution.parts[0].scratch)
        # This frees the vertices' memory for the result.
        del self._context, self._supersteps, self._opened, self._job_state, self._binding
        vars(self).pop("_operations", None)
        return rows

    def columns(self, parts: list[Any], ids: range) -> dict[str, Column]:
        """Makes the result's columns for these ids, from the rows that each worker has sent."""
        positions = row_positions(self._partitions.slot_of_id, ids)
        declaration = self.assignment.code.declaration
        columns = vertex_columns(declaration, parts, positions, self.pool, self._budget)
        left_out = declaration.columns_left_out(self.assignment.arguments)
        return {name: column for name, column in columns.items() if name not in left_out}

    def _open(self, name: str | None, kinds: Kinds) -> None:
        """Makes this step the current one. A vertex program's only step has no name."""
        if (name, kinds) not in self._opened:
            began, context = time.perf_counter(), self._context_of(name, kinds)
            supersteps = Supersteps(self.assignment, context, self.exchange, self._translation)
            self._opened[name, kinds] = context, supersteps
            self._opening_seconds += time.perf_counter() - began
        self._context, self._supersteps = self._opened[name, kinds]

    def _context_of(self, name: str | None, kinds: Kinds) -> Context:
        assignment, partitions, budget = self.assignment, self._partitions, self._budget
        if name is None:
            declaration, binding = assignment.code.declaration, self._binding
            features = features_of(assignment.code, assignment.arguments)
        else:
            declaration, features = step_program(assignment.code, name, kinds)
            binding = self._binding.for_step(declaration)
        state, gathering = WorkerState(self._job_state, declaration, features, partitions, budget), None
        if features.gathers:
            gathering = Gathering(declaration, features, partitions, assignment.tuning.chunk_work, budget)
        return Context(declaration, features, partitions, budget, state, binding, gathering, self.pool)

    def _snapshots(self) -> Snapshots:
        context = self._context
        return Snapshots(
            context.state, context.partitions, context.features, context.declaration, context.budget
        )
