"""The home folder: where things are, who is at work in it, and what may be thrown away.

    pregel.db      the records
    pregel.reserve disk space held back for the records, and freed when the disk is full
    graphs/ID/     one version of a graph
    jobs/ID/       a job's code or uploaded files, its checkpoints or an ingest's draft, its result
    downloads/     dumps that were fetched for an ingest
    owners/ID/     the lock, drafts and scratch files of a process that runs jobs

With a `storage`, the folder of a graph or a job points to one in the store, which has all that nodes read.

Folders are made inside a transaction of the job store, and `collect_garbage` lists them inside one, so it
never deletes a folder whose record is still to come.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pregel.errors import PregelError
from pregel.graph.stored import StoredGraph
from pregel.jobs import disk_space
from pregel.jobs.events import log_event
from pregel.jobs.job_store import JobStore
from pregel.schema.records import now
from pregel.settings import Settings
from pregel.storage import Location, owners


class Home:
    def __init__(self, settings: Settings) -> None:
        self.folder, self.settings = settings.home, settings
        self.store = JobStore(self.folder / "pregel.db")
        self.graphs = self.folder / "graphs"
        self.jobs = self.folder / "jobs"
        self._owner = owners.Owner(self.folder / "owners", settings)
        self.owner = self._owner.id

    def graph(self, id: str | None) -> StoredGraph:
        return StoredGraph(owners.contents(self.graphs / str(id), self.settings))

    def job_files(self, id: str) -> Location:
        """Where a job has its checkpoints and its result."""
        return owners.contents(self.jobs / id, self.settings)

    def claim(self) -> Path:
        """Takes the lock by which other processes see that this one lives. Returns its private folder."""
        if not self._owner.has_claimed:
            with disk_space.writing_to(self.folder), self.store.writing(durable=False):
                for folder in (self.graphs, self.jobs):
                    folder.mkdir(parents=True, exist_ok=True)
                self._owner.claim()
            self.collect_garbage()
        return self._owner.folder

    @contextlib.contextmanager
    def local_scratch(self) -> Iterator[Path]:
        """A folder on this machine for work that is no job. If the process dies, the next one removes it."""
        folder = self.claim() / owners.new_id()
        try:
            with disk_space.writing_to(self.folder):
                folder.mkdir()
                scratch = owners.scratch_in(folder, self.settings, on_one_machine=True)
            yield Path(str(scratch))
        finally:
            owners.remove(folder, self.settings)

    def release(self) -> None:
        if self._owner.has_claimed:
            self._owner.release()
            with contextlib.suppress(PregelError):  # On a full disk, the next process does it.
                self.mark_orphaned_jobs()
        self.store.close()

    def mark_orphaned_jobs(self) -> None:
        """Marks the jobs of dead owners as interrupted. Call this before reading a status."""
        dead = [owner for owner in self.store.active_owners() if not self._owner.is_alive(owner)]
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

    def delete_orphaned_temporary_jobs(self) -> None:
        """Nobody waits for a temporary job whose owner has ended."""
        owners_by_job = self.store.owners_of_temporary_jobs()
        orphans = [id for id, owner in owners_by_job.items() if not self._owner.is_alive(owner)]
        if orphans:
            with self.store.writing():
                for id in orphans:
                    self.store.remove_job(id)
            self.collect_garbage()

    def collect_garbage(self, jobs: bool = True) -> None:
        """Deletes the folders that no record and no live process needs.

        A home may hold many thousands of jobs, so a caller that has left no job's folder behind skips them.
        """
        with self.store.writing(durable=False):
            unneeded_jobs = owners.ids_in(self.jobs) - self.store.needed_jobs() if jobs else ()
            garbage = [
                *(self.graphs / id for id in owners.ids_in(self.graphs) - self.store.needed_graphs()),
                *(self.jobs / id for id in unneeded_jobs),
                *self._owner.abandoned(),
            ]
        for folder in garbage:
            if not owners.remove(folder, self.settings):
                break  # The store is away, so the rest waits for the next collection.
        disk_space.keep_reserve(self.folder)
