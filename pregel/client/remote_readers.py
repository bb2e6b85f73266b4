"""A server's graphs, jobs and results, read over HTTP."""

import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from pregel.client.http import MAX_WAIT_SECONDS, Http, graph_path, job_path
from pregel.errors import ServerError, UnknownGraph
from pregel.graph.key_spelling import for_json
from pregel.operations.models import Groups, Rows, Vertices
from pregel.program.model import Direction
from pregel.schema.mentions import command
from pregel.schema.records import Graph, Job, Key, Neighbor, Page, Superstep

ARROW_PAGE = 1 << 18


class RemoteGraphs:
    def __init__(self, http: Http) -> None:
        self._http = http

    def page(self, offset: int, limit: int) -> Page[Graph]:
        return self._http.get(Page[Graph], "/graphs", offset=offset, limit=limit)

    def get(self, name: str | None) -> Graph:
        if name is not None:
            return self._http.get(Graph, graph_path(name))
        for graph in self.page(0, 1).items:
            return graph
        raise UnknownGraph(f"there is no graph yet: make one with {command('ingest')}")

    def table(self, name: str | None, request: Rows) -> pa.RecordBatchReader:
        path = f"{graph_path(self.get(name).name)}/{'edges' if request.of_edges else 'vertices'}.arrow"
        query = request.model_dump(include=set(Vertices.model_fields), exclude_defaults=True)
        # The keys are given in any case. They keep the list from being empty, or just a word such as `true`.
        columns = "*" if request.columns is None else request.columns
        key = "source" if request.of_edges else "vertex"
        query["columns"] = [key, *([columns] if isinstance(columns, str) else columns)]
        try:
            return self._http.table(path, **query)
        except ServerError:
            # A filter that fails on a row breaks the stream off. Counting the rows gives its message.
            if request.where is not None:
                counting = {"where": request.where, "limit": 0}
                self._http.send("GET", path.removesuffix(".arrow"), params=counting)
            raise

    def groups(self, name: str, request: Groups) -> pa.Table:
        query = {
            "by": request.by,
            "aggregate": [f"{column}={how}" for column, how in request.aggregate.items()],
            **request.model_dump(include={"level"}, exclude_none=True),
        }
        return self._http.table(f"{graph_path(name)}/groups.arrow", **query).read_all()

    def neighbors(
        self, name: str, vertex: Key, direction: Direction, offset: int, limit: int
    ) -> Page[Neighbor]:
        query = {"vertex": for_json(vertex), "direction": direction, "offset": offset, "limit": limit}
        return self._http.get(Page[Neighbor], f"{graph_path(name)}/neighbors", **query)


class RemoteJobs:
    def __init__(self, http: Http) -> None:
        self._http = http

    def get(self, id: str, wait: float = 0) -> Job:
        deadline = time.monotonic() + wait
        while True:
            job = self._http.get(Job, job_path(id), wait=min(max(wait, 0), MAX_WAIT_SECONDS))
            wait = deadline - time.monotonic()
            if job.final or wait <= 0:
                return job

    def page(self, offset: int, limit: int) -> Page[Job]:
        return self._http.get(Page[Job], "/jobs", offset=offset, limit=limit)

    def supersteps(self, id: str, offset: int, limit: int) -> Page[Superstep]:
        return self._http.get(Page[Superstep], f"{job_path(id)}/supersteps", offset=offset, limit=limit)

    def rows(self, id: str) -> "RemoteRows":
        return RemoteRows(self._http, id)

    def vertex_rows(self, id: str) -> "RemoteRows":
        return self.rows(id)


class RemoteRows:
    """The rows of a result on a server, or those of one of its tables."""

    def __init__(self, http: Http, id: str, table: str | None = None) -> None:
        self._http, self._id = http, id
        pages = f"{job_path(id)}/results" if table is None else f"{job_path(id)}/tables/{quote(table)}"
        self._path = f"{pages}.arrow" if table is None else f"{pages}/rows.arrow"
        self._total = http.get(Page[Any], pages, limit=0).total

    def __len__(self) -> int:
        return self._total

    def page(self, offset: int, limit: int) -> pa.Table:
        return self._http.table(self._path, offset=offset, limit=min(limit, self._total)).read_all()

    def table(self, name: str) -> "RemoteRows":
        return RemoteRows(self._http, self._id, name)

    def row(self, key: Key) -> pa.Table:
        return self._http.table(self._path, vertex=for_json(key)).read_all()

    def batches(self) -> Iterator[pa.RecordBatch]:
        for offset in range(0, self._total, ARROW_PAGE):
            yield from self.page(offset, ARROW_PAGE).to_batches()
