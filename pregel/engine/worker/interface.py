"""What the coordinator and other workers can ask of a worker.

The coordinator imports this file to name the methods, so it leaves numba to be imported where a job loads.
"""

import collections
import socket
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from pregel import storage
from pregel.engine.checkpoints.folders import FORMAT, verified_files
from pregel.engine.master.loop import Callbacks
from pregel.engine.master.program import run_program
from pregel.engine.messaging import relays
from pregel.engine.patterns.rounds import Findings, Loaded, Round, SearchAssignment
from pregel.engine.plan import Superstep
from pregel.engine.protocol import (
    Assignment,
    Command,
    MasterState,
    Pause,
    Progress,
    Report,
    Schedule,
    Summary,
)
from pregel.engine.table_files import Runs, TableFiles
from pregel.engine.worker.lone_master import LoneMaster
from pregel.errors import ClusterError
from pregel.process import garbage_collection
from pregel.program import PartitionProgram
from pregel.storage import Location

if TYPE_CHECKING:
    from pregel.engine.messaging.exchange import Transfer
    from pregel.engine.patterns.searcher import Searcher
    from pregel.engine.results.writing import SortTask
    from pregel.engine.topology.partitions import PartitionCache
    from pregel.engine.worker.job import WorkerJob
    from pregel.engine.worker.partition_job import PartitionJob
    from pregel.engine.worker.result import ResultMaker
    from pregel.engine.worker.supersteps import Supersteps

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Call(Protocol[R_co]):
    """A call to a worker that has been started."""

    def done(self, timeout: float = 0.0) -> bool: ...
    def result(self) -> R_co: ...


class Handle(Protocol):
    """A reference to one worker, in another process or in this one."""

    def call(
        self, method: Callable[Concatenate["Worker", P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> Call[R]: ...


class Worker:
    """The methods stand in the order of a job.

    `receive`, `poll`, `computed_chunks` and `pause` may be called during another.
    """

    _workers: Sequence[Handle]
    _pausing: threading.Event
    _master: LoneMaster | None = None
    _records: collections.deque[Superstep | Progress]  # those that the coordinator has not polled yet
    _relayed: dict[int, relays.Bundle]  # by target
    _result_maker: "ResultMaker | None"  # It also holds the loaded job.
    _searcher: "Searcher | None" = None

    def __init__(self) -> None:
        self._views: PartitionCache | None = None  # Only this outlives a job.
        self.unload()

    def filter_edges(self, assignment: Assignment) -> tuple[int, int]:
        """Comes before `load` if a job has filters. Returns the out-edges that it kept, and their bytes."""
        return self._views_for(assignment).filter_edges(assignment)

    def load(self, assignment: Assignment, workers: Sequence[Handle]) -> str | None:
        """Loads a job. Returns the fallback reason, which is None if the program was compiled."""
        with garbage_collection.importing():
            from pregel.engine.worker.job import WorkerJob
            from pregel.engine.worker.result import ResultMaker

        views = self._views_for(assignment)
        if assignment.code.declaration.model is PartitionProgram:
            from pregel.engine.worker.partition_job import PartitionJob

            self._result_maker = ResultMaker(PartitionJob(assignment, views))
        else:
            self._result_maker = ResultMaker(WorkerJob(assignment, views))
        self._workers = workers
        return self._job.fallback_reason

    def verify(self, checkpoint: Location) -> None:
        list(verified_files(storage.Sealed(checkpoint, FORMAT), self._job.restored_partitions))

    def verify_tables(self, tables: Runs) -> None:
        TableFiles(self._job.assignment.scratch, tables).verify()

    def restore(self, checkpoint: Location) -> None:
        self._send(1, self._job.restore(checkpoint))

    def superstep(self, command: Command) -> Report:
        """Does one phase of a superstep, and returns once the other workers have what was sent to them."""
        report, transfers = self._job.superstep(command)
        if transfers:
            self._send(command.tick + 1, transfers)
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

        Later calls continue from where the last one paused.
        """

        def barrier(command: Command) -> list[Report]:
            return [self.superstep(command)]

        def run_master(checkpoint: Callable[[Pause], None]) -> Pause:
            assignment, loop_log = self._job.assignment, getattr(self._job, "take_loop_log", None)
            callbacks = Callbacks(barrier, self._records.append, self._pausing.is_set, checkpoint, loop_log)
            return run_program(assignment.code, assignment.arguments, vertices, schedule, saved, callbacks)

        self._master = self._master or LoneMaster(run_master)
        return self._master.resume()

    def poll(self) -> list[Superstep | Progress]:
        """The records of the supersteps that `run_alone` has finished since the last poll."""
        return [self._records.popleft() for _ in range(len(self._records))]

    def computed_chunks(self) -> tuple[int, int]:
        """How many chunks of vertices the running superstep has computed, and how many it has in all."""
        maker = self._result_maker
        # A job has no supersteps once it has given its rows, and a partition program has no chunks.
        supersteps: Supersteps | None = getattr(maker and maker.job, "supersteps", None)
        return supersteps.computed_chunks() if supersteps else (0, 0)

    def pause(self) -> None:
        """Has `run_alone` return at the next barrier."""
        self._pausing.set()

    def checkpoint(self, folder: Location) -> storage.Checksums:
        return self._job.checkpoint(folder)

    def flush_tables(self) -> Runs:
        """Writes the rows that its threads still hold. Returns all its files since it was loaded."""
        return cast("WorkerJob", self._job).tables.flush()

    def send_rows(self, state: MasterState, final_graph: Location | None) -> tuple[float, str | None]:
        """Sends each row to the worker of its range. Given a folder, it also writes its edges there.

        Some kernels are compiled during the supersteps. So it also returns how many seconds that took, and
        any fallback reason.
        """
        job = self._job
        compiling = job.compile_seconds, job.fallback_reason
        calls = []
        for target, rows in enumerate(job.rows(state, final_graph, self._result.ranges)):
            if target == job.worker:
                self.receive_rows(job.worker, rows)
            else:
                calls.append(self._workers[target].call(Worker.receive_rows, job.worker, rows))
        for call in calls:
            call.result()
        return compiling

    def receive_rows(self, sender: int, rows: Any) -> None:
        self._result.rows[sender] = rows

    def write_result(self, folder: Location, tables: Runs) -> Summary:
        return self._result.write(folder, tables, self._workers)

    def write_range(self) -> Location:
        return self._result.write_range()

    def sort_range(self, task: "SortTask") -> Any:
        return self._result.sort(task)

    def load_search(self, assignment: SearchAssignment) -> Loaded:
        """Loads a search for a pattern, in place of a program."""
        with garbage_collection.importing():
            from pregel.engine.patterns.searcher import Searcher

        _require_folders(assignment.folder, assignment.graph)
        self._searcher = Searcher(assignment)
        return self._searcher.loaded

    def search(self, round: Round) -> Findings:
        return _loaded(self._searcher).run(round)

    def saved_matches(self) -> storage.Checksums:
        return _loaded(self._searcher).saved_files()

    def unload(self) -> None:
        if self._master:
            self._master.end()
        if self._searcher:
            self._searcher.close()
        if self._views:
            self._views.drop_filtered()
        self._master = self._result_maker = self._searcher = None
        self._workers, self._relayed = [], {}
        self._records = collections.deque()
        self._pausing = threading.Event()

    def _views_for(self, assignment: Assignment) -> "PartitionCache":
        """Raises unless this node can reach the job's files."""
        with garbage_collection.importing():
            from pregel.engine.topology.partitions import PartitionCache

        _require_folders(assignment.scratch, assignment.graph)
        self._views = self._views or PartitionCache()
        return self._views

    def _send(self, tick: int, transfers: dict[int, "Transfer"]) -> None:
        workers, tuning = len(self._workers), self._job.assignment.tuning
        direct_bytes = tuning.direct_bytes if workers > tuning.direct_workers else 0
        bundles = relays.first_hops(self._job.worker, transfers, workers, direct_bytes)
        self.receive(tick, bundles.pop(self._job.worker, {}))
        self._deliver(tick, bundles)

    def _deliver(self, tick: int, bundles: dict[int, relays.Bundle]) -> None:
        for call in [self._workers[to].call(Worker.receive, tick, bundle) for to, bundle in bundles.items()]:
            call.result()

    @property
    def _result(self) -> "ResultMaker":
        return _loaded(self._result_maker)

    @property
    def _job(self) -> "WorkerJob | PartitionJob":
        return self._result.job


def _loaded(part: R | None) -> R:
    if part is None:
        raise ClusterError("the job has ended on this worker")
    return part


def _require_folders(*folders: Location) -> None:
    for folder in folders:
        if isinstance(folder, Path) and not folder.is_dir():
            raise ClusterError(
                f"the node {socket.gethostname()} cannot see {folder}: mount the home folder at the same "
                "path on every node, or set storage and ingest again"
            )
