"""The job service: it checks requests, records them, and hands them to the job queue.

Ingest is imported where it is first needed, so that looking at records and results does not load numba.
"""

import logging
import shutil
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pregel.engine import coordinator
from pregel.engine.plan import Plan
from pregel.errors import BadInput, BadParameter, Conflict, Forbidden, PregelError, QueueFull, UnknownJob
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.jobs import disk_space, engine_choice, imports
from pregel.jobs.events import log_event
from pregel.jobs.home import Home, new_id
from pregel.jobs.job_queue import JobQueue, Work
from pregel.jobs.job_store import Idempotency
from pregel.jobs.queries import Queries
from pregel.program import catalog, misspellings, parameters
from pregel.program.code import Code
from pregel.records import (
    INGEST,
    Algorithm,
    Graph,
    IngestRequest,
    Job,
    JobRequest,
    ResumeRequest,
    checked,
    now,
)
from pregel.settings import Settings

CANCEL_SECONDS = 3
CODE = "code"
UPLOADS = "uploads"


class Service(Queries):
    """Implements `Backend`. With `served`, its callers are remote, and it runs only registered programs."""

    def __init__(self, settings: Settings, served: bool = False) -> None:
        self.settings = settings
        self._served = served
        home = Home(settings.home)
        super().__init__(home, JobQueue(home, settings, at_exit=self.close))
        self._catalog = catalog.Catalog(settings.program_dir)
        self._inline_workers = coordinator.InlineWorkers()
        self._closed = threading.Event()

    def close(self) -> None:
        """Jobs that have not ended become `interrupted`, after a checkpoint if they were running."""
        self._closed.set()
        try:
            self._queue.close()
            self._inline_workers.close()
        finally:
            self._home.release()

    def algorithms(self) -> list[Algorithm]:
        return [Algorithm(**description._asdict()) for description in self._catalog.describe()]

    def delete_graph(self, name: str) -> Graph:
        self._refresh_statuses()
        self.graph(name)
        with self._store.writing():
            graph = self.graph(name)
            for job in self._store.unfinished_jobs():
                if job.graph_id == graph.id:
                    raise Conflict(f"job {job.id}, which is {job.status}, needs {name!r}: cancel it first")
            self._store.remove_graph(graph.id)
        self._home.collect_garbage()
        return graph

    def staging(self) -> Path:
        """A new folder for files on their way to `ingest`."""
        folder = self._home.claim() / new_id()
        with disk_space.writing_to(self._home.folder):
            folder.mkdir()
        return folder

    def check_queue(self, idempotency_key: str | None = None) -> None:
        """Raises if the queue is full, unless the key already has its job."""
        full = self._store.queued(self._home.owner) >= self.settings.max_queued
        if full and not (idempotency_key and self._store.submitted_with(idempotency_key)):
            raise QueueFull(f"{self.settings.max_queued} jobs are waiting already: try again later")

    def ingest(
        self,
        source: list[Path],
        request: IngestRequest,
        staged: Path | None = None,
        idempotency: Idempotency | None = None,
    ) -> Job:
        """If the source's files are in a `staging` folder, the job takes it over.

        Otherwise a server looks for them in its `import_dir`.
        """
        from pregel.ingest import options
        from pregel.jobs.work import refuse_taken_name, without_upload_folders

        if earlier := self._already_submitted(idempotency):
            return earlier
        stored: dict[str, Any] = {"replace": request.replace, "served": self._served}
        if self._served:
            stored["max_unpack_ratio"] = self.settings.max_unpack_ratio
            if not staged:
                source = [imports.inside(self.settings.import_dir, path) for path in source]
                stored["import_dir"] = str(self.settings.import_dir)
        reading = request.model_dump(exclude={"name", "replace"}, exclude_none=True)
        try:
            bound = {"max_unpack_ratio": stored.get("max_unpack_ratio")}
            options.check(source, checked(options.IngestOptions, reading | bound))
        except BadInput as error:
            raise without_upload_folders(error, source, staged) if staged else error from None
        name = request.name or options.default_name(source)
        checked(IngestRequest, {"name": name})
        refuse_taken_name(self._home, name, request.replace)

        job = Job(id=new_id(), algorithm=INGEST, graph=name, graph_id=None, params=reading, created=now())
        folder = self._home.jobs / job.id
        if staged:
            source = [folder / UPLOADS / path.relative_to(staged) for path in source]
        stored["paths"] = list(map(str, source))

        def fill_folder() -> None:
            if staged:
                folder.mkdir()
                staged.rename(folder / UPLOADS)

        return self._accept(job, stored, self._ingest_work(job, stored, source), fill_folder, idempotency)

    def submit(
        self,
        request: JobRequest,
        own: type | str | None = None,
        keywords: Mapping[str, Any] | None = None,
        idempotency: Idempotency | None = None,
    ) -> Job:
        if earlier := self._already_submitted(idempotency):
            return earlier
        if own is None:
            code = self._catalog.get(request.algorithm)
        else:
            code = catalog.from_file(own) if isinstance(own, str) else catalog.from_class(own)
        if code.name == INGEST:
            raise BadParameter(f"{INGEST!r} is the name of the jobs that make graphs: rename the program")
        if keywords:
            request = request.with_keywords(keywords, code.declaration.parameters)
        graph = self.graph(request.graph)
        params = parameters.check(code, request.params, Keys(StoredGraph(self._home.graphs / graph.id)))
        job = Job(
            id=new_id(),
            algorithm=code.name,
            graph=graph.name,
            graph_id=graph.id,
            params=params,
            warnings=misspellings.warnings_for(code.name, code.declaration, params),
            created=now(),
        )
        stored = request.model_dump(exclude={"algorithm", "graph", "params"})

        def fill_folder() -> None:
            if graph.id not in self._store.needed_graphs():
                raise Conflict(f"{graph.name!r} was replaced or deleted a moment ago: submit the job again")
            (self._home.jobs / job.id).mkdir()
            code.save(self._home.jobs / job.id / CODE)

        return self._accept(job, stored, self._program_work(job, stored, code), fill_folder, idempotency)

    def cancel(self, id: str) -> Job:
        """Waits a moment for a running job to stop."""
        self.job(id)
        with self._store.writing():
            job = self._store.job(id)
            if job.status in ("succeeded", "failed"):
                raise Conflict(f"job {id} cannot be cancelled: it has already {job.status}")
            self._store.ask_to_cancel(id)
            if job.status in ("queued", "interrupted"):
                job.status, job.finished = "cancelled", now()
                self._store.update_job(job)
                log_event(job, "cancelled")
        try:
            job = self.job(id, CANCEL_SECONDS)
        except UnknownJob:  # A client that waited for its ingest has deleted the record already.
            job.status, job.finished = "cancelled", now()
        self._home.collect_garbage()
        return job

    def resume(self, id: str, request: ResumeRequest) -> Job:
        job = planned = _interrupted(self.job(id))
        stored = self._store.request(id)
        rewritten = None
        if job.algorithm == INGEST:
            if self._served and not stored["served"]:
                raise Conflict(f"the input of job {id} is not at hand: delete the job, and ingest again")
            work = self._ingest_work(job, stored, [Path(path) for path in stored["paths"]])
        else:
            code = Code.load(self._home.jobs / job.id / CODE)
            if self._served and not code.registered:
                raise Forbidden(f"job {id} runs a user's own code: resume it without the server")
            stored |= request.model_dump(exclude_none=True)
            current = self._catalog.current(code)
            rewritten = None if code.same_program(current) else current
            work = self._program_work(job, stored, current)
        self._claim()
        with self._store.writing():
            job = _interrupted(self._store.job(id))
            job.status, job.workers, job.error, job.error_type = "queued", [], None, None
            if rewritten:
                self._start_again(job, rewritten)
            job.engine = planned.engine
            self._store.reassign(id, stored, self._home.owner)
            self._store.update_job(job)
        self._queue.add(job, work)
        return job

    def resume_all(self) -> None:
        """Takes up, oldest first, the jobs that earlier processes left."""
        self._claim()
        self._home.mark_orphaned_jobs()
        for job in self._store.unfinished_jobs():
            if job.status == "interrupted":
                try:
                    self.resume(job.id, ResumeRequest())
                except PregelError as error:
                    log_event(job, "stranded", str(error), logging.WARNING)

    def delete_job(self, id: str) -> Job:
        self.job(id)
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
        work: Work,
        fill_folder: Callable[[], None],
        idempotency: Idempotency | None,
    ) -> Job:
        """Records and queues a job that has passed its checks. `fill_folder` fills its folder."""
        self._claim()
        with self._store.writing():
            if earlier := self._already_submitted(idempotency):
                return earlier
            self.check_queue()
            with disk_space.writing_to(self._home.folder):
                fill_folder()
            self._store.add_job(job, stored, self._home.owner, idempotency)
        self._queue.add(job, work)
        return job

    def _start_again(self, job: Job, code: Code) -> None:
        """Gives a job the new code of a built-in, to which the old code's checkpoints would mean nothing.

        The checkpoints go first, so that a crash in between never leaves them beside the new code.
        """
        folder = self._home.jobs / job.id
        with disk_space.writing_to(self._home.folder):
            for stale in filter(Path.is_dir, list(folder.iterdir())):
                shutil.rmtree(stale)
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

    def _already_submitted(self, idempotency: Idempotency | None) -> Job | None:
        if idempotency is None or (found := self._store.submitted_with(idempotency.key)) is None:
            return None
        id, fingerprint = found
        if fingerprint != idempotency.fingerprint:
            raise BadParameter(f"this Idempotency-Key came with another request, job {id}: use a new key")
        return self._store.job(id)

    def _program_work(self, job: Job, stored: dict[str, Any], code: Code) -> Work:
        from pregel.jobs.work import ProgramWork

        plan = Plan(
            code, job.params, self._home.graphs / str(job.graph_id), self._home.jobs / job.id, **stored
        )
        graph = StoredGraph(plan.graph)
        small = graph.vertices + graph.edges <= engine_choice.INLINE_GRAPH_SIZE
        settings = self._choose_engine(job, stored, small)
        coordinator.check(plan, settings)
        return ProgramWork(plan, settings, self._inline_workers)

    def _ingest_work(self, job: Job, stored: dict[str, Any], source: list[Path]) -> Work:
        from pregel.ingest.options import IngestOptions
        from pregel.jobs.work import IngestWork

        uploads = self._home.jobs / job.id / UPLOADS
        options = IngestOptions(**job.params, max_unpack_ratio=stored.get("max_unpack_ratio"))
        import_dir = Path(stored["import_dir"]) if "import_dir" in stored else None
        settings = self._choose_engine(job, {}, _is_small(source))
        return IngestWork(source, options, stored["replace"], uploads, import_dir, self._home, settings)

    def _choose_engine(self, job: Job, options: dict[str, Any], small: bool) -> Settings:
        """Notes the engine in the job's record, and returns the settings with that in place of `auto`."""
        job.engine = engine_choice.choose(self.settings, options, small and not self._served)
        return self.settings.model_copy(update={"engine": job.engine})


def _is_small(source: list[Path]) -> bool:
    from pregel.ingest.options import list_files

    try:
        return sum(file.stat().st_size for file in list_files(source)) <= engine_choice.INLINE_INPUT_BYTES
    except (BadInput, OSError):  # The job will fail with this error, and needs no Ray for that.
        return True


def _interrupted(job: Job) -> Job:
    if job.status != "interrupted":
        raise Conflict(f"job {job.id} has the status {job.status}: only an interrupted job can be resumed")
    return job
