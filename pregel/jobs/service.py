"""The job service: it checks requests, records them, and hands them to the job queue."""

import contextlib
import copy
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, Self

from pregel.errors import Conflict, DamagedData, PregelError, UnknownJob
from pregel.jobs import disk_space
from pregel.jobs.column_changes import publish_column_change
from pregel.jobs.events import log_event
from pregel.jobs.graph_reader import GraphReader
from pregel.jobs.home import Home
from pregel.jobs.inputs import Inputs
from pregel.jobs.intake import Intake, NewJob
from pregel.jobs.job_queue import JobQueue
from pregel.jobs.job_reader import JobReader
from pregel.jobs.job_store import Idempotency
from pregel.jobs.new_jobs import NewJobs
from pregel.jobs.planning import Planner
from pregel.jobs.program_work import store_as_column
from pregel.jobs.pruning import prune
from pregel.jobs.resuming import Resumer
from pregel.jobs.takeover import take_over_jobs
from pregel.jobs.temporary import TemporaryJobs
from pregel.operations import models
from pregel.program import catalog
from pregel.schema.mentions import Interface
from pregel.schema.records import Algorithm, Graph, Job, Pruned, T, now
from pregel.settings import Settings
from pregel.storage import Location, owners
from pregel.storage.owners import new_id

CANCEL_SECONDS = 3


P = ParamSpec("P")


def _on_newest_version(
    method: Callable[Concatenate["Service", P], T],
) -> Callable[Concatenate["Service", P], T]:
    @functools.wraps(method)
    def retrying(self: "Service", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return self.graphs.on_newest_version(lambda: method(self, *arguments, **keywords))

    return retrying


class Service:
    """Its methods change the home folder, and its attributes `graphs` and `jobs` only read it.

    With `served`, the callers are remote, so only registered programs run and only `import_dir` is read.
    """

    def __init__(self, settings: Settings, served: bool = False) -> None:
        self.settings = settings
        self._served = served
        self._home = home = Home(settings)
        self._store, self._queue = home.store, JobQueue(home, settings, at_exit=self.close)
        self._temporary_jobs, self._makes_temporary_jobs = TemporaryJobs(), False
        self.jobs = JobReader(home, self._queue, self._temporary_jobs)
        self.graphs = GraphReader(home, self.jobs)
        self._catalog = catalog.Catalog(settings.program_dir)
        self._planner = Planner(home, served)
        self._intake = Intake(home, self._queue)
        self._new_jobs = NewJobs(home, self.jobs, self._planner, served)
        self._resumer = Resumer(home, self._queue, self._intake, self._planner, self._catalog, served)

    def close(self) -> None:
        """Jobs that have not ended become `interrupted`, after a checkpoint if they were running."""
        self._intake.closed.set()
        try:
            self._queue.close()
            self._planner.inline_workers.close()
        finally:
            if not self._served:  # Whoever closes a client, or stops a command, wants no server to carry on.
                with contextlib.suppress(PregelError):
                    self._store.set_aside(self._home.owner)
            self._home.release()

    def expecting(self, version: str) -> Self:
        """The same service, for a caller who has seen this version of a graph and means no other."""
        narrowed = copy.copy(self)
        narrowed.graphs = GraphReader(self._home, self.jobs, version)
        return narrowed

    def for_temporary_jobs(self) -> Self:
        """The same service, whose new jobs are unlisted, and are deleted once nobody asks about them."""
        narrowed = copy.copy(self)
        narrowed._makes_temporary_jobs = True
        return narrowed

    def algorithms(self) -> list[Algorithm]:
        return self._catalog.describe()

    def delete_graph(self, name: str) -> Graph:
        self.jobs.refresh()
        self.graphs.get(name)
        with self._store.writing():
            graph = self.graphs.get(name)
            for job in self._store.unfinished_jobs():
                if job.temporary:
                    continue  # It keeps its version of the graph until it ends.
                if job.graph_id == graph.id or (
                    job.graph == name
                    and job.graph_id
                    and self._lineage(job.graph_id) == self._lineage(graph.id)
                ):
                    raise Conflict(f"job {job.id}, which is {job.status}, needs {name!r}: cancel it first")
            self._store.remove_graph(graph.id)
        self._home.collect_garbage()
        return graph

    def staging(self) -> Path:
        """A new folder for files on their way to `make_graph`. The caller removes it."""
        folder = self._home.claim() / new_id()
        with disk_space.writing_to(self._home.folder):
            folder.mkdir()
        return folder

    def shared_with_nodes(self, staged: Path) -> Location:
        """Where Ray's tasks can write what belongs in a `staging` folder."""
        with disk_space.writing_to(self._home.folder):
            return owners.scratch_in(staged, self.settings) if self.settings.storage else staged

    def check_queue(self, idempotency_key: str | None = None) -> None:
        """Raises if the queue is full, unless the key already has its job."""
        self._intake.check_queue(idempotency_key)

    def already_submitted(self, idempotency: Idempotency | None) -> Job | None:
        return self._intake.already_submitted(idempotency)

    @_on_newest_version
    def make_graph(
        self,
        request: models.GraphOperation,
        inputs: Inputs,
        graph: str | None = None,
        idempotency: Idempotency | None = None,
    ) -> Job:
        """Queues an ingest, or an operation on the graph of that name."""
        if earlier := self.already_submitted(idempotency):
            return earlier
        new = self._new_jobs.graph(request, inputs, graph, self.graphs)
        if isinstance(request, models.Ingest) and not self._served:
            self.jobs.refresh()
            if earlier := self._resumer.same_interrupted_ingest(new):
                return self.resume(earlier.id, models.Resume())
        return self._accept(new, idempotency)

    @_on_newest_version
    def submit(
        self,
        request: models.Run,
        program: type | str | None = None,
        interface: Interface = "rest",
        idempotency: Idempotency | None = None,
    ) -> Job:
        """Queues a run. `program` is the caller's own, as a class or FILE.py[:Class]."""
        if earlier := self.already_submitted(idempotency):
            return earlier
        if program is None:
            code = self._catalog.get(request.algorithm)
        else:
            code = catalog.from_file(program) if isinstance(program, str) else catalog.from_class(program)
        return self._accept(self._new_jobs.run(request, code, interface, self.graphs), idempotency)

    @_on_newest_version
    def match(self, graph: str, request: models.Match, idempotency: Idempotency | None = None) -> Job:
        """Queues a search for a pattern."""
        if earlier := self.already_submitted(idempotency):
            return earlier
        return self._accept(self._new_jobs.match(request, self.graphs.get(graph)), idempotency)

    def run_here(self, id: str) -> None:
        """Runs a job that was submitted with `compiled=False`, if its turn has come. It ignores any other."""
        self._queue.run_here(id)

    def cancel(self, id: str) -> Job:
        """Waits a moment for a running job to stop."""
        self.jobs.get(id)
        with self._store.writing():
            job = self._store.job(id)
            if job.status in ("succeeded", "failed"):
                raise Conflict(f"job {id} cannot be cancelled: it has already {job.status}")
            self._store.ask_to_cancel(id)
            if job.status in ("queued", "interrupted"):
                job.status, job.finished = "cancelled", now()
                self._store.update_job(job)
                log_event(job, "cancelled")
        self._queue.drop(id)
        try:
            job = self.jobs.get(id, CANCEL_SECONDS)
        except UnknownJob:  # A client that waited for its ingest has deleted the record already.
            job.status, job.finished = "cancelled", now()
        self._home.collect_garbage()
        return job

    def resume(self, id: str, request: models.Resume) -> Job:
        return self._resumer.resume(self.jobs.get(id), request)

    def resume_all(self) -> None:
        """Takes up the jobs that other processes have left, now and for as long as this service is open.

        For as long, it also discards the temporary jobs that nobody asks about any more.
        """
        self._intake.claim()
        take_over_jobs(self._home, lambda id: self.resume(id, models.Resume()), self._intake.closed)
        threading.Thread(
            target=self._temporary_jobs.keep_discarding,
            args=[self._discard, self._intake.closed],
            name="pregel-temporary",
            daemon=True,
        ).start()

    @_on_newest_version
    def store(self, id: str, request: models.Store) -> Graph:
        """Keeps a finished job's result on its graph, as the option `store` would have."""
        (graph, result), job = self.jobs.result_on_its_graph(id), self.jobs.get(id)
        self._intake.claim()
        return store_as_column(self._home, job, graph, result, request)

    @_on_newest_version
    def change_column(self, name: str, request: models.ColumnChange) -> Graph:
        """Drops or renames a column of the graph."""
        graph = self.graphs.get(name)
        self._intake.claim()
        return publish_column_change(self._home, graph, request)

    def prune(self, request: models.Prune) -> Pruned:
        self.jobs.refresh()
        return prune(self._home, request)

    def delete_job(self, id: str) -> Job:
        self.jobs.get(id)
        with self._store.writing():
            job = self._store.job(id)
            if job.active:
                raise Conflict(f"job {id} is {job.status}: cancel it first")
            self._store.remove_job(id)
        log_event(job, "deleted")
        self._home.collect_garbage()
        return job

    def _accept(self, new: NewJob, idempotency: Idempotency | None) -> Job:
        new.job.temporary = self._makes_temporary_jobs
        job = self._intake.accept(new, idempotency)
        if job.temporary:
            self._temporary_jobs.add(job.id)
        return job

    def _discard(self, id: str) -> None:
        if self.jobs.get(id).active:
            self.cancel(id)
        self.delete_job(id)

    def _lineage(self, graph_id: str) -> str:
        try:
            return self._home.graph(graph_id).lineage
        except DamagedData:  # A damaged graph must still be deletable.
            return graph_id
