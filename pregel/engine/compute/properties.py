"""The cells that each vertex has: an algorithm's properties, or a vertex program's one value."""

from typing import Any

import numpy as np

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import Struct
from pregel.compiler.primitives import cell_of, lowest_bit, no_such_vertex, own_slot, prefetch, tag_kernel
from pregel.engine.arrays import Store, Writer
from pregel.engine.frontier import VertexSet
from pregel.engine.memory import MemoryBudget
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.program.values import Layout


class PropertyStores:
    """The cells of one property.

    `own` has those of the worker's vertices. If a step reads the property by id, `published` has those of all
    vertices, as they were at the last barrier.
    """

    def __init__(
        self, number: int, layout: Layout, initial: Any, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        self.number, self.layout, self.initial, self.is_published = number, layout, initial, False
        self.own = Store(layout, partitions.slots, budget, writable=True)
        self.own.set_initial(initial)
        self.published = Store(layout, range(partitions.graph.vertices), budget)
        self.changed = np.zeros(0, np.uint32)  # by frontier entry: a bit for each vertex that changed


class PropertyCells(Struct):
    """A property as one thread's vertices see it."""

    def __init__(self, stores: PropertyStores, cursor: Cursor, scratch: ScratchHeap) -> None:
        super().__init__(8)
        self._constants(_tag=stores.number)
        self._cursor, self._scratch = cursor, scratch
        self._cells, self._published = stores.own.cells, stores.published.cells

    def __bool__(self) -> bool:
        """Without this, a condition that lacks its index would hold for every vertex."""
        raise TypeError("a Property has a value for each vertex: test one of them, as in self.done[vertex]")

    def __getitem__(self, key: Any) -> Any:
        return cell_of(self, key)

    def __setitem__(self, vertex: Any, value: Any) -> None:
        """The value's arrays are stored after the vertex has computed, so earlier views stay valid."""
        self._cells[own_slot(vertex)] = copy_to_heap(self._scratch, self._cells, value)

    def _own(self) -> Any:
        return self._cells[self._cursor.slot]

    def _of_id(self, id: int) -> Any:
        tag_kernel(self)
        if not 0 <= id < self._cursor.vertices:
            no_such_vertex("a Property was given", id)
        return self._published[self._cursor.slot_of_id[id]]


class PropertyBackup(Struct):
    """Saves and restores one property of the computing vertex. `following` is the next property's."""

    has_next: bool

    def __init__(self, writer: Writer, following: "PropertyBackup | None") -> None:
        super().__init__(4)
        self._constants(has_next=following is not None)
        self.writer = writer
        if following is not None:
            self.following = following

    def prefetch(self, slot: int) -> None:
        prefetch(self.writer.cells, slot)
        if self.has_next:
            self.following.prefetch(slot)

    def save(self, slot: int) -> None:
        self.writer.old[0] = self.writer.cells[slot]
        if self.has_next:
            self.following.save(slot)

    def store_arrays(self, slot: int) -> None:
        self.writer.store_arrays(slot)
        if self.has_next:
            self.following.store_arrays(slot)

    def restore(self, slot: int) -> None:
        self.writer.cells[slot] = self.writer.old[0]
        if self.has_next:
            self.following.restore(slot)


class Publisher(Struct):
    """Copies a property's changed cells to `published`. `following` is the next property's."""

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
