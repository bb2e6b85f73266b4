"""Gathers a vertex's messages just before it computes: those in the inbox, then those that it pulls."""

from collections.abc import Iterator
from typing import Any

from pregel.compiler.memory import Cells, Collection, Struct, Table
from pregel.compiler.primitives import like, lowest_bit, prefetch
from pregel.engine.messaging.batches import ROW_BITS
from pregel.engine.messaging.broadcasts import BroadcastBuffer
from pregel.engine.messaging.outbox import SortedBatch
from pregel.engine.topology.edges import SIDES, Cursor, PartitionEdges, bisect

EDGES_AHEAD = 160  # edges between a prefetch and the read that it serves
BLOCK = 32  # edges that are checked for messages at once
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
        count = len(self)
        if not -count <= index < count:
            raise IndexError("index out of range")
        return self._cells[index + count * (index < 0)]

    def _span(self) -> tuple[int, int]:
        return 0, self._count

    def _item(self, position: int) -> Any:
        return self._cells[position]


class SenderFilter(Struct):
    """Finds which edges of a block carry a broadcast, and remembers the last block for the next vertices.

    A bit for each edge, found without a branch or a store, is several times faster than a test of each edge
    that the processor cannot predict.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first = -1  # the block's first edge
        self.bits = 0

    def bits_of(self, buffer: BroadcastBuffer, edges: PartitionEdges, first: int, superstep: int) -> int:
        """An edge removed at the last barrier was there when its message was sent, and so carries it."""
        if first != self.first:
            sent, senders, bitmap = buffer.incoming, edges.neighbors, buffer.bitmap
            count, bits = BLOCK if first + BLOCK <= edges.size else edges.size - first, 0
            for place in range(count):
                sender = senders[first + place]
                bit = bitmap[sender >> 5] >> (sender & 31) & 1
                prefetch(sent, sender * bit)
                bits |= bit << place
            if edges.mutated:
                for place in range(count):
                    tombstone = edges.tombstones[first + place]
                    bits &= ~((tombstone != 0 and tombstone != superstep) << place)
            self.first, self.bits = first, bits
        return self.bits


class Messages(Items):
    """What the computing vertex received, in an array that its thread reuses for every vertex.

    A thread visits a chunk's vertices in the order of their slots, and so reads the inbox from left to right.

    Pulling stops at the first block of edges that brings a message, and goes on only if the program reads
    past those. A loop that breaks once it has what it needs skips most edges, as a bottom-up search does.
    """

    def __init__(
        self, cursor: Cursor, inbox: SortedBatch, buffers: Table[BroadcastBuffer], most_edges: int
    ) -> None:
        super().__init__(Cells.private(inbox.rows.layout))
        self._cursor, self._inbox, self._buffers = cursor, inbox, buffers
        self._filters = Table([SenderFilter() for _ in SIDES])
        self._most_edges = most_edges
        self._capacity = 1
        self._position = 0  # of the next message in the inbox
        self._addressee = NOBODY  # the slot that it is for
        self._side = self._end_side = 0  # the sides whose broadcasts are still to be pulled
        self._edge = 0  # where pulling goes on in the first of them

    def __len__(self) -> int:
        return self._extend(self._count)

    def __iter__(self) -> Iterator[Any]:
        return map(self._item, range(len(self)))

    def _extend(self, end: int) -> int:
        if self._side < self._end_side:
            self._pull(0, False)
        return self._count

    def _reserve(self) -> None:
        """Makes room for the most that one vertex could get. Only the part that is used takes memory."""
        most = self._inbox.size + self._most_edges
        if most > self._capacity:
            self._capacity = most + most // 4
            self._cells = Cells.private(self._cells.layout, self._capacity)

    def _seek(self, slot: int) -> None:
        """Goes to the first message for this slot or a later one."""
        self._move_to(bisect(self._inbox.keys, 0, self._inbox.size, slot << ROW_BITS))
        self._filters[0].first = self._filters[1].first = -1

    def _move_to(self, position: int) -> None:
        self._position = position
        self._addressee = self._inbox.keys[position] >> ROW_BITS if position < self._inbox.size else NOBODY

    def _take_from_inbox(self, program: Any) -> None:
        self._count = 0
        while self._addressee == self._cursor.slot:
            self._add(self._inbox.message(self._position), program)
            self._move_to(self._position + 1)

    def _take_broadcasts(self, first_side: int, end_side: int, program: Any) -> None:
        self._side, self._end_side, self._edge = first_side, end_side, 0
        self._pull(0, True)

    def _pull(self, program: Any, lazily: bool) -> None:
        """Adds what the vertex's neighbours broadcast along a side of theirs, which is its other side."""
        while self._side < self._end_side:
            buffer, edges = self._buffers[self._side], self._cursor.edges(1 - self._side)
            sent, senders, sender_filter = buffer.incoming, edges.neighbors, self._filters[self._side]
            first, end = edges.span(self._cursor.slot)
            first = first if first > self._edge else self._edge
            if buffer.complete and not edges.mutated:
                first = self._add_every(sent, edges, first, end, program)
            while first < end:
                if lazily and self._count:
                    self._edge = first
                    return
                block_end = (first | BLOCK - 1) + 1
                stop = block_end if block_end < end else end
                bits = sender_filter.bits_of(buffer, edges, block_end - BLOCK, self._cursor.superstep)
                bits = bits >> (first & BLOCK - 1) & (1 << stop - first) - 1
                while bits:
                    self._add(sent[senders[first + lowest_bit(bits)]], program)
                    bits &= bits - 1
                first = stop
            self._side, self._edge = self._side + 1, 0

    def _add(self, message: Any, program: Any) -> None:
        self._cells[self._count] = message
        self._count += 1

    def _add_every(self, sent: Cells, edges: PartitionEdges, first: int, end: int, program: Any) -> int:
        """A shortcut for when every edge carries a message. Returns the first edge that it leaves."""
        return first


class CombinedMessages(Messages):
    """Keeps one message, into which it combines all the others from left to right."""

    def _reserve(self) -> None:
        pass

    def _extend(self, end: int) -> int:
        return end

    def _take_broadcasts(self, first_side: int, end_side: int, program: Any) -> None:
        self._side, self._end_side, self._edge = first_side, end_side, 0
        self._pull(program, False)

    def _add(self, message: Any, program: Any) -> None:
        if self._count:
            message = like(self._cells, program.combine(self._cells[0], message))
        self._cells[0] = message
        self._count = 1

    def _add_every(self, sent: Cells, edges: PartitionEdges, first: int, end: int, program: Any) -> int:
        if first < end:
            senders, ahead = edges.neighbors, EDGES_AHEAD * (end + EDGES_AHEAD <= edges.size)
            prefetch(sent, senders[first + ahead])
            total = self._cells[0] if self._count else sent[senders[first]]
            for place in range(first + 1 - self._count, end):
                prefetch(sent, senders[place + ahead])
                total = like(sent, program.combine(total, sent[senders[place]]))
            self._cells[0] = total
            self._count = 1
        return end
