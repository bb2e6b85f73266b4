"""`job.iterate` hands every barrier of a step to `run`."""

import operator
import os
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest

from pregel import Algorithm, JobFailed, Max, Messages, Property, Shared, Sum, step
from pregel.engine.plan import Suspended
from tests.engine.running import Run, observed, run
from tests.steps.test_answers import check_resuming, stop

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Walks(Algorithm):
    """Counts the walks of each length until they outnumber `most`, and then those of one edge."""

    most: int = 400

    share = Property(float)
    total, unit = Sum(float), Shared(float)
    largest = Max(float)

    @step(combine=operator.add)
    def extend(self, vertex, messages: Messages[float], first: float):
        self.share[vertex] = sum(messages) / self.unit.value if vertex.superstep else first
        self.total.add(self.share[vertex])
        vertex.send_to_neighbors(self.share[vertex])

    @step
    def survey(self, vertex):
        self.largest.add(self.share[vertex])

    def run(self, job):
        counts = job.summary["counts"] = [1.0]
        for _ in job.iterate(self.extend, first=1.0):
            self.unit.value = self.total.value
            counts.append(counts[-1] * self.total.value)
            if counts[-1] > self.most:
                break
        job.run(self.survey)
        job.summary["largest"], self.unit.value = self.largest.value, 1.0
        for length in job.iterate(self.extend, first=float(len(counts))):
            if length == 1:
                break


class Levels(Algorithm):
    hops = Property(int, initial=-1)
    reached = Sum(int)

    @step
    def search(self, vertex, messages: Messages[int]):
        self.hops[vertex] = vertex.superstep
        self.reached.add(1)
        vertex.send_to_neighbors(0)
        vertex.finish()

    def run(self, job):
        job.summary["nobody"] = list(job.iterate(self.search, start=[]))
        job.summary["levels"] = [self.reached.value for _ in job.iterate(self.search, start=[0])]


class Nested(Walks):
    def run(self, job):
        for _ in job.iterate(self.extend, first=1.0):
            job.run(self.survey)


class Fickle(Walks):
    def run(self, job):
        for _ in job.iterate(self.extend, first=1.0):
            self.unit.value = float(os.environ["UNIT"])


@pytest.mark.parametrize("compiled", [True, False])
def test_the_loop_reads_each_supersteps_aggregates_and_sets_shared_values(graph, network, compiled):
    matrix, walks = nx.to_numpy_array(network, sorted(network), weight=None), [np.ones(len(network))]
    while walks[-1].sum() <= 400:
        walks.append(walks[-1] @ matrix)
    done = Run(graph, Walks(), compiled=compiled).go()
    assert done.outcome.summary == {
        "counts": pytest.approx([1, *(own.sum() for own in walks)]),
        "largest": pytest.approx(walks[-1].max() / walks[-2].sum()),
    }
    assert done.rows == {key: degree * (len(walks) + 1) for key, degree in network.in_degree}
    assert (done.outcome.supersteps, done.outcome.converged) == (len(walks) + 3, True)


def test_the_loop_ends_when_the_step_does(graph, network):
    summary = run(graph, Levels()).outcome.summary
    assert summary["nobody"] == []
    assert list(filter(None, summary["levels"])) == list(map(len, nx.bfs_layers(network, 0)))


@pytest.mark.parametrize("program", [Walks(), Levels()], ids=["left", "ended"])
def test_resuming_at_every_barrier_on_other_workers_changes_no_bit(graph, program, tmp_path):
    whole = run(graph, program)
    assert observed(run(graph, program, workers=3)) == observed(whole)
    check_resuming(graph, program, whole, tmp_path, whole.outcome.supersteps)


def test_max_supersteps_ends_the_loop_and_the_job(graph):
    done = run(graph, Walks(), max_supersteps=2)
    assert done.outcome[:3] == (2, False, {"counts": pytest.approx([1, 120, 170])})


def test_another_step_inside_the_loop_is_refused(graph):
    with pytest.raises(JobFailed, match="extend cannot go on, since another has begun"):
        run(graph, Nested())


def test_a_loop_that_sets_other_values_after_a_recovery_fails(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("UNIT", "1")
    with pytest.raises(Suspended):
        run(graph, Fickle(), folder=tmp_path, checkpoint_every=1, at={2: stop})
    monkeypatch.setenv("UNIT", "2")
    with pytest.raises(JobFailed, match="after a recovery, run gave extend other values"):
        run(graph, Fickle(), folder=tmp_path)
