"""One thread's work on a chunk of vertices, and the loop in which it takes chunks from a shared counter.

`assembly.py` gives a thread only the parts that its program needs. Its constants say which those are, and the
branches for the rest are never compiled.
"""

from collections.abc import Callable
from typing import Any

from pregel.compiler.arrays import kept
from pregel.compiler.heap import Heap, ScratchHeap
from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import fetch_add, prefetch_stream
from pregel.engine.arrays import Writer
from pregel.engine.compute.delivery import Delivery
from pregel.engine.compute.sparse_loop import SparseLoop
from pregel.engine.compute.state import (
    COMPUTE,
    DELIVER,
    FIND_HUBS,
    GATHER,
    INITIALIZE,
    OUTPUT,
    PUBLISH,
    PULL,
    PUSH,
    SEGMENT_WORDS,
    WorkerState,
)
from pregel.engine.compute.tally import ThreadTally
from pregel.engine.compute.vertex import Vertex
from pregel.engine.messaging.broadcasts import Broadcaster
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.messaging.sweep import Sweep
from pregel.engine.states import AWAKE, FINISHED
from pregel.engine.topology.edges import VERTICES_AHEAD, Cursor


class ComputeThread(Struct):
    """All that one thread keeps for itself."""

    has_mailboxes: bool
    sweeps: bool
    loops: bool
    prioritized: bool
    reads_values: bool
    gathers: bool
    uses_arrays: bool
    has_tally: bool

    number: int
    program: Any
    cursor: Cursor
    state: WorkerState
    vertex: Vertex
    messages: Any  # what the computing vertex is handed
    delivery: Delivery
    outbox: Outbox
    forward: Broadcaster
    backward: Broadcaster
    sweep: Sweep
    loop: SparseLoop
    heap: Heap  # for the arrays of broadcasts and rows
    scratch: ScratchHeap  # for those that last only while a vertex computes
    tally: ThreadTally
    values: Writer
    published: Writer
    row: Callable[[Any, Vertex], Any]
    published_words: Cells

    def compute_chunk(self, first: int, end: int) -> None:
        """Visits in order either every vertex, or those that are in the frontier or have a message."""
        state, cursor, frontier = self.state, self.cursor, self.state.frontier
        half = cursor.delivery & 1
        read = first + cursor.vertices * half
        read_end = read + state.awake[cursor.chunk]
        written = first + cursor.vertices * (1 - half)
        active, awake, slot, dense = 0, 0, first, state.dense
        self.messages._seek(first)
        while True:
            if not dense:
                slot = self.messages._addressee
                if read < read_end and frontier[read] <= slot:
                    slot = frontier[read]
                    read += 1
            if slot >= end:
                break
            prefetch_stream(state.values, slot + VERTICES_AHEAD)
            cursor.slot = slot
            if self.is_woken():
                self.compute_vertex()
                if self.reads_values:
                    state.computed[first + active] = slot
                active += 1
                if state.states[slot] == AWAKE:
                    frontier[written + awake] = slot
                    awake += 1
            slot += 1
        state.active[cursor.chunk], state.awake[cursor.chunk] = active, awake

    def is_woken(self) -> bool:
        """Gathers the messages of the vertex under the cursor, and says whether it is to compute."""
        state, messages, slot = self.state, self.messages, self.cursor.slot
        if (
            self.sweeps
            and state.tiling.is_used
            and self.sweep.has_total(state.first_pulled, state.end_pulled, self.program)
        ):
            messages._cells[0], messages._count = self.sweep.totals[slot - self.sweep.first], 1
            return True
        messages._take_from_inbox(self.program)
        if state.states[slot] >= FINISHED:
            return False
        messages._take_broadcasts(state.first_pulled, state.end_pulled, self.program)
        return bool(messages._count > 0 or state.states[slot] <= state.drowsiest)

    def compute_vertex(self) -> None:
        slot = self.cursor.slot
        self.state.states[slot] = AWAKE
        self.values.old[0] = self.state.values[slot]  # A vertex that raises is replayed from this.
        if self.has_tally:
            self.tally.clear()
        self.program.compute(self.vertex, self.messages)
        if self.uses_arrays:
            self.values.settle(slot)
            self.scratch.flip()

    def publish_chunk(self, first: int) -> None:
        """Shows the other vertices the values that have changed, and leaves a list of those."""
        state, changed = self.state, 0
        for place in range(first, first + state.active[self.cursor.chunk]):
            slot = state.computed[place]
            if self.values.differs(slot, self.published_words):
                self.published.overwrite(slot, state.values[slot])
                state.computed[first + changed] = slot
                changed += 1
        state.changed[self.cursor.chunk] = changed

    def initialize(self) -> None:
        slot = self.cursor.slot
        self.values.old[0] = self.state.values[slot]
        if self.has_tally:
            self.tally.clear()
        self.program.initialize(self.vertex)
        self.state.computed[slot] = slot
        if self.uses_arrays:
            self.values.settle(slot)
            self.scratch.flip()

    def output(self) -> None:
        if self.has_tally:
            self.tally.clear()
        rows, row = self.state.rows, self.row(self.program, self.vertex)
        if self.uses_arrays:
            rows[self.cursor.slot] = kept(self.heap, rows, row)
        else:
            rows[self.cursor.slot] = row

    def find_hub(self, hub: int) -> None:
        """Notes whether one of the worker's hubs is about to compute, and so needs its pieces gathered."""
        gathering, cursor, state = self.program.gathering, self.cursor, self.state
        slot, chunk = gathering.hubs[hub], gathering.hub_chunks[hub]
        cursor.slot, cursor.chunk, cursor.partition = slot, chunk, state.partition_of_chunk[chunk]
        if self.prioritized:
            gathering.woken[hub] = state.queue.is_due(chunk, slot)
        else:
            self.messages._seek(slot)
            gathering.woken[hub] = self.is_woken()

    def compute_and_send(self, first: int, end: int) -> None:
        row = self.outbox.filled
        self.forward.begin_chunk(first)
        self.backward.begin_chunk(first)
        self.compute_chunk(first, end)
        self.forward.end_chunk()
        self.backward.end_chunk()
        self.end_segment(self.cursor.chunk, row)
        self.end_segment(
            self.state.chunks + self.cursor.chunk, self.outbox.filled
        )  # It has pushed nothing yet.

    def push_chunk(self, first: int) -> None:
        row = self.outbox.filled
        self.forward.push_chunk(first)
        self.backward.push_chunk(first)
        self.end_segment(self.state.chunks + self.cursor.chunk, row)

    def end_segment(self, segment: int, first_row: int) -> None:
        """Records that this thread sent the segment's messages, from that row on."""
        segments, at = self.state.segments, SEGMENT_WORDS * segment
        segments[at], segments[at + 1], segments[at + 2] = self.number, first_row, self.outbox.filled

    def work_on_chunk(self, task: int) -> None:
        state, cursor, chunk = self.state, self.cursor, self.cursor.chunk
        cursor.partition = state.partition_of_chunk[chunk]
        first, end = state.chunk_starts[chunk], state.chunk_starts[chunk + 1]
        if task == COMPUTE:
            self.compute_and_send(first, end)
        elif task == PUSH:
            self.push_chunk(first)
        elif self.prioritized and task == PULL:
            self.delivery.pull(first, end, self.program)
        elif self.reads_values and task == PUBLISH:
            self.publish_chunk(first)
        elif self.gathers and task == INITIALIZE:
            for slot in range(first, end):
                cursor.slot = slot
                self.initialize()
            state.active[chunk] = end - first
        elif task == OUTPUT:
            for slot in range(first, end):
                cursor.slot = slot
                self.output()

    def take_chunks(self) -> None:
        """Takes the numbers of chunks, shares, hubs or pieces from the counter, until none is left."""
        state, cursor, task = self.state, self.cursor, self.state.task
        while task != COMPUTE or self.outbox.filled + cursor.logged < state.outbox_limit:
            taken = cursor.chunk = fetch_add(state.next_chunk, 0, 1)
            if taken >= state.end_chunk:
                break
            if self.has_mailboxes and task == DELIVER:
                self.delivery.deliver_share(taken, self.program)
            elif self.gathers and task == FIND_HUBS:
                self.find_hub(taken)
            elif self.gathers and task == GATHER:
                self.program.gather_piece(taken, self.heap)
            else:
                end = taken + 1
                if self.sweeps and task == COMPUTE and state.tiling.is_used:
                    end = state.tiling.run_ends[taken]  # The chunks of a block go to whoever takes the first.
                for chunk in range(taken, end):
                    cursor.chunk = chunk
                    self.work_on_chunk(task)


def run_task(thread: ComputeThread) -> None:
    """The one function that is compiled for a program. Every thread runs it, on the state's task."""
    while True:
        thread.take_chunks()
        if not (thread.loops and thread.loop.advance()):
            return
