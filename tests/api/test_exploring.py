import collections
import gzip
import io

import httpx
import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pregel.api import tickets

from pregel import PregelClient
from tests.interfaces import ENDLESS, PROGRAMS, serving, under_way


@pytest.fixture(scope="module")
def client(server):
    with PregelClient(str(server.base_url)) as client:
        yield client


@pytest.mark.parametrize("directed", [True, False])
def test_a_map_counts_edges_between_the_largest_groups_and_says_what_it_left_out(server, client, directed):
    graph = nx.gnm_random_graph(900, 6000, seed=4, directed=directed)
    team = {key: int(key**0.6) for key in range(7, 900)}
    nx.set_node_attributes(graph, team, "team")
    client.ingest(graph, "teams", replace=True)
    drawn = server.get("/graphs/teams/map", params={"by": "team"}).json()
    sizes = collections.Counter(team.values())
    shown = sorted(sizes, key=lambda group: (-sizes[group], group))[:40]
    pairs = collections.Counter(frozenset((team.get(a), team.get(b))) for a, b in graph.edges)
    assert [(row["value"], row["size"], row["internal_edges"]) for row in drawn["rows"]] == [
        (group, sizes[group], pairs[frozenset([group])]) for group in shown
    ]
    between = sorted((n for pair, n in pairs.items() if len(pair) == 2 and pair <= {*shown}), reverse=True)
    assert [pairs[frozenset((shown[a], shown[b]))] for a, b, _ in drawn["links"]] == between[:200]
    assert [edges for *_, edges in drawn["links"]] == between[:200]
    left_out = drawn["rows_left_out"], drawn["links_left_out"], drawn["ungrouped"]
    assert left_out == (len(sizes) - 40, len(between) - 200, 7)


def test_a_neighborhood_has_the_best_known_neighbours_and_the_edges_among_them(server, client):
    graph = nx.gnm_random_graph(80, 2000, seed=5, directed=True)
    client.ingest(graph, "dense")
    drawn = server.get("/graphs/dense/neighborhood", params={"vertex": 3}).json()
    around = sorted(set(nx.all_neighbors(graph, 3)), key=lambda key: (-graph.in_degree[key], key))
    keys = [row["vertex"] for row in drawn["rows"]]
    assert (keys, drawn["rows_left_out"]) == ([3, *around[:30]], len(around) - 30)
    assert all(graph.has_edge(keys[a], keys[b]) for a, b, _ in drawn["links"])
    assert len(drawn["links"]) + drawn["links_left_out"] == graph.subgraph(keys).size()


@pytest.mark.parametrize("page", [(0, 4), (3, 4), (0, 100), (9, 5), (0, 0)])
def test_vertices_are_sorted_either_way_with_nulls_last(server, client, page):
    cells = [3.0, None, -1.0, 3.0, 7.0, None, 0.0, 9.0]
    client.ingest([(0, 1)], "sorted", replace=True, vertices=pa.table({"id": range(8), "x": cells}))
    for sign, order_by in ((1, "x"), (-1, "-x")):
        query = {"order_by": order_by, "where": "vertex < 7", "offset": page[0], "limit": page[1]}
        rows = server.get("/graphs/sorted/vertices", params=query).json()
        order = sorted(range(7), key=lambda key: (cells[key] is None, sign * (cells[key] or 0), key))
        assert ([row["vertex"] for row in rows["items"]], rows["total"]) == (order[page[0] :][: page[1]], 7)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("STRASSE", ["Straße", "Hauptstraße"]),
        ("lodz", ["Łódź"]),
        ("new_y", ["New York"]),
        ("Ἀθή", ["ΑΘΗΝΑ"]),
        ("%", []),
    ],
)
def test_keys_complete_whatever_their_case_and_accents(server, client, text, keys):
    client.ingest([("Hauptstraße", "Straße"), ("Łódź", "New York"), ("ΑΘΗΝΑ", "x")], "towns", replace=True)
    assert server.get("/graphs/towns/keys", params={"text": text}).json()["items"] == keys


def test_a_preview_needs_only_the_start_of_a_file(server):
    rows = np.random.default_rng(1).integers(10**9, size=(400_000, 2))
    text = b"to;from\n" + "".join(f"{a};{b}\n" for a, b in rows).encode()
    pq.write_table(pa.table({"to": rows[:9, 0], "from": rows[:9, 1]}), parquet := io.BytesIO())
    for content, whole in (
        (text[: 2 << 20], False),
        (gzip.compress(text, 1)[: 2 << 20], False),
        (parquet.getvalue(), True),
    ):
        held = server.post("/uploads", files={"file": ("edges", content)}).json()["id"]
        seen = server.post(f"/uploads/{held}/preview", json={"whole": whole}).json()
        assert (seen["names"], seen["chosen"], seen["rows"]) == (
            ["to", "from"],
            [1, 0],
            rows[:5].astype(str).tolist(),
        )


def test_a_held_upload_outlives_a_refusal_and_makes_one_job(server):
    held = server.post("/uploads", files={"file": ("held.csv", b"1,2\n")}).json()["id"]
    assert server.post("/graphs", json={"upload": held, "name": "wiki"}).status_code == 409
    jobs = [
        server.post("/graphs", json={"upload": held}, headers={"Idempotency-Key": held}) for _ in range(2)
    ]
    assert jobs[0].json()["id"] == jobs[1].json()["id"]
    assert server.get(f"{jobs[0].headers['Location']}?wait=100").json()["summary"]["name"] == "held"
    assert server.post("/graphs", json={"upload": held, "name": "again"}).status_code == 404


def test_a_ticket_opens_one_file_for_a_while(tmp_path, monkeypatch):
    with serving(engine="inline", token="secret") as url, PregelClient(url, token="secret") as client:
        client.ingest([(1, 2)])
        path = f"{url}/jobs/{client.run('inbound-count').job.id}"

        def link():
            return httpx.post(
                f"{path}/links", json={"format": "csv"}, headers={"Authorization": "Bearer secret"}
            )

        address = f"{url}/{link().json()['url']}"
        assert httpx.get(address).text.split() == ["vertex,inbound_count", "2,1", "1,0"]
        monkeypatch.setattr(tickets, "VALID_SECONDS", -1)
        others = (
            address.replace(".csv", ".parquet"),
            address.replace("ticket=", "ticket=1"),
            f"{url}/{link().json()['url']}",
        )
        assert {httpx.get(other).status_code for other in others} == {401}


def test_a_resumed_job_counts_its_restarts_and_all_its_time():
    settings = {"engine": "inline", "program_dir": PROGRAMS}
    with PregelClient(**settings) as first:
        first.ingest([(1, 2)])
        job = first.submit("tally", **ENDLESS, max_supersteps=120)
        under_way(first, 90)
    with PregelClient(**settings) as second:
        job = second.wait(second.resume(job))
    assert (job.restarts, job.supersteps) == (1, 120)
    assert job.timings.compute >= 120 * ENDLESS["pause"]  # The program sleeps this long by itself.
