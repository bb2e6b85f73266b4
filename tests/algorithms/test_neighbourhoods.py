"""Label propagation, triangles, clustering and cores."""

import collections
import itertools

import networkx as nx
import pytest
from hypothesis import given

from tests.algorithms.graphs import cases, seeded
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


def without_loops(graph):
    graph = graph.copy()
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def coefficients(graph):
    graph, found = without_loops(graph).to_directed(), {}
    for vertex in graph:
        pairs = list(itertools.permutations(set(nx.all_neighbors(graph, vertex)), 2))
        found[vertex] = sum(graph.has_edge(*pair) for pair in pairs) / max(len(pairs), 1)
    return found


@pytest.mark.parametrize("iterations", [0, 1, 6])
@seeded
@given(case=cases())
def test_labels_equal_a_plain_count_of_votes(tmp_path, case, iterations):
    graph = without_loops(case.graph)
    labels = {vertex: vertex for vertex in graph}
    for _ in range(iterations):
        votes = {v: collections.Counter(labels[u] for u in nx.all_neighbors(graph, v)) for v in graph}
        labels = {
            v: min(votes[v].items(), key=lambda x: (-x[1], x[0]), default=[labels[v]])[0] for v in graph
        }
    assert case.run(tmp_path, "label-propagation", iterations=iterations).rows == labels


@seeded
@given(case=cases())
def test_triangles_and_cores_equal_networkx(tmp_path, case):
    simple = without_loops(nx.Graph(case.graph))
    done = case.run(tmp_path, "triangle-count")
    assert done.rows == nx.triangles(simple)
    assert done.outcome.summary == {"triangles": sum(nx.triangles(simple).values()) // 3}
    assert case.run(tmp_path, "k-core").rows == nx.core_number(simple)


@seeded
@given(case=cases())
def test_coefficients_equal_a_plain_count_of_pairs(tmp_path, case):
    assert case.run(tmp_path, "clustering-coefficient").rows == pytest.approx(coefficients(case.graph))


def test_a_dense_graph_spreads_its_questions_over_supersteps(tmp_path):
    size = 400
    done = run(store(tmp_path, nx.complete_graph(size)), "triangle-count", workers=2)
    assert set(done.rows.values()) == {(size - 1) * (size - 2) // 2}
    questions = size * (size - 1) * (size - 2) // 6
    assert max(record.messages for record in done.records) < questions / 2


def test_peeling_jumps_over_empty_levels(tmp_path):
    graph = nx.disjoint_union(nx.complete_graph(80), nx.path_graph(3))
    done = run(store(tmp_path, graph), "k-core")
    assert done.rows == nx.core_number(graph)
    assert done.outcome.supersteps < 15
