"""`Sets`: a union-find that threads change with compare-and-swap (Anderson and Woll, 1991).

A root is always linked under one with a smaller id, so the answer does not depend on the order of the unions.
Vertices read a second copy, which takes in the new links at the barrier. Workers exchange only those links.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pregel.compiler.kernel import Compiler
from pregel.compiler.memory import Struct
from pregel.compiler.primitives import compare_and_swap, id_of, lowest_bit, no_such_vertex
from pregel.engine.frontier import VertexSet
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.topology.edges import Cursor
from pregel.engine.topology.partitions import Partitions


class Forest(Struct):
    """Both copies go by slot. A cell has its parent's slot plus one, or zero in a root."""

    def __init__(self, partitions: Partitions) -> None:
        super().__init__(16)
        vertices = partitions.graph.vertices
        self.id_of_slot = partitions.id_of_slot
        self.live, self.settled = np.zeros((2, vertices), np.uint32)
        self.linked = VertexSet(
            vertices, np.array([0, vertices])
        )  # those that were roots at the last barrier
        self.count, self.pairs = 0, np.zeros(0, np.int64)  # other workers' links

    def root(self, parents: Any, slot: int) -> int:
        """Halves the path. Threads may do that at once, since each only moves a vertex up its own tree."""
        while parents[slot]:
            parent = parents[slot] - 1
            above = parents[parent]
            if not above:
                return int(parent)
            parents[slot] = above
            slot = above - 1
        return slot

    def link(self, a: int, b: int) -> bool:
        """Returns whether they were in different sets."""
        while True:
            a, b = self.root(self.live, a), self.root(self.live, b)
            if a == b:
                return False
            child, parent = (a, b) if self.id_of_slot[a] > self.id_of_slot[b] else (b, a)
            if compare_and_swap(self.live, child, 0, parent + 1):
                self.linked.add(child, 1)
                return True

    def link_pairs(self) -> None:
        for pair in range(self.count):
            self.link(self.pairs[2 * pair], self.pairs[2 * pair + 1])

    def settle(self) -> None:
        linked = self.linked
        for entry in range(linked.entries):
            bits = linked.bits[entry]
            while bits:
                slot = linked.bases[entry] + lowest_bit(bits)
                self.settled[slot] = self.live[slot] = self.root(self.live, slot) + 1
                bits &= bits - 1


class ThreadSets(Struct):
    def __init__(self, cursor: Cursor, forest: Forest) -> None:
        super().__init__(4)
        self._cursor, self._forest = cursor, forest

    def union(self, a: Any, b: Any) -> None:
        if self._forest.link(self._slot(id_of(a)), self._slot(id_of(b))):
            self._cursor.logged |= 1

    def __getitem__(self, id: Any) -> int:
        return self._cursor.id_at(self._forest.root(self._forest.settled, self._slot(id_of(id))))

    def _slot(self, id: int) -> int:
        if not 0 <= id < self._cursor.vertices:
            no_such_vertex("Sets was given", id)
        return self._cursor.slot_of_id[id]


class WorkerSets:
    """One `Sets` on one worker. Its links travel and are saved as the parts of a `Sums` are."""

    def __init__(self, partitions: Partitions) -> None:
        self.forest, self._is_alone = Forest(partitions), len(partitions.worker_starts) == 2
        self._kernels: dict[Callable[[Any], None], Callable[[int], None] | None] = {}
        self.pending: list[VertexRows] = []  # what has come for the next superstep

    @property
    def changes_at_the_barrier(self) -> bool:
        return bool(self.pending)

    def for_thread(self, cursor: Cursor) -> ThreadSets:
        return ThreadSets(cursor, self.forest)

    def take_added(self) -> list[VertexRows]:
        """The new links, for the other workers. They stay to be settled here."""
        linked = self.forest.linked
        if self._is_alone:
            return []
        self._run(VertexSet.make_list, linked)
        linked.add_slots(slots := linked.slots(linked.bits))
        return [self._links(slots)] if len(slots) else []

    def unsaved(self) -> list[VertexRows]:
        return [self._links(np.flatnonzero(self.forest.live)), *self.pending]

    def begin_superstep(self) -> None:
        forest = self.forest
        for slots, parents, _ in self.pending:
            forest.count, forest.pairs = len(slots), np.column_stack([slots, parents]).ravel()
            self._run(Forest.link_pairs, forest)
        self.pending = []
        if np.asarray(forest.linked.blocks).any():
            self._run(VertexSet.make_list, forest.linked)
            self._run(Forest.settle, forest)

    def roots(self, slots: Any) -> Any:
        """The root of each slot's set, as of the last barrier."""
        parents, roots = np.asarray(self.forest.settled), slots.astype(np.int64)
        climbing = np.arange(len(roots))
        while len(climbing := climbing[parents[roots[climbing]] > 0]):
            roots[climbing] = parents[roots[climbing]] - 1
        return roots

    def separate(self) -> None:
        """Puts each vertex in a set of its own. All links must have been settled."""
        np.asarray(self.forest.live)[:] = np.asarray(self.forest.settled)[:] = 0

    def _links(self, slots: Any) -> VertexRows:
        parents = np.asarray(self.forest.live)[slots].astype(np.int64) - 1
        return VertexRows(slots.astype(np.uint32), parents.reshape(-1, 1))

    def _run(self, method: Callable[[Any], None], struct: Struct) -> None:
        if method not in self._kernels:
            self._kernels[method] = Compiler("", 0).kernel(method, struct).run
        kernel = self._kernels[method]
        kernel(struct.__address__) if kernel else method(struct)
