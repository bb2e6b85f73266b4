"""Finds each partition's distinct keys. They are numbered consecutively, partition after partition."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.shuffle import write_buckets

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
        """What the task of one block needs."""
        return self._replace(indexes={block: self.indexes[block]} if block in self.indexes else {})


def find_distinct(
    scratch: Scratch,
    partition: int,
    given: Bucket,
    key_type: pa.DataType,
    needed_flags: int,
    memory_budget: int,
) -> tuple[int, list[Any]]:
    """Writes the partition's distinct keys, and for each block the index among them of each of its keys.

    Returns how many there are, and a sample of them.
    """
    keys = pa.array([], key_type)
    mentions, inbound, flags = np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.uint8)

    def groups() -> Iterator[list[pa.RecordBatch]]:
        """Yields the blocks' keys in groups that are at least as large as the keys found so far.

        Those are hashed again with every group, so smaller groups would make the work quadratic.
        """
        group, size = list[pa.RecordBatch](), 0
        for part in given.parts():
            if size > max(memory_budget // 4, keys.nbytes):
                yield group
                group, size = [], 0
            group.append(part)
            size += part.nbytes
        yield group

    def key_indexes() -> Iterator[pa.RecordBatch]:
        nonlocal keys, mentions, inbound, flags
        for group in groups():
            start = len(keys)
            encoded = pa.concat_arrays([keys, *(batch["key"].cast(key_type) for batch in group)])
            # Arrow numbers values by first appearance, so the keys found so far keep their indexes.
            encoded = encoded.dictionary_encode()
            keys, indexes = encoded.dictionary, encoded.indices.to_numpy()
            new = 0, len(keys) - start
            mentions, inbound, flags = np.pad(mentions, new), np.pad(inbound, new), np.pad(flags, new)
            for batch in group:
                own = indexes[start : start + len(batch)]
                start += len(batch)
                np.add.at(mentions, own, batch["mentions"].to_numpy().astype(np.int64))
                np.add.at(inbound, own, batch["inbound"].to_numpy())
                given = batch["flags"].to_numpy()
                for bit in range(int(given.max(initial=0)).bit_length()):
                    flags[own[given & 1 << bit != 0]] |= 1 << bit
                yield pa.record_batch({"index": own})

    write_buckets(scratch.file("indexes", partition), key_indexes())
    # Keys without any of the needed flags lose their text. On a wiki those are the red links, which are most.
    keys = pc.if_else(flags & needed_flags != 0, keys, pa.scalar(None, key_type))
    scratch.write("distinct", partition, key=keys)
    scratch.write("counts", partition, mentions=mentions, inbound=inbound, flags=flags)
    needed = np.flatnonzero(flags & needed_flags)
    return len(keys), keys.take(needed[:: len(needed) // _SAMPLED_KEYS + 1]).to_pylist()
