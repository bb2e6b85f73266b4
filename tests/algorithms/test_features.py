import collections
import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from pregel import PregelClient
from tests.algorithms.graphs import cases, seeded, simple, summed
from tests.engine.running import run, store

pytestmark = pytest.mark.slow

METRICS = {
    "jaccard": lambda view, a, b: next(nx.jaccard_coefficient(view, [(a, b)]))[2],
    "adamic-adar": lambda view, a, b: next(nx.adamic_adar_index(view, [(a, b)]))[2],
    "cosine": lambda view, a, b: (
        len(nx.common_neighbors(view, a, b)) / math.sqrt(view.degree[a] * view.degree[b])
    ),
}


def assert_most_similar(rows, view, metric, top, keys):
    for key in keys:
        near = {other for neighbor in view[key] for other in view[neighbor]} - {key}
        best = sorted((-round(METRICS[metric](view, key, other), 9), other) for other in near)[:top]
        assert rows[key] == ([other for _, other in best], pytest.approx([-score for score, _ in best]))


@seeded
@given(cases(repeats=True))
def test_similarity(tmp_path, case):
    for metric in METRICS:
        rows = case.run(tmp_path, "similarity", metric=metric, top=3).rows
        assert_most_similar(rows, simple(case.graph), metric, 3, case.graph)


@pytest.mark.parametrize("metric", METRICS)
def test_similarity_beside_a_hub_that_is_not_gone_through(tmp_path, metric):
    network = nx.gnm_random_graph(300, 330, seed=1)
    network.add_edges_from((150, other) for other in range(20, 300) if other != 150)
    graph = store(tmp_path, network)
    assert_most_similar(run(graph, "similarity", {"metric": metric}).rows, network, metric, 10, network)
    rows = run(graph, "similarity", {"metric": metric, "source": [40, 150]}).rows
    assert_most_similar(rows, network, metric, 10, [40, 150])
    assert sum(row != (None, None) for row in rows.values()) == 2


def test_similarity_lists_the_best_scores_first_and_the_vertices_without_any_last():
    """The leaves e and f share their one neighbour, a and b share one of two, and g has no neighbour."""
    network = nx.Graph(["ac", "bc", "bd", "eh", "fh"])
    network.add_node("g")
    with PregelClient(engine="inline") as client:
        client.ingest(network)
        rows = client.run("similarity", source=["a", "f", "g"]).head(3).to_pylist()
    assert [(row["vertex"], row["score"]) for row in rows] == [("f", [1.0]), ("a", [0.5]), ("b", None)]


@seeded
@given(cases(repeats=True))
def test_walks_follow_edges_and_end_only_at_sinks(tmp_path, case):
    for weighted in False, True:
        edges = case.graph.to_directed().edges(data="weight")
        usable = {(a, b) for a, b, weight in edges if weight or not weighted}
        for key, walks in case.run(
            tmp_path, "random-walks", length=6, walks=3, weighted=weighted
        ).rows.items():
            assert [walk[0] for walk in walks] == [key] * 3
            assert all(step in usable for walk in walks for step in itertools.pairwise(walk))
            assert all(len(walk) == 6 or walk[-1] not in dict(usable) for walk in walks)


@pytest.mark.parametrize(("weighted", "shares"), [(False, [1 / 3] * 3), (True, [0.1, 0.2, 0.7])])
def test_steps_are_drawn_in_proportion(tmp_path, weighted, shares):
    graph = store(
        tmp_path, nx.DiGraph((0, leaf, {"weight": weight}) for leaf, weight in [(1, 1), (2, 2), (3, 7)])
    )
    ends = collections.Counter(
        walk[1] for walk in run(graph, "random-walks", {"walks": 6000, "weighted": weighted}).rows[0]
    )
    assert [ends[leaf] / 6000 for leaf in (1, 2, 3)] == pytest.approx(shares, abs=0.02)


def test_embeddings_are_scaled_powers_of_the_transition_matrix(tmp_path):
    """On a graph of single edges, one step shows each vertex its partner's random vector."""

    def embedded(network, **params):
        return np.array(
            list(run(store(tmp_path, network), "fastrp", {"dimensions": 48} | params).rows.values())
        )

    start = np.sign(embedded(nx.Graph((key, key ^ 1) for key in range(60)), weights=[1]))[np.arange(60) ^ 1]
    assert [np.mean(start == sign) for sign in (-1, 0, 1)] == pytest.approx([1 / 6, 2 / 3, 1 / 6], abs=0.03)
    network = nx.gnm_random_graph(60, 90, seed=3, directed=True)
    network.add_edges_from([(2, 2), (4, 9), (9, 4)])
    nx.set_edge_attributes(network, {edge: sum(edge) % 3 + 0.5 for edge in network.edges}, "weight")
    adjacency = nx.to_numpy_array(summed(network), range(60))
    transition, expected = adjacency / adjacency.sum(axis=1, keepdims=True).clip(1e-9), 0
    for power, weight in enumerate([0, 1, 0.5], 1):
        means = np.linalg.matrix_power(transition, power) @ start
        expected += weight * means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)
    np.testing.assert_allclose(embedded(network, weights=[0, 1, 0.5], weighted=True), expected, atol=1e-9)


def test_factors_recover_a_matrix_of_low_rank(tmp_path):
    random = np.random.default_rng(1)
    ratings = random.random((40, 2)) @ random.random((2, 30)) * 4
    seen = random.random(ratings.shape) < 0.6
    network = nx.DiGraph((f"u{u}", f"i{i}", {"weight": ratings[u, i]}) for u, i in np.argwhere(seen))
    done = run(
        store(tmp_path, network), "als", {"rank": 2, "regularization": 1e-5, "iterations": 60}, workers=2
    )
    users, items = (
        np.array([done.rows[f"{kind}{k}"] for k in range(n)])
        for kind, n in zip("ui", ratings.shape, strict=True)
    )
    np.testing.assert_allclose(users @ items.T, ratings, atol=0.05)


@seeded
@given(cases(repeats=True))
def test_each_round_of_als_lowers_its_loss_and_the_error_is_true(tmp_path, case):
    if case.graph.is_directed():
        edges = [(f"user {a}", f"item {b}", w) for a, b, w in case.graph.edges(data="weight")]
        case.graph = nx.empty_graph(["lone"], nx.MultiDiGraph)
        case.graph.add_weighted_edges_from(edges)
    ratings, losses = [edge for edge in case.graph.edges(data="weight") if edge[0] != edge[1]], []
    for iterations in 0, 1, 3:
        done = case.run(tmp_path, "als", rank=3, regularization=0.1, iterations=iterations)
        factors = {key: np.array(row) for key, row in done.rows.items()}
        error = sum((factors[a] @ factors[b] - rating) ** 2 for a, b, rating in ratings)
        assert done.outcome.summary["rmse"] == pytest.approx(
            math.sqrt(error / max(len(ratings), 1)), abs=1e-6
        )
        losses.append(
            error + 0.1 * sum(factors[a] @ factors[a] + factors[b] @ factors[b] for a, b, _ in ratings)
        )
    assert losses[0] + 1e-9 >= losses[1] >= losses[2] - 1e-9
