"""What programs and searches share: leasing workers, trying again after a loss, and timing the phases."""

import time

from pregel.cluster import Connection, Demand, WorkerLost
from pregel.engine.coordinator.group import WorkerGroup
from pregel.engine.coordinator.inline import InlineWorkers
from pregel.engine.plan import JobListener, Outcome, Suspended
from pregel.engine.worker.interface import Worker
from pregel.errors import JobFailed
from pregel.process.listener import Listener
from pregel.settings import Settings
from pregel.storage import Location


class RecoveringJob(Listener):
    def __init__(
        self, folder: Location, settings: Settings, listener: JobListener, source: Connection | InlineWorkers
    ) -> None:
        self._folder, self._settings, self._listener, self._source = folder, settings, listener, source
        self._losses = 0  # since the last checkpoint
        self._recovered = False
        self._suspension: Suspended | None = None
        self._seconds = {"startup": 0.0, "compute": 0.0, "write": 0.0}
        self._phase, self._since = "startup", time.perf_counter()

    def check(self) -> None:
        """A suspension waits for the barrier, where there is something to save."""
        try:
            self._listener.check()
        except Suspended as suspension:
            if self._phase == "startup":
                raise
            self._suspension = suspension

    def run(self) -> Outcome:
        while True:
            try:
                if outcome := self._attempt():
                    return outcome
            except WorkerLost as loss:
                self._losses += 1
                if self._losses > self._settings.max_recoveries:
                    raise JobFailed(
                        f"workers were lost {self._losses} times with no checkpoint in between; "
                        f"the last time: {loss}"
                    ) from None
                self._recovered = True
                self._listener.recovering(str(loss))
            except OSError as error:
                raise JobFailed(f"cannot write to {self._folder}: {error.strerror or error}") from error
            except MemoryError as error:
                raise JobFailed(f"a worker ran out of memory: {error}") from error

    def _attempt(self) -> Outcome | None:
        """Runs the job on new workers. Returns None if it should start again on others."""
        raise NotImplementedError

    def _lease(self, demand: Demand, direct: bool = False) -> WorkerGroup:
        """With `direct`, inline workers run in the calling thread."""
        if isinstance(self._source, InlineWorkers):
            return WorkerGroup(self._source.lease(demand.count or 1, direct), self)
        self._source.wait(self)
        return WorkerGroup(self._source.lease(Worker, demand, self._settings, self), self)

    def _pause_wanted(self) -> bool:
        self.check()
        return self._suspension is not None

    def _enter(self, phase: str) -> None:
        now = time.perf_counter()
        self._seconds[self._phase] += now - self._since
        self._phase, self._since = phase, now
