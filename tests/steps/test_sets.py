"""`Sets` give networkx's components after every barrier, whether few or many unions came before it."""

import networkx as nx
import numpy as np
import pytest

from pregel import Algorithm, Messages, Property, Sets, first, step
from pregel.engine.plan import Suspended
from tests.engine.running import Run, run, store

pytestmark = [pytest.mark.slow, pytest.mark.bounds]

UNIONS = [5, 20, 2500, 30, 0, 30, 1, 1200, 40, 40, 40, 0]  # in each superstep


class Joining(Algorithm):
    """An edge's weight is the superstep in which it joins its ends. A vertex adds up what it has read."""

    sets = Sets(sized=True)
    total = Property(int)

    @step(combine=first)
    def join(self, vertex, messages: Messages[int]):
        self.total[vertex] += self.sets[vertex] + self.sets[vertex.id // 2]
        self.total[vertex] += self.sets.size(vertex) + self.sets.size(vertex.id // 2)
        for edge in vertex.edges:
            if edge.weight == vertex.superstep:
                self.sets.union(vertex, edge.target)

    def run(self, job):
        job.run(self.join, supersteps=len(UNIONS))


@pytest.fixture(scope="module")
def network():
    network = nx.gnm_random_graph(4000, sum(UNIONS), seed=1, directed=True)
    supersteps = np.random.default_rng(1).permutation(np.arange(len(UNIONS)).repeat(UNIONS))
    nx.set_edge_attributes(network, dict(zip(network.edges, supersteps.tolist(), strict=True)), "weight")
    return network


@pytest.fixture(scope="module")
def graph(tmp_path_factory, network):
    return store(tmp_path_factory.mktemp("graph"), network, partitions=4)


@pytest.fixture(scope="module")
def expected(network):
    joined, totals = nx.empty_graph(network), dict.fromkeys(network, 0)
    for superstep in range(len(UNIONS)):
        read = {}
        for part in nx.connected_components(joined):
            read |= dict.fromkeys(part, min(part) + len(part))
        totals = {key: total + read[key] + read[key // 2] for key, total in totals.items()}
        joined.add_edges_from((a, b) for a, b, weight in network.edges(data="weight") if weight == superstep)
    return totals


@pytest.mark.parametrize(("workers", "threads"), [(1, 1), (1, 3), (3, 2)])
def test_every_superstep_reads_the_sets_of_the_last_barrier(graph, expected, workers, threads):
    assert run(graph, Joining(), workers=workers, threads=threads).rows == expected


def test_plain_python_reads_the_same(graph, expected):
    assert Run(graph, Joining(), compiled=False).go().rows == expected


def test_a_job_that_is_resumed_at_every_barrier_reads_the_same(graph, expected, tmp_path):
    def stop(_):
        raise Suspended

    for superstep in range(len(UNIONS)):
        options = {"workers": superstep % 3 + 1, "checkpoint_every": 1, "at": {superstep: stop}}
        with pytest.raises(Suspended):
            Run(graph, Joining(), folder=tmp_path, **options).go()
    last = run(graph, Joining(), folder=tmp_path)
    assert (last.resumed_from, last.rows) == (len(UNIONS), expected)
