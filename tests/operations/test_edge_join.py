"""A join to the edges is a left join on their two ends."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pregel import BadInput, BadParameter, Conflict, PregelWarning
from tests.interfaces import ROOT, stored_files

pytestmark = pytest.mark.slow

EDGES = [(1, 2), (2, 3), (3, 1), (3, 4)]


def cells(client, column, graph="g"):
    edges = client.edges(graph).to_pydict()
    return dict(zip(zip(edges["source"], edges["target"], strict=True), edges[column], strict=True))


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("repeats", ["sum", "max"])
def test_it_equals_a_left_join_at_both_ends(client, directed, repeats):
    random = np.random.default_rng(1)
    edges = pd.DataFrame(random.integers(0, 15, (120, 2)), columns=["source", "target"]).assign(n=range(120))
    rows = pd.DataFrame(random.integers(0, 17, (200, 2)), columns=["source", "target"])
    rows["fee"] = random.integers(1, 100, 200)
    client.ingest(edges, "g", undirected=not directed, columns="source,target", edge_columns="n")
    with pytest.warns(PregelWarning, match="of its 200 rows match no edge"):
        graph = client.join("g", rows, edges=True, repeats=repeats)

    for frame in () if directed else (edges, rows):
        frame[["source", "target"]] = np.sort(frame[["source", "target"]])
    ends = ["source", "target"]
    expected = edges.merge(rows.groupby(ends, as_index=False).agg(repeats), "left", ends)
    found = client.edges("g").to_pandas().sort_values("n", ignore_index=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert graph.edge_columns == {"n": "integer", "fee": "integer"}
    assert graph.report["edges_without_row"] == expected["fee"].isna().sum()
    assert graph.report["rows_without_edge"] == rows.merge(edges, "left", ends)["n"].isna().sum()

    # PageRank reads each edge's cell at both its ends.
    client.join("g", expected[ends].assign(cost=expected["fee"].fillna(1)), edges=True)
    oracle = nx.MultiDiGraph() if directed else nx.MultiGraph()
    oracle.add_weighted_edges_from(expected.fillna(1)[[*ends, "fee"]].astype(int).to_numpy().tolist())
    ranks = client.run("pagerank", weight="cost", compiled=False).to_dict()
    assert ranks == pytest.approx(nx.pagerank(oracle, tol=1e-12, max_iter=1000), abs=1e-5)


def test_replacing_counts_each_emptied_undirected_edge_once(client):
    client.ingest([*EDGES, (4, 4)], "g", undirected=True)
    client.join("g", {"source": [1, 2, 4], "target": [2, 3, 4], "a": [1, 2, 3]}, edges=True)
    with pytest.warns(PregelWarning, match="column 'a' emptied it for 2 of the edges"):
        client.join("g", {"source": [2], "target": [1], "a": [9]}, edges=True, replace=True)


def test_replacing_keeps_the_other_columns_and_later_appends_work(either):
    either.ingest(EDGES, "g")
    either.join("g", {"source": [1, 2], "target": [2, 3], "a": [1, 2], "b": ["x", None]}, edges=True)
    table = pa.table({"p": [3], "q": [4], "a": [0.5], "tags": [[1, 2]]})
    with pytest.raises(Conflict, match="replace=True"):
        either.join("g", table, edges=True, columns=["p", "q"])
    with pytest.warns(PregelWarning, match="column 'a' emptied it for 2 of the edges"):
        graph = either.join("g", table, edges=True, columns=["p", "q"], replace=True)
    assert graph.edge_columns == {"a": "float", "b": "text", "tags": "text"}
    either.append("g", [(4, 5)])
    nothing = dict.fromkeys([*EDGES, (4, 5)])
    assert cells(either, "a") == nothing | {(3, 4): 0.5}
    assert cells(either, "b") == nothing | {(1, 2): "x"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("source,target,x\n1,2,5\n2,1,6\n", {}, "has several rows, with 5 and 6 as its 'x'.*repeats="),
        ("source,target,x\n1,2,a\n1,2,b\n", {"repeats": "sum"}, "several rows.*min"),
        ("source,target,x\n1,4,5\n9,9,5\n", {}, "matches no edge. Its first row leads from 1 to 4"),
        ("source,target,x\n1,2,5\n,3,5\n", {}, "line 3: the key is empty"),
        ("source,target\n1,2\n", {}, "no column to join"),
        ("source,target,x\n", {}, "has no rows"),
        ("source,target,weight\n1,2,5\n", {}, "cannot change the edges' weights"),
        ("id,x\n1,2\n", {}, "needs the columns source and target"),
        ("1,2,5\n2,3,6\n", {}, "needs a header, such as source,target"),
        ("p,q,x\n1,2,5\n", {"columns": "p,p"}, "cannot be both ends"),
        ("p,q,x\n1,2,5\n", {"columns": "p,q,x"}, "names two columns"),
        ("p,q,x\n1,2,5\n", {"key": "p"}, "is for a table of vertices"),
        ("p,q,x\n1,2,5\n", {"columns": "p,q", "edges": False}, "edges=True"),
    ],
)
def test_a_refused_join_changes_nothing(client, home, tmp_path, text, options, message):
    client.ingest([(*edge, 0.5) for edge in EDGES], "g", undirected=True)
    (tmp_path / "rows.csv").write_text(text)
    before = stored_files(home)
    with pytest.raises((BadInput, BadParameter), match=message):
        client.join("g", tmp_path / "rows.csv", **{"edges": True} | options)
    assert stored_files(home) == before


def test_files_fill_each_others_nulls_and_keys_may_be_spelled_differently(client, tmp_path):
    client.ingest(EDGES, "g")
    (tmp_path / "1.csv").write_text("from,to,x\n001,002,1\n002,003,\n")
    (tmp_path / "2.csv").write_text("Target,Source,x,y\n3.0,2.0,2.5,true\n2.0,1.0,1,\n")
    client.join("g", tmp_path, edges=True)
    assert cells(client, "x") == dict.fromkeys(EDGES) | {(1, 2): 1.0, (2, 3): 2.5}
    assert cells(client, "y") == dict.fromkeys(EDGES) | {(2, 3): True}


def test_a_bipartite_graph_takes_the_names_and_keys_of_its_input(client):
    client.ingest(pd.DataFrame({"userId": [1, 2], "movieId": [2, 1]}), "g", bipartite=True)
    client.join("g", {"movieId": [2], "userId": [1], "stars": [5]}, edges=True)
    assert cells(client, "stars") == {("left:1", "right:2"): 5, ("left:2", "right:1"): None}


def test_a_wiki_follows_redirects(client, cli, tmp_path):
    client.ingest(ROOT / "examples/demo-wiki.xml", "g")
    (tmp_path / "clicks.tsv").write_text("prev\tcurr\tn\nearth\tSun\t3\nEarth\tSol\t4\n")
    done = cli("join", "g", tmp_path / "clicks.tsv", "--edges", "--repeats", "sum", "--json")
    assert json.loads(done.stdout)["report"]["rows_without_edge"] == 0
    assert {ends: n for ends, n in cells(client, "n").items() if n} == {("Earth", "Sun"): 7}
