"""The defaults give a right and useful answer on awkward graphs, and at any scale of the weights."""

import math

import networkx as nx
import numpy as np
import pytest

from pregel import BadParameter, PregelClient
from tests.algorithms.graphs import column
from tests.engine.running import run, store

pytestmark = pytest.mark.slow

WEIGHTED = {"weighted": True}
UNITS = pytest.mark.parametrize("unit", [1e-200, 1e-3, 1e200])


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def tangle(unit=1.0):
    network = nx.gnm_random_graph(40, 200, seed=1, directed=True)
    nx.add_cycle(network, range(40))
    nx.set_edge_attributes(network, {edge: (1 + sum(edge) % 4) * unit for edge in network.edges}, "weight")
    return network


def heavy_path(edges, weight):
    network = nx.DiGraph()
    nx.add_path(network, range(edges + 1), weight=weight)
    return network


def leading_vector(network):
    values, vectors = np.linalg.eig(nx.to_numpy_array(network).T)
    return dict(zip(network, np.abs(vectors[:, values.real.argmax()]), strict=True))


@UNITS
def test_only_the_proportions_of_strengths_count(tmp_path, unit):
    graph, plain = store(tmp_path, tangle(unit)), tangle()
    hubs, authorities = nx.hits(plain)
    done = run(graph, "hits", WEIGHTED)
    assert (column(done, 0), column(done, 1)) == (close(authorities), close(hubs))
    assert run(graph, "eigenvector", WEIGHTED).rows == close(leading_vector(plain))
    done = run(graph, "katz", WEIGHTED)
    assert done.outcome.summary["alpha"] * unit == pytest.approx(0.1 / 4)
    assert done.rows == close(nx.katz_centrality_numpy(plain, 0.1 / 4, weight="weight"))


@pytest.mark.parametrize("unit", [2.0**-664, 2.0**664])
def test_distances_and_degrees_scale_with_the_weights(tmp_path, unit):
    graph, plain = store(tmp_path, tangle(unit)), tangle()
    assert run(graph, "betweenness", WEIGHTED).rows == close(
        nx.betweenness_centrality(plain, weight="weight")
    )
    for name in "closeness", "harmonic":
        scaled = {key: score * unit for key, score in run(graph, name, WEIGHTED).rows.items()}
        assert scaled == close(getattr(nx, f"{name}_centrality")(plain, distance="weight"))
    for done, expected in [
        (run(graph, "sssp", {"source": 0}), nx.single_source_dijkstra_path_length(plain, 0)),
        (run(graph, "degree", WEIGHTED), dict(plain.in_degree(weight="weight"))),
    ]:
        assert {key: amount / unit for key, amount in column(done, 0).items()} == expected


@pytest.mark.parametrize(
    "network", [nx.complete_graph(20), nx.star_graph(400), nx.gnm_random_graph(99, 900, 1)]
)
def test_katz_chooses_an_alpha_a_little_below_the_limit(tmp_path, network):
    done = run(store(tmp_path, network), "katz")
    alpha = done.outcome.summary["alpha"]
    assert 0.75 < alpha * np.linalg.eigvalsh(nx.to_numpy_array(network))[-1] < 0.851
    assert done.rows == close(nx.katz_centrality_numpy(network, alpha))


@pytest.mark.parametrize(("edges", "weight"), [(40, 1000.0), (1100, 1000.0), (40, 1e200)])
def test_katz_never_diverges_on_an_acyclic_graph(tmp_path, edges, weight):
    """Each score is a geometric series, which its last term all but decides."""
    graph, ratio = store(tmp_path, heavy_path(edges, weight)), 1 / (0.1 * weight)
    expected = {key: ratio ** (edges - key) * math.sqrt(1 - ratio**2) for key in range(edges + 1)}
    assert run(graph, "katz", WEIGHTED | {"alpha": 0.1}).rows == close(expected)
    assert run(graph, "katz", WEIGHTED).rows == close(nx.katz_centrality(heavy_path(edges, 1), tol=1e-12))


def test_katz_sums_a_heavy_path_behind_a_light_cycle(tmp_path):
    network = heavy_path(60, 1000.0)
    network.add_edge(0, 0, weight=5.0)
    expected = [2.0]
    for _ in range(60):
        expected.append(100 * expected[-1] + 1)
    done = run(store(tmp_path, network), "katz", WEIGHTED | {"alpha": 0.1, "normalized": False})
    assert done.rows == pytest.approx(dict(enumerate(expected)))


def test_katz_refuses_scores_that_diverge_in_a_long_period_or_fit_no_float(tmp_path):
    cycle = nx.DiGraph()
    cycle.add_weighted_edges_from([(0, 1, 800.0), (1, 2, 0.1), (2, 0, 0.1)])
    with pytest.raises(BadParameter, match=r"diverge unless it is below about 0\.(5|49)"):
        run(store(tmp_path, cycle), "katz", WEIGHTED | {"alpha": 0.6})
    with pytest.raises(BadParameter, match="too large for a float"):
        run(store(tmp_path, heavy_path(200, 1000.0)), "katz", WEIGHTED | {"alpha": 0.1, "normalized": False})


@pytest.mark.parametrize("beta", [1e-200, 1e200])
def test_katz_is_in_proportion_to_beta(tmp_path, beta):
    assert run(store(tmp_path, tangle()), "katz", {"beta": beta}).rows == close(
        nx.katz_centrality_numpy(tangle())
    )


@pytest.mark.parametrize("period", [2, 3, 12])
def test_eigenvector_settles_on_a_periodic_graph_of_heavy_edges(tmp_path, period):
    network = nx.DiGraph()
    network.add_weighted_edges_from((key, (key + 1) % period, 1e4 * (key + 1)) for key in range(period))
    assert run(store(tmp_path, network), "eigenvector", WEIGHTED).rows == close(leading_vector(network))


@pytest.mark.parametrize(
    "network", [nx.path_graph(2, nx.DiGraph), nx.gn_graph(200, seed=1), heavy_path(99, 1)]
)
def test_eigenvector_refuses_a_graph_without_a_cycle(tmp_path, network):
    with pytest.raises(BadParameter, match=r"no cycle.*katz"):
        run(store(tmp_path, network), "eigenvector")


def test_eigenvector_finds_one_cycle_above_very_many_paths(tmp_path):
    network = nx.DiGraph((a, b) for a in range(60) for b in range(a + 1, min(a + 6, 60)))
    network.add_edge(1, 0)
    expected = [1.0, 1.0]  # The eigenvalue is that of the cycle, 1.
    for key in range(2, 60):
        expected.append(sum(expected[max(key - 5, 0) : key]))
    rows = run(store(tmp_path, network), "eigenvector").rows
    assert rows == close(dict(enumerate(expected / np.linalg.norm(expected))))


def test_eigenvector_and_hits_settle_on_a_long_path(tmp_path):
    """With an even number of vertices, both sides of the path are alike, and HITS has the same answer."""
    graph, wave = store(tmp_path, nx.path_graph(300)), np.sin(np.arange(1, 301) * np.pi / 301)
    eigenvector, hits = run(graph, "eigenvector"), run(graph, "hits")
    assert eigenvector.rows == close(dict(enumerate(wave / np.linalg.norm(wave))))
    assert column(hits, 0) == close(dict(enumerate(wave / wave.sum())))
    assert max(eigenvector.outcome.supersteps, hits.outcome.supersteps) < 4000


@UNITS
def test_als_predicts_ratings_of_any_scale(tmp_path, unit):
    random = np.random.default_rng(1)
    ratings = (0.5 + random.random((40, 2))) @ (0.5 + random.random((2, 30)))
    seen = np.argwhere(random.random(ratings.shape) < 0.6)
    network = nx.DiGraph((int(u), int(40 + i), {"weight": ratings[u, i] * unit}) for u, i in seen)
    done = run(store(tmp_path, network), "als")
    factors = np.array([done.rows[key] for key in range(70)]) / math.sqrt(unit)
    errors = factors[:40] @ factors[40:].T - ratings
    assert np.sqrt(np.mean(errors**2)) < 0.06 * ratings.mean()
    assert done.outcome.summary["rmse"] / unit == pytest.approx(np.sqrt(np.mean(errors[tuple(seen.T)] ** 2)))


def test_label_propagation_settles_on_pairs_stars_and_cliques(tmp_path):
    parts = [nx.path_graph(2)] * 50 + [nx.star_graph(30), nx.complete_graph(6)]
    network = nx.disjoint_union_all(parts)
    done = run(store(tmp_path, network), "label-propagation")
    assert done.outcome.converged
    assert sorted(nx.utils.groups(done.rows).values(), key=min) == list(nx.connected_components(network))


@UNITS
def test_labels_spread_to_the_far_end_of_a_long_path(unit):
    network = heavy_path(1500, unit)
    with PregelClient(engine="inline") as client:
        client.ingest(network)
        rows = client.run("label-spreading", labels={0: "end", 100: "rest"}, weighted=True).to_dict()
    assert [rows[key][0] for key in range(49)] == ["end"] * 49
    assert [rows[key][0] for key in range(52, 1501)] == ["rest"] * 1449


def test_no_label_floods_a_graph_with_hubs(data):
    with PregelClient(engine="inline") as client:
        view = nx.Graph(client.to_networkx(client.ingest(data / "graphs/wikispeedia-links.tsv")).edges())
        groups = nx.utils.groups(client.run("label-propagation").to_dict())
        assert nx.community.modularity(view, groups.values()) > 0.3

        communities = nx.community.louvain_communities(view, threshold=1e-3, seed=1)
        truth = {key: number for number, keys in enumerate(communities) for key in keys}
        known = {key: truth[key] for key in sorted(view)[::10]}
        rows = client.run("label-spreading", labels=known).to_dict()
        assert np.mean([rows[key][0] == truth[key] for key in view if key not in known]) > 0.75

        examples = {"Physics": "science", "Biology": "science", "France": "country", "India": "country"}
        rows = client.run("label-spreading", labels=examples).to_dict()
        assert (rows["Chemistry"][0], rows["Spain"][0]) == ("science", "country")
        assert 0.15 < np.mean([label == "science" for label, _ in rows.values()]) < 0.6


def test_pagerank_takes_proportions_of_any_scale_whose_sum_is_a_float():
    network, shares = tangle(), {0: 1.0, 1: 1.5}
    expected = nx.pagerank(network, personalization=shares, weight=None, tol=1e-12)
    with PregelClient(engine="inline") as client:
        client.ingest(network)
        for unit in 1e-200, 1e200:
            scaled = {key: share * unit for key, share in shares.items()}
            assert client.run("pagerank", personalization=scaled).to_dict() == close(expected)
        with pytest.raises(BadParameter, match="personalization: its sum is beyond"):
            client.run("pagerank", personalization={0: 1e308, 1: 1.5e308})
