"""Aggregators and shared values on a worker: what its vertices read, and each chunk's partial value."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import CACHE_LINE_WORDS, Cells, Struct
from pregel.engine.arrays import Store, Writer
from pregel.engine.frontier import VertexSet
from pregel.engine.memory import MemoryBudget
from pregel.engine.protocol import MAX_LOOP_SUPERSTEPS
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import Cursor
from pregel.program import Aggregator
from pregel.program.declaration import Declaration


class SharedValue(Struct):
    """A shared value, or an aggregator's value from the last superstep."""

    def __init__(self, last: Cells) -> None:
        super().__init__(8)
        self._last = last

    @property
    def value(self) -> Any:
        return self._last[0]


class ChunkAggregator(SharedValue):
    """An aggregator as one thread sees it. It adds to the partial value of the chunk that is computing.

    The partial values lie a cache line apart, so that threads on neighbouring chunks do not share one.
    """

    _holds_arrays: bool

    def __init__(
        self, aggregator: Aggregator[Any], last: Cells, writer: Writer, scratch: ScratchHeap, cursor: Cursor
    ) -> None:
        super().__init__(last)
        self._constants(_holds_arrays=bool(last.layout.arrays))
        combine = aggregator.combine
        self._cursor, self._partials, self._writer, self._scratch = cursor, writer.cells, writer, scratch
        # The user's function may be a built-in, such as `max`, which only a Python function can hold.
        self._combine: Callable[[Any, Any], Any] = lambda a, b: combine(a, b)

    def add(self, amount: Any) -> None:
        partials, row = self._partials, CACHE_LINE_WORDS * self._cursor.chunk
        self._cursor.aggregated = 1
        total = self._combine(partials[row], copy_to_heap(self._scratch, partials, amount))
        if self._holds_arrays:
            self._writer.overwrite(row, copy_to_heap(self._scratch, partials, total))
            self._scratch.flip()
        else:
            partials[row] = total


class Fold(Struct):
    """Folds one aggregator's partial values in the compiled loop. `following` is the next aggregator's."""

    has_next: bool

    def __init__(
        self, aggregator: Aggregator[Any], stores: list[Store], log: Cells, following: "Fold | None"
    ) -> None:
        super().__init__(8)
        self._constants(has_next=following is not None)
        self.initial, self.partials, self.last = (store.cells for store in stores)
        self.log, combine = log, aggregator.combine
        self.combine: Callable[[Any, Any], Any] = lambda a, b: combine(a, b)
        if following is not None:
            self.following = following

    def fold(self, row: int, chunks: Any, count: int) -> None:
        """Logs the aggregate in `row`. The initial value is neutral, so idle chunks change no bit."""
        self.last[0] = self.initial[0]
        for place in range(count):
            at = CACHE_LINE_WORDS * chunks[place]
            self.last[0] = self.combine(self.last[0], self.partials[at])
            self.partials[at] = self.initial[0]
        self.log[row] = self.last[0]
        if self.has_next:
            self.following.fold(row, chunks, count)


class Folding(Struct):
    """The task that folds and logs all aggregates. The number of its first item is the log's row.

    A task with no items means that no vertex has added anything, so only the initial values are logged.
    """

    def __init__(self, first: Fold, tasks: Tasks, frontier: VertexSet, every_chunk: bool) -> None:
        """It folds only the frontier's chunks, unless the program may add in `every_chunk`."""
        super().__init__(8)
        self.first, self.tasks, self.frontier, self.every_chunk = first, tasks, frontier, every_chunk
        self.chunks = np.arange(frontier.chunk_count) if every_chunk else frontier.chunks

    def run(self) -> None:
        count = self.frontier.chunk_count if self.every_chunk else self.frontier.runs
        row = self.tasks.take()
        self.first.fold(row, self.chunks, count * (row < self.tasks.end))


class Aggregates:
    """The aggregators' and shared values' memory, which all of a worker's threads use."""

    def __init__(self, declaration: Declaration, chunks: int, budget: MemoryBudget) -> None:
        self._declaration, self._budget = declaration, budget
        members = declaration.shared | declaration.aggregators
        self._last = {name: Store(member.layout, range(1), budget) for name, member in members.items()}
        self._given: Mapping[str, bytes] = {}
        self._partials, self._initial = {}, {}
        self._logs: dict[str, Cells] = {}
        for name, aggregator in declaration.aggregators.items():
            self._logs[name] = Cells(aggregator.layout, MAX_LOOP_SUPERSTEPS)
            self._initial[name] = Store(aggregator.layout, range(1), budget)
            self._initial[name].set_packed(aggregator.layout.pack(aggregator.initial))
            self._partials[name] = Store(aggregator.layout, range(CACHE_LINE_WORDS * chunks), budget)
            self._reset(name, CACHE_LINE_WORDS * np.arange(chunks))

    def for_thread(self, cursor: Cursor) -> dict[str, SharedValue]:
        declaration, scratch = self._declaration, ScratchHeap(self._budget.allocate)
        members = {name: SharedValue(self._last[name].cells) for name in declaration.shared}
        for name, aggregator in declaration.aggregators.items():
            writer = self._partials[name].writer()
            members[name] = ChunkAggregator(aggregator, self._last[name].cells, writer, scratch, cursor)
        return members

    def folds(self) -> Fold | None:
        """A linked list with a `Fold` for each aggregator."""
        chain = None
        for name, aggregator in self._declaration.aggregators.items():
            stores = [self._initial[name], self._partials[name], self._last[name]]
            chain = Fold(aggregator, stores, self._logs[name], chain)
        return chain

    def logged(self, count: int) -> dict[str, NDArray[np.int64]]:
        """The aggregates of the compiled loop's supersteps. The master's next values must be set anew."""
        self._given = {}
        return {name: log.words[:count] for name, log in self._logs.items()}

    def set_values(self, values: Mapping[str, bytes]) -> None:
        """Takes the master's aggregates and shared values, for the coming superstep to read."""
        if values is not self._given and values != self._given:
            for name, last in self._last.items():
                last.set_packed(values[name])
            self._given = values

    def take_partials(self, chunks: NDArray[np.intp]) -> dict[str, bytes]:
        """What these chunks added to each aggregator, packed. It resets their partial values."""
        taken, rows = {}, CACHE_LINE_WORDS * chunks
        for name, partials in self._partials.items():
            if partials.layout.arrays:
                taken[name] = b"".join([partials.layout.pack(partials.cells[row]) for row in rows.tolist()])
            else:
                taken[name] = partials.cells.words.take(rows, axis=0).tobytes()
            self._reset(name, rows)
        return taken

    def _reset(self, name: str, rows: NDArray[np.intp]) -> None:
        partials = self._partials[name]
        partials.cells.words[rows] = self._initial[name].cells.words
        if partials.layout.arrays:
            partials.replace_all(partials.cells.words)  # No two chunks may share the initial value's arrays.
