"""A program of each model, on Ray, loses a worker and ends with the bits of an undisturbed run."""

import os
import signal

import pytest

from tests.engine.running import Run
from tests.models.conftest import _small_thresholds, graph, network  # noqa: F401  (These are fixtures.)
from tests.models.test_repeatability import PROGRAMS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_a_killed_worker_changes_no_bit(ray_session, graph, program):  # noqa: F811
    def kill(job):
        os.kill(job.workers[1].pid, signal.SIGKILL)

    whole = Run(graph, program).go()
    done = Run(graph, program, engine="ray", workers=2, checkpoint_every=1, at={1: kill}).go()
    assert (len(done.losses), done.resumed_from) == (1, 2)
    assert (done.table, done.outcome[:3]) == (whole.table, whole.outcome[:3])
