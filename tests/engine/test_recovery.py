"""Real signals to real workers. Each job must end with the bits of an undisturbed run."""

import os
import signal

import networkx as nx
import pytest

from tests.engine.running import run, store

pytestmark = pytest.mark.usefixtures("ray_session")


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
