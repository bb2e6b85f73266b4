"""`Sums` and `Totals`: aggregators with a cell for each vertex. The cells go by slot.

Threads only log what their vertices add. The logs are added up for each partition in the order of its chunks,
and every worker then adds up the partitions' sums in order. So no bit depends on who computed which chunk.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import no_such_vertex, whole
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
        cell = whole(id)
        if not 0 <= cell < self._cursor.vertices:
            no_such_vertex("Sums was given", cell)
        return self._cursor.slot_of_id[cell]


class WorkerSums:
    """One `Sums` on one worker."""

    def __init__(self, declared: Sums[Any], vertices: int, budget: MemoryBudget) -> None:
        layout, self.lasts = declared.layout, isinstance(declared, Totals)
        self._last, self._budget = Cells(layout, vertices), budget
        self._cells = self._last.words.ravel().view(layout.format)
        self._logs: list[Outbox] = []
        self._filled: list[NDArray[np.uint32]] = []  # the slots whose cells are not zero
        self.pending: list[VertexRows] = []  # what has come for the next superstep
        self._places = np.zeros(vertices, np.uint32)

    @property
    def changes_at_the_barrier(self) -> bool:
        """Whether cells must be set to zero again, or `priority` has added to them."""
        return bool(self._filled or self.pending)

    def for_thread(self, cursor: Cursor) -> ThreadSums:
        self._logs.append(Outbox(Layout(Entry, (self._last.layout, Layout.of(int))), self._budget))
        return ThreadSums(cursor, self._last, self._logs[-1])

    def drain(self, partition_of_chunk: NDArray[np.int64]) -> list[VertexRows]:
        """Empties the logs, which hold whole partitions. Returns each partition's sums, one after another."""
        logs = [log.batch(0, log.filled) for log in self._logs if log.filled]
        if not logs:
            return []
        keys, rows = np.concatenate([log.keys for log in logs]), np.concatenate([log.rows for log in logs])
        for log in self._logs:
            log.filled = 0
        starts = np.append(0, np.flatnonzero(rows[1:, 1] != rows[:-1, 1]) + 1)
        ends, chunks = np.append(starts[1:], len(keys)), rows[starts, 1]
        runs = np.column_stack([starts, ends, partition_of_chunk[chunks]])[chunks.argsort(kind="stable")]
        slots, sums = np.empty(len(keys), np.uint32), np.empty((len(keys), 1), self._cells.dtype)
        count = _add_up(keys, rows.view(sums.dtype), runs, self._places, slots, sums)
        return [VertexRows(slots[:count].copy(), sums[:count].view(np.int64).copy())]

    def unsaved(self) -> list[VertexRows]:
        """What a checkpoint must hold: parts that, added to zero, give all that the next superstep reads."""
        slots = np.flatnonzero(self._last.words) if self.lasts else np.zeros(0, np.intp)
        return [VertexRows(slots.astype(np.uint32), self._last.words[slots]), *self.pending]

    def begin_superstep(self) -> None:
        for slots in self._filled:
            self._cells[slots] = 0
        for slots, rows, _ in self.pending:
            np.add.at(self._cells, slots, rows.ravel().view(self._cells.dtype))
        self._filled, self.pending = [] if self.lasts else [part.slots for part in self.pending], []


@kernel
def _add_up(
    keys: NDArray[np.int64],
    rows: NDArray[Any],
    runs: NDArray[np.int64],
    places: NDArray[np.uint32],
    slots: NDArray[np.uint32],
    sums: NDArray[Any],
) -> int:
    """Lists each partition's slots and their sums, and returns how long the list is.

    A run is a start, an end and a partition. `places` says where the partition has listed a slot, from 1 on.
    """
    first = count = 0
    for run in range(len(runs)):
        for entry in range(runs[run, 0], runs[run, 1]):
            slot = keys[entry] >> ROW_BITS
            if places[slot] == 0:
                slots[count], sums[count, 0] = slot, 0
                count += 1
                places[slot] = count
            sums[np.int64(places[slot]) - 1, 0] += rows[entry, 0]
        if run + 1 == len(runs) or runs[run + 1, 2] != runs[run, 2]:
            for place in range(first, count):
                places[slots[place]] = 0
            first = count
    return count
