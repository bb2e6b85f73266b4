"""The half of the job service that reads graphs, jobs and results."""

import time
from concurrent import futures
from concurrent.futures import Future
from typing import get_args

import pyarrow as pa

from pregel.engine.results.stored import StoredResult, open_result
from pregel.errors import Conflict, PregelError
from pregel.graph.stored import StoredGraph
from pregel.graph.table import read_edges
from pregel.jobs import disk_space
from pregel.jobs.home import Home
from pregel.jobs.job_queue import JobQueue
from pregel.jobs.neighbors import neighbors
from pregel.program.model import Direction
from pregel.records import INGEST, Graph, Job, Key, Neighbor, Page, Status, Superstep

POLL_SECONDS = 0.1  # Only the jobs of other processes are polled, since our own signal their end.


class Queries:
    def __init__(self, home: Home, queue: JobQueue) -> None:
        self._home = home
        self._store = home.store
        self._queue = queue

    def graphs(self, offset: int, limit: int) -> Page[Graph]:
        self._refresh_statuses()
        return self._store.graphs(offset, limit)

    def graph(self, name: str | None) -> Graph:
        return self._store.graph(name)

    def neighbors(
        self, name: str, vertex: Key, direction: Direction, offset: int, limit: int
    ) -> Page[Neighbor]:
        return neighbors(
            StoredGraph(self._home.graphs / self.graph(name).id), vertex, direction, offset, limit
        )

    def edges(self, name: str | None) -> pa.RecordBatchReader:
        return read_edges(StoredGraph(self._home.graphs / self.graph(name).id))

    def job_counts(self) -> dict[str, int]:
        """By status."""
        self._refresh_statuses()
        return dict.fromkeys(get_args(Status), 0) | self._store.job_counts()

    def jobs(self, offset: int, limit: int) -> Page[Job]:
        self._refresh_statuses()
        unrecorded = dict(self._queue.unrecorded)
        page = self._store.jobs(offset, limit)
        return Page(items=[unrecorded.get(job.id, job) for job in page.items], total=page.total)

    def job(self, id: str, wait: float = 0) -> Job:
        deadline = time.monotonic() + wait
        while True:
            ending = self.ending(id)
            self._refresh_statuses()
            job = self._queue.unrecorded.get(id) or self._store.job(id)
            left = deadline - time.monotonic()
            if job.final or left <= 0:
                return job
            futures.wait([ending], min(left, POLL_SECONDS))

    def ending(self, id: str) -> Future[None]:
        """Done when this process stops work on the job. Take it before reading the job's status."""
        return self._queue.ending(id)

    def supersteps(self, id: str, offset: int, limit: int) -> Page[Superstep]:
        return self._store.supersteps(self.job(id).id, offset, limit)

    def rows(self, id: str) -> StoredResult:
        job = self.job(id)
        if job.algorithm == INGEST:
            raise Conflict(f"job {id} is an ingest, which has no rows: its summary is the graph")
        if job.status != "succeeded":
            raise Conflict(f"job {id} has no result: " + (job.error or f"it is {job.status}"))
        return open_result(self._home.jobs / job.id / "result")

    def _refresh_statuses(self) -> None:
        """Records the ends of jobs that are not yet recorded. A full disk must not keep us from reading."""
        try:
            self._queue.store_unrecorded()
            self._home.mark_orphaned_jobs()
        except PregelError:
            if not disk_space.is_full(self._home.folder):
                raise
