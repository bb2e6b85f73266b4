"""The named formats. The .jsonl files are model-written: files as tools write them, and their meaning."""

import bz2
import gzip
import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from pregel import BadInput, PregelClient
from pregel.mapreduce.input_files import zstd
from tests.ingest.files import rows, written

CASES = [
    json.loads(line)
    for name in ("dialects.jsonl", "tables.jsonl")
    for line in Path(__file__).with_name(name).read_text().splitlines()
]


def case(name, files, edges=None, *options, **facts):
    files = files if isinstance(files, dict) else {name: files}
    CASES.append(
        {"name": name, "files": files, "options": options, **({"edges": edges} if edges else {}), **facts}
    )


case("out.times", "% asym unweighted\n1 2 1 1082040961\n2 3  1 1082040962\n", [[1, 2], [2, 3]], directed=True)
case("out.ratings", "% bip weighted\n1 1 5\n", [["left:1", "right:1", 5]], directed=False)
case("out.log", "% asym dynamic\n1 2 +1 5\n1 2 -1 6\n", says=["removed"])
case(
    "konect",
    {"k/out.k": "% sym positive\n2 1\n", "k/meta.k": "name: K\n", "k/README.k": "K"},
    [[1, 2]],
    directed=False,
)
case(
    "mixed.csv",
    "Source;Target;Type\na;b;Directed\nb;c;Undirected\n",
    [["a", "b"], ["b", "c"], ["c", "b"]],
    directed=True,
)
case(
    "loop.csv",
    "Source,Target,Type,Weight\na,b,Directed,1\nb,b,Undirected,2\n",
    [["a", "b", 1], ["b", "b", 2]],
    "--repeats",
    "sum",
    directed=True,
)
case(
    "late.csv",
    "Source,Target,Type\n" + "a,b,Undirected\n" * 2000 + "b,c,Directed\n",
    [["a", "b"], ["b", "a"], ["b", "c"]],
    directed=True,
)
case("not-gephi.csv", "source,target,type\na,undirected,x\n", [["a", "undirected"]], directed=True)
case("gephi", {"g/edges.csv": "Source,Target\na,b\n", "g/nodes.csv": "Id,Label\na,A\n"}, says=["--vertices"])
case(
    "spaces.csv",
    ":START_ID(A)|:END_ID(B)|weight:float|:TYPE\n1|1|2.5|R\n",
    [["A:1", "B:1", 2.5]],
    directed=True,
)
case("one-space.csv", "b:END_ID,a:START_ID\n1,2\n", [[2, 1]], directed=True)
case("colouring.col", "c x\np edge 4 2\ne 2 1\ne 3 2\n", [[1, 2], [2, 3]], directed=False, vertices=4)
case("pace.gr", "p tw 3 1\n1 2\n", [[1, 2]], directed=False, vertices=3)
case("cut.gr", "p sp 3 2\na 1 2 7\n", says=["cut short"])
case("outside.gr", "p sp 2 1\na 1 3 7\n", says=["line 2"])
case("huge.gr", "p sp 3000000000 1\na 1 2 7\n", says=["limit"])
case(
    "weights.graph",
    "3 2 011\n9 2 5\n9 1 5 3 7\n9 2 7\n",
    [[1, 2, 5], [2, 3, 7]],
    "--repeats",
    "sum",
    directed=False,
)
case("triangle.graph", "3 3\n2 3\n1 3\n1 2\n", [[1, 2], [1, 3], [2, 3]], directed=False)
case("lone-first.graph", "3 1\r\n\r\n3\r\n2\r\n", [[2, 3]], directed=False, vertices=3)
case("cut.graph", "4 3\n2 3\n1\n", says=["cut short"])
case("edges.graph", "5 6\n6 7\n", [[5, 6], [6, 7]], directed=True)
case(
    "properties",
    {
        "g/g.e": "2 1\n",
        "g/g.v": "1\n2\n7\n",
        "g/g-BFS": "1 0\n",
        "g/g.properties": "graph.g.directed = false\n",
    },
    [[1, 2]],
    directed=False,
    vertices=3,
)
case("colons.adj", "1: 2, 3\n2:\n", [[1, 2], [1, 3]], directed=True)
case("names.adjlist", "New York;Rome;Oslo\nLima\n", [["New York", "Oslo"], ["New York", "Rome"]], vertices=4)
case("r-matrix.txt", '"a" "b"\n"a" 0 1.5\n"b" 0 0\n', [["a", "b", 1.5]], directed=True)
case("gephi-matrix.csv", ";a;b\nb;2,5;\na;0;0\n", [["b", "a", 2.5]], directed=True)
case("two-rows.csv", ",0,1\n0,5,6\n1,6,7\n", [[5, 6], [6, 7]], directed=True)
case("bare-matrix.txt", "0 1 0\n0 0 2\n0 0 0\n", [[0, 1, 1], [1, 2, 2]], "--format", "matrix", directed=True)
case("millis.csv", "a,b,1082040961000\nb,c,1082040962000\n", [["a", "b"], ["b", "c"]], says=["time"])
case("scores.csv", "who,whom,score1,score2\n1,2,7,8\n2,3,7,8\n", [[1, 2], [2, 3]])
case("thousands.csv", "from;to;weight\na;b;1.200\nb;c;35\n", says=["'1.200'"])
case("fractions.csv", "from;to;weight\na;b;1.200\nb;c;0.5\n", [["a", "b", 1.2], ["b", "c", 0.5]])
case(
    "grouped.csv",
    "from;to;weight\na;b;1.200\nb;c;2.000,5\n",
    [["a", "b", 1200], ["b", "c", 2000.5]],
    "--decimal",
    "comma",
)
case(
    "days.jsonl",
    '{"src":"2025-01-01","dst":"2025-01-02","weight":1}\n\n{"dst":"x","src":"y","weight":0.5}',
    [["2025-01-01", "2025-01-02", 1], ["y", "x", 0.5]],
)
case("broken.jsonl", '{"source":1,"target":2}\n\n{"source":2}\n', says=["line 3: the target is null"])
case(
    "sections.net",
    '*Vertices 4\n1 "a b"\n2 "c"\n3 "d"\n4 "e"\n*Arcs\n1 2 5\n*Edges\n2 3 7\n',
    [["a b", "c", 5], ["c", "d", 7], ["d", "c", 7]],
    directed=True,
    vertices=4,
)
case("no-arcs.net", "*Vertices 3\r\n*Arcs\r\n*Edges\r\n2 1\r\n", [[1, 2]], directed=False, vertices=3)
case("lists.net", '*Vertices 3\n1 "x"\n2 "x"\n3 "y"\n*Arcslist\n1 2 3\n', [[1, 2], [1, 3]], directed=True)
case(
    "repeats.gml",
    "graph [ directed 1 node [ id 1 ] node [ id 2 ]" + " edge [ source 1 target 2 ]" * 2 + " ]",
    [[1, 2], [1, 2]],
)
case(
    "default.graphml",
    '<graphml><key id="w" for="edge" attr.name="weight" attr.type="double"><default>3</default></key>'
    '<graph edgedefault="undirected"><edge source="2" target="1"/></graph></graphml>',
    [[1, 2, 3]],
    directed=False,
)
case("cut.graphml", "<graphml><graph>", says=["cannot be read as graphml"])
case("wrong.csv", "a,b\n", None, "--format", "dimacs", says=["does not have the format"])
case("unknown.csv", "a,b\n", None, "--format", "xls", says=["adjlist, clickstream"])


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=2) as client:
        yield client


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_file_is_read_as_its_writer_meant(case, tmp_path, cli, client, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / case["name"] if "--vertices" in case.get("options", ()) else tmp_path
    outcome = cli("ingest", written(folder, case["files"]), "--json", *case.get("options", ()))
    assert any(word in outcome.stderr for word in case.get("says", [""])), outcome.stderr
    assert (outcome.exit_code == 0) == bool(case.keys() & {"edges", "edge_count"}), outcome.stderr
    if outcome.exit_code == 0:
        assert "says" in case or "warning" not in outcome.stderr
        graph = json.loads(outcome.stdout)
        facts = {name: case[name] for name in ("directed", "vertices") if name in case}
        assert facts.items() <= graph.items()
        assert graph["edges"] == case.get("edge_count", len(case.get("edges", ())))
        stored = [row[: 2 + graph["weighted"]] for row in rows(client, graph["name"])]
        assert "edges" not in case or stored == sorted(case["edges"])


ADVISED = {
    "adjacency": ("1 2 3 4\n2 1 3 4\n3 1 2 4\n4 1 2 3\n", "--format", 12),
    "ragged": ("a b\nb c d\n", "--format", 3),
    "matrix": ("0,1,1,0\n0,0,1,0\n0,0,0,1\n0,0,0,0\n", "--format", 4),
    "joined files": ("from,to\na,b\nfrom,to\nb,c\n", "--columns", 2),
    "wider row": ("a,b\nb,c,x\n", "--columns", 2),
    "log": ("% asym dynamic\n1 2 +1 5\n1 2 -1 6\n", "--columns", 1),
    "grouping": ('a,b,"1,234"\n', "--decimal", 1),
    "utf-16": ("a,b\n".encode("utf-16"), "--encoding", 1),
    "latin-1": (b"a,caf\xe9\n", "--encoding", 1),
    "latin-1 in Pajek": (b'*Vertices 2\n1 "\xe9"\n2 "b"\n*Edges\n1 2\n', "--encoding", 1),
}


@pytest.mark.parametrize(("content", "option", "edges"), ADVISED.values(), ids=ADVISED)
def test_advice_works_when_it_is_followed(content, option, edges, tmp_path, cli):
    file = written(tmp_path, {"e.txt": content})
    advice = re.search(rf"{option} \w+([,-]\w+)*", cli("ingest", file).stderr)[0].split()
    outcome = cli("ingest", file, "--replace", "--json", *advice)
    assert (option in outcome.stderr, json.loads(outcome.stdout)["edges"]) == (False, edges)


def test_tuples_are_read_once_they_are_written_as_advised(tmp_path, client):
    grid, file = nx.grid_2d_graph(2, 3), tmp_path / "grid.txt"
    nx.write_edgelist(grid, file)
    with pytest.raises(BadInput, match="tabs"):
        client.ingest(file)
    nx.write_edgelist(grid, file, delimiter="\t")
    assert rows(client, client.ingest(file)) == sorted(list(map(str, edge)) for edge in grid.edges)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("format", ["gml", "graphml", "gexf", "pajek", "adjlist", "edgelist"])
def test_what_networkx_writes_comes_back(format, kind, tmp_path, client):
    graph = kind([("é", "b", {"weight": 2.5, "road": "A1"}), ("b", "c", {"weight": 1.0, "road": "B2"})])
    graph.add_node("c", town="York")
    getattr(nx, f"write_{format}")(graph, tmp_path / "g.gz")
    is_document = format not in ("adjlist", "edgelist")
    stored = client.ingest(tmp_path / "g.gz", undirected=kind is nx.Graph and not is_document)
    read = client.to_networkx(stored)
    assert (type(read), read.number_of_edges(), read.has_edge("é", "b")) == (kind, 2, True)
    assert read["é"]["b"].get("weight") == (None if format == "adjlist" else 2.5)
    if format == "edgelist":
        assert read["b"]["c"]["attributes"] == str(graph["b"]["c"])
    if is_document:
        assert (read["b"]["c"]["road"], read.nodes["c"].get("town")) == ("B2", "York")


def test_a_document_is_appended_with_its_attributes(tmp_path, client):
    added = nx.DiGraph([(2, 3)])
    added.add_node(3, town="York")
    nx.write_graphml(added, tmp_path / "g.graphml")
    graph = client.append(client.ingest([(1, 2)], "g"), tmp_path / "g.graphml")
    assert (rows(client, graph), client.vertices(graph)["town"].to_pylist()) == (
        [[1, 2], [2, 3]],
        [None, None, "York"],
    )


def test_the_nodes_of_neo4j_keep_their_id_spaces(tmp_path, client):
    files = {
        "r.csv": ":START_ID(P),:END_ID(F),since:int\n1,1,2020\n",
        "p.csv": "name,id:ID(P),age:int\nAda,1,36\n",
    }
    graph = client.ingest(written(tmp_path, files), vertices=tmp_path / "p.csv", edge_columns="since")
    assert rows(client, graph) == [["P:1", "F:1", 2020]]
    assert client.vertices(graph, "age = 36").to_pylist() == [{"vertex": "P:1", "name": "Ada", "age": 36}]


def test_a_wide_matrix_from_pandas_is_read_across_blocks(tmp_path):
    cells = scipy.sparse.random_array((400, 400), density=0.02, rng=1).toarray()
    labels = [f"v {n:03}" for n in range(400)]
    pd.DataFrame(cells, labels, labels).to_csv(tmp_path / "m.csv")
    with PregelClient(engine="inline", ingest_memory="1MB") as client:
        matrix, keys = client.to_scipy(client.ingest(tmp_path / "m.csv"))
    assert keys == labels
    assert np.array_equal(matrix.toarray(), cells)


def long_window(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize("padding", [1, 10240])
@pytest.mark.parametrize("packing", ["gzip", "bz2"])
def test_zeros_after_a_stream_are_padding(packing, padding, tmp_path, client):
    pack = gzip.compress if packing == "gzip" else bz2.compress
    file = written(tmp_path, {"e": pack(b"a,b\n") + pack(b"b,c\n") + bytes(padding)})
    assert rows(client, client.ingest(file)) == [["a", "b"], ["b", "c"]]


def test_zstd_with_a_long_window_is_read(tmp_path, client):
    assert rows(client, client.ingest(written(tmp_path, {"e": long_window(b"a,b\n")}))) == [["a", "b"]]
    with pytest.raises(BadInput, match="cut short"):
        client.ingest(written(tmp_path, {"cut": pa.compress(b"a,b\n" * 99, "zstd", asbytes=True)[:-3]}))


def test_a_matrix_past_the_limit_is_refused_before_it_is_converted(client):
    with pytest.raises(BadInput, match="2,147,483,648 rows"):
        client.ingest(scipy.sparse.coo_array(([1], ([0], [1])), shape=(2**31, 2**31)), "huge")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c,\na,0,1.5,0,\nb,0,0,2,\nc,0,0,0,\n",
        ",a,b,c\na,0,1.5,0\n,,,\nb,0,0,2\nc,,,\n,,,\n,,,\n",
        '*Vertices 3\r1 "a"\r2 "b"\r3 "c"\r*Arcs\r1 2 1.5\r2 3 2\r',
    ],
)
def test_empty_cells_around_a_matrix_and_old_line_ends_change_nothing(tmp_path, text):
    (tmp_path / "graph").write_bytes(text.encode())
    with PregelClient(engine="inline") as client:
        graph = client.to_networkx(client.ingest(tmp_path / "graph"))
    assert sorted(graph.edges(data="weight")) == [("a", "b", 1.5), ("b", "c", 2)]
