"""`send_to_neighbors` stores one message for each sender. How those travel is decided once all have computed.

Where the senders of the whole graph have few edges, the message is pushed: copied into the outbox once for
each edge. Otherwise it stays where it is, and in the next superstep every vertex pulls along its own edges.
This is the choice of Beamer's direction-optimising search, and of Ligra.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.arrays import kept
from pregel.compiler.cache import kernel, read_only
from pregel.compiler.heap import Heap
from pregel.compiler.memory import Cells, Struct, Table
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.messaging.edge_functions import EdgeFunction
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.states import FINISHED
from pregel.engine.topology.edges import IN_SIDE, OUT_SIDE, Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.program.values import Layout

SENDERS_AHEAD = 2  # between the prefetch of a sender's edges and their push


class BroadcastBuffer(Struct):
    """The broadcasts along one side's edges, in one copy that all of a worker's threads share.

    A superstep writes `outgoing` and reads `incoming`, and the two swap at the barrier. Both go by slot and
    span the whole graph. The system gives them memory only as they are written.
    """

    _slots: range  # the worker's own

    def __init__(self, layout: Layout, partitions: Partitions, side: int) -> None:
        super().__init__()
        vertices, self.chunks = partitions.graph.vertices, len(partitions.partition_of_chunk)
        self.outgoing, self.incoming = Cells(layout, vertices), Cells(layout, vertices)
        self.edges = sum(len(sides[side].neighbors) for sides in partitions.sides)  # all the worker's
        vars(self).update(_slots=partitions.slots)

        # A chunk lists its senders in `senders`, from its own first slot up to `sender_ends[chunk]`.
        self.senders = np.zeros(vertices, np.uint32)
        self.chunk_starts = partitions.chunk_starts
        self.sender_ends = np.zeros(self.chunks, np.int64)
        self.chunk_edges = np.zeros(self.chunks, np.int64)  # how many edges each chunk's senders have
        self.covered = 0  # their sum, once all have computed. It is 0 again if they are pushed.
        self.is_pushed = 0
        self.flags = np.zeros(vertices + -vertices % 32, np.uint8)  # by slot: who has left one to be pulled

        # These describe `incoming`. The bitmap is eight times smaller than the flags, and so stays in cache.
        self.complete = False  # whether every edge of the graph carries a message
        self.bitmap = np.zeros(0, np.uint32)  # a bit for each slot, set if that vertex sent one

    def count_edges(self) -> int:
        covered = 0
        for chunk in range(self.chunks):
            covered += self.chunk_edges[chunk]
        self.covered = covered
        return covered

    def covers_every_edge(self) -> bool:
        return self.covered == self.edges

    def leave_to_be_pulled(self) -> None:
        if self.covers_every_edge():
            np.asarray(self.flags)[self._slots.start : self._slots.stop] = 1
        else:
            starts, ends, senders = map(read_only, (self.chunk_starts, self.sender_ends, self.senders))
            _flag_senders(starts, ends, senders, np.asarray(self.flags))

    def outgoing_of(self, slots: NDArray[np.uint32]) -> VertexRows:
        """A copy of what those of these vertices that broadcast have left to be pulled."""
        if not self.covers_every_edge():
            slots = slots[np.asarray(self.flags).view(np.bool_)[slots]]
        return VertexRows(slots, self.outgoing.words.take(slots, axis=0))

    def swap(self, received: list[VertexRows], complete: bool) -> bool:
        """Makes all workers' broadcasts ready to be pulled. Returns whether there are any."""
        if not (received or self.covered):
            return False
        self.complete, self.covered = complete, 0
        self.outgoing, self.incoming = self.incoming, self.outgoing
        flags = np.asarray(self.flags)
        for part in received:
            scatter(part, self.incoming.words, None if complete else flags)
        if complete:
            self.bitmap = np.full(len(flags) // 32, -1).astype(np.uint32)
        else:
            self.bitmap = np.packbits(flags, bitorder="little").view(np.uint32)
        flags[self._slots.start : self._slots.stop] = 0
        if received and not complete:
            flags[:] = 0
        return True


class Broadcaster(Struct):
    """One thread's way into the buffer of the out side."""

    side = OUT_SIDE

    has_edge_function: bool
    always_pushes: bool

    def __init__(
        self,
        cursor: Cursor,
        buffers: Table[BroadcastBuffer],
        outbox: Outbox,
        heap: Heap,
        states: Any,
        edge_function: EdgeFunction | None,
        always_pushes: bool,
    ) -> None:
        """If it `always_pushes`, it does so as each broadcast is sent."""
        super().__init__()
        self._constants(has_edge_function=edge_function is not None, always_pushes=always_pushes)
        self.cursor, self.buffer, self.outbox, self.heap = cursor, buffers[self.side], outbox, heap
        self.states = states
        self.last_sender = self.sender_end = self.edge_count = 0  # in the chunk that is computing
        self.pushing = 0  # whether it is pushing a chunk's broadcasts, which a failure's replay must know
        if edge_function is not None:
            self.edge_function = edge_function

    def begin_chunk(self, first_slot: int) -> None:
        self.last_sender, self.sender_end, self.edge_count = -1, first_slot, 0

    def send(self, given: Any) -> None:
        """The buffer has room for one message from each vertex, so any further ones are pushed at once."""
        buffer, slot = self.buffer, self.cursor.slot
        first, end = self.cursor.edges(self.side).span(slot)
        if first == end:
            return
        message = kept(self.heap, buffer.outgoing, given)
        if self.always_pushes or slot == self.last_sender:
            self.push(message)
        else:
            buffer.outgoing[slot] = message
            buffer.senders[self.sender_end] = self.last_sender = slot
            self.sender_end += 1
            self.edge_count += end - first

    def end_chunk(self) -> None:
        self.buffer.sender_ends[self.cursor.chunk] = self.sender_end
        self.buffer.chunk_edges[self.cursor.chunk] = self.edge_count

    def push_chunk(self, first_slot: int) -> None:
        buffer, end = self.buffer, self.buffer.sender_ends[self.cursor.chunk]
        self.pushing = 1
        for place in range(first_slot, end if buffer.is_pushed else first_slot):
            if place + SENDERS_AHEAD < end:
                self.cursor.edges(self.side).prefetch_edges(buffer.senders[place + SENDERS_AHEAD])
            self.cursor.slot = slot = buffer.senders[place]
            self.push(buffer.outgoing[slot])
        self.pushing = 0

    def push(self, message: Any) -> None:
        """A target that is known to have finished gets nothing, since it would drop the message anyway."""
        edges, outbox = self.cursor.edges(self.side), self.outbox
        edge, end = edges.span(self.cursor.slot)
        while edge < end:
            target = edges.neighbors[edge]
            if self.states[target] < FINISHED and edges.holds(edge):
                if self.has_edge_function:
                    delivered = self.edge_function.apply(message, self.side, edge)
                    if delivered is not None:
                        outbox.append(target, kept(outbox.heap, outbox.rows, delivered))
                else:
                    outbox.append(target, message)
            edge += 1


class InBroadcaster(Broadcaster):
    side = IN_SIDE


@kernel
def _flag_senders(
    chunk_starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    senders: NDArray[np.uint32],
    flags: NDArray[np.uint8],
) -> None:
    for chunk in range(len(ends)):
        for place in range(chunk_starts[chunk], ends[chunk]):
            flags[senders[place]] = 1


def scatter(part: VertexRows, buffer: NDArray[np.int64], flags: NDArray[np.uint8] | None = None) -> None:
    """Writes each row at its slot in `buffer`, several times faster than numpy's indexing does."""
    _scatter(
        read_only(part.slots), read_only(part.rows), buffer, np.zeros(0, np.uint8) if flags is None else flags
    )


@kernel
def _scatter(
    slots: NDArray[np.uint32], rows: NDArray[np.int64], buffer: NDArray[np.int64], flags: NDArray[np.uint8]
) -> None:
    for index in range(len(slots)):
        for word in range(rows.shape[1]):
            buffer[slots[index], word] = rows[index, word]
        if len(flags):
            flags[slots[index]] = 1
