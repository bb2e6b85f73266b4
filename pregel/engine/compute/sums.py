"""`Sums` and `Totals`: aggregators with a cell for each vertex. The cells go by slot.

Threads only log what their vertices add. The logs are added up for each partition in the order of its chunks,
and every worker then adds up the partitions' sums in order. So no bit depends on who computed which chunk.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Cells, Struct, StructArray
from pregel.compiler.primitives import as_int, no_such_vertex
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import ROW_BITS, VertexRows
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.topology.edges import Cursor
from pregel.program import Sums, Totals
from pregel.program.values import Layout


class Entry(NamedTuple):
    amount: Any
    chunk: int


class ThreadSums(Struct):
    def __init__(self, cursor: Cursor, last: Cells, log: Outbox) -> None:
        super().__init__(4)
        self._cursor, self._last, self._log = cursor, last, log

    def add(self, id: int, amount: Any) -> None:
        self._log.append(self._checked(id), (amount, self._cursor.chunk))
        self._cursor.logged += 1

    def set(self, id: int, value: Any) -> None:
        if value != self[id]:
            self.add(id, value - self[id])

    def __getitem__(self, id: int) -> Any:
        return self._last[self._checked(id)]

    def _checked(self, id: int) -> int:
        cell = as_int(id)
        if not 0 <= cell < self._cursor.vertices:
            no_such_vertex("Sums was given", cell)
        return self._cursor.slot_of_id[cell]


class WorkerSums:
    """One `Sums` on one worker."""

    def __init__(self, declared: Sums[Any], vertices: int, budget: MemoryBudget) -> None:
        layout, self.persists = declared.layout, isinstance(declared, Totals)
        self.last, self._budget = Cells(layout, vertices), budget
        self._cells = self.last.words.ravel().view(layout.format)
        self._views: dict[Cursor, ThreadSums] = {}
        self._filled: list[NDArray[np.uint32]] = []  # the slots whose cells are not zero
        self.added = Outbox(layout, budget)  # the sums of each partition in turn
        self.pending: list[VertexRows] = []  # parts that have arrived for the next superstep

    @property
    def changes_at_the_barrier(self) -> bool:
        """Whether cells must be set to zero again, or `priority` has added to them."""
        return bool(self._filled or self.pending)

    @property
    def logs(self) -> list[Outbox]:
        return [view._log for view in self._views.values()]

    def for_thread(self, cursor: Cursor) -> ThreadSums:
        if cursor not in self._views:
            log = Outbox(Layout(Entry, (self.last.layout, Layout.of(int))), self._budget)
            self._views[cursor] = ThreadSums(cursor, self.last, log)
        return self._views[cursor]

    def take_added(self) -> list[VertexRows]:
        added, self.added.filled = self.added.batch(0, self.added.filled), 0
        return [VertexRows(added.targets().astype(np.uint32), added.rows.copy())] if len(added.keys) else []

    def in_flight(self) -> list[VertexRows]:
        """For a checkpoint: parts that add up to the cells that the next superstep reads."""
        slots = np.flatnonzero(self.last.words) if self.persists else np.zeros(0, np.intp)
        return [VertexRows(slots.astype(np.uint32), self.last.words[slots]), *self.pending]

    def begin_superstep(self) -> None:
        for slots in self._filled:
            self._cells[slots] = 0
        for slots, rows, _ in self.pending:
            np.add.at(self._cells, slots, rows.ravel().view(self._cells.dtype))
        self._filled, self.pending = [] if self.persists else [part.slots for part in self.pending], []


class Adder(Struct):
    """Adds up the threads' logs of one `Sums`, by partition. `following` is the adder of the next `Sums`."""

    has_next: bool

    def __init__(
        self, sums: WorkerSums, partition_of_chunk: NDArray[np.int64], following: "Adder | None"
    ) -> None:
        super().__init__(16)
        self._constants(has_next=following is not None)
        self.logs, self.threads = StructArray(sums.logs), len(sums.logs)
        self.added, self.last = sums.added, sums.last
        self.partition_of_chunk, self.read = partition_of_chunk, np.zeros(self.threads, np.int64)
        self.places = np.zeros(len(sums.last.words), np.int64)  # by slot: its row in `added`, from 1 on
        if following is not None:
            self.following = following

    def add_up(self) -> None:
        """Each thread has logged its chunks in ascending order, so the logs are merged."""
        added, first_row, partition = self.added, 0, 0
        while True:
            thread, chunk = self.next_chunk()
            if thread < 0:
                break
            if self.partition_of_chunk[chunk] != partition:
                first_row, partition = added.filled, self.partition_of_chunk[chunk]
            log, row = self.logs[thread], self.read[thread]
            while row < log.filled and log.rows[row].chunk == chunk:
                slot = log.keys[row] >> ROW_BITS
                if self.places[slot] <= first_row:
                    added.append(slot, 0)
                    self.places[slot] = added.filled
                added.rows[self.places[slot] - 1] += log.rows[row].amount
                row += 1
            self.read[thread] = row
        for row in range(added.filled):
            self.places[added.keys[row] >> ROW_BITS] = 0
        for thread in range(self.threads):
            self.logs[thread].filled = self.read[thread] = 0
        if self.has_next:
            self.following.add_up()

    def next_chunk(self) -> tuple[int, int]:
        """The thread that has logged the lowest unread chunk, or else -1, and that chunk."""
        found, lowest = -1, 0
        for thread in range(self.threads):
            log, row = self.logs[thread], self.read[thread]
            if row < log.filled and (found < 0 or log.rows[row].chunk < lowest):
                found, lowest = thread, log.rows[row].chunk
        return found, lowest

    def add_totals(self) -> None:
        """What `begin_superstep` does for `Totals`, in the compiled loop."""
        for row in range(self.added.filled):
            self.last[self.added.keys[row] >> ROW_BITS] += self.added.rows[row]
        self.added.filled = 0
        if self.has_next:
            self.following.add_totals()
