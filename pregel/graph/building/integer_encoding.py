"""Numbers distinct integers, several times faster than Arrow does.

The entries of a table are rows among the distinct integers, plus one. Zero marks an empty place.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.primitives import prefetch

Ints = NDArray[np.int64]
Rows = NDArray[np.int32]

_AHEAD = 16


def encode_integers(columns: Sequence[Ints]) -> tuple[Ints, list[Rows]]:
    """The distinct integers in the order of their first appearance, and each cell's row among them."""
    cells = sum(map(len, columns))
    # No integer exceeds this bound, which is negative if one of them is.
    bound = int(np.bitwise_or.reduce([np.bitwise_or.reduce(column) for column in columns]))
    bits = (cells + cells // 4).bit_length()
    is_dense = 0 <= bound < 2 << bits
    table = np.zeros(bound + 1 if is_dense else 1 << bits, np.int32)
    distinct, count = np.empty(cells + 1, np.int64), 0
    rows = [np.empty(len(column), np.int32) for column in columns]
    for column, own in zip(columns, rows, strict=True):
        if is_dense:
            count = _index(read_only(column), table, distinct, count, own)
        else:
            count = _insert(read_only(column), table, 64 - bits, distinct, count, own)
    return distinct[:count], rows


@kernel
def _index(keys: Ints, table: Rows, distinct: Ints, count: int, rows: Rows) -> int:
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
def _home(key: int, shift: int) -> np.uint64:
    """Where the search for a key begins. One partition's keys share a hash, so this must be another one."""
    mixed = np.uint64(key) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(shift)


@kernel
def _insert(keys: Ints, table: Rows, shift: int, distinct: Ints, count: int, rows: Rows) -> int:
    """Hashing with linear probing. The entries for later keys are fetched ahead. Returns the new count."""
    mask = np.uint64(len(table) - 1)
    for at in range(len(keys)):
        if at + 2 * _AHEAD < len(keys):
            prefetch(table, int(_home(keys[at + 2 * _AHEAD], shift)))
            prefetch(distinct, max(table[_home(keys[at + _AHEAD], shift)] - 1, 0))
        key = keys[at]
        place = _home(key, shift)
        while table[place] and distinct[np.uint64(table[place] - 1)] != key:
            place = (place + np.uint64(1)) & mask
        if not table[place]:
            distinct[count] = key
            count += 1
            table[place] = count
        rows[at] = table[place] - 1
    return count
