"""What the coordinator and other workers can ask of a worker.

The coordinator imports this file to name the methods, so it leaves numba to be imported where a job loads.
"""

import collections
import socket
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

from pregel import storage
from pregel.engine.checkpoints.folders import FORMAT
from pregel.engine.master.loop import SuperstepLoop
from pregel.engine.plan import Superstep
from pregel.engine.protocol import Assignment, MasterState, Order, Pause, Report, Schedule, Summary
from pregel.errors import ClusterError
from pregel.program import PartitionProgram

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
    _loop: SuperstepLoop | None
    _records: collections.deque[Superstep]  # those that the coordinator has not polled yet
    _rows: dict[int, Any]  # of the result, by the worker that sent them

    def __init__(self) -> None:
        self._views: PartitionCache | None = None  # This alone is kept from job to job.
        self.unload()

    def load(self, assignment: Assignment, workers: Sequence[Handle]) -> str | None:
        """Gets ready for a job. If the program is not compiled, returns why: empty if its model never is."""
        from pregel.engine.topology.partitions import PartitionCache
        from pregel.engine.worker.job import WorkerJob

        if not assignment.scratch.is_dir():
            raise ClusterError(
                f"the node {socket.gethostname()} cannot see {assignment.scratch}: "
                "the home folder must be mounted at the same path on every node"
            )
        self._views = self._views or PartitionCache()
        if assignment.code.declaration.model is PartitionProgram:
            from pregel.engine.worker.partition_job import PartitionJob

            self._loaded = PartitionJob(assignment, self._views)
        else:
            self._loaded = WorkerJob(assignment, self._views)
        self._workers = workers
        return self._job.fallback_reason

    def verify(self, checkpoint: Path) -> None:
        sealed = storage.Sealed(checkpoint, FORMAT)
        for name in sealed.checksums:
            sealed.file(name)

    def restore(self, checkpoint: Path) -> None:
        self._job.restore(checkpoint)

    def superstep(self, order: Order) -> Report:
        """Does one phase of a superstep, and returns once the other workers have what was sent to them."""
        report, transfers = self._job.superstep(order)
        calls = [
            self._workers[worker].call(Worker.receive, order.tick + 1, self._job.worker, transfer)
            for worker, transfer in transfers.items()
        ]
        for call in calls:
            call.result()
        return report

    def receive(self, tick: int, sender: int, transfer: "Transfer") -> None:
        self._job.exchange.receive(tick, sender, transfer)

    def run_alone(self, schedule: Schedule, saved: MasterState | None) -> Pause:
        """Runs the superstep loop here, on a job's only worker, until the job is over or a checkpoint is due.

        Later calls go on from where the last one paused.
        """
        assignment, pausing = self._job.assignment, self._pausing
        self._loop = self._loop or SuperstepLoop(assignment.code, assignment.arguments, schedule, saved)
        return self._loop.run(lambda order: [self.superstep(order)], self._records.append, pausing.is_set)

    def poll(self) -> list[Superstep]:
        """The records of the supersteps that `run_alone` has finished since the last poll."""
        return [self._records.popleft() for _ in range(len(self._records))]

    def pause(self) -> None:
        """Has `run_alone` return at the next barrier."""
        self._pausing.set()

    def checkpoint(self, folder: Path) -> storage.Checksums:
        return self._job.checkpoint(folder)

    def send_rows(self, state: MasterState, final_graph: Path | None) -> None:
        """Sends every vertex's row to the first worker. Given a folder, it also writes its edges there."""
        job = self._job
        rows = job.rows(state, final_graph)
        if job.worker == 0:
            self.receive_rows(0, rows)
        else:
            self._workers[0].call(Worker.receive_rows, job.worker, rows).result()

    def receive_rows(self, sender: int, rows: Any) -> None:
        self._rows[sender] = rows

    def write_result(self, folder: Path) -> Summary:
        """Sorts and writes the rows of all workers. Returns the program's summary."""
        return self._job.write_result(folder, [self._rows.pop(worker) for worker in sorted(self._rows)])

    def unload(self) -> None:
        self._loaded = self._loop = None
        self._workers, self._rows = [], {}
        self._records = collections.deque()
        self._pausing = threading.Event()

    @property
    def _job(self) -> "WorkerJob | PartitionJob":
        if self._loaded is None:
            raise ClusterError("the job has ended on this worker")
        return self._loaded
