"""The job service of a server, over HTTP."""

import contextlib
import json
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import pyarrow as pa

from pregel import doors, errors
from pregel.errors import BadInput, BadParameter, PregelError, ServerError, UnknownGraph, UnknownJob
from pregel.ingest.folders import default_name, hive_folders, list_files
from pregel.jobs.inputs import Inputs
from pregel.program.model import Direction
from pregel.records import (
    MAX_PAGE,
    OPERATIONS,
    Algorithm,
    Graph,
    GraphRequest,
    Job,
    JobRequest,
    Key,
    Model,
    Neighbor,
    Page,
    Pruned,
    PruneRequest,
    ResumeRequest,
    StoreRequest,
    Superstep,
)
from pregel.storage import Location, StorePath

MAX_WAIT_SECONDS = 30  # One request waits no longer than this.
TIMEOUT = httpx.Timeout(MAX_WAIT_SECONDS + 60, connect=5)
RETRY_PAUSES = (0.1, 0.4)
ARROW_PAGE = 1 << 18
_NO_POOL = httpx.Limits(max_keepalive_connections=0)


class Remote:
    """Implements `Backend`."""

    def __init__(self, url: str, token: str | None, temp_dir: Path | None = None) -> None:
        self._temp_dir, self._token = temp_dir, token
        self._url = url if "://" in url else f"http://{url}"
        headers = {doors.HEADER: "cli"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            self._http = httpx.Client(base_url=self._url, headers=headers, timeout=TIMEOUT)
        except httpx.InvalidURL as error:
            raise BadParameter(f"{url!r} is not a server's address: {error}") from None
        except ValueError as error:
            raise BadParameter(
                f"the proxy in ALL_PROXY or HTTP_PROXY cannot be used: {str(error).partition(' URL(')[0]}"
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process connects anew."""
        return Remote, (self._url, self._token)

    def close(self) -> None:
        """Results that were handed out stay readable, as embedded ones do: they connect anew."""
        old = self._http
        self._http = httpx.Client(base_url=self._url, headers=old.headers, timeout=TIMEOUT, limits=_NO_POOL)
        old.close()

    def algorithms(self) -> list[Algorithm]:
        return self._get(Page[Algorithm], "/algorithms", limit=MAX_PAGE).items

    def staging(self) -> Path:
        if self._temp_dir:
            self._temp_dir.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._temp_dir))

    def shared_with_nodes(self, staged: Path) -> Location:
        return staged

    def make_graph(self, request: GraphRequest, inputs: Inputs, graph: str | None = None) -> Job:
        verb = next((name for name, kind in OPERATIONS.items() if isinstance(request, kind)), None)
        path, options = (
            f"{_graph(str(graph))}/{verb}" if verb else "/graphs",
            request.model_dump(exclude_defaults=True),
        )
        if all(isinstance(own, StorePath) for own in inputs.paths) and len(inputs.vertices) <= 1:
            # The server reads URLs itself, if they are in its `import_dir`.
            options |= {"paths": list(map(str, inputs.edges or inputs.vertices))} if inputs.paths else {}
            options |= {"vertices": str(inputs.vertices[0])} if inputs.edges and inputs.vertices else {}
            headers = {"Content-Type": "application/json", **_idempotency_header()}
            return self._parsed(Job, self.send("POST", path, content=json.dumps(options), headers=headers))
        if options.get("wiki"):
            raise BadParameter("a server takes either uploads or --wiki: join a table of vertices afterwards")
        options = {
            name: _as_csv(value) if isinstance(value, list) else value for name, value in options.items()
        }
        if not verb:
            options.setdefault("name", default_name(inputs.edges))
            if not options.get("replace"):  # The server could say so only after the whole upload.
                with contextlib.suppress(UnknownGraph):
                    raise errors.name_in_use(self.graph(options["name"]).name)
        parts = (
            {"file": inputs.edges, "vertices": inputs.vertices} if inputs.edges else {"file": inputs.vertices}
        )
        with contextlib.ExitStack() as opened:
            try:
                files = [
                    (
                        part,
                        (
                            "/".join([*hive_folders(partition), file.name]),
                            opened.enter_context(file.open("rb")),
                        ),
                    )
                    for part, paths in parts.items()
                    for file, partition in (list_files(paths, options.get("links")) if paths else {}).items()
                ]
            except OSError as error:
                raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None
            # A server that refuses then hangs up, where it would otherwise let us send the rest for nothing.
            headers = {"Connection": "close", **_idempotency_header()}
            return self._parsed(Job, self.send("POST", path, data=options, files=files, headers=headers))

    def graphs(self, offset: int, limit: int) -> Page[Graph]:
        return self._get(Page[Graph], "/graphs", offset=offset, limit=limit)

    def graph(self, name: str | None) -> Graph:
        if name is not None:
            return self._get(Graph, _graph(name))
        for graph in self.graphs(0, 1).items:
            return graph
        raise UnknownGraph("there is no graph yet: make one with `pregel ingest FILE`")

    def table(self, name: str | None, edges: bool, where: str | None) -> pa.RecordBatchReader:
        path = f"{_graph(self.graph(name).name)}/{'edges' if edges else 'vertices'}.arrow"
        query: dict[str, Any] = ({"columns": True} if edges else {}) | (
            {} if where is None else {"where": where}
        )
        try:
            return pa.ipc.open_stream(self.send("GET", path, params=query).content)
        except ServerError:
            # A filter that fails on a row breaks the stream off. Counting the rows gives its message.
            if where is not None:
                self.send("GET", path.removesuffix(".arrow"), params={"where": where, "limit": 0})
            raise

    def groups(self, name: str, by: str, aggregate: Mapping[str, str]) -> pa.Table:
        query = {"by": by, "aggregate": [f"{column}={how}" for column, how in aggregate.items()]}
        return pa.ipc.open_stream(
            self.send("GET", f"{_graph(name)}/groups.arrow", params=query).content
        ).read_all()

    def delete_graph(self, name: str) -> Graph:
        return self._parsed(Graph, self.send("DELETE", _graph(name)))

    def neighbors(
        self, name: str, vertex: Key, direction: Direction, offset: int, limit: int
    ) -> Page[Neighbor]:
        query = {"vertex": vertex, "direction": direction, "offset": offset, "limit": limit}
        return self._get(Page[Neighbor], f"{_graph(name)}/neighbors", **query)

    def submit(
        self, request: JobRequest, own: type | str | None = None, keywords: Mapping[str, Any] | None = None
    ) -> Job:
        if own is not None:
            raise BadParameter(
                "code is never sent to a server: put the program in its program_dir, and run it by name"
            )
        if keywords:
            name = request.algorithm.lower().replace("_", "-")
            schemas = {algorithm.name: algorithm.parameters for algorithm in self.algorithms()}
            request = request.with_keywords(keywords, schemas.get(name, {}).get("properties", ()))
        try:
            given = request.model_dump(exclude_none=True)  # An older server would refuse a newer option.
            # `default` turns numpy's numbers into Python's.
            body = json.dumps(given, default=lambda value: value.tolist())
        except (AttributeError, TypeError):
            raise BadParameter(
                "a parameter is a number, text, a boolean, or a list or mapping of those"
            ) from None
        headers = {"Content-Type": "application/json", **_idempotency_header()}
        return self._parsed(Job, self.send("POST", "/jobs", content=body, headers=headers))

    def job(self, id: str, wait: float = 0) -> Job:
        deadline = time.monotonic() + wait
        while True:
            job = self._get(Job, _job(id), wait=min(max(wait, 0), MAX_WAIT_SECONDS))
            wait = deadline - time.monotonic()
            if job.final or wait <= 0:
                return job

    def jobs(self, offset: int, limit: int) -> Page[Job]:
        return self._get(Page[Job], "/jobs", offset=offset, limit=limit)

    def supersteps(self, id: str, offset: int, limit: int) -> Page[Superstep]:
        return self._get(Page[Superstep], f"{_job(id)}/supersteps", offset=offset, limit=limit)

    def rows(self, id: str) -> "RemoteRows":
        return RemoteRows(self, id, self._get(Page[Any], f"{_job(id)}/results", limit=0).total)

    def cancel(self, id: str) -> Job:
        return self._parsed(Job, self.send("POST", f"{_job(id)}/cancel"))

    def resume(self, id: str, request: ResumeRequest) -> Job:
        return self._parsed(
            Job, self.send("POST", f"{_job(id)}/resume", json=request.model_dump(exclude_none=True))
        )

    def delete_job(self, id: str) -> Job:
        return self._parsed(Job, self.send("DELETE", _job(id)))

    def store(self, id: str, request: StoreRequest) -> Graph:
        return self._parsed(Graph, self.send("POST", f"{_job(id)}/store", json=request.model_dump()))

    def prune(self, request: PruneRequest) -> Pruned:
        body = {"older_than": f"{request.older_than / timedelta(days=1):.9f}d", "dry_run": request.dry_run}
        return self._parsed(Pruned, self.send("POST", "/prune", json=body))

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        """Tries again after a broken connection, if doing the thing twice is harmless."""
        repeatable = method == "GET" or "Idempotency-Key" in request.get("headers", ())
        pauses = list(RETRY_PAUSES) if repeatable else []
        while True:
            try:
                response = self._http.request(method, path, **request)
                break
            except httpx.InvalidURL as error:
                raise BadParameter(f"cannot ask the server for this: {error}") from None
            except httpx.RequestError as error:
                if not pauses or isinstance(error, httpx.TimeoutException):
                    raise ServerError(
                        f"no answer from {self._url} ({error}): is `pregel serve` running?"
                    ) from None
                time.sleep(pauses.pop(0))
        if not response.is_success:
            raise self._error(response)
        return response

    def _get(self, model: type[Model], path: str, **query: Any) -> Model:
        return self._parsed(model, self.send("GET", path, params=query))

    def _parsed(self, model: type[Model], response: httpx.Response) -> Model:
        try:
            return model.model_validate_json(response.content)
        except ValueError:
            raise self._error(response) from None

    def _error(self, response: httpx.Response) -> PregelError:
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            problem = response.json()
            return errors.named(problem["type"].rpartition(":")[2], ServerError)(problem["detail"])
        return ServerError(
            f"{self._url} does not answer as a pregel server does (HTTP {response.status_code})"
        )


class RemoteRows:
    """Implements `ResultRows`. Rows travel as Arrow, which keeps their types, NaN and infinity."""

    def __init__(self, remote: Remote, id: str, total: int) -> None:
        self._remote = remote
        self._path = f"{_job(id)}/results.arrow"
        self._total = total

    def __len__(self) -> int:
        return self._total

    def page(self, offset: int, limit: int) -> pa.Table:
        return self._table(offset=offset, limit=min(limit, self._total))

    def row(self, key: Key) -> pa.Table:
        return self._table(vertex=key)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for offset in range(0, self._total, ARROW_PAGE):
            yield from self.page(offset, ARROW_PAGE).to_batches()

    def _table(self, **query: Key) -> pa.Table:
        return pa.ipc.open_stream(self._remote.send("GET", self._path, params=query).content).read_all()


def _as_csv(names: list[str]) -> str:
    return ",".join('"' + name.replace('"', '""') + '"' for name in names or [""])


def _idempotency_header() -> dict[str, str]:
    return {"Idempotency-Key": secrets.token_hex(16)}


def _job(id: str) -> str:
    if not id.isalnum():
        raise UnknownJob(f"no job has the id {id!r}: `pregel jobs` lists them")
    return f"/jobs/{quote(id)}"


def _graph(name: str) -> str:
    if "/" in name or not name.strip("."):
        raise UnknownGraph(f"no graph is named {name!r}: `pregel graphs` lists them")
    return f"/graphs/{quote(name, errors='replace')}"
