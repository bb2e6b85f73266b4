"""`PregelClient`: the same methods, in this process or against a server."""

import contextlib
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, Self, get_args

import pyarrow as pa

from pregel import errors
from pregel.client import exchange
from pregel.client.arguments import Program, identified, sendable
from pregel.client.matches import Matches
from pregel.client.methods import showing, spelling_messages, taking
from pregel.client.result import Result
from pregel.client.saving import destination
from pregel.client.service import JobService
from pregel.client.staging import staged
from pregel.errors import BadParameter, Conflict, JobFailed, PregelError, PregelWarning
from pregel.operations import models
from pregel.process import garbage_collection
from pregel.program.model import Direction
from pregel.schema.mentions import Interface, command, spell
from pregel.schema.options import checked
from pregel.schema.records import Algorithm, Graph, Job, Key, Neighbor, Page, Pruned, Superstep, T
from pregel.schema.spelling import spelled
from pregel.settings import Settings, load

PAGE = 1000
WAIT_SECONDS = 0.2  # Progress is reported this often. The end of a job is heard at once.

Progress = Callable[[Job], None]


@spelling_messages
class PregelClient:
    """Runs jobs in this process or, given a `url`, on a server. Keywords are settings.

    An embedded client starts Ray for the first job that needs it, and keeps it until `close` or the end of
    the process. Until then it runs small jobs inline, unless the setting `engine` says otherwise.
    `progress` is called with a job's record, a few times a second, while the client waits for it.
    """

    interface: ClassVar[Interface] = "python"
    """How messages name options. The command line's client sets it to `cli`."""
    _service: JobService

    def __init__(
        self,
        url: str | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        self._open(load(config, url=url, **settings), progress)

    @classmethod
    def _with_settings(cls, settings: Settings) -> Self:
        """A client that has exactly these settings, whatever the environment says."""
        client = cls.__new__(cls)
        client._open(settings, None)
        return client

    def _open(self, settings: Settings, progress: Progress | None) -> None:
        self.settings, self._progress = settings, progress
        if self.settings.url:
            from pregel.client.remote import Remote

            self._service = Remote(
                self.settings.url, self.settings.token, self.settings.temp_dir, self.interface
            )
        else:
            with garbage_collection.importing():
                from pregel.jobs.service import Service

            self._service = Service(self.settings)

    def close(self) -> None:
        """Lets go of Ray. An embedded client's unfinished jobs become `interrupted`, and can be resumed."""
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @taking(models.Ingest)
    def ingest(self, request: models.Ingest) -> Graph:
        return self._make_graph(request, None)

    @taking(models.Subgraph)
    def subgraph(self, graph: str | Graph, request: models.Subgraph) -> Graph:
        return self._make_graph(request, _name(graph))

    @taking(models.Contract)
    def contract(self, graph: str | Graph, request: models.Contract) -> Graph:
        return self._make_graph(request, _name(graph))

    @taking(models.Join)
    def join(self, graph: str | Graph, request: models.Join) -> Graph:
        return self._make_graph(request, _name(graph))

    @taking(models.Append)
    def append(self, graph: str | Graph, request: models.Append) -> Graph:
        return self._make_graph(request, _name(graph))

    @taking(models.DropColumn)
    def drop_column(self, graph: str | Graph, request: models.DropColumn) -> Graph:
        return self._service.change_column(_name(graph), request)

    @taking(models.RenameColumn)
    def rename_column(self, graph: str | Graph, request: models.RenameColumn) -> Graph:
        return self._service.change_column(_name(graph), request)

    @taking(models.Vertices)
    def vertices(self, graph: str | Graph, request: models.Vertices) -> pa.Table:
        return self._service.graphs.table(_optional_name(graph), request).read_all()

    @taking(models.Edges)
    def edges(self, graph: str | Graph, request: models.Edges) -> pa.Table:
        return self._service.graphs.table(_optional_name(graph), request).read_all()

    @taking(models.Groups)
    def groups(self, graph: str | Graph, request: models.Groups) -> pa.Table:
        return self._service.graphs.groups(_name(graph), request)

    @showing(models.RunKeywords)
    def run(self, program: Program, /, graph: str | Graph | None = None, **keywords: Any) -> Result:
        """Run a program and wait for its result. The arguments are those of `submit`, and Ctrl-C cancels."""
        submitted = spelled(self._submit(program, graph, keywords), self.interface)
        # Warn now, since the mistake that a warning names may keep the job from ending.
        self._warn(submitted.warnings)
        job = self._succeeded(self.wait(submitted, cancel_on_interrupt=True), submitted.warnings)
        return Result(job, self._service.jobs.vertex_rows(job.id), self.settings, self.interface)

    @showing(models.RunKeywords)
    def submit(self, program: Program, /, graph: str | Graph | None = None, **keywords: Any) -> Job:
        """Queue a job on a graph, by default the newest, and return at once.

        The program is an algorithm's name, "FILE.py[:Class]", or a program's class or instance. A keyword
        that names no option is one of the program's parameters. A parameter that shares its name with an
        option goes in `params`. A job with `compiled=False` has ended when this returns.
        """
        job = self._submit(program, graph, keywords)
        return self.wait(job, cancel_on_interrupt=True) if keywords.get("compiled") is False else job

    def _submit(self, program: Program, graph: str | Graph | None, keywords: dict[str, Any]) -> Job:
        name, code, of_instance = identified(program)
        is_option = models.RunKeywords.model_fields.__contains__
        options = {name: value for name, value in keywords.items() if is_option(name) and value is not None}
        others = {name: value for name, value in keywords.items() if not is_option(name)}
        given = {**of_instance, **options.pop("params", {}), **others}
        params = {name: sendable(value) for name, value in given.items()}
        request = {"algorithm": name, "graph": _optional_name(graph), "params": params, **options}
        return self._service.submit(checked(models.ClientRun, request), code, self.interface)

    @taking(models.Match)
    def match(self, graph: str | Graph, request: models.Match) -> Matches:
        return self.matches(self.wait(self._service.match(_name(graph), request), cancel_on_interrupt=True))

    @taking(models.Match)
    def submit_match(self, graph: str | Graph, request: models.Match) -> Job:
        """Queue a `match`, and return at once. `matches` waits for its rows."""
        return self._service.match(_name(graph), request)

    def wait(self, job: str | Job, cancel_on_interrupt: bool = False) -> Job:
        """Returns the job's record once it is neither queued nor running."""
        id = _id(job)
        try:
            self._service.run_here(id)
            job = self._service.jobs.get(id)
            while job.active:
                if self._progress:
                    self._progress(spelled(job, self.interface))
                self._service.run_here(id)
                job = self._service.jobs.get(id, WAIT_SECONDS)
        except KeyboardInterrupt:
            if cancel_on_interrupt:
                with contextlib.suppress(Conflict):  # The job may have ended in the meantime.
                    self.cancel(id)
            raise
        if self._progress:
            self._progress(spelled(job, self.interface))
        return job

    def result(self, job: str | Job) -> Result:
        """Waits for a run, and raises its error if it has no result."""
        if self.job(job).is_match:
            raise Conflict(f"job {_id(job)} is a match: client.matches({_id(job)!r}) gives its rows")
        job = self._succeeded(self.wait(job))
        return Result(job, self._service.jobs.vertex_rows(job.id), self.settings, self.interface)

    def matches(self, job: str | Job) -> Matches:
        """Waits for a match, and raises its error if it has no rows."""
        if not self.job(job).is_match:
            raise Conflict(f"job {_id(job)} is not a match: client.result({_id(job)!r}) gives a run's rows")
        job = self._succeeded(self.wait(job))
        return Matches(job, self._service.jobs.rows(job.id), self.settings, self.interface)

    def job(self, job: str | Job, wait: float = 0) -> Job:
        """The job's present record, after waiting up to `wait` seconds for its end."""
        return self._service.jobs.get(_id(job), wait)

    def jobs(self) -> list[Job]:
        """The records of all jobs, newest first."""
        return _all(self._service.jobs.page)

    def supersteps(self, job: str | Job) -> list[Superstep]:
        """What happened in each superstep. Past the first thousand, only a sample is kept."""
        return _all(lambda offset, limit: self._service.jobs.supersteps(_id(job), offset, limit))

    def cancel(self, job: str | Job) -> Job:
        """Stops a job for good. It cannot be resumed."""
        return self._service.cancel(_id(job))

    @taking(models.Resume)
    def resume(self, job: str | Job, request: models.Resume) -> Job:
        return self._service.resume(_id(job), request)

    @taking(models.Store)
    def store(self, job: str | Job, request: models.Store) -> Graph:
        return self._service.store(_id(job), request)

    def delete_job(self, job: str | Job) -> Job:
        """Deletes a job that is not queued or running, with its result."""
        return self._service.delete_job(_id(job))

    @taking(models.Prune)
    def prune(self, request: models.Prune) -> Pruned:
        return self._service.prune(request)

    def graph(self, name: str | None = None) -> Graph:
        """The graph of this name, by default the newest."""
        return self._service.graphs.get(name)

    def graphs(self) -> list[Graph]:
        """The records of all graphs, newest first."""
        return _all(self._service.graphs.page)

    def neighbors(self, graph: str | Graph, vertex: Key, direction: Direction = "out") -> list[Neighbor]:
        """The other end of each of a vertex's edges. Out-edges come before in-edges, each by key."""
        if direction not in get_args(Direction):
            raise BadParameter(f"the direction is out, in or both, not {direction!r}")
        found = _all(
            lambda offset, limit: self._service.graphs.neighbors(
                _name(graph), vertex, direction, offset, limit
            )
        )
        is_spelled = found and isinstance(found[0].vertex, str)
        key_type = self.graph(_name(graph)).key_type if is_spelled else None
        return exchange.with_typed_keys(found, key_type) if key_type else found

    def to_networkx(self, graph: str | Graph | None = None) -> Any:
        """The graph in networkx, with its isolated vertices, and its weights and columns as attributes."""
        name = self.graph(_optional_name(graph)).name
        return exchange.to_networkx(self.vertices(name), self.edges(name))

    def view(self, graph: str | Graph | None = None) -> Any:
        """The stored graph as an argument for networkx's functions, which then run as this client's jobs."""
        from importlib.metadata import entry_points

        # The backend is built on the client, so the client finds it as networkx does, as a plug-in.
        for backend in entry_points(group="networkx.backends", name="pregel"):
            return backend.load().stored_view(self, self.graph(_optional_name(graph)))
        raise PregelError("networkx cannot find pregel's backend: install pregel again with pip")

    def to_scipy(self, graph: str | Graph | None = None) -> tuple[Any, list[Key]]:
        """A CSR array whose entry (i, j) weighs the edge from `keys[i]` to `keys[j]`, and the sorted keys."""
        record = self.graph(_optional_name(graph))
        return exchange.to_scipy(self.vertices(record), self.edges(record), record.weighted)

    @taking(models.Export)
    def export(self, graph: str | Graph, path: str | os.PathLike[str], request: models.Export) -> int:
        table = self._service.graphs.table(_optional_name(graph), request)
        is_edge_list = request.of_edges and request.has_every_row
        rows, said = exchange.save(table, destination(path, self.settings), request.raw, is_edge_list)
        self._warn(said)
        return rows

    def delete_graph(self, graph: str | Graph) -> Graph:
        """Deletes a graph that no unfinished job needs. Results computed from it stay."""
        return self._service.delete_graph(_name(graph))

    def algorithms(self) -> list[Algorithm]:
        """The algorithms that can be run by name, with their parameters."""
        return self._service.algorithms()

    def _make_graph(self, request: models.GraphOperation, graph: str | None) -> Graph:
        with staged(self._service, request, self.settings) as (inputs, implied):
            job = self._service.make_graph(request.model_copy(update=implied), inputs, graph)
            try:
                ended = self._succeeded(self.wait(job, cancel_on_interrupt=True))
            finally:
                with contextlib.suppress(PregelError):  # The graph, or the error, is all the record it needs.
                    if self._service.jobs.get(job.id).final:
                        self._service.delete_job(job.id)
        return Graph.model_validate(ended.summary)

    def _succeeded(self, job: Job, already_warned: Collection[str] = ()) -> Job:
        """Passes on a job's warnings, and raises if it did not succeed."""
        if job.error:
            raise errors.rebuilt(job.error_type, job.error, job.error_parameter, job.error_field, JobFailed)
        if job.status == "interrupted":
            raise JobFailed(f"job {job.id} was interrupted: {command('resume', job.id)} continues it")
        if job.status == "cancelled":
            raise JobFailed(f"job {job.id} was cancelled")
        self._warn([warning for warning in job.warnings if warning not in already_warned])
        return job

    def _warn(self, messages: Iterable[str]) -> None:
        """Points at the first caller outside this package."""
        depth = next(
            at
            for at, (frame, _) in enumerate(traceback.walk_stack(sys._getframe()), 1)
            if not frame.f_globals.get("__name__", "").startswith(__package__)
        )
        for message in messages:
            warnings.warn(spell(message, self.interface), PregelWarning, stacklevel=depth)


def _id(job: str | Job) -> str:
    return job.id if isinstance(job, Job) else str(job)


def _name(graph: str | Graph) -> str:
    return graph.name if isinstance(graph, Graph) else str(graph)


def _optional_name(graph: str | Graph | None) -> str | None:
    return None if graph is None else _name(graph)


def _all(fetch: Callable[[int, int], Page[T]]) -> list[T]:
    items: list[T] = []
    while True:
        page = fetch(len(items), PAGE)
        items += page.items
        if len(items) >= page.total or not page.items:
            return items
