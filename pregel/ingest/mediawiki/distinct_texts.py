"""Dictionary encoding of the targets of links.

Arrow's own waits for one cache miss after another. Here a batch of rows is hashed first, and then the entries
that it will need are read in a loop without branches, so that those misses overlap.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.ingest.mediawiki.buffers import (
    WORD,
    Bytes,
    Ints,
    allocate,
    buffers_of,
    copy,
    inlined,
    kernel,
    strings,
    unsigned,
    word_at,
)

Rows = NDArray[np.int32]

_BATCH = 128
_USUAL_BYTES = 3 * WORD  # Every text is read this far, and masked, so that most loops are equally long.
_MASKS = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def encode(parts: Sequence[pa.Array]) -> tuple[pa.Array, Rows]:
    """The distinct texts of large strings without nulls, and for each string its row among those."""
    count, size = sum(map(len, parts)), sum(part.nbytes for part in parts)
    table = allocate(1 << (count + count // 4).bit_length(), np.int32)
    text, ends, rows = allocate(size + 1, np.uint8), allocate(count + 1, np.int64), allocate(count, np.int32)
    table[:] = ends[0] = distinct = done = 0
    slots = np.empty(_BATCH + 1, np.int64)
    for part in parts:
        own, done = rows[done : done + len(part)], done + len(part)
        distinct = _encode(*buffers_of(part), table, slots, text, ends, distinct, own)
    return strings(text, ends[: distinct + 1]), rows


@inlined
def _part(data: Bytes, start: int, length: int, at: int) -> np.uint64:
    """A word of the text that has this start and length. It has zeros beyond the text's end."""
    part: np.uint64 = word_at(data, start + at) & _MASKS[unsigned(min(max(length - at, 0), WORD))]
    return part


@inlined
def _hash(data: Bytes, start: int, length: int) -> int:
    state = np.uint64(length)
    for at in range(0, max(length, _USUAL_BYTES), WORD):
        state = (state ^ state >> np.uint64(32) ^ _part(data, start, length, at)) * _GOLDEN_RATIO
    return np.int64((state ^ state >> np.uint64(32)) * _GOLDEN_RATIO >> np.uint64(32))  # type: ignore[return-value]


@inlined
def _are_equal(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    difference = np.uint64(0)
    for at in range(0, max(length, _USUAL_BYTES), WORD):
        difference |= _part(data, start, length, at) ^ _part(other, other_start, length, at)
    return not difference


@kernel
def _encode(
    data: Bytes, offsets: Ints, table: Rows, slots: Ints, text: Bytes, ends: Ints, distinct: int, rows: Rows
) -> int:
    """Adds new texts to `text` and `ends`, and returns how many those hold.

    `table` is probed linearly, and holds a text's row plus one, or else 0.
    """
    mask = len(table) - 1
    for first in range(0, len(rows), _BATCH):
        batch = min(_BATCH, len(rows) - first)
        for index in range(batch):
            start, end = offsets[unsigned(first + index)], offsets[unsigned(first + index + 1)]
            slots[index] = _hash(data, start, end - start) & mask
        fetched = 0
        for index in range(batch):
            fetched += text[unsigned(ends[unsigned(max(table[unsigned(slots[index])] - 1, 0))])]
        slots[_BATCH] = fetched  # Unless their sum is used, the compiler drops those reads.
        for index in range(batch):
            start, end = offsets[unsigned(first + index)], offsets[unsigned(first + index + 1)]
            slot = slots[index]
            entry = table[unsigned(slot)]
            while entry:
                other = ends[unsigned(entry - 1)]
                if ends[unsigned(entry)] - other == end - start and _are_equal(
                    data, start, text, other, end - start
                ):
                    break
                slot = slot + 1 & mask
                entry = table[unsigned(slot)]
            if not entry:
                ends[distinct + 1] = copy(data, start, end, text, ends[distinct])
                distinct += 1
                table[slot] = entry = distinct
            rows[unsigned(first + index)] = entry - 1
    return distinct
