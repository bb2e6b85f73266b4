"""The job service of a server, over HTTP."""

import contextlib
import json
import secrets
import tempfile
import uuid
from datetime import timedelta
from pathlib import Path
from typing import Any

from pregel.client.http import Http, graph_path, job_path
from pregel.client.remote_readers import RemoteGraphs, RemoteJobs
from pregel.errors import BadInput, BadParameter, UnknownGraph
from pregel.graph.key_spelling import spell
from pregel.ingest.folders import default_name, hive_folders, list_files
from pregel.jobs.inputs import Inputs
from pregel.operations.models import ClientRun, ColumnChange, GraphOperation, Match, Prune, Resume, Store
from pregel.operations.models.base import name_in_use
from pregel.schema.mentions import Interface, option
from pregel.schema.options import one_name
from pregel.schema.records import INGEST, MAX_PAGE, Algorithm, Graph, Job, Page, Pruned
from pregel.storage import Location, StorePath


class Remote:
    """A `JobService` that sends each request to a server."""

    def __init__(self, url: str, token: str | None, temp_dir: Path | None, interface: Interface) -> None:
        self._temp_dir, self._http = temp_dir, Http(url, token, interface)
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

    def make_graph(self, request: GraphOperation, inputs: Inputs, graph: str | None = None) -> Job:
        verb, options = request.verb, request.model_dump(exclude_defaults=True)
        path = "/graphs" if verb == INGEST else f"{graph_path(str(graph))}/{verb}"
        if all(isinstance(file, StorePath) for file in inputs.paths) and len(inputs.vertices) <= 1:
            # The server reads URLs itself, if they are in its `import_dir`.
            options |= {"paths": list(map(str, inputs.edges or inputs.vertices))} if inputs.paths else {}
            options |= {"vertices": str(inputs.vertices[0])} if inputs.edges and inputs.vertices else {}
            return self._queue(path, options)
        if options.get("wiki"):
            raise BadParameter(
                f"a server takes either uploads or {option('wiki')}: join a table of vertices afterwards"
            )
        options |= {"key": one_name(options["key"])} if "key" in options else {}
        options = {
            name: _as_csv(value) if isinstance(value, list) else value for name, value in options.items()
        }
        if verb == INGEST:
            options.setdefault("name", default_name(inputs.edges))
            if not options.get("replace"):  # The server could say so only after the whole upload.
                with contextlib.suppress(UnknownGraph):
                    raise name_in_use(self.graphs.get(options["name"]).name)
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

    def submit(self, request: ClientRun, program: type | str | None, interface: Interface) -> Job:
        if not request.compiled:
            raise BadParameter(
                "a program that is not compiled runs in the calling thread, which a server cannot do: "
                f"leave out either the server's url or {option('compiled', False)}"
            )
        if program is not None:
            raise BadParameter(
                "code is never sent to a server: put the program in its program_dir, and run it by name"
            )
        return self._queue("/jobs", request.model_dump(exclude={"compiled"}, exclude_unset=True))

    def match(self, graph: str, request: Match) -> Job:
        return self._queue(f"{graph_path(graph)}/match", request.model_dump(exclude_defaults=True))

    def run_here(self, id: str) -> None:
        """A server's jobs never need the caller's thread."""

    def cancel(self, id: str) -> Job:
        return self._http.ask(Job, "POST", f"{job_path(id)}/cancel")

    def resume(self, id: str, request: Resume) -> Job:
        return self._http.ask(Job, "POST", f"{job_path(id)}/resume", json=request.model_dump())

    def delete_job(self, id: str) -> Job:
        return self._http.ask(Job, "DELETE", job_path(id))

    def store(self, id: str, request: Store) -> Graph:
        return self._http.ask(Graph, "POST", f"{job_path(id)}/store", json=request.model_dump())

    def change_column(self, name: str, request: ColumnChange) -> Graph:
        path = f"{graph_path(name)}/{request.verb}"
        return self._http.ask(Graph, "POST", path, json=request.model_dump())

    def prune(self, request: Prune) -> Pruned:
        body = {"older_than": f"{request.age / timedelta(days=1):.9f}d", "dry_run": request.dry_run}
        return self._http.ask(Pruned, "POST", "/prune", json=body)

    def _queue(self, path: str, request: dict[str, Any]) -> Job:
        try:
            body = json.dumps(request, default=_for_json)
        except (AttributeError, TypeError):
            raise BadParameter(
                "a parameter is a number, text, a boolean, or a list or mapping of those"
            ) from None
        headers = {"Content-Type": "application/json", **_idempotency_header()}
        return self._http.ask(Job, "POST", path, content=body, headers=headers)


def _for_json(value: Any) -> Any:
    """Spells keys of types that JSON lacks, and turns numpy's numbers into Python's."""
    return spell(value) if isinstance(value, bytes | uuid.UUID) else value.tolist()


def _as_csv(names: list[str | list[str]]) -> str:
    return ",".join('"' + str(one_name(name)).replace('"', '""') + '"' for name in names or [""])


def _idempotency_header() -> dict[str, str]:
    return {"Idempotency-Key": secrets.token_hex(16)}
