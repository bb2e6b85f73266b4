"""Stored folders: sealed with a manifest, which is written last, and verified on reading."""

import contextlib
import json
import mmap
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import xxhash

from pregel.errors import DamagedData, NewerFormat, StorageError
from pregel.storage import files
from pregel.storage.locations import Location, StorePath, is_within

if TYPE_CHECKING:
    from numpy.typing import NDArray

MANIFEST = "manifest.json"

_LARGEST_COPY = 5 << 30  # S3 copies no larger file by one request.
_VECTOR_HEADER = re.compile(
    rb"(?s)\x93NUMPY\x01\x00..\{'descr': '(?P<type>[<|][biuf]\d)', 'fortran_order': False, "
    rb"'shape': \((?P<length>\d+),\), \} *\n"
)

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

    def check(self, found: int, path: Location) -> int:
        """Returns the version that was found in `path`, unless a later release wrote it."""
        if found > self.version:
            raise NewerFormat(
                f"{path} has format {found}, and this pregel reads {self.kind}s up to format {self.version}: "
                "upgrade pregel"
            )
        return found


def sync(*written: Location) -> Checksums:
    """Forces files to disk. Their writer calls this, and passes the answer on to `seal`."""
    checksums = {}
    for file in written:
        if isinstance(file, Path):
            files.fsync(file)
            checksums[file.name] = files.checksum(file)
        else:
            checksums[file.name] = files.checksum_of_written(file)
    return checksums


def save_array(file: Location, array: "NDArray[Any]") -> None:
    import numpy as np

    with files.writing(file) as sink:
        np.save(sink, array)


def seal(folder: Location, format: Format, checksums: Checksums, facts: Mapping[str, Any]) -> None:
    """Writes the manifest, which marks a folder of synced files as complete."""
    body = {"format": format.version, "files": checksums, "facts": facts}
    with files.writing(folder / MANIFEST) as file:
        file.write(json.dumps({**body, "checksum": digest(body)}).encode())
    sync(folder / MANIFEST)
    if isinstance(folder, Path):
        files.fsync(folder)


def publish(draft: Path, folder: Path) -> None:
    """Gives a sealed folder, or a synced file, its final name. Both paths are on one file system."""
    draft.rename(folder)
    files.fsync(folder.parent)


@contextlib.contextmanager
def drafting(folder: Location, beside: Location) -> Iterator[Location]:
    """Yields a draft folder, which replaces `folder` if the block ends without an error.

    On a disk the draft has a new name, so a worker of an earlier attempt cannot write into it. A store cannot
    rename, so there it is the folder itself, which counts only once it has its manifest.
    """
    if isinstance(folder, StorePath) or isinstance(beside, StorePath):
        if folder.exists():
            files.remove_tree(folder)
        yield folder
        return
    draft = Path(tempfile.mkdtemp(prefix="draft-", dir=beside))
    try:
        yield draft
        files.remove_tree(folder)
        folder.parent.mkdir(exist_ok=True)
        publish(draft, folder)
        if folder.parent != beside:
            files.fsync(beside)
    finally:
        files.remove_tree(draft)


class Sealed:
    """A folder that `seal` finished. Every file is reached through `file`, which verifies it.

    `version` is the version of `format` in which the folder was written, which may be an older one.
    """

    def __init__(self, folder: Location, format: Format) -> None:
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
        """Its path on this node."""
        path, expected = self.folder / name, self.checksums[name]
        try:
            if isinstance(path, StorePath):
                found = files.checked_copy(path, expected)
            else:
                found = path if files.checksum(path) == expected else None
        except OSError as error:
            if isinstance(path, StorePath) and not isinstance(error, FileNotFoundError):
                raise StorageError(f"cannot keep a copy of {path}: {error}. Set another cache_dir") from error
            raise self._damaged(name, "cannot be read") from error
        if found is None:
            raise self._damaged(name, "does not match its checksum")
        return found

    def verify(self) -> None:
        for name in self.checksums:
            self.file(name)

    def array(self, name: str) -> "NDArray[Any]":
        """A `.npy` file, mapped into memory."""
        return map_array(self.file(name))

    def link_into(self, folder: Location, names: Iterable[str]) -> Checksums:
        """Links or copies files into another folder. Returns their checksums, for sealing that folder."""
        return self.link_as(folder, {name: name for name in names})

    def link_as(self, folder: Location, new_names: Mapping[str, str]) -> Checksums:
        """Like `link_into`, but gives each file a new name there."""
        checksums = {new_name: self.checksums[name] for name, new_name in new_names.items()}
        with ThreadPoolExecutor(files.REQUESTS_AT_ONCE) as pool:
            each = map if isinstance(folder, Path) else pool.map
            list(each(lambda name: self._link(name, folder / new_names[name]), new_names))
        return checksums

    def _link(self, name: str, target: Location) -> None:
        source = self.folder / name
        try:
            if isinstance(source, Path) and isinstance(target, Path):
                target.unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # The file system has no hard links, or the file too many.
                    return os.link(source, target)
            elif isinstance(source, StorePath) and isinstance(target, StorePath):
                in_one_store = is_within(target, source / "/")
                if in_one_store and source.stat().st_size <= _LARGEST_COPY:
                    return target.copy_from(source)
        except FileNotFoundError as error:
            raise self._damaged(name, "cannot be read") from error
        with self.file(name).open("rb") as original, files.writing(target) as copy:
            shutil.copyfileobj(original, copy)
        sync(target)
        return None

    def _damaged(self, name: str, fault: str) -> DamagedData:
        return DamagedData(
            f"{self.folder / name} is damaged: it {fault}. Restore it, or ingest or run again to replace it"
        )


class ListedFiles(Sealed):
    """Files whose checksums a checkpoint lists, in a folder that has no manifest of its own."""

    def __init__(self, folder: Location, checksums: Checksums) -> None:
        self.folder, self.checksums = folder, checksums


def map_array(file: Path) -> "NDArray[Any]":
    """A vector of numbers is mapped directly, since `numpy.load` takes several times as long to start."""
    import numpy as np

    with file.open("rb", buffering=0) as opened:
        if header := _VECTOR_HEADER.match(opened.read(256)):
            mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
            return np.frombuffer(mapped, header["type"].decode(), int(header["length"]), header.end())
    with NUMPY_HEADERS:
        return np.asarray(np.load(file, mmap_mode="r"))


def digest(body: Mapping[str, Any]) -> str:
    """The checksum of a JSON record."""
    return xxhash.xxh3_64_hexdigest(json.dumps(body).encode())
