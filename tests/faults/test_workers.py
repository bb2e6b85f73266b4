"""Real signals to real workers. Each job must end with the bits of an undisturbed run."""

import os
import signal
import threading
import time
from dataclasses import dataclass

import networkx as nx
import pytest

from pregel import JobFailed, VertexProgram
from pregel.cluster import Actor
from tests.engine.running import Run, run, store

pytestmark = [pytest.mark.usefixtures("ray_session"), pytest.mark.slow]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return store(tmp_path_factory.mktemp("graph"), nx.gnm_random_graph(20_000, 60_000, seed=1, directed=True))


@pytest.fixture(scope="module")
def undisturbed(graph):
    return run(graph, "pagerank", {"iterations": 20}).table


def ranked(graph, workers=2, **options):
    return run(graph, "pagerank", {"iterations": 20}, engine="ray", workers=workers, **options)


def killing(*workers, with_signal=signal.SIGKILL):
    def kill(job):
        for worker in workers:
            os.kill(job.workers[worker].pid, with_signal)

    return kill


def test_a_killed_worker_rolls_the_job_back_to_its_last_checkpoint(graph, undisturbed):
    done = ranked(graph, checkpoint_every=5, at={12: killing(1)})
    assert (len(done.losses), done.resumed_from) == (1, 10)
    assert done.table == undisturbed
    assert [file.name for file in done.plan.folder.iterdir()] == ["result"]


@pytest.fixture
def ambush(monkeypatch):
    """Kills the first worker while the coordinator waits on it, for each call in a list, in turn."""
    call, started, waiting, workers = Actor.call, Run.started, [], []

    def note_workers(job, places, uncompiled):
        workers[:] = places
        started(job, places, uncompiled)

    def strike(actor, method, *arguments):
        if waiting[:1] == [method.__name__] and workers:
            del waiting[0]
            pid = workers[0].pid
            workers.clear()
            os.kill(pid, signal.SIGSTOP)  # so that the call cannot finish first
            threading.Timer(0.05, os.kill, [pid, signal.SIGKILL]).start()
        return call(actor, method, *arguments)

    monkeypatch.setattr(Run, "started", note_workers)
    monkeypatch.setattr(Actor, "call", strike)
    return lambda *methods: waiting.extend(methods)


def test_kills_while_computing_checkpointing_recovering_and_writing(graph, undisturbed, ambush):
    ambush("superstep", "checkpoint", "write_result", "restore")
    done = ranked(graph, checkpoint_every=8)
    assert (len(done.losses), done.resumed_from) == (4, 16)
    assert done.table == undisturbed
    assert [file.name for file in done.plan.folder.iterdir()] == ["result"]


def test_two_workers_are_killed_at_once(graph, undisturbed):
    done = ranked(graph, checkpoint_every=5, at={7: killing(0, 1)})
    assert (len(done.losses), done.resumed_from) == (1, 5)
    assert done.table == undisturbed


def test_retries_are_bounded(graph, ambush):
    ambush("run_alone", "run_alone", "run_alone")
    with pytest.raises(JobFailed, match="lost 2 times"):
        ranked(graph, workers=1, settings={"max_recoveries": 1})


def test_a_frozen_worker_is_replaced(graph, undisturbed):
    freeze = killing(1, with_signal=signal.SIGSTOP)
    done = ranked(graph, checkpoint_every=5, at={6: freeze}, settings={"frozen_seconds": 1})
    assert "frozen" in done.losses[0]
    assert (done.resumed_from, done.table) == (5, undisturbed)


@dataclass(frozen=True)
class Slow(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        if vertex.id == 0:
            time.sleep(1.5)  # answers pings, but uses no CPU
            began, count = time.monotonic(), 1 << 20
            while time.monotonic() - began < 4:  # uses the CPU, but holds the GIL and cannot answer
                sum(range(count))
                count *= 2
        vertex.finish()


def test_a_slow_superstep_is_left_alone(tmp_path):
    options = {"engine": "ray", "workers": 1, "settings": {"frozen_seconds": 1}}
    assert Run(store(tmp_path, nx.path_graph(2)), Slow(), **options).go().losses == []
