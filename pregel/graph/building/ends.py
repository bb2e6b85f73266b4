"""Compiled loops over the ends of a block's edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.prefetching import prefetch

Ints = NDArray[np.int64]
Rows = NDArray[np.int32]

_AHEAD = 96  # the prefetch distance, in edges


def renumber_and_count(sources: Rows, targets: Rows, new_rows: Rows) -> tuple[Rows, Rows, Rows, Rows]:
    """The ends with their new rows, and how many edges lead from and to each of the old rows."""
    table = np.zeros((len(new_rows), 3), np.int32)  # An end then costs one cache miss, and not two.
    table[:, 0] = new_rows
    moved = np.empty(len(sources), np.int32), np.empty(len(targets), np.int32)
    for side, rows in enumerate((sources, targets)):
        _renumber(_as_rows(rows), table.reshape(-1), 1 + side, moved[side])
    return *moved, table[:, 1], table[:, 2]


def pack_slots(sources: Rows, targets: Rows, slots: Rows) -> Ints:
    """Packs the slots of each edge's ends. If one of them is negative, so is that half of the packed edge."""
    packed = np.empty(len(sources), np.int64)
    _pack(_as_rows(sources), _as_rows(targets), _as_rows(slots), packed)
    return packed


def _as_rows(rows: NDArray[Any]) -> Any:
    return read_only(np.ascontiguousarray(rows, np.int32))


@kernel
def _renumber(rows: Rows, table: Rows, counter: int, moved: Rows) -> None:
    """`table` has three entries for each row: its new row, and two counters."""
    for at in range(len(rows)):
        if at + _AHEAD < len(rows):
            prefetch(table, 3 * rows[at + _AHEAD])
        first = 3 * rows[at]
        moved[at] = table[np.uint64(first)]
        table[np.uint64(first + counter)] += 1


@kernel
def _pack(sources: Rows, targets: Rows, slots: Rows, packed: Ints) -> None:
    for at in range(len(packed)):
        if at + _AHEAD < len(packed):
            prefetch(slots, sources[at + _AHEAD])
            prefetch(slots, targets[at + _AHEAD])
        source, target = slots[np.uint64(sources[at])], slots[np.uint64(targets[at])]
        packed[at] = np.int64(source) << 32 | np.int64(target) & 0xFFFFFFFF
