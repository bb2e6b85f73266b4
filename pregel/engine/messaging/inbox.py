"""Gathers a vertex's messages just before it computes: those in the inbox, then those that it pulls."""

from typing import Any

import numpy as np

from pregel.compiler.memory import CACHE_LINE_WORDS, Cells, Collection, Table
from pregel.compiler.primitives import like, prefetch
from pregel.engine.messaging.batches import ROW_BITS
from pregel.engine.messaging.broadcasts import BroadcastBuffer
from pregel.engine.messaging.outbox import SortedBatch
from pregel.engine.topology.edges import Cursor, PartitionEdges, bisect

EDGES_AHEAD = 160  # edges between a prefetch and the read that it serves
NOBODY = 1 << 32  # a slot beyond every vertex


class Items(Collection):
    """The first `_count` of some cells."""

    def __init__(self, cells: Cells) -> None:
        super().__init__()
        self._cells = cells
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __bool__(self) -> bool:
        return self._count > 0

    def __repr__(self) -> str:
        return repr(list(self))

    def __getitem__(self, index: int) -> Any:
        if not -self._count <= index < self._count:
            raise IndexError("index out of range")
        return self._cells[index + self._count * (index < 0)]

    def _span(self) -> tuple[int, int]:
        return 0, self._count

    def _item(self, position: int) -> Any:
        return self._cells[position]


class Messages(Items):
    """What the computing vertex received, in an array that its thread reuses for every vertex.

    A thread visits a chunk's vertices in the order of their slots, and so reads the inbox from left to right.
    """

    def __init__(
        self, cursor: Cursor, inbox: SortedBatch, buffers: Table[BroadcastBuffer], most_edges: int
    ) -> None:
        super().__init__(Cells.private(inbox.rows.layout))
        self._cursor, self._inbox, self._buffers = cursor, inbox, buffers
        self._capacity = 1
        self._position = 0  # of the next message in the inbox
        self._addressee = NOBODY  # the slot that it is for
        self._senders = np.zeros(most_edges + 4 * CACHE_LINE_WORDS, np.uint32)

    def _reserve(self) -> None:
        """Makes room for the most that one vertex could get. Only the part that is used takes memory."""
        most = self._inbox.size + len(self._senders)
        if most > self._capacity:
            self._capacity = most + most // 4
            self._cells = Cells.private(self._cells.layout, self._capacity)

    def _seek(self, slot: int) -> None:
        """Goes to the first message for this slot or a later one."""
        self._move_to(bisect(self._inbox.keys, 0, self._inbox.size, slot << ROW_BITS))

    def _move_to(self, position: int) -> None:
        self._position = position
        self._addressee = self._inbox.keys[position] >> ROW_BITS if position < self._inbox.size else NOBODY

    def _take_from_inbox(self, program: Any) -> None:
        self._count = 0
        while self._addressee == self._cursor.slot:
            self._add(self._inbox.message(self._position), program)
            self._move_to(self._position + 1)

    def _pull(self, side: int, program: Any) -> None:
        """Adds what the vertex's neighbours broadcast along that side of theirs, which is its other side."""
        buffer, edges = self._buffers[side], self._cursor.edges(1 - side)
        first, end = edges.span(self._cursor.slot)
        senders, ahead = edges.neighbors, EDGES_AHEAD * (end + EDGES_AHEAD <= edges.size)
        if edges.mutated or not buffer.complete:
            first, end = 0, self._find_senders(buffer, edges, first, end)
            senders, ahead = self._senders, 0
        if first < end:
            self._add_pulled(buffer.incoming, senders, first, end, ahead, program)

    def _find_senders(self, buffer: BroadcastBuffer, edges: PartitionEdges, first: int, end: int) -> int:
        """Lists the neighbours that sent a message, and returns their number.

        Every neighbour is written to the list, and the next overwrites it unless it sent. That is several
        times faster than a branch that cannot be predicted. An edge that was removed at the last barrier was
        still there when its message was sent, and so carries it.
        """
        found, now = 0, self._cursor.superstep
        for edge in range(first, end):
            if not edges.mutated or edges.tombstones[edge] == 0 or edges.tombstones[edge] == now:
                sender = self._senders[found] = edges.neighbors[edge]
                found += 1 if buffer.complete else buffer.bitmap[sender >> 3] >> (sender & 7) & 1
        return found

    def _add(self, message: Any, program: Any) -> None:
        self._cells[self._count] = message
        self._count += 1

    def _add_pulled(self, sent: Cells, senders: Any, first: int, end: int, ahead: int, program: Any) -> None:
        shift = self._count - first
        for place in range(first, end):
            prefetch(sent, senders[place + ahead])
            self._cells[place + shift] = sent[senders[place]]
        self._count = end + shift


class CombinedMessages(Messages):
    """Keeps one message, into which it combines the others from left to right."""

    def _reserve(self) -> None:
        pass

    def _add(self, message: Any, program: Any) -> None:
        if self._count:
            message = like(self._cells, program.combine(self._cells[0], message))
        self._cells[0] = message
        self._count = 1

    def _add_pulled(self, sent: Cells, senders: Any, first: int, end: int, ahead: int, program: Any) -> None:
        prefetch(sent, senders[first + ahead])
        total = self._cells[0] if self._count else sent[senders[first]]
        for place in range(first + 1 - self._count, end):
            prefetch(sent, senders[place + ahead])
            total = like(sent, program.combine(total, sent[senders[place]]))
        self._cells[0] = total
        self._count = 1
