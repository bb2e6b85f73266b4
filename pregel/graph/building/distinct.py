"""Finds each partition's distinct keys. A key's number is its place among them, partition by partition."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.building.blocks import ELIGIBLE, PRESENT, Scratch, Shape, Spilled
from pregel.mapreduce.shuffle import read_bucket, write_buckets


def find_distinct(
    scratch: Scratch, partition: int, blocks: Sequence[Spilled], shape: Shape, memory: int
) -> int:
    """Writes the partition's distinct keys, and for each block the place of each of its rows among them."""
    key_type = pa.int64() if all(block.integer_keys for block in blocks) else pa.large_string()
    keys = pa.array([], key_type)
    mentions, inbound, flags = np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.uint8)

    def groups() -> Iterator[list[pa.RecordBatch]]:
        """Each group hashes the known keys again, so it is at least their size: the work stays linear."""
        group, size = [], 0
        for block in blocks:
            group.append(read_bucket(scratch.file("keys", block.name), partition))
            size += group[-1].nbytes
            if size > max(memory // 4, keys.nbytes) or block is blocks[-1]:
                yield group
                group, size = [], 0

    def answers() -> Iterator[pa.RecordBatch]:
        nonlocal keys, mentions, inbound, flags
        for group in groups():
            start = len(keys)
            encoded = pa.concat_arrays([keys, *(batch["key"].cast(key_type) for batch in group)])
            encoded = encoded.dictionary_encode()  # by first appearance, so known keys keep their places
            keys, places = encoded.dictionary, encoded.indices.to_numpy()
            new = 0, len(keys) - start
            mentions, inbound, flags = np.pad(mentions, new), np.pad(inbound, new), np.pad(flags, new)
            for batch in group:
                own = places[start : start + len(batch)]
                start += len(batch)
                np.add.at(mentions, own, batch["mentions"].to_numpy().astype(np.int64))
                np.add.at(inbound, own, batch["inbound"].to_numpy())
                for flag in (PRESENT, ELIGIBLE):
                    flags[own[batch["flags"].to_numpy() & flag != 0]] |= flag
                yield pa.record_batch({"place": own})

    write_buckets(scratch.file("places", partition), answers())
    # Most distinct titles are those of red links. Unless they may become vertices, their text stops here.
    needed = flags & (PRESENT | ELIGIBLE if shape.keep_red_links else PRESENT) != 0
    keys = pc.if_else(needed, keys, pa.scalar(None, key_type))
    scratch.write("distinct", partition, key=keys, mentions=mentions, inbound=inbound, flags=flags)
    return len(keys)


def numbers_of_rows(scratch: Scratch, block: int, firsts: Sequence[int]) -> NDArray[np.int32]:
    """The number of the key in each of a block's rows. `firsts` has the first number of each partition."""
    partitions = range(scratch.partitions)
    return np.concatenate([scratch.read("places", p, block)["place"] + firsts[p] for p in partitions])
