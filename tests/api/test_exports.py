"""A graph's rows as files, and the edges at one vertex."""

import csv
import io
from urllib.parse import unquote

import httpx
import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import PregelClient
from tests.interfaces import serving

PAYMENTS = {"source": ["a", "b", "=c"], "target": ["b", "=c", "a"], "amount": [5, 30, 20]}


def test_a_link_gives_only_its_own_rows_in_a_file_that_is_named_after_the_graph(tmp_path):
    with (
        serving(home=tmp_path, engine="inline", token="secret") as url,
        PregelClient(url, token="secret") as client,
        httpx.Client(base_url=url, headers={"Authorization": "Bearer secret"}) as http,
    ):
        client.ingest(pa.table(PAYMENTS), 'São "pay"')
        path = '/graphs/São "pay"'
        request = {"format": "csv", "where": "amount > 10", "order_by": "-amount"}
        link = http.post(f"{path}/edges/links", json=request).json()
        assert link["warning"].startswith("2 of the cells")
        file = httpx.get(f"{url}/{link['url']}")
        assert unquote(file.headers["Content-Disposition"]).endswith("São _pay_-edges.csv")
        assert list(csv.reader(io.StringIO(file.text)))[1:] == [["b", "'=c", "30"], ["'=c", "a", "20"]]
        for other in (link["url"].replace("%3E", "%3C"), f"{link['url']}&where=true"):
            assert httpx.get(f"{url}/{other}").status_code == 401
        assert (
            http.post(f"{path}/edges/links", json={"format": "parquet", "where": "amont"}).status_code == 422
        )
        keys = pq.read_table(io.BytesIO(http.get(f"{path}/vertices.parquet").content))["vertex"]
        assert keys.to_pylist() == sorted(PAYMENTS["source"])


@pytest.mark.parametrize("directed", [True, False])
def test_the_edges_at_a_vertex_have_their_columns(server, directed):
    graph = nx.gnm_random_graph(12, 40, seed=1, directed=directed)
    for number, (_, _, cells) in enumerate(graph.edges(data=True)):
        cells.update(weight=number + 0.5, note=f"n{number}")
    with PregelClient(str(server.base_url)) as client:
        client.ingest(graph, "noted", replace=True)
    for vertex in graph:
        sides = {"out": graph.edges, "in": graph.in_edges if directed else graph.edges}
        for direction, edges in sides.items():
            listed = sorted(edges(vertex, data=True))
            rows = [{"source": source, "target": target, **cells} for source, target, cells in listed]
            query = {"vertex": vertex, "direction": direction, "offset": 1, "limit": 3}
            page = server.get("/graphs/noted/edges-at", params=query).json()
            assert page == {"items": rows[1:4], "total": len(rows)}
