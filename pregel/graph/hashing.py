"""The stable hashes that give a key its partition, and that seed a program's random choices."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.graph.string_buffers import buffers_of

_BATCH = 1 << 20  # integers that are turned into text at once


def partitions_of(keys: pa.Array, partitions: int) -> NDArray[np.uint16]:
    """The partition of each new key. A stored vertex is found through its id, never through this hash."""
    if pa.types.is_integer(keys.type):
        high = _mixed(keys.cast(pa.int64()).to_numpy().view(np.uint64)) >> np.uint64(32)
        return (high * np.uint64(partitions) >> np.uint64(32)).astype(np.uint16)
    found = np.empty(len(keys), np.uint16)
    if len(keys):
        _partitions(*buffers_of(keys), partitions, found)
    return found


def hashes_of(keys: pa.Array) -> NDArray[np.int64]:
    """63 bits for each key. An integer hashes as its digits, so 7 and "7" get the same choices."""
    found = np.empty(len(keys), np.int64)
    for first in range(0, len(keys), _BATCH):
        batch = keys.slice(first, _BATCH)
        cells = batch.cast(pa.large_string()) if pa.types.is_integer(keys.type) else batch
        _hashes(*buffers_of(cells), found[first : first + _BATCH])
    return found


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Two multiplications, so that keys at any regular distance from each other spread evenly."""
    mixed = numbers * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed


@kernel
def _hash(data: NDArray[np.uint8], first: int, end: int) -> np.uint64:
    """FNV-1a, whose high bits a key's last bytes barely change. One more multiplication mixes those in."""
    state = np.uint64(0xCBF29CE484222325)
    for at in range(first, end):
        state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
    return (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def _partitions(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], partitions: int, found: NDArray[np.uint16]
) -> None:
    """The partition is taken from the hash's high 32 bits."""
    half = np.uint64(32)
    for row in range(len(found)):
        found[row] = ((_hash(data, offsets[row], offsets[row + 1]) >> half) * np.uint64(partitions)) >> half


@kernel
def _hashes(data: NDArray[np.uint8], offsets: NDArray[np.int64], found: NDArray[np.int64]) -> None:
    for row in range(len(found)):
        found[row] = _hash(data, offsets[row], offsets[row + 1]) >> np.uint64(1)
