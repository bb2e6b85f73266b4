"""The job that runs a program, and may keep its result on the graph, or as a new graph."""

import contextlib
from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple

from pregel import storage
from pregel.engine import coordinator
from pregel.engine.plan import Plan
from pregel.engine.results.stored import StoredResult, open_result
from pregel.errors import BadInput, BadParameter, Conflict, StorageError
from pregel.graph.stored import StoredGraph
from pregel.jobs import disk_space
from pregel.jobs.attempt import Attempt
from pregel.jobs.home import Home
from pregel.jobs.versions import NewVersion, derived, may_have_grown, step_of
from pregel.mapreduce.runner import Runner
from pregel.operations import results
from pregel.operations.models import Store
from pregel.operations.workspace import Workspace
from pregel.schema.records import Graph, Job, SavedGraph
from pregel.settings import Settings

NOT_STORED, NOT_SAVED = "the result was not stored", "the graph was not saved"


class Outputs(NamedTuple):
    """The options of a run that say what to store beside its result."""

    store: str | None
    save_graph: str | None
    replace: bool | None


def store_as_column(home: Home, job: Job, graph: StoredGraph, result: StoredResult, request: Store) -> Graph:
    """Stores the result of a job that has ended. That writes too little to need a job of its own."""
    if may_have_grown(home.store.graph(job.graph), job.created):
        raise Conflict(f"{job.graph!r} has changed since the job ran: run it again")
    version, column = NewVersion(home), request.column
    try:
        with disk_space.writing_to(home.folder):
            version.begin()
            storing = results.Storing(job.algorithm, column, request.replace)
            names = results.store_result(graph, result, job, storing, version.folder)
        with home.store.writing():
            record = home.store.job(job.id)
            record.stored_columns = list(dict.fromkeys([*record.stored_columns, *names]))
            home.store.update_job(record)
            return version.publish_after(job.graph, graph, step_of(job, store=column), request.replace)[0]
    finally:
        version.clear()
        home.collect_garbage(jobs=False)


class ProgramWork:
    def __init__(
        self,
        plan: Plan,
        outputs: Outputs,
        home: Home,
        settings: Settings,
        inline_workers: coordinator.InlineWorkers,
    ) -> None:
        self._plan, self._outputs, self._home = plan, outputs, home
        self._settings, self._inline_workers = settings, inline_workers
        self._begun: list[NewVersion] = []
        self._stored: NewVersion | None = None
        self._stored_columns: list[str] = []
        self._saved: NewVersion | None = None

    def perform(self, attempt: Attempt) -> None:
        job, plan = attempt.job, self._plan
        outcome = coordinator.run(plan, self._settings, attempt, attempt.connection or self._inline_workers)
        attempt.note_outcome(outcome)
        if job.converged is False:
            capped = job.supersteps == plan.max_supersteps
            job.stopped_by = "max_supersteps" if capped else "giving up"
            cause = "it reached max_supersteps" if capped else "it gave up"
            attempt.warn(f"{job.algorithm} did not converge: {cause} after {job.supersteps} supersteps")
        else:
            job.stopped_by = "convergence" if job.converged else "iterations"
        began = monotonic()
        if self._outputs.store is not None:
            with _warning_of_refusal(attempt, NOT_STORED):
                self._stored = self._store_result(job, self._outputs.store)
        if self._outputs.save_graph is not None:
            with _warning_of_refusal(attempt, NOT_SAVED):
                self._saved = self._save_graph(attempt)
        job.timings.write += monotonic() - began

    def commit(self, attempt: Attempt) -> None:
        """The job's status makes its result public. That stands even if the graph cannot take it any more."""
        job, (store, name, replace) = attempt.job, self._outputs
        if self._stored:
            with _warning_of_refusal(attempt, NOT_STORED):
                step = step_of(job, store=str(store))
                base = StoredGraph(self._plan.graph)
                _, warnings = self._stored.publish_after(job.graph, base, step, bool(replace))
                job.warnings += warnings
                job.stored_columns = self._stored_columns
        if self._saved:
            with _warning_of_refusal(attempt, NOT_SAVED):
                made_from = derived(self._home, job, step_of(job))
                saved = self._saved.publish_as(str(name), bool(replace), made_from)
                job.saved_graph = SavedGraph(name=saved.name, lineage=saved.lineage or saved.id)

    def clear(self) -> None:
        """The checkpoints stay for as long as the job can resume."""
        for version in self._begun:
            version.clear()
        with contextlib.suppress(StorageError):
            if self._plan.keeps_graph:
                storage.remove_tree(self._plan.final_graph)

    def _begin_version(self) -> NewVersion:
        self._begun.append(version := NewVersion(self._home))
        version.begin()
        return version

    def _store_result(self, job: Job, column: str) -> NewVersion:
        plan, version = self._plan, self._begin_version()
        storing = results.Storing(plan.code.name, column, bool(self._outputs.replace))
        graph, result = StoredGraph(plan.graph), open_result(plan.result)
        self._stored_columns = results.store_result(graph, result, job, storing, version.folder)
        return version

    def _save_graph(self, attempt: Attempt) -> NewVersion:
        from pregel.operations.save_graph import save_graph

        plan, version = self._plan, self._begin_version()
        space = Workspace(version.folder, version.scratch, Runner(self._settings, attempt))
        undirected = plan.code.declaration.is_undirected(plan.params)
        graph, result = StoredGraph(plan.graph), open_result(plan.result)
        results.check_saved_names(graph, plan.code.name, result.columns[1:], bool(self._outputs.replace))
        save_graph(graph, plan.part, plan.final_graph, undirected, result, attempt.job, space)
        return version


@contextlib.contextmanager
def _warning_of_refusal(attempt: Attempt, warning: str) -> Iterator[None]:
    try:
        yield
    except (BadInput, BadParameter, Conflict) as error:
        attempt.warn(f"{warning}: {error}")
