"""Reads the records and results of a home's jobs, with their statuses brought up to date."""

import time
from concurrent import futures
from concurrent.futures import Future
from typing import get_args

from pregel.engine.results.matches import StoredMatches
from pregel.engine.results.stored import StoredResult, open_result
from pregel.engine.results.stored_table import PagedRows, StoredTable
from pregel.errors import Conflict, PregelError, no_tables, no_vertex_rows
from pregel.graph.keys import KEYS
from pregel.graph.stored import StoredGraph
from pregel.jobs import disk_space
from pregel.jobs.found_paths import path_directions
from pregel.jobs.home import Home
from pregel.jobs.job_queue import JobQueue
from pregel.jobs.temporary import TemporaryJobs
from pregel.jobs.versions import current_version
from pregel.schema.records import HopDirection, Job, Page, Status, Superstep
from pregel.storage import Location

POLL_SECONDS = 0.1  # Only the jobs of other processes are polled, since our own signal their end.


class JobReader:
    def __init__(self, home: Home, queue: JobQueue, temporary: TemporaryJobs) -> None:
        self._home, self._store, self._queue, self._temporary = home, home.store, queue, temporary

    def counts(self) -> dict[str, int]:
        """By status."""
        self.refresh()
        return dict.fromkeys(get_args(Status), 0) | self._store.job_counts()

    def page(self, offset: int, limit: int) -> Page[Job]:
        self.refresh()
        unrecorded = dict(self._queue.unrecorded)
        page = self._store.jobs(offset, limit)
        return Page(items=[unrecorded.get(job.id, job) for job in page.items], total=page.total)

    def get(self, id: str, wait: float = 0) -> Job:
        """The job, as soon as its status is final or `wait` seconds have passed."""
        deadline = time.monotonic() + wait
        while True:
            ending = self.ending(id)
            self._temporary.note_asked(id)
            self.refresh()
            job = self._queue.unrecorded.get(id) or self._store.job(id)
            left = deadline - time.monotonic()
            if job.final or left <= 0:
                return job
            futures.wait([ending], min(left, POLL_SECONDS))

    def ending(self, id: str) -> Future[None]:
        """Done when this process stops work on the job. Take it before reading the job's status."""
        return self._queue.ending(id)

    def supersteps(self, id: str, offset: int, limit: int) -> Page[Superstep]:
        return self._store.supersteps(self.get(id).id, offset, limit)

    def rows(self, id: str) -> PagedRows:
        """The rows of a run or of a match."""
        job = self.get(id)
        folder = self._result_folder(job)
        return StoredMatches(folder) if job.is_match else open_result(folder)

    def vertex_rows(self, id: str) -> StoredResult:
        """The result of a run, which has a row for each vertex."""
        if (job := self.get(id)).is_match:
            raise no_vertex_rows(id)
        return open_result(self._result_folder(job))

    def table(self, id: str, name: str) -> StoredTable:
        if self.get(id).is_match:
            raise no_tables(id)
        return self.vertex_rows(id).table(name)

    def result_on_its_graph(self, id: str) -> tuple[StoredGraph, StoredResult]:
        """A job's result, and the present version of its graph, which must still have the same vertices."""
        result, job = self.vertex_rows(id), self.get(id)
        graph = current_version(self._home, job.graph, job.lineage or str(job.graph_id))
        if graph.checksums[KEYS] != result.graph_keys:
            raise Conflict(f"{job.graph!r} has gained vertices since the job ran: run it again")
        return graph, result

    def present_graph(self, job: Job) -> StoredGraph | None:
        """The present version of a job's graph, unless that has been deleted or replaced."""
        try:
            return current_version(self._home, job.graph, job.lineage or str(job.graph_id))
        except Conflict:
            return None

    def path_directions(self, id: str) -> list[HopDirection]:
        return path_directions(self._home, self.get(id))

    def refresh(self) -> None:
        """Records the ends of jobs that are not yet recorded. A full disk must not keep us from reading."""
        try:
            self._queue.store_unrecorded()
            self._home.mark_orphaned_jobs()
        except PregelError:
            if not disk_space.is_full(self._home.folder):
                raise

    def _result_folder(self, job: Job) -> Location:
        if job.makes_graph:
            kind = "an operation" if job.operation else "an ingest"
            raise Conflict(f"job {job.id} is {kind}, which has no rows: its summary is the graph")
        if job.status != "succeeded":
            raise Conflict(f"job {job.id} has no result: " + (job.error or f"it is {job.status}"))
        return self._home.job_files(job.id) / "result"
