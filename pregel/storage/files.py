"""Writes, fetches and deletes files, in a folder or in a store."""

import contextlib
import contextvars
import functools
import hashlib
import operator
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import xxhash

from pregel.storage.locations import Location, StorePath

UNFINISHED = ".unfinished"
REQUESTS_AT_ONCE = 8
_SAVES_AT_ONCE = 3  # for each task

_written: dict[StorePath, str] = {}  # the checksums of uploads, until `checksum_of_written` asks for them
_disposable: set[str] = set()  # folders, each with a separator at its end
_start_saving = contextvars.ContextVar[Callable[[Callable[[], None]], None]]("start_saving")


@contextlib.contextmanager
def writing(path: Location) -> Iterator[BinaryIO]:
    """The write is atomic, so a task that is run twice does no harm."""
    if isinstance(path, Path):
        draft = path.with_name(f".{secrets.token_hex(6)}{UNFINISHED}")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        if (start := _start_saving.get(None)) and not is_disposable(path):
            start(functools.partial(fsync, path))
        return
    with contextlib.ExitStack() as cleanup:
        draft = cleanup.enter_context(path.cache.draft())
        with draft.open("wb") as file:
            yield file
        if not path.is_scratch:
            _written[path] = checksum(draft)
        upload = functools.partial(_upload, draft, path, _written.get(path), cleanup.pop_all())
    _start_saving.get(operator.call)(upload)


def _upload(draft: Path, path: StorePath, cached_as: str | None, cleanup: contextlib.ExitStack) -> None:
    with cleanup:
        path.upload(draft)
        if cached_as:
            path.cache.keep(draft, cached_as)


@contextlib.contextmanager
def saving_meanwhile() -> Iterator[None]:
    """Files that this thread writes go to the disk or the store while it works on. This waits for them."""
    saves: list[Future[None]] = []

    def start(save: Callable[[], None]) -> None:
        saves.append(pool.submit(save))
        for earlier in saves[:-_SAVES_AT_ONCE]:  # A slow store must not let the drafts fill the disk.
            earlier.result()

    with ThreadPoolExecutor(_SAVES_AT_ONCE, "pregel-save") as pool:
        token = _start_saving.set(start)
        try:
            yield
        finally:
            _start_saving.reset(token)
    for save in saves:
        save.result()


def checksum_of_written(path: StorePath) -> str:
    return _written.pop(path, None) or checksum(local_copy(path))


def local_copy(path: Location) -> Path:
    """The file on this node's disk, to be opened at once. Validating a cached copy takes one request."""
    if isinstance(path, Path):
        return path
    key = xxhash.xxh3_128_hexdigest(f"{path} {path.version()}".encode(errors="replace"))
    if copy := path.cache.find(key):
        return copy
    with path.cache.draft() as draft:
        path.download(draft)
        return path.cache.keep(draft, key)


def checked_copy(path: StorePath, expected: str) -> Path | None:
    """A copy with that checksum, or None if the store's file has another. A cached copy costs no request."""
    with contextlib.suppress(FileNotFoundError):
        if (copy := path.cache.find(expected)) and checksum(copy) == expected:
            return copy
    with path.cache.draft() as draft:
        path.download(draft)
        return path.cache.keep(draft, expected) if checksum(draft) == expected else None


def temporary_folder(near: Location) -> Path:
    """A local folder for temporary files."""
    return near if isinstance(near, Path) else near.cache.root()


def delete(files: Iterable[Location]) -> None:
    listed = list(files)
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        each = pool.map if len(listed) > 1 else map
        list(each(lambda file: file.unlink(missing_ok=True), listed))


def remove_tree(folder: Location) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        folder.remove_tree()


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum_once(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=4096)
def _checksum_once(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


@contextlib.contextmanager
def disposable(folder: Path) -> Iterator[None]:
    """Within this context, nothing in the folder is forced to disk, since no later process will read it."""
    _disposable.add(prefix := f"{folder}{os.sep}")
    try:
        yield
    finally:
        _disposable.discard(prefix)


def is_disposable(path: Path) -> bool:
    return f"{path}{os.sep}".startswith(tuple(_disposable))


def fsync(path: Path) -> None:
    if is_disposable(path):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
