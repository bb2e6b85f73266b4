"""Runs one small superstep after another on a lone worker, without leaving compiled code.

A barrier in Python takes a quarter of a millisecond, which is far more than a small frontier's work. So the
thread does the barrier itself, for as long as that takes no more than counting, aggregating and passing on
messages. It returns after any other superstep, which Python then ends as usual, and now and then for
progress or a cancel.
"""

import numpy as np

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import nanoseconds
from pregel.engine.compute.aggregates import Fold
from pregel.engine.compute.state import COMPUTE, DELIVER, PUBLISH, PUSH, WorkerState
from pregel.engine.compute.vertex import Vertex
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.protocol import LOOPED_WORDS, MOST_LOOPED
from pregel.engine.topology.edges import Cursor
from pregel.program.features import Features

RETURN_NANOSECONDS = 20_000_000
PARALLEL_NANOSECONDS = 600_000  # After a superstep with this much work, the next gets all threads.


class SparseLoop(Struct):
    has_mailboxes: bool
    prioritized: bool
    reads_values: bool
    aggregates: bool

    def __init__(
        self,
        features: Features,
        cursor: Cursor,
        state: WorkerState,
        vertex: Vertex,
        outbox: Outbox,
        folds: Fold | None,
    ) -> None:
        super().__init__()
        self._constants(
            has_mailboxes=features.combines,
            prioritized=features.prioritized,
            reads_values=features.reads_values,
        )
        self.cursor, self.state, self.vertex, self.outbox = cursor, state, vertex, outbox
        self._constants(aggregates=folds is not None)
        if folds is not None:
            self.folds = folds
        self.coordinates = 0  # whether the master must see a superstep that has aggregated something
        self.last = -1  # the last superstep that it may run, while it is running
        self.most_work = self.most_pushed = 0
        self.began = self.deadline = 0  # on the clock: when this superstep began, and when to return
        self.count = 0  # of the supersteps that it has ended
        self.log = np.zeros(0, np.int64)  # for each of those: the active vertices, the messages and the time

    def begin(self, last: int, most_work: int, most_pushed: int, coordinates: bool) -> None:
        """`most_work` bounds the vertices and messages that a superstep may leave for the next."""
        if not len(self.log):
            self.log = np.zeros(LOOPED_WORDS * MOST_LOOPED, np.int64)
        self.last, self.most_work, self.most_pushed, self.count = last, most_work, most_pushed, 0
        self.coordinates, self.began = int(coordinates), nanoseconds()
        self.deadline = self.began + RETURN_NANOSECONDS

    def advance(self) -> bool:
        """Sets the next task, or returns False. Their order is compute, push, publish and deliver."""
        state, task = self.state, self.state.task
        if self.last < 0 or (task == COMPUTE and not self.end_superstep()):
            self.last = -1
            return False
        state.next_chunk[0], state.end_chunk = 0, state.chunks
        if task == COMPUTE and state.buffers[0].covered + state.buffers[1].covered:
            state.task = PUSH
            state.buffers[0].is_pushed = state.buffers[1].is_pushed = 1
            state.buffers[0].covered = state.buffers[1].covered = 0
        elif self.reads_values and (task == COMPUTE or task == PUSH):  # noqa: SIM109
            state.task = PUBLISH
        elif self.has_mailboxes and task != DELIVER:
            self.begin_superstep()
            state.task, state.end_chunk = DELIVER, 1
            state.first_segment, state.end_segment = 0, 2 * state.chunks
        else:
            if self.prioritized:
                state.queue.current = state.queue.lowest_or(0)
            if not self.has_mailboxes:
                self.begin_superstep()
                state.inbox.sort_from(self.outbox)
            state.task, self.outbox.filled = COMPUTE, 0
        return True

    def end_superstep(self) -> bool:
        """Does the barrier, if it is a simple one and the job goes on."""
        state, cursor, vertex = self.state, self.cursor, self.vertex
        if cursor.superstep >= self.last or state.next_chunk[0] <= state.end_chunk:
            return False
        if cursor.logged or vertex._removals.filled or self.count == MOST_LOOPED:
            return False
        if cursor.aggregated and self.coordinates:
            return False
        active = awake = waiting = 0
        for chunk in range(state.chunks):
            active, awake = active + state.active[chunk], awake + state.awake[chunk]
        if self.prioritized:
            for chunk in range(state.chunks):
                waiting += state.queue.sizes[chunk]
        forward, backward = state.buffers[0].count_edges(), state.buffers[1].count_edges()
        now = nanoseconds()
        is_small = awake + self.outbox.filled + forward + backward < self.most_work
        is_quick = now - self.began < PARALLEL_NANOSECONDS and now < self.deadline
        if not (is_small and is_quick and max(forward, backward) <= self.most_pushed):
            return False
        if awake + waiting + vertex._sent == 0:
            return False
        if self.aggregates:
            self.folds.fold(self.count, state.chunks if cursor.aggregated else 0)
            cursor.aggregated = 0
        at = LOOPED_WORDS * self.count
        self.log[at], self.log[at + 1], self.log[at + 2] = active, vertex._sent, now - self.began
        self.count, self.began, vertex._sent = self.count + 1, now, 0
        return True

    def begin_superstep(self) -> None:
        self.cursor.superstep += 1
        self.cursor.delivery += 1
