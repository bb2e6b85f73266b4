"""How the ends, the header and the key of a table are found. The cases are model-written."""

import csv
import io
import random
import re
import shlex

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, BadParameter, PregelClient
from pregel.ingest.options import IngestOptions
from pregel.ingest.preview import preview
from pregel.schema.mentions import field_of
from tests.ingest.files import rows, written

pytestmark = pytest.mark.filterwarnings("error::pregel.PregelWarning")

CHANCE = random.Random(1)
PAIRS = sorted({(CHANCE.randrange(100, 160), CHANCE.randrange(100, 160)) for _ in range(300)})
CHANCE.shuffle(PAIRS)
FIELDS = {
    "s": lambda row, s, t: s,
    "t": lambda row, s, t: t,
    "S": lambda row, s, t: f"Tree {s}",
    "T": lambda row, s, t: f"Tree {t}",
    "row": lambda row, s, t: row + 1,
    "gaps": lambda row, s, t: 2 * row,
    "uuid": lambda row, s, t: f"7f3a-{row * 7919:x}",
    "day": lambda row, s, t: f"2031-01-{row % 28 + 1:02}",
    "month": lambda row, s, t: "2031-01",
    "time": lambda row, s, t: 1_400_000_000 + 977 * row,
    "amount": lambda row, s, t: row % 97 + 0.25,
    "verb": lambda row, s, t: ["near", "under", "above"][row % 3],
    "flag": lambda row, s, t: row % 2,
    "stars": lambda row, s, t: row % 5 + 1,
    "sland": lambda row, s, t: ["LV", "EE", "LT"][s % 3],
    "tland": lambda row, s, t: ["LV", "EE", "LT"][t % 3],
}


def table(fields):
    return [[FIELDS[own](row, *pair) for own in fields.split()] for row, pair in enumerate(PAIRS)]


def text(header, body):
    csv.writer(out := io.StringIO()).writerows([header.split(",")] * bool(header) + body)
    return out.getvalue()


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=2) as client:
        yield client


def ends(client, graph):
    edges = client.edges(graph)
    return sorted(zip(edges["source"].to_pylist(), edges["target"].to_pylist(), strict=True))


CLEAR = [
    ("", "s verb t"),
    ("", "S verb T"),
    ("", "day s t"),
    ("", "row s t amount"),
    ("", "s t stars time"),
    ("", "s S t T"),
    ("h,r,t", "s verb t"),
    ("period,was,now,n", "month S T stars"),
    ("txn,acct,other,paid", "row s t amount"),
    ("ref,when,debtor,creditor,kind,x,y", "uuid day S T verb flag flag"),
    ("wrote,wland,read,rland", "s sland t tland"),
    ("page_title_from,page_id_from,page_title_to,page_id_to", "S s T t"),
    ("from_country,to_country,from_account,to_account", "sland tland s t"),
    ("p,land_l,land_r,unique_id_l,unique_id_r", "amount sland tland s t"),
    ("from,to,boss,worker", "day day S T"),
    ("To,note,From", "t verb s"),
    ("source,from,to", "verb s t"),
    ("txn,acct,other,start,end", "row s t time time"),
    ("node1,node2,start,end", "s t flag stars"),
    ("txn_id,account_id,other_account_no,paid", "gaps s t amount"),
    ("one,other,note_a,note_b", "S T verb verb"),
    ("start,end,lanes,zone", "s t stars flag"),
    ("sellerName,sellerUri,buyerName,buyerUri", "S s T t"),
]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "parquet", "frame"])
@pytest.mark.parametrize(("header", "fields"), CLEAR)
def test_clear_evidence_gives_the_ends_in_every_form(tmp_path, client, header, fields, form):
    body = table(fields)
    source = pd.DataFrame(body, columns=header.split(",") if header else None)
    if form == "text":
        source = written(tmp_path, {"e.csv": text(header, body)})
    elif form == "parquet":
        pq.write_table(pa.table(source.rename(columns=str)), source := tmp_path / "e.parquet")
    graph = client.ingest(source, "g")
    has_ids = "s" in fields.split()
    assert ends(client, graph) == sorted(
        pair if has_ids else tuple(f"Tree {n}" for n in pair) for pair in PAIRS
    )
    assert graph.report["evidence"]
    assert len(graph.edge_columns) == len(fields.split()) - 2 - graph.weighted


UNCLEAR = {
    "three alike": "a,b,c\nb,c,a\nc,a,b\n",
    "nothing in common": "shop,item,clerk\nx,p,m\ny,q,n\nx,q,m\n",
    "names with spaces": "the shop,the item,a clerk\n" + "x1,p1,m1\ny1,q1,n1\nx1,q1,m1\n",
    "header or edge": "teacher,pupil\nann,barbara\nbarbara,carl\ncarl,ann\n",
}


@pytest.mark.parametrize("content", UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_table_is_refused_with_options_that_work(tmp_path, cli, client, content):
    file = written(tmp_path, {"e.csv": content})
    refusal = cli("ingest", file)
    assert (refusal.exit_code, client.graphs()) == (1, [])
    options = re.findall(r"--columns \w+,\w+", refusal.stderr)
    assert options
    for option in options:
        assert cli("ingest", file, "--replace", *shlex.split(option)).exit_code == 0
    shown = preview(file, True, IngestOptions())
    assert (shown.chosen, field_of(shown.question) == "columns", len(shown.rows) > 2) == ([], True, True)


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("follower,followee\nann,bob\nbob,carl\n", 2),
        ("wrote,read\nann@a.org,bob@a.org\nbob@a.org,carl@a.org\n", 2),
        ("leaves,lands\nRIX,TLL\nTLL,VNO\n", 2),
        ("boss,worker\nAnn Lee,Bo\nBo,Carl\n", 2),
        ("0,1\nash,elm\nelm,oak\n", 2),
        ("p7,p8\np1,p22\np22,p3\n", 3),
        ("HEL,OSL\nRIX,TLL\nTLL,VNO\n", 3),
        ("Who;Whom;When;Paid\nAsh;Elm;2031-01-03;120,50\nElm;Oak;2031-01-04;80,00\n", 2),
    ],
)
def test_the_shape_of_the_cells_tells_a_header_from_an_edge(tmp_path, client, content, edges):
    assert client.ingest(written(tmp_path, {"e.csv": content})).edges == edges


def test_later_parts_and_appended_rows_are_read_as_the_first(tmp_path, client):
    header, files = (
        "ref,debtor,creditor,kind",
        {"g/1.csv": text("ref,debtor,creditor,kind", table("uuid S T verb"))},
    )
    graph = client.ingest(written(tmp_path, files | {"g/2.csv": f"{header}\nx,Ash,Elm,near\n"}))
    graph = client.append(graph, written(tmp_path, {"3.csv": "Ref,Debtor,Creditor,Kind\ny,Oak,Yew,near\n"}))
    assert {("Ash", "Elm"), ("Oak", "Yew")} <= set(ends(client, graph))
    assert (graph.edges, list(graph.edge_columns)) == (len(PAIRS) + 2, ["ref", "kind"])


ACCOUNTS = {"name": ["Ann", "Bo", "Cy"], "manager": [7, 7, 8], "account": [7, 8, 5], "age": [30, 9, 30]}


@pytest.mark.parametrize("form", ["text", "frame", "named index", "index"])
@pytest.mark.parametrize("joined", [False, True])
def test_the_key_is_the_column_that_matches_the_ends(tmp_path, client, form, joined):
    source = pd.DataFrame(ACCOUNTS)
    if form == "text":
        source = written(tmp_path, {"v.csv": source.to_csv(index=False)})
    elif form != "frame":
        source = source.set_index("account").rename_axis("account" if form == "named index" else None)
    graph = client.ingest([(7, 8), (8, 5), (5, 6)], "g", vertices=None if joined else source)
    graph = client.join(graph, source) if joined else graph
    assert client.vertices(graph).select(["vertex", "name"]).to_pydict() == {
        "vertex": [5, 6, 7, 8],
        "name": ["Cy", None, "Ann", "Bo"],
    }
    assert (graph.report["vertex_rows"], graph.report["matched"], graph.report["ends_without_row"]) == (
        3,
        3,
        1,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,land\nyew,LV\n", "matches no vertex"),
        ("ash,LV\nelm,EE\n", "give it a header"),
        ("land,old,new\nLV,ash,elm\nEE,elm,ash\n", "--key old or --key new|key="),
    ],
)
def test_a_table_without_a_clear_key_is_refused(tmp_path, client, content, cause):
    file = written(tmp_path, {"v.csv": content})
    with pytest.raises(BadInput, match=cause):
        client.ingest([("ash", "elm")], "g", vertices=file)
    with pytest.raises(BadInput, match=cause):
        client.join(client.ingest([("ash", "elm")], "g"), file)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("age,number,name\n30,-1,Ann\n9,7,Bo\n", {-1: "Ann", 7: "Bo"}),
        ("age,number,name\n30,-1,Ann\n9,guest,Bo\n", {-1: "Ann"}),
        ("padded,number,name\n007,7,Ann\n042,42,Bo\n", {7: "Ann", 42: "Bo"}),
    ],
)
def test_integer_ends_are_matched_by_integers_and_by_text(tmp_path, client, content, names):
    graph = client.ingest([(-1, 7), (7, 42)], vertices=written(tmp_path, {"v.csv": content}))
    found = {str(row["vertex"]): row["name"] for row in client.vertices(graph).to_pylist()}
    assert [found[str(end)] for end in (-1, 7, 42)] == [names.get(end) for end in (-1, 7, 42)]


@pytest.mark.parametrize(
    ("cells", "cause"), [({"id": [0]}, "matches no vertex.*would be '0'"), ({"7": [8]}, "give it a header")]
)
def test_a_table_of_integers_without_a_clear_key_is_refused(client, cells, cause):
    with pytest.raises(BadInput, match=cause):
        client.ingest([(7, 8)], vertices=pa.table(cells))


def test_a_named_key_may_match_only_in_its_last_row(client):
    graph = client.ingest([(4999, -5)], vertices=pa.table({"number": range(5000)}), key="number")
    assert (graph.vertices, graph.report["matched"]) == (5001, 1)


def test_an_appended_table_matches_the_text_keys_that_come_to_a_graph_of_integers(client):
    people = pa.table({"name": ["Ann", "Bo"], "account": ["x", "y"]})
    graph = client.append(client.ingest([(7, 8)], "g"), [("x", "y")], vertices=people)
    assert client.vertices(graph).select(["vertex", "name"]).to_pydict() == {
        "vertex": ["7", "8", "x", "y"],
        "name": [None, None, "Ann", "Bo"],
    }


def test_a_part_of_a_table_may_hold_only_isolated_vertices(tmp_path, client):
    parts = written(tmp_path, {"v/1.csv": "land,tree\nLV,yew\n", "v/2.csv": "land,tree\nEE,ash\n"})
    graph = client.ingest([("ash", "elm")], vertices=parts)
    assert client.vertices(graph)["vertex"].to_pylist() == ["ash", "elm", "yew"]


def test_the_index_of_grouped_rows_has_the_ends(client):
    frame = pd.DataFrame({"source": list("aab"), "target": list("bbc"), "paid": [1, 2, 4], "fee": [5, 6, 7]})
    groups = frame.groupby(["source", "target"])
    assert rows(client, client.ingest(groups.sum(), "sums")) == [["a", "b", 3, 11], ["b", "c", 4, 7]]
    assert rows(client, client.ingest(groups.size(), "counts")) == [["a", "b", 2], ["b", "c", 1]]


RATINGS = "userId,movieId,rating\n1,1,4.0\n1,3,3.5\n2,1,5.0\n"


def test_two_kinds_are_asked_about_only_if_their_ids_collide(tmp_path, client):
    far_down = "userId,movieId\n" + "".join(f"{n},{n + 10_000}\n" for n in range(9000))
    assert client.ingest(written(tmp_path, {"apart.csv": far_down})).vertices == 18_000
    file = written(tmp_path, {"e.csv": far_down + "5,6\n"})
    with pytest.raises(BadInput, match=r"id '6'.*bipartite=True.*bipartite=False"):
        client.ingest(file)
    assert client.ingest(file, "one", bipartite=False).vertices == 18_000
    assert client.ingest(file, "two", bipartite=True).vertices == 18_001


def test_a_bipartite_graph_has_sides_through_joins_and_appends(tmp_path, client):
    files = {
        "r.csv": RATINGS,
        "films.csv": "movieId,title\n1,Up\n3,It\n",
        "more.csv": "userId,movieId,rating\n3,2,1\n",
    }
    graph = client.ingest(written(tmp_path, files), bipartite=True, vertices=tmp_path / "films.csv")
    graph = client.join(client.append(graph, tmp_path / "more.csv"), pa.table({"userId": [1], "age": [30]}))
    assert (graph.directed, graph.weighted) == (False, True)
    assert client.vertices(graph).to_pydict() == {
        "vertex": ["left:1", "left:2", "left:3", "right:1", "right:2", "right:3"],
        "side": ["left"] * 3 + ["right"] * 3,
        "title": [None, None, None, "Up", None, "It"],
        "age": [30, *[None] * 5],
    }
    with pytest.raises(BadInput, match="both sides"):
        client.join(graph, pa.table({"id": [1], "note": ["x"]}))


@pytest.mark.slow
def test_als_takes_two_sides_and_refuses_raters_that_are_rated(tmp_path, client):
    file = written(tmp_path, {"r.csv": RATINGS})
    factors = client.run("als", client.ingest(file, "two", bipartite=True), regularization=1e-6).to_dict()
    assert sum(a * b for a, b in zip(factors["left:1"], factors["right:3"], strict=True)) == pytest.approx(
        3.5, 0.01
    )
    with pytest.raises(BadParameter, match="both rates and is rated"):
        client.run("als", client.ingest(file, "one", bipartite=False), weight="rating")


def test_the_id_spaces_of_neo4j_are_compared_on_every_row(tmp_path, client):
    content = ":START_ID(P),:END_ID(F)\n" + "".join(f"p{n},f{n}\n" for n in range(9000)) + "x,f1\np1,x\n"
    assert {("P:x", "F:f1"), ("P:p1", "F:x")} <= set(
        ends(client, client.ingest(written(tmp_path, {"r.csv": content})))
    )


def test_each_row_with_cells_is_an_edge_and_bare_pairs_collapse(tmp_path, client):
    paid = client.ingest(written(tmp_path, {"paid.csv": "from,to,paid,paid\na,b,100,1\na,b,100,1\n"}))
    assert (rows(client, paid), list(paid.edge_columns)) == ([["a", "b", 100, 1]] * 2, ["paid", "paid.1"])
    assert rows(client, client.ingest([("a", "b"), ("a", "b")], "bare")) == [["a", "b"]]
    simple = client.ingest([("a", "b", 1.0)], "simple")
    assert type(client.to_networkx(simple)) is nx.DiGraph
    assert type(client.to_networkx(client.append(simple, [("a", "b", 1.0)]))) is nx.MultiDiGraph


def test_the_two_directions_of_an_undirected_edge_are_one(client):
    chance = random.Random(2)
    given = [(chance.randrange(5), chance.randrange(5), float(chance.randrange(3))) for _ in range(200)]
    expected = [
        [a, b, weight]
        for a, b, weight in sorted({(*sorted(row[:2]), row[2]) for row in given})
        for _ in range(max(given.count((a, b, weight)), given.count((b, a, weight))))
    ]
    graph = client.ingest(given, undirected=True)
    assert rows(client, graph) == expected
    for key, degrees in client.run("degree", graph, weighted=True).to_dict().items():
        assert degrees.out_degree == sum(weight for *pair, weight in expected if key in pair)


def test_of_three_columns_that_overlap_the_two_with_names_alike_are_the_ends(client):
    body = [(f"Land {s}", f"Land {t}", f"Land {s if row % 4 else 100}") for row, (s, t) in enumerate(PAIRS)]
    graph = client.ingest(pd.DataFrame(body, columns=["host_side", "guest_side", "venue"]))
    assert ends(client, graph) == sorted(row[:2] for row in body)


def test_the_option_of_a_refusal_keeps_every_row_and_cell(tmp_path, cli, client):
    file = written(tmp_path, {"e.csv": "shop,item,clerk,cost\nx,p,m,1\nx,p,n,1\ny,q,m,2\n"})
    option = re.search(r"as with (.*?) for ", cli("ingest", file).stderr)[1]
    assert cli("ingest", file, *shlex.split(option.replace(" and ", " "))).exit_code == 0
    assert rows(client, client.graph("e")) == [["x", "p", 1, "m"], ["x", "p", 1, "n"], ["y", "q", 2, "m"]]
    with pytest.raises(BadInput, match=re.escape('columns="shop,item,cost" and edge_columns="*" for')):
        client.ingest(file, "other")


@pytest.mark.parametrize("header", ["day,shop,item,paid", "sale_id,shop_id,item_id,paid"])
def test_keys_that_never_meet_are_the_ends_if_nothing_else_can_be(client, header):
    first = FIELDS["day" if header.startswith("day") else "uuid"]
    body = [(first(row, s, t), f"shop {s}", f"item {t}", 0.5 + row) for row, (s, t) in enumerate(PAIRS)]
    graph = client.ingest(pd.DataFrame(body, columns=header.split(",")))
    assert ends(client, graph) == sorted(row[1:3] for row in body)


def test_a_period_that_may_be_the_ends_is_asked_about(client):
    body = [(s, t, row, row + 3) for row, (s, t) in enumerate(PAIRS)]
    with pytest.raises(BadInput, match=r"start,end.*acct,other"):
        client.ingest(pd.DataFrame(body, columns=["acct", "other", "start", "end"]))


def test_triples_keep_their_relations_through_an_append(tmp_path, client):
    files = {"1.txt": "ash\tnear\telm\nash\tunder\telm\nelm\tnear\toak\n", "2.txt": "ash\tabove\telm\n"}
    written(tmp_path, files)
    graph = client.append(client.ingest(tmp_path / "1.txt"), tmp_path / "2.txt")
    assert sorted(client.edges(graph)["relation"].to_pylist()) == ["above", "near", "near", "under"]


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(
    ("in_edges", "in_table"),
    [(["7", "42", "100"], ["007", "042", "100"]), (["007", "042", "100"], ["7", "42", "100"])],
)
def test_keys_match_although_one_file_has_lost_its_leading_zeros(
    tmp_path, client, in_edges, in_table, joined
):
    edges, people = tmp_path / "e.csv", tmp_path / "v.csv"
    edges.write_text(text("from,to", [in_edges[:2], in_edges[1:]]))
    people.write_text(text("id,name", list(zip(in_table, ["Ann", "Bo", "Cy"], strict=True))))
    graph = client.join(client.ingest(edges), people) if joined else client.ingest(edges, vertices=people)
    assert [(str(row["vertex"]), row["name"]) for row in client.vertices(graph).to_pylist()] == list(
        zip(in_edges, ["Ann", "Bo", "Cy"], strict=True)
    )


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(("first", "cause"), [(7, "writes the graph's key 1042 as"), (2007, "2.007")])
@pytest.mark.parametrize("separator", [",", ".", "'", " ", "\N{RIGHT SINGLE QUOTATION MARK}"])
def test_keys_with_thousands_separators_do_not_become_other_vertices(
    tmp_path, client, separator, first, cause, joined
):
    edges, people = tmp_path / "e.csv", tmp_path / "v.csv"
    edges.write_text(f"from,to\n{first},1042\n1042,999999\n")
    keys = [f"{key:,}".replace(",", separator) for key in (first, 1042, 999999)]
    people.write_text("id;name\n" + "".join(f"{key};Ann\n" for key in keys), "utf-8")
    with pytest.raises(BadInput, match=cause):
        client.join(client.ingest(edges), people) if joined else client.ingest(edges, vertices=people)


@pytest.mark.parametrize("way", ["ingest", "join", "append vertices", "append edges"])
@pytest.mark.parametrize(
    "spelling",
    [
        "\uff11\uff10\uff14\uff12",  # full-width digits
        "\u0661\u0660\u0664\u0662",  # Arabic-Indic digits
        "1042.0",
        "1042,00",
        "1,042",
        "1.042E+03",
        "+1042",
        "'1042",
        '="1042"',
        "1042\N{NO-BREAK SPACE}",
        "\N{LEFT-TO-RIGHT MARK}1042",
    ],
    ids=ascii,
)
def test_another_spelling_of_an_integer_key_does_not_become_a_second_vertex(tmp_path, client, spelling, way):
    edges, other = tmp_path / "e.csv", tmp_path / "other.csv"
    edges.write_text("from,to\n7,1042\n1042,999\n")
    header = "from;to" if way == "append edges" else "id;age"
    other.write_text(f"{header}\n7;31\n+5;32\n{spelling};33\n999;34\n", "utf-8")
    graph = client.ingest(edges)
    calls = {
        "ingest": lambda: client.ingest(edges, vertices=other, replace=True),
        "join": lambda: client.join(graph, other),
        "append vertices": lambda: client.append(graph, vertices=other),
        "append edges": lambda: client.append(graph, other),
    }
    with pytest.raises(BadInput, match=re.escape(f"writes the graph's key 1042 as {spelling!r}")):
        calls[way]()
    assert client.vertices(graph)["vertex"].to_pylist() == [7, 999, 1042]


def test_text_that_spells_no_known_key_is_appended_to_integer_keys(tmp_path, client):
    edges, more = tmp_path / "e.csv", tmp_path / "more.csv"
    edges.write_text("from,to\n7,1000\n")
    new_keys = ["+5", "007", "1e3", "7.5", "v7"]
    more.write_text("from,to\n" + "".join(f"7,{key}\n" for key in new_keys))
    graph = client.append(client.ingest(edges), more)
    assert set(client.vertices(graph)["vertex"].to_pylist()) == {"7", "1000", *new_keys}


@pytest.mark.parametrize(
    ("keys", "header"), [((7, 1042), "id,age"), ((7, 1042), "account,age"), (("ann", "bo"), "id,age")]
)
def test_a_second_header_does_not_become_a_vertex(tmp_path, client, keys, header):
    edges, people = tmp_path / "e.csv", tmp_path / "v.csv"
    edges.write_text(f"from,to\n{keys[0]},{keys[1]}\n")
    people.write_text(f"Details,Values\n{header}\n{keys[0]},31\n{keys[1]},33\n")
    with pytest.raises(BadInput, match="second header"):
        client.ingest(edges, vertices=people)
