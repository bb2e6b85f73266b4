"""`send_to_neighbors` stores one message for each sender. How those travel is decided once all have computed.

Where the senders of the whole graph have few edges, each pushes its message along them. Otherwise the message
stays where it is, and in the next superstep every vertex pulls along its own edges. This is the choice of
Beamer's direction-optimising search, and of Ligra.
"""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.compiler.memory import Cells, Struct
from pregel.engine.frontier import VertexSet
from pregel.engine.messaging.batches import VertexRows
from pregel.program.values import Layout

NOTHING, PUSHED, PULLED = range(3)


class Senders(Struct):
    """The vertices that have broadcast along one side's edges, and the route of their messages."""

    def __init__(self, frontier: VertexSet, vertices: int, edges: int) -> None:
        super().__init__(16)
        self.frontier, self.edges = frontier, edges  # `edges` counts all the worker's edges on this side.
        self.bits = np.zeros(frontier.capacity, np.uint32)  # by frontier entry: a bit for each sender
        self.covered = 0  # how many edges the senders have
        self.route = NOTHING
        self.complete = 0  # whether every edge of the whole graph carries a message
        self.bitmap_words = (vertices >> 5) + 1
        self.bitmap = np.zeros(self.bitmap_words, np.uint32)  # for a pull: a bit for each slot

    def flag(self) -> None:
        for word in range(self.bitmap_words):
            self.bitmap[word] = 0
        for entry in range(self.frontier.entries):
            self.bitmap[self.frontier.bases[entry] >> 5] |= self.bits[entry]


class BroadcastBuffer(Struct):
    """One side's messages, by slot. The system gives them memory only as they are written.

    Vertices write `outgoing`. With a combiner, its messages are in the mailboxes before vertices write again.
    Other programs pull while they compute, so they read a second buffer, and the two swap at the barrier.
    """

    def __init__(self, layout: Layout, vertices: int, senders: Senders, combines: bool) -> None:
        super().__init__(4)
        self.senders, self.outgoing = senders, Cells(layout, vertices)
        self.incoming = self.outgoing if combines else Cells(layout, vertices)

    def outgoing_of(self, slots: NDArray[np.uint32]) -> VertexRows:
        """Copies the messages that these vertices have broadcast. Those that sent none are left out."""
        if self.senders.covered < self.senders.edges:
            flags = np.unpackbits(np.asarray(self.senders.bitmap).view(np.uint8), bitorder="little")
            slots = slots[flags.view(np.bool_)[slots]]
        rows = np.empty((len(slots), self.outgoing.layout.width), np.int64)
        _gather(read_only(slots), self.outgoing.words, rows)
        return VertexRows(slots, rows)

    def accept(self, received: list[VertexRows], complete: bool) -> None:
        """Makes all workers' broadcasts ready to be pulled."""
        senders, bitmap = self.senders, np.asarray(self.senders.bitmap)
        if received and senders.route != PULLED:
            senders.route, bitmap[:] = PULLED, 0
        if senders.route == PULLED:
            senders.complete = int(complete)
            self.outgoing, self.incoming = self.incoming, self.outgoing
        for part in received:
            scatter(part, self.incoming.words, None if complete else bitmap)
        if received and complete:
            bitmap[:] = 0xFFFFFFFF


def scatter(part: VertexRows, buffer: NDArray[np.int64], bitmap: NDArray[np.uint32] | None = None) -> None:
    """Writes each row at its slot in `buffer`, several times faster than numpy's indexing does."""
    bitmap = np.zeros(0, np.uint32) if bitmap is None else bitmap
    _scatter(read_only(part.slots), read_only(part.rows), buffer, bitmap)


@kernel
def _scatter(
    slots: NDArray[np.uint32], rows: NDArray[np.int64], buffer: NDArray[np.int64], bitmap: NDArray[np.uint32]
) -> None:
    for word in range(rows.shape[1]):
        for index in range(len(slots)):
            buffer[slots[index], word] = rows[index, word]
    if len(bitmap):
        for slot in slots:
            bitmap[slot >> 5] |= 1 << (slot & 31)


@kernel
def _gather(slots: NDArray[np.uint32], buffer: NDArray[np.int64], rows: NDArray[np.int64]) -> None:
    for word in range(rows.shape[1]):
        for index in range(len(slots)):
            rows[index, word] = buffer[slots[index], word]
