"""The half of the job service that only looks: at graphs, jobs and results."""

import time
from concurrent import futures
from concurrent.futures import Future
from typing import get_args

import pyarrow as pa

from pregel.engine.result import StoredResult
from pregel.errors import Conflict, PregelError
from pregel.graph.stored import StoredGraph
from pregel.graph.table import read_edges
from pregel.jobs import room
from pregel.jobs.home import Home
from pregel.jobs.lanes import Lanes
from pregel.jobs.neighbors import neighbors
from pregel.program.model import Direction
from pregel.records import INGEST, Graph, Job, Key, Neighbor, Page, Status, Superstep

POLL_SECONDS = 0.1  # only for the jobs of other processes: our own signal their end


class Queries:
    def __init__(self, home: Home, lanes: Lanes) -> None:
        self._home = home
        self._ledger = home.ledger
        self._lanes = lanes

    def graphs(self, offset: int, limit: int) -> Page[Graph]:
        self._catch_up()
        return self._ledger.graphs(offset, limit)

    def graph(self, name: str | None) -> Graph:
        return self._ledger.graph(name)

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
        self._catch_up()
        return dict.fromkeys(get_args(Status), 0) | self._ledger.job_counts()

    def jobs(self, offset: int, limit: int) -> Page[Job]:
        self._catch_up()
        unrecorded = dict(self._lanes.unrecorded)
        page = self._ledger.jobs(offset, limit)
        return Page(items=[unrecorded.get(job.id, job) for job in page.items], total=page.total)

    def job(self, id: str, wait: float = 0) -> Job:
        deadline = time.monotonic() + wait
        while True:
            ending = self.ending(id)
            self._catch_up()
            job = self._lanes.unrecorded.get(id) or self._ledger.job(id)
            left = deadline - time.monotonic()
            if job.final or left <= 0:
                return job
            futures.wait([ending], min(left, POLL_SECONDS))

    def ending(self, id: str) -> Future[None]:
        """Done when this process stops work on the job. Take it before reading the job's status."""
        return self._lanes.ending(id)

    def supersteps(self, id: str, offset: int, limit: int) -> Page[Superstep]:
        return self._ledger.supersteps(self.job(id).id, offset, limit)

    def rows(self, id: str) -> StoredResult:
        job = self.job(id)
        if job.algorithm == INGEST:
            raise Conflict(f"job {id} is an ingest, which has no rows: its summary is the graph")
        if job.status != "succeeded":
            raise Conflict(f"job {id} has no result: " + (job.error or f"it is {job.status}"))
        return StoredResult(self._home.jobs / job.id / "result")

    def _catch_up(self) -> None:
        """Records the ends of jobs. What is stored can still be read while the disk has no room for that."""
        try:
            self._lanes.record_ends()
            self._home.notice_deaths()
        except PregelError:
            if not room.is_full(self._home.folder):
                raise
