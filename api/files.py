"""How a job's files reach a server: named in its `import_dir`, or uploaded with the request or before it."""

import shutil
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, create_model

from pregel.errors import BadParameter
from pregel.jobs.inputs import Inputs
from pregel.jobs.service import Service
from pregel.operations.models import FileOperation
from pregel.schema.options import Options, checked
from pregel.schema.records import Job
from pregel.storage import locate

from .arguments import idempotency_of
from .held_uploads import held_of, receive
from .uploads import is_upload, media_type


class _Imported(Options):
    paths: list[str] = Field(
        default=[],
        description="Files or folders inside the server's `import_dir`.",
        examples=[["dump.xml.bz2"]],
    )
    upload: str | None = Field(
        default=None, description="In the place of `paths`, the id that `POST /uploads` gave."
    )


class _Uploaded(Options):
    file: list[bytes] = Field(min_length=1, description="The files, each with a filename.")


_IMPORTED_VERTICES = str | None, Field(default=None, description="A table of vertices inside `import_dir`.")
_UPLOADED_VERTICES = (
    list[bytes] | None,
    Field(default=None, description="A table of vertices, with a filename."),
)


class FileRequests:
    """The JSON body and the multipart body of an operation that reads files."""

    def __init__(self, model: type[FileOperation]) -> None:
        self._model, name = model, model.__name__
        fields: dict[str, Any] = {
            option: (field.annotation, field)
            for option, field in model.model_fields.items()
            if not field.exclude
        }

        def body(title: str, base: type[Options], vertices: Any = None) -> type[Options]:
            more = {"vertices": vertices} if vertices and "vertices" in model.model_fields else {}
            return create_model(title, __base__=base, **fields, **more)

        self.options = body(name, Options)
        self._imported = body(f"{name}Import", _Imported, _IMPORTED_VERTICES)
        self._uploaded = body(f"{name}Upload", _Uploaded, _UPLOADED_VERTICES)

    def openapi(self) -> dict[str, Any]:
        content = {
            "application/json": {"schema": self._imported.model_json_schema()},
            "multipart/form-data": {"schema": self._uploaded.model_json_schema()},
        }
        return {"requestBody": {"required": True, "content": content}}

    async def submit(self, service: Service, request: Request, graph: str | None, key: str | None) -> Job:
        async def queue(body: Options, files: Inputs, *contents: str) -> Job:
            options = self._model(**body.model_dump(include=set(self.options.model_fields)))
            if options.files_are_vertices:
                files = Inputs([], files.paths, files.staged)
            sent = idempotency_of(key, self._model.verb, graph, body, *contents)
            return await run_in_threadpool(service.make_graph, options, files, graph, sent)

        if is_upload(request):
            await run_in_threadpool(service.check_queue, key)
            staged = await run_in_threadpool(service.staging)
            try:
                upload, files = await receive(service, request, staged)
                return await queue(checked(self.options, upload.fields), files, upload.digest.hexdigest())
            finally:
                await run_in_threadpool(shutil.rmtree, staged, ignore_errors=True)

        body = checked(self._imported, await _json_object(request))
        paths, vertices, upload_id = map(dict(body).get, ("paths", "vertices", "upload"))
        if upload_id:
            if paths or vertices:
                raise BadParameter("give either `upload` or `paths`")
            sent = idempotency_of(key, self._model.verb, graph, body)
            if earlier := await run_in_threadpool(service.already_submitted, sent):
                return earlier  # The earlier job has the files, so the upload is no longer held.
            with held_of(request).using(upload_id) as files:
                return await queue(body, files)
        if not paths and graph:
            raise BadParameter("give `paths` in the server's import_dir, or an `upload`")
        edges = [locate(path, service.settings) for path in paths or ()]
        return await queue(body, Inputs(edges, [locate(vertices, service.settings)] if vertices else []))


async def _json_object(request: Request) -> dict[str, Any]:
    try:
        body = await request.json() if media_type(request) == "application/json" else None
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise BadParameter('send multipart `file` parts, or application/json such as {"paths": ["a.xml"]}')
    return body
