"""The phases of a superstep. Each ends in a barrier, and an ordinary vertex program has one or two."""

from collections.abc import Callable
from typing import NamedTuple

from pregel.engine.protocol import ROUND, Operation, Order, Phase, Report, StepCall
from pregel.program.features import Features

Barrier = Callable[[Order], list[Report]]
"""Has every worker carry out an order, and returns when all have."""


class Done(NamedTuple):
    reports: list[list[Report]]  # for each phase, each worker's
    unfinished: bool  # whether any vertex is awake, or has a message waiting or on its way


class Phases:
    def __init__(self, features: Features) -> None:
        self.features = features  # those of the step that is running
        self._tick = 0
        self._complete: tuple[bool, ...] = (False, False)
        self._may_have_hubs = features.splits_hubs

    def begin_step(
        self, barrier: Barrier, values: dict[str, bytes], call: StepCall, graphs: tuple[int, ...]
    ) -> list[Report]:
        return barrier(self._between_steps(call.first, values, graphs, Phase.BEGIN)._replace(call=call))

    def operate(
        self,
        barrier: Barrier,
        superstep: int,
        values: dict[str, bytes],
        graphs: tuple[int, ...],
        phase: Phase,
        operation: Operation,
    ) -> list[Report]:
        return barrier(self._between_steps(superstep, values, graphs, phase)._replace(operation=operation))

    def _between_steps(
        self, superstep: int, values: dict[str, bytes], graphs: tuple[int, ...], phase: Phase
    ) -> Order:
        self._tick, self._complete = self._tick + 1, (False, False)
        return Order(superstep, values, False, self._complete, self._tick, phase, graphs=graphs)

    def run(
        self, barrier: Barrier, superstep: int, values: dict[str, bytes], wake_all: bool, last: int
    ) -> Done:
        self._barrier, self._given, self._reports = barrier, (superstep, values), list[list[Report]]()
        self._last = last
        features, bucket = self.features, None
        if features.gathers and superstep == 0:
            self._all(Phase.INITIALIZE, False)
        if features.asynchronous:
            return self._sweep(superstep, wake_all or superstep == 0)
        if features.prioritized:
            bucket = self._deliver(False, 0)
        reports = self._compute(wake_all, bucket or 0)
        return Done(self._reports, any(report.awake or report.sent for report in reports))

    def _sweep(self, superstep: int, wake_all: bool) -> Done:
        """A round of an asynchronous run updates one colour after another. Each colour is a bucket."""
        bucket = self._deliver(wake_all, superstep * ROUND - 1)
        while bucket is not None and bucket < (superstep + 1) * ROUND:
            self._compute(False, bucket)
            bucket = self._deliver(False, bucket)
        return Done(self._reports, bucket is not None)

    def _deliver(self, wake_all: bool, last_bucket: int) -> int | None:
        """Returns the lowest bucket in which a vertex waits."""
        reports = self._all(Phase.DELIVER, wake_all, last_bucket)
        return min([report.lowest for report in reports if report.lowest is not None], default=None)

    def _compute(self, wake_all: bool, bucket: int) -> list[Report]:
        if self._may_have_hubs:
            found = self._all(Phase.FIND_HUBS, wake_all, bucket)
            hubs = {slot: woken for report in found for slot, woken in (report.hubs or {}).items()}
            self._may_have_hubs = bool(hubs)
            if any(hubs.values()):
                self._all(Phase.GATHER, wake_all, bucket, hubs)
        reports = self._all(Phase.COMPUTE, wake_all, bucket)
        self._complete = tuple(map(all, zip(*[report.complete for report in reports], strict=True)))
        covered = tuple(map(sum, zip(*[report.covered for report in reports], strict=True)))
        are_pushed = len(reports) > 1 and any(0 < count <= reports[0].most_pushed for count in covered)
        if are_pushed or any(report.must_send for report in reports):
            self._all(Phase.SEND, wake_all, covered=covered)
        return reports

    def _all(
        self,
        phase: Phase,
        wake_all: bool,
        bucket: int = 0,
        hubs: dict[int, bool] | None = None,
        covered: tuple[int, ...] = (0, 0),
    ) -> list[Report]:
        self._tick += 1
        reports = self._barrier(
            Order(
                *self._given, wake_all, self._complete, self._tick, phase, bucket, hubs, covered, self._last
            )
        )
        self._reports.append(reports)
        return reports
