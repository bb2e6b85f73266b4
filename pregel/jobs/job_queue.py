"""Takes queued jobs from `queued` to their end.

Once it is admitted, a job runs on a thread of its own, or on its caller's if a debugger is to follow it.
"""

import atexit
import contextlib
import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from pregel import cluster
from pregel.cluster import Connection, RayEnded
from pregel.engine.plan import MemoryInUse, NeedsRay
from pregel.errors import ClusterError, JobFailed, PregelError, StorageError, public_name
from pregel.jobs import admission, disk_space
from pregel.jobs.admission import Demand
from pregel.jobs.attempt import Attempt
from pregel.jobs.events import log, log_event
from pregel.jobs.home import Home
from pregel.jobs.termination import suspending_on_sigterm
from pregel.process import resources
from pregel.process.listener import Stopped
from pregel.schema.records import Job, now
from pregel.settings import Settings

SUSPEND_SECONDS = 20  # Running jobs get this long to reach a barrier and write a checkpoint.
RETRY_SECONDS = 0.5
MEMORY_SECONDS = 5  # A job that waits for memory looks again after this long.


class Work(Protocol):
    def perform(self, attempt: Attempt) -> None:
        """Does the job, and fills in its record."""

    def commit(self, attempt: Attempt) -> None:
        """Makes the outcome public, inside the transaction that marks the job as succeeded."""

    def clear(self) -> None:
        """Deletes what only this attempt needed."""


@dataclass
class _Entry:
    attempt: Attempt
    work: Work
    demand: Demand
    is_running: bool = False
    lacks_memory: str | None = None  # why the job cannot start until another has freed memory


class JobQueue:
    def __init__(self, home: Home, settings: Settings, at_exit: Callable[[], None]) -> None:
        self._home = home
        self._store = home.store
        self._settings = settings
        self._at_exit = at_exit
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry] = {}  # oldest first
        self.unrecorded: dict[str, Job] = {}  # These jobs ended while the job store could not be written.
        self._connection: Connection | None = None
        self._closing = False

    def add(self, job: Job, work: Work, demand: Demand) -> None:
        """Queues a job that the job store shows as queued, and as this owner's."""
        log_event(job, "queued", f"{job.algorithm} on {job.graph!r}")
        with self._lock:
            self._close_first_at_exit()
            self._entries[job.id] = _Entry(Attempt(job.model_copy(deep=True), self._store), work, demand)
        self._admit()

    def run_here(self, id: str) -> None:
        """Runs a job that needs its caller's thread, unless it must still wait for others."""
        entry = self._entries.get(id)
        if entry and entry.demand.in_caller and self._admit(offered=entry):
            with suspending_on_sigterm(entry.attempt, SUSPEND_SECONDS):
                self._run(entry)

    def drop(self, id: str) -> None:
        """Forgets a job that was cancelled while it waited."""
        with self._lock:
            if (entry := self._entries.get(id)) and not entry.is_running:
                self._entries.pop(id).attempt.ended.set_result(None)
        self._admit()

    def ending(self, id: str) -> Future[None]:
        """A future that is done when this queue stops work on the job. It is never done for other jobs."""
        entry = self._entries.get(id)
        return entry.attempt.ended if entry else Future()

    def store_unrecorded(self) -> None:
        """Writes the records of the jobs that ended while the disk was full."""
        if self.unrecorded and not self._closing:
            with self._store.writing():
                ended = list(self.unrecorded.values())
                active = {job.id for job in self._store.active_jobs(self._home.owner)}
                for job in ended:
                    if job.id in active:
                        self._store.update_job(job)
            for job in ended:
                self.unrecorded.pop(job.id, None)
            self._home.collect_garbage()

    def close(self) -> None:
        """Suspends what is running, leaves what is queued, and lets go of Ray."""
        atexit.unregister(self._at_exit)
        with self._lock:
            self._closing = True
            attempts = [entry.attempt for entry in self._entries.values() if entry.is_running]
            for id in [id for id, entry in self._entries.items() if not entry.is_running]:
                self._entries.pop(id).attempt.ended.set_result(None)
        try:
            for attempt in attempts:
                attempt.suspending = True
            # A cancelled job has no checkpoint to write and may be stuck inline, so it is not waited for.
            # One that has ended may still be cleaning up, though its deleted record reads as cancelled.
            stoppable = [
                attempt.ended
                for attempt in attempts
                if attempt.job.final or not self._store.cancelling(attempt.job.id)
            ]
            futures.wait(stoppable, SUSPEND_SECONDS)
        finally:
            for attempt in attempts:
                attempt.abandoned = True
            self._disconnect()

    def _admit(self, offered: _Entry | None = None) -> bool:
        """Starts every job that can start, and notes in the records of the others what they wait for.

        A job that needs its caller's thread is considered only when that is `offered`. Returns whether it
        was admitted, in which case the caller must run it.
        """
        nodes, changed, is_admitted = self._cores() if len(self._entries) > 1 else [1], {}, False
        with self._lock:
            running = [(each.attempt.job, each.demand) for each in self._entries.values() if each.is_running]
            ahead: list[admission.Entry] = []
            for entry in (
                [] if self._closing else [each for each in self._entries.values() if not each.is_running]
            ):
                job, demand = entry.attempt.job, entry.demand
                if demand.in_caller and entry is not offered:
                    continue
                cause = entry.lacks_memory or admission.reason_to_wait(
                    (job, demand), running, ahead, nodes, self._settings.max_running
                )
                (ahead if cause else running).append((job, demand))
                if cause and cause != job.waiting_for:
                    job.waiting_for = changed[job.id] = cause
                elif not cause and entry is offered:
                    entry.is_running = is_admitted = True
                elif not cause:
                    entry.is_running = True
                    threading.Thread(target=self._run, args=[entry], name="pregel-job", daemon=True).start()
        if changed:
            with contextlib.suppress(PregelError), self._store.writing(durable=False):
                self._store.note_waiting(changed)
        return is_admitted

    def _cores(self) -> list[int]:
        """On each node. Until a cluster has been joined, this machine stands in for it."""
        with contextlib.suppress(RayEnded):
            if self._settings.ray_address and self._connection and self._connection.is_ready:
                return [node.cpus for node in cluster.nodes()] or [1]
        return [resources.local_cpus()]

    def _run(self, entry: _Entry) -> None:
        attempt, lack = entry.attempt, None
        try:
            self._attempt(attempt, entry.work, entry.demand.in_caller)
        except MemoryInUse as error:
            lack = str(error)
        except Stopped:
            pass
        except Exception:
            log.exception("job %s could not be recorded", attempt.job.id)
        finally:
            self._leave(entry, lack)

    def _leave(self, entry: _Entry, lack: str | None) -> None:
        """Gives the job's place to others. A job that lacked memory stays in the queue."""
        attempt = entry.attempt
        with self._lock:
            entry.is_running, entry.lacks_memory = False, lack
            if not lack or self._closing:
                if self._entries.get(attempt.job.id) is entry:
                    del self._entries[attempt.job.id]
                attempt.ended.set_result(None)
                for other in self._entries.values():
                    other.lacks_memory = None
        self._admit()
        if lack:  # Another client of this process may hold the memory, and its jobs end unseen.
            time.sleep(MEMORY_SECONDS)
            entry.lacks_memory = None
            self._admit()

    def _begin(self, attempt: Attempt) -> bool:
        if self._closing:
            return False
        with self._store.writing(durable=False):
            if self._store.cancelling(attempt.job.id):
                return False
            attempt.job.status, attempt.job.waiting_for = "running", None
            attempt.save()
        log_event(attempt.job, "running")
        return True

    def _attempt(self, attempt: Attempt, work: Work, in_caller: bool) -> None:
        job, interruption = attempt.job, None
        try:
            if not self._begin(attempt):
                return
            self._perform(attempt, work)
            with self._store.writing():
                if self._store.cancelling(job.id):
                    raise Stopped
                work.commit(attempt)
                job.status, job.finished, job.progress = "succeeded", now(), None
                attempt.save()
        except MemoryInUse:
            work.clear()
            with self._store.writing(durable=False):
                job.status = "cancelled" if self._store.cancelling(job.id) else "queued"
                job.finished, job.progress = now() if job.final else None, None
                attempt.save()
            if job.active:
                raise
        except BaseException as error:  # A program may call sys.exit.
            work.clear()  # This comes first, since it may free the disk space that the record needs.
            # Ctrl-C cancels, and is then the caller's.
            if in_caller and not (isinstance(error, Exception) or attempt.suspending):
                interruption = error
                with contextlib.suppress(PregelError), self._store.writing():
                    self._store.ask_to_cancel(job.id)
            self._record_end(attempt, error)
        log_event(job, job.status, job.error)
        work.clear()
        with contextlib.suppress(PregelError):  # A later collection will delete what this one could not.
            self._home.collect_garbage(jobs=job.status != "succeeded" or job.makes_graph)
        if interruption:
            raise interruption

    def _perform(self, attempt: Attempt, work: Work) -> None:
        if attempt.job.engine != "ray":
            with contextlib.suppress(NeedsRay):
                return work.perform(attempt)
            attempt.job.engine = "ray"
        self._connect(attempt)
        return work.perform(attempt)

    def _record_end(self, attempt: Attempt, error: BaseException) -> None:
        job = attempt.job
        if self._store.cancelling(job.id):
            job.status = "cancelled"
        elif self._closing or attempt.suspending:
            job.status = "interrupted"
        else:
            # A failed job loses its checkpoints, which is wrong where the job itself is not at fault.
            resumable = isinstance(error, RayEnded | StorageError) or (
                job.supersteps and not attempt.had_workers
            )
            if isinstance(error, RayEnded):
                error = ClusterError(str(error))
            elif disk_space.caused(self._home.folder, error):
                error = JobFailed(disk_space.full_message(self._home.folder))
            elif not isinstance(error, PregelError):
                log.debug("job %s met an unexpected error", job.id, exc_info=error)
                error = JobFailed(f"{job.algorithm} failed: {type(error).__name__}: {error}")
            job.error, job.error_type = str(error).encode(errors="replace").decode(), public_name(error)
            job.error_parameter = error.parameter
            job.status = "interrupted" if resumable else "failed"
        job.finished, job.progress = now() if job.final else None, None
        try:
            with self._store.writing():
                attempt.save()
        except PregelError:
            self.unrecorded[job.id] = job
            threading.Thread(
                target=self._record_later, args=[attempt], name="pregel-record", daemon=True
            ).start()

    def _record_later(self, attempt: Attempt) -> None:
        while not self._closing:
            time.sleep(RETRY_SECONDS)
            with contextlib.suppress(PregelError):
                self.store_unrecorded()
            if attempt.job.id not in self.unrecorded:
                return

    def _connect(self, attempt: Attempt) -> None:
        with self._lock:
            if self._closing:
                raise Stopped
            if self._connection is None:
                self._connection = Connection(self._settings.ray_address)
                attempt.progress("starting Ray", 0, 0, "")
            connection = self._connection
        began = time.monotonic()
        try:
            connection.wait(attempt)
        except ClusterError:
            self._disconnect()  # The next job tries again.
            raise
        attempt.connection = connection
        attempt.job.timings.startup += time.monotonic() - began
        self._close_first_at_exit()

    def _disconnect(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _close_first_at_exit(self) -> None:
        """Exit handlers run last to first, and jobs need Ray while they write their last checkpoint."""
        atexit.unregister(self._at_exit)
        atexit.register(self._at_exit)
