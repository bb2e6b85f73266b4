"""`random-walks` with `p` and `q`, against the arithmetic of their definition."""

import collections
import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import pregel.testing
from pregel import BadParameter
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


def network_of(kind):
    """It has loops, parallel edges, edges without weight and, if it is directed, a sink."""
    random, network = np.random.default_rng(3), kind()
    for a, b in random.integers(9, size=(36, 2)).tolist():
        network.add_edge(a, b, weight=float(random.choice([0, 0.5, 1, 3])))
    network.add_weighted_edges_from([(0, 9, 1.0), (10, 1, 1.0), (10, 11, 2.0), (11, 10, 1.0)])
    return network


def chances(network, previous, here, p, q, weighted):
    shares = collections.Counter()
    for _, there, weight in network.edges(here, data="weight"):
        divisor = p if there == previous else 1 if network.has_edge(previous, there) else q
        shares[there] += (weight if weighted else 1) / divisor
    return {there: share / shares.total() for there, share in shares.items() if share}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_steps_have_the_chances_of_node2vec(tmp_path, kind, weighted):
    network = network_of(kind)
    graph = store(tmp_path, network, 3)
    for p, q in (0.25, 4), (4, 0.25), (1, 20), (3, 1), (1e12, 1e12), (1e-12, 1e-12), (1e9, 1e-9):
        params = {"p": p, "q": q, "weighted": weighted, "walks": 700, "length": 5}
        taken = collections.defaultdict(collections.Counter)
        for walk in itertools.chain(*run(graph, "random-walks", params).rows.values()):
            assert len(walk) == 5 or not chances(network, walk[-1], walk[-1], 1, 1, weighted)
            for previous, here, there in zip(walk, walk[1:], walk[2:], strict=False):
                taken[previous, here][there] += 1
        assert len(taken) > 15
        for (previous, here), counts in taken.items():
            expected = chances(network, previous, here, p, q, weighted)
            assert counts.keys() <= expected.keys()
            seen, law = [counts[there] for there in expected], (counts.total(), list(expected.values()))
            assert stats.binom.cdf(seen, *law).min() > 1e-6
            assert stats.binom.sf(np.subtract(seen, 1), *law).min() > 1e-6


@pytest.mark.parametrize(
    ("p", "q"), [(1e9, 1e9), (1e-9, 1e9), (1e9, 1e-9), (1e-300, 1e300), (math.inf, math.inf)]
)
def test_extreme_values_at_a_hub_give_whole_walks(tmp_path, p, q):
    """Work in proportion to the hub's degree, or to `p` or `q`, would outlast the test."""
    network = nx.DiGraph((0, leaf) for leaf in range(1, 20_000))
    network.add_edges_from((leaf, 0) for leaf in range(2, 20_000))
    network.add_edge(1, 2)
    done = run(store(tmp_path, network), "random-walks", {"p": p, "q": q, "length": 8})
    assert all(len(walk) == 8 for (walk,) in done.rows.values())
    assert all(nx.is_path(network, walk) for (walk,) in map(done.rows.get, range(100)))


def test_biased_walks_depend_on_neither_partitions_nor_workers_nor_compiling(tmp_path):
    network, params = network_of(nx.MultiDiGraph), {"p": 2, "q": 0.1, "weighted": True, "walks": 3}
    alone = run(store(tmp_path, network, 1), "random-walks", params)
    assert run(store(tmp_path, network, 5), "random-walks", params, workers=3).rows == alone.rows
    assert (
        pregel.testing.run("random-walks", network, params=params, ingest={"repeats": "keep"}) == alone.rows
    )


@pytest.mark.parametrize("name", ["p", "q"])
def test_a_value_that_is_not_positive_is_refused(tmp_path, name):
    graph = store(tmp_path, nx.path_graph(3))
    for value in 0, -1, math.nan:
        with pytest.raises(BadParameter) as refusal:
            run(graph, "random-walks", {name: value})
        assert refusal.value.parameter == name
