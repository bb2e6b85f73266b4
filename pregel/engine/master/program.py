"""Runs the master's side of a job, from the start or from a checkpoint to the last barrier."""

from collections.abc import Mapping
from typing import Any

from pregel.engine.master.compute import MasterCompute
from pregel.engine.master.graphs import StepJob
from pregel.engine.master.loop import NEVER, Callbacks, SuperstepLoop
from pregel.engine.master.steps import StepRunner, StopRun
from pregel.engine.protocol import MasterState, Pause, Schedule
from pregel.program import Algorithm
from pregel.program.code import Code, failure
from pregel.program.features import features_of


def run_program(
    code: Code,
    arguments: Mapping[str, Any],
    vertices: int,
    schedule: Schedule,
    saved: MasterState | None,
    callbacks: Callbacks,
) -> Pause:
    """An algorithm's master is not restored from `saved`, since replaying its `run` rebuilds the state."""
    has_steps = code.declaration.model is Algorithm
    master = MasterCompute(code, arguments, None if has_steps else saved)
    loop = SuperstepLoop(master, features_of(code, arguments), schedule, callbacks)
    end = schedule.max_supersteps or NEVER
    if has_steps:
        runner = StepRunner(code, vertices, master, loop, end, saved)
        job = StepJob(runner, vertices, callbacks.report)
        _call_run(code, master.program, job)
        runner.end()
        master.summary = job.summary
        return Pause(None, loop.state(), True, job.converged, tuple(job.warnings))
    if saved:
        loop.superstep, loop.wake_all = saved.superstep, saved.wake_all
    record, converged = loop.run(end)
    return Pause(record, loop.state(), True, converged)


def _call_run(code: Code, algorithm: Algorithm, job: StepJob) -> None:
    try:
        if isinstance(algorithm.run(job), dict):  # type: ignore[func-returns-value]
            job.warn("what run returns is ignored: put it in job.summary")
    except StopRun as stop:
        if stop.error:
            raise stop.error from None
        job.converged = False
    except (Exception, SystemExit) as error:
        raise failure(code.name, "run", error) from None
