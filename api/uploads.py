"""Reads request bodies up to a size limit, and writes uploaded files straight to their staging folder.

Starlette's form parser would put each file in the system's temporary folder, to be copied from there.
"""

import os
import re
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import xxhash
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ByteSize
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from pregel.errors import BadParameter, TooLarge
from pregel.jobs import disk_space
from pregel.settings import Settings

MAX_BODY_BYTES = 1 << 20  # Uploaded files do not count.
MAX_PARTS = 1000
_MAX_FOLDERS = 12


def media_type(request: Request) -> str:
    return request.headers.get("Content-Type", "").partition(";")[0].strip().lower()


def is_upload(request: Request) -> bool:
    takes_files = re.fullmatch(r"/uploads|/graphs(/[^/]+/(join|append))?", request.scope["path"])
    return bool(takes_files) and (request.method, media_type(request)) == ("POST", "multipart/form-data")


async def limited(request: Request, most: int, way_out: str) -> AsyncIterator[bytes]:
    """The body's chunks. A body whose Content-Length is over the limit is refused unread."""
    refusal = f"the body is over this server's limit of {ByteSize(most).human_readable()}: {way_out}"
    if int(request.headers.get("Content-Length", 0)) > most:
        raise TooLarge(refusal)
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > most:
            raise TooLarge(refusal)
        yield chunk


class Upload:
    """A form's `fields`, and its `files`, each in a folder of its own since two may share a name."""

    def __init__(self, folder: Path) -> None:
        self.fields: dict[str, str] = {}
        self.files: dict[str, list[Path]] = {"file": [], "vertices": []}  # by the name of their parts
        self.digest = xxhash.xxh3_128()  # of the files' names and contents
        self._folder = folder
        self._parts = self._field_bytes = 0
        self._is_complete = False
        self._file: BinaryIO | None = None
        self._header, self._text = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}

    async def receive(self, request: Request, settings: Settings) -> None:
        boundary = parse_options_header(request.headers["Content-Type"])[1].get(b"boundary")
        if not boundary:
            raise BadParameter("the multipart Content-Type names no boundary")
        way_out = "put the file in its import_dir, or raise max_upload"
        try:
            with disk_space.writing_to(settings.home), closing(self):
                parser = self._parser(boundary)
                async for chunk in limited(request, settings.max_upload, way_out):
                    await run_in_threadpool(parser.write, chunk)
        except FormParserError as error:
            raise BadParameter(f"the body is not well-formed multipart: {error}") from None
        if not self._is_complete:
            raise BadParameter("the upload ends before its last boundary: send it again")
        if not self.files["file"]:
            raise _no_file()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._text.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._write(data[start:end]),
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._text))[1]
        self._header.clear()
        self._text.clear()

    def _begin_part(self) -> None:
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise TooLarge(f"an upload has at most {MAX_PARTS:,} parts: join the files, or use import_dir")
        part = self._disposition.get(b"name", b"").decode(errors="replace")
        if (part in self.files) != (b"filename" in self._disposition):
            raise _no_file()
        if part in self.files:
            folder = self._folder / str(sum(map(len, self.files.values())))
            name = _kept_name(self._disposition[b"filename"])
            (folder / name).parent.mkdir(parents=True)
            self._file = (folder / name).open("xb")
            self.files[part].append(folder if name.parent.name else folder / name)
            self.digest.update(f"\0{'' if part == 'file' else '/'}{name}\0".encode())

    def _write(self, data: bytes) -> None:
        if self._file:
            self._file.write(data)
            self.digest.update(data)
            return
        self._field_bytes += len(data)
        if self._field_bytes > MAX_BODY_BYTES:
            raise TooLarge(f"the options are over {MAX_BODY_BYTES >> 20} MiB: give each file a filename")
        self._text += data

    def _end_part(self) -> None:
        if self._file:
            self._file.flush()
            os.fsync(self._file.fileno())
            self.close()
        elif self._text:  # A form also sends its blank fields, which are ignored.
            name = self._disposition.get(b"name", b"").decode(errors="replace")
            self.fields[name] = self._text.decode(errors="replace")
        self._disposition = {}
        self._text.clear()

    def _end(self) -> None:
        self._is_complete = True


def _no_file() -> BadParameter:
    return BadParameter("send each file as a part named `file` or `vertices`, with a filename")


def _kept_name(filename: bytes) -> PurePosixPath:
    """A file keeps its name, for messages, and any folders such as day=7, which hold a column."""
    path = PurePosixPath(filename.decode(errors="replace").replace("\\", "/"))
    columns = [name for name in path.parent.parts if "=" in name and _is_usable(name)]
    return PurePosixPath(*columns[:_MAX_FOLDERS], path.name if _is_usable(path.name) else "upload")


def _is_usable(name: str) -> bool:
    return bool(name.strip(".")) and "\0" not in name and len(name.encode()) <= 255
