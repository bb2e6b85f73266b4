"""Routes for graphs, and the two ways in which their files reach a server."""

import shutil
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from pregel.errors import BadParameter
from pregel.jobs import formats
from pregel.jobs.service import Service
from pregel.program.model import Direction
from pregel.records import Graph, IngestRequest, Job, Neighbor, Page, checked

from .arguments import (
    DEFAULT_PAGE,
    GraphName,
    IdempotencyKey,
    Limit,
    Offset,
    TheService,
    VertexKey,
    idempotency_of,
)
from .jobs import ARROW, binary
from .problems import QUEUEING
from .uploads import Upload, is_upload, media_type

router = APIRouter(tags=["graphs"])


class ImportRequest(IngestRequest):
    paths: list[str] = Field(
        min_length=1,
        description="Files or folders inside the server's `import_dir`.",
        examples=[["dump.xml.bz2"]],
    )


class UploadRequest(IngestRequest):
    file: list[bytes] = Field(min_length=1, description="Dumps or edge lists, each with a filename.")


_BODIES = {
    "application/json": {"schema": ImportRequest.model_json_schema()},
    "multipart/form-data": {"schema": UploadRequest.model_json_schema()},
}


@router.post(
    "/graphs",
    status_code=202,
    responses=QUEUEING,
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
async def ingest_graph(
    service: TheService, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queues a job whose `algorithm` is `ingest`, and whose `summary` will be the graph."""
    job = await (_upload if is_upload(request) else _import)(service, request, idempotency_key)
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("/graphs")
def list_graphs(service: TheService, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Graph]:
    """Newest first."""
    return service.graphs(offset, limit)


@router.get("/graphs/{name}")
def get_graph(service: TheService, name: GraphName) -> Graph:
    return service.graph(name)


@router.get("/graphs/{name}/neighbors")
def list_neighbors(
    service: TheService,
    name: GraphName,
    vertex: VertexKey,
    direction: Direction = "out",
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Page[Neighbor]:
    """Out-edges before in-edges, each by key."""
    return service.neighbors(name, vertex, direction, offset, limit)


@router.get("/graphs/{name}/edges.arrow", response_class=Response, responses=binary(ARROW))
def download_edges(service: TheService, name: GraphName) -> Response:
    """Every edge, as an Arrow stream of source, target and any weight. An isolated vertex has no target."""
    edges = service.edges(name)
    return StreamingResponse(formats.encode(edges.schema, edges, ".arrow"), media_type=ARROW)


@router.delete("/graphs/{name}")
def delete_graph(service: TheService, name: GraphName) -> Graph:
    """Deletes a graph that no unfinished job needs. Results computed from it stay."""
    return service.delete_graph(name)


async def _import(service: Service, request: Request, key: str | None) -> Job:
    try:
        body = await request.json() if media_type(request) == "application/json" else None
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise BadParameter('send multipart `file` parts, or application/json such as {"paths": ["a.xml"]}')
    asked = checked(ImportRequest, body)
    paths, options = list(map(Path, asked.paths)), IngestRequest(**asked.model_dump(exclude={"paths"}))
    return await run_in_threadpool(
        service.ingest, paths, options, idempotency=idempotency_of(key, asked.model_dump())
    )


async def _upload(service: Service, request: Request, key: str | None) -> Job:
    await run_in_threadpool(service.check_queue, key)
    staged = await run_in_threadpool(service.staging)
    try:
        upload = Upload(staged)
        await upload.receive(request, service.settings)
        options = checked(IngestRequest, upload.fields)
        sent = idempotency_of(key, options.model_dump(), upload.digest.hexdigest())
        return await run_in_threadpool(service.ingest, upload.files, options, staged, sent)
    finally:
        await run_in_threadpool(shutil.rmtree, staged, ignore_errors=True)
