"""Takes jobs into the job store and the queue: each once, while there is room, until the service closes."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from pregel.errors import BadParameter, Conflict, QueueFull
from pregel.jobs import disk_space
from pregel.jobs.admission import Demand
from pregel.jobs.home import Home
from pregel.jobs.job_queue import JobQueue, Work
from pregel.jobs.job_store import Idempotency
from pregel.schema.records import Job


class NewJob(NamedTuple):
    """A job that has passed its checks, and has left no trace yet."""

    job: Job
    stored: dict[str, Any]  # what it takes, beside the record, to run the job again
    work: Work
    demand: Demand
    fill_folder: Callable[[], None]


class Intake:
    def __init__(self, home: Home, queue: JobQueue) -> None:
        self._home, self._store, self._queue = home, home.store, queue
        self.closed = threading.Event()

    def claim(self) -> None:
        """Makes this process an owner in the home, as it must be before it writes there."""
        if self.closed.is_set():
            raise Conflict("this client or server has been closed, and takes no more jobs")
        self._home.claim()

    def check_queue(self, idempotency_key: str | None = None) -> None:
        most = self._home.settings.max_queued
        is_full = self._store.queued(self._home.owner) >= most
        if is_full and not (idempotency_key and self._store.submitted_with(idempotency_key)):
            raise QueueFull(f"{most} jobs are waiting already: try again later")

    def already_submitted(self, idempotency: Idempotency | None) -> Job | None:
        if idempotency is None or (found := self._store.submitted_with(idempotency.key)) is None:
            return None
        id, fingerprint = found
        if fingerprint != idempotency.fingerprint:
            raise BadParameter(f"this Idempotency-Key came with another request, job {id}: use a new key")
        return self._store.job(id)

    def accept(self, new: NewJob, idempotency: Idempotency | None) -> Job:
        """Records the job and queues it, unless its key has been given a job in the meantime."""
        job = new.job
        self.claim()
        with self._store.writing():
            if earlier := self.already_submitted(idempotency):
                return earlier
            self.check_queue()
            if job.graph_id and job.graph_id not in self._store.needed_graphs():
                raise Conflict(f"{job.graph!r} was replaced or deleted a moment ago: submit the job again")
            with disk_space.writing_to(self._home.folder):
                new.fill_folder()
            self._store.add_job(job, new.stored, self._home.owner, idempotency)
        self._queue.add(job, new.work, new.demand)
        return job
