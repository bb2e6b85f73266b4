"""The phases of a superstep. Each ends in a barrier, and an ordinary vertex program has one or two."""

from collections.abc import Callable
from typing import NamedTuple

from pregel.engine.protocol import ROUND, Command, Operation, Phase, Report, StepCall
from pregel.program.features import Features

Barrier = Callable[[Command], list[Report]]
"""Sends every worker the command for a phase, and waits for all their reports."""


class PhaseReports(NamedTuple):
    reports: list[list[Report]]  # by phase, and then by worker
    unfinished: bool  # whether any vertex is awake, or has a message waiting or on its way


class Phases:
    def __init__(self, features: Features, barrier: Barrier) -> None:
        self.features, self._barrier = features, barrier  # The features are those of the running step.
        self._tick = 0
        self._complete: tuple[bool, ...] = (False, False)
        self._may_have_hubs = features.splits_hubs

    def between_steps(
        self,
        superstep: int,
        values: dict[str, bytes],
        graphs: tuple[int, ...],
        phase: Phase,
        work: StepCall | Operation,
    ) -> list[Report]:
        """Has the workers begin a step, or do one phase of an operation."""
        self._tick, self._complete = self._tick + 1, (False, False)
        command = Command(superstep, values, False, self._complete, self._tick, phase)
        return self._barrier(command._replace(work=work, graphs=graphs))

    def run(self, superstep: int, values: dict[str, bytes], wake_all: bool, last: int) -> PhaseReports:
        self._given, self._reports, self._last = (superstep, values), list[list[Report]](), last
        features, bucket = self.features, None
        if features.gathers and superstep == 0:
            self._all(Phase.INITIALIZE, False)
        if features.asynchronous:
            return self._run_round(superstep, wake_all or superstep == 0)
        if features.prioritized:
            bucket = self._deliver(False, 0)
        reports = self._compute(wake_all, bucket or 0)
        return PhaseReports(self._reports, any(report.awake or report.sent for report in reports))

    def _run_round(self, superstep: int, wake_all: bool) -> PhaseReports:
        """A round of an asynchronous run updates one colour after another. Each colour is a bucket."""
        bucket = self._deliver(wake_all, superstep * ROUND - 1)
        while bucket is not None and bucket < (superstep + 1) * ROUND:
            self._compute(False, bucket)
            bucket = self._deliver(False, bucket)
        return PhaseReports(self._reports, bucket is not None)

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
        load = tuple(map(sum, zip(*[report.load for report in reports], strict=True)))
        are_pushed = len(reports) > 1 and any(0 < count <= reports[0].max_pushed for count in load)
        if are_pushed or any(report.must_send for report in reports):
            self._all(Phase.SEND, wake_all, load=load)
        return reports

    def _all(
        self,
        phase: Phase,
        wake_all: bool,
        bucket: int = 0,
        hubs: dict[int, bool] | None = None,
        load: tuple[int, ...] = (0, 0),
    ) -> list[Report]:
        self._tick += 1
        command = Command(
            *self._given, wake_all, self._complete, self._tick, phase, bucket, hubs, load, self._last
        )
        self._reports.append(reports := self._barrier(command))
        return reports
