"""With `running_min` or `running_max`, a vertex hears only of a message that beats all before it."""

from dataclasses import dataclass

import networkx as nx
import pytest

from pregel import (
    Algorithm,
    Array,
    BadParameter,
    Messages,
    Property,
    VertexProgram,
    priority,
    running_max,
    running_min,
    step,
)
from pregel.engine.plan import Suspended
from tests.engine.running import Run, observed, run, store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def network():
    return nx.gnm_random_graph(150, 400, seed=5, directed=True)


@pytest.fixture(scope="module")
def graph(tmp_path_factory, network):
    return store(tmp_path_factory.mktemp("graph"), network, partitions=4)


@dataclass(frozen=True)
class Greatest(VertexProgram[int, int]):
    """Passes on whatever it hears, and counts how often. With a plain `max` it would never end."""

    combine = running_max

    def compute(self, vertex, messages):
        if vertex.superstep == 0:
            vertex.send(vertex.id, vertex.id)
        for message in messages:
            vertex.value += 1
            vertex.send_to_neighbors(message)
        vertex.vote_to_halt()


@dataclass(frozen=True)
class GreatestInTurn(Greatest):
    @priority
    def bucket(self, vertex, message):
        return message % 7


def times_heard(network, bucket):
    greatest, unread, heard = {key: key for key in network}, set(network), dict.fromkeys(network, 0)
    while unread:
        lowest = min(bucket(greatest[key]) for key in unread)
        due = {key: greatest[key] for key in unread if bucket(greatest[key]) == lowest}
        unread -= due.keys()
        for key, message in due.items():
            heard[key] += 1
            for target in network[key]:
                if message > greatest[target]:
                    greatest[target] = message
                    unread.add(target)
    return heard


@pytest.mark.parametrize(("program", "buckets"), [(Greatest(), 1), (GreatestInTurn(), 7)])
def test_only_a_new_best_wakes_a_vertex(graph, network, delivery, program, buckets):
    done = run(graph, program, threads=1)
    assert done.rows == times_heard(network, lambda message: message % buckets)
    assert observed(run(graph, program, workers=3, threads=2)) == observed(done)


def suspend(_):
    raise Suspended


@pytest.mark.parametrize("program", [Greatest(), GreatestInTurn()])
def test_the_best_so_far_outlasts_a_checkpoint(graph, tmp_path, program):
    whole = run(graph, program)
    for superstep, workers in (2, 2), (4, 3), (6, 1):
        with pytest.raises(Suspended):
            Run(
                graph, program, folder=tmp_path, workers=workers, checkpoint_every=1, at={superstep: suspend}
            ).go()
    last = run(graph, program, folder=tmp_path, workers=2)
    assert (last.resumed_from, last.table, last.outcome[:3]) == (7, whole.table, whole.outcome[:3])


class Hops(Algorithm):
    hops = Property(int, initial=-1)

    @step(combine=running_min)
    def spread(self, vertex, messages: Messages[int], offset):
        if vertex.superstep == 0:
            vertex.send(vertex.id, offset)
        for hops in messages:
            self.hops[vertex] = hops
            vertex.send_to_neighbors(hops + 1)
        vertex.vote_to_halt()

    def run(self, job):
        for offset in 0, 100:
            job.run(self.spread, start=[0], offset=offset)


def test_each_run_of_a_step_starts_afresh(graph, network):
    lengths = nx.single_source_shortest_path_length(network, 0)
    assert run(graph, Hops()).rows == {key: lengths[key] + 100 if key in lengths else -1 for key in network}


def test_arrays_are_refused(graph):
    class Vectors(VertexProgram[int, Array[float]]):
        combine = running_min

        def compute(self, vertex, messages):
            vertex.vote_to_halt()

    with pytest.raises(BadParameter, match="running_min cannot combine arrays"):
        Run(graph, Vectors())
