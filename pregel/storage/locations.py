"""Paths in a store. They have the part of `pathlib`'s interface that readers need, and retry failures."""

import contextlib
import errno
import fnmatch
import functools
import io
import os
import posixpath
import random
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from pregel.errors import BadParameter, StorageError
from pregel.settings import Settings, split_url
from pregel.storage import s3_listing
from pregel.storage.cache import Cache

T = TypeVar("T")

# These have no folders to make, and show a file only once it is complete.
_OBJECT_STORES = ("s3", "gcs", "abfs")
_REFUSALS = re.compile(
    r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT_MATCH|NO_SUCH_BUCKET|Bucket '.*' not found"
    r"|HTTP status 40[013]|PERMISSION_DENIED|UNAUTHENTICATED|Unable to lo(ad|cate)|NoSuchBucket"
)
_EMPTY_ANSWER = "the store gave an empty answer"
_FIRST_READ, _LONGEST_READ = 1 << 16, 1 << 24
_SENTINELS = 0xF5, 0xF7  # No text in UTF-8 has these bytes.


class Status(NamedTuple):
    kind: Literal["file", "folder", "missing"]
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, order=True)
class StorePath:
    """Making one contacts nothing. It holds no credentials: each process takes them from its environment."""

    root: str  # such as s3://bucket
    query: str
    key: PurePosixPath  # absolute, and literal: percent signs are parts of it
    cache: Cache = field(compare=False, repr=False)
    patience: float = field(compare=False, repr=False)  # the seconds for which a failing request is repeated
    is_scratch: bool = field(default=False, compare=False, repr=False)  # If so, writes are not cached.
    listed: Status | None = field(default=None, compare=False, repr=False)  # what its folder's listing said

    def __str__(self) -> str:
        return f"{self.root}{self.key}{self.query}"

    def __truediv__(self, name: "str | os.PathLike[str]") -> "StorePath":
        return self._at(self.key / name)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def suffix(self) -> str:
        return self.key.suffix

    @property
    def parent(self) -> "StorePath":
        return self._at(self.key.parent)

    def with_name(self, name: str) -> "StorePath":
        return self.parent / name

    def resolve(self) -> "StorePath":
        return self._at(PurePosixPath(posixpath.normpath(self.key)))

    def exists(self) -> bool:
        return self._status().kind != "missing"

    def is_file(self) -> bool:
        return self._status().kind == "file"

    def is_dir(self) -> bool:
        return self._status().kind == "folder"

    def stat(self) -> Status:
        if (status := self._status()).kind == "missing":
            raise self._missing()
        return status

    def iterdir(self) -> Iterator["StorePath"]:
        for name, status in self._retrying("list", self._listing):
            yield replace(self / name, listed=status)

    def glob(self, pattern: str) -> Iterator["StorePath"]:
        return (entry for entry in self.iterdir() if fnmatch.fnmatchcase(entry.name, pattern))

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        """Does nothing: a store's folder exists once it has a file."""

    def open(self, mode: Literal["rb"]) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def read_bytes(self) -> bytes:
        def read(fs: Any, path: str) -> bytes:
            file = self._opened(fs, path)
            return bytes(_read_range(file, 0, file.size()))

        return self._retrying("read", read)

    def version(self) -> str:
        """Changes when the file is written again. S3's times have whole seconds, so its ETag is used."""
        tag = self._retrying("read", lambda fs, path: self._opened(fs, path).metadata().get("ETag"))
        return str(tag or self.resolve().stat())

    def download(self, file: Path) -> None:
        with self.open("rb") as source, file.open("wb") as copy:
            shutil.copyfileobj(source, copy, _LONGEST_READ)

    def upload(self, file: Path) -> None:
        """`pyarrow.fs.copy_files` would not do: it ignores an error that comes with closing the file."""

        def put(fs: Any, path: str) -> None:
            try:
                with file.open("rb") as source, fs.open_output_stream(path, compression=None) as sink:
                    for count, chunk in enumerate(iter(lambda: source.read(_LONGEST_READ), b""), 1):
                        sink.write(chunk)
                        if count % 4 == 0:  # Chunks are sent in the background, and must not pile up.
                            sink.flush()
            except (KeyboardInterrupt, SystemExit):  # Closing has made a file of the chunks so far.
                fs.delete_file(path)
                raise

        self._put(put, file.stat().st_size)

    def copy_from(self, source: "StorePath") -> None:
        """The store itself copies the bytes. Both paths are in the same store."""
        self._put(lambda fs, path: fs.copy_file(source._file_system()[1], path), source.stat().st_size)

    def unlink(self, missing_ok: Literal[True]) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._retrying("delete", lambda fs, path: fs.delete_file(path))

    def remove_tree(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._retrying("delete", lambda fs, path: fs.delete_dir(path))

    def _at(self, key: PurePosixPath) -> "StorePath":
        return replace(self, key=key, listed=None)

    def _status(self) -> Status:
        return self.listed or self._retrying("read", self._fetch_status)

    def _fetch_status(self, fs: Any, path: str) -> Status:
        status = _status_of(fs.get_file_info(path))
        if fs.type_name != "s3":
            return status
        if status == ("file", 0, 0):  # A file that is really empty has a time.
            raise OSError(_EMPTY_ANSWER)
        # pyarrow tells a folder from nothing by a listing, which it does not check.
        if status.kind == "missing" and s3_listing.is_folder(fs.region, self.query, path):
            return Status("folder", 0, 0)
        return status

    def _listing(self, fs: Any, path: str) -> list[tuple[str, Status]]:
        from pyarrow.fs import FileSelector

        if fs.type_name != "s3":
            return [(info.base_name, _status_of(info)) for info in fs.get_file_info(FileSelector(path, True))]
        return [
            (entry.name, Status("folder" if entry.is_folder else "file", entry.size, entry.mtime_ns))
            for entry in s3_listing.entries(fs.region, self.query, path)
        ]

    def _opened(self, fs: Any, path: str) -> Any:
        """Opens the file, and checks that the size which the store reports is plausible."""
        file = fs.open_input_file(path)
        if fs.type_name == "s3" and not (file.size() or file.metadata().get("ETag")):
            raise OSError(_EMPTY_ANSWER)
        if self.listed and file.size() != self.listed.st_size:
            raise OSError(f"it has {file.size():,} bytes, and was listed with {self.listed.st_size:,}")
        return file

    def _missing(self) -> FileNotFoundError:
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))

    def _put(self, write: Callable[[Any, str], None], size: int) -> None:
        def put(fs: Any, path: str) -> None:
            if fs.type_name in _OBJECT_STORES:
                write(fs, path)
                if _status_of(fs.get_file_info(path))[:2] != ("file", size):
                    raise OSError("the store accepted the file, and does not have it")
            else:
                fs.create_dir(posixpath.dirname(path))
                write(fs, draft := f"{path}.{secrets.token_hex(4)}.unfinished")
                fs.move(draft, path)

        self._retrying("write", put)

    def _file_system(self) -> tuple[Any, str]:
        fs, base = _connect(self.root, self.query)
        return fs, f"{base.rstrip('/')}{self.key}"

    def _retrying(self, verb: str, request: Callable[[Any, str], T]) -> T:
        """Repeats a request, with growing pauses, until it succeeds or `patience` has passed.

        `StorageError` is no `OSError`, so that nobody takes an absent store for a damaged file.
        """
        deadline, pause = time.monotonic() + self.patience, 0.1
        while True:
            try:
                return request(*self._file_system())
            except FileNotFoundError:
                raise self._missing() from None
            except ValueError as error:
                raise StorageError(f"cannot use {self}: {_without_secrets(error)}") from None
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                refused = error.errno is not None or _REFUSALS.search(str(error))
                if refused or time.monotonic() + pause > deadline:
                    advice = (
                        "Check the URL, and the credentials in the environment of every node"
                        if refused
                        else f"It was tried for {self.patience:g} s, which is the setting storage_seconds"
                    )
                    raise StorageError(f"cannot {verb} {self}: {_without_secrets(error)}. {advice}") from None
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 5)


Location: TypeAlias = Path | StorePath


def locate(given: "str | os.PathLike[str] | StorePath", settings: Settings) -> Location:
    """A URL as a path in its store, and anything else as the local path that it is."""
    if isinstance(given, StorePath):
        return given
    try:
        url = split_url(given) if isinstance(given, str) else None
    except ValueError as error:
        raise BadParameter(str(error)) from None
    if url is None:
        return Path(given)
    cache = Cache(settings.cache_dir, settings.cache_size)
    return StorePath(url.root, url.query, PurePosixPath(url.key), cache, settings.storage_seconds)


def absolute(path: Location) -> Location:
    return path if isinstance(path, StorePath) else Path(path).expanduser().absolute()


def is_within(path: Location, folder: Location) -> bool:
    """Whether the path lies in the folder, judged by their names alone."""
    if isinstance(path, StorePath) and isinstance(folder, StorePath):
        return (path.root, path.query) == (folder.root, folder.query) and path.key.is_relative_to(folder.key)
    return isinstance(path, Path) and isinstance(folder, Path) and path.is_relative_to(folder)


class _Reader(io.RawIOBase):
    """Asks for ranges of bytes, and for longer ones while the reading goes straight on."""

    def __init__(self, path: StorePath) -> None:
        self._path = path
        self._file = path._retrying("read", path._opened)
        self._position = self._start = 0
        self._window, self._ahead = memoryview(b""), _FIRST_READ

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._file.size())[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._file.size():
            return 0
        if not 0 <= (at := self._position - self._start) < len(self._window):
            self._ahead = min(2 * self._ahead, _LONGEST_READ) if at == len(self._window) else _FIRST_READ
            size, self._start, at = max(self._ahead, len(buffer)), self._position, 0
            size = min(size, self._file.size() - self._start)
            self._window = self._path._retrying("read", lambda *_: _read_range(self._file, self._start, size))
        part = self._window[at : at + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)


def _read_range(file: Any, start: int, size: int) -> memoryview:
    """Exactly these bytes of an open file.

    pyarrow's S3 client counts a range as read whatever arrives. So the buffer's last byte is set to a
    sentinel, which a complete answer overwrites. The file may have that very byte there, so there are two.
    """
    buffer = bytearray(size)
    if not size:
        return memoryview(buffer)
    for sentinel in _SENTINELS:
        buffer[-1] = sentinel
        file.seek(start)
        if file.readinto(buffer) == size and buffer[-1] != sentinel:
            return memoryview(buffer)
    raise OSError(f"the store sent fewer than the {size:,} bytes that were asked for")


@functools.cache
def _connect(root: str, query: str) -> tuple[Any, str]:
    from pyarrow.fs import FileSystem

    if root.startswith("s3:"):  # A small file then takes one request, and not three.
        query = f"{query}{'&' if query else '?'}allow_delayed_open=true"
    fs, base = FileSystem.from_uri(f"{root}/{query}")
    return fs, base


def _status_of(info: Any) -> Status:
    if info.is_file:
        return Status("file", info.size, info.mtime_ns or 0)
    return Status("folder" if info.type.name == "Directory" else "missing", 0, 0)


def _without_secrets(error: Exception) -> str:
    """Some servers quote the key that they refuse."""
    text = " ".join(str(error).split()).rstrip(".")
    for name, value in os.environ.items():
        if re.fullmatch(r"(AWS|AZURE|GOOGLE)_\w*(KEY|SECRET|TOKEN)(_ID)?", name) and value:
            text = text.replace(value, "***")
    return text
