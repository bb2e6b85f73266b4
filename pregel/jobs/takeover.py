"""Has a server take up the jobs that other processes left, at its start and for as long as it runs."""

import contextlib
import logging
import threading
from collections.abc import Callable

from pregel.errors import PregelError, StorageError
from pregel.jobs.events import log_event
from pregel.jobs.home import Home

LOOK_SECONDS = 2


def take_over_jobs(home: Home, resume: Callable[[str], object], closed: threading.Event) -> None:
    """`resume` claims a job in a transaction, so of several servers only one gets it."""
    unresumable: set[str] = set()

    def look(at_start: bool) -> None:
        home.mark_orphaned_jobs()
        interrupted = home.store.interrupted_jobs(set_aside=at_start)
        if at_start or any(job.temporary for job in interrupted):
            home.delete_orphaned_temporary_jobs()
        for job in interrupted:
            if job.temporary:
                continue
            if not at_start and (job.error or job.id in unresumable):
                continue  # It would only meet the same error again.
            try:
                resume(job.id)
            except PregelError as error:
                if job.id in {still.id for still in home.store.interrupted_jobs()} and not closed.is_set():
                    unresumable.update([] if isinstance(error, StorageError) else [job.id])
                    log_event(job, "stranded", str(error), logging.WARNING)

    def keep_looking() -> None:
        while not closed.wait(LOOK_SECONDS):
            with contextlib.suppress(PregelError):
                look(at_start=False)

    look(at_start=True)
    threading.Thread(target=keep_looking, name="pregel-takeover", daemon=True).start()
