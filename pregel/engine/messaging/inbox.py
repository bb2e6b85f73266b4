"""Gathers one vertex's messages: those in a sorted inbox, and then those that it pulls."""

from collections.abc import Iterator
from typing import Any

from pregel.compiler.arrays import copy_to_heap, prefetch_arrays, writable
from pregel.compiler.gather import LANES, gather_bits
from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import Cells, Collection, Struct, StructArray
from pregel.compiler.primitives import lowest_bit, prefetch, prefetch_stream
from pregel.engine.messaging.batches import ROW_BITS, SMALL_BATCH
from pregel.engine.messaging.broadcasts import PULLED, BroadcastBuffer
from pregel.engine.messaging.functions import CombineFunction, EdgeFunction
from pregel.engine.messaging.outbox import SortedBatch
from pregel.engine.topology.edges import IN_SIDE, LINE, OUT_SIDE, SIDES, Cursor, PartitionEdges, bisect

EDGES_AHEAD = 160  # edges between a prefetch and the read that it serves
STREAM_AHEAD = 1024  # how far ahead the edges themselves are prefetched
ARRAYS_AHEAD = 5  # how far ahead a message's arrays are prefetched; they take many cache lines
BLOCK = LANES  # edges that are checked for messages at once
END_OF_INBOX = 1 << 32  # a slot beyond every vertex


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

    def __contains__(self, wanted: Any) -> bool:
        for item in self:  # noqa: SIM110  (The engine's own code is compiled as it is written.)
            if item == wanted:
                return True
        return False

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
    """Finds which edges of a block carry a broadcast, and remembers that for the block's other vertices.

    Computing a bit mask without branches is several times faster than an unpredictable test of each edge.
    """

    def __init__(self) -> None:
        super().__init__()
        self.block = self.next_block = -1  # each as the position of its first edge
        self.bits = self.next_bits = 0
        self.delivery = 0

    def begin_chunk(self, delivery: int) -> None:
        self.block, self.next_block, self.delivery = -1, -1, delivery

    def senders_among(self, buffer: BroadcastBuffer, edges: PartitionEdges, first: int, end: int) -> int:
        """A bit for each edge from `first` up to `end`, or up to the end of its block if that is sooner."""
        block = first & -BLOCK
        if block != self.block:
            self.bits = self.next_bits if block == self.next_block else self._find(buffer, edges, block)
            self.block = block
        return self.bits >> first - block & (1 << (end - first if end - first < BLOCK else BLOCK)) - 1

    def look_ahead(self, buffer: BroadcastBuffer, edges: PartitionEdges, weights_too: bool) -> None:
        """Starts to fetch the messages of the next block, while those of this one are read."""
        block = self.block + BLOCK
        if block != self.next_block and block < edges.size:
            self.next_block = block
            self.next_bits = bits = self._find(buffer, edges, block)
            while bits:
                prefetch(buffer.incoming, edges.neighbors[block + lowest_bit(bits)])
                if weights_too:
                    prefetch(edges.weights, block + lowest_bit(bits))
                bits &= bits - 1

    def _find(self, buffer: BroadcastBuffer, edges: PartitionEdges, block: int) -> int:
        """An edge removed at the last barrier was there when its message was sent, and so carries it."""
        count = BLOCK if block + BLOCK <= edges.size else edges.size - block
        prefetch_stream(edges.neighbors, block + STREAM_AHEAD)
        prefetch_stream(edges.neighbors, block + STREAM_AHEAD + LINE)
        if count == BLOCK:  # Given a constant, LLVM need not test each lane for being in use.
            bits = gather_bits(buffer.senders.bitmap, edges.neighbors, block, BLOCK)
        else:
            bits = gather_bits(buffer.senders.bitmap, edges.neighbors, block, count)
        if edges.mutated:
            for place in range(count):
                tombstone = edges.tombstones[block + place]
                bits &= ~((tombstone != 0 and tombstone != self.delivery) << place)
        return bits


class Messages(Items):
    """Without a combiner: what the computing vertex received, in an array that its thread reuses.

    A thread visits a chunk's vertices in the order of their slots, and so reads the inbox from left to right.

    Pulling stops at the first message, and goes on only if the program reads past it. A loop that breaks
    once it has what it needs thus skips most edges, as a bottom-up search does.
    """

    _has_edge_function: bool
    _holds_arrays: bool

    def __init__(
        self,
        cursor: Cursor,
        inbox: SortedBatch,
        buffers: StructArray[BroadcastBuffer],
        edge_function: EdgeFunction | None,
        scratch: ScratchHeap,
    ) -> None:
        layout = inbox.rows.layout
        super().__init__(Cells.private(layout))
        self._constants(_has_edge_function=edge_function is not None, _holds_arrays=bool(layout.arrays))
        self._cursor, self._inbox, self._buffers, self._scratch = cursor, inbox, buffers, scratch
        if edge_function is not None:
            self._edge_function = edge_function
        self._filters = StructArray([SenderFilter() for _ in SIDES])
        self._capacity = 1
        self._position = 0  # of the next message in the inbox
        self._target = END_OF_INBOX  # the slot that this message is for
        self._first_side = self._end_side = 0  # the range of sides whose broadcasts are pulled
        self._side = self._edge = 0  # where pulling resumes for this vertex

    def __len__(self) -> int:
        return self._extend(self._count)

    def __iter__(self) -> Iterator[Any]:
        """Python may keep a message for longer than its arrays last, and so gets copies of those."""
        return map(self._cells.layout.frozen_copy, map(self._item, range(len(self))))

    def _extend(self, end: int) -> int:
        while self._side < self._end_side:
            edges = self._cursor.edges(1 - self._side)
            first, stop = edges.span(self._cursor.slot)
            self._pull(self._side, edges, first if first > self._edge else self._edge, stop)
            self._side, self._edge = self._side + 1, 0
        return self._count

    def _reserve(self, max_edges: int) -> None:
        """Allocates for the most messages that a vertex could get. Unused pages take no memory."""
        capacity = max(self._inbox.size, SMALL_BATCH) + max_edges
        if capacity > self._capacity:
            self._capacity = capacity + capacity // 4
            self._cells = Cells.private(self._cells.layout, self._capacity)

    def _seek(self, slot: int) -> None:
        """Goes to the first message for this slot or a later one."""
        self._move_to(bisect(self._inbox.keys, 0, self._inbox.size, slot << ROW_BITS))
        self._begin_pulling()

    def _begin_pulling(self) -> None:
        self._first_side = OUT_SIDE + (self._buffers[OUT_SIDE].senders.route != PULLED)
        self._end_side = IN_SIDE + (self._buffers[IN_SIDE].senders.route == PULLED)
        for side in range(2):
            self._filters[side].begin_chunk(self._cursor.delivery)

    def _move_to(self, position: int) -> None:
        self._position = position
        self._target = self._inbox.keys[position] >> ROW_BITS if position < self._inbox.size else END_OF_INBOX

    def _take_from_inbox(self) -> None:
        self._count = 0
        if self._holds_arrays:
            self._scratch.flip()
        while self._target == self._cursor.slot:
            self._add(self._inbox.message(self._position))
            self._move_to(self._position + 1)

    def _pull_first(self) -> None:
        """Pulls until the vertex has one message, or has no more edges."""
        self._side, self._edge = self._first_side, 0
        while self._count == 0 and self._side < self._end_side:
            buffer, edges = self._buffers[self._side], self._cursor.edges(1 - self._side)
            sender_filter = self._filters[self._side]
            first, end = edges.span(self._cursor.slot)
            while first < end:
                bits = 1
                if not buffer.senders.complete or edges.mutated:
                    bits = sender_filter.senders_among(buffer, edges, first, end)
                    if end - first < LINE:
                        sender_filter.look_ahead(buffer, edges, False)  # The next vertices need that block.
                if bits:
                    first += lowest_bit(bits)
                    self._receive(buffer.incoming[edges.neighbors[first]], 1 - self._side, first)
                    first = self._edge = first + 1
                    if self._count:
                        return
                else:
                    first = (first | BLOCK - 1) + 1
            self._edge = 0
            self._side += 1

    def _pull(self, side: int, edges: PartitionEdges, first: int, end: int) -> None:
        """Pulls along these edges. `side` is the senders' side, so `edges` is the opposite one."""
        buffer, sender_filter = self._buffers[side], self._filters[side]
        sent, senders = buffer.incoming, edges.neighbors
        while first < end:
            bits = sender_filter.senders_among(buffer, edges, first, end)
            sender_filter.look_ahead(buffer, edges, self._has_edge_function and edges.weighted)
            while bits:
                position = first + lowest_bit(bits)
                self._receive(sent[senders[position]], 1 - side, position)
                bits &= bits - 1
            first = (first | BLOCK - 1) + 1

    def _receive(self, message: Any, side: int, position: int) -> None:
        """Adds what a broadcast delivers along one of the vertex's edges."""
        if self._has_edge_function:
            delivered = self._edge_function.apply(message, side, position)
            if delivered is not None:
                self._add(copy_to_heap(self._scratch, self._cells, delivered))
        else:
            self._add(message)

    def _add(self, message: Any) -> None:
        self._cells[self._count] = message
        self._count += 1


class CombinedMessages(Messages):
    """Keeps one message, into which it combines all the others from left to right."""

    _adds_in_place: bool
    _stops_at_first: bool

    def _combine_with(self, combiner: CombineFunction) -> None:
        layout, builtin = self._cells.layout, combiner.builtin
        self._constants(_adds_in_place=builtin == "add" and layout.is_array and layout.kind is float)
        self._constants(_stops_at_first=builtin == "first")
        self._combiner = combiner

    def _take_broadcasts(self) -> None:
        if self._stops_at_first:
            self._pull_first()
            return
        for side in range(self._first_side, self._end_side):
            buffer, edges = self._buffers[side], self._cursor.edges(1 - side)
            if not buffer.senders.complete or edges.mutated:
                first, end = edges.span(self._cursor.slot)
                self._pull(side, edges, first, end)
            else:
                self._pull_every(buffer.incoming, 1 - side)

    def _add(self, message: Any) -> None:
        if self._count:
            message = copy_to_heap(self._scratch, self._cells, self._combiner.apply(self._cells[0], message))
        self._cells[0] = message
        self._count = 1
        if self._holds_arrays:
            self._scratch.flip()

    def _pull_every(self, sent: Cells, side: int) -> None:
        """The quicker way for when every edge on this side of the vertex carries a message."""
        edges = self._cursor.edges(side)
        place, end = edges.span(self._cursor.slot)
        if place == end:
            return
        senders, ahead = edges.neighbors, EDGES_AHEAD * (end + EDGES_AHEAD <= edges.size)
        prefetch_stream(senders, place + STREAM_AHEAD)
        if self._has_edge_function:
            while place < end and (self._count == 0 or edges.mutated):
                prefetch(sent, senders[place + ahead])
                if edges.holds(place):
                    self._receive(sent[senders[place]], side, place)
                place += 1
            if place == end:
                return
            total = self._cells[0]
        else:
            prefetch(sent, senders[place + ahead])
            total = self._cells[0] if self._count else sent[senders[place]]
            place += 1 - self._count
        if self._adds_in_place:
            total = copy_to_heap(self._scratch, self._cells, total)
            self._scratch.flip()
        while place + LINE <= end:
            prefetch_stream(senders, place + STREAM_AHEAD)
            for step in range(LINE):
                total = self._fold(total, sent, side, place + step, ahead)
            place += LINE
        prefetch_stream(senders, place + STREAM_AHEAD)
        for step in range(end - place & LINE - 1):
            total = self._fold(total, sent, side, place + step, ahead)
        self._cells[0] = total
        self._count = 1

    def _fold(self, total: Any, sent: Cells, side: int, position: int, ahead: int) -> Any:
        """Combines one edge's message into a total that stays in registers."""
        senders = self._cursor.edges(side).neighbors
        prefetch(sent, senders[position + ahead])
        prefetch_arrays(sent[senders[position + (ARRAYS_AHEAD if ahead else 0)]])
        if self._has_edge_function:
            message = self._edge_function.apply(sent[senders[position]], side, position)
            if message is None:
                return total
        else:
            message = sent[senders[position]]
        if self._adds_in_place and self._was_added(total, message):
            return total
        if self._has_edge_function:
            combined = self._combiner.apply(total, copy_to_heap(self._scratch, self._cells, message))
        else:
            combined = self._combiner.apply(total, message)
        total = copy_to_heap(self._scratch, self._cells, combined)
        if self._holds_arrays:
            self._scratch.flip()
        return total

    def _was_added(self, total: Any, message: Any) -> bool:
        """Adds in place, since allocating `a + b` costs more than the additions. False if lengths differ."""
        items = writable(total)
        if len(message) != len(items):
            return False
        for index in range(len(items)):
            items[index] += message[index]
        return True
