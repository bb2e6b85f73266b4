"""By default, what an input holds is kept, or else refused with an option that works."""

import datetime as dt
import json
from fractions import Fraction

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, BadParameter, PregelClient, PregelWarning
from tests.ingest.files import rows, written

pytestmark = pytest.mark.filterwarnings("error::pregel.PregelWarning")


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=2) as client:
        yield client


def cells(client, graph):
    return client.vertices(graph).to_pydict()


def test_pairs_with_a_time_are_bare_pairs_and_the_warnings_option_keeps_the_times(tmp_path, client):
    given = [[1, 2, 1082040961], [1, 2, 1082040999], [2, 3, 1082040962]]
    file = written(tmp_path, {"e.txt": "".join(f"{a} {b} {time}\n" for a, b, time in given)})
    with pytest.warns(PregelWarning, match="holds times.*edge_columns.*3"):
        assert rows(client, client.ingest(file)) == [[1, 2], [2, 3]]
    graph = client.ingest(file, "timed", edge_columns="3")
    assert (graph.weighted, graph.edge_columns, rows(client, graph)) == (False, {"3": "integer"}, given)
    assert rows(client, client.ingest(file, "bare", columns="1,2")) == [[1, 2], [2, 3]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b,5,2031-01-02\nb,c,7,2031-01-03\n", {"column4": [dt.date(2031, 1, 2), dt.date(2031, 1, 3)]}),
        ("% asym unweighted\n1 2 1 1082040961\n2 3 1 1082040962\n", {"time": [1082040961, 1082040962]}),
        ("A\tB\tlink\t10\nB\tC\tother\t20\n", {"type": ["link", "other"]}),
    ],
)
def test_further_columns_without_a_header_are_kept(tmp_path, client, content, expected):
    graph = client.ingest(written(tmp_path, {"e.txt": content}))
    assert client.edges(graph).sort_by("source").select(list(graph.edge_columns)).to_pydict() == expected


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_cells_of_any_type_are_kept(tmp_path, client, form):
    nested = {"tags": [["x", "é"], None], "place": [{"x": 1.5}, {"x": 2.0}]}
    others = {
        "took": [dt.timedelta(minutes=1.5), None],
        "at": [dt.time(9, 30), None],
        "raw": [b"ok", b"\xff"],
    }
    source = pa.table({"source": [1, 2], "target": [2, 3], **nested, **others})
    if form == "parquet":
        pq.write_table(source, source := tmp_path / "e.parquet")
    edges = client.edges(client.ingest(source, "g")).sort_by("source").to_pydict()
    assert {name: [cell and json.loads(cell) for cell in edges[name]] for name in nested} == nested
    assert (edges["took"], edges["raw"]) == ([90.0, None], ["ok", r"\xFF"])
    assert dt.time.fromisoformat(edges["at"][0]) == dt.time(9, 30)


def test_objects_are_kept_as_text_and_are_no_keys(client):
    frame = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 4], "mixed": [1, "a", None]})
    assert [row[2] for row in rows(client, client.ingest(frame, "g"))] == ["1", "a", None]
    with pytest.raises(BadInput, match="keys are integers or text"):
        client.append("g", pd.DataFrame({"source": [1, "1"], "target": [2, 3]}))
    network = nx.DiGraph([(1, 2, {"lanes": [2, 3], "source": "survey", 7: True})])
    network.nodes[1]["share"] = Fraction(1, 3)
    back = client.to_networkx(client.ingest(network, "h"))
    assert back[1][2] == {"lanes": "[2,3]", "source.1": "survey", "7": True}
    assert back.nodes[1] == {"share": "1/3"}


def test_a_row_without_edges_is_a_vertex_in_an_ingest_and_is_counted_in_a_join(tmp_path, client, cli):
    table = written(tmp_path, {"v.csv": "id,age\n1,30\n9,40\n"})
    expected = {"vertex": [1, 2, 9], "age": [30, None, 40]}
    assert cells(client, client.ingest([(1, 2)], "whole", vertices=table)) == expected
    with pytest.warns(PregelWarning, match="1 of its 2 rows match no vertex.*append"):
        report = client.join(client.ingest([(1, 2)], "g"), table).report
    assert [report[name] for name in ("vertex_rows", "matched", "rows_without_vertex")] == [2, 1, 1]
    assert cli("append", "g", "--vertices", table).exit_code == 0
    assert cells(client, "g") == expected


def test_rows_of_one_vertex_must_agree_or_be_merged(tmp_path, either):
    either.ingest([(7, 8)], "g")
    agreeing = written(tmp_path, {"a.csv": "id,land,age\n7,LV,\n007,LV,30\n8,EE,40\n"})
    assert cells(either, either.join("g", agreeing)) == {
        "vertex": [7, 8],
        "land": ["LV", "EE"],
        "age": [30, 40],
    }
    for keys in ["7", "007", "8"], [7, 7, 8]:
        table = pa.table({"id": keys, "views": [10, 5, 1]})
        with pytest.raises(BadInput, match='repeats="sum", min or max'):
            either.join("g", table, replace=True)
        for rule, merged in {"sum": 15, "min": 5, "max": 10}.items():
            assert cells(either, either.join("g", table, replace=True, repeats=rule))["views"] == [merged, 1]


def test_a_mapping_cannot_give_one_vertex_two_values(client):
    with pytest.raises(BadParameter, match="both lead to the vertex 7"):
        client.run("pagerank", client.ingest([(7, 8)], "g"), personalization={"7": 1.0, "007": 2.0})


def test_a_project_keeps_its_clusters_and_the_vectors_of_one_mode(tmp_path, client):
    network = "*Network n\n*Vertices 3 1\n*Edges\n1 2\n1 3\n"
    project = f"{network}*Vector capital\n*Vertices 2\n0.5\n1.5\n*Cluster chosen\n1\n3\n"
    graph = client.ingest(written(tmp_path, {"p.paj": project}))
    assert cells(client, graph) == {
        "vertex": [1, 2, 3],
        "capital": [None, 0.5, 1.5],
        "chosen": [True, False, True],
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.paj", "*Network n\n*Vertices 3\n*Arcs\n1 2\n*Vector v\n*Vertices 2\n5\n6\n"),
        ("g.nt", '<x:a> <x:p> <x:b> .\n<x:c> <x:p> "v"@en .\n'),
    ],
)
def test_what_no_column_can_hold_is_left_out_only_on_request(tmp_path, client, name, content):
    file = written(tmp_path, {name: content})
    with pytest.raises(BadInput, match=r'edge_columns="\*"'):
        client.ingest(file)
    with pytest.warns(PregelWarning, match="dropped"):
        graph = client.ingest(file, edge_columns="*")
    assert (graph.vertices, graph.edges) == (3, 1)


def test_metis_keeps_the_weights_of_vertices(tmp_path, client):
    graph = client.ingest(written(tmp_path, {"g.graph": "3 1 010 2\n% note\n4 5 2\n6 7 1\n8 9\n"}))
    assert cells(client, graph) == {
        "vertex": [1, 2, 3],
        "vertex_weight1": [4, 6, 8],
        "vertex_weight2": [5, 7, 9],
    }


def test_a_copy_of_the_header_is_an_edge_only_on_request(tmp_path, client):
    file = written(tmp_path, {"e.csv": "from,to\na,b\nfrom,to\n"})
    with pytest.raises(BadInput, match=r'line 3.*columns="from,to".*columns="1,2"'):
        client.ingest(file)
    assert rows(client, client.ingest(file, "g", columns="from,to")) == [["a", "b"]]
    assert rows(client, client.ingest(file, "h", columns="1,2")) == [["a", "b"], ["from", "to"]]


def test_a_row_of_units_is_no_vertex(tmp_path, client):
    table = written(tmp_path, {"v.csv": "id,mass\n-,kg\n1,2.5\n2,4.0\n"})
    with pytest.raises(BadInput, match="units"):
        client.ingest([(1, 2)], "g", vertices=table)


def test_a_header_without_rows_is_bad_input(tmp_path, client):
    with pytest.raises(BadInput, match="no edges"):
        client.ingest(written(tmp_path, {"e.csv": "source,target\n"}))
