"""The tasks that take single messages from the outboxes, and pulled ones from their senders."""

from pregel.compiler.memory import Struct, Table
from pregel.compiler.primitives import lowest_bit, prefetch
from pregel.engine.frontier import VertexSet
from pregel.engine.messaging.batches import ROW_BITS, ROW_MASK
from pregel.engine.messaging.inbox import CombinedMessages
from pregel.engine.messaging.mailboxes import MailboxWriter
from pregel.engine.messaging.outbox import Outbox, Segments, SortedBatch
from pregel.engine.states import FINISHED
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import Cursor

BLOCK = 32  # messages that are checked at once for being this thread's


class Delivery(Struct):
    """Every thread reads the outboxes in order, and takes the messages for its share of the mailboxes.

    That costs less than sorting them, and keeps each vertex's messages in their order.
    """

    def __init__(self, tasks: Tasks, segments: Segments, outbox: Outbox, writer: MailboxWriter) -> None:
        super().__init__(8)
        self.tasks, self.segments, self.writer = tasks, segments, writer
        self.outboxes = Table([outbox])  # This becomes those of all the threads.
        self.source = self.row = 0  # of the message that is being combined

    def run(self) -> None:
        while True:
            share = self.tasks.take()
            if share >= self.tasks.end:
                return
            low, high = self.writer.mailboxes.share(share, self.tasks.end)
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
        self.outboxes = Table([outbox])  # This becomes those of all the threads.

    def run(self) -> None:
        """A Shell sort needs no memory of its own."""
        keys, size = self.inbox.keys, 0
        for segment in range(self.segments.end):
            source, first, end = self.segments.at(segment)
            outbox = self.outboxes[source]
            for row in range(first, end):
                keys[size], self.inbox.rows[size] = outbox.keys[row] & ~ROW_MASK | size, outbox.rows[row]
                self.frontier.add(outbox.keys[row] >> ROW_BITS, 1)
                size += 1
        self.inbox.size = gap = size
        while gap > 1:
            gap = max(gap * 5 // 11, 1)
            for row in range(gap, size):
                key, place = keys[row], row
                while place >= gap and keys[place - gap] > key:
                    keys[place] = keys[place - gap]
                    place -= gap
                keys[place] = key


class Pull(Struct):
    """Has every vertex that has not finished take in the broadcasts along its edges."""

    prioritized: bool

    def __init__(self, tasks: Tasks, cursor: Cursor, writer: MailboxWriter, pulled: CombinedMessages) -> None:
        super().__init__(8)
        self._constants(prioritized=writer.mailboxes.prioritized)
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
        """The total begins with what the mailbox holds, unless that has been waiting for its bucket."""
        mailboxes, pulled, slot = self.writer.mailboxes, self.pulled, self.cursor.slot
        pulled._count = 0
        if not self.prioritized and mailboxes.full[slot]:
            pulled._cells[0], pulled._count = mailboxes.cells[slot], 1
        pulled._take_broadcasts()
        if pulled._count:
            if self.prioritized:
                self.writer.append(slot, pulled._cells[0])
            else:
                self.writer.replace(slot, pulled._cells[0])

    repeat = pull
