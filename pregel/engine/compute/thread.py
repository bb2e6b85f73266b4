"""One thread's work in a superstep: it takes chunks of vertices from a shared counter until none is left."""

from collections.abc import Callable
from typing import Any

from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import fetch_add, prefetch_stream
from pregel.engine.compute.state import COMBINE, OUTPUT, SEGMENT_WORDS, WorkerState
from pregel.engine.compute.vertex import Vertex
from pregel.engine.messaging.broadcasts import Broadcaster, InBroadcaster
from pregel.engine.messaging.inbox import CombinedMessages, Messages
from pregel.engine.messaging.outbox import Combiner, NoCombiner, Outbox
from pregel.engine.states import AWAKE, FINISHED
from pregel.engine.topology.edges import VERTICES_AHEAD, Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.program.declaration import Declaration
from pregel.program.values import Layout


class ComputeThread(Struct):
    """All that one thread keeps for itself. None of it has an item for each vertex."""

    def __init__(
        self,
        number: int,
        declaration: Declaration,
        program: Any,
        cursor: Cursor,
        state: WorkerState,
        partitions: Partitions,
        push_share: float,
    ) -> None:
        super().__init__()
        self.number, self.program, self.cursor, self.state = number, program, cursor, state
        self.outbox, self.removals = Outbox(declaration.message), Outbox(Layout.of(int))
        sending = cursor, state.buffers, self.outbox, state.states, push_share
        self.forward, self.backward = broadcasters = Broadcaster(*sending), InBroadcaster(*sending)
        self.vertex = Vertex(
            cursor,
            state,
            self.outbox,
            self.removals,
            broadcasters,
            partitions.directed,
            declaration.reads_edge_columns,
        )

        gathering = CombinedMessages if declaration.combines else Messages
        self.messages = gathering(cursor, state.inbox, state.buffers, partitions.most_edges)
        self.combiner: Any = (
            Combiner(cursor, state.combining, state.partition_ends) if declaration.combines else NoCombiner()
        )
        self.old_value = Cells.private(declaration.value)  # with which to replay a vertex that raised

        custom = declaration.row is not None and hasattr(declaration.cls, "output")
        self.row: Callable[[Any, Any], Any] = (
            (lambda program, vertex: program.output(vertex)) if custom else (lambda _, vertex: vertex.value)
        )

    def compute_chunk(self, first: int, end: int) -> None:
        """Visits in order either every vertex, or those that are in the frontier or have a message."""
        state, cursor, frontier = self.state, self.cursor, self.state.frontier
        half = cursor.superstep & 1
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
            if self.visit():
                active += 1
                if state.states[slot] == AWAKE:
                    frontier[written + awake] = slot
                    awake += 1
            slot += 1
        state.active[cursor.chunk], state.awake[cursor.chunk] = active, awake

    def visit(self) -> bool:
        """Gathers the messages of the vertex under the cursor, and computes it unless it is to sleep on."""
        state, messages, slot = self.state, self.messages, self.cursor.slot
        messages._take_from_inbox(self.program)
        if state.states[slot] >= FINISHED:
            return False
        messages._take_broadcasts(state.first_pulled, state.end_pulled, self.program)
        if messages._count == 0 and state.states[slot] > state.drowsiest:
            return False
        state.states[slot] = AWAKE
        self.old_value[0] = state.values[slot]
        self.program.compute(self.vertex, messages)
        return True

    def end_segment(self, segment: int, first_row: int) -> int:
        """Records that this thread sent the segment's messages, from that row on. Returns where they end."""
        segments, at = self.state.segments, SEGMENT_WORDS * segment
        segments[at], segments[at + 1], segments[at + 2] = self.number, first_row, self.outbox.filled
        return self.outbox.filled


def run_task(thread: ComputeThread) -> None:
    """The one function that is compiled for a program. Every thread runs it, on the state's task."""
    state, cursor = thread.state, thread.cursor
    if state.task == COMBINE:
        thread.combiner.run(thread.program)
        return
    while thread.outbox.filled < state.outbox_limit:
        chunk = fetch_add(state.next_chunk, 0, 1)
        if chunk >= state.end_chunk:
            break
        partition = state.partition_of_chunk[chunk]
        cursor.chunk, cursor.partition = chunk, partition
        first, end = state.chunk_starts[chunk], state.chunk_starts[chunk + 1]
        if state.task == OUTPUT:
            for slot in range(first, end):
                cursor.slot = slot
                state.rows[slot] = thread.row(thread.program, thread.vertex)
            continue

        row = thread.outbox.filled
        thread.forward.begin_chunk(first)
        thread.backward.begin_chunk(first)
        thread.compute_chunk(first, end)
        thread.forward.end_chunk()
        thread.backward.end_chunk()
        row = thread.end_segment(chunk + partition, row)

        # Whichever thread finishes a partition's last chunk decides how that partition's broadcasts travel.
        first_chunk, end_chunk = state.first_chunks[partition], state.first_chunks[partition + 1]
        if fetch_add(state.chunks_done, partition, 1) == end_chunk - first_chunk - 1:
            state.chunks_done[partition] = 0
            thread.forward.end_partition(first_chunk, end_chunk)
            thread.backward.end_partition(first_chunk, end_chunk)
            thread.end_segment(end_chunk + partition, row)
