"""The cells that each vertex has: an algorithm's properties, or a vertex program's one value."""

from typing import Any

import numpy as np

from pregel.compiler.arrays import kept
from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import Struct
from pregel.compiler.primitives import cell_of, lowest_bit, no_such_vertex, note, own_slot, prefetch
from pregel.engine.arrays import Store, Writer
from pregel.engine.frontier import VertexSet
from pregel.engine.memory import MemoryBudget
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.program.values import Layout


class PropertyStores:
    """`own` has the worker's vertices. Once a step reads by id, `published` has all, as of the barrier."""

    def __init__(
        self, number: int, layout: Layout, initial: Any, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        self.number, self.layout, self.initial, self.is_published = number, layout, initial, False
        self.own = Store(layout, partitions.slots, budget, writable=True)
        self.own.set_initial(initial)
        self.published = Store(layout, range(partitions.graph.vertices), budget)
        self.changed = np.zeros(0, np.uint32)  # for each entry of the frontier's list, who was published last


class PropertyCells(Struct):
    """A property as one thread's vertices see it."""

    def __init__(self, stores: PropertyStores, cursor: Cursor, scratch: ScratchHeap) -> None:
        super().__init__(8)
        self._constants(_note=stores.number)
        self._cursor, self._scratch = cursor, scratch
        self._cells, self._published = stores.own.cells, stores.published.cells

    def __getitem__(self, key: Any) -> Any:
        return cell_of(self, key)

    def __setitem__(self, vertex: Any, value: Any) -> None:
        """Its arrays move into the store when the vertex has computed, so older views last until then."""
        self._cells[own_slot(vertex)] = kept(self._scratch, self._cells, value)

    def _own(self) -> Any:
        return self._cells[self._cursor.slot]

    def _of_id(self, id: int) -> Any:
        note(self)
        if not 0 <= id < self._cursor.vertices:
            no_such_vertex("a Property was given", id)
        return self._published[self._cursor.slot_of_id[id]]


class OwnCells(Struct):
    """Remembers what one property of the computing vertex was. It has the next one do the same."""

    has_next: bool

    def __init__(self, writer: Writer, following: "OwnCells | None") -> None:
        super().__init__(4)
        self._constants(has_next=following is not None)
        self.writer = writer
        if following is not None:
            self.following = following

    def prefetch(self, slot: int) -> None:
        prefetch(self.writer.cells, slot)
        if self.has_next:
            self.following.prefetch(slot)

    def remember(self, slot: int) -> None:
        self.writer.old[0] = self.writer.cells[slot]
        if self.has_next:
            self.following.remember(slot)

    def settle(self, slot: int) -> None:
        self.writer.settle(slot)
        if self.has_next:
            self.following.settle(slot)

    def restore(self, slot: int) -> None:
        self.writer.cells[slot] = self.writer.old[0]
        if self.has_next:
            self.following.restore(slot)


class Publisher(Struct):
    """Shows the other vertices the cells of one property that have changed, and then calls the next one."""

    has_next: bool

    def __init__(
        self, tasks: Tasks, frontier: VertexSet, stores: PropertyStores, following: "Publisher | None"
    ) -> None:
        super().__init__(8)
        self._constants(has_next=following is not None)
        if not len(stores.changed):
            stores.changed = np.zeros(frontier.capacity, np.uint32)
        self.tasks, self.frontier, self.changed = tasks, frontier, stores.changed
        self.own, self.published = stores.own.writer(), stores.published.writer()
        if following is not None:
            self.following = following

    def run(self) -> None:
        while True:
            run = self.tasks.take()
            if run >= self.tasks.end:
                return
            self.publish(run)

    def publish(self, run: int) -> None:
        frontier = self.frontier
        for entry in range(frontier.starts[run], frontier.starts[run + 1]):
            bits, changed = frontier.bits[entry], 0
            while bits:
                slot = frontier.bases[entry] + lowest_bit(bits)
                if self.own.differs(slot, self.published.raw):
                    self.published.overwrite(slot, self.own.cells[slot])
                    changed |= 1 << lowest_bit(bits)
                bits &= bits - 1
            self.changed[entry] = changed
        if self.has_next:
            self.following.publish(run)
