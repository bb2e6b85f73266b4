"""Graphs go in from memory and come back out, embedded and through a server."""

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from pregel import BadInput, PregelClient, PregelWarning
from tests.interfaces import serving

pytestmark = pytest.mark.slow

AWKWARD = [
    "007",
    "7",
    "1e5",
    "NaN",
    "null",
    "C#",
    "#tag",
    "# note",
    'say "x"',
    "a,b",
    "a\tb",
    " pad ",
    "Ž\nž",
]


@pytest.fixture(params=["embedded", "remote"])
def client(request):
    if request.param == "embedded":
        with PregelClient(engine="inline") as client:
            yield client
    else:
        with serving(engine="inline") as url, PregelClient(url) as client:
            yield client


def weighted(graph):
    for number, (_, _, attributes) in enumerate(graph.edges(data=True)):
        attributes["weight"] = number / 3
    return graph


GRAPHS = {
    "one vertex": nx.empty_graph(["only"], nx.DiGraph),
    "no edges": nx.empty_graph(3),
    "one loop": nx.Graph([(5, 5)]),
    "isolated vertices": weighted(nx.gnm_random_graph(60, 40, seed=1, directed=True)),
    "undirected": weighted(nx.Graph([*nx.karate_club_graph().edges, (3, 3)])),
    "digits as text": nx.DiGraph([("1", "2"), ("2", "10")]),
    "huge ids": nx.DiGraph([(2**63 - 1, -(2**63)), (9007199254740993, 9007199254740992)]),
    "awkward text": nx.path_graph([*AWKWARD, ""], nx.DiGraph),
}


def same(found, graph):
    edges = nx.utils.edges_equal(found.edges(data=True), graph.edges(data=True), directed=graph.is_directed())
    return edges and (type(found), set(found)) == (type(graph), set(graph))


@pytest.mark.parametrize("name", GRAPHS)
def test_a_networkx_graph_comes_back_whole(client, name):
    graph = GRAPHS[name]
    record = client.ingest(graph)
    assert (record.vertices, record.edges) == (len(graph), graph.number_of_edges())
    assert same(client.to_networkx(), graph)
    matrix, keys = client.to_scipy(record)
    assert keys == sorted(graph)
    assert np.array_equal(matrix.toarray(), nx.to_numpy_array(graph, keys))
    assert len(client.run("pagerank")) == len(graph)


def test_a_sparse_matrix_keeps_its_empty_rows_and_stored_zeros(client):
    matrix = scipy.sparse.coo_array(([1.5, 2, 0, 4], ([0, 0, 2, 3], [1, 1, 0, 3])), shape=(6, 6))
    assert client.ingest(matrix, "m").edges == 3
    back, keys = client.to_scipy("m")
    assert (keys, back.nnz) == (list(range(6)), 3)
    assert np.array_equal(back.toarray(), matrix.toarray())


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, pa.record_batch])
def test_a_table_is_read_by_its_columns(client, make):
    table = make({"note": ["x", "y"], "Target": ["7", "a"], "Source": ["007", "7"], "km": [2, 3]})
    client.ingest(table, "named", columns="source,target,km")
    assert list(client.to_networkx("named").edges(data="weight")) == [("007", "7", 2), ("7", "a", 3)]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (nx.grid_2d_graph(2, 2), "relabel"),
        (nx.Graph([(1, "1")]), "int and str"),
        (nx.Graph([(1, 2**70)]), "64 bits"),
        (nx.Graph([(1, 2, {"weight": float("nan")})]), "not finite"),
        (nx.Graph([(1, 2, {"weight": "3"})]), "real numbers"),
        ([("a", "b", "c")], "not clear which"),
        (nx.Graph(), "no vertices"),
        (scipy.sparse.csr_array((2, 3)), "square"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["z", None]}), "row 1 lacks a key"),
        (pd.DataFrame({"a": [1.5], "b": [2.0]}), "of type double"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "integers and the other text"),
        (np.eye(2), "adjacency matrix"),
        ({1, 2}, "cannot ingest a set"),
    ],
)
def test_what_is_no_graph_is_refused_with_the_cause(client, source, cause):
    with pytest.raises(BadInput, match=cause):
        client.ingest(source)
    assert client.graphs() == []


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
@pytest.mark.parametrize(
    "graph", [weighted(nx.path_graph(AWKWARD, nx.DiGraph)), GRAPHS["huge ids"], GRAPHS["undirected"]]
)
def test_an_exported_file_ingests_as_the_same_graph(client, tmp_path, graph, suffix):
    client.ingest(graph, "first")
    client.export("first", tmp_path / f"edges{suffix}", raw=True)
    client.ingest(tmp_path / f"edges{suffix}", "second", undirected=not graph.is_directed())
    assert same(client.to_networkx("second"), graph)


def test_export_warns_of_isolated_vertices(client, tmp_path):
    client.ingest(nx.DiGraph({"a": ["b"], "c": []}), "g")
    with pytest.warns(PregelWarning, match="isolated vertices, 1 in all"):
        client.export("g", tmp_path / "edges.csv")
    assert (tmp_path / "edges.csv").read_text() == "source,target\na,b\n"


def test_the_export_command_writes_the_edges(cli, tmp_path):
    with PregelClient(engine="inline") as client:
        client.ingest(nx.Graph([(2, 1, {"weight": 0.5})]), "g")
    assert cli("export", "g", "-o", tmp_path / "edges.tsv").exit_code == 0
    assert (tmp_path / "edges.tsv").read_text() == "source\ttarget\tweight\n1\t2\t0.5\n"
