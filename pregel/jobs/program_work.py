"""The job that runs a program, and may keep its result on the graph, or as a new graph."""

import contextlib
import itertools
from collections.abc import Iterator
from time import monotonic
from typing import Any, NamedTuple

from pregel import storage
from pregel.engine import coordinator
from pregel.engine.plan import Plan
from pregel.engine.results.stored import StoredResult, open_result
from pregel.errors import BadInput, BadParameter, Conflict, StorageError
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.jobs import disk_space
from pregel.jobs.home import Home
from pregel.jobs.run import Run
from pregel.jobs.versions import NewVersion, derived, may_have_grown, refuse_taken_name, step_of
from pregel.mapreduce.runner import Runner
from pregel.operations import results
from pregel.operations.workspace import Workspace
from pregel.program import GraphSize, parameters
from pregel.program.code import Code, blame, refusal
from pregel.records import Graph, Job
from pregel.request_models import JobRequest, StoreRequest
from pregel.settings import Settings

NOT_STORED, NOT_SAVED = "the result was not stored", "the graph was not saved"


class Keeping(NamedTuple):
    """The options of a run that say what to keep beside its result."""

    store: str | None
    save_graph: str | None
    replace: bool | None


def check_keeping(request: JobRequest, code: Code, graph: StoredGraph, home: Home) -> None:
    columns = code.declaration.row.columns if code.declaration.row else {}
    if request.store is not None:
        results.stored_names(graph, results.Storing(code.name, request.store, bool(request.replace)), columns)
    if request.save_graph is not None:
        refuse_taken_name(home, request.save_graph, bool(request.replace), "--save-graph")
        results.check_saved_names(graph, code.name, columns, bool(request.replace))
    elif request.replace and request.store is None:
        raise BadParameter(
            f"{code.name} has no parameter 'replace', and the option goes only with --store or --save-graph"
        )


def warnings_before_start(code: Code, params: dict[str, Any], graph: StoredGraph) -> list[str]:
    if not (method := code.declaration.roles.get("before_start")):
        return []
    program = code.declaration.instance(parameters.arguments(code, params, Keys(graph)))
    sides = (graph.facts["degrees"][side] for side in graph.sides)
    degrees = list(map(sum, itertools.zip_longest(*sides, fillvalue=0)))
    try:
        warning = getattr(program, method)(GraphSize(graph.vertices, graph.edges, degrees))
    except BadParameter as error:
        raise refusal(code.name, error) from None
    except Exception as error:
        raise BadParameter(f"{code.name}: {blame(error)}") from None
    return [f"{code.name} {warning}"] if warning else []


def keep_as_column(
    home: Home, job: Job, graph: StoredGraph, result: StoredResult, request: StoreRequest
) -> Graph:
    """Stores the result of a job that has ended. That writes too little to need a job of its own."""
    if may_have_grown(home.store.graph(job.graph), job.created):
        raise Conflict(f"{job.graph!r} has changed since the job ran: run it again")
    version, column = NewVersion(home), request.column
    try:
        with disk_space.writing_to(home.folder):
            version.begin()
            results.store_result(
                graph, result, results.Storing(job.algorithm, column, request.replace), version.folder
            )
        with home.store.writing():
            return version.publish_after(job.graph, graph, step_of(job, store=column), request.replace)[0]
    finally:
        version.clear()
        home.collect_garbage(jobs=False)


class ProgramWork:
    def __init__(
        self,
        plan: Plan,
        keeping: Keeping,
        home: Home,
        settings: Settings,
        inline_workers: coordinator.InlineWorkers,
    ) -> None:
        self._plan, self._keeping, self._home = plan, keeping, home
        self._settings, self._inline_workers = settings, inline_workers
        self._begun: list[NewVersion] = []
        self._stored: NewVersion | None = None
        self._saved: NewVersion | None = None

    def perform(self, run: Run) -> None:
        job, plan = run.job, self._plan
        outcome = coordinator.run(plan, self._settings, run, run.connection or self._inline_workers)
        job.supersteps, job.converged, job.summary = outcome.supersteps, outcome.converged, outcome.summary
        job.tables = dict(outcome.tables)
        for warning in outcome.warnings:
            run.warn(warning)
        job.timings.startup += outcome.startup
        job.timings.compute, job.timings.write = run.earlier_compute + outcome.compute, outcome.write
        if job.converged is False:
            capped = job.supersteps == plan.max_supersteps
            job.stopped_by = "max_supersteps" if capped else "giving up"
            cause = "it reached max_supersteps" if capped else "it gave up"
            run.warn(f"{job.algorithm} did not converge: {cause} after {job.supersteps} supersteps")
        else:
            job.stopped_by = "convergence" if job.converged else "iterations"
        began = monotonic()
        if self._keeping.store is not None:
            with _warning_of_refusal(run, NOT_STORED):
                self._stored = self._store_result(self._keeping.store)
        if self._keeping.save_graph is not None:
            with _warning_of_refusal(run, NOT_SAVED):
                self._saved = self._save_graph(run)
        job.timings.write += monotonic() - began

    def commit(self, run: Run) -> None:
        """The job's status makes its result public. That stands even if the graph cannot take it any more."""
        job, (store, name, replace) = run.job, self._keeping
        if self._stored:
            with _warning_of_refusal(run, NOT_STORED):
                step = step_of(job, store=str(store))
                base = StoredGraph(self._plan.graph)
                _, warnings = self._stored.publish_after(job.graph, base, step, bool(replace))
                job.warnings += warnings
        if self._saved:
            with _warning_of_refusal(run, NOT_SAVED):
                self._saved.publish_as(str(name), bool(replace), derived(self._home, job, step_of(job)))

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

    def _store_result(self, column: str) -> NewVersion:
        plan, version = self._plan, self._begin_version()
        storing = results.Storing(plan.code.name, column, bool(self._keeping.replace))
        results.store_result(StoredGraph(plan.graph), open_result(plan.result), storing, version.folder)
        return version

    def _save_graph(self, run: Run) -> NewVersion:
        from pregel.operations.save_graph import save_graph

        plan, version = self._plan, self._begin_version()
        space = Workspace(version.folder, version.scratch, Runner(self._settings, run))
        undirected = bool(plan.code.declaration.cls.undirected)
        graph, result = StoredGraph(plan.graph), open_result(plan.result)
        results.check_saved_names(graph, plan.code.name, result.columns[1:], bool(self._keeping.replace))
        save_graph(graph, plan.final_graph, undirected, result, plan.code.name, space)
        return version


@contextlib.contextmanager
def _warning_of_refusal(run: Run, warning: str) -> Iterator[None]:
    try:
        yield
    except (BadInput, BadParameter, Conflict) as error:
        run.warn(f"{warning}: {error}")
