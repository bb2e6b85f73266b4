"""Sets of vertices, such as the frontier, that are listed in time proportional to their size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import lowest_bit, prefetch, wrapped_product

ENTRIES_AHEAD = 8  # between the prefetch of a listed vertex and its use
_LOW_BITS_TO_TOP_BYTE = 0x0102040810204080  # A word of eight bytes is multiplied by this.


class VertexSet(Struct):
    """Threads add vertices with plain stores. One thread then lists them, which empties the set.

    A byte marks each vertex. Above those stand a byte for each group of 32 vertices, and one for each block
    of 32 groups, so that listing passes over what is empty.

    An entry of the list has a group's first slot in `bases`, and a bit for each of its members in `bits`. A
    run is all the entries that lie in one chunk: run r has those from `starts[r]` up to `starts[r + 1]`.
    """

    def __init__(self, vertices: int, chunk_starts: NDArray[np.int64]) -> None:
        super().__init__()
        self.tops = (vertices >> 15) + 1  # how many spans of 32 blocks, or 32,768 vertices, there are
        levels = [_aligned_bytes(self.tops << bits) for bits in (15, 10, 5)]
        self.marks, self.groups, self.blocks = levels
        self.mark_words, self.group_words, self.block_words = (level.view(np.int64) for level in levels)

        self.chunk_starts, self.chunk_count = chunk_starts, len(chunk_starts) - 1
        self.capacity = (vertices >> 5) + len(chunk_starts) + ENTRIES_AHEAD
        self.bases, self.bits = np.zeros((2, self.capacity), np.uint32)
        self.chunk_of_entry = np.zeros(self.capacity, np.uint32)
        self.chunks, self.starts = np.zeros((2, len(chunk_starts) + 1), np.int64)  # by run
        self.marked = np.zeros((self.tops << 10) + 1, np.uint32)  # the groups that a listing has found
        self.entries = self.runs = 0

    def add(self, slot: int, is_member: int) -> None:
        """`is_member` is 0 or 1, which saves the caller a branch that the processor could not predict."""
        self.marks[slot] |= is_member
        self.mark_group(slot)

    def insert(self, slot: int) -> None:
        """Unlike `add`, this does not wait for the vertex's mark to be read."""
        self.marks[slot] = 1
        self.mark_group(slot)

    def mark_group(self, slot: int) -> None:
        self.groups[slot >> 5] = 1
        if self.blocks[slot >> 10] == 0:  # Threads would fight over these few bytes if they always wrote.
            self.blocks[slot >> 10] = 1

    def add_range(self, first: int, end: int) -> None:
        """Has the next listing look at these marks, which the caller has set itself."""
        for group in range(first >> 5, end + 31 >> 5):
            self.groups[group] = self.blocks[group >> 5] = 1

    def add_slots(self, slots: NDArray[np.integer]) -> None:
        """For Python."""
        for level, bits in (self.marks, 0), (self.groups, 5), (self.blocks, 10):
            np.asarray(level)[slots >> bits] = 1

    def add_where(self, slots: range, is_member: NDArray[np.bool_]) -> None:
        """For Python."""
        np.asarray(self.marks)[slots.start : slots.stop] |= is_member
        for level, bits in (self.groups, 5), (self.blocks, 10):
            np.asarray(level)[slots.start >> bits : (slots.stop >> bits) + 1] = 1

    def make_list(self) -> None:
        entries, runs, chunk, chunk_end = 0, 0, -1, 0
        for place in range(self.find_groups()):
            group = self.marked[place]
            base, members = 32 * group, _taken(self.mark_words, group)
            while members:
                slot = base + lowest_bit(members)
                if slot >= chunk_end:
                    while slot >= chunk_end:
                        chunk += 1
                        chunk_end = self.chunk_starts[chunk + 1]
                    self.chunks[runs], self.starts[runs] = chunk, entries
                    runs += 1
                bits = members if chunk_end - base >= 32 else members & (1 << chunk_end - base) - 1
                self.bases[entries], self.bits[entries], self.chunk_of_entry[entries] = base, bits, chunk
                entries += 1
                members ^= bits
        self.entries, self.runs, self.starts[runs] = entries, runs, entries

    def find_groups(self) -> int:
        """Fills `marked`, and starts to fetch those groups' marks. Returns how many groups there are."""
        count = 0
        for top in range(self.tops):
            blocks = _taken(self.block_words, top)
            while blocks:
                block = 32 * top + lowest_bit(blocks)
                groups = _taken(self.group_words, block)
                while groups:
                    self.marked[count] = group = 32 * block + lowest_bit(groups)
                    prefetch(self.mark_words, 4 * group)
                    count += 1
                    groups &= groups - 1
                blocks &= blocks - 1
        return count

    def slot_ahead(self, entry: int) -> int:
        """A vertex that comes a little later, to be prefetched. Beyond the list it is any number."""
        slot: int = self.bases[entry + ENTRIES_AHEAD] + lowest_bit(self.bits[entry + ENTRIES_AHEAD] | 1 << 31)
        return slot

    def slots(self, bits: Any) -> NDArray[np.uint32]:
        """The listed vertices that are set in `bits`, which has an item for each entry."""
        as_bytes = np.asarray(bits)[: self.entries].view(np.uint8)
        places = np.flatnonzero(np.unpackbits(as_bytes, bitorder="little").view(np.bool_))
        return np.asarray(self.bases).take(places >> 5) + (places & 31).astype(np.uint32)

    def listed_chunks(self) -> NDArray[np.int64]:
        return np.asarray(self.chunks)[: self.runs]


def _aligned_bytes(count: int) -> NDArray[np.uint8]:
    """Zeros, of which no group of 32 lies in two cache lines."""
    spare = np.zeros(count + 32, np.uint8)
    return spare[-spare.ctypes.data % 32 :][:count]


def _taken(words: Any, index: int) -> int:
    """Packs the 32 bytes from `32 * index` on, which are 0 or 1, into 32 bits, and clears them."""
    bits = 0
    for word in range(4):
        bits |= (wrapped_product(words[4 * index + word], _LOW_BITS_TO_TOP_BYTE) >> 56 & 255) << 8 * word
        words[4 * index + word] = 0
    return bits
