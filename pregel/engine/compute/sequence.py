"""A worker's superstep as a sequence of tasks: receive, list the frontier, compute, publish and send.

The same methods run in the compiled loop and, between barriers that need the master or other workers, as
Python. Nothing here depends on the program's types, so the loop is compiled once for all programs.
"""

from collections.abc import Sequence
from typing import Protocol

from pregel.compiler.memory import IntField, Struct, StructArray
from pregel.engine.compute.state import WorkerState
from pregel.engine.compute.thread import ComputeThread
from pregel.engine.messaging.broadcasts import NOTHING, PULLED, PUSHED
from pregel.engine.tasks import (
    COMPUTE,
    COPY,
    DELIVER,
    FLAG,
    LIST_CHANGED,
    LIST_FRONTIER,
    NO_LIMIT,
    PRIORITIZE,
    PUBLISH,
    PULL,
    PUSH,
    QUEUE,
    TAKE_BUCKET,
)
from pregel.program.features import Features

# A program with priorities works outwards. Early on, a pull would read nearly every edge to find those of a
# few hubs, so it pushes this many times more edges than others do.
PRIORITY_PUSH_FACTOR = 3
# A pull for the combiner `first` stops at one sender, so pushing is charged this many more edges for each.
FIRST_SENDER_EDGES = 2


class Runner(Protocol):
    """Runs a task's items on threads. `work` is about how many vertices or messages they hold."""

    def run(self, task: int, first: int, end: int, work: int) -> None: ...
    def threads_for(self, work: int) -> int: ...


class Counters(Struct):
    """One int field of each thread's struct."""

    def __init__(self, structs: Sequence[Struct], name: str) -> None:
        super().__init__(2)
        self.fields, self.count = StructArray([IntField(struct, name) for struct in structs]), len(structs)

    def total(self) -> int:
        total = 0
        for thread in range(self.count):
            total += self.fields[thread].value
        return total

    def set(self, value: int) -> None:
        for thread in range(self.count):
            self.fields[thread].value = value


class TaskSequence(Struct):
    def __init__(
        self, features: Features, state: WorkerState, threads: Sequence[ComputeThread], max_pushed: int
    ) -> None:
        """Broadcasts are pushed if all workers' `load` is no more than about `max_pushed`."""
        super().__init__()
        self.combines, self.prioritized = features.combines, features.prioritized
        self.max_pushed = max_pushed * (PRIORITY_PUSH_FACTOR if features.prioritized else 1)
        self.sender_edges = FIRST_SENDER_EDGES if features.combiner == "first" and not features.gathers else 0
        self.publishes = 0  # whether any of the step's properties are read by id
        self.frontier, self.queue, self.segments = state.frontier, state.queue, state.segments
        self.senders = StructArray([buffer.senders for buffer in state.buffers])

        cursors = [thread.cursor for thread in threads]
        broadcasters = [thread.broadcaster for thread in threads]
        self.number, self.delivery = Counters(cursors, "superstep"), Counters(cursors, "delivery")
        self.aggregated, self.logged = Counters(cursors, "aggregated"), Counters(cursors, "logged")
        self.active, self.awake = Counters(threads, "active"), Counters(threads, "awake")
        self.sent = Counters([thread.vertex for thread in threads], "_sent")
        self.removals = Counters([thread.vertex._removals for thread in threads], "filled")
        self.waiting = Counters([thread.outbox for thread in threads], "filled")  # messages in the outboxes
        self.covered = StructArray([Counters(broadcasters, name) for name in ("out_edges", "in_edges")])
        self.sending = StructArray([Counters(broadcasters, name) for name in ("out_senders", "in_senders")])

    def load(self, side: int) -> int:
        """What pushing this worker's broadcasts would cost, in edges."""
        return self.covered[side].total() + self.sender_edges * self.sending[side].total()

    def deliver(self, runner: Runner) -> None:
        """Delivers the messages of `send`, and then the broadcasts that are pushed."""
        waiting, pushed = self.waiting.total(), self.pushed_edges()
        if waiting or not self.combines:
            runner.run(DELIVER, 0, runner.threads_for(waiting * self.combines), waiting)
            self.waiting.set(0)
        self.segments.end = 0
        if pushed:
            runner.run(PUSH, 0, runner.threads_for(pushed), pushed)
            self.forget(PUSHED)

    def pull(self, runner: Runner) -> None:
        if self.senders[0].route == PULLED or self.senders[1].route == PULLED:
            runner.run(PULL, 0, self.frontier.chunk_count, NO_LIMIT)
            self.forget(PULLED)

    def prioritize(self, runner: Runner) -> None:
        changed = self.queue.changed
        runner.run(LIST_CHANGED, 0, 1, 0)
        runner.run(PRIORITIZE, 0, changed.runs, 8 * changed.entries)
        runner.run(QUEUE, 0, 1, 0)

    def wake_bucket(self, runner: Runner, bucket: int) -> None:
        self.queue.current = bucket
        runner.run(TAKE_BUCKET, 0, 1, 0)

    def compute(self, runner: Runner, work: int) -> None:
        """Computes the frontier, or a part if the outboxes fill up. `work` may raise the estimated cost."""
        self.active.set(0)
        self.awake.set(0)
        self.sent.set(0)
        for side in range(2):
            self.covered[side].set(0)
            self.sending[side].set(0)
        runner.run(LIST_FRONTIER, 0, 1, 0)
        self.segments.end = self.frontier.runs
        runner.run(COMPUTE, 0, self.frontier.runs, max(work, 8 * self.frontier.entries))

    def publish(self, runner: Runner) -> None:
        if self.publishes:
            runner.run(PUBLISH, 0, self.frontier.runs, 8 * self.frontier.entries)

    def route(self, runner: Runner, side: int, load: int) -> None:
        """Decides how a side's broadcasts travel, given the load of all workers."""
        senders = self.senders[side]
        senders.covered = self.covered[side].total()
        if senders.covered == 0:
            senders.route = NOTHING
        elif load <= self.max_pushed:
            senders.route = PUSHED
        else:
            senders.route, senders.complete = PULLED, int(senders.covered == senders.edges)
            runner.run(FLAG + side, 0, 1, 0)

    def copy_pushed(self, runner: Runner) -> None:
        """Copies the pushed broadcasts into the outboxes, once for each edge."""
        pushed = self.pushed_edges()
        if pushed:
            runner.run(COPY, 0, self.frontier.runs, pushed)
            self.segments.end = 2 * self.frontier.runs

    def pushed_edges(self) -> int:
        out, into = self.senders[0], self.senders[1]
        return out.covered * (out.route == PUSHED) + into.covered * (into.route == PUSHED)

    def forget(self, route: int) -> None:
        """Marks the broadcasts that took this route as delivered."""
        for side in range(2):
            if self.senders[side].route == route:
                self.senders[side].route = NOTHING
