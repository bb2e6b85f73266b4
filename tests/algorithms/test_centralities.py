import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from pregel import BadParameter, PregelClient, PregelWarning
from tests.algorithms.graphs import cases, column, seeded
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def positive(case):
    for *_, facts in case.graph.edges(data=True):
        facts["weight"] += 0.5
    return case


@seeded
@given(cases(repeats=True))
def test_degrees(tmp_path, case):
    graph = case.graph if case.graph.is_directed() else case.graph.to_directed()
    for weight in None, "weight":
        expected = {key: (graph.in_degree(key, weight), graph.out_degree(key, weight)) for key in graph}
        assert case.run(tmp_path, "degree", weighted=bool(weight)).rows == expected


@seeded
@given(cases(repeats=True).map(positive))
def test_betweenness(tmp_path, case):
    for options in {}, {"normalized": False, "endpoints": True}:
        assert case.run(tmp_path, "betweenness", **options).rows == close(
            nx.betweenness_centrality(case.graph, **options)
        )
    expected = nx.betweenness_centrality(case.graph, weight="weight", normalized=False)
    assert case.run(tmp_path, "betweenness", weighted=True, normalized=False, samples=60).rows == close(
        expected
    )


def test_betweenness_from_some_sources_is_the_mean_over_those_that_could_pass_a_vertex(tmp_path):
    graph, sources = nx.gnm_random_graph(12, 40, seed=1, directed=True), {0, 1, 2}
    paths = nx.betweenness_centrality_subset(graph, sources, list(graph))
    expected = {key: paths[key] / len(sources - {key}) / (len(graph) - 2) for key in graph}
    assert run(store(tmp_path, graph), "betweenness", {"source": list(sources)}).rows == close(expected)


@seeded
@given(cases(repeats=True))
def test_closeness_and_harmonic_centrality(tmp_path, case):
    graph, sources = case.graph, list(case.graph)[:3]
    for weight in None, "weight":
        for samples in None, 60:
            params = {"weighted": bool(weight), "samples": samples}
            assert case.run(tmp_path, "closeness", **params).rows == close(
                nx.closeness_centrality(graph, distance=weight)
            )
            assert case.run(tmp_path, "harmonic", **params).rows == close(
                nx.harmonic_centrality(graph, distance=weight)
            )
    assert case.run(tmp_path, "harmonic", source=sources).rows == close(
        nx.harmonic_centrality(graph, sources=sources)
    )


@seeded
@given(cases(repeats=True))
def test_eccentricity_is_the_distance_to_the_farthest_vertex_in_reach(tmp_path, case):
    for weight in None, "weight":
        lengths = nx.shortest_path_length(case.graph, weight=weight)
        expected = {vertex: (max(own.values()), len(own)) for vertex, own in lengths}
        assert case.run(tmp_path, "eccentricity", weighted=bool(weight)).rows == expected


@pytest.mark.parametrize("algorithm", ["betweenness", "closeness", "harmonic"])
def test_samples_estimate_without_bias_and_go_by_the_seed(tmp_path, algorithm):
    network = nx.barabasi_albert_graph(150, 2, seed=1)
    graph, exact = store(tmp_path, network), getattr(nx, f"{algorithm}_centrality")(network)
    runs = [run(graph, algorithm, {"samples": 40, "seed": seed}).rows for seed in range(12)]
    busiest = max(exact, key=exact.get)
    assert np.mean([rows[busiest] for rows in runs]) == pytest.approx(exact[busiest], rel=0.08)
    assert runs[0] != runs[1]


@pytest.mark.parametrize("algorithm", ["closeness", "harmonic"])
def test_joint_searches_take_turns_and_give_the_same_bits_on_any_workers(tmp_path, algorithm):
    """The lone vertices make the graph large enough for its searches to need several supersteps."""
    network = nx.gnm_random_graph(300, 700, seed=1, directed=True)
    nx.add_path(network, range(299, 400))
    network.add_nodes_from(range(40_000))
    graph = store(tmp_path, network)
    done = run(graph, algorithm)
    assert done.outcome.supersteps > 1
    assert done.rows == pytest.approx(getattr(nx, f"{algorithm}_centrality")(network), rel=1e-9)
    assert run(graph, algorithm, workers=2, threads=2).rows == done.rows


def test_an_exact_run_says_beforehand_that_it_is_quadratic():
    with PregelClient(engine="inline") as client:
        client.ingest(np.arange(60_000).reshape(-1, 2))
        job = client.submit("closeness", max_supersteps=1)
        assert "quadratic" in job.warnings[0]
        assert "samples" in job.warnings[0]
        with pytest.warns(PregelWarning):
            client.result(job)
        assert client.run("closeness", samples=5).job.warnings == []


@seeded
@given(cases())
def test_eigenvector_and_katz_centrality(tmp_path, case):
    graph = case.graph
    for weight in None, "weight":
        tolerance, params = 1e-5 * len(graph), {"weighted": bool(weight)}
        expected = nx.eigenvector_centrality(graph, tol=1e-5, max_iter=5000, weight=weight)
        assert case.run(
            tmp_path, "eigenvector", shift=1, tolerance=tolerance, max_iter=5000, **params
        ).rows == close(expected)
        expected = nx.katz_centrality(graph, 0.02, 2.0, tol=1e-13, weight=weight)
        assert case.run(tmp_path, "katz", alpha=0.02, beta=2, **params).rows == close(expected)


@pytest.mark.parametrize("alpha", [0.1, 0.0527, 1e30])
def test_katz_that_diverges_names_an_alpha_that_works(tmp_path, alpha):
    """The largest eigenvalue of a clique of 20 is 19."""
    graph = store(tmp_path, nx.complete_graph(20))
    with pytest.raises(BadParameter, match=r"below about 0\.0526: try alpha=0\.042 or"):
        run(graph, "katz", {"alpha": alpha})
    assert run(graph, "katz", {"alpha": 0.042}).outcome.converged


@pytest.mark.parametrize("weight", [None, "weight"])
def test_hits(tmp_path, weight):
    network = nx.gnm_random_graph(80, 400, seed=2, directed=True)
    network.add_edges_from([(3, 3), (90, 91)])
    network.add_node(95)
    nx.set_edge_attributes(network, {edge: sum(edge) % 4 for edge in network.edges}, "weight")
    graph, params = store(tmp_path, network), {"weighted": bool(weight)}
    for normalized in True, False:
        hubs, authorities = nx.hits(
            network if weight else nx.DiGraph({v: list(network[v]) for v in network}), normalized=normalized
        )
        done = run(graph, "hits", params | {"normalized": normalized}, workers=2)
        assert column(done, 0) == close({key: abs(score) for key, score in authorities.items()})
        assert column(done, 1) == close({key: abs(score) for key, score in hubs.items()})
