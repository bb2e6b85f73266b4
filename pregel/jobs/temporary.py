"""Deletes temporary jobs, which answer a passing question, once nobody asks about them any more."""

import contextlib
import threading
import time
from collections.abc import Callable

from pregel.errors import PregelError, UnknownJob

KEEP_SECONDS = 30
LOOK_SECONDS = 2


class TemporaryJobs:
    """When each of this process's temporary jobs was last asked about."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_asked: dict[str, float] = {}

    def add(self, id: str) -> None:
        with self._lock:
            self._last_asked[id] = time.monotonic()

    def note_asked(self, id: str) -> None:
        with self._lock:
            if id in self._last_asked:
                self._last_asked[id] = time.monotonic()

    def keep_discarding(self, discard: Callable[[str], object], closed: threading.Event) -> None:
        """A job that cannot be discarded yet, because it is slow to stop, is tried again."""
        while not closed.wait(LOOK_SECONDS):
            with self._lock:
                oldest = time.monotonic() - KEEP_SECONDS
                forgotten = [id for id, asked in self._last_asked.items() if asked <= oldest]
            for id in forgotten:
                with contextlib.suppress(PregelError):
                    with contextlib.suppress(UnknownJob):  # Its caller has deleted it.
                        discard(id)
                    with self._lock:
                        del self._last_asked[id]
