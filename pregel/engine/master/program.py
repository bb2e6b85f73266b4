"""The master's whole part in a job, from its start or from a checkpoint to its last barrier."""

from collections.abc import Mapping
from typing import Any

from pregel.engine.master.compute import MasterCompute
from pregel.engine.master.graphs import StepJob
from pregel.engine.master.loop import NEVER, Link, SuperstepLoop
from pregel.engine.master.steps import Leaving, StepRunner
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
    link: Link,
) -> Pause:
    """An algorithm's master starts afresh, since its `run` is called again and sets all that it had set."""
    has_steps = code.declaration.model is Algorithm
    master = MasterCompute(code, arguments, None if has_steps else saved)
    loop, end = (
        SuperstepLoop(master, features_of(code, arguments), schedule, link),
        schedule.max_supersteps or NEVER,
    )
    if has_steps:
        runner = StepRunner(code, vertices, master, loop, link, end, saved)
        job = StepJob(runner, vertices, link.report)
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
        algorithm.run(job)
    except Leaving as leaving:
        if leaving.error:
            raise leaving.error from None
        job.converged = False
    except (Exception, SystemExit) as error:
        raise failure(code.name, "run", error) from None
