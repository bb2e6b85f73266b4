"""Sorts, buckets and unpacks edges in compiled code. The sort is a stable LSD radix sort."""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only

Ints = NDArray[np.int64]
Positions = NDArray[np.uint32]

_MAX_DIGIT_BITS = 11  # A pass writes to one place for each value of its digit, and those must stay in cache.
_GUESS_BITS = 13


def radix_sorted(ends: Ints) -> tuple[Ints, Positions]:
    """The edges sorted by neighbor and then by owner, and the position that each had."""
    lowest = int(ends.min()) >> 32 << 32
    widths = (
        int(np.bitwise_or.reduce(ends) & 0xFFFFFFFF).bit_length(),
        (int(ends.max() - lowest) >> 32).bit_length(),
    )
    order = np.arange(len(ends), dtype=np.uint32)
    buffers = [(np.empty_like(ends), np.empty_like(order)) for _ in range(2)]
    for first_bit, width in zip((0, 32), widths, strict=True):
        passes = -(-width // _MAX_DIGIT_BITS)
        for done in range(passes):
            low, high = (first_bit + width * step // passes for step in (done, done + 1))
            places = np.zeros(1 << high - low, np.int64)
            _sort_by_digit(read_only(ends), read_only(order), lowest, low, places, *buffers[0])
            ends, order = buffers[0]
            buffers.reverse()
    return ends, order


def bucketed(ends: Ints, first_slots: Ints, reverse: bool, with_order: bool) -> tuple[Ints, Positions, Ints]:
    """Groups the edges by the range of slots that owns them. Also returns where each range's edges begin."""
    # `guesses[i]` is the range of the slot `i << shift`, so the linear search for an edge's range is short.
    shift = max(int(first_slots[-1]).bit_length() - _GUESS_BITS, 0)
    guesses = np.searchsorted(first_slots, np.arange((first_slots[-1] >> shift) + 1) << shift, "right") - 1
    owners = read_only(ends.view(np.uint32))[0 if reverse else 1 :: 2]
    ranges, counts = np.empty(len(ends), np.uint32), np.zeros(len(first_slots), np.int64)
    _find_ranges(owners, first_slots, guesses.astype(np.uint32), shift, ranges, counts)
    boundaries = counts.cumsum() - counts
    moved, order = np.empty_like(ends), np.empty(len(ends) * with_order, np.uint32)
    _move_to_ranges(read_only(ends).view(np.uint64), 32 * reverse, ranges, boundaries.copy(), moved, order)
    return moved, order, boundaries


def unpack(ends: Ints, first_slot: int, degrees: Ints) -> tuple[Positions, int, int]:
    """The neighbors of sorted edges, and how many are loops and repeats. It adds to their owners' degrees."""
    neighbors = np.empty(len(ends), np.uint32)
    return neighbors, *_unpack(read_only(ends), first_slot, degrees, neighbors)


@kernel
def _unpack(ends: Ints, first_slot: int, degrees: Ints, neighbors: Positions) -> tuple[int, int]:
    loops = repeats = 0
    for at in range(len(ends)):
        neighbors[at] = ends[at]
        loops += ends[at] >> 32 == ends[at] & 0xFFFFFFFF
    for at in range(len(ends) - 1):
        repeats += ends[at] == ends[at + 1]
    for at in range(len(ends)):
        degrees[np.uint64((ends[at] >> 32) - first_slot)] += 1
    return loops, repeats


@kernel
def _sort_by_digit(
    ends: Ints, order: Positions, lowest: int, shift: int, places: Ints, moved: Ints, moved_order: Positions
) -> None:
    """One pass of counting sort. `places` starts with a zero for each value of the digit."""
    mask, total = len(places) - 1, 0
    for at in range(len(ends)):
        places[np.uint64((ends[at] - lowest) >> shift & mask)] += 1
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]
    for at in range(len(ends)):
        value = np.uint64((ends[at] - lowest) >> shift & mask)
        place = np.uint64(places[value])
        places[value] += 1
        moved[place] = ends[at]
        moved_order[place] = order[at]


@kernel
def _find_ranges(
    owners: Positions, first_slots: Ints, guesses: Positions, shift: int, ranges: Positions, counts: Ints
) -> None:
    for at in range(len(owners)):
        owner = np.int64(owners[at])
        found = np.int64(guesses[np.uint64(owner >> shift)])
        # Hubs lie just past a boundary, so the first step is common, and is made without a branch.
        found += first_slots[np.uint64(found + 1)] <= owner
        while first_slots[np.uint64(found + 1)] <= owner:
            found += 1
        ranges[at] = found
        counts[np.uint64(found)] += 1


@kernel
def _move_to_ranges(
    ends: NDArray[np.uint64], turn: int, ranges: Positions, places: Ints, moved: Ints, order: Positions
) -> None:
    """Each edge is rotated by `turn` bits, of which 32 reverse it. `order` is filled unless it is empty."""
    left, right = np.uint64(turn), np.uint64(-turn & 63)
    for at in range(len(ends)):
        place = np.uint64(places[ranges[at]])
        places[ranges[at]] += 1
        moved[place] = ends[at] << left | ends[at] >> right
        if len(order):
            order[place] = at
