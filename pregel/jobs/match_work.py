"""The job that searches a graph for a pattern."""

from pregel.engine import coordinator
from pregel.engine.plan import MatchPlan, Query
from pregel.jobs.attempt import Attempt
from pregel.schema.records import Job
from pregel.settings import Settings


def query_of(job: Job) -> Query:
    return Query(str(job.pattern), **job.params)


class MatchWork:
    def __init__(
        self, plan: MatchPlan, settings: Settings, inline_workers: coordinator.InlineWorkers
    ) -> None:
        self._plan, self._settings, self._inline_workers = plan, settings, inline_workers

    def perform(self, attempt: Attempt) -> None:
        source = attempt.connection or self._inline_workers
        attempt.note_outcome(coordinator.match(self._plan, self._settings, attempt, source))

    def commit(self, attempt: Attempt) -> None:
        """The job's status alone makes its rows public."""

    def clear(self) -> None:
        """All that an attempt leaves is needed for as long as the job can resume."""
