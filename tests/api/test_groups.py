"""A group is found by its value, and its members and its filter agree with the column."""

import collections
import datetime

import networkx as nx
import pyarrow as pa
import pytest

from pregel import PregelClient

TEXTS = ["Côte d'Ivoire", "", 'a "b" \\n', "two\nlines \\ 'here'", "10", "S%C3%A3o"]
VALUES = {
    'the "text"': TEXTS,
    "integer": [-5, 0, 2**62 + 1],
    "boolean": [True, False],
    "date": [datetime.date(2025, 1, 31), datetime.date(1969, 12, 31)],
    "time": [datetime.datetime(2025, 1, 31), datetime.datetime(2025, 1, 31, 0, 0, 0, 5)],
    "zoned": [datetime.datetime(2025, 1, 31, hour, tzinfo=datetime.UTC) for hour in (0, 9)],
    "texts": [TEXTS[:2], TEXTS[1:] * 2, []],
    "integers": [[1, -2], [-2, None]],
}
KEYS = {
    "text": lambda number: f"it's {number}",
    "unsigned": lambda number: 2**63 + number,
    "bytes": lambda number: bytes([number, 0]),
    "tuple": lambda number: ("a:'b", number),
}


@pytest.fixture(scope="module")
def client(server):
    with PregelClient(str(server.base_url)) as client:
        yield client


def ask(server, path, **query):
    return server.get(path, params=query).raise_for_status().json()


def keys_in(page):
    return [row["vertex"] for row in page["items"]]


def test_members_and_filters_fit_every_type_of_column(server, client):
    graph = nx.gnm_random_graph(40, 200, seed=1, directed=True)
    cells = {name: [[*own, None][key % (len(own) + 1)] for key in graph] for name, own in VALUES.items()}
    client.ingest(list(graph.edges), "typed", vertices=pa.table({"id": list(graph), **cells}))
    for by, column in cells.items():
        members = collections.defaultdict(set)
        for key, cell in enumerate(column):
            for item in cell if isinstance(cell, list) else [cell]:
                members[item].add(key)
        members.pop(None)
        values = sorted(members, key=lambda value: (-len(members[value]), value))
        for value, row in zip(values, ask(server, "/graphs/typed/map", by=by)["rows"], strict=True):
            query = {"by": by, "group": row["value"]}
            ranked = sorted(members[value], key=lambda key: (-graph.in_degree[key], key))
            page = ask(server, "/graphs/typed/members", **query, offset=2, limit=3)
            assert (keys_in(page), page["total"]) == (ranked[2:5], len(ranked))
            group = ask(server, "/graphs/typed/group", **query)
            assert (group["value"], group["has_subgroups"]) == (row["value"], False)
            assert "\n" not in group["where"]
            assert keys_in(ask(server, "/graphs/typed/vertices", where=group["where"])) == sorted(ranked)

    for query, status, cause in (
        ({"by": "date", "group": "soon"}, 404, "no vertex has 'soon' in the column 'date'"),
        ({"by": "texts", "group": "10", "level": 2}, 422, "there is no level 2"),
        ({"by": "texts", "group": "10"}, 422, "has no subgroups"),
    ):
        refusal = server.get("/graphs/typed/map", params=query)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True)


def test_a_map_goes_on_past_the_largest_groups(server, client):
    client.ingest([(0, 1)], "many", vertices={"id": range(90), "pair": [key // 2 for key in range(90)]})
    for offset in 40, 80:
        drawn = ask(server, "/graphs/many/map", by="pair", offset=offset)
        assert [row["value"] for row in drawn["rows"]] == list(range(offset, 45))
        assert len(drawn["rows"]) + drawn["rows_left_out"] == 45


@pytest.mark.slow
@pytest.mark.parametrize("kind", KEYS)
def test_levels_lead_down_and_up_and_have_a_filter_once_they_are_stored(server, client, kind):
    # Modularity joins neighbours in so long a ring, and the second level tells the triangles apart.
    ring = [(KEYS[kind](a), KEYS[kind](b)) for a, b in nx.ring_of_cliques(24, 3).edges]
    client.ingest(ring, "ring", undirected=True, replace=True)
    job = client.run("leiden", "ring", levels=True).job.id
    levels = {row["vertex"]: row["levels"] for row in ask(server, f"/jobs/{job}/results")["items"]}
    top = ask(server, f"/jobs/{job}/map", by="community")["rows"][0]["value"]
    inside = collections.Counter(own[1] for own in levels.values() if own[0] == top)
    parts = ask(server, f"/jobs/{job}/map", by="community", group=top)
    assert (parts["level"], {row["value"]: row["size"] for row in parts["rows"]}) == (2, inside)
    assert set(inside.values()) == {3}

    part = {"group": parts["rows"][-1]["value"], "level": 2}
    group = ask(server, f"/jobs/{job}/group", by="community", **part)
    assert group["ancestors"] == [{"value": top, "level": 1, "size": inside.total()}]
    assert (group["has_subgroups"], group["where"]) == (False, None)

    client.run("leiden", "ring", levels=True, resolution=50, store="other")
    assert ask(server, f"/jobs/{job}/group", by="community", **part)["where"] is None
    server.post(f"/jobs/{job}/store", json={"column": "own"}).raise_for_status()
    for path, by in (
        (f"/jobs/{job}", "community"),
        ("/graphs/ring", "own_community"),
        ("/graphs/ring", "own_levels"),
    ):
        for query in {"group": top, "level": 1}, part:
            expected = {key for key, own in levels.items() if own[query["level"] - 1] == query["group"]}
            where = ask(server, f"{path}/group", by=by, **query)["where"]
            assert set(keys_in(ask(server, "/graphs/ring/vertices", where=where))) == expected
            assert set(keys_in(ask(server, f"{path}/members", by=by, **query))) == expected
    constant = where.partition(" = ")[2]
    holding = ask(server, "/graphs/ring/vertices", where=f"list_contains(own_levels, {constant})")
    assert set(keys_in(holding)) == {key for key, own in levels.items() if part["group"] in own}
