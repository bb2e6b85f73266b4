"""Stored folders: written aside, sealed with a manifest, published by one rename, verified on reading."""

import functools
import hashlib
import json
import os
import shutil
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import xxhash

from pregel.errors import DamagedData, NewerFormat

if TYPE_CHECKING:
    from numpy.typing import NDArray

MANIFEST = "manifest.json"

Checksums = dict[str, str]

NUMPY_HEADERS = threading.Lock()
"""Held around `numpy.load`. It reads a header with Python's parser, which in 3.11 is not safe on threads."""


class Format(NamedTuple):
    """A kind of stored thing, and the version in which this release writes it.

    The module that writes a kind defines its format, so each kind's version rises on its own. A reader
    must handle every version from 1 up to this one.
    """

    kind: str
    version: int

    def check(self, found: int, path: Path) -> int:
        """Returns the version that was found in `path`, unless a later release wrote it."""
        if found > self.version:
            raise NewerFormat(
                f"{path} has format {found}, and this pregel reads {self.kind}s up to format {self.version}: "
                "upgrade pregel"
            )
        return found


def sync(*files: Path) -> Checksums:
    """Forces files to disk. Their writer calls this, and passes the answer on to `seal`."""
    for file in files:
        _fsync(file)
    return {file.name: _checksum(file) for file in files}


def seal(folder: Path, format: Format, checksums: Checksums, facts: Mapping[str, Any]) -> None:
    """Writes the manifest, which makes a folder of synced files whole."""
    body = {"format": format.version, "files": checksums, "facts": facts}
    (folder / MANIFEST).write_text(json.dumps({**body, "checksum": digest(body)}), encoding="utf-8")
    _fsync(folder / MANIFEST)
    _fsync(folder)


def publish(draft: Path, folder: Path) -> None:
    """Gives a sealed folder, or a synced file, its final name. Both paths are on one file system."""
    draft.rename(folder)
    _fsync(folder.parent)


class Sealed:
    """A folder that `seal` finished. Every file is reached through `file`, which verifies it.

    `version` is the version of `format` in which the folder was written, which may be an older one.
    """

    def __init__(self, folder: Path, format: Format) -> None:
        self.folder = folder
        try:
            body = json.loads((folder / MANIFEST).read_bytes())
            self.version = format.check(body["format"], folder)
            if body.pop("checksum") != digest(body):
                raise self._damaged(MANIFEST, "was altered")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(MANIFEST, "cannot be read") from error
        self.checksums: Checksums = body["files"]
        self.facts: dict[str, Any] = body["facts"]

    def __contains__(self, name: str) -> bool:
        return name in self.checksums

    def file(self, name: str) -> Path:
        path = self.folder / name
        try:
            found = _checksum(path)
        except OSError as error:
            raise self._damaged(name, "cannot be read") from error
        if found != self.checksums[name]:
            raise self._damaged(name, "does not match its checksum")
        return path

    def array(self, name: str) -> "NDArray[Any]":
        """A `.npy` file, mapped into memory."""
        return map_array(self.file(name))

    def link_into(self, folder: Path, names: Iterable[str]) -> Checksums:
        """Shares files with another folder, to keep when this one is gone. Seal it with the answer."""
        checksums = {name: self.checksums[name] for name in names}
        for name in checksums:
            (folder / name).unlink(missing_ok=True)
            try:
                os.link(self.folder / name, folder / name)
            except FileNotFoundError as error:
                raise self._damaged(name, "cannot be read") from error
            except OSError:  # The file system has no hard links, or the file has too many.
                shutil.copyfile(self.folder / name, folder / name)
                _fsync(folder / name)
        return checksums

    def _damaged(self, name: str, fault: str) -> DamagedData:
        return DamagedData(
            f"{self.folder / name} is damaged: it {fault}. Restore it, or ingest or run again to replace it"
        )


def map_array(file: Path) -> "NDArray[Any]":
    import numpy as np

    with NUMPY_HEADERS:
        return np.asarray(np.load(file, mmap_mode="r"))


def _checksum(path: Path) -> str:
    status = path.stat()
    return _checksum_once(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=4096)
def _checksum_once(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def digest(body: Mapping[str, Any]) -> str:
    """The checksum of a JSON record."""
    return xxhash.xxh3_64_hexdigest(json.dumps(body).encode())


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
