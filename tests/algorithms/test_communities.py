import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given

from pregel import PregelClient, PregelWarning
from tests.algorithms.graphs import best_connected, cases, seeded, simple, summed
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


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


BOTH = pytest.mark.parametrize("algorithm", ["leiden", "louvain"])


def checked_modularity(done, view, algorithm, params):
    groups = nx.utils.groups(done.rows)
    assert all(label == best_connected(view, keys) for label, keys in groups.items())
    assert algorithm == "louvain" or all(nx.is_connected(view.subgraph(keys)) for keys in groups.values())
    weight, sizes = "weight" if params.get("weighted") else None, list(map(len, groups.values()))
    resolution = params.get("resolution", 1)
    found = nx.community.modularity(view, groups.values(), weight, resolution) if view.size(weight) else 0
    expected = {
        "modularity": pytest.approx(found, abs=1e-9),
        "communities": len(sizes),
        "largest": max(sizes),
    }
    assert done.outcome.summary == expected
    return found


@BOTH
@pytest.mark.parametrize("case", CASES)
def test_communities_are_about_as_good_as_those_of_networkx(tmp_path, algorithm, case):
    network, params = CASES[case]
    view, resolution = simple(network), params.get("resolution", 1)
    found = checked_modularity(run(store(tmp_path, network), algorithm, params), view, algorithm, params)
    theirs = nx.community.louvain_communities(view, resolution=resolution, seed=1)
    assert found >= 0.97 * nx.community.modularity(view, theirs, resolution=resolution)


@BOTH
@seeded
@given(cases(repeats=True))
def test_the_summary_is_true_of_any_graph(tmp_path, algorithm, case):
    params = {"weighted": True}
    view = summed(case.graph, loops=True)
    assert checked_modularity(case.run(tmp_path, algorithm, **params), view, algorithm, params) >= -1e-9


@BOTH
def test_mutual_edges_add_up(tmp_path, algorithm):
    network = nx.DiGraph()
    network.add_weighted_edges_from(zip("abcdbd", "badcca", [50.0, 1.0, 50.0, 1.0, 3.0, 3.0], strict=True))
    done = run(store(tmp_path, network), algorithm, {"weighted": True})
    assert done.rows == {"a": "a", "b": "a", "c": "c", "d": "c"}
    assert done.outcome.summary["modularity"] == pytest.approx(102 / 108 - 1 / 2)


@BOTH
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
def test_loops_count_at_any_scale(tmp_path, algorithm, kind, unit):
    network = kind()
    network.add_weighted_edges_from((key, (key + 1) % 6, unit) for key in range(6))
    network.add_weighted_edges_from((key, key, 10 * unit) for key in range(6))
    done = run(store(tmp_path, network), algorithm, {"weighted": True})
    assert done.rows == {key: key for key in range(6)}
    assert done.outcome.summary["modularity"] == pytest.approx(60 / 66 - 1 / 6)


@BOTH
def test_without_weights_mutual_edges_are_one_and_loops_count(tmp_path, algorithm):
    view = nx.ring_of_cliques(5, 4)
    view.add_edges_from([(0, 0), (7, 7)])
    network = nx.MultiDiGraph([*view.edges, *((b, a) for a, b in list(view.edges)[::3])])
    assert checked_modularity(run(store(tmp_path, network), algorithm), view, algorithm, {}) > 0.6


@BOTH
def test_the_constant_potts_model_finds_cliques_that_modularity_merges(tmp_path, algorithm):
    done = run(store(tmp_path, nx.ring_of_cliques(60, 4)), algorithm, {"objective": "cpm", "resolution": 0.3})
    assert done.rows == {key: key // 4 * 4 for key in range(240)}
    assert done.outcome.summary["cpm"] == pytest.approx(60 * (6 - 0.3 * 6))


@BOTH
def test_a_star_is_one_community_and_a_vertex_without_edges_its_own(tmp_path, algorithm):
    assert run(store(tmp_path, nx.empty_graph(3)), algorithm).rows == {0: 0, 1: 1, 2: 2}
    assert set(run(store(tmp_path, nx.star_graph(200)), algorithm).rows.values()) == {0}


def test_label_propagation_warns_when_one_group_takes_nearly_all():
    with PregelClient(engine="inline") as client:
        assert (
            client.run(
                "label-propagation", client.ingest(nx.ring_of_cliques(4, 6), name="a"), iterations=10
            ).job.warnings
            == []
        )
        with pytest.warns(PregelWarning, match="12 of 12 vertices in one group.*leiden"):
            client.run("label-propagation", client.ingest(nx.complete_graph(12), name="b"), iterations=10)


@pytest.mark.parametrize("labels", [("red", "green", "blue"), (70, 3, -1)])
@pytest.mark.parametrize("weighted", [False, True])
def test_spread_labels_solve_the_linear_system(labels, weighted):
    network = weighted_circles()
    network.add_nodes_from([120, 121])
    network.add_edge(5, 5, weight=2.0)
    known = {4: labels[0], 9: labels[0], 30: labels[1], 77: labels[2], 121: labels[1]}
    with PregelClient(engine="inline") as client:
        client.ingest(network, name="circles")
        client.join("circles", pa.table({"vertex": list(known), "kind": list(known.values())}))
        rows = client.run("label-spreading", labels="kind", weighted=weighted, workers=2).to_dict()
    adjacency = nx.to_numpy_array(simple(network), range(122), weight="weight" if weighted else None)
    roots = np.sqrt(adjacency.sum(axis=0)).clip(1e-9)
    marks = [[known.get(key) == label for label in labels] for key in range(122)]
    scores = np.linalg.solve(np.eye(122) - 0.8 * adjacency / np.outer(roots, roots), marks)
    scores *= np.sqrt(np.sum(marks, axis=0)) / scores.sum(axis=0)
    assert rows.pop(120) == (None, None)
    for key, (label, confidence) in rows.items():
        assert label == known.get(key, labels[scores[key].argmax()])
        assert confidence == pytest.approx(scores[key, labels.index(label)] / scores[key].sum(), abs=1e-6)


@BOTH
def test_a_run_that_is_stopped_at_any_superstep_gives_real_communities(tmp_path, algorithm):
    network = nx.ring_of_cliques(40, 4)
    graph = store(tmp_path, network)
    whole, counts = run(graph, algorithm), []
    for supersteps in range(1, whole.outcome.supersteps):
        groups = nx.utils.groups(run(graph, algorithm, max_supersteps=supersteps).rows)
        assert all(label == min(keys) for label, keys in groups.items())
        assert all(nx.is_connected(network.subgraph(keys)) for keys in groups.values())
        counts.append(len(groups))
    # Levels only merge, and no community of a ring of 40 cliques gains by taking in a quarter of it.
    assert counts == sorted(counts, reverse=True)
    assert counts[0] == len(network)
    assert 4 < counts[-1] <= 40


def test_communities_of_a_contraction_have_the_modularity_of_the_whole_graph():
    network = nx.ring_of_cliques(30, 4)
    with PregelClient(engine="inline") as client:
        fine = client.run("leiden", client.ingest(network, "ring"), resolution=8, store="group").to_dict()
        coarse = client.run("leiden", client.contract("ring", "groups", by="group"), weighted=True)
        groups = nx.utils.groups({key: coarse[group] for key, group in fine.items()}).values()
    assert len(groups) < len(set(fine.values()))
    assert coarse.job.summary["modularity"] == pytest.approx(nx.community.modularity(network, groups))


@BOTH
@pytest.mark.parametrize("shape", ["pairs", "rising path"])
def test_ten_times_the_vertices_take_few_more_supersteps(tmp_path, algorithm, shape):
    def supersteps(size):
        sources = range(0, size, 2 if shape == "pairs" else 1)
        network = nx.Graph((key, key + 1, {"weight": 1.0 + key}) for key in sources)
        done = run(store(tmp_path, network), algorithm, {"weighted": True})
        assert shape != "pairs" or done.rows == {key: key // 2 * 2 for key in range(size)}
        return done.outcome.supersteps

    assert supersteps(20_000) < 2 * supersteps(2000)
