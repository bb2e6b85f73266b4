"""Where a thread puts the messages that its vertices send, and how those are sorted for their readers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.heap import Heap
from pregel.compiler.memory import Callback, Cells, Struct
from pregel.compiler.primitives import prefetch
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import ROW_BITS, ROW_MASK, SMALL_BATCH, TOO_MANY, Batch
from pregel.program.values import Layout

ROWS_AHEAD = 24  # messages between the prefetch of a row and the read that it serves
LARGE_OUTBOX = 1 << 20  # messages, beyond which it grows more slowly


class Outbox(Struct):
    """One thread's messages to single vertices, in the order in which they were sent."""

    _budget: MemoryBudget

    def __init__(self, layout: Layout, budget: MemoryBudget) -> None:
        super().__init__(8)
        vars(self).update(_budget=budget)
        self.heap = Heap(budget.allocate)  # where senders keep the messages' arrays
        self.filled = 0
        self.capacity = 256
        self.keys = np.zeros(self.capacity, np.int64)
        self.rows = Cells(layout, self.capacity)
        self.grow = Callback(self._grow)

    def append(self, slot: int, message: Any) -> None:
        row = self.filled
        if row == self.capacity:
            self.grow()
            if row == self.capacity:
                raise MemoryError(TOO_MANY)
        self.keys[row] = slot << ROW_BITS | row
        self.rows[row] = message
        self.filled = row + 1

    def batch(self, first: int, end: int) -> Batch:
        """A view of a range of the messages, which is overwritten once the outbox has been emptied."""
        return Batch(np.asarray(self.keys)[first:end], self.rows.words[first:end], first)

    def extend(self, batches: Sequence[Batch]) -> None:
        """Appends messages that were sent elsewhere. Their arrays stay where they are."""
        for batch in batches:
            first, end = self.filled, self.filled + len(batch.keys)
            while self.capacity < end:
                self._grow()
            np.asarray(self.keys)[first:end] = batch.targets() << ROW_BITS | np.arange(first, end)
            self.rows.words[first:end], self.filled = batch.payloads(), end

    def _grow(self) -> None:
        if self.capacity == ROW_MASK:
            raise MemoryError(TOO_MANY)
        capacity = min(self.capacity * (4 if self.capacity < LARGE_OUTBOX else 2), ROW_MASK)
        words = self._budget.allocate(capacity * (1 + self.rows.layout.width), "messages")
        keys, rows = words[:capacity], Cells(self.rows.layout, words[capacity:].reshape(capacity, -1))
        keys[: self.filled] = self.keys[: self.filled]
        rows.words[: self.filled] = self.rows.words[: self.filled]
        self.keys, self.rows, self.capacity = keys, rows, capacity


class Segments(Struct):
    """Says where each run of the frontier has put its messages: a thread, and a range of its outbox.

    Behind those come the segments into which each run's broadcasts were copied. Read in this order, they give
    the messages in the order in which a single thread would have sent them.
    """

    def __init__(self, chunks: int) -> None:
        super().__init__(4)
        self.words = np.zeros(3 * 2 * chunks, np.int64)
        self.first = self.end = 0  # the range of segments that are to be delivered

    def record(self, segment: int, thread: int, first_row: int, end_row: int) -> None:
        words, at = self.words, 3 * segment
        words[at], words[at + 1], words[at + 2] = thread, first_row, end_row

    def at(self, segment: int) -> tuple[int, int, int]:
        return self.words[3 * segment], self.words[3 * segment + 1], self.words[3 * segment + 2]


class SortedBatch(Struct):
    """A batch that is sorted by target, as compiled code sees it. All threads share it.

    A small batch is copied into preallocated arrays, which is quicker than replacing a struct's arrays.
    """

    _own: tuple[NDArray[np.int64], Cells]

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.size = 0
        vars(self).update(_own=(np.zeros(SMALL_BATCH, np.int64), Cells(layout, SMALL_BATCH)))
        self.keys, self.rows = self._own

    def hold(self, batch: Batch) -> Batch:
        """Returns the batch as compiled code will read it. A copy lasts until the next `hold`."""
        keys, rows = self._own
        self.size = len(batch.keys)
        if len(batch.rows) > SMALL_BATCH:
            self.keys, self.rows = batch.keys, Cells(rows.layout, batch.rows)
            return batch
        held = Batch(keys[: len(batch.keys)], rows.words[: len(batch.rows)], is_sorted=True)
        held.keys[:], held.rows[:] = batch.keys, batch.rows
        return held

    def clear(self) -> None:
        self.size = 0
        if self.rows is not self._own[1]:
            self.keys, self.rows = self._own

    def message(self, position: int) -> Any:
        ahead = position + ROWS_AHEAD
        prefetch(self.rows, self.keys[ahead if ahead < self.size else position] & ROW_MASK)
        return self.rows[self.keys[position] & ROW_MASK]
