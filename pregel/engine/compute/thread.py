"""One thread's work for the program: the tasks in which it calls the program's methods for some vertices.

`assembly.py` gives a thread only the parts that its program needs. Its constants say which those are, and the
branches for the rest are never compiled.
"""

from collections.abc import Callable
from typing import Any

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.heap import Heap, ScratchHeap
from pregel.compiler.memory import Struct
from pregel.compiler.primitives import as_int, lowest_bit, prefetch
from pregel.engine.compute.properties import PropertyBackup
from pregel.engine.compute.state import WorkerState
from pregel.engine.compute.tally import ThreadTally
from pregel.engine.compute.vertex import Vertex
from pregel.engine.frontier import ENTRIES_AHEAD
from pregel.engine.messaging.functions import CombineFunction
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.messaging.push import Broadcaster
from pregel.engine.states import AWAKE, FINISHED, HALTED
from pregel.engine.tasks import CHECK, COMPUTE, GATHER, INITIALIZE, OUTPUT, PRIORITIZE
from pregel.engine.topology.edges import OUT_SIDE, Cursor, PartitionEdges


class ComputeThread(Struct):
    takes_messages: bool
    has_mailboxes: bool
    has_cells: bool
    uses_random: bool
    prioritized: bool
    gathers: bool
    uses_arrays: bool
    has_tally: bool

    number: int
    active: int  # how many vertices it has computed in this superstep
    awake: int  # how many of those did not halt
    program: Any
    cursor: Cursor
    state: WorkerState
    vertex: Vertex
    messages: Any  # what the computing vertex is handed
    combiner: CombineFunction
    outbox: Outbox
    broadcaster: Broadcaster
    heap: Heap  # for the arrays of broadcasts and rows
    scratch: ScratchHeap  # for arrays that last only while a vertex computes
    tally: ThreadTally
    cells: PropertyBackup
    bucket: Callable[[Any, Vertex, Any], int]
    row: Callable[[Any, Vertex], Any]

    def run(self) -> None:
        tasks, task = self.state.tasks, self.state.tasks.task
        while task != COMPUTE or self.outbox.filled + self.cursor.logged < tasks.outbox_limit:
            item = tasks.take()
            if item >= tasks.end:
                break
            if task == COMPUTE:
                self.compute_run(item)
            elif self.prioritized and task == PRIORITIZE:
                self.prioritize_run(item)
            elif self.gathers and task == GATHER:
                self.cursor.chunk = item
                self.program.gather_piece(item, self.heap)
            elif self.has_mailboxes and task == CHECK:
                # This never runs. It has `combine` compiled now, so that a job knows at once if that fails.
                cells = self.state.mailboxes.cells
                copy_to_heap(self.scratch, cells, self.combiner.apply(cells[item], cells[item]))
            else:
                first, end = self.cursor.enter(item)
                for slot in range(first, end):
                    self.cursor.slot = slot
                    if self.gathers and task == INITIALIZE:
                        self.initialize()
                    else:
                        self.output()

    def compute_run(self, run: int) -> None:
        """Visits in order the frontier's vertices in one chunk. Those that stay awake join the next."""
        state, cursor, frontier = self.state, self.cursor, self.state.frontier
        first, _ = cursor.enter(frontier.chunks[run])
        first_row, active, awake = self.outbox.filled, 0, 0
        if self.takes_messages and not self.has_mailboxes:
            self.messages._seek(first)
        for entry in range(frontier.starts[run], frontier.starts[run + 1]):
            self.prefetch_entry(entry)
            base, bits, awake_before = frontier.bases[entry], frontier.bits[entry], awake
            while bits:
                cursor.slot = slot = base + lowest_bit(bits)
                if self.is_woken():
                    self.compute_vertex()
                    active += 1
                    if self.takes_messages and state.states[slot] == AWAKE:
                        frontier.marks[slot] = 1
                        awake += 1
                bits &= bits - 1
            if awake > awake_before:
                frontier.mark_group(base)
            self.broadcaster.end_entry(entry)
        self.active, self.awake = self.active + active, self.awake + awake
        state.segments.record(run, self.number, first_row, self.outbox.filled)

    def prefetch_entry(self, entry: int) -> None:
        """A bucket is sparse, so each of its vertices is prefetched. Otherwise one for each entry will do."""
        frontier, cursor, ahead = self.state.frontier, self.cursor, entry + ENTRIES_AHEAD
        if not self.prioritized:
            self.prefetch_vertex(cursor.edges(OUT_SIDE), frontier.slot_ahead(entry))
        elif ahead < frontier.entries:
            edges = cursor.sides[2 * cursor.partition_of_chunk[frontier.chunk_of_entry[ahead]] + OUT_SIDE]
            base, bits = frontier.bases[ahead], frontier.bits[ahead]
            while bits:
                self.prefetch_vertex(edges, base + lowest_bit(bits))
                prefetch(self.state.mailboxes.cells, base + lowest_bit(bits) + 1)  # the end of a wide message
                bits &= bits - 1

    def prefetch_vertex(self, edges: PartitionEdges, slot: int) -> None:
        if self.has_cells:
            self.cells.prefetch(slot)
        prefetch(self.cursor.id_of_slot, slot)
        prefetch(edges.offsets, min(slot - edges.start, edges.vertices))
        if self.has_mailboxes:
            prefetch(self.state.mailboxes.cells, slot)
            prefetch(self.state.mailboxes.full, slot)
        if self.takes_messages:
            prefetch(self.state.states, slot)
            prefetch(self.broadcaster.buffers[OUT_SIDE].outgoing, slot)

    def is_woken(self) -> bool:
        """Takes the messages of the vertex under the cursor, and says whether it is to compute."""
        messages, slot = self.messages, self.cursor.slot
        if not self.takes_messages:
            return True
        if self.has_mailboxes:
            messages._take(slot)
            return True
        messages._take_from_inbox()
        if self.state.states[slot] >= FINISHED:
            return False
        messages._pull_first()
        return bool(messages._count > 0 or self.state.states[slot] == AWAKE)

    def compute_vertex(self) -> None:
        self.state.states[self.cursor.slot] = AWAKE
        self.begin_vertex()
        self.program.compute(self.vertex, self.messages)
        self.end_vertex()

    def initialize(self) -> None:
        self.begin_vertex()
        self.program.initialize(self.vertex)
        self.end_vertex()

    def begin_vertex(self) -> None:
        if self.has_cells:
            self.cells.save(self.cursor.slot)  # If the vertex raises, `repeat` needs its old cells.
        self.reset_vertex_scratch()

    def reset_vertex_scratch(self) -> None:
        if self.has_tally:
            self.tally.clear()
        if self.uses_random:
            self.vertex._random_calls = 0

    def end_vertex(self) -> None:
        if self.uses_arrays:
            if self.has_cells:
                self.cells.store_arrays(self.cursor.slot)
            self.scratch.flip()

    def prioritize_run(self, run: int) -> None:
        """Gives a bucket to each halted vertex whose mailbox has changed. One that is awake does not wait."""
        queue, changed = self.state.queue, self.state.queue.changed
        place, _ = self.cursor.enter(changed.chunks[run])
        for entry in range(changed.starts[run], changed.starts[run + 1]):
            prefetch(self.state.mailboxes.cells, changed.slot_ahead(entry))
            bits, waiting = changed.bits[entry], 0
            while bits:
                self.cursor.slot = slot = changed.bases[entry] + lowest_bit(bits)
                if self.state.states[slot] == HALTED:
                    queue.given[place] = self.bucket_of_vertex()
                    waiting |= bits & -bits
                    place += 1
                bits &= bits - 1
            queue.waiting[entry] = waiting

    def bucket_of_vertex(self) -> int:
        self.reset_vertex_scratch()
        return as_int(self.bucket(self.program, self.vertex, self.state.mailboxes.cells[self.cursor.slot]))

    def output(self) -> None:
        self.reset_vertex_scratch()
        rows, row = self.state.rows, self.row(self.program, self.vertex)
        if self.uses_arrays:
            rows[self.cursor.slot] = copy_to_heap(self.heap, rows, row)
        else:
            rows[self.cursor.slot] = row

    def repeat(self) -> None:
        """Repeats the call that has just raised. This runs as Python, to get a traceback."""
        task, slot = self.state.tasks.task, self.cursor.slot
        if task == OUTPUT:
            self.output()
        elif task == GATHER:
            self.program.gather_piece(self.cursor.chunk, self.heap)
        elif task == INITIALIZE:
            self.initialize()
        elif task == PRIORITIZE:
            self.bucket_of_vertex()
        else:
            if self.takes_messages and not self.has_mailboxes:
                self.messages._seek(slot)
                self.is_woken()
            if self.has_cells:
                self.cells.restore(slot)
            self.compute_vertex()
