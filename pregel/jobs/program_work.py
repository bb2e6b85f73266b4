"""The job that runs a program, and may keep its result on the graph."""

from time import monotonic

from pregel.engine import coordinator
from pregel.engine.plan import Plan
from pregel.engine.results.stored import open_result
from pregel.errors import BadInput, BadParameter, Conflict
from pregel.graph.stored import StoredGraph
from pregel.jobs.home import Home
from pregel.jobs.run import Run
from pregel.jobs.versions import NewVersion
from pregel.operations import results
from pregel.settings import Settings


class ProgramWork:
    def __init__(
        self,
        plan: Plan,
        store: str | None,
        home: Home,
        settings: Settings,
        inline_workers: coordinator.InlineWorkers,
    ) -> None:
        self._plan, self._store, self._home = plan, store, home
        self._settings, self._inline_workers = settings, inline_workers
        self._version: NewVersion | None = None

    def perform(self, run: Run) -> None:
        job, plan = run.job, self._plan
        outcome = coordinator.run(plan, self._settings, run, run.connection or self._inline_workers)
        job.supersteps, job.converged, job.summary = outcome.supersteps, outcome.converged, outcome.summary
        job.timings.startup += outcome.startup
        job.timings.compute, job.timings.write = outcome.compute, outcome.write
        if job.converged is False:
            capped = job.supersteps == plan.max_supersteps
            job.stopped_by = "max_supersteps" if capped else "giving up"
            cause = "it reached max_supersteps" if capped else "it gave up"
            run.warn(f"{job.algorithm} did not converge: {cause} after {job.supersteps} supersteps")
        else:
            job.stopped_by = "convergence" if job.converged else "iterations"
        if self._store is not None:
            began, version = monotonic(), NewVersion(self._home)
            version.begin()
            try:
                results.store_result(
                    StoredGraph(plan.graph), open_result(plan.result), self._store, version.folder
                )
                self._version = version
            except (BadInput, BadParameter, Conflict) as error:
                version.clear()
                run.warn(f"the result was not stored: {error}")
            job.timings.write += monotonic() - began

    def commit(self, run: Run) -> None:
        """The job's status makes its result public. That stands even if the graph cannot take it any more."""
        if self._version:
            try:
                _, stale = self._version.publish_after(run.job.graph, StoredGraph(self._plan.graph))
                run.job.warnings += results.stale_warning(stale)
            except Conflict as error:
                run.warn(f"the result was not stored: {error}")

    def clear(self) -> None:
        """The checkpoints stay for as long as the job can resume."""
        if self._version:
            self._version.clear()
