"""A broadcast at its sender: how it is stored, and how it is pushed along the sender's edges."""

from typing import Any

from pregel.compiler.arrays import kept
from pregel.compiler.heap import Heap
from pregel.compiler.memory import Struct, Table
from pregel.compiler.primitives import lowest_bit
from pregel.engine.frontier import ENTRIES_AHEAD
from pregel.engine.messaging.broadcasts import PUSHED, BroadcastBuffer
from pregel.engine.messaging.functions import EdgeFunction
from pregel.engine.messaging.mailboxes import MailboxWriter
from pregel.engine.messaging.outbox import Outbox, Segments
from pregel.engine.states import FINISHED
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import IN_SIDE, OUT_SIDE, Cursor, bisect

FEW_ENTRIES = 2048  # The first edges of a frontier this small stay in the cache until they are pushed.


class Push(Struct):
    """A lone worker pushes straight into the mailboxes, if there are any. Others push into an outbox."""

    has_edge_function: bool
    skips_finished: bool
    fills_outbox: bool

    def __init__(
        self,
        number: int,
        tasks: Tasks,
        cursor: Cursor,
        buffers: Table[BroadcastBuffer],
        segments: Segments,
        states: Any,
        edge_function: EdgeFunction | None,
        sink: Outbox | MailboxWriter,
    ) -> None:
        super().__init__(16)
        self._constants(has_edge_function=edge_function is not None, fills_outbox=isinstance(sink, Outbox))
        self._constants(skips_finished=self.has_edge_function or self.fills_outbox)
        self.number, self.tasks, self.cursor, self.buffers = number, tasks, cursor, buffers
        self.frontier, self.segments, self.states = buffers[0].senders.frontier, segments, states
        self.sink: Any = sink
        self.heap = sink.heap if isinstance(sink, Outbox) else sink.scratch
        if edge_function is not None:
            self.edge_function = edge_function
        self.side = OUT_SIDE  # the one that is being pushed

    def run(self) -> None:
        """The items are the frontier's runs, for an outbox, or else shares of the mailboxes."""
        while True:
            item = self.tasks.take()
            if item >= self.tasks.end:
                return
            if self.fills_outbox:
                row = self.sink.filled
                self.push_run(item, 0, self.cursor.vertices)
                self.segments.record(self.frontier.runs + item, self.number, row, self.sink.filled)
            else:
                low, high = self.sink.mailboxes.share(item, self.tasks.end)
                for run in range(self.frontier.runs):
                    self.push_run(run, low, high)

    def push_run(self, run: int, low: int, high: int) -> None:
        """Pushes to the receivers from `low` up to `high`, which it finds in each sender's sorted list."""
        cursor, frontier, end_entry = self.cursor, self.frontier, self.frontier.starts[run + 1]
        cursor.enter(frontier.chunks[run])
        for side in range(2):
            buffer, edges, self.side = self.buffers[side], cursor.edges(side), side
            for entry in range(frontier.starts[run], end_entry * (buffer.senders.route == PUSHED)):
                ahead = entry + ENTRIES_AHEAD
                if ahead < end_entry and buffer.senders.bits[ahead]:
                    edges.prefetch_edges(frontier.bases[ahead] + lowest_bit(buffer.senders.bits[ahead]))
                bits = buffer.senders.bits[entry]
                while bits:
                    cursor.slot = slot = frontier.bases[entry] + lowest_bit(bits)
                    first, end = edges.span(slot)
                    if low > 0:
                        first = bisect(edges.neighbors, first, end, low)
                    if high < cursor.vertices:
                        end = bisect(edges.neighbors, first, end, high)
                    self.push(side, buffer.outgoing[slot], first, end)
                    bits &= bits - 1

    def push(self, side: int, message: Any, first: int, end: int) -> None:
        edges = self.cursor.edges(side)
        for edge in range(first, end):
            target = edges.neighbors[edge]
            if (self.skips_finished and self.states[target] >= FINISHED) or not edges.holds(edge):
                continue
            if self.has_edge_function:
                delivered = self.edge_function.apply(message, side, edge)
                if delivered is not None:
                    self.sink.append(target, kept(self.heap, self.buffers[side].outgoing, delivered))
            else:
                self.sink.append(target, message)

    def repeat(self) -> None:
        slot = self.cursor.slot
        self.push(self.side, self.buffers[self.side].outgoing[slot], *self.cursor.edges(self.side).span(slot))


class Broadcaster(Struct):
    """One thread's way into the broadcast buffers."""

    always_pushes: bool

    def __init__(self, copier: Push, heap: Heap, always_pushes: bool) -> None:
        """If it `always_pushes`, each broadcast is copied into the outbox as it is sent."""
        super().__init__(16)
        self._constants(always_pushes=always_pushes)
        self.cursor, self.buffers, self.copier, self.heap = copier.cursor, copier.buffers, copier, heap
        self.out_bits = self.in_bits = 0  # who has sent, in the frontier's entry that is computing
        self.out_edges = self.in_edges = 0  # how many this thread's senders have, in this superstep

    def send(self, side: int, given: Any) -> None:
        """The buffer has room for one message from each vertex, so any further ones are pushed at once."""
        slot, edges, outgoing = self.cursor.slot, self.cursor.edges(side), self.buffers[side].outgoing
        first, end = edges.span(slot)
        if first == end:
            return
        message, bit = kept(self.heap, outgoing, given), 1 << (slot & 31)
        if self.always_pushes or (self.out_bits if side == OUT_SIDE else self.in_bits) & bit:
            self.copier.push(side, message, first, end)
            return
        outgoing[slot] = message
        if side == OUT_SIDE:
            self.out_bits, self.out_edges = self.out_bits | bit, self.out_edges + end - first
        else:
            self.in_bits, self.in_edges = self.in_bits | bit, self.in_edges + end - first
        if self.copier.frontier.entries < FEW_ENTRIES:
            edges.prefetch_edges(slot)

    def end_entry(self, entry: int) -> None:
        self.buffers[OUT_SIDE].senders.bits[entry] = self.out_bits
        self.buffers[IN_SIDE].senders.bits[entry] = self.in_bits
        self.out_bits = self.in_bits = 0
