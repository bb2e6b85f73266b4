"""Finds each partition's distinct keys. They are numbered consecutively, partition after partition."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.mapreduce.shuffle import read_bucket, write_buckets


def find_distinct(
    scratch: Scratch, partition: int, blocks: Sequence[SpilledBlock], needed_flags: int, memory_budget: int
) -> int:
    """Writes the partition's distinct keys, and for each block the index among them of each of its keys."""
    key_type = pa.int64() if all(block.integer_keys for block in blocks) else pa.large_string()
    keys = pa.array([], key_type)
    mentions, inbound, flags = np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.uint8)

    def groups() -> Iterator[list[pa.RecordBatch]]:
        """Yields the blocks' keys in groups that are at least as large as the keys found so far.

        Those are hashed again with every group, so smaller groups would make the work quadratic.
        """
        group, size = [], 0
        for block in blocks:
            group.append(read_bucket(scratch.file("keys", block.name), partition))
            size += group[-1].nbytes
            if size > max(memory_budget // 4, keys.nbytes) or block is blocks[-1]:
                yield group
                group, size = [], 0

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
    # Keys without any of the needed flags lose their text, so that the one task that reads every partition's
    # keys has less to hold. On a wiki those are the red links, which are most of the keys.
    keys = pc.if_else(flags & needed_flags != 0, keys, pa.scalar(None, key_type))
    scratch.write("distinct", partition, key=keys, mentions=mentions, inbound=inbound, flags=flags)
    return len(keys)


def numbers_of_rows(scratch: Scratch, block: int, first_numbers: Sequence[int]) -> NDArray[np.int32]:
    """The number of each of a block's keys. Partition p's numbers start at `first_numbers[p]`."""
    partitions = range(scratch.partitions)
    return np.concatenate([scratch.read("indexes", p, block)["index"] + first_numbers[p] for p in partitions])
