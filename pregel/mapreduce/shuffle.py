"""The shuffle: each task writes one Arrow file with a batch for each bucket, which its reader picks out.

A small shuffle's files stay in memory, as `holding` describes. A large one's are on disk, where they
outlast the task that wrote them. Tasks read and write both kinds in the same way.
"""

import contextlib
import contextvars
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.mapreduce.holding import held_in
from pregel.storage import Location
from pregel.storage.files import UNFINISHED

_MAX_OPEN_FILES = 2048  # A process may map only so many at once.
_ON_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


class _HeldReader(NamedTuple):
    """Stands in for Arrow's reader of a file that is in memory."""

    batches: Sequence[pa.RecordBatch]

    @property
    def schema(self) -> pa.Schema:
        return self.batches[0].schema

    @property
    def num_record_batches(self) -> int:
        return len(self.batches)

    def get_batch(self, index: int) -> pa.RecordBatch:
        return self.batches[index]

    def get_batch_with_custom_metadata(self, index: int) -> tuple[pa.RecordBatch, None]:
        return self.batches[index], None


_open_files: contextvars.ContextVar[dict[Location, Any] | None] = contextvars.ContextVar("open", default=None)


def clear_unfinished(folder: Location) -> None:
    """Removes what killed tasks were writing."""
    storage.delete(folder.glob(f"*{UNFINISHED}"))


def write_buckets(path: Location, buckets: Iterable[pa.RecordBatch]) -> None:
    """Writes one or more batches of the same schema. They may be kept, so their arrays must not change."""
    if held := held_in(path.parent):
        held.keep(path, list(buckets), _write)
    else:
        _write(path, buckets)


def expect_files(folder: Location, size: int) -> None:
    """Says how many bytes will at least be in the folder at once. If they cannot all be held, none is."""
    if held := held_in(folder):
        held.expect(size, _write)


def _write(path: Location, buckets: Iterable[pa.RecordBatch]) -> None:
    """Only one of the batches is in memory at a time."""
    rest = iter(buckets)
    first = next(rest)
    with storage.writing(path) as file, pa.ipc.new_file(file, first.schema) as writer:
        for batch in itertools.chain([first], rest):
            writer.write_batch(batch)


@contextlib.contextmanager
def open_buckets(path: Location) -> Iterator[pa.ipc.RecordBatchFileReader]:
    """A local file is mapped into memory. Of one in a store, only the batches that are read are fetched."""
    if batches := _held_batches(path):
        yield _HeldReader(batches)
    elif isinstance(path, Path):
        yield _mapped_reader(path)
    else:
        with path.open("rb") as file:
            yield pa.ipc.open_file(file, options=_ON_ONE_THREAD)


def _mapped_reader(path: Path) -> pa.ipc.RecordBatchFileReader:
    readers = _open_files.get()
    if readers and path in readers:
        return readers[path]
    with pa.memory_map(str(path)) as file:  # The mapping outlasts the file's descriptor.
        reader = pa.ipc.open_file(file.read_buffer(), options=_ON_ONE_THREAD)
    if readers is not None and len(readers) < _MAX_OPEN_FILES:
        readers[path] = reader
    return reader


@contextlib.contextmanager
def keeping_open() -> Iterator[None]:
    """In this context each local file is opened only once. Opening costs as much as reading ten buckets."""
    token = _open_files.set({})
    try:
        yield
    finally:
        _open_files.reset(token)


def read_bucket(path: Location, bucket: int = 0) -> pa.RecordBatch:
    with open_buckets(path) as reader:
        return reader.get_batch(bucket)


def read_all_buckets(path: Location) -> pa.Table:
    with open_buckets(path) as reader:
        return pa.Table.from_batches(map(reader.get_batch, range(reader.num_record_batches)))


def read_shared(path: Location) -> pa.RecordBatch:
    """The only batch of a file that many tasks read, and that each node therefore fetches only once."""
    return read_bucket(path if _held_batches(path) else storage.local_copy(path))


def list_files(folder: Location, suffix: str) -> list[Location]:
    """The folder's files with this suffix, in memory or on disk, in the order of their names."""
    held = held_in(folder)
    files = {path for path in (held.paths() if held else ()) if path.name.endswith(suffix)}
    return sorted(files | {*folder.glob(f"*{suffix}")}, key=lambda file: file.name)


def delete_files(paths: Iterable[Location]) -> None:
    if written := [path for path in paths if not ((held := held_in(path.parent)) and held.forget(path))]:
        storage.delete(written)


def slice_buckets(batch: pa.RecordBatch, boundaries: NDArray[Any]) -> Iterator[pa.RecordBatch]:
    """Slices a batch that is sorted by bucket. Bucket i has the rows `boundaries[i]:boundaries[i + 1]`."""
    for start, end in itertools.pairwise(boundaries.tolist()):
        yield batch.slice(start, end - start)


def bucket_order(buckets: NDArray[Any], count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Given each row's bucket, the positions that sort the rows stably by it, and the boundaries then."""
    narrow = buckets.astype(np.min_scalar_type(count), copy=False)  # numpy sorts short integers by radix.
    return np.argsort(narrow, kind="stable"), np.r_[0, np.bincount(narrow, minlength=count).cumsum()]


def write_grouped(path: Location, columns: Mapping[str, Any], buckets: NDArray[Any], count: int) -> None:
    """Writes each row into the bucket that `buckets` names for it."""
    order, boundaries = bucket_order(buckets, count)
    write_buckets(path, slice_buckets(pa.record_batch(dict(columns)).take(order), boundaries))


def _held_batches(path: Location) -> list[pa.RecordBatch] | None:
    held = held_in(path.parent)
    return held.batches.get(path) if held else None
