"""Memory for values and messages that hold arrays.

In a worker, a row holds the addresses of its arrays. On its way to another worker or into a checkpoint it is
packed: the arrays' items are copied into one block, and the row holds their offsets in that.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pregel.compiler import blocks
from pregel.compiler.arrays import copy_words, same_words
from pregel.compiler.cache import kernel
from pregel.compiler.heap import Block, Heap
from pregel.compiler.memory import Cells, Struct
from pregel.engine.memory import MemoryBudget
from pregel.program.values import Layout

Part = TypeVar("Part", bound=Any)  # a named tuple with the fields `rows` and `items`

GARBAGE_WORDS = 1 << 16  # Less than this is not worth collecting.


def pack(rows: NDArray[np.int64], layout: Layout, budget: MemoryBudget) -> tuple[NDArray[np.int64], Block]:
    """Returns a copy of the rows that holds offsets, and a block with the items of all their arrays."""
    packed, items = rows.copy(), budget.allocate(_item_count(rows, layout))
    _copy_items(packed, np.array(list(layout.arrays)), items.ctypes.data)
    return packed, items


def unpack(rows: NDArray[np.int64], items: Block, layout: Layout) -> NDArray[np.int64]:
    """Returns a copy of the rows that points into `items`, which must then be kept alive."""
    rows = rows.copy()
    rows[:, list(layout.arrays)] += blocks.register(items)
    return rows


def packed(part: Part, layout: Layout, budget: MemoryBudget) -> Part:
    if not layout.arrays:
        return part
    rows, items = pack(part.rows, layout, budget)
    portable: Part = part._replace(rows=rows, items=items)
    return portable


def unpacked(part: Part, layout: Layout) -> Part:
    pointing: Part = part._replace(rows=unpack(part.rows, part.items, layout)) if layout.arrays else part
    return pointing


def detached(part: Part, layout: Layout, budget: MemoryBudget) -> Part:
    """The part with copies of its arrays, so that the memory in which they lay can be reused."""
    return unpacked(packed(part, layout, budget), layout)


class Store:
    """Rows that last from superstep to superstep, and the memory of their arrays.

    An array is overwritten where it lies if its length stays the same. Otherwise it becomes garbage, which a
    copying collection frees at a barrier.
    """

    def __init__(self, layout: Layout, slots: range, budget: MemoryBudget, writable: bool = False) -> None:
        self.layout, self.slots, self._budget = layout, slots, budget
        self.cells = Cells(layout, len(slots), slots.start, writable)
        self._heaps: list[Heap] = []
        self._adopted: list[Block] = []
        self._threshold = GARBAGE_WORDS

    def writer(self) -> "Writer":
        self._heaps.append(Heap(self._budget.allocate))
        return Writer(self.cells, self._heaps[-1])

    def adopt(self, items: Block | None) -> None:
        """Keeps a block alive, because rows that were copied in point into it."""
        if items is not None:
            self._adopted.append(items)

    def set_initial(self, value: Any) -> None:
        """Gives every row of a new store this value."""
        if any(self.layout.pack(value)):  # A new store holds zeros, which take no memory until written.
            self._fill(value)

    def _fill(self, value: Any) -> None:
        self.cells[self.slots.start] = value
        self.cells.words[1:] = self.cells.words[0]
        self.replace_all(self.cells.words)

    def set_packed(self, packed: bytes) -> None:
        """Sets the only row to a value as `Layout.pack` gave it."""
        if self.layout.arrays:
            self._fill(self.layout.unpack(packed))
        else:
            self.cells.bytes[:] = packed

    def replace_all(self, rows: NDArray[np.int64]) -> None:
        """Sets every row, and gives each arrays of its own."""
        if self.layout.arrays:
            rows, items = pack(rows, self.layout, self._budget)
            rows, self._adopted = unpack(rows, items, self.layout), [items]
            for heap in self._heaps:
                heap.release()
        self.cells.words[:] = rows

    def clear(self, indexes: NDArray[np.integer]) -> None:
        """Frees the arrays of these rows, which must be all that have any."""
        if self.layout.arrays:
            self.cells.words[indexes] = 0
            for heap in self._heaps:
                heap.release()

    def collect_garbage(self) -> None:
        if (held := sum(heap.words for heap in self._heaps) + sum(map(len, self._adopted))) > self._threshold:
            live = _item_count(self.cells.words, self.layout)
            self._threshold = max(2 * live + len(self.slots), GARBAGE_WORDS)
            if held > self._threshold:
                self.replace_all(self.cells.words)


class Writer(Struct):
    """Changes the rows of a store for one thread, which has a heap of its own for their arrays."""

    arrays: int  # in a row
    width: int

    def __init__(self, cells: Cells, heap: Heap) -> None:
        super().__init__(8)
        layout = cells.layout
        self._constants(arrays=len(layout.arrays), width=layout.width)
        self.cells, self.raw, self.heap = cells, cells.raw(), heap
        self.old = Cells.private(layout, writable=cells.writable)  # a row as it was before it was changed
        self.old_raw = self.old.raw()
        self.positions = np.array([*layout.arrays, 0])

    def overwrite(self, index: int, value: Any) -> None:
        """The value's arrays are copied. None of them may lie in the row that it replaces."""
        if self.arrays:
            self.old[0] = self.cells[index]
            self.cells[index] = value
            self.store_arrays(index)
        else:
            self.cells[index] = value

    def store_arrays(self, index: int) -> None:
        """Copies a changed row's new arrays into the store. `old` must hold the row as it was before."""
        for array in range(self.arrays):
            at = self.positions[array]
            word = index * self.width + at
            address, length = self.raw[word], self.raw[word + 1]
            target = self.old_raw[at] if length == self.old_raw[at + 1] else self.heap.take(length)
            if target != address:
                copy_words(target, address, length)
                self.raw[word] = target

    def differs(self, index: int, other: Cells) -> bool:
        """Whether a row has other bits than it has in `other`, the raw cells of a store like this one."""
        word, array, end = index * self.width, 0, (index + 1) * self.width
        while word < end:
            if self.arrays and array < self.arrays and word + self.width - end == self.positions[array]:
                length = self.raw[word + 1]
                if length != other[word + 1] or not same_words(self.raw[word], other[word], length):
                    return True
                array += 1
            elif self.raw[word] != other[word]:
                return True
            word += 1
        return False


def _item_count(rows: NDArray[np.int64], layout: Layout) -> int:
    return sum(int(rows[:, at + 1].sum()) for at in layout.arrays)


@kernel
def _copy_items(rows: NDArray[np.int64], positions: NDArray[np.int64], target: int) -> None:
    """Copies every array to the address `target`, one after another, and puts its offset in its row."""
    offset = 0
    for row in range(len(rows)):
        for at in positions:
            copy_words(target + offset, rows[row, at], rows[row, at + 1])
            rows[row, at] = offset
            offset += 8 * rows[row, at + 1]
