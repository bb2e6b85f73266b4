"""Routes for graphs, and the two ways in which their files reach a server."""

import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.datastructures import FormData, UploadFile

from pregel.errors import BadInput, BadParameter, Forbidden
from pregel.jobs import formats
from pregel.jobs.service import Service
from pregel.program.model import Direction
from pregel.records import Graph, IngestRequest, Job, Neighbor, Page, checked

from .arguments import DEFAULT_PAGE, IdempotencyKey, Limit, Offset, TheService, once
from .jobs import ARROW

router = APIRouter(tags=["graphs"])


class ImportRequest(IngestRequest):
    paths: list[str] = Field(min_length=1, description="Files or folders inside the server's `import_dir`.")


class UploadRequest(IngestRequest):
    file: list[bytes]


_BODIES = {
    "application/json": {"schema": ImportRequest.model_json_schema()},
    "multipart/form-data": {"schema": UploadRequest.model_json_schema()},
}


@router.post(
    "/graphs", status_code=202, openapi_extra={"requestBody": {"required": True, "content": _BODIES}}
)
async def ingest_graph(
    service: TheService, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queues a job whose `algorithm` is `ingest`, and whose `summary` will be the graph."""
    media_type = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        async with request.form() as form:
            job = await run_in_threadpool(_upload, service, form, idempotency_key)
    else:
        try:
            body = await request.json() if media_type == "application/json" else None
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise BadParameter(
                'send multipart `file` parts, or application/json such as {"paths": ["a.xml"]}'
            )
        job = await run_in_threadpool(_import, service, body, idempotency_key)
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("/graphs")
def list_graphs(service: TheService, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Graph]:
    """Newest first."""
    return service.graphs(offset, limit)


@router.get("/graphs/{name}")
def get_graph(service: TheService, name: str) -> Graph:
    return service.graph(name)


@router.get("/graphs/{name}/neighbors")
def list_neighbors(
    service: TheService,
    name: str,
    vertex: str,
    direction: Direction = "out",
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Page[Neighbor]:
    return service.neighbors(name, vertex, direction, offset, limit)


@router.get("/graphs/{name}/edges.arrow", response_class=Response, responses={200: {"content": {ARROW: {}}}})
def download_edges(service: TheService, name: str) -> Response:
    """Every edge, as an Arrow stream of source, target and any weight. An isolated vertex has no target."""
    edges = service.edges(name)
    return StreamingResponse(formats.encode(edges.schema, edges, ".arrow"), media_type=ARROW)


@router.delete("/graphs/{name}")
def delete_graph(service: TheService, name: str) -> Graph:
    """Deletes a graph that no unfinished job needs. Results computed from it stay."""
    return service.delete_graph(name)


def _import(service: Service, body: dict[str, Any], key: str | None) -> Job:
    request = checked(ImportRequest, body)
    paths = [_inside(service.settings.import_dir, path) for path in request.paths]
    options = IngestRequest(**request.model_dump(exclude={"paths"}))
    return service.ingest(paths, options, once=once(key, request.model_dump()))


def _inside(import_dir: Path | None, given: str) -> Path:
    if import_dir is None:
        raise Forbidden("this server has no import_dir to read from: upload the file, or set import_dir")
    path = import_dir / given
    try:
        if path.resolve().is_relative_to(import_dir) and all(
            inner.resolve().is_relative_to(import_dir) for inner in path.rglob("*")
        ):
            path.stat()
            return path
    except (OSError, ValueError, RuntimeError):
        raise BadInput(f"there is no readable file {given!r} in the server's import_dir") from None
    raise Forbidden(f"{given!r} leads outside the server's import_dir: move the file there, or upload it")


def _upload(service: Service, form: FormData, key: str | None) -> Job:
    files = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
    if not files or len(files) < len(form.getlist("file")):
        raise BadParameter("send each file as a part named `file`, with a filename")
    request = checked(
        IngestRequest, {name: value for name, value in form.items() if name != "file" and value}
    )
    staged = service.staging()
    try:
        paths = [_kept(file, staged / str(number)) for number, file in enumerate(files)]
        sent = [(file.filename, file.size) for file in files]
        return service.ingest(paths, request, staged, once(key, request.model_dump(), sent))
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _kept(file: UploadFile, folder: Path) -> Path:
    """The file keeps the last part of its name, which messages and the graph's default name use."""
    name = PurePosixPath((file.filename or "").replace("\\", "/")).name
    if not name.strip(".") or "\0" in name or len(name.encode()) > 255:
        name = "upload"
    folder.mkdir()
    with (folder / name).open("wb") as copy:
        shutil.copyfileobj(file.file, copy, 1 << 20)
    return folder / name
