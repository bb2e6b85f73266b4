"""Runs superstep after superstep on a lone worker, without leaving compiled code.

A barrier in Python takes a quarter of a millisecond, which is far more than a small frontier's work. So the
leading thread does the barriers itself. It returns when vertices have computed and the barrier needs Python,
which then ends that superstep as usual.
"""

import numpy as np

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import nanoseconds
from pregel.engine.compute.superstep import Superstep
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
        step: Superstep,
        team: Team,
        pulls: bool,
        most_waiting: int,
    ) -> None:
        """Unless it `pulls`, it leaves that to Python, as it does more than `most_waiting` messages."""
        super().__init__()
        self.step, self.team = step, team
        self.aggregates, self.coordinates = bool(declaration.aggregators), features.coordinates
        are_totals = all(isinstance(sums, Totals) for sums in declaration.sums.values())
        self.keeps_sums = are_totals and not declaration.sets
        self.pulls, self.most_waiting = pulls, most_waiting
        self.superstep = self.delivery = 0  # as in the threads' cursors
        self.last = 0  # the last superstep that it may run
        self.count = 0  # of the supersteps that it has ended
        self.log = np.zeros(LOOPED_WORDS * MOST_LOOPED, np.int64)

    def run(self) -> None:
        step, team = self.step, self.team
        began = first_began = nanoseconds()
        while True:
            step.compute(team, 0)
            now = nanoseconds()
            if now - first_began > RETURN_NANOSECONDS or self.needs_python():
                return
            for side in range(2):
                step.route(team, side, step.covered[side].total())
            if not step.combines:
                step.copy_pushed(team)
                step.forget(PUSHED)
            step.publish(team)
            self.barrier(now - began)
            began = now
            step.deliver(team)
            step.pull(team)
            if step.prioritized:
                step.prioritize(team)
                step.wake_bucket(team, step.queue.buckets[ROOT])

    def needs_python(self) -> bool:
        step = self.step
        is_going_on = step.awake.total() + step.sent.total() > 0 or not step.queue.is_empty()
        if not (is_going_on and step.active.total() and self.superstep < self.last):
            return True
        if self.count == MOST_LOOPED or self.team.tasks.reached() < step.frontier.runs:
            return True
        if step.removals.total() or (self.coordinates and step.aggregated.total()):
            return True
        if step.logged.total() and not self.keeps_sums:
            return True
        forward, backward = step.covered[0].total(), step.covered[1].total()
        if max(forward, backward) > step.most_pushed and not self.pulls:
            return True
        return step.waiting.total() + (0 if step.combines else forward + backward) > self.most_waiting

    def barrier(self, duration: int) -> None:
        """Folds the aggregates, and logs the active vertices, the messages and the nanoseconds."""
        step, at = self.step, LOOPED_WORDS * self.count
        if self.aggregates:
            self.team.run(FOLD, self.count, self.count + 1, 0)
            step.aggregated.set(0)
        if step.logged.total():
            self.team.run(ADD_UP, 0, 1, 0)
            self.team.run(ADD_TOTALS, 0, 1, 0)
            step.logged.set(0)
        self.log[at], self.log[at + 1], self.log[at + 2] = step.active.total(), step.sent.total(), duration
        self.count, self.superstep, self.delivery = self.count + 1, self.superstep + 1, self.delivery + 1
        step.number.set(self.superstep)
        step.delivery.set(self.delivery)
