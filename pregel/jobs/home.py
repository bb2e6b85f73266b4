"""The home folder: where things are, who is at work in it, and what may be thrown away.

    pregel.db      the records
    pregel.reserve disk space held back for the records, and freed when the disk is full
    graphs/ID/     one version of a graph
    jobs/ID/       a job's code or uploaded files, its checkpoints or an ingest's draft, its result
    downloads/     dumps that were fetched for an ingest
    owners/ID/     the lock, drafts and scratch files of a process that runs jobs

Folders are made inside a transaction of the job store, and `collect_garbage` lists them inside one, so it
never deletes a folder whose record is still to come.
"""

import contextlib
import fcntl
import re
import secrets
import shutil
from pathlib import Path
from typing import IO

from pregel.errors import PregelError
from pregel.jobs import disk_space
from pregel.jobs.events import log_event
from pregel.jobs.job_store import JobStore
from pregel.records import now

_ID = re.compile(r"[0-9a-f]{12}")
_SCRATCH, _TEMP_PREFIX = "scratch", "pregel-scratch-"


def new_id() -> str:
    return secrets.token_hex(6)


def remove(folder: Path) -> None:
    """Deletes a job's or an owner's folder, and what it has in `temp_dir`."""
    with contextlib.suppress(OSError):  # Another process may be deleting it too.
        for link in (folder / _SCRATCH, *(inner / _SCRATCH for inner in folder.iterdir())):
            if link.is_symlink() and link.readlink().name.startswith(_TEMP_PREFIX):
                shutil.rmtree(link.readlink(), ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


class Home:
    def __init__(self, folder: Path, temp_dir: Path | None = None) -> None:
        self.folder, self._temp_dir = folder, temp_dir
        self.store = JobStore(folder / "pregel.db")
        self.graphs = folder / "graphs"
        self.jobs = folder / "jobs"
        self._owners = folder / "owners"
        self.owner = new_id()
        self._lock: IO[bytes] | None = None

    def claim(self) -> Path:
        """Takes the lock by which other processes see that this one lives. Returns its private folder."""
        private = self._owners / self.owner
        if self._lock is None:
            with disk_space.writing_to(self.folder), self.store.writing(durable=False):
                if self._lock is None:
                    for folder in (self.graphs, self.jobs, private):
                        folder.mkdir(parents=True, exist_ok=True)
                    self._lock = (private / "lock").open("wb")
                    fcntl.flock(self._lock, fcntl.LOCK_EX)
            self.collect_garbage()
        return private

    def scratch_in(self, folder: Path) -> Path:
        """Finds or makes a scratch folder. One in `temp_dir` gets a link, by which `remove` finds it."""
        scratch = folder / _SCRATCH
        if self._temp_dir and not scratch.is_dir():
            scratch.unlink(missing_ok=True)
            scratch.symlink_to(self._temp_dir / f"{_TEMP_PREFIX}{new_id()}")
        scratch.resolve().mkdir(parents=True, exist_ok=True)
        return scratch.resolve()

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
            remove(self._owners / self.owner)
            with contextlib.suppress(PregelError):  # On a full disk, the next process does it.
                self.mark_orphaned_jobs()
        self.store.close()

    def mark_orphaned_jobs(self) -> None:
        """Marks the jobs of dead owners as interrupted. Call this before reading a status."""
        dead = [owner for owner in self.store.active_owners() if not self._alive(owner)]
        if not dead:
            return
        with self.store.writing():
            for job in (job for owner in dead for job in self.store.active_jobs(owner)):
                job.status, job.progress = "interrupted", None
                if self.store.cancelling(job.id):
                    job.status, job.finished = "cancelled", now()
                self.store.update_job(job)
                log_event(job, job.status)
        self.collect_garbage()

    def collect_garbage(self, jobs: bool = True) -> None:
        """Deletes the folders that no record and no live process needs.

        A home may hold many thousands of jobs, so a caller that has left no job's folder behind skips them.
        """
        with self.store.writing(durable=False):
            unneeded_jobs = _ids(self.jobs) - self.store.needed_jobs() if jobs else ()
            garbage = [
                *(self.graphs / id for id in _ids(self.graphs) - self.store.needed_graphs()),
                *(self.jobs / id for id in unneeded_jobs),
                *(self._owners / id for id in _ids(self._owners) if not self._alive(id)),
            ]
        for folder in garbage:
            remove(folder)
        disk_space.keep_reserve(self.folder)

    def _alive(self, owner: str) -> bool:
        """An owner lives while it holds its lock, which the system frees when the process dies.

        The test takes a shared lock, so that two processes that test at once do not see each other.
        """
        try:
            with (self._owners / owner / "lock").open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


def _ids(folder: Path) -> set[str]:
    """Lists only names shaped like our ids, since the home may hold the user's files too."""
    return {entry.name for entry in folder.glob("*") if _ID.fullmatch(entry.name)}
