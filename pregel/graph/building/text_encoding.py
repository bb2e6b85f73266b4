"""Numbers distinct texts or byte strings, two or three times faster than Arrow does.

Arrow waits for one cache miss after another. Here a batch of rows is hashed first, and then the entries
that it will need are read in a loop without branches, so that those misses overlap.

A text's head is three words: its first 23 bytes, and its length up to 255.
Comparing heads tells most texts apart.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.buffers import (
    WORD,
    Bytes,
    Ints,
    allocate,
    copy,
    inlined,
    kernel,
    subroutine,
    unsigned,
    word_at,
)
from pregel.graph.string_buffers import buffers_of, strings

Rows = NDArray[np.int32]
Words = NDArray[np.uint64]

_BATCH = 128
_HEAD_BYTES = 3 * WORD - 1
_MASKS = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def encode_texts(parts: Sequence[pa.Array]) -> tuple[pa.Array, list[Rows]]:
    """The distinct cells of large strings or binaries without nulls, and each cell's row among those."""
    count, size = sum(map(len, parts)), sum(part.nbytes for part in parts)
    table = allocate(1 << (count + count // 4).bit_length(), np.int32)
    text, ends = allocate(size, np.uint8), allocate(count + 1, np.int64)
    heads = allocate(3 * (count + 1), np.uint64).reshape(-1, 3)
    table[:] = heads[0] = ends[0] = distinct = 0
    batch, rows = np.empty((_BATCH, 5), np.uint64), [allocate(len(part), np.int32) for part in parts]
    for part, found in zip(parts, rows, strict=True):
        if len(part):
            distinct = _encode(*buffers_of(part), table, heads, batch, text, ends, distinct, found)
    # Copying frees the part of the buffer that the distinct texts did not fill.
    return pa.concat_arrays([strings(text, ends[: distinct + 1], parts[0].type)]), rows


@inlined
def _word(data: Bytes, at: int, end: int) -> np.uint64:
    """The eight bytes at `at`, with zeros from `end` on."""
    word: np.uint64 = word_at(data, at) & _MASKS[unsigned(min(max(end - at, 0), WORD))]
    return word


@inlined
def _mixed(state: np.uint64, word: np.uint64) -> np.uint64:
    return (state ^ state >> np.uint64(32) ^ word) * _GOLDEN_RATIO


@subroutine
def _are_equal(data: Bytes, start: int, end: int, other: Bytes, other_start: int, other_end: int) -> bool:
    while end - start == other_end - other_start and start < end:
        if _word(data, start, end) != _word(other, other_start, other_end):
            return False
        start, other_start = start + WORD, other_start + WORD
    return start >= end and end - start == other_end - other_start


@kernel
def _encode(
    data: Bytes,
    offsets: Ints,
    table: Rows,
    heads: Words,
    batch: Words,
    text: Bytes,
    ends: Ints,
    distinct: int,
    rows: Rows,
) -> int:
    """Adds new texts to `text`, `ends` and `heads`, and returns how many there are.

    `table` is probed linearly. An entry is a row of `heads`, whose first is unused, so 0 is an empty place.
    A row of `batch` has a head, its place in the table, and a word that was read only to be in the cache.
    """
    mask = np.uint64(len(table) - 1)
    for first in range(0, len(rows), _BATCH):
        count = min(_BATCH, len(rows) - first)
        for index in range(count):
            start, end = offsets[unsigned(first + index)], offsets[unsigned(first + index + 1)]
            low, middle = _word(data, start, end), _word(data, start + WORD, end)
            high = _word(data, start + 2 * WORD, end) << np.uint64(8) | np.uint64(min(end - start, 255))
            state = _mixed(_mixed(low * _GOLDEN_RATIO, middle), high)
            while end - start > _HEAD_BYTES:
                state, start = _mixed(state, _word(data, start + _HEAD_BYTES, end)), start + WORD
            batch[index, 0], batch[index, 1], batch[index, 2] = low, middle, high
            batch[index, 3] = _mixed(state, np.uint64(0)) >> np.uint64(32) & mask
        for index in range(count):
            batch[index, 4] = heads[unsigned(table[batch[index, 3]]), 1]
        for index in range(count):
            start, end = offsets[unsigned(first + index)], offsets[unsigned(first + index + 1)]
            low, middle, high, place = batch[index, 0], batch[index, 1], batch[index, 2], batch[index, 3]
            entry = table[place]
            while entry:
                head = heads[unsigned(entry)]
                if not (head[0] ^ low | head[1] ^ middle | head[2] ^ high) and (
                    end - start <= _HEAD_BYTES
                    or _are_equal(data, start, end, text, ends[entry - 1], ends[entry])
                ):
                    break
                place = place + np.uint64(1) & mask
                entry = table[place]
            if not entry:
                ends[distinct + 1] = copy(data, start, end, text, ends[distinct])
                distinct += 1
                table[place] = entry = distinct
                heads[entry, 0], heads[entry, 1], heads[entry, 2] = low, middle, high
            rows[unsigned(first + index)] = entry - 1
    return distinct
