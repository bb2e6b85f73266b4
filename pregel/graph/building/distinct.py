"""Finds each partition's distinct keys. They are numbered consecutively, partition after partition."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.encoding import dictionary_encode
from pregel.mapreduce.merging import Bucket, buckets_of
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import delete_files, slice_buckets, write_buckets

MAX_KEYS = 2**31 - 1

_MEMORY_PER_KEY_BYTE = 8
_SAMPLED_KEYS = 32  # of each partition


class KeyNumbers(NamedTuple):
    firsts: Sequence[int]  # Partition p's numbers start at `firsts[p]`.
    indexes: Mapping[int, Bucket]  # For each block, this has its keys' indexes within each partition.

    @property
    def total(self) -> int:
        return self.firsts[-1]

    def of_rows(self, block: int) -> NDArray[np.int32]:
        """The number of each of a block's keys."""
        parts = zip(self.indexes[block].parts(), self.firsts, strict=False)
        return np.concatenate([part["index"].to_numpy() + first for part, first in parts])

    def only(self, block: int) -> "KeyNumbers":
        """A copy with only one block's indexes, which is smaller to send to that block's task."""
        return self._replace(indexes={block: self.indexes[block]} if block in self.indexes else {})

    def without_blocks(self) -> "KeyNumbers":
        return self._replace(indexes={})

    def partitions_of(self, numbers: NDArray[Any]) -> NDArray[np.intp]:
        return np.searchsorted(self.firsts, numbers, "right") - 1


def number_keys(
    runner: Runner, scratch: Scratch, blocks: Sequence[SpilledBlock], needed_flags: int
) -> tuple[KeyNumbers, list[Any]]:
    """The blocks have keys of one type. Also returns a sorted sample of the keys."""
    key_type = blocks[0].key_type
    schema = pa.schema({"key": key_type, "outbound": pa.int64(), "inbound": pa.int64(), "flags": pa.uint8()})
    files = [scratch.file("keys", block.name) for block in blocks]
    tasks = [
        (scratch, partition, bucket, key_type, needed_flags, runner.memory_budget)
        for partition, bucket in enumerate(buckets_of(runner, files, scratch.partitions, schema))
    ]
    found = runner.reduce("Finding vertices", find_distinct, tasks)
    firsts = [0, *itertools.accumulate(size for size, _ in found)]
    if firsts[-1] > MAX_KEYS:
        raise BadInput(f"the input names {firsts[-1]:,} different keys, and the limit is {MAX_KEYS:,}")
    delete_files(scratch.files("keys"))
    indexes = scratch.buckets(runner, "indexes", range(scratch.partitions), len(blocks))
    return KeyNumbers(firsts, dict(enumerate(indexes))), sorted(key for _, sample in found for key in sample)


def find_distinct(
    scratch: Scratch, partition: int, given: Bucket, key_type: pa.DataType, needed_flags: int, budget: int
) -> tuple[int, list[Any]]:
    """Writes the partition's distinct keys, and for each block the index among them of each of its keys.

    Returns how many there are, and a sample of them.
    """
    keys = pa.array([], key_type)
    outbound, inbound, flags = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.uint8)

    def groups() -> Iterator[list[pa.RecordBatch]]:
        """Yields the blocks' keys in groups that are at least as large as the keys found so far.

        Those are hashed again with every group, so smaller groups would make the work quadratic.
        """
        group, size = list[pa.RecordBatch](), 0
        for part in given.parts():
            if size > max(budget // _MEMORY_PER_KEY_BYTE, keys.nbytes):
                yield group
                group, size = [], 0
            group.append(part)
            size += part.nbytes
        yield group

    def key_indexes() -> Iterator[pa.RecordBatch]:
        nonlocal keys, outbound, inbound, flags
        for group in groups():
            known = len(keys)
            keys, (_, indexes) = dictionary_encode([keys, _joined(group, "key", key_type)])
            new = 0, len(keys) - known
            outbound, inbound, flags = np.pad(outbound, new), np.pad(inbound, new), np.pad(flags, new)
            np.add.at(outbound, indexes, _joined(group, "outbound", pa.int64()).to_numpy())
            np.add.at(inbound, indexes, _joined(group, "inbound", pa.int64()).to_numpy())
            given_flags = _joined(group, "flags", pa.uint8()).to_numpy()
            for bit in range(int(given_flags.max(initial=0)).bit_length()):
                flags[indexes[given_flags & 1 << bit != 0]] |= 1 << bit
            yield from slice_buckets(pa.record_batch({"index": indexes}), np.cumsum([0, *map(len, group)]))

    write_buckets(scratch.file("indexes", partition), key_indexes())
    needed = np.flatnonzero(flags & needed_flags)
    if len(needed) < len(keys):  # On a wiki most keys are red links, whose text is not needed.
        keys = pc.if_else(flags & needed_flags != 0, keys, pa.scalar(None, key_type))
    scratch.write("distinct", partition, key=keys)
    scratch.write("counts", partition, outbound=outbound, inbound=inbound, flags=flags)
    return len(keys), keys.take(needed[:: len(needed) // _SAMPLED_KEYS + 1]).to_pylist()


def _joined(batches: Sequence[pa.RecordBatch], name: str, kind: pa.DataType) -> pa.Array:
    """Each block has its integers in the narrowest type that holds them."""
    parts = [batch[name] for batch in batches]
    if not pa.types.is_integer(kind):
        return pa.concat_arrays(parts).cast(kind)
    return pa.array(np.concatenate([part.to_numpy() for part in parts], dtype=str(kind)))
