"""The shuffle: each task writes one Arrow file with a batch for each bucket, which its reader memory-maps.

It always goes through files, so its size is bounded by the disk and a lost task costs only itself.
"""

import contextlib
import itertools
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from numpy.typing import NDArray

_UNFINISHED = ".unfinished"


@contextlib.contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, so a task that is run twice does no harm."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}{_UNFINISHED}")
    with draft.open("wb") as file:
        yield file
    draft.replace(path)


def clear_unfinished(folder: Path) -> None:
    """Removes what killed tasks were writing."""
    for draft in folder.glob(f"*{_UNFINISHED}"):
        draft.unlink(missing_ok=True)


def write_buckets(path: Path, buckets: Iterable[pa.RecordBatch]) -> None:
    """Writes one or more batches of the same schema. Only one of them is in memory at a time."""
    rest = iter(buckets)
    first = next(rest)
    with writing(path) as file, pa.ipc.new_file(file, first.schema) as writer:
        for batch in itertools.chain([first], rest):
            writer.write_batch(batch)


def read_bucket(path: Path, bucket: int = 0) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(bucket)


def slice_buckets(batch: pa.RecordBatch, boundaries: NDArray[Any]) -> Iterator[pa.RecordBatch]:
    """Slices a batch that is sorted by bucket. Bucket i has the rows `boundaries[i]:boundaries[i + 1]`."""
    for start, end in itertools.pairwise(boundaries.tolist()):
        yield batch.slice(start, end - start)
