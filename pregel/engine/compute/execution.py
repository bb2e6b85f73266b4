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
from pregel.engine.compute.state import COMPUTE, DELIVER, FIND_HUBS, GATHER, OUTPUT, SEGMENT_WORDS
from pregel.engine.compute.thread import ComputeThread, run_task
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import Batch, VertexRows
from pregel.engine.messaging.mailboxes import EMPTY, OWN, STAGING
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.protocol import Assignment
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.hubs import HUB
from pregel.engine.topology.partitions import Partitions
from pregel.errors import PregelError
from pregel.graph.keys import Keys
from pregel.program.code import failure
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
        self._parallel_vertices, self.has_mailboxes = assignment.tuning.parallel_vertices, features.combines

        self.threads = [assembly.thread(0)]
        self.fallback_reason, self._kernel = self.binding.fallback_reason, None
        if self.fallback_reason is None:
            version = features.fingerprint, hash(self._code.pickled)
            self._kernel, self.fallback_reason = compile_kernel(run_task, self.threads[0], *version)
        if self.fallback_reason is None:
            self.threads += map(assembly.thread, range(1, pool.size))
        else:
            assembly.use_python(self.threads[0])
        for thread in self.threads if features.combines else ():
            thread.delivery.outboxes = Table([each.outbox for each in self.threads])

    def on_every_chunk(self, task: int, threads: int) -> None:
        self._run_chunks(task, self.threads[:threads], 0, self._first_chunks[-1], NO_LIMIT)

    def threads_for(self, work: int) -> int:
        """How many are worth waking for this many vertices or messages."""
        return len(self.threads) if work >= self._parallel_vertices else 1

    def refill_outboxes(self, batches: list[Batch]) -> None:
        """Puts messages that have left the outboxes back into the first, from where they are delivered."""
        (outbox := self.threads[0].outbox).extend(batches)
        self._segments[:], self._segments[0] = 0, (0, 0, outbox.filled)

    def deliver(self) -> int:
        """Empties the outboxes into the vertices' mailboxes. Returns how many messages there were."""
        if count := self.waiting():
            self._deliver(0, len(self._segments), self.threads_for(count))
            self.empty_outboxes()
        return count

    def staged(self, first_segment: int, end_segment: int) -> Batch:
        """The messages of these segments, with those to one vertex combined."""
        mailboxes, store, shares = self.state.mailboxes, self.state.stores["staging"], len(self.threads)
        mailboxes.target = STAGING
        self._deliver(first_segment, end_segment, shares)
        mailboxes.target = OWN
        changed, firsts = np.asarray(mailboxes.changed), mailboxes.vertices * np.arange(shares) // shares
        slots = np.concatenate(
            [changed[first:end] for first, end in zip(firsts, mailboxes.ends, strict=False)]
        )
        np.asarray(mailboxes.full)[mailboxes.vertices :][slots] = EMPTY
        batch = self.detached(Batch.of(slots, store.cells.words.take(slots, axis=0)))
        store.clear(slots)
        return batch

    def detached(self, batch: Batch) -> Batch:
        """The messages with arrays of their own, so that the next partitions can reuse the heaps."""
        layout = self.state.inbox.rows.layout
        return unpacked(packed(batch, layout, self._budget), layout)

    def _deliver(self, first_segment: int, end_segment: int, shares: int) -> None:
        self.state.first_segment, self.state.end_segment = first_segment, end_segment
        self._run_chunks(DELIVER, self.threads[:shares], 0, shares, NO_LIMIT)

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

    def waiting(self, first_segment: int | None = None, end_segment: int | None = None) -> int:
        """How many messages the outboxes hold: in all, or in some segments."""
        if first_segment is None:
            return sum([thread.outbox.filled for thread in self.threads])
        segments = self._segments[first_segment:end_segment]
        return int((segments[:, 2] - segments[:, 1]).sum())

    def messages(self, first_segment: int = 0, end_segment: int | None = None) -> list[Batch]:
        """Views of what the outboxes hold in these segments, in the order of sending."""
        if not self.waiting():
            return []
        segments, runs = self._segments[first_segment:end_segment], list[list[int]]()
        for number, first, end in segments[segments[:, 1] < segments[:, 2]].tolist():
            if runs and runs[-1][0] == number and runs[-1][2] == first:
                runs[-1][2] = end
            else:
                runs.append([number, first, end])
        return [self.threads[number].outbox.batch(first, end) for number, first, end in runs]

    def empty_outboxes(self) -> None:
        self._segments[:] = 0
        for thread in self.threads:
            thread.outbox.filled = 0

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

    def _failure(self, thread: ComputeThread, error: BaseException) -> PregelError:
        cursor, task = thread.cursor, self.state.task
        slot = thread.program.hub_of(cursor.chunk) if task == GATHER else cursor.slot
        key = Keys(self._partitions.graph).key(cursor.id_of_slot[slot])
        when = "its output" if task == OUTPUT else f"superstep {cursor.superstep}"
        return failure(self._code.name, f"{when}, at vertex {key!r}", error)


def emptied(outboxes: list[Outbox]) -> list[Batch]:
    """What the outboxes held, as views that last until they are filled again."""
    batches = [outbox.batch(0, outbox.filled) for outbox in outboxes if outbox.filled]
    for outbox in outboxes:
        outbox.filled = 0
    return batches
