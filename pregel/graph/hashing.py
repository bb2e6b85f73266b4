"""The stable hashes that give a key its partition, and that programs draw lots by."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.cache import kernel

_BATCH = 1 << 20  # integers that are turned into text at once


def partitions_of(keys: pa.Array, partitions: int) -> NDArray[np.uint16]:
    """Where new keys go. A stored vertex is found through its id, so nothing hashes its key again."""
    if pa.types.is_integer(keys.type):
        high = _mixed(keys.cast(pa.int64()).to_numpy().view(np.uint64)) >> np.uint64(32)
        return (high * np.uint64(partitions) >> np.uint64(32)).astype(np.uint16)
    found = np.empty(len(keys), np.uint16)
    if len(keys):
        _partitions(*_bytes_of(keys), partitions, found)
    return found


def hashes_of(keys: pa.Array) -> NDArray[np.int64]:
    """63 bits for each key. An integer hashes as its digits, so a seed draws the same lots for 7 and "7"."""
    found = np.empty(len(keys), np.int64)
    for first in range(0, len(keys), _BATCH):
        _hashes(*_bytes_of(keys.slice(first, _BATCH)), found[first : first + _BATCH])
    return found


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Two multiplications, so that keys at any regular distance from each other spread evenly."""
    mixed = numbers * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed


def _bytes_of(keys: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    text = keys.cast(pa.large_string()) if pa.types.is_integer(keys.type) else keys.cast(pa.large_binary())
    _, offsets, data = text.buffers()
    return (
        np.frombuffer(memoryview(data).toreadonly(), np.uint8),
        np.frombuffer(memoryview(offsets).toreadonly(), np.int64)[text.offset :],
    )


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
