"""The jobs that make a graph: an ingest, and the operations on a stored graph."""

from typing import Any

import pyarrow as pa

from pregel.cluster import RayEnded
from pregel.engine import coordinator
from pregel.engine.plan import JobWatcher, Plan
from pregel.engine.results.stored import open_result
from pregel.errors import BadParameter, StorageError
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest import archives, pipeline
from pregel.ingest.folders import list_files
from pregel.ingest.options import IngestOptions
from pregel.jobs.home import Home
from pregel.jobs.inputs import Inputs
from pregel.jobs.run import Run
from pregel.jobs.versions import NewVersion, current_version, derived, refuse_taken_name, step_of
from pregel.mapreduce.runner import Runner
from pregel.operations import append, contract, edge_join, join
from pregel.operations.workspace import Workspace
from pregel.program import parameters
from pregel.program.code import Code
from pregel.request_models import (
    AppendRequest,
    ContractRequest,
    GraphRequest,
    IngestRequest,
    JoinRequest,
    SubgraphRequest,
    checked,
)
from pregel.settings import Settings
from pregel.storage import Location
from pregel.storage.owners import new_id


def check(
    request: GraphRequest, inputs: Inputs, graph: StoredGraph | None, max_unpack_ratio: int | None
) -> None:
    """Refuses at submission what can be told from the request and the first bytes of its files."""
    if isinstance(request, IngestRequest):
        if bool(request.wiki) == bool(inputs.edges):
            raise BadParameter("give either files to read, or a wiki to download with --wiki")
        if request.date and not request.wiki:
            raise BadParameter("--date chooses the dump that --wiki downloads: leave it out")
    with inputs.reading():
        if isinstance(request, IngestRequest | JoinRequest | AppendRequest):
            options = _reading_options(request, max_unpack_ratio)
            if isinstance(request, AppendRequest) and graph:
                options = append.reading_options(graph, options)
                if not archives.has_archive(files := list_files(inputs.edges, may_be_empty=True)):
                    append.open_lists(graph, files, options)
            if isinstance(request, JoinRequest):
                join.check(options)
            pipeline.check(inputs.edges, options, inputs.vertices)
        elif isinstance(request, SubgraphRequest) and graph:
            from pregel.operations import subgraph  # Only a filter needs DuckDB loaded.

            subgraph.check(graph, request)
        elif isinstance(request, ContractRequest) and graph:
            contract.check(graph, request)


def check_name(home: Home, request: GraphRequest) -> None:
    """A join and an append keep their graph's name, and a preview takes none."""
    if not isinstance(request, JoinRequest | AppendRequest) and not dict(request).get("preview"):
        refuse_taken_name(home, str(request.name), request.replace)


class GraphWork:
    def __init__(
        self,
        job: str,
        request: GraphRequest,
        inputs: Inputs,
        max_unpack_ratio: int | None,
        home: Home,
        settings: Settings,
    ) -> None:
        self._request, self._inputs, self._max_unpack_ratio = request, inputs, max_unpack_ratio
        self._home, self._settings = home, settings
        self._version = NewVersion(home, job if isinstance(request, IngestRequest) else None)
        self._may_resume = False

    def perform(self, run: Run) -> None:
        request, version = self._request, self._version
        check_name(self._home, request)
        version.begin(on_one_machine=run.connection is None or run.connection.is_private)
        run.start_clock()
        with self._inputs.reading():
            if isinstance(request, IngestRequest):
                self._ingest(request, run)
            else:
                with archives.naming_members(version.scratch):
                    self._operate(run)
                self._warnings: list[str] = [archives.named(own, version.scratch) for own in self._warnings]
        run.count_time()

    def commit(self, run: Run) -> None:
        job, request = run.job, self._request
        step = step_of(job, self._inputs.paths)
        if isinstance(request, JoinRequest | AppendRequest):
            replace = isinstance(request, JoinRequest) and request.replace
            graph, warnings = self._version.publish_after(job.graph, self._base, step, replace)
            self._warnings += warnings
        elif isinstance(request, SubgraphRequest) and request.preview:
            graph = self._version.record(request.name, StoredGraph(self._version.folder))
        else:
            made_from = derived(self._home, job, step) if job.operation else [step]
            graph = self._version.publish_as(str(request.name), request.replace, made_from)
        job.summary, job.warnings = graph.model_dump(mode="json"), self._warnings
        job.graph_id, job.lineage = job.graph_id or graph.id, job.lineage or graph.lineage

    def clear(self) -> None:
        if not self._may_resume:
            self._version.clear()

    def _ingest(self, request: IngestRequest, run: Run) -> None:
        options, version = _reading_options(request, self._max_unpack_ratio), self._version
        files = self._inputs.edges
        try:
            if request.wiki:
                # Only a download needs an HTTP client loaded.
                from pregel.ingest.mirror.downloads import download

                files = [*download(request.wiki, request.date, options, self._settings, run)]
            pipeline.ingest(
                files,
                options,
                version.folder,
                version.scratch,
                self._settings,
                run,
                self._inputs.vertices,
                version.private,
            )
        except BaseException as error:
            self._may_resume = run.suspending or isinstance(error, RayEnded | StorageError)
            raise
        self._warnings = list(StoredGraph(version.folder).report["warnings"])

    def _operate(self, run: Run) -> None:
        request, inputs, job = self._request, self._inputs, run.job
        self._base = graph = self._home.graph(job.graph_id)
        if isinstance(request, JoinRequest | AppendRequest):
            # It changes the graph, so it works on what the jobs before it in the queue have left.
            with self._home.store.writing():
                self._base = graph = current_version(self._home, job.graph, graph.lineage)
                job.graph_id = self._home.store.graph(job.graph).id
                run.save()
        space = Workspace(self._version.folder, self._version.scratch, Runner(self._settings, run))
        space.runner.require([graph.folder, space.folder])
        self._warnings = []
        if isinstance(request, SubgraphRequest):
            from pregel.operations.subgraph import subgraph

            draft = subgraph(graph, request, space, lambda *arguments: self._run_program(run, *arguments))
        elif isinstance(request, ContractRequest):
            draft = contract.contract(graph, request, space)
        elif isinstance(request, JoinRequest):
            options = _reading_options(request, self._max_unpack_ratio)
            joining = edge_join.join_edges if request.edges else join.join
            draft, self._warnings = joining(graph, inputs.vertices, options, request.replace, space)
        else:
            options = _reading_options(request, self._max_unpack_ratio)
            draft, self._warnings = append.append(graph, inputs.edges, inputs.vertices, options, space)
        draft.seal()

    def _run_program(self, run: Run, graph: StoredGraph, code: Code, params: dict[str, Any]) -> pa.Array:
        folder: Location = self._version.scratch / new_id()
        folder.mkdir()
        plan = Plan(code, parameters.check(code, params, Keys(graph)), graph.folder, folder)
        run.progress("Following edges", 0, 0, "")
        coordinator.run(plan, self._settings, _Checking(run), run.connection or coordinator.InlineWorkers())
        result = open_result(plan.result)
        return result.by_id(result.columns[1], as_keys=False)


class _Checking(JobWatcher):
    """Lets a program that runs inside an operation be cancelled, and keeps its supersteps off the record."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def check(self) -> None:
        self._run.check()


def _reading_options(
    request: IngestRequest | JoinRequest | AppendRequest, ratio: int | None
) -> IngestOptions:
    given = request.model_dump(exclude={"name", "replace", "wiki", "date"}, exclude_none=True)
    return checked(IngestOptions, given | {"max_unpack_ratio": ratio})
