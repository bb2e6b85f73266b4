"""The priority queue of a program with `@priority` or an asynchronous one.

A halted vertex with a full mailbox is queued in a bucket, and a superstep takes only the lowest bucket of
all. Shortest paths in that order are the delta-stepping of Meyer and Sanders (2003).
"""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import lowest_bit, prefetch
from pregel.engine.frontier import VertexSet

LAST_BUCKET = (1 << 63) - 1
ROOT = 0
NO_LEAF = 0
NODES_AHEAD = 4  # between the prefetch of a node's children and their use


class BucketQueue(Struct):
    """A tree with a leaf for each waiting vertex, in which each node knows the lowest bucket below it.

    Node n has the 32 children from `32 * n` on, and the leaves are the nodes from `first_leaf` on. Moving a
    vertex to a lower bucket takes a few stores, where a heap would sift it, and buckets can be any integers.
    Leaves are used again as they fall free, so the part of the tree in use stays small enough for the cache.
    """

    def __init__(self, vertices: int, frontier: VertexSet, changed: VertexSet) -> None:
        """`changed` gets the vertices whose mailboxes change, and `frontier` those of the current bucket."""
        super().__init__()
        self.frontier, self.changed = frontier, changed
        self.first_leaf = 1 << max(vertices.bit_length(), 5)
        self.buckets = np.zeros(self.first_leaf + vertices + 32, np.int64)  # by node
        self.children = np.zeros(self.first_leaf >> 4, np.uint32)  # a bit for each child that is not empty
        self.visited = np.zeros((self.first_leaf >> 4) + NODES_AHEAD, np.uint32)  # `take_bucket`'s queue
        self.current = 0  # the bucket that is being computed

        # Leaves are numbered from 1 here. A free leaf holds the next free one in the place of a slot.
        self.leaf_of_slot = np.zeros(vertices + 1, np.uint32)
        self.slot_of_leaf = np.zeros(vertices + 1, np.uint32)
        self.free_leaf = self.last_leaf = NO_LEAF

        # By entry of `changed`, `waiting` has a bit for each vertex to be queued. `given` has their buckets,
        # side by side from the index of their chunk's first slot on.
        self.waiting = np.zeros(changed.capacity, np.uint32)
        self.given = np.zeros(vertices + 1, np.int64)
        self.clear()

    def clear(self) -> None:
        """Empties the queue. Every message stays in its mailbox until its vertex next computes."""
        if not self.is_empty():
            np.asarray(self.leaf_of_slot)[self.saved()[0]] = NO_LEAF
        np.asarray(self.children)[:] = 0
        np.asarray(self.buckets)[: max(self.first_leaf >> 4, 32)] = LAST_BUCKET
        np.asarray(self.buckets)[self.first_leaf : self.first_leaf + 32] = LAST_BUCKET
        self.free_leaf = self.last_leaf = NO_LEAF

    def is_empty(self) -> bool:
        return bool(self.children[ROOT] == 0)

    def queue_changed(self) -> None:
        """Puts the changed vertices in the buckets that threads have given them."""
        changed = self.changed
        for run in range(changed.runs):
            place = changed.chunk_starts[changed.chunks[run]]
            for entry in range(changed.starts[run], changed.starts[run + 1]):
                prefetch(self.leaf_of_slot, changed.slot_ahead(entry))
                bits = self.waiting[entry]
                while bits:
                    self.put(changed.bases[entry] + lowest_bit(bits), self.given[place])
                    place += 1
                    bits &= bits - 1

    def put(self, slot: int, bucket: int) -> None:
        leaf = self.leaf_of_slot[slot]
        if leaf == NO_LEAF:
            leaf = self.take_leaf()
            self.leaf_of_slot[slot], self.slot_of_leaf[leaf] = leaf, slot
        node = self.first_leaf + leaf
        has_risen = bucket > self.buckets[node]
        self.buckets[node] = bucket
        while node != ROOT:
            parent, bit = node >> 5, 1 << (node & 31)
            if has_risen:
                self.buckets[parent] = self.lowest_child(parent)
            elif (bucket >= self.buckets[parent]) & (self.children[parent] != 0):
                self.children[parent] |= bit
                return
            else:
                self.buckets[parent] = bucket
                self.children[parent] |= bit
            node = parent

    def take_leaf(self) -> int:
        """Allocates a leaf. Free leaves, and nodes with no vertex below them, hold `LAST_BUCKET`."""
        leaf = self.free_leaf
        if leaf != NO_LEAF:
            self.free_leaf = self.slot_of_leaf[leaf]
            return leaf
        self.last_leaf = leaf = self.last_leaf + 1
        if leaf & 31 == 0:
            for sibling in range(32):
                self.buckets[self.first_leaf + leaf + sibling] = LAST_BUCKET
        return leaf

    def take_bucket(self) -> None:
        """Moves the vertices of the current bucket to the frontier. None may wait in a lower one."""
        visited, read, count = self.visited, 0, int(self.buckets[ROOT] == self.current)
        while read < count:
            for line in range(4):
                prefetch(self.buckets, 32 * visited[read + NODES_AHEAD] + 8 * line)
            for line in range(2):
                prefetch(
                    self.slot_of_leaf, max(32 * visited[read + NODES_AHEAD] - self.first_leaf, 0) + 16 * line
                )
            node = visited[read]
            read += 1
            due = self.current_children(node)
            self.children[node] ^= due
            while due:
                child = 32 * node + lowest_bit(due)
                if child < self.first_leaf:
                    visited[count] = child
                    count += 1
                else:
                    self.wake(child - self.first_leaf)
                due &= due - 1
        for place in range(count - 1, -1, -1):
            node = visited[place]
            self.buckets[node] = self.lowest_child(node)
            self.children[node >> 5] |= (node != ROOT and self.children[node] != 0) << (node & 31)

    def wake(self, leaf: int) -> None:
        slot = self.slot_of_leaf[leaf]
        self.frontier.insert(slot)
        self.buckets[self.first_leaf + leaf], self.leaf_of_slot[slot] = LAST_BUCKET, NO_LEAF
        self.slot_of_leaf[leaf], self.free_leaf = self.free_leaf, leaf

    def current_children(self, node: int) -> int:
        """A bit for each child that has a vertex in the current bucket."""
        bits = 0
        for child in range(32):
            bits |= (self.buckets[32 * node + child] == self.current) << child
        found: int = bits & self.children[node]
        return found

    def lowest_child(self, node: int) -> int:
        if node == ROOT:
            self.buckets[ROOT] = LAST_BUCKET  # The root, node 0, is also its own first child.
        lowest = LAST_BUCKET
        for child in range(32):
            lowest = min(lowest, self.buckets[32 * node + child])
        return lowest

    def saved(self) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """The queued slots in ascending order, and their buckets."""
        parents = np.asarray(self.children)[self.first_leaf >> 5 :][: (self.last_leaf >> 5) + 1]
        leaves = np.flatnonzero(np.unpackbits(parents.view(np.uint8), bitorder="little"))
        slots = np.sort(np.asarray(self.slot_of_leaf)[leaves])
        return slots, np.asarray(self.buckets)[self.first_leaf :][np.asarray(self.leaf_of_slot)[slots]]

    def restore(self, slots: NDArray[np.integer], given: NDArray[np.int64]) -> None:
        """Adds vertices that are not waiting yet."""
        first, buckets = self.last_leaf + 1, np.asarray(self.buckets)
        self.last_leaf += len(slots)
        leaves = np.arange(first, self.last_leaf + 1)
        np.asarray(self.leaf_of_slot)[slots], np.asarray(self.slot_of_leaf)[leaves] = leaves, slots
        nodes = self.first_leaf + leaves
        buckets[self.first_leaf :][first : (self.last_leaf | 31) + 1] = LAST_BUCKET
        buckets[nodes] = given
        while nodes.any():
            np.bitwise_or.at(np.asarray(self.children), nodes >> 5, (1 << (nodes & 31)).astype(np.uint32))
            np.minimum.at(buckets, nodes >> 5, buckets[nodes])
            nodes = np.unique(nodes >> 5)
