"""The routes that say what a key, a row or a stored column means."""

from urllib.parse import quote

import httpx
import networkx as nx
import pyarrow as pa
import pytest
from scipy.stats import rankdata

from pregel import PregelClient

# From a to b there is a light refund and a heavy sale, and from b to a a sale that lies between them.
EDGES = pa.table(
    {
        "source": ["a", "a", "b", "c"],
        "target": ["b", "b", "a", "b"],
        "amount": [1.0, 9.0, 5.0, 2.0],
        "kind": ["refund", "sale", "sale", "sale"],
    }
)


@pytest.fixture(scope="module")
def client(server):
    with PregelClient(str(server.base_url)) as client:
        client.ingest(EDGES, "pay", repeats="keep", edge_columns=["amount", "kind"])
        yield client


def answer(response: httpx.Response):
    return response.raise_for_status().json()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "options", "hops"),
    [
        ("bfs", {"direction": "both"}, ["both", "backward"]),
        ("bfs", {"direction": "both", "edges": "amount < 3"}, ["forward", "backward"]),
        ("bfs", {"direction": "both", "edges": "amount < 3", "reverse": True}, ["forward", "backward"]),
        ("bfs", {"direction": "in"}, ["backward", "backward"]),
        ("bfs", {"reverse": True}, ["backward", "backward"]),
        ("sssp", {"direction": "both", "weight": "amount", "store": "far"}, ["forward", "backward"]),
        ("sssp", {"direction": "both", "weight": "amount", "edges": "kind = 'sale'"}, ["backward"] * 2),
    ],
)
def test_a_hop_points_as_the_edge_that_it_took(server, client, algorithm, options, hops):
    job = client.run(algorithm, "pay", source="a", target="c", **options).job
    assert answer(server.get(f"/jobs/{job.id}/hops"))["items"] == hops


@pytest.mark.slow
def test_a_hop_has_no_direction_in_an_undirected_graph_or_one_that_is_gone(server, client):
    client.ingest(nx.path_graph(3), "line")
    hops = f"/jobs/{client.run('bfs', 'line', source=0, target=2).job.id}/hops"
    assert answer(server.get(hops))["items"] == ["undirected"] * 2
    client.delete_graph("line")
    assert answer(server.get(hops))["items"] == ["unknown"] * 2


def test_rows_that_tie_share_a_rank_across_pages(server, client):
    graph = nx.gnm_random_graph(40, 90, seed=1, directed=True)
    client.ingest(graph, "random")
    job = client.run("inbound-count", "random").job
    degrees = sorted(-degree for _, degree in graph.in_degree)
    pages = [answer(server.get(f"/jobs/{job.id}/ranks", params={"offset": at})) for at in range(0, 50, 10)]
    assert [(item["rank"], item["ties"]) for page in pages for item in page["items"]] == [
        (rank, degrees.count(own) - 1) for rank, own in zip(rankdata(degrees, "min"), degrees, strict=True)
    ]


def test_a_key_is_found_loosely_only_if_no_other_reads_like_it(server, client):
    sao, name = quote("São_Paulo"), 'a "b";é'
    client.ingest([(sao, "100%"), ("Polish", "polish"), ("%FF", quote("Dvořák")), ("Dvorak", "x")], name)

    def ask(route, text):
        return server.get(f"/graphs/{quote(name)}/{route}", params={"text": text})

    meant = {" SAO  paulo": sao, sao: sao, "100 %": "100%", "polish": "polish", "%ff": "%FF"}
    for text, key in (meant | {"Dvořák": quote("Dvořák")}).items():
        assert answer(ask("key", text)) == {"vertex": key}
    assert "did you mean 'Polish', 'polish'?" in ask("key", "POLISH").json()["detail"]
    assert [ask("key", text).status_code for text in ("dvořák", "sao", " ")] == [404] * 3
    assert answer(ask("keys", "são pa"))["items"] == [sao]

    job = client.run("inbound-count", name).job
    assert server.get(f"/jobs/{job.id}/results.csv").headers["Content-Disposition"] == (
        'attachment; filename="a _b___-inbound-count.csv"; '
        "filename*=UTF-8''a%20_b__%C3%A9-inbound-count.csv"
    )


def test_a_stored_result_keeps_its_origin_when_it_is_renamed_or_inherited(server, client):
    client.ingest(EDGES, "parent", repeats="keep", edge_columns=["amount", "kind"])
    job = client.run("inbound-count", "parent", edges="amount > 1", save_graph="saved").job
    client.store(job, "count")
    client.rename_column("parent", "count", "links")
    client.subgraph("parent", name="child", vertices="vertex <> 'c'")
    job = client.job(job.id)
    assert (job.stored_columns, job.saved_graph.name) == (["count"], "saved")
    origin = {"job": job.id, "graph": "parent", "lineage": job.lineage, "part": {"edges": "amount > 1"}}
    for graph, name in ("child", "links"), ("saved", "inbound_count"):
        (column,) = answer(server.get(f"/graphs/{graph}/result-columns"))["items"]
        assert (column["name"], column["algorithm"]) == (name, "inbound-count")
        assert column["computation"] == origin | {"holds_keys": False}
