"""Messages that wait for their turn, in a program with `@priority` or an asynchronous one.

A halted vertex with a full mailbox is queued in a bucket, and a superstep takes only the lowest bucket of
all. Shortest paths in that order are the delta-stepping of Meyer and Sanders (2003).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import prefetch
from pregel.engine.messaging.inbox import NOBODY, Items
from pregel.engine.messaging.mailboxes import EMPTY, FULL, Mailboxes
from pregel.engine.topology.edges import Cursor


class BucketQueue(Struct):
    """For each chunk, a binary heap of its vertices by bucket and then by slot, from its first slot on.

    A bucket's vertices therefore leave a heap in the order in which a chunk computes them.
    """

    def __init__(self, mailboxes: Mailboxes) -> None:
        super().__init__()
        chunk_starts, vertices, self.chunks = mailboxes.chunk_starts, mailboxes.vertices, mailboxes.chunks
        self.chunk_starts, self.sizes = chunk_starts, np.zeros(len(chunk_starts) - 1, np.int64)
        self.slots, self.buckets = np.zeros(vertices + 1, np.uint32), np.zeros(vertices + 1, np.int64)
        self.places = np.zeros(vertices, np.uint32)  # by slot: its place in the heap from 1 on, or else 0
        self.full = mailboxes.full
        self.current = 0  # the bucket that is being computed

    def put(self, chunk: int, slot: int, bucket: int) -> None:
        """Queues a vertex, or moves it to another bucket."""
        place = self.places[slot]
        if place == 0:
            place = self.sizes[chunk] = self.sizes[chunk] + 1
        self.sift(chunk, place, slot, bucket)

    def due(self, chunk: int) -> int:
        """The chunk's first vertex in the current bucket."""
        top = self.chunk_starts[chunk]
        return self.slots[top] if self.sizes[chunk] and self.buckets[top] == self.current else NOBODY

    def is_due(self, chunk: int, slot: int) -> bool:
        place = self.places[slot]
        return bool(place > 0 and self.buckets[self.chunk_starts[chunk] + place - 1] == self.current)

    def pop(self, chunk: int) -> None:
        top, size = self.chunk_starts[chunk], self.sizes[chunk] - 1
        self.places[self.slots[top]], self.sizes[chunk] = 0, size
        if size:
            self.sift(chunk, 1, self.slots[top + size], self.buckets[top + size])

    def sift(self, chunk: int, place: int, slot: int, bucket: int) -> None:
        """Puts a vertex where it belongs, by moving parents or else children into the gap at `place`."""
        base, size = self.chunk_starts[chunk] - 1, self.sizes[chunk]
        while True:
            other = place >> 1
            if other == 0 or self.precedes(base + other, slot, bucket):
                other = 2 * place
                if other < size:
                    other += self.precedes(
                        base + other + 1, self.slots[base + other], self.buckets[base + other]
                    )
                if other > size or not self.precedes(base + other, slot, bucket):
                    break
            self.slots[base + place], self.buckets[base + place] = (
                self.slots[base + other],
                self.buckets[base + other],
            )
            self.places[self.slots[base + place]] = place
            place = other
        self.slots[base + place], self.buckets[base + place], self.places[slot] = slot, bucket, place

    def precedes(self, entry: int, slot: int, bucket: int) -> bool:
        own = self.buckets[entry]
        return bool((own < bucket) | ((own == bucket) & (self.slots[entry] < slot)))

    def lowest_or(self, otherwise: int) -> int:
        """`lowest` for compiled code."""
        lowest, is_found = otherwise, False
        for chunk in range(self.chunks):
            if self.sizes[chunk] and (not is_found or self.buckets[self.chunk_starts[chunk]] < lowest):
                lowest, is_found = self.buckets[self.chunk_starts[chunk]], True
        return lowest

    def lowest(self) -> int | None:
        tops = np.asarray(self.chunk_starts)[np.asarray(self.sizes).nonzero()]
        return int(np.asarray(self.buckets)[tops].min()) if len(tops) else None

    def clear(self) -> None:
        """Leaves every message in its mailbox, to be read by the vertex when it next computes."""
        np.asarray(self.sizes)[:] = np.asarray(self.places)[:] = 0

    def saved(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """The queued slots, rising, and their buckets."""
        slots, starts = np.flatnonzero(self.places), np.asarray(self.chunk_starts)
        entries = starts[starts.searchsorted(slots, "right") - 1] + np.asarray(self.places)[slots] - 1
        return slots, np.asarray(self.buckets)[entries]

    def restore(self, slots: NDArray[np.integer], buckets: NDArray[np.int64]) -> None:
        """Queues all the vertices that wait in some chunks. A sorted list is a heap."""
        starts = np.asarray(self.chunk_starts)
        chunks = starts.searchsorted(slots, "right") - 1
        order = np.lexsort((slots, buckets, chunks))
        chunks, slots = chunks[order], slots[order]
        before = np.arange(len(slots)) - chunks.searchsorted(chunks)
        np.asarray(self.slots)[starts[chunks] + before] = slots
        np.asarray(self.buckets)[starts[chunks] + before] = buckets[order]
        np.asarray(self.places)[slots], np.asarray(self.full)[slots] = before + 1, FULL
        np.add.at(np.asarray(self.sizes), chunks, 1)


class DueMessages(Items):
    """Stands in for `Messages`, and holds what is in the vertex's mailbox unless that must go on waiting."""

    def __init__(self, cursor: Cursor, queue: BucketQueue, mailboxes: Cells, values: Cells) -> None:
        super().__init__(Cells.private(mailboxes.layout))
        self._cursor, self._queue, self._mailboxes = cursor, queue, mailboxes
        self._values, self._addressee = values, NOBODY

    def _span(self) -> tuple[int, int]:
        return 0, self._count & 1

    def _seek(self, slot: int) -> None:
        """A bucket's vertices lie far apart, so the next one is fetched while this one computes."""
        due = self._addressee = self._queue.due(self._cursor.chunk)
        if due != NOBODY:
            edges = self._cursor.edges(0)
            prefetch(self._mailboxes, due)
            prefetch(self._values, due)
            prefetch(self._cursor.id_of_slot, due)
            prefetch(edges.offsets, due - edges.start)

    def _take_from_inbox(self, program: Any) -> None:
        queue, slot = self._queue, self._cursor.slot
        if self._addressee == slot:
            queue.pop(self._cursor.chunk)
            self._seek(slot)
        self._count = queue.full[slot] if queue.places[slot] == 0 else 0
        if self._count:
            self._cells[0], queue.full[slot] = self._mailboxes[slot], EMPTY

    def _take_broadcasts(self, first_side: int, end_side: int, program: Any) -> None:
        """Those are in the mailbox already."""
