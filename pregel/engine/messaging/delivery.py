"""The tasks that take single messages from the outboxes, and pulled ones from their senders."""

import numpy as np

from pregel.compiler.memory import Struct, StructArray
from pregel.compiler.primitives import lowest_bit, prefetch
from pregel.engine.frontier import VertexSet
from pregel.engine.messaging.batches import ROW_BITS, ROW_MASK
from pregel.engine.messaging.broadcasts import PULLED, BroadcastBuffer
from pregel.engine.messaging.inbox import CombinedMessages
from pregel.engine.messaging.mailboxes import MailboxWriter
from pregel.engine.messaging.outbox import Outbox, Segments, SortedBatch
from pregel.engine.states import FINISHED
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import FIRST_EDGES_AHEAD, Cursor, PartitionEdges, shell_sort

BLOCK = 32  # messages that a thread filters at once by their targets
FOUND = 64  # senders whose messages are fetched before any is read


class Delivery(Struct):
    """Every thread reads the outboxes in order, and takes the messages for its range of the mailboxes.

    That costs less than sorting them, and keeps each vertex's messages in their order.
    """

    def __init__(self, tasks: Tasks, segments: Segments, outbox: Outbox, writer: MailboxWriter) -> None:
        super().__init__(8)
        self.tasks, self.segments, self.writer = tasks, segments, writer
        self.outboxes = StructArray([outbox])  # `Execution` replaces this with all the threads' outboxes.
        self.source = self.row = 0  # of the message that is being combined

    def run(self) -> None:
        while True:
            item = self.tasks.take()
            if item >= self.tasks.end:
                return
            low, high = self.writer.mailboxes.slot_range(item, self.tasks.end)
            for segment in range(self.segments.first, self.segments.end):
                self.source, first, end = self.segments.at(segment)
                if first < end:
                    self.deliver_rows(first, end, low, high)

    def deliver_rows(self, first: int, end: int, low: int, high: int) -> None:
        """The mailboxes for one block of rows are fetched while the block before it is delivered."""
        keys, bits = self.outboxes[self.source].keys, 0
        for block in range(first, end + BLOCK, BLOCK):
            coming = 0
            for place in range(min(BLOCK, end - block)):
                slot = keys[block + place] >> ROW_BITS
                coming |= ((low <= slot) & (slot < high)) << place
            ahead = coming
            while ahead:
                prefetch(self.writer.mailboxes.cells, keys[block + lowest_bit(ahead)] >> ROW_BITS)
                ahead &= ahead - 1
            while bits:
                self.row = block - BLOCK + lowest_bit(bits)
                self.deliver_row()
                bits &= bits - 1
            bits = coming

    def deliver_row(self) -> None:
        outbox = self.outboxes[self.source]
        self.writer.append(outbox.keys[self.row] >> ROW_BITS, outbox.rows[self.row])

    repeat = deliver_row


class InboxSorter(Struct):
    """Without a combiner, messages are sorted by target. This does that for a few, in compiled code."""

    def __init__(self, segments: Segments, outbox: Outbox, inbox: SortedBatch, frontier: VertexSet) -> None:
        super().__init__(8)
        self.segments, self.inbox, self.frontier = segments, inbox, frontier
        self.outboxes = StructArray([outbox])  # `Execution` replaces this with all the threads' outboxes.

    def run(self) -> None:
        keys, size = self.inbox.keys, 0
        for segment in range(self.segments.end):
            source, first, end = self.segments.at(segment)
            outbox = self.outboxes[source]
            for row in range(first, end):
                keys[size], self.inbox.rows[size] = outbox.keys[row] & ~ROW_MASK | size, outbox.rows[row]
                self.frontier.insert(outbox.keys[row] >> ROW_BITS)
                size += 1
        self.inbox.size = size
        shell_sort(keys, 0, size)


class Pull(Struct):
    """Combines into each unfinished vertex's mailbox the broadcasts that its neighbours have sent."""

    appends: bool  # whether the mailbox may hold a message of an earlier superstep

    def __init__(self, tasks: Tasks, cursor: Cursor, writer: MailboxWriter, pulled: CombinedMessages) -> None:
        super().__init__(8)
        self._constants(appends=writer.mailboxes.prioritized or writer.mailboxes.running)
        self.tasks, self.cursor, self.writer, self.pulled = tasks, cursor, writer, pulled

    def run(self) -> None:
        while True:
            chunk = self.tasks.take()
            if chunk >= self.tasks.end:
                return
            first, end = self.cursor.enter(chunk)
            self.pulled._begin_pulling()
            for slot in range(first, end):
                if self.writer.mailboxes.states[slot] < FINISHED:
                    self.cursor.slot = slot
                    self.pull()

    def pull(self) -> None:
        """Combining starts from the mailbox's message, unless that may be from an earlier superstep."""
        mailboxes, pulled, slot = self.writer.mailboxes, self.pulled, self.cursor.slot
        pulled._count = 0
        if not self.appends and mailboxes.full[slot]:
            pulled._cells[0], pulled._count = mailboxes.cells[slot], 1
        pulled._take_broadcasts()
        if pulled._count:
            if self.appends:
                self.writer.append(slot, pulled._cells[0])
            else:
                self.writer.replace(slot, pulled._cells[0])

    repeat = pull


class FirstPull(Struct):
    """The pull of the combiner `first`, where there is no edge function: Beamer's bottom-up step.

    A vertex with an empty mailbox looks along its edges, one by one, until it finds a sender.
    """

    def __init__(
        self, tasks: Tasks, cursor: Cursor, writer: MailboxWriter, buffers: StructArray[BroadcastBuffer]
    ) -> None:
        super().__init__(8)
        self.tasks, self.cursor, self.writer, self.buffers = tasks, cursor, writer, buffers
        self.receivers, self.senders = np.zeros((2, FOUND), np.int64)

    def run(self) -> None:
        while True:
            chunk = self.tasks.take()
            if chunk >= self.tasks.end:
                return
            first, end = self.cursor.enter(chunk)
            for side in range(2):
                if self.buffers[side].senders.route == PULLED:
                    self.pull(side, first, end)

    def pull(self, side: int, first_slot: int, end_slot: int) -> None:
        buffer, edges, count = self.buffers[side], self.cursor.edges(1 - side), 0
        for group in range(first_slot, end_slot, BLOCK):
            bits = 0
            for place in range(min(BLOCK, end_slot - group)):
                first, end = edges.random_span(group + place)
                bits |= (self.writer.wants(group + place) & (first < end)) << place
            while bits:
                slot = group + lowest_bit(bits)
                prefetch(edges.neighbors, edges.first_edge(slot + FIRST_EDGES_AHEAD))
                position, end = edges.random_span(slot)
                while position < end and not self.carries(buffer, edges, position):
                    position += 1
                if position < end:
                    self.receivers[count], self.senders[count] = slot, edges.neighbors[position]
                    prefetch(buffer.incoming, edges.neighbors[position])
                    count += 1
                bits &= bits - 1
            if count > FOUND - BLOCK or group + BLOCK >= end_slot:
                for place in range(count):
                    self.writer.replace(self.receivers[place], buffer.incoming[self.senders[place]])
                count = 0

    def carries(self, buffer: BroadcastBuffer, edges: PartitionEdges, position: int) -> bool:
        """An edge removed at the last barrier was there when its message was sent, and so carries it."""
        sender = edges.neighbors[position]
        if buffer.senders.bitmap[sender >> 5] >> (sender & 31) & 1 == 0:
            return False
        return bool(edges.holds(position) or edges.tombstones[position] == self.cursor.delivery)
