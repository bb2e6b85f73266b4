"""Runs one program on a worker's threads: compiled if it can be, else as Python on one thread."""

import bisect
import copy
import itertools
from typing import Any

import numpy as np

from pregel.compiler.kernel import compile_kernel
from pregel.compiler.memory import Cells, Table
from pregel.engine.arrays import packed, unpacked
from pregel.engine.compute.assembly import Assembly
from pregel.engine.compute.failures import replay
from pregel.engine.compute.state import COMBINE, COMPUTE, DELIVER, FIND_HUBS, GATHER, OUTPUT, SEGMENT_WORDS
from pregel.engine.compute.thread import ComputeThread, run_task
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import ROW_BITS, ROW_MASK, Batch, VertexRows
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.protocol import Assignment
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.hubs import HUB
from pregel.engine.topology.partitions import Partitions
from pregel.errors import JobFailed
from pregel.graph.keys import Keys
from pregel.program.code import blame
from pregel.program.features import Features

NO_LIMIT = 1 << 62


class Execution:
    def __init__(
        self,
        assignment: Assignment,
        features: Features,
        partitions: Partitions,
        pool: ThreadPool,
        budget: MemoryBudget,
    ) -> None:
        """Compiles the program, or loads it from the cache."""
        self._code, self._partitions, self._pool, self._budget = assignment.code, partitions, pool, budget
        self._first_chunks: list[int] = partitions.first_chunks.tolist()
        self.assembly = assembly = Assembly(assignment, features, partitions, budget)
        self.state, self.binding = assembly.state, assembly.binding
        self._segments = np.asarray(self.state.segments).reshape(-1, SEGMENT_WORDS)
        self._last_segments = partitions.first_chunks[1:] + np.arange(len(partitions.numbers))

        self.threads = [assembly.thread(0)]
        self.fallback_reason, self._kernel = self.binding.fallback_reason, None
        if self.fallback_reason is None:
            version = features.fingerprint, hash(self._code.pickled)
            self._kernel, self.fallback_reason = compile_kernel(run_task, self.threads[0], *version)
        if self.fallback_reason is None:
            self.threads += map(assembly.thread, range(1, pool.size))
        else:
            assembly.use_python(self.threads[0])
        for thread in self.threads if features.prioritized else ():
            thread.delivery.outboxes = Table([each.outbox for each in self.threads])

    def on_every_chunk(self, task: int, threads: int) -> None:
        self._run_chunks(task, self.threads[:threads], 0, self._first_chunks[-1], NO_LIMIT)

    def refill_outboxes(self, batches: list[Batch]) -> None:
        """Puts messages that have left the outboxes back into the first, from where they are delivered."""
        (outbox := self.threads[0].outbox).extend(batches)
        self._segments[:], self._segments[0] = 0, (0, 0, outbox.filled)

    def deliver(self, parallel_messages: int) -> None:
        """Empties the outboxes into mailboxes. Each thread takes the messages for one share of the chunks."""
        if count := sum([thread.outbox.filled for thread in self.threads]):
            team = self.threads if count >= parallel_messages else self.threads[:1]
            self._run_chunks(DELIVER, team, 0, len(team), NO_LIMIT)
            for thread in self.threads:
                thread.outbox.filled = 0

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

    def messages(self, first: int, end: int) -> list[Batch]:
        """Views of what these partitions have put into the outboxes, in the order of sending."""
        filled = [thread.outbox for thread in self.threads if thread.outbox.filled]
        if len(filled) < 2:
            return [outbox.batch(0, outbox.filled) for outbox in filled]
        segments = self._segments[self._first_chunks[first] + first : self._first_chunks[end] + end]
        segments = segments[segments[:, 1] < segments[:, 2]].tolist()
        return [self.threads[number].outbox.batch(*rows) for number, *rows in segments]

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
        batch, layout = (
            batch._replace(keys=np.concatenate(kept) if shares else kept[0]),
            state.inbox.rows.layout,
        )
        if layout.arrays:  # What is left gets arrays of its own, so that the next partitions reuse the heaps.
            batch = unpacked(
                packed(Batch.of(batch.targets(), batch.payloads()), layout, self._budget), layout
            )
            for thread in self.threads:
                thread.outbox.heap.recycle()
        return batch

    def find_hubs(self) -> dict[int, bool]:
        """By slot, whether each of the worker's hubs is about to compute."""
        gathering = self.assembly.gathering
        self._run_chunks(FIND_HUBS, self.threads, 0, len(gathering.hubs), NO_LIMIT)
        return dict(zip(gathering.hubs, map(bool, gathering.woken), strict=True))

    def gather(self, hubs: dict[int, bool]) -> Batch:
        """Gathers the worker's pieces of the woken hubs. Returns their totals, addressed to the hubs."""
        gathering = self.assembly.gathering
        pieces = self._partitions.pieces(sorted(hubs), range(gathering.first_side, gathering.end_side))
        table = pieces.table[np.isin(pieces.table[:, HUB], [hub for hub, woken in hubs.items() if woken])]
        gathering.pieces, gathering.neighbors, gathering.positions = table.ravel(), *pieces[1:]
        gathering.totals = Cells(gathering.totals.layout, len(table))
        gathering.has_total = np.zeros(len(table), np.uint8)
        self._run_chunks(GATHER, self.threads, 0, len(table), NO_LIMIT)
        given = np.flatnonzero(gathering.has_total)
        return Batch.of(table[given, HUB], gathering.totals.words[given])

    def rows(self) -> VertexRows | list[Any]:
        """The result's rows in slot order: packed or, if `output` does not say what it returns, as a list."""
        layout, owned = self._code.declaration.row, self._partitions.slots
        if layout is None:
            return self._untyped_rows()
        self.state.rows = Cells(layout, len(owned), owned.start)
        self.on_every_chunk(OUTPUT, len(self.threads))
        return packed(
            VertexRows(np.zeros(0, np.uint32), self.state.rows.words[: len(owned)]), layout, self._budget
        )

    def _run_chunks(self, task: int, team: list[ComputeThread], first: int, end: int, limit: int) -> int:
        """Returns the number of the first chunk that no thread took."""
        state = self.state
        state.next_chunk[0], state.end_chunk, state.outbox_limit = first, end, limit
        self._run(task, team)
        return int(min(state.next_chunk[0], end))

    def _run(self, task: int, team: list[ComputeThread]) -> None:
        """If vertices raise, the one with the lowest slot is reported, whichever thread came to it."""
        self.state.task = task
        errors = self._pool.map(self._run_thread, team) if team[1:] else [self._run_thread(team[0])]
        if errors.count(None) < len(errors):
            failed = [
                (thread, error) for thread, error in zip(team, errors, strict=True) if error is not None
            ]
            thread, error = min(failed, key=lambda pair: pair[0].cursor.slot)
            if isinstance(error, MemoryError):
                raise self._failure(thread, MemoryError(self._budget.refusal or error))
            raise self._failure(thread, self._replayed(thread) or error)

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
        self.assembly.use_python(thread)
        for partition, slots in enumerate(itertools.pairwise(self._partitions.starts)):
            thread.cursor.partition = partition
            for slot in range(*slots):
                thread.cursor.slot = slot
                if thread.has_tally:
                    thread.tally.clear()
                try:
                    row = thread.program.output(thread.vertex)
                    rows.append(copy.deepcopy(row) if self._code.declaration.uses_arrays else row)
                except Exception as error:
                    raise self._failure(thread, error) from None
        return rows

    def _replayed(self, thread: ComputeThread) -> BaseException | None:
        if self._kernel is not None:
            self.assembly.use_python(thread)
            try:
                replay(thread)
            except Exception as error:
                return error
        return None

    def _failure(self, thread: ComputeThread, error: BaseException) -> JobFailed:
        cursor, task = thread.cursor, self.state.task
        slot = thread.program.hub_of(cursor.chunk) if task == GATHER else cursor.slot
        key = Keys(self._partitions.graph).key(cursor.id_of_slot[slot])
        when = "its output" if task == OUTPUT else f"superstep {cursor.superstep}"
        return JobFailed(f"{self._code.name} failed in {when}, at vertex {key!r}: {blame(error)}")


def emptied(outboxes: list[Outbox]) -> list[Batch]:
    """What the outboxes held, as views that last until they are filled again."""
    batches = [outbox.batch(0, outbox.filled) for outbox in outboxes if outbox.filled]
    for outbox in outboxes:
        outbox.filled = 0
    return batches
