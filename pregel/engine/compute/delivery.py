"""One thread's part in filling mailboxes: first with single and pushed messages, then with pulled ones."""

from collections.abc import Callable
from typing import Any

from pregel.compiler.arrays import kept
from pregel.compiler.memory import Struct, Table
from pregel.compiler.primitives import lowest_bit, prefetch, same_bits, whole
from pregel.engine.compute.state import SEGMENT_WORDS, WorkerState
from pregel.engine.compute.vertex import Vertex
from pregel.engine.messaging.batches import ROW_BITS
from pregel.engine.messaging.inbox import Messages
from pregel.engine.messaging.mailboxes import CHANGED, EMPTY, FULL
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.states import FINISHED, HALTED
from pregel.engine.topology.edges import Cursor, bisect

BLOCK = 32  # messages that are checked at once for being this thread's
VERTICES_AHEAD = 8  # between the prefetch of a changed mailbox and its use


class Delivery(Struct):
    holds_arrays: bool

    def __init__(
        self,
        cursor: Cursor,
        state: WorkerState,
        vertex: Vertex,
        outbox: Outbox,
        pulled: Messages,
        bucket: Callable[..., int],
    ) -> None:
        """`bucket` takes the program, the vertex and its message."""
        super().__init__()
        self.cursor, self.state, self.queue, self.vertex = cursor, state, state.queue, vertex
        self.pulled, self.scratch, self.bucket = pulled, pulled._scratch, bucket
        self.mailboxes = state.stores["mailboxes"].writer()
        self._constants(holds_arrays=bool(self.mailboxes.arrays))
        self.chunks = len(state.partition_of_chunk)
        self.outboxes = Table([outbox])  # This becomes those of all the threads.
        self.source = self.row = -1  # of the message that is being combined, for the replay of a failure

    def deliver_share(self, share: int, program: Any) -> None:
        """Every thread looks through all the outboxes, in order, and takes those for its share of the chunks.

        That costs less than sorting them, and combines each vertex's messages in the order of their sending.
        """
        state, starts, queue = self.state, self.state.chunk_starts, self.queue
        first = listed = starts[self.chunks * share // state.end_chunk]
        end = starts[self.chunks * (share + 1) // state.end_chunk]
        for segment in range(0, SEGMENT_WORDS * state.segment_count, SEGMENT_WORDS):
            if state.segments[segment + 1] < state.segments[segment + 2]:
                listed = self.deliver_segment(segment, first, end, listed, program)
        self.source = -1
        for place in range(first, listed):
            prefetch(queue.places, queue.changed[min(place + VERTICES_AHEAD, listed - 1)])
            self.cursor.slot = slot = queue.changed[place]
            self.cursor.chunk = chunk = bisect(starts, 0, self.chunks, slot + 1) - 1
            self.cursor.partition = self.state.partition_of_chunk[chunk]
            self.enqueue(program)

    def deliver_segment(self, segment: int, first: int, end: int, listed: int, program: Any) -> int:
        """Takes the messages for some slots, and lists from `listed` on the mailboxes that they change."""
        segments, bits = self.state.segments, 0
        self.source, stop = segments[segment], segments[segment + 2]
        keys, rows = self.outboxes[self.source].keys, self.outboxes[self.source].rows
        for block in range(segments[segment + 1], stop + BLOCK, BLOCK):
            # The mailboxes for one block are fetched while the block before it is delivered.
            coming = 0
            for place in range(min(BLOCK, stop - block)):
                slot = keys[block + place] >> ROW_BITS
                coming |= ((first <= slot) & (slot < end)) << place
            ahead = coming
            while ahead:
                prefetch(self.mailboxes.cells, keys[block + lowest_bit(ahead)] >> ROW_BITS)
                ahead &= ahead - 1
            while bits:
                row = self.row = block - BLOCK + lowest_bit(bits)
                slot = self.cursor.slot = keys[row] >> ROW_BITS
                if self.put(rows[row], program):
                    self.queue.changed[listed] = slot
                    listed += 1
                bits &= bits - 1
            bits = coming
        return listed

    def pull(self, first: int, end: int, program: Any) -> None:
        """Takes in the broadcasts along a chunk's edges. When all are woken, each is queued anyway."""
        state, pulled = self.state, self.pulled
        pulled._seek(first)
        for slot in range(first, end):
            if state.states[slot] < FINISHED:
                self.cursor.slot, pulled._count = slot, 0
                pulled._take_broadcasts(state.first_pulled, state.end_pulled, program)
                if (pulled._count and self.put(pulled._cells[0], program)) or state.drowsiest == HALTED:
                    self.enqueue(program)

    def put(self, message: Any, program: Any) -> bool:
        """Combines a message into the vertex's mailbox. Returns whether this is its first change."""
        mailboxes, slot, full = self.mailboxes, self.cursor.slot, self.queue.full
        if self.state.states[slot] >= FINISHED:
            return False
        before = full[slot]
        if before == EMPTY:
            mailboxes.overwrite(slot, message)
        else:
            combined = kept(self.scratch, mailboxes.cells, program.combine(mailboxes.cells[slot], message))
            if self.holds_arrays:
                self.scratch.flip()
            elif same_bits(combined, mailboxes.cells[slot]):
                return False
            mailboxes.overwrite(slot, combined)
        full[slot] = CHANGED
        return bool(before != CHANGED)

    def enqueue(self, program: Any) -> None:
        """A vertex that is awake waits for no bucket."""
        slot = self.cursor.slot
        self.queue.full[slot] = FULL
        if self.state.states[slot] == HALTED:
            bucket = whole(self.bucket(program, self.vertex, self.mailboxes.cells[slot]))
            self.queue.put(self.cursor.chunk, slot, bucket)

    def repeat(self, was_pulling: bool, program: Any) -> None:
        """Does again, as Python, what has just failed for the vertex under the cursor."""
        if was_pulling:
            self.pull(self.cursor.slot, self.cursor.slot + 1, program)
        elif self.source >= 0:
            self.put(self.outboxes[self.source].rows[self.row], program)
        self.enqueue(program)
