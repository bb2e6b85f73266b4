"""The job service: it checks requests, records them, and hands them to the job queue.

Ingest is imported where it is first needed, so that looking at records and results does not load numba.
"""

import contextlib
import copy
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self

from pregel import storage
from pregel.engine.plan import parameter_file
from pregel.errors import BadParameter, Conflict, DamagedData, Forbidden, PregelError, QueueFull, UnknownJob
from pregel.jobs import disk_space, parts
from pregel.jobs.admission import Demand
from pregel.jobs.column_changes import publish_column_change
from pregel.jobs.events import log_event
from pregel.jobs.graph_reader import GraphReader
from pregel.jobs.home import Home
from pregel.jobs.inputs import UPLOADS, Inputs
from pregel.jobs.job_queue import JobQueue, Work
from pregel.jobs.job_reader import JobReader
from pregel.jobs.job_store import Idempotency
from pregel.jobs.planning import Planner
from pregel.jobs.program_work import store_as_column
from pregel.jobs.pruning import prune
from pregel.jobs.run_checks import check_run
from pregel.jobs.takeover import take_over_jobs
from pregel.mapreduce.shuffle import write_buckets
from pregel.operations import models
from pregel.process import garbage_collection
from pregel.program import catalog
from pregel.program.code import Code
from pregel.schema.mentions import Interface
from pregel.schema.options import checked
from pregel.schema.records import INGEST, Algorithm, Graph, Job, Pruned, T, now
from pregel.settings import Settings
from pregel.storage import Location, owners
from pregel.storage.owners import new_id

CANCEL_SECONDS = 3
CODE = "code"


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
        self.jobs = JobReader(home, self._queue)
        self.graphs = GraphReader(home, self.jobs)
        self._catalog = catalog.Catalog(settings.program_dir)
        self._planner = Planner(home, served)
        self._closed = threading.Event()

    def close(self) -> None:
        """Jobs that have not ended become `interrupted`, after a checkpoint if they were running."""
        self._closed.set()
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

    def algorithms(self) -> list[Algorithm]:
        return self._catalog.describe()

    def delete_graph(self, name: str) -> Graph:
        self.jobs.refresh()
        self.graphs.get(name)
        with self._store.writing():
            graph = self.graphs.get(name)
            for job in self._store.unfinished_jobs():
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
        full = self._store.queued(self._home.owner) >= self.settings.max_queued
        if full and not (idempotency_key and self._store.submitted_with(idempotency_key)):
            raise QueueFull(f"{self.settings.max_queued} jobs are waiting already: try again later")

    @_on_newest_version
    def make_graph(
        self,
        request: models.GraphOperation,
        inputs: Inputs,
        graph: str | None = None,
        idempotency: Idempotency | None = None,
    ) -> Job:
        """Queues an ingest, or an operation on the graph of that name."""
        with garbage_collection.importing():
            from pregel.ingest.folders import default_name
            from pregel.jobs import graph_work

        if earlier := self.already_submitted(idempotency):
            return earlier
        source = None if isinstance(request, models.Ingest) else self.graphs.get(graph)
        stored: dict[str, Any] = {"served": self._served}
        if self._served:
            import_dir = self.settings.import_dir
            inputs = inputs.imported(storage.locate(import_dir, self.settings) if import_dir else None)
            stored["max_unpack_ratio"] = self.settings.max_unpack_ratio
        version = self._home.graph(source.id) if source else None
        with inputs.reading():
            request.check(
                models.Sources(version, inputs.edges, inputs.vertices, stored.get("max_unpack_ratio"))
            )
        if isinstance(request, models.Ingest):
            name = request.name or request.wiki or default_name(inputs.edges)
            request = checked(models.Ingest, request.model_dump() | {"name": name})
            stored["replace"] = request.replace
            if self.graphs.expected:  # This raises if the graph to replace is not the one that was seen.
                self.graphs.get(request.name)
        graph_work.check_name(self._home, request)
        job = Job(
            id=new_id(),
            algorithm=request.verb,
            graph=source.name if source else str(request.destination.name),
            graph_id=source.id if source else None,
            lineage=version.lineage if version else None,
            operation=source is not None,
            params=request.model_dump(exclude=None if source else {"name", "replace"}, exclude_none=True),
            created=now(),
        )
        folder = self._home.jobs / job.id
        stored |= inputs.moved_to(folder / UPLOADS).to_stored()
        if earlier := self._same_interrupted_ingest(job, stored):
            return self.resume(earlier.id, models.Resume())

        def fill_folder() -> None:
            if source:
                self._require_version(source)
            if inputs.staged:
                folder.mkdir()
                storage.publish(inputs.staged, folder / UPLOADS)
                for inner in filter(Path.is_dir, [self._home.jobs, *folder.rglob("*")]):
                    storage.fsync(inner)

        return self._accept(
            job, stored, self._planner.graph(job, stored, inputs.size()), fill_folder, idempotency
        )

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
        if code.name == INGEST:
            raise BadParameter(f"{INGEST!r} is the name of the jobs that make graphs: rename the program")
        if interface == "python":
            request.refuse_shared_names(code.declaration.parameters)
        graph = self.graphs.get(request.graph)
        job, part, columns = check_run(request, code, graph, self._home, self.jobs.rows)
        stored = request.model_dump(exclude={"algorithm", "graph", "params", "compiled", *parts.OPTIONS})
        if in_caller := isinstance(request, models.ClientRun) and not request.compiled:
            stored["compiled"] = job.compiled = False

        def fill_folder() -> None:
            self._require_version(graph)
            owners.make(self._home.jobs / job.id, f"jobs/{job.id}", self.settings)
            code.save(self._home.jobs / job.id / CODE)
            storage.fsync(self._home.jobs)
            for name, cells in columns.items():
                write_buckets(file := parameter_file(files, name), [cells])
                storage.sync(file)

        files = owners.future_contents(self._home.jobs / job.id, f"jobs/{job.id}", self.settings)
        work, demand = self._planner.program(job, stored, code, files, part)
        return self._accept(
            job, stored, (work, demand._replace(in_caller=in_caller)), fill_folder, idempotency
        )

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
        job = planned = _interrupted(self.jobs.get(id))
        stored = self._store.request(id)
        rewritten = None
        if job.makes_graph:
            inputs = Inputs.from_stored(stored, self._home.jobs / job.id, self.settings)
            # Up to version 0.2, a table in memory was written to its process's folder, and went with that.
            gone = any(storage.is_within(path, self._home.folder / "owners") for path in inputs.paths)
            if gone or (self._served and inputs.paths and not stored["served"]):
                raise Conflict(f"the input of job {id} is not at hand: delete the job, and ingest again")
            work = self._planner.graph(job, stored, inputs.size())
        else:
            code = Code.load(self._home.jobs / job.id / CODE)
            if self._served and not code.registered:
                raise Forbidden(f"job {id} runs a user's own code: resume it without the server")
            stored |= request.model_dump(exclude_none=True)
            current = self._catalog.current(code)
            rewritten = None if code.same_program(current) else current
            part = parts.choose(self._home.graph(job.graph_id), **job.part)
            work = self._planner.program(job, stored, current, self._home.job_files(id), part)
        self._claim()
        with self._store.writing():
            job = _interrupted(self._store.job(id))
            job.status, job.workers, job.error, job.error_type = "queued", [], None, None
            job.restarts, job.stopped_by = job.restarts + 1, None
            if rewritten:
                self._start_again(job, rewritten)
            job.engine = planned.engine
            self._store.reassign(id, stored, self._home.owner)
            self._store.update_job(job)
        self._queue.add(job, *work)
        return job

    def resume_all(self) -> None:
        """Takes up the jobs that other processes have left, now and for as long as this service is open."""
        self._claim()
        take_over_jobs(self._home, lambda id: self.resume(id, models.Resume()), self._closed)

    @_on_newest_version
    def store(self, id: str, request: models.Store) -> Graph:
        """Keeps a finished job's result on its graph, as the option `store` would have."""
        (graph, result), job = self.jobs.result_on_its_graph(id), self.jobs.get(id)
        self._claim()
        return store_as_column(self._home, job, graph, result, request)

    @_on_newest_version
    def change_column(self, name: str, request: models.ColumnChange) -> Graph:
        """Drops or renames a column of the graph."""
        graph = self.graphs.get(name)
        self._claim()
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

    def _accept(
        self,
        job: Job,
        stored: dict[str, Any],
        work: tuple[Work, Demand],
        fill_folder: Callable[[], None],
        idempotency: Idempotency | None,
    ) -> Job:
        """Records and queues a job that has passed its checks. `fill_folder` fills its folder."""
        self._claim()
        with self._store.writing():
            if earlier := self.already_submitted(idempotency):
                return earlier
            self.check_queue()
            with disk_space.writing_to(self._home.folder):
                fill_folder()
            self._store.add_job(job, stored, self._home.owner, idempotency)
        self._queue.add(job, *work)
        return job

    def _same_interrupted_ingest(self, job: Job, stored: dict[str, Any]) -> Job | None:
        """Whoever repeats the command of an interrupted ingest wants that ingest to go on."""
        if job.algorithm != INGEST or self._served:
            return None
        self.jobs.refresh()
        for earlier in self._store.interrupted_jobs():
            if (earlier.algorithm, earlier.graph) != (INGEST, job.graph):
                continue
            # The model fills in the options that did not exist when the earlier job was recorded.
            has_same_options = dict(models.Ingest(**earlier.params)) == dict(models.Ingest(**job.params))
            if has_same_options and self._store.request(earlier.id) == stored:
                return earlier
        return None

    def _start_again(self, job: Job, code: Code) -> None:
        """Gives a job the new code of a built-in, to which the old code's checkpoints would mean nothing.

        The checkpoints go first, so that a crash in between never leaves them beside the new code.
        """
        folder = self._home.jobs / job.id
        with disk_space.writing_to(self._home.folder):
            for stale in [entry for entry in self._home.job_files(job.id).iterdir() if entry.is_dir()]:
                storage.remove_tree(stale)
            code.save(folder / CODE)
        warning = (
            f"{code.name} started again from superstep 0, because its built-in code or Python has changed"
        )
        log_event(job, "restarted", warning)
        job.supersteps, job.resumed_from, job.warnings = 0, None, [warning]
        self._store.forget_supersteps(job.id, 0)

    def _claim(self) -> None:
        if self._closed.is_set():
            raise Conflict("this client or server has been closed, and takes no more jobs")
        self._home.claim()

    def already_submitted(self, idempotency: Idempotency | None) -> Job | None:
        if idempotency is None or (found := self._store.submitted_with(idempotency.key)) is None:
            return None
        id, fingerprint = found
        if fingerprint != idempotency.fingerprint:
            raise BadParameter(f"this Idempotency-Key came with another request, job {id}: use a new key")
        return self._store.job(id)

    def _lineage(self, graph_id: str) -> str:
        try:
            return self._home.graph(graph_id).lineage
        except DamagedData:  # A damaged graph must still be deletable.
            return graph_id

    def _require_version(self, graph: Graph) -> None:
        if graph.id not in self._store.needed_graphs():
            raise Conflict(f"{graph.name!r} was replaced or deleted a moment ago: submit the job again")


def _interrupted(job: Job) -> Job:
    if job.status != "interrupted":
        raise Conflict(f"job {job.id} has the status {job.status}: only an interrupted job can be resumed")
    return job
