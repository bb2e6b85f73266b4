import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from tests.algorithms.graphs import cases, seeded, simple, summed
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


def assert_least_spanning_forest(done, view):
    forest = nx.Graph(
        (key, parent, {"weight": weight}) for key, (parent, weight) in done.rows.items() if parent is not None
    )
    roots = {key for key, row in done.rows.items() if row == (None, None)}
    assert roots == set(map(min, nx.connected_components(view)))
    assert all(view.edges[a, b]["weight"] == weight for a, b, weight in forest.edges(data="weight"))
    assert forest.number_of_edges() == len(view) - len(roots)
    assert not forest or nx.is_forest(forest)
    assert done.outcome.summary == {
        "weight": nx.minimum_spanning_tree(view).size("weight"),
        "trees": len(roots),
    }


def assert_proper_coloring(done, view):
    assert all(done.rows[a] != done.rows[b] for a, b in view.edges)
    assert all(0 <= done.rows[key] <= degree for key, degree in view.degree)
    assert done.outcome.summary == {"colors": len(set(done.rows.values()))}


def matched_pairs(done, view):
    assert all(mate is None or done.rows[mate] == key for key, mate in done.rows.items())
    pairs = {(key, mate) for key, mate in done.rows.items() if mate is not None and key < mate}
    assert nx.is_maximal_matching(view, pairs)
    return pairs


@seeded
@given(cases(repeats=True))
def test_spanning_forest(tmp_path, case):
    assert_least_spanning_forest(case.run(tmp_path, "spanning-forest"), simple(case.graph))


@pytest.mark.parametrize("weights", ["equal", "rising", "falling", "random"])
def test_a_deep_forest_takes_few_supersteps_and_its_parents_lead_to_the_roots(tmp_path, weights):
    graph = nx.disjoint_union_all([nx.path_graph(2000), nx.grid_2d_graph(4, 300), nx.star_graph(50)])
    random, count = np.random.default_rng(1), graph.number_of_edges()
    rising = np.arange(count)
    given = {"equal": 0 * rising, "rising": rising, "falling": -rising, "random": random.permutation(count)}
    nx.set_edge_attributes(graph, dict(zip(graph.edges, given[weights].tolist(), strict=True)), "weight")
    graph = nx.relabel_nodes(graph, dict(enumerate(random.permutation(len(graph)).tolist())))
    done = run(store(tmp_path, graph), "spanning-forest", workers=2, max_supersteps=50)
    assert_least_spanning_forest(done, graph)


@seeded
@given(cases(repeats=True))
def test_coloring(tmp_path, case):
    assert_proper_coloring(case.run(tmp_path, "coloring", seed=len(case.graph.edges)), simple(case.graph))


@seeded
@given(cases(repeats=True))
def test_a_matching_is_maximal_and_weighs_at_least_half_of_the_best(tmp_path, case):
    view = summed(case.graph)
    matched_pairs(case.run(tmp_path, "matching"), view)
    ours, best = (
        matched_pairs(case.run(tmp_path, "matching", weighted=True), view),
        nx.max_weight_matching(view),
    )
    assert 2 * view.edge_subgraph(ours).size("weight") >= view.edge_subgraph(best).size("weight")


@pytest.mark.parametrize("workers", [1, 3])
def test_a_matching_takes_the_heaviest_free_edge_again_and_again(tmp_path, workers):
    """Weights rise with the ends' keys, so most vertices want the same few mates and must choose again."""
    network, random = nx.gnm_random_graph(150, 1500, seed=1), np.random.default_rng(1)
    for a, b in network.edges:
        network.edges[a, b]["weight"] = a + b + 20 * random.random()
    mates = dict.fromkeys(network)
    for a, b, _ in sorted(network.edges(data="weight"), key=lambda edge: -edge[2]):
        if mates[a] is None and mates[b] is None:
            mates[a], mates[b] = b, a
    assert run(store(tmp_path, network), "matching", {"weighted": True}, workers=workers).rows == mates


def test_a_matching_adds_up_parallel_and_mutual_edges(tmp_path):
    network = nx.MultiDiGraph()
    network.add_weighted_edges_from([(0, 1, 2.0), (1, 0, 2.0), (0, 1, 2.0), (0, 2, 5.0)])
    assert run(store(tmp_path, network), "matching", {"weighted": True}).rows == {0: 1, 1: 0, 2: None}


def test_a_matching_goes_by_weight_only_when_asked(tmp_path):
    graph = store(tmp_path, nx.Graph((0, leaf, {"weight": leaf}) for leaf in range(1, 30)))
    assert run(graph, "matching", {"weighted": True}).rows[0] == 29
    assert len({run(graph, "matching", {"seed": seed}).rows[0] for seed in range(5)}) > 1


@seeded
@given(cases(repeats=True))
def test_topological_layers(tmp_path, case):
    for graph in (
        case.graph.to_directed(),
        nx.MultiDiGraph([edge for edge in case.graph.edges() if edge[0] < edge[1]]),
    ):
        graph.add_nodes_from(case.graph)
        cyclic = [key for key in graph if any(nx.has_path(graph, other, key) for other in graph[key])]
        blocked = set(itertools.chain(cyclic, *(nx.descendants(graph, key) for key in cyclic)))
        layers = nx.topological_generations(graph.subgraph(set(graph) - blocked))
        expected = dict.fromkeys(blocked) | {key: layer for layer, keys in enumerate(layers) for key in keys}
        done = run(store(tmp_path, graph, case.partitions), "topological-layers", workers=case.workers)
        assert (done.rows, done.outcome.summary) == (expected, {"acyclic": not cyclic})


def test_the_neighborhood_function_is_near_the_exact_counts(tmp_path):
    network = nx.gnm_random_graph(1500, 2600, seed=1, directed=True)
    lengths = dict(nx.all_pairs_shortest_path_length(network))
    hops = sorted(hop for own in lengths.values() for hop in own.values())
    done = run(store(tmp_path, network), "neighborhood-function", {"registers": 1024}, workers=2)
    assert done.rows == pytest.approx({key: len(own) for key, own in lengths.items()}, rel=0.15, abs=1.1)
    summary, apart = done.outcome.summary, hops[len(network) :]
    assert summary["pairs"][:12] == pytest.approx(
        [sum(hop <= t for hop in hops) for t in range(12)], rel=0.08
    )
    assert summary["mean_distance"] == pytest.approx(sum(apart) / len(apart), rel=0.03)
    assert summary["effective_diameter"] == pytest.approx(apart[len(apart) * 9 // 10] - 0.5, abs=0.8)


@seeded
@given(cases(repeats=True))
def test_small_reaches_are_nearly_exact(tmp_path, case):
    """Two vertices that share a register count as one. Among 50 vertices, 0.3 such pairs are expected."""
    expected = {key: len(nx.descendants(case.graph, key)) + 1 for key in case.graph}
    assert case.run(tmp_path, "neighborhood-function", registers=4096).rows == pytest.approx(
        expected, rel=0.1, abs=2.1
    )
