"""A lone worker runs the loop itself, and must still be watched, cancelled, suspended and recovered."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import pytest

from pregel import Shared, VertexProgram
from pregel.engine.plan import Suspended
from pregel.process.listener import Stopped
from tests.engine.running import Run, run, store

pytestmark = [pytest.mark.usefixtures("ray_session"), pytest.mark.slow]
VERTICES = 50


@dataclass(frozen=True)
class Count(VertexProgram[int, int]):
    """Counts supersteps by a message round a ring, and goes on until a file appears."""

    until: str
    done = Shared(bool)

    def compute(self, vertex, messages):
        vertex.value += sum(messages)
        if self.done.value:
            vertex.finish()
        else:
            vertex.send_to_neighbors(1)

    def coordinate(self, step):
        self.done.value = Path(self.until).exists()


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return store(tmp_path_factory.mktemp("graph"), nx.cycle_graph(VERTICES, nx.DiGraph))


@pytest.fixture
def flag(tmp_path):
    return tmp_path / "enough"


def counted_right(job):
    return job.rows == dict.fromkeys(range(VERTICES), job.outcome.supersteps - 1)


def raising(kind):
    def stop(_):
        raise kind

    return stop


@pytest.mark.parametrize("engine", ["inline", "ray"])
def test_every_superstep_is_reported_while_the_loop_runs(ring, flag, engine):
    done = run(ring, Count(str(flag)), engine=engine, at={20: lambda _: flag.touch()})
    assert len(done.workers) == 1
    assert [record.superstep for record in done.records] == list(range(done.outcome.supersteps))
    assert counted_right(done)


def test_by_default_a_node_has_one_worker_with_a_thread_for_each_core(ring):
    done = run(ring, "inbound-count", engine="ray")
    assert [place.threads for place in done.workers] == [len(os.sched_getaffinity(0))]


@pytest.mark.parametrize("engine", ["inline", "ray"])
def test_it_is_cancelled_and_the_next_job_runs(ring, flag, engine):
    with pytest.raises(Stopped):
        run(ring, Count(str(flag)), engine=engine, at={20: raising(Stopped)})
    flag.touch()
    assert counted_right(run(ring, Count(str(flag)), engine=engine))


@pytest.mark.parametrize("engine", ["inline", "ray"])
def test_it_is_suspended_at_a_checkpoint_and_resumed_on_two_workers(ring, flag, tmp_path, engine):
    first = Run(ring, Count(str(flag)), engine=engine, folder=tmp_path)
    first.at = {20: lambda job: setattr(job, "check", lambda: raising(Suspended)(job))}
    with pytest.raises(Suspended):
        first.go()
    flag.touch()
    done = run(ring, Count(str(flag)), folder=tmp_path, workers=2)
    assert done.resumed_from == len(first.records) > 20
    assert counted_right(done)


def test_it_is_killed_and_goes_on_from_its_checkpoint(ring, flag):
    def kill(job):
        os.kill(job.workers[0].pid, signal.SIGKILL)
        flag.touch()

    done = run(ring, Count(str(flag)), engine="ray", checkpoint_every=10, at={19: kill})
    assert (len(done.losses), done.resumed_from) == (1, 20)
    assert counted_right(done)


@dataclass(frozen=True)
class InPython(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        vertex.value = os.getpid()
        vertex.finish()


def test_a_program_that_is_not_compiled_gets_a_worker_for_each_core(ring):
    done = run(ring, InPython(), engine="ray", compiled=False)
    assert [place.threads for place in done.workers] == [1] * min(
        len(os.sched_getaffinity(0)), ring.partitions
    )
    assert set(done.rows.values()) == {place.pid for place in done.workers}
