"""`PregelClient`: the same methods, in this process or against a server."""

import contextlib
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, get_args

import pyarrow as pa

from pregel import collector, doors, errors
from pregel.client import exchange
from pregel.client.arguments import Program, identified, plain, sendable
from pregel.client.result import Result
from pregel.client.spelling import naming_own_options
from pregel.client.staging import NO_EDGES, staged
from pregel.errors import BadParameter, Conflict, JobFailed, PregelError, PregelWarning
from pregel.jobs.inputs import Inputs
from pregel.program.model import Direction
from pregel.records import Algorithm, Graph, Job, Key, Neighbor, Page, Pruned, Superstep, T
from pregel.request_models import (
    AppendRequest,
    ClientJobRequest,
    ColumnOwner,
    ContractRequest,
    DropColumnRequest,
    GraphRequest,
    GroupsRequest,
    IngestRequest,
    JoinRequest,
    PruneRequest,
    RenameColumnRequest,
    ResumeRequest,
    StoreRequest,
    SubgraphRequest,
    checked,
)
from pregel.settings import Settings, load
from pregel.storage import absolute, locate

if TYPE_CHECKING:
    from pregel.client.remote import Remote
    from pregel.jobs.service import Service

PAGE = 1000
WAIT_SECONDS = 0.2  # Progress is reported this often. The end of a job is heard at once.

# Programs may have taken these names for parameters before they became options, and such programs keep them.
YIELDING_OPTIONS = ("threads", "store", "save_graph", "replace", "compiled")
FIXED_OPTIONS = ("workers", "checkpoint_every", "checkpoint_seconds", "max_supersteps")

Progress = Callable[[Job], None]


@naming_own_options
class PregelClient:
    """Runs jobs in this process or, given a `url`, on a server. Keywords are settings.

    An embedded client starts Ray for the first job that needs it, and keeps it until `close` or the end of
    the process. Until then it runs small jobs inline, unless the setting `engine` says otherwise.
    `progress` is called with a job's record, a few times a second, while the client waits for it.
    """

    _backend: "Service | Remote"
    _door: doors.Door = "python"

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

            self._backend = Remote(self.settings.url, self.settings.token, self.settings.temp_dir)
        else:
            with collector.importing():
                from pregel.jobs.service import Service

            self._backend = Service(self.settings)

    def close(self) -> None:
        """Lets go of Ray. An embedded client's unfinished jobs become `interrupted`, and can be resumed."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ingest(self, source: Any = NO_EDGES, name: str | None = None, **options: Any) -> Graph:
        """Makes a graph from files or folders, or from a graph in memory. If this fails, nothing has changed.

        The options are `replace`, `keep_red_links`, `undirected`, `bipartite`, `columns`, `edge_columns`,
        `repeats`, `encoding`, `format`, `decimal`, `date_order`, `links`, `page_columns` and `partial`; and
        `vertices`, a table with a row for each vertex, whose column of keys is `key`. Instead of a source,
        `wiki` names a wiki to download, and `date` its dump. `sheet` and `vertex_sheet` choose among a
        workbook's sheets. Several columns make keys that are tuples, as in `key=("dataset", "id")`.
        """
        vertices = options.pop("vertices", None)
        return self._make_graph(checked(IngestRequest, {"name": name, **options}), None, source, vertices)

    def subgraph(
        self,
        graph: str | Graph,
        name: str,
        vertices: str | None = None,
        edges: str | None = None,
        around: Key | Iterable[Key] | None = None,
        hops: int = 1,
        direction: Direction = "both",
        largest_component: bool = False,
        *,
        replace: bool = False,
    ) -> Graph:
        """Keeps what passes two SQL filters, then what is near some keys, then the largest component."""
        filters = {"name": name, "replace": replace, "vertices": vertices, "edges": edges}
        near = {"around": plain(around), "hops": hops, "direction": direction}
        return self._make_graph(
            checked(SubgraphRequest, {**filters, **near, "largest_component": largest_component}), graph
        )

    def contract(
        self,
        graph: str | Graph,
        name: str,
        by: str | None = None,
        aggregate: Mapping[str, str] | None = None,
        *,
        replace: bool = False,
    ) -> Graph:
        """Makes a vertex for each value of the vertex column `by`, and one edge for each pair of them."""
        request = {"name": name, "replace": replace, "by": by, "aggregate": aggregate or {}}
        return self._make_graph(checked(ContractRequest, request), graph)

    def join(
        self,
        graph: str | Graph,
        table: Any,
        key: str | Sequence[str] | None = None,
        replace: bool = False,
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        vertex_sheet: str | None = None,
        repeats: str | None = None,
        edges: bool = False,
        columns: str | Sequence[str | Sequence[str]] | None = None,
        sheet: str | None = None,
    ) -> Graph:
        """Adds a table's columns to the vertices. `replace` lets them take the place of existing ones.

        `repeats` is "sum", "min" or "max", and merges the rows that lead to one vertex or edge.
        With `edges`, the columns go to the edges instead. The table then has `source` and `target`, or the
        two `columns` that are named.
        """
        if table is None:
            raise errors.BadInput("there is nothing to join: give a path or a table")
        reading = {"encoding": encoding, "decimal": decimal, "date_order": date_order, "repeats": repeats}
        of_vertices = {"key": key, "vertex_sheet": vertex_sheet}
        of_edges = {"edges": edges or None, "columns": columns, "sheet": sheet}
        request = checked(JoinRequest, {"replace": replace, **of_vertices, **of_edges, **reading})
        return self._make_graph(request, graph, vertices=table)

    def append(self, graph: str | Graph, source: Any, **options: Any) -> Graph:
        """Adds edges and vertices, as if they had been part of the graph's input.

        The options are those of `ingest` that say how to read: `columns`, `edge_columns`, `repeats`,
        `encoding`, `format`, `decimal`, `date_order`, `sheet`, `vertex_sheet`, `vertices` and `key`.
        """
        vertices = options.pop("vertices", None)
        return self._make_graph(checked(AppendRequest, options), graph, source, vertices)

    def drop_column(self, graph: str | Graph, column: str, *, of: ColumnOwner | None = None) -> Graph:
        """Removes a column. `of` is "vertices" or "edges", and is needed only if both have that name."""
        request = checked(DropColumnRequest, {"column": column, "of": of})
        return self._backend.change_column(_name(graph), request)

    def rename_column(
        self, graph: str | Graph, column: str, to: str, *, of: ColumnOwner | None = None
    ) -> Graph:
        """Gives a column a name that is free. `of` is as in `drop_column`."""
        request = checked(RenameColumnRequest, {"column": column, "to": to, "of": of})
        return self._backend.change_column(_name(graph), request)

    def vertices(self, graph: str | Graph, where: str | None = None) -> pa.Table:
        """`vertex` and the vertex columns, in the order of the keys."""
        return self._table(graph, False, where).read_all()

    def edges(self, graph: str | Graph, where: str | None = None) -> pa.Table:
        """`source`, `target`, any `weight` and the edge columns. An undirected edge has one row."""
        return self._table(graph, True, where).read_all()

    def groups(self, graph: str | Graph, by: str, aggregate: Mapping[str, str] | None = None) -> pa.Table:
        """A row for each value of the vertex column `by`, largest first."""
        asked = checked(GroupsRequest, {"by": by, "aggregate": aggregate or {}})
        return self._backend.graphs.groups(_name(graph), asked)

    def run(self, program: Program, /, graph: str | Graph | None = None, **options: Any) -> Result:
        """Does as `submit`, and waits for the result. Ctrl-C cancels the job.

        With `compiled=False`, the program runs as plain Python in the calling thread, where a debugger,
        `print` and coverage follow it. A server cannot do that.
        """
        return self._awaited(self._submit(program, graph, *_separated(options)))

    def _awaited(self, submitted: Job) -> Result:
        # Warn now, since the mistake that a warning names may keep the job from ending.
        self._warn(submitted.warnings)
        job = self._succeeded(self.wait(submitted, cancel_on_interrupt=True), submitted.warnings)
        return Result(job, self._backend.jobs.rows(job.id), self.settings)

    def submit(
        self,
        program: Program,
        /,
        graph: str | Graph | None = None,
        *,
        workers: int | None = None,
        checkpoint_every: int | None = None,
        checkpoint_seconds: float | None = None,
        max_supersteps: int | None = None,
        params: Mapping[str, Any] | None = None,
        **more_params: Any,
    ) -> Job:
        """Queues a job on a graph, by default the newest, and returns at once.

        The program is an algorithm's name, "FILE.py[:Class]", or a program of any model. Other keywords are
        its parameters; one that shares its name with an option goes in `params`. The option `threads` sets
        the number in each worker, `store` keeps the result as a vertex column, and `save_graph` stores the
        graph as the job left it. With `replace`, they may take a name that is in use; a column from the same
        algorithm is replaced without it. A job with `compiled=False` needs the calling thread, so it has
        ended when this returns. A parameter that has one of these five names gets the value instead.
        """
        options = {
            "workers": workers,
            "checkpoint_every": checkpoint_every,
            "checkpoint_seconds": checkpoint_seconds,
            "max_supersteps": max_supersteps,
        }
        job = self._submit(program, graph, *_separated({"params": params, **options, **more_params}))
        needs_this_thread = job.compiled is False and not self.settings.url
        return self.wait(job, cancel_on_interrupt=True) if needs_this_thread else job

    def _submit(
        self,
        program: Program,
        graph: str | Graph | None,
        params: Mapping[str, Any],
        options: Mapping[str, Any],
        keywords: Mapping[str, Any] | None = None,
    ) -> Job:
        """The command line calls this, since it knows which of its values are options."""
        name, own, given = identified(program)
        params = {name: sendable(value) for name, value in {**given, **params}.items()}
        request = {"algorithm": name, "graph": _optional_name(graph), "params": params, **options}
        return self._backend.submit(checked(ClientJobRequest, request), own, keywords)

    def wait(self, job: str | Job, cancel_on_interrupt: bool = False) -> Job:
        """Returns the job's record once it is neither queued nor running."""
        id = _id(job)
        try:
            self._backend.run_here(id)
            job = self._backend.jobs.get(id)
            while job.active:
                if self._progress:
                    self._progress(job)
                self._backend.run_here(id)
                job = self._backend.jobs.get(id, WAIT_SECONDS)
        except KeyboardInterrupt:
            if cancel_on_interrupt:
                with contextlib.suppress(Conflict):  # The job may have ended in the meantime.
                    self.cancel(id)
            raise
        if self._progress:
            self._progress(job)
        return job

    def result(self, job: str | Job) -> Result:
        """Waits for the job, and raises its error if it has no result."""
        job = self._succeeded(self.wait(job))
        return Result(job, self._backend.jobs.rows(job.id), self.settings)

    def job(self, job: str | Job, wait: float = 0) -> Job:
        """The job's present record, after waiting up to `wait` seconds for its end."""
        return self._backend.jobs.get(_id(job), wait)

    def jobs(self) -> list[Job]:
        """Newest first."""
        return _all(self._backend.jobs.page)

    def supersteps(self, job: str | Job) -> list[Superstep]:
        """What happened in each superstep. Past the first thousand, only a sample is kept."""
        return _all(lambda offset, limit: self._backend.jobs.supersteps(_id(job), offset, limit))

    def cancel(self, job: str | Job) -> Job:
        return self._backend.cancel(_id(job))

    def resume(self, job: str | Job, workers: int | None = None, threads: int | None = None) -> Job:
        """Queues an interrupted job, to go on from its last checkpoint, and returns at once."""
        return self._backend.resume(
            _id(job), checked(ResumeRequest, {"workers": workers, "threads": threads})
        )

    def store(self, job: str | Job, column: str, *, replace: bool = False) -> Graph:
        """Keeps a finished job's result as a vertex column, as `run(store=...)` does."""
        return self._backend.store(_id(job), checked(StoreRequest, {"column": column, "replace": replace}))

    def delete_job(self, job: str | Job) -> Job:
        """Deletes a job that is not queued or running, with its result."""
        return self._backend.delete_job(_id(job))

    def prune(self, older_than: str | timedelta, dry_run: bool = False) -> Pruned:
        """Deletes the jobs that ended longer ago than that, such as "30d", and what only they kept."""
        return self._backend.prune(checked(PruneRequest, {"older_than": older_than, "dry_run": dry_run}))

    def graph(self, name: str | None = None) -> Graph:
        """The graph of this name, by default the newest."""
        return self._backend.graphs.get(name)

    def graphs(self) -> list[Graph]:
        """Newest first."""
        return _all(self._backend.graphs.page)

    def neighbors(self, graph: str | Graph, vertex: Key, direction: Direction = "out") -> list[Neighbor]:
        if direction not in get_args(Direction):
            raise BadParameter(f"the direction is out, in or both, not {direction!r}")
        found = _all(
            lambda offset, limit: self._backend.graphs.neighbors(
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

    def export(
        self, graph: str | Graph, path: str | os.PathLike[str], raw: bool = False, *, vertices: bool = False
    ) -> None:
        """Writes the table of edges, or that of the `vertices`, to a .csv, .tsv, .jsonl or .parquet file."""
        table = self._table(graph, not vertices, None)
        self._warn(exchange.save(table, absolute(locate(path, self.settings)), raw, not vertices))

    def delete_graph(self, graph: str | Graph) -> Graph:
        """Deletes a graph that no unfinished job needs. Results computed from it stay."""
        return self._backend.delete_graph(_name(graph))

    def algorithms(self) -> list[Algorithm]:
        return self._backend.algorithms()

    def _table(self, graph: str | Graph | None, edges: bool, where: str | None) -> pa.RecordBatchReader:
        if not isinstance(where, str | None):
            raise BadParameter('a filter is a SQL expression in text, such as "amount > 10"')
        return self._backend.graphs.table(_optional_name(graph), edges, where)

    def _make_graph(
        self, request: GraphRequest, graph: str | Graph | None, source: Any = NO_EDGES, vertices: Any = None
    ) -> Graph:
        with staged(
            self._backend, source, vertices, dict(request), isinstance(request, AppendRequest), self.settings
        ) as files:
            request = request.model_copy(update=files.options)
            job = self._backend.make_graph(
                request, Inputs(files.edges, files.vertices, files.folder), _optional_name(graph)
            )
            try:
                ended = self._succeeded(self.wait(job, cancel_on_interrupt=True))
            finally:
                with contextlib.suppress(PregelError):  # The graph, or the error, is all the record it needs.
                    if self._backend.jobs.get(job.id).final:
                        self._backend.delete_job(job.id)
        return Graph.model_validate(ended.summary)

    def _succeeded(self, job: Job, already_warned: Collection[str] = ()) -> Job:
        """Passes on a job's warnings, and raises if it did not succeed."""
        if job.error:
            raise errors.rebuilt(job.error_type, job.error, job.error_parameter, JobFailed)
        if job.status == "interrupted":
            raise JobFailed(f"job {job.id} was interrupted: `pregel resume {job.id}` continues it")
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
            warnings.warn(doors.spell(message, self._door), PregelWarning, stacklevel=depth)


def _separated(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Divides the keywords of a run into parameters, options, and those that may be either."""
    rest = dict(given)
    options = {name: rest.pop(name, None) for name in FIXED_OPTIONS}
    keywords = {name: rest.pop(name) for name in YIELDING_OPTIONS if name in rest}
    params = rest.pop("params", None) or {}
    return {**params, **rest}, options, keywords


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
