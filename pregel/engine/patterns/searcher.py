"""One worker's side of a search: its threads take segments, and write the rows that they find to one file."""

import contextlib
import secrets
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.compiler.buffers import Ints
from pregel.engine.memory import MemoryBudget
from pregel.engine.patterns import cliques, triangles
from pregel.engine.patterns.cliques import CliqueState
from pregel.engine.patterns.conditions import Conditions
from pregel.engine.patterns.flat_plan import State
from pregel.engine.patterns.index import Index
from pregel.engine.patterns.layout import Layout
from pregel.engine.patterns.rounds import Cursor, Findings, Loaded, Round, SearchAssignment, Segment, Span
from pregel.engine.patterns.rows import RowMaker, needed_elements
from pregel.engine.patterns.search import search
from pregel.engine.patterns.triangles import TriangleState
from pregel.engine.threads import ThreadPool
from pregel.graph.stored import StoredGraph
from pregel.storage import Location

BATCH_MATCHES = 1 << 17
WORK_PER_CALL = 1 << 20  # The compiled search returns after some milliseconds, to look at the clock.
ROUND_BYTES = 1 << 27  # A round also ends once it has written this much.

_ADVICE = "Use a higher job_memory or a larger node, or search a subgraph"

AnyState = State | CliqueState | TriangleState


class Searcher:
    def __init__(self, assignment: SearchAssignment) -> None:
        self._folder, self._pool = assignment.folder, ThreadPool(assignment.threads)
        conditions = Conditions(assignment.query, StoredGraph(assignment.graph))
        index = Index(conditions, self._pool, MemoryBudget(assignment.memory, _ADVICE))
        elements = needed_elements(index)
        layout = Layout(index, elements)
        self.plan, self.lists, self.rows = layout.plan, layout.lists, RowMaker(index, layout)
        self.has_rest = conditions.rest is not None
        self._states = _new_states(index, layout, assignment)
        self._saver = ThreadPoolExecutor(1, "pregel-save")
        self._saving: list[Future[storage.Checksums]] = []
        no_matches = np.empty((len(elements), 0), np.int64)
        self.loaded = Loaded(layout.first_edges, index.fingerprint, self.rows.batch(no_matches).schema)
        # This loads or compiles the search, which then takes no time from the first round.
        self.advance(self._states[0], np.zeros(1, np.int64), 0, no_matches, 0)

    def advance(self, state: AnyState, cursor: Ints, stop: int, rows: Ints, filled: int) -> int:
        """One call of the compiled search."""
        if isinstance(state, TriangleState):
            return triangles.count_triangles(self.plan, state, cursor, stop, WORK_PER_CALL)
        if isinstance(state, CliqueState):
            return cliques.count_cliques(self.plan, state, cursor, stop, WORK_PER_CALL)
        return search(self.plan, state, cursor, stop, rows, filled, WORK_PER_CALL)

    def run(self, round: Round) -> Findings:
        began = time.monotonic()
        file = _RowFile(self._folder)
        shared = _Shared(round, began + round.seconds, file)
        with file.writing:
            self._pool.map(lambda state: _Thread(self, state, shared).run(), self._states)
            if file.spans:
                for earlier in self._saving[-1:]:  # A slow disk holds the search back.
                    earlier.result()
                self._saving.append(self._saver.submit(file.save, file.writing.pop_all()))
        unfinished = [segment for segment in shared.segments if segment.size > 0]
        return Findings(unfinished, sum(shared.matches), file.spans, file.bytes, time.monotonic() - began)

    def saved_files(self) -> storage.Checksums:
        """A round's file is saved during the next. This waits for those since the last call."""
        saving, self._saving = self._saving, []
        return {name: checksum for own in saving for name, checksum in own.result().items()}

    def close(self) -> None:
        """No file is written after this, so the job's folder can be deleted or used by another attempt."""
        self._saver.shutdown()


def _new_states(index: Index, layout: Layout, assignment: SearchAssignment) -> list[AnyState]:
    """A state for each thread. Its type says which of the compiled searches is to run."""
    threads = range(assignment.threads)
    # A step that closes the clique would mean that several edges may join two vertices.
    if not (index.clique and assignment.query.count and all(step.extends for step in index.steps)):
        return [layout.new_state() for _ in threads]
    if len(index.clique) == 3:
        hubs = triangles.find_hubs(layout.plan, index.ranks, index.budget)
        return [triangles.new_state(hubs, index.budget) for _ in threads]
    return [cliques.new_state(layout.plan, index.budget) for _ in threads]


class _RowFile:
    """The file for a round's rows. It has a random name, and counts only once the coordinator lists it."""

    def __init__(self, folder: Location) -> None:
        self._path = folder / f"rows-{secrets.token_hex(8)}.arrow"
        self._lock, self._batches = threading.Lock(), 0
        self.writing = contextlib.ExitStack()  # Leaving it completes the file.
        self.spans: list[Span] = []
        self.bytes = 0

    def add(self, batch: pa.RecordBatch, parts: list[tuple[Cursor, int]]) -> None:
        """`parts` says for each run of rows where it was found, and how long it is."""
        with self._lock:
            if not self._batches:
                file = self.writing.enter_context(storage.writing(self._path))
                self._writer = self.writing.enter_context(pa.ipc.new_file(file, batch.schema))
            self._writer.write_batch(batch)
            first_row = 0
            for cursor, rows in parts:
                self.spans += [Span(cursor, self._path.name, self._batches, first_row, rows)] * bool(rows)
                first_row += rows
            self._batches += 1
            self.bytes += batch.nbytes

    def save(self, writing: contextlib.ExitStack) -> storage.Checksums:
        writing.close()
        return storage.sync(self._path)


class _Shared:
    """What the threads share in a round. Only the thread that took a segment changes its entries."""

    def __init__(self, round: Round, deadline: float, file: _RowFile) -> None:
        self.round, self.deadline, self.file = round, deadline, file
        self.segments, self.matches = list(round.segments), [0] * len(round.segments)
        self.untaken = iter(range(len(round.segments)))

    def should_stop(self, segment: int) -> bool:
        """Whether the round is over, or this segment and those before it have enough matches."""
        has_enough = self.round.limit is not None and sum(self.matches[: segment + 1]) >= self.round.limit
        return has_enough or time.monotonic() >= self.deadline or self.file.bytes >= ROUND_BYTES


class _Thread:
    """One thread in one round. Its batch of matches may come from several segments."""

    def __init__(self, searcher: Searcher, state: AnyState, shared: _Shared) -> None:
        self._searcher, self._state, self._shared = searcher, state, shared
        capacity = BATCH_MATCHES
        if not searcher.has_rest:
            capacity = 0 if shared.round.only_counts else min(capacity, shared.round.limit or capacity)
        self._matches, self._filled = np.empty((len(searcher.plan.outputs), capacity), np.int64), 0
        self._parts: list[tuple[int, Cursor, int]] = []  # each one's segment, first cursor and end

    def run(self) -> None:
        for segment in self._shared.untaken:
            if not self._search(segment):
                break
        self._flush()

    def _search(self, number: int) -> bool:
        """Returns whether the thread should go on to another segment."""
        shared, plan, capacity = self._shared, self._searcher.plan, self._matches.shape[1]
        start, stop = shared.segments[number]
        cursor = np.zeros(len(plan.steps), np.int64)
        cursor[: len(start)] = start
        self._searcher.lists.copy_for_roots(start[0], stop)
        goes_on = True
        while goes_on and cursor[0] < stop:
            found = self._searcher.advance(self._state, cursor, stop, self._matches, self._filled)
            if not capacity:
                shared.matches[number] += found
            elif found:
                self._filled += found
                if self._parts and self._parts[-1][0] == number:
                    start = self._parts.pop()[1]
                self._parts.append((number, start, self._filled))
                if self._filled == capacity:
                    self._flush()
            start, goes_on = _as_tuple(cursor.tolist()), not shared.should_stop(number)
        shared.segments[number] = Segment(start, stop)
        return goes_on

    def _flush(self) -> None:
        if not self._parts:
            return
        searcher, matches = self._searcher, self._matches[:, : self._filled]
        segments, cursors, ends = zip(*self._parts, strict=True)
        if searcher.has_rest:
            passing = np.flatnonzero(searcher.rows.passing(matches))
            matches, ends = matches.take(passing, axis=1), tuple(passing.searchsorted(ends))
        counts = np.diff(ends, prepend=0).tolist()
        if matches.shape[1] and not self._shared.round.only_counts:
            self._shared.file.add(searcher.rows.batch(matches), list(zip(cursors, counts, strict=True)))
        for segment, count in zip(segments, counts, strict=True):
            self._shared.matches[segment] += count
        self._parts, self._filled = [], 0


def _as_tuple(positions: list[int]) -> Cursor:
    while len(positions) > 1 and not positions[-1]:
        positions.pop()
    return tuple(positions)
