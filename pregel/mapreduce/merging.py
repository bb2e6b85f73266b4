"""Keeps the files that a shuffle opens from growing with mappers times reducers.

While there are more than `FAN_IN` of both, a round of tasks merges the files. Each task takes a few files and
one range of their buckets, so files keep their size and get fewer, longer buckets. A reducer then opens at
most `FAN_IN` files, unless there are so few reducers that the total is small anyway.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.mapreduce.runner import Arguments, Runner
from pregel.mapreduce.shuffle import delete_files, open_buckets, slice_buckets
from pregel.storage import Location

FAN_IN = 512

_SIZES = b"sizes"  # A merged batch notes under this name how many of its rows came from each mapper.


class Bucket(NamedTuple):
    """All that one reducer is to read: the batch with this index in each file."""

    files: Sequence[Location]
    index_in_file: int

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows, in the order of the mappers."""
        return (batch for batch, _ in self._read())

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
    layout = {range(count): list(files)}  # the files that hold each range of buckets
    for round in itertools.count():
        groups, width = len(next(iter(layout.values()))), max(map(len, layout))
        if min(groups, width) <= FAN_IN:
            break
        fan = min(-(-groups // FAN_IN), FAN_IN)
        merged: dict[range, list[Location]] = {}
        tasks: list[Arguments] = []
        for span, own in layout.items():
            cuts = sorted({len(span) * piece // fan for piece in range(fan + 1)})
            for (low, high), first in itertools.product(itertools.pairwise(cuts), range(0, groups, fan)):
                output = own[0].with_name(f"merged-{round}-{len(tasks)}{files[0].suffix}")
                merged.setdefault(span[low:high], []).append(output)
                tasks.append((own[first : first + fan], range(low, high), schema, output))
        runner.run("Merging the shuffle", _merge, tasks)
        delete_files(itertools.chain(*layout.values()))
        layout = merged
    return [Bucket(own, index) for span, own in layout.items() for index in range(len(span))]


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
    batch, notes = reader.get_batch_with_custom_metadata(bucket)
    return batch, notes[_SIZES] if notes else b"%d" % len(batch)
