"""Files that are uploaded first and used later, so that a refused request need not send them again."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from pregel.errors import BadParameter, NotFound, QueueFull
from pregel.ingest.options import IngestOptions
from pregel.jobs.inputs import Inputs
from pregel.jobs.service import Service
from pregel.schema.options import Options
from pregel.schema.records import Preview
from pregel.schema.spelling import spelled

from .arguments import Caller, TheService
from .uploads import Upload, is_upload

HELD_SECONDS = 3600
MAX_HELD = 100

router = APIRouter(prefix="/uploads", tags=["graphs"])


class Held(BaseModel):
    id: str = Field(description="Give it as `upload`, in the place of `paths`, within an hour.")


class Files(BaseModel):
    file: list[bytes] = Field(min_length=1)
    vertices: list[bytes] | None = None


class PreviewRequest(Options):
    whole: bool = Field(default=True, description="False if only the start of the file was uploaded.")
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None


class _Entry(NamedTuple):
    files: Inputs
    since: float


class HeldUploads:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def expire_and_check_limit(self) -> None:
        for id, entry in list(self._entries.items()):
            if time.monotonic() - entry.since > HELD_SECONDS:
                self.discard(id)
        if len(self._entries) >= MAX_HELD:
            raise QueueFull(f"{MAX_HELD} uploads are waiting to be used already: try again later")

    def add(self, folder: Path, files: Inputs) -> str:
        self._entries[folder.name] = _Entry(files, time.monotonic())
        return folder.name

    @contextlib.contextmanager
    def using(self, id: str) -> Iterator[Inputs]:
        """Lends an upload to one request. Afterwards it is held again, unless a job has moved its files."""
        if (entry := self._entries.pop(id, None)) is None:
            raise NotFound("the server no longer has this upload: send the files again")
        try:
            yield entry.files
        finally:
            if entry.files.staged and entry.files.staged.exists():
                self._entries[id] = entry

    def discard(self, id: str) -> None:
        if (entry := self._entries.pop(id, None)) and entry.files.staged:
            shutil.rmtree(entry.files.staged, ignore_errors=True)


def held_of(request: Request) -> HeldUploads:
    held: HeldUploads = request.app.state.held_uploads
    return held


async def receive(service: Service, request: Request, folder: Path) -> tuple[Upload, Inputs]:
    upload = Upload(folder)
    await upload.receive(request, service.settings)
    return upload, Inputs([*upload.files["file"]], [*upload.files["vertices"]], folder)


_BODY: dict[str, Any] = {
    "required": True,
    "content": {"multipart/form-data": {"schema": Files.model_json_schema()}},
}


@router.post("", status_code=201, openapi_extra={"requestBody": _BODY})
async def hold_upload(service: TheService, request: Request) -> Held:
    """Keeps files for an ingest, a join or an append."""
    if not is_upload(request):
        raise BadParameter("send multipart `file` parts")
    await run_in_threadpool(held_of(request).expire_and_check_limit)
    folder = await run_in_threadpool(service.staging)
    try:
        return Held(id=held_of(request).add(folder, (await receive(service, request, folder))[1]))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@router.post("/{id}/preview")
def preview_upload(
    service: TheService, caller: Caller, request: Request, id: str, body: PreviewRequest
) -> Preview:
    """The first rows of the first file, and the columns that would be read."""
    from pregel.ingest.folders import list_files
    from pregel.ingest.preview import preview

    options = IngestOptions.of(body, max_unpack_ratio=service.settings.max_unpack_ratio)
    with held_of(request).using(id) as files, files.reading():
        first = files.edges[0]
        if first.is_dir():  # The file was sent with folders such as day=7.
            [first] = list_files([first])
        return spelled(preview(Path(str(first)), body.whole, options), caller)


@router.delete("/{id}")
def discard_upload(request: Request, id: str) -> Held:
    held_of(request).discard(id)
    return Held(id=id)
