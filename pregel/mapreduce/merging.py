"""Merges the files of a large shuffle, so that not every reducer has to open a file of every mapper.

While there are more than `FAN_IN` of both, a round of tasks merges the files. Each task takes a few files and
one range of their buckets, so files keep their size and get fewer, longer buckets. A reducer then opens at
most `FAN_IN` files, unless there are so few reducers that the total is small anyway.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.mapreduce.runner import Arguments, Runner
from pregel.mapreduce.shuffle import delete_files, open_buckets, slice_buckets
from pregel.storage import Location

FAN_IN = 512

_SIZES = b"sizes"  # This metadata of a merged batch has the number of its rows from each mapper.


class Bucket(NamedTuple):
    """All that one reducer is to read: the batch with this index in each file."""

    files: Sequence[Location]
    index_in_file: int

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows, in the order of the mappers."""
        return (batch for batch, _ in self._read())

    def read(self) -> pa.RecordBatch:
        return pa.concat_batches(list(self.batches()))

    def parts(self) -> Iterator[pa.RecordBatch]:
        """The same rows, as one batch for each mapper."""
        for batch, sizes in self._read():
            yield from slice_buckets(batch, np.cumsum([0, *map(int, sizes.split())]))

    def _read(self) -> Iterator[tuple[pa.RecordBatch, bytes]]:
        for file in self.files:
            with open_buckets(file) as reader:
                yield _sized(reader, self.index_in_file)


def buckets_of(
    runner: Runner, files: Sequence[Location], count: int, schema: pa.Schema | None = None
) -> list[Bucket]:
    """The `count` buckets that each of the files has. If their schemas differ, give one that holds all."""
    files_by_span = {range(count): list(files)}  # the files that hold each range of buckets
    for round in itertools.count():
        groups, width = len(next(iter(files_by_span.values()))), max(map(len, files_by_span))
        if min(groups, width) <= FAN_IN:
            break
        fan = min(-(-groups // FAN_IN), FAN_IN)
        merged: dict[range, list[Location]] = {}
        tasks: list[Arguments] = []
        for span, inputs in files_by_span.items():
            boundaries = sorted({len(span) * at // fan for at in range(fan + 1)})
            for (low, high), first in itertools.product(pairwise(boundaries), range(0, groups, fan)):
                output = inputs[0].with_name(f"merged-{round}-{len(tasks)}{files[0].suffix}")
                merged.setdefault(span[low:high], []).append(output)
                tasks.append((inputs[first : first + fan], range(low, high), schema, output))
        runner.run("Merging the shuffle", _merge, tasks)
        delete_files(itertools.chain(*files_by_span.values()))
        files_by_span = merged
    return [Bucket(paths, index) for span, paths in files_by_span.items() for index in range(len(span))]


def _merge(files: Sequence[Location], buckets: range, schema: pa.Schema | None, output: Location) -> None:
    with contextlib.ExitStack() as opened:
        readers = [opened.enter_context(open_buckets(file)) for file in files]
        schema = schema or readers[0].schema
        writer = opened.enter_context(pa.ipc.new_file(opened.enter_context(storage.writing(output)), schema))
        for bucket in buckets:
            batches, sizes = zip(*(_sized(reader, bucket) for reader in readers), strict=True)
            whole = pa.concat_batches([batch.cast(schema) for batch in batches])
            writer.write_batch(whole, {_SIZES: b" ".join(sizes)})


def _sized(reader: pa.ipc.RecordBatchFileReader, bucket: int) -> tuple[pa.RecordBatch, bytes]:
    batch, metadata = reader.get_batch_with_custom_metadata(bucket)
    return batch, metadata[_SIZES] if metadata else b"%d" % len(batch)
