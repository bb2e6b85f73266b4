"""The shuffle: each task writes one Arrow file with a batch for each bucket, which its reader picks out.

It always goes through files, so its size is bounded by the disk and a lost task costs only itself.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.storage import Location
from pregel.storage.files import UNFINISHED


def clear_unfinished(folder: Location) -> None:
    """Removes what killed tasks were writing."""
    storage.delete(folder.glob(f"*{UNFINISHED}"))


def write_buckets(path: Location, buckets: Iterable[pa.RecordBatch]) -> None:
    """Writes one or more batches of the same schema. Only one of them is in memory at a time."""
    rest = iter(buckets)
    first = next(rest)
    with storage.writing(path) as file, pa.ipc.new_file(file, first.schema) as writer:
        for batch in itertools.chain([first], rest):
            writer.write_batch(batch)


@contextlib.contextmanager
def open_buckets(path: Location) -> Iterator[pa.ipc.RecordBatchFileReader]:
    """A local file is mapped into memory. Of one in a store, only the batches that are read are fetched."""
    with pa.memory_map(str(path)) if isinstance(path, Path) else path.open("rb") as file:
        yield pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))


def read_bucket(path: Location, bucket: int = 0) -> pa.RecordBatch:
    with open_buckets(path) as reader:
        return reader.get_batch(bucket)


def slice_buckets(batch: pa.RecordBatch, boundaries: NDArray[Any]) -> Iterator[pa.RecordBatch]:
    """Slices a batch that is sorted by bucket. Bucket i has the rows `boundaries[i]:boundaries[i + 1]`."""
    for start, end in itertools.pairwise(boundaries.tolist()):
        yield batch.slice(start, end - start)
