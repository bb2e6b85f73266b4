"""`PregelClient`: the same methods, in this process or against a server."""

import contextlib
import os
import re
import shutil
import warnings
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pregel import errors
from pregel.client import exchange
from pregel.client.result import Result
from pregel.errors import BadParameter, Conflict, JobFailed, PregelError, PregelWarning
from pregel.ingest.options import IngestOptions
from pregel.jobs.backend import Backend
from pregel.program import VertexProgram
from pregel.program.model import Direction
from pregel.records import (
    Algorithm,
    Graph,
    IngestRequest,
    Job,
    JobRequest,
    Key,
    Neighbor,
    Page,
    ResumeRequest,
    Superstep,
    T,
    checked,
)
from pregel.settings import load

PAGE = 1000
WAIT_SECONDS = 0.2  # Progress is reported this often. The end of a job is heard at once.

# Programs may have taken these names for parameters before they became options, and such programs keep them.
YIELDING_OPTIONS = ("threads",)

Program = str | os.PathLike[str] | VertexProgram[Any, Any] | type[VertexProgram[Any, Any]]
Progress = Callable[[Job], None]


class PregelClient:
    """Runs jobs in this process or, given a `url`, on a server. Keywords are settings.

    An embedded client starts Ray for the first job that needs it, and keeps it until `close` or the end of
    the process. Until then it runs small jobs inline, unless the setting `engine` says otherwise.
    `progress` is called with a job's record, a few times a second, while the client waits for it.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        self.settings = load(config, url=url, **settings)
        self._progress = progress
        self._backend: Backend
        if self.settings.url:
            from pregel.client.remote import Remote

            self._backend = Remote(self.settings.url, self.settings.token)
        else:
            from pregel.jobs.service import Service

            self._backend = Service(self.settings)

    def close(self) -> None:
        """Lets go of Ray. An embedded client's unfinished jobs become `interrupted`, and can be resumed."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ingest(self, source: Any, name: str | None = None, **options: Any) -> Graph:
        """Makes a graph from files or folders, or from a graph in memory. If this fails, nothing has changed.

        The options are `replace`, `keep_red_links`, `undirected`, `columns`, `repeats` and `encoding`.
        """
        request = checked(IngestRequest, {"name": name, **options})
        with contextlib.ExitStack() as undo:
            if not (paths := _paths(source)):
                from pregel.ingest import memory

                table = memory.as_table(source, checked(IngestOptions, {"columns": request.columns}).columns)
                folder = self._backend.staging()
                undo.callback(shutil.rmtree, folder, ignore_errors=True)
                paths, request = [memory.save(table, folder)], request.model_copy(update={"columns": None})
            job = self._backend.ingest(paths, request)
            try:
                return Graph.model_validate(_succeeded(self.wait(job, cancel_on_interrupt=True)).summary)
            finally:
                # The graph or the error is all the record that an ingest needs.
                with contextlib.suppress(PregelError):
                    self._backend.delete_job(job.id)

    def run(self, program: Program, /, graph: str | Graph | None = None, **options: Any) -> Result:
        """Does as `submit`, and waits for the result. Ctrl-C cancels the job."""
        submitted = self.submit(program, graph, **options)
        # Warn now, since the mistake that a warning names may keep the job from ending.
        for warning in submitted.warnings:
            warnings.warn(warning, PregelWarning, stacklevel=2)
        job = _succeeded(self.wait(submitted, cancel_on_interrupt=True), submitted.warnings)
        return Result(job, self._backend.rows(job.id))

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

        The program is an algorithm's name, "FILE.py[:Class]", or a `VertexProgram`. Other keywords are its
        parameters; one that shares its name with an option goes in `params`. The option `threads` sets the
        number in each worker, unless the program has a parameter of that name, which then gets the value.
        """
        keywords = {name: more_params.pop(name) for name in YIELDING_OPTIONS if name in more_params}
        options = {
            "workers": workers,
            "checkpoint_every": checkpoint_every,
            "checkpoint_seconds": checkpoint_seconds,
            "max_supersteps": max_supersteps,
        }
        return self._submit(program, graph, {**(params or {}), **more_params}, options, keywords)

    def _submit(
        self,
        program: Program,
        graph: str | Graph | None,
        params: Mapping[str, Any],
        options: Mapping[str, Any],
        keywords: Mapping[str, Any] | None = None,
    ) -> Job:
        """The command line calls this, since it knows which of its values are options."""
        name, own, given = _identified(program)
        graph = graph.name if isinstance(graph, Graph) else graph
        request = {"algorithm": name, "graph": graph, "params": {**given, **params}, **options}
        return self._backend.submit(checked(JobRequest, request), own, keywords)

    def wait(self, job: str | Job, cancel_on_interrupt: bool = False) -> Job:
        """Returns the job's record once it is neither queued nor running."""
        id = _id(job)
        try:
            job = self._backend.job(id)
            while job.active:
                if self._progress:
                    self._progress(job)
                job = self._backend.job(id, WAIT_SECONDS)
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
        job = _succeeded(self.wait(job))
        return Result(job, self._backend.rows(job.id))

    def job(self, job: str | Job, wait: float = 0) -> Job:
        """The job's present record, after waiting up to `wait` seconds for its end."""
        return self._backend.job(_id(job), wait)

    def jobs(self) -> list[Job]:
        """Newest first."""
        return _all(self._backend.jobs)

    def supersteps(self, job: str | Job) -> list[Superstep]:
        """What happened in each superstep. Past the first thousand, only a sample is kept."""
        return _all(lambda offset, limit: self._backend.supersteps(_id(job), offset, limit))

    def cancel(self, job: str | Job) -> Job:
        return self._backend.cancel(_id(job))

    def resume(self, job: str | Job, workers: int | None = None, threads: int | None = None) -> Job:
        """Queues an interrupted job, to go on from its last checkpoint, and returns at once."""
        return self._backend.resume(
            _id(job), checked(ResumeRequest, {"workers": workers, "threads": threads})
        )

    def delete_job(self, job: str | Job) -> Job:
        """Deletes a job that is not queued or running, with its result."""
        return self._backend.delete_job(_id(job))

    def graph(self, name: str | None = None) -> Graph:
        """The graph of this name, by default the newest."""
        return self._backend.graph(name)

    def graphs(self) -> list[Graph]:
        """Newest first."""
        return _all(self._backend.graphs)

    def neighbors(self, graph: str | Graph, vertex: Key, direction: Direction = "out") -> list[Neighbor]:
        if direction not in get_args(Direction):
            raise BadParameter(f"the direction is out, in or both, not {direction!r}")
        return _all(
            lambda offset, limit: self._backend.neighbors(_name(graph), vertex, direction, offset, limit)
        )

    def to_networkx(self, graph: str | Graph | None = None) -> Any:
        """The graph as a `networkx.DiGraph` or `Graph`, with its isolated vertices and weights."""
        return exchange.to_networkx(self._edges(graph).read_all())

    def to_scipy(self, graph: str | Graph | None = None) -> tuple[Any, list[Key]]:
        """A CSR array whose entry (i, j) weighs the edge from `keys[i]` to `keys[j]`, and the sorted keys."""
        return exchange.to_scipy(self._edges(graph).read_all())

    def export(self, graph: str | Graph, path: str | os.PathLike[str], raw: bool = False) -> None:
        """Writes the edges to a .csv, .tsv, .jsonl or .parquet file, as source, target and any weight."""
        for warning in exchange.save(self._edges(graph), Path(path).expanduser(), raw):
            warnings.warn(warning, PregelWarning, stacklevel=2)

    def delete_graph(self, graph: str | Graph) -> Graph:
        """Deletes a graph that no unfinished job needs. Results computed from it stay."""
        return self._backend.delete_graph(_name(graph))

    def algorithms(self) -> list[Algorithm]:
        return self._backend.algorithms()

    def _edges(self, graph: str | Graph | None) -> Any:
        return self._backend.edges(None if graph is None else _name(graph))


def _id(job: str | Job) -> str:
    return job.id if isinstance(job, Job) else str(job)


def _name(graph: str | Graph) -> str:
    return graph.name if isinstance(graph, Graph) else str(graph)


def _paths(source: Any) -> list[Path] | None:
    """The source as absolute paths, unless it is a graph in memory."""
    several = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(path, str | os.PathLike) for path in several):
        if not several:
            raise errors.BadInput("there is nothing to ingest: give at least one file")
        return [Path(path).expanduser().absolute() for path in several]
    if isinstance(source, list | tuple):
        raise errors.BadInput("a list to ingest holds paths: for edges in memory, give a table or a graph")
    return None


def _identified(program: Program) -> tuple[str, type | str | None, dict[str, Any]]:
    """A program's name, its code if that is the caller's own, and the parameters that came with it."""
    if isinstance(program, VertexProgram):
        from pregel.program import parameters

        return type(program).__name__, type(program), parameters.of(program)
    if isinstance(program, type):
        return program.__name__, program, {}
    if not isinstance(program, str | os.PathLike):
        raise BadParameter(f"cannot run {program!r}: give an algorithm's name, a file, or a VertexProgram")
    text = os.fspath(program)
    return text, text if re.search(r"\.py(:\w+)?$", text) else None, {}


def _succeeded(job: Job, already_warned: Collection[str] = ()) -> Job:
    """Passes on a job's warnings, and raises if it did not succeed."""
    if job.error:
        raise errors.named(job.error_type, JobFailed)(job.error)
    if job.status == "interrupted":
        raise JobFailed(f"job {job.id} was interrupted: `pregel resume {job.id}` continues it")
    if job.status == "cancelled":
        raise JobFailed(f"job {job.id} was cancelled")
    for warning in job.warnings:
        if warning not in already_warned:
            warnings.warn(warning, PregelWarning, stacklevel=3)
    return job


def _all(fetch: Callable[[int, int], Page[T]]) -> list[T]:
    items: list[T] = []
    while True:
        page = fetch(len(items), PAGE)
        items += page.items
        if len(items) >= page.total or not page.items:
            return items
