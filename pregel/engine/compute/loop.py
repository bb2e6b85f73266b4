"""Runs superstep after superstep on a lone worker, without leaving compiled code.

A barrier in Python takes a quarter of a millisecond, which is far more than a small frontier's work. So the
leading thread does the barriers itself. It returns when vertices have computed and the barrier needs Python,
which then ends that superstep as usual.
"""

import numpy as np

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import nanoseconds
from pregel.engine.compute.loop_threads import LoopThreads
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.broadcasts import PUSHED
from pregel.engine.messaging.buckets import ROOT
from pregel.engine.protocol import LOOP_LOG_WORDS, MAX_LOOP_SUPERSTEPS
from pregel.engine.tasks import ADD_TOTALS, ADD_UP, FOLD
from pregel.program import Totals
from pregel.program.declaration import Declaration
from pregel.program.features import Features

RETURN_NANOSECONDS = 50_000_000  # for progress, a cancel, or a checkpoint that is due by the clock


class CompiledLoop(Struct):
    def __init__(
        self,
        declaration: Declaration,
        features: Features,
        sequence: TaskSequence,
        threads: LoopThreads,
        pulls: bool,
        max_waiting: int,
    ) -> None:
        """Python does a barrier with over `max_waiting` messages, and one with a pull unless `pulls`."""
        super().__init__()
        self.sequence, self.threads = sequence, threads
        self.aggregates, self.coordinates = bool(declaration.aggregators), features.coordinates
        are_totals = all(isinstance(sums, Totals) for sums in declaration.sums.values())
        self.keeps_sums = are_totals and not declaration.sets
        self.pulls, self.max_waiting = pulls, max_waiting
        self.superstep = self.delivery = 0  # as in the threads' cursors
        self.last = 0  # the last superstep that it may run
        self.count = 0  # how many supersteps it has completed
        self.log = np.zeros(LOOP_LOG_WORDS * MAX_LOOP_SUPERSTEPS, np.int64)

    def run(self) -> None:
        sequence, threads = self.sequence, self.threads
        began = first_began = nanoseconds()
        while True:
            sequence.compute(threads, 0)
            now = nanoseconds()
            if now - first_began > RETURN_NANOSECONDS or self.needs_python():
                return
            for side in range(2):
                sequence.route(threads, side, sequence.load(side))
            if not sequence.combines:
                sequence.copy_pushed(threads)
                sequence.forget(PUSHED)
            sequence.publish(threads)
            self.barrier(now - began)
            began = now
            sequence.deliver(threads)
            sequence.pull(threads)
            if sequence.prioritized:
                sequence.prioritize(threads)
                sequence.wake_bucket(threads, sequence.queue.buckets[ROOT])

    def needs_python(self) -> bool:
        sequence = self.sequence
        is_going_on = sequence.awake.total() + sequence.sent.total() > 0 or not sequence.queue.is_empty()
        if not (is_going_on and sequence.active.total() and self.superstep < self.last):
            return True
        if self.count == MAX_LOOP_SUPERSTEPS or self.threads.tasks.reached() < sequence.frontier.runs:
            return True
        if sequence.removals.total() or (self.coordinates and sequence.aggregated.total()):
            return True
        if sequence.logged.total() and not self.keeps_sums:
            return True
        forward, backward = sequence.load(0), sequence.load(1)
        if max(forward, backward) > sequence.max_pushed and not self.pulls:
            return True
        return sequence.waiting.total() + (0 if sequence.combines else forward + backward) > self.max_waiting

    def barrier(self, duration: int) -> None:
        """Folds the aggregates, and logs the active vertices, the messages and the nanoseconds."""
        sequence, at = self.sequence, LOOP_LOG_WORDS * self.count
        if self.aggregates:
            self.threads.run(FOLD, self.count, self.count + (sequence.aggregated.total() > 0), 0)
            sequence.aggregated.set(0)
        if sequence.logged.total():
            self.threads.run(ADD_UP, 0, 1, 0)
            self.threads.run(ADD_TOTALS, 0, 1, 0)
            sequence.logged.set(0)
        self.log[at], self.log[at + 1] = sequence.active.total(), sequence.sent.total()
        self.log[at + 2] = duration
        self.count, self.superstep, self.delivery = self.count + 1, self.superstep + 1, self.delivery + 1
        sequence.number.set(self.superstep)
        sequence.delivery.set(self.delivery)
