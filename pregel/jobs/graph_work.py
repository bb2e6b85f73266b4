"""The jobs that write a graph: an ingest, and the operations on a stored graph."""

import functools
from typing import Any

import pyarrow as pa

from pregel.cluster import RayEnded
from pregel.engine import coordinator
from pregel.engine.plan import JobListener, Plan
from pregel.engine.results.stored import open_result
from pregel.errors import StorageError
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest import archives
from pregel.jobs.attempt import Attempt
from pregel.jobs.home import Home
from pregel.jobs.inputs import Inputs
from pregel.jobs.versions import NewVersion, current_version, derived, refuse_taken_name, step_of
from pregel.operations.models import GraphOperation, Sources
from pregel.operations.workspace import RunningJob
from pregel.program import parameters
from pregel.program.code import Code
from pregel.schema.records import Job
from pregel.settings import Settings
from pregel.storage.owners import new_id


def check_name(home: Home, request: GraphOperation) -> None:
    name, replace, is_preview = request.destination
    if name is not None and not is_preview:
        refuse_taken_name(home, name, replace)


class GraphWork:
    def __init__(
        self,
        job: Job,
        request: GraphOperation,
        inputs: Inputs,
        max_unpack_ratio: int | None,
        home: Home,
        settings: Settings,
    ) -> None:
        self._request, self._inputs, self._home, self._settings = request, inputs, home, settings
        self._sources = Sources(None, inputs.edges, inputs.vertices, max_unpack_ratio)
        # Only an ingest can go on where it was interrupted, so only its files outlive the process.
        self._version = NewVersion(home, None if job.operation else job.id)
        self._may_resume = False

    def perform(self, attempt: Attempt) -> None:
        version = self._version
        check_name(self._home, self._request)
        version.begin(on_one_machine=attempt.connection is None or attempt.connection.is_private)
        attempt.start_clock()
        if attempt.job.operation:
            self._sources = self._sources._replace(stored=self._stored_graph(attempt))
        run_program = functools.partial(self._run_program, attempt)
        running = RunningJob(
            version.folder, version.scratch, version.private, self._settings, attempt, run_program
        )
        with self._inputs.reading(), archives.naming_members(version.scratch):
            try:
                warnings = self._request.perform(self._sources, running)
            except BaseException as error:
                is_interrupted = attempt.suspending or isinstance(error, RayEnded | StorageError)
                self._may_resume = is_interrupted and not attempt.job.operation
                raise
        self._warnings = [self._inputs.named(archives.named(text, version.scratch)) for text in warnings]
        attempt.count_time()

    def commit(self, attempt: Attempt) -> None:
        job, (name, replace, is_preview) = attempt.job, self._request.destination
        step = step_of(job, self._inputs.paths)
        if name is None:
            graph, warnings = self._version.publish_after(job.graph, self._sources.graph, step, replace)
            self._warnings += warnings
        elif is_preview:
            graph = self._version.record(name, StoredGraph(self._version.folder))
        else:
            made_from = derived(self._home, job, step) if job.operation else [step]
            graph = self._version.publish_as(name, replace, made_from)
        job.summary, job.warnings = graph.model_dump(mode="json"), self._warnings
        job.graph_id, job.lineage = job.graph_id or graph.id, job.lineage or graph.lineage

    def clear(self) -> None:
        if not self._may_resume:
            self._version.clear()

    def _stored_graph(self, attempt: Attempt) -> StoredGraph:
        """An operation that changes a graph works on what the jobs before it in the queue have left."""
        job, graph = attempt.job, self._home.graph(attempt.job.graph_id)
        if self._request.destination.name is None:
            with self._home.store.writing():
                graph = current_version(self._home, job.graph, graph.lineage)
                job.graph_id = self._home.store.graph(job.graph).id
                attempt.save()
        return graph

    def _run_program(
        self, attempt: Attempt, graph: StoredGraph, code: Code, params: dict[str, Any]
    ) -> pa.Array:
        folder = self._version.scratch / new_id()
        folder.mkdir()
        plan = Plan(code, parameters.check(code, params, Keys(graph)), graph.folder, folder)
        attempt.progress("Following edges", 0, 0, "")
        coordinator.run(
            plan, self._settings, _Checking(attempt), attempt.connection or coordinator.InlineWorkers()
        )
        result = open_result(plan.result)
        return result.by_id(result.columns[1], as_keys=False)


class _Checking(JobListener):
    """Lets a program that runs inside an operation be cancelled, and keeps its supersteps off the record."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def check(self) -> None:
        self._attempt.check()
