"""Unsigned integers, bytes, UUIDs and tuples as keys, through each way in and out."""

import csv
import json
import uuid

import httpx
import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import PregelClient
from pregel.errors import BadInput, BadParameter, UnknownVertex
from pregel.jobs.formats import json_rows
from tests.interfaces import serving

pytestmark = pytest.mark.slow

UUIDS = [uuid.UUID(int=number) for number in (0, 7, 2**64, 2**127 - 1, 2**127, 2**128 - 1)]
PAIRS = [("", 3), ("crm", -1), ("crm", 2), ("crm", 10), ("crm:2%", 0), ("web", 2)]
# Each has six keys in rising order, and the spelling of the fifth.
KINDS = {
    "unsigned": ([0, 9, 10, 2**63 - 1, 2**63, 2**64 - 1], "9223372036854775808"),
    "bytes": ([b"", b"\0", b"\0\0", b"12", b"\x80", b"\xff\0"], "0x80"),
    "uuid": (UUIDS, "80000000-0000-0000-0000-000000000000"),
    "tuple": (PAIRS, "crm%3A2%25:0"),
}
EDGES = [(4, 1), (1, 3), (3, 4), (5, 2), (2, 0)]
COMPONENTS = [0, 1, 0, 1, 1, 0]


def column(keys):
    if isinstance(keys[0], uuid.UUID):
        return pa.ExtensionArray.from_storage(pa.uuid(), pa.array([k.bytes for k in keys], pa.binary(16)))
    if isinstance(keys[0], tuple):
        return pa.array(keys, pa.struct({"dataset": pa.large_string(), "id": pa.int64()}))
    return pa.array(keys, pa.uint64() if isinstance(keys[0], int) else pa.large_binary())


def edge_table(keys, edges=EDGES):
    return pa.table(
        {end: column([keys[e[at]] for e in edges]) for at, end in enumerate(["source", "target"])}
    )


def listed(cells):
    return [tuple(cell.values()) if isinstance(cell, dict) else cell for cell in cells.to_pylist()]


def edges_of(client, name):
    table = client.edges(name)
    return sorted(zip(listed(table["source"]), listed(table["target"]), strict=True))


def expected(keys, edges=EDGES):
    return sorted((keys[source], keys[target]) for source, target in edges)


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3) as opened:
        yield opened


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def keys(kind):
    return KINDS[kind][0]


def test_results_and_lookups_have_the_keys_in_their_own_type(either, keys):
    either.ingest(edge_table(keys), "g")
    assert either.vertices("g")["vertex"].combine_chunks().equals(column(keys))
    result = either.run("connected-components", "g")
    components = {key: keys[at] for key, at in zip(keys, COMPONENTS, strict=True)}
    assert result.to_dict() == dict(result.top()) == {key: result[key] for key in result} == components
    assert result.schema.types == [column(keys).type] * 2
    assert dict(result.to_pandas().itertuples(index=False)) == components
    assert list(result.to_numpy()) == list(components.values())
    assert "nothing" not in result

    network = nx.DiGraph(expected(keys))
    found = either.run("bfs", "g", params={"source": keys[4]}).to_dict()
    reached = {key: row.distance for key, row in found.items() if row.distance is not None}
    assert reached == nx.shortest_path_length(network, keys[4])
    assert found[keys[3]].parent == keys[1]
    ranks = either.run("pagerank", "g", personalization={keys[5]: 1}, tolerance=1e-12).to_dict()
    assert ranks == pytest.approx(
        nx.pagerank(network, personalization={keys[5]: 1}, tol=1e-9, max_iter=999), abs=1e-6
    )
    assert [own.vertex for own in either.neighbors("g", keys[4], "both")] == [keys[1], keys[3]]
    assert nx.utils.graphs_equal(either.to_networkx("g"), network)
    assert either.to_scipy("g")[1] == keys
    either.subgraph("g", "near", around=keys[5])
    assert edges_of(either, "near") == [(keys[5], keys[2])]
    as_arrow_gives = either.vertices("g")["vertex"].to_pylist()  # Here a tuple is a mapping.
    assert either.subgraph("g", "one", around=as_arrow_gives[5], preview=True).vertices == 2
    either.subgraph("g", "both", around=[as_arrow_gives[5], keys[0]], hops=0)
    assert listed(either.vertices("both")["vertex"]) == [keys[0], keys[5]]


def test_a_stored_result_holds_keys_that_operations_read(client, keys, tmp_path):
    client.ingest(edge_table(keys), "g")
    client.run("connected-components", "g", store="part", save_graph="saved")
    parts = [keys[at] for at in COMPONENTS]
    assert listed(client.vertices("g")["part"]) == listed(client.vertices("saved")["component"]) == parts
    assert edges_of(client, "saved") == expected(keys)
    assert listed(client.groups("g", "part")["part"]) == keys[:2]
    client.contract("g", "parts", "part")
    assert edges_of(client, "parts") == [(keys[0], keys[0]), (keys[1], keys[1])]
    assert listed(client.vertices("g", "vertex = part")["vertex"]) == keys[:2]
    client.export("g", tmp_path / "e.parquet")
    client.export("g", tmp_path / "v.parquet", vertices=True)
    client.ingest(tmp_path / "e.parquet", "again", vertices=tmp_path / "v.parquet")
    assert edges_of(client, "again") == expected(keys)
    assert listed(client.vertices("again")["part"]) == parts
    client.append("again", [], vertices=tmp_path / "v.parquet")
    assert listed(client.vertices("again")["part"]) == parts


def test_filters_read_the_spelling_and_order_keys(client, kind, keys):
    client.ingest(edge_table(keys), "g")
    text = KINDS[kind][1]
    assert listed(client.vertices("g", f"vertex = '{text}'")["vertex"]) == [keys[4]]
    assert listed(client.vertices("g", f"vertex IN ('{text}')")["vertex"]) == [keys[4]]
    assert listed(client.vertices("g", f"vertex < '{text}'")["vertex"]) == keys[:4]
    client.subgraph("g", "rising", edges="source < target")
    assert edges_of(client, "rising") == expected(keys, [(1, 3), (3, 4)])
    with pytest.raises(BadParameter):
        client.vertices("g", "vertex = 'nothing'")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_an_export_is_appended_and_joined_as_the_keys_that_it_came_from(client, keys, tmp_path, suffix):
    client.ingest(edge_table(keys, EDGES[:2]), "first")
    client.ingest(edge_table(keys, EDGES[2:]), "rest")
    client.export("rest", file := tmp_path / f"rest.{suffix}")
    client.append("first", file)
    assert edges_of(client, "first") == expected(keys)
    assert client.vertices("first")["vertex"].combine_chunks().equals(column(keys))
    pq.write_table(edge_table(keys, EDGES[:2]), tmp_path / "first.parquet")
    client.ingest([file, tmp_path / "first.parquet"], "mixed")
    assert edges_of(client, "mixed") == expected(keys)
    if suffix != "jsonl":
        client.run("connected-components", "first").save(saved := tmp_path / f"result.{suffix}")
        assert client.join("first", saved).report["matched"] == 6


def test_lists_in_a_result_hold_keys(client, kind, keys, tmp_path):
    client.ingest(edge_table(keys, [(4, 0), (5, 0)]), "g", undirected=True)
    result = client.run("similarity", params={"source": [keys[4], keys[5]]}, store="like")
    assert (result[keys[4]].similar, result[keys[5]].similar) == ([keys[5]], [keys[4]])
    assert listed(client.vertices("g")["like_similar"][2].values) == [keys[4]]
    result.save(tmp_path / "like.jsonl")
    rows = map(json.loads, (tmp_path / "like.jsonl").read_text().splitlines())
    assert [KINDS[kind][1]] in [list(map(str, row["similar"] or ())) for row in rows]


def test_a_struct_that_is_no_key_stays_a_mapping():
    assert json_rows(pa.table({"value": [{"a": 1, "b": 2}]})) == [{"value": {"a": 1, "b": 2}}]


def test_uuids_that_have_been_through_polars_are_appended_as_uuids(client):
    client.ingest(edge_table(UUIDS, EDGES[:2]), "g")
    client.append("g", edge_table([key.bytes for key in UUIDS], EDGES[2:]))
    assert edges_of(client, "g") == expected(UUIDS)


def test_tables_of_vertices_and_edges_match_by_key(client, keys):
    people = pa.table({"who": column(keys[::-1]), "age": [5, 4, 3, 2, 1, 0]})
    client.ingest(edge_table(keys, EDGES[:2]), "g", vertices=people)
    assert listed(client.vertices("g")["vertex"]) == keys
    assert client.vertices("g")["age"].to_pylist() == [0, 1, 2, 3, 4, 5]
    client.join("g", edge_table(keys, EDGES[:2]).append_column("n", pa.array([4, 1])), edges=True)
    table = client.edges("g")
    assert dict(zip(listed(table["source"]), table["n"].to_pylist(), strict=True)) == {keys[4]: 4, keys[1]: 1}


def test_pythons_objects_are_keys(client, keys):
    frame = pd.DataFrame(expected(keys), columns=["source", "target"], dtype=object)
    for at, source in enumerate([expected(keys), frame]):
        client.ingest(source, f"g{at}")
        assert edges_of(client, f"g{at}") == expected(keys)
    client.join("g0", client.run("inbound-count", "g1").to_pandas())
    assert client.graph("g0").report["matched"] == 6
    if not isinstance(keys[0], tuple):
        client.ingest(nx.DiGraph(expected(keys)), "network")
        assert edges_of(client, "network") == expected(keys)
    view = client.view("g0")
    assert nx.single_source_shortest_path_length(view, keys[5]) == {keys[5]: 0, keys[2]: 1, keys[0]: 2}


def test_the_command_line_and_rest_take_and_give_the_spelling(cli, kind, keys, tmp_path):
    text = KINDS[kind][1]
    in_json = keys[4] if kind == "unsigned" else text
    pq.write_table(edge_table(keys), file := tmp_path / "g.parquet")
    assert cli("ingest", file, "--engine", "inline").exit_code == 0
    ran = cli("run", "bfs", "-p", f"source={text}", "-o", tmp_path / "out.csv", "--engine", "inline")
    with (tmp_path / "out.csv").open() as rows:
        assert next(csv.DictReader(rows))["vertex"] == text, ran.stderr
    assert text in cli("run", "bfs", "-p", f"source={text}", "--engine", "inline").stdout

    with serving(engine="inline") as url, httpx.Client(base_url=url) as http:
        job = http.post("/jobs", json={"algorithm": "bfs", "params": {"source": in_json}}).json()
        assert http.get(f"/jobs/{job['id']}", params={"wait": 60}).json()["params"]["source"] == in_json
        (row,) = http.get(f"/jobs/{job['id']}/results", params={"vertex": text}).json()["items"]
        assert (row["vertex"], row["distance"]) == (in_json, 0)
        assert http.get("/graphs/g/keys", params={"text": text}).json()["items"] == [in_json]
        assert (
            http.get("/graphs/g/neighborhood", params={"vertex": text}).json()["rows"][0]["vertex"] == in_json
        )
        page = http.get("/graphs/g/vertices", params={"order_by": "-vertex"}).json()
        assert page["items"][1]["vertex"] == in_json
        parts = http.post("/jobs", json={"algorithm": "connected-components"}).json()["id"]
        http.get(f"/jobs/{parts}", params={"wait": 60})
        groups = http.get(f"/jobs/{parts}/map", params={"by": "component"}).json()["rows"]
        assert in_json in groups[1]["top"]


NAMES = ["dataset_l", "id_l", "dataset_r", "id_r", "probability"]
ROWS = [(*PAIRS[source], *PAIRS[target], 0.5) for source, target in EDGES[:4]]


def written(rows, file, names=NAMES):
    frame = pd.DataFrame(rows, columns=names)
    if file.suffix == ".jsonl":
        file.write_text("".join(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows))
    else:
        (frame.to_csv if file.suffix == ".csv" else frame.to_parquet)(file, index=False)
    return file


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "pandas", "polars"])
def test_several_columns_make_tuples(either, tmp_path, form):
    def table(rows, name, names=NAMES):
        if form in ("pandas", "polars"):
            return (pd if form == "pandas" else pl).DataFrame(
                dict(zip(names, zip(*rows, strict=True), strict=True))
            )
        return written(rows, tmp_path / f"{name}.{'csv' if form == 'jsonl' and name == 'v' else form}", names)

    people = table([(at, key[1], key[0]) for at, key in enumerate(PAIRS) if at], "v", ["n", "id", "dataset"])
    ends = [("dataset_l", "id_l"), ("dataset_r", "id_r")]
    options = {"columns": ends, "edge_columns": "probability", "key": ("dataset", "id")}
    graph = either.ingest(table(ROWS[:2], "a"), "g", vertices=people, **options)
    assert graph.key_type == {"dataset": "text", "id": "integer"}
    assert graph.report["columns"] == ["dataset_l+id_l", "dataset_r+id_r"]
    assert (graph.vertex_columns, graph.edge_columns) == ({"n": "integer"}, {"probability": "float"})
    either.append("g", table(ROWS[2:], "b"))
    assert edges_of(either, "g") == expected(PAIRS, EDGES[:4])
    assert either.vertices("g", "vertex.dataset = 'crm' AND vertex.id > 0")["n"].to_pylist() == [2, 3]
    either.join("g", table([("web", 2, "x")], "v", ["dataset", "id", "note"]))
    assert either.vertices("g")["note"].to_pylist() == [None] * 4 + ["x"]
    if form != "jsonl":
        either.join("g", table(ROWS, "c", [*NAMES[:4], "again"]), edges=True)
        assert either.edges("g")["again"].to_pylist() == [0.5] * 4


def test_a_plus_joins_columns_unless_one_has_that_name(client, cli, tmp_path):
    (file := tmp_path / "e.csv").write_text("a,b,a+b,c,d,c+d\nx,1,p,y,2,q\n")
    for name, columns, edge in [
        ("own", "a+b,c+d", ("p", "q")),
        ("joined", "b+a,d+c", ((1, "x"), (2, "y"))),
        ("shared", "a+2,a+5", (("x", 1), ("x", 2))),
    ]:
        assert cli("ingest", file, "--name", name, "--columns", columns, "--engine", "inline").exit_code == 0
        assert edges_of(client, name) == [edge]
    client.ingest(file, "python", columns=[("a", "b"), ("c", "d")])
    assert edges_of(client, "python") == [(("x", 1), ("y", 2))]


def test_a_part_is_text_in_all_files_if_it_is_in_one(client, tmp_path):
    (tmp_path / "1.csv").write_text("a,1,b,2\n")
    (tmp_path / "2.csv").write_text("b,2,a,01\n")
    client.ingest([tmp_path / "1.csv", tmp_path / "2.csv"], "g", columns="1+2,3+4")
    assert edges_of(client, "g") == [(("a", "1"), ("b", "2")), (("b", "2"), ("a", "01"))]


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("a,b,c,d\nx,1,y,2\nx,,y,2\n", "a+b,c+d", "line 3"),
        ("a,b,c,d\nx,1,y,2\n", "a+b,c", "as many columns"),
        ("a,b,c,d\nx,1,y,2\n", "a+b,a+b", "twice"),
        ("a,b,c,d\nx,1,y,2\n", "a+b,c+e", "'e'|a,b,c,e"),
    ],
)
def test_bad_tuples_are_refused(client, tmp_path, content, columns, cause):
    (file := tmp_path / "e.csv").write_text(content)
    with pytest.raises(BadInput, match=cause):
        client.ingest(file, columns=columns)


SIGNED = pa.table({"source": [-1], "target": [9]})
WORDS = pa.table({"source": ["a"], "target": ["9"]})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SIGNED, edge_table(KINDS["unsigned"][0])),
        (SIGNED, edge_table(UUIDS)),
        (WORDS, edge_table(UUIDS)),
        (WORDS, edge_table(PAIRS)),
        (WORDS, edge_table(KINDS["bytes"][0])),
        (edge_table(UUIDS), edge_table(KINDS["bytes"][0])),
        (edge_table(PAIRS), pa.table({"source": [{"a": "x", "b": "y"}], "target": [{"a": "x", "b": "z"}]})),
    ],
)
def test_clashing_types_store_nothing(client, tmp_path, first, second):
    files = [tmp_path / "1.parquet", tmp_path / "2.parquet"]
    pq.write_table(first, files[0])
    pq.write_table(second, files[1])
    before = client.ingest(files[0], "a"), client.ingest(files[1], "b")
    for graph, file in zip("ab", files[::-1], strict=True):
        if graph == "a" or first.schema != edge_table(PAIRS).schema:
            with pytest.raises(BadInput, match="one type"):
                client.append(graph, file)
    assert (client.graph("a"), client.graph("b")) == before
    if first.schema != edge_table(PAIRS).schema:
        with pytest.raises(BadInput, match="one type"):
            client.ingest(files, "both")
        assert len(client.graphs()) == 2


def test_a_plain_graph_takes_unsigned_integers_and_bytes_as_the_keys_that_it_has(client):
    """Earlier releases made text of bytes and large unsigned integers, and signed ones of the small."""
    client.ingest([("9", str(2**63))], "text")
    client.append("text", edge_table([2**63, 2**64 - 1], [(0, 1)]))
    client.append("text", edge_table([b"9", b"x"], [(0, 1)]))
    assert edges_of(client, "text") == [("9", str(2**63)), ("9", "x"), (str(2**63), str(2**64 - 1))]
    client.ingest(SIGNED, "signed")
    client.append("signed", edge_table([9, 10], [(0, 1)]))
    assert edges_of(client, "signed") == [(-1, 9), (9, 10)]
    with pytest.raises(BadInput, match="cannot be one"):
        client.ingest(SIGNED, "never", vertices=pa.table({"vertex": column([9, 2**63])}))


def test_messages_name_keys_and_not_their_encoding(client):
    repeated = edge_table(PAIRS, [(1, 2), (1, 2)]).append_column("note", pa.array(["a", "b"]))
    with pytest.raises(BadInput, match=r"from \('crm', -1\) to \('crm', 2\)"):
        client.ingest(repeated, "g", repeats="sum", edge_columns="note")
    client.ingest(repeated, "g")
    with pytest.raises(UnknownVertex, match=r"\('crm', 5\).*tuples of dataset \(text\) and id \(integer\)"):
        client.run("bfs", params={"source": ("crm", 5)})
