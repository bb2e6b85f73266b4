"""`Table`: each thread logs the rows that its vertices add, and writes a file whenever its log is full.

So no thread waits for another, and memory is bounded however many rows one vertex adds. A row is logged with
its position: the superstep, and then the first slot of its chunk. A thread takes chunks in order, so
its files are one sorted run. No position is in two runs, so their merge is the same on any threads.
"""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel import storage
from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.heap import Heap
from pregel.compiler.memory import Callback, Cells, Struct
from pregel.engine.memory import MemoryBudget
from pregel.engine.protocol import Assignment
from pregel.engine.table_files import Runs
from pregel.engine.topology.edges import Cursor
from pregel.program.values import Layout

SLOT_BITS = 32

Write = Callable[[str, NDArray[np.int64], NDArray[np.int64]], storage.Checksums]
"""Takes the name of a table, rows and their positions, and writes them to a new file."""


class ThreadTable(Struct):
    _name: str
    _owner: "WorkerTables"  # a weak reference, so that a job's memory is freed as soon as it ends
    _files: storage.Checksums

    def __init__(self, name: str, layout: Layout, cursor: Cursor, owner: "WorkerTables") -> None:
        super().__init__(12)
        vars(self).update(_name=name, _owner=weakref.proxy(owner), _files={})
        self._capacity = max(owner.log_words // (layout.width + 1), 1)
        self._cursor, self._filled, self._heap_bytes = cursor, 0, 8 * owner.log_words
        self._rows, self._positions = Cells(layout, self._capacity), np.zeros(self._capacity, np.int64)
        self._heap, self._first_superstep = Heap(owner.budget.allocate), owner.first_superstep
        self._spill = Callback(self._write)

    def add(self, row: Any) -> None:
        cursor, heap = self._cursor, self._heap
        if self._filled == self._capacity or heap.top - heap.start > self._heap_bytes:
            self._spill()
            if self._filled:
                raise RuntimeError("the rows of a Table could not be written")
        at, superstep = self._filled, self._first_superstep[0] + cursor.superstep
        self._rows[at] = copy_to_heap(heap, self._rows, row)
        self._positions[at] = superstep << SLOT_BITS | cursor.chunk_starts[cursor.chunk]
        self._filled = at + 1

    def _write(self) -> None:
        """Writes the log to a file. An error cannot cross compiled code, so the owner raises it later."""
        if not self._filled:
            return
        try:
            rows, positions = self._rows.words[: self._filled], np.asarray(self._positions)[: self._filled]
            self._files.update(self._owner.write(self._name, rows, positions))
        except BaseException as error:
            self._owner.error = error
        else:
            self._filled = 0
            self._heap.recycle()


class WorkerTables:
    """All the tables of a job, on one worker."""

    def __init__(self, assignment: Assignment, budget: MemoryBudget, write: Write) -> None:
        self._layouts = {name: table.layout for name, table in assignment.code.declaration.tables.items()}
        self._logs: dict[Cursor, dict[str, ThreadTable]] = {}
        self.log_words, self.budget, self.write = assignment.tuning.table_words, budget, write
        self.first_superstep = np.zeros(1, np.int64)  # added to the step's superstep in each position
        self.error: BaseException | None = None

    def for_thread(self, cursor: Cursor) -> dict[str, ThreadTable]:
        if cursor not in self._logs:
            layouts = self._layouts.items()
            self._logs[cursor] = {name: ThreadTable(name, layout, cursor, self) for name, layout in layouts}
        return self._logs[cursor]

    @contextlib.contextmanager
    def adding(self, first_superstep: int, initializes: bool = False) -> Iterator[None]:
        """Vertices add rows in this context. Those of `initial` come before those of superstep 0."""
        self.first_superstep[0] = first_superstep + (not initializes)
        try:
            yield
        finally:
            self._check()

    def flush(self) -> Runs:
        """Writes what the logs hold. Returns all that this worker has written since it was loaded."""
        runs: Runs = {name: [] for name in self._layouts}
        for logs in self._logs.values():
            for name, log in logs.items():
                log._write()
                self._check()
                if log._files:
                    runs[name].append(dict(log._files))
        return runs

    def _check(self) -> None:
        """Raises the error of a thread that could not write its rows."""
        if self.error:
            raise self.error from None
