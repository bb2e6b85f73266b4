"""A broadcast at its sender: how it is stored, and how it is pushed along the sender's edges."""

from typing import Any

import numpy as np

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.heap import Heap
from pregel.compiler.memory import Struct, StructArray
from pregel.compiler.primitives import bit_count, lowest_bit, prefetch
from pregel.engine.messaging.broadcasts import PUSHED, BroadcastBuffer
from pregel.engine.messaging.functions import EdgeFunction
from pregel.engine.messaging.mailboxes import MailboxWriter
from pregel.engine.messaging.outbox import Outbox, Segments
from pregel.engine.states import FINISHED
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import IN_SIDE, LINE, OUT_SIDE, Cursor, PartitionEdges, bisect

FEW_EDGES = 16  # A list this short is quicker to read than to search.
BATCH = 1024  # edges
EDGES_AHEAD = 32  # between the prefetch of an edge's weight and mailbox, and their use


class Push(Struct):
    """A lone worker pushes straight into the mailboxes, if there are any. Others push into an outbox.

    It takes edges in batches. It lists each sender's span of edges, chooses the edges whose receivers want a
    message, and sends along these. Short loops let the processor wait for many reads at once, where one loop
    would wait for each.
    """

    has_edge_function: bool
    fills_outbox: bool

    def __init__(
        self,
        number: int,
        tasks: Tasks,
        cursor: Cursor,
        buffers: StructArray[BroadcastBuffer],
        segments: Segments,
        states: Any,
        edge_function: EdgeFunction | None,
        sink: Outbox | MailboxWriter,
    ) -> None:
        super().__init__(28)
        self._constants(has_edge_function=edge_function is not None, fills_outbox=isinstance(sink, Outbox))
        self.number, self.tasks, self.cursor, self.buffers = number, tasks, cursor, buffers
        self.frontier, self.segments, self.states = buffers[0].senders.frontier, segments, states
        self.sink: Any = sink
        self.heap = sink.heap if isinstance(sink, Outbox) else sink.scratch
        if edge_function is not None:
            self.edge_function = edge_function
        self.side = OUT_SIDE  # the side that is being pushed
        self.low = self.high = 0  # the range of receivers

        # The batch has this many spans and edges. They are all on `side` of the cursor's partition.
        self.spans = self.listed = 0
        self.span_senders, self.span_firsts, self.span_ends = np.zeros((3, BATCH), np.int64)
        # These describe the chosen edges.
        self.senders, self.targets = np.zeros((2, BATCH), np.uint32)
        self.positions = np.zeros(BATCH, np.int64)

    def run(self) -> None:
        """The items are the frontier's runs, for an outbox, or else ranges of the mailboxes."""
        while True:
            item = self.tasks.take()
            if item >= self.tasks.end:
                return
            if self.fills_outbox:
                row = self.sink.filled
                self.push_runs(item, item + 1, 0, self.cursor.vertices)
                self.segments.record(self.frontier.runs + item, self.number, row, self.sink.filled)
            else:
                low, high = self.sink.mailboxes.slot_range(item, self.tasks.end)
                self.push_runs(0, self.frontier.runs, low, high)

    def push_runs(self, first_run: int, end_run: int, low: int, high: int) -> None:
        """Pushes these runs' broadcasts to the receivers from `low` up to `high`."""
        cursor, frontier, self.low, self.high = self.cursor, self.frontier, low, high
        for run in range(first_run, end_run):
            partition = cursor.partition_of_chunk[frontier.chunks[run]]
            for side in range(2):
                if self.buffers[side].senders.route == PUSHED:
                    if side != self.side or partition != cursor.partition:
                        self.send_batch()
                    cursor.enter(frontier.chunks[run])
                    self.side = side
                    self.list_run(run)
        self.send_batch()

    def list_run(self, run: int) -> None:
        """Finds the range of receivers in each sender's sorted list, unless that is short."""
        frontier, senders = self.frontier, self.buffers[self.side].senders
        edges = self.cursor.edges(self.side)
        for entry in range(frontier.starts[run], frontier.starts[run + 1]):
            prefetch(edges.offsets, min(frontier.slot_ahead(entry) - edges.start, edges.vertices))
            bits = senders.bits[entry]
            while bits:
                slot = frontier.bases[entry] + lowest_bit(bits)
                first, end = edges.random_span(slot)
                if end - first > FEW_EDGES:
                    if self.low > 0:
                        first = bisect(edges.neighbors, first, end, self.low)
                    if self.high < self.cursor.vertices:
                        end = bisect(edges.neighbors, first, end, self.high)
                self.list_edges(edges, slot, first, end)
                bits &= bits - 1

    def list_edges(self, edges: PartitionEdges, sender: int, first: int, end: int) -> None:
        while first < end:
            span, count = self.spans, min(end - first, BATCH - self.listed)
            for step in range(0, count, LINE):
                prefetch(edges.neighbors, first + step)
            prefetch(edges.neighbors, first + count - 1)
            self.span_senders[span] = sender
            self.span_firsts[span], self.span_ends[span] = first, first + count
            self.spans, self.listed, first = span + 1, self.listed + count, first + count
            if self.listed == BATCH:
                self.send_batch()

    def choose(self, edges: PartitionEdges) -> int:
        """Keeps the batch's edges whose receivers want a message, and returns their number.

        Each edge is written down, and the next overwrites it if it is not wanted. That saves a branch which
        the processor could not predict.
        """
        low, high, count = self.low, self.high, 0
        for span in range(self.spans):
            sender = self.span_senders[span]
            for position in range(self.span_firsts[span], self.span_ends[span]):
                target = edges.neighbors[position]
                self.senders[count], self.targets[count] = sender, target
                if self.has_edge_function:
                    self.positions[count] = position
                count += (low <= target) & (target < high) & self.is_wanted(target) & edges.holds(position)
        self.spans = self.listed = 0
        return count

    def is_wanted(self, target: int) -> bool:
        if self.fills_outbox:
            return bool(self.states[target] < FINISHED)
        return bool(self.sink.wants(target))

    def send_batch(self) -> None:
        edges, outgoing = self.cursor.edges(self.side), self.buffers[self.side].outgoing
        count = self.choose(edges)
        for place in range(min(EDGES_AHEAD, count)):
            self.prefetch_edge(edges, place)
        for place in range(count):
            if place + EDGES_AHEAD < count:
                self.prefetch_edge(edges, place + EDGES_AHEAD)
            self.cursor.slot = sender = self.senders[place]
            self.send(self.side, outgoing[sender], self.positions[place], self.targets[place])

    def prefetch_edge(self, edges: PartitionEdges, place: int) -> None:
        if not self.fills_outbox:
            self.sink.prefetch(self.targets[place])
        if self.has_edge_function:
            prefetch(edges.weights, self.positions[place] * edges.weighted)

    def push(self, side: int, message: Any, first: int, end: int) -> None:
        """Sends at once along some edges of the vertex under the cursor."""
        edges = self.cursor.edges(side)
        for edge in range(first, end):
            if self.states[edges.neighbors[edge]] < FINISHED and edges.holds(edge):
                self.send(side, message, edge, edges.neighbors[edge])

    def send(self, side: int, message: Any, edge: int, target: int) -> None:
        if self.has_edge_function:
            delivered = self.edge_function.apply(message, side, edge)
            if delivered is not None:
                self.append(target, copy_to_heap(self.heap, self.buffers[side].outgoing, delivered))
        else:
            self.append(target, message)

    def append(self, target: int, message: Any) -> None:
        if self.fills_outbox:
            self.sink.append(target, message)
        else:
            self.sink.append_wanted(target, message)

    def repeat(self) -> None:
        slot = self.cursor.slot
        self.push(self.side, self.buffers[self.side].outgoing[slot], *self.cursor.edges(self.side).span(slot))


class Broadcaster(Struct):
    """Stores one thread's broadcasts in the buffers."""

    always_pushes: bool

    def __init__(self, copier: Push, heap: Heap, always_pushes: bool) -> None:
        """If it `always_pushes`, each broadcast is copied into the outbox as it is sent."""
        super().__init__(16)
        self._constants(always_pushes=always_pushes)
        self.cursor, self.buffers, self.copier, self.heap = copier.cursor, copier.buffers, copier, heap
        self.out_bits = self.in_bits = 0  # a bit for each sender in the current frontier entry
        self.out_edges = self.in_edges = 0  # the edges of this thread's senders, in this superstep
        self.out_senders = self.in_senders = 0

    def send(self, side: int, given: Any) -> None:
        """The buffer holds one message from each vertex, so any further ones are pushed at once."""
        slot, edges, outgoing = self.cursor.slot, self.cursor.edges(side), self.buffers[side].outgoing
        first, end = edges.random_span(slot)
        if first == end:
            return
        message, bit = copy_to_heap(self.heap, outgoing, given), 1 << (slot & 31)
        if self.always_pushes or (self.out_bits if side == OUT_SIDE else self.in_bits) & bit:
            self.copier.push(side, message, first, end)
            return
        outgoing[slot] = message
        if side == OUT_SIDE:
            self.out_bits, self.out_edges = self.out_bits | bit, self.out_edges + end - first
        else:
            self.in_bits, self.in_edges = self.in_bits | bit, self.in_edges + end - first

    def end_entry(self, entry: int) -> None:
        self.buffers[OUT_SIDE].senders.bits[entry] = self.out_bits
        self.buffers[IN_SIDE].senders.bits[entry] = self.in_bits
        self.out_senders += bit_count(self.out_bits)
        self.in_senders += bit_count(self.in_bits)
        self.out_bits = self.in_bits = 0
