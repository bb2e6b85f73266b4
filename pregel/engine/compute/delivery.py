"""One thread's part in filling mailboxes with single and pushed messages."""

from collections.abc import Callable
from typing import Any

from pregel.compiler.arrays import kept
from pregel.compiler.memory import Struct, Table
from pregel.compiler.primitives import lowest_bit, prefetch, same_bits, whole
from pregel.engine.compute.state import SEGMENT_WORDS, WorkerState
from pregel.engine.compute.vertex import Vertex
from pregel.engine.messaging.batches import ROW_BITS
from pregel.engine.messaging.inbox import Messages
from pregel.engine.messaging.mailboxes import CHANGED, EMPTY, FULL, OWN
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.states import FINISHED, HALTED
from pregel.engine.topology.edges import Cursor

BLOCK = 32  # messages that are checked at once for being this thread's
VERTICES_AHEAD = 8  # between the prefetch of a changed mailbox and its use


class Delivery(Struct):
    """With priorities, it also takes in what vertices pull, and queues them in buckets."""

    holds_arrays: bool
    prioritized: bool

    def __init__(
        self,
        cursor: Cursor,
        state: WorkerState,
        vertex: Vertex,
        outbox: Outbox,
        pulled: Messages,
        bucket: Callable[..., int] | None,
    ) -> None:
        """`bucket` takes the program, the vertex and its message."""
        super().__init__()
        self.cursor, self.state, self.mailboxes, self.scratch = (
            cursor,
            state,
            state.mailboxes,
            pulled._scratch,
        )
        self.writers = Table([state.stores[name].writer() for name in ("mailboxes", "staging")])
        self._constants(holds_arrays=bool(self.writers[OWN].arrays), prioritized=bucket is not None)
        if bucket is not None:
            self.queue, self.vertex, self.pulled, self.bucket = state.queue, vertex, pulled, bucket
        self.outboxes = Table([outbox])  # This becomes those of all the threads.
        self.source = self.row = -1  # of the message that is being combined, for the replay of a failure

    def deliver_share(self, share: int, program: Any) -> None:
        """Every thread reads the outboxes in order, and takes the messages for its share of the slots.

        That costs less than sorting them, needs no atomics, and keeps each vertex's messages in their order.
        """
        state, mailboxes, shares = self.state, self.mailboxes, self.state.end_chunk
        if mailboxes.target == OWN:
            first = state.chunk_starts[mailboxes.chunks * share // shares]
            end = state.chunk_starts[mailboxes.chunks * (share + 1) // shares]
        else:
            first, end = mailboxes.vertices * share // shares, mailboxes.vertices * (share + 1) // shares
        listed = first
        for segment in range(state.first_segment, state.end_segment):
            at = SEGMENT_WORDS * segment
            if state.segments[at + 1] < state.segments[at + 2]:
                listed = self.deliver_segment(at, first, end, listed, program)
        self.source, mailboxes.ends[share] = -1, listed
        for place in range(first, listed if mailboxes.target == OWN else first):
            self.cursor.slot = slot = mailboxes.changed[place]
            self.cursor.chunk = chunk = mailboxes.chunk_of(slot)
            if self.prioritized:
                prefetch(self.queue.places, mailboxes.changed[min(place + VERTICES_AHEAD, listed - 1)])
                self.cursor.partition = state.partition_of_chunk[chunk]
                self.enqueue(program)
            else:
                mailboxes.mark(chunk, slot)

    def deliver_segment(self, at: int, first: int, end: int, listed: int, program: Any) -> int:
        """Takes the messages for some slots, and lists from `listed` on the mailboxes that they change."""
        segments, bits, target = self.state.segments, 0, self.mailboxes.target
        self.source, stop = segments[at], segments[at + 2]
        keys, rows = self.outboxes[self.source].keys, self.outboxes[self.source].rows
        for block in range(segments[at + 1], stop + BLOCK, BLOCK):
            # The mailboxes for one block are fetched while the block before it is delivered.
            coming = 0
            for place in range(min(BLOCK, stop - block)):
                slot = keys[block + place] >> ROW_BITS
                coming |= ((first <= slot) & (slot < end)) << place
            ahead = coming
            while ahead:
                prefetch(self.writers[target].cells, keys[block + lowest_bit(ahead)] >> ROW_BITS)
                ahead &= ahead - 1
            while bits:
                row = self.row = block - BLOCK + lowest_bit(bits)
                slot = self.cursor.slot = keys[row] >> ROW_BITS
                if self.put(target, rows[row], program):
                    self.mailboxes.changed[listed] = slot
                    listed += 1
                bits &= bits - 1
            bits = coming
        return listed

    def put(self, target: int, message: Any, program: Any) -> bool:
        """Combines a message into the vertex's mailbox. Returns whether this is its first change."""
        writer, slot, full = self.writers[target], self.cursor.slot, self.mailboxes.full
        if self.state.states[slot] >= FINISHED:
            return False
        at = target * self.mailboxes.vertices + slot
        before = full[at]
        if before == EMPTY:
            writer.overwrite(slot, message)
        else:
            combined = kept(self.scratch, writer.cells, program.combine(writer.cells[slot], message))
            if self.holds_arrays:
                self.scratch.flip()
            elif self.prioritized and same_bits(combined, writer.cells[slot]):
                return False
            writer.overwrite(slot, combined)
        full[at] = CHANGED
        return bool(before != CHANGED)

    def pull(self, first: int, end: int, program: Any) -> None:
        """Takes in the broadcasts along a chunk's edges. When all are woken, each is queued anyway."""
        state, pulled = self.state, self.pulled
        pulled._seek(first)
        for slot in range(first, end):
            if state.states[slot] < FINISHED:
                self.cursor.slot, pulled._count = slot, 0
                pulled._take_broadcasts(state.first_pulled, state.end_pulled, program)
                if (pulled._count and self.put(OWN, pulled._cells[0], program)) or state.drowsiest == HALTED:
                    self.enqueue(program)

    def enqueue(self, program: Any) -> None:
        """A vertex that is awake waits for no bucket."""
        slot = self.cursor.slot
        self.mailboxes.full[slot] = FULL
        if self.state.states[slot] == HALTED:
            bucket = whole(self.bucket(program, self.vertex, self.writers[OWN].cells[slot]))
            self.queue.put(self.cursor.chunk, slot, bucket)

    def repeat(self, was_pulling: bool, program: Any) -> None:
        """Does again, as Python, what has just failed for the vertex under the cursor."""
        if was_pulling:
            self.pull(self.cursor.slot, self.cursor.slot + 1, program)
        elif self.source >= 0:
            self.put(self.mailboxes.target, self.outboxes[self.source].rows[self.row], program)
        if self.prioritized and self.mailboxes.target == OWN:
            self.enqueue(program)
