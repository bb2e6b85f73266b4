"""Compiled loops that hash the values of records, if those are integers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, allocate, inlined, kernel, unsigned
from pregel.compiler.cache import read_only

Rows = NDArray[np.int32]
Words = NDArray[np.uint64]

_CELLS_PER_VALUE = 8
_CELLS_PER_WORD = 32
_LANES = 64


def scattered(values: Ints, rows: Rows, count: int) -> tuple[Ints, Rows, Ints]:
    """The values and their rows, grouped into the buckets of `hashing.partitions_of`, and the boundaries."""
    moved, places = (allocate(len(rows), np.int64), allocate(len(rows), np.int32)), np.zeros(count, np.int64)
    _scatter(read_only(values), read_only(rows), places, *moved)
    return *moved, np.r_[0, places]


def possible_repeats(parts: Sequence[tuple[Ints, Rows]], offsets: Ints) -> tuple[Ints, Ints]:
    """All the values that occur more than once, and about one in twenty of the others.

    Each comes with its row, to which the offset of its part is added.
    """
    count, found = sum(len(values) for values, _ in parts), 0
    table = allocate(count * _CELLS_PER_VALUE // _CELLS_PER_WORD + 1, np.uint64)
    table[:] = 0
    for values, _ in parts:
        _mark(read_only(values), table)
    kept, places = allocate(count, np.int64), allocate(count, np.int64)
    for (values, rows), offset in zip(parts, offsets.tolist(), strict=False):
        found = _keep_repeats(read_only(values), read_only(rows), offset, table, kept, places, found)
    return kept[:found], places[:found]


@inlined
def _bucket(value: int, count: int) -> np.uint64:
    half, mixed = np.uint64(32), np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> half) * np.uint64(
        count
    ) >> half


@kernel
def _scatter(values: Ints, rows: Rows, places: Ints, moved: Ints, moved_rows: Rows) -> None:
    """Leaves the end of each bucket in `places`."""
    count, total = len(places), 0
    for at in range(len(values)):
        places[_bucket(values[at], count)] += 1
    for bucket in range(count):
        places[bucket], total = total, total + places[bucket]
    for at in range(len(values)):
        into = _bucket(values[at], count)
        place = unsigned(places[into])
        places[into] += 1
        moved[place], moved_rows[place] = values[at], rows[at]


@inlined
def _cell(value: int, words: int) -> tuple[np.uint64, np.uint64]:
    """A word of the table, and two bits of its low half. The hash differs from that of the buckets."""
    half, mixed = np.uint64(32), np.uint64(value) * np.uint64(0xD6E8FEB86659FD93)
    mixed = (mixed ^ mixed >> half) * np.uint64(0xD6E8FEB86659FD93)
    one, low = np.uint64(1), np.uint64(31)
    bits = one << (mixed >> np.uint64(27) & low) | one << (mixed >> np.uint64(22) & low)
    return (mixed >> half) * np.uint64(words) >> half, bits


@kernel
def _mark(values: Ints, table: Words) -> None:
    """A bit in a word's low half says that its cell was hit, and one in the high half that it was again."""
    for at in range(len(values)):
        word, bits = _cell(values[at], len(table))
        table[word] |= bits | (table[word] & bits) << np.uint64(32)


@kernel
def _keep_repeats(
    values: Ints, rows: Rows, offset: int, table: Words, kept: Ints, places: Ints, count: int
) -> int:
    # Many loads from the table overlap only if no store's address waits for one, so they have their own loop.
    for first in range(0, len(values), _LANES):
        repeats = np.uint64(0)
        for lane in range(min(_LANES, len(values) - first)):
            word, bits = _cell(values[unsigned(first + lane)], len(table))
            repeats |= np.uint64(table[word] >> np.uint64(32) & bits == bits) << np.uint64(lane)
        for lane in range(min(_LANES, len(values) - first)):
            at = unsigned(first + lane)
            kept[unsigned(count)], places[unsigned(count)] = values[at], rows[at] + offset
            count += int(np.int64(repeats >> np.uint64(lane) & np.uint64(1)))
    return count
