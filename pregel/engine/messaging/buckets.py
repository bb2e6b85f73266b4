"""Messages that wait for their turn, in a program with `@priority` or an asynchronous one.

A halted vertex with a full mailbox is queued in a bucket, and a superstep takes only the lowest bucket of
all. Shortest paths in that order are the delta-stepping of Meyer and Sanders (2003).
"""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import lowest_bit
from pregel.engine.frontier import VertexSet

LAST_BUCKET = (1 << 63) - 1
ROOT = 0


class BucketQueue(Struct):
    """A tree over the slots, in which each node knows the lowest bucket of the vertices that wait below it.

    Node n has the 32 children from `32 * n` on, and a vertex is the node `leaves + slot`. Moving a vertex to
    a lower bucket takes a few stores, where a heap would sift it, and buckets can be any integers.
    """

    def __init__(self, vertices: int, frontier: VertexSet, changed: VertexSet) -> None:
        """`changed` gets the vertices whose mailboxes change, and `frontier` those whose turn has come."""
        super().__init__(16)
        self.frontier, self.changed = frontier, changed
        self.leaves = 1 << max(vertices.bit_length(), 5)
        self.buckets = np.zeros(self.leaves + vertices + 32, np.int64)  # by node
        self.children = np.zeros(self.leaves >> 4, np.uint32)  # a bit for each that has a waiting vertex
        self.visited = np.zeros(self.leaves >> 4, np.uint32)  # the nodes that `take_bucket` has come to
        self.current = 0  # the bucket that is being computed

        # For each listed entry of `changed`: who is to wait, whose bucket has risen, and their lowest bucket.
        self.waiting, self.risen, self.lowest = np.zeros((3, changed.capacity), np.int64)
        self.clear()

    def clear(self) -> None:
        """Leaves every message in its mailbox, to be read by the vertex when it next computes."""
        np.asarray(self.children)[:] = 0
        np.asarray(self.buckets)[: self.leaves >> 4] = LAST_BUCKET

    def is_empty(self) -> bool:
        return bool(self.children[ROOT] == 0)

    def queue_changed(self) -> None:
        """Tells the nodes above them of the buckets that threads have given to the changed vertices."""
        for entry in range(self.changed.entries):
            node, bits = self.leaves + self.changed.bases[entry] >> 5, self.waiting[entry]
            has_risen = self.risen[entry] & self.children[node]
            while bits:
                self.children[node] |= bits
                if has_risen:
                    self.recount(node)
                else:
                    self.buckets[node] = min(self.buckets[node], self.lowest[entry])
                node, bits = node >> 5, (node != ROOT) << (node & 31)

    def take_bucket(self) -> None:
        """Moves the vertices of the current bucket to the frontier. None may wait in a lower one."""
        visited, read, count = self.visited, 0, int(self.buckets[ROOT] == self.current)
        while read < count:
            node = visited[read]
            read += 1
            bits, due = self.children[node], 0
            while bits:
                due |= (self.buckets[32 * node + lowest_bit(bits)] == self.current) << lowest_bit(bits)
                bits &= bits - 1
            self.children[node] ^= due
            while due:
                child = 32 * node + lowest_bit(due)
                if child < self.leaves:
                    visited[count] = child
                    count += 1
                else:
                    self.frontier.add(child - self.leaves, 1)
                due &= due - 1
        for place in range(count - 1, -1, -1):
            node = visited[place]
            self.recount(node)
            self.children[node >> 5] |= (node != ROOT and self.children[node] != 0) << (node & 31)

    def recount(self, node: int) -> None:
        bits, lowest = self.children[node], LAST_BUCKET
        while bits:
            lowest = min(lowest, self.buckets[32 * node + lowest_bit(bits)])
            bits &= bits - 1
        self.buckets[node] = lowest

    def saved(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """The queued slots, rising, and their buckets."""
        parents = np.asarray(self.children)[self.leaves >> 5 :]
        slots = np.flatnonzero(np.unpackbits(parents.view(np.uint8), bitorder="little"))
        return slots, np.asarray(self.buckets)[self.leaves + slots]

    def restore(self, slots: NDArray[np.integer], given: NDArray[np.int64]) -> None:
        nodes, buckets = self.leaves + slots.astype(np.int64), np.asarray(self.buckets)
        buckets[nodes] = given
        while nodes.any():
            np.bitwise_or.at(np.asarray(self.children), nodes >> 5, (1 << (nodes & 31)).astype(np.uint32))
            np.minimum.at(buckets, nodes >> 5, buckets[nodes])
            nodes = np.unique(nodes >> 5)
