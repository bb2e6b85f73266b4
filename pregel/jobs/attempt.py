"""One attempt at a job: it keeps the job's record current, and tells the work when to stop."""

import logging
import math
import time
from concurrent.futures import Future

from pregel.cluster import Connection
from pregel.engine.plan import JobListener, Outcome, Superstep, Suspended, is_recorded
from pregel.jobs.events import log_event
from pregel.jobs.job_store import JobStore
from pregel.process.listener import Stopped
from pregel.schema.records import Job, Progress, Worker

SYNC_SECONDS = 0.05


class Attempt(JobListener):
    """Only the queue's thread touches `job`. Other threads read the job store."""

    def __init__(self, job: Job, store: JobStore) -> None:
        self.job = job
        self.connection: Connection | None = None  # It stays None for a job that runs inline.
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()  # Now no waiter can cancel it for the others.
        self.suspending = False
        # Once this is set, nothing more is recorded, since another process may have the job.
        self.abandoned = False
        self.had_workers = False
        self._store = store
        self._synced = -math.inf
        self._changed = False
        self._cancelled = False
        self._resumed_at: int | None = None
        self._unsaved: list[Superstep] = []
        self._latest: Superstep | None = None
        self.earlier_compute = job.timings.compute  # the seconds of the attempts before this one
        self._computing_since: float | None = None

    def start_clock(self) -> None:
        self._computing_since = self._computing_since or time.monotonic()

    def count_time(self) -> None:
        """Keeps the time of the work in the record as it goes, since this process may be killed."""
        if self._computing_since:
            self.job.timings.compute = self.earlier_compute + time.monotonic() - self._computing_since

    def check(self) -> None:
        if time.monotonic() - self._synced >= SYNC_SECONDS:
            self._sync()
        if self._cancelled or self.abandoned:
            raise Stopped
        if self.suspending:
            raise Suspended

    def progress(self, stage: str, done: int, total: int, unit: str) -> None:
        self.job.progress = Progress(stage=stage, done=done, total=total, unit=unit)
        self._changed = True

    def started(self, workers: list[Worker], uncompiled: str | None) -> None:
        self.had_workers = True
        self.start_clock()
        self.job.workers = workers
        self.job.compiled = uncompiled is None
        self.job.progress = None
        if uncompiled:
            self.warn(f"{self.job.algorithm} runs uncompiled, which is far slower: {uncompiled}")
        self._changed = True
        self._sync()

    def recovering(self, cause: str) -> None:
        log_event(self.job, "recovers", cause, logging.WARNING)
        self.job.recoveries += 1
        self._changed = True
        self._sync()

    def resumed(self, superstep: int) -> None:
        log_event(self.job, "resumed", f"from superstep {superstep}")
        self.job.resumed_from = self.job.supersteps = self._resumed_at = superstep
        with self._store.writing(durable=False):
            self.save()
            self._store.forget_supersteps(self.job.id, superstep)
        self._latest = None

    def checkpointing(self, record: Superstep) -> None:
        self._unsaved.append(record)
        self._changed = True
        self._sync()

    def superstep(self, record: Superstep) -> None:
        number = record.superstep
        self.job.supersteps = number + 1
        if not self.job.is_match:  # The progress of a search runs on through all its rounds.
            self.job.progress = None
        self._latest, self._changed = record, True
        if record.checkpoint:
            log_event(self.job, "checkpointed", f"after superstep {number}")
        if is_recorded(number) or record.checkpoint or number == self._resumed_at:
            self._unsaved.append(record)
        if record.checkpoint or time.monotonic() - self._synced >= SYNC_SECONDS:
            self._sync()

    def note_outcome(self, outcome: Outcome) -> None:
        job = self.job
        job.supersteps, job.converged, job.summary = outcome.supersteps, outcome.converged, outcome.summary
        job.tables = dict(outcome.tables)
        for warning in outcome.warnings:
            self.warn(warning)
        job.timings.startup += outcome.startup
        job.timings.compute, job.timings.write = self.earlier_compute + outcome.compute, outcome.write

    def warn(self, warning: str) -> None:
        if warning not in self.job.warnings:
            self.job.warnings.append(warning)

    def save(self) -> None:
        """Writes the record, inside the caller's transaction."""
        if self.abandoned:
            raise Stopped
        if self._latest and not self.job.active:
            self._unsaved.append(self._latest)
        self._store.update_job(self.job)
        records = (step._asdict() | {"resumed": step.superstep == self._resumed_at} for step in self._unsaved)
        self._store.add_supersteps(self.job.id, records)
        self._unsaved, self._changed = [], False

    def _sync(self) -> None:
        if self._changed:
            if not self.job.stopped_by:  # A program that has ended has told its exact time.
                self.count_time()
            with self._store.writing(durable=False):
                self.save()
        self._cancelled = self._store.cancelling(self.job.id)
        self._synced = time.monotonic()
