"""`Sums` and `Totals`: aggregators with a cell for each vertex. The cells go by slot.

Threads only log what their vertices add. The logs are added up for each partition in the order of its chunks,
and every worker then adds up the partitions' sums in order. So no bit depends on who computed which chunk.
"""

import itertools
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

        # While a partition is added up, these hold its sums, and which slots have one: as flags, and listed.
        self._sums, self._flags = np.zeros(vertices, layout.format), np.zeros(vertices, np.uint8)
        self._slots = np.zeros(vertices, np.uint32)

    def for_thread(self, cursor: Cursor) -> ThreadSums:
        self._logs.append(Outbox(Layout(Entry, (self._last.layout, Layout.of(int))), self._budget))
        return ThreadSums(cursor, self._last, self._logs[-1])

    def drain(self, partition_of_chunk: NDArray[np.int64]) -> list[VertexRows]:
        """Empties the logs, which hold whole partitions. Returns each partition's sums."""
        runs = []
        for log in (log for log in self._logs if log.filled):
            keys, rows, *_ = log.batch(0, log.filled)
            boundaries = [0, *(np.flatnonzero(np.diff(rows[:, 1])) + 1).tolist(), len(keys)]
            runs += [(rows[a, 1], keys[a:b], rows[a:b]) for a, b in itertools.pairwise(boundaries)]
            log.filled = 0
        runs.sort(key=lambda run: run[0])
        parts = []
        for _, own in itertools.groupby(runs, lambda run: partition_of_chunk[run[0]]):
            count = 0
            for _, keys, rows in own:
                count = _add_up(
                    keys, rows.view(self._sums.dtype), self._sums, self._flags, self._slots, count
                )
            slots = self._slots[:count].copy()
            parts.append(VertexRows(slots, self._sums[slots].view(np.int64).reshape(-1, 1)))
            self._sums[slots] = self._flags[slots] = 0
        return parts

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
    sums: NDArray[Any],
    flags: NDArray[np.uint8],
    slots: NDArray[np.uint32],
    count: int,
) -> int:
    """Adds a run of a log to `sums`, and lists new slots after the first `count`. Returns the new count."""
    for entry in range(len(keys)):
        slot = keys[entry] >> ROW_BITS
        sums[slot] += rows[entry, 0]
        if not flags[slot]:
            flags[slot], slots[count] = 1, slot
            count += 1
    return count
