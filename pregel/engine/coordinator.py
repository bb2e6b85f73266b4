"""Runs a job: compute, barrier, aggregate, checkpoint, halt; and rolls back when a worker is lost."""

import itertools
import shutil
import time
from collections.abc import Sequence
from typing import Any

from pregel import storage
from pregel.engine import checkpoints
from pregel.engine.crew import Crew, InlineCrew, WorkerLost
from pregel.engine.footprint import require_room
from pregel.engine.hook import Hook, jsonable
from pregel.engine.plan import JobWatcher, Outcome, Plan, Superstep, Suspended
from pregel.engine.protocol import Assignment, Delivery, Report
from pregel.errors import BadParameter, JobFailed
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.program import parameters
from pregel.settings import Settings
from pregel.watcher import Watcher

PUSH_SHARE = 0.05
"""A partition pushes its broadcasts if they cover no more than this share of its edges."""


def check(plan: Plan, settings: Settings) -> None:
    """Refuses a plan that can never run."""
    partitions = StoredGraph(plan.graph).partitions
    workers = plan.workers or settings.workers
    if workers and workers > partitions:
        raise BadParameter(
            f"{workers} workers are more than this graph's {partitions} partitions: "
            "ask for fewer, or ingest it again with a higher `partitions` setting"
        )


def run(plan: Plan, settings: Settings, watcher: JobWatcher) -> Outcome:
    check(plan, settings)
    try:
        return _Job(plan, settings, watcher).run()
    except OSError as error:
        raise JobFailed(f"cannot write to {plan.folder}: {error.strerror or error}") from error
    except MemoryError as error:
        raise JobFailed(f"a worker ran out of memory: {error}") from error
    finally:
        checkpoints.clear_drafts(plan)


class _Job(Watcher):
    def __init__(self, plan: Plan, settings: Settings, watcher: JobWatcher) -> None:
        self._plan, self._settings, self._watcher = plan, settings, watcher
        self._graph = StoredGraph(plan.graph)
        self._arguments = parameters.arguments(plan.code, plan.params, Keys(self._graph))
        self._losses = 0  # since the last checkpoint
        self._recovered = False
        self._suspension: Suspended | None = None
        self._seconds = {"startup": 0.0, "compute": 0.0, "write": 0.0}
        self._phase, self._since = "startup", time.perf_counter()

    def check(self) -> None:
        """A suspension waits for the barrier, where there is something to save."""
        try:
            self._watcher.check()
        except Suspended as suspension:
            if self._phase == "startup":
                raise
            self._suspension = suspension

    def run(self) -> Outcome:
        while True:
            try:
                return self._attempt()
            except WorkerLost as loss:
                self._losses += 1
                if self._losses > self._settings.max_recoveries:
                    raise JobFailed(
                        f"workers were lost {self._losses} times with no checkpoint in between; "
                        f"the last time: {loss}"
                    ) from None
                self._recovered = True
                self._watcher.recovering(str(loss))

    def _attempt(self) -> Outcome:
        self._enter("startup")
        checkpoints.clear_drafts(self._plan)
        crew = self._hire()
        try:
            hook = Hook(self._plan.code, self._arguments)
            deliveries = self._start(crew, hook)
            self._enter("compute")
            deliveries, converged = self._compute(crew, hook, deliveries)
            self._enter("write")
            summary = jsonable(hook.summary) | self._write(crew, deliveries)
            self._enter("startup")
            return Outcome(deliveries[0].superstep, converged, summary, **self._seconds)
        finally:
            crew.dismiss()

    def _hire(self) -> Crew:
        wanted, most = self._plan.workers or self._settings.workers, self._graph.partitions
        if self._settings.engine == "inline":
            return InlineCrew(wanted or 1, self)
        from pregel.engine.ray_crew import RayCrew

        return RayCrew(wanted, most, self._settings, self)

    def _start(self, crew: Crew, hook: Hook) -> list[Delivery]:
        plan, cuts = self._plan, _balanced_cuts(self._graph, crew.size)
        require_room(self._graph, plan.code.declaration, cuts, crew.all("room"), self._settings.job_memory)
        shared = plan.code, self._arguments, plan.graph, plan.folder, cuts
        ready = crew.each("load", [(Assignment(*shared, worker, PUSH_SHARE),) for worker in range(crew.size)])
        self._watcher.started([worker.place for worker in ready], ready[0].obstacle)
        superstep, everyone, wake_all = 0, [False, False], False
        if saved := checkpoints.restore(plan, crew):
            hook.restore(saved["hook"])
            superstep, everyone, wake_all = saved["superstep"], saved["everyone"], saved["wake_all"]
        if saved or self._recovered:
            self._watcher.resumed(superstep)
        return [Delivery(superstep, hook.values, [], [], everyone, wake_all)] * crew.size

    def _compute(self, crew: Crew, hook: Hook, deliveries: list[Delivery]) -> tuple[list[Delivery], bool]:
        plan, saved_at = self._plan, time.monotonic()
        every = plan.checkpoint_every or self._settings.checkpoint_every
        seconds = plan.checkpoint_seconds or self._settings.checkpoint_seconds
        for done in itertools.count(deliveries[0].superstep + 1):
            reports = crew.superstep(deliveries)
            active, sent = sum(report.active for report in reports), sum(report.sent for report in reports)
            step = hook.barrier(done - 1, sent, [report.aggregates for report in reports])
            nobody_left = deliveries[0].wake_all and not active
            deliveries = _routed(done, hook, reports, step._waking and not nobody_left)
            self.check()

            quiet = not (
                deliveries[0].wake_all or any(report.awake or report.in_flight for report in reports)
            )
            over = step._halted or quiet or done == plan.max_supersteps
            due = self._suspension or (every and done % every == 0) or time.monotonic() - saved_at >= seconds
            saving = bool(due) and not over
            times = [report.seconds for report in reports]
            record = Superstep(done - 1, active, sent, hook.aggregates(), times, checkpoint=False)
            if saving:
                self._watcher.checkpointing(record)
                facts = {name: getattr(deliveries[0], name) for name in ("superstep", "everyone", "wake_all")}
                checkpoints.write(plan, crew, done, facts | {"hook": hook.state()})
                saved_at, self._losses = time.monotonic(), 0
                record = record._replace(checkpoint=True)

            self._watcher.superstep(record)
            if over:
                break
            if saving and self._suspension:
                raise self._suspension
        return deliveries, step._converged if step._halted else quiet

    def _write(self, crew: Crew, deliveries: list[Delivery]) -> dict[str, Any]:
        plan = self._plan
        parts = crew.each("rows", [(delivery,) for delivery in deliveries])
        with checkpoints.draft(plan) as folder:
            summary: dict[str, Any] = crew.one("write_result", parts, deliveries[0].values, folder)
            shutil.rmtree(plan.result, ignore_errors=True)  # of a run that died before it could say so
            storage.publish(folder, plan.result)
        shutil.rmtree(plan.checkpoints, ignore_errors=True)
        return summary

    def _enter(self, phase: str) -> None:
        now = time.perf_counter()
        self._seconds[self._phase] += now - self._since
        self._phase, self._since = phase, now


def _routed(superstep: int, hook: Hook, reports: Sequence[Report], wake_all: bool) -> list[Delivery]:
    everyone = list(map(all, zip(*(report.complete for report in reports), strict=True)))
    return [
        Delivery(
            superstep,
            hook.values,
            [report.letters[worker] for report in reports],
            [report.broadcasts for sender, report in enumerate(reports) if sender != worker],
            everyone,
            wake_all,
        )
        for worker in range(len(reports))
    ]


def _balanced_cuts(graph: StoredGraph, workers: int) -> list[int]:
    """Gives each worker a run of partitions, with as even a share of edges and vertices as runs allow."""
    entries = zip(graph.entries["out"], graph.entries["in"], itertools.pairwise(graph.starts), strict=True)
    loads = [0, *itertools.accumulate(out + into + 8 * (end - first) for out, into, (first, end) in entries)]
    cuts = [0]
    for worker in range(1, workers):
        choices = range(cuts[-1] + 1, graph.partitions - (workers - worker) + 1)
        goal = loads[cuts[-1]] + (loads[-1] - loads[cuts[-1]]) / (workers - worker + 1)
        cuts.append(min(choices, key=lambda cut: abs(loads[cut] - goal)))
    return [*cuts, graph.partitions]
