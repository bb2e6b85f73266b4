"""Numbers distinct integers, several times faster than Arrow does.

The entries of a table are rows among the distinct integers, plus one. Zero marks an empty place.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import allocate
from pregel.compiler.cache import kernel, read_only
from pregel.compiler.prefetching import prefetch

Ints = NDArray[np.int64]
Rows = NDArray[np.int32]

_AHEAD = 16
_FAR_AHEAD = 96
_LOW = 0xFFFFFFFF


def encode_integers(columns: Sequence[Ints]) -> tuple[Ints, list[Rows]]:
    """The distinct integers in the order of their first appearance, and each cell's row among them."""
    cells = sum(map(len, columns))
    # No integer exceeds this bound, which is negative if one of them is.
    bound = int(np.bitwise_or.reduce([np.bitwise_or.reduce(column) for column in columns]))
    insert = _empty_table(cells, bound)
    distinct, count = allocate(cells + 1, np.int64), 0
    rows = [allocate(len(column), np.int32) for column in columns]
    for column, found in zip(columns, rows, strict=True):
        count = insert(read_only(column), distinct, count, found)
    return distinct[:count], rows


def _empty_table(cells: int, bound: int) -> Callable[[Ints, Ints, int, Rows], int]:
    """Makes the kind of table that is fastest for such keys, and returns the function that adds to it."""
    places = cells + cells // 4 + 1
    bits = places.bit_length()
    if 0 <= bound < 2 << bits:
        return functools.partial(_index, np.zeros(bound + 1, np.int32))
    if 0 <= bound <= _LOW:
        table = allocate(places, np.int64)
        table[:] = 0
        return functools.partial(_insert_short, table)
    return functools.partial(_insert, np.zeros(1 << bits, np.int32))


@kernel
def _index(table: Rows, keys: Ints, distinct: Ints, count: int, rows: Rows) -> int:
    """Small keys are their own places in the table. No branch depends on whether a key is new."""
    for at in range(len(keys)):
        place = np.uint64(keys[at])
        is_new = table[place] == 0
        distinct[np.uint64(count)] = keys[at]
        count += is_new
        entry = table[place] | count & -np.int64(is_new)
        table[place], rows[at] = entry, entry - 1
    return count


@kernel
def _first_place(key: int, places: int) -> np.uint64:
    """Where probing starts. The hash differs from the partitions', which one partition's keys share."""
    half, mixed = np.uint64(32), np.uint64(key) * np.uint64(0xD6E8FEB86659FD93)
    return ((mixed ^ mixed >> half) * np.uint64(0xD6E8FEB86659FD93) >> half) * np.uint64(places) >> half


@kernel
def _insert(table: Rows, keys: Ints, distinct: Ints, count: int, rows: Rows) -> int:
    """Hashing with linear probing. The entries for later keys are fetched ahead. Returns the new count."""
    mask = np.uint64(len(table) - 1)
    for at in range(len(keys)):
        if at + 2 * _AHEAD < len(keys):
            prefetch(table, int(_first_place(keys[at + 2 * _AHEAD], len(table))))
            prefetch(distinct, max(table[_first_place(keys[at + _AHEAD], len(table))] - 1, 0))
        key = keys[at]
        place = _first_place(key, len(table))
        while table[place] and distinct[np.uint64(table[place] - 1)] != key:
            place = (place + np.uint64(1)) & mask
        if not table[place]:
            distinct[count] = key
            count += 1
            table[place] = count
        rows[at] = table[place] - 1
    return count


@kernel
def _insert_short(table: Ints, keys: Ints, distinct: Ints, count: int, rows: Rows) -> int:
    """The same for keys of 32 bits. An entry's high half is its key, so a search misses the cache once."""
    places, one = len(table), np.uint64(1)
    for at in range(len(keys)):
        if at + _FAR_AHEAD < len(keys):
            prefetch(table, int(_first_place(keys[np.uint64(at + _FAR_AHEAD)], places)))
        key = keys[at]
        place, high = _first_place(key, places), key << 32
        # This one branch stops at an empty place and at the key, since which comes cannot be predicted.
        while min(np.uint64(table[place]), np.uint64((table[place] ^ high) & ~_LOW)):
            place = place + one if place + one < np.uint64(places) else np.uint64(0)
        is_new = table[place] == 0
        distinct[np.uint64(count)] = key
        count += is_new
        entry = table[place] | (high | count) & -np.int64(is_new)
        table[place], rows[at] = entry, (entry & _LOW) - 1
    return count
