"""Bump allocators for the items of arrays in values and messages. They free all their memory at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pregel.compiler import blocks
from pregel.compiler.memory import Callback, Struct, StructArray

Block = NDArray[np.int64]
SMALLEST_BLOCK = 1024  # words


class Heap(Struct):
    """One thread's memory for arrays. It grows by blocks, which never move."""

    _allocate: Callable[[int], Block]
    _blocks: list[Block]  # in use
    _older: list[Block]  # in use before the last `swap`, and still readable
    _spare: list[Block]

    def __init__(self, allocate: Callable[[int], Block]) -> None:
        """`allocate` returns that many words, or raises `MemoryError`."""
        super().__init__(8)
        self.start = self.top = self.end = 0  # addresses in the newest block
        self.wanted = 0  # the argument of `grow`, since a callback takes none
        self.grow = Callback(self._grow)
        vars(self).update(_allocate=allocate, _blocks=[], _older=[], _spare=[])

    def take(self, count: int) -> int:
        """Allocates `count` words, and returns their address."""
        if self.top + 8 * count > self.end:
            self.wanted = count
            self.grow()
            if self.top + 8 * count > self.end:
                raise MemoryError("a worker cannot hold this superstep's arrays")
        self.top += 8 * count
        return self.top - 8 * count

    @property
    def words(self) -> int:
        return sum(map(len, self._blocks))

    def swap(self) -> None:
        """Starts on other blocks. Earlier allocations stay readable until the next swap reuses them."""
        self._restart(_older=self._blocks, _spare=self._older)

    def recycle(self) -> None:
        """Frees every allocation, and keeps the blocks for reuse."""
        self._restart(_spare=self._blocks + self._spare)

    def release(self) -> None:
        self._restart(_older=[], _spare=[])

    def _restart(self, **lists: list[Block]) -> None:
        vars(self).update(lists, _blocks=[])
        self.start = self.top = self.end = 0

    def _grow(self) -> None:
        while self._spare and len(self._spare[0]) < self.wanted:
            del self._spare[0]
        size = max(self.wanted, self.words // 2, SMALLEST_BLOCK)
        self._blocks.append(block := self._spare.pop(0) if self._spare else self._allocate(size))
        self.start = self.top = blocks.register(block)
        self.end = self.start + block.nbytes


class ScratchHeap(Struct):
    """Memory for arrays that are needed only briefly. An allocation survives one `flip`, but not two.

    A fold can therefore build each total from the previous one, and never holds more than two.
    """

    def __init__(self, allocate: Callable[[int], Block]) -> None:
        super().__init__(8)
        self.heaps = StructArray([Heap(allocate), Heap(allocate)])
        self.turn = 0

    def take(self, count: int) -> int:
        return self.heaps[self.turn].take(count)

    def flip(self) -> None:
        self.turn ^= 1
        heap = self.heaps[self.turn]
        heap.top = heap.start
