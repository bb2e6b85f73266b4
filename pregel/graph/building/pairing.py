"""Compiled loops over pairs, which have a value's number in their high half and an id in their low half."""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, allocate, inlined, kernel, unsigned
from pregel.compiler.cache import read_only
from pregel.compiler.prefetching import prefetch

Rows = NDArray[np.int32]
Ids = NDArray[np.uint32]

_AHEAD = 64
_LOW = 0xFFFFFFFF


def paired(numbers: Rows, places: Ints, ids: Ids) -> Ints:
    """Pairs each number with the id at its place."""
    pairs = allocate(len(numbers), np.int64)
    _pair(read_only(numbers), read_only(places), read_only(ids), pairs)
    return pairs


def without_repeats(rising: Ints) -> Ints:
    """It overwrites its argument."""
    return rising[: _drop_repeats(rising)]


def edges_of(pairs: Ints, hubs: Rows, vertices: int, partitions: int) -> Ints:
    """Both directions of the edge from each id to its value's hub, packed. A negative hub gives no edges."""
    edges = allocate(2 * len(pairs), np.int64)
    return edges[: _link(pairs, hubs, *divmod(vertices, partitions), partitions, edges)]


@kernel
def _pair(numbers: Rows, places: Ints, ids: Ids, pairs: Ints) -> None:
    for at in range(len(pairs)):
        prefetch(ids, places[unsigned(min(at + _AHEAD, len(pairs) - 1))])
        pairs[at] = np.int64(numbers[at]) << 32 | np.int64(ids[unsigned(places[at])])


@kernel
def _drop_repeats(rising: Ints) -> int:
    count, last = 0, ~rising[0] if len(rising) else 0
    for at in range(len(rising)):
        number = rising[at]
        rising[unsigned(count)] = number
        count += number != last
        last = number
    return count


@kernel
def tally(pairs: Ints, records: Rows, hubs: Rows) -> None:
    """Counts each value's distinct pairs, and lowers its hub to their least id."""
    for at in range(len(pairs)):
        number = unsigned(pairs[at] >> 32)
        records[number] += 1
        hubs[number] = min(hubs[number], pairs[at] & _LOW)


@inlined
def _slot(id: int, size: int, larger: int, partitions: int) -> int:
    """The same as `ranking.Slots.of`."""
    place = np.int64(np.uint32(id) // np.uint32(partitions))
    partition = id - place * partitions
    return int(partition * size + min(partition, np.int64(larger)) + place)


@kernel
def _link(pairs: Ints, hubs: Rows, size: int, larger: int, partitions: int, edges: Ints) -> int:
    count = 0
    for at in range(len(pairs)):
        id, hub = pairs[at] & _LOW, hubs[unsigned(pairs[at] >> 32)]
        one, other = _slot(id, size, larger, partitions), _slot(hub, size, larger, partitions)
        edges[unsigned(count)], edges[unsigned(count + 1)] = one << 32 | other, other << 32 | one
        count += 2 * ((hub >= 0) & (hub != id))
    return count
