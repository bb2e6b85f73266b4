import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from tests.algorithms.graphs import cases, labelled, seeded
from tests.engine.running import run, store
from tests.graph.building import build_graph

pytestmark = pytest.mark.slow


@seeded
@given(case=cases())
def test_components_equal_networkx(tmp_path, case):
    expected = list(nx.connected_components(case.graph.to_undirected()))
    done = case.run(tmp_path, "connected-components")
    assert done.rows == labelled(expected)
    assert done.outcome.summary == {"components": len(expected), "largest": max(map(len, expected))}


def test_shortcuts_keep_wide_components_apart(tmp_path):
    parts = [
        nx.path_graph(700),
        nx.cycle_graph(300),
        nx.grid_2d_graph(5, 200),
        nx.random_labeled_tree(900, seed=1),
    ]
    graph = nx.disjoint_union_all(parts)
    graph = nx.relabel_nodes(
        graph, dict(enumerate(np.random.default_rng(1).permutation(len(graph)).tolist()))
    )
    assert run(store(tmp_path, graph), "connected-components", workers=3).rows == labelled(
        nx.connected_components(graph)
    )


def test_a_hub_is_joined_to_its_neighbours_in_both_directions(tmp_path):
    leaves = 50_000
    ends, hub = np.arange(1, leaves + 1), np.zeros(leaves, np.int64)
    sources, targets = np.where(ends % 2, ends, hub), np.where(ends % 2, hub, ends)
    graph = build_graph(tmp_path / "star", (np.append(sources, -1), np.append(targets, -2)))
    assert run(graph, "connected-components").outcome.summary == {"components": 2, "largest": leaves + 1}


def test_a_shuffled_path_of_a_million_takes_two_supersteps(tmp_path):
    order = np.random.default_rng(1).permutation(1_000_000)
    done = run(
        build_graph(tmp_path / "path", (order[:-1], order[1:])), "connected-components", max_supersteps=2
    )
    assert done.outcome.converged
    assert done.outcome.summary == {"components": 1, "largest": 1_000_000}


@seeded
@given(case=cases())
def test_strong_components_equal_networkx(tmp_path, case):
    expected = list(nx.strongly_connected_components(case.graph.to_directed()))
    done = case.run(tmp_path, "strongly-connected-components")
    assert done.rows == labelled(expected)
    assert done.outcome.summary == {"components": len(expected), "largest": max(map(len, expected))}


def test_strong_components_of_a_graph_with_many(tmp_path):
    graph = nx.DiGraph(nx.gnm_random_graph(3000, 1400, seed=1))
    graph.add_edges_from(nx.gnm_random_graph(3000, 700, seed=2, directed=True).edges)
    done = run(store(tmp_path, graph), "strongly-connected-components", workers=2)
    assert done.rows == labelled(nx.strongly_connected_components(graph))


def test_a_chain_of_500_two_cycles_takes_at_most_5000_supersteps(tmp_path):
    graph = nx.path_graph(1000, nx.DiGraph)
    graph.add_edges_from((odd, odd - 1) for odd in range(1, 1000, 2))
    done = run(store(tmp_path, graph), "strongly-connected-components", max_supersteps=5000)
    assert done.outcome.converged
    assert done.rows == {vertex: vertex - vertex % 2 for vertex in graph}


def test_a_chain_that_no_one_component_cuts_takes_at_most_1000_supersteps(tmp_path):
    graph = nx.DiGraph((vertex, vertex + hop) for vertex in range(3980) for hop in (1, 7, 20))
    graph.add_edges_from((odd, odd - 1) for odd in range(1, 3980, 2))
    done = run(store(tmp_path, graph), "strongly-connected-components", max_supersteps=1000)
    assert done.outcome.converged
    assert done.rows == labelled(nx.strongly_connected_components(graph))


@pytest.mark.parametrize("seed", range(4))
def test_strong_components_that_are_long_rings_and_two_way_paths(tmp_path, seed):
    random = np.random.default_rng(seed)
    rings = [nx.cycle_graph(size, nx.DiGraph) for size in random.integers(1, 40, 15)]
    paths = [nx.path_graph(size).to_directed() for size in random.integers(1, 40, 15)]
    parts = rings + paths
    graph = nx.disjoint_union_all([parts[place] for place in random.permutation(len(parts))])
    graph.add_edges_from(np.sort(random.integers(len(graph), size=(80, 2))).tolist())
    graph = nx.relabel_nodes(graph, dict(enumerate(random.permutation(len(graph)).tolist())))
    done = run(store(tmp_path, graph), "strongly-connected-components", workers=1 + seed % 2)
    assert done.rows == labelled(nx.strongly_connected_components(graph))
