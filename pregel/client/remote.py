"""The job service of a server, over HTTP."""

import contextlib
import json
import secrets
import tempfile
import uuid
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from pregel import errors
from pregel.client.http import Http, graph_path, job_path
from pregel.client.remote_readers import RemoteGraphs, RemoteJobs
from pregel.errors import BadInput, BadParameter, UnknownGraph
from pregel.graph.key_spelling import spell
from pregel.ingest.folders import default_name, hive_folders, list_files
from pregel.jobs.inputs import Inputs
from pregel.records import INGEST, MAX_PAGE, Algorithm, Graph, Job, Page, Pruned
from pregel.request_models import (
    ClientJobRequest,
    ColumnRequest,
    GraphRequest,
    PruneRequest,
    ResumeRequest,
    StoreRequest,
    column_operation_of,
    one_name,
    operation_of,
)
from pregel.storage import Location, StorePath


class Remote:
    """It has those methods of `Service` that a client calls."""

    def __init__(self, url: str, token: str | None, temp_dir: Path | None = None) -> None:
        self._temp_dir, self._http = temp_dir, Http(url, token)
        self.graphs, self.jobs = RemoteGraphs(self._http), RemoteJobs(self._http)

    def close(self) -> None:
        self._http.close()

    def algorithms(self) -> list[Algorithm]:
        return self._http.get(Page[Algorithm], "/algorithms", limit=MAX_PAGE).items

    def staging(self) -> Path:
        if self._temp_dir:
            self._temp_dir.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._temp_dir))

    def shared_with_nodes(self, staged: Path) -> Location:
        return staged

    def make_graph(self, request: GraphRequest, inputs: Inputs, graph: str | None = None) -> Job:
        verb, options = operation_of(request), request.model_dump(exclude_defaults=True)
        path = "/graphs" if verb == INGEST else f"{graph_path(str(graph))}/{verb}"
        if all(isinstance(own, StorePath) for own in inputs.paths) and len(inputs.vertices) <= 1:
            # The server reads URLs itself, if they are in its `import_dir`.
            options |= {"paths": list(map(str, inputs.edges or inputs.vertices))} if inputs.paths else {}
            options |= {"vertices": str(inputs.vertices[0])} if inputs.edges and inputs.vertices else {}
            headers = {"Content-Type": "application/json", **_idempotency_header()}
            return self._http.ask(Job, "POST", path, content=json.dumps(options), headers=headers)
        if options.get("wiki"):
            raise BadParameter("a server takes either uploads or --wiki: join a table of vertices afterwards")
        options |= {"key": one_name(options["key"])} if "key" in options else {}
        options = {
            name: _as_csv(value) if isinstance(value, list) else value for name, value in options.items()
        }
        if verb == INGEST:
            options.setdefault("name", default_name(inputs.edges))
            if not options.get("replace"):  # The server could say so only after the whole upload.
                with contextlib.suppress(UnknownGraph):
                    raise errors.name_in_use(self.graphs.get(options["name"]).name)
        parts = (
            {"file": inputs.edges, "vertices": inputs.vertices} if inputs.edges else {"file": inputs.vertices}
        )
        partial = bool(options.get("partial"))
        with contextlib.ExitStack() as opened:
            try:
                files = []
                for part, paths in parts.items():
                    found = list_files(paths, options.get("links"), partial) if paths else {}
                    for file, partition in found.items():
                        name = "/".join([*hive_folders(partition), file.name])
                        files.append((part, (name, opened.enter_context(file.open("rb")))))
            except OSError as error:
                raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None
            # A server that refuses then hangs up, where it would otherwise let us send the rest for nothing.
            headers = {"Connection": "close", **_idempotency_header()}
            return self._http.ask(Job, "POST", path, data=options, files=files, headers=headers)

    def delete_graph(self, name: str) -> Graph:
        return self._http.ask(Graph, "DELETE", graph_path(name))

    def submit(
        self,
        request: ClientJobRequest,
        own: type | str | None = None,
        keywords: Mapping[str, Any] | None = None,
    ) -> Job:
        if keywords:
            name = request.algorithm.lower().replace("_", "-")
            schemas = {known.name: known.parameters for known in ([] if own else self.algorithms())}
            request = request.with_keywords(keywords, schemas.get(name, {}).get("properties", ()))
        if request.compiled is False:
            raise BadParameter(
                "a program that is not compiled runs in the calling thread, which a server cannot do: "
                "leave out either the server's url or --no-compiled"
            )
        if own is not None:
            raise BadParameter(
                "code is never sent to a server: put the program in its program_dir, and run it by name"
            )
        try:
            # An older server would refuse a newer option.
            given = request.model_dump(exclude={"compiled"}, exclude_none=True)
            body = json.dumps(given, default=_for_json)
        except (AttributeError, TypeError):
            raise BadParameter(
                "a parameter is a number, text, a boolean, or a list or mapping of those"
            ) from None
        headers = {"Content-Type": "application/json", **_idempotency_header()}
        return self._http.ask(Job, "POST", "/jobs", content=body, headers=headers)

    def run_here(self, id: str) -> None:
        """A server's jobs never need the caller's thread."""

    def cancel(self, id: str) -> Job:
        return self._http.ask(Job, "POST", f"{job_path(id)}/cancel")

    def resume(self, id: str, request: ResumeRequest) -> Job:
        return self._http.ask(
            Job, "POST", f"{job_path(id)}/resume", json=request.model_dump(exclude_none=True)
        )

    def delete_job(self, id: str) -> Job:
        return self._http.ask(Job, "DELETE", job_path(id))

    def store(self, id: str, request: StoreRequest) -> Graph:
        return self._http.ask(
            Graph, "POST", f"{job_path(id)}/store", json=request.model_dump(exclude_defaults=True)
        )

    def change_column(self, name: str, request: ColumnRequest) -> Graph:
        path = f"{graph_path(name)}/{column_operation_of(request)}"
        return self._http.ask(Graph, "POST", path, json=request.model_dump())

    def prune(self, request: PruneRequest) -> Pruned:
        body = {"older_than": f"{request.older_than / timedelta(days=1):.9f}d", "dry_run": request.dry_run}
        return self._http.ask(Pruned, "POST", "/prune", json=body)


def _for_json(value: Any) -> Any:
    """Spells keys of types that JSON lacks, and turns numpy's numbers into Python's."""
    return spell(value) if isinstance(value, bytes | uuid.UUID) else value.tolist()


def _as_csv(names: list[str | list[str]]) -> str:
    return ",".join('"' + str(one_name(name)).replace('"', '""') + '"' for name in names or [""])


def _idempotency_header() -> dict[str, str]:
    return {"Idempotency-Key": secrets.token_hex(16)}
