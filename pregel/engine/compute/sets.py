"""`Sets`: a union-find that threads change with compare-and-swap (Anderson and Woll, 1991).

A root is always linked under one with a smaller id, so the answer does not depend on the order of the unions.
Vertices read a second copy, which takes in the new links at the barrier. Workers exchange only those links.

A union waits for several reads at random. Nobody sees it before the barrier, so a thread collects a batch of
them, and fetches the cells of later ones while it links the earlier.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.kernel import Compiler
from pregel.compiler.memory import CACHE_LINE_WORDS, Struct
from pregel.compiler.primitives import (
    as_int,
    cell_of,
    compare_and_swap,
    fetch_add,
    id_of,
    no_such_vertex,
    prefetch,
)
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.tasks import require_compiled
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.edges import Cursor, FarEnds
from pregel.engine.topology.partitions import Partitions

BATCH = 1024  # unions that a thread collects
AHEAD = 16  # items between the prefetch of a cell and the next use of it
BLOCK = 1 << 14  # slots that a thread settles at a time
LOG_DIVISOR = 32  # If more than one vertex in this many has been linked, a pass over all is quicker.


class Forest(Struct):
    """The union-find's two arrays, by slot: threads link in `live`, and vertices read `settled`.

    A cell of `live` has its parent's slot or, in a root, the complement of its own id, which is negative. A
    cell of `settled` has the complement of its parent's id. A root's has that of its own, or is still zero.
    """

    def __init__(self, vertices: int, sized: bool) -> None:
        super().__init__(20)
        self.vertices = vertices
        self.live, self.settled = np.zeros((2, vertices), np.int32)
        self.sized, self.sizes = int(sized), np.zeros(vertices * sized, np.int64)  # zero, except in a root
        self.log = np.zeros(vertices // LOG_DIVISOR, np.int32)  # the roots linked since the last barrier
        self.capacity = vertices // LOG_DIVISOR
        self.linked, self.taken = np.zeros((2, CACHE_LINE_WORDS), np.int64)  # counters that threads share
        self.is_flat = 0  # whether every cell of `settled` names a root
        self.far_ends = FarEnds(self.settled, is_written=False)
        self.count, self.pairs = 0, np.zeros(0, np.int64)  # the argument of `link_given`

    def live_root(self, slot: int) -> tuple[int, int]:
        """Finds a root and its cell, with path halving. That needs no lock, as a vertex only moves up."""
        cell = self.live[slot]
        while cell >= 0:
            parent, cell = cell, self.live[cell]
            if cell < 0:
                return as_int(parent), as_int(cell)
            self.live[slot] = cell
            slot, cell = cell, self.live[cell]
        return as_int(slot), as_int(cell)

    def link(self, a: int, b: int) -> int:
        """Joins two sets. Returns the root that gained a parent, or -1 if the two were in one set."""
        while True:
            a, cell_of_a = self.live_root(a)
            b, cell_of_b = self.live_root(b)
            if a == b:
                return -1
            child, parent = (a, b) if ~cell_of_a > ~cell_of_b else (b, a)
            if compare_and_swap(self.live, child, min(cell_of_a, cell_of_b), parent):
                return child

    def link_all(self, pairs: Any, count: int) -> None:
        """`pairs` has `count` slots, two for each union. It is overwritten."""
        linked = 0
        for at in range(0, count, 2):
            if at + 4 * AHEAD < count:
                prefetch(self.live, pairs[at + 4 * AHEAD])
                prefetch(self.live, pairs[at + 4 * AHEAD + 1])
            child = self.link(pairs[at], pairs[at + 1])
            pairs[linked] = child
            linked += child >= 0
        first = fetch_add(self.linked, 0, linked)
        for place in range(min(linked, self.capacity - first)):
            self.log[first + place] = pairs[place]

    def link_given(self) -> None:
        self.link_all(self.pairs, self.count)

    def settle(self) -> None:
        """Makes its root the parent of each logged vertex, or of every vertex. Threads share the work."""
        count = self.vertices if self.is_flat else self.linked[0]
        while True:
            first = fetch_add(self.taken, 0, BLOCK)
            if first >= count:
                return
            gainer, gain = (
                0,
                0,
            )  # Additions to one root are collected, as threads would contend for a giant's.
            for place in range(first, min(first + BLOCK, count)):
                slot = place if self.is_flat else self.log[place]
                prefetch(self.live, max(self.live[min(slot + 2 * AHEAD, self.vertices - 1)], 0))
                root, cell = self.live_root(slot)
                self.live[slot] = root if root != slot else cell
                self.settled[slot] = cell
                if self.sized and root != slot and self.sizes[slot]:
                    if root != gainer:
                        if gain:
                            fetch_add(self.sizes, gainer, gain)
                        gainer, gain = root, 0
                    gain += self.sizes[slot]
                    self.sizes[slot] = 0
            if gain:
                fetch_add(self.sizes, gainer, gain)


class ThreadSets(Struct):
    def __init__(self, cursor: Cursor, forest: Forest) -> None:
        super().__init__(4)
        self._cursor, self._forest = cursor, forest
        self._count, self._pairs = 0, np.zeros(2 * BATCH, np.int64)

    def union(self, a: Any, b: Any) -> None:
        count = self._count
        self._pairs[count], self._pairs[count + 1] = self._slot(id_of(a)), self._slot(id_of(b))
        self._count = count + 2
        self._cursor.logged |= 1
        if self._count == 2 * BATCH:
            self._forest.link_all(self._pairs, 2 * BATCH)
            self._count = 0

    def __getitem__(self, key: Any) -> Any:
        return cell_of(self, key)

    def size(self, key: Any) -> int:
        if not self._forest.sized:
            raise TypeError("size needs Sets(sized=True)")
        return as_int(self._forest.sizes[self._cursor.slot_of_id[cell_of(self, key)]])

    def _own(self) -> int:
        return self._least(self._cursor.slot)

    def _of_id(self, id: int) -> int:
        return self._least(self._slot(id))

    def _least(self, slot: int) -> int:
        """The smallest id in a vertex's set. Path splitting shortens the next search."""
        settled, cursor = self._forest.settled, self._cursor
        if self._forest.is_flat:
            return as_int(~settled[slot])
        cell = settled[slot]
        while cell:
            parent = as_int(cursor.slot_of_id[~cell])
            above = settled[parent]
            if above in (0, cell):
                return as_int(~cell)
            settled[slot], slot, cell = above, parent, above
        return as_int(cursor.id_of_slot[slot])

    def _slot(self, id: int) -> int:
        if not 0 <= id < self._cursor.vertices:
            no_such_vertex("Sets was given", id)
        return self._cursor.slot_of_id[id]


class WorkerSets:
    """One `Sets` on one worker. Its links travel and are saved as the parts of a `Sums` are."""

    def __init__(self, partitions: Partitions, sized: bool) -> None:
        self.forest = Forest(partitions.graph.vertices, sized)
        self._is_alone = len(partitions.worker_starts) == 2
        self._ids = np.asarray(partitions.id_of_slot).view(np.int32)
        self._has_begun = False  # The next superstep fills `live`, with all threads.
        self._threads: list[ThreadSets] = []
        self._kernels: dict[Callable[[Any], None], Callable[[int], None]] = {}
        self.pending: list[VertexRows] = []  # links that have arrived for the next superstep

    @property
    def changes_at_the_barrier(self) -> bool:
        return bool(self.pending)

    def for_thread(self, cursor: Cursor) -> ThreadSets:
        self._threads.append(made := ThreadSets(cursor, self.forest))
        return made

    def take_added(self) -> list[VertexRows]:
        """Links what the threads still hold. Returns the new links, which the other workers need."""
        for thread in self._threads:
            if thread._count:
                self._link(np.asarray(thread._pairs)[: thread._count])
                thread._count = 0
        forest = self.forest
        if self._is_alone or not (linked := forest.linked[0]):
            return []
        if linked <= forest.capacity:
            return [self._links(np.asarray(forest.log)[:linked])]
        settled = np.asarray(forest.settled)
        was_root = (settled == 0) | (settled == ~self._ids)
        return [self._links(np.flatnonzero(was_root & (np.asarray(forest.live) >= 0)))]

    def in_flight(self) -> list[VertexRows]:
        if not self._has_begun:
            return [*self.pending]
        return [self._links(np.flatnonzero(np.asarray(self.forest.live) >= 0)), *self.pending]

    def begin_superstep(self, pool: ThreadPool) -> None:
        forest, live = self.forest, np.asarray(self.forest.live)
        if not self._has_begun:
            pool.map(lambda span: np.invert(self._ids[span], out=live[span]), pool.ranges(len(live)))
            if forest.sized:
                pool.map(lambda span: np.asarray(forest.sizes)[span].fill(1), pool.ranges(len(live)))
            self._has_begun = True
        for slots, parents, _ in self.pending:
            self._link(np.column_stack([slots, parents]).ravel())
        self.pending = []
        if linked := forest.linked[0]:
            forest.is_flat, forest.far_ends.is_written = int(linked > forest.capacity), 1
            pool.map(self._kernel(Forest.settle), [forest.__address__] * len(pool.ranges(linked)))
            forest.linked[0] = forest.taken[0] = 0

    def _link(self, pairs: NDArray[np.int64]) -> None:
        self.forest.count, self.forest.pairs = len(pairs), pairs
        self._kernel(Forest.link_given)(self.forest.__address__)

    def roots(self, slots: Any) -> Any:
        """The root of each slot's set, between two steps."""
        parents, roots = np.asarray(self.forest.live), slots.astype(np.int64)
        climbing = np.arange(len(roots) if self._has_begun else 0)
        while len(climbing := climbing[parents[roots[climbing]] >= 0]):
            roots[climbing] = parents[roots[climbing]]
        return roots

    def separate(self) -> None:
        """Puts each vertex in a set of its own. All links must have been settled."""
        np.asarray(self.forest.settled)[:] = 0
        self.forest.is_flat, self._has_begun = 0, False

    def _links(self, slots: Any) -> VertexRows:
        parents = np.asarray(self.forest.live)[slots].astype(np.int64)
        return VertexRows(slots.astype(np.uint32), parents.reshape(-1, 1))

    def _kernel(self, method: Callable[[Any], None]) -> Callable[[int], None]:
        """The compiled method, which takes the forest's address."""
        if method not in self._kernels:
            self._kernels[method] = require_compiled(Compiler("", 0).kernel(method, self.forest))
        return self._kernels[method]
