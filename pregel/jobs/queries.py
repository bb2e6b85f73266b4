"""The half of the job service that reads graphs, jobs and results."""

import copy
import functools
import time
from collections.abc import Callable, Mapping
from concurrent import futures
from concurrent.futures import Future
from typing import Concatenate, ParamSpec, Self, TypeVar, get_args

import pyarrow as pa

from pregel.engine.results.stored import StoredResult, open_result
from pregel.errors import Conflict, DamagedData, PregelError
from pregel.graph.completion import complete
from pregel.graph.keys import KEYS
from pregel.graph.stored import StoredGraph
from pregel.jobs import disk_space, exploring
from pregel.jobs.home import Home
from pregel.jobs.job_queue import JobQueue
from pregel.jobs.neighbors import neighbors
from pregel.jobs.versions import current_version
from pregel.operations.groups import groups
from pregel.operations.tables import Selection, bare_edges
from pregel.program.model import Direction
from pregel.records import (
    Drawing,
    Graph,
    GroupsRequest,
    Job,
    Key,
    Neighbor,
    Page,
    Status,
    Superstep,
    T,
    checked,
)

P = ParamSpec("P")
Q = TypeVar("Q", bound="Queries")

POLL_SECONDS = 0.1  # Only the jobs of other processes are polled, since our own signal their end.


def on_newest_version(method: Callable[Concatenate[Q, P], T]) -> Callable[Concatenate[Q, P], T]:
    """Tries again if a job published another version of a graph, and deleted the old, while this read it."""

    @functools.wraps(method)
    def retrying(self: Q, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        while True:
            versions = self._store.graph_ids()
            try:
                return method(self, *arguments, **keywords)
            except (DamagedData, Conflict, FileNotFoundError):
                if self._store.graph_ids() == versions:
                    raise

    return retrying


class Queries:
    def __init__(self, home: Home, queue: JobQueue) -> None:
        self._home = home
        self._store = home.store
        self._queue = queue
        self._expected: str | None = None

    def expecting(self, version: str | None) -> Self:
        """The same service, for a caller who has seen this version of a graph and means no other."""
        narrowed = copy.copy(self)
        narrowed._expected = version
        return narrowed

    def graphs(self, offset: int, limit: int) -> Page[Graph]:
        self._refresh_statuses()
        return self._store.graphs(offset, limit)

    def graph(self, name: str | None) -> Graph:
        graph = self._store.graph(name)
        if self._expected not in (None, graph.id):
            raise Conflict(f"{graph.name!r} has been changed or replaced since you saw it: look at it again")
        return graph

    @on_newest_version
    def neighbors(
        self, name: str, vertex: Key, direction: Direction, offset: int, limit: int
    ) -> Page[Neighbor]:
        return neighbors(self._stored(self.graph(name)), vertex, direction, offset, limit)

    @on_newest_version
    def selection(self, name: str | None, edges: bool, where: str | None, degrees: bool = False) -> Selection:
        return Selection(self._stored(self.graph(name)), edges, where, degrees)

    def table(self, name: str | None, edges: bool, where: str | None) -> pa.RecordBatchReader:
        return self.selection(name, edges, where).reader()

    @on_newest_version
    def bare_edges(self, name: str) -> pa.RecordBatchReader:
        return bare_edges(self._stored(self.graph(name)))

    @on_newest_version
    def groups(self, name: str, by: str, aggregate: Mapping[str, str]) -> pa.Table:
        asked = checked(GroupsRequest, {"by": by, "aggregate": aggregate})
        return groups(self._stored(self.graph(name)), asked.by, asked.aggregate)

    @on_newest_version
    def complete_in_graph(self, name: str, text: str, limit: int) -> list[Key]:
        return list(complete(self._stored(self.graph(name)), text, limit).to_pylist())

    def complete_in_result(self, id: str, text: str, limit: int) -> list[Key]:
        return list(complete(self.rows(id), text, limit).to_pylist())

    @on_newest_version
    def neighborhood(self, name: str, vertex: Key) -> Drawing:
        return exploring.neighborhood(self._stored(self.graph(name)), vertex)

    @on_newest_version
    def graph_map(self, name: str, by: str, group: int | None) -> Drawing:
        return exploring.groups_of(self._stored(self.graph(name)), by, None, group)

    @on_newest_version
    def result_map(self, id: str, by: str, group: int | None) -> Drawing:
        graph, result = self._result_on_its_graph(id)
        return exploring.groups_of(graph, by, result, group)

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
        if job.makes_graph:
            kind = "an operation" if job.operation else "an ingest"
            raise Conflict(f"job {id} is {kind}, which has no rows: its summary is the graph")
        if job.status != "succeeded":
            raise Conflict(f"job {id} has no result: " + (job.error or f"it is {job.status}"))
        return open_result(self._home.job_files(job.id) / "result")

    def _result_on_its_graph(self, id: str) -> tuple[StoredGraph, StoredResult]:
        """A job's result, and the present version of its graph, which must still have the same vertices."""
        result, job = self.rows(id), self.job(id)
        graph = current_version(self._home, job.graph, job.lineage or str(job.graph_id))
        if graph.checksums[KEYS] != result.checksums[KEYS]:
            raise Conflict(f"{job.graph!r} has gained vertices since the job ran: run it again")
        return graph, result

    def _stored(self, graph: Graph) -> StoredGraph:
        return self._home.graph(graph.id)

    def _refresh_statuses(self) -> None:
        """Records the ends of jobs that are not yet recorded. A full disk must not keep us from reading."""
        try:
            self._queue.store_unrecorded()
            self._home.mark_orphaned_jobs()
        except PregelError:
            if not disk_space.is_full(self._home.folder):
                raise
