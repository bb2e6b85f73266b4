"""Puts an interrupted job back in the queue."""

from typing import Any

from pregel import storage
from pregel.errors import Conflict, Forbidden
from pregel.jobs import disk_space, parts
from pregel.jobs.admission import Demand
from pregel.jobs.events import log_event
from pregel.jobs.home import Home
from pregel.jobs.inputs import Inputs
from pregel.jobs.intake import Intake, NewJob
from pregel.jobs.job_queue import JobQueue, Work
from pregel.jobs.new_jobs import CODE
from pregel.jobs.planning import Planner
from pregel.operations import models
from pregel.program.catalog import Catalog
from pregel.program.code import Code
from pregel.schema.records import INGEST, Job


class Resumer:
    def __init__(
        self, home: Home, queue: JobQueue, intake: Intake, planner: Planner, catalog: Catalog, served: bool
    ) -> None:
        self._home, self._store, self._queue, self._intake = home, home.store, queue, intake
        self._planner, self._catalog, self._served = planner, catalog, served

    def resume(self, job: Job, request: models.Resume) -> Job:
        """The job is claimed in a transaction, so of several processes only one gets it."""
        id, planned = job.id, _interrupted(job)
        stored = self._store.request(id)
        rewritten = None
        if job.makes_graph:
            work = self._graph_work(job, stored)
        elif job.is_match:
            stored |= request.model_dump(exclude_none=True)
            work = self._planner.match(job, stored, self._home.job_files(id))
        else:
            stored |= request.model_dump(exclude_none=True)
            code = Code.load(self._home.jobs / id / CODE)
            if self._served and not code.registered:
                raise Forbidden(f"job {id} runs a user's own code: resume it without the server")
            current = self._catalog.current(code)
            rewritten = None if code.same_program(current) else current
            part = parts.choose(self._home.graph(job.graph_id), **job.part)
            work = self._planner.program(job, stored, current, self._home.job_files(id), part)
        self._intake.claim()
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

    def same_interrupted_ingest(self, new: NewJob) -> Job | None:
        """Whoever repeats the command of an interrupted ingest wants that ingest to go on."""
        for earlier in self._store.interrupted_jobs():
            if (earlier.algorithm, earlier.graph) != (INGEST, new.job.graph):
                continue
            # The model fills in the options that did not exist when the earlier job was recorded.
            has_same_options = dict(models.Ingest(**earlier.params)) == dict(models.Ingest(**new.job.params))
            if has_same_options and self._store.request(earlier.id) == new.stored:
                return earlier
        return None

    def _graph_work(self, job: Job, stored: dict[str, Any]) -> tuple[Work, Demand]:
        inputs = Inputs.from_stored(stored, self._home.jobs / job.id, self._home.settings)
        # Up to version 0.2, a table in memory was written to its process's folder, and went with that.
        if any(storage.is_within(path, self._home.folder / "owners") for path in inputs.paths):
            raise Conflict(
                f"job {job.id} read a table from the memory of a process that has ended: "
                f"delete the job, and repeat the {job.algorithm}"
            )
        if self._served and inputs.paths and not stored["served"]:
            raise Conflict(f"job {job.id} reads a user's own files: resume it without the server")
        return self._planner.graph(job, stored, inputs.size())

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


def _interrupted(job: Job) -> Job:
    if job.status != "interrupted":
        raise Conflict(f"job {job.id} has the status {job.status}: only an interrupted job can be resumed")
    if job.temporary:
        raise Conflict(f"job {job.id} is temporary, so it cannot be resumed: submit it again")
    return job
