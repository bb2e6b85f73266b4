"""Compiled loops that are the same for every program. Messages are rows of words here, whatever their type.

Arrays "by slot" span the whole graph, but a worker touches only its own part of them.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

AWAKE, HALTED, FINISHED, REMOVED = range(4)
EVERY_EDGE = -1

Slots = NDArray[np.uint32]
Words = NDArray[np.int64]

kernel = njit(cache=True, nogil=True)


@kernel  # type: ignore[untyped-decorator]
def split(
    targets: Slots, rows: Words, bounds: Words, sorted_targets: Slots, sorted_rows: Words, ends: Words
) -> None:
    """Groups messages by the worker that owns the target, keeping their order. `ends` comes zeroed."""
    for placing in range(2):
        for message in range(len(targets)):
            worker, span = 0, len(ends)
            while span > 1:
                half = span // 2
                worker += half * (targets[message] >= bounds[worker + half])
                span -= half
            if placing:
                sorted_targets[ends[worker]] = targets[message]
                for word in range(rows.shape[1]):
                    sorted_rows[ends[worker], word] = rows[message, word]
            ends[worker] += 1
        if not placing:
            total = 0
            for worker in range(len(ends)):
                ends[worker], total = total, total + ends[worker]


@kernel  # type: ignore[untyped-decorator]
def wake(targets: Slots, states: NDArray[np.uint8], counts: Slots, agenda: Slots, size: int) -> int:
    """Counts each target's messages (by slot), and adds those that slept to the agenda. Returns its size."""
    for slot in targets:
        if states[slot] < FINISHED:
            counts[slot] += 1
            if states[slot] == HALTED:
                states[slot] = AWAKE
                agenda[size] = slot
                size += 1
    return size


@kernel  # type: ignore[untyped-decorator]
def make_room(agenda: Slots, counts: Slots, ends: Words) -> int:
    """Sets `ends` (by slot) to where each vertex's messages will begin. Returns the most that one has."""
    total = most = 0
    for slot in agenda:
        if counts[slot]:
            ends[slot] = total
            total += counts[slot]
            most = max(most, counts[slot])
    return most


@kernel  # type: ignore[untyped-decorator]
def deliver(targets: Slots, rows: Words, counts: Slots, ends: Words, mail: Words) -> None:
    """Appends each message to its target's, which leaves `ends` true to its name."""
    for message in range(len(targets)):
        slot = targets[message]
        if counts[slot]:
            for word in range(rows.shape[1]):
                mail[ends[slot], word] = rows[message, word]
            ends[slot] += 1


@kernel  # type: ignore[untyped-decorator]
def cut(
    slots: Slots,
    others: Words,
    start: int,
    offsets: Words,
    neighbors: Slots,
    stamps: NDArray[np.int32],
    lost: Slots,
    superstep: int,
) -> None:
    """Stamps the edge from each slot to its other end, on one side of the partition at `start`."""
    for index in range(len(slots)):
        local = np.int64(slots[index]) - start
        if not 0 <= local < len(lost):
            continue
        first, end = offsets[local], offsets[local + 1]
        if others[index, 0] != EVERY_EDGE:
            high = end
            while first < high:
                middle = (first + high) // 2
                if neighbors[middle] < others[index, 0]:
                    first = middle + 1
                else:
                    high = middle
            end = first + (first < end and neighbors[first] == others[index, 0])
        for edge in range(first, end):
            if stamps[edge] == 0:
                stamps[edge] = superstep
                lost[local] += 1


@kernel  # type: ignore[untyped-decorator]
def merge_sides(
    start: int,
    out: tuple[Words, Slots, NDArray[np.float64]],
    into: tuple[Words, Slots, NDArray[np.float64]],
    offsets: Words,
    neighbors: Slots,
    weights: NDArray[np.float64],
) -> None:
    """Writes a partition's simple undirected adjacency. Of two opposite edges, the lighter stays."""
    size = 0
    for local in range(len(offsets) - 1):
        a, a_end, b, b_end = out[0][local], out[0][local + 1], into[0][local], into[0][local + 1]
        while a < a_end or b < b_end:
            left = np.int64(out[1][a]) if a < a_end else 1 << 32
            right = np.int64(into[1][b]) if b < b_end else 1 << 32
            neighbors[size] = min(left, right)
            if len(weights):
                weights[size] = min(
                    out[2][a] if left <= right else np.inf, into[2][b] if right <= left else np.inf
                )
            size += min(left, right) != start + local
            a += left <= right
            b += right <= left
        offsets[local + 1] = size
