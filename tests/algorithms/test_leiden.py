import networkx as nx
import numpy as np
import pytest

from tests.engine.running import run, store


def weighted_circles():
    graph = nx.planted_partition_graph(6, 20, 0.4, 0.05, seed=2)
    weights = np.random.default_rng(2).integers(5, size=graph.number_of_edges()).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, map(float, weights), strict=True)), "weight")
    return graph


CASES = {
    "karate": (nx.Graph(nx.karate_club_graph().edges), {}),
    "cliques": (nx.ring_of_cliques(12, 6), {"seed": 3}),
    "sparse": (nx.gnm_random_graph(600, 900, seed=1, directed=True), {}),
    "path": (nx.path_graph(300), {}),
    "fine": (nx.powerlaw_cluster_graph(500, 4, 0.5, seed=1), {"resolution": 2.0}),
    "weighted": (weighted_circles(), {"weighted": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_communities_are_connected_and_about_as_good_as_louvains(tmp_path, case):
    given, params = CASES[case]
    graph, simple = store(tmp_path, given), nx.Graph(given)
    done = run(graph, "leiden", params)
    groups = nx.utils.groups(done.rows)
    assert all(
        label == min(keys) and nx.is_connected(simple.subgraph(keys)) for label, keys in groups.items()
    )

    resolution = params.get("resolution", 1)
    found = nx.community.modularity(simple, groups.values(), resolution=resolution)
    louvain = nx.community.louvain_communities(simple, resolution=resolution, seed=1)
    assert found >= 0.96 * nx.community.modularity(simple, louvain, resolution=resolution)
    sizes = list(map(len, groups.values()))
    assert done.outcome.summary == {
        "modularity": pytest.approx(found),
        "communities": len(sizes),
        "largest": max(sizes),
    }


def test_the_answer_is_the_same_on_several_workers(tmp_path):
    graph = store(tmp_path, CASES["karate"][0])
    assert run(graph, "leiden", workers=3).table == run(graph, "leiden").table


def test_a_star_is_one_community_and_a_vertex_without_edges_its_own(tmp_path):
    assert run(store(tmp_path, nx.empty_graph(3)), "leiden").rows == {0: 0, 1: 1, 2: 2}
    assert set(run(store(tmp_path, nx.star_graph(200)), "leiden").rows.values()) == {0}
