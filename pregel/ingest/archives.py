"""Unpacks zip and tar archives into a scratch folder, where each is then read as a folder is."""

import contextlib
import errno
import functools
import io
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, NamedTuple, Self, TypeVar

from pregel import storage
from pregel.errors import BadInput, TooLarge
from pregel.ingest import checksums, disk_needs
from pregel.ingest.folders import Files, is_auxiliary, list_files
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.process.listener import Listener
from pregel.storage import Location, StorePath

Kind = Literal["zip", "tar"]

_CHUNK = 1 << 20
_MIN_FILE_BYTES = 4096  # However small a member is, it takes this much of a disk.
_FOLDER_PREFIX = "unpacked-"
_WORKBOOKS = {"[Content_Types].xml"}, {"xl/workbook.xml"}, {"mimetype", "content.xml"}  # by their members
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, UnicodeError, OSError)
_Folder = TypeVar("_Folder", Path, StorePath, Location)


class _Member(NamedTuple):
    name: str
    size: int
    content: IO[bytes] | None  # None for a link or a device


def kind_of(path: Location) -> Kind | None:
    """The kind of archive, by the file's content. A workbook is a zip file too, but does not count."""
    file = InputFile.open(path)
    head = next(file.chunks(0, tarfile.BLOCKSIZE), (0, b""))[1][: tarfile.BLOCKSIZE]
    if head.startswith(b"PK\x03\x04") and not file.compression:
        with contextlib.suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError):
            with path.open("rb") as raw, zipfile.ZipFile(raw) as archive:
                names = set(archive.namelist())
            return None if any(marks <= names for marks in _WORKBOOKS) else "zip"
    with contextlib.suppress(tarfile.HeaderError):  # A tar file's header has a checksum.
        tarfile.TarInfo.frombuf(head, "utf-8", "replace")
        return "tar"
    return None


def has_archive(files: Files) -> bool:
    return any(map(kind_of, files))


def unpacked(files: Files, options: IngestOptions, scratch: Location, listener: Listener) -> Files:
    """The files, with each archive replaced by the data files that were unpacked from it."""
    kinds = {path: kind for path in files if (kind := kind_of(path))}
    if not kinds:
        return files
    listed = checksums.listed(files)
    checksums.refuse_missing(listed, options.partial)
    loose = {(path.name, path.stat().st_size): path for path in files if path not in kinds}
    found = Files()
    for path, partition in files.items():
        if path not in kinds:
            found[path] = partition
            continue
        if path in listed.digests:
            checksums.verify_file(path, listed.digests[path])
        folder = folder_for(path, scratch) / path.name
        _unpack(InputFile.open(path, None, options.max_unpack_ratio), kinds[path], folder, listener)
        for member, inner in list_files([folder], options.links, options.partial or len(files) > 1).items():
            if (copy := loose.get((member.name, member.stat().st_size))) and _start(copy) == _start(member):
                raise BadInput(f"{copy} is a copy of {member}: name either the archive or its files")
            found[member] = partition + inner
    return found


def folder_for(source: Location, scratch: _Folder) -> _Folder:
    """The folder for what is unpacked or copied from `source`. `named` removes it from messages."""
    return scratch / f"{_FOLDER_PREFIX}{storage.digest({'archive': str(source)})}"


def named(message: str, scratch: Location) -> str:
    """The message, with each member called ARCHIVE/MEMBER and not by its place in the scratch folder."""
    folder = f"{scratch.root}{scratch.key}" if isinstance(scratch, StorePath) else str(scratch)
    return re.sub(rf"{re.escape(folder)}/{_FOLDER_PREFIX}\w+/", "", message)


@contextlib.contextmanager
def naming_members(scratch: Location) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise type(error)(named(str(error), scratch)) from error.__cause__


def _start(path: Location) -> bytes:
    with path.open("rb") as file:
        return file.read(_CHUNK)


def _unpack(archive: InputFile, kind: Kind, folder: Location, listener: Listener) -> None:
    """Only regular files are ever made, so no member can lead another out of the folder."""
    storage.remove_tree(folder)  # What an interrupted attempt left may not have reached the disk.
    written, total, label = set[Location](), 0, str(archive.path)
    try:
        for member in _zip_members(archive) if kind == "zip" else _tar_members(archive):
            listener.progress("Unpacking", len(written), 0, "files")
            label = f"{archive.path}/{member.name}"
            parts = PurePosixPath(member.name.lstrip("/")).parts
            if not parts or ".." in parts:
                raise BadInput(f"{archive.path} has a member {member.name!r} that leads out of it: repack it")
            if "__MACOSX" in parts or (member.content is None and any(map(is_auxiliary, parts))):
                continue
            if member.content is None:
                raise BadInput(f"{label} is a link or a device, which is not followed: pack the file itself")
            target = folder / "/".join(parts)
            if target in written or (isinstance(target, Path) and target.exists()):
                raise BadInput(f"{archive.path} holds {member.name!r} twice: unpack the one that you want")
            written.add(target)
            total += max(member.size, _MIN_FILE_BYTES)
            archive.check_unpacked(total, archive.size)
            _write(member.content, member.size, target, listener)
            if archive.max_unpack_ratio and (inner := InputFile.open(target)).compression:
                for _, chunk in inner.chunks():  # Packing a file twice must not multiply the limit.
                    total += len(chunk)
                    archive.check_unpacked(total, archive.size)
                    listener.check()
            label = str(archive.path)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if isinstance(error, OSError) and error.errno:
            raise BadInput(f"{label} cannot be unpacked: {error.strerror}") from None
        cause = str(error) or "it is cut short"
        raise BadInput(f"{label} cannot be unpacked: {cause}. Download or copy it again") from None
    if not written:
        raise BadInput(f"the archive {archive.path} has no files to read")


def _write(content: IO[bytes], size: int, target: Location, listener: Listener) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(target, Path):
        disk_needs.require([(target.parent, size)], "the unpacked archive", "free some, or set temp_dir")
    with storage.writing(target) as sink:
        for chunk in iter(functools.partial(content.read, _CHUNK), b""):
            sink.write(chunk)
            listener.check()


def _zip_members(file: InputFile) -> Iterator[_Member]:
    with file.path.open("rb") as raw, zipfile.ZipFile(raw) as archive:
        for info in archive.infolist():
            name = info.filename.replace("\\", "/")  # as PowerShell writes them
            if name.endswith("/"):
                continue
            if stat.S_ISLNK(info.external_attr >> 16):
                yield _Member(name, 0, None)
                continue
            # With other methods, zipfile expands what it reads in memory, whatever size was declared.
            if file.max_unpack_ratio and info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise TooLarge(
                    f"{file.path}/{name} is not packed with deflate, as a server requires: repack it"
                )
            try:
                content = archive.open(info)
            except RuntimeError as error:
                cause = "uses a rare method" if isinstance(error, NotImplementedError) else "needs a password"
                raise BadInput(f"{file.path}/{name} {cause}: unpack the archive first") from None
            with content:
                yield _Member(name, info.file_size, content)


def _tar_members(file: InputFile) -> Iterator[_Member]:
    """`ignore_zeros` reads to the very end, so that the compression's checksum is checked."""
    with tarfile.open(
        fileobj=io.BufferedReader(_Content(file)),
        mode="r|",
        tarinfo=_StrictHeader,
        ignore_zeros=True,
        encoding="utf-8",
        errors="replace",
    ) as archive:
        end = 0
        for info in archive:
            end = archive.offset
            if not info.isdir():
                yield _Member(info.name, info.size, archive.extractfile(info) if info.isreg() else None)
        if archive.offset == end:  # The blocks of zeros that close an archive are missing.
            raise EOFError


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the end of the archive, or skips it."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(str(error)) from None


class _Content(io.RawIOBase):
    """A file's content as a stream, whatever its compression."""

    def __init__(self, file: InputFile) -> None:
        self._chunks = (memoryview(chunk) for _, chunk in file.chunks() if chunk)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or next(self._chunks, self._rest)
        part, self._rest = rest[: len(buffer)], rest[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)
