"""Patterns and matches as the web page draws them, and the clusters of a result."""

import networkx as nx
import pyarrow as pa
import pytest

from pregel import PregelClient

pytestmark = pytest.mark.slow

PAID = {("A", "B"): 1, ("B", "A"): 2, ("B", "C"): 3, ("D", "C"): 4, ("D", "D"): 5}


@pytest.fixture(scope="module")
def client(server):
    with PregelClient(str(server.base_url)) as client:
        yield client


def ingest(client, kind):
    graph = kind((*ends, {"the sum": amount}) for ends, amount in PAID.items())
    client.ingest(graph, "paid", replace=True)


def drawn(server, job):
    """For each match, the keys of its vertices, and those of the ends of its directed edges."""
    for offset in range(job.summary["matches"]):
        match = server.get(f"/jobs/{job.id}/match", params={"offset": offset}).json()
        keys = [vertex["key"] for vertex in match["vertices"]]
        yield (
            keys,
            [(keys[own["source"]], keys[own["target"]]) for own in match["edges"] if own["is_directed"]],
        )


def test_a_pattern_is_parsed_or_refused_at_its_place(server):
    parsed = server.get("/pattern", params={"text": "(a)<-[x]-()-(c), NOT (a)->(c)"}).json()
    assert [vertex["name"] for vertex in parsed["vertices"]] == ["a", None, "c"]
    edges = [tuple(edge.values())[:5] for edge in parsed["edges"]]
    assert edges == [("x", 1, 0, True, False), (None, 1, 2, False, False), (None, 0, 2, True, True)]
    refusal = server.get("/pattern", params={"text": "(a)->b"}).json()
    assert (refusal["field"], refusal["detail"][-8:]) == ("pattern", "       ^")


def test_an_edge_of_a_match_is_directed_only_as_it_really_points(server, client):
    ingest(client, nx.DiGraph)
    either_way = client.match("paid", "(a)-(b)").job
    for (a, b), arrows in drawn(server, either_way):
        real = [ends for ends in [(a, b), (b, a)] if ends in PAID]
        assert arrows == (real if len(real) == 1 else [])

    told = client.match("paid", "(a)-[x]-(b)", select=["A", "x.source", "x.TARGET", 'x."the sum"'])
    rows = [tuple(row.values()) for row in told.to_arrow().to_pylist()]
    assert len(rows) == 8
    for (a, *ends, _), (keys, arrows) in zip(rows, drawn(server, told.job), strict=True):
        assert (keys[0], {*keys}, arrows) == (a, {*ends}, [tuple(ends)])
    first = server.get(f"/jobs/{told.job.id}/match").json()
    assert first["edges"][0]["cells"] == {"the sum": PAID[rows[0][1:3]]}
    assert first["key_columns"] == ["A", "x.source", "x.TARGET"]
    assert server.get(f"/jobs/{told.job.id}/match?offset=8").status_code == 404

    # The graph's edges may no longer be those that were searched.
    client.append("paid", [("C", "E")])
    assert [arrows for _, arrows in drawn(server, either_way)] == [[]] * 8
    ingest(client, nx.Graph)
    undirected = client.match("paid", "(a)->(b)", where="a = 'A'", select="b").job
    assert list(drawn(server, undirected)) == [([None, "B"], [])]


def test_clusters_are_listed_largest_first_and_outlive_their_graph(server, client):
    graph = nx.gnm_random_graph(60, 35, seed=2)
    merit = {key: key * 7 % 60 for key in graph}
    client.ingest(graph, "records", vertices=pa.table({"id": list(merit), "merit": list(merit.values())}))
    path = f"/jobs/{client.run('clusters', 'records', keep='merit').job.id}/clusters"
    components = sorted(nx.connected_components(graph), key=lambda own: (-len(own), min(own)))
    expected = [
        {"cluster": min(own), "size": len(own), "survivor": max(own, key=merit.get)} for own in components
    ]
    assert server.get(f"{path}?offset=1").json() == {"items": expected[1:], "total": len(expected)}

    survivor = expected[0]["survivor"]
    keys = [survivor, *sorted(components[0] - {survivor})]
    members = f"{path}/members?vertex={keys[-1]}"
    assert server.get(members).json()["items"] == [{"vertex": key, "merit": merit[key]} for key in keys]
    client.delete_graph("records")
    assert server.get(f"{members}&offset=1&limit=1").json() == {
        "items": [{"vertex": keys[1]}],
        "total": len(keys),
    }
