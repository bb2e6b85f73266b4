"""`bridges` and `k-truss` against networkx."""

import itertools
import uuid

import networkx as nx
import pyarrow as pa
import pytest
from hypothesis import given

from pregel import PregelClient
from pregel.engine.results.stored import open_result
from tests.algorithms.graphs import cases, labelled, seeded, simple
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


def ordered(edges):
    return sorted(tuple(sorted(edge)) for edge in edges)


def cut_rows(view):
    points, rest = set(nx.articulation_points(view)), view.copy()
    rest.remove_edges_from(nx.bridges(view))
    return {key: (name, key in points) for key, name in labelled(nx.connected_components(rest)).items()}


def trusses(view):
    found, k = {}, 2
    while view := nx.k_truss(view, k):
        found |= dict.fromkeys(ordered(view.edges), k)
        k += 1
    return found


def peeled(view):
    """The same as `trusses`, but fast enough for a large clique."""
    neighbors = {key: set(view[key]) for key in view}
    support = {(a, b): len(neighbors[a] & neighbors[b]) for a, b in ordered(view.edges)}
    found = {}
    while support:
        level = min(support.values())
        due = [edge for edge, count in support.items() if count == level]
        if len(due) == len(support):
            return found | dict.fromkeys(due, level + 2)
        for a, b in due:
            found[a, b] = level + 2
            del support[a, b]
            neighbors[a].remove(b)
            neighbors[b].remove(a)
            for corner, end in itertools.product(neighbors[a] & neighbors[b], (a, b)):
                edge = (corner, end) if corner < end else (end, corner)
                support[edge] -= 1
                if support[edge] == level:
                    due.append(edge)
    return found


def greatest_truss(view, edges):
    return {key: max((edges[edge] for edge in ordered(view.edges(key))), default=0) for key in view}


def table_of(done, name):
    table = open_result(done.plan.result).table(name)
    return [tuple(row.values()) for row in table.page(0, len(table)).to_pylist()]


def assert_bridges(done, view):
    expected = cut_rows(view)
    assert done.rows == expected
    assert sorted(table_of(done, "bridges")) == ordered(nx.bridges(view))
    names = [name for name, _ in expected.values()]
    assert done.outcome.summary == {
        "components": len(set(names)),
        "largest": pa.array(names).value_counts().field("counts").to_numpy().max(),
        "articulation_points": sum(is_point for _, is_point in expected.values()),
    }


def assert_truss(done, view, expected):
    assert sorted(table_of(done, "edges")) == sorted((*edge, truss) for edge, truss in expected.items())
    assert done.rows == greatest_truss(view, expected)
    assert done.outcome.summary == {"max_truss": max(expected.values(), default=0)}


@seeded
@given(cases(repeats=True))
def test_bridges(tmp_path, case):
    assert_bridges(case.run(tmp_path, "bridges"), simple(case.graph))


@seeded
@given(cases(repeats=True))
def test_k_truss(tmp_path, case):
    view = simple(case.graph)
    assert_truss(case.run(tmp_path, "k-truss"), view, trusses(view))


def test_bridges_take_four_supersteps_at_any_depth(tmp_path):
    cactus = nx.Graph((2 * key + a, 2 * key + b) for key in range(200) for a, b in [(0, 1), (1, 2), (0, 2)])
    parts = [
        nx.path_graph(3000),
        nx.grid_2d_graph(4, 200),
        nx.star_graph(500),
        nx.barbell_graph(5, 9),
        cactus,
    ]
    graph = nx.disjoint_union_all([*parts, nx.gnm_random_graph(1000, 1100, seed=1)])
    graph = nx.relabel_nodes(graph, {key: key * 7919 % 10007 for key in graph})
    assert_bridges(run(store(tmp_path, graph, 5), "bridges", workers=2, max_supersteps=4), graph)


def test_trusses_of_dense_graphs_and_long_cascades_are_the_same_on_any_workers(tmp_path):
    parts = [
        nx.gnp_random_graph(70, 0.7, seed=1),  # Its waves are too large to leave at once.
        nx.powerlaw_cluster_graph(150, 8, 0.9, seed=1),
        nx.complete_multipartite_graph(20, 20, 21),
        nx.triangular_lattice_graph(12, 24),
        nx.full_join(nx.empty_graph(2), nx.path_graph(40), rename=("hub", "rim")),
    ]
    network = nx.disjoint_union_all(parts)
    graph, expected = store(tmp_path, network, 6), trusses(network)
    alone, shared = (run(graph, "k-truss", workers=workers) for workers in (1, 3))
    assert_truss(alone, network, expected)
    assert (shared.table, table_of(shared, "edges")) == (alone.table, table_of(alone, "edges"))
    assert peeled(network) == expected


@pytest.mark.parametrize("key_of", [lambda key: uuid.UUID(int=key << 100), lambda key: bytes([key])])
def test_wide_keys_come_back_in_the_tables(tmp_path, key_of):
    a, b, c, d = map(key_of, range(4))
    with PregelClient(engine="inline", home=tmp_path) as client:
        client.ingest([(b, a), (b, c), (c, a), (d, c)], "graph")
        cut, truss = client.run("bridges"), client.run("k-truss")
        assert cut.to_dict() == {a: (a, False), b: (a, False), c: (a, True), d: (d, False)}
        assert cut.tables["bridges"].to_pylist() == [{"source": c, "target": d}]
        assert truss.to_dict() == {a: 3, b: 3, c: 3, d: 2}
        assert {"source": c, "target": d, "truss": 2} in truss.tables["edges"].to_pylist()
