"""Counts triangles, as the common neighbors of each edge's two ends.

Each vertex lists only its neighbors of higher degree. So most edges lead to one of a few thousand **hubs**,
and a hub lists only other hubs. The hubs' lists are kept as a matrix of bits that fits in the processor's
cache, and are intersected 64 neighbors at a time. The other lists are scanned.

The cursor has only the first edge's position.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, inlined, kernel, unsigned
from pregel.compiler.primitives import bit_count
from pregel.engine.memory import MemoryBudget
from pregel.engine.patterns.flat_plan import FlatPlan, owner_of

HUBS = 1 << 12
_BLOCK_WORDS = 16  # A row of bits is padded to a multiple of this, so its loop has no short remainder.


class Hubs(NamedTuple):
    """What all the threads read."""

    places: NDArray[np.uint16]  # by slot: a hub's place among the hubs, or else the number of hubs
    # A hub's row has a bit for each hub before it. Rows are padded to whole blocks, and follow each other.
    starts: Ints
    rows: Ints


class TriangleState(NamedTuple):
    """What one thread uses. Its **root** is the vertex whose edges it is reading."""

    hubs: Hubs
    marks: NDArray[np.uint8]  # by slot: whether the root lists it
    row: Ints  # a bit for each hub that the root lists, and a spare one for all other vertices


def find_hubs(plan: FlatPlan, ranks: NDArray[Any], budget: MemoryBudget) -> Hubs:
    count = min(HUBS, len(ranks))
    slots = np.argpartition(-ranks, count - 1)[:count] if count else np.empty(0, np.int64)
    slots = slots[np.argsort(-ranks[slots])]
    places = budget.for_edges(len(ranks), np.uint16)
    places.fill(count)
    places[slots] = np.arange(count)
    starts = np.r_[0, np.cumsum((np.arange(count) // (64 * _BLOCK_WORDS) + 1) * _BLOCK_WORDS)]
    hubs = Hubs(places, starts, np.zeros(starts[-1], np.int64))
    _fill_rows(plan, hubs, slots)
    return hubs


def new_state(hubs: Hubs, budget: MemoryBudget) -> TriangleState:
    marks = budget.for_edges(len(hubs.places), np.uint8)
    marks.fill(0)
    return TriangleState(hubs, marks, np.zeros(len(hubs.starts) // 64 + _BLOCK_WORDS, np.int64))


@kernel
def count_triangles(plan: FlatPlan, state: TriangleState, cursor: Ints, stop: int, work: int) -> int:
    """Like `search.search` when that only counts."""
    offsets, neighbors, marks, row = plan.offsets[0], plan.neighbors, state.marks, state.row
    places, starts, rows = state.hubs
    root, count = 0, 0
    while cursor[0] < stop and work > 0:
        root = owner_of(offsets, cursor[0], root)
        own, end = neighbors[offsets[root] : offsets[root + 1]], min(offsets[root + 1], stop)
        for neighbor in own:
            marks[neighbor] = 1
            _set_bit(row, 0, places[neighbor])
        for position in range(unsigned(cursor[0]), unsigned(end)):
            neighbor = neighbors[position]
            place = places[neighbor]
            if place < len(starts) - 1:
                first, last = starts[place], starts[place + 1]
                for word in range(unsigned(last - first)):
                    count += bit_count(row[word] & rows[unsigned(first) + word])
            else:
                first, last = offsets[neighbor], offsets[neighbor + 1]
                for second in range(unsigned(first), unsigned(last)):
                    count += marks[neighbors[second]]
            work -= last - first + 1
        for neighbor in own:
            marks[neighbor] = 0
            row[places[neighbor] >> 6] = 0
        cursor[0] = end
    return count


@kernel
def _fill_rows(plan: FlatPlan, hubs: Hubs, slots: Ints) -> None:
    offsets = plan.offsets[0]
    for place in range(len(slots)):
        for neighbor in plan.neighbors[offsets[slots[place]] : offsets[slots[place] + 1]]:
            _set_bit(hubs.rows, hubs.starts[place], hubs.places[neighbor])


@inlined
def _set_bit(words: Ints, first: int, place: int) -> None:
    words[unsigned(first + (place >> 6))] |= 1 << (place & 63)
