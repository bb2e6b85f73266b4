"""Runs one program on a worker's threads: compiled if it can be, else as Python on one thread."""

import bisect
import itertools
from typing import Any

import numpy as np

from pregel.compiler.kernel import compile_kernel
from pregel.compiler.memory import Arena, Cells
from pregel.engine.compute.binding import Binding
from pregel.engine.compute.state import COMBINE, COMPUTE, OUTPUT, SEGMENT_WORDS, WorkerState
from pregel.engine.compute.thread import ComputeThread, run_task
from pregel.engine.messaging.batches import ROW_BITS, ROW_MASK, Batch
from pregel.engine.protocol import Assignment
from pregel.engine.states import AWAKE
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.edges import Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.errors import JobFailed
from pregel.graph.keys import Keys
from pregel.program.code import blame
from pregel.program.fingerprint import fingerprint

NO_LIMIT = 1 << 62
THREAD_WORDS = 1024  # enough for the structs of one thread, apart from its program


class Execution:
    def __init__(self, assignment: Assignment, partitions: Partitions, pool: ThreadPool) -> None:
        """Compiles the program, or loads it from the cache."""
        self._code, self._partitions, self._pool = assignment.code, partitions, pool
        self._first_chunks: list[int] = partitions.first_chunks.tolist()
        declaration, push_share = self._code.declaration, assignment.tuning.push_share
        self.state = state = WorkerState(declaration, partitions)
        self.binding = binding = Binding(assignment, partitions)
        self._segments = np.asarray(state.segments).reshape(-1, SEGMENT_WORDS)
        self._last_segments = partitions.first_chunks[1:] + np.arange(len(partitions.numbers))

        def thread(number: int) -> ComputeThread:
            with Arena(THREAD_WORDS + binding.words):
                cursor = Cursor(partitions.id_of_slot, partitions.slot_of_id, state.sides)
                program = binding.struct(cursor)
                return ComputeThread(number, declaration, program, cursor, state, partitions, push_share)

        self.threads = [thread(0)]
        self.fallback_reason, self._kernel = binding.fallback_reason, None
        if self.fallback_reason is None:
            version = fingerprint(declaration), hash(self._code.pickled)
            self._kernel, self.fallback_reason = compile_kernel(run_task, self.threads[0], *version)
        if self.fallback_reason is None:
            self.threads += map(thread, range(1, pool.size))
        else:
            self._use_python(self.threads[0])

    def compute(self, first: int, threads: int, outbox_limit: int) -> int:
        """Computes whole partitions from `first` on, and returns the number of the first one that is left.

        It stops early, at the end of a partition, once the outboxes hold `outbox_limit` messages.
        """
        chunks, team = self._first_chunks, self.threads[:threads]
        reached = self._run_chunks(COMPUTE, team, chunks[first], chunks[-1], outbox_limit // threads + 1)
        end = bisect.bisect_left(chunks, reached)
        if reached < chunks[end]:
            self._run_chunks(COMPUTE, team, reached, chunks[end], NO_LIMIT)
        return end

    def take_messages(self, first: int, end: int) -> list[Batch]:
        """Empties the outboxes, which these partitions filled. Returns views, in the order of sending."""
        filled = [thread.outbox for thread in self.threads if thread.outbox.filled]
        if len(filled) < 2:
            batches = [outbox.batch(0, outbox.filled) for outbox in filled]
        else:
            segments = self._segments[self._first_chunks[first] + first : self._first_chunks[end] + end]
            segments = segments[segments[:, 1] < segments[:, 2]].tolist()
            batches = [self.threads[number].outbox.batch(*rows) for number, *rows in segments]
        for outbox in filled:
            outbox.filled = 0
        return batches

    def take_removals(self) -> list[Batch]:
        """Empties the threads' lists of removals, whose order does not matter. The batches are views."""
        filled = [thread.removals for thread in self.threads if thread.removals.filled]
        batches = [outbox.batch(0, outbox.filled) for outbox in filled]
        for outbox in filled:
            outbox.filled = 0
        return batches

    def combine(self, batch: Batch, first: int, end: int) -> Batch:
        """Combines, in place, the sorted messages that these partitions have just sent."""
        state = self.state
        batch = state.combining.hold(batch)
        keys = batch.keys
        skipped = self._first_chunks[first] + first
        segments = self._segments[skipped : self._first_chunks[end] + end]
        segment_ends = (segments[:, 2] - segments[:, 1]).cumsum()
        partition_ends = np.asarray(state.partition_ends)
        partition_ends[:first], partition_ends[end:] = 0, ROW_MASK
        partition_ends[first:end] = segment_ends[self._last_segments[first:end] - skipped]

        # Each thread's part begins at a target's first message, so that no target is split between two.
        shares = self._pool.shares(len(keys))[1 : len(self.threads)]
        starts = [0, *(int(keys.searchsorted(keys[s.start] >> ROW_BITS << ROW_BITS)) for s in shares)]
        team = self.threads[: len(starts)]
        for thread, (start, stop) in zip(team, itertools.pairwise([*starts, len(keys)]), strict=True):
            thread.combiner.position = thread.combiner.kept = start
            thread.combiner.stop = stop
        self._run(COMBINE, team)
        state.combining.clear()
        kept = [keys[start : thread.combiner.kept] for start, thread in zip(starts, team, strict=True)]
        return batch._replace(keys=np.concatenate(kept) if shares else kept[0])

    def rows(self) -> Any:
        """The result's rows in slot order: words or, if `output` does not say what it returns, a list."""
        layout, owned = self._code.declaration.row, self._partitions.slots
        if layout is None:
            return self._untyped_rows()
        self.state.rows = Cells(layout, len(owned), owned.start)
        self._run_chunks(OUTPUT, self.threads, 0, self._first_chunks[-1], NO_LIMIT)
        return self.state.rows.words[: len(owned)]

    def _run_chunks(self, task: int, team: list[ComputeThread], first: int, end: int, limit: int) -> int:
        """Returns the number of the first chunk that no thread took."""
        state = self.state
        state.next_chunk[0], state.end_chunk, state.outbox_limit = first, end, limit
        self._run(task, team)
        return int(min(state.next_chunk[0], end))

    def _run(self, task: int, team: list[ComputeThread]) -> None:
        """If vertices raise, the one with the lowest slot is reported, whichever thread came to it."""
        self.state.task = task
        errors = self._pool.map(self._run_thread, team)
        if failed := [
            (thread, error) for thread, error in zip(team, errors, strict=True) if error is not None
        ]:
            thread, error = min(failed, key=lambda pair: pair[0].cursor.slot)
            replayed = None if isinstance(error, MemoryError) else self._replayed(thread)
            raise self._failure(thread, replayed or error)

    def _run_thread(self, thread: ComputeThread) -> BaseException | None:
        try:
            self._kernel(thread.__address__) if self._kernel else run_task(thread)
        except (Exception, SystemExit) as error:
            self.state.next_chunk[0] = NO_LIMIT  # The other threads stop when their chunks are done.
            return error
        return None

    def _untyped_rows(self) -> list[Any]:
        thread, rows = self.threads[0], []
        self.state.task = OUTPUT
        self._use_python(thread)
        for partition, slots in enumerate(itertools.pairwise(self._partitions.starts)):
            thread.cursor.partition = partition
            for slot in range(*slots):
                thread.cursor.slot = slot
                try:
                    rows.append(thread.program.output(thread.vertex))
                except Exception as error:
                    raise self._failure(thread, error) from None
        return rows

    def _use_python(self, thread: ComputeThread) -> None:
        self._kernel = None
        if "_struct" not in vars(thread):
            vars(thread).update(_struct=thread.program, program=self.binding.instance(thread.cursor))

    def _replayed(self, thread: ComputeThread) -> BaseException | None:
        """Compiled code raises without a line, so the vertex that raised runs once more, as Python."""
        if self._kernel is None:
            return None
        self._use_python(thread)
        state, slot = self.state, thread.cursor.slot
        try:
            if state.task == OUTPUT:
                state.rows[slot] = thread.row(thread.program, thread.vertex)
            elif state.task == COMBINE:
                thread.combiner.run(thread.program)
            else:
                state.values[slot], state.states[slot] = thread.old_value[0], AWAKE
                thread.messages._seek(slot)
                thread.visit()
        except Exception as error:
            return error
        return None

    def _failure(self, thread: ComputeThread, error: BaseException) -> JobFailed:
        cursor = thread.cursor
        key = Keys(self._partitions.graph).key(cursor.id_of_slot[cursor.slot])
        when = "its output" if self.state.task == OUTPUT else f"superstep {cursor.superstep}"
        return JobFailed(f"{self._code.name} failed in {when}, at vertex {key!r}: {blame(error)}")
