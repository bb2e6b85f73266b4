"""Runs superstep after superstep on a lone worker, without leaving compiled code.

A barrier in Python takes a quarter of a millisecond, which is far more than a small frontier's work. So the
leading thread does the barriers itself. It returns when vertices have computed and the barrier needs Python,
which then ends that superstep as usual.
"""

import numpy as np

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import nanoseconds
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.compute.team import Team
from pregel.engine.messaging.broadcasts import PUSHED
from pregel.engine.messaging.buckets import ROOT
from pregel.engine.protocol import LOOPED_WORDS, MOST_LOOPED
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
        team: Team,
        pulls: bool,
        most_waiting: int,
    ) -> None:
        """Unless it `pulls`, it leaves that to Python, as it does more than `most_waiting` messages."""
        super().__init__()
        self.sequence, self.team = sequence, team
        self.aggregates, self.coordinates = bool(declaration.aggregators), features.coordinates
        are_totals = all(isinstance(sums, Totals) for sums in declaration.sums.values())
        self.keeps_sums = are_totals and not declaration.sets
        self.pulls, self.most_waiting = pulls, most_waiting
        self.superstep = self.delivery = 0  # as in the threads' cursors
        self.last = 0  # the last superstep that it may run
        self.count = 0  # of the supersteps that it has ended
        self.log = np.zeros(LOOPED_WORDS * MOST_LOOPED, np.int64)

    def run(self) -> None:
        sequence, team = self.sequence, self.team
        began = first_began = nanoseconds()
        while True:
            sequence.compute(team, 0)
            now = nanoseconds()
            if now - first_began > RETURN_NANOSECONDS or self.needs_python():
                return
            for side in range(2):
                sequence.route(team, side, sequence.load(side))
            if not sequence.combines:
                sequence.copy_pushed(team)
                sequence.forget(PUSHED)
            sequence.publish(team)
            self.barrier(now - began)
            began = now
            sequence.deliver(team)
            sequence.pull(team)
            if sequence.prioritized:
                sequence.prioritize(team)
                sequence.wake_bucket(team, sequence.queue.buckets[ROOT])

    def needs_python(self) -> bool:
        sequence = self.sequence
        is_going_on = sequence.awake.total() + sequence.sent.total() > 0 or not sequence.queue.is_empty()
        if not (is_going_on and sequence.active.total() and self.superstep < self.last):
            return True
        if self.count == MOST_LOOPED or self.team.tasks.reached() < sequence.frontier.runs:
            return True
        if sequence.removals.total() or (self.coordinates and sequence.aggregated.total()):
            return True
        if sequence.logged.total() and not self.keeps_sums:
            return True
        forward, backward = sequence.load(0), sequence.load(1)
        if max(forward, backward) > sequence.most_pushed and not self.pulls:
            return True
        return sequence.waiting.total() + (0 if sequence.combines else forward + backward) > self.most_waiting

    def barrier(self, duration: int) -> None:
        """Folds the aggregates, and logs the active vertices, the messages and the nanoseconds."""
        sequence, at = self.sequence, LOOPED_WORDS * self.count
        if self.aggregates:
            self.team.run(FOLD, self.count, self.count + (sequence.aggregated.total() > 0), 0)
            sequence.aggregated.set(0)
        if sequence.logged.total():
            self.team.run(ADD_UP, 0, 1, 0)
            self.team.run(ADD_TOTALS, 0, 1, 0)
            sequence.logged.set(0)
        self.log[at], self.log[at + 1], self.log[at + 2] = (
            sequence.active.total(),
            sequence.sent.total(),
            duration,
        )
        self.count, self.superstep, self.delivery = self.count + 1, self.superstep + 1, self.delivery + 1
        sequence.number.set(self.superstep)
        sequence.delivery.set(self.delivery)
