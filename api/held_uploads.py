"""Files that are uploaded first and used later, so that a refused request need not send them again."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from pregel.errors import BadParameter, NotFound, QueueFull
from pregel.ingest.options import IngestOptions
from pregel.jobs.inputs import Inputs
from pregel.jobs.service import Service
from pregel.schema.options import Options, Separator
from pregel.schema.previews import Preview, Trial
from pregel.schema.reading import NewGraphOptions
from pregel.schema.spelling import spelled
from pregel.storage import Location

from .arguments import Caller, TheService
from .uploads import Upload, is_upload

HELD_SECONDS = 3600
MAX_HELD = 100
_GONE = "the server no longer has this upload: send the files again"

router = APIRouter(prefix="/uploads", tags=["graphs"])


class Held(BaseModel):
    id: str = Field(description="Give it as `upload`, in the place of `paths`, within an hour.")


class Files(BaseModel):
    file: list[bytes] = Field(min_length=1)
    vertices: list[bytes] | None = None


class PreviewRequest(Options):
    whole: bool = Field(default=True, description="False if only the start of the file was uploaded.")
    rows_are: Literal["edges", "records", "vertices"] = "edges"
    columns: list[str] | None = None
    encoding: str | None = None
    format: str | None = None
    separator: Separator | None = None
    sheet: str | None = None
    vertex_sheet: str | None = None


class CopyRequest(Options):
    vertices: str | None = Field(default=None, description="Another upload, with the table of vertices.")


class TrialRequest(CopyRequest, NewGraphOptions):
    whole: bool = Field(default=True, description="False if only the start of the file was uploaded.")
    vertices_whole: bool = Field(default=True, description="The same, of the table of vertices.")


class _Entry(NamedTuple):
    files: Inputs
    since: float


class HeldUploads:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def expire(self) -> None:
        for id, entry in list(self._entries.items()):
            if time.monotonic() - entry.since > HELD_SECONDS:
                self.discard(id)

    def expire_and_check_limit(self) -> None:
        self.expire()
        if len(self._entries) >= MAX_HELD:
            raise QueueFull(f"{MAX_HELD} uploads are waiting to be used already: try again later")

    def add(self, folder: Path, files: Inputs) -> str:
        self._entries[folder.name] = _Entry(files, time.monotonic())
        return folder.name

    def files(self, id: str) -> Inputs:
        if (entry := self._entries.get(id)) is None:
            raise NotFound(_GONE)
        return entry.files

    def copied(self, id: str, vertices: str | None, folder: Path) -> Inputs:
        """Links an upload's files into `folder`, with those of another as its table of vertices."""
        first = self.files(id)
        tables = self.files(vertices).edges if vertices else first.vertices
        try:
            paths = enumerate(Path(str(path)) for path in (*first.edges, *tables))
            copies: list[Location] = [_linked(path, folder / str(at)) for at, path in paths]
        except FileNotFoundError:
            raise NotFound(_GONE) from None
        return Inputs(copies[: len(first.edges)], copies[len(first.edges) :], folder)

    @contextlib.contextmanager
    def using(self, id: str) -> Iterator[Inputs]:
        """Lends an upload to one request. Afterwards it is held again, unless a job has moved its files."""
        if (entry := self._entries.pop(id, None)) is None:
            raise NotFound(_GONE)
        try:
            yield entry.files
        finally:
            if entry.files.staged and entry.files.staged.exists():
                self._entries[id] = entry

    def discard(self, id: str) -> None:
        if (entry := self._entries.pop(id, None)) and entry.files.staged:
            shutil.rmtree(entry.files.staged, ignore_errors=True)


def _linked(path: Path, folder: Path) -> Path:
    """A file that was sent with folders such as day=7 is a folder itself."""
    if path.is_dir():
        return shutil.copytree(path, folder, copy_function=_link)
    folder.mkdir()
    _link(path, folder / path.name)
    return folder / path.name


def _link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        shutil.copy2(source, target)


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
        id = held_of(request).add(folder, (await receive(service, request, folder))[1])
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    loop = asyncio.get_running_loop()
    loop.call_later(HELD_SECONDS + 1, loop.run_in_executor, None, held_of(request).expire)
    return Held(id=id)


@router.get("/{id}")
def find_upload(request: Request, id: str) -> Held:
    """Tells whether the server still has an upload."""
    held_of(request).files(id)
    return Held(id=id)


@router.post("/{id}/copy", status_code=201)
def copy_upload(service: TheService, request: Request, id: str, body: CopyRequest) -> Held:
    """A job takes its upload away. If it is given a copy, the files are still there should it fail."""
    held = held_of(request)
    held.expire_and_check_limit()
    folder = service.staging()
    try:
        return Held(id=held.add(folder, held.copied(id, body.vertices, folder)))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@router.post("/{id}/preview")
def preview_upload(
    service: TheService, caller: Caller, request: Request, id: str, body: PreviewRequest
) -> Preview:
    """The first rows of the first file, and the columns that would be read."""
    from pregel.ingest.preview import preview

    options = IngestOptions.of(body, max_unpack_ratio=service.settings.max_unpack_ratio)
    with _reading(service, request, id) as files:
        return spelled(preview(_first(files.edges), body.whole, options, body.rows_are), caller)


@router.post("/{id}/trial")
def try_upload(service: TheService, caller: Caller, request: Request, id: str, body: TrialRequest) -> Trial:
    """What an ingest would make of the first file, and what it would need to be told."""
    from pregel.ingest.trial import Part, trial

    options = IngestOptions.of(body, max_unpack_ratio=service.settings.max_unpack_ratio)
    with _reading(service, request, id, body.vertices) as files:
        edges = Part(_first(files.edges), body.whole and not files.edges[1:])
        is_whole = body.vertices_whole and not files.vertices[1:]
        table = Part(_first(files.vertices), is_whole) if files.vertices else None
        found = trial(edges, table, options, service.settings)
        for question in found.questions:
            question.text = files.named(question.text)
        return spelled(found, caller)


@contextlib.contextmanager
def _reading(service: Service, request: Request, id: str, vertices: str | None = None) -> Iterator[Inputs]:
    """A request reads a copy of its own, so others may use or discard the upload meanwhile."""
    folder = service.staging()
    try:
        files = held_of(request).copied(id, vertices, folder)
        with files.reading():
            yield files
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _first(paths: list[Location]) -> Path:
    from pregel.ingest.folders import list_files

    [first] = list_files(paths[:1]) if paths[0].is_dir() else paths[:1]
    return Path(str(first))


@router.delete("/{id}")
def discard_upload(request: Request, id: str) -> Held:
    held_of(request).discard(id)
    return Held(id=id)
