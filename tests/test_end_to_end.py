"""A real wiki through each interface, on Ray, against networkx."""

import json

import httpx
import networkx as nx
import pytest

from pregel import PregelClient
from tests.interfaces import serving

JOBS = {"inbound-count": {}, "pagerank": {"tolerance": 1e-12}, "connected-components": {}}


@pytest.fixture(scope="module")
def expected(data):
    graph = nx.DiGraph()
    graph.add_nodes_from((data / "wiki/ltgwiki-articles.txt").read_text("utf-8").splitlines())
    graph.add_edges_from(
        line.split("\t") for line in (data / "wiki/ltgwiki-edges.tsv").read_text("utf-8").splitlines()
    )
    return {
        "inbound-count": dict(graph.in_degree),
        "pagerank": pytest.approx(nx.pagerank(graph, tol=1e-15, max_iter=1000), rel=1e-8),
        "connected-components": {
            key: min(part) for part in nx.weakly_connected_components(graph) for key in part
        },
    }


@pytest.fixture
def command_line(cli):
    def ingest(dump):
        return json.loads(cli("ingest", dump, "--json").stdout)

    def run(algorithm, params, workers):
        pairs = [f"-p{name}={value}" for name, value in params.items()]
        job = json.loads(cli("run", algorithm, *pairs, "--workers", workers, "--json").stdout)
        return job, dict(row.values() for row in json.loads(cli("results", job["id"], "--json").stdout))

    return ingest, run


@pytest.fixture
def python():
    def run(algorithm, params, workers):
        result = client.run(algorithm, workers=workers, **params)
        return result.job.model_dump(), result.to_dict()

    with PregelClient() as client:
        yield lambda dump: client.ingest(dump).model_dump(), run


@pytest.fixture
def rest():
    def finished(accepted):
        return http.get(accepted.headers["Location"], params={"wait": 200}).json()

    def ingest(dump):
        return finished(http.post("/graphs", files={"file": (dump.name, dump.read_bytes())}))["summary"]

    def run(algorithm, params, workers):
        job = finished(
            http.post("/jobs", json={"algorithm": algorithm, "params": params, "workers": workers})
        )
        rows = http.get(f"/jobs/{job['id']}/results?limit=1000").json()["items"]
        return job, dict(row.values() for row in rows)

    with serving() as url, httpx.Client(base_url=url, timeout=220) as http:
        yield ingest, run


@pytest.mark.filterwarnings("ignore:most links")
@pytest.mark.parametrize("interface", ["command_line", "python", "rest"])
def test_latgalian_wikipedia_gives_what_networkx_gives(request, ray_session, data, expected, interface):
    ingest, run = request.getfixturevalue(interface)
    graph = ingest(data / "wiki/ltgwiki-pages-articles.xml.bz2")
    assert (graph["vertices"], graph["edges"]) == (903, 2601)
    for workers in (3, 2, 1):
        for algorithm, params in JOBS.items():
            job, values = run(algorithm, params, workers)
            assert values == expected[algorithm]
            assert (job["engine"], job["compiled"], job["converged"]) == ("ray", True, True)
            assert len({worker["pid"] for worker in job["workers"]}) == workers
