"""How a job's files reach a server: named in its `import_dir`, or uploaded with the request or before it."""

import shutil
from typing import Annotated, Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from pregel.errors import BadParameter
from pregel.jobs.inputs import Inputs
from pregel.jobs.job_store import Idempotency
from pregel.jobs.service import Service
from pregel.records import Job
from pregel.request_models import AppendRequest, IngestRequest, JoinRequest, checked
from pregel.storage import locate

from .arguments import idempotency_of, without_unset
from .held_uploads import held_of, receive
from .uploads import is_upload, media_type

PATHS: Any = Field(
    default=[], description="Files or folders inside the server's `import_dir`.", examples=[["dump.xml.bz2"]]
)
UPLOAD = Field(default=None, description="In the place of `paths`, the id that `POST /uploads` gave.")
VERTICES = Field(default=None, description="A table of vertices inside the server's `import_dir`.")
Uploaded = Annotated[
    list[bytes], Field(min_length=1, description="Dumps or edge lists, each with a filename.")
]
UploadedVertices = Annotated[list[bytes] | None, Field(description="A table of vertices, with a filename.")]

FileRequest = IngestRequest | JoinRequest | AppendRequest
# These options came after idempotency keys were first stored.
_NEWER = (
    "edge_columns",
    "key",
    "vertices",
    "format",
    "decimal",
    "sheet",
    "vertex_sheet",
    "page_columns",
    "links",
    "wiki",
    "date",
    "upload",
    "bipartite",
    "date_order",
    "partial",
    "edges",
)


def bodies(imported: type[BaseModel], uploaded: type[BaseModel]) -> dict[str, Any]:
    content = {
        "application/json": {"schema": imported.model_json_schema()},
        "multipart/form-data": {"schema": uploaded.model_json_schema()},
    }
    return {"requestBody": {"required": True, "content": content}}


async def submit_files(
    service: Service,
    request: Request,
    model: type[FileRequest],
    imported: type[FileRequest],
    graph: str | None,
    key: str | None,
) -> Job:
    """`imported` is `model` with the fields that name the files."""

    newer = (*_NEWER, "columns") if model is JoinRequest else _NEWER  # An ingest has always had `columns`.

    def sent(*fingerprint: Any) -> Idempotency | None:
        return idempotency_of(key, *([model.__name__, graph] if graph else []), *fingerprint)

    async def submit(options: FileRequest, files: Inputs, *fingerprint: Any) -> Job:
        if isinstance(options, JoinRequest):
            files = Inputs([], files.paths, files.staged)
        return await run_in_threadpool(service.make_graph, options, files, graph, sent(*fingerprint))

    if not is_upload(request):
        try:
            body = await request.json() if media_type(request) == "application/json" else None
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise BadParameter(
                'send multipart `file` parts, or application/json such as {"paths": ["a.xml"]}'
            )
        asked = checked(imported, body).model_dump()
        options = model(**{name: asked[name] for name in model.model_fields})
        if asked["upload"]:
            if asked["paths"] or asked.get("vertices"):
                raise BadParameter("give either `upload` or `paths`")
            if earlier := await run_in_threadpool(service.already_submitted, sent(asked)):
                return earlier  # Its job has taken the upload.
            with held_of(request).using(asked["upload"]) as files:
                return await submit(options, files, asked)
        if not asked["paths"] and graph:
            raise BadParameter("give `paths` in the server's import_dir, or an `upload`")
        named = asked["paths"], [asked["vertices"]] if asked.get("vertices") else []
        edges, vertices = ([locate(path, service.settings) for path in own] for own in named)
        files = Inputs(edges, vertices)
        return await submit(options, files, without_unset(asked, newer))

    await run_in_threadpool(service.check_queue, key)
    staged = await run_in_threadpool(service.staging)
    try:
        upload, files = await receive(service, request, staged)
        options = checked(model, upload.fields)
        return await submit(
            options, files, without_unset(options.model_dump(), newer), upload.digest.hexdigest()
        )
    finally:
        await run_in_threadpool(shutil.rmtree, staged, ignore_errors=True)
