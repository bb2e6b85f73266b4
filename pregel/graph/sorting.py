"""Stable sorts of packed edges, in compiled code. They take a few passes, where comparing takes twenty."""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only

Ints = NDArray[np.int64]
Positions = NDArray[np.uint32]

_MAX_DIGIT_BITS = 11  # A pass writes to one place for each value of its digit, and those must stay in cache.
_NO_POSITIONS = np.zeros(0, np.uint32)


def radix_sorted(ends: Ints, with_order: bool) -> tuple[Ints, Positions]:
    """The edges sorted by neighbor and then by owner and, if asked, the position that each had."""
    lowest = int(ends.min()) >> 32 << 32
    widths = (
        int(np.bitwise_or.reduce(ends) & 0xFFFFFFFF).bit_length(),
        (int(ends.max() - lowest) >> 32).bit_length(),
    )
    order = np.arange(len(ends), dtype=np.uint32) if with_order else _NO_POSITIONS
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


def bucketed(ends: Ints, first_slots: Ints, with_order: bool) -> tuple[Ints, Positions, Ints]:
    """Groups the edges by the range of slots that owns them. Also returns where each range's edges begin."""
    # This table gives the range of every so many slots, so that the search for an edge's range is short.
    shift = max(int(first_slots[-1]).bit_length() - 16, 0)
    guesses = np.searchsorted(first_slots, np.arange((first_slots[-1] >> shift) + 1) << shift, "right") - 1
    moved, order = np.empty_like(ends), np.empty(len(ends) * with_order, np.uint32)
    places = np.zeros(len(first_slots) + 1, np.int64)
    _sort_by_range(read_only(ends), first_slots, guesses, shift, places, moved, order)
    return moved, order, places[:-1]


@kernel
def _sort_by_digit(
    ends: Ints, order: Positions, lowest: int, shift: int, places: Ints, moved: Ints, moved_order: Positions
) -> None:
    """`places` has a zero for each value of the digit. An empty `order` is not carried along."""
    mask, total = len(places) - 1, 0
    for at in range(len(ends)):
        places[np.uint64((ends[at] - lowest) >> shift & mask)] += 1
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]
    for at in range(len(ends)):
        own = np.uint64((ends[at] - lowest) >> shift & mask)
        place = np.uint64(places[own])
        places[own] += 1
        moved[place] = ends[at]
        if len(order):
            moved_order[place] = order[at]


@kernel
def _sort_by_range(
    ends: Ints, first_slots: Ints, guesses: Ints, shift: int, places: Ints, moved: Ints, order: Positions
) -> None:
    """The first pass counts each range's edges, and the second moves them. `order` may be empty."""
    for is_moving in range(2):
        for at in range(len(ends)):
            owner = ends[at] >> 32
            own = guesses[np.uint64(owner >> shift)]
            while first_slots[np.uint64(own + 1)] <= owner:
                own += 1
            # Counts lie one entry further on than the places that their sums become.
            entry = np.uint64(own + 2 - is_moving)
            if is_moving:
                moved[np.uint64(places[entry])] = ends[at]
                if len(order):
                    order[np.uint64(places[entry])] = at
            places[entry] += 1
        for index in range(0 if is_moving else len(places) - 1):
            places[index + 1] += places[index]
