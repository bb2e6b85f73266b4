"""What the coordinator and other workers can ask of a worker.

The coordinator imports this file to name the methods, so it leaves numba to be imported where a job loads.
"""

import collections
import functools
import socket
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from pregel import collector, storage
from pregel.engine.checkpoints.folders import FORMAT, verified_files
from pregel.engine.master.loop import Link
from pregel.engine.master.program import run_program
from pregel.engine.messaging import relays
from pregel.engine.plan import Superstep
from pregel.engine.protocol import Assignment, MasterState, Order, Pause, Progress, Report, Schedule, Summary
from pregel.engine.table_files import Runs, TableFiles
from pregel.engine.worker.lone_master import LoneMaster
from pregel.errors import ClusterError
from pregel.program import PartitionProgram
from pregel.storage import Location

if TYPE_CHECKING:
    from pregel.engine.messaging.exchange import Transfer
    from pregel.engine.topology.partitions import PartitionCache
    from pregel.engine.worker.job import WorkerJob
    from pregel.engine.worker.partition_job import PartitionJob

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Call(Protocol[R_co]):
    """A call to a worker that has been started."""

    def done(self, timeout: float = 0.0) -> bool: ...
    def result(self) -> R_co: ...


class Handle(Protocol):
    """The way to one worker, in another process or in this one."""

    def call(
        self, method: Callable[Concatenate["Worker", P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> Call[R]: ...


class Worker:
    """The methods stand in the order of a job. `receive`, `poll` and `pause` may be called during another."""

    _loaded: "WorkerJob | PartitionJob | None"
    _workers: Sequence[Handle]
    _pausing: threading.Event
    _master: LoneMaster | None = None
    _records: collections.deque[Superstep | Progress]  # those that the coordinator has not polled yet
    _relayed: dict[int, relays.Bundle]  # by target
    _rows: dict[int, Any]  # of the result, by the worker that sent them

    def __init__(self) -> None:
        self._views: PartitionCache | None = None  # This alone is kept from job to job.
        self.unload()

    def load(self, assignment: Assignment, workers: Sequence[Handle]) -> str | None:
        """Gets ready for a job. If the program is not compiled, returns why: empty if it was not to be."""
        with collector.importing():
            from pregel.engine.topology.partitions import PartitionCache
            from pregel.engine.worker.job import WorkerJob

        for folder in (assignment.scratch, assignment.graph):
            if isinstance(folder, Path) and not folder.is_dir():
                raise ClusterError(
                    f"the node {socket.gethostname()} cannot see {folder}: mount the home folder at the same "
                    "path on every node, or set storage and ingest again"
                )
        self._views = self._views or PartitionCache()
        if assignment.code.declaration.model is PartitionProgram:
            from pregel.engine.worker.partition_job import PartitionJob

            self._loaded = PartitionJob(assignment, self._views)
        else:
            self._loaded = WorkerJob(assignment, self._views)
        self._workers = workers
        return self._job.fallback_reason

    def verify(self, checkpoint: Location) -> None:
        list(verified_files(storage.Sealed(checkpoint, FORMAT), self._job.restored_partitions))

    def verify_tables(self, tables: Runs) -> None:
        TableFiles(self._job.assignment.scratch, tables).verify()

    def restore(self, checkpoint: Location) -> None:
        self._send(1, self._job.restore(checkpoint))

    def superstep(self, order: Order) -> Report:
        """Does one phase of a superstep, and returns once the other workers have what was sent to them."""
        report, transfers = self._job.superstep(order)
        if transfers:
            self._send(order.tick + 1, transfers)
        return report

    def receive(self, tick: int, bundle: relays.Bundle) -> None:
        for (sender, target), transfer in bundle.items():
            if target == self._job.worker:
                self._job.exchange.receive(tick, sender, cast("Transfer", transfer))
            else:
                self._relayed.setdefault(target, {})[sender, target] = transfer

    def relay(self, tick: int) -> None:
        """Passes on what came for other workers. With many workers, it follows `restore` and `superstep`."""
        bundles, self._relayed = self._relayed, {}
        self._deliver(tick, bundles)

    def run_alone(self, vertices: int, schedule: Schedule, saved: MasterState | None) -> Pause:
        """Runs the superstep loop here, on a job's only worker, until the job is over or a checkpoint is due.

        Later calls go on from where the last one paused.
        """
        self._master = self._master or LoneMaster(
            functools.partial(self._run_master, vertices, schedule, saved)
        )
        return self._master.go_on()

    def _run_master(
        self,
        vertices: int,
        schedule: Schedule,
        saved: MasterState | None,
        checkpoint: Callable[[Pause], None],
    ) -> Pause:
        assignment, looped = self._job.assignment, getattr(self._job, "take_looped", None)
        link = Link(
            lambda order: [self.superstep(order)],
            self._records.append,
            self._pausing.is_set,
            checkpoint,
            looped,
        )
        return run_program(assignment.code, assignment.arguments, vertices, schedule, saved, link)

    def poll(self) -> list[Superstep | Progress]:
        """The records of the supersteps that `run_alone` has finished since the last poll."""
        return [self._records.popleft() for _ in range(len(self._records))]

    def pause(self) -> None:
        """Has `run_alone` return at the next barrier."""
        self._pausing.set()

    def checkpoint(self, folder: Location) -> storage.Checksums:
        return self._job.checkpoint(folder)

    def flush_tables(self) -> Runs:
        """Writes the rows that its threads still hold. Returns all its files since it was loaded."""
        return cast("WorkerJob", self._job).tables.flush()

    def send_rows(self, state: MasterState, final_graph: Location | None) -> tuple[float, str | None]:
        """Sends every vertex's row to the first worker. Given a folder, it also writes its edges there.

        Some kernels are made only when they are needed. So it returns how many seconds of the supersteps that
        took, and why any did not compile.
        """
        job = self._job
        compiling = job.compile_seconds, job.fallback_reason
        rows = job.rows(state, final_graph)
        if job.worker == 0:
            self.receive_rows(0, rows)
        else:
            self._workers[0].call(Worker.receive_rows, job.worker, rows).result()
        return compiling

    def receive_rows(self, sender: int, rows: Any) -> None:
        self._rows[sender] = rows

    def write_result(self, folder: Location, tables: Runs) -> Summary:
        """Writes the rows of all workers, which sort a range of them each. Returns the program's summary."""
        parts = [self._rows.pop(worker) for worker in sorted(self._rows)]
        sorters = [functools.partial(_start_sorting, other) for other in self._workers[1:]]
        return self._job.write_result(folder, parts, sorters, tables)

    def sort_range(self, keys: list[Any], ids: Any) -> Any:
        from pregel.engine.results.ordering import sort_range
        from pregel.engine.threads import ThreadPool

        return sort_range(keys, ids, ThreadPool(self._job.assignment.threads))

    def unload(self) -> None:
        if self._master:
            self._master.end()
        self._loaded = self._master = None
        self._workers, self._rows, self._relayed = [], {}, {}
        self._records = collections.deque()
        self._pausing = threading.Event()

    def _send(self, tick: int, transfers: dict[int, "Transfer"]) -> None:
        workers, tuning = len(self._workers), self._job.assignment.tuning
        direct_bytes = tuning.direct_bytes if workers > tuning.direct_workers else 0
        bundles = relays.first_hops(self._job.worker, transfers, workers, direct_bytes)
        self.receive(tick, bundles.pop(self._job.worker, {}))
        self._deliver(tick, bundles)

    def _deliver(self, tick: int, bundles: dict[int, relays.Bundle]) -> None:
        for call in [self._workers[to].call(Worker.receive, tick, own) for to, own in bundles.items()]:
            call.result()

    @property
    def _job(self) -> "WorkerJob | PartitionJob":
        if self._loaded is None:
            raise ClusterError("the job has ended on this worker")
        return self._loaded


def _start_sorting(worker: Handle, keys: list[Any], ids: Any) -> Call[Any]:
    return worker.call(Worker.sort_range, keys, ids)
