"""The stable hash that gives a key its partition."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.cache import kernel


def partitions_of(keys: pa.Array, partitions: int) -> NDArray[np.uint16]:
    """An integer hashes as its decimal text, since a mapper cannot know which type the graph's keys get."""
    text = keys.cast(pa.large_string())
    found = np.empty(len(text), np.uint16)
    if len(text):
        _, offsets, data = text.buffers()
        offsets = np.frombuffer(memoryview(offsets).toreadonly(), np.int64)[text.offset :]
        _hash(np.frombuffer(memoryview(data).toreadonly(), np.uint8), offsets, partitions, found)
    return found


@kernel
def _hash(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], partitions: int, found: NDArray[np.uint16]
) -> None:
    """Hashes each key with FNV-1a, and stores its partition in `found`.

    The partition is taken from the high 32 bits, which FNV-1a barely changes for a key's last bytes. One
    more multiplication mixes those in, or consecutive integers would share a partition.
    """
    half = np.uint64(32)
    for row in range(len(found)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[row], offsets[row + 1]):
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        state = (state ^ (state >> half)) * np.uint64(0x9E3779B97F4A7C15)
        found[row] = ((state >> half) * np.uint64(partitions)) >> half
