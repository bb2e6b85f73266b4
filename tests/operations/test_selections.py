"""`vertices`, `edges` and `export` choose columns, sort, and take a limit, in every interface."""

import json
import math
import random
import uuid

import httpx
import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadParameter, PregelClient
from pregel.graph import table
from pregel.operations import tables
from tests.interfaces import serving

PAY = {"source": ["a", "b", "c", "c"], "target": ["b", "c", "b", "a"], "amount": [5, None, 9, 5]}
PEOPLE = {"id": ["a", "b", "c", "d"], "age": [30, None, 20, 30], "a, b": [1, 2, 3, 4], "tags": [["x"]] * 4}


def ingest_pay(client):
    client.ingest(pa.table(PAY), "pay", edge_columns="amount", vertices=PEOPLE)


def in_order(rows, order_by):
    """Python's sort is stable, so the last column is sorted first."""
    for given in reversed(order_by):
        name = given.removeprefix("-")
        nulls = [row for row in rows if row[name] is None or row[name] != row[name]]
        others = [row for row in rows if row[name] is not None and row[name] == row[name]]
        rows = sorted(others, key=lambda row: row[name], reverse=given != name) + nulls
    return rows


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "key"),
    [
        (nx.MultiGraph, int),
        (nx.MultiDiGraph, "k{}".format),
        (nx.MultiDiGraph, lambda n: uuid.UUID(int=n << 120)),
    ],
    ids=["integer", "text", "uuid"],
)
def test_sorted_rows_equal_those_of_a_plain_sort(client, monkeypatch, kind, key):
    for module in table, tables:
        monkeypatch.setattr(module, "BATCH_ROWS", 16)
    monkeypatch.setattr(tables, "_MAX_SELECTED", 12)
    rng, network = random.Random(2), kind()

    def cells(number):
        x = rng.choice([None, None, math.nan, 0.0, -0.0, 1.5, -math.inf])
        return {
            "n": number,
            "x": x,
            "flag": rng.choice([None, True, False]),
            "word": rng.choice([None, *"pqr"]),
        }

    network.add_nodes_from((key(n), cells(n)) for n in range(60))
    network.add_edges_from((*map(key, rng.sample(range(12), 2)), cells(n)) for n in range(90))
    client.ingest(network, "g")
    degrees = (network.in_degree, network.out_degree) if network.is_directed() else (network.degree,) * 2
    vertices = [
        {"vertex": node, "in_degree": degrees[0][node], "out_degree": degrees[1][node], **own}
        for node, own in network.nodes(data=True)
    ]
    sides = (
        (client.vertices, vertices, ["vertex"]),
        (client.edges, client.edges("g").to_pylist(), ["source", "target"]),
    )
    for read, rows, keys in sides:
        names = [name for name in rows[0] if name != "n"]
        for _ in range(12):
            order_by = [rng.choice(["", "-"]) + name for name in rng.sample(names, rng.randrange(3))]
            offset, limit = rng.choice([0, 0, 3, 25, 200]), rng.choice([None, 0, 1, 8, 20, 500])
            where = rng.choice([*[None] * 8, "n % 3 > 0", "n % 3 > 0", "false"])
            passing = [row for row in rows if where is None or (where != "false" and row["n"] % 3)]
            ties = keys if order_by or keys == ["vertex"] else []
            expected = in_order(passing, order_by + ties)[offset:][:limit]
            columns = [name for name in rows[0] if name in ("n", "in_degree", "out_degree")]
            found = read("g", where, columns=columns, order_by=order_by, offset=offset, limit=limit)
            assert found.to_pylist() == [{name: row[name] for name in keys + columns} for row in expected]


def test_columns_are_chosen_and_exported_and_mistakes_are_named(either, tmp_path):
    ingest_pay(either)
    stored = ["vertex", "age", "a, b", "tags"]
    for options, names in [
        ({"degrees": True}, [*stored, "in_degree", "out_degree"]),
        ({"columns": "*, OUT_DEGREE"}, [*stored, "out_degree"]),
        ({"columns": ("in_degree", "a, b", "vertex")}, ["vertex", "in_degree", "a, b"]),
        ({"columns": []}, ["vertex"]),
    ]:
        assert either.vertices("pay", **options).column_names == names
    assert either.vertices("pay", order_by="-age,-vertex")["vertex"].to_pylist() == ["d", "a", "c", "b"]
    assert either.vertices("pay", order_by="-a, b", limit=1)["vertex"].to_pylist() == ["d"]
    assert either.edges("pay", columns="weight", order_by="-amount", offset=1, limit=2).to_pylist() == [
        {"source": "a", "target": "b", "weight": 1},
        {"source": "c", "target": "a", "weight": 1},
    ]
    assert either.edges("pay", columns="target.in_degree", order_by="-source.age", limit=2).to_pylist() == [
        {"source": "a", "target": "b", "target.in_degree": 2},
        {"source": "c", "target": "a", "target.in_degree": 1},
    ]
    file = tmp_path / "top.csv"
    assert either.export("pay", file, vertices=True, columns="in_degree", order_by="-in_degree", limit=2) == 2
    assert file.read_text() == "vertex,in_degree\nb,2\na,1\n"
    assert either.export("pay", file, True, where="amount > 5") == 1
    for options, cause in [
        ({"columns": "agee"}, "did you mean 'age'"),
        ({"order_by": "-amount"}, "belongs to the edges"),
        ({"order_by": "tags"}, "cannot sort by 'tags', which holds lists"),
        ({"limit": -1}, "bad option limit"),
        ({"sort": "age"}, "unknown option 'sort'"),
        ({"where": "vertex::INTEGER > 0", "order_by": "age"}, "bad where: .* is not a whole number"),
    ]:
        with pytest.raises(BadParameter, match=cause):
            either.vertices("pay", **options)
    with pytest.raises(BadParameter, match="degrees=True needs vertices=True"):
        either.export("pay", file, degrees=True)


def test_a_stored_column_is_never_passed_off_as_a_degree(client):
    client.ingest([(1, 2)], "g", vertices={"id": [1, 2], "in_degree": [7, 8]})
    with pytest.raises(BadParameter, match="'in_degree' is both a column and the vertices' degree"):
        client.vertices("g", degrees=True)


def test_the_commands_print_and_write_rows(client, cli, tmp_path):
    ingest_pay(client)
    done = cli("vertices", "pay", "--columns", "in_degree", "--order-by", "-in_degree", "--limit", 2)
    assert done.stdout.split() == ["vertex", "in_degree", "b", "2", "a", "1"]
    done = cli("--json", "edges", "pay", "--order-by", "-amount", "--top", 1, "-o", tmp_path / "e.csv")
    assert json.loads(done.stdout) == [{"source": "c", "target": "b", "amount": 9}]
    assert (tmp_path / "e.csv").read_text().split()[1:] == ["c,b,9", "a,b,5", "c,a,5", "b,c,"]
    assert len(json.loads(cli("--json", "vertices", "pay", "--degrees").stdout)) == 4
    assert "wrote 2 edges" in cli("export", "pay", "--where", "amount = 5", "-o", tmp_path / "e.csv").stdout
    done = cli("--json", "groups", "pay", "--by", "tags", "--aggregate", "amount=count_distinct")
    assert [row["amount"] for row in json.loads(done.stdout)] == [2]


def test_the_routes_page_sort_and_stream():
    with serving(engine="inline") as url, PregelClient(url) as client, httpx.Client(base_url=url) as http:
        ingest_pay(client)
        assert http.get("/graphs/pay/edges?order_by=-amount&offset=3&columns=").json() == {
            "items": [{"source": "b", "target": "c"}],
            "total": 4,
        }
        assert http.get("/graphs/pay/vertices?columns=age&degrees=true&limit=1").json() == {
            "items": [{"vertex": "a", "age": 30, "in_degree": 1, "out_degree": 1}],
            "total": 4,
        }
        shapes = {"": (5, 2), "columns=false": (5, 2), "columns=true": (4, 3), "limit=1": (1, 3)}
        for query, shape in shapes.items():
            assert (
                pa.ipc.open_stream(http.get(f"/graphs/pay/edges.arrow?{query}").content).read_all().shape
                == shape
            )
        for query in "vertices?offset=-1", "edges.arrow?limit=x", "groups", "groups?by=age&aggregate=age":
            assert http.get(f"/graphs/pay/{query}").status_code == 422
