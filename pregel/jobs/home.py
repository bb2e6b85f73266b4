"""The home folder: where things are, who is at work in it, and what may be thrown away.

    pregel.db      the records
    pregel.reserve room for the records, given up when the disk is full
    graphs/ID/     one version of a graph
    jobs/ID/       a job's code or uploaded files, its checkpoints, its result
    owners/ID/     the lock, drafts and scratch files of a process that runs jobs

Folders are made inside a ledger transaction, and `sweep` lists them inside one, so it never takes a
folder whose record is still to come.
"""

import contextlib
import fcntl
import re
import secrets
import shutil
from pathlib import Path
from typing import IO

from pregel.errors import PregelError
from pregel.jobs import room
from pregel.jobs.events import announce
from pregel.jobs.ledger import Ledger
from pregel.records import now

_ID = re.compile(r"[0-9a-f]{12}")


def new_id() -> str:
    return secrets.token_hex(6)


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = Ledger(folder / "pregel.db")
        self.graphs = folder / "graphs"
        self.jobs = folder / "jobs"
        self._owners = folder / "owners"
        self.owner = new_id()
        self._lock: IO[bytes] | None = None

    def claim(self) -> Path:
        """Makes this an owner that others see alive, and returns its private folder."""
        private = self._owners / self.owner
        if self._lock is None:
            with room.writing_to(self.folder), self.ledger.writing(durable=False):
                if self._lock is None:
                    for folder in (self.graphs, self.jobs, private):
                        folder.mkdir(parents=True, exist_ok=True)
                    self._lock = (private / "lock").open("wb")
                    fcntl.flock(self._lock, fcntl.LOCK_EX)
            self.sweep()
        return private

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
            shutil.rmtree(self._owners / self.owner, ignore_errors=True)
            with contextlib.suppress(PregelError):  # on a full disk, the next process does it
                self.notice_deaths()
        self.ledger.close()

    def notice_deaths(self) -> None:
        """Marks the jobs of dead owners as interrupted. Call this before reading a status."""
        dead = [owner for owner in self.ledger.active_owners() if not self._alive(owner)]
        if not dead:
            return
        with self.ledger.writing():
            for job in (job for owner in dead for job in self.ledger.active_jobs(owner)):
                job.status, job.progress = "interrupted", None
                if self.ledger.cancelling(job.id):
                    job.status, job.finished = "cancelled", now()
                self.ledger.update_job(job)
                announce(job, job.status)
        self.sweep()

    def sweep(self) -> None:
        """Deletes the folders that no record and no live process needs."""
        with self.ledger.writing(durable=False):
            graphs, jobs = self.ledger.needed_graphs(), self.ledger.needed_jobs()
            garbage = [
                *(self.graphs / id for id in _ids(self.graphs) - graphs),
                *(self.jobs / id for id in _ids(self.jobs) - jobs),
                *(self._owners / id for id in _ids(self._owners) if not self._alive(id)),
            ]
        for folder in garbage:
            shutil.rmtree(folder, ignore_errors=True)
        room.hold_back(self.folder)

    def _alive(self, owner: str) -> bool:
        """The system frees a lock when its process dies. Askers share it, so none looks like the owner."""
        try:
            with (self._owners / owner / "lock").open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


def _ids(folder: Path) -> set[str]:
    """Only names that we could have given: the home may be a folder that holds the user's files too."""
    return {entry.name for entry in folder.glob("*") if _ID.fullmatch(entry.name)}
