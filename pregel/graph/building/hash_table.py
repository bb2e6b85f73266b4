"""Numbers distinct integers. It is several times faster than Arrow, since it fetches its entries ahead."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.primitives import prefetch

Ints = NDArray[np.int64]
Rows = NDArray[np.int32]

_AHEAD = 16


def hash_encode(columns: Sequence[Ints]) -> tuple[Ints, list[Rows]]:
    """The distinct integers in the order of their first appearance, and each cell's row among them."""
    cells = sum(map(len, columns))
    bits = (cells + cells // 4).bit_length()
    table, distinct = np.zeros(1 << bits, np.int32), np.empty(cells, np.int64)
    rows, count = [np.empty(len(column), np.int32) for column in columns], 0
    for column, own in zip(columns, rows, strict=True):
        count = _insert(read_only(column), table, 64 - bits, distinct, count, own)
    return distinct[:count], rows


@kernel
def _home(key: int, shift: int) -> np.uint64:
    """Where the search for a key begins. One partition's keys share a hash, so this must be another one."""
    mixed = np.uint64(key) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(shift)


@kernel
def _insert(keys: Ints, table: Rows, shift: int, distinct: Ints, count: int, rows: Rows) -> int:
    """Linear probing in a table whose entries are rows of `distinct` plus one. Returns the new count."""
    mask = np.uint64(len(table) - 1)
    for at in range(len(keys)):
        if at + 2 * _AHEAD < len(keys):
            prefetch(table, np.int64(_home(keys[at + 2 * _AHEAD], shift)))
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
